//! Notifications from code that has no `Pocket`: a tick, a button's process, the clearing up after a kill.

use crate::base::error::Result;
use crate::system::phone::{self, Notification, wording};

/// Silent, with no buttons. It takes the place of the last one about `subject`, which is mostly a session.
pub(crate) fn about(subject: &str, title: &str, text: &str) -> Notification {
    let id = wording::notification_id(subject);
    Notification { id, title: wording::safe(title), text: wording::brief(text), ..Notification::default() }
}

/// Waits for the phone.
pub(crate) fn post(notification: &Notification) -> Result<()> {
    phone::wait(async |cancel| phone::notify(notification, cancel).await)
}

/// If this fails, the notification stays until it is swiped away, and its buttons do nothing.
pub(crate) fn dismiss(subject: &str) {
    let _ = phone::wait(async |cancel| phone::dismiss(subject, cancel).await);
}
