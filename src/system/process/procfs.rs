//! What `/proc` says of other processes.

use super::RECEIPT_VARIABLE;
use crate::base::dirs::var;
use rustix::process::Pid;
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every other process, with its folder.
fn others() -> impl Iterator<Item = (Pid, PathBuf)> {
    let own = rustix::process::getpid();
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries
        .filter_map(|entry| Some((Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?, entry.path())));
    all.filter(move |(pid, _)| *pid != own)
}

/// A process's arguments or its environment; none if it is gone, or is not ours to read.
pub(crate) fn strings_of(process: &Path, file: &str) -> Vec<String> {
    let bytes = std::fs::read(process.join(file)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// A field of `/proc/PROCESS/status` that names a process, such as `PPid:`.
pub(crate) fn status_pid(process: impl Display, field: &str) -> Option<u32> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field)?.trim().parse().ok())
}

fn program(arguments: &[String]) -> Option<&str> {
    arguments.first()?.rsplit('/').next()
}

/// Whether thumb started this process or one of its ancestors. The variable can be unset, and they cannot.
pub(crate) fn descends_from_a_command() -> bool {
    if var(RECEIPT_VARIABLE).is_some() {
        return true;
    }
    let parent = |pid: &u32| status_pid(pid, "PPid:").filter(|pid| *pid > 1);
    let mark = format!("{RECEIPT_VARIABLE}=");
    std::iter::successors(parent(&std::process::id()), parent).take(64).any(|pid| {
        let process = PathBuf::from(format!("/proc/{pid}"));
        program(&strings_of(&process, "cmdline")) == Some("thumb")
            || strings_of(&process, "environ").iter().any(|pair| pair.starts_with(&mark))
    })
}

/// The receipts that the last look found no process of. None can appear until thumb starts one.
static NONE_RUNNING: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn none_running() -> MutexGuard<'static, Vec<String>> {
    NONE_RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn note_a_start() {
    none_running().clear();
}

/// For an effect that has returned. A look costs three system calls for each process on the machine.
pub(crate) fn has_orphans(receipt: &str) -> bool {
    let is_known = none_running().iter().any(|known| known == receipt);
    !is_known && !orphans(&[receipt]).is_empty()
}

/// The processes that the effects with these receipts started.
pub(super) fn orphans(receipts: &[&str]) -> Vec<Pid> {
    const MOST_BYTES: u64 = 4 << 20;
    let marks: Vec<String> = receipts.iter().map(|receipt| format!("{RECEIPT_VARIABLE}={receipt}")).collect();
    let mut environment = Vec::with_capacity(1 << 15);
    let mut is_marked = |folder: &Path| {
        environment.clear();
        // `fs::read` would ask for a size, which these files lack, and then read a few bytes at a time.
        let read = std::fs::File::open(folder.join("environ"))
            .and_then(|file| file.take(MOST_BYTES).read_to_end(&mut environment));
        let mut pairs = environment.split(|byte| *byte == 0);
        read.is_ok() && pairs.any(|pair| marks.iter().any(|mark| pair == mark.as_bytes()))
    };
    let found: Vec<Pid> = others().filter(|(_, folder)| is_marked(folder)).map(|(pid, _)| pid).collect();
    if found.is_empty() {
        *none_running() = receipts.iter().map(|receipt| (*receipt).to_owned()).collect();
    }
    found
}

/// Whether a git runs in one of `folders`, or was pointed at one.
pub(crate) fn is_git_running_in(folders: &[PathBuf]) -> bool {
    others().any(|(_, process)| {
        // proot names every process after its loader, so only the arguments tell.
        let arguments = strings_of(&process, "cmdline");
        if !program(&arguments).is_some_and(|name| name == "git" || name.starts_with("git-")) {
            return false;
        }
        // Editors, and thumb itself, keep these open. They take no lock.
        if arguments.iter().any(|word| word == "cat-file" || word == "check-attr") {
            return false;
        }
        let Ok(cwd) = process.join("cwd").read_link() else { return false };
        let environment = strings_of(&process, "environ");
        let git_dir = environment.iter().filter_map(|pair| pair.strip_prefix("GIT_DIR="));
        let named = arguments.iter().skip(1).map(|word| word.trim_start_matches("--git-dir=")).chain(git_dir);
        let mut places = named.chain(["."]).filter_map(|path| cwd.join(path).canonicalize().ok());
        places.any(|place| folders.iter().any(|folder| place.starts_with(folder)))
    })
}

pub(crate) fn is_held_open(file: &Path) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    let mut open =
        others().flat_map(|(_, process)| process.join("fd").read_dir().into_iter().flatten().flatten());
    open.any(|descriptor| descriptor.path().read_link().is_ok_and(|target| target == file))
}
