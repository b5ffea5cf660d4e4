//! The status of a big worktree, at a cost that follows what has changed in it.
//!
//! One walk, on a thread of its own so that Stop need not wait for it, puts an inotify watch on each folder.
//! After that only the paths that the kernel names are looked at. At any doubt, it walks again.

mod folders;
mod inotify;
mod rules;
mod status;
#[cfg(test)]
mod tests;
mod verdict;

use super::Reader;
use crate::base::error::{Error, Result};
use crate::clients::git::Repo;
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::{DirtyFile, FileState};
use inotify::Allowance;
use status::{Status, Walked};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// With fewer files, a walk costs less than setting up watches and ending them.
const BIG_FILES: usize = 500;
const INDEX_BYTES_PER_FILE: usize = 80;
/// Each holds an index in memory, and a part of the user's watches.
pub(crate) const MOST_WORKTREES: usize = 8;
/// How often a wait for a walk looks whether it has been stopped.
const TICK: Duration = Duration::from_millis(5);

thread_local! {
    /// `None` on a thread that watches nothing.
    static WORKTREES: RefCell<Option<Worktrees>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Worktrees {
    /// The big ones, the one used last at the end.
    known: Vec<Worktree>,
    walk_ended: Arc<Notify>,
}

struct Worktree {
    root: PathBuf,
    /// The last that was known.
    status: Option<Status>,
    walk: Option<Receiver<Result<Walked>>>,
    walk_ended: Arc<Notify>,
    allowance: Allowance,
    /// How many walks in a row have left it unwatched.
    unwatched_walks: usize,
    /// Someone was given a count of changed files that a walk will correct.
    owes_count: bool,
}

/// What a checkpoint needs to know of git's status.
pub(crate) struct News {
    pub(crate) head: Option<ObjectId>,
    /// Each path that may have changed, and its state unless it is clean.
    pub(crate) paths: Vec<(String, Option<FileState>)>,
    /// `paths` is the whole status, and replaces all earlier news.
    pub(crate) is_whole: bool,
    /// The next news may build on these.
    pub(crate) is_watched: bool,
}

impl Worktree {
    fn start_walk(&mut self, git: &Reader) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        let (root, hidden) = (self.root.clone(), git.plumbing.0.hidden.clone());
        // A try costs as much as a walk, so each failure doubles the wait for the next.
        let allowance = (self.unwatched_walks + 1).is_power_of_two().then_some(self.allowance);
        let ended = self.walk_ended.clone();
        let walk = move || {
            let _ = sender.send(Reader::open(&root, hidden).and_then(|git| Walked::new(git, allowance)));
            ended.notify_one();
        };
        let started = std::thread::Builder::new().name("walk".into()).stack_size(8 << 20).spawn(walk);
        started.map_err(|error| Error::cannot("start a thread", error))?;
        self.walk = Some(receiver);
        Ok(())
    }

    /// Returns whether no walk is under way any more.
    fn collect(&mut self, patience: Duration) -> Result<bool> {
        let walked = match self.walk.as_ref().map(|walk| walk.recv_timeout(patience)) {
            None => return Ok(true),
            Some(Err(RecvTimeoutError::Timeout)) => return Ok(false),
            Some(Err(RecvTimeoutError::Disconnected)) => {
                Err(Error::failed("thumb hit a bug while it listed files."))
            }
            Some(Ok(walked)) => walked,
        };
        self.walk = None;
        let status = Status::from(walked?);
        self.unwatched_walks = if status.is_watched() { 0 } else { self.unwatched_walks + 1 };
        self.status = Some(status);
        Ok(true)
    }

    /// A walk that is stopped goes on, and serves the next call.
    fn wait(&mut self, cancel: &CancellationToken) -> Result<()> {
        while !self.collect(if cancel.is_cancelled() { Duration::ZERO } else { TICK })? {
            if cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
        }
        Ok(())
    }

    fn catch_up(&mut self, git: &Reader) -> bool {
        self.status.as_mut().is_some_and(|status| status.catch_up(git))
    }

    fn current(&mut self, git: &Reader, cancel: &CancellationToken) -> Result<&mut Status> {
        // What an earlier walk failed on may have been mended since.
        if let Err(error) = self.wait(cancel)
            && self.walk.is_some()
        {
            return Err(error);
        }
        if !self.catch_up(git) {
            self.start_walk(git)?;
            self.wait(cancel)?;
        }
        let status = self.status.as_mut().ok_or_else(Error::cancelled)?;
        status.lend_index(git);
        Ok(status)
    }

    fn last_count(&self) -> usize {
        let files = self.status.iter().flat_map(|status| status.files.values());
        files.filter(|(state, _)| *state != FileState::Ignored).count()
    }
}

/// Only for a thread that lasts.
pub(in crate::clients::git) fn enable_on_this_thread() {
    WORKTREES.set(Some(Worktrees::default()));
}

