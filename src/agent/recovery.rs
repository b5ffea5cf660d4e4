//! Closing what a stop or a kill left open, from evidence and never by trying again.

use super::Agent;
use crate::base::error::{Error, ErrorKind, Result};
use crate::clients::git::{locks, opened};
use crate::state::journal::{self, Journal};
use crate::state::store::{Pending, Store};
use crate::system::process::{self, Launcher};
use crate::tools::{Scope, evidence};
use crate::types::ending::{Ending, INTERRUPTED, closing_events};
use crate::types::event::{CallResult, Event, Evidence, Outcome, Output, Receipt, Status};
use crate::types::log::Log;
use std::time::{Duration, UNIX_EPOCH};
use tokio_util::sync::CancellationToken;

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
    let receipts = log.open_turn().iter().filter_map(|event| {
        if let Event::Receipt(receipt) = event { Some(receipt.id.as_str()) } else { None }
    });
    process::end_strays(&receipts.collect::<Vec<_>>(), Duration::from_secs(2));
    opened::forget();
    if let Some(ask) = log.waiting() {
        return Ok(closing_events(
            log,
            &Ending::new(Status::NeedsApproval, format!("Waiting for you: {}", ask.card.title)),
        ));
    }
    let mut ending = Ending::new(Status::Failed, INTERRUPTED);
    let Some(receipt) = log.open_receipt() else { return Ok(closing_events(log, &ending)) };
    let began = scope.store.open_receipts()?.into_iter().find(|open| open.id == receipt.id);
    let began = began.map(|open| UNIX_EPOCH + Duration::from_secs(open.time.unsigned_abs()));
    let cleared = began.and_then(|began| locks::clear_abandoned(scope.repo, began));
    let (outcome, mut output) = examine(receipt, scope).await?;
    output.text.extend(cleared.map(|cleared| format!(" {cleared}")));
    let found = output.text.clone();
    output.text = match outcome {
        Outcome::Unknown => {
            format!("Outcome unknown: thumb was cut off during this call. {} {DO_NOT_REPEAT}", output.text)
        }
        _ => format!("thumb was cut off during this call, and has checked: {}", output.text),
    };
    if outcome == Outcome::Unknown {
        output.summary = "unknown".to_owned();
        let text = format!(
            "{INTERRUPTED} It is unknown whether \"{}\" finished. {found}\n{}",
            receipt.title,
            how_to_settle(&receipt.id)
        );
        ending = Ending::new(Status::Unknown, text);
    }
    let result = Event::Result(CallResult {
        call: receipt.call.clone(),
        receipt: Some(receipt.id.clone()),
        outcome,
        output,
    });
    let with_result = [log.0, &[result.clone().into()]].concat();
    Ok([result].into_iter().chain(closing_events(Log(&with_result), &ending)).collect())
}

/// Settles `journal`'s session, which may belong to another repo than `scope`'s.
pub(crate) async fn settle(journal: &mut Journal, repo: &str, scope: Scope<'_>) -> Result<()> {
    let repo = scope.repo.moved_to(repo);
    let events = settlement(Log(&journal.events), Scope { repo: &repo, ..scope }).await?;
    events.into_iter().try_for_each(|event| journal.append(scope.store, event).map(drop))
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

/// Asks the remote again about pushes whose outcome is unknown.
pub(crate) async fn recheck_pushes(scope: Scope<'_>) -> Result<()> {
    for unknown in scope.store.unknown_receipts()? {
        let Some(mut journal) = Journal::try_open(scope.store, &unknown.session, &unknown.repo)? else {
            continue;
        };
        let repo = scope.repo.moved_to(&unknown.repo);
        let found = Log(&journal.events).iter().find_map(|event| match event {
            Event::Receipt(receipt)
                if receipt.id == unknown.id && matches!(receipt.evidence, Evidence::Push { .. }) =>
            {
                Some(receipt.clone())
            }
            _ => None,
        });
        let Some(receipt) = found else { continue };
        let (outcome, output) = examine(&receipt, Scope { repo: &repo, ..scope }).await?;
        if outcome != Outcome::Unknown {
            journal.append(scope.store, reconciled(unknown, outcome, &output.text))?;
        }
    }
    Ok(())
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

impl Agent {
    pub(super) async fn recover(&self, cancel: &CancellationToken) -> Result<()> {
        self.recover_own(cancel).await?;
        settle_all(Some(&self.workspace.repo.key()), self.scope(cancel)).await
    }

    pub(super) async fn recover_own(&self, cancel: &CancellationToken) -> Result<()> {
        settlement(Log(&self.events()), self.scope(cancel))
            .await?
            .into_iter()
            .try_for_each(|event| self.log(event))
    }

    pub(super) fn reconcile(&self, receipt: &str, outcome: Outcome, note: &str) -> Result<()> {
        let unknown = find_unknown(&self.workspace.store, receipt)?;
        if unknown.session == self.journal.borrow().session {
            self.log(reconciled(unknown, outcome, note))
        } else {
            reconcile(&self.workspace.store, receipt, outcome, note)
        }
    }
}
