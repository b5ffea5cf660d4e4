//! Frames as terminals that measure text in different ways would show them.
//!
//! The stand-in follows Termux's `TerminalEmulator.emitCodePoint`, and `setChar` and `copyInterval` in
//! its `TerminalRow`.

use super::Display;
use crate::frontend::tui::wrap::{self, Break};
use crate::frontend::tui::{cells, terminal};
use proptest::prelude::*;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const ROWS: u16 = 8;
const TEXT: &str = "(ab| |বাং|ষা|ழ்|மொ|യാ|ളം|कि|स्ते|น้ำ|ที่|لَ|ا|界|ｶﾞ|👍🏽|👨‍👩‍👧|🇮🇳|❤\u{fe0f}|⌚\u{fe0e}|e\u{301}){30,120}";
/// The code points of `TEXT` for which Termux's `WcWidth` gives 0, and 2.
const NO_CELLS: &str = "\u{301}\u{64e}\u{947}\u{94d}\u{bcd}\u{e35}\u{e48}\u{e49}\u{200d}\u{fe0e}\u{fe0f}";
const TWO_CELLS: &str = "界👍🏽👨👩👧⌚";

struct Emulator {
    measures_clusters: bool,
    /// The second half of a wide character is empty.
    rows: Vec<Vec<String>>,
    column: usize,
    row: usize,
    margins: (usize, usize),
    wraps: bool,
    is_about_to_wrap: bool,
}

impl Emulator {
    fn new(columns: u16, measures_clusters: bool) -> Self {
        let rows = vec![vec![" ".to_owned(); columns.into()]; ROWS.into()];
        let margins = (0, rows.len() - 1);
        Self { measures_clusters, rows, column: 0, row: 0, margins, wraps: true, is_about_to_wrap: false }
    }

    fn process(&mut self, codes: &str) {
        for piece in codes.split('\x1b').filter(|piece| !piece.is_empty()) {
            let (code, text) = piece.split_at(piece.find(|c: char| c.is_ascii_alphabetic()).unwrap() + 1);
            self.obey(code);
            for cluster in text.graphemes(true) {
                if cluster == "\n" {
                    self.scroll_up();
                } else if self.measures_clusters {
                    self.emit(cluster, cluster.width().min(2));
                } else {
                    for c in cluster.chars() {
                        let width =
                            1 + usize::from(TWO_CELLS.contains(c)) - usize::from(NO_CELLS.contains(c));
                        self.emit(&c.to_string(), width);
                    }
                }
            }
        }
    }

    fn obey(&mut self, code: &str) {
        let numbers: Vec<usize> = code.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
        let number = |index: usize, default: usize| numbers.get(index).copied().unwrap_or(default);
        match code {
            "[?7h" | "[?7l" => self.wraps = code == "[?7h",
            "M" => self.scroll_down(),
            _ if code.ends_with('r') => self.margins = (number(0, 1) - 1, number(1, ROWS.into()) - 1),
            _ if code.ends_with('H') => {
                (self.row, self.column) = (number(0, 1) - 1, number(1, 1) - 1);
                self.is_about_to_wrap = false;
            }
            _ if code.ends_with('G') => (self.column, self.is_about_to_wrap) = (number(0, 1) - 1, false),
            _ => {}
        }
    }

    fn scroll_up(&mut self) {
        let (top, bottom) = self.margins;
        let columns = self.rows.remove(top).len();
        self.rows.insert(bottom, vec![" ".to_owned(); columns]);
    }

    fn scroll_down(&mut self) {
        let (top, bottom) = self.margins;
        for row in (top..bottom).rev() {
            let source = self.rows[row].clone();
            for (column, text) in source.iter().enumerate().filter(|(_, text)| !text.is_empty()) {
                let is_wide = source.get(column + 1).is_some_and(String::is_empty);
                set(&mut self.rows[row + 1], column, text, is_wide);
            }
        }
        self.rows[top].fill(" ".to_owned());
    }

    fn emit(&mut self, text: &str, width: usize) {
        let columns = self.rows[0].len();
        if width == 0 {
            let column = self.column.saturating_sub(usize::from(!self.is_about_to_wrap));
            let row = &mut self.rows[self.row];
            let column = column - usize::from(row[column].is_empty());
            return row[column].push_str(text);
        }
        if self.column == columns - 1 && (width == 2 || self.is_about_to_wrap) {
            assert!(!self.wraps, "{text} wrapped");
            if width == 2 {
                return;
            }
        }
        set(&mut self.rows[self.row], self.column, text, width == 2);
        if self.wraps {
            self.is_about_to_wrap = self.column == columns - width;
        }
        self.column = (self.column + width).min(columns - 1);
    }
}

/// Writing over one half of a wide character blanks the other. A wide one keeps the marks under its second half.
fn set(row: &mut [String], column: usize, text: &str, is_wide: bool) {
    let end = column + 1 + usize::from(is_wide);
    if row[column].is_empty() {
        row[column - 1] = " ".to_owned();
    }
    if row.get(end).is_some_and(String::is_empty) {
        row[end - 1] = " ".to_owned();
        row[end] = " ".to_owned();
    }
    row[column] = text.to_owned();
    if is_wide {
        let covered = std::mem::take(&mut row[column + 1]);
        row[column].extend(covered.chars().skip(1));
    }
}

fn page(lines: &[Line<'_>]) -> impl FnOnce(&mut Buffer) -> Position {
    move |buffer| {
        for (line, mut room) in lines.iter().zip(buffer.area.rows()) {
            cells::paint(buffer, &mut room, &line.to_string(), Style::new());
        }
        Position::ORIGIN
    }
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(60))]
    #[test]
    fn no_terminal_loses_moves_or_keeps_a_letter(
        texts in prop::collection::vec(TEXT, 2),
        steps in prop::collection::vec((0..2usize, 0..4usize), 1..6),
        columns in 16..32u16,
        measures_clusters: bool,
    ) {
        let mut emulator = Emulator::new(columns, measures_clusters);
        let mut display = Display::default();
        emulator.process(terminal::ENTER);
        for (text, top) in steps {
            let lines = wrap::wrap(&[Span::raw(&texts[text])], columns.into(), &[], &[], Break::Tokens);
            let lines = lines.get(top..).unwrap_or_default();
            emulator.process(&display.frame(Rect::new(0, 0, columns, ROWS), page(lines)));
            prop_assert!(!emulator.wraps);
            for (index, row) in emulator.rows.iter().enumerate() {
                let line = lines.get(index).map(ToString::to_string).unwrap_or_default();
                let mut rest = row.as_slice();
                for cluster in line.graphemes(true) {
                    let own = rest.split_off(..cells::width(cluster)).unwrap().concat();
                    prop_assert_eq!(own.trim_end(), cluster.trim_end(), "{:?}", row);
                }
                prop_assert!(rest.iter().all(|cell| cell == " "), "{:?}", row);
            }
        }
    }
}
