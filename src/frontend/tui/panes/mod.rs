//! The panes. Each turns its state and a size into rows, and reads no clock, disk or terminal.

pub(super) mod card;
pub(super) mod diff;
mod diff_lines;
pub(super) mod memory;
pub(super) mod pager;
pub(super) mod picker;
pub(super) mod review;
pub(super) mod transcript;

use super::theme::Theme;
use super::wrap;
use ratatui::text::{Line, Span};

/// "─ Title ─────", on as many lines as the title needs.
fn heading(title: &str, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = wrap::paragraph(title, theme.accent, Span::styled("─ ", theme.dim), columns);
    if let Some(last) = lines.last_mut() {
        let room = columns.saturating_sub(wrap::spans_width(&last.spans));
        last.push_span(Span::styled(
            " ".chars().chain(std::iter::repeat('─')).take(room).collect::<String>(),
            theme.dim,
        ));
    }
    lines
}
