//! The whole screen: state and a size go in, cells and tap targets come out.

use super::action::Action;
use super::app::{App, Overlay};
use super::chrome;
use super::scroll::{Row, Window};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

/// From this width the transcript stays beside whatever else is open.
const SIDE_BY_SIDE: u16 = 100;
const MAX_COMPOSER_ROWS: usize = 5;

/// Draws, and returns where the cursor goes. Only layout caches and tap targets change in `app`.
pub(super) fn draw(app: &mut App, buffer: &mut Buffer) -> Position {
    let (area, columns) = (buffer.area, usize::from(buffer.area.width));
    let buttons = app.buttons();
    let button_rows = chrome::button_rows(app, &buttons, columns);
    let (composer, cursor) =
        chrome::composer(app, columns, MAX_COMPOSER_ROWS.min(usize::from(area.height) / 4).max(1));
    if app.drawn_buttons.0 != buttons {
        app.drawn_buttons = (buttons, app.now);
    }
    app.taps.clear();

    // Rows are handed out by need: the buttons and the composer first, the pane last.
    let mut free = area;
    let composer_area = take_bottom(&mut free, composer.len());
    let button_area = take_bottom(&mut free, button_rows.len());
    let status = chrome::status(app, columns);
    paint(app, buffer, take_top(&mut free, 1), &[status]);
    let notices = chrome::notices(app, columns);
    let notice_rows = notices.len().min(usize::from(free.height) / 2);
    let notice_area = take_bottom(&mut free, notice_rows);
    if let Some(todo) = chrome::todo(app, columns).filter(|_| app.shows_transcript() && free.height > 3) {
        paint(app, buffer, take_top(&mut free, 1), &[todo]);
    }
    panes(app, buffer, free);
    paint(app, buffer, notice_area, &notices);
    paint(app, buffer, composer_area, &composer);
    for (row, y) in button_rows.into_iter().zip(button_area.top()..button_area.bottom()) {
        let mut x = area.x;
        for (span, action) in row {
            let (end, _) = buffer.set_span(x, y, &span, area.right().saturating_sub(x));
            app.taps.extend(action.map(|action| (Rect::new(x, y, end - x, 1), action)));
            x = end;
        }
    }
    if let (Some(card), Overlay::None) = (&mut app.card, &app.overlay) {
        card.shown.get_or_insert(app.now);
    }
    let clamp =
        |offset: usize, size: u16| u16::try_from(offset).unwrap_or(u16::MAX).min(size.saturating_sub(1));
    Position::new(
        area.x + clamp(cursor.0, area.width),
        composer_area.y + clamp(cursor.1, composer_area.height),
    )
}

fn take_bottom(free: &mut Rect, rows: usize) -> Rect {
    let height = u16::try_from(rows).unwrap_or(u16::MAX).min(free.height);
    free.height -= height;
    Rect { y: free.bottom(), height, ..*free }
}

fn take_top(free: &mut Rect, rows: u16) -> Rect {
    let taken = Rect { height: rows.min(free.height), ..*free };
    (free.y, free.height) = (taken.bottom(), free.height - taken.height);
    taken
}

fn paint(app: &mut App, buffer: &mut Buffer, area: Rect, rows: &[Row]) {
    for (row, y) in rows.iter().zip(area.top()..area.bottom()) {
        buffer.set_line(area.x, y, &row.line, area.width);
        app.taps.extend(row.tap.clone().map(|action| (Rect { y, height: 1, ..area }, action)));
    }
}

fn panes(app: &mut App, buffer: &mut Buffer, area: Rect) {
    let (transcript, other) = match area.width {
        _ if app.shows_transcript() => (area, Rect::default()),
        SIDE_BY_SIDE.. => {
            let left = area.width * 2 / 5;
            (area.top()..area.bottom()).for_each(|y| buffer.set_string(area.x + left, y, "│", app.theme.dim));
            (
                Rect { width: left, ..area },
                Rect { x: area.x + left + 1, width: area.width - left - 1, ..area },
            )
        }
        _ => (Rect::default(), area),
    };
    app.transcript_area = transcript;
    if !transcript.is_empty() {
        let (columns, height) = (transcript.width.into(), transcript.height.into());
        let activity = chrome::activity(app, columns);
        let window = app.transcript.window(&activity, columns, height, &app.theme);
        paint_window(app, buffer, transcript, window, ("↓ newer", Action::Newest));
    }
    if !other.is_empty() {
        let (columns, height, theme) = (other.width.into(), other.height.into(), &app.theme);
        let window = match (&mut app.overlay, &mut app.card) {
            (Overlay::Review(review), _) => review.window(&app.verdicts, columns, height, theme),
            (Overlay::Picker(picker), _) => picker.window(columns, height, theme),
            (Overlay::Memory(pane), _) => pane.window(columns, height, theme),
            (Overlay::Pager(pager), _) => pager.window(columns, height, theme),
            (_, card) => card.as_mut().map(|card| card.window(columns, height, theme)).unwrap_or_default(),
        };
        paint_window(app, buffer, other, window, ("↓ more", Action::PageDown));
    }
}

/// The last row says so when there is more below.
fn paint_window(
    app: &mut App,
    buffer: &mut Buffer,
    area: Rect,
    window: Window,
    (label, tap): (&str, Action),
) {
    let mut rows: Vec<Row> = window.rows.into_iter().map(|(_, row)| row).collect();
    if let Some(last) = rows.last_mut().filter(|_| window.has_more && area.height > 2) {
        let padded = format!("{label:^width$}", width = usize::from(area.width));
        *last = Row { line: Line::styled(padded, app.theme.accent), tap: Some(tap) };
    }
    paint(app, buffer, area, &rows);
}
