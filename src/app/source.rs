//! The repo's text as the user reads it. None of this goes to a model unless they send it.

use crate::base::syntax::{Definition, Token};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SourceFile {
    /// From the repo's root, if it is inside.
    pub(crate) path: String,
    pub(crate) absolute: PathBuf,
    pub(crate) text: String,
    /// `None` if the file is too long to parse whole.
    pub(crate) tokens: Option<Vec<(Range<usize>, Token)>>,
    /// Likewise.
    pub(crate) outline: Option<Arc<[Definition]>>,
    /// `exclude` keeps it from the model.
    pub(crate) is_excluded: bool,
    /// Some bytes were not text, and are shown as U+FFFD.
    pub(crate) is_lossy: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SearchHit {
    pub(crate) path: String,
    /// From 1.
    pub(crate) line: usize,
    pub(crate) text: String,
    pub(crate) is_definition: bool,
}

/// "src/a.rs:12:5" is a path, and a line from 1.
pub(crate) fn split_place(place: &str) -> (&str, Option<usize>) {
    let mut path = place.trim().trim_start_matches('@').trim_end_matches(':');
    let mut line = None;
    for _ in 0..2 {
        let Some((before, after)) = path.rsplit_once(':') else { break };
        let Ok(number) = after.split('-').next().unwrap_or_default().parse() else { break };
        (path, line) = (before, Some(number));
    }
    (path, line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_a_path_and_a_line() {
        for place in ["a b.rs:12", "@a b.rs:12:5", "a b.rs:12-20", "a b.rs:12:"] {
            assert_eq!(split_place(place), ("a b.rs", Some(12)));
        }
        assert_eq!(split_place("a:b.rs"), ("a:b.rs", None));
    }
}
