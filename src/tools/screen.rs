//! The `screen` tool: the phone's own display.

use super::automation::{self, prepare_action, required, timeout, unknown_action};
use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, of_type, parse};
use crate::base::error::{Error, Result};
use crate::clients::automation::Surface;
use crate::clients::automation::action::{Direction, Key, ScreenAction};
use crate::clients::automation::android::Phone;
use crate::clients::automation::driver::Driver;
use crate::system::config::Config;
use crate::types::event::{Card, CardKind, Output};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

const ACTIONS: [&str; 10] =
    ["observe", "tap", "type", "swipe", "key", "open", "wait", "finish", "diagnose", "coach"];

pub(super) struct ScreenTool;

impl Tool for ScreenTool {
    fn name(&self) -> &str {
        Phone::TOOL
    }

    fn offer(&self, config: &Config) -> Offer {
        if !config.screen.enabled {
            let off = Error::failed("The screen tool is off.");
            return Offer::Off(
                off.hint("The user can set screen.enabled = true in config.toml, then run `thumb doctor`."),
            );
        }
        Offer::to_model(
            self.name(),
            "Use the phone's screen: observe, one action on that `snapshot`, observe. `text` is what to type, a swipe's direction, \
             a key, a package or URL to open, or a step to coach the user through. x, y: pixels of the `screenshot`. \
             `target` quotes a dialog that you mean to answer. finish quotes `evidence` on screen. diagnose shows crashes.",
            &["action"],
            json!({
                "action": {"type": "string", "enum": ACTIONS},
                "snapshot": of_type("string"),
                "element": of_type("integer"),
                "x": of_type("integer"),
                "y": of_type("integer"),
                "text": of_type("string"),
                "target": of_type("string"),
                "evidence": of_type("string"),
                "screenshot": of_type("boolean"),
                "seconds": of_type("integer"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        automation::title(self.name(), arguments)
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::External
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(Phone::TOOL, arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScreenArgs {
    action: String,
    snapshot: Option<String>,
    element: Option<usize>,
    x: Option<i32>,
    y: Option<i32>,
    // Models reach for these names, and there is no doubt what they mean.
    #[serde(alias = "direction", alias = "key", alias = "package", alias = "url")]
    text: Option<String>,
    target: Option<String>,
    evidence: Option<String>,
    screenshot: Option<bool>,
    seconds: Option<f64>,
}

fn prepare(args: ScreenArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let ScreenArgs { action: name, snapshot, element, x, y, text, target, evidence, screenshot, seconds } =
        args;
    let driver =
        Driver::resume(scope.events, &scope.install.dirs, scope.launcher, |_| Phone::new(scope.launcher));
    let text = required(text.filter(|text| !text.is_empty()), &name, "`text`");
    let wants_picture = screenshot.unwrap_or(name == "screenshot");
    let action = match name.as_str() {
        "observe" | "screenshot" => return Ok(Effect::look(driver.observe(Duration::ZERO, wants_picture))),
        "wait" => return Ok(Effect::look(driver.wait(timeout(seconds), wants_picture))),
        "diagnose" => return Ok(Effect::look(driver.diagnose())),
        "coach" | "handover" => return Ok(coach(text?)),
        "finish" => {
            let evidence = evidence.unwrap_or_default();
            return Ok(Effect::look(async move {
                driver.finish(snapshot.as_deref(), &evidence, target.as_deref()).await
            }));
        }
        "tap" => {
            let point = x.zip(y).map(|(x, y)| ScreenAction::TapAt(x, y));
            required(element.map(ScreenAction::Tap).or(point), "tap", "`element`, or `x` and `y`")?
        }
        "type" => ScreenAction::Type { field: element, text: text? },
        "swipe" => ScreenAction::Swipe { within: element, direction: Direction::parse(&text?)? },
        "key" => ScreenAction::Key(Key::parse(&text?)?),
        "open" => ScreenAction::Open(text?.trim().to_owned()),
        _ => return Err(unknown_action(&name, &ACTIONS)),
    };
    let is_opening = matches!(action, ScreenAction::Open(_));
    Ok(prepare_action(driver, action, snapshot.as_deref(), target.as_deref(), |app| Card {
        notes: if is_opening {
            Vec::new()
        } else {
            vec![format!("In {app}. If you approve here, switch back to it.")]
        },
        is_code: name == "type",
        ..Card::titled("Use the screen")
    }))
}

/// A question, so that it notifies, speaks and waits in every mode. The next observe verifies the step.
fn coach<'a>(step: String) -> Effect<'a> {
    let choices = ["Done", "I can't"].map(str::to_owned).into();
    let card =
        Card { kind: CardKind::Question(choices), body: step, ..Card::titled("Your turn on the screen") };
    let done = Output::new("done", "The user says that it is done. Observe to verify it.");
    Effect::question(card, done)
}
