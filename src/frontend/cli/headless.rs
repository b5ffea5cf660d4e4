//! `run`: the loop with nobody watching.

use super::args::{Format, HeadlessArgs, StartArgs};
use super::printer::Printer;
use crate::agent::protocol::RunPolicy;
use crate::app::commands::{self, crashed, ending_of};
use crate::app::launch::Opened;
use crate::app::pocket::{PhoneRequest, Pocket, Report, spoken};
use crate::app::protocol::{Envelope, Op, Update};
use crate::app::trace::{self, Record};
use crate::app::{brief, request_id, sessions};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::frontend::output;
use crate::state::schedule;
use crate::state::store::RunRequest;
use crate::state::workspace::Workspace;
use crate::system::attach;
use crate::tools::registry;
use crate::types::command::{self, Intent, Parsed};
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};
use crate::types::spending;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const MAX_PROMPT_BYTES: u64 = 4 << 20;
const WORTH_TELLING_BYTES: u64 = 1_000_000;

static SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Whether this process has been asked to end, which a run takes only as Stop.
pub(super) fn was_signalled() -> bool {
    SIGNALLED.load(Ordering::SeqCst)
}

pub(super) fn run_phrase(phrase: &str, folder: Option<PathBuf>, format: Format) -> u8 {
    run(phrase, HeadlessArgs::default(), &StartArgs::default(), folder, format)
}

pub(super) fn run(
    prompt: &str,
    args: HeadlessArgs,
    start: &StartArgs,
    folder: Option<PathBuf>,
    format: Format,
) -> u8 {
    report(format, |reporter| {
        let printer = &mut reporter.printer;
        let prompt = if prompt == "-" { read_stdin()? } else { prompt.to_owned() };
        let (install, store) = super::open(&start.run.choice)?;
        let op = commands::op(&prompt, attach::load_all(&start.attach)?);
        let fingerprint = request_id::fingerprint(&prompt, &op);
        if let Some(id) = &args.request_id
            && let Some(request) = store.request(id)?
        {
            let repo = request_id::check_repeat(&request, &fingerprint, &store)?;
            printer.session.clone_from(&request.session);
            if format.json {
                printer.bytes_sent = request_id::bytes_sent(&request, &store)?;
            }
            return request_id::result(&request, &repo, install, store);
        }
        let launch = start.launch(folder);
        let opened = match &op {
            _ if !args.worktree => launch.open(install, store)?,
            Ok(Op::Start(_) | Op::Planned(_)) => super::worktree::open(launch, &prompt, install, store)?,
            Ok(_) => return Err(Error::usage("That needs no worktree.").hint("Leave out --worktree.")),
            Err(ending) => return Ok(ending.clone()),
        };
        let Workspace { store, repo, .. } = &opened.workspace;
        let log = opened.journal.log();
        printer.session.clone_from(&opened.journal.session);
        let session = &printer.session;
        if !printer.json
            && let Some(recap) = brief::recap(log)
        {
            output::err(&recap);
        }
        if command::parse(&prompt) == Parsed::Phrase(Intent::Stop) && schedule::stop_paused(store, session)? {
            return Ok(Ending::new(Status::Done, schedule::STOPPED));
        }
        let op = log.waiting().and_then(|ask| commands::op_at_card(ask, &prompt)).unwrap_or(op);
        if store.unknown_receipts()?.iter().any(|unknown| unknown.repo == repo.key()) {
            output::err("An earlier effect in this repo has an unknown outcome: see `thumb recover`.");
        }
        let op = match (op, args.request_id) {
            (Err(ending), _) => return Ok(ending),
            (Ok(Op::Start(task)), Some(id)) => {
                let turn = text::new_id();
                Op::Once(task, RunRequest { id, prompt: fingerprint, session: session.clone(), turn })
            }
            (Ok(Op::Planned(_)), Some(_)) => {
                return Err(Error::usage("--request-id does not go with /plan.")
                    .hint("A plan changes nothing: leave the id out."));
            }
            (Ok(op), _) => op,
        };
        if matches!(op, Op::Query(_)) {
            store.create_session(session, &repo.key())?;
        }
        drive(opened, op, Duration::from_secs(args.approval_wait.into()), reporter)
    })
}

