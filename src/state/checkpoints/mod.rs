//! The worktree at one moment, kept in thumb's database and never in `.git`.
//!
//! A snapshot is HEAD's tree plus the files that differ from it, so it costs one `git status`, or in a big
//! worktree a look at the paths that changed. In a folder with no git, every file differs.

mod capture;
mod compare;
mod coverage;
mod listing;
mod overlap;
mod room;
mod user_work;

pub(crate) use capture::{save, take};
pub(crate) use compare::{changes_between, id_in, pairs_since, recorded};
pub(crate) use coverage::warning;
pub(crate) use overlap::without_other_sessions;
pub(crate) use room::MAX_KEPT_BYTES;
pub(crate) use user_work::UserWork;
