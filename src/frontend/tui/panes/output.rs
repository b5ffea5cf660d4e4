//! All of a command's output. Its columns are kept, and it pans sideways.

use super::Pane;
use super::lines::{Lines, Matches};
use crate::frontend::tui::action::{Button, PaneAction, UiAction, back, button};
use crate::frontend::tui::app::App;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::wrap::{self, Break};
use crate::frontend::tui::{addresses, links};
use crate::system::process::LiveOutput;
use crate::types::command::{self, UiCommand};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::ops::Range;
use std::time::Instant;

pub(super) const PAN_CELLS: usize = 16;

pub(crate) struct OutputPane {
    title: String,
    lines: Lines,
    /// Where more comes from, and how much of it `lines` has.
    live: Option<(LiveOutput, u64)>,
    job: Option<usize>,
    /// The first column on screen, or `None` while lines are wrapped.
    pan: Option<usize>,
    matches: Option<Matches>,
    on_screen: Range<usize>,
    scroller: Scroller,
}

#[derive(Debug, Clone, PartialEq)]
enum OutputAction {
    Pan(isize),
    ToggleWrap,
    Find(String),
    Step(isize),
}

impl OutputPane {
    pub(crate) fn new(title: &str, text: String) -> Self {
        Self {
            title: title.to_owned(),
            lines: Lines::new(text),
            live: None,
            job: None,
            pan: Some(0),
            matches: None,
            on_screen: 0..0,
            scroller: Scroller::following(),
        }
    }

    pub(crate) fn following(title: &str, output: LiveOutput, job: Option<usize>) -> Self {
        let text = output.text();
        Self { live: Some((output, 0)), job, ..Self::new(title, text) }
    }

    pub(crate) fn refresh(&mut self, wake: impl FnOnce() + Send + 'static) {
        let Some((output, seen)) = &mut self.live else { return };
        let version = output.watch(wake);
        if std::mem::replace(seen, version) != version {
            self.lines = Lines::new(output.text());
            self.scroller.forget(0);
        }
    }

    /// Takes the whole of the output that it has shown a part of.
    pub(crate) fn complete(&mut self, title: &str, text: String) {
        if self.title == title && self.live.is_none() {
            self.lines = Lines::new(text);
            self.matches =
                self.matches.take().and_then(|matches| Matches::of(matches.pattern, &self.lines, 0));
            self.scroller.forget(0);
            self.reveal_match();
        }
    }

    fn running_job(&self, app: &App) -> Option<usize> {
        self.job.filter(|number| app.repo.running_jobs().any(|job| job.number == *number))
    }

    fn rows(&self, index: usize, app: &App, columns: usize) -> Vec<Row> {
        let theme = &app.theme;
        let line = wrap::tabulated(self.lines.shown(index).0);
        let is_found = self.matches.as_ref().is_some_and(|matches| matches.line() == index);
        let style = if is_found { theme.warning.reversed() } else { Style::new() };
        let mut rows = match self.pan {
            Some(pan) => {
                let mut row = Row::new(Line::from(wrap::panned(&line, pan, columns, style, theme.dim)), None);
                links::link_panned(&mut row, &line, pan, 0);
                vec![row]
            }
            None => {
                let rest = [Span::styled("↪", theme.dim)];
                let lines = wrap::wrap(&[Span::styled(&line, style)], columns, &[], &rest, Break::Tokens);
                let mut rows = scroll::rows(lines, None);
                links::link_places(&mut rows, &line);
                rows
            }
        };
        if app.setup.has_browser {
            addresses::link(&mut rows, &line, columns, theme);
        }
        rows
    }

    fn reveal_match(&mut self) {
        let Some(matches) = &self.matches else { return };
        let line = wrap::tabulated(self.lines.shown(matches.line()).0);
        let column = matches.pattern.find(&line).map_or(0, |found| wrap::width(&line[..found.start()]));
        self.pan = self.pan.map(|_| column.saturating_sub(PAN_CELLS));
        self.scroller.go_to(matches.line().saturating_sub(2));
    }
}

