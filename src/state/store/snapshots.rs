//! Worktree snapshots. A long one is stored as chunks, which it shares with the others.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::text;
use crate::types::snapshot::{Chunk, Snapshot};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Up to this many paths, a row of its own costs less than looking for a chunk.
const MAX_INLINE_PATHS: usize = 32;

/// A row of `snapshots`. Up to format 4, none had chunks.
#[derive(Serialize, Deserialize)]
struct Body {
    #[serde(flatten)]
    snapshot: Snapshot,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    chunks: Vec<i64>,
}

impl Store {
    /// `None`, with nothing stored, if a content that it names is not there.
    pub(crate) fn save_snapshot(&self, repo: &str, snapshot: &Snapshot) -> Result<Option<i64>> {
        let (snapshot_alone, chunks) = if snapshot.files.len() + snapshot.ignored.len() > MAX_INLINE_PATHS {
            snapshot.clone().split()
        } else {
            (snapshot.clone(), Vec::new())
        };
        let chunks =
            chunks.iter().map(|chunk| encode(chunk).map(|json| (text::digest(&[json.as_bytes()]), json)));
        let chunks = chunks.collect::<Result<Vec<_>>>()?;
        let blobs: Vec<&str> = snapshot.blob_ids().collect();
        let missing = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM blobs) LIMIT 1";
        self.batch(|| {
            if !blobs.is_empty() && self.first::<String>(missing, [encode(&blobs)?])?.is_some() {
                return Ok(None);
            }
            let chunks = chunks.iter().map(|(digest, json)| self.save_chunk(digest, json));
            let body = Body { snapshot: snapshot_alone, chunks: chunks.collect::<Result<_>>()? };
            let sql = "INSERT INTO snapshots (repo, body, time) VALUES (?, ?, unixepoch())";
            self.execute(sql, [repo, &encode(&body)?])?;
            Ok(Some(self.db.last_insert_rowid()))
        })
    }

    fn save_chunk(&self, digest: &str, json: &str) -> Result<i64> {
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
        let Some(Body { snapshot, chunks: ids }) = body else { return Ok(None) };
        if ids.is_empty() {
            return Ok(Some(snapshot));
        }
        let sql = "SELECT body FROM json_each(?) CROSS JOIN chunks ON chunks.id = value ORDER BY key";
        let chunks: Vec<Chunk> = self.records(sql, [encode(&ids)?])?;
        // Otherwise another process has pruned the snapshot between the two reads.
        Ok((chunks.len() == ids.len()).then(|| snapshot.join(chunks)))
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
            let chunk = self.records("SELECT body FROM chunks WHERE id = ?", [id])?;
            Snapshot::default().join(chunk).blob_ids().for_each(|blob| visit(blob, time));
        }
        Ok(())
    }

    pub(super) fn drop_unnamed_chunks(&self) -> Result<()> {
        let sql = "DELETE FROM chunks WHERE id NOT IN \
                   (SELECT value FROM snapshots, json_each(snapshots.body, '$.chunks'))";
        self.execute(sql, []).map(drop)
    }
}
