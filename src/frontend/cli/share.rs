//! `share`: opening thumb on a GitHub link that was shared to Termux.

use super::args::{ShareSubcommand, StartArgs};
use super::interactive;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::clients::github::GitHub;
use crate::frontend::output;
use crate::system::phone::{self, relaunch};
use std::io::{BufRead, IsTerminal, Read};

const MARK: &str = "Written by `thumb share install`. `thumb share remove` deletes it.";

pub(super) fn run(command: ShareSubcommand) -> Result<u8> {
    let dirs = Dirs::from_env()?;
    let hook = phone::link_hook(&dirs);
    let line = || Ok::<_, Error>(format!("{} \"$1\"", relaunch::command(&["share", "open", "--"])?));
    // One that the user has added to is theirs.
    let is_ours = std::fs::read_to_string(&hook)
        .is_ok_and(|script| script.contains(MARK) && script.lines().count() == 3)
        && !hook.is_symlink();
    let is_theirs = hook.symlink_metadata().is_ok() && !is_ours;
    let name = dirs.abbreviate(&hook);
    match command {
        ShareSubcommand::Open { url } => return open(url.trim(), &dirs),
        ShareSubcommand::Install if is_theirs => {
            return Err(Error::failed(format!("You have a {name} of your own, and it was left as it is."))
                .hint(format!("To hand GitHub links to thumb, add this line to it:\ncase $1 in https://github.com/*) {}; exit;; esac", line()?)));
        }
        ShareSubcommand::Remove if is_theirs => {
            return Err(
                Error::failed(format!("{name} is your own, and was left as it is.")).hint("Edit it by hand.")
            );
        }
        ShareSubcommand::Install => {
            relaunch::write_script(&hook, MARK, &line()?)?;
            output::out(&format!(
                "Wrote {name}. Share a GitHub repo, issue or pull request to Termux to open it."
            ));
        }
        ShareSubcommand::Remove if is_ours => {
            std::fs::remove_file(&hook).map_err(|error| Error::io("delete", &hook, &error))?;
            output::out(&format!("Removed {name}."));
        }
        ShareSubcommand::Remove => output::out(&format!("There is no {name}.")),
    }
    Ok(0)
}

fn open(url: &str, dirs: &Dirs) -> Result<u8> {
    let github = GitHub::from_env(dirs)?;
    let opened = if github.serves(url) && github.repo_name(url).is_some() {
        interactive::run(Some(url), None, &StartArgs::default())
    } else {
        Err(Error::usage("That is not a link to a GitHub repo, issue or pull request."))
    };
    match opened {
        // Termux closes this terminal when the hook ends, and the error with it.
        Err(error) if std::io::stdin().is_terminal() => {
            output::err(&format!("thumb: {error}\nPress Enter to close."));
            let _ = std::io::stdin().lock().take(1000).read_line(&mut String::new());
            Ok(1)
        }
        other => other,
    }
}
