//! What a test runner's last lines say of its tests.

use regex::Regex;
use std::sync::LazyLock;

const LAST_LINES: usize = 40;

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Passing(u64),
    Failing(u64),
}

/// A line of counts and little else, so that a test's name or a log does not pass for one.
static COUNTS: LazyLock<Regex> = LazyLock::new(|| {
    let lead = r"(?:[=\s]*|test result: \w+\. |\s*Tests:?\s+)";
    let count = r"[0-9]+ (?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|errors?|skipped|examples?|tests?)\b";
    Regex::new(&format!(r"^{lead}{count}|^[#ℹ] (?:pass|fail) [0-9]+$|^FAILED \(|^Ran [0-9]+ tests? in"))
        .expect("the pattern is valid")
});

pub(super) fn of(output: &str) -> Option<Verdict> {
    let mut passing = 0;
    let mut failing = 0;
    // cargo prints one such line for each binary.
    let is_near_end = |(age, line): &(usize, &str)| *age < LAST_LINES || line.starts_with("test result:");
    for (_, line) in
        output.lines().rev().enumerate().filter(is_near_end).filter(|(_, line)| COUNTS.is_match(line))
    {
        let words: Vec<&str> =
            line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let is_number_last = line.starts_with(['#', 'ℹ', 'F']);
        for pair in words.windows(2) {
            let (number, word) = if is_number_last { (pair[1], pair[0]) } else { (pair[0], pair[1]) };
            let Ok(number) = number.parse::<u32>().map(u64::from) else { continue };
            if word.starts_with("fail") || word.starts_with("error") {
                failing += number;
            } else if word.starts_with("pass")
                || word.starts_with("example")
                || line.starts_with("Ran") && word.starts_with("test")
            {
                passing += number;
            }
        }
    }
    match (passing, failing) {
        (0, 0) => None,
        (_, 0) => Some(Verdict::Passing(passing)),
        _ => Some(Verdict::Failing(failing)),
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Failing, Passing};
    use super::*;

    #[test]
    fn the_usual_runners_are_understood() {
        for (output, wanted) in [
            ("....\n49 passed in 0.12s", Some(Passing(49))),
            ("==== 1 failed, 48 passed, 2 warnings in 1.2s ====", Some(Failing(1))),
            ("  49 passing (12ms)\n  2 failing", Some(Failing(2))),
            ("Test Suites: 1 passed, 1 total\nTests:       7 passed, 7 total", Some(Passing(7))),
            (
                "test result: ok. 3 passed; 0 failed; 0 ignored\ntest result: ok. 4 passed; 0 failed",
                Some(Passing(7)),
            ),
            ("test result: FAILED. 3 passed; 1 failed", Some(Failing(1))),
            ("# tests 5\n# pass 5\n# fail 0", Some(Passing(5))),
            ("ℹ pass 4\nℹ fail 1", Some(Failing(1))),
            ("Ran 6 tests in 0.001s\n\nOK", Some(Passing(6))),
            ("Ran 6 tests in 0.001s\n\nFAILED (failures=1, errors=2)", Some(Failing(3))),
            ("✓ retries after 3 failed attempts\ncompiled with 0 errors", None),
        ] {
            assert_eq!(of(output), wanted, "{output}");
        }
    }
}
