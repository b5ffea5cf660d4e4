-- Forks, tasks' worktrees, and handoffs.

-- The session that it was forked from, here or on another machine.
ALTER TABLE sessions ADD COLUMN parent TEXT;
-- Its events up to this one are copies, and stand for nothing that it did.
ALTER TABLE sessions ADD COLUMN inherited INTEGER NOT NULL DEFAULT 0;
-- The commit with the uncommitted work that it arrived with.
ALTER TABLE sessions ADD COLUMN arrived_with TEXT;

-- What the user was typing when they left it. `drafts.text` is that of the session on screen.
ALTER TABLE sessions ADD COLUMN draft TEXT NOT NULL DEFAULT '';
-- The same for a session that had not begun. The next new one gets it.
ALTER TABLE drafts ADD COLUMN parked TEXT NOT NULL DEFAULT '';

-- The turns whose file changes a fork can still take back.
CREATE TABLE inherited_turns (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn    TEXT NOT NULL,
    PRIMARY KEY (session, turn)
);

-- These outlive their sessions, since they may hold work.
CREATE TABLE worktrees (
    id     TEXT PRIMARY KEY,
    repo   TEXT NOT NULL,
    folder TEXT NOT NULL UNIQUE,
    branch TEXT NOT NULL,
    -- The branch that it merges into.
    base   TEXT,
    -- When it was ready for work, in milliseconds.
    ready  INTEGER NOT NULL
);

-- What a repo's remote held when it was last asked.
CREATE TABLE parcels (
    repo  TEXT NOT NULL,
    ref   TEXT NOT NULL,
    tip   TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (repo, ref)
)
