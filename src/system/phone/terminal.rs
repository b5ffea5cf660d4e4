//! What a terminal can do where there is no phone to ask.

use crate::base::error::{Error, Result};
use crate::base::text;
use base64::Engine;

/// Termux prints whatever of an OSC 52 sequence passes 8192 characters.
const MAX_COPY_BYTES: usize = 6000;

/// A desktop notification where the terminal has them, and the bell, which Termux turns into a buzz.
pub(crate) fn alert(title: &str) -> String {
    let words: String = title.chars().filter(|c| !text::is_deceptive(*c)).collect();
    format!("\x1b]9;thumb: {words}\x1b\\\x07")
}

pub(crate) fn copy(text: &str) -> Result<String> {
    if text.len() > MAX_COPY_BYTES {
        return Err(Error::failed("That is over 6 KB, the most that the terminal's clipboard takes.")
            .hint("Copy one code block, or ask for it in a file."));
    }
    Ok(format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text)))
}
