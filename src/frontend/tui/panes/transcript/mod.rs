//! The conversation: prompts, streamed Markdown, and one line for each call, which opens on a tap.

mod call;
mod verdict;

use super::Pane;
use super::lines;
use super::output::OutputPane;
use crate::agent::init;
use crate::app::protocol::{Answer, Query};
use crate::base::text;
use crate::frontend::tui::action::{Button, PaneAction, UiAction};
use crate::frontend::tui::app::{App, Overlay};
use crate::frontend::tui::going_back::GoBack;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::{addresses, chrome, links, markdown, next_steps, wrap};
use crate::system::process::LiveOutput;
use crate::types::event::{CallResult, Decision, Event, Interruption, Outcome, Source, Status};
use call::{CallView, Running};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::collections::HashMap;
use std::time::Instant;

const MAX_DETAIL_BYTES: usize = 24_000;
const MOST_MATCHES: usize = 200;

enum Passage {
    /// With its number from 1, if the model was given it.
    Prompt(String, Option<usize>),
    /// One Markdown block. `true` if a blank line leads it.
    Markdown(String, bool),
    Call(Box<CallView>),
    Plain(String),
    Note(String),
    Problem(String),
    /// What a kill interrupted, and what came of that.
    CutOff(String, &'static str),
}

impl Passage {
    fn call(&self) -> Option<&CallView> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

/// A place where the transcript has what was searched for.
pub(crate) struct Match {
    pub(crate) excerpt: String,
    /// Who said it.
    pub(crate) source: String,
    pub(crate) reveal: UiAction,
}

pub(crate) struct Transcript {
    passages: Vec<Passage>,
    /// The position of each call, by its id. Only a streaming reply ever moves, and that holds none.
    calls: HashMap<String, usize>,
    prompt_count: usize,
    /// Where the reply that is streaming begins.
    streaming: Option<usize>,
    /// What the user said on a card that they denied. It may come again as a prompt.
    denial: Option<String>,
    /// The call whose effect began last, until the model is asked again.
    last_effect: Option<String>,
    /// The calls whose commands are running.
    running: Vec<String>,
    /// The last item, after the passages, says what is happening now.
    scroller: Scroller,
}

impl Transcript {
    pub(crate) fn new() -> Self {
        Self {
            passages: Vec::new(),
            calls: HashMap::new(),
            prompt_count: 0,
            streaming: None,
            denial: None,
            last_effect: None,
            running: Vec::new(),
            scroller: Scroller::following(),
        }
    }

    /// A reply that is streaming stays last.
    fn push(&mut self, passage: Passage) {
        let position = self.streaming.unwrap_or(self.passages.len());
        self.calls.extend(passage.call().map(|call| (call.id.clone(), position)));
        self.passages.insert(position, passage);
        self.streaming = self.streaming.map(|start| start + 1);
        self.scroller.forget(position);
    }

    pub(crate) fn plain(&mut self, text: &str) {
        self.push(Passage::Plain(text.to_owned()));
    }

    pub(crate) fn note(&mut self, text: &str) {
        self.push(Passage::Note(text.to_owned()));
    }

    pub(crate) fn problem(&mut self, text: &str) {
        if !matches!(self.passages.last(), Some(Passage::Problem(last)) if last == text) {
            self.push(Passage::Problem(text.to_owned()));
        }
    }

    pub(crate) fn stream(&mut self, piece: &str) {
        let start = *self.streaming.get_or_insert(self.passages.len());
        let open = if self.passages.len() > start { self.passages.pop() } else { None };
        let (text, has_gap) = if let Some(Passage::Markdown(text, has_gap)) = open {
            (text, has_gap)
        } else {
            Default::default()
        };
        self.scroller.forget(self.passages.len());
        let blocks = markdown::blocks(&(text + piece), has_gap);
        self.passages.extend(blocks.into_iter().map(|(block, has_gap)| Passage::Markdown(block, has_gap)));
    }

    pub(crate) fn discard_stream(&mut self) {
        if let Some(start) = self.streaming.take() {
            self.passages.truncate(start);
            self.scroller.forget(start);
        }
    }

