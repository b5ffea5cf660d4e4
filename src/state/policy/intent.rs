//! What a command plainly sets out to do. A script can always hide it; this catches the open cases.

use super::shell;
use std::collections::HashSet;

/// Programs that run the command in their arguments.
const WRAPPERS: &[&str] = &[
    "env", "sudo", "doas", "command", "builtin", "exec", "nohup", "time", "timeout", "nice", "xargs",
    "setsid", "stdbuf", "find", "busybox",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ash", "su"];
const MAX_NESTING: u8 = 4;
/// A grant may cover no prefix that starts with one of these, as each runs whatever follows.
const INTERPRETERS: &[&str] = &["eval", "source", ".", "thumb", "gh"];
/// Each does one job whatever its arguments are, so "Always" offers the program alone.
const CHECKERS: &[&str] = &[
    "pytest",
    "jest",
    "vitest",
    "mocha",
    "rspec",
    "phpunit",
    "tsc",
    "mypy",
    "pyright",
    "flake8",
    "pylint",
    "shellcheck",
];

/// Each program that `source` would start, by its bare name, with its arguments. git's own options
/// are dropped and its aliases, found through `alias`, are expanded.
pub(crate) fn invocations(source: &str, alias: &dyn Fn(&str) -> Option<String>) -> Vec<Vec<String>> {
    let mut found = Found::default();
    collect(source, alias, MAX_NESTING, &mut found);
    found.invocations
}

#[derive(Default)]
struct Found {
    invocations: Vec<Vec<String>>,
    /// With their depth. Nested `eval`s lead to the same script in very many ways.
    scripts_read: HashSet<(u8, String)>,
}

fn collect(source: &str, alias: &dyn Fn(&str) -> Option<String>, depth: u8, found: &mut Found) {
    let Some(depth) = depth.checked_sub(1) else { return };
    if !found.scripts_read.insert((depth, source.to_owned())) {
        return;
    }
    for words in shell::all_commands(source) {
        let is_wrapped = words.first().is_some_and(|program| WRAPPERS.contains(&bare(program)));
        for start in 0..words.len().min(if is_wrapped { 32 } else { 1 }) {
            let program = bare(&words[start]);
            let mut arguments = &words[start + 1..];
            let after_c = arguments.iter().position(|flag| flag.starts_with('-') && flag.ends_with('c'));
            match (program, after_c.and_then(|index| arguments.get(index + 1))) {
                ("eval", _) => collect(&arguments.join(" "), alias, depth, found),
                (shell, Some(script)) if SHELLS.contains(&shell) => collect(script, alias, depth, found),
                ("git", _) => {
                    while let Some(option) = arguments.first().filter(|word| word.starts_with('-')) {
                        let takes_value = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"]
                            .contains(&option.as_str());
                        arguments = arguments.get(1 + usize::from(takes_value)..).unwrap_or_default();
                    }
                    if let Some(meaning) = arguments.first().and_then(|name| alias(name)) {
                        let script =
                            meaning.strip_prefix('!').map_or_else(|| format!("git {meaning}"), str::to_owned);
                        collect(&format!("{script} {}", arguments[1..].join(" ")), alias, depth, found);
                    }
                }
                _ => {}
            }
            found
                .invocations
                .push([program.to_owned()].into_iter().chain(arguments.iter().cloned()).collect());
        }
    }
}

fn bare(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// Whether `invocation` starts with the whole words of `prefix`.
fn starts_with(invocation: &[String], prefix: &str) -> bool {
    let mut words = invocation.iter();
    let mut wanted = prefix.split_whitespace();
    wanted.next().is_some_and(|program| words.next().is_some_and(|word| word == bare(program)))
        && wanted.all(|wanted| words.next().is_some_and(|word| word == wanted))
}

/// The git tool's action that this invocation would go around.
pub(crate) fn bypassed_review(invocation: &[String]) -> Option<&'static str> {
    let is = |prefix| starts_with(invocation, prefix);
    let continues = ["git merge", "git rebase", "git cherry-pick", "git revert"].into_iter().any(is)
        && invocation.iter().any(|word| word == "--continue");
    if is("git commit") || is("git-commit") || continues {
        return Some("commit");
    }
    ["git push", "git-push", "git send-pack", "git subtree push"].into_iter().any(is).then_some("push")
}

/// Whether it deletes a branch, or overwrites one here or on a remote.
pub(crate) fn destroys_a_branch(invocation: &[String]) -> bool {
    let has = |letters: &str, long: &[&str]| {
        invocation.iter().any(|word| match word.strip_prefix("--") {
            Some(name) => long.iter().any(|known| name.starts_with(known)),
            None => word.starts_with('-') && word.contains(|letter| letters.contains(letter)),
        })
    };
    match invocation.get(1).map(String::as_str).filter(|_| invocation[0] == "git") {
        Some("branch" | "update-ref") => has("dDMCf", &["del", "force"]),
        Some("checkout") => has("B", &[]),
        Some("switch") => has("C", &["force-create"]),
        Some("push") => {
            has("fd", &["force", "del", "mirror"])
                || invocation.iter().any(|word| word.starts_with(['+', ':']))
        }
        _ => false,
    }
}

/// The words of `source` and where its program is among them, if it is one plain command that a grant may cover.
fn grantable_words(source: &str) -> Option<(Vec<String>, usize)> {
    let [command] = <[_; 1]>::try_from(shell::simple_commands(source)?).ok()?;
    let all: Vec<String> = command.words.into_iter().map(|word| word.text).collect();
    let words = &all[command.assignments..];
    let program = bare(&words[0]);
    let runs_anything = [WRAPPERS, INTERPRETERS].iter().any(|list| list.contains(&program))
        || (SHELLS.contains(&program) && words.get(1).is_none_or(|word| word.starts_with('-')))
        || (program == "git" && words.get(1).is_none_or(|word| word.starts_with('-')));
    (!runs_anything).then_some((all, command.assignments))
}

/// The prefix that "Always" would allow: its variables, the program, and the words that say which job it does.
pub(crate) fn grantable_prefix(source: &str) -> Option<String> {
    let (all, program) = grantable_words(source)?;
    let words = &all[program..];
    let is_plain = |word: &String| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%".contains(c))
    };
    let length = match words.get(1).map(String::as_str) {
        _ if CHECKERS.contains(&bare(&words[0])) => 1,
        Some("--test") if bare(&words[0]) == "node" => 2,
        Some("run" | "exec" | "-m") => 3,
        Some(toolchain) if toolchain.starts_with('+') => 3,
        // The program alone would allow far more than was shown: `rm`, `python`.
        Some(flag) if flag.starts_with('-') => words.len(),
        _ => 2,
    };
    let prefix = &all[..program + length.min(words.len())];
    prefix.iter().all(is_plain).then(|| prefix.join(" "))
}

