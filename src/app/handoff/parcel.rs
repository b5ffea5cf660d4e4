//! What is inside a parcel: a session as history alone, and a git bundle with the work.

use super::seal;
use crate::app::fork;
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::clients::git::Repo;
use crate::clients::git::object::ObjectId;
use crate::types::carried;
use crate::types::event::{CallResult, Event, Output};
use crate::types::message::Part;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) session: String,
    pub(super) parent: Option<String>,
    pub(super) title: String,
    /// `None` for a detached HEAD.
    pub(super) branch: Option<String>,
    pub(super) head: ObjectId,
    /// A commit on top of `head` with the uncommitted work.
    pub(super) work: ObjectId,
    /// The `work` of the handoff that brought this session to its sender.
    pub(super) follows: Option<ObjectId>,
    pub(super) events: Vec<(i64, Event)>,
}

/// The manifest as one line of JSON, then the bundle.
pub(super) fn pack(manifest: &Manifest, bundle: &[u8]) -> Result<Vec<u8>> {
    let mut packed =
        serde_json::to_vec(manifest).map_err(|error| Error::cannot("encode the session", error))?;
    packed.push(b'\n');
    packed.extend(bundle);
    Ok(packed)
}

pub(super) fn unpack(packed: &[u8]) -> Result<(Manifest, &[u8])> {
    let end = memchr::memchr(b'\n', packed).ok_or_else(seal::damaged)?;
    let manifest = serde_json::from_slice(&packed[..end]).map_err(|_| {
        Error::failed("This thumb cannot read the session in the handoff.")
            .hint("Upgrade thumb on both machines.")
    })?;
    Ok((manifest, &packed[end + 1..]))
}

/// The conversation, without whatever allows something or belongs to one machine. Both ends apply it.
pub(super) fn as_history(mut events: Vec<(i64, Event)>, repo: &Repo) -> Result<Vec<(i64, Event)>> {
    fork::close(&mut events, "The session was handed off here.");
    let kept = events.into_iter().filter_map(|(time, event)| Some((time, portable(event, repo)?)));
    kept.map(|(time, event)| Ok((time, masked(event)?))).collect()
}

fn portable(event: Event, repo: &Repo) -> Option<Event> {
    Some(match event {
        // Its flags could send the other machine's key to an address of this one's.
        Event::RunStarted { wants_reply, .. } => Event::RunStarted {
            turn: carried::new_turn(),
            mode: Default::default(),
            flags: Default::default(),
            wants_reply,
            limits: None,
        },
        Event::Reply(mut reply) => {
            reply.parts.retain(|part| !matches!(part, Part::Kept(_)));
            Event::Reply(reply)
        }
        Event::Result(result) => {
            let Output { text, summary, mut changes, seen, committed, exit_code, .. } = result.output;
            changes.retain(|change| !repo.is_excluded(&change.path));
            let output = Output { text, summary, changes, seen, committed, exit_code, ..Output::default() };
            Event::Result(CallResult { receipt: None, output, ..result })
        }
        Event::Reconciled { title, outcome, note, .. } => {
            Event::Notice { text: format!("\"{title}\" {}: {note}", outcome.name()) }
        }
        Event::Prompt { .. }
        | Event::Context { .. }
        | Event::Image { .. }
        | Event::Step
        | Event::Partial { .. }
        | Event::Phrase { .. }
        | Event::Planning { .. }
        | Event::Compacted { .. }
        | Event::ThinkingDropped
        | Event::MemoryDropped
        | Event::ImagesDropped
        | Event::Trimmed { .. }
        | Event::Notice { .. }
        | Event::RunEnded { .. } => event,
        // Cards, decisions, receipts, checkpoints and the tools on offer, and any kind that is added later.
        _ => return None,
    })
}

fn masked(event: Event) -> Result<Event> {
    if matches!(event, Event::Image { .. }) {
        return Ok(event);
    }
    let mut value = serde_json::json!(event);
    scan::mask_json(&mut value);
    serde_json::from_value(value).map_err(|error| Error::cannot("encode the session", error))
}