    fn said(&mut self, text: &str) {
        self.discard_stream();
        if !text.trim().is_empty() {
            self.stream(text);
            self.streaming = None;
        }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Prompt { text } => self.prompt(text),
            Event::Phrase { said, .. } if !said.is_empty() => self.push(Passage::Prompt(said.clone(), None)),
            Event::Decided { decision: Decision::Deny(note), .. } if !note.is_empty() => {
                self.denial = Some(note.clone());
                self.push(Passage::Prompt(note.clone(), None))
            }
            Event::Receipt(receipt) => self.last_effect = Some(receipt.call.clone()),
            Event::Step | Event::RunStarted { .. } => (self.denial, self.last_effect) = (None, None),
            Event::Context { source: Source::Attachment, note: name, .. } | Event::Image { name, .. } => {
                self.note(&format!("Attached {name}"))
            }
            Event::Context { note, .. } if !note.is_empty() => self.note(note),
            Event::Reply(reply) => {
                reply.searches().for_each(|search| self.note(&search.line()));
                self.said(&reply.text());
            }
            Event::Trimmed { .. } => self.note("Old outputs and images are left out to save data."),
            Event::Partial { text } => self.said(text),
            Event::Result(result) => self.finish_call(result),
            Event::Reconciled { title, outcome, .. } => {
                self.note(&format!("Settled: {title} {}", outcome.name()))
            }
            Event::Planning { on: true } => {
                self.note("Planning: nothing changes until you accept a plan. `/plan off` ends it.")
            }
            Event::Compacted { .. } => self.note("The history was summarized."),
            Event::Notice { text } => self.note(text),
            Event::RunEnded { interruption: Some(Interruption::Killed), .. } => self.cut_off(),
            Event::RunEnded { status, text, .. } => self.end(*status, text),
            _ => {}
        }
        for call in event.calls() {
            // What the user asked for by name, they want to read.
            let is_open = matches!(event, Event::Phrase { .. });
            self.push(Passage::Call(Box::new(CallView::new(call, is_open))));
        }
    }

    fn prompt(&mut self, text: &str) {
        self.prompt_count += 1;
        let number = Some(self.prompt_count);
        let is_denial = self.denial.take().is_some_and(|note| note.trim() == text);
        match self.passages.iter_mut().rfind(|passage| matches!(passage, Passage::Prompt(..))) {
            Some(Passage::Prompt(_, shown)) if is_denial => *shown = number,
            _ => self.push(Passage::Prompt(
                if text == init::prompt() { "/init" } else { text }.to_owned(),
                number,
            )),
        }
    }

    /// Those that the model was given, oldest first.
    pub(crate) fn prompts(&self) -> impl Iterator<Item = &str> {
        self.passages.iter().filter_map(|passage| match passage {
            Passage::Prompt(text, Some(_)) => Some(text.as_str()),
            _ => None,
        })
    }

    fn cut_off(&mut self) {
        self.discard_stream();
        let position = self.last_effect.take().and_then(|call| self.position_of(&call));
        let call = position.and_then(|position| self.call_mut(position));
        let outcome = call.as_ref().and_then(|call| call.result.as_ref()).map(|result| result.outcome);
        let what = call.map_or("thumb was cut off.".to_owned(), |call| {
            call.is_open = false;
            format!("thumb was cut off at {}", call.title)
        });
        let state = match outcome {
            None => "Your work is kept.",
            Some(Outcome::Succeeded) => "That was done. Your work is kept.",
            Some(Outcome::Failed) => "That was not done. Your work is kept.",
            Some(Outcome::Unknown) => "It is unknown whether that finished.",
        };
        self.push(Passage::CutOff(what, state));
    }

    pub(crate) fn end(&mut self, status: Status, text: &str) {
        self.discard_stream();
        let is_shown =
            |passage: &Passage| passage.call().is_some_and(|call| call.is_open && call.output() == text);
        match status {
            Status::Done | Status::NeedsApproval => {}
            Status::Cancelled if matches!(self.passages.last(), Some(Passage::Note(last)) if last == text) => {
            }
            Status::Cancelled => self.note(text),
            _ if self.passages.iter().rev().take(4).any(is_shown) => {}
            _ => self.problem(text),
        }
    }

    fn position_of(&self, call: &str) -> Option<usize> {
        self.calls.get(call).copied()
    }

    /// To change it, so its rows are laid out again, and those of the looks that it may fold with.
    fn call_mut(&mut self, position: usize) -> Option<&mut CallView> {
        let follows_a_look = self.passages.get(..position)?.last().and_then(look).is_some();
        self.scroller.forget(if follows_a_look { 0 } else { position });
        if let Passage::Call(call) = self.passages.get_mut(position)? { Some(call) } else { None }
    }

    pub(crate) fn follow(&mut self, call: &str, output: LiveOutput, now: Instant) {
        if let Some(view) = self.position_of(call).and_then(|position| self.call_mut(position)) {
            view.running = Some(Running::new(output, now));
            self.running.push(call.to_owned());
        }
    }