/// `None` if the worktree is not known to be big, and `is_big` does not say so either.
fn with_worktree<T>(
    root: &Path,
    is_big: impl Fn() -> bool,
    work: impl FnOnce(&mut Worktree) -> T,
) -> Option<T> {
    WORKTREES.with_borrow_mut(|worktrees| {
        let Worktrees { known, walk_ended } = worktrees.as_mut()?;
        let worktree = match known.iter().position(|worktree| worktree.root == root) {
            Some(at) => known.remove(at),
            None if is_big() => Worktree {
                root: root.to_owned(),
                status: None,
                walk: None,
                walk_ended: walk_ended.clone(),
                allowance: Allowance::beside(
                    known.iter().flat_map(|other| &other.status).map(Status::watches).sum(),
                ),
                unwatched_walks: 0,
                owes_count: false,
            },
            None => return None,
        };
        if known.len() == MOST_WORKTREES {
            known.remove(0);
        }
        known.push(worktree);
        known.last_mut().map(work)
    })
}

fn has_big_index(git: &Reader) -> bool {
    let bytes = git.own_dir.join("index").metadata().map_or(0, |meta| meta.len());
    bytes as usize >= BIG_FILES * INDEX_BYTES_PER_FILE
}

/// Walks a worktree that is taken to be small, and finds out if untracked files have made it big.
fn small_status(git: &Reader, lists_ignored: bool) -> Result<Vec<DirtyFile>> {
    let files = git.status(lists_ignored)?;
    with_worktree(git.root(), || files.len() >= BIG_FILES, |_| ());
    Ok(files)
}

pub(in crate::clients::git) fn lend_index(git: &Reader) {
    with_worktree(
        git.root(),
        || false,
        |worktree| worktree.status.as_mut().map(|status| status.lend_index(git)),
    );
}

/// `None` unless the worktree is being watched.
pub(super) fn dirty(git: &Reader) -> Option<Result<Vec<DirtyFile>>> {
    let list = |worktree: &mut Worktree| {
        let status = worktree.current(git, &CancellationToken::new())?;
        Ok(status.listed().filter(|file| file.state != FileState::Ignored).collect())
    };
    with_worktree(git.root(), || false, list)
}

/// What has changed since the last call on this thread, if the caller `remembers` that one's answer.
pub(crate) fn news(git: &Reader, remembers: bool, cancel: &CancellationToken) -> Result<News> {
    let of_big = |worktree: &mut Worktree| {
        let status = worktree.current(git, cancel)?;
        let news = status.news.replace(Default::default()).filter(|_| remembers);
        let is_whole = news.is_none();
        let paths = news.unwrap_or_else(|| status.files.keys().cloned().collect()).into_iter().map(|path| {
            let state = status.files.get(&path).map(|(state, _)| *state);
            (path, state)
        });
        Ok(News { head: status.head, paths: paths.collect(), is_whole, is_watched: status.is_watched() })
    };
    with_worktree(git.root(), || has_big_index(git), of_big).unwrap_or_else(|| {
        let head = git.head()?.commit;
        let paths = small_status(git, true)?.into_iter().map(|file| (file.path, Some(file.state))).collect();
        Ok(News { head, paths, is_whole: true, is_watched: false })
    })
}

/// How many files differ from HEAD. Rather than wait for a long walk, it gives the last count, and
/// `corrected_count` has the right one once that walk has ended.
pub(crate) fn count(git: &Reader) -> Result<usize> {
    let of_big = |worktree: &mut Worktree| {
        if worktree.collect(Duration::ZERO)? && !worktree.catch_up(git) {
            worktree.start_walk(git)?;
            worktree.collect(TICK)?;
        }
        worktree.owes_count = worktree.walk.is_some();
        Ok(worktree.last_count())
    };
    with_worktree(git.root(), || has_big_index(git), of_big)
        .unwrap_or_else(|| Ok(small_status(git, false)?.len()))
}

pub(crate) async fn walk_ended() {
    match WORKTREES.with_borrow(|worktrees| Some(worktrees.as_ref()?.walk_ended.clone())) {
        Some(ended) => ended.notified().await,
        None => std::future::pending().await,
    }
}

/// Never starts a walk, so a worktree that keeps changing cannot keep an idle thumb busy.
pub(crate) fn corrected_count(repo: &Repo) -> Result<Option<usize>> {
    if with_worktree(&repo.root, || false, |worktree| worktree.owes_count) != Some(true) {
        return Ok(None);
    }
    let git = repo.require_git()?;
    let correct = |worktree: &mut Worktree| {
        if !worktree.collect(Duration::ZERO)? {
            return Ok(None);
        }
        worktree.owes_count = false;
        let walked = worktree.last_count();
        Ok(Some(if worktree.catch_up(&git) { worktree.last_count() } else { walked }))
    };
    with_worktree(&repo.root, || false, correct).unwrap_or(Ok(None))
}
