//! `inbox` and `grant`.

use super::args::{Format, GrantArgs};
use super::printer;
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::frontend::output;
use crate::state::mcp_servers::Servers;
use crate::state::policy::grant;
use crate::state::schedule::queue;
use crate::state::setup::{Setup, rules};
use crate::state::store::Pending;
use crate::state::workspace::Workspace;
use crate::types::permission::{Grant, GrantScope, GrantTerm};
use crate::types::settings::ModelChoice;
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct InboxEntry {
    #[serde(flatten)]
    pending: Pending,
    body: String,
    choices: Vec<String>,
    warnings: Vec<String>,
    files: Vec<String>,
    expires: Option<i64>,
    /// A decision is recorded, and runs when the session is next opened.
    decided: bool,
    #[serde(skip)]
    card: crate::types::event::Card,
}

pub(super) fn list(id: Option<&str>, only: Option<&Path>, format: Format) -> Result<()> {
    let (Workspace { store, install, repo }, key) = super::open_all(only)?;
    let mut entries = Vec::new();
    for pending in store.waiting_asks()? {
        let is_wanted = key.as_ref().is_none_or(|key| *key == repo.moved_to(&pending.repo).home())
            && id.is_none_or(|id| id == pending.id);
        let Some((_, ask)) = store.ask(&pending.id)?.filter(|_| is_wanted) else { continue };
        entries.push(InboxEntry {
            body: ask.card.body.clone(),
            choices: ask.card.choices().to_vec(),
            warnings: ask.card.warnings.clone(),
            files: ask.card.diff.iter().map(|file| file.path.clone()).collect(),
            expires: ask.expires,
            decided: store.posted(&ask.id)?.is_some(),
            card: ask.card,
            pending,
        });
    }
    if let Some(id) = id.filter(|_| entries.is_empty()) {
        return Err(crate::app::decide::gone(id));
    }
    let mut results = if id.is_none() && !format.json { queue::results(&store)? } else { Vec::new() };
    results.retain(|task| key.as_ref().is_none_or(|key| *key == task.repo));
    output::list(&entries, format.json, "Nothing is waiting.", |entry| {
        let InboxEntry { pending, card, .. } = entry;
        let state = match entry.expires {
            _ if entry.decided => ", decided and yet to run",
            Some(expires) if expires <= clock::now() => ", expired: it will be asked afresh",
            _ => "",
        };
        let place = install.dirs.abbreviate(repo.moved_to(&pending.repo).home().as_ref());
        let detail = match id {
            Some(_) => format!("\n{}", printer::describe(card)),
            None if card.body.is_empty() => String::new(),
            None => format!("\n  {}", text::headline(&card.body, 200)),
        };
        format!("{}  {}\n  {place}, {}{state}{detail}", pending.id, pending.title, text::ago(pending.time))
    });
    if !entries.is_empty() && !format.json {
        output::out("`thumb inbox ID` shows one whole. Decide with `thumb approve ID` or `thumb deny ID`.");
    }
    if !results.is_empty() {
        output::out("\nFrom the queue:");
        results.iter().for_each(|task| output::out(&super::queue::describe(task)));
        output::out("`thumb --session ID` opens one, and `thumb queue remove ID` clears it.");
    }
    Ok(())
}

fn describe(grant: &Grant, workspace: &Workspace) -> String {
    let place = workspace.install.dirs.abbreviate(grant.repo.as_ref());
    format!("{}  {}\n  {place}, {}", grant.id, grant.label(), grant.left())
}

pub(super) fn add_grant(args: GrantArgs, folder: &Path) -> Result<()> {
    super::refuse_inside_a_run("grant add")?;
    let workspace = super::open_repo(folder, &ModelChoice::default())?;
    let scope = match (args.bash, args.mcp) {
        (Some(prefix), _) => GrantScope::Bash(prefix),
        (None, Some(name)) => {
            let name = name.trim().trim_start_matches("mcp__");
            let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
            GrantScope::Mcp { server: Servers::of(&workspace).named(server)?.name, tool: tool.to_owned() }
        }
        (None, None) => GrantScope::Push(args.push.unwrap_or_default()),
    };
    let term = GrantTerm { uses: args.uses, span: args.span };
    let grant = workspace.store.add_grant(&workspace.repo.home(), &grant::checked(scope)?, term)?;
    output::one(&grant, args.format.json, &describe(&grant, &workspace));
    Ok(())
}

pub(super) fn grants(only: Option<&Path>, format: Format) -> Result<()> {
    let (workspace, key) = super::open_all(only)?;
    let mut grants = workspace.store.grants(key.as_deref())?;
    let Workspace { install, store, .. } = &workspace;
    // Allow rules are read from the repo's files, so only those of the repo at hand are listed.
    if let Ok(repo) = install.repo(only.unwrap_or(".".as_ref())) {
        grants.extend(Setup::read(install, &repo, store)?.grants(None)?);
    }
    output::list(&grants, format.json, "No grants.", |grant| describe(grant, &workspace));
    Ok(())
}

pub(super) fn revoke(id: &str) -> Result<()> {
    let store = super::open_all(None)?.0.store;
    if id.starts_with(rules::GRANT_PREFIX) {
        return Err(Error::usage("That grant is an allow rule of a trusted repo.")
            .hint("Take it out of its file, or run `thumb trust --revoke`."));
    } else if !store.revoke(id)? {
        return Err(Error::usage(format!("There is no grant `{id}`.")).hint("`thumb grant list` lists them."));
    }
    output::out("Revoked.");
    Ok(())
}
