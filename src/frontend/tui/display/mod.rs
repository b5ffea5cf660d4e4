//! Bringing the terminal from one frame to the next in few bytes, which Termux must parse and draw.
//!
//! A stream or a swipe moves every row, so a plain comparison of cells would send the whole screen
//! each time. This has the terminal scroll first, and then sends what still differs.

#[cfg(test)]
mod terminals;

use super::cells;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};
use std::fmt::Write;
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

/// A scroll must save more cells than its own codes take.
const SCROLL_BYTES: isize = 24;
/// Up to this many unchanged cells are cheaper to write again than to jump over.
const MAX_BRIDGE: usize = 6;

type Pen = (Color, Color, Modifier);
const PLAIN: Pen = (Color::Reset, Color::Reset, Modifier::empty());

fn pen_of(cell: &Cell) -> Pen {
    (cell.fg, cell.bg, cell.modifier)
}

#[derive(Default)]
pub(super) struct Display {
    shown: Buffer,
    next: Buffer,
    cursor: Position,
}

impl Display {
    /// Fails once the terminal is gone.
    pub(super) fn show(&mut self, draw: impl FnOnce(&mut Buffer) -> Position) -> std::io::Result<()> {
        let stdout = std::io::stdout();
        let size = rustix::termios::tcgetwinsize(&stdout)?;
        let codes = self.frame(Rect::new(0, 0, size.ws_col, size.ws_row), draw);
        // Past stdout's line buffer, which would send a frame that scrolls in two halves.
        let mut rest = codes.as_bytes();
        while !rest.is_empty() {
            rest = &rest[rustix::io::retry_on_intr(|| rustix::io::write(&stdout, rest))?..];
        }
        Ok(())
    }

    /// For after a resize: a terminal that shrank and grew back has the same size, but has lost cells.
    pub(super) fn forget(&mut self) {
        *self = Self::default();
    }

    /// The codes that show what `draw` paints, with the cursor where it says. Empty if nothing changed.
    fn frame(&mut self, area: Rect, draw: impl FnOnce(&mut Buffer) -> Position) -> String {
        let mut codes = String::new();
        if area != self.shown.area {
            (self.shown, self.next) = (Buffer::empty(area), Buffer::empty(area));
            codes += "\x1b[0m\x1b[2J\x1b[?25h";
        }
        self.next.reset();
        let cursor = draw(&mut self.next);
        if let Some(scroll) = Scroll::best(&self.shown, &self.next).filter(|it| it.is_safe(&self.shown)) {
            scroll.apply(&mut self.shown, &mut codes);
        }
        write_changes(&self.shown, &self.next, &mut codes);
        if std::mem::replace(&mut self.cursor, cursor) != cursor || !codes.is_empty() {
            move_to(cursor, &mut codes);
        }
        std::mem::swap(&mut self.shown, &mut self.next);
        codes
    }
}

struct Scroll {
    rows: Range<usize>,
    by: usize,
    is_up: bool,
}

impl Scroll {
    /// The one that leaves the most cells right, judged by how each row begins.
    fn best(shown: &Buffer, next: &Buffer) -> Option<Self> {
        let width = usize::from(next.area.width).max(1);
        let old: Vec<&[Cell]> = shown.content.chunks(width).collect();
        let used =
            |row: &[Cell]| row.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
        let new: Vec<&[Cell]> = next.content.chunks(width).map(|row| &row[..used(row)]).collect();
        let kept = |to: usize, from: usize| {
            new[to].iter().zip(old[from]).take_while(|(a, b)| a == b).count().cast_signed()
        };
        let height = new.len();
        let in_place: Vec<isize> = (0..height).map(|row| kept(row, row)).collect();
        let wrong: isize = new.iter().zip(&in_place).map(|(row, kept)| row.len().cast_signed() - kept).sum();
        let mut best = None;
        let mut best_gain = SCROLL_BYTES;
        for (by, is_up) in (1..height).flat_map(|by| [(by, true), (by, false)]) {
            if best_gain >= wrong {
                break;
            }
            // Rows are counted from the edge that they move towards.
            let row = |index: usize| if is_up { index } else { height - 1 - index };
            let mut first = 0;
            let mut gain = 0;
            for last in 0..height - by {
                if gain <= 0 {
                    (first, gain) = (last, 0);
                }
                gain += kept(row(last), row(last + by)) - in_place[row(last)];
                let blanked = || (last + 1..=last + by).map(|index| in_place[row(index)]).sum::<isize>();
                if gain > best_gain && gain - blanked() > best_gain {
                    let (a, b) = (row(first), row(last + by));
                    (best, best_gain) =
                        (Some(Self { rows: a.min(b)..a.max(b) + 1, by, is_up }), gain - blanked());
                }
            }
        }
        best
    }

