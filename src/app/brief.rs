//! What needs attention, and where a session stood, from the disk alone.

use crate::base::error::Result;
use crate::base::{clock, secrets, text};
use crate::clients::git::Reader;
use crate::clients::git::{Repo, history};
use crate::state::memory::Memory;
use crate::state::schedule::{self, Progress, queue, worktree};
use crate::state::store::{ParcelState, Store};
use crate::state::workspace::Workspace;
use crate::tools::todo::{TodoState, todo_list};
use crate::types::event::{Event, Status};
use crate::types::log::Log;
use crate::types::schedule::QUEUE;
use serde::Serialize;
use std::collections::{BTreeSet, HashSet};

const RECENT_REPOS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ConcernKind {
    Inbox,
    Unknown,
    FailedChecks,
    Handoff,
    Queued,
    Scheduled,
    Unpushed,
    Branches,
    Memory,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Concern {
    /// It changes when there is something new to say.
    pub(crate) id: String,
    pub(crate) kind: ConcernKind,
    pub(crate) repo: String,
    pub(crate) text: String,
    /// The command that deals with it.
    pub(crate) next: String,
    /// `id` is that of a scheduled run whose session can be opened.
    #[serde(skip)]
    pub(crate) can_open: bool,
}

impl Concern {
    fn new(kind: ConcernKind, id: &str, repo: &str, text: &str, next: impl Into<String>) -> Self {
        let text = secrets::scan::mask(text);
        Self { id: id.to_owned(), kind, repo: repo.to_owned(), text, next: next.into(), can_open: false }
    }

    pub(crate) fn line(&self) -> String {
        format!("{}: {}", self.repo.rsplit('/').next().unwrap_or_default(), self.text)
    }
}

/// The open repo, then those with the latest sessions.
pub(crate) fn recent_repos(workspace: &Workspace) -> Result<Vec<Repo>> {
    let mut seen = HashSet::new();
    let keys = [workspace.repo.key()].into_iter().chain(workspace.store.recent_repos()?);
    let repos = keys.map(|key| workspace.repo.moved_to(workspace.repo.moved_to(&key).home()));
    Ok(repos.filter(|repo| repo.root.is_dir() && seen.insert(repo.key())).take(RECENT_REPOS).collect())
}

/// The most pressing first.
pub(crate) fn gather(workspace: &Workspace) -> Result<Vec<Concern>> {
    let store = &workspace.store;
    let mut found = [
        cards(store)?,
        unknown_outcomes(store)?,
        overdue_schedules(store)?,
        scheduled_runs(workspace)?,
        queued_tasks(store)?,
        queue_results(store)?,
    ]
    .concat();
    for repo in recent_repos(workspace)? {
        found.extend(in_repo(&repo, workspace)?);
    }
    for concern in &mut found {
        concern.repo = workspace.repo.moved_to(&concern.repo).home();
    }
    found.sort_by_key(|concern| concern.kind);
    Ok(found)
}

fn cards(store: &Store) -> Result<Vec<Concern>> {
    let mut found = Vec::new();
    for waiting in store.waiting_asks()? {
        let gist = store.ask(&waiting.id)?.map_or(waiting.title, |(_, ask)| ask.card.gist());
        let text = format!("waits for you: {gist}");
        let next = format!("thumb inbox {}", waiting.id);
        found.push(Concern::new(ConcernKind::Inbox, &waiting.id, &waiting.repo, &text, next));
    }
    Ok(found)
}

fn unknown_outcomes(store: &Store) -> Result<Vec<Concern>> {
    let mut unknowns = store.unknown_receipts()?;
    for open in store.open_receipts()? {
        // Nobody has its session, so it was cut off.
        if !store.is_locked(&open.session)? {
            unknowns.push(open);
        }
    }
    let concerns = unknowns.iter().map(|unknown| {
        let text = format!("outcome unknown: {}", unknown.title);
        Concern::new(ConcernKind::Unknown, &unknown.id, &unknown.repo, &text, "thumb recover")
    });
    Ok(concerns.collect())
}

fn overdue_schedules(store: &Store) -> Result<Vec<Concern>> {
    let mut found = Vec::new();
    for late in store.schedules()?.iter().filter(|late| late.plan.job.is_none()) {
        let Some(due) = late.overdue() else { continue };
        let id = format!("{}-{due}", late.id);
        let text =
            format!("a schedule has not run since it was due {}: {}", text::ago(due), late.plan.title());
        found.push(Concern::new(ConcernKind::Scheduled, &id, &late.plan.repo, &text, "thumb schedule list"));
    }
    Ok(found)
}

/// Those that are paused or left files, and each schedule's last while it is recent.
fn scheduled_runs(workspace: &Workspace) -> Result<Vec<Concern>> {
    let store = &workspace.store;
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for run in store
        .occurrences(None)?
        .into_iter()
        .rev()
        .filter(|run| run.plan.job.is_none() && run.schedule != QUEUE)
    {
        let is_recent = seen.insert(run.schedule.clone()) && clock::now() - run.time < queue::RESULT_SECONDS;
        let folder = run.branch.as_ref().map(|_| worktree::folder(&run, &workspace.install.dirs));
        let changed = folder
            .and_then(|folder| workspace.repo.moved_to(folder).git().ok()??.dirty().ok())
            .map_or(0, |files| files.len());
        let left = match changed {
            0 => String::new(),
            _ => format!(", {} to review", text::count(changed, "file")),
        };
        let text = match schedule::progress(&run, store)? {
            Progress::Paused => format!("scheduled run paused: {}", run.plan.title()),
            Progress::Over(status, said) if is_recent || changed > 0 => {
                format!("scheduled run {}{left}: {}", status.name(), text::one_line(&said, 300))
            }
            _ => continue,
        };
        let can_open = run.branch.is_some() && store.session(&run.id)?.is_some();
        let next =
            if can_open { format!("thumb --session {}", run.id) } else { "thumb schedule list".to_owned() };
        let concern = Concern::new(ConcernKind::Scheduled, &run.id, &run.plan.repo, &text, next);
        found.push(Concern { can_open, ..concern });
    }
    Ok(found)
}

fn queued_tasks(store: &Store) -> Result<Vec<Concern>> {
    let waiting = queue::list(store)?.into_iter().filter(|task| task.state == "queued");
    let concern = |task: queue::QueuedTask| {
        let text = format!("queued: {}", text::headline(&task.prompt, 60));
        Concern::new(
            ConcernKind::Queued,
            &format!("{}-queued", task.id),
            &task.repo,
            &text,
            "thumb queue run",
        )
    };
    Ok(waiting.map(concern).collect())
}

fn queue_results(store: &Store) -> Result<Vec<Concern>> {
    let mut found = Vec::new();
    for task in queue::results(store)? {
        let title = text::headline(&task.prompt, 60);
        let text = format!("queued task {}: {title}: {}", task.state, text::one_line(&task.text, 300));
        let can_open = store.session(&task.id)?.is_some();
        let next = if can_open {
            format!("thumb --session {}", task.id)
        } else {
            "thumb queue list --all".to_owned()
        };
        found.push(Concern {
            can_open,
            ..Concern::new(ConcernKind::Scheduled, &task.id, &task.repo, &text, next)
        });
    }
    Ok(found)
}

fn in_repo(repo: &Repo, workspace: &Workspace) -> Result<Vec<Concern>> {
    let store = &workspace.store;
    let key = repo.key();
    let place = workspace.install.dirs.abbreviate(&repo.root);
    let mut found = Vec::new();
    let mut add = |kind, state: &str, text: &str, next: String| {
        let id = text::digest(&[key.as_bytes(), state.as_bytes()]);
        found.push(Concern::new(kind, &id[..8], &key, text, next));
    };
    if let waiting @ 1.. = Memory::new(&workspace.install, repo, store).waiting()? {
        let text = format!("{} to review", text::count(waiting, "memory candidate"));
        add(ConcernKind::Memory, &text, &text, format!("thumb memory -C {place}"));
    }
    for parcel in store.parcels(&key)?.iter().filter(|parcel| parcel.state == ParcelState::Waiting) {
        let text = "a handoff from another machine is waiting";
        add(ConcernKind::Handoff, &parcel.tip, text, format!("thumb handoff receive -C {place}"));
    }
    // A repo that cannot be read says so when it is opened.
    let Some(git) = repo.git().ok().flatten() else { return Ok(found) };
    for [reference, tip, names] in store.failed_checks(&key)? {
        if git.reference(&reference).is_some_and(|now| now.to_string() == tip) {
            let text = format!("checks failed on {}: {names}", reference.trim_start_matches("refs/remotes/"));
            add(
                ConcernKind::FailedChecks,
                &format!("{tip} {names}"),
                &text,
                format!("thumb run /fix -C {place}"),
            );
        }
    }
    let unmerged = unmerged_branches(&git).unwrap_or_default();
    if !unmerged.is_empty() {
        let text = format!("neither merged nor pushed: {}", text::some_of(&unmerged, 2));
        add(ConcernKind::Branches, &unmerged.join(" "), &text, format!("git -C {place} branch --no-merged"));
    }
    if let Ok(head) = git.head()
        && let Ok((ahead @ 1.., _)) = history::ahead_behind(&git, &head)
    {
        let text = format!("{} to push on {}", text::count(ahead, "commit"), head.label());
        add(
            ConcernKind::Unpushed,
            &format!("{:?}", head.commit),
            &text,
            format!("thumb run push -C {place}"),
        );
    }
    Ok(found)
}

/// Tasks' and scheduled runs' branches whose commits are nowhere else.
fn unmerged_branches(git: &Reader) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let branches = git.references("refs/heads/thumb/")?;
    if !branches.is_empty() {
        let mut elsewhere = history::tips(git, "refs/remotes/")?;
        elsewhere.extend(git.head()?.commit);
        for (name, tip) in branches.into_iter().take(50) {
            if !git.walk(tip, &elsewhere, 1)?.is_empty() {
                names.push(name.trim_start_matches("refs/heads/").to_owned());
            }
        }
    }
    Ok(names)
}

