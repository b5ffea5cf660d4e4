//! `thumb.db`: sessions, receipts, checkpoints and grants, in SQLite.

mod checkpoints;
mod copies;
mod drafts;
mod eviction;
mod grants;
mod inbox;
mod lock;
mod memory;
mod parcels;
mod retention;
mod schedules;
mod sessions;
mod snapshots;
mod trust;
mod wakeup;
mod worktrees;

pub(crate) use copies::NewSession;
pub(crate) use inbox::ButtonAction;
pub(crate) use lock::SessionLock;
pub(crate) use memory::{Lesson, MemoryFile};
pub(crate) use parcels::{ParcelState, RemoteParcel};
pub(crate) use retention::Domain;
pub(crate) use sessions::{Pending, RunRequest, SessionInfo};
pub(crate) use snapshots::SavedSnapshot;
pub(crate) use trust::Digests;
pub(crate) use wakeup::Wakeup;
pub(crate) use worktrees::Worktree;

use crate::base::dirs::Dirs;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::types::event::Event;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Each entry takes the schema from the version of its position to the next. Only ever append.
const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    include_str!("inbox.sql"),
    include_str!("schedules.sql"),
    include_str!("memory.sql"),
    include_str!("version5.sql"),
    include_str!("evals.sql"),
    include_str!("tasks.sql"),
    include_str!("trust.sql"),
];
const BUSY_DEADLINE: Duration = Duration::from_secs(20);

pub(crate) struct Store {
    db: Connection,
    path: PathBuf,
}

impl Store {
    /// Also returns a line for the user if a damaged database had to be set aside.
    pub(crate) fn open(dirs: &Dirs) -> Result<(Self, Option<String>)> {
        let storage = |error: Error| error.with_kind(ErrorKind::Storage);
        files::create_private_dir(&dirs.data).map_err(storage)?;
        let path = dirs.database();
        // Two first starts must not both set up the file, nor both set a damaged one aside.
        let _opening = files::lock(&dirs.data).map_err(storage)?;
        match Self::connect(&path) {
            Err(error) if is_damage(&error) => {
                let kept = set_aside(&path).map_err(storage)?;
                let notice = format!(
                    "The session database was damaged. It is kept as {}, and a new one is in use.",
                    kept.display()
                );
                Ok((Self::connect(&path)?, Some(notice)))
            }
            connected => Ok((connected?, None)),
        }
    }

