//! `handoff receive`. The ref goes last, so whatever fails leaves the handoff waiting.

use super::parcel::{self, Manifest};
use super::remote::Remote;
use super::{checkout, passphrase, seal};
use crate::app::{tasks, worktree};
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::clients::git::Repo;
use crate::clients::git::object::ObjectId;
use crate::state::memory::{Memory, Writer};
use crate::state::store::{NewSession, ParcelState, RemoteParcel, Worktree};
use crate::state::workspace::Context;
use crate::types::event::Event;
use secrecy::ExposeSecret;
use std::path::Path;

/// Each costs a fetch and a derivation of the key.
const MOST_TRIED: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Here,
    Worktree,
}

pub(crate) struct Received {
    pub(crate) session: String,
    pub(crate) folder: String,
    /// What to tell the user.
    pub(crate) text: String,
}

/// Takes up the newest handoff that the passphrase opens, as a new session.
pub(crate) async fn receive(place: Place, repo: &Repo, context: Context<'_>) -> Result<Received> {
    let store = context.store;
    let passphrase = passphrase::get(context.install)?;
    let remote = Remote::of(repo, super::git_in(repo, context))?;
    let (_lock, scratch) = super::begin(repo, context)?;
    let waiting = waiting(&remote, repo, context).await?;
    let (parcel, packed) = open_newest(&waiting, &remote, passphrase.expose_secret()).await?;
    let (manifest, bundle) = parcel::unpack(&packed)?;
    unbundle(bundle, &scratch.path().join("bundle"), &remote, repo, context).await?;
    let index = scratch.path().join("index");
    let (folder, branch) = match place {
        Place::Here => {
            // A task that left from a worktree comes back to it.
            let is_its_own =
                |own: &Worktree| own.repo == repo.home() && manifest.branch.as_ref() == Some(&own.branch);
            let own = store.worktrees()?.into_iter().find(is_its_own);
            let target = own.map_or(Ok(repo.clone()), |own| context.install.repo(own.folder.as_ref()))?;
            (target.key(), put_here(&manifest, &remote.name, &index, &target, context).await?)
        }
        Place::Worktree => put_in_worktree(&manifest, &index, repo, context).await?,
    };
    let changed = repo.require_git()?.differences(Some(manifest.head), manifest.work)?.len();
    let title = text::headline(&manifest.title, 60);
    let session = store.batch(|| {
        store.note_parcel(&repo.home(), &RemoteParcel { state: ParcelState::Received, ..parcel.clone() })?;
        add_session(manifest, &folder, repo, context)
    })?;

    let files = text::count(changed, "changed file");
    let mut lines = vec![format!("Received \"{title}\" as {session}, on {branch}, with {files}.")];
    if let candidates @ 1.. = Memory::new(context.install, repo, store).waiting()? {
        lines.push(format!("`thumb memory` has {} to review.", text::count(candidates, "candidate")));
    }
    match remote.remove(parcel).await {
        Ok(()) => store.forget_parcel(&repo.home(), &parcel.reference)?,
        Err(error) => lines.push(format!("It is still on the remote: try `thumb handoff cancel`. {error}")),
    }
    if waiting.len() > 1 {
        lines.push(format!("The remote has {} more.", waiting.len() - 1));
    }
    Ok(Received { session, folder, text: lines.join("\n") })
}

/// Never empty.
async fn waiting(remote: &Remote<'_>, repo: &Repo, context: Context<'_>) -> Result<Vec<RemoteParcel>> {
    let mut parcels = super::look(repo, context).await?;
    let has_own = parcels.iter().any(|parcel| parcel.state == ParcelState::Sent);
    for left in parcels.iter().filter(|parcel| parcel.state == ParcelState::Received) {
        // The user was told when this first failed.
        let _ = remote.remove(left).await;
    }
    parcels.retain(|parcel| parcel.state == ParcelState::Waiting);
    match parcels.len() {
        0 if has_own => Err(Error::failed("No handoff is waiting but the one that was sent from here.")
            .hint("Receive it on the other machine, or remove it with `thumb handoff cancel`.")),
        0 => Err(Error::failed(format!("No handoff is waiting on {}.", remote.name))
            .hint("Run `thumb handoff send` on the other machine.")),
        _ => Ok(parcels),
    }
}

