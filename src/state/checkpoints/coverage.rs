//! Telling the user, before a command runs, what undo will not bring back.

use super::listing::{self, Listing};
use crate::base::error::{ErrorKind, Result};
use crate::clients::git::Repo;
use crate::state::policy::intent;
use crate::state::store::{Pending, Store};
use crate::types::event::{Evidence, Receipt};
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use tokio_util::sync::CancellationToken;
use unicode_width::UnicodeWidthStr;

/// A card of 40 columns, less the mark before a warning.
const MAX_COLUMNS: usize = 38;

/// One line for the card of `command`, unless the checkpoint will hold all that matters.
pub(crate) fn warning(
    command: &str,
    repo: &Repo,
    store: &Store,
    cancel: &CancellationToken,
) -> Result<Option<String>> {
    let is_rival = |(open, receipt): &(Pending, Receipt)| {
        open.repo == repo.key() && matches!(receipt.evidence, Evidence::Command { .. })
    };
    if store.running_effects()?.iter().any(is_rival) {
        return Ok(Some("Another command runs: undo is limited.".to_owned()));
    }
    match listing::with_current(repo, cancel, |listing| what_is_left_out(command, repo, listing)) {
        Err(error) if error.kind == ErrorKind::Failed => {
            Ok(Some("No undo: the repo cannot be read.".to_owned()))
        }
        line => line,
    }
}

fn what_is_left_out(command: &str, repo: &Repo, listing: &Listing) -> Result<Option<String>> {
    let Listing { snapshot, room, .. } = listing;
    let targets = targets(command, &repo.root);
    let ignored = snapshot.ignored.iter().map(String::as_str);
    let mut names: Vec<&str> =
        ignored.filter(|path| targets.iter().any(|target| target.reaches(path))).collect();
    if let Some(git) = repo.git()? {
        let named = targets.iter().filter(|target| repo.root.join(&target.path).is_file());
        let named = named.filter_map(|target| target.path.to_str());
        names.extend(named.filter(|path| git.is_unwatched(path).unwrap_or(false)));
    }
    // git's own folders, and with them a submodule's unchanged files, are in no checkpoint.
    let is_repo = |path: &Path| path.ends_with(".git") || repo.root.join(path).join(".git").exists();
    let removed = targets.iter().filter(|target| target.is_removed && is_repo(&target.path));
    let is_new = |path: &&str| !path.is_empty() && !names.contains(&format!("{path}/").as_str());
    let removed: Vec<&str> = removed.filter_map(|target| target.path.to_str()).filter(is_new).collect();
    names.extend(removed);
    names.extend(room.left_out());
    if snapshot.is_partial {
        names.push("some files");
    }
    let others = names.iter().collect::<HashSet<_>>().len().saturating_sub(1);
    Ok(names.first().map(|name| line(name, others)))
}

/// A long name loses its start, which says the least.
fn line(name: &str, others: usize) -> String {
    let more = if others == 0 { String::new() } else { format!(" and {others} more") };
    let mut line = format!("No undo for {name}{more}.");
    let mut rest = name.chars();
    while line.width() > MAX_COLUMNS && rest.next().is_some() {
        line = format!("No undo for …{}{more}.", rest.as_str());
    }
    line
}

/// A path that a command names, from the repo's root.
struct Target {
    path: PathBuf,
    glob: Option<globset::GlobMatcher>,
    /// What lies under it is deleted too. Most commands that name a folder leave its ignored files alone.
    is_removed: bool,
}

impl Target {
    fn new(path: PathBuf, is_removed: bool) -> Self {
        let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[', '{']));
        let glob =
            pattern.and_then(|text| globset::GlobBuilder::new(text).literal_separator(true).build().ok());
        Self { glob: glob.map(|glob| glob.compile_matcher()), path, is_removed }
    }

    fn reaches(&self, ignored: &str) -> bool {
        let ignored = Path::new(ignored.trim_end_matches('/'));
        let is_named =
            |path: &Path| self.path == path || self.glob.as_ref().is_some_and(|glob| glob.is_match(path));
        self.path.starts_with(ignored)
            || is_named(ignored)
            || (self.is_removed && ignored.ancestors().any(is_named))
    }
}

/// A script can always hide what it touches; this finds the open cases.
fn targets(command: &str, root: &Path) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut folder = root.to_owned();
    let redirected = command.split('>').skip(1).filter_map(|rest| {
        rest.trim_start()
            .split([' ', '\n', ';', '&', '|', ')'])
            .next()
            .map(|word| word.trim_matches(['"', '\'']))
    });
    let redirected: Vec<&str> = redirected.filter(|word| !word.is_empty()).collect();
    let mut add = |folder: &Path, word: &str, is_removed| {
        if let Ok(path) = normalized(&folder.join(word)).strip_prefix(root) {
            targets.push(Target::new(path.to_owned(), is_removed));
        }
    };
    redirected.iter().for_each(|word| add(root, word, false));
    for words in intent::invocations(command, &|_| None) {
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cd", to] => {
                folder = normalized(&folder.join(to));
                redirected.iter().for_each(|word| add(&folder, word, false));
            }
            ["git", "clean", ref flags @ ..] if flags.iter().any(|flag| cleans_ignored(flag)) => {
                add(&folder, ".", true);
            }
            [program, ref arguments @ ..] => {
                for word in arguments {
                    add(&folder, word.rsplit('=').next().unwrap_or(word), program == "rm");
                }
            }
            [] => {}
        }
    }
    targets
}

fn cleans_ignored(flag: &str) -> bool {
    flag.starts_with('-') && !flag.starts_with("--") && flag.contains(['x', 'X'])
}

fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_reaches_the_ignored_paths_that_it_names() {
        let reached = |command: &str| {
            let targets = targets(command, Path::new("/repo"));
            let ignored = ["target/", "app/.env", "run.log"].into_iter();
            ignored
                .filter(|path| targets.iter().any(|target| target.reaches(path)))
                .collect::<Vec<_>>()
                .join(" ")
        };
        for (command, expected) in [
            ("cargo test 2>&1", ""),
            ("target/debug/app --check . app", ""),
            ("rm -rf ../target /tmp/target", ""),
            ("rm -rf ./target/", "target/"),
            ("cp a /repo/target/debug/a", "target/"),
            ("cd app && echo A=1 >>.env", "app/.env"),
            ("sh -c 'rm -r app'", "app/.env"),
            ("gzip *.log", "run.log"),
            ("make --log=run.log", "run.log"),
            ("git clean -fdx", "target/ app/.env run.log"),
        ] {
            assert_eq!(reached(command), expected, "{command}");
        }
    }

    #[test]
    fn a_long_name_is_cut_to_the_line() {
        assert_eq!(line("recordings/2026/日本語.wav", 12), "No undo for …6/日本語.wav and 12 more.");
    }
}
