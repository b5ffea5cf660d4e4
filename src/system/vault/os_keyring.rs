//! The desktop's Secret Service. Android and proot have none.

use crate::base::dirs::{absolute_var, var};
use crate::base::error::{Error, Result};
use std::sync::mpsc;
use std::time::Duration;

const SERVICE: &str = "thumb";
const PROBE_DEADLINE: Duration = Duration::from_secs(3);
/// Long enough to type a password into an unlock dialog.
const CALL_DEADLINE: Duration = Duration::from_secs(60);

pub(super) fn is_available() -> bool {
    let has_bus = var("DBUS_SESSION_BUS_ADDRESS").is_some()
        || absolute_var("XDG_RUNTIME_DIR").is_some_and(|dir| dir.join("bus").exists());
    has_bus && within(PROBE_DEADLINE, || keyring::Entry::store_status().is_ok()) == Some(true)
}

pub(super) fn get(name: &str) -> Result<Option<String>> {
    call(name, keyring::Entry::get_password)
}

pub(super) fn set(name: &str, value: &str) -> Result<()> {
    let value = value.to_owned();
    call(name, move |entry| entry.set_password(&value)).map(drop)
}

pub(super) fn remove(name: &str) -> Result<()> {
    call(name, keyring::Entry::delete_credential).map(drop)
}

fn call<T: Send + 'static>(
    name: &str,
    action: impl FnOnce(&keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let name = name.to_owned();
    let cause = match within(CALL_DEADLINE, move || action(&keyring::Entry::new(SERVICE, &name)?)) {
        Some(Ok(value)) => return Ok(Some(value)),
        Some(Err(keyring::Error::NoEntry)) => return Ok(None),
        Some(Err(error)) => error.to_string(),
        None => "it did not answer".to_owned(),
    };
    Err(Error::failed(format!("Cannot use the OS keyring: {cause}."))
        .hint("Unlock it, or put the key in its environment variable."))
}

/// D-Bus calls have no deadline of their own.
fn within<T: Send + 'static>(deadline: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(deadline).ok()
}
