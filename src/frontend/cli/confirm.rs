//! Asking yes or no on the command line.

use crate::base::error::{Error, Result};
use crate::frontend::output;
use crate::types::command;
use std::io::{BufRead, IsTerminal, Read};

pub(super) fn ask(question: &str) -> bool {
    output::err(&format!("{question} [y/N]"));
    let mut answer = String::new();
    std::io::stdin().lock().take(100).read_line(&mut answer).is_ok() && command::is_yes(&answer)
}

/// Fails with `refusal` unless the answer is yes.
pub(super) fn require(question: &str, refusal: &str) -> Result<()> {
    if ask(question) {
        return Ok(());
    }
    let refusal = Error::usage(refusal);
    Err(if std::io::stdin().is_terminal() { refusal } else { refusal.hint("In a script, add --yes.") })
}
