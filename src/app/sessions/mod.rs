//! The open sessions. They share one thread, on which their runs and any queries take turns.

mod account;
mod open;
mod remote;
#[cfg(test)]
mod tests;
mod updates;

pub(crate) use remote::{Handle, Remote};

use super::launch::Opened;
use super::protocol::{AccountUpdate, Envelope, Op, RequestId, Update};
use crate::agent::control::SessionAgent;
use crate::agent::protocol::{Activity, RunPolicy, RunSettings};
use crate::agent::session::Session;
use crate::base::error::{Error, Result};
use crate::base::runtime;
use crate::clients::git::repo_cache;
use crate::state::journal::{Journal, SessionChoice};
use crate::state::memory::Memory;
use crate::state::store::Wakeup;
use crate::state::workspace::Workspace;
use crate::tools::jobs::Jobs;
use crate::tools::registry::Registry;
use crate::types::need::{NeedRequest, Prompter};
use open::OpenSession;
use remote::StopSignals;
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use updates::UpdateSender;

pub(crate) fn spawn(
    first: Opened,
    policy: RunPolicy,
    sink: impl Fn(Envelope<Update>) + Send + 'static,
) -> Result<Handle> {
    let (ops, receiver) = mpsc::unbounded_channel();
    let stops = StopSignals::default();
    let own_stops = stops.clone();
    let runtime = runtime::with_idle_hook(repo_cache::clear)?;
    let thread = std::thread::Builder::new().name("sessions".into()).stack_size(8 << 20).spawn(move || {
        repo_cache::enable_on_this_thread();
        let Opened { mut workspace, journal, model, mode, limits, tools } = first;
        let (prompter, needs) = Prompter::open();
        if policy == RunPolicy::Interactive {
            workspace.install.attend(prompter);
        }
        let sessions = Sessions {
            workspace: Rc::new(workspace),
            tools,
            jobs: Rc::default(),
            policy,
            stops: own_stops,
            sink: Rc::new(sink),
            open: HashMap::new(),
        };
        let settings = RunSettings { model: Rc::new(model), mode, limits };
        tokio::task::LocalSet::new().block_on(&runtime, sessions.serve(journal, settings, receiver, needs));
        // A DNS lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
    });
    let thread = thread.map_err(|error| Error::cannot("start the agent", error))?;
    let remote = Remote { ops, stops, thread: thread.thread().clone() };
    Ok(Handle { remote, thread: Some(thread) })
}

struct Sessions {
    workspace: Rc<Workspace>,
    tools: Registry,
    /// Shared, so that a dev server outlives a change of session.
    jobs: Rc<Jobs>,
    policy: RunPolicy,
    stops: StopSignals,
    sink: Rc<dyn Fn(Envelope<Update>)>,
    open: HashMap<Arc<str>, OpenSession>,
}

impl Sessions {
    async fn serve(
        mut self,
        first: Journal,
        settings: RunSettings,
        mut ops: mpsc::UnboundedReceiver<Option<Envelope<Op>>>,
        mut needs: mpsc::UnboundedReceiver<NeedRequest>,
    ) {
        let sender = self.sender(&first.session);
        let mut wakeup = self.listen(&sender);
        if let Err(error) = self.open_first(first, settings).await {
            sender.send(None, Update::Problem(error));
        }
        let jobs = self.jobs.clone();
        loop {
            tokio::select! {
                op = ops.recv() => match op.flatten() {
                    Some(op) => self.route(op).await,
                    None => break,
                },
                Some(need) = needs.recv() => {
                    if let Some(open) = self.open.values().find(|open| open.agent.is_running()) {
                        open.sender.send(None, Update::Account(AccountUpdate::Needs(need)));
                    }
                }
                () = jobs.change() => self.open.values().for_each(|open| open.sender.send_jobs(&open.agent.session)),
                () = Wakeup::wait(&mut wakeup) => self.open.values().for_each(OpenSession::check_posted),
            }
        }
        for (_, open) in self.open.drain() {
            open.close().await;
        }
        // The jobs end first, so that what the user writes once thumb has gone is known to be theirs.
        if self.jobs.end_all() {
            let Workspace { install, repo, store } = &*self.workspace;
            // A failure leaves the watch for the next look, which errs towards a candidate.
            let _ = Memory::new(install, repo, store).new_candidates();
        }
    }

