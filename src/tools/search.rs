//! `search`: ripgrep's engine, with bounded time, memory and output.

use super::effect::Effect;
use super::off_thread::Reach;
use super::read;
use super::scope::Scope;
use super::scratch;
use super::tool::{Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::git::Located;
use crate::system::config::Config;
use crate::types::event::Output;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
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
const MAX_CONTEXT: usize = 50;

pub(super) struct Search;

impl Tool for Search {
    fn name(&self) -> &str {
        "search"
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            self.name(),
            "Search files for a regex, with `context` lines. Without `pattern`, list them. Skips ignored files.",
            &[],
            json!({
                "pattern": of_type("string"),
                "path": of_type("string"),
                "glob": of_type("string"),
                "context": of_type("integer"),
                "ignore_case": of_type("boolean"),
                "files_only": of_type("boolean"),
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
    context: Option<usize>,
    ignore_case: Option<bool>,
    files_only: Option<bool>,
    /// Not offered. Models bring it from other agents.
    limit: Option<usize>,
}

struct Query {
    start: Located,
    /// `start` as it was written, which may be a symlink.
    given: PathBuf,
    is_saved_output: bool,
    /// `None` lists the files.
    matcher: Option<RegexMatcher>,
    glob: Option<globset::GlobMatcher>,
    context: usize,
    files_only: bool,
    limit: usize,
}

fn prepare(args: SearchArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let given = args.path.unwrap_or_else(|| ".".to_owned());
    let start = read::readable(&given, scope)?;
    let pattern = args.pattern.as_deref().filter(|pattern| !pattern.is_empty());
    let (matcher, note) =
        pattern.map(|pattern| regex(pattern, args.ignore_case == Some(true))).transpose()?.unzip();
    let query = Query {
        is_saved_output: scratch::is_saved_output(&start, scope),
        start: start.clone(),
        given: given.into(),
        files_only: args.files_only == Some(true) || matcher.is_none(),
        matcher,
        glob: args.glob.as_deref().filter(|glob| !glob.is_empty()).map(glob_anywhere).transpose()?,
        context: args.context.unwrap_or(0).min(MAX_CONTEXT),
        limit: args.limit.unwrap_or(usize::MAX),
    };
    let is_waiting = scope.jobs.names(&start.absolute);
    Ok(Effect::look_at(&start, scope, async move {
        let mut output = Reach::of(scope).run(move |reach| search(&query, reach)).await?;
        output.text += note.unwrap_or_default();
        Ok(Output { is_waiting, ..output })
    }))
}

/// With a note for the model, if the pattern is no regex but plain code, such as `parse(`.
fn regex(pattern: &str, ignore_case: bool) -> Result<(RegexMatcher, &'static str)> {
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n')).case_insensitive(ignore_case);
    let error = match builder.build(pattern) {
        Ok(matcher) => return Ok((matcher, "")),
        Err(error) => error,
    };
    let is_meant_as_regex =
        pattern.contains(['\\', '|', '^']) || [".*", ".+", "(?"].iter().any(|mark| pattern.contains(mark));
    match builder.build(&regex::escape(pattern)) {
        Ok(matcher) if !is_meant_as_regex => {
            Ok((matcher, "[The pattern is no regex, so it was taken as plain text.]"))
        }
        _ => Err(Error::failed(format!("The pattern is not a valid regex: {error}"))
            .hint("Escape ( [ { . * + ? with a backslash.")),
    }
}

fn glob_anywhere(glob: &str) -> Result<globset::GlobMatcher> {
    let anywhere = format!("**/{}", glob.trim_start_matches("./"));
    match globset::GlobBuilder::new(&anywhere).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Error::failed(format!("The glob is not valid: {}.", error.kind()))),
    }
}

fn search(query: &Query, reach: &Reach) -> Result<Output> {
    let Query { start, given, matcher, glob, .. } = query;
    let repo = &reach.repo;
    if !start.absolute.exists() {
        return Err(read::missing(start));
    } else if !start.absolute.is_dir() {
        files::open_regular(&start.absolute)?;
    }
    let deadline = Instant::now() + DEADLINE;
    let must_stop = || reach.cancel.is_cancelled() || Instant::now() > deadline;
    let mut walk = ignore::WalkBuilder::new(&start.absolute);
    walk.hidden(false)
        .require_git(repo.has_git())
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    let context = if query.files_only { 0 } else { query.context };
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_LINE_BYTES))
        .before_context(context)
        .after_context(context)
        .build();
    // The folder may be a symlink that is excluded by its own name.
    let is_linked = repo.root.join(given) != start.absolute;
    let is_excluded_as_given = |path: &Path| {
        path.strip_prefix(&start.absolute)
            .is_ok_and(|rest| repo.is_excluded(&repo.name_as_written(given.join(rest))))
    };
    let room = reach.output_limit.saturating_sub(700);
    let mut found = Found { query, room, name: String::new(), text: String::new(), count: 0, is_cut: false };
    let mut unread = Vec::new();
    for entry in walk.build().flatten().take_while(|_| !must_stop()) {
        let path = entry.path();
        let name = path.strip_prefix(&repo.root).unwrap_or(path).to_string_lossy();
        let is_wanted =
            entry.file_type().is_some_and(|kind| kind.is_file() || (kind.is_symlink() && matcher.is_none()));
        if query.is_saved_output {
            // Its long path would take more room than the lines.
            found.name = "output".to_owned();
        } else if !is_wanted
            || glob.as_ref().is_some_and(|glob| !glob.is_match(&*name))
            || repo.is_excluded(&name)
            || (is_linked && is_excluded_as_given(path))
            || repo.holds_credentials(path)
        {
            continue;
        } else {
            found.name = name.into_owned();
        }
        match matcher {
            None => found.add_file(),
            Some(matcher) => {
                let searched = files::open_regular(path)
                    .map(|file| searcher.search_reader(matcher, Interruptible(file, &must_stop), &mut found));
                if !matches!(searched, Ok(Ok(()))) {
                    unread.push(found.name.clone());
                }
            }
        }
        if found.is_cut {
            break;
        }
    }
    let Found { text: mut out, count, is_cut, .. } = found;
    let summary = text::count(count, if query.files_only { "file" } else { "match" });
    if is_cut || must_stop() {
        let why = if is_cut { "there are more" } else { "the search ran for 20 s" };
        let _ = writeln!(out, "[cut after {summary}: {why}. Narrow it with path, glob or pattern]");
    } else if count == 0 {
        out += if matcher.is_some() { "No matches.\n" } else { "No files.\n" };
    }
    if !unread.is_empty() {
        let _ = writeln!(out, "[unreadable, or a line is over 16 MB: {}]", text::some_of(&unread, 3));
    }
    Ok(Output::new(summary, out))
}

