//! One session's log, held by the one process that may add to it.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::store::{SessionLock, Store};
use crate::types::ending;
use crate::types::event::{Decision, Event};
use crate::types::log::Log;
use crate::types::log_index::LogIndex;
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum SessionChoice {
    #[default]
    New,
    Last,
    Named(String),
}

pub(crate) struct Journal {
    pub(crate) session: String,
    pub(crate) repo: String,
    events: Vec<Arc<Event>>,
    /// The copy that was last handed out. Once it is back, only what is new has to be added.
    copy: RefCell<Arc<Vec<Arc<Event>>>>,
    index: LogIndex,
    /// Taken at the first write for a new session, so that a start that says nothing writes nothing.
    lock: Option<SessionLock>,
    /// False while `events` holds only the last runs.
    is_whole: bool,
}

impl Journal {
    fn new(session: &str, repo: &str, events: Vec<(i64, Event)>, lock: Option<SessionLock>) -> Self {
        let events: Vec<Arc<Event>> = events.into_iter().map(|(_, event)| Arc::new(event)).collect();
        Self {
            session: session.to_owned(),
            repo: repo.to_owned(),
            index: LogIndex::of(&events),
            events,
            copy: RefCell::default(),
            lock,
            is_whole: true,
        }
    }

    pub(crate) fn log(&self) -> Log<'_> {
        Log(&self.events)
    }

    /// As they are now, for a reader that waits or logs more.
    pub(crate) fn events(&self) -> Arc<Vec<Arc<Event>>> {
        let mut copy = self.copy.borrow_mut();
        let new = &self.events[copy.len()..];
        Arc::make_mut(&mut copy).extend_from_slice(new);
        copy.clone()
    }

    pub(crate) fn index(&self) -> &LogIndex {
        &self.index
    }

    pub(crate) fn choose(store: &Store, repo: &str, choice: &SessionChoice) -> Result<Self> {
        let mut journal = Self::choose_tail(store, repo, choice)?;
        journal.read_all(store)?;
        Ok(journal)
    }

    /// Enough of the session for a first frame, however long it is. The agent reads the rest as it starts.
    pub(crate) fn choose_tail(store: &Store, repo: &str, choice: &SessionChoice) -> Result<Self> {
        let found = match choice {
            SessionChoice::New => return Ok(Self::new(&text::new_id(), repo, Vec::new(), None)),
            SessionChoice::Last => store.last_session(repo)?.ok_or_else(|| {
                Error::usage("This repo has no session to continue.")
                    .hint("Leave out --continue, or see `thumb sessions`.")
            })?,
            SessionChoice::Named(id) => store.session(id)?.ok_or_else(|| no_session(id))?,
        };
        if found.repo != repo {
            return Err(Error::usage(format!("The session {} belongs to {}.", found.id, found.repo))
                .hint("Leave out -C, or name that folder."));
        }
        let lock = Some(store.lock(&found.id)?.ok_or_else(|| in_use(&found.id))?);
        let first = store.last_runs_start(&found.id)?;
        let events = store.events_from(&found.id, first.unwrap_or(0))?;
        Ok(Self { is_whole: first.is_none(), ..Self::new(&found.id, repo, events, lock) })
    }

    /// Returns whether there was more to read.
    pub(crate) fn read_all(&mut self, store: &Store) -> Result<bool> {
        if self.is_whole {
            return Ok(false);
        }
        let events = store.events(&self.session)?;
        *self = Self::new(&self.session, &self.repo, events, self.lock.take());
        Ok(true)
    }

    /// `None` while another process has the session.
    pub(crate) fn try_open(store: &Store, session: &str, repo: &str) -> Result<Option<Self>> {
        let Some(lock) = store.lock(session)? else { return Ok(None) };
        Ok(Some(Self::new(session, repo, store.events(session)?, Some(lock))))
    }

    pub(crate) fn own(&mut self, store: &Store) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(store.lock(&self.session)?.ok_or_else(|| in_use(&self.session))?);
        }
        Ok(())
    }

    pub(crate) fn append(&mut self, store: &Store, event: Event) -> Result<Arc<Event>> {
        self.own(store)?;
        let turn = self.index.turn().unwrap_or_default();
        let stored = Arc::new(store.append(&self.session, &self.repo, turn, event)?);
        // Whoever approved a card that was then withdrawn waits to learn what took its place.
        if matches!(self.log().iter().next_back(), Some(Event::Decided { decision: Decision::Withdrawn, .. }))
        {
            store.wake_listeners();
        }
        self.index.note(&stored);
        self.events.push(stored.clone());
        Ok(stored)
    }

    pub(crate) fn append_all(&mut self, store: &Store, events: Vec<Event>) -> Result<()> {
        events.into_iter().try_for_each(|event| self.append(store, event).map(drop))
    }

    /// Ends the run of the waiting card, if there is one, without deciding it.
    pub(crate) fn drop_card(&mut self, store: &Store, why: &str) -> Result<()> {
        self.append_all(store, ending::dropping_events(self.log(), why))
    }
}

pub(crate) fn no_session(id: &str) -> Error {
    Error::usage(format!("There is no session `{id}`.")).hint("`thumb sessions` lists them.")
}

pub(crate) fn in_use(session: &str) -> Error {
    Error::failed(format!("The session {session} is in use by another thumb."))
        .hint("Go on there, or close it, or start a new session.")
}
