//! A status that one walk makes, and that the kernel's word then keeps current.

use super::super::Reader;
use super::super::library::Library;
use super::folders::{Folders, Found, Kind, parent, under};
use super::inotify::{Allowance, joined};
use super::rules;
use super::verdict::{Judge, Verdict};
use crate::base::error::Result;
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::{DirtyFile, FileState};
use git2::Index;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

/// A look at one path costs about as much as this many files do in a walk.
const LOOK_COST: usize = 32;
const ALWAYS_LOOKED_AT: usize = 200;
/// So many paths fit on a command line.
const MOST_TO_ASK_ABOUT: usize = 200;

/// What a walk found. Unlike a `Status`, it can leave the thread that made it.
pub(super) struct Walked {
    files: Vec<DirtyFile>,
    head: Option<ObjectId>,
    /// With the repository that holds its index.
    watch: Option<(Watch, Library)>,
}

struct Watch {
    folders: Folders,
    submodules: Vec<String>,
    rules: Vec<String>,
    submodule_rules: Vec<String>,
    index_stamp: String,
    /// In seconds.
    index_written: i64,
}

impl Walked {
    /// With no `allowance`, or where watching fails, it is only a status.
    pub(super) fn new(git: Reader, allowance: Option<Allowance>) -> Result<Self> {
        let head = git.head()?.commit;
        let watch = allowance.and_then(|allowance| Watch::begin(&git, allowance));
        let files = git.status(true)?;
        Ok(Self { files, head, watch: watch.zip(git.library) })
    }
}

impl Watch {
    fn begin(git: &Reader, allowance: Allowance) -> Option<Self> {
        // The kernel would report a name in another case than the index has it.
        if git.flag("core.ignorecase") == Some(true) {
            return None;
        }
        let rules = rules::of_repo(git)?;
        let (index_stamp, index_written) = index_file(git);
        let index = git.library.as_ref()?.0.index().ok()?;
        let mut folders = Folders::new(git, allowance, index.len()).ok()?;
        let mut found = Found::default();
        let judge = Judge { git, index: &index, index_written, head: None, negations: Default::default() };
        folders.scan("", &judge, usize::MAX, &mut found).ok()?;
        let submodule_rules = rules::of_submodules(git, &found.submodules)?;
        Some(Self {
            folders,
            submodules: found.submodules,
            rules,
            submodule_rules,
            index_stamp,
            index_written,
        })
    }

    /// Where a look must start for these paths: at a folder that is accounted for, and not inside another look.
    /// `None` if that is the root, or in a submodule.
    fn starts(&self, touched: &BTreeSet<String>, restaged: &BTreeSet<String>) -> Option<Vec<String>> {
        let kind = |folder: &str| self.folders.kinds.get(folder).copied();
        let mut starts = BTreeSet::new();
        for path in touched.iter().chain(restaged) {
            let mut start = match path.rsplit('/').next()? {
                ".gitattributes" | ".gitmodules" => return None,
                ".gitignore" | ".git" => parent(path),
                _ => path,
            };
            // An ignored folder is listed as a whole once nothing in it is tracked.
            let is_passed = |kind: Option<Kind>| {
                kind.is_none() || (kind == Some(Kind::Ignored) && restaged.contains(path))
            };
            while !start.is_empty() && is_passed(kind(parent(start))) {
                start = parent(start);
            }
            let holds_submodule =
                self.submodules.iter().any(|own| own == start || under(start).contains(own));
            if start.is_empty() || holds_submodule || kind(parent(start)) == Some(Kind::Submodule) {
                return None;
            }
            starts.insert(start);
        }
        let is_outermost =
            |path: &&&str| !path.match_indices('/').any(|(end, _)| starts.contains(&path[..end]));
        Some(starts.iter().filter(is_outermost).map(|start| (*start).to_owned()).collect())
    }
}

pub(super) struct Status {
    /// An ignored folder's path ends with a slash.
    pub(super) files: BTreeMap<String, (FileState, bool)>,
    pub(super) head: Option<ObjectId>,
    /// The paths that may have changed since the last checkpoint. `None` for all.
    pub(super) news: Option<BTreeSet<String>>,
    watch: Option<(Watch, Index)>,
}

impl From<Walked> for Status {
    fn from(walked: Walked) -> Self {
        let files = walked.files.into_iter().map(|file| (file.path, (file.state, file.is_staged))).collect();
        let watch = walked.watch.and_then(|(watch, library)| Some((watch, library.0.index().ok()?)));
        Self { files, head: walked.head, news: None, watch }
    }
}

impl Status {
    pub(super) fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    pub(super) fn watches(&self) -> usize {
        self.watch.as_ref().map_or(0, |(watch, _)| watch.folders.inotify.len())
    }

    pub(super) fn listed(&self) -> impl Iterator<Item = DirtyFile> {
        self.files.iter().map(|(path, &(state, is_staged))| DirtyFile {
            path: path.clone(),
            state,
            is_staged,
        })
    }

    /// Saves `git` from reading the index again, if that has not changed.
    pub(super) fn lend_index(&mut self, git: &Reader) {
        if let Some((watch, index)) = &mut self.watch
            && watch.index_stamp == index_file(git).0
        {
            git.borrow_index(index);
        }
    }

    /// Returns whether the status is now current. If not, it never will be, and it takes a new walk.
    pub(super) fn catch_up(&mut self, git: &Reader) -> bool {
        let Some((mut watch, mut index)) = self.watch.take() else { return false };
        if self.follow(git, &mut watch, &mut index).is_some() {
            self.watch = Some((watch, index));
            return true;
        }
        // Ending its watches takes the kernel a while.
        let _ = std::thread::Builder::new().spawn(move || drop(watch));
        false
    }