    fn sender(&self, session: &str) -> UpdateSender {
        UpdateSender { session: session.into(), sink: self.sink.clone() }
    }

    /// For the decisions and Stops that other processes leave in the database.
    fn listen(&self, sender: &UpdateSender) -> Option<Wakeup> {
        if self.policy == RunPolicy::Embedded {
            return None;
        }
        let wakeup = self.workspace.store.listen();
        // Only a thumb that waits at a card is the worse for having none.
        if let Err(error) = &wakeup
            && self.policy.approval_wait() != Some(Duration::ZERO)
        {
            sender.send(None, Update::Notice(error.to_string()));
        }
        wakeup.ok()
    }

    /// The front end may have read only its end. Nothing may run on a part, so one that cannot be read gives way to a new one.
    async fn open_first(&mut self, mut journal: Journal, settings: RunSettings) -> Result<()> {
        let had_more = journal.read_all(&self.workspace.store);
        if had_more.is_err() {
            journal = Journal::choose(&self.workspace.store, &journal.repo, &SessionChoice::New)?;
        }
        let sender = self.sender(&journal.session);
        if !matches!(had_more, Ok(false)) {
            sender.send(None, Update::Opened(journal.events.clone()));
        }
        if let Err(error) = had_more {
            sender.send(None, Update::Problem(error));
        }
        self.add(journal, settings).await;
        Ok(())
    }

    async fn open_another(
        &mut self,
        from: &str,
        choice: &SessionChoice,
        replaces: bool,
        request: Option<RequestId>,
    ) -> Result<()> {
        let current = self.open.get(from).ok_or_else(closed)?;
        if replaces {
            current.agent.check_at_rest()?;
        }
        if let SessionChoice::Named(id) = choice
            && let Some(known) = self.open.get(id.as_str())
        {
            known.sender.send(request, Update::Opened(known.agent.session.events()));
            return Ok(());
        }
        let settings = current.agent.settings.clone();
        let journal = Journal::choose(&self.workspace.store, &self.workspace.repo.key(), choice)?;
        if replaces && let Some(replaced) = self.open.remove(from) {
            replaced.close().await;
        }
        self.sender(&journal.session).send(request, Update::Opened(journal.events.clone()));
        self.add(journal, settings).await;
        Ok(())
    }

    async fn add(&mut self, journal: Journal, settings: RunSettings) {
        let sender = self.sender(&journal.session);
        let run_request = Rc::new(Cell::new(None));
        let report = {
            let sender = sender.clone();
            let run_request = run_request.clone();
            let workspace = self.workspace.clone();
            let is_interactive = self.policy == RunPolicy::Interactive;
            move |activity: Activity| {
                let has_ended = matches!(activity, Activity::Ended(_));
                sender.send(run_request.get(), activity.into());
                if has_ended && is_interactive {
                    // The UI now waits for its user, which is when Android kills it.
                    workspace.store.truncate_wal();
                }
            }
        };
        let session = Session {
            workspace: self.workspace.clone(),
            tools: self.tools.clone(),
            jobs: self.jobs.clone(),
            policy: self.policy,
            journal: journal.into(),
            report: Box::new(report),
        };
        let agent = SessionAgent::new(
            session,
            settings,
            vec![Box::new(sender.clone())],
            self.stops.of(&sender.session),
        );
        let mut open = OpenSession { agent, sender, run_request, asides: Vec::new() };
        open.restore().await;
        self.open.insert(open.sender.session.clone(), open);
    }

    async fn route(&mut self, Envelope { session, request, body }: Envelope<Op>) {
        // It may have been sent, after a change to the repo, before this thread got to wait.
        repo_cache::clear();
        let handled = match (body, self.open.get_mut(&session)) {
            (Op::Open { choice, replaces }, _) => {
                self.open_another(&session, &choice, replaces, request).await
            }
            (op, Some(open)) => open.handle(op, request),
            (_, None) => Err(closed()),
        };
        if let Err(error) = handled {
            self.sender(&session).send(request, Update::Problem(error));
        }
    }
}

fn closed() -> Error {
    Error::failed("That session is no longer open.").hint("`/sessions` opens it again.")
}
