//! Answers to questions that change nothing.

pub(super) mod lists;
mod reading;
pub(super) mod repo_status;
mod search;
mod task_list;

use crate::agent::session::Session;
use crate::agent::{context, control, draft};
use crate::app::protocol::{Answer, Query};
use crate::app::worktree;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::{Repo, changes, walk};
use crate::clients::provider::Model;
use crate::state::journal;
use crate::state::workspace::Workspace;
use crate::tools::critique;
use crate::tools::git::github::queries;
use crate::tools::git::inspect;
use crate::tools::review::DiffScope;
use crate::tools::scope::Scope;
use crate::types::log::Log;
use crate::types::spending::{self, Spending};
use tokio_util::sync::CancellationToken;

/// The pane shows the newest decisions, and `thumb memory log` all of them.
const DECISIONS_SHOWN: usize = 100;

pub(super) async fn answer(query: Query, session: &Session, model: &Model) -> Result<Answer> {
    let never = CancellationToken::new();
    let events = session.events();
    let scope = Scope { events: &events, ..session.scope(&never) };
    let repo = scope.repo;
    Ok(match query {
        Query::Status => Answer::Text(inspect::status(repo, &[])?.text),
        Query::Log => Answer::Text(inspect::recent(repo)?),
        Query::Context => Answer::Text(context::report(session, &model.endpoint())?),
        Query::Memory => memory(session, None)?,
        Query::Skills => Answer::Skills(session.memory().skills()?),
        Query::Checks => Answer::Checks(queries::checks(scope).await?),
        Query::Discussion => Answer::Discussion(queries::discussion(scope).await?),
        Query::Files => Answer::Files(walk::all_files(repo)),
        Query::Diff(Some(wanted)) => Answer::Diff(wanted, changes::diffs(&wanted.changes(scope)?)),
        Query::Diff(None) => first_diff(scope)?,
        Query::Cost => Answer::Text(cost(Log(&events))),
        Query::File(path) => off_thread(repo, move |repo| reading::file(&path, repo)).await?,
        Query::Search(wanted) => off_thread(repo, move |repo| search::text(&wanted, repo)).await?,
        Query::Name(name) => off_thread(repo, move |repo| search::name(&name, repo)).await?,
        Query::History(path) => reading::history(&path, scope).await?,
        Query::Commit(name) => off_thread(repo, move |repo| reading::commit(&name, repo)).await?,
        Query::Blame(path) => reading::blame(&path, scope).await?,
        Query::Jobs => Answer::Jobs(session.jobs.infos()),
        Query::Sessions(words) => task_list::search(&words, &session.workspace)?,
        Query::WorkAtRisk => Answer::WorkAtRisk(match scope.store.worktree_at(&repo.key())? {
            Some(own) => worktree::work_at_risk(&own, scope.for_schedules())?,
            None => Vec::new(),
        }),
        Query::Critique(wanted) => Answer::Text(critique::prompt(wanted, scope)?),
        Query::DraftCommit(files) => Answer::Draft(draft::commit_message(files, session, model).await?),
        // Whatever is wrong with the repo, the pull request's own calls will say.
        Query::DraftPullRequest => {
            Answer::Draft(draft::pull_request(session, model).await.unwrap_or_default())
        }
        Query::Card(id) => find_card(&id, session)?,
        Query::List(listing) => Answer::List(listing, lists::list(listing, session, model, scope).await?),
    })
}

/// So that a long read holds up neither a run nor Stop.
async fn off_thread(
    repo: &Repo,
    read: impl FnOnce(&Repo) -> Result<Answer> + Send + 'static,
) -> Result<Answer> {
    let repo = repo.clone();
    tokio::task::spawn_blocking(move || read(&repo)).await.unwrap_or_else(|_| Err(Error::cancelled()))
}

fn cost(log: Log<'_>) -> String {
    let spent = Spending::of(log.iter());
    let usages = || log.iter().filter_map(|event| event.usage());
    let output: u64 = usages().map(|usage| usage.output).sum();
    let cached: u64 = usages().map(|usage| usage.cache_read).sum();
    let cost = match usages().any(|usage| usage.cost.is_none() && usage.total() > 0) {
        true if spent.cost == 0.0 => "unknown, as the model has no price".to_owned(),
        true => format!("at least ${:.4}", spent.cost),
        false => format!("${:.4}", spent.cost),
    };
    format!(
        "This session: {}\nTokens: {} in, {output} out\nOf those in, cached: {cached}\nCost: {cost}\nData sent: {}",
        text::count(usages().count(), "request"),
        spent.tokens.saturating_sub(output),
        spending::data_label(spent.bytes_sent),
    )
}

pub(super) fn memory(session: &Session, done: Option<String>) -> Result<Answer> {
    let memory = session.memory();
    let mut entries = memory.candidates()?;
    entries.extend(memory.decisions()?.into_iter().take(DECISIONS_SHOWN));
    Ok(Answer::Memory { entries, done })
}

/// With no git, "uncommitted" is the whole folder, so the run's own changes say more.
fn first_diff(scope: Scope<'_>) -> Result<Answer> {
    let order: &[DiffScope] = if scope.repo.has_git() {
        &[DiffScope::Uncommitted, DiffScope::Outgoing]
    } else {
        &[DiffScope::Run, DiffScope::Uncommitted]
    };
    for wanted in order {
        let changed = wanted.changes(scope)?;
        if !changed.is_empty() {
            return Ok(Answer::Diff(*wanted, changes::diffs(&changed)));
        }
    }
    Ok(Answer::Diff(order[0], Vec::new()))
}

fn find_card(id: &str, current: &Session) -> Result<Answer> {
    let Workspace { install, store, .. } = &*current.workspace;
    let own = store.waiting_asks()?.into_iter().find(|waiting| waiting.session == id);
    let (session, ask) = match store.ask(own.as_ref().map_or(id, |waiting| &waiting.id))? {
        Some((session, ask)) => (session, Some(ask)),
        None => (id.to_owned(), None),
    };
    let folder = store.session(&session)?.ok_or_else(control::card_gone)?.repo;
    if session == current.id() || !store.is_locked(&session)? {
        return Ok(Answer::Session(session));
    }
    let mut ask = ask.ok_or_else(|| journal::in_use(&session))?;
    let place = install.dirs.abbreviate(folder.as_ref());
    ask.card.warnings.insert(0, format!("For another thumb, in {place}."));
    Ok(Answer::Card(Box::new(ask)))
}
