//! The row of buttons: four places, each of which keeps its columns whatever stands in the others.

use super::action::Button;
use super::app::App;
use super::scroll::Row;
use super::wrap;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub(super) const SLOTS: usize = 4;
/// On a wider screen the buttons stay together.
const MAX_ROW_CELLS: usize = 64;

/// A button's row, its first column and its width.
type Place = (usize, usize, usize);

/// A button with no slot of its own takes the next, and the last of them the last.
fn slot_of(buttons: &[Button], index: usize) -> usize {
    buttons[index].slot.unwrap_or(if index + 1 == buttons.len() { SLOTS - 1 } else { index })
}

/// `needed` is each button's least width. One that is wider than its slot nudges its neighbours.
fn in_slots(buttons: &[Button], needed: &[usize], columns: usize) -> Option<Vec<Place>> {
    let span = columns.min(MAX_ROW_CELLS);
    let gap = if span >= 44 { 2 } else { 1 };
    let slot = ((span + gap) / SLOTS).saturating_sub(gap);
    let fits = |widths: &Vec<usize>| widths.iter().map(|width| width + gap).sum::<usize>() <= columns + gap;
    let even = needed.iter().map(|width| slot.max(*width)).collect();
    let widths = [even, needed.to_vec()].into_iter().find(fits).filter(|_| buttons.len() <= SLOTS)?;
    let mut places: Vec<Place> = Vec::new();
    for (index, width) in widths.into_iter().enumerate() {
        let free = places.last().map_or(0, |(_, x, width)| x + width + gap);
        places.push((0, free.max(slot_of(buttons, index) * (span - slot) / (SLOTS - 1)), width));
    }
    let mut end = columns;
    for (_, x, width) in places.iter_mut().rev() {
        *x = (*x).min(end.saturating_sub(*width));
        end = x.saturating_sub(gap);
    }
    Some(places)
}

/// On more rows before any is lost.
fn flowing(needed: &[usize], columns: usize) -> Vec<Place> {
    let (mut row, mut x) = (0, 0);
    let place = |width: &usize| {
        if x > 0 && x + width > columns {
            (row, x) = (row + 1, 0);
        }
        x += width + 1;
        (row, x - width - 1, *width)
    };
    needed.iter().map(place).collect()
}

pub(super) fn rows(app: &App, buttons: &[Button], columns: usize) -> Vec<Row> {
    let label = |button: &Button| {
        wrap::truncate(&wrap::span(&button.label, Style::new()).content, columns.saturating_sub(2))
    };
    let labels: Vec<String> = buttons.iter().map(label).collect();
    let needed: Vec<usize> = labels.iter().map(|label| wrap::width(label) + 2).collect();
    let places = in_slots(buttons, &needed, columns).unwrap_or_else(|| flowing(&needed, columns));
    let mut rows = vec![Row::new(Line::default(), None); places.last().map_or(1, |(row, ..)| row + 1)];
    for (index, (row, x, width)) in places.into_iter().enumerate() {
        let (lead, style) = match app.controls.focus {
            Some(focus) if focus == index => ('▶', app.theme.selected),
            None if buttons[index].is_next => ('[', app.theme.selected),
            _ => ('[', app.theme.button),
        };
        let spare = width - needed[index];
        let [before, after] = [spare / 2, spare.div_ceil(2)].map(|cells| " ".repeat(cells));
        let Row { line, spots, .. } = &mut rows[row];
        line.push_span(" ".repeat(x.saturating_sub(wrap::spans_width(&line.spans))));
        line.push_span(Span::styled(format!("{lead}{before}{}{after}]", labels[index]), style));
        spots.push((x..x + width, buttons[index].action.clone()));
    }
    rows
}