impl Pane for OutputPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let theme = &app.theme;
        let rows = |index| self.rows(index, app, columns);
        let mut window = self.scroller.window(self.lines.len(), columns, height.saturating_sub(1), rows);
        let mut title = vec![wrap::span(&self.title, theme.code)];
        if self.job.is_some() && self.running_job(app).is_none() {
            title.insert(0, Span::styled("Ended: ", theme.dim));
        }
        let mut links = vec![button("Find", UiCommand::Find(String::new()))];
        if let Some(matches) = &self.matches {
            title = vec![Span::styled(matches.label(), theme.dim)];
            links.insert(0, button("Next", OutputAction::Step(1)));
        }
        links.push(button(if self.pan.is_some() { "Wrap" } else { "Unwrap" }, OutputAction::ToggleWrap));
        window.header = Some(links::bar(title, links, theme.accent, columns));
        window
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let pans = [button("‹", OutputAction::Pan(-1)).at(0), button("›", OutputAction::Pan(1)).at(1)];
        let stop = self.running_job(app).map(|job| button("Stop", UiCommand::StopJob(job)).at(2));
        let buttons = pans.into_iter().filter(|_| self.pan.is_some()).chain(stop).chain([back()]).collect();
        // Here Stop would be taken for the job's.
        if self.job.is_some() { buttons } else { app.with_stop(buttons) }
    }

    fn submit(&self, text: &str, app: &App) -> Option<UiAction> {
        let action = match command::bare(text).as_str() {
            "stop" => return self.running_job(app).map(|job| UiCommand::StopJob(job).into()),
            "left" => OutputAction::Pan(-1),
            "right" => OutputAction::Pan(1),
            "wrap" | "unwrap" => OutputAction::ToggleWrap,
            "next" => OutputAction::Step(1),
            "previous" => OutputAction::Step(-1),
            said => {
                OutputAction::Find(said.strip_prefix("find ").filter(|word| !word.contains(' '))?.to_owned())
            }
        };
        Some(action.into())
    }

    fn key(&self, key: KeyBinding, _app: &App) -> Option<UiAction> {
        match key {
            KeyBinding::Next | KeyBinding::Right => Some(OutputAction::Pan(1).into()),
            KeyBinding::Previous | KeyBinding::Left => Some(OutputAction::Pan(-1).into()),
            _ => None,
        }
    }

    fn is_browsed(&self) -> bool {
        true
    }

    fn shown(&mut self, window: &Window, _at: Instant) {
        self.on_screen = window.items();
    }

    fn find(&self, wanted: &str) -> Option<UiAction> {
        Some(OutputAction::Find(wanted.to_owned()).into())
    }
}

/// The column to show first after a pan, which stops while the widest of `lines` is still in sight.
pub(super) fn panned_by<'a>(pan: usize, by: isize, lines: impl Iterator<Item = &'a str>) -> usize {
    let widest = lines.map(|line| wrap::width(&wrap::tabulated(line))).max().unwrap_or(0);
    let wanted = pan.saturating_add_signed(by * PAN_CELLS.cast_signed());
    if by > 0 && wanted + PAN_CELLS / 2 >= widest { pan } else { wanted }
}

impl PaneAction for OutputAction {
    fn run(&self, app: &mut App) {
        let Some(pane) = app.overlay.pane::<OutputPane>() else { return };
        pane.scroller.forget(0);
        match self {
            Self::Pan(by) => {
                let lines = pane.on_screen.clone().map(|index| pane.lines.shown(index).0);
                pane.pan = pane.pan.map(|pan| panned_by(pan, *by, lines));
            }
            Self::ToggleWrap => pane.pan = pane.pan.xor(Some(0)),
            Self::Find(wanted) => {
                pane.matches = Matches::find(wanted, &pane.lines, 0);
                pane.reveal_match();
                if pane.matches.is_none() {
                    app.flash("That is not in this output.");
                }
            }
            Self::Step(by) => {
                if let Some(matches) = &mut pane.matches {
                    matches.step(*by);
                }
                pane.reveal_match();
            }
        }
    }
}
