-- Version 3: schedules, and what the brief knows of CI.

CREATE TABLE schedules (
    id     TEXT PRIMARY KEY,
    plan   TEXT NOT NULL,
    -- Every time up to this one has had its turn. It moves before anything runs.
    cursor INTEGER NOT NULL,
    -- What a built-in job last found.
    memo   TEXT NOT NULL DEFAULT ''
);

-- These outlive their schedule, for as long as a worktree may hold work.
CREATE TABLE occurrences (
    id       TEXT PRIMARY KEY,
    schedule TEXT NOT NULL,
    due      INTEGER NOT NULL,
    plan     TEXT NOT NULL,
    branch   TEXT,
    -- NULL while it may still go on.
    status   TEXT,
    text     TEXT NOT NULL DEFAULT '',
    time     INTEGER NOT NULL,
    UNIQUE (schedule, due)
);

-- The checks that had failed when they were last looked up.
CREATE TABLE failed_checks (
    repo   TEXT NOT NULL,
    ref    TEXT NOT NULL,
    tip    TEXT NOT NULL,
    names  TEXT NOT NULL,
    PRIMARY KEY (repo, ref)
);
