//! What a tap, a key or a word can do.

use super::app::App;
use super::composer::ComposerMode;
use super::outbox::UiEffect;
use super::panes::Pane;
use super::{commands, menus, submit, voice};
use crate::app::pocket::PhoneRequest;
use crate::types::command::{Intent, QueryCommand, TaskCommand, UiCommand};
use std::any::Any;
use std::fmt::Debug;
use std::rc::Rc;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum UiAction {
    Command(Intent),
    Prompt(String),
    Pane(AnyPaneAction),
    Flash(String),
    Back,
    /// The card that waits behind a pane.
    ShowCard,
    More,
    Submit,
    NewLine,
    /// Offers the providers if there is no key yet.
    SetUp,
    Silence,
    Newest,
    PageDown,
    Complete(String),
    /// A row of the composer.
    Compose(usize),
    DropAttachments,
    /// In the phone's browser.
    Open(reqwest::Url),
}

impl UiAction {
    pub(super) fn run(self, app: &mut App) {
        match self {
            Self::Command(intent) => commands::run(app, intent),
            Self::Prompt(text) => commands::prompt(app, &text),
            Self::Pane(pane) => pane.action.run(app),
            Self::Flash(line) => app.flash(&line),
            Self::Back if matches!(app.composer.mode, ComposerMode::Field(_)) => app.close_field(),
            Self::Back => app.back(),
            Self::ShowCard => app.make_way(),
            Self::NewLine => _ = app.composer.buffer.insert("\n", app.now),
            Self::More => menus::all_commands(app),
            Self::Submit => submit::submit(app),
            Self::SetUp if app.setup.lacks_key => app.outbox.push(UiEffect::ShowProviders),
            Self::SetUp => {}
            Self::Silence => voice::silence(app),
            Self::Newest => app.session.transcript.scroller().go_to_end(),
            Self::PageDown => app.front_mut().scroller().page(1),
            Self::Complete(word) => app.composer.buffer.replace_word(&format!("{word} "), app.now),
            Self::Compose(_) => app.controls.ask_for_keyboard(app.now),
            Self::DropAttachments => app.composer.attachments.clear(),
            Self::Open(url) => app.outbox.push(UiEffect::Phone(PhoneRequest::Open(url))),
        }
    }

    /// Whether a tap on it now was probably meant for what stood there a moment ago, and would do harm.
    pub(super) fn is_too_soon(&self, app: &App) -> bool {
        match self {
            Self::Command(Intent::Task(TaskCommand::Undo) | Intent::Skill(_)) => app.has_just_changed(),
            // It stands where a pane has Back.
            Self::Command(Intent::Stop) => app.controls.went_back.is_some_and(|at| app.is_recent(at)),
            Self::Pane(pane) => pane.action.is_too_soon(app),
            _ => false,
        }
    }
}

/// An action that a pane defines for itself, in its own module.
pub(super) trait PaneAction: Any + Debug {
    fn run(&self, app: &mut App);

    /// See `UiAction::is_too_soon`.
    fn is_too_soon(&self, _app: &App) -> bool {
        false
    }
}

/// A `PaneAction` of whichever type, which can still be compared.
#[derive(Debug, Clone)]
pub(super) struct AnyPaneAction {
    action: Rc<dyn PaneAction>,
    equals: fn(&dyn Any, &dyn Any) -> bool,
}

impl PartialEq for AnyPaneAction {
    fn eq(&self, other: &Self) -> bool {
        (self.equals)(&*self.action, &*other.action)
    }
}

impl<A: PaneAction + PartialEq> From<A> for UiAction {
    fn from(action: A) -> Self {
        let equals = |a: &dyn Any, b: &dyn Any| a.downcast_ref::<A>() == b.downcast_ref::<A>();
        Self::Pane(AnyPaneAction { action: Rc::new(action), equals })
    }
}

impl From<Intent> for UiAction {
    fn from(intent: Intent) -> Self {
        Self::Command(intent)
    }
}

impl From<TaskCommand> for UiAction {
    fn from(command: TaskCommand) -> Self {
        Self::Command(Intent::Task(command))
    }
}

impl From<QueryCommand> for UiAction {
    fn from(command: QueryCommand) -> Self {
        Self::Command(Intent::Query(command))
    }
}

impl From<UiCommand> for UiAction {
    fn from(command: UiCommand) -> Self {
        Self::Command(Intent::Ui(command))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Button {
    pub(super) label: String,
    pub(super) action: UiAction,
    /// Which of the row's four places it has, from 0.
    pub(super) slot: Option<usize>,
    /// It is the likely next step, and has the accent colour.
    pub(super) is_next: bool,
}

impl Button {
    pub(super) fn at(self, slot: usize) -> Self {
        Self { slot: Some(slot), ..self }
    }

    /// The next step always comes first.
    pub(super) fn next(self) -> Self {
        Self { is_next: true, ..self.at(0) }
    }
}

pub(super) fn button(label: impl Into<String>, action: impl Into<UiAction>) -> Button {
    Button { label: label.into(), action: action.into(), slot: None, is_next: false }
}

pub(super) fn back() -> Button {
    button("Back", UiAction::Back).at(3)
}

/// The buttons whose condition holds.
pub(super) fn offered(buttons: impl IntoIterator<Item = (bool, Button)>) -> Vec<Button> {
    buttons.into_iter().filter_map(|(is_offered, button)| is_offered.then_some(button)).collect()
}
