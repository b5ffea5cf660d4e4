//! One notification a session, kept in step with its run, and silent while the user is in thumb.

use super::content::{self, NotificationButton, NotificationContent};
use super::{Phase, PocketState, Report, Shared};
use crate::base::error::Result;
use crate::state::store::Store;
use crate::system::phone::{self, Capability, Notification, relaunch, wording};
use crate::types::event::Status;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Work that is over sooner than this gets no "working".
pub(super) const SETTLE: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
enum Next {
    Rest,
    Dismiss,
    Post { at: Instant, alerts: bool },
}

/// `shown` is the start of the phase that the notification tells of, if there is one.
fn next_step(state: &PocketState, shown: Option<Instant>, away: Duration) -> Next {
    let PocketState { since, touched, is_closing, .. } = *state;
    let is_seen = touched.is_some_and(|touched| touched > since);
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

pub(super) async fn serve(shared: &Shared, mut watched: watch::Receiver<PocketState>) {
    let config = shared.install.config.notify;
    let mut shown = None;
    let mut session = String::new();
    if !config.enabled {
        return;
    }
    loop {
        let state = watched.borrow_and_update().clone();
        if state.session != session {
            session.clone_from(&state.session);
            shown = None;
        }
        if state.is_inherited {
            shown = Some(state.since);
        }
        let due = match next_step(&state, shown, Duration::from_secs(config.away_seconds.into())) {
            Next::Rest if state.is_closing => return,
            Next::Rest => None,
            Next::Post { at, .. } if at > Instant::now() => Some(at),
            Next::Post { alerts, .. } => {
                shown = Some(state.since);
                shared.warn(post(shared, &state, alerts && shared.may_alert).await);
                continue;
            }
            Next::Dismiss => {
                shown = None;
                if Capability::Notify.is_present() {
                    shared.warn(phone::dismiss(&session, &shared.cancel).await);
                }
                continue;
            }
        };
        tokio::select! {
            changed = watched.changed() => if changed.is_err() { return },
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {}
        }
    }
}

async fn post(shared: &Shared, state: &PocketState, alerts: bool) -> Result<()> {
    let NotificationContent { title, text, buttons } = content::of(&state.phase, &shared.repo);
    let alert = Report::Terminal(phone::terminal::alert(&title));
    let mut posted = Ok(());
    if phone::is_phone() {
        let buttons = button_commands(shared, &state.session, buttons)?;
        let id = wording::notification_id(&state.session);
        posted = phone::notify(&Notification { id, title, text, alerts, buttons }, &shared.cancel).await;
    }
    if alerts && (!phone::is_phone() || posted.is_err()) {
        (shared.report)(alert);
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
            next_step(&state, shown, 10 * second)
        };
        assert_eq!(step(&asking, 3, None), Next::Post { at: start + 13 * second, alerts: true });
        assert_eq!(step(&asking, 7, None), Next::Post { at: start + 17 * second, alerts: false });
        assert_eq!(step(&asking, 3, Some(start + 5 * second)), Next::Rest);
        assert_eq!(step(&done, 3, Some(start)), Next::Post { at: start + 13 * second, alerts: true });
        assert_eq!((step(&done, 7, None), step(&done, 7, Some(start))), (Next::Rest, Next::Dismiss));
    }
}
