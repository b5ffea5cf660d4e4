//! The whole screen: state and a size go in, cells and tap targets come out.

use super::action::{Button, UiAction};
use super::app::{App, Overlay};
use super::composer::ComposerMode;
use super::panes::Pane;
use super::scroll::{Row, Window};
use super::{buttons, cells, chrome};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use std::time::Instant;

/// From this width the transcript stays beside whatever else is open.
const SIDE_BY_SIDE: u16 = 100;
const MAX_COMPOSER_ROWS: usize = 5;
/// A card is a sheet if it leaves the transcript this many rows.
const ROWS_ABOVE_SHEET: usize = 3;

/// What a frame holds besides its cells.
#[derive(Default)]
pub(super) struct Frame {
    pub(super) cursor: Position,
    buttons: Vec<Button>,
    taps: Vec<(Rect, UiAction)>,
    transcript_area: Rect,
    transcript: Window,
    /// That of the front pane, unless that is the transcript.
    pane: Option<Window>,
}

impl Frame {
    /// The frame has reached the terminal. Only from here on can input be an answer to it.
    pub(super) fn shown(self, app: &mut App, at: Instant) {
        if app.controls.buttons != self.buttons {
            app.controls.buttons = self.buttons;
            app.controls.changed_at = Some(at);
        }
        app.controls.taps = self.taps;
        app.controls.transcript_area = self.transcript_area;
        app.session.transcript.scroller().settle(&self.transcript);
        if let Some(window) = self.pane {
            app.front_mut().scroller().settle(&window);
            app.front_mut().shown(&window, at);
        }
    }

    fn paint(&mut self, buffer: &mut Buffer, area: Rect, rows: &[Row]) {
        for (row, y) in rows.iter().zip(area.top()..area.bottom()) {
            let mut room = Rect { y, height: 1, ..area };
            for span in &row.line {
                cells::paint(buffer, &mut room, &span.content, row.line.style.patch(span.style));
            }
            self.taps.extend(row.tap.clone().map(|action| (Rect { y, height: 1, ..area }, action)));
            for (columns, action) in &row.spots {
                let [start, end] = [columns.start, columns.end].map(|column| at_most(column, area.width));
                self.taps.push((Rect::new(area.x + start, y, end - start, 1), action.clone()));
            }
        }
    }

    fn paint_panes(&mut self, app: &App, buffer: &mut Buffer, area: Rect) {
        let mut other = Rect::default();
        if app.shows_transcript() {
            self.transcript_area = area;
        } else if let Some(rows) = sheet_rows(app, area) {
            self.transcript_area = area;
            other = take_bottom(&mut self.transcript_area, rows);
        } else if area.width >= SIDE_BY_SIDE {
            let left = area.width * 2 / 5;
            for y in area.top()..area.bottom() {
                cells::paint(buffer, &mut Rect::new(area.x + left, y, 1, 1), "│", app.theme.dim);
            }
            self.transcript_area = Rect { width: left, ..area };
            other = Rect { x: area.x + left + 1, width: area.width - left - 1, ..area };
        } else {
            other = area;
        }
        // The last row says so when there is more below.
        let rows_of = |pane: &dyn Pane, area: Rect, label: &str, tap: UiAction| {
            let window = pane.draw(app, area.width.into(), area.height.into());
            let mut rows: Vec<Row> = window.rows.iter().map(|(_, row)| row.clone()).collect();
            if let Some(last) = rows.last_mut().filter(|_| window.has_more && area.height > 2) {
                let padded = format!("{label:^width$}", width = usize::from(area.width));
                *last = Row::new(Line::styled(padded, app.theme.accent), Some(tap));
            }
            rows.splice(..0, window.header.clone());
            if let Some(footer) = &window.footer {
                rows.resize(usize::from(area.height) - 1, Row::new(Line::default(), None));
                rows.push(footer.clone());
            }
            (rows, window)
        };
        if !self.transcript_area.is_empty() {
            let (rows, window) =
                rows_of(&app.session.transcript, self.transcript_area, "↓ newer", UiAction::Newest);
            self.paint(buffer, self.transcript_area, &rows);
            self.transcript = window;
        }
        if !other.is_empty() {
            let (rows, window) = rows_of(app.front(), other, "↓ more", UiAction::PageDown);
            self.paint(buffer, other, &rows);
            self.pane = Some(window);
        }
    }
}

/// The height of the card in front, if it is short.
fn sheet_rows(app: &App, area: Rect) -> Option<usize> {
    let card =
        app.session.card.as_ref().filter(|card| matches!(app.overlay, Overlay::None) && !card.is_foreign)?;
    let rows = card.draw(app, area.width.into(), area.height.into()).rows.len();
    (rows + ROWS_ABOVE_SHEET <= usize::from(area.height)).then_some(rows)
}

pub(super) fn draw(app: &App, buffer: &mut Buffer) -> Frame {
    let area = buffer.area;
    let columns = usize::from(area.width);
    let mut frame = Frame { buttons: app.buttons(), ..Frame::default() };
    let button_rows = buttons::rows(app, &frame.buttons, columns);
    let composer_rows = match &app.composer.mode {
        ComposerMode::Field(field) if field.has_lines => (usize::from(area.height) / 2).max(1),
        _ => (usize::from(area.height) / 4).clamp(1, MAX_COMPOSER_ROWS),
    };
    let (composer, (cursor_column, cursor_row)) = chrome::composer(app, columns, composer_rows);

    // Rows are handed out by need: the buttons and the composer first, the pane last.
    let mut free = area;
    let composer_area = take_bottom(&mut free, composer.len());
    let button_area = take_bottom(&mut free, button_rows.len());
    frame.paint(buffer, take_top(&mut free), &[chrome::status(app, columns)]);
    let notices = chrome::notices(app, columns);
    let notice_rows = notices.len().min(usize::from(free.height) / 2);
    let notice_area = take_bottom(&mut free, notice_rows);
    if let Some(todo) = chrome::todo(app, columns).filter(|_| app.shows_transcript() && free.height > 3) {
        frame.paint(buffer, take_top(&mut free), &[todo]);
    }
    frame.paint_panes(app, buffer, free);
    frame.paint(buffer, notice_area, &notices);
    frame.paint(buffer, composer_area, &composer);
    frame.paint(buffer, button_area, &button_rows);
    frame.cursor.x = area.x + at_most(cursor_column, area.width.saturating_sub(1));
    frame.cursor.y = composer_area.y + at_most(cursor_row, composer_area.height.saturating_sub(1));
    frame
}

fn at_most(cells: usize, limit: u16) -> u16 {
    u16::try_from(cells).unwrap_or(u16::MAX).min(limit)
}

fn take_bottom(free: &mut Rect, rows: usize) -> Rect {
    let height = at_most(rows, free.height);
    free.height -= height;
    Rect { y: free.bottom(), height, ..*free }
}

fn take_top(free: &mut Rect) -> Rect {
    let row = Rect { height: free.height.min(1), ..*free };
    free.y += row.height;
    free.height -= row.height;
    row
}
