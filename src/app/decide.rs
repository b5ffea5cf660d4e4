//! Getting a decision on a card to its run, wherever that is.

use super::launch::Opened;
use super::pocket::notice;
use crate::base::error::{Error, Result};
use crate::base::runtime;
use crate::clients::git::history;
use crate::state::journal::Journal;
use crate::state::schedule;
use crate::state::store::{Store, Wakeup};
use crate::state::workspace::Workspace;
use crate::tools::git;
use crate::types::ending::Ending;
use crate::types::event::{Decision, Event, Status};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// How long a thumb that has the session may take to hear of a decision.
const HANDOVER: Duration = Duration::from_secs(20);
const NOT_RUN: &str = "It did not run: it had changed, or its run was stopped.";
const TOO_LATE: &str = "That call has just been decided elsewhere.";

pub(crate) enum Delivery {
    /// The session was free, and it is for this process to go on with it.
    Ours(Journal),
    Over(Ending),
}

pub(crate) fn gone(id: &str) -> Error {
    Error::failed(format!("No call `{id}` is waiting.")).hint("`thumb inbox` lists those that are.")
}

/// Takes the card's session if it is free. Otherwise the decision goes to the thumb that has it.
pub(crate) fn deliver(store: &Store, session: &str, ask: &str, decision: &Decision) -> Result<Delivery> {
    let repo = store.session(session)?.ok_or_else(|| gone(ask))?.repo;
    let handover = Handover { store, session, repo: &repo, ask, decision };
    match handover.take_session()? {
        Some(delivery) => Ok(delivery),
        None if store.ask(ask)?.is_none() => Err(gone(ask)),
        None => runtime::new()?.block_on(handover.post_and_wait()),
    }
}

struct Handover<'a> {
    store: &'a Store,
    session: &'a str,
    repo: &'a str,
    ask: &'a str,
    decision: &'a Decision,
}

impl Handover<'_> {
    /// `None` if another process has it, or the card no longer waits.
    fn take_session(&self) -> Result<Option<Delivery>> {
        let Some(mut journal) = Journal::try_open(self.store, self.session, self.repo)? else {
            return Ok(None);
        };
        if journal.log().waiting().is_none_or(|waiting| waiting.id != self.ask) {
            return Ok(None);
        }
        // A denial has no run to go on with once the repo is gone, but must still clear the card.
        if matches!(self.decision, Decision::Deny(_)) && !std::path::Path::new(self.repo).is_dir() {
            let why = format!("{} is gone, so the call and its run were dropped.", self.repo);
            journal.drop_card(self.store, &why)?;
            notice::dismiss(self.session);
            return Ok(Some(Delivery::Over(Ending::new(Status::Done, why))));
        }
        Ok(Some(Delivery::Ours(journal)))
    }

    /// The thumb that has the session either logs the decision, which wakes this one, or lets go of its lock.
    async fn post_and_wait(&self) -> Result<Delivery> {
        // Where none can be made, the other thumb has none either, and has said so.
        let mut wakeup = self.store.listen().ok();
        if !self.store.post(self.ask, self.decision)? {
            return Err(Error::failed(TOO_LATE));
        }
        let deadline = Instant::now() + HANDOVER;
        let mut unlocked = Box::pin(self.store.await_unlock(self.session));
        while self.store.ask(self.ask)?.is_some() {
            if let Some(delivery) = self.take_session()? {
                return Ok(delivery);
            }
            if Instant::now() >= deadline {
                let text = "Your decision is recorded, but the thumb that has this session has not taken it up.\n\
                            Go to that thumb, or end it and run this again.";
                return Ok(Delivery::Over(Ending::new(Status::NeedsApproval, text)));
            }
            tokio::select! {
                _ = timeout_at(deadline, Wakeup::wait(&mut wakeup)) => {}
                () = &mut unlocked => unlocked = Box::pin(self.store.await_unlock(self.session)),
            }
        }
        loop {
            let events = self.store.events(self.session)?.into_iter().map(|(_, event)| event);
            if let Some(ending) = logged_ending(events, self.ask, self.decision) {
                return Ok(Delivery::Over(ending));
            }
            if Instant::now() >= deadline {
                return Ok(Delivery::Over(Ending::new(Status::Failed, NOT_RUN)));
            }
            let _ = timeout_at(deadline, Wakeup::wait(&mut wakeup)).await;
        }
    }
}

/// `None` while the card has been withdrawn and the log does not yet say what takes its place.
fn logged_ending(mut events: impl Iterator<Item = Event>, ask: &str, decision: &Decision) -> Option<Ending> {
    let taken = events.find_map(|event| match event {
        Event::Decided { ask: decided, decision } if decided == ask => Some(decision),
        _ => None,
    });
    match taken {
        Some(taken) if std::mem::discriminant(&taken) == std::mem::discriminant(decision) => {
            Some(Ending::new(Status::Done, "The run goes on in the thumb that was waiting."))
        }
        Some(Decision::Withdrawn) => events.find_map(|event| match event {
            Event::Asked(afresh) => Some(Ending::new(
                Status::NeedsApproval,
                format!(
                    "It did not run: the card had changed or expired.\nSee the new one with `thumb inbox {}`.",
                    afresh.id
                ),
            )),
            Event::Result(_) | Event::RunEnded { .. } => Some(Ending::new(Status::Failed, NOT_RUN)),
            _ => None,
        }),
        _ => Some(Ending::new(Status::Failed, TOO_LATE)),
    }
}

/// Whether the waiting calls need a key that the run had only from its environment, which a button's process lacks.
pub(crate) fn lacks_a_key(opened: &Opened, had_token: bool) -> Result<bool> {
    let Workspace { install, repo, .. } = &opened.workspace;
    let open = opened.journal.log().unanswered();
    let lacks_model_key = opened.model.check().is_err();
    let url = repo.git()?.and_then(|git| history::default_remote_url(&git));
    let is_on_github = url.is_some_and(|url| install.github.serves(&url));
    let needs_token = had_token && is_on_github && open.iter().any(|open| git::may_use_remote(&open.call));
    Ok((lacks_model_key && open.iter().any(|open| !open.by_user))
        || (needs_token && install.github.own_token()?.is_none()))
}

/// What a notification's Stop button does.
pub(crate) fn stop(store: &Store, session: &str, turn: &str) -> Result<Ending> {
    let was_paused = schedule::is_paused(store, session)?;
    store.post_stop(session, turn)?;
    if was_paused {
        // No process has the run, so none would take back the word that it goes on.
        notice::dismiss(session);
    }
    Ok(Ending::new(Status::Done, "Stopping."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::event::Ask;

    #[test]
    fn a_withdrawn_card_has_no_ending_until_the_log_says_what_follows() {
        let after_withdrawal = |next: Option<Event>| {
            let withdrawn = Event::Decided { ask: "old".into(), decision: Decision::Withdrawn };
            let events = [Event::Asked(Ask::default()), withdrawn].into_iter().chain(next);
            logged_ending(events, "old", &Decision::Approve).map(|ending| ending.status)
        };
        let stopped = Event::RunEnded {
            status: Status::Cancelled,
            text: String::new(),
            interruption: None,
            seconds: 0,
        };
        assert_eq!(after_withdrawal(None), None);
        assert_eq!(after_withdrawal(Some(Event::Asked(Ask::default()))), Some(Status::NeedsApproval));
        assert_eq!(after_withdrawal(Some(stopped)), Some(Status::Failed));
    }
}
