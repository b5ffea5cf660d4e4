//! `[worktree]`: what a task's new worktree is given.

use crate::base::dirs::Dirs;
use crate::base::files;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WorktreeConfig {
    copy: Vec<String>,
    setup: String,
    /// By the repo's folder. What one sets takes the place of the above.
    repos: BTreeMap<PathBuf, RepoConfig>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RepoConfig {
    copy: Option<Vec<String>>,
    setup: Option<String>,
}

impl WorktreeConfig {
    /// The globs of the ignored files to copy, and the command to run, which may be empty.
    pub(crate) fn of(&self, root: &Path, dirs: &Dirs) -> (&[String], &str) {
        let is_it = |folder: &Path| {
            files::resolve(&dirs.home.join(dirs.expand(folder))).is_ok_and(|folder| folder == root)
        };
        let own = self.repos.iter().find(|(folder, _)| is_it(folder)).map(|(_, own)| own);
        let copy = own.and_then(|own| own.copy.as_ref()).unwrap_or(&self.copy);
        let setup = own.and_then(|own| own.setup.as_ref()).unwrap_or(&self.setup);
        (copy, setup.trim())
    }
}
