//! Worktree snapshots. A long one is stored as chunks, which it shares with the others.

use super::{Store, encode};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::types::snapshot::{Entries, Snapshot, blob_ids};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Up to this many paths, a row of its own costs less than looking for a chunk.
const MAX_INLINE_PATHS: usize = 32;

/// Another process may be between storing a content or a snapshot and the row that claims it.
pub(super) const IN_FLIGHT_SECONDS: i64 = 120;

/// A row of `snapshots`. Up to format 4, none had chunks.
#[derive(Serialize, Deserialize)]
struct Body {
    #[serde(flatten)]
    snapshot: Snapshot,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    chunks: Vec<i64>,
}

/// A row of `chunks`: some neighbouring paths of a snapshot.
#[derive(Default, Serialize, Deserialize)]
struct Chunk<'a> {
    files: Cow<'a, Entries>,
    ignored: Cow<'a, [String]>,
}

/// A snapshot that has been stored, so that the next need not encode what the two share.
pub(crate) struct SavedSnapshot {
    pub(crate) id: i64,
    snapshot: Snapshot,
    /// Those of its files, then those of its ignored paths.
    chunks: Vec<i64>,
}

impl SavedSnapshot {
    /// For each chunk of `next`, its row if this snapshot has it too.
    fn shared_with(&self, next: &Snapshot) -> Vec<Option<i64>> {
        let mut ids = self.chunks.iter().copied();
        let files: HashMap<_, _> =
            self.snapshot.files.chunks().iter().map(Arc::as_ptr).zip(&mut ids).collect();
        let ignored: BTreeMap<_, _> = self.snapshot.ignored_chunks().zip(ids).collect();
        let files = next.files.chunks().iter().map(|chunk| files.get(&Arc::as_ptr(chunk)).copied());
        files.chain(next.ignored_chunks().map(|chunk| ignored.get(chunk).copied())).collect()
    }
}

