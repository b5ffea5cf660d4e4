//! What `screen` and `web` share: an action becomes an effect only once the protocol admits it.

use super::effect::Effect;
use super::tool::first_text;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::automation::Surface;
use crate::clients::automation::action::ScreenAction;
use crate::clients::automation::driver::Driver;
use crate::types::event::Card;
use crate::types::permission::Risk;
use serde_json::Value;
use std::time::Duration;

const DEFAULT_WAIT_SECONDS: f64 = 3.0;
const MAX_WAIT_SECONDS: f64 = 60.0;

pub(super) fn title(tool: &str, arguments: &Value) -> String {
    let subject =
        format!("{} {}", first_text(arguments, &["action"]), first_text(arguments, &["url", "text", "key"]));
    format!("{tool} {}", subject.trim())
}

pub(super) fn required<T>(argument: Option<T>, action: &str, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::failed(format!("{action} needs {name}.")).hint("The call did not run."))
}

pub(super) fn unknown_action(action: &str, known: &[&str]) -> Error {
    Error::failed(format!("There is no action `{}`.", text::headline(action, 40)))
        .hint(text::choose_from(action, known))
}

pub(super) fn timeout(seconds: Option<f64>) -> Duration {
    Duration::from_secs_f64(seconds.unwrap_or(DEFAULT_WAIT_SECONDS).clamp(0.0, MAX_WAIT_SECONDS))
}

/// `card` words the approval from what will be done, and where.
pub(super) fn prepare_action<'a, S: Surface + 'a>(
    mut driver: Driver<'a, S>,
    action: ScreenAction,
    snapshot: Option<&str>,
    target: Option<&str>,
    card: impl FnOnce(&str) -> Card,
) -> Effect<'a> {
    let action = match driver.admit(action, snapshot, target) {
        Ok(action) => action,
        // A refusal is recorded like any result, since it spends the snapshot.
        Err(failure) => return Effect::look(async move { driver.fail(failure, None).await }),
    };
    let screen = driver.state.screen().cloned().unwrap_or_default();
    let mut card = Card { body: action.describe(&screen), ..card(screen.app_name()) };
    if let Some(target) = target {
        card.notes.push(format!("In answer to: {}", text::headline(target, 100)));
    }
    let exact = format!("{:?}{action:?}", driver.state.snapshot_id());
    Effect::new(Risk::Act, card, &exact, driver.act(action))
}
