//! Carrying a session, its unpushed commits and its uncommitted work through the repo's own remote.
//! No git that is run here runs a hook.

mod checkout;
mod parcel;
pub(crate) mod passphrase;
mod receive;
mod remote;
mod seal;
mod send;
mod work;

pub(crate) use receive::{Place, receive};
pub(crate) use send::send;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::Repo;
use crate::clients::git::program::Git;
use crate::state::store::{ParcelState, RemoteParcel, SessionLock};
use crate::state::workspace::Context;
use remote::Remote;
use std::task::Poll;
use std::time::Duration;

fn git_in<'a>(repo: &'a Repo, context: Context<'a>) -> Git<'a> {
    context.install.git(&repo.root, context.launcher).without_hooks()
}

/// One handoff at a time in a repo, and a private folder for its files.
fn begin(repo: &Repo, context: Context<'_>) -> Result<(SessionLock, tempfile::TempDir)> {
    let name = format!("handoff-{}", &text::digest(&[repo.home().as_bytes()])[..16]);
    let lock = context.store.lock(&name)?.ok_or_else(|| {
        Error::failed("Another thumb is busy with a handoff in this repo.")
            .hint("Try again when it has finished.")
    })?;
    let data = &context.install.dirs.data;
    let scratch = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(data).or_else(|_| {
        // A kill has left the last one.
        std::fs::remove_dir_all(data.join(&name))?;
        tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(data)
    });
    Ok((lock, scratch.map_err(|error| Error::io("write in", data, &error))?))
}

/// Asks the remote what it holds, and notes that for the brief.
pub(crate) async fn look(repo: &Repo, context: Context<'_>) -> Result<Vec<RemoteParcel>> {
    let store = context.store;
    let home = repo.home();
    let listed = Remote::of(repo, git_in(repo, context))?.list().await?;
    store.batch(|| {
        let known = store.parcels(&home)?;
        known.iter().try_for_each(|old| store.forget_parcel(&home, &old.reference))?;
        for (reference, tip) in listed {
            let state = known.iter().find(|old| old.tip == tip).map_or(ParcelState::Waiting, |old| old.state);
            store.note_parcel(&home, &RemoteParcel { reference, tip, state })?;
        }
        store.parcels(&home)
    })
}

/// Removes the parcel `id` from the remote or, with none, those that were sent from here. Returns how many.
pub(crate) async fn cancel(id: Option<&str>, repo: &Repo, context: Context<'_>) -> Result<usize> {
    let remote = Remote::of(repo, git_in(repo, context))?;
    let mut parcels = look(repo, context).await?;
    parcels.retain(|parcel| match id {
        Some(id) => parcel.reference == id || parcel.reference.rsplit('/').next() == Some(id),
        None => parcel.state != ParcelState::Waiting,
    });
    if parcels.is_empty() {
        let what = id.map_or("that was sent from here".to_owned(), |id| format!("`{id}`"));
        return Err(Error::usage(format!("The remote has no handoff {what}."))
            .hint("`thumb handoff list` lists them."));
    }
    for parcel in &parcels {
        remote.remove(parcel).await?;
        context.store.forget_parcel(&repo.home(), &parcel.reference)?;
    }
    Ok(parcels.len())
}

/// Like `look` in each of `repos` at once, for the brief: only for a user who has a passphrase, never for long, and
/// with no word of a failure, since a phone is often offline.
pub(crate) async fn glance(repos: &[Repo], context: Context<'_>) {
    const DEADLINE: Duration = Duration::from_secs(4);
    if !passphrase::is_set(context.install) {
        return;
    }
    let mut looks: Vec<_> = repos.iter().map(|repo| Box::pin(look(repo, context))).collect();
    let all = std::future::poll_fn(|waker| {
        looks.retain_mut(|look| look.as_mut().poll(waker).is_pending());
        if looks.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    });
    let _ = tokio::time::timeout(DEADLINE, all).await;
}
