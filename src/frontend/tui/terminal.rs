//! The terminal: taking it over, and giving it back on every way out.

use crate::base::error::{Error, Result};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

/// The alternate screen and bracketed paste. Autowrap is off, so that text which a terminal finds wider
/// than thumb does cannot scroll the screen.
pub(super) const ENTER: &str = "\x1b[?1049h\x1b[?2004h\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?2004l\x1b[0m\x1b[?25h\x1b[?1049l";
/// Taps and the wheel only: motion reports would wake thumb for nothing.
pub(super) const TAPS_ON: &str = "\x1b[?1000h\x1b[?1006h";
pub(super) const TAPS_OFF: &str = "\x1b[?1000l\x1b[?1006l";
/// Undoes what another program may have left on: margins, line drawing, insert mode,
/// application keys, and reports of motion and focus. Setting the margins moves the cursor, so it is saved.
pub(super) const RESET: &str =
    "\x18\x1b7\x1b[r\x1b8\x0f\x1b(B\x1b[4l\x1b[?1l\x1b>\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[0m";
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub(super) fn write(codes: &str) {
    let mut stdout = std::io::stdout();
    // If the terminal is gone, `Signal` follows.
    let _ = stdout.write_all(codes.as_bytes()).and_then(|()| stdout.flush());
}

pub(super) fn take() -> Result<()> {
    crossterm::terminal::enable_raw_mode()
        .map_err(|error| Error::failed(format!("Cannot use the terminal: {error}.")))?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    write(ENTER);
    Ok(())
}

pub(super) fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        write(&format!("{TAPS_OFF}{LEAVE}"));
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

/// Full-screen mode, until dropped.
pub(super) struct FullScreen;

impl FullScreen {
    pub(super) fn enter() -> Result<Self> {
        take()?;
        Ok(Self)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        give_back();
    }
}
