//! One session's agent: starting, steering and ending its runs, one at a time.

use super::budget::Budget;
use super::hooks::{self, Hook};
use super::mailbox::Mailbox;
use super::protocol::RunSettings;
use super::recovery;
use super::run::Run;
use super::session::Session;
use super::task::Task;
use crate::base::error::{Error, Result};
use crate::base::stop::StopSignal;
use crate::clients::provider::Model;
use crate::state::store::RunRequest;
use crate::tools::mcp;
use crate::types::event::{Decision, Event};
use crate::types::permission::Mode;
use std::rc::Rc;
use tokio::task::JoinHandle;

pub(crate) struct SessionAgent {
    pub(crate) session: Rc<Session>,
    pub(crate) settings: RunSettings,
    hooks: Rc<[Box<dyn Hook>]>,
    mailbox: Rc<Mailbox>,
    stop: StopSignal,
    run: Option<JoinHandle<()>>,
}

impl SessionAgent {
    /// `more_hooks` run after the built-in ones.
    pub(crate) fn new(
        session: Session,
        settings: RunSettings,
        more_hooks: Vec<Box<dyn Hook>>,
        stop: StopSignal,
    ) -> Self {
        let hooks = hooks::built_in().into_iter().chain(more_hooks).collect();
        Self { session: Rc::new(session), settings, hooks, mailbox: Rc::default(), stop, run: None }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(|run| !run.is_finished())
    }

    pub(crate) fn has_waiting_card(&self) -> bool {
        self.session.with_index(|index| index.waiting().is_some())
    }

    /// Fails while a run is under way and does not wait at a card.
    pub(crate) fn check_at_rest(&self) -> Result<()> {
        if self.is_running() && !self.has_waiting_card() { Err(busy()) } else { Ok(()) }
    }

    /// Starts a run. During one, a prompt reaches the model at its next step, and `Resume` ends a wait.
    /// After an error, nothing of the task has been logged.
    pub(crate) fn start(&mut self, mut task: Task, request: Option<RunRequest>) -> Result<()> {
        if let Task::Prompt { text, .. } = &mut task {
            for hook in self.hooks.iter() {
                *text = hook.before_prompt(&self.session, std::mem::take(text))?;
            }
        }
        if self.is_running() {
            return match task {
                Task::Resume => {
                    self.mailbox.wake.notify_waiters();
                    Ok(())
                }
                Task::Prompt { text, .. }
                    if mcp::attach::needs_a_server(&text, self.session.scope(&self.stop.token())) =>
                {
                    Err(busy())
                }
                Task::Prompt { .. }
                    if !self.mailbox.prompts.borrow().is_empty()
                        || hooks::commands::screens_prompts(&self.session)? =>
                {
                    self.mailbox.prompts.borrow_mut().push_back(task);
                    Ok(())
                }
                Task::Prompt { text, attachments } => self.session.log_prompt(&text, &attachments),
                _ => Err(busy()),
            };
        }
        self.check_ready(&task)?;
        self.mailbox.model.take();
        let run = Run {
            session: self.session.clone(),
            settings: self.settings.clone(),
            hooks: self.hooks.clone(),
            mailbox: self.mailbox.clone(),
            budget: Budget::start(self.session.policy),
            cancel: self.stop.renew(),
        };
        self.run = Some(tokio::task::spawn_local(run.run(task, request)));
        Ok(())
    }

    fn check_ready(&self, task: &Task) -> Result<()> {
        match task {
            Task::Act { .. } | Task::PullRequest { .. } | Task::Withdraw => return Ok(()),
            Task::Resume if self.has_waiting_card() => return Ok(()),
            Task::Resume if self.session.with_log(|log| log.latest_prompts().next().is_none()) => {
                return Err(Error::failed("There is no run to go on with."));
            }
            Task::Compact { .. }
                if !self.session.with_log(|log| log.since_compaction().last_reply().is_some()) =>
            {
                return Err(Error::failed("There is nothing new to summarize."));
            }
            Task::Resume | Task::Prompt { .. } | Task::FixChecks | Task::Compact { .. } => {}
        }
        let model = &self.settings.model;
        // The run waits for a sealed key, where Stop can reach it.
        if !model.is_key_sealed() {
            model.check()?;
        }
        let limits = self.settings.limits.or(self.session.workspace.install.config.limits);
        if limits.max_cost.is_some() { model.check_price() } else { Ok(()) }
    }

    /// Leaves the decision for the run that `Task::Resume` starts or wakes.
    pub(crate) fn decide(&self, ask: String, decision: Decision) -> Result<()> {
        let is_waiting =
            self.session.with_index(|index| index.waiting().is_some_and(|waiting| waiting.id == ask));
        if !is_waiting || self.mailbox.has_decision() {
            return Err(card_gone());
        }
        self.mailbox.decision.replace(Some((ask, decision)));
        Ok(())
    }

    /// A run that waits at a card goes on with this model too.
    pub(crate) fn set_model(&mut self, model: Model) {
        self.settings.model = Rc::new(model);
        self.mailbox.model.replace(Some(self.settings.model.clone()));
    }

    /// A run that is under way takes it up at its next call.
    pub(crate) fn set_mode(&mut self, mode: Mode) -> Result<()> {
        self.settings.mode = mode;
        if self.session.with_log(|log| log.is_running() && log.mode() != mode) {
            self.session.log(Event::ModeChanged { mode })?;
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {
        self.stop.token().cancel();
    }

    pub(crate) fn set_planning(&self, on: bool) -> Result<()> {
        if on == self.session.with_index(|index| index.is_planning()) {
            Ok(())
        } else {
            self.session.log(Event::Planning { on })
        }
    }

    /// Takes a Stop or a decision that another process may have left in the database.
    pub(crate) fn check_posted(&self) -> Result<()> {
        if !self.is_running() {
            return Ok(());
        }
        let turn = self.session.with_index(|index| index.turn().unwrap_or_default().to_owned());
        if self.session.workspace.store.is_stop_posted(&self.session.id(), &turn)? {
            self.stop();
        } else if self.has_waiting_card() {
            self.mailbox.wake.notify_waiters();
        }
        Ok(())
    }

    /// Settles what killed processes left in this session and this repo.
    pub(crate) async fn recover(&self) -> Result<()> {
        let cancel = self.stop.renew();
        recovery::settle_own(&self.session, &cancel).await?;
        recovery::settle_all(Some(&self.session.workspace.repo.key()), self.session.scope(&cancel)).await
    }

    /// Stops a run that is under way. A waiting card keeps waiting.
    pub(crate) async fn close(self) {
        self.mailbox.is_closing.set(true);
        self.stop();
        if let Some(run) = self.run {
            let _ = run.await;
        }
        if self.mailbox.has_started.get() {
            hooks::commands::end_session(&self.session).await;
        }
    }
}

pub(crate) fn card_gone() -> Error {
    Error::failed("That card is no longer waiting.")
}

fn busy() -> Error {
    Error::failed("The agent is working.").hint("Wait for it, or say `stop` first.")
}
