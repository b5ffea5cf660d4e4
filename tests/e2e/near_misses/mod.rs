//! What models get nearly right, and what they are told.

mod calls;
mod edits;
mod finishing;
mod output;
mod told;
