//! `--request-id`: knowing a request again, and answering it from the log.

use super::launch;
use super::protocol::Op;
use crate::agent::task::Task;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::journal::{self, Journal};
use crate::state::store::{RunRequest, Store};
use crate::state::workspace::{Installation, Workspace};
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};

pub(crate) fn fingerprint(prompt: &str, op: &Result<Op, Ending>) -> String {
    let attachments =
        if let Ok(Op::Start(Task::Prompt { attachments, .. })) = op { attachments.as_slice() } else { &[] };
    text::digest(&[prompt.trim().as_bytes(), &serde_json::to_vec(attachments).unwrap_or_default()])
}

/// The repo of a request that is made again, if its prompt is the same and its session is still stored.
pub(crate) fn check_repeat(request: &RunRequest, fingerprint: &str, store: &Store) -> Result<String> {
    let id = &request.id;
    let error = if request.prompt != fingerprint {
        Error::usage(format!("The request id {id} was used for another prompt."))
    } else if let Some(session) = store.session(&request.session)? {
        return Ok(session.repo);
    } else {
        Error::failed(format!("The request {id} was taken up before, and its record is gone."))
    };
    Err(error.hint("Use a new id."))
}

/// Reads the log as it stands; only a run with no ending needs its session, to be settled.
pub(crate) fn result(
    request: &RunRequest,
    repo: &str,
    install: Installation,
    store: Store,
) -> Result<Ending> {
    let workspace = Workspace { repo: install.repo("/".as_ref())?, install, store };
    let store = &workspace.store;
    if logged_ending(request, store)?.is_none() {
        let mut journal = Journal::try_open(store, &request.session, repo)?
            .ok_or_else(|| journal::in_use(&request.session))?;
        launch::settle(&workspace, &mut journal)?;
    }
    let still_unknown = store.unknown_receipts()?.iter().any(|unknown| unknown.session == request.session);
    let why = match logged_ending(request, store)? {
        Some(ending) if ending.status != Status::Unknown || still_unknown => return Ok(ending),
        Some(_) => "This run was cut off, and its effect has since been settled. Use a new id to go on.",
        None => "thumb was killed before this run began. Use a new id.",
    };
    Ok(Ending::new(Status::Failed, why))
}

/// What the run sent when it was made, so that a repeat gives the same result.
pub(crate) fn bytes_sent(request: &RunRequest, store: &Store) -> Result<u64> {
    let mut bytes = 0;
    let mut is_ours = false;
    for (_, event) in store.events(&request.session)? {
        if let Event::RunStarted { turn, .. } = &event {
            is_ours = *turn == request.turn;
        }
        bytes += event.usage().filter(|_| is_ours).map_or(0, |usage| usage.bytes_sent);
    }
    Ok(bytes)
}

fn logged_ending(request: &RunRequest, store: &Store) -> Result<Option<Ending>> {
    let mut ending = None;
    let mut is_ours = false;
    for (_, event) in store.events(&request.session)? {
        match event {
            Event::RunStarted { turn, .. } if turn == request.turn => {
                is_ours = true;
                ending = None;
            }
            Event::RunStarted { .. } => is_ours = false,
            Event::RunEnded { status, text, .. } if is_ours => ending = Some(Ending::new(status, text)),
            _ => {}
        }
    }
    Ok(ending)
}
