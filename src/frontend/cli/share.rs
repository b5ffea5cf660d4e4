//! `share`: opening thumb on a GitHub link that was shared to Termux.

use super::args::{ShareCommand, StartArgs};
use super::interactive;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::clients::github::GitHub;
use crate::frontend::output;
use crate::system::phone::{self, entry};
use std::io::{BufRead, IsTerminal, Read};

const MARK: &str = "Written by `thumb share install`. `thumb share remove` deletes it.";

pub(super) fn run(command: ShareCommand) -> Result<u8> {
    let dirs = Dirs::from_env()?;
    let hook = phone::link_hook(&dirs);
    let line = || Ok::<_, Error>(format!("{} \"$1\"", entry::command(&["share", "open", "--"])?));
    // One that the user has added to is theirs.
    let is_ours = std::fs::read_to_string(&hook)
        .is_ok_and(|script| script.contains(MARK) && script.lines().count() == 3)
        && !hook.is_symlink();
    let is_theirs = hook.symlink_metadata().is_ok() && !is_ours;
    let name = dirs.abbreviate(&hook);
    match command {
        ShareCommand::Open { url } => return open(url.trim(), &dirs),
        ShareCommand::Install if is_theirs => {
            return Err(Error::failed(format!("You have a {name} of your own, and it was left as it is."))
                .hint(format!("To hand GitHub links to thumb, add this line to it:\ncase $1 in https://github.com/*) {}; exit;; esac", line()?)));
        }
        ShareCommand::Remove if is_theirs => {
            return Err(
                Error::failed(format!("{name} is your own, and was left as it is.")).hint("Edit it by hand.")
            );
        }
        ShareCommand::Install => {
            entry::write_script(&hook, MARK, &line()?)?;
            output::out(&format!(
                "Wrote {name}. Share a GitHub repo, issue or pull request to Termux to open it."
            ));
        }
        ShareCommand::Remove if is_ours => {
            std::fs::remove_file(&hook).map_err(|error| Error::io("delete", &hook, &error))?;
            output::out(&format!("Removed {name}."));
        }
        ShareCommand::Remove => output::out(&format!("There is no {name}.")),
    }
    Ok(0)
}

fn open(url: &str, dirs: &Dirs) -> Result<u8> {
    let github = GitHub::from_env(dirs)?;
    let opened = match github.serves(url) && github.repo_name(url).is_some() {
        true => interactive::run(Some(url), None, &StartArgs::default()),
        false => Err(Error::usage("That is not a link to a GitHub repo, issue or pull request.")),
    };
    // Termux closes this terminal when the hook ends, and the error with it.
    opened.or_else(|error| {
        if !std::io::stdin().is_terminal() {
            return Err(error);
        }
        output::err(&format!("thumb: {error}\nPress Enter to close."));
        let _ = std::io::stdin().lock().take(1000).read_line(&mut String::new());
        Ok(1)
    })
}
