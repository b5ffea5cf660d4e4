//! `run`, `approve` and `deny`: the loop with nobody watching.
//!
//! The model's words go to stdout, each message once it is whole, so a retry never doubles any.
//! Everything else goes to stderr. With `--json`, stdout has it all.

use super::args::{DecideArgs, Format, StartArgs};
use super::output;
use crate::agent::journal::{self, Journal, Log};
use crate::agent::phrase::{self, Said, Verb};
use crate::agent::unattended::{self, crashed, ending_of};
use crate::agent::{Ending, Op, SessionChoice, Task, Update, recovery};
use crate::error::{Error, Result};
use crate::event::{Ask, Card, CardKind, Decision, Event, Outcome, Status};
use crate::launch::Opened;
use crate::store::{Request, Store};
use crate::trace::{self, Record};
use crate::workspace::{Install, Workspace};
use crate::{attach, text, tools};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

const MAX_PROMPT_BYTES: u64 = 4 << 20;
const MAX_CARD_BYTES: usize = 20_000;

struct Printer {
    json: bool,
    session: String,
    /// The calls that have no result yet. While there are any, progress is a command's, and is not printed.
    titles: HashMap<String, String>,
    last_printed: String,
}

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

fn fingerprint(prompt: &str, op: &Result<Op, Ending>) -> String {
    let attachments =
        if let Ok(Op::Start(Task::Prompt { attachments, .. })) = op { attachments.as_slice() } else { &[] };
    text::digest(&[prompt.trim().as_bytes(), &serde_json::to_vec(attachments).unwrap_or_default()])
}

/// Reads the log as it stands; only a run with no ending needs its session, to be settled.
fn recorded_result(request: &Request, repo: &str, install: Install, store: Store) -> Result<Ending> {
    let workspace = Workspace { repo: install.repo("/".as_ref())?, install, store };
    let recorded = || -> Result<Option<Ending>> {
        let (mut ending, mut is_ours) = (None, false);
        for (_, event) in workspace.store.events(&request.session)? {
            match event {
                Event::RunStarted { turn, .. } => {
                    is_ours = turn == request.turn;
                    ending.take_if(|_| is_ours);
                }
                Event::RunEnded { status, text } if is_ours => ending = Some(Ending::new(status, text)),
                _ => {}
            }
        }
        Ok(ending)
    };
    if recorded()?.is_none() {
        let mut journal = Journal::try_open(&workspace.store, &request.session, repo)?
            .ok_or_else(|| journal::in_use(&request.session))?;
        super::data::with_scope(&workspace, async |scope| recovery::settle(&mut journal, repo, scope).await)?;
    }
    let still_unknown =
        workspace.store.unknown_receipts()?.iter().any(|unknown| unknown.session == request.session);
    Ok(match recorded()? {
        Some(ending) if ending.status != Status::Unknown || still_unknown => ending,
        Some(_) => Ending::new(
            Status::Failed,
            "This run was cut off, and its effect has since been settled. Use a new id to go on.",
        ),
        None => Ending::new(Status::Failed, "thumb was killed before this run began. Use a new id."),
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

impl Printer {
    fn show(&mut self, update: &Update) {
        match update {
            Update::Logged(event) => {
                self.titles.extend(event.calls().map(|call| (call.id.clone(), tools::title(call))));
                if self.json {
                    trace::records(event).iter().for_each(output::json)
                } else {
                    self.show_event(event)
                }
                self.titles.retain(|id, _| !matches!(&**event, Event::Result(result) if result.call == *id));
            }
            Update::Offline { until, reason } => {
                let seconds =
                    (until.saturating_duration_since(Instant::now()).as_secs_f64() * 10.0).ceil() / 10.0;
                match self.json {
                    true => output::json(&Record::Retry { seconds, reason: reason.clone() }),
                    false => output::err(&format!(
                        "{} Retrying in {seconds} s.",
                        reason.lines().next().unwrap_or_default()
                    )),
                }
            }
            Update::Progress(line) if self.titles.is_empty() && self.json => {
                output::json(&Record::Progress { text: line.clone() })
            }
            Update::Progress(line) if self.titles.is_empty() => output::err(line),
            _ => {}
        }
    }

    fn show_event(&mut self, event: &Event) {
        match event {
            Event::Reply(reply) if !reply.text().trim().is_empty() => {
                self.last_printed = reply.text();
                output::out(&text::clean(&self.last_printed));
            }
            Event::Asked(ask) => output::err(&describe(&ask.card)),
            Event::Notice { text } => output::err(text),
            Event::Result(result) => {
                let title = self.titles.get(&result.call).map_or("", String::as_str);
                let (mark, detail) = match result.outcome {
                    Outcome::Succeeded => ('✓', result.output.summary.clone()),
                    Outcome::Failed if result.output.summary.is_empty() => {
                        ('✗', text::headline(&result.output.text, 200))
                    }
                    Outcome::Failed => ('✗', result.output.summary.clone()),
                    Outcome::Unknown => ('?', result.output.summary.clone()),
                };
                output::err(&format!("{mark} {title}  {detail}"));
                result.output.surprise.iter().for_each(|file| output::err(&file.unified()));
            }
            _ => {}
        }
    }
}

fn describe(card: &Card) -> String {
    let diff = text::clip(&card.diff.iter().map(|file| file.unified()).collect::<String>(), MAX_CARD_BYTES);
    let warnings = card.warnings.iter().map(|warning| format!("! {warning}"));
    let parts = [format!("── {} ──", card.title)]
        .into_iter()
        .chain(warnings)
        .chain([card.body.clone()])
        .chain(card.notes.clone())
        .chain([diff]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}
