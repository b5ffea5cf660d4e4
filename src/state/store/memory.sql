-- What steers the agent. A `root` is one worktree, or the config folder. A `repo` is the main worktree,
-- which its linked ones share.

-- For each file: the text that counts, and the text and the commit that were last seen.
CREATE TABLE memory_files (
    root    TEXT NOT NULL,
    name    TEXT NOT NULL,
    trusted TEXT NOT NULL,
    seen    TEXT NOT NULL,
    head    TEXT,
    target  TEXT NOT NULL,
    PRIMARY KEY (root, name)
);

-- Who added or removed a line, which is known only by a digest.
CREATE TABLE memory_marks (
    repo TEXT NOT NULL,
    name TEXT NOT NULL,
    line TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (repo, name, line)
) WITHOUT ROWID;

-- Effects that may still be writing.
CREATE TABLE memory_watches (
    root    TEXT NOT NULL,
    receipt TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (root, receipt)
);

-- Decisions that can be rolled back.
CREATE TABLE memory_decisions (
    id   TEXT PRIMARY KEY,
    root TEXT NOT NULL,
    body TEXT NOT NULL
);

-- A failure and its fix, once for each run that had them.
CREATE TABLE memory_traces (
    repo    TEXT NOT NULL,
    lesson  TEXT NOT NULL,
    turn    TEXT NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text    TEXT NOT NULL,
    PRIMARY KEY (repo, lesson, turn)
);

-- Lessons that were promoted or rejected.
CREATE TABLE memory_lessons (
    repo   TEXT NOT NULL,
    lesson TEXT NOT NULL,
    PRIMARY KEY (repo, lesson)
)