    pub(crate) fn refresh(&mut self, wake: &(impl Fn() + Clone + Send + 'static)) {
        for call in self.running.clone() {
            let view = self.position_of(&call).and_then(|position| self.call_mut(position));
            if let Some(running) = view.and_then(|view| view.running.as_mut()) {
                running.refresh(wake.clone());
            }
        }
    }

    fn last_running(&self) -> Option<usize> {
        self.position_of(self.running.last()?)
    }

    pub(crate) fn running_since(&self) -> Option<Instant> {
        Some(self.passages[self.last_running()?].call()?.running.as_ref()?.since)
    }

    pub(crate) fn show_running(&self) -> Option<UiAction> {
        Some(TranscriptAction::ShowOutput(self.last_running()?).into())
    }

    fn finish_call(&mut self, result: &CallResult) {
        self.running.retain(|call| *call != result.call);
        if let Some(call) = self.position_of(&result.call).and_then(|position| self.call_mut(position)) {
            call.finish(result);
        }
    }

    /// A passage, by default the last call.
    pub(crate) fn toggle(&mut self, passage: Option<usize>) {
        let position = passage.or_else(|| self.passages.iter().rposition(|passage| passage.call().is_some()));
        if let Some(call) = position.and_then(|position| self.call_mut(position)) {
            call.is_open = !call.is_open;
            call.may_fold = false;
            self.scroller.hold();
        }
    }

    /// Newest first.
    pub(crate) fn matches(&self, wanted: &str) -> Vec<Match> {
        let Some(pattern) = lines::pattern(wanted) else { return Vec::new() };
        let in_passage = |(position, passage): (usize, &Passage)| {
            let (source, texts) = match passage {
                Passage::Prompt(said, _) => ("you", [said.as_str(), ""]),
                Passage::Markdown(block, _) => ("the agent", [block.as_str(), ""]),
                Passage::Call(call) => (call.title.as_str(), [call.output(), &call.title]),
                Passage::Plain(text)
                | Passage::Note(text)
                | Passage::Problem(text)
                | Passage::CutOff(text, _) => ("thumb", [text.as_str(), ""]),
            };
            let mut lines = texts.into_iter().flat_map(str::lines).map(str::trim);
            let (line, found) = lines.find_map(|line| Some((line, pattern.find(line)?)))?;
            let start = line.floor_char_boundary(found.start().saturating_sub(12));
            let excerpt =
                format!("{}{}", if start > 0 { "…" } else { "" }, text::headline(&line[start..], 120));
            let reveal = TranscriptAction::Reveal(position, wanted.to_owned()).into();
            Some(Match { excerpt, source: source.to_owned(), reveal })
        };
        self.passages.iter().enumerate().rev().filter_map(in_passage).take(MOST_MATCHES).collect()
    }

    fn render(&self, index: usize, columns: usize, app: &App) -> Vec<Row> {
        let theme = &app.theme;
        let marked =
            |mark, text: &str, style| wrap::paragraph(text, style, Span::styled(mark, style), columns);
        let linked = |lines, text: &str| {
            let mut rows = scroll::rows(lines, None);
            links::link_places(&mut rows, text);
            rows
        };
        let passage = &self.passages[index];
        let previous = index.checked_sub(1).map(|previous| &self.passages[previous]);
        let mut rows = match passage {
            Passage::Prompt(said, number) => {
                let said = text::clip(said, MAX_DETAIL_BYTES);
                let lines =
                    wrap::paragraph(&said, Style::new().bold(), Span::styled("› ", theme.accent), columns);
                let mut rows = scroll::rows(lines, number.map(|number| GoBack(number).into()).as_ref());
                links::link_places(&mut rows, &said);
                rows
            }
            Passage::Markdown(block, _) => {
                let mut rows = linked(markdown::render(block, columns, theme), block);
                if app.setup.has_browser {
                    addresses::link(&mut rows, block, columns, theme);
                }
                rows
            }
            Passage::Plain(said) => linked(wrap::prose(said, Style::new(), columns), said),
            Passage::Note(note) => scroll::rows(marked("· ", note, theme.dim), None),
            Passage::Problem(problem) => linked(marked("! ", problem, theme.error), problem),
            Passage::CutOff(what, state) => {
                let first = wrap::line(vec![wrap::span(&format!("! {what}"), theme.warning)], columns);
                scroll::rows([first].into_iter().chain(marked("  ", state, Style::new())), None)
            }
            Passage::Call(call) if call.may_fold && previous.and_then(look).is_some() => Vec::new(),
            Passage::Call(call) => {
                match self.passages[index..].iter().map_while(look).collect::<Vec<_>>()[..] {
                    [] | [_] => call.rows(index, columns, app),
                    ref looks => {
                        let unfold = TranscriptAction::Unfold(index..index + looks.len());
                        vec![Row::new(call::folded(looks, columns, theme), Some(unfold.into()))]
                    }
                }
            }
        };
        // A blank row parts a prompt, the work and the answer. The model's reason stays with the call after it.
        let has_gap = match (previous, passage) {
            (None, _) => false,
            (_, Passage::Prompt(..) | Passage::Markdown(_, true) | Passage::CutOff(..)) => true,
            (Some(Passage::Prompt(..)), _) | (Some(Passage::Call(_)), Passage::Markdown(..)) => true,
            _ => false,
        };
        rows.splice(..0, has_gap.then(|| Row::new(Line::default(), None)));
        rows
    }
}

/// The call, if it folds into one line with its like.
fn look(passage: &Passage) -> Option<&CallView> {
    passage.call().filter(|call| call.may_fold)
}

impl Pane for Transcript {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.scroller.forget(self.passages.len());
        self.scroller.window(self.passages.len() + 1, columns, height, |index| {
            match self.passages.get(index) {
                Some(_) => self.render(index, columns, app),
                None => {
                    let follows_prompt = matches!(self.passages.last(), Some(Passage::Prompt(..)));
                    let gap = (follows_prompt && !app.session.is_idle()).then(Line::default);
                    scroll::rows(gap.into_iter().chain(chrome::activity(app, columns)), None)
                }
            }
        })
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        next_steps::buttons(app)
    }

