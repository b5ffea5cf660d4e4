//! Passing each op to its session, and opening, moving and closing sessions.

use super::folders::Folders;
use super::open::{Commons, Followup, OpenSession};
use super::opening::{FirstStep, Target};
use super::relocation::Arrival;
use super::worktree_end::WorktreeEnding;
use crate::agent::protocol::{RunPolicy, RunSettings};
use crate::app::protocol::{AccountUpdate, Envelope, Op, Opening, RequestId, Update, WorktreeEnd};
use crate::app::tasks;
use crate::base::error::{Error, Result};
use crate::clients::git::reader::watch;
use crate::clients::git::repo_cache;
use crate::state::journal::{Journal, SessionChoice};
use crate::state::memory::Memory;
use crate::state::store::Wakeup;
use crate::state::workspace::{Context, Workspace};
use crate::system::process::Launcher;
use crate::types::carried;
use crate::types::need::NeedRequest;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedReceiver;

pub(super) struct Inputs {
    /// `None` asks the thread to end.
    pub(super) ops: UnboundedReceiver<Option<Envelope<Op>>>,
    pub(super) needs: UnboundedReceiver<NeedRequest>,
    pub(super) followups: UnboundedReceiver<(Arc<str>, Followup)>,
}

pub(super) struct Switchboard {
    commons: Commons,
    folders: Folders,
    open: HashMap<Arc<str>, OpenSession>,
    /// The session that was opened last, whose draft is its folder's.
    front: Arc<str>,
}

impl Switchboard {
    pub(super) fn new(commons: Commons, folders: Folders) -> Self {
        Self { commons, folders, open: HashMap::new(), front: "".into() }
    }

    pub(super) async fn serve(mut self, first: Journal, settings: RunSettings, mut inputs: Inputs) {
        self.front = first.session.as_str().into();
        let mut wakeup = self.listen();
        if let Err(error) = self.open_first(first, settings.clone()).await {
            self.commons.sender(&self.front).send(None, Update::Problem(error));
        }
        let jobs = self.commons.jobs.clone();
        loop {
            if !self.open.contains_key(&self.front)
                && let Err(error) = self.start_afresh(settings.clone()).await
            {
                self.commons.sender(&self.front).send(None, Update::Problem(error));
            }
            tokio::select! {
                // A run's end comes before the op that answers it, or it would pass for the end of the next run.
                biased;
                Some((session, followup)) = inputs.followups.recv() => self.follow_up(&session, followup).await,
                op = inputs.ops.recv() => match op.flatten() {
                    Some(op) => self.route(op).await,
                    None => break,
                },
                // What is missing is the account's, and no one session's.
                Some(need) = inputs.needs.recv() => {
                    self.commons.sender(&self.front).send(None, Update::Account(AccountUpdate::Needs(need)));
                }
                () = jobs.change() => self.open.values().for_each(|open| open.sender.send_jobs(&open.agent.session)),
                () = watch::walk_ended() => self.correct_status(),
                () = Wakeup::wait(&mut wakeup) => self.open.values().for_each(OpenSession::check_posted),
            }
        }
        crate::system::overlap::all(self.open.drain().map(|(_, open)| open.close())).await;
        // The jobs end first, so that what the user writes once thumb has gone is known to be theirs.
        if jobs.end_all() {
            for workspace in self.folders.all() {
                // A failure leaves the watch for the next look, which errs towards a candidate.
                let _ = Memory::new(&workspace.install, &workspace.repo, &workspace.store).new_candidates();
            }
        }
    }

    /// In a big repo, the status row is sent before its changed files have been counted.
    fn correct_status(&self) {
        let mut counts = HashMap::new();
        for open in self.open.values() {
            let session = &open.agent.session;
            let repo = &session.workspace.repo;
            let sent = match counts.entry(&repo.root).or_insert_with(|| watch::corrected_count(repo)) {
                Ok(None) => Ok(()),
                Ok(count) => open.sender.send_status(session, *count),
                Err(error) => Err(error.clone()),
            };
            if let Err(error) = sent {
                open.sender.send(None, Update::Problem(error));
            }
        }
    }

