//! Who changed what, and when. Only the `git` program follows a file through its renames.

use super::object::Commit;
use super::program::{Git, literal};
use crate::base::error::Result;
use std::collections::HashMap;
use std::ops::Range;

pub(crate) const MAX_ENTRIES: usize = 5000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct LogEntry {
    pub(crate) id: String,
    pub(crate) author: String,
    pub(crate) time: i64,
    pub(crate) subject: String,
}

impl LogEntry {
    pub(crate) fn of(commit: &Commit) -> Self {
        Self {
            id: commit.id.to_string(),
            author: commit.author.clone(),
            time: commit.time,
            subject: commit.subject(),
        }
    }

    pub(crate) fn short_id(&self) -> &str {
        self.id.get(..7).unwrap_or(&self.id)
    }

    /// "a41c9e2 2026-01-31 Ada", in local time.
    pub(crate) fn byline(&self) -> String {
        let time = jiff::Timestamp::from_second(self.time).unwrap_or_default();
        let date = jiff::tz::TimeZone::system().to_datetime(time).date();
        format!("{} {date} {}", self.short_id(), self.author)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct BlameRange {
    /// From 0.
    pub(crate) lines: Range<usize>,
    /// `None` if they are not committed.
    pub(crate) commit: Option<LogEntry>,
}

/// The newest commits of HEAD, or those that changed `path`.
pub(crate) async fn entries(
    git: Git<'_>,
    path: Option<&str>,
    follows_renames: bool,
) -> Result<Vec<LogEntry>> {
    let most = format!("--max-count={MAX_ENTRIES}");
    let pathspec = path.map(literal);
    let mut args =
        vec!["log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%at%n%aN%n%s", &most];
    args.extend(follows_renames.then_some("--follow"));
    args.extend(["HEAD", "--"]);
    args.extend(pathspec.as_deref());
    let entry = |record: &str| {
        let mut fields = record.splitn(4, '\n');
        Some(LogEntry {
            id: fields.next()?.to_owned(),
            time: fields.next()?.parse().ok()?,
            author: fields.next()?.to_owned(),
            subject: fields.next().unwrap_or_default().to_owned(),
        })
    };
    Ok(git.run(&args).await?.split('\0').filter_map(entry).collect())
}

/// In the order of the file's lines.
pub(crate) async fn blame(git: Git<'_>, path: &str) -> Result<Vec<BlameRange>> {
    let listing = git.run(&["blame", "--incremental", "--", path]).await?;
    // Each range is a header and then fields. A commit's fields come only with its first range.
    let mut commits: HashMap<&str, LogEntry> = HashMap::new();
    let mut ranges = Vec::new();
    let mut open = None;
    for line in listing.lines() {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        let Some(id) = open else {
            let numbers: Vec<usize> = value.split(' ').filter_map(|number| number.parse().ok()).collect();
            if let [_, first @ (1..), count] = numbers[..] {
                ranges.push((first - 1..first - 1 + count, key));
                open = Some(key);
            }
            continue;
        };
        let commit =
            commits.entry(id).or_insert_with(|| LogEntry { id: id.to_owned(), ..LogEntry::default() });
        match key {
            "author" => value.clone_into(&mut commit.author),
            "author-time" => commit.time = value.parse().unwrap_or_default(),
            "summary" => value.clone_into(&mut commit.subject),
            "filename" => open = None,
            _ => {}
        }
    }
    ranges.sort_by_key(|(lines, _)| lines.start);
    commits.retain(|id, _| id.bytes().any(|digit| digit != b'0'));
    Ok(ranges.into_iter().map(|(lines, id)| BlameRange { lines, commit: commits.get(id).cloned() }).collect())
}
