//! Where thumb keeps its files.

use crate::base::error::{Error, Result};
use std::env;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
pub(crate) struct Dirs {
    pub(crate) home: PathBuf,
    pub(crate) config: PathBuf,
    pub(crate) data: PathBuf,
    /// Files that expire: screenshots, saved outputs and scratch files.
    pub(crate) captures: PathBuf,
}

impl Dirs {
    pub(crate) fn from_env() -> Result<Self> {
        let home = env::home_dir()
            .filter(|home| home.is_absolute())
            .ok_or_else(|| Error::usage("There is no home folder.").hint("Set HOME to an absolute path."))?;
        let base = |variable, default| absolute_var(variable).unwrap_or_else(|| home.join(default));
        let config = base("XDG_CONFIG_HOME", ".config").join("thumb");
        let data = base("XDG_DATA_HOME", ".local/share").join("thumb");
        Ok(Self { home, config, captures: data.join("captures"), data })
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.data.join("thumb.db")
    }

    /// With the data, not the settings, which people copy into dotfile repos.
    pub(crate) fn credentials(&self) -> PathBuf {
        self.data.join("credentials.json")
    }

    /// Where scheduled runs work.
    pub(crate) fn worktrees(&self) -> PathBuf {
        self.data.join("worktrees")
    }

    /// Reads a leading `~` as the home folder.
    pub(crate) fn expand(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home.join(rest))
    }

    /// Writes the home folder as `~`; Termux's takes most of a phone's line.
    pub(crate) fn abbreviate(&self, path: &Path) -> String {
        path.strip_prefix(&self.home)
            .map_or_else(|_| path.to_owned(), |rest| Path::new("~").join(rest))
            .display()
            .to_string()
    }
}

pub(crate) fn absolute_var(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A variable that is set to something other than blanks.
pub(crate) fn var(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
