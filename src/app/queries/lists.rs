//! The listings, as rows to pick from.

use crate::agent::session::Session;
use crate::app::brief::{self, Kind};
use crate::app::protocol::{Item, Listing};
use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::status::Head;
use crate::clients::git::walk;
use crate::clients::provider::Model;
use crate::state::schedule::{self, Progress};
use crate::state::workspace::Workspace;
use crate::system::attach;
use crate::system::phone::Capability;
use crate::tools::git::branch_names;
use crate::tools::git::github::looks;
use crate::tools::scope::Scope;
use crate::types::schedule::Job;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

pub(super) async fn list(listing: Listing, session: &Session, model: &Model) -> Result<Vec<Item>> {
    let never = CancellationToken::new();
    let scope = session.scope(&never);
    let (store, key) = (scope.store, scope.repo.key());
    Ok(match listing {
        Listing::Sessions => {
            let sessions = store.sessions(Some(&key))?.into_iter();
            let when = |waiting, updated| if waiting { "waiting".to_owned() } else { text::ago(updated) };
            sessions
                .map(|found| {
                    Item::new(
                        found.title,
                        when(found.waiting, found.updated),
                        format!("/sessions {}", found.id),
                    )
                })
                .collect()
        }
        Listing::Branches => {
            let git = scope.repo.require_git()?;
            let current = Head::read(&git)?.branch;
            let item = |name: String| {
                Item::new(
                    &name,
                    if current.as_ref() == Some(&name) { "current" } else { "" },
                    format!("/branch {name}"),
                )
            };
            branch_names(&git)?.into_iter().map(item).collect()
        }
        Listing::Models => {
            let current = model.endpoint().model;
            let item = |id: String| {
                Item::new(&id, if id == current { "current" } else { "" }, format!("/model {id}"))
            };
            model.list(&never).await?.into_iter().map(item).collect()
        }
        Listing::Pulls => {
            let pulls = looks::open_pulls(scope).await?.into_iter();
            pulls
                .map(|(number, title)| Item::new(title, format!("#{number}"), format!("/pr {number}")))
                .collect()
        }
        Listing::Grants => store
            .grants(Some(&scope.repo.home()))?
            .into_iter()
            .map(|grant| Item::new(grant.label(), grant.left(), format!("/grants {}", grant.id)))
            .collect(),
        Listing::Inbox => inbox(session)?,
        Listing::Brief => brief(&session.workspace)?,
        Listing::Schedules => schedules(&session.workspace)?,
        Listing::Repos => known_repos(scope)?,
        Listing::GitHubRepos => {
            let repos = scope.install.github.api(scope.launcher).await?.repos().await?;
            repos
                .iter()
                .map(|repo| Item::new(&repo.full_name, "", format!("/repos {}", repo.full_name)))
                .collect()
        }
        Listing::Attachable => {
            let picture = |(path, time): (PathBuf, i64)| {
                Item::new(
                    path.file_name().unwrap_or_default().to_string_lossy(),
                    text::ago(time),
                    format!("/attach {}", path.display()),
                )
            };
            let files = walk::all_files(scope.repo)
                .into_iter()
                .map(|path| Item::new(&path, "", format!("/attach {path}")));
            let from_phone = [
                (Capability::PickFile, Item::new("Pick a file", "", "/attach :pick")),
                (Capability::TakePhoto, Item::new("Take a photo", "", "/attach :photo")),
            ];
            let from_phone = from_phone.into_iter().filter(|(needed, _)| needed.is_present());
            let pictures = attach::recent_pictures(&scope.install.dirs).into_iter().map(picture);
            from_phone.map(|(_, item)| item).chain(pictures).chain(files).collect()
        }
        Listing::Unknowns => {
            let unknowns = store.unknown_receipts()?.into_iter().filter(|unknown| unknown.repo == key);
            unknowns
                .map(|unknown| {
                    Item::new(unknown.title, text::ago(unknown.time), format!("/recover {}", unknown.id))
                })
                .collect()
        }
    })
}

