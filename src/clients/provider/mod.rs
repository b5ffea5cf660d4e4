//! Model providers: a table of rows over a few wire formats.

mod anthropic;
pub(crate) mod catalogue;
mod client;
mod discovery;
mod effort;
mod endpoint;
mod failure;
pub(crate) mod local;
mod model;
mod openai;
mod output_limit;
mod patience;
mod price;
mod refusal;
mod responses;
mod retry_time;
mod stream;
#[cfg(test)]
mod stream_tests;
pub(crate) mod table;
mod think_tags;
mod throttle;
mod wire;

pub(crate) use client::Client;
pub(crate) use discovery::KeyCheck;
pub(crate) use endpoint::Endpoint;
pub(crate) use failure::{Failure, FailureKind};
pub(crate) use model::Model;
pub(crate) use price::Price;
pub(crate) use stream::Delta;
