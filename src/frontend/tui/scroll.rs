//! Scrolling through a long list of items while laying out only those on screen.

use super::action::UiAction;
use ratatui::text::Line;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

const MAX_CACHED_ITEMS: usize = 400;
const MAX_TURNS: usize = 100;

#[derive(Debug, Clone)]
pub(super) struct Row {
    pub(super) line: Line<'static>,
    pub(super) tap: Option<UiAction>,
    /// Columns on which a tap does something else.
    pub(super) spots: Vec<(Range<usize>, UiAction)>,
}

impl Row {
    pub(super) fn new(line: Line<'static>, tap: Option<UiAction>) -> Self {
        Self { line, tap, spots: Vec::new() }
    }
}

pub(super) fn rows(lines: impl IntoIterator<Item = Line<'static>>, tap: Option<&UiAction>) -> Vec<Row> {
    lines.into_iter().map(|line| Row::new(line, tap.cloned())).collect()
}

/// What is on screen: each row with its item.
#[derive(Default)]
pub(super) struct Window {
    pub(super) rows: Vec<(usize, Row)>,
    pub(super) has_more: bool,
    /// Rows that stay above and below those that scroll.
    pub(super) header: Option<Row>,
    pub(super) footer: Option<Row>,
    position: Option<ScrollPosition>,
}

impl Window {
    /// The items that it shows.
    pub(super) fn items(&self) -> Range<usize> {
        let item = |row: Option<&(usize, Row)>| row.map(|(item, _)| *item);
        item(self.rows.first()).unwrap_or(0)..item(self.rows.last()).map_or(0, |last| last + 1)
    }
}

#[derive(Clone, Copy, Default)]
struct ScrollPosition {
    /// An item and a row in it, so that it holds through a resize and as items are added.
    top: (usize, usize),
    /// Stays at the end as items arrive, until the user scrolls away.
    follows: bool,
    /// How many rows the top item had, in a window of this size.
    top_rows: usize,
    columns: usize,
    height: usize,
}

type RowsByItem = HashMap<usize, Rc<[Row]>>;

#[derive(Default)]
pub(super) struct Scroller {
    position: ScrollPosition,
    may_follow: bool,
    /// Rows to move, at the next layout. A turn starts a new move, as the last may have run past an end.
    pending: Vec<isize>,
    /// A width, and the items that have been laid out at it.
    cache: RefCell<(usize, RowsByItem)>,
}

impl Scroller {
    pub(super) fn following() -> Self {
        Self {
            position: ScrollPosition { follows: true, ..ScrollPosition::default() },
            may_follow: true,
            ..Self::default()
        }
    }

    pub(super) fn scroll(&mut self, rows: isize) {
        let has_room = self.pending.len() < MAX_TURNS;
        match self.pending.last_mut().filter(|last| last.signum() == rows.signum()) {
            Some(last) => *last = last.saturating_add(rows),
            None if has_room => self.pending.push(rows),
            None => {}
        }
    }

    pub(super) fn page(&mut self, pages: isize) {
        self.scroll(pages * self.position.height.saturating_sub(2).max(1).cast_signed());
    }

    pub(super) fn go_to(&mut self, item: usize) {
        self.position.top = (item, 0);
        self.position.follows = false;
        self.pending.clear();
    }

    pub(super) fn go_to_end(&mut self) {
        self.position.follows = true;
        self.pending.clear();
    }

    /// Keeps the top where it is, while an item on screen grows.
    pub(super) fn hold(&mut self) {
        self.position.follows = false;
    }

    /// The items from `first` on have changed.
    pub(super) fn forget(&self, first: usize) {
        self.cache.borrow_mut().1.retain(|item, _| *item < first);
    }

    /// The user now sees this window, so the next move starts from it.
    pub(super) fn settle(&mut self, window: &Window) {
        if let Some(position) = window.position {
            self.position = position;
            self.pending.clear();
        }
    }

    pub(super) fn window(
        &self,
        items: usize,
        columns: usize,
        height: usize,
        render: impl Fn(usize) -> Vec<Row>,
    ) -> Window {
        if items == 0 || height == 0 {
            return Window::default();
        }
        let (cached_columns, cache) = &mut *self.cache.borrow_mut();
        if columns != *cached_columns || cache.len() > MAX_CACHED_ITEMS {
            *cached_columns = columns;
            cache.clear();
        }
        let mut rows_of = |item: usize| cache.entry(item).or_insert_with(|| render(item).into()).clone();
        let mut position = ScrollPosition { columns, height, ..self.position };
        if columns != self.position.columns && position.top.1 > 0 && position.top.0 < items {
            position.top.1 = position.top.1 * rows_of(position.top.0).len() / position.top_rows.max(1);
        }
        let end = (items - 1, rows_of(items - 1).len());
        let last_top = moved(end, -height.cast_signed(), items, &mut rows_of);
        let from = if position.follows { last_top } else { position.top.min(last_top) };
        let top =
            self.pending.iter().fold(from, |top, by| moved(top, *by, items, &mut rows_of).min(last_top));
        // A taller pane may show the end for now. The reader's own place is kept for when it shrinks again.
        if position.follows || !self.pending.is_empty() {
            position.top = top;
            position.follows = self.may_follow && top == last_top;
        }
        position.top_rows = rows_of(position.top.0.min(items - 1)).len();
        let mut window = Window { position: Some(position), ..Window::default() };
        for item in top.0..items {
            let skip = if item == top.0 { top.1 } else { 0 };
            let room = height + 1 - window.rows.len();
            window.rows.extend(rows_of(item).iter().skip(skip).take(room).map(|row| (item, row.clone())));
            if window.rows.len() > height {
                window.rows.truncate(height);
                window.has_more = true;
                break;
            }
        }
        window
    }
}

fn moved(
    from: (usize, usize),
    by: isize,
    items: usize,
    rows_of: &mut impl FnMut(usize) -> Rc<[Row]>,
) -> (usize, usize) {
    let mut item = from.0;
    let mut row = from.1.cast_signed().saturating_add(by);
    while row < 0 && item > 0 {
        item -= 1;
        row += rows_of(item).len().cast_signed();
    }
    while item + 1 < items && row >= rows_of(item).len().cast_signed() {
        row -= rows_of(item).len().cast_signed();
        item += 1;
    }
    (item, row.max(0).cast_unsigned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swipes_end_in_the_same_place_however_many_fall_in_one_frame() {
        let mut random = fastrand::Rng::with_seed(8);
        let top = |scroller: &mut Scroller| {
            let render = |item| rows((0..3).map(|row| Line::from(format!("{item}.{row}"))), None);
            let window = scroller.window(20, 40, 10, render);
            scroller.settle(&window);
            window.rows[0].1.line.to_string()
        };
        for _ in 0..200 {
            let mut each = Scroller::following();
            let mut once = Scroller::following();
            for _ in 0..6 {
                let by = random.isize(-80..80);
                each.scroll(by);
                once.scroll(by);
                top(&mut each);
            }
            assert_eq!(top(&mut each), top(&mut once));
        }
    }
}