    fn connect(path: &Path) -> Result<Self> {
        let failed = |error| explain(path, error);
        // Made here for its mode, which SQLite copies to the files beside it.
        let _ = std::fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
        let db = Connection::open(path).map_err(failed)?;
        // Until the file is known to be ours to change, even closing it must write nothing.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(failed)?;
        db.busy_timeout(BUSY_DEADLINE).map_err(failed)?;
        let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)?;
        let Some(pending) = MIGRATIONS.get(version as usize..) else {
            let message = format!(
                "{} is from a newer thumb (format {version}; this one reads {}).",
                path.display(),
                MIGRATIONS.len()
            );
            return Err(Error::usage(message).hint("It was left untouched. Upgrade thumb."));
        };
        if version == 0 {
            db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
                .map_err(failed)?;
        }
        db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
            .map_err(failed)?;
        for (migration, next) in pending.iter().zip(version + 1..) {
            db.execute_batch(&format!("BEGIN IMMEDIATE; {migration}; PRAGMA user_version = {next}; COMMIT"))
                .map_err(failed)?;
        }
        db.execute_batch("SELECT 1 FROM sessions, events LIMIT 1").map_err(failed)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map_err(failed)?;
        let store = Self { db, path: path.to_owned() };
        if !pending.is_empty() {
            store.truncate_wal();
        }
        Ok(store)
    }

    /// Spares the next start from reading SQLite's whole write-ahead log, as it must after a kill. It waits for nobody.
    pub(crate) fn truncate_wal(&self) {
        let _ = self.db.busy_timeout(Duration::ZERO);
        let _ = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        let _ = self.db.busy_timeout(BUSY_DEADLINE);
    }

    /// SQLite's own verdict on the file.
    pub(crate) fn check(&self) -> Result<String> {
        Ok(self.rows("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.concat())
    }

    /// Runs `work` as one transaction, or as part of the one that is open.
    pub(crate) fn batch<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        self.execute("BEGIN IMMEDIATE", [])?;
        let outcome = work().and_then(|value| self.execute("COMMIT", []).map(|_| value));
        if !self.db.is_autocommit() {
            let _ = self.execute("ROLLBACK", []);
        }
        outcome
    }

    /// Like `batch`, but on the disk when it returns, so that it survives a flat battery too.
    fn durably<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let set = |level| {
            self.db.pragma_update(None, "synchronous", level).map_err(|error| explain(&self.path, error))
        };
        set("FULL")?;
        let outcome = self.batch(work);
        set("NORMAL")?;
        outcome
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.db
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(params))
            .map_err(|error| explain(&self.path, error))
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self
            .db
            .prepare_cached(sql)
            .and_then(|mut statement| statement.query_map(params, read)?.collect());
        rows.map_err(|error| explain(&self.path, error))
    }

    fn first<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.rows(sql, params, |row| row.get(0))?.pop())
    }

    /// The records that a query for one column of JSON finds.
    fn records<T: serde::de::DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| Ok(self.decode(row.get_ref(0)?.as_str()?)))?.into_iter().collect()
    }

    fn decode<T: serde::de::DeserializeOwned>(&self, json: &str) -> Result<T> {
        serde_json::from_str(json).map_err(|error| self.unreadable(error))
    }

    fn decode_event(&self, json: &str) -> Result<Event> {
        Event::decode(json).map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, error: serde_json::Error) -> Error {
        let message = format!("A record in {} cannot be read: {error}.", self.path.display());
        Error::new(ErrorKind::Storage, message)
            .hint("Start a new session; the others are not affected.")
            .caused_by(error)
    }
}

fn is_damage(error: &Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<rusqlite::Error>());
    let code = cause.and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

fn encode(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::cannot("encode a record", error).with_kind(ErrorKind::Storage))
}

fn explain(path: &Path, error: rusqlite::Error) -> Error {
    let is_full = || {
        rustix::fs::statvfs(path.parent().unwrap_or(path))
            .is_ok_and(|disk| disk.f_bavail * disk.f_frsize < 1 << 18)
    };
    let disk_full = ("the disk is full", "Free some space, then try again.");
    let own_words = error.to_string();
    let (cause, hint) = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => disk_full,
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) if is_full() => disk_full,
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => (
            "it is read-only or cannot be opened",
            "Make it writable, or point XDG_DATA_HOME at a folder that is.",
        ),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            ("it is damaged", "Move it aside, and thumb will start a new one.")
        }
        Some(ErrorCode::DatabaseBusy) => {
            ("another program keeps it locked", "Close that program, then try again.")
        }
        _ => (own_words.as_str(), "Check the storage; `thumb doctor` may say more."),
    };
    let message = format!("Cannot use {}: {cause}. Nothing runs without a record.", path.display());
    Error::new(ErrorKind::Storage, message).hint(hint).caused_by(error)
}

fn set_aside(path: &Path) -> Result<PathBuf> {
    let kept = path.with_extension(format!("db.damaged-{}", crate::base::text::new_id()));
    let with_suffix = |path: &Path, suffix: &str| PathBuf::from(format!("{}{suffix}", path.display()));
    for suffix in ["-wal", "-shm", ""] {
        let from = with_suffix(path, suffix);
        if from.exists() {
            std::fs::rename(&from, with_suffix(&kept, suffix))
                .map_err(|error| Error::io("move", &from, &error))?;
        }
    }
    Ok(kept)
}
