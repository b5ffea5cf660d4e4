//! The text that the user is writing. It moves and deletes by whole visible characters.

use crate::base::text;
use crate::frontend::tui::cells;
use crate::frontend::tui::keymap::KeyBinding;
use std::ops::Range;
use std::time::{Duration, Instant};
use unicode_segmentation::UnicodeSegmentation;

pub(crate) const MAX_BYTES: usize = 1 << 20;
/// At least this much of a long text is laid out on each side of the cursor, which is more than shows.
const NEARBY_BYTES: usize = 8 << 10;
/// The keys of a keyboard's correction come closer together than this. A held key repeats every 50 ms.
const CORRECTION_GAP: Duration = Duration::from_millis(40);

#[derive(Debug, Clone, Default)]
pub(crate) struct TextBuffer {
    text: String,
    cursor: usize,
    /// When this text was begun. A card that appeared later is not what it is about.
    pub(crate) began: Option<Instant>,
    /// thumb wrote it. Typing replaces it, unless the user has first moved in it or deleted from it.
    pub(crate) is_suggestion: bool,
    last_backspace: Option<Backspace>,
}

/// What it takes to count a Backspace as one UTF-16 unit, should it turn out to be part of a correction.
#[derive(Debug, Clone)]
struct Backspace {
    at: Instant,
    /// What it removed besides the last code point.
    excess: String,
    /// That code point has two units, so another Backspace is on its way for it.
    is_half: bool,
}

/// A visible character: where it is in the text, and how and where it is drawn.
struct Glyph {
    offset: usize,
    shown: String,
    column: usize,
    row: usize,
}

impl TextBuffer {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(crate) fn set(&mut self, text: &str, now: Instant) {
        *self = Self::default();
        self.insert(text, now);
    }

    /// False if it would grow too long, and so is left as it is.
    pub(crate) fn insert(&mut self, piece: &str, now: Instant) -> bool {
        // Before it is copied. Its line ends can shrink it by half at most.
        if piece.len() > 2 * MAX_BYTES {
            return false;
        }
        if self.is_suggestion && piece != "\n" {
            *self = Self::default();
        }
        self.is_suggestion = false;
        self.continue_correction(now);
        let piece = piece.replace("\r\n", "\n").replace('\r', "\n");
        let fits = self.text.len() + piece.len() <= MAX_BYTES;
        if fits && !piece.is_empty() {
            self.began.get_or_insert(now);
            self.text.insert_str(self.cursor, &piece);
            self.cursor += piece.len();
        }
        fits
    }

    /// A key press removes a visible character. A keyboard that corrects a word sends a Backspace for each
    /// UTF-16 unit, and then the new text. Only the next key tells them apart, and the first does not wait for it.
    pub(crate) fn backspace(&mut self, now: Instant) {
        let earlier = self.continue_correction(now);
        let before = &self.text[..self.cursor];
        let mut removed = match earlier {
            None => before.graphemes(true).next_back().unwrap_or_default().to_owned(),
            Some(Backspace { is_half: true, .. }) => String::new(),
            Some(_) => String::from_iter(before.chars().next_back()),
        };
        self.delete_to(self.cursor - removed.len());
        let is_half = removed.pop().is_some_and(|last| last.len_utf16() == 2);
        self.last_backspace = Some(Backspace { at: now, excess: removed, is_half });
    }

    /// If a Backspace came just before `now`, puts back what it took too much.
    fn continue_correction(&mut self, now: Instant) -> Option<Backspace> {
        let last =
            self.last_backspace.take().filter(|last| (last.at..last.at + CORRECTION_GAP).contains(&now))?;
        self.text.insert_str(self.cursor, &last.excess);
        self.cursor += last.excess.len();
        Some(last)
    }

    /// The text around the cursor. It moves in steps, so that rows do not shift with each key.
    fn nearby(&self) -> Range<usize> {
        let step = self.cursor / NEARBY_BYTES;
        let boundary = |step: usize| self.text.floor_char_boundary(step * NEARBY_BYTES);
        boundary(step.saturating_sub(1))..boundary(step + 2)
    }

