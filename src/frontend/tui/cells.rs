//! How many cells text takes, and putting it into them.
//!
//! Termux adds up the widths of code points, while many desktop terminals measure a whole cluster, and
//! neither says which it does. So a cluster gets the larger of the two, and a terminal that needs less
//! leaves a gap. ratatui's own `set_string` and diff measure only the second way: do not use them.

use crate::base::dirs::var;
use icu_properties::CodePointMapData;
use icu_properties::props::{EastAsianWidth, GeneralCategory};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::Style;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The longest emoji fits. A longer cluster is taken apart, since it might fit on no row.
const MAX_CLUSTER_CELLS: usize = 12;

static IS_IN_TMUX: LazyLock<bool> =
    LazyLock::new(|| var("TERM").is_some_and(|term| term.starts_with("tmux") || term.starts_with("screen")));

/// The cells by which Termux moves its cursor for `c`.
pub(super) fn termux_width(c: char) -> usize {
    // Termux knows Unicode 15, and gives a later mark a cell of its own.
    static KNOWN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\p{Age=15.0}").ok());
    let is_known = || KNOWN.as_ref().is_some_and(|known| known.is_match(c.encode_utf8(&mut [0; 4])));
    match (
        CodePointMapData::<GeneralCategory>::new().get(c),
        CodePointMapData::<EastAsianWidth>::new().get(c),
    ) {
        _ if matches!(c, '\u{200c}' | '\u{200d}') => 0,
        (GeneralCategory::NonspacingMark | GeneralCategory::EnclosingMark, _) if is_known() => 0,
        (_, EastAsianWidth::Wide | EastAsianWidth::Fullwidth) => 2,
        _ => 1,
    }
}

/// The cluster as it is drawn. A mark with no letter gets a space to sit on, or it would join its neighbour.
pub(super) fn drawn(cluster: &str) -> Cow<'_, str> {
    let is_bare = cluster.starts_with(|first: char| !first.is_ascii() && termux_width(first) == 0);
    // tmux 3.3 puts whatever follows a joiner into the joiner's cell, and the rest of the row then shifts.
    let cluster = if *IS_IN_TMUX { cluster.trim_end_matches('\u{200d}') } else { cluster };
    if is_bare { format!(" {cluster}").into() } else { cluster.into() }
}

pub(super) fn cluster_width(cluster: &str) -> usize {
    if cluster.is_ascii() {
        return cluster.len();
    }
    let drawn = drawn(cluster);
    drawn.chars().map(termux_width).sum::<usize>().max(drawn.width())
}

/// The pieces of `text` that are drawn as one, each with its offset.
pub(super) fn clusters(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    let mut apart_until = 0;
    std::iter::from_fn(move || {
        let rest = &text[offset..];
        let length = match rest.as_bytes() {
            // Most text, which needs none of Unicode's tables.
            [b' '..=b'~', ..=0x7f, ..] => 1,
            _ if offset < apart_until => rest.ceil_char_boundary(1),
            _ => match rest.graphemes(true).next()? {
                cluster if cluster_width(cluster) <= MAX_CLUSTER_CELLS => cluster.len(),
                cluster => {
                    apart_until = offset + cluster.len();
                    rest.ceil_char_boundary(1)
                }
            },
        };
        offset += length;
        Some((offset - length, &rest[..length]))
    })
}

pub(super) fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { clusters(text).map(|(_, cluster)| cluster_width(cluster)).sum() }
}

/// Whether the cell belongs to a cluster that begins further left.
pub(super) fn is_covered(cell: &Cell) -> bool {
    cell.symbol().is_empty()
}

/// Puts as much of `text` as fits at the start of `room`, a part of one row, and takes that off `room`.
pub(super) fn paint(buffer: &mut Buffer, room: &mut Rect, text: &str, style: Style) {
    for (_, cluster) in clusters(text).filter(|(_, cluster)| !cluster.contains(char::is_control)) {
        let cells = u16::try_from(cluster_width(cluster)).unwrap_or(u16::MAX);
        if cells > room.width {
            room.width = 0;
            return;
        }
        buffer[(room.x, room.y)].set_symbol(&drawn(cluster)).set_style(style);
        for x in room.x + 1..room.x + cells {
            buffer[(x, room.y)].set_symbol("");
        }
        room.x += cells;
        room.width -= cells;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_gets_the_cells_that_either_kind_of_terminal_needs() {
        // The second figure is what Termux's `WcWidth` gives.
        for (text, in_termux, reserved) in [
            ("বাংলা", 5, 5),
            ("தமிழ்", 4, 4),
            ("മലയാളം", 6, 6),
            ("किताब", 5, 5),
            ("น้ำ", 2, 2),
            ("لَا", 2, 2),
            ("界ｶﾞ", 4, 4),
            ("👍🏽", 4, 4),
            ("👨‍👩‍👧", 6, 6),
            ("🇮🇳", 2, 2),
            ("❤\u{fe0f}", 1, 2),
            ("⌚\u{fe0e}", 2, 2),
            ("\u{301}", 0, 1),
            ("a\u{897}", 2, 2),
        ] {
            assert_eq!((text.chars().map(termux_width).sum(), width(text)), (in_termux, reserved), "{text}");
        }
    }

    #[test]
    fn a_cluster_that_fits_on_no_row_is_taken_apart() {
        let chain = "👩\u{200d}".repeat(40);
        assert!(
            clusters(&chain).all(|(offset, piece)| width(piece) <= 2 && chain[offset..].starts_with(piece))
        );
        assert_eq!(clusters(&chain).map(|(_, piece)| piece).collect::<String>(), chain);
    }
}