    /// Termux scrolls down by copying each row over the next, and a wide character keeps the marks it lands on.
    fn is_safe(&self, shown: &Buffer) -> bool {
        let width = usize::from(shown.area.width);
        let has_mark =
            |cell: &Cell| cell.symbol().chars().any(|c| !c.is_ascii() && cells::termux_width(c) == 0);
        self.is_up || !shown.content[self.rows.start * width..self.rows.end * width].iter().any(has_mark)
    }

    /// With a VT100's own codes, margins and line feeds, which every terminal has.
    fn apply(&self, shown: &mut Buffer, codes: &mut String) {
        let (top, bottom) = (self.rows.start + 1, self.rows.end);
        let (edge, step) = if self.is_up { (bottom, "\n") } else { (top, "\x1bM") };
        _ = write!(codes, "\x1b[{top};{bottom}r\x1b[{edge}H{}\x1b[r", step.repeat(self.by));
        let width = usize::from(shown.area.width);
        let (cells, moved) =
            (&mut shown.content[self.rows.start * width..self.rows.end * width], self.by * width);
        if self.is_up {
            cells[..moved].fill(Cell::EMPTY);
            cells.rotate_left(moved);
        } else {
            cells.rotate_right(moved);
            cells[..moved].fill(Cell::EMPTY);
        }
    }
}

fn write_changes(shown: &Buffer, next: &Buffer, codes: &mut String) {
    let columns = usize::from(next.area.width).max(1);
    let mut pen = PLAIN;
    for ((old, new), y) in shown.content.chunks(columns).zip(next.content.chunks(columns)).zip(0..) {
        // The cursor's column, while every terminal agrees on it.
        let mut cursor = None;
        // Terminals disagree on the width of much that is not ASCII, so no gap is bridged after that.
        let mut was_ascii = false;
        for ((index, cell), x) in new.iter().enumerate().zip(0..) {
            if *cell == old[index] || cells::is_covered(cell) {
                continue;
            }
            let is_plain = |cell: &Cell| cell.symbol().len() == 1 && pen_of(cell) == pen;
            match cursor.map(|cursor| &new[cursor..index]) {
                Some([]) => {}
                Some(gap) if was_ascii && gap.len() <= MAX_BRIDGE && gap.iter().all(is_plain) => {
                    codes.extend(gap.iter().map(Cell::symbol))
                }
                _ => move_to(Position { x, y }, codes),
            }
            change_pen(&mut pen, pen_of(cell), codes);
            let symbol = cell.symbol();
            let width = 1 + new[index + 1..].iter().take_while(|cell| cells::is_covered(cell)).count();
            was_ascii = symbol.len() == 1;
            let is_certain = was_ascii || (width == 1 && symbol.width() == 1);
            if !is_certain {
                // A terminal that needs fewer cells would keep what the others held. With spaces, since
                // tmux's erase leaves half of a wide character behind, which later takes a letter with it.
                _ = write!(codes, "{:width$}\x1b[{}G", "", x + 1);
            }
            if index + width == columns && symbol.ends_with(|last| cells::termux_width(last) == 0) {
                // Without autowrap, Termux and tmux put a mark in the last column on the letter before.
                _ = write!(codes, "\x1b[?7h{symbol}\x1b[?7l");
            } else {
                *codes += symbol;
            }
            cursor = is_certain.then_some(index + 1);
        }
    }
    // A scroll fills new rows with the pen's background.
    change_pen(&mut pen, PLAIN, codes);
}

fn move_to(Position { x, y }: Position, codes: &mut String) {
    _ = if x == 0 { write!(codes, "\x1b[{}H", y + 1) } else { write!(codes, "\x1b[{};{}H", y + 1, x + 1) };
}

