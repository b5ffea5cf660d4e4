//! A child's output in bounded memory.

use crate::base::text;
use std::collections::VecDeque;

/// Keeps the start and the end of a stream, and counts what fell between.
#[derive(Debug, Default)]
pub(crate) struct Capture {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: u64,
}

impl Capture {
    pub(crate) fn new(limit: usize) -> Self {
        Self { half: limit / 2, ..Self::default() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (for_head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(for_head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.cut += excess as u64;
    }

    /// Empties the capture and returns what it held.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.half * 2))
    }

    /// The exact bytes, if none were cut.
    pub(crate) fn into_bytes(mut self) -> Option<Vec<u8>> {
        self.head.extend(self.tail);
        (self.cut == 0).then_some(self.head)
    }

    /// Cleaned of control sequences, and marked where it was cut.
    pub(crate) fn text(&self) -> String {
        let cleaned = |bytes: &[u8]| text::clean(&String::from_utf8_lossy(bytes));
        let tail: Vec<u8> = self.tail.iter().copied().collect();
        match self.cut {
            0 => cleaned(&[self.head.as_slice(), &tail].concat()),
            cut => text::join_cut(&cleaned(&self.head), cut, &cleaned(&tail)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_and_counts_the_rest() {
        let mut capture = Capture::new(8);
        for chunk in ["ab", "cdefgh", "ijklmnop", "q"] {
            capture.push(chunk.as_bytes());
        }
        assert_eq!(capture.text(), "abcd\n[… 9 bytes cut …]\nnopq");
        assert_eq!(capture.into_bytes(), None);
    }
}
