//! The full-screen front end. Only this module knows ratatui.
//!
//! `app` holds the state and does no I/O, `view` draws it, and this file connects both to the
//! terminal and the agent.

mod action;
mod app;
mod chrome;
mod composer;
mod display;
mod effects;
mod highlight;
mod input;
mod keymap;
mod layers;
mod link;
pub(crate) mod lobby;
mod markdown;
mod panes;
mod scroll;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod view;
mod wrap;

pub(crate) use input::Input;

use crate::agent::protocol::RunPolicy;
use crate::app::launch::Opened;
use crate::app::pocket::{Pocket, Report};
use crate::app::protocol::{Op, Update};
use crate::app::sessions;
use crate::base::error::Result;
use crate::clients::provider::table;
use crate::state::workspace::Install;
use crate::system::phone::Capability;
use crate::types::event::Event;
use crate::types::permission::Mode;
use app::{App, Run};
use display::Display;
use effects::World;
use input::Message;
use keymap::Keymap;
use std::time::{Duration, Instant};
use terminal::FullScreen;
use theme::Theme;

/// A stream is drawn at most this often; a key or a tap at once.
const STREAM_FRAME: Duration = Duration::from_millis(50);

/// How long leaving waits for the wake lock to go and the notification to follow.
const LAST_CALLS: Duration = Duration::from_millis(1200);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Exit {
    Quit(u8),
    /// With the mode that the user has chosen, and whether there is a session to come back to.
    OpenRepo {
        given: String,
        session: Option<String>,
        mode: Mode,
        had_session: bool,
    },
}

/// What the first screen has besides the session.
#[derive(Default)]
pub(crate) struct Greeting {
    pub(crate) picks_repo: bool,
    pub(crate) link: Option<crate::clients::github::Link>,
    pub(crate) notices: Vec<String>,
    pub(crate) attachments: Vec<Event>,
}

