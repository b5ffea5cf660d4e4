//! `run`, `approve` and `deny`: the loop with nobody watching.

use super::args::{DecideArgs, Format, StartArgs};
use super::once::{fingerprint, recorded_result};
use super::output;
use super::printer::Printer;
use crate::agent::journal::Log;
use crate::agent::phrase::{self, Said, Verb};
use crate::agent::unattended::{self, crashed, ending_of};
use crate::agent::{Ending, Op, SessionChoice, Task};
use crate::error::{Error, Result};
use crate::event::{Ask, CardKind, Decision, Status};
use crate::launch::Opened;
use crate::store::Request;
use crate::trace::{self, Record};
use crate::{attach, text, tools};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc;

const MAX_PROMPT_BYTES: u64 = 4 << 20;

pub(super) fn run(
    prompt: &str,
    request_id: Option<String>,
    start: &StartArgs,
    folder: Option<PathBuf>,
    format: Format,
) -> u8 {
    report(format, |printer| {
        let prompt = if prompt == "-" { read_stdin()? } else { prompt.to_owned() };
        let (install, store) = super::open(&start.run.choice)?;
        let wishes = start.wishes(folder);
        let op = unattended::op(&prompt, attach::load_all(&start.attach)?);
        if let Some(recorded) = request_id.as_deref().map(|id| store.request(id)).transpose()?.flatten() {
            if recorded.prompt != fingerprint(&prompt, &op) {
                return Err(Error::usage(format!(
                    "The request id {} was used for another prompt.",
                    recorded.id
                ))
                .hint("Use a new id."));
            }
            let gone = || {
                Error::failed(format!(
                    "The request {} was taken up before, and its record is gone.",
                    recorded.id
                ))
                .hint("Use a new id.")
            };
            let repo = store.session(&recorded.session)?.ok_or_else(gone)?.repo;
            printer.session.clone_from(&recorded.session);
            return recorded_result(&recorded, &repo, install, store);
        }
        let opened = wishes.open(install, store)?;
        printer.session.clone_from(&opened.journal.session);
        let digest = fingerprint(&prompt, &op);
        let op =
            Log(&opened.journal.events).waiting().and_then(|ask| against_card(ask, &prompt)).unwrap_or(op);
        let key = opened.workspace.repo.key();
        if opened.workspace.store.unknown_receipts()?.iter().any(|unknown| unknown.repo == key) {
            output::err("An earlier effect in this repo has an unknown outcome: see `thumb recover`.");
        }
        match (op, request_id) {
            (Ok(Op::Start(task)), Some(id)) => {
                let request =
                    Request { id, prompt: digest, session: printer.session.clone(), turn: text::new_id() };
                drive(opened, Op::Once(task, request), printer)
            }
            (Ok(Op::Planned(_)), Some(_)) => Err(Error::usage("--request-id does not go with /plan.")
                .hint("A plan changes nothing: leave the id out.")),
            (Ok(op @ Op::Query(_)), _) => {
                opened.workspace.store.create_session(&printer.session, &opened.workspace.repo.key())?;
                drive(opened, op, printer)
            }
            (Ok(op), _) => drive(opened, op, printer),
            (Err(ending), _) => Ok(ending),
        }
    })
}

/// What a prompt means while a card of its session waits. Only `approve` approves.
fn against_card(ask: &Ask, prompt: &str) -> Option<Result<Op, Ending>> {
    match (phrase::parse(prompt), &ask.card.kind) {
        (Said::Phrase(Verb::Stop, _), _) => Some(Ok(Op::Start(Task::Withdraw))),
        (Said::Prompt, CardKind::Question(_)) => {
            Some(Ok(Op::Decide { ask: ask.id.clone(), decision: Decision::Answer(prompt.to_owned()) }))
        }
        _ if phrase::is_yes(prompt) => Some(Err(Ending::new(
            Status::NeedsApproval,
            format!("Still waiting: {}\nRun `thumb approve {}`.", ask.card.title, ask.id),
        ))),
        _ => None,
    }
}