impl Store {
    /// `None`, with nothing stored, if a content that it names is not there.
    pub(crate) fn save_snapshot(
        &self,
        repo: &str,
        snapshot: &Snapshot,
        last: Option<&SavedSnapshot>,
        cancel: &CancellationToken,
    ) -> Result<Option<SavedSnapshot>> {
        let mut body = Body { snapshot: snapshot.clone(), chunks: Vec::new() };
        let mut chunks = Vec::new();
        if snapshot.files.len() + snapshot.ignored.len() > MAX_INLINE_PATHS {
            (body.snapshot.files, body.snapshot.ignored) = Default::default();
            let files = snapshot.files.chunks().iter();
            chunks.extend(files.map(|files| Chunk { files: Cow::Borrowed(files), ..Chunk::default() }));
            chunks.extend(
                snapshot.ignored_chunks().map(|paths| Chunk { ignored: paths.into(), ..Chunk::default() }),
            );
        }
        self.batch(|| {
            let age = last.map(|last| self.age_if_newest(repo, last)).transpose()?.flatten();
            let shared =
                last.filter(|_| age.is_some()).map(|last| last.shared_with(snapshot)).unwrap_or_default();
            let row_of = |at: usize| shared.get(at).copied().flatten();
            // No process evicts the contents of a repo's newest snapshot while that is young.
            let is_young = age.is_some_and(|age| age < IN_FLIGHT_SECONDS);
            let doubtful = snapshot.files.chunks().iter().enumerate();
            let doubtful = doubtful.filter(|(at, _)| !is_young || row_of(*at).is_none());
            let blobs: Vec<&str> = doubtful.flat_map(|(_, chunk)| blob_ids(chunk)).collect();
            let missing = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM blobs) LIMIT 1";
            if !blobs.is_empty() && self.first::<String>(missing, [encode(&blobs)?])?.is_some() {
                return Ok(None);
            }
            for (at, chunk) in chunks.iter().enumerate() {
                body.chunks.push(match row_of(at) {
                    Some(row) => row,
                    None if cancel.is_cancelled() => return Err(Error::cancelled()),
                    None => self.save_chunk(&encode(chunk)?)?,
                });
            }
            let sql = "INSERT INTO snapshots (repo, body, time) VALUES (?, ?, unixepoch())";
            self.execute(sql, [repo, &encode(&body)?])?;
            let id = self.db.last_insert_rowid();
            Ok(Some(SavedSnapshot { id, snapshot: snapshot.clone(), chunks: body.chunks }))
        })
    }

    /// In seconds. Ids are used again once checkpoints have been deleted, so the time must match too.
    fn age_if_newest(&self, repo: &str, saved: &SavedSnapshot) -> Result<Option<i64>> {
        let sql = "SELECT unixepoch() - time FROM snapshots WHERE id = ?2 AND body ->> 'taken' = ?3 \
                   AND id = (SELECT max(id) FROM snapshots WHERE repo = ?1)";
        self.first(sql, rusqlite::params![repo, saved.id, saved.snapshot.taken])
    }

    fn save_chunk(&self, json: &str) -> Result<i64> {
        let digest = &*text::digest(&[json.as_bytes()]);
        if let Some(id) = self.first("SELECT id FROM chunks WHERE digest = ?", [digest])? {
            return Ok(id);
        }
        self.execute("INSERT INTO chunks (digest, body) VALUES (?, ?)", [digest, json])?;
        Ok(self.db.last_insert_rowid())
    }

    pub(crate) fn snapshot(&self, id: i64) -> Result<Option<Snapshot>> {
        self.joined(self.records("SELECT body FROM snapshots WHERE id = ?", [id])?.pop())
    }

    pub(crate) fn latest_snapshot(&self, repo: &str) -> Result<Option<Snapshot>> {
        let sql = "SELECT body FROM snapshots WHERE id = (SELECT max(id) FROM snapshots WHERE repo = ?)";
        self.joined(self.records(sql, [repo])?.pop())
    }

    fn joined(&self, body: Option<Body>) -> Result<Option<Snapshot>> {
        let Some(Body { mut snapshot, chunks: ids }) = body else { return Ok(None) };
        if ids.is_empty() {
            return Ok(Some(snapshot));
        }
        let sql = "SELECT body FROM json_each(?) CROSS JOIN chunks ON chunks.id = value ORDER BY key";
        let chunks: Vec<Chunk<'_>> = self.records(sql, [encode(&ids)?])?;
        if chunks.len() != ids.len() {
            // Another process has pruned the snapshot between the two reads.
            return Ok(None);
        }
        snapshot.ignored = chunks.iter().flat_map(|chunk| chunk.ignored.iter().cloned()).collect();
        snapshot.files =
            chunks.into_iter().flat_map(|chunk| chunk.files.into_owned()).collect::<Entries>().into();
        Ok(Some(snapshot))
    }

    /// Calls `visit` with each content that a snapshot names, and that snapshot's time.
    pub(super) fn visit_snapshot_blobs(&self, mut visit: impl FnMut(&str, i64)) -> Result<()> {
        let mut chunk_times = HashMap::new();
        let oldest_first = "SELECT id, time FROM snapshots ORDER BY time";
        // One at a time: a decoded body can be large.
        for (id, time) in self.rows(oldest_first, [], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))? {
            for body in self.records::<Body>("SELECT body FROM snapshots WHERE id = ?", [id])? {
                body.snapshot.blob_ids().for_each(|blob| visit(blob, time));
                chunk_times.extend(body.chunks.into_iter().map(|chunk| (chunk, time)));
            }
        }
        for (id, time) in chunk_times {
            for chunk in self.records::<Chunk<'_>>("SELECT body FROM chunks WHERE id = ?", [id])? {
                blob_ids(&chunk.files).for_each(|blob| visit(blob, time));
            }
        }
        Ok(())
    }

    pub(super) fn drop_unnamed_chunks(&self) -> Result<()> {
        let sql = "DELETE FROM chunks WHERE id NOT IN \
                   (SELECT value FROM snapshots, json_each(snapshots.body, '$.chunks'))";
        self.execute(sql, []).map(drop)
    }
}
