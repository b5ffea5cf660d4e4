//! The three ways in. They parse and draw, and have no rules of their own.

pub(crate) mod api;
pub(crate) mod cli;
mod output;
pub(crate) mod tui;
