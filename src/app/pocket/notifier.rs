//! One notification a session, kept in step with its run, and silent while the user is in thumb.

use super::content::{self, NotificationButton, NotificationContent};
use super::errand::Errand;
use super::follower::SETTLE;
use super::{Phase, PocketState, Report, Shared};
use crate::base::error::{ErrorKind, Result};
use crate::state::store::Store;
use crate::system::phone::{self, Capability, Notification, relaunch, wording};
use crate::types::event::Status;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// A thumb that is about to exit does so within this. A call begun now would be cut off, and alert twice.
const BEFORE_EXIT: Duration = Duration::from_millis(300);

#[derive(Debug, PartialEq)]
enum Next {
    Rest,
    Dismiss,
    Post { at: Instant, alerts: bool },
}

/// `shown` is the start of the phase that the notification tells of, if there is one.
fn next_step(state: &PocketState, shown: Option<Instant>, away: Duration) -> Next {
    let PocketState { since, touched, seen, is_closing, .. } = *state;
    let is_seen = seen.is_some_and(|seen| seen > since);
    let at = touched.filter(|_| !is_closing).map_or(since, |touched| since.max(touched + away));
    let clear = if shown.is_some() { Next::Dismiss } else { Next::Rest };
    match state.phase {
        Phase::Idle => clear,
        Phase::Working { .. } if is_closing => clear,
        Phase::Ended { .. } if is_seen => clear,
        _ if shown == Some(since) => Next::Rest,
        Phase::Working { .. } if shown.is_some() => Next::Post { at: since + SETTLE, alerts: false },
        Phase::Working { .. } => Next::Post { at: at.max(since + SETTLE), alerts: false },
        Phase::Ended { status: Status::Cancelled, .. } if shown.is_none() => Next::Rest,
        Phase::Ended { status, .. } => Next::Post { at, alerts: status != Status::Cancelled },
        Phase::Paused { .. } => Next::Post { at, alerts: false },
        // Someone who is reading a long diff has seen it, and needs the buttons only if they walk off.
        Phase::Asking(_) => Next::Post { at, alerts: !is_seen },
    }
}

/// Returns as soon as thumb is closing, with the call that is still due.
pub(super) async fn serve(shared: &Shared, mut watched: watch::Receiver<PocketState>) -> Option<Errand> {
    let config = shared.install.config.notify;
    let mut shown = None;
    let session = watched.borrow().session.clone();
    if !config.enabled {
        return None;
    }
    loop {
        let state = watched.borrow_and_update().clone();
        if state.is_inherited {
            shown = Some(state.since);
        }
        let ripe = |at: Instant| at.max(state.since + BEFORE_EXIT);
        let due = match next_step(&state, shown, Duration::from_secs(config.away_seconds.into())) {
            Next::Rest if state.is_closing => return None,
            Next::Rest => None,
            Next::Post { at, .. } if !state.is_closing && ripe(at) > Instant::now() => Some(ripe(at)),
            Next::Post { alerts, .. } => {
                let notification = compose(shared, &state, alerts && shared.may_alert);
                if state.is_closing && Capability::Notify.is_present() {
                    return Errand::notify(notification).map_err(|error| shared.warn(Err(error))).ok();
                }
                let posted = post(shared, &notification).await;
                // One that was cut off may or may not be showing, so it counts as an earlier phase's.
                shown = Some(if is_cut_off(&posted) { state.since - SETTLE } else { state.since });
                shared.warn(posted);
                continue;
            }
            Next::Dismiss if !Capability::Notify.is_present() => {
                shown = None;
                continue;
            }
            Next::Dismiss if state.is_closing => {
                return Errand::dismiss(session).map_err(|error| shared.warn(Err(error))).ok();
            }
            Next::Dismiss => {
                let dismissed = phone::dismiss(&session, &shared.closing).await;
                shown = shown.filter(|_| is_cut_off(&dismissed));
                shared.warn(dismissed);
                continue;
            }
        };
        tokio::select! {
            changed = watched.changed() => changed.ok()?,
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {}
        }
    }
}

fn is_cut_off(outcome: &Result<()>) -> bool {
    outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled)
}

fn compose(shared: &Shared, state: &PocketState, alerts: bool) -> Notification {
    let id = wording::notification_id(&state.session);
    let title = content::title(&state.phase, &state.repo);
    let mut notification = Notification { id, title, alerts, ..Notification::default() };
    // A terminal's alert has only a title.
    if phone::is_phone() {
        let NotificationContent { text, buttons } = content::of(&state.phase, &state.repo);
        notification.text = text;
        // Without its buttons, it still calls the user back.
        shared.warn(button_commands(shared, &state.session, buttons).map(|made| notification.buttons = made));
    }
    notification
}

async fn post(shared: &Shared, notification: &Notification) -> Result<()> {
    let posted = if phone::is_phone() { phone::notify(notification, &shared.closing).await } else { Ok(()) };
    if notification.alerts && (!phone::is_phone() || posted.is_err()) && !is_cut_off(&posted) {
        (shared.report)(Report::Terminal(phone::terminal::alert(&notification.title)));
    }
    posted
}

/// Stores a token for each action, and returns each label with the command that its button runs.
fn button_commands(
    shared: &Shared,
    session: &str,
    buttons: Vec<NotificationButton>,
) -> Result<Vec<(String, String)>> {
    let actions: Vec<_> = buttons.iter().filter_map(|(_, action)| action.as_ref()).collect();
    let mut tokens = Store::open(&shared.install.dirs)?.0.replace_buttons(session, &actions)?.into_iter();
    let mut commands = Vec::new();
    for (label, action) in buttons {
        let command = match action.and_then(|_| tokens.next()) {
            Some(token) => relaunch::working_command(&["press", &token])?,
            None => relaunch::open_terminal(),
        };
        commands.push((label, command));
    }
    Ok(commands)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::event::Ask;

    #[test]
    fn nothing_alerts_until_the_user_has_been_away_and_nothing_that_they_saw() {
        let start = Instant::now();
        let second = Duration::from_secs(1);
        let asking = Phase::Asking(Ask::default().into());
        let done = Phase::Ended { status: Status::Done, text: String::new() };
        let step = |phase: &Phase, touched: u32, shown| {
            let mut state = PocketState::new(phase.clone(), start + 5 * second);
            state.touched = Some(start + touched * second);
            state.seen = state.touched;
            next_step(&state, shown, 10 * second)
        };
        assert_eq!(step(&asking, 3, None), Next::Post { at: start + 13 * second, alerts: true });
        assert_eq!(step(&asking, 7, None), Next::Post { at: start + 17 * second, alerts: false });
        assert_eq!(step(&asking, 3, Some(start + 5 * second)), Next::Rest);
        assert_eq!(step(&done, 3, Some(start)), Next::Post { at: start + 13 * second, alerts: true });
        assert_eq!((step(&done, 7, None), step(&done, 7, Some(start))), (Next::Rest, Next::Dismiss));
    }
}
