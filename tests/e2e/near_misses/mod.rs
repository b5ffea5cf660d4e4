//! What models get nearly right, and what they are told.

mod edits;
