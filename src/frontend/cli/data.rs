//! The commands that export, settle and delete what thumb has stored.

use super::args::Format;
use super::{confirm, open_all};
use crate::agent::recovery;
use crate::app::launch::{self, with_scope};
use crate::app::pocket::notice;
use crate::app::trace;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, runtime, text};
use crate::clients::automation::captures;
use crate::frontend::output;
use crate::state::journal::{self, Journal};
use crate::state::schedule;
use crate::state::store::Domain;
use crate::state::workspace::{Context, Workspace};
use crate::types::event::{Event, Outcome};
use clap::ValueEnum;
use std::path::Path;

pub(super) fn recover(only: Option<&Path>, format: Format) -> Result<()> {
    let (workspace, key) = open_all(only)?;
    with_scope(&workspace, async |scope| {
        for line in recovery::recheck(scope).await? {
            output::err(&line);
        }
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
    let (workspace, _) = open_all(None)?;
    with_scope(&workspace, async |scope| recovery::settle_all(None, scope).await)?;
    recovery::reconcile(&workspace.store, id, outcome, note)?;
    output::out(&format!("Recorded that {id} {}.", outcome.name()));
    Ok(())
}

pub(super) fn export(id: &str) -> Result<()> {
    let (workspace, _) = open_all(None)?;
    let session = workspace.store.session(id)?.ok_or_else(|| journal::no_session(id))?;
    // A run that was killed gets its ending first.
    if matches!(workspace.store.last_event(id, "run_")?, Some(Event::RunStarted { .. }))
        && let Some(mut journal) = Journal::try_open(&workspace.store, id, &session.repo)?
    {
        launch::settle(&workspace, &mut journal)?;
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
    output::one(&totals, format.json, &format!("The session is sound: {}.", counts.join(", ")));
    Ok(())
}

pub(super) fn delete(domain: Domain, is_sure: bool) -> Result<()> {
    super::refuse_inside_a_run("delete")?;
    let (workspace, _) = open_all(None)?;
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
        let question = format!("Delete all {name}, in every repo? This cannot be undone.");
        confirm::require(&question, "Nothing was deleted.")?;
    }
    if domain == Domain::Credentials {
        for name in install.vault.names()? {
            install.vault.remove(&name)?;
        }
    } else if domain == Domain::Schedules {
        let ids: Vec<String> = store.schedules()?.into_iter().map(|found| found.id).collect();
        for note in runtime::new()?.block_on(schedule::remove(&ids, Context::new(&workspace)))? {
            output::err(&note);
        }
    } else if domain == Domain::Sessions {
        for session in store.sessions(None)? {
            if store.is_locked(&session.id)? {
                return Err(journal::in_use(&session.id).hint("Nothing was deleted. Close it first."));
            }
        }
        for waiting in store.waiting_asks()? {
            notice::dismiss(&waiting.session);
        }
        captures::delete_all(&install.dirs)?;
    }
    store.delete(domain)?;
    output::out(&format!("Deleted all {name}."));
    Ok(())
}
