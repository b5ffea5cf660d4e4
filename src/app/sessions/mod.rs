//! The open sessions. They share one thread, on which their runs and any queries take turns.

mod account;
mod folders;
mod open;
mod opening;
mod queue;
mod relocation;
mod remote;
mod switchboard;
#[cfg(test)]
mod tests;
mod updates;
mod worktree_end;

pub(crate) use remote::{Handle, Remote};

use super::launch::Opened;
use super::protocol::{Envelope, Update};
use crate::agent::protocol::{RunPolicy, RunSettings};
use crate::base::error::{Error, Result};
use crate::base::runtime;
use crate::clients::git::repo_cache;
use crate::types::need::Prompter;
use folders::Folders;
use open::Commons;
use remote::StopSignals;
use std::rc::Rc;
use switchboard::Switchboard;
use tokio::sync::mpsc;

pub(crate) fn spawn(
    first: Opened,
    policy: RunPolicy,
    sink: impl Fn(Envelope<Update>) + Send + 'static,
) -> Result<Handle> {
    let (ops, receiver) = mpsc::unbounded_channel();
    let stops = StopSignals::default();
    let own_stops = stops.clone();
    let runtime = runtime::with_idle_hook(repo_cache::clear)?;
    let thread = std::thread::Builder::new().name("sessions".into()).stack_size(8 << 20).spawn(move || {
        repo_cache::enable_on_this_thread();
        let Opened { mut workspace, journal, model, mode, limits, tools } = first;
        let (prompter, needs) = Prompter::open();
        if policy == RunPolicy::Interactive {
            workspace.install.attend(prompter);
        }
        let servers = workspace.install.mcp.clone();
        let (followups, own_followups) = mpsc::unbounded_channel();
        let commons = Commons {
            tools,
            jobs: Rc::default(),
            queue: Rc::default(),
            policy,
            stops: own_stops,
            sink: Rc::new(sink),
            followups,
        };
        let switchboard = Switchboard::new(commons, Folders::new(workspace));
        let settings = RunSettings { model: Rc::new(model), mode, limits };
        let inputs = switchboard::Inputs { ops: receiver, needs, followups: own_followups };
        tokio::task::LocalSet::new().block_on(&runtime, switchboard.serve(journal, settings, inputs));
        runtime.block_on(servers.close_all());
        // A DNS lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
    });
    let thread = thread.map_err(|error| Error::cannot("start the agent", error))?;
    let remote = Remote { ops, stops, thread: thread.thread().clone() };
    Ok(Handle { remote, thread: Some(thread) })
}
