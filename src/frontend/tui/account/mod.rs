//! From no account to a model that answers.

mod needs;

use super::action::PaneAction;
use super::app::App;
use super::outbox::UiEffect;
use super::panes::key::KeyPane;
use super::panes::picker::{Picker, choice};
use super::panes::sign_in::SignInPane;
use crate::app::pocket::PhoneRequest;
use crate::app::protocol::{AccountOp, AccountUpdate, Op};
use crate::clients::github;
use crate::clients::provider::table;
use crate::clients::sign_in::{chatgpt, openrouter};
use crate::types::command::UiCommand;
use crate::types::settings::LOCAL;

/// `ready` are those that have a key or a sign-in.
pub(super) fn show_providers(app: &mut App, ready: &[String]) {
    let using = |name: &str| UiCommand::UseProvider(name.to_owned());
    let is_ready = |name: &str| ready.iter().any(|one| one == name);
    let mut choices: Vec<_> = ready.iter().map(|name| choice(name, "ready", using(name))).collect();
    if !is_ready(chatgpt::NAME) {
        choices.push(choice("Continue with ChatGPT", "plan", using(chatgpt::NAME)));
    }
    if !is_ready(openrouter::NAME) {
        choices.push(choice(
            "Sign in to OpenRouter",
            "credit",
            UiCommand::SignIn(openrouter::NAME.to_owned()),
        ));
    }
    let others = app.setup.providers.iter().filter(|name| !is_ready(name) && *name != chatgpt::NAME);
    let on_device = choices.len() + 1;
    choices.extend(others.map(|name| {
        let needs_key = table::row(name).is_some_and(|row| row.key_page.is_some());
        let label = if name == "anthropic" { "anthropic (Claude)" } else { name };
        choice(label, if needs_key { "API key" } else { "your server" }, using(name))
    }));
    choices.insert(on_device.min(choices.len()), choice("on-device", "no account", using(LOCAL)));
    let mut picker = Picker::new("Pick a provider", choices);
    picker.intro = "Tap one, or paste an API key.";
    picker.on_key = Some(|key| looks_like_a_key(key).then(|| UseKey(table::issuer_of(key)).into()));
    app.show(picker);
}

fn looks_like_a_key(text: &str) -> bool {
    text.len() >= 24
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_\"'".contains(&byte))
        && text.contains(char::is_numeric)
}

/// The composer's text is a key: of this provider, if its start tells.
#[derive(Debug, PartialEq)]
struct UseKey(Option<&'static str>);

impl PaneAction for UseKey {
    fn run(&self, app: &mut App) {
        let key = app.composer.take();
        app.close();
        let of = |provider: &'static str| StoreKey { provider, key: key.clone() };
        match self.0 {
            Some(provider) => of(provider).run(app),
            None => {
                let hosted = table::PROVIDERS.iter().filter(|row| row.key_page.is_some());
                app.show(Picker::new(
                    "Whose key is it?",
                    hosted.map(|row| choice(row.name, "", of(row.name))),
                ));
            }
        }
    }
}

#[derive(Debug, PartialEq)]
struct StoreKey {
    provider: &'static str,
    key: String,
}

impl PaneAction for StoreKey {
    fn run(&self, app: &mut App) {
        let name = self.provider.to_owned();
        app.setup.wanted_provider = Some(name.clone());
        app.outbox.push(UiEffect::AskForKey(name.clone(), None));
        app.outbox.send(Op::Account(AccountOp::StoreKey { name, key: self.key.clone(), need: None }));
        app.flash("Checking it…");
    }
}

pub(super) fn show_logins(app: &mut App) {
    let names = [github::NAME].into_iter().chain(app.setup.providers.iter().map(String::as_str));
    app.show(Picker::new("Log in to", names.map(|name| choice(name, "", UiCommand::Login(name.into())))));
}

pub(super) fn log_in(app: &mut App, name: String) {
    if name == chatgpt::NAME { sign_in(app, name) } else { app.outbox.push(UiEffect::AskForKey(name, None)) }
}

pub(super) fn sign_in(app: &mut App, name: String) {
    app.setup.wanted_provider = Some(name.clone());
    app.outbox.send(Op::Account(AccountOp::SignIn(name)));
}

pub(super) fn handle(app: &mut App, update: AccountUpdate) {
    match update {
        AccountUpdate::Needs(request) => needs::ask(app, request),
        AccountUpdate::Page { name, page, paste } => {
            if app.setup.has_browser {
                app.outbox.push(UiEffect::Phone(PhoneRequest::Open(page.clone())));
            }
            app.show(SignInPane::new(&name, page, paste, app.setup.has_browser));
        }
        AccountUpdate::Ready { name, note } => {
            app.flash = None;
            if app.overlay.pane::<KeyPane>().is_some() || app.overlay.pane::<SignInPane>().is_some() {
                app.close();
            }
            app.session.transcript.note(&note);
            app.outbox.push(UiEffect::KeyStored(name));
        }
        AccountUpdate::Failed(error) => {
            app.flash = None;
            if app.overlay.pane::<SignInPane>().is_some() {
                app.close();
            }
            app.complain(&error.to_string());
        }
    }
}
