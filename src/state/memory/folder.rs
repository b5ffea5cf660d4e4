//! The folders whose files steer the agent, and reading and writing those files.

use super::read_cache::ReadCache;
use super::{layout, lines};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::Reader;
use crate::clients::git::Repo;
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::Head;
use crate::types::content::{MAX_FILE_BYTES, is_binary};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(crate) const NOTES: &str = "memory.md";
const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// With more lines that are not UTF-8, the whole file is in another encoding.
const MOST_STRAY_LINES: usize = 3;

thread_local! {
    /// People have dozens, and each is looked at before and after every effect.
    static SKILLS: ReadCache<OnDisk> = ReadCache::default();
}

/// A worktree, or the config folder, which also stands for the user's files elsewhere at home.
pub(super) struct Folder {
    pub(super) root: String,
    /// The main worktree, under which all of a repo's worktrees share their marks.
    pub(super) repo: String,
    pub(super) git: Option<Rc<Reader>>,
    pub(super) head: Head,
    /// `None` for the config folder.
    pub(super) worktree: Option<Repo>,
    pub(super) dirs: Dirs,
}

/// A file as it is now. One that cannot be used has no text.
#[derive(Debug, Clone, Default)]
pub(super) struct OnDisk {
    pub(super) text: String,
    /// Its name with every symlink followed.
    pub(super) target: String,
    pub(super) problem: Option<String>,
    /// Why a few of its lines cannot be used.
    pub(super) flaw: Option<String>,
}

impl Folder {
    pub(super) fn worktree(repo: &Repo, dirs: &Dirs) -> Self {
        // A repo that cannot be read must not stop the run that might mend it.
        let git = repo.git().ok().flatten();
        let common = git
            .as_ref()
            .filter(|git| git.is_linked_worktree())
            .and_then(|git| git.common_dir.canonicalize().ok());
        let main =
            common.map(|dir| dir.parent().filter(|_| dir.ends_with(".git")).unwrap_or(&dir).to_owned());
        Self {
            root: repo.key(),
            repo: main.map_or_else(|| repo.key(), |main| main.to_string_lossy().into_owned()),
            head: git.as_ref().and_then(|git| git.head().ok()).unwrap_or_default(),
            git,
            worktree: Some(repo.clone()),
            dirs: dirs.clone(),
        }
    }

    pub(super) fn config(dirs: &Dirs) -> Self {
        let root = dirs.config.join("skills").to_string_lossy().into_owned();
        Self {
            repo: root.clone(),
            root,
            git: None,
            head: Head::default(),
            worktree: None,
            dirs: dirs.clone(),
        }
    }

    pub(super) fn is_config(&self) -> bool {
        self.worktree.is_none()
    }

    pub(super) fn is_scheduled(&self) -> bool {
        self.worktree.as_ref().is_some_and(Repo::is_scheduled)
    }

    pub(super) fn is_linked(&self) -> bool {
        self.root != self.repo
    }

    /// The main worktree, if this is a linked one and the repo is not bare.
    pub(super) fn main(&self) -> Option<Self> {
        let main = self.worktree.as_ref()?.moved_to(&self.repo);
        (self.is_linked() && main.has_git()).then(|| Self::worktree(&main, &self.dirs))
    }

    pub(super) fn commit(&self) -> Option<ObjectId> {
        self.head.commit
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        Path::new(&self.root).join(name)
    }

    /// The files to look at: the fixed ones whether or not they exist, and those in the agents' folders that do.
    pub(super) fn names(&self) -> Vec<String> {
        if self.is_config() {
            return layout::at_home(&self.dirs);
        }
        let fixed = [NOTES].into_iter().chain(INSTRUCTIONS).map(str::to_owned);
        fixed.chain(layout::in_repo(self.root.as_ref())).collect()
    }

    pub(super) fn has_skill_at(&self, name: &str) -> bool {
        layout::is_skill(name) || (self.is_config() && !name.starts_with('/'))
    }

    pub(super) fn excludes(&self, name: &str) -> bool {
        self.worktree.as_ref().is_some_and(|repo| repo.is_excluded(name))
    }

    /// When the file or its link last changed, in milliseconds. Unlike the time of writing, no command can set it.
    pub(super) fn changed_at(&self, name: &str) -> Option<i64> {
        let path = self.path(name);
        let times = [path.symlink_metadata(), path.metadata()].into_iter().flatten();
        times.map(|meta| meta.ctime() * 1000 + meta.ctime_nsec() / 1_000_000).max()
    }

    fn resolve(&self, name: &str) -> Result<(String, PathBuf)> {
        let Some(repo) = &self.worktree else {
            return files::resolve(&self.path(name)).map(|path| (path.to_string_lossy().into_owned(), path));
        };
        // A cloned repo could make it a symlink to any file of the user's.
        let found = repo.readable(name).ok().filter(|path| path.is_inside);
        let found = found.ok_or_else(|| Error::failed("it is excluded, or links outside the repo"))?;
        Ok((found.name, found.absolute))
    }

