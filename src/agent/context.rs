//! What goes into a request besides the conversation, and how much room it all takes.

use super::history;
use super::journal::Log;
use crate::error::Result;
use crate::event::{Event, Source};
use crate::provider::{Endpoint, Message};
use crate::repo::Repo;
use crate::repo::content::MAX_FILE_BYTES;
use crate::repo::snapshot::Snapshot;
use crate::repo::status::{self, Head};
use crate::{files, secrets, text};

pub(super) const SYSTEM_PROMPT: &str = include_str!("system_prompt.md");
const MAX_SOURCE_BYTES: usize = 32_000;
const LISTED_FILES: usize = 15;

/// Bytes that one tool result or one source may take: about an eighth of the window.
pub(super) fn share(window: u64, most: usize) -> usize {
    usize::try_from(window / 2).unwrap_or(most).clamp(1200, most)
}

/// Tokens that a request may take, leaving room for the answer and for the estimate's error.
pub(super) fn budget(endpoint: &Endpoint) -> u64 {
    endpoint.context.saturating_sub(endpoint.max_tokens()) * 9 / 10
}

fn since_compaction(log: Log<'_>) -> Log<'_> {
    log.since(|event| matches!(event, Event::Compacted { .. }))
}

fn last_sent(log: Log<'_>, wanted: Source) -> Option<(&str, &str)> {
    since_compaction(log).iter().rev().find_map(|event| match event {
        Event::Context { source, text, note } if *source == wanted => Some((text.as_str(), note.as_str())),
        _ => None,
    })
}

/// Reads each source afresh, and returns those that the model has not seen as they are now.
pub(super) fn refresh(
    log: Log<'_>,
    repo: &Repo,
    snapshot: Option<&Snapshot>,
    window: u64,
) -> Result<Vec<Event>> {
    let limit = share(window, MAX_SOURCE_BYTES);
    let instructions = if repo.root.join("AGENTS.md").exists() { "AGENTS.md" } else { "CLAUDE.md" };
    let mut current = vec![
        (Source::Instructions, file(repo, instructions, limit)),
        (Source::Memory, file(repo, "memory.md", limit)),
    ];
    if let Some(snapshot) = snapshot {
        current.push((Source::RepoState, Some((repo_state(repo, snapshot)?, String::new()))));
    }
    let changed = current.into_iter().filter_map(|(source, now)| {
        let before = last_sent(log, source).map(|(text, _)| text);
        let gone = || {
            (
                "[The notes or instructions sent earlier have been removed.]".to_owned(),
                "the file was removed".to_owned(),
            )
        };
        let (text, note) = now.or_else(|| before.map(|_| gone()))?;
        (before != Some(&secrets::redact(&text))).then_some(Event::Context { source, text, note })
    });
    Ok(changed.collect())
}

/// A file's text in a tag, and what was left out of it.
fn file(repo: &Repo, name: &str, limit: usize) -> Option<(String, String)> {
    let left_out =
        |why: &str| Some((format!("[{name} was left out: {why}]"), format!("{name} left out: {why}")));
    repo.root.join(name).symlink_metadata().ok()?;
    // A cloned repo could make it a symlink to any file of the user's.
    let Some(path) = repo.readable(name).ok().filter(|path| path.is_inside) else {
        return left_out("it is excluded, or links outside the repo");
    };
    let bytes = match files::read_optional(&path.absolute, MAX_FILE_BYTES) {
        Ok(bytes) => bytes?,
        Err(error) => return left_out(&error.message),
    };
    if crate::repo::content::is_binary(&bytes) {
        return left_out("it is not UTF-8 text");
    }
    let whole = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    let whole = Some(whole.trim_start_matches('\u{feff}').trim()).filter(|whole| !whole.is_empty())?;
    let kept = &whole[..whole.floor_char_boundary(limit)];
    let note = if kept.len() < whole.len() {
        format!("the last {} bytes of {name} left out: over its share", whole.len() - kept.len())
    } else {
        String::new()
    };
    let mark = if note.is_empty() { "" } else { "\n[cut: read the file for the rest]" };
    Some((format!("<file name=\"{name}\">\n{kept}{mark}\n</file>"), note))
}

fn repo_state(repo: &Repo, snapshot: &Snapshot) -> Result<String> {
    let files = text::some_of(&snapshot.paths(), LISTED_FILES);
    let state = match repo.git()? {
        None => format!("No git yet. Files: {files}"),
        Some(git) => {
            let operation = status::unfinished(&git)
                .map(|operation| format!(" A {operation} is unfinished."))
                .unwrap_or_default();
            let dirty = if files.is_empty() {
                "No uncommitted changes.".to_owned()
            } else {
                format!("Uncommitted: {files}")
            };
            format!("On {}.{operation} {dirty}", Head::read(&git)?.label())
        }
    };
    Ok(format!(
        "<repo name={:?} date=\"{}\">{state}</repo>",
        repo.name(),
        jiff::Timestamp::now().strftime("%F")
    ))
}

fn preamble_size(log: Log<'_>) -> u64 {
    let preamble = log.iter().find(|event| matches!(event, Event::Preamble { .. }));
    preamble.and_then(|event| serde_json::to_string(event).ok()).map_or(0, |json| json.len() as u64 / 4)
}

pub(super) fn by_bytes(log: Log<'_>) -> u64 {
    preamble_size(log) + history::messages(log).iter().map(history::size).sum::<u64>()
}

/// The next request's tokens: the provider's last count plus what is new, or its bytes, whichever is more.
pub(super) fn estimate(log: Log<'_>) -> u64 {
    let messages = history::messages(log);
    let newer = messages.iter().rev().take_while(|message| !matches!(message, Message::Assistant { .. }));
    let counted = since_compaction(log).last_reply().map_or(0, |reply| reply.usage.total());
    by_bytes(log).max(counted.saturating_add(newer.map(history::size).sum::<u64>() * 4 / 3))
}

/// The answer to `/context`.
pub(super) fn report(log: Log<'_>, endpoint: &Endpoint, repo: &Repo) -> Result<String> {
    // What the next prompt would send, so that this is true before the first one too.
    let mut events = log.0.to_vec();
    events.extend(refresh(log, repo, None, endpoint.context)?.into_iter().map(Into::into));
    if preamble_size(log) == 0 {
        events.insert(0, super::preamble(&[]).into());
    }
    let log = Log(&events);
    let of = |wanted: Source| -> u64 {
        let sizes = since_compaction(log).iter().map(|event| match event {
            Event::Context { source, text, .. } if *source == wanted => {
                history::size(&Message::User(text.into()))
            }
            Event::Image { image, .. } if wanted == Source::Attachment => {
                history::size(&Message::Image(image))
            }
            _ => 0,
        });
        sizes.sum()
    };
    let mut rows = vec![
        ("system and tools", preamble_size(log)),
        ("instructions", of(Source::Instructions)),
        ("memory", of(Source::Memory)),
        ("repo state", of(Source::RepoState)),
        ("attachments", of(Source::Attachment)),
    ];
    let total = estimate(log);
    rows.push(("history", total.saturating_sub(rows.iter().map(|(_, tokens)| tokens).sum())));
    rows.extend([
        ("in all", total),
        ("kept for answer", endpoint.max_tokens()),
        ("window", endpoint.context),
    ]);
    let mut lines = vec!["Context, in estimated tokens".to_owned()];
    lines.extend(rows.iter().map(|(name, tokens)| format!("{name:<17}{tokens:>8}")));
    let notes = [Source::Instructions, Source::Memory]
        .into_iter()
        .filter_map(|source| Some(last_sent(log, source)?.1.to_owned()));
    let mut left_out: Vec<String> = notes.filter(|note| !note.is_empty()).collect();
    let has_both = ["AGENTS.md", "CLAUDE.md"].iter().all(|name| repo.root.join(name).exists());
    left_out.extend(has_both.then(|| "CLAUDE.md: AGENTS.md is read instead".to_owned()));
    left_out.extend(
        (since_compaction(log).0.len() < events.len())
            .then(|| "older history: summarized to fit the window".to_owned()),
    );
    lines.push(if left_out.is_empty() {
        "Nothing is left out.".to_owned()
    } else {
        format!("Left out:\n- {}", left_out.join("\n- "))
    });
    Ok(lines.join("\n"))
}
