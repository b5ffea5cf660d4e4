//! The agent's side of the inbox: hearing from other processes, and showing their cards.

use super::{Agent, Answer, Item, Update};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::store::Wakeup;
use crate::types::event::Decision;

pub(super) async fn rung(bell: &mut Option<Wakeup>) {
    match bell {
        Some(bell) => bell.rung().await,
        None => std::future::pending().await,
    }
}

fn gone() -> Error {
    Error::failed("That card is no longer waiting.")
}

impl Agent {
    pub(super) fn hang_bell(&self) -> Option<Wakeup> {
        let bell = self.options.borrow().is_reachable.then(|| self.workspace.store.bell())?;
        // Only a thumb that waits is the worse for having none.
        let waits = self.is_watched() || !self.options.borrow().approval_wait.is_zero();
        bell.map_err(|error| waits.then(|| self.emit(Update::Notice(error.to_string())))).ok()
    }

    pub(super) fn answer_bell(&self) -> Result<()> {
        if self.is_running() {
            let turn = self.with_log(|log| log.turn().unwrap_or_default().to_owned());
            if self.workspace.store.is_stop_posted(&self.session(), &turn)? {
                self.stop.token().cancel();
            } else if self.with_log(|log| log.waiting().is_some()) {
                self.wake.notify_waiters();
            }
        }
        self.report_inbox()
    }

    pub(super) fn report_inbox(&self) -> Result<()> {
        if self.is_watched() {
            self.emit(Update::Answer(Answer::InboxSize(self.workspace.store.inbox_size(&self.session())?)));
        }
        Ok(())
    }

    pub(super) fn inbox(&self) -> Result<Vec<Item>> {
        let (store, session) = (&self.workspace.store, self.session());
        let mut items = Vec::new();
        for waiting in store.waiting_asks()?.into_iter().filter(|waiting| waiting.session != session) {
            let Some((_, ask)) = store.ask(&waiting.id)? else { continue };
            let repo = self.workspace.repo.moved_to(&waiting.repo).name();
            let detail = format!("{repo}, {}", text::ago(waiting.time));
            items.push(Item::new(ask.card.gist(), detail, format!("/inbox {}", ask.id)));
        }
        Ok(items)
    }

    pub(super) fn find_card(&self, id: &str) -> Result<Answer> {
        let store = &self.workspace.store;
        let (session, ask) =
            store.ask(id)?.map_or((id.to_owned(), None), |(session, ask)| (session, Some(ask)));
        let repo = store.session(&session)?.ok_or_else(gone)?.repo;
        if session == self.session() || store.lock(&session)?.is_some() {
            return Ok(Answer::Session {
                id: session,
                repo: (repo != self.workspace.repo.key()).then_some(repo),
            });
        }
        let mut ask = ask.ok_or_else(|| crate::state::journal::in_use(&session))?;
        let place = self.workspace.install.dirs.abbreviate(repo.as_ref());
        ask.card.warnings.insert(0, format!("For another thumb, in {place}."));
        Ok(Answer::Card(Box::new(ask)))
    }

    pub(super) fn post(&self, ask: &str, decision: &Decision) -> Result<()> {
        if self.workspace.store.post(ask, decision)? { Ok(()) } else { Err(gone()) }
    }
}