    /// The word that ends at the cursor.
    pub(crate) fn word(&self) -> &str {
        self.text[self.nearby().start..self.cursor].rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    pub(crate) fn replace_word(&mut self, with: &str, now: Instant) {
        self.delete_to(self.cursor - self.word().len());
        self.insert(with, now);
    }

    fn delete_to(&mut self, other: usize) {
        self.last_backspace = None;
        self.is_suggestion = false;
        self.text.replace_range(self.cursor.min(other)..self.cursor.max(other), "");
        self.cursor = self.cursor.min(other);
    }

    /// False if the key does nothing here, as Up does on the first line.
    pub(crate) fn edit(&mut self, key: KeyBinding) -> bool {
        self.last_backspace = None;
        self.is_suggestion = false;
        let (before, after) = self.text.split_at(self.cursor);
        let is_blank = |grapheme: &&str| grapheme.trim().is_empty();
        let word_length = |graphemes: &mut dyn Iterator<Item = &str>| {
            let mut graphemes = graphemes.peekable();
            let blanks: usize = std::iter::from_fn(|| graphemes.next_if(is_blank)).map(str::len).sum();
            blanks + graphemes.take_while(|grapheme| !is_blank(grapheme)).map(str::len).sum::<usize>()
        };
        let line_start = |end: usize| self.text[..end].rfind('\n').map_or(0, |newline| newline + 1);
        let in_line = |start: usize| {
            let column = before[line_start(self.cursor)..].graphemes(true).count();
            start
                + self.text[start..]
                    .graphemes(true)
                    .take_while(|grapheme| *grapheme != "\n")
                    .take(column)
                    .map(str::len)
                    .sum::<usize>()
        };
        let line_end = self.cursor + after.find('\n').unwrap_or(after.len());
        let target = match key {
            KeyBinding::Left | KeyBinding::Backspace => {
                self.cursor - before.graphemes(true).next_back().map_or(0, str::len)
            }
            KeyBinding::Right | KeyBinding::Delete => {
                self.cursor + after.graphemes(true).next().map_or(0, str::len)
            }
            KeyBinding::WordLeft | KeyBinding::DeleteWord => {
                self.cursor - word_length(&mut before.graphemes(true).rev())
            }
            KeyBinding::WordRight => self.cursor + word_length(&mut after.graphemes(true)),
            KeyBinding::Home | KeyBinding::DeleteLine => line_start(self.cursor),
            KeyBinding::End | KeyBinding::DeleteRest => line_end,
            KeyBinding::Up if before.contains('\n') => in_line(line_start(line_start(self.cursor) - 1)),
            KeyBinding::Down if after.contains('\n') => in_line(line_end + 1),
            _ => return false,
        };
        match key {
            KeyBinding::Backspace
            | KeyBinding::Delete
            | KeyBinding::DeleteWord
            | KeyBinding::DeleteLine
            | KeyBinding::DeleteRest => self.delete_to(target),
            _ => self.cursor = target,
        }
        true
    }

    /// To its end.
    pub(crate) fn go_to_first_line(&mut self) {
        self.cursor = self.text.find('\n').unwrap_or(self.text.len());
    }

    /// Puts the cursor on the character drawn at this place, or at the end of its row.
    pub(crate) fn move_to(&mut self, columns: usize, (column, row): (usize, usize)) {
        self.last_backspace = None;
        self.is_suggestion = false;
        let before =
            self.glyphs(columns, false).take_while(|glyph| (glyph.row, glyph.column) <= (row, column));
        self.cursor = before.last().map_or(0, |glyph| glyph.offset);
    }

    /// Its rows near the cursor at this width, and the cursor's column and row.
    pub(crate) fn layout(&self, columns: usize, is_masked: bool) -> (Vec<String>, (usize, usize)) {
        let mut rows = Vec::<String>::new();
        let mut cursor = None;
        for glyph in self.glyphs(columns, is_masked) {
            rows.resize_with(glyph.row + 1, String::new);
            rows[glyph.row] += &glyph.shown;
            if glyph.offset >= self.cursor {
                cursor.get_or_insert((glyph.column, glyph.row));
            }
        }
        (rows, cursor.unwrap_or_default())
    }

    /// Every visible character near the cursor, and then the end of those.
    fn glyphs(&self, columns: usize, is_masked: bool) -> impl Iterator<Item = Glyph> {
        let mut column = 0;
        let mut row = 0;
        let Range { start, end } = self.nearby();
        let clusters =
            cells::clusters(&self.text[start..end]).map(move |(offset, grapheme)| (start + offset, grapheme));
        clusters.chain([(end, "\n")]).map(move |(offset, grapheme)| {
            let shown = match grapheme {
                "\n" => String::new(),
                _ if is_masked => "•".to_owned(),
                "\t" => "  ".to_owned(),
                _ => text::visible(&cells::drawn(grapheme)),
            };
            // A word moves to the next row whole, with the space or the cursor after it, if it fits on one.
            let starts_word = self.text[..offset].ends_with(' ') && !is_masked;
            let word =
                starts_word.then(|| self.text[offset..end].split(char::is_whitespace).next()).flatten();
            let word_width =
                word.map(|word| cells::width(word) + 1).filter(|width| *width <= columns).unwrap_or(0);
            let width = cells::width(&shown);
            if column + word_width.max(width).max(1) > columns && column > 0 {
                (column, row) = (0, row + 1);
            }
            let glyph = Glyph { offset, shown, column, row };
            (column, row) = if grapheme == "\n" { (0, row + 1) } else { (column + width, row) };
            glyph
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn each_backspace_removes_one_visible_character() {
        let mut buffer = TextBuffer::default();
        buffer.set("界👨‍👩‍👧e\u{301}\u{202f}", Instant::now());
        assert_eq!(buffer.layout(9, false), (vec!["界👨‍👩‍👧e\u{301}".to_owned(), "\u{202f}".to_owned()], (1, 1)));
        let mut now = Instant::now();
        for left in ["界👨‍👩‍👧e\u{301}", "界👨‍👩‍👧", "界", ""] {
            now += Duration::from_millis(50);
            buffer.backspace(now);
            assert_eq!(buffer.text(), left);
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(200))]
        #[test]
        fn the_cursor_stays_on_screen(steps in prop::collection::vec(("(a| |\n|界|\u{301}|\u{200d}|👩|\u{202f}){0,4}", 0..12usize), 0..30), columns in 2..32usize) {
            use KeyBinding::*;
            let keys = [Left, Right, WordLeft, WordRight, Home, End, Up, Down, Backspace, Delete, DeleteWord, DeleteLine];
            let mut buffer = TextBuffer::default();
            for (piece, key) in steps {
                buffer.insert(&piece, Instant::now());
                buffer.edit(keys[key]);
                let (rows, (column, row)) = buffer.layout(columns, false);
                prop_assert!(column < columns && row < rows.len());
                buffer.move_to(columns, (column, row));
                prop_assert_eq!(buffer.layout(columns, false).1, (column, row));
            }
        }
    }
}
