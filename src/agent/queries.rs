//! Answers to questions that change nothing.

use super::{Agent, Answer, Item, Listing, Query, Situation, Update, size};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::status::{self, Head, Standing};
use crate::clients::git::{history, pairs, walk};
use crate::system::attach;
use crate::system::phone::Capability;
use crate::tools::Scope;
use crate::tools::git::{branch_names, look};
use crate::tools::github::looks;
use crate::tools::review::DiffScope;
use crate::types::event::Event;
use crate::types::settings::LOCAL;
use std::path::PathBuf;
use std::rc::Rc;
use tokio_util::sync::CancellationToken;

impl Agent {
    pub(super) async fn answer(self: Rc<Self>, query: Query) {
        let never = CancellationToken::new();
        self.emit(self.find(query, self.scope(&never)).await.map_or_else(Update::Problem, Update::Answer));
    }

    async fn find(&self, query: Query, scope: Scope<'_>) -> Result<Answer> {
        let Scope { repo, store, .. } = scope;
        Ok(match query {
            Query::Status => Answer::Text(look::status(repo)?.text),
            Query::Log => Answer::Text(look::log(repo, None, None, &[], false)?.text),
            Query::Context => {
                Answer::Text(self.with_log(|log| size::report(log, &self.endpoint()?, &self.workspace))?)
            }
            Query::Memory => self.memory_pane(None)?,
            Query::Skills => Answer::Skills(self.memory().skills()?),
            Query::Checks => Answer::Checks(looks::checks(scope).await?),
            Query::Discussion => Answer::Discussion(looks::discussion(scope).await?),
            Query::Files => Answer::Files(walk::all_files(repo)),
            Query::Diff(Some(wanted)) => Answer::Diff(wanted, pairs::diffs(&wanted.pairs(repo, store)?)),
            Query::Diff(None) => self.first_diff(scope)?,
            Query::Card(ask) => self.find_card(&ask)?,
            Query::List(listing) => Answer::List(listing, self.list(listing, scope).await?),
        })
    }

    /// With no git, "uncommitted" is the whole folder, so the run's own changes say more.
    fn first_diff(&self, scope: Scope<'_>) -> Result<Answer> {
        let order: &[DiffScope] = if scope.repo.has_git() {
            &[DiffScope::Uncommitted, DiffScope::Outgoing]
        } else {
            &[DiffScope::Run, DiffScope::Uncommitted]
        };
        for wanted in order {
            let changed = wanted.pairs(scope.repo, scope.store)?;
            if !changed.is_empty() {
                return Ok(Answer::Diff(*wanted, pairs::diffs(&changed)));
            }
        }
        Ok(Answer::Diff(order[0], Vec::new()))
    }

    async fn list(&self, listing: Listing, scope: Scope<'_>) -> Result<Vec<Item>> {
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
            Listing::Models if self.choice().provider() == LOCAL => {
                return Err(Error::failed("An on-device model is named, not listed.")
                    .hint("Say `/model FILE.gguf` or `/model owner/repo:QUANT`."));
            }
            Listing::Models => {
                self.unlock_key(scope.launcher.cancel).await?;
                let client = self.hosted_client()?;
                let item = |id: String| {
                    Item::new(
                        &id,
                        if id == client.endpoint.model { "current" } else { "" },
                        format!("/model {id}"),
                    )
                };
                client.models().await?.into_iter().map(item).collect()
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
            Listing::Inbox => self.inbox()?,
            Listing::Brief => self.brief()?,
            Listing::Schedules => self.schedules()?,
            Listing::Repos => known_repos(scope)?,
            Listing::GitHubRepos => {
                let repos = scope.install.github.api(scope.launcher).await?.repos().await?;
                repos
                    .iter()
                    .map(|repo| &repo.full_name)
                    .map(|name| Item::new(name, "", format!("/repos {name}")))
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

    /// Tells a front end that shows it where the repo stands. A known count of changed files saves a scan.
    pub(super) fn report_situation(&self, changed_files: Option<usize>) -> Result<()> {
        if self.is_watched() {
            self.emit(Update::Answer(Answer::Standing(self.situation(changed_files)?)));
            self.report_inbox()?;
        }
        Ok(())
    }

    fn situation(&self, changed_files: Option<usize>) -> Result<Situation> {
        let (store, key) = (&self.workspace.store, self.workspace.repo.key());
        let memory = self.memory();
        let mut situation = Situation {
            candidates: memory.waiting()?,
            skills: memory.skills()?,
            can_undo: store.undoable_turn(&key)?.is_some(),
            can_redo: store.redoable_turn(&key)?.is_some(),
            unknown_effects: store.unknown_receipts()?.iter().filter(|unknown| unknown.repo == key).count(),
            unfinished_session: self.unfinished_session(&key)?,
            ..Situation::default()
        };
        if let Some(git) = self.workspace.repo.git()? {
            situation.standing = Standing::read(
                &git,
                changed_files.map_or_else(|| status::dirty(&git).map(|files| files.len()), Ok)?,
            )?;
            let url = history::default_remote_url(&git);
            situation.is_on_github =
                url.as_ref().is_some_and(|url| self.workspace.install.github.repo_name(url).is_some());
            situation.has_remote = url.is_some();
            let default =
                history::default_remote(&git).ok().and_then(|remote| history::default_branch(&git, &remote));
            situation.is_on_default_branch =
                default.is_some_and(|default| Some(default.branch) == situation.standing.branch);
        }
        Ok(situation)
    }

    /// Offered only while this session is still empty.
    fn unfinished_session(&self, repo: &str) -> Result<Option<String>> {
        let store = &self.workspace.store;
        let Some(last) = store.last_session(repo)?.filter(|_| self.with_log(|log| log.0.is_empty())) else {
            return Ok(None);
        };
        let was_cut = match store.last_event(&last.id, "run_")? {
            Some(Event::RunEnded { text, .. }) => text.starts_with(crate::types::ending::INTERRUPTED),
            other => other.is_some(),
        };
        Ok(((last.waiting || was_cut) && store.lock(&last.id)?.is_some()).then_some(last.id))
    }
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
