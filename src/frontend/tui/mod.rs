//! The full-screen front end. Only this module knows ratatui.
//!
//! `App` is the state. `keys` and `updates` change it, `view` draws it, and `effects` does its I/O.

mod account;
mod action;
mod addresses;
mod app;
mod background;
mod browse;
mod buttons;
mod cells;
mod chrome;
mod commands;
mod commit;
mod composer;
mod controls;
mod dictation;
mod display;
mod effects;
mod event_loop;
mod going_back;
mod hand_edit;
mod handover;
mod highlight;
mod input;
mod keymap;
mod keys;
mod link;
mod links;
mod markdown;
mod menus;
mod next_steps;
mod outbox;
mod pages;
mod panes;
mod presets;
mod reflow;
mod scroll;
mod session;
mod shell;
pub(crate) mod startup;
mod submit;
mod tasks;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod type_ahead;
mod updates;
mod view;
mod voice;
mod watch;
mod worktree;
mod wrap;

pub(crate) use input::EventQueue;

use crate::agent::protocol::RunPolicy;
use crate::app::launch::Opened;
use crate::app::pocket::Pocket;
use crate::app::protocol::Op;
use crate::app::sessions;
use crate::base::error::Result;
use crate::clients::provider::table;
use crate::state::workspace::{Installation, Workspace};
use crate::system::phone::Capability;
use crate::types::command::Listing;
use crate::types::event::Event;
use app::App;
use display::Display;
use effects::EffectRunner;
use input::UiEvent;
use keymap::Keymap;
use link::SessionLink;
use session::SessionView;
use std::time::{Duration, Instant};
use terminal::FullScreen;
use theme::Theme;
use type_ahead::TypeAhead;

/// How long leaving waits for the wake lock to go and the notification to follow.
const LAST_CALLS: Duration = Duration::from_millis(1200);

/// What the first screen has besides the session.
#[derive(Default)]
pub(crate) struct Greeting {
    pub(crate) picks_repo: bool,
    pub(crate) link: Option<crate::clients::github::Link>,
    pub(crate) notices: Vec<String>,
    pub(crate) attachments: Vec<Event>,
    /// To add to the prompt.
    pub(crate) draft: Option<String>,
}

fn load_theme(name: Option<&str>, install: &Installation) -> Result<Theme> {
    Theme::load(name, &install.dirs, std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
}

pub(crate) struct Settings {
    theme: Theme,
    keymap: Keymap,
}

impl Settings {
    pub(crate) fn load(install: &Installation) -> Result<Self> {
        Ok(Self {
            theme: load_theme(install.config.theme.as_deref(), install)?,
            keymap: Keymap::load(install.config.keymap.as_deref(), &install.dirs)?,
        })
    }
}

/// The terminal in full-screen mode, and what it shows.
pub(crate) struct Terminal {
    display: Display,
    _mode: FullScreen,
}

impl Terminal {
    fn enter() -> Result<Self> {
        Ok(Self { display: Display::default(), _mode: FullScreen::enter()? })
    }
}

/// `screen` is that of `startup`, if it ran. Returns the exit code.
pub(crate) fn run(
    opened: Opened,
    greeting: Greeting,
    screen: Option<Terminal>,
    mut queue: Option<EventQueue>,
) -> Result<u8> {
    let mut app = restore(&opened)?;
    app.composer.attachments = greeting.attachments;
    if let Some(shared) = &greeting.draft {
        background::add_line(&mut app.composer.buffer, shared, app.now);
    }
    for notice in &greeting.notices {
        app.session.transcript.problem(notice);
    }
    let queue = EventQueue::started(&mut queue)?;
    let mut screen = screen.map_or_else(Terminal::enter, Ok)?;

    let reports = queue.sender.clone();
    let updates = queue.sender.clone();
    let pocket = Pocket::start(&opened, true, move |report| drop(reports.send(UiEvent::Pocket(report))))?;
    pocket.touch();
    let install = opened.workspace.install.clone();
    let session = opened.journal.session.clone();
    let sessions = sessions::spawn(opened, RunPolicy::Interactive, move |update| {
        drop(updates.send(UiEvent::Session(update)))
    })?;
    let link = SessionLink::new(sessions.remote.clone(), &session);
    let handover = handover::Handover::new(queue.sender.clone());
    let mut effects = EffectRunner { install, link, pocket, handover };
    effects.describe_model(&mut app);
    if greeting.draft.is_some() {
        effects.link.send(Op::SaveDraft(app.composer.draft().to_owned()), None);
    }

    if greeting.picks_repo {
        menus::list(&mut app, Listing::Repos);
    } else if let Some(link) = greeting.link {
        menus::link(&mut app, link);
    } else if app.setup.lacks_key && app.session.card.is_none() && greeting.notices.is_empty() {
        effects.show_providers(&mut app);
    }
    let unseen = app.composer.draft().to_owned();
    if greeting.picks_repo || !unseen.is_empty() || !app.shows_transcript() {
        app.type_ahead = Some(TypeAhead { until: input::type_ahead_ends(), unseen });
    }
    let exit = event_loop::run(&mut app, &mut effects, &mut screen.display, queue);
    drop(sessions);
    effects.pocket.stop.stop_current();
    effects.pocket.close(LAST_CALLS);
    Ok(exit)
}

/// The UI as the user left it in this repo and session.
fn restore(opened: &Opened) -> Result<App> {
    let Workspace { install, repo, store } = &opened.workspace;
    let Settings { theme, keymap } = Settings::load(install)?;
    let mut app = App::new(theme, keymap, repo.name(), opened.mode, Instant::now());
    app.setup.providers = table::names(&install.config).into_iter().map(str::to_owned).collect();
    app.setup.themes = theme::THEMES.names(&install.dirs);
    app.composer.history = store.prompts(&repo.key())?;
    app.setup.flags = opened.model.flags().clone();
    app.repo.root.clone_from(&repo.root);
    app.composer.buffer.set(&store.resume_draft(&opened.journal.session, &repo.key())?, app.now);
    app.repo.marks = store.review(&repo.key())?.unwrap_or_default();
    app.setup.has_browser = Capability::OpenUrl.is_present();
    app.voice.can_listen = Capability::Listen.is_present();
    app.voice.reads_aloud = install.config.speech.enabled;
    app.session = SessionView::open(opened.journal.log().0);
    Ok(app)
}
