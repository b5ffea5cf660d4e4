//! Making a failed stage of a pipeline fail the command, as in `npm test | tail`.
//!
//! `pipefail` alone would not do. It also fails `git log | head && ls`, whose first stage ends by SIGPIPE
//! and has done nothing wrong. So it is set only where every later stage reads all its input, and traps look
//! at the stages in any case. The command itself runs as it was written.

use crate::state::policy::intent;
use crate::state::policy::shell::{self, Pipes};
use crate::system::project;
use std::path::Path;

/// Programs that read their input to its end.
const DRAINS: [&str; 14] =
    ["tail", "tee", "cat", "sort", "uniq", "wc", "cut", "tr", "nl", "tac", "jq", "column", "xargs", "fold"];
/// Programs whose exit code 1 is an answer: nothing was found, or the files differ.
const ASKERS: [&str; 5] = ["grep", "egrep", "rg", "diff", "cmp"];
const MARK: &str = "[A stage of a pipeline failed.";
/// What a program says that does not let SIGPIPE end it.
const CLOSED_PIPE: [&str; 4] = ["Broken pipe", "broken pipe", "EPIPE", "terminated by signal 13"];

/// Its arguments are the stages' exit codes, then `$_`, which so keeps its value. The last stage speaks for itself.
const NOTE_STAGES: &str = "_thumb_note() { local all=\"${*:1:$#-1}\"; while (($# > 2)); do \
    (($1 <= _thumb_fine || $1 == 141)) || { _thumb_code=$1; _thumb_all=$all; }; shift; done; }";
const NOTE: &str = r#"{ _thumb_note "${PIPESTATUS[@]}" "$_"; } 2>/dev/null"#;

fn asks(words: &[String]) -> bool {
    match words {
        [git, action, ..] if git == "git" => action == "grep",
        _ => words.first().is_some_and(|program| ASKERS.contains(&program.as_str())),
    }
}

fn drains(words: &[String]) -> bool {
    let has_flag = |letters: &[char], long: &[&str]| {
        words.iter().any(|word| match word.strip_prefix("--") {
            Some(name) => long.iter().any(|known| name.starts_with(known)),
            None => word.starts_with('-') && word.contains(letters),
        })
    };
    match words.first().map(String::as_str) {
        Some("grep" | "egrep" | "rg") => {
            !has_flag(&['q', 'm', 'l', 'L'], &["quiet", "silent", "max-count", "files-with"])
        }
        Some("sed") => !words.iter().any(|word| word.contains(['q', 'Q'])),
        Some("awk") => !words.iter().any(|word| word.contains("exit")),
        program => program.is_some_and(|program| DRAINS.contains(&program)),
    }
}

