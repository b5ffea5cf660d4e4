//! A commit's message on a narrow screen. Its author wrapped it for 72 columns, so that is undone first.

use super::wrap;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// A line that would have held the next word within this was ended on purpose.
const NARROWEST_WRAP: usize = 50;

/// A list item's marker, with the blanks around it.
fn bullet(line: &str) -> Option<&str> {
    let (marker, _) = line.trim_start().split_once(' ')?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    (is_number || ["-", "*", "+", "•"].contains(&marker))
        .then(|| &line[..line.len() - line.trim_start().len() + marker.len() + 1])
}

fn continues(line: &str, previous: &str, is_in_item: bool) -> bool {
    let word = line.split_whitespace().next().unwrap_or_default();
    let is_trailer = word.ends_with(':') && word.contains('-');
    let is_code =
        |line: &str| line.starts_with("```") || (!is_in_item && line.starts_with([' ', '\t', '|', '#']));
    !word.is_empty()
        && previous.chars().count() + word.chars().count() >= NARROWEST_WRAP
        && bullet(line).is_none()
        && !(is_trailer || is_code(line) || is_code(previous))
}

/// The lines before the first blank one are a subject or a list of commits, and stay apart.
pub(super) fn message(text: &str, columns: usize) -> Vec<Line<'static>> {
    let mut paragraphs: Vec<String> = Vec::new();
    let head = text.lines().take_while(|line| !line.trim().is_empty()).count();
    let mut previous = "";
    for (index, line) in text.lines().enumerate() {
        match paragraphs.last_mut() {
            Some(last) if index > head && continues(line, previous, bullet(last).is_some()) => {
                *last = format!("{} {}", last.trim_end(), line.trim());
            }
            _ => paragraphs.push(line.to_owned()),
        }
        previous = line;
    }
    let laid_out = |(index, line): (usize, &String)| {
        let hanging = if index < head && head > 1 { 2 } else { bullet(line).map_or(0, wrap::width) };
        let rest = [Span::raw(" ".repeat(hanging))];
        wrap::wrap(&[wrap::span(line, Style::new())], columns, &[], &rest, wrap::Break::Words)
    };
    paragraphs.iter().enumerate().flat_map(laid_out).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_that_was_wrapped_at_72_is_wrapped_once() {
        let text = "Fix the zone\n\nA date with no zone made the parser panic, since it took the third word\n\
                    for granted.\n\n- Assume UTC, which is what the server that writes these files has\n  always meant\n\
                    - Test it\n\nReviewed-by: Someone With A Long Name <someone@example.com>\nSigned-off-by: Me";
        let lines: Vec<String> = message(text, 45).iter().map(ToString::to_string).collect();
        assert_eq!(
            lines.join("\n"),
            "Fix the zone\n\nA date with no zone made the parser panic,\nsince it took the third word for granted.\n\n\
             - Assume UTC, which is what the server that\n  writes these files has always meant\n- Test it\n\n\
             Reviewed-by: Someone With A Long Name\n<someone@example.com>\nSigned-off-by: Me"
        );
    }
}
