//! From what the user said to an op and, where nobody is watching, to one ending.

use super::protocol::{Answer, Envelope, Op, Query, RequestId, Update};
use crate::agent::init;
use crate::agent::task::Task;
use crate::base::error::Error;
use crate::base::secrets;
use crate::tools::git::github::queries::Check;
use crate::tools::git::github::{GitHubAction, LineComment};
use crate::tools::git::{calls, inspect};
use crate::tools::undo::Undo;
use crate::tools::{bash, mcp, schedule, trust};
use crate::types::command::{self, Intent, Parsed, QueryCommand, ReviewVerdict, TaskCommand, UiCommand};
use crate::types::ending::Ending;
use crate::types::event::{Ask, CardKind, Decision, Event, Status};

/// `comments` go with a review.
pub(crate) fn task(said: &str, command: TaskCommand, comments: &[LineComment]) -> Task {
    let call = match command {
        TaskCommand::Push => calls::push(),
        TaskCommand::Pull => calls::pull(),
        TaskCommand::Commit(message) => calls::commit(&message, None),
        TaskCommand::Branch(name) => calls::switch_branch(&name),
        TaskCommand::Shell(command) => bash::call(&command),
        TaskCommand::Trust(words) => trust::call(&words),
        TaskCommand::Mcp(words) => mcp::user_call(&words),
        TaskCommand::Undo => Undo::Back.call(),
        TaskCommand::Redo => Undo::Forward.call(),
        TaskCommand::Publish(target) => GitHubAction::Publish { target }.call(),
        TaskCommand::CheckOutPull(number) => GitHubAction::Checkout { number }.call(),
        TaskCommand::Review(verdict, text) => {
            let verdict = verdict.unwrap_or(ReviewVerdict::Comment);
            GitHubAction::Review { verdict, text, comments: comments.to_vec() }.call()
        }
        TaskCommand::Schedule(command) => schedule::call(&command),
        TaskCommand::DescribeSchedule(words) => return Task::prompt(format!("Schedule this: {words}")),
        TaskCommand::OpenPull(title) => return Task::PullRequest { title, is_draft: false },
        TaskCommand::OpenDraftPull(title) => return Task::PullRequest { title, is_draft: true },
        TaskCommand::FixChecks => return Task::FixChecks,
        TaskCommand::Init => return Task::prompt(init::prompt()),
        TaskCommand::Compact(focus) => return Task::Compact { focus },
        TaskCommand::Retry => return Task::Resume,
    };
    Task::act(said, call)
}

impl From<QueryCommand> for Query {
    fn from(command: QueryCommand) -> Self {
        match command {
            QueryCommand::Status => Self::Status,
            QueryCommand::Diff => Self::Diff(None),
            QueryCommand::Log => Self::Log,
            QueryCommand::Context => Self::Context,
            QueryCommand::Checks => Self::Checks,
            QueryCommand::Cost => Self::Cost,
        }
    }
}

/// The op for what was said, or at once the ending if it needs none.
/// A command that a skill may replace goes as a prompt: the session knows the skills, and calls `own_op` if none does.
pub(crate) fn op(said: &str, attachments: Vec<Event>) -> Result<Op, Ending> {
    if command::gives_way(said) {
        return Ok(Op::Start(Task::Prompt { text: said.to_owned(), attachments }));
    }
    own_op(said, attachments)
}

pub(crate) fn own_op(said: &str, attachments: Vec<Event>) -> Result<Op, Ending> {
    let prompt = |text: &str| Task::Prompt { text: text.to_owned(), attachments };
    let intent = match command::parse(said) {
        Parsed::Prompt if said.trim().is_empty() => {
            return Err(Error::usage("The prompt is empty.").hint("Say what to do.").into());
        }
        // An unknown /name may be a skill's. If not, the agent refuses it.
        Parsed::Prompt | Parsed::Mistake(_) => return Ok(Op::Start(prompt(said))),
        Parsed::Phrase(intent) => intent,
    };
    match intent {
        Intent::Task(command) => Ok(Op::Start(task(said, command, &[]))),
        Intent::Query(command) => Ok(Op::Query(command.into())),
        Intent::Plan(task) if !task.is_empty() => Ok(Op::Planned(prompt(&task))),
        Intent::Skill(_) => Ok(Op::Start(prompt(said))),
        Intent::Stop => Err(Ending::new(Status::Done, "Nothing is running.")),
        Intent::Quit => Err(Ending::new(Status::Done, "")),
        Intent::Help => {
            let rows: Vec<String> = command::GROUPS
                .iter()
                .flat_map(command::help)
                .map(|(name, about)| format!("{name:<11}{about}"))
                .collect();
            Err(Ending::new(Status::Done, rows.join("\n")))
        }
        Intent::Ui(UiCommand::Skills | UiCommand::Memory) => {
            Err(Error::usage("Here, run `thumb memory` or `thumb skills`.").into())
        }
        Intent::Ui(_) | Intent::Plan(_) | Intent::PlanOff => {
            let error = Error::usage(format!("{} works only in the full-screen UI.", said.trim()));
            Err(error.hint("`thumb --help` lists the flags.").into())
        }
    }
}

/// What a prompt means while a card of its session waits. Only `approve` approves.
pub(crate) fn op_at_card(ask: &Ask, prompt: &str) -> Option<Result<Op, Ending>> {
    match (command::parse(prompt), &ask.card.kind) {
        (Parsed::Phrase(Intent::Stop), _) => Some(Ok(Op::Start(Task::Withdraw))),
        (Parsed::Prompt, CardKind::Question(_)) => {
            Some(Ok(Op::Decide { ask: ask.id.clone(), decision: Decision::Answer(prompt.to_owned()) }))
        }
        _ if command::is_any_yes(prompt) => Some(Err(Ending::new(
            Status::NeedsApproval,
            format!("Still waiting: {}\nRun `thumb approve {}`.", ask.card.title, ask.id),
        ))),
        _ => None,
    }
}

/// The answers that a `QueryCommand` gets.
pub(crate) fn as_text(answer: &Answer) -> Option<String> {
    match answer {
        Answer::Text(text) => Some(text.clone()),
        Answer::Diff(_, files) => Some(inspect::render(files)),
        Answer::Checks(checks) => Some(Check::report(checks)),
        _ => None,
    }
}

/// `Err` if this is the last update for `request`. A problem with anything else is only told.
pub(crate) fn ending_of(update: Envelope<Update>, request: RequestId) -> Result<Update, Ending> {
    match update.body {
        Update::Problem(error) if update.request != Some(request) => Ok(Update::Notice(error.to_string())),
        other if update.request != Some(request) => Ok(other),
        Update::Ended(ending) => Err(ending),
        Update::Problem(error) | Update::Refused(_, error) => Err(error.into()),
        Update::Answer(answer) if let Some(text) = as_text(&answer) => {
            Err(Ending::new(Status::Done, secrets::redact(&text)))
        }
        other => Ok(other),
    }
}

pub(crate) fn crashed() -> Ending {
    Error::failed("thumb hit a bug and stopped.").hint("The session is saved: go on with --continue.").into()
}
