//! Whether a screen shows the evidence that `finish` quotes.

use super::fingerprint::{short_digest, without_time};
use super::preconditions::check_readiness;
use super::screen::{Element, Indicator, Screen};
use super::state::DriverState;
use super::{FailureLabel, StepFailure, Surface, words};
use serde::{Deserialize, Serialize};

/// The last tap or text that changed nothing. It stops `finish` until one works; a swipe or a reload will not do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct DeadInput {
    /// Nothing has worked since.
    is_open: bool,
    /// What was on the screen then, and so cannot show that anything worked.
    shown: Vec<String>,
    /// The code has changed since, so an action that works clears `shown` too.
    is_retry: bool,
}

fn digest_of(element: &Element) -> String {
    let is_set = ["on", "selected"].map(|state| element.is(state));
    short_digest(&format!("{}{}{is_set:?}", without_time(&element.label), element.value))
}

impl DeadInput {
    pub(super) fn on(screen: &Screen) -> Self {
        Self { is_open: true, shown: screen.elements.iter().map(digest_of).collect(), is_retry: false }
    }

    pub(super) fn allow_retry(&mut self) {
        self.is_open = false;
        self.is_retry = true;
    }

    pub(super) fn note_progress(&mut self) {
        self.is_open = false;
        if self.is_retry {
            self.shown.clear();
        }
    }
}

/// A field may space or punctuate what it is given.
pub(super) fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).take(100).collect()
}

pub(super) fn holds(field: &Element, typed: &str) -> bool {
    let value = field.value.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    field.takes_text() && !typed.is_empty() && value.contains(typed)
}

/// The element that shows `evidence`.
pub(super) fn find<'a, S: Surface>(
    state: &DriverState,
    screen: &'a Screen,
    evidence: &str,
    target: Option<&str>,
) -> Result<&'a Element, StepFailure> {
    let refuse = |cause: &str| FailureLabel::FalseSuccess.because(format!("Not finished. {cause}"));
    check_readiness::<S>(screen, target).map_err(|failure| refuse(&failure.message))?;
    if screen.has(Indicator::Crash) {
        return Err(refuse("The app has crashed or hangs.\nDiagnose shows why."));
    } else if state.dead_input.is_open {
        return Err(refuse(
            "An action changed nothing, and none has worked since.\nTell the user that it does not work.",
        ));
    } else if let Some(opened) = state.opened.as_deref()
        && screen.app.as_deref().is_some_and(|app| app != opened && target != Some(app))
    {
        let app = screen.app_name();
        return Err(FailureLabel::WrongPage.because(format!(
            "Not finished. This is {app}, and the task was in {opened}.\nIf the task ends here, give {app} as `target`."
        )));
    }
    let mut cause =
        "`evidence` is not on the screen.\nQuote an element's text exactly, or tell the user what failed.";
    for (element, rest) in screen.showing(evidence) {
        cause = if words::mentions_failure(&rest) {
            "The words around `evidence` may deny it.\nQuote the whole line, or tell the user what failed."
        } else if state.typed.iter().any(|typed| holds(element, typed)) {
            "That field holds what you typed.\nQuote what the app made of it."
        } else if state.dead_input.shown.contains(&digest_of(element)) {
            "`evidence` was there already when an action changed nothing.\nQuote something new, or tell the user what failed."
        } else {
            return Ok(element);
        };
    }
    Err(refuse(cause))
}
