//! Putting the model's indentation into the file's: tabs for spaces, another depth, another width.
//!
//! The matched lines show how the two correspond. Where they allow several readings, and those would indent a
//! new line differently, the edit is refused: in Python or YAML a guess would change the meaning.

use super::folded::Line;

const TAB_WIDTHS: [usize; 4] = [2, 3, 4, 8];
const SURVEYED_LINES: usize = 5000;

/// One matched line's indentation, as the model wrote it and as the file has it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample<'a> {
    pub(super) written: &'a str,
    pub(super) actual: &'a str,
}

/// How the file is indented.
struct Style {
    uses_tabs: bool,
    /// Spaces in one level, if it uses those.
    step: usize,
}

impl Style {
    fn of(file: &str, samples: &[Sample<'_>]) -> Self {
        let mut steps = [0; 9];
        let mut tabs = 0;
        let mut last = 0;
        for line in file.lines().take(SURVEYED_LINES).map(Line::new).filter(|line| !line.is_blank()) {
            match line.indent.len().checked_sub(last) {
                Some(1..) if line.indent.starts_with('\t') => tabs += 1,
                Some(step @ 2..=8) => steps[step] += 1,
                _ => {}
            }
            last = line.indent.len();
        }
        let nearby = samples.iter().find(|sample| !sample.actual.is_empty());
        Self {
            uses_tabs: nearby.map_or(tabs > steps.iter().sum(), |sample| sample.actual.starts_with('\t')),
            // Of equals, the last is taken.
            step: [8, 3, 2, 4].into_iter().max_by_key(|step| steps[*step]).unwrap_or(4),
        }
    }
}

fn columns(indent: &str, tab: usize) -> usize {
    indent.chars().fold(0, |column, c| if c == '\t' { column + tab - column % tab } else { column + 1 })
}

/// One way in which the model's indentation may stand for the file's.
#[derive(Clone, Copy)]
struct Reading {
    /// Columns in a tab, and in one level of the file.
    level: usize,
    /// The file's columns for two of the model's.
    for_two: usize,
    shift: isize,
}

impl Reading {
    fn all(samples: &[Sample<'_>], style: &Style) -> Vec<Self> {
        let mut readings = Vec::new();
        let levels = if style.uses_tabs { &TAB_WIDTHS[..] } else { std::slice::from_ref(&style.step) };
        for &level in levels {
            let width = |indent| columns(indent, level).cast_signed();
            let shift = samples.first().map_or(0, |first| width(first.actual) - width(first.written));
            readings.push(Self { level, for_two: 2, shift });
            if !style.uses_tabs {
                readings.extend([1, 4].map(|for_two| Self { level, for_two, shift: 0 }));
            }
        }
        readings.retain(|reading| {
            let fits = |sample: &Sample<'_>| {
                reading.column(sample.written) == Some(columns(sample.actual, reading.level))
            };
            samples.iter().all(fits)
        });
        readings
    }

    fn column(self, written: &str) -> Option<usize> {
        (columns(written, self.level) * self.for_two / 2).checked_add_signed(self.shift)
    }

    /// Lower is likelier. Few models take two spaces for a tab, and fewer change the width of a level.
    fn rank(self, style: &Style) -> u8 {
        match (self.for_two, self.shift) {
            (2, 0) if self.level >= 4 || !style.uses_tabs => 0,
            (2, _) => 1,
            _ => 2,
        }
    }

    fn indent(self, written: &str, samples: &[Sample<'_>], style: &Style) -> Option<String> {
        if samples.iter().all(|sample| sample.written == sample.actual) {
            return Some(written.to_owned());
        } else if let Some(known) = samples.iter().find(|sample| sample.written == written) {
            return Some(known.actual.to_owned());
        }
        let column = self.column(written)?;
        let tabs = if style.uses_tabs { column / self.level } else { 0 };
        Some("\t".repeat(tabs) + &" ".repeat(column - tabs * self.level))
    }

    /// How many lines would lie between two levels, or more than one level below the line before.
    fn oddities(self, indents: &[Option<String>], samples: &[Sample<'_>]) -> usize {
        let mut last = samples.first().map(|first| columns(first.actual, self.level));
        let is_odd = |indent: &&String| {
            let column = columns(indent, self.level);
            let is_leap = last.replace(column).is_some_and(|last| column > last + self.level);
            let is_known = samples.iter().any(|sample| sample.actual == **indent);
            !is_known && (is_leap || !column.is_multiple_of(self.level))
        };
        indents.iter().flatten().filter(is_odd).count()
    }
}

/// The file's form of each indentation in `wanted`, where `None` is a line that needs none.
/// With `may_be_trimmed`, the first sample and the first wanted line may lack their indentation altogether.
pub(super) fn translate(
    file: &str,
    samples: &[Sample<'_>],
    wanted: &[Option<&str>],
    may_be_trimmed: bool,
) -> Option<Vec<Option<String>>> {
    let style = Style::of(file, samples);
    let render = |reading: Reading, samples: &[Sample<'_>]| -> Option<Vec<Option<String>>> {
        let one = |written: &Option<&str>| match written {
            Some(written) => reading.indent(written, samples, &style).map(Some),
            None => Some(None),
        };
        wanted.iter().map(one).collect()
    };
    // The new text starts at the file's depth and the old does not, so it may need no shift at all.
    let is_at_true_depth = samples
        .first()
        .zip(wanted.iter().flatten().next())
        .is_some_and(|(first, new)| *new == first.actual && *new != first.written);
    let mut found = Vec::new();
    for reading in Reading::all(samples, &style) {
        if !(is_at_true_depth && reading.rank(&style) > 0)
            && let Some(indents) = render(reading, samples)
        {
            found.push(((reading.oddities(&indents, samples), reading.rank(&style)), indents));
        }
    }
    if may_be_trimmed && let [first, rest @ ..] = samples {
        for reading in Reading::all(rest, &style) {
            if (reading.for_two, reading.shift) == (2, 0)
                && let Some(mut indents) = render(reading, rest)
                && let Some(start) = indents.first_mut()
                && wanted[0].is_none_or(|written| written.is_empty() || written == first.actual)
            {
                *start = start.as_ref().map(|_| first.actual.to_owned());
                found.push(((reading.oddities(&indents, samples), 1), indents));
            }
        }
    }
    let best = found.iter().map(|(doubt, _)| *doubt).min()?;
    let mut likeliest = found.into_iter().filter(|(doubt, _)| *doubt == best).map(|(_, indents)| indents);
    likeliest.next().filter(|chosen| likeliest.all(|other| other == *chosen))
}
