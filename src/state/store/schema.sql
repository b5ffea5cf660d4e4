-- Schema version 1. `events` is the record. `asks`, `receipts` and `edits` index it across sessions,
-- and change in the same transaction as the event that they follow from. Times are seconds since 1970.

CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    repo    TEXT NOT NULL,
    title   TEXT NOT NULL DEFAULT '',
    -- 1 once it holds a prompt or a card, and so is worth continuing.
    talked  INTEGER NOT NULL DEFAULT 0,
    updated INTEGER NOT NULL,
    -- The newest event, which orders sessions more finely than the clock.
    latest  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sessions_by_repo ON sessions (repo, talked, latest);

CREATE TABLE events (
    seq     INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    time    INTEGER NOT NULL,
    body    TEXT NOT NULL
);
CREATE INDEX events_by_session ON events (session, seq);

-- Cards that wait for a decision.
CREATE TABLE asks (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    title   TEXT NOT NULL,
    time    INTEGER NOT NULL
);

-- Effects that are running (no outcome) or whose outcome is unknown.
CREATE TABLE receipts (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    title   TEXT NOT NULL,
    time    INTEGER NOT NULL,
    outcome TEXT
);

CREATE TABLE requests (
    id      TEXT PRIMARY KEY,
    prompt  TEXT NOT NULL,
    session TEXT NOT NULL,
    turn    TEXT NOT NULL
);

CREATE TABLE drafts (
    repo   TEXT PRIMARY KEY,
    text   TEXT NOT NULL DEFAULT '',
    -- The kept hunks and unsent comments, as JSON.
    review TEXT
);

CREATE TABLE prompts (
    seq  INTEGER PRIMARY KEY,
    repo TEXT NOT NULL,
    text TEXT NOT NULL
);

-- Checkpoints: file changes by turn, worktree snapshots, and the contents that both name.
CREATE TABLE edits (
    seq    INTEGER PRIMARY KEY,
    repo   TEXT NOT NULL,
    turn   TEXT NOT NULL,
    change TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    revert INTEGER NOT NULL,
    time   INTEGER NOT NULL
);
CREATE INDEX edits_by_repo ON edits (repo, seq);

CREATE TABLE snapshots (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    repo TEXT NOT NULL,
    body TEXT NOT NULL,
    time INTEGER NOT NULL
);
CREATE INDEX snapshots_by_repo ON snapshots (repo, id);

CREATE TABLE blobs (
    id    TEXT PRIMARY KEY,
    time  INTEGER NOT NULL,
    bytes BLOB NOT NULL
);

CREATE TABLE grants (
    id     TEXT PRIMARY KEY,
    repo   TEXT NOT NULL,
    prefix TEXT NOT NULL,
    time   INTEGER NOT NULL,
    UNIQUE (repo, prefix)
);