    /// For the decisions and Stops that other processes leave in the database.
    fn listen(&self) -> Option<Wakeup> {
        let policy = self.commons.policy;
        if policy == RunPolicy::Embedded {
            return None;
        }
        let wakeup = self.folders.first().store.listen();
        // Only a thumb that waits at a card is the worse for having none.
        if let Err(error) = &wakeup
            && policy.approval_wait() != Some(Duration::ZERO)
        {
            self.commons.sender(&self.front).send(None, Update::Notice(error.to_string()));
        }
        wakeup.ok()
    }

    async fn route(&mut self, Envelope { session, request, body }: Envelope<Op>) {
        // It may have been sent, after a change to the repo, before this thread got to wait.
        repo_cache::clear();
        let handled = match (body, self.open.get_mut(&session)) {
            (Op::Open(opening), _) => self.switch(&session, opening, request).await,
            (Op::EndWorktree(end), _) => self.begin_to_end_worktree(&session, end).await,
            (op, Some(open)) => open.handle(op, request),
            (_, None) => Err(closed()),
        };
        if let Err(error) = handled {
            self.commons.sender(&session).send(request, Update::Problem(error));
        }
    }

    async fn follow_up(&mut self, session: &str, followup: Followup) {
        repo_cache::clear();
        let handled = match followup {
            Followup::Prepared(arrival) => self.arrive(session, arrival).await,
            Followup::RunEnded => {
                self.commons.queue.wake.notify_waiters();
                let ending = self.open.get_mut(session).and_then(OpenSession::take_worktree_ending);
                match ending {
                    Some(ending) => self.end_worktree(session, ending).await,
                    None => self.refresh_front(session),
                }
            }
        };
        if let Err(error) = handled {
            self.commons.sender(session).send(None, Update::Problem(error));
        }
    }

    /// After a run in the background, which may have changed the files on screen.
    fn refresh_front(&self, ended: &str) -> Result<()> {
        match self.open.get(&self.front).filter(|_| *self.front != *ended) {
            Some(front) => front.sender.send_status(&front.agent.session, None),
            None => Ok(()),
        }
    }

    async fn add(
        &mut self,
        workspace: Rc<Workspace>,
        journal: Journal,
        settings: RunSettings,
    ) -> &mut OpenSession {
        let mut open = OpenSession::new(workspace, journal, settings, &self.commons);
        open.restore().await;
        self.open.entry(open.sender.session.clone()).insert_entry(open).into_mut()
    }

    /// The front end may have read only its end. Nothing may run on a part, so one that cannot be read gives way to a new one.
    async fn open_first(&mut self, mut journal: Journal, settings: RunSettings) -> Result<()> {
        let workspace = self.folders.first();
        let had_more = journal.read_all(&workspace.store);
        if had_more.is_err() {
            journal = Journal::choose(&workspace.store, &journal.repo, &SessionChoice::New)?;
        }
        self.front = journal.session.as_str().into();
        let sender = self.commons.sender(&journal.session);
        if !matches!(had_more, Ok(false)) {
            sender.send(None, Update::Opened(journal.log().0.to_vec()));
        }
        if let Err(error) = had_more {
            sender.send(None, Update::Problem(error));
        }
        self.add(workspace, journal, settings).await.look_for_handoffs();
        Ok(())
    }

    /// For when the session on screen has had to be closed, and cannot be opened again.
    async fn start_afresh(&mut self, settings: RunSettings) -> Result<()> {
        let latest = self.folders.all().iter().rfind(|workspace| workspace.repo.root.exists());
        let workspace = latest.cloned().unwrap_or_else(|| self.folders.first());
        let journal = Journal::choose(&workspace.store, &workspace.repo.key(), &SessionChoice::New)?;
        self.commons.sender(&self.front).send(None, Update::Closed);
        self.front = journal.session.as_str().into();
        let sender = self.commons.sender(&self.front);
        sender.send_switch(None, &workspace, Vec::new(), settings.mode, "")?;
        self.add(workspace, journal, settings).await;
        Ok(())
    }

