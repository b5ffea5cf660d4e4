//! What the model is sent of a command's output, and where the rest is kept.

use super::scope::Scope;
use super::{excerpt, scratch, withhold};
use crate::base::secrets::{self, scan};
use crate::base::text;
use crate::types::event::Output;
use std::borrow::Cow;

/// Of more than this, only the two ends are kept.
pub(super) const MAX_KEPT_BYTES: usize = 4 << 20;
/// Every later request uploads it again, so once output must be cut anyway, it is cut short.
const EXCERPT_BYTES: usize = 7000;
/// For the path, and for what thumb adds about how the command ended.
const ROOM_FOR_NOTES: usize = 600;

/// `printed` without what the model may not see.
pub(super) fn screened(printed: &str, scope: Scope<'_>) -> String {
    let printed = withhold::excluded_files(&secrets::redact(printed), scope.repo);
    match scan::mask_url_secrets(&printed) {
        Cow::Borrowed(_) => printed,
        Cow::Owned(masked) => {
            format!(
                "{}\n[Passwords in addresses are hidden here. `read` shows a file exactly.]",
                masked.trim_end()
            )
        }
    }
}

/// All of `screened` if it fits. Otherwise an excerpt, and the path at which the whole is saved.
pub(super) fn fitted(screened: &str, scope: Scope<'_>) -> Output {
    let room = scope.output_limit.saturating_sub(ROOM_FOR_NOTES).max(ROOM_FOR_NOTES);
    if screened.len() <= room {
        return Output::new("", screened);
    }
    let excerpt = excerpt::of(screened.trim_end(), room.min(EXCERPT_BYTES));
    match scratch::save_output(screened, scope.install) {
        Ok(path) => {
            let lines = text::count(screened.lines().count(), "line");
            let text = format!("{excerpt}\n[The output, {lines}, is kept in {path} for read and search.]");
            Output { saved: Some(path), ..Output::new("", text) }
        }
        Err(error) => Output::new("", format!("{excerpt}\n[The rest was not kept. {}]", error.message)),
    }
}
