//! A list to pick from by tap, by arrows, or by typing a part of a name.

use super::{Pane, heading};
use crate::base::secrets::scan;
use crate::frontend::tui::action::{Button, PaneAction, UiAction, back};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::ComposerMode;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::wrap;
use crate::types::command::{self, Intent, Parsed};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::time::Instant;

/// The positions of the `names` that `typed` matches, best first.
pub(crate) fn fuzzy<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let pattern = Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut buffer = Vec::new();
    let score = |(index, name): (usize, &str)| {
        Some((
            name != typed,
            u32::MAX - pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher)?,
            index,
        ))
    };
    let mut scored: Vec<(bool, u32, usize)> = names.enumerate().filter_map(score).collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., index)| index).collect()
}

/// No one scrolls further through a filtered list.
const MOST_MATCHES: usize = 200;

type OnTyped = fn(String) -> Intent;

#[derive(Clone)]
pub(crate) struct Choice {
    label: String,
    detail: String,
    action: UiAction,
    /// The heading that it stands under.
    group: &'static str,
    /// A second row.
    below: String,
}

impl Choice {
    pub(crate) fn under(self, group: &'static str) -> Self {
        Self { group, ..self }
    }

    pub(crate) fn above(self, below: impl Into<String>) -> Self {
        Self { below: below.into(), ..self }
    }
}

pub(crate) fn choice(
    label: impl Into<String>,
    detail: impl Into<String>,
    action: impl Into<UiAction>,
) -> Choice {
    Choice {
        label: label.into(),
        detail: detail.into(),
        action: action.into(),
        group: "",
        below: String::new(),
    }
}

#[derive(Default)]
pub(crate) struct Picker {
    pub(crate) title: String,
    pub(crate) intro: &'static str,
    choices: Vec<Choice>,
    /// What typing picks from, if that is not `choices`.
    searched: Vec<Choice>,
    /// It stays beneath the pane that a choice opens.
    stays: bool,
    /// For typed text that is in no choice: a verb such as "Create", and what it then does.
    other: Option<(&'static str, OnTyped)>,
    /// A name here is one word, so a sentence that matches nothing is a prompt.
    passes_prompts: bool,
    /// Any word, `log` too, may be the name that is being typed.
    takes_any_word: bool,
    /// What text that starts like a key does, before it is matched against anything.
    pub(crate) on_key: Option<fn(&str) -> Option<UiAction>>,
    button: Option<Button>,
    /// A long label gives way to its detail.
    pub(crate) keeps_details: bool,
    matches: Vec<Choice>,
    selected: usize,
    /// The rows that were on screen, so that arrows scroll only when they must.
    visible: std::ops::Range<usize>,
    /// Its item 0 is the heading; the choices follow.
    scroller: Scroller,
}

#[derive(Debug, PartialEq)]
enum PickerAction {
    Pick(usize),
    Step(isize),
    RefuseKey,
}

impl Picker {
    pub(crate) fn new(title: &str, choices: impl IntoIterator<Item = Choice>) -> Self {
        let choices: Vec<Choice> = choices.into_iter().collect();
        Self { title: title.to_owned(), matches: choices.clone(), choices, ..Self::default() }
    }

    pub(crate) fn if_empty(self, intro: &'static str) -> Self {
        if self.choices.is_empty() { Self { intro, ..self } } else { self }
    }

    pub(crate) fn or_typed(self, verb: &'static str, intent: OnTyped) -> Self {
        Self { other: Some((verb, intent)), ..self }
    }

    pub(crate) fn taking_any_word(self) -> Self {
        Self { takes_any_word: true, ..self }
    }

    pub(crate) fn passing_prompts(self) -> Self {
        Self { passes_prompts: true, ..self }
    }

    pub(crate) fn with_button(self, button: Button) -> Self {
        Self { button: Some(button), ..self }
    }

    pub(crate) fn searching(self, searched: Vec<Choice>) -> Self {
        Self { searched, ..self }
    }

    /// Any word filters it, and Back returns to it from what a choice opens.
    pub(crate) fn for_browsing(self) -> Self {
        Self { stays: true, takes_any_word: true, ..self }
    }

    /// So that Enter alone changes nothing.
    pub(crate) fn starting_at(self, selected: Option<usize>) -> Self {
        Self { selected: selected.unwrap_or(0), ..self }
    }

    fn key_action(&self, text: &str) -> Option<UiAction> {
        self.on_key?(text.trim().trim_start_matches(['"', '\'']))
    }

    fn could_be_prompt(&self, text: &str) -> bool {
        self.passes_prompts && text.trim().contains(char::is_whitespace)
    }

    fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.matches.len().saturating_sub(1));
        if self.selected == 0 || !self.visible.contains(&self.selected) {
            self.scroller.go_to(self.selected);
        }
        self.scroller.forget(0);
    }
}

