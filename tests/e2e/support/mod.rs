pub(crate) mod driver;
mod events;
pub(crate) mod fault;
pub(crate) mod http;
pub(crate) mod hub;
mod hub_api;
mod model;
pub(crate) mod oauth;
mod phone;
mod pty;
mod strict;
mod world;

pub(crate) use hub::{Hub, TOKEN};
pub(crate) use model::{Fault, KEY, Model, Turn, bash, call, edit, git, read, say, write};
pub(crate) use phone::Phone;
pub(crate) use pty::Screen;
pub(crate) use serde_json::{Value, json};
pub(crate) use world::{Ran, World, shim};

use std::time::{Duration, Instant};

/// Says that a test skipped, past the harness's capture. CI sets the variable, so nothing skips there.
pub(crate) fn skip(reason: &str) {
    use std::io::Write;
    assert!(std::env::var_os("THUMB_TEST_NO_SKIP").is_none(), "this test may not skip: {reason}");
    std::io::stderr().write_all(format!("SKIPPED: {reason}\n").as_bytes()).unwrap();
}

pub(crate) fn works(command: &str) -> bool {
    let works = std::process::Command::new("sh").args(["-c", command]).output().unwrap().status.success();
    if !works {
        skip(&format!("`{command}` does not work here"));
    }
    works
}

/// The deadline only keeps a broken test from hanging; nothing here measures speed.
pub(crate) fn holds_soon(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(40);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

pub(crate) fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(crate) fn signal(pid: u32, signal: i32) {
    assert_eq!(unsafe { libc::kill(pid as i32, signal) }, 0);
}

#[track_caller]
pub(crate) fn has(text: impl AsRef<str>, wanted: &str) {
    assert!(text.as_ref().contains(wanted), "no {wanted:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub(crate) fn lacks(text: impl AsRef<str>, unwanted: &str) {
    assert!(!text.as_ref().contains(unwanted), "{unwanted:?} in:\n{}", text.as_ref());
}

/// As thumb names candidates and locks.
pub(crate) fn digest(parts: &[&str]) -> String {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    for part in parts {
        digest.update(&(part.len() as u64).to_le_bytes());
        digest.update(part.as_bytes());
    }
    digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