pub(super) enum Answer {
    Approve { is_override: bool },
    Deny,
}

pub(super) fn decide(args: &DecideArgs, answer: Answer) -> u8 {
    report(args.format, |printer| {
        super::refuse_inside_a_run("approve or deny")?;
        let (install, store) = super::open(&args.run.choice)?;
        let gone = || {
            Error::failed(format!("No call `{}` is waiting.", args.id))
                .hint("`thumb inbox` lists those that are.")
        };
        let session =
            store.waiting_asks()?.into_iter().find(|waiting| waiting.id == args.id).ok_or_else(gone)?.session;
        printer.session.clone_from(&session);
        let wishes = args.run.wishes(None, SessionChoice::Named(session));
        let named_mode = wishes.mode;
        let mut opened = wishes.open(install, store)?;
        let log = Log(&opened.journal.events);
        opened.options.mode = named_mode.unwrap_or(log.mode());
        let card = &log.waiting().filter(|ask| ask.id == args.id).ok_or_else(gone)?.card;
        let decision =
            match (answer, &card.kind, args.note.clone()) {
                (Answer::Deny, _, note) => Decision::Deny(note.unwrap_or_default()),
                (_, CardKind::Question(_), Some(answer)) => Decision::Answer(answer),
                (_, CardKind::Question(_), None) => {
                    return Err(Error::usage(format!("This is a question: {}", card.body))
                        .hint("Answer it with --note."));
                }
                (Answer::Approve { is_override: false }, CardKind::Override, _) => {
                    return Err(Error::usage(card.warnings.join("\n"))
                        .hint("To go ahead all the same, add --override."));
                }
                _ => Decision::Approve,
            };
        drive(opened, Op::Decide { ask: args.id.clone(), decision }, printer)
    })
}

fn read_stdin() -> Result<String> {
    let mut prompt = String::new();
    let length = std::io::stdin().take(MAX_PROMPT_BYTES + 1).read_to_string(&mut prompt);
    match length.map_err(|error| {
        Error::usage(format!("Cannot read the prompt from stdin: {error}.")).hint("Send UTF-8 text.")
    })? as u64
    {
        ..=MAX_PROMPT_BYTES => Ok(prompt.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
        _ => {
            Err(Error::usage("The prompt is over 4 MB.").hint("Put it in a file in the repo, and name that."))
        }
    }
}

fn report(format: Format, work: impl FnOnce(&mut Printer) -> Result<Ending>) -> u8 {
    let mut printer = Printer {
        json: format.json,
        session: String::new(),
        titles: HashMap::new(),
        last_printed: String::new(),
    };
    let ending = work(&mut printer).unwrap_or_else(Ending::from);
    if printer.json {
        output::json(&Record::Result {
            status: ending.status,
            text: ending.text.clone(),
            session: printer.session,
        });
    }
    match ending.status {
        Status::Done if printer.json || ending.text == printer.last_printed => {}
        Status::Done => output::out(&ending.text),
        _ => output::err(&format!("thumb: {}", ending.text)),
    }
    ending.exit_code()
}

fn drive(opened: Opened, op: Op, printer: &mut Printer) -> Result<Ending> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|error| Error::failed(format!("Cannot watch for signals: {error}.")))?;
    if printer.json {
        output::json(&Record::Session {
            version: trace::VERSION,
            id: printer.session.clone(),
            repo: opened.workspace.repo.key(),
        });
    }
    let unanswered = Log(&opened.journal.events).unanswered();
    printer.titles.extend(unanswered.iter().map(|open| (open.call.id.clone(), tools::title(&open.call))));
    let (sender, updates) = mpsc::channel();
    let handle = opened.spawn(move |update| drop(sender.send(update)))?;
    handle.remote.send(op);
    let remote = handle.remote.clone();
    std::thread::spawn(move || signals.forever().for_each(|_| remote.send(Op::Stop)));
    loop {
        match updates.recv().map_or_else(|_| Err(crashed()), ending_of) {
            Ok(update) => printer.show(&update),
            Err(ending) => return Ok(ending),
        }
    }
}
