//! From what the user said to an op and, where nobody is watching, to one ending.

use super::protocol::{Answer, Envelope, Op, Query, RequestId, Update};
use crate::agent::task::Task;
use crate::base::error::Error;
use crate::tools::git::github::{GitHubAction, LineComment, Verdict};
use crate::tools::git::{calls, look};
use crate::tools::undo::Undo;
use crate::tools::{bash, schedule};
use crate::types::command::{self, Said, Verb};
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};

/// The task that a phrase stands for, if it is one that acts. `comments` go with a review.
pub(crate) fn task(said: &str, verb: Verb, words: &str, comments: &[LineComment]) -> Option<Task> {
    let call = match verb {
        Verb::Push => calls::push(),
        Verb::Pull => calls::pull(),
        Verb::Commit => calls::commit(words, None),
        Verb::Branch => calls::switch_branch(words),
        Verb::Shell => bash::call(words),
        Verb::Undo => Undo::Back.call(),
        Verb::Redo => Undo::Forward.call(),
        Verb::Publish => GitHubAction::Publish { target: words.to_owned() }.call(),
        Verb::Pr => match words.trim_start_matches('#').parse() {
            Ok(number) => GitHubAction::Checkout { number }.call(),
            Err(_) => return Some(Task::PullRequest(words.to_owned())),
        },
        Verb::Review => {
            let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
            let (verdict, text) = match command::bare(first).as_str() {
                "approve" => (Verdict::Approve, rest),
                "changes" => (Verdict::RequestChanges, rest),
                "comment" => (Verdict::Comment, rest),
                _ => (Verdict::Comment, words),
            };
            GitHubAction::Review { verdict, text: text.trim().to_owned(), comments: comments.to_vec() }.call()
        }
        Verb::Schedule => match schedule::call(words) {
            Some(call) => call,
            None => return Some(Task::prompt(format!("Schedule this: {words}"))),
        },
        Verb::Fix => return Some(Task::FixChecks),
        Verb::Retry => return Some(Task::Resume),
        _ => return None,
    };
    Some(Task::act(said, call))
}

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
        _ => task(said, verb, words, &[]).map(Op::Start).ok_or_else(|| {
            Error::usage(format!("{} works only in the full-screen UI.", said.trim()))
                .hint("`thumb --help` lists the flags.")
                .into()
        }),
    }
}

/// `Err` if this is the last update for `request`. A problem with anything else is only told.
pub(crate) fn ending_of(update: Envelope<Update>, request: RequestId) -> Result<Update, Ending> {
    let text = match update.body {
        Update::Problem(error) if update.request != Some(request) => {
            return Ok(Update::Notice(error.to_string()));
        }
        other if update.request != Some(request) => return Ok(other),
        Update::Ended(ending) => return Err(ending),
        Update::Problem(error) | Update::Refused(_, error) => return Err(error.into()),
        Update::Answer(Answer::Text(text)) => text,
        Update::Answer(Answer::Diff(_, files)) => look::render(&files),
        Update::Answer(Answer::Checks(checks)) => crate::tools::git::github::looks::Check::report(&checks),
        other => return Ok(other),
    };
    Err(Ending::new(Status::Done, crate::base::secrets::redact(&text)))
}

pub(crate) fn crashed() -> Ending {
    Error::failed("thumb hit a bug and stopped.").hint("The session is saved: go on with --continue.").into()
}
