-- Version 2: deciding from another process, and grants with a cap and an end.

-- A decision, as JSON, that the session's own process has yet to take up.
ALTER TABLE asks ADD COLUMN decision TEXT;
-- The turn that a notification's Stop was tapped for.
ALTER TABLE sessions ADD COLUMN stop TEXT;

-- The buttons of a session's notification. Using one spends them all.
CREATE TABLE buttons (
    token   TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    action  TEXT NOT NULL
);

-- Exactly one of `bash` and `push` is set. Grants from version 1 have no cap and no end.
ALTER TABLE grants RENAME TO old_grants;
CREATE TABLE grants (
    id      TEXT PRIMARY KEY,
    repo    TEXT NOT NULL,
    bash    TEXT,
    push    TEXT,
    uses    INTEGER,
    expires INTEGER
);
INSERT INTO grants (id, repo, bash) SELECT id, repo, prefix FROM old_grants ORDER BY rowid;
DROP TABLE old_grants;