/// A few lines on where a session stood, if it has had a task.
pub(crate) fn recap(log: Log<'_>) -> Option<String> {
    let task = text::headline(log.latest_prompts().next()?, 60);
    let mut state = "was cut off".to_owned();
    let mut changed = BTreeSet::new();
    let mut todos = None;
    // What the user did by hand afterwards says nothing of how the task ended.
    let mut is_by_hand = false;
    let mut earlier_state = state.clone();
    let mut is_starting = false;
    for event in log.since(|event| matches!(event, Event::Prompt { .. })).iter() {
        match event {
            Event::Phrase { .. } if is_starting => {
                is_by_hand = true;
                state.clone_from(&earlier_state);
            }
            Event::Step => is_by_hand = false,
            Event::Result(result) if result.output.undo.as_ref().is_some_and(|undo| undo.is_undone) => {
                changed.retain(|path: &&String| {
                    result.output.changes.iter().all(|undone| undone.path != **path)
                });
            }
            Event::RunEnded { .. } if is_by_hand => state.clone_from(&earlier_state),
            Event::Result(result) => changed.extend(result.output.changes.iter().map(|change| &change.path)),
            Event::Reply(reply) => todos = reply.calls().filter_map(todo_list).last().or(todos),
            Event::RunStarted { .. } => {
                earlier_state = std::mem::replace(&mut state, "was cut off".to_owned())
            }
            Event::RunEnded { status: Status::Done, .. } => {
                state = "finished".to_owned();
                todos = None;
            }
            Event::RunEnded { status: Status::Cancelled, .. } => state = "was stopped".to_owned(),
            Event::RunEnded { text, .. } => {
                let cause = text.lines().flat_map(|line| line.split(". ")).next().unwrap_or_default();
                state = format!("ended: {}", text::headline(cause, 90).trim_end_matches('.'));
            }
            _ => {}
        }
        is_starting = matches!(event, Event::RunStarted { .. });
    }
    if let Some(ask) = log.waiting() {
        state = format!("waits for you: {}", text::headline(&ask.card.gist(), 60));
    }
    let mut recap = format!("Last task: {task}\nIt {state}.");
    if !changed.is_empty() {
        recap += &format!("\nChanged: {}", text::some_of(&Vec::from_iter(changed), 3));
    }
    if let Some(next) = todos.into_iter().flatten().find(|item| item.state == TodoState::Open) {
        recap += &format!("\nNext: {}", text::headline(&next.text, 60));
    }
    Some(recap)
}
