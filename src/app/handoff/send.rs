//! `handoff send`. It changes no file and no branch here.

use super::parcel::{self, Manifest};
use super::remote::{self, MAX_BYTES, Remote};
use super::{passphrase, seal, work};
use crate::app::tasks::{self, TaskState};
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::text;
use crate::clients::git::Repo;
use crate::clients::git::program::Git;
use crate::state::setup::Setup;
use crate::state::store::{ParcelState, RemoteParcel};
use crate::state::workspace::Context;
use secrecy::ExposeSecret;
use std::path::Path;

/// The work that was last sent. It keeps a copy of the files that a returning handoff replaces.
const SENT: &str = "refs/thumb/sent";

/// Sends `session`, or else the last one in `here` and its worktrees, and returns what to tell the user. It may be open, but not running.
pub(crate) async fn send(session: Option<&str>, here: &Repo, context: Context<'_>) -> Result<String> {
    let Context { install, store, .. } = context;
    let passphrase = passphrase::get(install)?;
    let session = match session {
        Some(id) => tasks::find(store, id)?,
        None => store.last_session_with_worktrees(&here.key())?.ok_or_else(|| {
            Error::usage("This repo has no session to send.")
                .hint("Name one of `thumb sessions`, or start one.")
        })?,
    };
    if tasks::state(store, &session)? == TaskState::Running {
        return Err(Error::failed(format!("The session {} is at work.", session.id))
            .hint("Stop it, or let it finish."));
    }
    let repo = &install.repo(session.repo.as_ref())?;
    // It adds the rules that a worktree has from its repo, and those that were removed without trust.
    Setup::read(install, repo, store)?;
    let git = super::git_in(repo, context);
    let remote = Remote::of(repo, git)?;
    let (_lock, scratch) = super::begin(repo, context)?;
    let checked_out = repo.require_git()?.head()?;
    let head = checked_out
        .commit
        .ok_or_else(|| Error::failed("This repo has no commit yet.").hint("Commit first."))?;
    let commits = work::check_commits(head, &remote.name, repo)?;
    let files = work::capture(repo, Git { index: Some(&scratch.path().join("index")), ..git }).await?;
    let work = remote::write_commit(git, &files.tree.to_string(), Some(&head.to_string())).await?;
    let manifest = Manifest {
        session: session.id.clone(),
        parent: session.parent.clone(),
        title: scan::mask(&session.title),
        branch: checked_out.branch,
        head,
        work: work.parse()?,
        follows: store.arrived_with(&session.id)?.map(|commit| commit.parse()).transpose()?,
        events: parcel::as_history(store.events(&session.id)?, repo)?,
    };
    let bundle = bundle(&work, &remote.name, &scratch.path().join("bundle"), git).await?;
    let sealed = seal::seal(parcel::pack(&manifest, &bundle)?, passphrase.expose_secret())?;
    if sealed.len() as u64 > MAX_BYTES {
        return Err(too_large());
    }
    // Sending a session again replaces its parcel.
    let (reference, tip) = remote.put(&text::digest(&[session.id.as_bytes()])[..12], &sealed).await?;
    store.note_parcel(&repo.home(), &RemoteParcel { reference, tip, state: ParcelState::Sent })?;

    let changed = repo.require_git()?.differences(Some(head), manifest.work)?.len();
    let mut lines = vec![format!(
        "Sent \"{}\" to {}, encrypted, with {} and {} ({} KB).",
        text::headline(&manifest.title, 60),
        remote.name,
        text::count(commits, "unpushed commit"),
        text::count(changed, "changed file"),
        sealed.len().div_ceil(1000),
    )];
    if !files.left_out.is_empty() {
        let names: Vec<String> = files.left_out.iter().map(|(path, why)| format!("{path} ({why})")).collect();
        lines.push(format!("Left out: {}.", text::some_of(&names, 20)));
    }
    if session.waiting {
        lines.push("The call that waits for you stays here.".to_owned());
    }
    lines.push("On the other machine, run `thumb handoff receive`.".to_owned());
    Ok(lines.join("\n"))
}

/// `work`, and the commits under it that `remote` lacks.
async fn bundle(work: &str, remote: &str, file: &Path, git: Git<'_>) -> Result<Vec<u8>> {
    git.run(&["update-ref", "--create-reflog", "-m", "handoff", SENT, work]).await?;
    let pushed = format!("--remotes={remote}");
    git.run(&["bundle", "create", "--quiet", &file.to_string_lossy(), SENT, "--not", &pushed]).await?;
    if file.metadata().is_ok_and(|meta| meta.len() > MAX_BYTES) {
        return Err(too_large());
    }
    std::fs::read(file).map_err(|error| Error::io("read", file, &error))
}

fn too_large() -> Error {
    Error::failed(format!("The handoff would be over {} MB.", MAX_BYTES >> 20))
        .hint("Nothing was sent. Push your commits, or have git ignore the large files.")
}
