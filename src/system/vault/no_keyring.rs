//! Takes the place of `os_keyring.rs` in a build for a phone.

use crate::base::error::{Error, Result};

pub(super) fn is_available() -> bool {
    false
}

pub(super) fn get(name: &str) -> Result<Option<String>> {
    Err(left_out(name))
}

pub(super) fn set(name: &str, _value: &str) -> Result<()> {
    Err(left_out(name))
}

pub(super) fn remove(name: &str) -> Result<()> {
    Err(left_out(name))
}

fn left_out(name: &str) -> Error {
    Error::failed(format!("The key for {name} is in the OS keyring, which this build of thumb leaves out."))
        .hint(format!(
            "Run `thumb login {name}` to keep it in a file, or on Linux reinstall with `install.sh --full`."
        ))
}
