-- From this version on, events also have fields and kinds of evidence that an older thumb cannot read.

UPDATE memory_marks SET mark = '"agent"' WHERE mark = '"hidden"';

-- Redo asks first if another branch or commit is checked out.
ALTER TABLE edits ADD COLUMN head_at_undo TEXT
