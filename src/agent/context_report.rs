//! The answer to `/context`: what the next request holds, and what it leaves out.

use super::context;
use super::session::Session;
use super::size::{estimate, of_message, of_preamble};
use crate::base::error::Result;
use crate::clients::provider::Endpoint;
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::Message;

pub(crate) fn report(session: &Session, endpoint: &Endpoint) -> Result<String> {
    let workspace = &session.workspace;
    // What the next prompt would send, so that this is true before the first one too.
    let mut events = session.events();
    let unsent = context::refresh(Log(&events), workspace, None, endpoint.context)?;
    events.extend(unsent.into_iter().map(Into::into));
    if Log(&events).preamble().is_none() {
        events.insert(0, context::preamble(&session.tools, &workspace.install.config).into());
    }
    let log = Log(&events);
    let of = |wanted: Source| -> u64 {
        let sizes = context::still_sent(log, wanted).iter().map(|event| match event {
            Event::Context { source, text, .. } if *source == wanted => {
                of_message(&Message::User(text.into()))
            }
            Event::Image { image, .. } if wanted == Source::Attachment => of_message(&Message::Image(image)),
            _ => 0,
        });
        sizes.sum()
    };
    let mut rows = vec![
        ("system and tools", of_preamble(log)),
        ("instructions", of(Source::Instructions)),
        ("memory", of(Source::Memory)),
        ("repo state", of(Source::RepoState)),
        ("attachments", of(Source::Attachment)),
    ];
    let total = estimate(log);
    rows.push(("history", total.saturating_sub(rows.iter().map(|(_, tokens)| tokens).sum())));
    rows.extend([
        ("in all", total),
        ("kept for answer", endpoint.max_tokens()),
        ("window", endpoint.context),
    ]);
    let mut lines = vec!["Context, in estimated tokens".to_owned()];
    lines.extend(rows.iter().map(|(name, tokens)| format!("{name:<17}{tokens:>8}")));
    let left_out = context::left_out(log, workspace)?;
    lines.push(if left_out.is_empty() {
        "Nothing is left out.".to_owned()
    } else {
        format!("Left out:\n- {}", left_out.join("\n- "))
    });
    Ok(lines.join("\n"))
}
