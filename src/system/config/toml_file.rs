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
            _ => mistake(path, source, offset, message).hint(line_hint(source, offset)),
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
fn line_hint(source: &str, offset: usize) -> &'static str {
    let line = source.lines().nth(line_index(source, offset)).unwrap_or_default();
    if line.contains(['“', '”', '‘', '’']) {
        "That line has curly quotes, as phone keyboards type them. Use straight ones: \"."
    } else if line.contains('\u{a0}') {
        "That line has a no-break space. Use a plain one."
    } else {
        "Fix that line. Text goes in straight quotes, as in: mode = \"review\""
    }
}
