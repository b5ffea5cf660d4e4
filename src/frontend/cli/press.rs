//! `press`: a tap on a notification's button. There is no terminal, so whatever goes wrong is said in a
//! notification.

use super::args::Format;
use super::decide::go_on;
use super::headless;
use crate::app::decide::{self, Delivery};
use crate::app::launch::{LaunchOptions, Opened};
use crate::app::pocket::notice;
use crate::base::error::{Error, Result};
use crate::clients::git::history;
use crate::state::schedule;
use crate::state::store::{Press, Store};
use crate::state::workspace::Workspace;
use crate::system::phone::{self, Notification, entry};
use crate::tools::git;
use crate::types::ending::Ending;
use crate::types::event::{Decision, Status};
use crate::types::log::Log;
use crate::types::settings::ModelChoice;

pub(super) fn press(token: &str) -> u8 {
    headless::report(Format { json: false }, |front| {
        super::refuse_under_a_receipt("press")?;
        let (install, store) = super::open(&ModelChoice::default())?;
        let (session, press) = store.button(token)?.ok_or_else(stale)?;
        let (ask, decision, had_token) = match press {
            Press::Decide { ask, .. } if store.ask(&ask)?.is_none() => return Err(stale()),
            Press::Decide { ask, decision, had_token } => (ask, decision, had_token),
            Press::Stop { turn } => return spend(&store, token).and_then(|()| stop(&store, &session, &turn)),
        };
        if install.config.notify.fingerprint && !matches!(decision, Decision::Deny(_)) {
            check_fingerprint()?;
        }
        spend(&store, token)?;
        let pressed = || {
            let opened = match decide::deliver(&store, &session, &ask, &decision)? {
                Delivery::Ours(journal) => LaunchOptions::default().resume(install, store, journal)?,
                Delivery::Over(ending) => return Ok(ending),
            };
            if lacks_a_key(&opened, had_token)? {
                record(&opened, &ask, &decision)
            } else {
                go_on(opened, ask, decision, front)
            }
        };
        pressed().inspect_err(|error| tell(&session, "The run cannot go on", error))
    })
}

fn stale() -> Error {
    Error::failed("That button is no longer good.").hint("`thumb inbox` lists what is waiting.")
}

fn spend(store: &Store, token: &str) -> Result<()> {
    if store.spend_button(token)? { Ok(()) } else { Err(stale()) }
}

fn stop(store: &Store, session: &str, turn: &str) -> Result<Ending> {
    let was_paused = schedule::is_paused(store, session)?;
    store.post_stop(session, turn)?;
    if was_paused {
        // No process has the run, so none would take back the word that it goes on.
        notice::dismiss(session);
    }
    Ok(Ending::new(Status::Done, "Stopping."))
}

fn check_fingerprint() -> Result<()> {
    // Not the session, so that the card's buttons stay for another try.
    const SUBJECT: &str = "fingerprint";
    phone::wait(async |cancel| phone::check_fingerprint("Approve the waiting call", cancel).await)
        .inspect_err(|error| tell(SUBJECT, "Nothing was approved", error))?;
    notice::dismiss(SUBJECT);
    Ok(())
}

fn lacks_a_key(opened: &Opened, had_token: bool) -> Result<bool> {
    let Workspace { install, repo, .. } = &opened.workspace;
    let open = Log(&opened.journal.events).unanswered();
    let lacks_model_key = opened.model.check().is_err();
    let url = repo.git()?.and_then(|git| history::default_remote_url(&git));
    let is_on_github = url.is_some_and(|url| install.github.serves(&url));
    let needs_token = had_token && is_on_github && open.iter().any(|open| git::may_use_remote(&open.call));
    Ok((lacks_model_key && open.iter().any(|open| !open.by_user))
        || (needs_token && install.github.own_token()?.is_none()))
}

/// Leaves the decision for the next thumb that is opened in its repo.
fn record(opened: &Opened, ask: &str, decision: &Decision) -> Result<Ending> {
    opened.workspace.store.post(ask, decision)?;
    let waits = Error::failed("Your decision is recorded. Open thumb to go on.")
        .hint("The key was only in its environment: `thumb login` stores one for next time.");
    tell(&opened.journal.session, &opened.workspace.repo.name(), &waits);
    Ok(Ending::new(Status::NeedsApproval, waits.to_string()))
}

fn tell(subject: &str, title: &str, error: &Error) {
    let buttons = vec![("Open".to_owned(), entry::open_terminal())];
    let notification =
        Notification { alerts: true, buttons, ..notice::about(subject, title, &error.to_string()) };
    // If this fails too, the error still goes to stderr.
    let _ = notice::post(&notification);
}
