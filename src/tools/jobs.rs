//! Commands left running in the background, such as a dev server. They end with thumb.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::process::{self, Capture, Group};
use crate::types::event::Output;
use std::cell::RefCell;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// Android kills every app's children once there are 32 in all.
const MAX_JOBS: usize = 8;
/// Of each job's output since it was last shown.
const KEPT_BYTES: usize = 512 << 10;

struct BackgroundJob {
    command: String,
    receipt: Option<String>,
    group: Group,
    unread: Arc<Mutex<Capture>>,
}

impl BackgroundJob {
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
    pub(super) browser: crate::clients::automation::browser::Browser,
}

impl Jobs {
    /// Keeps a command's survivors, and says so.
    pub(super) fn adopt(
        &self,
        command: &str,
        receipt: Option<&str>,
        group: Group,
        mut pipe: pipe::Receiver,
    ) -> String {
        let unread = Arc::new(Mutex::new(Capture::new(KEPT_BYTES)));
        let job = BackgroundJob {
            command: command.to_owned(),
            receipt: receipt.map(str::to_owned),
            group,
            unread: unread.clone(),
        };
        let mut jobs = self.list.borrow_mut();
        if jobs.iter().flatten().filter(|job| job.group.is_alive()).count() >= MAX_JOBS {
            return format!(
                "[What it left running was ended: there are already {MAX_JOBS} jobs. See `jobs`.]"
            );
        }
        tokio::spawn(async move {
            let mut buffer = vec![0; 1 << 14];
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                unread.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length]);
            }
        });
        jobs.push(Some(job));
        format!("[Still running as job %{0}. `jobs` shows its new output; `kill %{0}` stops it.]", jobs.len())
    }

    /// False if no command ever left one.
    pub(crate) fn end_all(&self) -> bool {
        !self.list.take().is_empty()
    }

    pub(super) fn any(&self) -> bool {
        self.list.borrow().iter().any(Option::is_some)
    }

    pub(super) fn is_any_running(&self) -> bool {
        self.list.borrow().iter().flatten().any(|job| job.group.is_alive())
    }

    /// Whether a running job's command names this file, as it would its log.
    pub(super) fn names(&self, file: &Path) -> bool {
        let Some(name) = file.file_name().and_then(|name| name.to_str()) else { return false };
        self.list.borrow().iter().flatten().any(|job| job.command.contains(name) && job.group.is_alive())
    }

    pub(super) fn report(&self) -> Output {
        let mut reports = Vec::new();
        for (index, slot) in self.list.borrow_mut().iter_mut().enumerate() {
            let Some(job) = slot else { continue };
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

    pub(super) fn stop(&self, number: usize) -> Result<Output> {
        let job = number.checked_sub(1).and_then(|index| self.list.borrow_mut().get_mut(index)?.take());
        let job = job
            .ok_or_else(|| Error::failed(format!("There is no job %{number}.")).hint("`jobs` lists them."))?;
        Ok(Output::new("stopped", format!("{}[Job %{number} was stopped.]", job.take_output())))
    }
}