    fn submit(&self, _text: &str, _app: &App) -> Option<UiAction> {
        None
    }

    fn key(&self, key: KeyBinding, _app: &App) -> Option<UiAction> {
        let by = match key {
            KeyBinding::Left => -1,
            KeyBinding::Right => 1,
            _ => return None,
        };
        let is_pannable =
            |passage: &Passage| passage.call().is_some_and(|call| call.is_open && call.command.is_some());
        Some(TranscriptAction::Pan(self.passages.iter().rposition(is_pannable)?, by).into())
    }
}

/// Each names its passage.
#[derive(Debug, PartialEq)]
enum TranscriptAction {
    Toggle(usize),
    Unfold(std::ops::Range<usize>),
    Pan(usize, isize),
    ShowOutput(usize),
    /// With what was searched for.
    Reveal(usize, String),
}

impl PaneAction for TranscriptAction {
    fn run(&self, app: &mut App) {
        let transcript = &mut app.session.transcript;
        match self {
            Self::Toggle(position) => transcript.toggle(Some(*position)),
            Self::Unfold(positions) => {
                for position in positions.clone() {
                    if let Some(call) = transcript.call_mut(position) {
                        call.may_fold = false;
                    }
                }
                transcript.scroller.hold();
            }
            Self::Pan(position, by) => {
                if let Some(call) = transcript.call_mut(*position) {
                    call.pan(*by);
                }
            }
            Self::ShowOutput(position) => {
                let Some(call) = transcript.passages.get(*position).and_then(Passage::call) else { return };
                let title = call.title.clone();
                let saved = call.result.as_ref().and_then(|result| result.output.saved.clone());
                let pane = match &call.running {
                    Some(running) => OutputPane::following(&title, running.output.clone(), None),
                    None => OutputPane::new(&title, call.output().to_owned()),
                };
                app.push(pane);
                // The model was sent only a part.
                if let Some(path) = saved {
                    app.look_up(Query::File(path), move |app, answer| {
                        if let (Some(pane), Answer::File(whole)) = (app.overlay.pane::<OutputPane>(), answer)
                        {
                            pane.complete(&title, whole.text);
                        }
                    });
                }
            }
            Self::Reveal(position, wanted) => {
                transcript.scroller.go_to(*position);
                let is_in_output = transcript.call_mut(*position).is_some_and(|call| {
                    call.may_fold = false;
                    lines::pattern(wanted).is_some_and(|pattern| pattern.is_match(call.output()))
                });
                app.cover(if app.session.card.is_some() { Overlay::Transcript } else { Overlay::None });
                if is_in_output {
                    Self::ShowOutput(*position).run(app);
                    app.front().find(wanted).into_iter().for_each(|find| find.run(app));
                }
            }
        }
    }
}
