//! Telling dictation's "new line" from the Enter key.
//!
//! Termux sends both as a CR, and a script's line looks like a dictated one, byte for byte. What differs is
//! who holds the terminal: a script needs one of its own, from tmux, `expect` or the like.

use crate::system::{phone, process};
use std::time::{Duration, Instant};

/// A key that follows another this soon was pasted or dictated with it. No finger is that fast.
pub(super) const BURST: Duration = Duration::from_millis(25);
/// More than this is a sentence in a script that has no spaces.
const LONGEST_WORD: usize = 20;

/// The text that is arriving with no pause in it.
#[derive(Default)]
pub(super) struct Burst {
    last: Option<(char, Instant)>,
    pub(super) keys: usize,
    /// Of its letters, those that are not ASCII. A path is long too.
    length: usize,
    is_command: bool,
    has_words: bool,
}

impl Burst {
    /// `typed` is `None` for a key that types nothing.
    pub(super) fn note(&mut self, typed: Option<char>, at: Instant) {
        let before = self.last.filter(|(_, last)| at.saturating_duration_since(*last) < BURST);
        match before.zip(typed) {
            Some(((before, _), letter)) => {
                self.length = self.length.saturating_add(usize::from(!letter.is_ascii()));
                self.has_words |= before == '\r' || (before.is_whitespace() && !letter.is_whitespace());
            }
            None => *self = Self { is_command: matches!(typed, Some('/' | '!')), ..Self::default() },
        }
        self.keys = self.keys.saturating_add(1);
        self.last = typed.map(|letter| (letter, at));
    }

    /// One word is not: a keyboard that holds a word back until it is complete sends it with the Enter.
    pub(super) fn could_be_dictated(&self) -> bool {
        !self.is_command && (self.has_words || self.length > LONGEST_WORD)
    }
}

/// Whether the keys come straight from the Termux app, which starts each terminal's session itself.
pub(super) fn is_termuxs_own_terminal() -> bool {
    let opener = || {
        let leader = rustix::process::getsid(None).ok()?.as_raw_nonzero();
        let parent = process::status_pid(leader, "PPid:")?;
        std::fs::read_link(format!("/proc/{parent}/exe")).ok()
    };
    // Android may hide an app's process from its children. sshd hides its own.
    phone::is_phone()
        && std::env::var_os("SSH_TTY").is_none()
        && opener().is_none_or(|program| program.to_string_lossy().contains("/app_process"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_come_with_their_line_break_could_be_dictated() {
        for (pieces, is_dictated) in [
            (&["fix the date\r"][..], true),
            (&["fix the", " date\r"], true),
            (&["fix\r\r"], true),
            (&["ช่วยแก้วันที่ในไฟล์นี้ให้หน่อย\r"], true),
            (&["fix the date", "\r"], false),
            (&["fix the ", "date\r"], false),
            (&["fix the ", "date \r"], false),
            (&["/mode strict\r"], false),
            (&["src/frontend/cli/share.rs\r"], false),
            (&["!ls -l\r"], false),
        ] {
            let mut burst = Burst::default();
            let mut now = Instant::now();
            for piece in pieces {
                now += Duration::from_millis(100);
                piece.chars().for_each(|letter| burst.note(Some(letter), now));
            }
            assert_eq!(burst.could_be_dictated(), is_dictated, "{pieces:?}");
        }
    }
}
