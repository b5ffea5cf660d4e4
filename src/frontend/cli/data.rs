//! The commands that list, export, settle and delete what thumb has stored.

use super::args::Format;
use crate::agent::recovery;
use crate::app::trace;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, runtime, text};
use crate::frontend::output;
use crate::state::journal::{self, Journal};
use crate::state::store::Domain;
use crate::state::workspace::Workspace;
use crate::system::process::Launcher;
use crate::tools::jobs::Jobs;
use crate::tools::scope::Scope;
use crate::types::command;
use crate::types::event::{Event, Outcome};
use crate::types::settings::ModelChoice;
use clap::ValueEnum;
use std::io::{BufRead, IsTerminal, Read};
use std::path::Path;
use tokio_util::sync::CancellationToken;

/// The workspace, and the repo's key if `-C` named one.
pub(super) fn open(only: Option<&Path>) -> Result<(Workspace, Option<String>)> {
    let (install, store) = super::open(&ModelChoice::default())?;
    let repo = install.repo(only.unwrap_or("/".as_ref()))?;
    let key = only.map(|_| repo.key());
    Ok((Workspace { install, repo, store }, key))
}

pub(super) fn with_scope<T>(
    workspace: &Workspace,
    work: impl AsyncFnOnce(Scope<'_>) -> Result<T>,
) -> Result<T> {
    let (cancel, jobs) = (CancellationToken::new(), Jobs::default());
    let launcher =
        Launcher { hidden: &workspace.install.hidden, receipt: None, cancel: &cancel, progress: &drop };
    runtime::new()?.block_on(work(Scope::new(workspace, launcher, &jobs)))
}

pub(super) fn sessions(only: Option<&Path>, format: Format) -> Result<()> {
    let (workspace, key) = open(only)?;
    let mut sessions = workspace.store.sessions(None)?;
    sessions.retain(|session| {
        key.as_ref()
            .is_none_or(|key| *key == session.repo || *key == workspace.repo.moved_to(&session.repo).home())
    });
    output::list(&sessions, format.json, "No sessions yet.", |session| {
        let (repo, waiting) = (
            workspace.install.dirs.abbreviate(session.repo.as_ref()),
            if session.waiting { ", waiting for you" } else { "" },
        );
        format!("{}  {}\n  {repo}, {}{waiting}", session.id, session.title, text::ago(session.updated))
    });
    Ok(())
}

pub(super) fn recover(only: Option<&Path>, format: Format) -> Result<()> {
    let (workspace, key) = open(only)?;
    with_scope(&workspace, async |scope| {
        recovery::recheck_pushes(scope).await?;
        recovery::settle_all(key.as_deref(), scope).await
    })?;
    let mut unknowns = workspace.store.unknown_receipts()?;
    unknowns.retain(|unknown| {
        key.as_ref().is_none_or(|key| *key == workspace.repo.moved_to(&unknown.repo).home())
    });
    output::list(&unknowns, format.json, "No effect has an unknown outcome.", |unknown| {
        let place = workspace.install.dirs.abbreviate(unknown.repo.as_ref());
        format!("{}  {}\n  {place}, {}", unknown.id, unknown.title, text::ago(unknown.time))
    });
    if !unknowns.is_empty() && !format.json {
        output::out("Look, then run `thumb reconcile ID --outcome succeeded|failed --note TEXT`.");
    }
    Ok(())
}

pub(super) fn reconcile(id: &str, outcome: Outcome, note: &str) -> Result<()> {
    super::refuse_inside_a_run("reconcile")?;
    let (workspace, _) = open(None)?;
    with_scope(&workspace, async |scope| recovery::settle_all(None, scope).await)?;
    recovery::reconcile(&workspace.store, id, outcome, note)?;
    output::out(&format!("Recorded that {id} {}.", outcome.name()));
    Ok(())
}

pub(super) fn export(id: &str) -> Result<()> {
    let (workspace, _) = open(None)?;
    let session = workspace.store.session(id)?.ok_or_else(|| journal::no_session(id))?;
    // A run that was killed gets its ending first.
    if matches!(workspace.store.last_event(id, "run_")?, Some(Event::RunStarted { .. }))
        && let Some(mut journal) = Journal::try_open(&workspace.store, id, &session.repo)?
    {
        with_scope(&workspace, async |scope| recovery::settle(&mut journal, &session.repo, scope).await)?;
    }
    output::json_lines(trace::export(id, &session.repo, &workspace.store.events(id)?));
    Ok(())
}

fn read_export(file: &Path) -> Result<String> {
    const MAX_BYTES: u64 = 512 << 20;
    let export = match file.to_str() {
        Some("-") => files::read_text(std::io::stdin(), "the export", MAX_BYTES),
        _ => files::read_text(files::open_regular(file)?, "the export", MAX_BYTES),
    };
    let export = export.map_err(|error| error.with_kind(ErrorKind::Failed))?;
    export
        .ok_or_else(|| Error::failed("The export is over 512 MB.").hint("Check that this is the right file."))
}

pub(super) fn replay(file: &Path, format: Format) -> Result<()> {
    let totals = trace::replay::check(read_export(file)?.as_bytes())?;
    let counts = [(totals.events, "event"), (totals.runs, "run"), (totals.effects, "effect")]
        .map(|(number, noun)| text::count(number, noun));
    if format.json {
        output::json(&totals)
    } else {
        output::out(&format!("The session is sound: {}.", counts.join(", ")))
    }
    Ok(())
}

pub(super) fn delete(domain: Domain, is_sure: bool) -> Result<()> {
    super::refuse_inside_a_run("delete")?;
    let (workspace, _) = open(None)?;
    let Workspace { install, store, .. } = &workspace;
    let name = domain.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
    let unknown = store.unknown_receipts()?.len();
    if domain == Domain::Sessions && unknown > 0 {
        output::err(&format!(
            "With them goes the record of {} whose outcome is unknown.",
            text::count(unknown, "effect")
        ));
    }
    if !is_sure {
        output::err(&format!("Delete all {name}, in every repo? This cannot be undone. [y/N]"));
        let mut answer = String::new();
        if std::io::stdin().lock().take(100).read_line(&mut answer).is_err() || !command::is_yes(&answer) {
            let refusal = Error::usage("Nothing was deleted.");
            return Err(if std::io::stdin().is_terminal() {
                refusal
            } else {
                refusal.hint("In a script, add --yes.")
            });
        }
    }
    if domain == Domain::Credentials {
        install.vault.names()?.iter().try_for_each(|name| install.vault.remove(name).map(drop))?;
    } else if domain == Domain::Schedules {
        let ids: Vec<String> = store.schedules()?.into_iter().map(|found| found.id).collect();
        let notes = with_scope(&workspace, async |scope| {
            crate::state::schedule::remove(&ids, scope.for_schedules()).await
        })?;
        notes.iter().for_each(|note| output::err(note));
    } else if domain == Domain::Sessions {
        for session in store.sessions(None)? {
            store
                .lock(&session.id)?
                .ok_or_else(|| journal::in_use(&session.id).hint("Nothing was deleted. Close it first."))?;
        }
        store
            .waiting_asks()?
            .iter()
            .for_each(|waiting| crate::app::pocket::notice::dismiss(&waiting.session));
        crate::clients::automation::captures::delete_all(&install.dirs)?;
    }
    store.delete(domain)?;
    output::out(&format!("Deleted all {name}."));
    Ok(())
}