impl Pane for Picker {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let theme = &app.theme;
        self.scroller.window(self.matches.len() + 1, columns, height, |position| {
            let Some(index) = position.checked_sub(1) else {
                let is_filtered_out = self.matches.is_empty() && !self.choices.is_empty();
                let intro = match self.key_action(app.composer.trimmed()) {
                    Some(_) => "That is a key. Press Enter to use it.",
                    None if self.matches.is_empty() && self.could_be_prompt(app.composer.trimmed()) => {
                        "Enter sends this to the current model."
                    }
                    None if is_filtered_out => "Nothing matches.",
                    None => self.intro,
                };
                let lines = [heading(&self.title, columns, theme), wrap::prose(intro, theme.dim, columns)];
                return scroll::rows(lines.concat(), None);
            };
            let choice = &self.matches[index];
            let (mark, style) =
                if index == self.selected { ('▶', theme.selected) } else { (' ', Style::new()) };
            let label = wrap::span(&format!("{mark} {}", choice.label), style);
            let label_width = wrap::width(&label.content);
            let room = columns.saturating_sub(label_width + 1).max(if self.keeps_details {
                columns * 3 / 5
            } else {
                8
            });
            let detail = wrap::span(&choice.detail, theme.dim);
            let detail = Span::styled(wrap::truncate(&detail.content, room), theme.dim);
            let line = match columns.checked_sub(label_width + wrap::width(&detail.content)) {
                Some(gap @ 1..) => Line::from(vec![label, Span::raw(" ".repeat(gap)), detail]),
                _ => wrap::spread(vec![label], detail, columns),
            };
            let starts_group =
                index.checked_sub(1).map_or("", |before| self.matches[before].group) != choice.group;
            let mut rows = scroll::rows(starts_group.then(|| Line::styled(choice.group, theme.accent)), None);
            let below = (!choice.below.is_empty())
                .then(|| wrap::line(vec![wrap::span(&format!("  {}", choice.below), theme.dim)], columns));
            rows.extend(scroll::rows(
                [line].into_iter().chain(below),
                Some(&PickerAction::Pick(index).into()),
            ));
            rows
        })
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        app.with_stop(self.button.iter().cloned().chain([back()]).collect())
    }

    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        match command::parse(text) {
            _ if let Some(action) = self.key_action(text) => Some(action),
            // A phrase works here too, so that set-up never stands between the user and `status`.
            Parsed::Phrase(Intent::Stop) => None,
            Parsed::Phrase(Intent::Quit) if self.stays || self.other.is_some() => None,
            Parsed::Phrase(_) if !self.takes_any_word || text.starts_with(['/', '!']) => None,
            _ if !self.matches.is_empty() => Some(PickerAction::Pick(self.selected).into()),
            _ if scan::holds_secret(text) => Some(PickerAction::RefuseKey.into()),
            _ if self.could_be_prompt(text) => None,
            _ => Some(UiAction::Flash("Pick from the list, or go Back.".to_owned())),
        }
    }

    fn key(&self, key: KeyBinding, _app: &App) -> Option<UiAction> {
        match key {
            KeyBinding::Up => Some(PickerAction::Step(-1).into()),
            KeyBinding::Down => Some(PickerAction::Step(1).into()),
            _ => None,
        }
    }

    fn composer_mode(&self) -> ComposerMode {
        ComposerMode::Filter
    }

    fn holds_key(&self, text: &str) -> bool {
        self.key_action(text).is_some()
    }

    fn text_changed(&mut self, text: &str) {
        let typed = text.trim();
        let pool = if self.searched.is_empty() { &self.choices } else { &self.searched };
        let mut found = fuzzy(typed, pool.iter().map(|choice| choice.label.as_str()));
        let lower = typed.to_lowercase();
        found.truncate(MOST_MATCHES);
        let by_second_row =
            (0..pool.len()).filter(|index| pool[*index].below.to_lowercase().contains(&lower));
        found.extend(
            by_second_row.filter(|index| !found.contains(index)).take(MOST_MATCHES).collect::<Vec<_>>(),
        );
        self.matches = Vec::new();
        for choice in found.into_iter().map(|index| &pool[index]) {
            // A likely step is also in its own group.
            if self.matches.iter().all(|known| known.action != choice.action || known.label != choice.label) {
                self.matches.push(choice.clone().under(""));
            }
        }
        if typed.is_empty() {
            self.matches.clone_from(&self.choices);
        }
        let is_new = !typed.is_empty() && self.choices.iter().all(|choice| choice.label != typed);
        if let Some((verb, intent)) = self.other.filter(|_| is_new && !self.could_be_prompt(typed)) {
            self.matches.push(choice(format!("{verb} {typed}"), "", intent(typed.to_owned())));
        }
        self.selected = 0;
        self.scroller = Scroller::default();
    }

    fn shown(&mut self, window: &Window, _at: Instant) {
        let position = |row: Option<&(usize, Row)>| row.map_or(0, |(position, _)| *position);
        self.visible = position(window.rows.first()).saturating_sub(1)
            ..position(window.rows.last()).saturating_sub(usize::from(window.has_more));
    }
}

impl PaneAction for PickerAction {
    fn run(&self, app: &mut App) {
        let Some(picker) = app.overlay.pane::<Picker>() else { return };
        match *self {
            Self::Step(by) => picker.step(by),
            Self::Pick(row) => {
                let Some(choice) = picker.matches.get(row).cloned() else { return };
                if picker.stays {
                    picker.selected = row;
                    picker.scroller.forget(0);
                } else {
                    app.uncover();
                }
                choice.action.run(app);
            }
            Self::RefuseKey => {
                app.composer.take();
                app.flash("Pick the provider first, then paste its key.");
            }
        }
    }
}