    async fn switch(&mut self, from: &str, opening: Opening, request: Option<RequestId>) -> Result<()> {
        let current = self.open.get(from).ok_or_else(closed)?;
        let mut settings = current.agent.settings.clone();
        let known = if let Opening::Named(id) = &opening { self.open.get(id.as_str()) } else { None };
        if let Some((session, mode)) =
            known.map(|known| (known.agent.session.clone(), known.agent.settings.mode))
        {
            let sender = self.commons.sender(&session.id());
            if *sender.session != *from {
                self.leave(from).await?;
            }
            self.front = sender.session.clone();
            sender.send_switch(request, &session.workspace, session.events().to_vec(), mode, "")?;
            return sender.send_status(&session, None);
        }
        let Target { workspace, session, draft, first_step } =
            Target::of(opening, &current.agent.session, &mut self.folders)?;
        let journal = Journal::choose(&workspace.store, &workspace.repo.key(), &session)?;
        // Being opened from another must not loosen it.
        let log = journal.log();
        if log.turn().is_some_and(|turn| !carried::is_carried(turn)) {
            settings.mode = settings.mode.stricter(log.mode());
        }
        self.leave(from).await?;
        self.front = journal.session.as_str().into();
        self.commons.sender(&self.front).send_switch(
            request,
            &workspace,
            journal.log().0.to_vec(),
            settings.mode,
            &draft,
        )?;
        let open = self.add(workspace, journal, settings).await;
        match first_step {
            Some(FirstStep::Run(task)) => open.start(task, None, None),
            Some(FirstStep::Move(destination)) => open.begin_move(destination),
            None => {}
        }
        Ok(())
    }

    async fn leave(&mut self, session: &str) -> Result<()> {
        let left = self.open.get(session).ok_or_else(closed)?;
        let Workspace { repo, store, .. } = &*left.agent.session.workspace;
        if left.is_at_work() && left.agent.session.with_log(|log| log.0.is_empty()) {
            // It is in no database yet, and the next new session must not get its draft. The UI keeps that.
            store.take_draft(&repo.key())?;
        } else {
            store.park_draft(session, &repo.key())?;
        }
        if !left.is_at_work()
            && let Some(left) = self.open.remove(session)
        {
            left.sender.send(None, Update::Closed);
            left.close().await;
        }
        Ok(())
    }

    /// Opens the session anew in `folder`. One that has not begun keeps its id.
    async fn reopen(&mut self, id: &str, folder: &Path, settings: RunSettings) -> Result<&mut OpenSession> {
        let workspace = self.folders.open(folder)?;
        let journal = Journal::try_open(&workspace.store, id, &workspace.repo.key())?
            .ok_or_else(|| crate::state::journal::in_use(id))?;
        self.commons.sender(id).send_move(&workspace, journal.log().0.to_vec())?;
        Ok(self.add(workspace, journal, settings).await)
    }

    /// Closes a session that is about to be opened anew, and returns its settings and its folder.
    async fn close_for_now(&mut self, id: &str) -> Result<(RunSettings, Rc<Workspace>)> {
        let open = self.open.remove(id).ok_or_else(closed)?;
        let kept = (open.agent.settings.clone(), open.agent.session.workspace.clone());
        open.close().await;
        Ok(kept)
    }

    /// The draft on screen goes along with its session.
    fn carry_draft(&self, id: &str, from: &Workspace, to: &str) -> Result<()> {
        if *self.front != *id {
            return Ok(());
        }
        from.store.save_draft(to, &from.store.take_draft(&from.repo.key())?)
    }

