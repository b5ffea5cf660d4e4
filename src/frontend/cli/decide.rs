//! `approve` and `deny`: getting a decision to its run, wherever that is.

use super::args::DecideArgs;
use super::headless::{self, Front};
use crate::agent::Op;
use crate::app::launch::Opened;
use crate::app::pocket::notice;
use crate::base::error::{Error, Result};
use crate::state::journal::{Journal, SessionChoice};
use crate::state::store::Store;
use crate::types::ending::Ending;
use crate::types::event::{CardKind, Decision, Event, Status};
use crate::types::log::Log;
use std::time::{Duration, Instant};

/// How long a thumb that has the session may take to hear of a decision.
const HANDOVER: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
const NOT_RUN: &str = "It did not run: it had changed, or its run was stopped.";
const TOO_LATE: &str = "That call has just been decided elsewhere.";

pub(super) enum Answer {
    Approve { is_override: bool },
    Deny,
}

pub(super) fn gone(id: &str) -> Error {
    Error::failed(format!("No call `{id}` is waiting.")).hint("`thumb inbox` lists those that are.")
}

pub(super) fn decide(args: &DecideArgs, answer: Answer) -> u8 {
    headless::report(args.format, |front| {
        super::refuse_inside_a_run("approve or deny")?;
        let (install, store) = super::open(&args.run.choice)?;
        let (session, ask) = store.ask(&args.id)?.ok_or_else(|| gone(&args.id))?;
        front.printer.session.clone_from(&session);
        let decision = match (answer, &ask.card.kind, args.note.clone()) {
            (Answer::Deny, _, note) => Decision::Deny(note.unwrap_or_default()),
            (_, CardKind::Question(_), Some(answer)) => Decision::Answer(answer),
            (_, CardKind::Question(_), None) => {
                return Err(Error::usage(format!("This is a question: {}", ask.card.body))
                    .hint("Answer it with --note."));
            }
            (Answer::Approve { is_override: false }, CardKind::Override, _) => {
                return Err(Error::usage(ask.card.warnings.join("\n"))
                    .hint("To go ahead all the same, add --override."));
            }
            _ => Decision::Approve,
        };
        let launch = args.run.launch(None, SessionChoice::Named(session.clone()));
        match deliver(&store, &session, &ask.id, &decision)? {
            Delivery::Ours(journal) => {
                go_on(launch.resume(install, store, journal)?, ask.id, decision, front)
            }
            Delivery::Over(ending) => Ok(ending),
        }
    })
}

pub(super) enum Delivery {
    /// The session was free, and it is for this process to go on with it.
    Ours(Journal),
    Over(Ending),
}

/// Takes the card's session if it is free. Otherwise the decision goes to the thumb that has it.
pub(super) fn deliver(store: &Store, session: &str, ask: &str, decision: &Decision) -> Result<Delivery> {
    let repo = store.session(session)?.ok_or_else(|| gone(ask))?.repo;
    let (started, mut is_posted) = (Instant::now(), false);
    while store.ask(ask)?.is_some() {
        if let Some(journal) = Journal::try_open(store, session, &repo)? {
            if Log(&journal.events).waiting().is_some_and(|waiting| waiting.id == ask) {
                return match is_repo_gone(&journal, decision) {
                    true => drop_card(journal, store).map(Delivery::Over),
                    false => Ok(Delivery::Ours(journal)),
                };
            }
        } else if !is_posted {
            is_posted = store.post(ask, decision)?;
            if !is_posted {
                return Err(Error::failed(TOO_LATE));
            }
        } else if started.elapsed() > HANDOVER {
            let text = "Your decision is recorded, but the thumb that has this session has not taken it up.\n\
                        Go to that thumb, or end it and run this again.";
            return Ok(Delivery::Over(Ending::new(Status::NeedsApproval, text)));
        }
        std::thread::sleep(POLL);
    }
    if is_posted { fate(store, session, ask, decision).map(Delivery::Over) } else { Err(gone(ask)) }
}

/// How a decision fared in the thumb that had the session.
fn fate(store: &Store, session: &str, ask: &str, decision: &Decision) -> Result<Ending> {
    let started = Instant::now();
    loop {
        let events = store.events(session)?.into_iter().map(|(_, event)| event);
        match logged_fate(events, ask, decision) {
            Some(ending) => return Ok(ending),
            None if started.elapsed() > HANDOVER => return Ok(Ending::new(Status::Failed, NOT_RUN)),
            None => std::thread::sleep(POLL),
        }
    }
}

/// `None` while the card has been withdrawn and the log does not yet say what takes its place.
fn logged_fate(mut events: impl Iterator<Item = Event>, ask: &str, decision: &Decision) -> Option<Ending> {
    let taken = events.find_map(|event| match event {
        Event::Decided { ask: decided, decision } if decided == ask => Some(decision),
        _ => None,
    });
    match taken {
        Some(taken) if std::mem::discriminant(&taken) == std::mem::discriminant(decision) => {
            Some(Ending::new(Status::Done, "The run goes on in the thumb that was waiting."))
        }
        Some(Decision::Withdrawn) => events.find_map(|event| match event {
            Event::Asked(afresh) => Some(Ending::new(
                Status::NeedsApproval,
                format!(
                    "It did not run: the card had changed or expired.\nSee the new one with `thumb inbox {}`.",
                    afresh.id
                ),
            )),
            Event::Result(_) | Event::RunEnded { .. } => Some(Ending::new(Status::Failed, NOT_RUN)),
            _ => None,
        }),
        _ => Some(Ending::new(Status::Failed, TOO_LATE)),
    }
}

/// A denial has no run to go on with once the repo is gone, but must still clear the card.
fn is_repo_gone(journal: &Journal, decision: &Decision) -> bool {
    matches!(decision, Decision::Deny(_)) && !std::path::Path::new(&journal.repo).is_dir()
}

fn drop_card(mut journal: Journal, store: &Store) -> Result<Ending> {
    let why = format!("{} is gone, so the call and its run were dropped.", journal.repo);
    journal.drop_card(store, &why)?;
    notice::dismiss(&journal.session);
    Ok(Ending::new(Status::Done, why))
}

pub(super) fn go_on(opened: Opened, ask: String, decision: Decision, front: &mut Front) -> Result<Ending> {
    // So that a second decision is told that it came too late.
    opened.workspace.store.post(&ask, &decision)?;
    headless::drive(opened, Op::Decide { ask, decision }, front)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::event::Ask;

    #[test]
    fn a_withdrawn_card_has_no_fate_until_the_log_says_what_follows() {
        let after_withdrawal = |next: Option<Event>| {
            let withdrawn = Event::Decided { ask: "old".into(), decision: Decision::Withdrawn };
            let events = [Event::Asked(Ask::default()), withdrawn].into_iter().chain(next);
            logged_fate(events, "old", &Decision::Approve).map(|ending| ending.status)
        };
        let stopped = Event::RunEnded { status: Status::Cancelled, text: String::new(), is_paused: false };
        assert_eq!(after_withdrawal(None), None);
        assert_eq!(after_withdrawal(Some(Event::Asked(Ask::default()))), Some(Status::NeedsApproval));
        assert_eq!(after_withdrawal(Some(stopped)), Some(Status::Failed));
    }
}
