-- The last result of `thumb eval --candidate`, for each memory candidate or lesson.
CREATE TABLE memory_evals (
    repo      TEXT NOT NULL,
    candidate TEXT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (repo, candidate)
)
