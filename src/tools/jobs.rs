//! Commands left running in the background, such as a dev server. They end with thumb.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::policy::shell;
use crate::system::process::{self, Capture, Group, LiveOutput};
use crate::types::event::Output;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::Notify;

/// Android kills every app's children once there are 32 in all.
pub(super) const MAX_JOBS: usize = 8;
/// Of each job's output since it was last shown.
const KEPT_BYTES: usize = 512 << 10;
const FAILED: &str = "[The job ended with exit ";

struct BackgroundJob {
    command: String,
    /// A model sees only the jobs of its own folder.
    folder: PathBuf,
    receipt: Option<String>,
    group: Group,
    unread: Arc<Mutex<Capture>>,
    live: LiveOutput,
}

/// A job as the user sees it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct JobInfo {
    pub(crate) number: usize,
    pub(crate) command: String,
    pub(crate) is_running: bool,
    pub(crate) output: LiveOutput,
}

impl JobInfo {
    /// `None` unless it has ended, and is known to have failed.
    pub(crate) fn exit_code(&self) -> Option<i32> {
        let last = self.output.last_lines(1).pop().filter(|_| !self.is_running)?;
        last.strip_prefix(FAILED)?.strip_suffix(']')?.parse().ok()
    }
}

/// The shell is gone when a job ends, so one that is a whole command is made to say if it failed.
pub(super) fn reporting(source: &str) -> String {
    match shell::sent_to_background(source) {
        Some(job) => format!("{{ ({job}) || printf '\\n{FAILED}%s]\\n' $?; }} &"),
        None => source.to_owned(),
    }
}

/// While this lives, what an effect's command prints also goes to `output`.
pub(crate) struct Watch<'a> {
    jobs: &'a Jobs,
    receipt: &'a str,
    pub(crate) output: LiveOutput,
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.jobs.watched.borrow_mut().remove(self.receipt);
    }
}

impl BackgroundJob {
    /// One that has ended stays in its group until something reaps it.
    fn is_running(&self) -> bool {
        self.group.is_alive() && self.receipt.as_deref().is_none_or(process::has_orphans)
    }

    fn take_output(&self) -> String {
        self.unread.lock().unwrap_or_else(PoisonError::into_inner).take().text()
    }
}

impl Drop for BackgroundJob {
    fn drop(&mut self) {
        self.group.terminate();
        if let Some(receipt) = &self.receipt {
            process::end_orphans(&[receipt], Duration::from_millis(60));
        }
    }
}

/// A job's number is its position, from 1, and is never used again.
#[derive(Default)]
pub(crate) struct Jobs {
    list: RefCell<Vec<Option<BackgroundJob>>>,
    /// By receipt.
    watched: RefCell<HashMap<String, LiveOutput>>,
    changed: Arc<Notify>,
    pub(super) browser: crate::clients::automation::browser::Browser,
}

impl Jobs {
    pub(crate) fn watch<'a>(&'a self, receipt: &'a str) -> Watch<'a> {
        let output = LiveOutput::default();
        self.watched.borrow_mut().insert(receipt.to_owned(), output.clone());
        Watch { jobs: self, receipt, output }
    }

    pub(super) fn watcher(&self, receipt: Option<&str>) -> Option<LiveOutput> {
        self.watched.borrow().get(receipt?).cloned()
    }

    pub(crate) fn infos(&self) -> Vec<JobInfo> {
        let info = |(slot, number): (&Option<BackgroundJob>, usize)| {
            let job = slot.as_ref()?;
            Some(JobInfo {
                number,
                command: job.command.clone(),
                is_running: job.is_running(),
                output: job.live.clone(),
            })
        };
        self.list.borrow().iter().zip(1..).filter_map(info).collect()
    }

    /// Returns once a job has begun, been stopped, or closed its output.
    pub(crate) async fn change(&self) {
        self.changed.notified().await;
    }

    /// Keeps a command's survivors, and returns their job's number. With too many jobs, it ends them.
    pub(super) fn adopt(
        &self,
        command: &str,
        folder: &Path,
        receipt: Option<&str>,
        group: Group,
        mut pipe: pipe::Receiver,
    ) -> Option<usize> {
        let unread = Arc::new(Mutex::new(Capture::new(KEPT_BYTES)));
        let live = self.watcher(receipt).unwrap_or_default();
        let changed = self.changed.clone();
        let job = BackgroundJob {
            live: live.clone(),
            command: command.to_owned(),
            folder: folder.to_owned(),
            receipt: receipt.map(str::to_owned),
            group,
            unread: unread.clone(),
        };
        let mut jobs = self.list.borrow_mut();
        if jobs.iter().flatten().filter(|job| job.group.is_alive()).count() >= MAX_JOBS {
            return None;
        }
        tokio::spawn(async move {
            let mut buffer = vec![0; 1 << 14];
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                unread.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length]);
                live.push(&buffer[..length]);
            }
            // A process closes its output a moment before it is gone.
            tokio::time::sleep(Duration::from_millis(200)).await;
            changed.notify_one();
        });
        self.changed.notify_one();
        jobs.push(Some(job));
        Some(jobs.len())
    }

    /// False if no command ever left one.
    pub(crate) fn end_all(&self) -> bool {
        !self.list.take().is_empty()
    }

    pub(super) fn any_in(&self, folder: &Path) -> bool {
        self.list.borrow().iter().flatten().any(|job| job.folder == folder)
    }

    pub(super) fn is_any_running_in(&self, folder: &Path) -> bool {
        self.list.borrow().iter().flatten().any(|job| job.folder == folder && job.group.is_alive())
    }

    /// Whether a running job's command names this file, as it would its log.
    pub(super) fn names(&self, file: &Path) -> bool {
        let Some(name) = file.file_name().and_then(|name| name.to_str()) else { return false };
        self.list.borrow().iter().flatten().any(|job| job.command.contains(name) && job.group.is_alive())
    }

    pub(super) fn report(&self, folder: &Path) -> Output {
        let mut reports = Vec::new();
        for (index, slot) in self.list.borrow_mut().iter_mut().enumerate() {
            let Some(job) = slot.as_ref().filter(|job| job.folder == folder) else { continue };
            let is_alive = job.group.is_alive();
            let state = if is_alive { "running" } else { "ended" };
            reports.push(format!(
                "%{} {state}: {}\n{}",
                index + 1,
                text::headline(&job.command, 80),
                job.take_output()
            ));
            if !is_alive {
                *slot = None;
            }
        }
        let listing = if reports.is_empty() { "No jobs.".to_owned() } else { reports.join("\n") };
        Output::new(text::count(reports.len(), "job"), listing)
    }

    pub(crate) fn stop_in(&self, folder: &Path) {
        self.changed.notify_one();
        self.list.borrow_mut().iter_mut().for_each(|slot| drop(slot.take_if(|job| job.folder == folder)));
    }

    /// With a folder, only one of its own.
    pub(crate) fn stop(&self, number: usize, folder: Option<&Path>) -> Result<Output> {
        self.changed.notify_one();
        let is_own = |job: &mut BackgroundJob| folder.is_none_or(|folder| job.folder == folder);
        let job =
            number.checked_sub(1).and_then(|index| self.list.borrow_mut().get_mut(index)?.take_if(is_own));
        let job = job
            .ok_or_else(|| Error::failed(format!("There is no job %{number}.")).hint("`jobs` lists them."))?;
        Ok(Output::new("stopped", format!("{}[Job %{number} was stopped.]", job.take_output())))
    }
}
