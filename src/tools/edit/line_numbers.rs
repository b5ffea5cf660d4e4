//! Taking out the line numbers that a model copied from `read`, or from another tool's listing.

/// What listings put between a line's number and its text. `read` has the tab.
const SEPARATORS: [&str; 6] = ["\t", "\u{2192}", "| ", ": ", "|", ":"];

/// A line's number and its text. A blank line may have lost its separator.
fn split<'a>(line: &'a str, separator: &str) -> Option<(usize, &'a str)> {
    let line = line.trim_start_matches(' ');
    let (digits, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    let rest = if separator.starts_with('|') { rest.trim_start_matches(' ') } else { rest };
    let text = rest.strip_prefix(separator).or((rest.trim_end() == separator.trim_end()).then_some(""))?;
    Some((digits.parse().ok()?, text))
}

/// The text of a line as `read` shows it.
pub(super) fn text_of(line: &str) -> Option<&str> {
    split(line, "\t").map(|(_, text)| text)
}

pub(super) fn starts_with_one(text: &str) -> bool {
    SEPARATORS[..2]
        .iter()
        .any(|separator| split(text.lines().next().unwrap_or_default(), separator).is_some())
}

fn strip(text: &str, separator: &str) -> String {
    let lines = text.split('\n').map(|line| split(line, separator).map_or(line, |(_, text)| text));
    lines.collect::<Vec<_>>().join("\n")
}

/// An edit without its line numbers.
pub(super) struct Unnumbered {
    pub(super) old: String,
    pub(super) new: String,
    /// The copy began before the first line's number, so it has that whole line.
    pub(super) starts_line: bool,
    /// A lone `12: text` is as likely to be code, unless the text is found on that very line.
    pub(super) only_at: Option<usize>,
}

/// `None` unless the lines of `old` are numbered in a row. The first may lack its number.
pub(super) fn in_edit(old: &str, new: &str) -> Option<Unnumbered> {
    let lines: Vec<&str> = old.trim_matches('\n').split('\n').collect();
    SEPARATORS.into_iter().find_map(|separator| {
        let starts_line = split(lines[0], separator).is_some();
        let numbered = lines.iter().skip(usize::from(!starts_line));
        let numbers: Vec<usize> =
            numbered.map(|line| Some(split(line, separator)?.0)).collect::<Option<_>>()?;
        let first = *numbers.first()?;
        let is_in_a_row = numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        let is_doubtful = numbers.len() == 1 && separator.starts_with([':', '|']);
        // Numbers in the new text that are not those of these lines are data.
        let is_near = |number: usize| {
            number.saturating_add(1) >= first && number <= first.saturating_add(numbers.len())
        };
        let is_new_numbered =
            new.lines().filter_map(|line| split(line, separator)).any(|(number, _)| is_near(number));
        is_in_a_row.then(|| Unnumbered {
            old: strip(old, separator),
            new: if is_new_numbered { strip(new, separator) } else { new.to_owned() },
            starts_line,
            only_at: is_doubtful.then_some(first),
        })
    })
}

/// `text` without its numbers, if it looks like what `read` shows from line `first`, perhaps with lines added.
pub(super) fn in_listing(text: &str, first: usize) -> Option<String> {
    SEPARATORS[..2].iter().find_map(|separator| {
        let lines = || text.lines().filter(|line| !line.trim().is_empty());
        let numbers: Vec<usize> = lines().filter_map(|line| Some(split(line, separator)?.0)).collect();
        let is_listing = numbers.first() == Some(&first)
            && numbers.is_sorted()
            && numbers.len() * 2 > lines().count()
            && text.contains(separator);
        is_listing.then(|| strip(text, separator))
    })
}
