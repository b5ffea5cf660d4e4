//! The questions that both ways of reading a repository answer.

use crate::base::error::Result;
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::DirtyFile;
use crate::types::content::Version;

/// What is not there is `Ok(None)`. An error means that this source cannot tell.
pub(super) trait Source {
    /// Every value of `key`, the one that counts last.
    fn settings(&self, key: &str) -> Result<Vec<String>>;
    fn remotes(&self) -> Result<Vec<String>>;
    /// After any `insteadOf`.
    fn remote_url(&self, remote: &str, is_for_push: bool) -> Result<Option<String>>;

    /// `name` is a whole one: `HEAD`, `refs/heads/main`.
    fn reference(&self, name: &str) -> Result<Option<ObjectId>>;
    fn symbolic_target(&self, name: &str) -> Result<Option<String>>;
    /// Those under `folder`, which ends with a slash, by their whole names. None is symbolic.
    fn references(&self, folder: &str) -> Result<Vec<(String, ObjectId)>>;
    /// Newest first.
    fn reflog(&self, name: &str) -> Result<Vec<Move>>;
    /// The commit that a revision such as `v1.0` or `HEAD~2` names.
    fn resolve(&self, revision: &str) -> Result<Option<ObjectId>>;
    fn unfinished(&self) -> Result<Option<&'static str>>;

    /// Never fetches.
    fn has(&self, id: ObjectId) -> Result<bool>;
    /// `None` too for one that is larger than `MAX_FILE_BYTES`.
    fn object(&self, id: ObjectId) -> Result<Option<Vec<u8>>>;
    /// `root` is a commit or a tree, here and below.
    fn entry(&self, root: ObjectId, path: &str) -> Result<Option<Version>>;
    fn differences(&self, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<Difference>>;

    /// From `tip` back, newest first, without those that `hidden` reach.
    fn walk(&self, tip: ObjectId, hidden: &[ObjectId], most: usize) -> Result<Vec<ObjectId>>;
    /// Of the first commit, and a merge of the others.
    fn merge_base(&self, commits: &[ObjectId]) -> Result<Option<ObjectId>>;
    fn ahead_behind(&self, ours: ObjectId, theirs: ObjectId) -> Result<(usize, usize)>;

    /// With `lists_ignored`, also each ignored file, and each ignored folder without its contents.
    fn status(&self, lists_ignored: bool) -> Result<Vec<DirtyFile>>;
    fn staged(&self, path: &str) -> Result<Staged>;
    /// Whether the index tells git to overlook changes to it: `skip-worktree` or `assume-unchanged`.
    fn is_unwatched(&self, path: &str) -> Result<bool>;
    fn attributes(&self, path: &str) -> Result<Attributes>;
    fn is_ignored(&self, path: &str) -> Result<bool>;
}

/// One line of a reflog.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Move {
    pub(crate) from: Option<ObjectId>,
    pub(crate) to: ObjectId,
    pub(crate) message: String,
}

/// A file that differs between two trees.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Difference {
    pub(crate) path: String,
    pub(crate) old: Option<Version>,
    pub(crate) new: Option<Version>,
}

/// What the index has for a path.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Staged {
    Nothing,
    File(Version),
    Conflict,
}

/// The attributes that make a checkout differ from its blob. Their values are as `git check-attr` prints them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Attributes {
    pub(crate) text: Option<String>,
    pub(crate) eol: Option<String>,
    pub(crate) filter: Option<String>,
    encoding: Option<String>,
    ident: Option<String>,
}

impl Attributes {
    pub(super) const NAMES: [&str; 5] = ["text", "eol", "filter", "working-tree-encoding", "ident"];

    /// `values` are in the order of `NAMES`.
    pub(super) fn new(values: [String; 5]) -> Self {
        let [text, eol, filter, encoding, ident] =
            values.map(|value| Some(value).filter(|value| value != "unspecified"));
        let [eol, filter, encoding, ident] =
            [eol, filter, encoding, ident].map(|value| value.filter(|value| value != "unset"));
        Self { text, eol, filter, encoding, ident }
    }

    /// Whether a checkout changes more than line ends.
    pub(crate) fn rewrites(&self) -> bool {
        self.filter.is_some() || self.encoding.is_some() || self.ident.is_some()
    }
}