fn load_theme(name: Option<&str>, install: &Install) -> Result<Theme> {
    Theme::load(name, &install.dirs, std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
}

pub(crate) struct Settings {
    theme: Theme,
    keymap: Keymap,
}

impl Settings {
    pub(crate) fn load(install: &Install) -> Result<Self> {
        Ok(Self {
            theme: load_theme(install.config.theme.as_deref(), install)?,
            keymap: Keymap::load(install.config.keymap.as_deref(), &install.dirs)?,
        })
    }
}

/// The terminal in full-screen mode, and what it shows.
pub(crate) struct Screen {
    display: Display,
    _mode: FullScreen,
}

impl Screen {
    fn enter() -> Result<Self> {
        Ok(Self { display: Display::default(), _mode: FullScreen::enter()? })
    }
}

/// `screen` is the lobby's, if there was one.
pub(crate) fn run(
    opened: Opened,
    greeting: Greeting,
    screen: Option<Screen>,
    input: &mut Option<Input>,
) -> Result<Exit> {
    let (install, repo, store) =
        (opened.workspace.install.clone(), &opened.workspace.repo, &opened.workspace.store);
    let Settings { theme, keymap } = Settings::load(&install)?;
    let mut app = App::new(theme, keymap, repo.name(), opened.mode, Instant::now());
    app.providers = table::names(&install.config).into_iter().map(str::to_owned).collect();
    app.themes = theme::THEMES.names(&install.dirs);
    (app.history, app.attachments) = (store.prompts(&repo.key())?, greeting.attachments);
    app.composer.set(&store.draft(&repo.key())?, app.now);
    app.verdicts = store.review(&repo.key())?.unwrap_or_default();
    (app.voice.can_listen, app.voice.reads_aloud) =
        (Capability::Listen.is_present(), install.config.speech.enabled);
    app.open(&opened.journal.events);
    greeting.notices.iter().for_each(|notice| app.transcript.problem(notice));

    let input = Input::started(input)?;
    input.keep_only_the_users();

    let mut screen = screen.map_or_else(Screen::enter, Ok)?;
    let (root, flags, sender) = (repo.root.clone(), opened.model.flags().clone(), input.sender.clone());
    let session = opened.journal.session.clone();
    let reports = sender.clone();
    let pocket = Pocket::start(&opened, true, move |report| drop(reports.send(Message::Pocket(report))))?;
    pocket.touch();
    let agent = sessions::spawn(opened, RunPolicy::Interactive, move |update| {
        drop(sender.send(Message::Agent(update)))
    })?;
    let mut world =
        World { install, root, flags, agent: link::SessionLink::new(agent.remote.clone(), &session), pocket };
    world.describe_model(&mut app);
    if greeting.picks_repo {
        app.say("/repos");
    } else if let Some(link) = greeting.link {
        app.offer_link(link);
    } else if app.lacks_key && app.card.is_none() && greeting.notices.is_empty() {
        app.say("/provider");
    }
    if greeting.picks_repo || !app.draft().is_empty() || !app.shows_transcript() {
        app.distrust_keys_until(input::type_ahead_ends());
    }
    let exit = event_loop(&mut app, &mut world, &mut screen.display, input);
    drop(agent);
    world.pocket.hush.stop_current();
    world.pocket.close(LAST_CALLS);
    exit
}

fn event_loop(app: &mut App, world: &mut World, display: &mut Display, input: &mut Input) -> Result<Exit> {
    let (mut saved_draft, mut takes_taps) = (app.draft().to_owned(), false);
    let mut saved_verdicts = app.verdicts.clone();
    let (mut last_frame, mut next_frame) = (Instant::now(), Some(Instant::now()));
    let mut signal = None;
    loop {
        app.now = Instant::now();
        app.tend_voice();
        // Before the effects, one of which may be to leave.
        if app.draft() != saved_draft {
            saved_draft = app.draft().to_owned();
            world.agent.send(Op::SaveDraft(saved_draft.clone()));
        }
        if app.verdicts != saved_verdicts {
            saved_verdicts = app.verdicts.clone();
            world.agent.send(Op::SaveReview(serde_json::json!(saved_verdicts).to_string()));
        }
        while !app.effects.is_empty() {
            match world.perform(app.effects.remove(0), app) {
                Ok(Some(exit)) if signal.is_none() => return Ok(exit),
                Ok(_) => {}
                Err(error) => app.complain(&error.to_string()),
            }
        }
        // Only now, so that the keys which came with it are saved or sent.
        if let Some(signal) = signal {
            return Ok(Exit::Quit(input::exit_code(signal)));
        }
        app.now = Instant::now();
        // What the lobby showed as typed must not vanish for a frame.
        if next_frame.is_some_and(|due| due <= app.now) && !input.has_backlog() {
            app.keyboard_until.take_if(|until| *until <= app.now);
            if std::mem::replace(&mut takes_taps, app.keyboard_until.is_none()) != takes_taps {
                terminal::write(if takes_taps { terminal::TAPS_ON } else { terminal::TAPS_OFF });
            }
            if display.show(|buffer| view::draw(app, buffer)).is_err() {
                return Ok(Exit::Quit(129));
            }
            let countdown = matches!(app.run, Run::Offline { until, .. } if until > app.now)
                .then(|| app.now + Duration::from_millis(500));
            (last_frame, next_frame) = (app.now, countdown.into_iter().chain(app.keyboard_until).min());
        }
        for message in input.take(next_frame) {
            let due = match message {
                Message::Opened => continue,
                Message::Signal(received) => {
                    signal = Some(received);
                    break;
                }
                Message::Terminal(event, at) => {
                    // The keyboard comes and goes with the screen, so a resize is no sign of the user.
                    if matches!(event, crossterm::event::Event::Resize(..)) {
                        display.forget();
                    } else {
                        world.pocket.touch();
                    }
                    app.now = at;
                    app.input(event);
                    at
                }
                Message::Pocket(report) => {
                    if matches!(&report, Report::Heard { said: Ok(said), .. } if !said.is_empty()) {
                        world.pocket.touch();
                    }
                    app.now = Instant::now();
                    app.report(report);
                    last_frame
                }
                Message::Agent(update) if !world.agent.receive(&update) => continue,
                Message::Agent(update) => {
                    let can_wait = matches!(update.body, Update::Delta(_) | Update::Progress(_));
                    world.pocket.observe(&update);
                    app.update(update.body);
                    if can_wait { last_frame + STREAM_FRAME } else { last_frame }
                }
            };
            next_frame = Some(next_frame.map_or(due, |earlier| earlier.min(due)));
        }
    }
}
