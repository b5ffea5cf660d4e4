//! The `web` tool: a page as text, or with Chromium a page to try out.

use super::automation::{self, prepare_action, required, timeout, unknown_action};
use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::automation::Surface;
use crate::clients::automation::action::{Direction, Key, ScreenAction};
use crate::clients::automation::browser::{self, Page};
use crate::clients::automation::driver::Driver;
use crate::clients::fetch;
use crate::system::config::Config;
use crate::types::event::{Card, Output};
use crate::types::permission::Risk;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

const ACTIONS: [&str; 9] =
    ["open", "observe", "read", "inspect", "act", "eval", "console", "capture", "finish"];

pub(super) struct Web;

impl Tool for Web {
    fn name(&self) -> &str {
        Page::TOOL
    }

    fn offer(&self, _: &Config) -> Offer {
        if browser::program().is_none() {
            let description = "Read a web page as text: https, or http on localhost.";
            let properties = json!({"url": of_type("string"), "offset": of_type("integer")});
            return Offer::to_model(self.name(), description, &["url"], properties);
        }
        Offer::to_model(
            self.name(),
            "`url` alone reads a page. In a browser, act once per `snapshot`: click `element`, type `text` or press `key`. \
             eval runs `text`. finish quotes `evidence`.",
            &[],
            json!({
                "url": of_type("string"),
                "action": {"type": "string", "enum": ACTIONS},
                "snapshot": of_type("string"),
                "element": of_type("integer"),
                "text": of_type("string"),
                "key": of_type("string"),
                "target": of_type("string"),
                "evidence": of_type("string"),
                "offset": of_type("integer"),
                "show": of_type("boolean"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        automation::title(self.name(), arguments)
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::External
    }

    /// The browser has one page, so only plain reads do.
    fn may_overlap(&self, arguments: &Value) -> bool {
        arguments["action"].is_null()
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(Page::TOOL, arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WebArgs {
    url: Option<String>,
    action: Option<String>,
    snapshot: Option<String>,
    element: Option<usize>,
    #[serde(alias = "expression", alias = "script", alias = "selector")]
    text: Option<String>,
    key: Option<String>,
    target: Option<String>,
    evidence: Option<String>,
    offset: Option<usize>,
    show: Option<bool>,
}

fn prepare(args: WebArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let offset = args.offset.unwrap_or(0);
    let name = match (args.action.as_deref(), &args.url) {
        (None | Some("fetch"), _) | (Some("read"), Some(_)) => {
            let url = fetch::parse(&required(args.url, "web", "`url`")?)?;
            return Ok(visit("Read a web page", &url.clone(), read_url(url, offset, scope)));
        }
        (Some(name), _) if !ACTIONS.contains(&name) && name != "wait" => {
            return Err(unknown_action(name, &ACTIONS));
        }
        (Some(_), _) if browser::program().is_none() => return Err(browser::missing()),
        (Some(name), _) => name,
    };
    let dirs = &scope.install.dirs;
    let browser = &scope.jobs.browser;
    let driver = Driver::resume(scope.events, dirs, scope.launcher, |seen| {
        let last_address = seen.and_then(|screen| screen.app.clone());
        Page { browser, dirs, launcher: scope.launcher, last_address }
    });
    let WebArgs { url, snapshot, element, text, key, target, evidence, show, .. } = args;
    Ok(match name {
        "open" => {
            let url = fetch::parse(&required(url, name, "`url`")?)?;
            visit("Open in the browser", &url.clone(), async move {
                let loaded = driver.surface.open(url.as_str()).await;
                driver.observe_after_load(loaded, timeout(None)).await
            })
        }
        "observe" | "wait" => Effect::look(driver.observe(timeout(None), false)),
        "read" => Effect::look(async move {
            excerpt(&driver.surface.address().await?, &driver.surface.read().await?, offset, scope)
        }),
        "inspect" => Effect::look(async move {
            let found = driver.surface.inspect(element, text.as_deref().unwrap_or("body")).await?;
            excerpt(&driver.surface.address().await?, &found, offset, scope)
        }),
        "console" => Effect::look(async move {
            match driver.surface.console().await?.as_str() {
                "" => Ok(Output::new("empty", "The console is empty.")),
                lines => excerpt("console", lines, offset, scope),
            }
        }),
        "capture" => Effect::look(driver.capture(show.unwrap_or(false))),
        "finish" => Effect::look(async move {
            let finished =
                driver.finish(snapshot.as_deref(), &evidence.unwrap_or_default(), target.as_deref()).await?;
            if !finished.is_failure {
                browser.close();
            }
            Ok(finished)
        }),
        _ => {
            let is_eval = name == "eval";
            let action = if is_eval {
                ScreenAction::Eval(required(text, name, "`text`")?)
            } else {
                page_action(element, text, key)?
            };
            if let (ScreenAction::Key(_), Some(number), Some(screen)) =
                (&action, element, driver.state.screen())
                && !screen.has_focus_on(number)
            {
                let cause = format!("A key goes to the focused field, which {number} is not.");
                return Err(Error::failed(cause).hint("Click it, or send `key` alone. The call did not run."));
            }
            // A script names no element, so it cannot mistake one snapshot's numbers for another's.
            let snapshot =
                snapshot.or_else(|| driver.state.snapshot_id().filter(|_| is_eval).map(str::to_owned));
            prepare_action(driver, action, snapshot.as_deref(), target.as_deref(), |address| Card {
                notes: vec![format!("On {}", text::headline(address, 200))],
                is_code: is_eval,
                ..Card::titled(if is_eval { "Run a script in the page" } else { "Use the page" })
            })
        }
    })
}

fn page_action(element: Option<usize>, text: Option<String>, key: Option<String>) -> Result<ScreenAction> {
    Ok(match (text, key.map(|key| key.to_lowercase())) {
        (Some(_), Some(_)) => return Err(Error::failed("act takes `text` or `key`, not both.")),
        (Some(text), None) => ScreenAction::Type { field: element, text },
        (None, Some(key)) => match key.strip_prefix("page").or_else(|| key.strip_prefix("scroll")) {
            Some(way) => ScreenAction::Swipe {
                within: element,
                direction: Direction::parse(way.trim_matches('_'))?.opposite(),
            },
            None => ScreenAction::Key(Key::parse(&key)?),
        },
        (None, None) => ScreenAction::Tap(required(element, "act", "`element`, `text` or `key`")?),
    })
}

/// It asks, since an address can carry data out. It changes nothing here, so it needs no receipt.
fn visit<'a>(title: &str, url: &Url, action: impl Future<Output = Result<Output>> + 'a) -> Effect<'a> {
    let card = Card { body: url.to_string(), is_code: true, ..Card::titled(title) };
    Effect::new(Risk::Act, card, "", action).without_receipt()
}

async fn read_url(url: Url, offset: usize, scope: Scope<'_>) -> Result<Output> {
    let page =
        scope.launcher.cancel.run_until_cancelled(fetch::get(url)).await.ok_or_else(Error::cancelled)??;
    if page.status.is_success() {
        return excerpt(page.url.as_str(), &page.text, offset, scope);
    }
    let excerpt = fetch::excerpt(page.url.as_str(), &page.text, 0, scope.output_limit.min(2000))?;
    Ok(Output::new(page.status.as_str(), format!("The server answered {}.\n{excerpt}", page.status))
        .failing())
}

fn excerpt(source: &str, found: &str, offset: usize, scope: Scope<'_>) -> Result<Output> {
    let size = text::count(found.lines().count(), "line");
    Ok(Output::new(size, fetch::excerpt(source, found, offset, scope.output_limit)?))
}
