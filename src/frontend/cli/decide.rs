//! `approve`, `deny`, and `press`, which a notification's button runs.

use super::args::{DecideArgs, Format};
use super::headless::{self, Reporter};
use crate::app::decide::{Delivery, deliver, gone, lacks_a_key, stop};
use crate::app::launch::{LaunchOptions, Opened};
use crate::app::pocket::notice;
use crate::app::protocol::Op;
use crate::base::error::{Error, Result};
use crate::state::journal::SessionChoice;
use crate::state::store::{ButtonAction, Store};
use crate::system::phone::{self, Notification, relaunch};
use crate::types::ending::Ending;
use crate::types::event::{Card, CardKind, Decision, Status};
use crate::types::settings::ModelChoice;
use std::time::Duration;

pub(super) fn approve(args: &DecideArgs, is_override: bool) -> u8 {
    decide(args, |card| match (&card.kind, &args.note) {
        (CardKind::Question(_), Some(answer)) => Ok(Decision::Answer(answer.clone())),
        (CardKind::Question(_), None) => {
            Err(Error::usage(format!("This is a question: {}", card.body)).hint("Answer it with --note."))
        }
        (CardKind::Override, _) if !is_override => {
            Err(Error::usage(card.warnings.join("\n")).hint("To go ahead all the same, add --override."))
        }
        _ => Ok(Decision::Approve),
    })
}

pub(super) fn deny(args: &DecideArgs) -> u8 {
    decide(args, |_| Ok(Decision::Deny(args.note.clone().unwrap_or_default())))
}

fn decide(args: &DecideArgs, choose: impl FnOnce(&Card) -> Result<Decision>) -> u8 {
    headless::report(args.format, |reporter| {
        super::refuse_inside_a_run("approve or deny")?;
        let (install, store) = super::open(&args.run.choice)?;
        let (session, ask) = store.ask(&args.id)?.ok_or_else(|| gone(&args.id))?;
        reporter.printer.session.clone_from(&session);
        let decision = choose(&ask.card)?;
        let launch = args.run.launch(None, SessionChoice::Named(session.clone()));
        match deliver(&store, &session, &ask.id, &decision)? {
            Delivery::Ours(journal) => {
                resume(launch.resume(install, store, journal)?, ask.id, decision, reporter)
            }
            Delivery::Over(ending) => Ok(ending),
        }
    })
}

fn resume(opened: Opened, ask: String, decision: Decision, reporter: &mut Reporter) -> Result<Ending> {
    // So that a second decision is told that it came too late.
    opened.workspace.store.post(&ask, &decision)?;
    headless::drive(opened, Op::Decide { ask, decision }, Duration::ZERO, reporter)
}

/// There is no terminal, so whatever goes wrong is said in a notification.
pub(super) fn press(token: &str) -> u8 {
    headless::report(Format { json: false }, |reporter| {
        super::refuse_under_a_receipt("press")?;
        let (install, store) = super::open(&ModelChoice::default())?;
        let (session, action) = store.button(token)?.ok_or_else(stale)?;
        let (ask, decision, had_token) = match action {
            ButtonAction::Decide { ask, .. } if store.ask(&ask)?.is_none() => return Err(stale()),
            ButtonAction::Decide { ask, decision, had_token } => (ask, decision, had_token),
            ButtonAction::Stop { turn } => {
                spend(&store, token)?;
                return stop(&store, &session, &turn);
            }
        };
        if install.config.notify.fingerprint && !matches!(decision, Decision::Deny(_)) {
            check_fingerprint()?;
        }
        spend(&store, token)?;
        let pressed = || {
            let opened = match deliver(&store, &session, &ask, &decision)? {
                Delivery::Ours(journal) => LaunchOptions::default().resume(install, store, journal)?,
                Delivery::Over(ending) => return Ok(ending),
            };
            if lacks_a_key(&opened, had_token)? {
                record_for_later(&opened, &ask, &decision)
            } else {
                resume(opened, ask, decision, reporter)
            }
        };
        pressed().inspect_err(|error| alert(&session, "The run cannot go on", error))
    })
}

fn stale() -> Error {
    Error::failed("That button is no longer good.").hint("`thumb inbox` lists what is waiting.")
}

fn spend(store: &Store, token: &str) -> Result<()> {
    if store.spend_button(token)? { Ok(()) } else { Err(stale()) }
}

fn check_fingerprint() -> Result<()> {
    // Not the session, so that the card's buttons stay for another try.
    const SUBJECT: &str = "fingerprint";
    phone::wait(async |cancel| phone::check_fingerprint("Approve the waiting call", cancel).await)
        .inspect_err(|error| alert(SUBJECT, "Nothing was approved", error))?;
    notice::dismiss(SUBJECT);
    Ok(())
}

/// Leaves the decision for the next thumb that is opened in its repo.
fn record_for_later(opened: &Opened, ask: &str, decision: &Decision) -> Result<Ending> {
    opened.workspace.store.post(ask, decision)?;
    let waits = Error::failed("Your decision is recorded. Open thumb to go on.")
        .hint("The key was only in its environment: `thumb login` stores one for next time.");
    alert(&opened.journal.session, &opened.workspace.repo.name(), &waits);
    Ok(Ending::new(Status::NeedsApproval, waits.to_string()))
}

fn alert(subject: &str, title: &str, error: &Error) {
    let buttons = vec![("Open".to_owned(), relaunch::open_terminal())];
    let notification =
        Notification { alerts: true, buttons, ..notice::about(subject, title, &error.to_string()) };
    // If this fails too, the error still goes to stderr.
    let _ = notice::post(&notification);
}
