//! Model providers: a table of rows over a few wire formats.

mod anthropic;
mod client;
mod endpoint;
mod failure;
pub(crate) mod local;
mod model;
mod openai;
mod stream;
#[cfg(test)]
mod stream_tests;
pub(crate) mod table;
mod throttle;
mod wire;

pub(crate) use client::Client;
pub(crate) use endpoint::Endpoint;
pub(crate) use failure::{Failure, FailureKind};
pub(crate) use model::Model;
pub(crate) use stream::Delta;