/// The others may be those of other people who push to this remote.
async fn open_newest<'p>(
    waiting: &'p [RemoteParcel],
    remote: &Remote<'_>,
    passphrase: &str,
) -> Result<(&'p RemoteParcel, Vec<u8>)> {
    let mut dated = Vec::new();
    for parcel in waiting.iter().take(MOST_TRIED) {
        dated.push((remote.fetch(parcel).await?, parcel));
    }
    dated.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    let mut first_failure = None;
    for (_, parcel) in dated {
        match remote.read(parcel).and_then(|sealed| seal::open(&sealed, passphrase)) {
            Ok(packed) => return Ok((parcel, packed)),
            Err(error) => first_failure = first_failure.or(Some(error)),
        }
    }
    Err(first_failure.unwrap_or_else(seal::damaged))
}

/// Stores its objects, and moves no branch.
async fn unbundle(
    bundle: &[u8],
    file: &Path,
    remote: &Remote<'_>,
    repo: &Repo,
    context: Context<'_>,
) -> Result<()> {
    // A bundle's header has a line `-ID SUBJECT` for each commit that it stands on.
    let header = bundle.split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
    let needed = header
        .filter_map(|line| str::from_utf8(line.strip_prefix(b"-")?.split(|byte| *byte == b' ').next()?).ok());
    let reader = repo.require_git()?;
    let missing: Vec<&str> = needed.filter(|id| id.parse::<ObjectId>().is_ok() && !reader.has(id)).collect();
    if !missing.is_empty() {
        remote.fetch_commits(&missing).await?;
    }
    std::fs::write(file, bundle).map_err(|error| Error::io("write", file, &error))?;
    super::git_in(repo, context).run(&["bundle", "unbundle", &file.to_string_lossy()]).await?;
    Ok(())
}

/// Returns the branch.
async fn put_here(
    manifest: &Manifest,
    remote: &str,
    index: &Path,
    repo: &Repo,
    context: Context<'_>,
) -> Result<String> {
    if let Some(other) = tasks::running_in(context.store, &repo.key())? {
        return Err(Error::failed(format!("The session {} is at work in this folder.", other.id))
            .hint("Let it finish, or receive it in a worktree (`--worktree`)."));
    }
    let git = super::git_in(repo, context);
    let branch =
        manifest.branch.clone().unwrap_or_else(|| format!("thumb/handoff-{}", manifest.head.short()));
    let is_new = repo.require_git()?.branch_tip(&branch).is_none();
    // What the agent wrote to memory over there has not been accepted here.
    let _watch =
        Memory::new(context.install, repo, context.store).watch(&text::new_id(), Writer::Agent, false)?;
    checkout::apply(manifest, &branch, repo, git, index).await?;
    if is_new {
        // It fails if the branch has never been pushed.
        let _ = git.run(&["branch", &format!("--set-upstream-to=refs/remotes/{remote}/{branch}")]).await;
    }
    Ok(branch)
}

/// Returns the folder and the branch.
async fn put_in_worktree(
    manifest: &Manifest,
    index: &Path,
    repo: &Repo,
    context: Context<'_>,
) -> Result<(String, String)> {
    let git = super::git_in(repo, context);
    let made = worktree::add(&text::new_id(), &manifest.title, manifest.head, repo, git, context).await?;
    let own = context.install.repo(made.folder.as_ref())?;
    let _watch =
        Memory::new(context.install, &own, context.store).watch(&text::new_id(), Writer::Agent, false)?;
    if let Err(error) =
        checkout::apply(manifest, &made.branch, &own, super::git_in(&own, context), index).await
    {
        worktree::abandon(&made, git, context).await?;
        return Err(error);
    }
    Ok((made.folder, made.branch))
}

fn add_session(manifest: Manifest, folder: &str, repo: &Repo, context: Context<'_>) -> Result<String> {
    let store = context.store;
    let mut events = parcel::as_history(manifest.events, repo)?;
    // The tools here may be others, and thinking is signed together with them.
    events.push((clock::now(), Event::ThinkingDropped));
    events.push((clock::now(), Event::Notice { text: "Received from another machine.".to_owned() }));
    let mut parent = manifest.session;
    // One that comes back is the child of the session that left.
    if let Some(own) = manifest.parent
        && store.session(&parent)?.is_none()
        && store.session(&own)?.is_some()
    {
        parent = own;
    }
    let work = manifest.work.to_string();
    let new =
        NewSession { repo: folder, title: &manifest.title, parent: Some(&parent), arrived_with: Some(&work) };
    store.insert_session(&new, &events)
}
