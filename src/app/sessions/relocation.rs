//! Making ready the folder that a session is to move to, before it has begun.

use super::updates::UpdateSender;
use crate::agent::session::Session;
use crate::app::handoff::{self, Place};
use crate::app::protocol::Update;
use crate::app::{cloning, worktree};
use crate::base::error::Result;
use crate::base::text;
use crate::state::workspace::{Context, Workspace};
use crate::types::need::Need;
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

pub(super) enum Destination {
    Clone {
        url: String,
        folder: PathBuf,
    },
    /// The title names its branch.
    Worktree {
        title: String,
    },
    Handoff(Place),
}

pub(super) struct Arrival {
    pub(super) folder: PathBuf,
    /// One that is already there, and takes the place of the empty one.
    pub(super) session: Option<String>,
    /// What to tell the user.
    pub(super) note: Option<String>,
}

pub(super) async fn prepare(
    destination: Destination,
    session: &Session,
    sender: &UpdateSender,
    cancel: &CancellationToken,
) -> Result<Arrival> {
    let Workspace { install, repo, store } = &*session.workspace;
    let progress = |line| sender.send(None, Update::Progress(line));
    let context = Context { install, store, launcher: session.launcher(cancel, &progress) };
    match destination {
        Destination::Clone { url, folder } => {
            progress(format!("Cloning into {}", install.dirs.abbreviate(&folder)));
            clone(&url, &folder, context, sender).await?;
            Ok(Arrival { folder, session: None, note: None })
        }
        Destination::Worktree { title } => {
            progress("Making a worktree".to_owned());
            let left = match repo.require_git()?.dirty()?.len() {
                0 => String::new(),
                count => format!(", without the uncommitted changes to {}", text::count(count, "file")),
            };
            let made = worktree::create(&session.id(), &title, repo, context).await?;
            let note = format!("On a branch of its own, from the last commit{left}.");
            Ok(Arrival { folder: made.folder.into(), session: None, note: Some(note) })
        }
        Destination::Handoff(place) => {
            progress("Receiving the handoff".to_owned());
            let received = handoff::receive(place, repo, context).await?;
            Ok(Arrival {
                folder: received.folder.into(),
                session: Some(received.session),
                note: Some(received.text),
            })
        }
    }
}

async fn clone(url: &str, folder: &Path, context: Context<'_>, sender: &UpdateSender) -> Result<()> {
    let Context { install, launcher, .. } = context;
    let warn = |error| sender.send(None, Update::Problem(error));
    let mut cloned = cloning::fetch(url, folder, install, launcher, warn).await;
    if cloned.as_ref().is_err_and(|failed| cloning::lacks_token(url, failed, install))
        && install.prompter.ask(Need::GitHubToken, launcher.cancel).await
    {
        cloned = cloning::fetch(url, folder, install, launcher, warn).await;
    }
    Ok(cloned?)
}
