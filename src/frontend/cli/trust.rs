//! `thumb trust`.

use super::args::Format;
use super::confirm;
use crate::base::error::{Error, Result};
use crate::frontend::output;
use crate::state::setup::Setup;
use crate::state::workspace::Workspace;
use crate::types::settings::ModelChoice;
use clap::Args;
use std::path::Path;

#[derive(Args)]
pub(super) struct TrustArgs {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Take the trust back
    #[arg(long, conflicts_with_all = ["yes", "json"])]
    revoke: bool,
    #[command(flatten)]
    format: Format,
}

pub(super) fn run(args: &TrustArgs, folder: &Path) -> Result<()> {
    // Revoking too, since it would stop a hook that guards something.
    super::refuse_inside_a_run("trust")?;
    let workspace = super::open_repo(folder, &ModelChoice::default())?;
    let setup = Setup::of(&workspace)?;
    if args.revoke {
        output::out(if setup.revoke()? {
            "This repo is no longer trusted."
        } else {
            "This repo was not trusted."
        });
        return Ok(());
    }
    if args.format.json {
        if args.yes {
            accept(&setup, &workspace)?;
        }
        output::json(&Setup::of(&workspace)?.standing()?.items);
        return Ok(());
    }
    let standing = setup.standing()?;
    setup.problems().for_each(output::err);
    if !standing.items.is_empty() {
        output::out(&standing.describe());
    }
    for line in setup.unused() {
        output::out(&format!("Not used: {line}"));
    }
    if standing.items.is_empty() {
        output::out("This repo has no MCP servers, hooks or allow rules to trust.");
        return Ok(());
    } else if !standing.is_waiting() {
        output::out("This repo is trusted. `thumb trust --revoke` takes that back.");
        return Ok(());
    }
    standing.change().iter().for_each(|change| output::out(change));
    if !args.yes {
        confirm::require("These run as you, with no sandbox. Trust them?", "Nothing was trusted.")?;
    }
    accept(&setup, &workspace)?;
    output::out("Trusted.");
    Ok(())
}

fn accept(setup: &Setup<'_>, workspace: &Workspace) -> Result<()> {
    // A command can shed its mark and its parent, but not the fact that it is still running.
    let Workspace { repo, store, .. } = workspace;
    if store.running_effects()?.iter().any(|(open, _)| repo.moved_to(&open.repo).home() == repo.home()) {
        return Err(Error::usage(
            "Nothing was trusted: a command that thumb started is running in this repo.",
        )
        .hint("Try again once it has ended."));
    }
    setup.trust()
}