    pub(super) fn read(&self, name: &str) -> OnDisk {
        if !self.has_skill_at(name) {
            return self.read_afresh(name);
        }
        let is_allowed =
            |known: &OnDisk| known.problem.is_none() && !self.excludes(name) && !self.excludes(&known.target);
        SKILLS.with(|known| known.get_or_read(self.path(name), is_allowed, || self.read_afresh(name)))
    }

    fn read_afresh(&self, name: &str) -> OnDisk {
        let read = || -> Result<OnDisk> {
            let (target, path) = self.resolve(name)?;
            let bytes = files::read_optional(&path, MAX_FILE_BYTES)?.unwrap_or_default();
            let flaw = flaw_of(&lines::as_utf8(&bytes))?;
            Ok(OnDisk { text: lines::normal(&bytes), target, problem: None, flaw })
        };
        match self.path(name).symlink_metadata() {
            Ok(_) => {
                read().unwrap_or_else(|error| OnDisk { problem: Some(error.message), ..OnDisk::default() })
            }
            Err(_) if !self.is_config() && !name.contains('/') => {
                OnDisk { target: name.to_owned(), ..OnDisk::default() }
            }
            Err(_) => OnDisk { target: self.resolve(name).unwrap_or_default().0, ..OnDisk::default() },
        }
    }

    /// Renames a file that is not text, so that text can take its place and nothing is lost.
    pub(super) fn set_aside(&self, name: &str) -> Result<Option<String>> {
        let own = self.path(name);
        if own.is_symlink() || self.resolve(name).is_err() {
            return Ok(None);
        }
        let aside = format!("{name}.rejected-{}", crate::base::text::new_id());
        std::fs::rename(&own, self.path(&aside)).map_err(|error| Error::io("rename", &own, &error))?;
        Ok(Some(aside))
    }

    /// Takes the file from `seen` to `wanted`. A symlink is followed only if it led to `known_target` before
    /// the change: otherwise the link itself is the change, and what it points at is some other file.
    pub(super) fn write(&self, name: &str, seen: &OnDisk, known_target: &str, wanted: &str) -> Result<()> {
        let own = self.path(name);
        let is_new_link = own.is_symlink() && (seen.problem.is_some() || seen.target != known_target);
        if let Some(problem) = seen.problem.as_ref().filter(|_| !is_new_link) {
            return Err(
                Error::failed(format!("{name} was not changed: {problem}.")).hint("Mend or remove it first.")
            );
        }
        let (path, bytes) = if is_new_link {
            (own, Vec::new())
        } else {
            let (_, path) = self.resolve(name)?;
            let bytes = files::read_optional(&path, MAX_FILE_BYTES)?.unwrap_or_default();
            if lines::normal(&bytes) != seen.text {
                return Err(Error::failed(format!("{name} has just changed.")).hint("Look again."));
            }
            (path, bytes)
        };
        if wanted.trim().is_empty() && (is_new_link || !self.path(name).is_symlink()) {
            return std::fs::remove_file(&path).map_err(|error| Error::io("delete", &path, &error));
        }
        files::write_atomic(&path, &lines::rewrite(&bytes, wanted), is_new_link.then_some(0o644))
    }
}

/// A stray NUL spoils its own line, and no other.
fn is_mostly_text(bytes: &[u8]) -> bool {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    !is_binary(bytes) || 2 * lines.clone().filter(|line| is_binary(line)).count() <= lines.count()
}

/// Fails for a file that is no text, or is in another encoding.
fn flaw_of(bytes: &[u8]) -> Result<Option<String>> {
    if !is_mostly_text(bytes) {
        return Err(Error::failed("it is not UTF-8 text"));
    }
    let lines = bytes.split(|byte| *byte == b'\n').zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
    let stray: Vec<usize> =
        lines.clone().filter(|(line, _)| str::from_utf8(line).is_err()).map(|(_, number)| number).collect();
    let Some(first) = stray.first() else { return Ok(None) };
    let cause = format!("line {first} is not UTF-8 text. Save it again as UTF-8");
    if stray.len() > MOST_STRAY_LINES || 2 * stray.len() > lines.count() {
        Err(Error::failed(cause))
    } else {
        Ok(Some(cause))
    }
}

/// Whether the file steers the runs of a repo or worktree that lies inside `root`. No watch covers those.
pub(crate) fn steers_nested_repo(path: &Path, root: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
    let Some(nested) = folders.find(|folder| folder.join(".git").exists()) else { return false };
    let name = path.strip_prefix(nested).unwrap_or(path).to_string_lossy();
    name.starts_with(layout::OWN_SKILLS)
        || layout::steers(&name)
        || [NOTES].iter().chain(&INSTRUCTIONS).any(|own| name.eq_ignore_ascii_case(own))
}