    async fn arrive(&mut self, id: &str, arrival: Result<Arrival>) -> Result<()> {
        let mut held = self.open.get_mut(id).ok_or_else(closed)?.end_move();
        let (settings, left) = self.close_for_now(id).await?;
        let arrival = arrival.and_then(|arrival| Ok((self.folders.open(&arrival.folder)?, arrival)));
        let (workspace, Arrival { session, note, .. }) = match arrival {
            Ok(arrived) => arrived,
            Err(error) => {
                let sender = self.reopen(id, &left.repo.root, settings).await?.sender.clone();
                held.into_iter().for_each(|task| sender.send(None, Update::Refused(task, error.clone())));
                return Err(error);
            }
        };
        self.carry_draft(id, &left, &workspace.repo.key())?;
        self.reopen(id, &workspace.repo.root, settings).await?;
        let mut id = id.to_owned();
        let is_elsewhere = session.is_some() && *self.front != id;
        if let Some(there) = session.filter(|_| !is_elsewhere) {
            self.switch(&id, Opening::Named(there.clone()), None).await?;
            id = there;
        }
        let open = self.open.get_mut(id.as_str()).ok_or_else(closed)?;
        if is_elsewhere {
            let error =
                Error::failed("That was meant for the session that has arrived.").hint("`/tasks` lists it.");
            held.drain(..).for_each(|task| open.sender.send(None, Update::Refused(task, error.clone())));
        }
        note.into_iter().for_each(|note| open.sender.send(None, Update::Notice(note)));
        held.into_iter().try_for_each(|task| open.handle(Op::Start(task), None))
    }

    async fn begin_to_end_worktree(&mut self, id: &str, end: WorktreeEnd) -> Result<()> {
        let open = self.open.get(id).ok_or_else(closed)?;
        let workspace = &open.agent.session.workspace;
        let is_here = |other: &&OpenSession| Rc::ptr_eq(&other.agent.session.workspace, workspace);
        if self.open.values().filter(is_here).any(OpenSession::is_at_work) {
            return Err(
                Error::failed("A task is at work in this worktree.").hint("Stop it, or let it finish.")
            );
        }
        let ending = WorktreeEnding::plan(end, id, workspace)?;
        self.end_worktree(id, ending).await
    }

    /// Starts its next run or, with none left, finishes.
    async fn end_worktree(&mut self, id: &str, mut ending: WorktreeEnding) -> Result<()> {
        let open = self.open.get_mut(id).ok_or_else(closed)?;
        if let Some(task) = ending.next_run() {
            open.worktree_ending = Some(ending);
            open.start(task, None, None);
            return Ok(());
        }
        let (settings, left) = self.close_for_now(id).await?;
        let is_here = |other: &OpenSession| Rc::ptr_eq(&other.agent.session.workspace, &left);
        let finished: Vec<_> =
            self.open.extract_if(|_, other| is_here(other) && !other.is_at_work()).collect();
        let mut on_screen = None;
        for (other_id, other) in finished {
            if other_id == self.front {
                on_screen = Some((other_id, other.agent.settings.clone()));
            } else {
                other.sender.send(None, Update::Closed);
            }
            other.close().await;
        }
        let sender = self.commons.sender(id);
        sender.send(None, Update::Progress("Ending the worktree".to_owned()));
        let cancel = self.commons.stops.of(id).renew();
        let launcher = Launcher { cancel: &cancel, ..Launcher::new(&left.install.hidden) };
        let outcome = ending.finish(Context { launcher, ..Context::new(&left) }).await;
        let is_removed = !left.repo.root.exists();
        let folder = if is_removed { &ending.worktree.repo } else { &ending.worktree.folder };
        if is_removed {
            self.commons.jobs.stop_in(&left.repo.root);
            self.carry_draft(id, &left, folder)?;
        }
        self.reopen(id, folder.as_ref(), settings).await?;
        if let Some((other_id, settings)) = on_screen {
            self.carry_draft(&other_id, &left, folder)?;
            self.reopen(&other_id, folder.as_ref(), settings).await?;
        }
        // A session that moved has been told in its own log.
        let said = outcome?;
        if !is_removed || tasks::find(&left.store, id).is_err() {
            sender.send(None, Update::Notice(said));
        }
        Ok(())
    }
}

fn closed() -> Error {
    Error::failed("That session is no longer open.").hint("`/sessions` opens it again.")
}
