//! Sending a session's updates to the front end.

use crate::agent::hooks::{AfterEffect, EndedRun, Hook, Starting};
use crate::agent::protocol::RunPolicy;
use crate::agent::session::Session;
use crate::app::brief;
use crate::app::protocol::{Envelope, RequestId, SessionState, Update};
use crate::app::queries::repo_status;
use crate::base::error::{ErrorKind, Result};
use crate::state::workspace::Workspace;
use crate::tools::tool::ToolKind;
use crate::types::event::Event;
use crate::types::permission::Mode;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct UpdateSender {
    pub(super) session: Arc<str>,
    pub(super) sink: Rc<dyn Fn(Envelope<Update>)>,
}

impl UpdateSender {
    pub(super) fn send(&self, request: Option<RequestId>, body: Update) {
        (self.sink)(Envelope { session: self.session.clone(), request, body });
    }

    /// Tells a front end that shows it where the repo stands. A known count of changed files saves a scan.
    pub(super) fn send_status(&self, session: &Session, changed_files: Option<usize>) -> Result<()> {
        if session.policy == RunPolicy::Interactive {
            self.send(None, Update::Repo(repo_status::read(session, changed_files)?));
        }
        self.send_jobs(session);
        self.send_inbox_size(session)
    }

    /// Tells the UI which session to show now. `more_draft` is added to that session's own.
    pub(super) fn send_switch(
        &self,
        request: Option<RequestId>,
        workspace: &Workspace,
        events: Vec<Arc<Event>>,
        mode: Mode,
        more_draft: &str,
    ) -> Result<()> {
        let Workspace { repo, store, .. } = workspace;
        let mut draft = store.resume_draft(&self.session, &repo.key())?;
        if !more_draft.is_empty() {
            draft += if draft.is_empty() { "" } else { "\n" };
            draft += more_draft;
            store.save_draft(&repo.key(), &draft)?;
        }
        self.send(request, Update::Switched { state: state(workspace, events)?, mode, draft });
        Ok(())
    }

    pub(super) fn send_move(&self, workspace: &Workspace, events: Vec<Arc<Event>>) -> Result<()> {
        self.send(None, Update::Moved(state(workspace, events)?));
        Ok(())
    }

    pub(super) fn send_brief(&self, session: &Session) {
        let lines =
            brief::gather(&session.workspace).map(|all| all.iter().map(brief::Concern::line).collect());
        self.send(None, lines.map_or_else(Update::Problem, Update::Brief));
    }

    pub(super) fn send_jobs(&self, session: &Session) {
        if session.policy == RunPolicy::Interactive {
            self.send(None, Update::Jobs(session.jobs.infos()));
        }
    }

    pub(super) fn send_inbox_size(&self, session: &Session) -> Result<()> {
        if session.policy == RunPolicy::Interactive {
            let size = session.workspace.store.inbox_size(&self.session)?;
            self.send(None, Update::InboxSize(size));
        }
        Ok(())
    }
}

fn state(Workspace { repo, store, .. }: &Workspace, events: Vec<Arc<Event>>) -> Result<Box<SessionState>> {
    Ok(Box::new(SessionState {
        events,
        root: repo.root.clone(),
        repo_name: repo.name(),
        prompts: store.prompts(&repo.key())?,
        review: store.review(&repo.key())?,
    }))
}

/// Keeps the status row up to date. A repo that cannot be read is no reason to fail a run.
impl Hook for UpdateSender {
    /// The next card should stand under a status row that knows of a commit.
    fn around_effect<'a>(
        &'a self,
        session: &'a Session,
        starting: &Starting<'_>,
    ) -> Result<Option<AfterEffect<'a>>> {
        if !starting.kind.ships() && starting.kind != ToolKind::Checkout {
            return Ok(None);
        }
        Ok(Some(Box::new(move |_, _| {
            let _ = self.send_status(session, None);
            Ok(())
        })))
    }

    fn after_run(&self, session: &Session, finished: &EndedRun<'_>) -> Result<()> {
        match self.send_status(session, finished.worktree.map(|worktree| worktree.files.len())) {
            Err(error) if error.kind == ErrorKind::Storage => Err(error),
            _ => Ok(()),
        }
    }
}
