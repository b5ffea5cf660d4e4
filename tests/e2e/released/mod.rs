//! What release 0.1.0 (commit 37d3a16) stored, printed and exported. Later versions may only add to it.
//!
//! Apart from the shell scripts and `hidden.txt`, the files in `fixtures/` were written by that release's
//! binary, driven by the ignored `record` tests:
//!
//! ```sh
//! THUMB_TEST_BINARY=/path/to/that/thumb scripts/test --test e2e released:: -- --ignored
//! ```
//!
//! If a test here fails, users of the release would be broken too. Fix the code, and leave the fixture.

mod api;
mod database;
mod flags;
mod json;
mod record;
mod restore;

use crate::support::*;
use std::path::PathBuf;

fn fixture_path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/released/fixtures").join(name)
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(fixture_path(name)).unwrap()
}

fn save_fixture(name: &str, text: &str) {
    assert!(std::env::var_os("THUMB_TEST_BINARY").is_some(), "only a released binary may write fixtures");
    for local in [&std::env::temp_dir().display().to_string(), env!("CARGO_MANIFEST_DIR"), "127.0.0.1"] {
        assert_eq!(text.lines().find(|line| line.contains(local)), None, "{name} holds {local}");
    }
    std::fs::write(fixture_path(name), text).unwrap();
}

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn print_lines(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Fails unless `actual` has all that is `pinned`. Only an object may have more.
#[track_caller]
fn assert_keeps(actual: &Value, pinned: &Value, place: &str) {
    match (actual, pinned) {
        (Value::Object(fields), Value::Object(pinned_fields)) => {
            for (key, pinned) in pinned_fields {
                assert!(fields.contains_key(key), "{place} has lost `{key}`: {actual}");
                assert_keeps(&fields[key], pinned, &format!("{place}.{key}"));
            }
        }
        (Value::Array(items), Value::Array(pinned_items)) => {
            for (index, (item, pinned)) in items.iter().zip(pinned_items).enumerate() {
                assert_keeps(item, pinned, &format!("{place}[{index}]"));
            }
            assert_eq!(items.len(), pinned_items.len(), "{place} has another length: {actual}");
        }
        _ => assert_eq!(actual, pinned, "{place} has changed"),
    }
}