/// What has been found so far, as grep would print it.
struct Found<'a> {
    query: &'a Query,
    /// Bytes after which no line is added.
    room: usize,
    /// Of the file that is being searched.
    name: String,
    text: String,
    /// Matches, or files.
    count: usize,
    is_cut: bool,
}

impl Found<'_> {
    /// False once there is no more room.
    fn add(&mut self, line: &str, counts: bool) -> bool {
        self.is_cut = self.text.len() > self.room || (counts && self.count >= self.query.limit);
        if !self.is_cut {
            let _ = writeln!(self.text, "{line}");
            self.count += usize::from(counts);
        }
        !self.is_cut
    }

    fn add_file(&mut self) {
        self.add(&self.name.clone(), true);
    }

    fn add_line(&mut self, number: Option<u64>, line: &[u8], is_match: bool) -> bool {
        let mark = if is_match { ':' } else { '-' };
        let line = around_match(self.query.matcher.as_ref(), line);
        self.add(&format!("{}{mark}{}{mark} {line}", self.name, number.unwrap_or_default()), is_match)
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if self.query.files_only {
            self.add_file();
            return Ok(false);
        }
        Ok(self.add_line(found.line_number(), found.bytes(), true))
    }

    fn context(&mut self, _: &Searcher, beside: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add_line(beside.line_number(), beside.bytes(), false))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        Ok(self.add("--", false))
    }
}

fn around_match(matcher: Option<&RegexMatcher>, line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= 2 * MARGIN {
        return String::from_utf8_lossy(line).into_owned();
    }
    let at = matcher.and_then(|matcher| matcher.find(line).ok()?).map_or(0, |found| found.start());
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
