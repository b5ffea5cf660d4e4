//! Whoever waits for a server: they can stop it, hear of its progress, and answer its questions.

use std::pin::Pin;
use tokio_util::sync::CancellationToken;

pub(crate) struct Question {
    pub(crate) text: String,
    pub(crate) choices: Vec<String>,
}

pub(crate) enum Answer {
    Text(String),
    Declined,
    /// Nobody is there.
    Absent,
}

type Answering<'a> = Pin<Box<dyn Future<Output = Answer> + 'a>>;

#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub(crate) cancel: &'a CancellationToken,
    pub(crate) progress: &'a dyn Fn(String),
    pub(crate) ask: Option<&'a dyn Fn(Question) -> Answering<'a>>,
}

impl<'a> Caller<'a> {
    pub(crate) fn unattended(cancel: &'a CancellationToken) -> Self {
        Self { cancel, progress: &drop, ask: None }
    }

    pub(super) async fn answer(&self, question: Question) -> Answer {
        match self.ask {
            Some(ask) => ask(question).await,
            None => Answer::Absent,
        }
    }
}
