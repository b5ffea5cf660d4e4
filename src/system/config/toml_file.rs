//! Reading a settings file, with errors that name the file, the line and the nearest valid key.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use serde::de::DeserializeOwned;
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;

/// The file's text, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let bytes = files::read_optional(path, MAX_BYTES).map_err(|error| error.with_kind(ErrorKind::Usage))?;
    bytes.map(|bytes| text::decode(&bytes).exact(path.display())).transpose()
}

pub(crate) fn parse<T: DeserializeOwned>(path: &Path, source: &str) -> Result<T> {
    toml::from_str(source).map_err(|mut error| {
        let offset = error.span().map_or(0, |span| span.start);
        let message = error.message();
        // serde lists the wrong name first, then the valid ones, each in backquotes.
        let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let explained = match names.split_first() {
            Some((wrong, valid)) if message.starts_with("unknown ") && !valid.is_empty() => {
                let noun = if message.starts_with("unknown field") { "key" } else { "value" };
                mistake(path, source, offset, &format!("unknown {noun} `{wrong}`"))
                    .hint(text::choose_from(wrong, valid))
            }
            _ => mistake(path, source, offset, message).hint(line_hint(source, offset, message)),
        };
        // It carries the whole file, into which a user may have pasted a key.
        error.set_input(None);
        explained.caused_by(error)
    })
}

/// An error about the byte at `offset` of `source`.
pub(crate) fn mistake(path: &Path, source: &str, offset: usize, what: &str) -> Error {
    Error::usage(format!("{}, line {}: {}.", path.display(), line_index(source, offset) + 1, what.trim_end()))
}

fn line_index(source: &str, offset: usize) -> usize {
    source.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The line is never quoted: a user may have pasted a key into it.
fn line_hint(source: &str, offset: usize, message: &str) -> &'static str {
    let line = source.lines().nth(line_index(source, offset)).unwrap_or_default();
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    let expected = message.rsplit_once(", expected ").map_or("", |(_, expected)| expected);
    let wants_number =
        ["f64", "u16", "u32", "u64", "usize", "a nonzero"].iter().any(|kind| expected.starts_with(kind));
    let is_bare = |text: &str| text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
    let is_quoted_value = value.split(['"', '\'']).nth(1).is_some_and(is_bare);
    if (wants_number || expected == "a boolean") && is_quoted_value {
        "Take the quotes away: a number, true and false have none."
    } else if wants_number && expected != "f64" {
        "Write a whole number, with no quotes or unit, as in: 20"
    } else if wants_number || value.starts_with('$') {
        "Write a plain number, with no quotes or unit, as in: 2.5"
    } else if expected == "a boolean" || ["True", "False"].contains(&value) {
        "Write true or false, in lower case and with no quotes."
    } else if expected == "a sequence" {
        "Write a list in square brackets, as in: [\"one\", \"two\"]"
    } else if line.contains(['“', '”', '‘', '’']) {
        "That line has curly quotes, as phone keyboards type them. Use straight ones: \"."
    } else if line.contains('\u{a0}') {
        "That line has a no-break space. Use a plain one."
    } else {
        "Fix that line. Text goes in straight quotes, as in: mode = \"review\""
    }
}
