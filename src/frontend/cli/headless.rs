//! `run`: the loop with nobody watching.

use super::args::{Format, Once, StartArgs};
use super::once::{fingerprint, recorded_result};
use super::printer::Printer;
use crate::agent::protocol::RunPolicy;
use crate::agent::task::Task;
use crate::app::commands::{self, crashed, ending_of};
use crate::app::launch::Opened;
use crate::app::pocket::{Errand, Pocket, Report, spoken};
use crate::app::protocol::{Envelope, Op, Update};
use crate::app::trace::{self, Record};
use crate::app::{brief, sessions};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::frontend::output;
use crate::state::schedule;
use crate::state::store::RunRequest;
use crate::system::attach;
use crate::tools::registry;
use crate::types::command::{self, Intent, Said};
use crate::types::ending::Ending;
use crate::types::event::{Ask, CardKind, Decision, Event, Status};
use crate::types::log::Log;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const MAX_PROMPT_BYTES: u64 = 4 << 20;

static SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Whether this process has been asked to end, which a run takes only as Stop.
pub(super) fn was_signalled() -> bool {
    SIGNALLED.load(Ordering::SeqCst)
}

pub(super) fn run(
    prompt: &str,
    once: Once,
    start: &StartArgs,
    folder: Option<PathBuf>,
    format: Format,
) -> u8 {
    let Once { request_id, approval_wait } = once;
    report(format, |front| {
        let printer = &mut front.printer;
        let prompt = if prompt == "-" { read_stdin()? } else { prompt.to_owned() };
        let (install, store) = super::open(&start.run.choice)?;
        let launch = start.launch(folder);
        let op = commands::op(&prompt, attach::load_all(&start.attach)?);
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
        let opened = launch.open(install, store)?;
        let approval_wait = Duration::from_secs(approval_wait.into());
        printer.session.clone_from(&opened.journal.session);
        if !printer.json
            && let Some(recap) = brief::recap(Log(&opened.journal.events))
        {
            output::err(&recap);
        }
        if command::parse(&prompt) == Said::Phrase(Intent::Stop)
            && schedule::stop_paused(&opened.workspace.store, &printer.session)?
        {
            return Ok(Ending::new(Status::Done, schedule::STOPPED));
        }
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
                    RunRequest { id, prompt: digest, session: printer.session.clone(), turn: text::new_id() };
                drive(opened, Op::Once(task, request), approval_wait, front)
            }
            (Ok(Op::Planned(_)), Some(_)) => Err(Error::usage("--request-id does not go with /plan.")
                .hint("A plan changes nothing: leave the id out.")),
            (Ok(op @ Op::Query(_)), _) => {
                opened.workspace.store.create_session(&printer.session, &opened.workspace.repo.key())?;
                drive(opened, op, approval_wait, front)
            }
            (Ok(op), _) => drive(opened, op, approval_wait, front),
            (Err(ending), _) => Ok(ending),
        }
    })
}

/// What a prompt means while a card of its session waits. Only `approve` approves.
fn against_card(ask: &Ask, prompt: &str) -> Option<Result<Op, Ending>> {
    match (command::parse(prompt), &ask.card.kind) {
        (Said::Phrase(Intent::Stop), _) => Some(Ok(Op::Start(Task::Withdraw))),
        (Said::Prompt, CardKind::Question(_)) => {
            Some(Ok(Op::Decide { ask: ask.id.clone(), decision: Decision::Answer(prompt.to_owned()) }))
        }
        _ if command::is_yes(prompt) => Some(Err(Ending::new(
            Status::NeedsApproval,
            format!("Still waiting: {}\nRun `thumb approve {}`.", ask.card.title, ask.id),
        ))),
        _ => None,
    }
}

fn read_stdin() -> Result<String> {
    match files::read_text(std::io::stdin(), "the prompt on stdin", MAX_PROMPT_BYTES)? {
        Some(prompt) => Ok(prompt.replace("\r\n", "\n")),
        None => {
            Err(Error::usage("The prompt is over 4 MB.").hint("Put it in a file in the repo, and name that."))
        }
    }
}

