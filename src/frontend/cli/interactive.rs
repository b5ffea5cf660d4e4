//! `thumb [REPO]`: finding or cloning the repo, then handing over to the full-screen UI.

use super::args::{Cli, StartArgs};
use crate::app::cloning;
use crate::app::launch::{LaunchOptions, Opened};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{runtime, text};
use crate::clients::git::clone::RepoSource;
use crate::clients::github;
use crate::frontend::output;
use crate::frontend::tui;
use crate::state::journal::{Journal, SessionChoice};
use crate::state::store::Store;
use crate::state::workspace::Installation;
use crate::system::attach;
use crate::system::process::Launcher;
use clap::CommandFactory;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

pub(super) fn run(repo: Option<&str>, folder: Option<PathBuf>, start: &StartArgs) -> Result<u8> {
    run_with_draft(repo, folder, start, None)
}

/// `draft` is put in the prompt, and not sent.
pub(super) fn run_with_draft(
    repo: Option<&str>,
    folder: Option<PathBuf>,
    start: &StartArgs,
    draft: Option<String>,
) -> Result<u8> {
    if let Some(word) = repo.filter(|word| !word.contains(['/', ':']) && !matches!(*word, "." | ".." | "~")) {
        let command = Cli::command();
        let guess = text::nearest(word, command.get_subcommands().map(clap::Command::get_name));
        let guess = guess.map(|name| format!("Did you mean `thumb {name}`? ")).unwrap_or_default();
        return Err(Error::usage(format!("There is no command `{word}`."))
            .hint(format!("{guess}For a folder, write ./{word}. For a prompt, use `thumb run`.")));
    } else if repo.is_some() && folder.is_some() {
        return Err(Error::usage("Both REPO and -C name a repo.").hint("Give one of them."));
    }
    let install = Installation::load(Dirs::from_env()?, &start.run.choice)?;
    let settings = tui::Settings::load(&install)?;
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        return Err(
            Error::usage("The full-screen UI needs a terminal.").hint("In a script, use `thumb run PROMPT`.")
        );
    }
    let attachments = attach::load_all(&start.attach)?;
    let launch = start.launch(repo.map(|given| locate(given, &install, true)).transpose()?.or(folder));
    let is_new = launch.session == SessionChoice::New;
    let first = is_new.then(|| install.repo(launch.folder.as_deref().unwrap_or(".".as_ref()))).transpose()?;
    let mut greeting = tui::Greeting {
        picks_repo: launch.folder.is_none() && first.as_ref().is_some_and(|repo| !repo.has_git()),
        link: repo.and_then(|given| install.github.link(given)),
        notices: Vec::new(),
        attachments,
        draft,
    };
    let mut input = None;
    let mut open = || open_session(&launch, &install, &mut greeting.notices);
    let (opened, screen) = match first {
        Some(repo) => {
            let mode = launch.mode.unwrap_or(install.config.mode);
            let (opened, screen) = tui::startup::wait(settings, repo.name(), mode, &mut input, open)?;
            (opened, Some(screen))
        }
        None => (open()?, None),
    };
    tui::run(opened, greeting, screen, input)
}

fn open_session(launch: &LaunchOptions, install: &Installation, notices: &mut Vec<String>) -> Result<Opened> {
    let (store, notice) = Store::open(&install.dirs)?;
    notices.extend(notice);
    // The rest of a long session replaces the transcript when it arrives, and would take notices with it.
    let read = if notices.is_empty() { Journal::choose_tail } else { Journal::choose };
    let opened = launch.clone().open_by(read, install.clone(), store)?;
    // A notification has told the user that opening thumb is enough.
    let store = &opened.workspace.store;
    let key = opened.workspace.repo.key();
    if let Some(session) = store.decided_session(&key)?.filter(|_| launch.session == SessionChoice::New)
        && let Some(journal) = Journal::try_open(store, &session, &key)?
    {
        return launch.clone().resume(install.clone(), opened.workspace.store, journal);
    }
    Ok(opened)
}

/// The folder for what the user typed, cloned first if need be. `may_ask` is for a missing GitHub token.
fn locate(given: &str, install: &Installation, may_ask: bool) -> Result<PathBuf> {
    let clone_dir = install.config.clone_dir(&install.dirs);
    let (url, folder) = match RepoSource::parse(given, &clone_dir, &install.dirs, &install.github)? {
        RepoSource::Remote { url, folder } if !folder.exists() => (url, folder),
        RepoSource::Folder(folder) | RepoSource::Remote { folder, .. } => return Ok(folder),
    };
    output::err(&format!("Cloning {url} into {}", install.dirs.abbreviate(&folder)));
    let width = crossterm::terminal::size().map_or(40, |(columns, _)| usize::from(columns)).saturating_sub(2);
    let progress = |line: String| drop(write!(std::io::stderr(), "\r\x1b[K{}", text::headline(&line, width)));
    let cancel = CancellationToken::new();
    let launcher = Launcher { hidden: &install.hidden, receipt: None, cancel: &cancel, progress: &progress };
    let cloned = runtime::new()?.block_on(async {
        let warn = |error: Error| output::err(&error.to_string());
        let mut cloning = std::pin::pin!(cloning::fetch(&url, &folder, install, launcher, warn));
        tokio::select! {
            cloned = &mut cloning => cloned,
            _ = tokio::signal::ctrl_c() => {
                cancel.cancel();
                cloning.await
            }
        }
    });
    progress(String::new());
    match cloned {
        Err(failed) if may_ask && cloning::lacks_token(&url, &failed, install) => {
            output::err("That repo is private, or does not exist.");
            super::login::login(github::NAME, false)?;
            locate(given, install, false)
        }
        cloned => Ok(cloned.map(|()| folder)?),
    }
}
