-- Trust in a repo's hooks, servers and allow rules, and what keeps its files from loosening a rule.

CREATE TABLE trust (
    repo     TEXT PRIMARY KEY,
    -- The digest of each file that the user accepted, by its name.
    accepted TEXT,
    -- The digest of what the last card showed, so that a no is not asked again.
    offered  TEXT
);

-- Each deny and ask rule that the repo has had since it was last trusted.
CREATE TABLE repo_rules (
    repo TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (repo, rule)
) WITHOUT ROWID;

-- When the agent may have been writing, in milliseconds. A file that is first seen later is checked against these.
CREATE TABLE memory_past_watches (
    root  TEXT NOT NULL,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    body  TEXT NOT NULL
);
