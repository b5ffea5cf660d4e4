//! Which session an `Opening` means, where it works, and what it does first.

use super::folders::Folders;
use super::relocation::Destination;
use crate::agent::session::Session;
use crate::agent::task::Task;
use crate::app::protocol::Opening;
use crate::app::{fork, tasks};
use crate::base::error::Result;
use crate::clients::git::clone::RepoSource;
use crate::state::journal::SessionChoice;
use crate::state::workspace::Workspace;
use std::rc::Rc;

pub(super) struct Target {
    pub(super) workspace: Rc<Workspace>,
    pub(super) session: SessionChoice,
    /// To put in the composer.
    pub(super) draft: String,
    pub(super) first_step: Option<FirstStep>,
}

pub(super) enum FirstStep {
    Run(Task),
    Move(Destination),
}

impl Target {
    pub(super) fn of(opening: Opening, current: &Session, folders: &mut Folders) -> Result<Self> {
        let Workspace { install, repo, store } = &*current.workspace;
        let in_folder =
            |workspace, session| Self { workspace, session, draft: String::new(), first_step: None };
        let forked = |fork: fork::Fork| Self {
            draft: fork.prompt.unwrap_or_default(),
            ..in_folder(current.workspace.clone(), SessionChoice::Named(fork.session))
        };
        // A worktree belongs to the task that it was made for.
        let mut new_at_home = || Ok(in_folder(folders.open(repo.home().as_ref())?, SessionChoice::New));
        let moving = |target, destination| Self { first_step: Some(FirstStep::Move(destination)), ..target };
        match opening {
            Opening::New => new_at_home(),
            Opening::Handoff(place) => Ok(moving(new_at_home()?, Destination::Handoff(place))),
            Opening::Named(id) => {
                let folder = tasks::find(store, &id)?.repo;
                Ok(in_folder(folders.open(folder.as_ref())?, SessionChoice::Named(id)))
            }
            Opening::Fork(before) => Ok(forked(fork::fork(store, &current.id(), before)?)),
            Opening::Rewind(before) => {
                let (fork, task) = fork::rewind(store, &current.id(), before)?;
                Ok(Self { first_step: Some(FirstStep::Run(task)), ..forked(fork) })
            }
            Opening::InRepo(given) => {
                let clone_dir = install.config.clone_dir(&install.dirs);
                let target = match RepoSource::parse(&given, &clone_dir, &install.dirs, &install.github)? {
                    RepoSource::Remote { url, folder } if !folder.exists() => {
                        moving(new_at_home()?, Destination::Clone { url, folder })
                    }
                    RepoSource::Folder(folder) | RepoSource::Remote { folder, .. } => {
                        in_folder(folders.open(&folder)?, SessionChoice::New)
                    }
                };
                // What was typed before a repo was picked is meant for that repo.
                let has_begun = current.with_log(|log| !log.0.is_empty());
                let draft = if has_begun { String::new() } else { store.take_draft(&repo.key())? };
                Ok(Self { draft, ..target })
            }
        }
    }
}