/// What a run with nobody watching reports through.
pub(super) struct Front {
    pub(super) printer: Printer,
    pub(super) may_alert: bool,
    pub(super) may_speak: bool,
    pocket: Option<Pocket>,
}

impl Front {
    pub(super) fn new(format: Format) -> Self {
        Self {
            printer: Printer { json: format.json, ..Printer::default() },
            may_alert: true,
            may_speak: true,
            pocket: None,
        }
    }

    /// Waits for the last notification and the last sentence, each of which has its own deadline.
    pub(super) fn close(&mut self) {
        if let Some(pocket) = self.pocket.take() {
            pocket.close(Duration::from_secs(3600));
        }
    }
}

pub(super) fn report(format: Format, work: impl FnOnce(&mut Front) -> Result<Ending>) -> u8 {
    let mut front = Front::new(format);
    let ending = work(&mut front).unwrap_or_else(Ending::from);
    let printer = &front.printer;
    if printer.json {
        let (status, text, session) = (ending.status, ending.text.clone(), printer.session.clone());
        output::json(&Record::Result { status, text, session });
    }
    match ending.status {
        Status::Done if printer.json || ending.text == printer.last_printed => {}
        Status::Done => output::out(&ending.text),
        _ => output::err(&format!("thumb: {}", ending.text)),
    }
    front.close();
    ending.exit_code()
}

pub(super) fn drive(opened: Opened, op: Op, approval_wait: Duration, front: &mut Front) -> Result<Ending> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|error| Error::cannot("watch for signals", error))?;
    let (printer, config) = (&mut front.printer, &opened.workspace.install.config);
    if printer.json {
        let (id, repo) = (printer.session.clone(), opened.workspace.repo.key());
        output::json(&Record::Session { version: trace::VERSION, id, repo });
    }
    let unanswered = Log(&opened.journal.events).unanswered();
    printer.titles.extend(unanswered.iter().map(|open| (open.call.id.clone(), registry::title(&open.call))));
    // Whoever typed the command is still at the terminal for a while.
    let away = Instant::now() + Duration::from_secs(config.notify.away_seconds.into());
    let speaks = config.speech.enabled && front.may_speak;
    let pocket = front.pocket.insert(Pocket::start(&opened, front.may_alert, move |report| match report {
        Report::Problem(line) => output::err(&format!("thumb: {line}")),
        Report::Terminal(codes) if Instant::now() >= away && std::io::stderr().is_terminal() => {
            let _ = std::io::stderr().write_all(codes.as_bytes());
        }
        _ => {}
    })?);
    let (sender, updates) = mpsc::channel();
    let session = opened.journal.session.clone();
    let occurrence = opened.workspace.store.occurrence(&session)?;
    let policy = if occurrence.is_some_and(|occurrence| occurrence.status.is_none()) {
        RunPolicy::Scheduled { approval_wait }
    } else {
        RunPolicy::Headless { approval_wait }
    };
    let handle = sessions::spawn(opened, policy, move |update| drop(sender.send(update)))?;
    let request = handle.remote.send(&session, op);
    let remote = handle.remote.clone();
    let hush = pocket.hush.clone();
    std::thread::spawn(move || {
        for signal in signals.forever() {
            SIGNALLED.store(true, Ordering::SeqCst);
            // A shutdown is not the user's Stop, which would end a scheduled run for good.
            if policy.is_scheduled() && signal != SIGINT {
                remote.leave();
            } else {
                remote.send(&session, Op::Stop);
            }
            hush.stop_current();
        }
    });
    loop {
        let update = updates.recv().unwrap_or_else(|_| Envelope {
            session: printer.session.as_str().into(),
            request: Some(request),
            body: Update::Ended(crashed()),
        });
        pocket.observe(&update);
        match &update.body {
            Update::Ended(ending) if speaks => {
                pocket.send(Errand::Speak(spoken::ending(ending.status, &ending.text)))
            }
            Update::Logged(event) if speaks && let Event::Asked(ask) = &**event => {
                pocket.send(Errand::Speak(spoken::card(&ask.card)))
            }
            _ => {}
        }
        match ending_of(update, request) {
            Ok(update) => printer.show(&update),
            Err(ending) => return Ok(ending),
        }
    }
}
