//! The part of a long output that is worth sending: its summary, its first failures, and both ends.

use crate::base::text;
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

const MAX_LINE_BYTES: usize = 400;
/// About what the line that stands for a cut takes.
const GAP_BYTES: usize = 48;
/// Lines after a failure that may belong to it.
const DETAIL_LINES: usize = 8;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// A line with counts, as test runners and compilers end with.
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u:\b[0-9]+ (?:passed|failed|passing|failing|errors?|failures?|problems?)\b)",
        r"|^[^a-z]*(?:tests|pass|fail) [0-9]+$|^Ran [0-9]+ test|^Tests(?: run)?:|^FAILED \(",
    ))
});
/// A line that names a test that failed.
static FAILED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u:\b(?:FAIL|FAILED|FAILURE|[Ff]ailed|ERROR)\b)|^[ \t]*(?:not ok |[✗✕✖×●] |[0-9]+\) )")
});
/// A line that says why.
static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"panicked at|^panic:|^Traceback|^E {2,}|(?:Error|Exception)(?: \[[A-Z_]+\])?:|(?-u:\b)error(?:\[[A-Z0-9]+\]| [A-Z]+[0-9]+)?:",
    )
});
static PASSED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[ \t]*(?:ok |[✓✔√] |PASS|--- PASS)|(?:\.\.\. ok|PASSED)(?-u:\b)"));

struct Selection<'a> {
    lines: Vec<&'a str>,
    kept: BTreeSet<usize>,
    /// Bytes that are not given out yet.
    left: usize,
}

impl Selection<'_> {
    /// Keeps these lines in turn, until they have taken `share` bytes.
    fn keep(&mut self, wanted: impl Iterator<Item = usize>, share: usize) {
        let floor = self.left.saturating_sub(share);
        for index in wanted {
            let is_alone = self.kept.range(index.saturating_sub(1)..=index + 1).next().is_none();
            let cost = self.lines[index].len().min(MAX_LINE_BYTES + GAP_BYTES)
                + 1
                + usize::from(is_alone) * GAP_BYTES;
            if self.kept.contains(&index) {
                continue;
            } else if self.left < floor + cost {
                return;
            }
            self.left -= cost;
            self.kept.insert(index);
        }
    }
}

/// At most `limit` bytes of whole lines, with a line in the place of each stretch that was cut.
pub(super) fn of(output: &str, limit: usize) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let all = 0..lines.len();
    // A short line cannot match, and a flood has millions.
    let matches = |pattern: &Regex, index: usize| lines[index].len() > 3 && pattern.is_match(lines[index]);
    let is_failure = |pattern, index| matches(pattern, index) && !matches(&PASSED, index);
    let with_details = |index: usize| {
        (index..lines.len())
            .take(1 + DETAIL_LINES)
            .take_while(move |next| *next == index || !matches(&PASSED, *next))
    };
    let mut selection = Selection { lines: lines.clone(), kept: BTreeSet::new(), left: limit - GAP_BYTES };
    selection.keep(all.clone().rev().take(1), limit);
    selection.keep(all.clone().rev().filter(|index| matches(&SUMMARY, *index)), limit / 8);
    selection.keep(all.clone().rev(), limit / 5);
    selection.keep(all.clone().filter(|index| is_failure(&FAILED, *index)).flat_map(with_details), limit / 4);
    let causes = all.clone().filter(|index| is_failure(&CAUSE, *index));
    selection.keep(
        causes.flat_map(|index| (index.saturating_sub(2)..index).chain(with_details(index))),
        limit / 4,
    );
    selection.keep(all.clone(), selection.left / 2);
    selection.keep(all.rev(), limit);

    let mut parts = Vec::new();
    let mut next = 0;
    for index in selection.kept.into_iter().chain([lines.len()]) {
        if index > next {
            let bytes: usize = lines[next..index].iter().map(|line| line.len() + 1).sum();
            parts.push(format!("[… lines {}-{index}, {bytes} bytes cut …]", next + 1));
        }
        parts.extend(lines.get(index).map(|line| text::clip(line, MAX_LINE_BYTES).replace('\n', " ")));
        next = index + 1;
    }
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_counts_and_the_first_failures_outlast_any_amount_of_noise() {
        // A line that passes, one that fails, its cause, and the counts.
        let runners = [
            (
                "test a::N ... ok",
                "test a::N ... FAILED",
                "thread 'a' panicked at src/a.rs:9",
                "test result: FAILED. 9 passed; 7 failed",
            ),
            (
                "t.py::test_error_N PASSED",
                "t.py::test_N FAILED",
                "E   assert 1 == 2",
                "=== 7 failed, 9 passed in 2.1s ===",
            ),
            ("ok N - copes with a failed read", "not ok N - adds", "  error: 'no sum'", "# fail 7"),
            ("  ✓ case N", "  ✖ case N", "AssertionError [ERR_ASSERTION]: no", "ℹ fail 7"),
            ("--- PASS: TestN", "--- FAIL: TestN", "panic: no sum", "Tests: 7 failed, 16 total"),
        ];
        for (passes, fails, cause, counts) in runners {
            let case = |number: usize| if number > 900 && number.is_multiple_of(9) { fails } else { passes };
            let mut lines: Vec<String> =
                (1..3000).map(|number| case(number).replace('N', &number.to_string())).collect();
            lines.extend([cause, counts].map(str::to_owned));
            lines.extend((0..900).map(|number| format!("coverage of file{number}: 90%")));
            let excerpt = of(&lines.join("\n"), 6000);
            for wanted in [&fails.replace('N', "909"), &fails.replace('N', "918"), cause, counts, "file899"] {
                assert!(excerpt.contains(wanted), "no {wanted} in:\n{excerpt}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(60))]
        #[test]
        fn it_keeps_to_its_limit_and_to_whole_lines(
            lines in prop::collection::vec("(FAILED |3 passed |Error: |é{300})?[a-z]{1,30}", 1..200), limit in 600..4000usize,
        ) {
            let excerpt = of(&lines.join("\n"), limit);
            prop_assert!(excerpt.len() <= limit);
            prop_assert!(excerpt.lines().all(|line| line.contains("bytes cut") || lines.iter().any(|own| own == line)));
        }
    }
}