pub(crate) fn is_covered(source: &str, prefix: &str) -> bool {
    let wanted: Vec<String> = prefix.split_whitespace().map(str::to_owned).collect();
    grantable_words(source)
        .is_some_and(|(words, program)| wanted.len() > program && words.starts_with(&wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bypasses(source: &str) -> Option<&'static str> {
        let alias = |name: &str| (name == "ship").then(|| "!git add -A && git push".to_owned());
        invocations(source, &alias).iter().find_map(|invocation| bypassed_review(invocation))
    }

    #[test]
    fn commits_and_pushes_are_seen_through_wrappers() {
        for source in
            ["git add . && git commit -m x", "/usr/bin/git -C . -c a=b commit", "(A=1 \"git\" commit)"]
        {
            assert_eq!(bypasses(source), Some("commit"), "{source}");
        }
        for source in [
            "env X=1 git push",
            "bash -lc 'git push -f'",
            "echo $(git push)",
            "git ship",
            "eval git push",
            "timeout 9 git push",
        ] {
            assert_eq!(bypasses(source), Some("push"), "{source}");
        }
        for source in ["echo git push", "git log --grep commit", "git stash push", "grep 'git commit' README"]
        {
            assert_eq!(bypasses(source), None, "{source}");
        }
    }

    #[test]
    fn a_grant_covers_whole_words_of_one_plain_command() {
        assert_eq!(grantable_prefix("cargo test --lib 2>&1").as_deref(), Some("cargo test"));
        assert_eq!(grantable_prefix("npm run build -- -w").as_deref(), Some("npm run build"));
        assert_eq!(grantable_prefix("rm -rf build").as_deref(), Some("rm -rf build"));
        for source in ["bash -c ls", "thumb approve x", "make && make", "env make", "python -c 'print(1)'"] {
            assert_eq!(grantable_prefix(source), None, "{source}");
        }
        assert!(is_covered("cargo test -p x", "cargo test"));
        assert_eq!(grantable_prefix("pytest -k 'a or b' tests").as_deref(), Some("pytest"));
        assert_eq!(grantable_prefix("CI=1 TZ='UTC' npm test -- a").as_deref(), Some("CI=1 TZ=UTC npm test"));
        assert!(is_covered("X=1 npm test a", "X=1 npm test"));
        for (source, prefix) in [
            ("X=1 npm test", "npm test"),
            ("X=2 npm test", "X=1 npm test"),
            ("X=1 Y=1 npm test", "X=1 npm test"),
            ("X=1 rm a", "X=1"),
            ("X=1 env rm a", "X=1 env"),
            ("X=$(rm a) npm test", "X= npm test"),
        ] {
            assert!(!is_covered(source, prefix), "{source}");
        }
        for source in
            ["cargo testx", "cargo test; rm x", "cargo test $(rm x)", "cargo test > a", "./cargo test"]
        {
            assert!(!is_covered(source, "cargo test"), "{source}");
        }
    }
}
