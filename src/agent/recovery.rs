//! Closing what a stop or a kill left open, from evidence and never by trying again.

use super::session::Session;
use crate::base::error::{Error, ErrorKind, Result};
use crate::clients::git::{locks, repo_cache};
use crate::state::journal::{self, Journal};
use crate::state::store::{Pending, Store};
use crate::system::process::{self, Launcher};
use crate::tools::evidence;
use crate::tools::scope::Scope;
use crate::types::ending::{Ending, closing_events};
use crate::types::event::{CallResult, Event, Evidence, Interruption, Outcome, Output, Receipt, Status};
use crate::types::log::Log;
use std::time::{Duration, UNIX_EPOCH};
use tokio_util::sync::CancellationToken;

const KILLED: &str = "This run was cut off, by a kill or a full disk. Everything up to here is kept.";
pub(super) const DO_NOT_REPEAT: &str = "Check what happened before you repeat it.";

pub(crate) fn how_to_settle(receipt: &str) -> String {
    format!(
        "Look, then say `/recover`, or run `thumb reconcile {receipt} --outcome succeeded|failed --note TEXT`."
    )
}

async fn examine(receipt: &Receipt, scope: Scope<'_>) -> Result<(Outcome, Output)> {
    let scope = Scope { launcher: Launcher { receipt: Some(&receipt.id), ..scope.launcher }, ..scope };
    match evidence::examine(&receipt.evidence, scope).await {
        Err(error) if error.kind != ErrorKind::Storage => {
            Ok((Outcome::Unknown, Output::new("", error.message)))
        }
        examined => examined,
    }
}

/// The events that settle a run whose process died; none if it did not.
async fn settlement(log: Log<'_>, scope: Scope<'_>) -> Result<Vec<Event>> {
    if !log.is_running() {
        return Ok(Vec::new());
    }
    // Whatever it left running could still change the evidence.
    let receipts: Vec<&str> = log.open_turn().receipts().map(|receipt| receipt.id.as_str()).collect();
    process::end_orphans(&receipts, Duration::from_secs(2));
    repo_cache::clear();
    // A question that a running effect had asked has nobody left to take the answer.
    if let Some(ask) = log.waiting().filter(|_| log.open_receipt().is_none()) {
        let text = format!("Waiting for you: {}", ask.card.title);
        return Ok(closing_events(log, &Ending::new(Status::NeedsApproval, text)));
    }
    let mut ending =
        Ending { interruption: Some(Interruption::Killed), ..Ending::new(Status::Failed, KILLED) };
    let Some(receipt) = log.open_receipt() else { return Ok(closing_events(log, &ending)) };
    let began = scope.store.open_receipts()?.into_iter().find(|open| open.id == receipt.id);
    let began = began.map(|open| UNIX_EPOCH + Duration::from_secs(open.time.unsigned_abs()));
    let cleared = began.and_then(|began| locks::clear_abandoned(scope.repo, began));
    let (outcome, mut output) = examine(receipt, scope).await?;
    if let Some(cleared) = cleared {
        output.text += &format!(" {cleared}");
    }
    let found = &output.text;
    if outcome == Outcome::Unknown {
        let next_step = how_to_settle(&receipt.id);
        ending.status = Status::Unknown;
        ending.text +=
            &format!(" It is unknown whether \"{}\" finished. {found}\n{next_step}", receipt.title);
        output.summary = "unknown".to_owned();
        output.text = format!("Outcome unknown: thumb was cut off during this call. {found} {DO_NOT_REPEAT}");
    } else {
        output.text = format!("thumb was cut off during this call, and has checked: {found}");
    }
    let result = Event::Result(CallResult {
        call: receipt.call.clone(),
        receipt: Some(receipt.id.clone()),
        outcome,
        not_run: None,
        output,
    });
    let with_result = [log.0, &[result.clone().into()]].concat();
    Ok([result].into_iter().chain(closing_events(Log(&with_result), &ending)).collect())
}

pub(super) async fn settle_own(session: &Session, cancel: &CancellationToken) -> Result<()> {
    let events = settlement(Log(&session.events()), session.scope(cancel)).await?;
    session.log_all(events)
}

/// Settles `journal`'s session, which may belong to another repo than `scope`'s.
pub(crate) async fn settle(journal: &mut Journal, repo: &str, scope: Scope<'_>) -> Result<()> {
    let repo = scope.repo.moved_to(repo);
    let events = settlement(journal.log(), Scope { repo: &repo, ..scope }).await?;
    journal.append_all(scope.store, events)
}

/// Settles every session that died in an effect, and that no live process has. `only` names one repo.
pub(crate) async fn settle_all(only: Option<&str>, scope: Scope<'_>) -> Result<()> {
    for open in scope.store.open_receipts()?.iter().filter(|open| only.is_none_or(|repo| repo == open.repo)) {
        if let Some(mut journal) = Journal::try_open(scope.store, &open.session, &open.repo)? {
            settle(&mut journal, &open.repo, scope).await?;
        }
    }
    Ok(())
}

/// Looks again at the pushes, pulls and switches whose outcome is unknown: the network or the disk may be back.
/// Returns a line on each.
pub(crate) async fn recheck(scope: Scope<'_>) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for unknown in scope.store.unknown_receipts()? {
        let Some(mut journal) = Journal::try_open(scope.store, &unknown.session, &unknown.repo)? else {
            continue;
        };
        let repo = scope.repo.moved_to(&unknown.repo);
        let can_be_rechecked = |receipt: &&Receipt| {
            receipt.id == unknown.id
                && matches!(
                    receipt.evidence,
                    Evidence::Push { .. }
                        | Evidence::Tag { .. }
                        | Evidence::Pull { .. }
                        | Evidence::Branch { .. }
                )
        };
        let Some(receipt) = journal.log().receipts().find(can_be_rechecked).cloned() else { continue };
        let (outcome, output) = examine(&receipt, Scope { repo: &repo, ..scope }).await?;
        found.push(format!("{}: {}", receipt.title.trim(), output.text));
        if outcome != Outcome::Unknown {
            journal.append(scope.store, reconciled(unknown, outcome, &output.text))?;
        }
    }
    Ok(found)
}

fn reconciled(unknown: Pending, outcome: Outcome, note: &str) -> Event {
    Event::Reconciled { receipt: unknown.id, title: unknown.title, outcome, note: note.to_owned() }
}

fn find_unknown(store: &Store, receipt: &str) -> Result<Pending> {
    let found = store.unknown_receipts()?.into_iter().find(|unknown| unknown.id == receipt);
    found.ok_or_else(|| {
        Error::usage(format!("No effect `{receipt}` has an unknown outcome."))
            .hint("`thumb recover` lists those that do.")
    })
}

pub(crate) fn reconcile(store: &Store, receipt: &str, outcome: Outcome, note: &str) -> Result<()> {
    let unknown = find_unknown(store, receipt)?;
    let mut journal = Journal::try_open(store, &unknown.session, &unknown.repo)?
        .ok_or_else(|| journal::in_use(&unknown.session))?;
    journal.append(store, reconciled(unknown, outcome, note)).map(drop)
}

/// Like `reconcile`, for a process that has `session` open.
pub(crate) fn reconcile_from(session: &Session, receipt: &str, outcome: Outcome, note: &str) -> Result<()> {
    let unknown = find_unknown(&session.workspace.store, receipt)?;
    if unknown.session == session.id() {
        session.log(reconciled(unknown, outcome, note))
    } else {
        reconcile(&session.workspace.store, receipt, outcome, note)
    }
}
