//! What release 0.1.0 (commit 37d3a16) stored, printed and exported. Later versions may only add to it.

mod api;