/// `source` for `shell` to run. What goes before it is on its first line, so line numbers stay true.
pub(super) fn checked(source: &str, shell: &Path) -> String {
    let Some(Pipes { readers, writers, tests_outcomes }) = shell::pipes(source) else {
        return source.to_owned();
    };
    let only_asks =
        writers.iter().any(|words| asks(words)) && writers.iter().all(|words| asks(words) || drains(words));
    // In `if pytest | grep FAILED`, it is grep that is being asked.
    let is_question = tests_outcomes
        && readers.iter().any(|words| asks(words) || words.first().is_some_and(|program| program == "jq"));
    let is_drained = readers.iter().all(|words| drains(words)) && !only_asks && !is_question;
    if !shell.ends_with("bash") {
        let pipefail = if is_drained { "(set -o pipefail) 2>/dev/null && set -o pipefail; " } else { "" };
        return format!("{pipefail}{source}");
    }
    let mut before = vec![format!("_thumb_fine={}", u8::from(only_asks)), NOTE_STAGES.to_owned()];
    if is_drained {
        before.push("set -o pipefail".to_owned());
    }
    let report = format!(r#"printf "\n%s\n" "{MARK} Exit codes: $_thumb_all]" >&2; exit $_thumb_code"#);
    before.push(format!(
        r#"trap '{NOTE}; {{ [ -z "${{_thumb_code-}}" ]; }} 2>/dev/null || {{ {report}; }}' EXIT"#
    ));
    // A script that looks at outcomes may expect a pipeline to fail, so only its last one counts.
    if !tests_outcomes {
        before.push(format!("trap '{NOTE}' DEBUG"));
    }
    format!("{}; {source}", before.join("; "))
}

/// Whether a stage failed only because a later one, such as `head`, had read enough.
pub(super) fn only_lost_its_reader(source: &str, printed: &str) -> bool {
    let codes = printed.trim_end().rsplit_once(MARK).map(|(_, codes)| codes);
    codes.is_some_and(|codes| codes.ends_with(" 0]"))
        // 120 is Python's code when it cannot even complain.
        && (CLOSED_PIPE.iter().any(|complaint| printed.contains(complaint)) || printed.trim_end().ends_with(": 120 0]"))
        // Tests that were cut off have not passed, and their log may mention anything.
        && !intent::invocations(source, &|_| None).iter().any(|words| project::runs_tests(words))
        && shell::pipes(source).is_some_and(|pipes| !pipes.readers.iter().all(|words| drains(words)))
}

pub(super) fn without_report(printed: &str) -> &str {
    printed.rsplit_once(MARK).map_or(printed, |(before, _)| before)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(source: &str) -> (i32, String) {
        let bash = Path::new("bash");
        let ran = std::process::Command::new(bash).args(["-c", &checked(source, bash)]).output().unwrap();
        (ran.status.code().unwrap(), String::from_utf8(ran.stdout).unwrap())
    }

    #[test]
    fn a_failed_stage_fails_the_command() {
        for (source, printed) in [
            ("(exit 3) 2>&1 | tail -1", ""),
            ("(exit 3) | head -1", ""),
            ("true | (exit 3) | cat", ""),
            ("cd / && (exit 3) | tail && echo went on", ""),
            ("(exit 3) | head && echo went on", "went on\n"),
            ("(exit 3) | tail; echo $?", "3\n"),
            ("(cd / && (exit 3) | tail)", ""),
            ("if true; then (exit 3) | head; fi", ""),
            ("yes | head -1; exit 3", "y\n"),
            ("echo a | (exit 3)", ""),
            ("(exit 3) | tail; false || true", ""),
            ("if true; then (exit 3) | tail; fi; true", ""),
            ("set -eu; (exit 3) |& sed s/a/b/; echo went on", ""),
        ] {
            assert_eq!(run(source), (3, printed.to_owned()), "{source}");
        }
    }

    #[test]
    fn a_closed_pipe_and_a_failure_that_is_dealt_with_do_not() {
        for (source, printed) in [
            ("yes | head -1", "y\n"),
            ("yes | cat | head -1 && echo went on", "y\nwent on\n"),
            ("set -e; yes | sed 1q; echo went on", "y\nwent on\n"),
            ("if yes | grep -q y; then echo found; fi", "found\n"),
            ("if (echo FAILED; exit 1) | grep FAILED; then echo red; else echo green; fi", "FAILED\nred\n"),
            ("(echo error; exit 1) | grep error || echo none; true", "error\n"),
            ("grep nothing /dev/null | wc -l && echo went on", "0\nwent on\n"),
            ("diff <(echo a) /dev/null | head -1", "1d0\n"),
            ("false | tail || echo failed", "failed\n"),
            ("echo a | grep b; echo went on", "went on\n"),
            ("# why\necho a | cat; : b; echo $_ $LINENO $#", "a\nb 2 0\n"),
            ("cat <<E | tr a b\n$((1 + 1)) a\nE", "2 b\n"),
        ] {
            assert_eq!(run(source), (0, printed.to_owned()), "{source}");
        }
        assert_eq!(checked("echo 'a | b' || ls", Path::new("bash")), "echo 'a | b' || ls");
    }
}