/// Recent repos, then the other clones, then the ways to open any other.
fn known_repos(scope: Scope<'_>) -> Result<Vec<Item>> {
    let dirs = &scope.install.dirs;
    let inside = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).take(200)
    };
    let clones = inside(scope.install.config.clone_dir(dirs))
        .flat_map(inside)
        .filter(|folder| folder.join(".git").exists());
    let mut seen = std::collections::HashSet::from([scope.repo.root.clone()]);
    let recent =
        scope.store.recent_repos()?.into_iter().map(|key| PathBuf::from(scope.repo.moved_to(&key).home()));
    let folders = recent.chain(clones);
    let item = |folder: PathBuf| {
        let parent = dirs.abbreviate(folder.parent().unwrap_or(&folder));
        Item::new(
            folder.file_name().unwrap_or_default().to_string_lossy(),
            parent,
            format!("/repos {}", folder.display()),
        )
    };
    let mut items: Vec<Item> =
        folders.filter(|folder| folder.is_dir() && seen.insert(folder.clone())).map(item).collect();
    items.push(Item::new("This folder", dirs.abbreviate(&scope.repo.root), ""));
    items.push(Item::new("Your GitHub repos", "", "/repos github"));
    Ok(items)
}

pub(crate) fn brief(workspace: &Workspace) -> Result<Vec<Item>> {
    let here = workspace.repo.home();
    let item = |concern: brief::Concern| {
        let command = match concern.kind {
            Kind::Inbox => format!("/inbox {}", concern.id),
            Kind::Scheduled if concern.can_open => format!("/inbox {}", concern.id),
            Kind::Scheduled => "/schedule".to_owned(),
            _ if concern.repo != here => format!("/repos {}", concern.repo),
            Kind::Unknown => format!("/recover {}", concern.id),
            Kind::FailedChecks => "/checks".to_owned(),
            Kind::Unpushed => "push".to_owned(),
            Kind::Branches => "/branch".to_owned(),
            Kind::Memory => "/memory".to_owned(),
        };
        Item::new(concern.line(), "", command)
    };
    Ok(brief::gather(workspace)?.into_iter().map(item).collect())
}

fn schedules(workspace: &Workspace) -> Result<Vec<Item>> {
    let (store, here) = (&workspace.store, workspace.repo.home());
    let mut schedules = store.schedules()?;
    schedules.retain(|found| found.plan.job.is_some() || found.plan.repo == here);
    let mut items = Vec::new();
    for found in &schedules {
        let last = store
            .occurrences(Some(&found.id))?
            .pop()
            .map(|last| schedule::progress(&last, store))
            .transpose()?;
        items.push(Item::new(found.plan.title(), &found.plan.cron, format!("/schedule remove {}", found.id)));
        if let Some(open) = last.filter(|last| !matches!(last, Progress::Over(..))) {
            items.push(Item::new(
                "  Stop its run",
                open.name().replace('_', " "),
                format!("/schedule stop {}", found.id),
            ));
        }
    }
    let times = [
        ("each morning", "0 8 * * *"),
        ("on weekdays", "0 8 * * 1-5"),
        ("each night", "0 3 * * *"),
        ("each Monday", "0 8 * * 1"),
    ];
    items.extend(
        times.map(|(when, cron)| Item::new(format!("New, {when}"), cron, format!("/schedule {cron}"))),
    );
    let off = Job::ALL.into_iter().filter(|job| schedules.iter().all(|found| found.plan.job != Some(*job)));
    items.extend(
        off.map(|job| Item::new(format!("Turn on {}", job.name()), "", format!("/schedule {}", job.name()))),
    );
    Ok(items)
}

/// The cards that wait in other sessions.
fn inbox(current: &Session) -> Result<Vec<Item>> {
    let Workspace { repo, store, .. } = &*current.workspace;
    let mut items = Vec::new();
    for waiting in store.waiting_asks()?.into_iter().filter(|waiting| waiting.session != current.id()) {
        let Some((_, ask)) = store.ask(&waiting.id)? else { continue };
        let detail = format!("{}, {}", repo.moved_to(&waiting.repo).name(), text::ago(waiting.time));
        items.push(Item::new(ask.card.gist(), detail, format!("/inbox {}", ask.id)));
    }
    Ok(items)
}
