//! Helpers for unit tests.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x7468_756d), failure_persistence: None, ..Config::default() }
}

/// Says that a test skipped, past the test harness's capture. CI sets the variable, so nothing skips there.
pub(crate) fn skip(reason: &str) {
    use std::io::Write;
    assert!(std::env::var_os("THUMB_TEST_NO_SKIP").is_none(), "this test may not skip: {reason}");
    std::io::stderr().write_all(format!("SKIPPED: {reason}\n").as_bytes()).unwrap();
}

pub(crate) fn dirs(home: &std::path::Path) -> crate::base::dirs::Dirs {
    crate::base::dirs::Dirs {
        home: home.into(),
        config: home.join("config"),
        data: home.join("data"),
        captures: home.join("data/captures"),
    }
}
