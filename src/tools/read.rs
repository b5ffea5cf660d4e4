//! `read`: some lines of a file, its outline, an image, or a folder's entries, in bounded memory.

use super::effect::Effect;
use super::off_thread::Reach;
use super::scope::Scope;
use super::scratch;
use super::tool::{Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{files, syntax, text};
use crate::clients::git::Located;
use crate::system::attach;
use crate::system::config::Config;
use crate::types::content::{self, MAX_FILE_BYTES};
use crate::types::event::Output;
use serde::Deserialize;
use serde_json::{Value, json};
use std::fmt::Write;
use std::io::{self, BufRead, BufReader};
use std::time::{Duration, Instant};

const DEFAULT_LINES: u64 = 2000;
const MAX_LINE_BYTES: usize = 2000;
const MAX_ENTRIES: usize = 10_000;
const SCAN_DEADLINE: Duration = Duration::from_secs(10);

pub(super) struct Read;

impl Tool for Read {
    fn name(&self) -> &str {
        "read"
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            self.name(),
            "Read a text file, as numbered lines from `offset` (1 is the first), or an image, or list a folder. `outline` lists only its definitions.",
            &["path"],
            json!({
                "path": of_type("string"),
                "offset": of_type("integer"),
                "limit": of_type("integer"),
                "outline": of_type("boolean"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("read {}", first_text(arguments, &["path"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Look
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse("read", arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadArgs {
    path: String,
    offset: Option<u64>,
    limit: Option<u64>,
    outline: Option<bool>,
}

fn prepare(args: ReadArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let path = readable(&args.path, scope)?;
    let is_waiting = scope.jobs.names(&path.absolute);
    Ok(Effect::look_at(&path.clone(), scope, async move {
        let work = move |reach: &Reach| {
            if path.absolute.is_dir() {
                list(&path, reach)
            } else if args.outline == Some(true) {
                outline(&path)
            } else {
                read(&path, &args, reach)
            }
        };
        Ok(Output { is_waiting, ..Reach::of(scope).run(work).await? })
    }))
}

/// A saved output has been screened already, so `exclude` has no say in it.
pub(super) fn readable(given: &str, scope: Scope<'_>) -> Result<Located> {
    if given.starts_with('/')
        && let Some(path) = scope.repo.locate(given).ok().filter(|path| scratch::is_saved_output(path, scope))
    {
        let expired = || Error::failed("That saved output has expired.").hint("Run the command again.");
        return if path.absolute.exists() { Ok(path) } else { Err(expired()) };
    }
    scope.repo.readable(given)
}

fn list(path: &Located, reach: &Reach) -> Result<Output> {
    let entries =
        path.absolute.read_dir().map_err(|error| Error::io("list", &path.absolute, &error))?.flatten();
    let name = |entry: std::fs::DirEntry| {
        entry.file_name().to_string_lossy().into_owned() + if entry.path().is_dir() { "/" } else { "" }
    };
    let mut names: Vec<String> = entries.take(MAX_ENTRIES).map(name).collect();
    names.sort();
    let listing = format!("{} is a folder:\n{}", path.name, names.join("\n"));
    Ok(Output::new(text::count(names.len(), "item"), text::clip(&listing, reach.output_limit)))
}

fn outline(path: &Located) -> Result<Output> {
    let source =
        files::read_optional(&path.absolute, syntax::MAX_SOURCE_BYTES)?.ok_or_else(|| missing(path))?;
    let definitions = syntax::definitions(&path.name, &source).ok_or_else(|| {
        Error::failed(format!("There is no outline for {}: outlines cover {}.", path.name, syntax::LANGUAGES))
            .hint("Read it without `outline`.")
    })?;
    let line = |found: &syntax::Definition| {
        format!("{}-{} {}{}\n", found.first_line, found.last_line, "  ".repeat(found.depth), found.label)
    };
    let listing = if definitions.is_empty() {
        "(no definitions)".to_owned()
    } else {
        definitions.iter().map(line).collect()
    };
    Ok(Output::new(text::count(definitions.len(), "definition"), listing))
}

pub(super) fn missing(path: &Located) -> Error {
    Error::failed(format!("There is no file {}.", path.name)).hint("Use search to list the files.")
}

pub(super) fn not_text(path: &Located, start: &[u8]) -> Error {
    let is_utf16 =
        encoding_rs::Encoding::for_bom(start).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
    let kind = if is_utf16 { "UTF-16 text, which the file tools cannot handle" } else { "a binary file" };
    Error::failed(format!("{} is {kind}.", path.name)).hint("Use a command that knows its format.")
}

fn read(path: &Located, args: &ReadArgs, reach: &Reach) -> Result<Output> {
    let size = path.absolute.metadata().map_err(|_| missing(path))?.len();
    if size > MAX_FILE_BYTES {
        let mut reader = BufReader::with_capacity(1 << 16, files::open_regular(&path.absolute)?);
        if reader.fill_buf().is_ok_and(attach::is_image) {
            let whole = files::read_optional(&path.absolute, attach::MAX_FILE_BYTES)?;
            return image(path, whole.ok_or_else(|| missing(path))?);
        }
        return excerpt(reader, &format!("{} MB", size >> 20), path, args, reach);
    }
    let whole = files::read_optional(&path.absolute, MAX_FILE_BYTES)?.ok_or_else(|| missing(path))?;
    if attach::is_image(&whole) {
        return image(path, whole);
    }
    let seen = Some((path.name.clone(), content::blob_id(&whole)));
    let lines = memchr::memchr_iter(b'\n', &whole).count() + usize::from(!whole.ends_with(b"\n"));
    Ok(Output { seen, ..excerpt(whole.as_slice(), &text::count(lines, "line"), path, args, reach)? })
}

fn image(path: &Located, bytes: Vec<u8>) -> Result<Output> {
    let seen = Some((path.name.clone(), content::blob_id(&bytes)));
    let image = attach::image(bytes).map_err(|error| {
        Error::failed(format!("The image {} cannot be read ({error}).", path.name))
            .hint("Convert it with a command.")
    })?;
    let output = Output::new("image", format!("{} is an image. It follows these results.", path.name));
    Ok(Output { image: Some(image), seen, ..output })
}

/// `length` is the whole file's, in words.
fn excerpt(
    mut reader: impl BufRead,
    length: &str,
    path: &Located,
    args: &ReadArgs,
    reach: &Reach,
) -> Result<Output> {
    let unreadable = |error: io::Error| Error::io("read", &path.absolute, &error);
    let start = reader.fill_buf().map_err(unreadable)?;
    if content::is_binary(start) {
        return Err(not_text(path, start));
    }
    let first = args.offset.unwrap_or(1).max(1);
    let last = first.saturating_add(args.limit.unwrap_or(DEFAULT_LINES).max(1) - 1);
    let keep = MAX_LINE_BYTES.min(reach.output_limit / 2);
    let deadline = Instant::now() + SCAN_DEADLINE;
    let must_stop = || reach.cancel.is_cancelled() || Instant::now() > deadline;
    let mut out = String::new();
    let mut number = 0;
    let mut shown = 0;
    let mut is_lossy = false;
    let mut is_cut = false;
    let mut line = Vec::new();
    while !reader.fill_buf().map_err(unreadable)?.is_empty() {
        if number >= last || out.len() + keep + 200 > reach.output_limit {
            let _ = writeln!(out, "[cut: the file has {length}. Continue with offset {}]", number + 1);
            is_cut = true;
            break;
        }
        number += 1;
        line.clear();
        let kept = if number < first { 0 } else { keep };
        let length = next_line(&mut reader, &mut line, kept, must_stop).map_err(unreadable)?;
        if number >= first {
            let bytes = line.strip_suffix(b"\r").unwrap_or(&line);
            // Only the file's start can hold a byte order mark.
            let content = if number == 1 { text::decode(bytes).text } else { String::from_utf8_lossy(bytes) };
            is_lossy |= std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some());
            let cut = (length > line.len() as u64).then(|| format!(" [line cut: {length} bytes in all]"));
            let _ = writeln!(out, "{number}\t{content}{}", cut.unwrap_or_default());
            shown += 1;
        }
    }
    if first > 1 && !is_cut {
        let _ = writeln!(out, "[the file ends here, at line {number}]");
    }
    match (number, shown) {
        (0, _) => out += "(the file is empty)",
        (_, 0) => {
            return Err(Error::failed(format!("{} has only {number} lines.", path.name))
                .hint("Use a smaller offset."));
        }
        _ if is_lossy => {
            out += "[This file is not UTF-8. \u{fffd} stands for other bytes: keep it out of your edits.]"
        }
        _ => {}
    }
    Ok(Output::new(text::count(shown, "line"), out))
}

/// Consumes one line, keeps its first `keep` bytes, and returns its length.
fn next_line(
    reader: &mut impl BufRead,
    line: &mut Vec<u8>,
    keep: usize,
    must_stop: impl Fn() -> bool,
) -> io::Result<u64> {
    let mut length = 0;
    loop {
        let buffer = reader.fill_buf()?;
        let end = memchr::memchr(b'\n', buffer);
        let piece = &buffer[..end.unwrap_or(buffer.len())];
        line.extend_from_slice(&piece[..piece.len().min(keep - line.len())]);
        length += piece.len() as u64;
        let used = piece.len() + usize::from(end.is_some());
        let is_last = end.is_some() || buffer.is_empty();
        let drains_buffer = used == buffer.len();
        reader.consume(used);
        if drains_buffer && must_stop() {
            return Err(io::Error::other("that line is more than ten seconds into the file"));
        }
        if is_last {
            return Ok(length);
        }
    }
}
