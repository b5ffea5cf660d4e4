//! `approve` and `deny`.

use super::args::DecideArgs;
use super::headless::{self, Front};
use crate::app::decide::{Delivery, deliver, gone};
use crate::app::launch::Opened;
use crate::app::protocol::Op;
use crate::base::error::{Error, Result};
use crate::state::journal::SessionChoice;
use crate::types::ending::Ending;
use crate::types::event::{CardKind, Decision};
use std::time::Duration;

pub(super) enum Answer {
    Approve { is_override: bool },
    Deny,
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

pub(super) fn go_on(opened: Opened, ask: String, decision: Decision, front: &mut Front) -> Result<Ending> {
    // So that a second decision is told that it came too late.
    opened.workspace.store.post(&ask, &decision)?;
    headless::drive(opened, Op::Decide { ask, decision }, Duration::ZERO, front)
}
