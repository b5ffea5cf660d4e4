//! Notifications, on two channels of thumb's own.
//!
//! Termux:API applies each notification's priority to its default channel, whichever channel is named, and
//! Android lets an app lower a channel but never raise it. So the priority is always `high`, and the
//! channel decides what is heard.

use super::call::{CLIENT, call, missing, refused};
use super::{Capability, Ticket, wording};
use crate::base::error::Result;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering};
use tokio_util::sync::CancellationToken as Cancel;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Notification {
    /// A later one with the same id takes its place.
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) text: String,
    pub(crate) alerts: bool,
    /// Up to three labels, each with a command from `relaunch`.
    pub(crate) buttons: Vec<(String, String)>,
}

struct Channel {
    id: &'static str,
    name: &'static str,
    priority: &'static str,
    is_made: AtomicBool,
}

static ALERTS: Channel = Channel {
    id: "thumb-alerts",
    name: "thumb: needs you",
    priority: "high",
    is_made: AtomicBool::new(false),
};
static PROGRESS: Channel = Channel {
    id: "thumb-progress",
    name: "thumb: progress",
    priority: "low",
    is_made: AtomicBool::new(false),
};

impl Channel {
    /// Once a process, since Android drops a notification without a word if its channel has gone.
    async fn make(&self, cancel: &Cancel) -> Result<()> {
        if self.is_made.load(Ordering::Relaxed) {
            return Ok(());
        }
        let extras = [("id", self.id), ("name", self.name), ("priority", self.priority)];
        let mut args = vec!["NotificationChannel"];
        args.extend(extras.into_iter().flat_map(|(name, value)| ["--es", name, value]));
        let reply = call(CLIENT, &args).text(cancel).await?;
        // Android 7 has no channels, and needs none.
        if !reply.starts_with("Created channel") && !reply.contains("only available on Android 8") {
            return Err(refused("termux-notification", &reply));
        }
        self.is_made.store(true, Ordering::Relaxed);
        Ok(())
    }
}

pub(crate) async fn notify(notification: &Notification, cancel: &Cancel) -> Result<()> {
    notify_with(notification, &Ticket::draw(&notification.id)?, cancel).await
}

pub(crate) async fn notify_with(notification: &Notification, ticket: &Ticket, cancel: &Cancel) -> Result<()> {
    const BUTTONS: [[&str; 2]; 3] = [
        ["--button1", "--button1-action"],
        ["--button2", "--button2-action"],
        ["--button3", "--button3-action"],
    ];
    if !Capability::Notify.is_present() {
        return Err(missing("termux-notification"));
    }
    let Notification { id, title, text, alerts, buttons } = notification;
    let channel = if *alerts { &ALERTS } else { &PROGRESS };
    channel.make(cancel).await?;
    let open = super::relaunch::open_terminal();
    let text = shown_whole(text);
    let mut args = vec!["--id", id, "-t", title, "-c", &text, "--action", &open];
    args.extend(["--channel", channel.id, "--priority", "high"]);
    if !alerts {
        args.push("--alert-once");
    }
    for ([label_flag, command_flag], (label, command)) in BUTTONS.into_iter().zip(buttons) {
        args.extend([label_flag, label, command_flag, command]);
    }
    call("termux-notification", &args).with_ticket(ticket).silent(cancel).await?;
    // Termux:API makes every channel without a buzz.
    if *alerts && Capability::Vibrate.is_present() { vibrate(300, cancel).await } else { Ok(()) }
}

/// Only text with a line break can be unfolded, and the script's `echo` takes a lone `-n` for an option.
/// The no-break space keeps the break from being trimmed.
fn shown_whole(text: &str) -> String {
    let text = text.trim();
    let is_at_risk = !text.contains('\n') && (text.len() > wording::COLUMNS || text.starts_with('-'));
    if is_at_risk { format!("{text}\n\u{a0}") } else { text.to_owned() }
}

pub(crate) async fn dismiss(subject: &str, cancel: &Cancel) -> Result<()> {
    dismiss_with(subject, &Ticket::draw(&wording::notification_id(subject))?, cancel).await
}

pub(crate) async fn dismiss_with(subject: &str, ticket: &Ticket, cancel: &Cancel) -> Result<()> {
    call("termux-notification-remove", &[&wording::notification_id(subject)])
        .with_ticket(ticket)
        .silent(cancel)
        .await
}

pub(super) async fn vibrate(milliseconds: u32, cancel: &Cancel) -> Result<()> {
    call("termux-vibrate", &["-d", &milliseconds.to_string()]).silent(cancel).await
}