pub(super) fn read_stdin() -> Result<String> {
    let prompt =
        files::read_text(std::io::stdin(), "the prompt on stdin", MAX_PROMPT_BYTES)?.ok_or_else(|| {
            Error::usage("The prompt is over 4 MB.").hint("Put it in a file in the repo, and name that.")
        })?;
    Ok(prompt.replace("\r\n", "\n"))
}

/// Where a run with nobody watching is reported: the output, and the phone.
pub(super) struct Reporter {
    pub(super) printer: Printer,
    may_alert: bool,
    pocket: Option<Pocket>,
}

impl Reporter {
    /// Waits for the last sentence, if any. Each has its own deadline.
    fn close(self) {
        if let Some(pocket) = self.pocket {
            pocket.close(Duration::from_secs(3600));
        }
    }
}

/// Runs `op` with no output and no speech.
pub(super) fn run_silently(opened: Opened, op: Op, may_alert: bool) -> Result<Ending> {
    let printer = Printer { is_silent: true, ..Printer::default() };
    let mut reporter = Reporter { printer, may_alert, pocket: None };
    let ending = drive(opened, op, Duration::ZERO, &mut reporter);
    reporter.close();
    ending
}

/// Prints how `work` ended, and returns the exit code.
pub(super) fn report(format: Format, work: impl FnOnce(&mut Reporter) -> Result<Ending>) -> u8 {
    let printer = Printer { json: format.json, ..Printer::default() };
    let mut reporter = Reporter { printer, may_alert: true, pocket: None };
    let ending = work(&mut reporter).unwrap_or_else(Ending::from);
    let printer = &reporter.printer;
    if printer.json {
        let session = printer.session.clone();
        output::json(&Record::Result {
            status: ending.status,
            text: ending.text.clone(),
            session,
            bytes_sent: printer.bytes_sent,
        });
    }
    match ending.status {
        Status::Done if printer.json || ending.text == printer.last_printed => {}
        Status::Done => output::out(&ending.text),
        _ => output::err(&format!("thumb: {}", ending.text)),
    }
    if !printer.json && printer.bytes_sent >= WORTH_TELLING_BYTES {
        let cost = if printer.cost >= 0.005 { format!(", for ${:.2}", printer.cost) } else { String::new() };
        output::err(&format!("Sent {} to the model{cost}.", spending::data_label(printer.bytes_sent)));
    }
    reporter.close();
    ending.exit_code()
}

pub(super) fn drive(
    opened: Opened,
    op: Op,
    approval_wait: Duration,
    reporter: &mut Reporter,
) -> Result<Ending> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|error| Error::cannot("watch for signals", error))?;
    let printer = &mut reporter.printer;
    let config = &opened.workspace.install.config;
    if printer.json {
        let repo = opened.workspace.repo.key();
        output::json(&Record::Session { version: trace::VERSION, id: printer.session.clone(), repo });
    }
    let unanswered = opened.journal.log().unanswered();
    printer.titles.extend(unanswered.iter().map(|open| (open.call.id.clone(), registry::title(&open.call))));
    // Whoever typed the command is still at the terminal for a while.
    let away = Instant::now() + Duration::from_secs(config.notify.away_seconds.into());
    let speaks = config.speech.enabled && !printer.is_silent;
    let on_report = move |report| match report {
        Report::Problem(line) => output::err(&format!("thumb: {line}")),
        Report::Terminal(codes) if Instant::now() >= away && std::io::stderr().is_terminal() => {
            let _ = std::io::stderr().write_all(codes.as_bytes());
        }
        _ => {}
    };
    let pocket = reporter.pocket.insert(Pocket::start(&opened, reporter.may_alert, on_report)?);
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
    let stop_speech = pocket.stop.clone();
    std::thread::spawn(move || {
        for signal in signals.forever() {
            SIGNALLED.store(true, Ordering::SeqCst);
            // A shutdown is not the user's Stop, which would end a scheduled run for good.
            if policy.is_scheduled() && signal != SIGINT {
                remote.leave();
            } else {
                remote.send(&session, Op::Stop);
            }
            stop_speech.stop_current();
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
                pocket.send(PhoneRequest::Speak(spoken::ending(ending.status, &ending.text)))
            }
            Update::Logged(event) if speaks && let Event::Asked(ask) = &**event => {
                pocket.send(PhoneRequest::Speak(spoken::card(&ask.card)))
            }
            _ => {}
        }
        match ending_of(update, request) {
            Ok(update) => printer.show(&update),
            Err(ending) => return Ok(ending),
        }
    }
}
