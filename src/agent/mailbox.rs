//! What reaches a run from outside while it waits.

use super::task::Task;
use crate::clients::provider::Model;
use crate::types::event::Decision;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use tokio::sync::Notify;

#[derive(Default)]
pub(super) struct Mailbox {
    /// A card's id and the user's answer, until the run takes it.
    pub(super) decision: RefCell<Option<(String, Decision)>>,
    /// The model that the user has changed to since the run began.
    pub(super) model: RefCell<Option<Rc<Model>>>,
    /// Prompts that are not logged yet, since a hook must see them first or the card for trust comes before them.
    pub(super) prompts: RefCell<VecDeque<Task>>,
    /// The hooks for a session's start have had their turn.
    pub(super) has_started: Cell<bool>,
    /// Rouses a run that waits for a decision or for the network.
    pub(super) wake: Notify,
    /// The session is being closed, so a waiting card outlives this run.
    pub(super) is_closing: Cell<bool>,
}

impl Mailbox {
    pub(super) fn has_decision(&self) -> bool {
        self.decision.borrow().is_some()
    }

    pub(super) fn take_approval(&self) -> Option<Decision> {
        self.decision.borrow_mut().take_if(|(_, decision)| decision.approves()).map(|(_, decision)| decision)
    }

    /// A denial or an answer, with its card's id.
    pub(super) fn take_refusal(&self) -> Option<(String, Decision)> {
        self.decision.borrow_mut().take_if(|(_, decision)| !decision.approves())
    }
}
