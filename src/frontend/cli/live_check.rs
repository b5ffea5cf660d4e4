//! The two checks of `doctor --live`, which use the network.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::workspace::Installation;
use crate::system::phone;
use crate::system::process::Launcher;
use crate::types::message::{Message, Request, ToolSpec};
use crate::types::settings::ModelChoice;
use serde_json::json;
use std::time::{Duration, Instant};

const DEADLINE: Duration = Duration::from_secs(120);
/// Enough for a little thinking, and within the smallest allowance of a free plan.
const MAX_TOKENS: u64 = 4096;

/// One request, sent as a run would send it, that should come back as a tool call. It is not tried again.
pub(super) fn model(install: &Installation, flags: &ModelChoice) -> Result<String> {
    let model = install.model(flags)?;
    phone::wait(async move |_| {
        let mut client = model.connect(Launcher::new(&install.hidden)).await?;
        client.endpoint.lower_max_tokens(MAX_TOKENS);
        let schema =
            json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]});
        let request = Request {
            system: "You are being tested. Do as you are asked, and say nothing else.",
            tools: &[ToolSpec { name: "echo".into(), description: "Repeats a word.".into(), schema }],
            messages: &[Message::User("Call the echo tool with the word thumb.".into())],
            ..Request::default()
        };
        let author = client.endpoint.author();
        let began = Instant::now();
        let answer = tokio::time::timeout(DEADLINE, client.stream(request, &mut drop)).await;
        let too_slow =
            |_| Error::failed(format!("{author} took over two minutes.")).hint("Check the network.");
        let reply = answer.map_err(too_slow)?.map_err(|failure| failure.error)?;
        if !reply.calls().any(|call| call.parsed_arguments().is_ok()) {
            return Err(Error::failed(format!(
                "{author} answered, but made no tool call: {:?}",
                text::one_line(&reply.text(), 80)
            ))
            .hint("Use a model that is trained to call tools."));
        }
        let cost = reply
            .usage
            .cost
            .filter(|cost| *cost > 0.0)
            .map(|cost| format!(", ${cost:.4}"))
            .unwrap_or_default();
        let seconds = began.elapsed().as_secs_f64();
        Ok(format!("{author} called a tool in {seconds:.1} s ({} tokens{cost})", reply.usage.total()))
    })
}

/// `None` if there is no token to try.
pub(super) fn github(install: &Installation) -> Option<Result<String>> {
    let token = install.github.own_token().ok()??;
    Some(phone::wait(async |cancel| {
        let user = install.github.api_with(Some(token), cancel)?.user().await?;
        Ok(format!("GitHub accepts the token, as {}", text::one_line(&user.login, 60)))
    }))
}
