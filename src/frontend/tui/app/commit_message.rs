//! A commit message to start from, made with no model.

use crate::base::text;
use crate::types::diff::{FileDiff, FileKind};

pub(super) fn draft<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let files: Vec<&FileDiff> = files.into_iter().collect();
    let all = |kind: FileKind| files.iter().all(|file| file.kind == kind);
    let verb = if all(FileKind::Added) {
        "Add"
    } else if all(FileKind::Deleted) {
        "Remove"
    } else {
        "Update"
    };
    let names: Vec<&str> =
        files.iter().map(|file| file.path.rsplit('/').next().unwrap_or_default()).collect();
    let shared_heading = match &files[..] {
        [only] => {
            only.hunks.first().filter(|first| only.hunks.iter().all(|hunk| hunk.heading == first.heading))
        }
        _ => None,
    };
    let definition =
        shared_heading.and_then(|hunk| hunk.heading.rsplit_once(' ')).map(|(_, name)| format!("{name} in "));
    format!("{verb} {}{}", definition.unwrap_or_default(), text::some_of(&names, 2))
}
