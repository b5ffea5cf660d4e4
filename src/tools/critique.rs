//! Having a helper review a diff, and reading its findings as comments on lines.

use super::git::github::LineComment;
use super::helper;
use super::review::DiffScope;
use super::scope::Scope;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::types::message::Call;
use regex::Regex;
use std::sync::LazyLock;

const LEAD: &str = "Review the diff";
const MOST_FINDINGS: usize = 30;

/// The helper fetches the diff itself, so that no later request carries it.
pub(crate) fn prompt(wanted: DiffScope, scope: Scope<'_>) -> Result<String> {
    let changed = wanted.changes(scope)?;
    if changed.is_empty() {
        return Err(Error::failed("There are no changes to review."));
    }
    let range = if wanted.is_live() { None } else { wanted.commit_range(&*scope.repo.require_git()?)? };
    let source = match range {
        None => "git `diff`".to_owned(),
        Some((Some(base), tip)) => format!("git `diff` with ref {}..{}", base.short(), tip.short()),
        Some((None, tip)) => format!("git `show` with ref {}", tip.short()),
    };
    let paths = changed.iter().map(|change| change.path.as_str());
    let paths: Vec<&str> = paths.filter(|path| !scope.repo.is_excluded(path)).collect();
    Ok(format!(
        "{LEAD}\nGet it with {source}. Look for bugs in the changes to {}, and read around them where you must. \
         Answer with one finding a line, as `path:line: what is wrong`, with the line's number in the new file. \
         Leave out style and praise. If there is nothing, say so in a sentence.",
        text::some_of(&paths, 20)
    ))
}

pub(crate) fn is_one(call: &Call) -> bool {
    helper::prompt_of(call).is_some_and(|prompt| prompt.starts_with(LEAD))
}

/// Models put bullets, numbers, bold and backticks around the form that they were asked for.
pub(crate) fn findings(answer: &str) -> Vec<LineComment> {
    static FINDING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^\s*(?:[-*•]\s+|[0-9]+[.)]\s+)?[*`]*(?:\./)?([^\s:*`][^:*`]*):([0-9]+)(?:[-–:][0-9]+)?[*`:]*\s+(?:[–—-]\s+)?(\S.*)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let finding = |line: &str| {
        let found = FINDING.captures(line)?;
        let body =
            if found[3].matches('`').count() % 2 == 1 { found[3].trim_end_matches('`') } else { &found[3] };
        Some(LineComment {
            path: found[1].to_owned(),
            line: found[2].parse().ok()?,
            body: text::headline(body, 500),
        })
    };
    answer.lines().filter_map(finding).take(MOST_FINDINGS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_read_however_it_is_dressed() {
        for line in [
            "src/a b.rs:12: `zone` may be missing",
            "- `src/a b.rs:12`: `zone` may be missing",
            "1. **src/a b.rs:12** — `zone` may be missing",
            "* ./src/a b.rs:12-14 - `zone` may be missing",
            "`src/a b.rs:12: `zone` may be missing`",
        ] {
            let [found] = &findings(&format!("I found:\n{line}\nThat is all."))[..] else { panic!("{line}") };
            assert_eq!(found.place(), "src/a b.rs:12", "{line}");
            assert_eq!(found.body, "`zone` may be missing", "{line}");
        }
    }
}