fn change_pen(pen: &mut Pen, wanted: Pen, codes: &mut String) {
    const MODIFIERS: [(Modifier, &str); 9] = [
        (Modifier::BOLD, ";1"),
        (Modifier::DIM, ";2"),
        (Modifier::ITALIC, ";3"),
        (Modifier::UNDERLINED, ";4"),
        (Modifier::SLOW_BLINK, ";5"),
        (Modifier::RAPID_BLINK, ";6"),
        (Modifier::REVERSED, ";7"),
        (Modifier::HIDDEN, ";8"),
        (Modifier::CROSSED_OUT, ";9"),
    ];
    if std::mem::replace(pen, wanted) == wanted {
        return;
    }
    let (foreground, background, modifier) = wanted;
    *codes += "\x1b[0";
    codes.extend(MODIFIERS.iter().filter(|(flag, _)| modifier.contains(*flag)).map(|(_, code)| *code));
    write_colour(38, foreground, codes);
    write_colour(48, background, codes);
    codes.push('m');
}

fn write_colour(layer: u8, colour: Color, codes: &mut String) {
    use Color::*;
    const NAMED: [Color; 16] = [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ];
    _ = match (colour, NAMED.iter().position(|named| *named == colour)) {
        (Rgb(red, green, blue), _) => write!(codes, ";{layer};2;{red};{green};{blue}"),
        (Indexed(index), _) => write!(codes, ";{layer};5;{index}"),
        (_, Some(index)) => write!(codes, ";{layer};5;{index}"),
        (_, None) => Ok(()),
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use ratatui::style::Style;

    const AREA: Rect = Rect::new(0, 0, 24, 12);

    /// A fixed first and last row, and between them the lines from `top` on.
    fn page(lines: &[String], top: usize) -> impl FnOnce(&mut Buffer) -> Position {
        move |buffer| {
            let styles = [Style::new(), Style::new().red().bold(), Style::new().bg(Color::Rgb(1, 2, 3))];
            cells::paint(buffer, &mut Rect::new(0, 0, 24, 1), "status", styles[2]);
            cells::paint(buffer, &mut Rect::new(0, 11, 24, 1), "composer", styles[0]);
            for (line, y) in lines.iter().skip(top).zip(1..11) {
                let mut room = Rect { y, height: 1, ..AREA };
                for word in line.split_inclusive(' ') {
                    cells::paint(buffer, &mut room, word, styles[word.len() % 3]);
                }
            }
            Position::new(8, 11)
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(1000))]
        #[test]
        fn the_terminal_ends_up_with_each_frame(
            mut lines in prop::collection::vec("([ab ]|  |界|e\u{301}|•){0,30}", 20),
            steps in prop::collection::vec((0..14usize, 0..20usize, "[ab 界]{0,9}"), 1..8),
        ) {
            let mut terminal = vt100::Parser::new(12.try_into().unwrap(), 24.try_into().unwrap(), 0);
            let mut display = Display::default();
            for (top, edited, text) in steps {
                lines[edited] += &text;
                terminal.process(display.frame(AREA, page(&lines, top)).as_bytes());
                prop_assert_eq!(terminal.screen().cursor_position(), (11, 8));
                for Position { x, y } in AREA.positions() {
                    let (wanted, seen) = (&display.shown[(x, y)], terminal.screen().cell(y, x).unwrap());
                    if seen.is_wide_continuation() {
                        continue;
                    }
                    prop_assert_eq!(seen.contents().trim(), wanted.symbol().trim());
                    prop_assert_eq!(seen.bgcolor() == vt100::Color::Rgb(1, 2, 3), wanted.bg != Color::Reset);
                    if wanted.symbol() != " " {
                        prop_assert_eq!(seen.bold(), wanted.modifier == Modifier::BOLD);
                        prop_assert_eq!(seen.fgcolor() == vt100::Color::Idx(1), wanted.fg == Color::Red);
                    }
                }
            }
        }
    }

    #[test]
    fn a_scroll_sends_only_the_new_rows() {
        let lines: Vec<String> = (10..30).map(|number| format!("{number}:line-{number}")).collect();
        let mut display = Display::default();
        display.frame(AREA, page(&lines, 5));
        assert_eq!(display.frame(AREA, page(&lines, 5)), "");
        for (top, new_rows) in [(7, 2), (4, 3)] {
            let codes = display.frame(AREA, page(&lines, top));
            assert!(codes.starts_with("\x1b[2;11r"), "{codes:?}");
            assert_eq!(codes.matches(":line-").count(), new_rows);
        }
    }
}
