-- From this version on, events also have fields and kinds of evidence that an older thumb cannot read.

UPDATE memory_marks SET mark = '"agent"' WHERE mark = '"hidden"';

-- Redo asks first if another branch or commit is checked out.
ALTER TABLE edits ADD COLUMN head_at_undo TEXT;

-- A session looks for its own turns first.
CREATE INDEX edits_by_turn ON edits (turn);

-- Parts of snapshots, whose bodies list them by id.
CREATE TABLE chunks (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    body   TEXT NOT NULL
);

-- One row, so that checking the budget reads no blob.
CREATE TABLE blob_total (bytes INTEGER NOT NULL);
INSERT INTO blob_total SELECT coalesce(sum(length(bytes)), 0) FROM blobs;
CREATE TRIGGER blob_added AFTER INSERT ON blobs BEGIN
    UPDATE blob_total SET bytes = bytes + length(new.bytes);
END;
CREATE TRIGGER blob_deleted BEFORE DELETE ON blobs BEGIN
    UPDATE blob_total SET bytes = bytes - (SELECT length(bytes) FROM blobs WHERE id = old.id);
END
