//! What the UI wants done. It touches no disk, clock or terminal itself.

use super::app::App;
use super::handover::Program;
use crate::app::pocket::PhoneRequest;
use crate::app::protocol::{Answer, Op};
use crate::types::effort::Effort;
use crate::types::need::NeedRequest;
use std::collections::VecDeque;
use std::path::PathBuf;

pub(super) type OnAnswer = Box<dyn FnOnce(&mut App, Answer)>;

pub(super) enum UiEffect {
    Send(Op, Option<OnAnswer>),
    ShowProviders,
    AskForKey(String, Option<NeedRequest>),
    KeyStored(String),
    UseEffort(Effort),
    UseProvider(String),
    UseModel(String),
    UseTheme(String),
    DescribeModel,
    Attach(PathBuf),
    Phone(PhoneRequest),
    /// Gives the terminal to a program.
    HandOver(Program),
    StopSpeech,
    WriteControlCodes(String),
    Quit,
}

#[derive(Default)]
pub(super) struct Outbox {
    pub(super) effects: VecDeque<UiEffect>,
}

impl Outbox {
    pub(super) fn push(&mut self, effect: UiEffect) {
        self.effects.push_back(effect);
    }

    pub(super) fn send(&mut self, op: Op) {
        self.push(UiEffect::Send(op, None));
    }

    pub(super) fn ask(&mut self, op: Op, on_answer: impl FnOnce(&mut App, Answer) + 'static) {
        self.push(UiEffect::Send(op, Some(Box::new(on_answer))));
    }
}
