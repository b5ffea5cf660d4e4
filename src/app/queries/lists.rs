//! The listings, as rows to pick from.

use crate::agent::session::Session;
use crate::app::brief::{self, Concern, ConcernKind};
use crate::app::protocol::Item;
use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::walk;
use crate::clients::provider::Model;
use crate::clients::provider::catalogue::{Catalogue, ModelInfo};
use crate::clients::provider::table::Quirk;
use crate::state::schedule::{self, Progress};
use crate::system::attach;
use crate::system::phone::Capability;
use crate::tools::git::branch_names;
use crate::tools::git::github::queries;
use crate::tools::scope::Scope;
use crate::types::command::Intent::{self, Query, Task, Ui};
use crate::types::command::{Listing, QueryCommand, ScheduleCommand, TaskCommand, UiCommand};
use crate::types::schedule::Job;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const USUAL_TIMES: [(&str, &str); 4] = [
    ("each morning", "0 8 * * *"),
    ("on weekdays", "0 8 * * 1-5"),
    ("each night", "0 3 * * *"),
    ("each Monday", "0 8 * * 1"),
];

fn item(label: impl Into<String>, detail: impl Into<String>, intent: Intent) -> Item {
    Item { label: label.into(), detail: detail.into(), intent: Some(intent) }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) async fn list(
    listing: Listing,
    session: &Session,
    model: &Model,
    scope: Scope<'_>,
) -> Result<Vec<Item>> {
    let Scope { store, repo, install, .. } = scope;
    let mut items = Vec::new();
    match listing {
        Listing::Tasks => return super::task_list::list(&session.workspace, &session.id()),
        Listing::Sessions | Listing::Found => {
            for found in store.sessions(Some(&repo.home()))? {
                let when = if found.waiting { "waiting".to_owned() } else { text::ago(found.updated) };
                items.push(item(found.title, when, Ui(UiCommand::OpenSession(found.id))));
            }
        }
        Listing::Branches => {
            let git = repo.require_git()?;
            let current = git.head()?.branch;
            for name in branch_names(&git)? {
                let mark = if current.as_ref() == Some(&name) { "current" } else { "" };
                items.push(item(name.clone(), mark, Task(TaskCommand::Branch(name))));
            }
        }
        Listing::Models => return models(model, scope).await,
        Listing::Pulls => {
            for (number, title) in queries::open_pulls(scope).await? {
                items.push(item(title, format!("#{number}"), Task(TaskCommand::CheckOutPull(number))));
            }
        }
        Listing::Grants => {
            for grant in store.grants(Some(&repo.home()))? {
                items.push(item(grant.label(), grant.left(), Ui(UiCommand::Revoke(grant.id))));
            }
        }
        Listing::Inbox => {
            for waiting in store.waiting_asks()?.into_iter().filter(|waiting| waiting.session != session.id())
            {
                let Some((_, ask)) = store.ask(&waiting.id)? else { continue };
                let detail = format!("{}, {}", repo.moved_to(&waiting.repo).name(), text::ago(waiting.time));
                items.push(item(ask.card.gist(), detail, Ui(UiCommand::OpenCard(ask.id))));
            }
        }
        Listing::Brief => {
            for concern in brief::gather(&session.workspace)? {
                items.push(item(concern.line(), "", remedy(concern, &repo.home())));
            }
        }
        Listing::GitHubRepos => {
            for found in install.github.api(scope.launcher).await?.repos().await? {
                items.push(item(found.full_name.clone(), "", Ui(UiCommand::OpenRepo(found.full_name))));
            }
        }
        Listing::Unknowns => {
            for unknown in store.unknown_receipts()?.into_iter().filter(|unknown| unknown.repo == repo.key())
            {
                let when = text::ago(unknown.time);
                items.push(item(unknown.title, when, Ui(UiCommand::Recover(unknown.id, None))));
            }
        }
        Listing::Schedules => return schedules(scope),
        Listing::Repos => return known_repos(scope),
        Listing::Attachable => return Ok(attachable(scope)),
    }
    Ok(items)
}

/// What the provider lists, with the current model first and then the catalogue's order. Offline, the catalogue.
async fn models(model: &Model, scope: Scope<'_>) -> Result<Vec<Item>> {
    let endpoint = model.endpoint();
    let known = Catalogue::new(&scope.install.dirs).models(model.provider())?;
    let (mut models, problem) = match model.list(scope.launcher.cancel).await {
        Ok(listed) => (listed, None),
        Err(error) if known.is_empty() => return Err(error),
        Err(error) => (known.clone(), Some(error)),
    };
    let rank =
        |listed: &ModelInfo| known.iter().position(|info| info.is_named_by(&listed.id)).unwrap_or(usize::MAX);
    models.sort_by_cached_key(|listed| (listed.id != endpoint.model, rank(listed)));
    let row = |listed: ModelInfo| {
        let price = listed.price.filter(|_| !endpoint.has(Quirk::ChatPlan)).map(|price| price.label());
        let mark = (listed.id == endpoint.model).then(|| "current".to_owned());
        let detail = mark.into_iter().chain(price).collect::<Vec<_>>().join(" ");
        item(listed.id.clone(), detail, Ui(UiCommand::UseModel(listed.id)))
    };
    let mut items: Vec<Item> = models.into_iter().map(row).collect();
    items
        .extend(problem.map(|error| {
            item("Ask the provider again", error.message, Ui(UiCommand::List(Listing::Models)))
        }));
    Ok(items)
}

