//! The folder that thumb works in. `Reader` reads it; only the `git` program adds to `.git`, so hooks,
//! signing and LFS work, and proot's imitation of `link()` cannot damage an object.

mod access;
pub(crate) mod changes;
pub(crate) mod clone;
mod credential;
mod errors;
pub(crate) mod history;
pub(crate) mod locks;
pub(crate) mod log;
pub(crate) mod object;
pub(crate) mod program;
pub(crate) mod read;
pub(crate) mod reader;
pub(crate) mod repo_cache;
pub(crate) mod status;
pub(crate) mod submodules;
pub(crate) mod walk;

pub(crate) use access::Located;
pub(crate) use reader::Reader;

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::system::config::patterns::ExcludePattern;
use ignore::gitignore::Gitignore;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

#[derive(Debug, Clone)]
pub(crate) struct Repo {
    /// Absolute, with no symlinks.
    pub(crate) root: PathBuf,
    /// The folder in it that the user named, or was in.
    pub(crate) opened_in: PathBuf,
    dirs: Dirs,
    /// With no patterns of the user's to check, it is not compiled before the first frame.
    exclude: OnceLock<Gitignore>,
    denied: access::Denied,
    /// The variables that no git which reads it may see.
    hidden: Arc<[OsString]>,
}

impl Repo {
    /// The git worktree that holds `folder`, or `folder` itself if there is none.
    pub(crate) fn open(folder: &Path, dirs: &Dirs, exclude: &[ExcludePattern]) -> Result<Self> {
        let not_a_folder =
            || Error::usage(format!("There is no folder {}.", folder.display())).hint("Check the path.");
        let folder = std::path::absolute(dirs.expand(folder)).and_then(|path| path.canonicalize());
        let folder = folder.ok().filter(|path| path.is_dir()).ok_or_else(not_a_folder)?;
        let is_top = |dir: &&Path| dir.join(".git/HEAD").exists() || dir.join(".git").is_file();
        let root = folder.ancestors().find(is_top).unwrap_or(&folder).to_owned();
        let bad_glob = |error: ignore::Error| {
            Error::usage(format!("`exclude` in {} has a bad pattern: {error}.", dirs.config_file().display()))
                .caused_by(error)
        };
        let exclude = match exclude {
            [] => OnceLock::new(),
            own => {
                OnceLock::from(access::exclusions(&access::as_gitignore(own, &root, dirs)).map_err(bad_glob)?)
            }
        };
        Ok(Self {
            root,
            opened_in: folder,
            dirs: dirs.clone(),
            exclude,
            denied: access::Denied::default(),
            hidden: Arc::default(),
        })
    }

    pub(crate) fn hiding(self, variables: &[OsString]) -> Self {
        Self { hidden: variables.into(), ..self }
    }

    /// The same settings for a root that may no longer exist.
    pub(crate) fn moved_to(&self, root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), ..self.clone() }
    }

    pub(crate) fn name(&self) -> String {
        self.root.file_name().unwrap_or(self.root.as_os_str()).to_string_lossy().into_owned()
    }

    /// How the database knows this repo.
    pub(crate) fn key(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }

    /// The key that grants go by: for a scheduled run's worktree, that of the repo it was made from.
    pub(crate) fn home(&self) -> String {
        let origin =
            || Some(self.git().ok()??.common_dir.parent()?.canonicalize().ok()?.to_str()?.to_owned());
        if self.is_scheduled() { origin().unwrap_or_else(|| self.key()) } else { self.key() }
    }

    /// Whether this is the worktree of a scheduled run.
    pub(crate) fn is_scheduled(&self) -> bool {
        self.root.ancestors().nth(2).is_some_and(|folder| {
            folder.ends_with("worktrees")
                && files::resolve(&self.dirs.worktrees()).is_ok_and(|own| own == folder)
        })
    }

    pub(crate) fn has_git(&self) -> bool {
        self.root.join(".git").exists()
    }

    /// Ask again after any wait, since a command may change it.
    pub(crate) fn git(&self) -> Result<Option<Rc<Reader>>> {
        repo_cache::open(&self.root, &self.hidden)
    }

    pub(crate) fn require_git(&self) -> Result<Rc<Reader>> {
        self.git()?.ok_or_else(|| {
            Error::failed("This folder is not a git repository yet.")
                .hint("The first commit offers `git init`.")
        })
    }
}