    fn follow(&mut self, git: &Reader, watch: &mut Watch, index: &mut Index) -> Option<()> {
        if rules::of_repo(git)? != watch.rules {
            return None;
        }
        let touched = watch.folders.inotify.touched()?;
        let mut restaged = BTreeSet::new();
        let (stamp, written) = index_file(git);
        if stamp != watch.index_stamp {
            let new = Index::open(&git.own_dir.join("index")).ok()?;
            restaged = differences(index, &new)?;
            (*index, watch.index_stamp, watch.index_written) = (new, stamp, written);
        }
        git.borrow_index(index);
        let head = git.reference("HEAD");
        if head != self.head {
            restaged.extend(git.differences(self.head, head?).ok()?.into_iter().map(|file| file.path));
            self.head = head;
        }
        let most = ALWAYS_LOOKED_AT + (index.len() + self.files.len()) / LOOK_COST;
        if touched.len().max(restaged.len()) > most
            || rules::of_submodules(git, &watch.submodules)? != watch.submodule_rules
        {
            return None;
        }

        let judge =
            Judge { git, index, index_written: watch.index_written, head, negations: Default::default() };
        let mut found = Found::default();
        let mut paths = restaged.clone();
        let mut old = BTreeMap::new();
        for start in watch.starts(&touched, &restaged)? {
            watch.folders.scan(&start, &judge, most, &mut found).ok()?;
            old.extend(self.files.remove_entry(&start));
            old.extend(self.files.extract_if(under(&start), |_, _| true));
            paths.extend(tracked_under(index, &start));
            paths.insert(start);
        }
        // Whether a new `.git` makes a repository is for git to say.
        let is_known = |folder: &String| old.contains_key(&joined(folder, ""));
        if found.has_new_link || !found.submodules.is_empty() || !found.strangers.iter().all(is_known) {
            return None;
        }
        paths.extend(old.keys().chain(&found.files).cloned());
        // One event for a folder that was moved stands for all that it held.
        if paths.len() > most {
            return None;
        }
        for folder in found.ignored.iter().chain(&found.strangers) {
            self.files.insert(joined(folder, ""), (FileState::Ignored, false));
            paths.insert(joined(folder, ""));
        }
        self.judge_all(&paths, &found.files, &judge, &watch.folders)?;
        if let Some(news) = &mut self.news {
            news.extend(paths);
        }
        Some(())
    }

    fn judge_all(
        &mut self,
        paths: &BTreeSet<String>,
        present: &BTreeSet<String>,
        judge: &Judge<'_>,
        folders: &Folders,
    ) -> Option<()> {
        let mut unsure = Vec::new();
        for path in paths.iter().filter(|path| !path.ends_with('/')) {
            let meta = present.get(path).and_then(|path| judge.git.root().join(path).symlink_metadata().ok());
            let meta = meta.filter(|meta| meta.is_file() || meta.is_symlink());
            let is_in_ignored = folders.kinds.get(parent(path)) == Some(&Kind::Ignored);
            match judge.verdict(path, meta.as_ref(), is_in_ignored)? {
                Verdict::Clean => {}
                Verdict::Listed { state, is_staged } => {
                    self.files.insert(path.clone(), (state, is_staged));
                }
                Verdict::Unsure => unsure.push(path.as_str()),
            }
        }
        if unsure.len() > MOST_TO_ASK_ABOUT {
            return None;
        } else if !unsure.is_empty() {
            for file in judge.git.plumbing.status_of(&unsure).ok()? {
                // Any other is a folder that git sees differently.
                unsure.binary_search(&file.path.as_str()).ok()?;
                self.files.insert(file.path, (file.state, file.is_staged));
            }
        }
        Some(())
    }
}

/// Its stamp, and when it was written.
fn index_file(git: &Reader) -> (String, i64) {
    let meta = git.own_dir.join("index").metadata();
    meta.map(|meta| (rules::stamp_of(&meta), meta.mtime())).unwrap_or_default()
}

fn tracked_under(index: &Index, folder: &str) -> impl Iterator<Item = String> {
    let prefix = format!("{folder}/");
    let first = index.find_prefix(&prefix).unwrap_or(index.len());
    let paths = (first..).map_while(|at| String::from_utf8(index.get(at)?.path).ok());
    paths.take_while(move |path| path.starts_with(&prefix))
}

/// The paths whose entries differ. New times alone do not count, since every `git status` may write those.
fn differences(old: &Index, new: &Index) -> Option<BTreeSet<String>> {
    let key = |entry: git2::IndexEntry| {
        (entry.path, entry.flags, entry.flags_extended, entry.id, entry.mode, entry.file_size)
    };
    let (mut old, mut new) = (old.iter().map(key).peekable(), new.iter().map(key).peekable());
    let mut paths = BTreeSet::new();
    loop {
        let lone = match (old.peek(), new.peek()) {
            (None, None) => return Some(paths),
            (Some(ours), Some(theirs)) if ours == theirs => {
                old.next();
                new.next();
                continue;
            }
            (Some(ours), Some(theirs)) if ours < theirs => old.next(),
            (Some(_), None) => old.next(),
            (_, Some(_)) => new.next(),
        };
        paths.insert(String::from_utf8(lone?.0).ok()?);
    }
}
