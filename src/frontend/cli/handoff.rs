//! `handoff send`, `receive`, `list` and `cancel`, and `login handoff`.

use super::args::Format;
use crate::app::handoff::{self, Place, passphrase};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, runtime, text};
use crate::frontend::output;
use crate::state::store::ParcelState;
use crate::state::workspace::{Context, Installation};
use crate::types::settings::ModelChoice;
use clap::Subcommand;
use std::io::IsTerminal;
use std::path::Path;

#[derive(Subcommand)]
pub(super) enum HandoffCommand {
    /// Put a session, its unpushed commits and its uncommitted work on the remote, encrypted
    Send {
        /// Default: this repo's last
        session: Option<String>,
    },
    /// Take up what another machine has sent
    Receive {
        /// Leave this folder alone, and put the work in a worktree of its own
        #[arg(long)]
        worktree: bool,
    },
    /// List the handoffs on the remote
    List(Format),
    /// Remove from the remote what was sent from here, or else the handoff with this id
    Cancel { id: Option<String> },
}

pub(super) fn run(command: HandoffCommand, folder: &Path) -> Result<()> {
    super::refuse_inside_a_run("handoff")?;
    let workspace = super::open_repo(folder, &ModelChoice::default())?;
    let context = Context::new(&workspace);
    let repo = &workspace.repo;
    let runtime = runtime::new()?;
    match command {
        HandoffCommand::Send { session } => {
            output::out(&runtime.block_on(handoff::send(session.as_deref(), repo, context))?);
        }
        HandoffCommand::Receive { worktree } => {
            let place = if worktree { Place::Worktree } else { Place::Here };
            let received = runtime.block_on(handoff::receive(place, repo, context))?;
            let flag = if received.folder == repo.key() {
                "--continue".to_owned()
            } else {
                format!("--session {}", received.session)
            };
            output::out(&format!("{}\nGo on with `thumb {flag}`.", received.text));
        }
        HandoffCommand::List(format) => {
            let parcels = runtime.block_on(handoff::look(repo, context))?;
            output::list(&parcels, format.json, "No handoff is on the remote.", |parcel| {
                let state = match parcel.state {
                    ParcelState::Sent => "sent from here",
                    ParcelState::Waiting => "waiting",
                    ParcelState::Received => "already received here",
                };
                format!("{}\n  {state}", parcel.reference)
            });
        }
        HandoffCommand::Cancel { id } => {
            let removed = runtime.block_on(handoff::cancel(id.as_deref(), repo, context))?;
            output::out(&format!("Removed {} from the remote.", text::count(removed, "handoff")));
        }
    }
    Ok(())
}

pub(super) fn ask_for_passphrase(install: &Installation) -> Result<()> {
    let is_terminal = std::io::stdin().is_terminal();
    let given = if is_terminal {
        output::err("Each of your machines needs the same passphrase, of at least 20 characters.");
        rpassword::prompt_password("Paste it (it stays hidden), or just press Enter to generate one: ")
            .map_err(|error| Error::cannot("read the passphrase", error).with_kind(ErrorKind::Usage))?
    } else {
        files::read_text(std::io::stdin(), "the passphrase on stdin", 4096)?.ok_or_else(|| {
            Error::usage("That is not a passphrase: it is over 4 KB.").hint("Give it alone.")
        })?
    };
    if !is_terminal || !given.trim().is_empty() {
        return passphrase::store(install, &given);
    }
    let made = passphrase::generate()?;
    // Before it is stored, since thumb hides it from then on.
    output::err(&format!(
        "\n  {made}\n\nGive that to `thumb login handoff` on your other machines. It is not shown again."
    ));
    passphrase::store(install, &made)
}
