//! What `thumb run` and the Rust API share: one thing said, one ending.

use super::{Answer, Op, Query, Task, Update};
use crate::base::error::Error;
use crate::tools::git::look;
use crate::types::command::{self, Said, Verb};
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};

/// The op for what was said, or at once the ending if it needs none.
pub(crate) fn op(said: &str, attachments: Vec<Event>) -> Result<Op, Ending> {
    let prompt = |text: &str| Task::Prompt { text: text.to_owned(), attachments };
    let (verb, words) = match command::parse(said) {
        Said::Prompt if said.trim().is_empty() => {
            return Err(Error::usage("The prompt is empty.").hint("Say what to do.").into());
        }
        // An unknown /name may be a skill's. If not, the agent refuses it.
        Said::Prompt | Said::Mistake(_) => return Ok(Op::Start(prompt(said))),
        Said::Phrase(verb, words) => (verb, words),
    };
    match verb {
        Verb::Status => Ok(Op::Query(Query::Status)),
        Verb::Log => Ok(Op::Query(Query::Log)),
        Verb::Diff => Ok(Op::Query(Query::Diff(None))),
        Verb::Context => Ok(Op::Query(Query::Context)),
        Verb::Checks => Ok(Op::Query(Query::Checks)),
        Verb::Plan if !words.is_empty() => Ok(Op::Planned(prompt(words))),
        Verb::Skill if !words.is_empty() => Ok(Op::Start(prompt(said))),
        Verb::Skill | Verb::Memory => Err(Error::usage("Here, run `thumb memory` or `thumb skills`.").into()),
        Verb::Stop => Err(Ending::new(Status::Done, "Nothing is running.")),
        Verb::Quit => Err(Ending::new(Status::Done, "")),
        Verb::Help => {
            let rows: Vec<String> =
                command::help().iter().map(|(name, about)| format!("{name:<11}{about}")).collect();
            Err(Ending::new(Status::Done, rows.join("\n")))
        }
        _ => Task::of(said, verb, words, &[]).map(Op::Start).ok_or_else(|| {
            Error::usage(format!("{} works only in the full-screen UI.", said.trim()))
                .hint("`thumb --help` lists the flags.")
                .into()
        }),
    }
}

/// `Err` if this update is the last.
pub(crate) fn ending_of(update: Update) -> Result<Update, Ending> {
    let text = match update {
        Update::Ended(ending) => return Err(ending),
        Update::Problem(error) | Update::Refused(_, error) => return Err(error.into()),
        Update::Answer(Answer::Text(text)) => text,
        Update::Answer(Answer::Diff(_, files)) => look::render(&files),
        Update::Answer(Answer::Checks(checks)) => crate::tools::github::looks::Check::report(&checks),
        other => return Ok(other),
    };
    Err(Ending::new(Status::Done, crate::base::secrets::redact(&text)))
}

pub(crate) fn crashed() -> Ending {
    Error::failed("thumb hit a bug and stopped.").hint("The session is saved: go on with --continue.").into()
}