fn remedy(concern: Concern, here: &str) -> Intent {
    match concern.kind {
        ConcernKind::Inbox => Ui(UiCommand::OpenCard(concern.id)),
        ConcernKind::Scheduled if concern.can_open => Ui(UiCommand::OpenCard(concern.id)),
        ConcernKind::Scheduled => Ui(UiCommand::List(Listing::Schedules)),
        ConcernKind::Queued => Ui(UiCommand::List(Listing::Tasks)),
        _ if concern.repo != here => Ui(UiCommand::OpenRepo(concern.repo)),
        ConcernKind::Handoff => Ui(UiCommand::Handoff),
        ConcernKind::Unknown => Ui(UiCommand::Recover(concern.id, None)),
        ConcernKind::FailedChecks => Query(QueryCommand::Checks),
        ConcernKind::Unpushed => Task(TaskCommand::Push),
        ConcernKind::Branches => Ui(UiCommand::List(Listing::Branches)),
        ConcernKind::Memory => Ui(UiCommand::Memory),
    }
}

fn attachable(scope: Scope<'_>) -> Vec<Item> {
    let mut items = Vec::new();
    if Capability::PickFile.is_present() {
        items.push(item("Pick a file", "", Ui(UiCommand::PickFile)));
    }
    if Capability::TakePhoto.is_present() {
        items.push(item("Take a photo", "", Ui(UiCommand::TakePhoto)));
    }
    for (path, time) in attach::recent_pictures(&scope.install.dirs) {
        items.push(item(file_name(&path), text::ago(time), Ui(UiCommand::Attach(path))));
    }
    for path in walk::all_files(scope.repo) {
        items.push(item(path.clone(), "", Ui(UiCommand::Attach(path.into()))));
    }
    items
}

/// Recent repos, then the other clones, then the ways to open any other.
fn known_repos(scope: Scope<'_>) -> Result<Vec<Item>> {
    let Scope { store, repo, install, .. } = scope;
    let inside = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).take(200)
    };
    let owners = inside(install.config.clone_dir(&install.dirs));
    let clones = owners.flat_map(inside).filter(|folder| folder.join(".git").exists());
    let recent = store.recent_repos()?.into_iter().map(|key| PathBuf::from(repo.moved_to(&key).home()));
    let mut seen = HashSet::from([repo.root.clone()]);
    let mut items = Vec::new();
    for folder in recent.chain(clones).filter(|folder| folder.is_dir() && seen.insert(folder.clone())) {
        let parent = install.dirs.abbreviate(folder.parent().unwrap_or(&folder));
        items.push(item(file_name(&folder), parent, Ui(UiCommand::OpenRepo(folder.display().to_string()))));
    }
    items.push(Item {
        label: "This folder".into(),
        detail: install.dirs.abbreviate(&repo.root),
        intent: None,
    });
    items.push(item("Your GitHub repos", "", Ui(UiCommand::List(Listing::GitHubRepos))));
    Ok(items)
}

fn schedules(scope: Scope<'_>) -> Result<Vec<Item>> {
    let mut schedules = scope.store.schedules()?;
    schedules.retain(|found| found.plan.job.is_some() || found.plan.repo == scope.repo.home());
    let mut items = Vec::new();
    let mut add = |label: &str, detail: &str, command| {
        items.push(item(label, detail, Task(TaskCommand::Schedule(command))))
    };
    for found in &schedules {
        add(&found.plan.title(), &found.plan.cron, ScheduleCommand::Remove(found.id.clone()));
        let Some(last) = scope.store.occurrences(Some(&found.id))?.pop() else { continue };
        let progress = schedule::progress(&last, scope.store)?;
        if !matches!(progress, Progress::Over(..)) {
            let detail = progress.name().replace('_', " ");
            add("  Stop its run", &detail, ScheduleCommand::Stop(found.id.clone()));
        }
    }
    for (when, cron) in USUAL_TIMES {
        add(&format!("New, {when}"), cron, ScheduleCommand::Add { cron: cron.into(), prompt: String::new() });
    }
    for job in Job::ALL.into_iter().filter(|job| schedules.iter().all(|found| found.plan.job != Some(*job))) {
        add(&format!("Turn on {}", job.name()), "", ScheduleCommand::AddJob(job));
    }
    Ok(items)
}
