//! `search`: ripgrep's engine, with bounded time, memory and output.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::git::Located;
use crate::system::config::Config;
use crate::types::event::Output;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use serde::Deserialize;
use serde_json::{Value, json};
use std::fmt::Write;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const DEADLINE: Duration = Duration::from_secs(20);
const MAX_LINE_BYTES: usize = 16 << 20;
/// How much of a long line is shown on each side of its match.
const MARGIN: usize = 120;

pub(super) struct Search;

impl Tool for Search {
    fn name(&self) -> &str {
        "search"
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            self.name(),
            "Search files for a regex. Without `pattern`, list them. Skips ignored files.",
            &[],
            json!({
                "pattern": of_type("string"),
                "path": of_type("string"),
                "glob": of_type("string"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("search {}", first_text(arguments, &["pattern", "glob", "path"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Look
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse("search", arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SearchArgs {
    pattern: Option<String>,
    path: Option<String>,
    glob: Option<String>,
}

fn prepare(args: SearchArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let given = PathBuf::from(args.path.unwrap_or_else(|| ".".to_owned()));
    let start = scope.repo.readable(&given)?;
    let matcher = args.pattern.as_deref().filter(|pattern| !pattern.is_empty()).map(regex).transpose()?;
    let glob = args.glob.as_deref().filter(|glob| !glob.is_empty()).map(glob_anywhere).transpose()?;
    Ok(Effect::look_at(&start.clone(), async move {
        search(&start, &given, matcher.as_ref(), glob.as_ref(), scope)
    }))
}

fn regex(pattern: &str) -> Result<RegexMatcher> {
    let built =
        RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(pattern);
    built.map_err(|error| {
        Error::failed(format!("The pattern is not a valid regex: {error}"))
            .hint("Escape ( [ { . * + ? with a backslash.")
    })
}

fn glob_anywhere(glob: &str) -> Result<globset::GlobMatcher> {
    let anywhere = format!("**/{}", glob.trim_start_matches("./"));
    match globset::GlobBuilder::new(&anywhere).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Error::failed(format!("The glob is not valid: {}.", error.kind()))),
    }
}

fn search(
    start: &Located,
    given: &Path,
    matcher: Option<&RegexMatcher>,
    glob: Option<&globset::GlobMatcher>,
    scope: Scope<'_>,
) -> Result<Output> {
    if !start.absolute.exists() {
        return Err(super::read::missing(start));
    } else if !start.absolute.is_dir() {
        files::open_regular(&start.absolute)?;
    }
    let deadline = Instant::now() + DEADLINE;
    let must_stop = || scope.launcher.cancel.is_cancelled() || Instant::now() > deadline;
    let mut walk = ignore::WalkBuilder::new(&start.absolute);
    walk.hidden(false)
        .require_git(scope.repo.has_git())
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_LINE_BYTES))
        .build();
    // The folder may be a symlink that is excluded by its own name.
    let is_linked = scope.repo.root.join(given) != start.absolute;
    let is_excluded_as_given = |path: &Path| {
        path.strip_prefix(&start.absolute)
            .is_ok_and(|rest| scope.repo.is_excluded(&scope.repo.name_as_written(given.join(rest))))
    };
    let mut out = String::new();
    let mut found = 0;
    let mut unread = Vec::new();
    let mut is_cut = false;
    for entry in walk.build().flatten().take_while(|_| !must_stop()) {
        let path = entry.path();
        let name = path.strip_prefix(&scope.repo.root).unwrap_or(path).to_string_lossy();
        let is_wanted =
            entry.file_type().is_some_and(|kind| kind.is_file() || (kind.is_symlink() && matcher.is_none()));
        if !is_wanted
            || glob.is_some_and(|glob| !glob.is_match(&*name))
            || scope.repo.is_excluded(&name)
            || (is_linked && is_excluded_as_given(path))
            || scope.repo.holds_credentials(path)
        {
            continue;
        }
        let mut add = |line: String| {
            is_cut = out.len() + 700 > scope.output_limit;
            if !is_cut {
                out += &line;
                found += 1;
            }
            !is_cut
        };
        match matcher {
            None => drop(add(format!("{name}\n"))),
            Some(matcher) => {
                let sink = sinks::Bytes(|number, line| {
                    Ok(add(format!("{name}:{number}: {}\n", around_match(matcher, line))))
                });
                let searched = files::open_regular(path)
                    .map(|file| searcher.search_reader(matcher, Interruptible(file, &must_stop), sink));
                if !matches!(searched, Ok(Ok(()))) {
                    unread.push(name.into_owned());
                }
            }
        }
        if is_cut {
            break;
        }
    }
    scope.check_cancelled()?;
    let summary = text::count(found, if matcher.is_some() { "match" } else { "file" });
    if is_cut || must_stop() {
        let why = if is_cut { "there are more" } else { "the search ran for 20 s" };
        let _ = writeln!(out, "[cut after {summary}: {why}. Narrow it with path, glob or pattern]");
    } else if found == 0 {
        out += if matcher.is_some() { "No matches.\n" } else { "No files.\n" };
    }
    if !unread.is_empty() {
        let _ = writeln!(out, "[unreadable, or a line is over 16 MB: {}]", text::some_of(&unread, 3));
    }
    Ok(Output::new(summary, out))
}

fn around_match(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= 2 * MARGIN {
        return String::from_utf8_lossy(line).into_owned();
    }
    let at = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let window = &line[at.saturating_sub(MARGIN)..line.len().min(at + MARGIN)];
    format!("…{}… [line cut: {} bytes in all]", String::from_utf8_lossy(window), line.len())
}

/// Lets Stop reach a search in the middle of a huge file.
struct Interruptible<'a, R>(R, &'a dyn Fn() -> bool);

impl<R: Read> Read for Interruptible<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.1)() { Ok(0) } else { self.0.read(buffer) }
    }
}
