//! Standing permission: in one repo, for one kind of effect, so many times, until a time.

use super::intent;
use crate::base::error::{Error, Result};
use crate::types::permission::{Grant, GrantScope};

/// As the user wrote it, unless it could never cover anything.
pub(crate) fn checked(scope: GrantScope) -> Result<GrantScope> {
    match scope {
        GrantScope::Push(glob) if glob.trim().is_empty() || globset::Glob::new(&glob).is_err() => {
            Err(Error::usage(format!("`{glob}` is not a branch pattern."))
                .hint("Write it like main, or 'fix/*' in quotes."))
        }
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

pub(crate) fn covers(grant: &Grant, needed: &GrantScope) -> bool {
    match (needed, &grant.bash, &grant.push) {
        (GrantScope::Bash(command), Some(prefix), _) => intent::is_covered(command, prefix),
        (GrantScope::Push(branch), _, Some(glob)) => {
            globset::Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(branch))
        }
        _ => false,
    }
}
