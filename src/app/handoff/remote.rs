//! Parcels on the repo's remote: each is a ref with one commit, which has one file and names nobody.

use super::seal;
use crate::base::clock;
use crate::base::error::{Error, Result};
use crate::clients::git::program::Git;
use crate::clients::git::{Repo, history};
use crate::state::store::RemoteParcel;
use std::io::Read;

/// Outside `refs/heads`, so no clone fetches one and no CI runs for it.
const FOLDER: &str = "refs/thumb/handoff/";
const FILE: &str = "parcel";
/// GitHub warns of a file over 50 MB.
pub(super) const MAX_BYTES: u64 = 48 << 20;
const FETCH: [&str; 6] =
    ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
const PUSH: [&str; 5] = ["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];

pub(super) struct Remote<'a> {
    pub(super) name: String,
    /// Where pushes go, which is also where the parcels are read from.
    url: String,
    repo: &'a Repo,
    git: Git<'a>,
}

impl<'a> Remote<'a> {
    pub(super) fn of(repo: &'a Repo, git: Git<'a>) -> Result<Self> {
        let reader = repo.require_git()?;
        let name = history::default_remote(&reader)?;
        let url = reader
            .remote_url(&name, true)?
            .ok_or_else(|| Error::failed(format!("{name} has no address.")))?;
        Ok(Self { name, url, repo, git })
    }

    async fn talk(&self, command: &[&str], rest: &[&str]) -> Result<String> {
        Ok(self.git.remote(&self.url, &[command, &["--", &self.url], rest].concat()).await?)
    }

    /// Each as its ref and its commit.
    pub(super) async fn list(&self) -> Result<Vec<(String, String)>> {
        let listing = self.talk(&["ls-remote"], &[&format!("{FOLDER}*")]).await?;
        let rows = listing.lines().filter_map(|line| line.split_once('\t'));
        let own = rows.filter(|(_, reference)| reference.starts_with(FOLDER));
        Ok(own.map(|(tip, reference)| (reference.to_owned(), tip.to_owned())).collect())
    }

    /// Replaces any parcel of that name. Returns its ref and its commit.
    pub(super) async fn put(&self, name: &str, sealed: &[u8]) -> Result<(String, String)> {
        let blob = write_object(self.git, "blob", sealed).await?;
        let tree = self.git.feed(&["mktree"], format!("100644 blob {blob}\t{FILE}\n").as_bytes()).await?;
        let tip = write_commit(self.git, String::from_utf8_lossy(&tree).trim(), None).await?;
        let reference = format!("{FOLDER}{name}");
        self.talk(&PUSH, &[&format!("+{tip}:{reference}")]).await?;
        Ok((reference, tip))
    }

    /// Returns when it was sent.
    pub(super) async fn fetch(&self, parcel: &RemoteParcel) -> Result<i64> {
        self.talk(&FETCH, &[&parcel.reference]).await?;
        let time =
            self.git.run(&["log", "-1", "--no-show-signature", "--format=%ct", &parcel.tip, "--"]).await;
        Ok(time.ok().and_then(|time| time.parse().ok()).unwrap_or_default())
    }

    /// Of one that has been fetched.
    pub(super) fn read(&self, parcel: &RemoteParcel) -> Result<Vec<u8>> {
        let stream = self.repo.require_git()?.stream(&format!("{}:{FILE}", parcel.tip))?;
        let mut sealed = Vec::new();
        stream.take(MAX_BYTES + 1).read_to_end(&mut sealed).map_err(|_| seal::damaged())?;
        Ok(sealed)
    }

    /// The pushed commits that a parcel's own stand on.
    pub(super) async fn fetch_commits(&self, commits: &[&str]) -> Result<()> {
        // By name first, so that they count as pushed here too. A clone of one branch may still lack some.
        let by_name = self.git.remote(&self.url, &[&FETCH[..], &["--", &self.name]].concat()).await;
        let reader = self.repo.require_git()?;
        if by_name.is_ok() && commits.iter().all(|commit| reader.has(commit)) {
            return Ok(());
        }
        self.talk(&FETCH, commits).await.map(drop).map_err(|error| {
            error.hint("The handoff builds on commits that are not here. On the other machine, run `git fetch --prune` and send it again.")
        })
    }

    /// Fails if it has been replaced meanwhile.
    pub(super) async fn remove(&self, parcel: &RemoteParcel) -> Result<()> {
        let lease = format!("--force-with-lease={}:{}", parcel.reference, parcel.tip);
        self.talk(&[&PUSH[..], &[&lease]].concat(), &[&format!(":{}", parcel.reference)]).await.map(drop)
    }
}

async fn write_object(git: Git<'_>, kind: &str, bytes: &[u8]) -> Result<String> {
    let id = git.feed(&["hash-object", "-w", "--stdin", "-t", kind], bytes).await?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}

/// Written out here, so that it needs no identity or signature, and gives none away.
pub(super) async fn write_commit(git: Git<'_>, tree: &str, parent: Option<&str>) -> Result<String> {
    let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
    let who = format!("thumb <thumb@localhost> {} +0000", clock::now());
    let commit = format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\nthumb handoff\n");
    write_object(git, "commit", commit.as_bytes()).await
}
