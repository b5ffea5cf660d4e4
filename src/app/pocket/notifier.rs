//! One notification a session, kept in step with its run, and silent while the user is in thumb.

use super::{Desk, Phase, Report, Standing, shown};
use crate::base::error::Result;
use crate::state::store::{Press, Store};
use crate::system::phone::{self, Capability, Notification, entry, wording};
use crate::types::event::Status;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Work that is over sooner than this gets no "working".
pub(super) const SETTLE: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
enum Step {
    Rest,
    Dismiss,
    Post { at: Instant, alerts: bool },
}

/// `shown` is the start of the phase that the notification tells of, if there is one.
fn next_step(standing: &Standing, shown: Option<Instant>, away: Duration) -> Step {
    let Standing { since, touched, is_closing, .. } = *standing;
    let is_seen = touched.is_some_and(|touched| touched > since);
    let at = touched.filter(|_| !is_closing).map_or(since, |touched| since.max(touched + away));
    let clear = if shown.is_some() { Step::Dismiss } else { Step::Rest };
    match standing.phase {
        Phase::Idle => clear,
        Phase::Working { .. } if is_closing => clear,
        Phase::Ended { .. } if is_seen => clear,
        _ if shown == Some(since) => Step::Rest,
        Phase::Working { .. } if shown.is_some() => Step::Post { at: since + SETTLE, alerts: false },
        Phase::Working { .. } => Step::Post { at: at.max(since + SETTLE), alerts: false },
        Phase::Ended { status: Status::Cancelled, .. } if shown.is_none() => Step::Rest,
        Phase::Ended { status, .. } => Step::Post { at, alerts: status != Status::Cancelled },
        Phase::Paused { .. } => Step::Post { at, alerts: false },
        // Someone who is reading a long diff has seen it, and needs the buttons only if they walk off.
        Phase::Asking(_) => Step::Post { at, alerts: !is_seen },
    }
}

pub(super) async fn serve(desk: &Desk, mut watched: watch::Receiver<Standing>) {
    let config = desk.install.config.notify;
    let (mut shown, mut session) = (None, String::new());
    if !config.enabled {
        return;
    }
    loop {
        let standing = watched.borrow_and_update().clone();
        if standing.session != session {
            (session, shown) = (standing.session.clone(), None);
        }
        if standing.is_inherited {
            shown = Some(standing.since);
        }
        let due = match next_step(&standing, shown, Duration::from_secs(config.away_seconds.into())) {
            Step::Rest if standing.is_closing => return,
            Step::Rest => None,
            Step::Post { at, .. } if at > Instant::now() => Some(at),
            Step::Post { alerts, .. } => {
                shown = Some(standing.since);
                desk.complain(post(desk, &standing, alerts && desk.may_alert).await);
                continue;
            }
            Step::Dismiss => {
                shown = None;
                if Capability::Notify.is_present() {
                    desk.complain(phone::dismiss(&wording::notification_id(&session), &desk.cancel).await);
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

async fn post(desk: &Desk, standing: &Standing, alerts: bool) -> Result<()> {
    let note = shown::of(&standing.phase, &desk.repo);
    let ring = || alerts.then(|| (desk.report)(Report::Terminal(phone::terminal::alert(&note.title))));
    if !phone::is_phone() {
        ring();
        return Ok(());
    }
    let presses: Vec<&Press> = note.buttons.iter().filter_map(|(_, press)| press.as_ref()).collect();
    let mut tokens =
        Store::open(&desk.install.dirs)?.0.replace_buttons(&standing.session, &presses)?.into_iter();
    let button = |(label, press): &(String, Option<Press>)| {
        let token = press.as_ref().and_then(|_| tokens.next());
        Ok((
            label.clone(),
            token.map_or(Ok(entry::open_terminal()), |token| entry::working_command(&["press", &token]))?,
        ))
    };
    let notification = Notification {
        id: wording::notification_id(&standing.session),
        title: note.title.clone(),
        text: note.text.clone(),
        alerts,
        buttons: note.buttons.iter().map(button).collect::<Result<_>>()?,
    };
    phone::notify(&notification, &desk.cancel).await.inspect_err(|_| _ = ring())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::event::Ask;

    #[test]
    fn nothing_alerts_until_the_user_has_been_away_and_nothing_that_they_saw() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));

        let (asking, done) = (
            Phase::Asking(Ask::default().into()),
            Phase::Ended { status: Status::Done, text: String::new() },
        );
        let step = |phase: &Phase, touched: u32, shown| {
            let (phase, since, touched) = (phase.clone(), start + 5 * second, Some(start + touched * second));
            let standing = Standing {
                session: String::new(),
                phase,
                since,
                is_inherited: false,
                touched,
                is_closing: false,
            };
            next_step(&standing, shown, 10 * second)
        };
        assert_eq!(step(&asking, 3, None), Step::Post { at: start + 13 * second, alerts: true });
        assert_eq!(step(&asking, 7, None), Step::Post { at: start + 17 * second, alerts: false });
        assert_eq!(step(&asking, 3, Some(start + 5 * second)), Step::Rest);
        assert_eq!(step(&done, 3, Some(start)), Step::Post { at: start + 13 * second, alerts: true });
        assert_eq!((step(&done, 7, None), step(&done, 7, Some(start))), (Step::Rest, Step::Dismiss));
    }
}
