//! `--request-id`: knowing a request again, and answering it from the log.

use crate::agent::recovery;
use crate::agent::task::Task;
use crate::app::protocol::Op;
use crate::base::error::Result;
use crate::base::text;
use crate::state::journal::{self, Journal};
use crate::state::store::{RunRequest, Store};
use crate::state::workspace::{Install, Workspace};
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};

pub(super) fn fingerprint(prompt: &str, op: &Result<Op, Ending>) -> String {
    let attachments =
        if let Ok(Op::Start(Task::Prompt { attachments, .. })) = op { attachments.as_slice() } else { &[] };
    text::digest(&[prompt.trim().as_bytes(), &serde_json::to_vec(attachments).unwrap_or_default()])
}

/// Reads the log as it stands; only a run with no ending needs its session, to be settled.
pub(super) fn recorded_result(
    request: &RunRequest,
    repo: &str,
    install: Install,
    store: Store,
) -> Result<Ending> {
    let workspace = Workspace { repo: install.repo("/".as_ref())?, install, store };
    let recorded = || -> Result<Option<Ending>> {
        let (mut ending, mut is_ours) = (None, false);
        for (_, event) in workspace.store.events(&request.session)? {
            match event {
                Event::RunStarted { turn, .. } => {
                    is_ours = turn == request.turn;
                    ending.take_if(|_| is_ours);
                }
                Event::RunEnded { status, text, .. } if is_ours => ending = Some(Ending::new(status, text)),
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
