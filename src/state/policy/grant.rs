//! Standing permission: in one repo, for one kind of effect, so many times, until a time.

use super::sweep::Sweep;
use super::{intent, read_only, shell};
use crate::base::error::{Error, Result};
use crate::clients::git::Repo;
use crate::types::permission::{Grant, GrantScope};

/// As the user wrote it, unless it could never cover anything.
pub(crate) fn checked(scope: GrantScope) -> Result<GrantScope> {
    match scope {
        GrantScope::Push(glob) if glob.trim().is_empty() || globset::Glob::new(&glob).is_err() => {
            Err(Error::usage(format!("`{glob}` is not a branch pattern."))
                .hint("Write it like main, or 'fix/*' in quotes."))
        }
        GrantScope::Mcp { .. } => Ok(scope),
        GrantScope::Push(glob) => Ok(GrantScope::Push(glob.trim().to_owned())),
        GrantScope::Bash(prefix) => {
            let words: Vec<String> = prefix.split_whitespace().map(str::to_owned).collect();
            let prefix = words.join(" ");
            if let Some(action) = intent::bypassed_review(&words) {
                Err(Error::usage(format!("A command prefix never covers a {action}."))
                    .hint("To let pushes through, use --push BRANCH_GLOB."))
            } else if intent::is_covered(&format!("{prefix} word"), &prefix) {
                Ok(GrantScope::Bash(prefix))
            } else {
                Err(Error::usage(format!("No grant can cover `{prefix}`.")).hint(
                    "Give the first words of one plain command, such as \"cargo test\": no quotes, pipes or \
                     redirections, and neither thumb nor a program that runs others, such as env or xargs.",
                ))
            }
        }
    }
}

/// The one command in `source` that a grant must cover, if all that is joined to it only looks. With it, those
/// looks that may print from files that they do not name.
pub(crate) fn command_to_cover(source: &str, repo: &Repo) -> Option<(String, Vec<Sweep>)> {
    // bash takes `..` off the path as it is written, whatever symlinks that has.
    let is_root = |folder: &shell::Word| {
        !folder.is_glob
            && !folder.text.contains("..")
            && repo.locate(&folder.text).is_ok_and(|found| found.absolute == repo.root)
    };
    let mut main = None;
    let mut sweeps = Vec::new();
    for command in shell::simple_commands(source)? {
        match &command.words[..] {
            [cd, folder] if cd.text == "cd" && is_root(folder) => {}
            // Elsewhere the same words would run another project's code.
            [cd, ..] if cd.text == "cd" => return None,
            _ if let Some(found) = read_only::prove(command.source, repo) => sweeps.extend(found),
            // `python` alone runs whatever it is fed.
            [_] if command.reads_pipe => return None,
            _ if main.is_some() => return None,
            _ => main = Some(command.source.to_owned()),
        }
    }
    Some((main?, sweeps))
}

pub(crate) fn covers(grant: &Grant, needed: &GrantScope) -> bool {
    match (needed, &grant.bash, &grant.push) {
        (GrantScope::Bash(command), Some(prefix), _) => intent::is_covered(command, prefix),
        (GrantScope::Push(branch), _, Some(glob)) => {
            globset::Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(branch))
        }
        (GrantScope::Mcp { server, tool }, Some(prefix), _) => {
            ["", "__*", &format!("__{tool}")].iter().any(|ending| *prefix == format!("mcp__{server}{ending}"))
        }
        _ => false,
    }
}
