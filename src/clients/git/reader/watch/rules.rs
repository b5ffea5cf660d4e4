//! All that a status depends on besides the worktree, the index and HEAD. When any of it changes, thumb walks.

use super::super::Reader;
use crate::base::dirs::var;
use crate::base::files;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const SECTIONS: [&str; 5] = ["core.", "filter.", "status.", "submodule.", "diff.ignoresubmodules"];

/// Differs whenever the file has been written, replaced, made or deleted.
fn stamp(path: &Path) -> String {
    path.metadata().as_ref().map(stamp_of).unwrap_or_default()
}

pub(super) fn stamp_of(meta: &std::fs::Metadata) -> String {
    format!("{} {}", meta.ino(), files::stamp(meta))
}

/// Only ever compared with another.
pub(super) fn of_repo(git: &Reader) -> Option<Vec<String>> {
    let root = git.root().metadata().ok()?;
    let mut rules = vec![format!("{} {} {}", root.dev(), root.ino(), git.own_dir.display())];
    let config = git.library.as_ref()?.0.config().ok()?;
    let note = |entry: &git2::ConfigEntry<'_>| {
        let name = String::from_utf8_lossy(entry.name_bytes());
        if SECTIONS.iter().any(|section| name.starts_with(section)) {
            let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
            rules.push(format!("{name}={}", value.escape_ascii()));
        }
    };
    config.entries(None).ok()?.for_each(note).ok()?;
    let folder =
        var("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
    let global = |key, name| config.get_path(key).ok().or_else(|| Some(folder.as_ref()?.join(name)));
    let files = [
        Some(git.common_dir.join("info/exclude")),
        Some(git.common_dir.join("info/attributes")),
        global("core.excludesfile", "git/ignore"),
        global("core.attributesfile", "git/attributes"),
    ];
    rules.extend(files.iter().flatten().map(|file| stamp(&git.root().join(file))));
    Some(rules)
}

/// A submodule's index and HEAD count too, since only a walk looks inside it.
pub(super) fn of_submodules(git: &Reader, folders: &[String]) -> Option<Vec<String>> {
    let mut rules = Vec::new();
    for folder in folders {
        if let Some(submodule) = git.with_owner(folder, Reader::submodule) {
            rules.extend(of_repo(&submodule)?);
            rules.push(stamp(&submodule.own_dir.join("index")));
            rules.extend(submodule.reference("HEAD").map(|head| head.to_string()));
        }
    }
    Some(rules)
}
