//! `share`: opening thumb on a link, a file or text that was shared to Termux.

use super::args::{ShareSubcommand, StartArgs};
use super::interactive;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::github::GitHub;
use crate::frontend::output;
use crate::system::phone::{self, relaunch};
use crate::types::content::is_binary;
use std::io::{BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};

const MARK: &str = "Written by `thumb share install`. `thumb share remove` deletes it.";
/// A longer text is an attachment.
const MAX_DRAFT_BYTES: u64 = 2000;

/// A script that Termux runs on what is shared to it.
struct Hook {
    path: PathBuf,
    name: String,
    /// thumb's subcommand of `share`.
    action: &'static str,
}

impl Hook {
    fn line(&self) -> Result<String> {
        Ok(format!("{} \"$1\"", relaunch::command(&["share", self.action, "--"])?))
    }

    /// One that the user has added to is theirs.
    fn is_theirs(&self) -> bool {
        let is_ours = std::fs::read_to_string(&self.path)
            .is_ok_and(|script| script.contains(MARK) && script.lines().count() == 3)
            && !self.path.is_symlink();
        self.path.symlink_metadata().is_ok() && !is_ours
    }

    /// `how` tells the user how to use it, and `addition` is for a hook of their own.
    fn install(&self, how: &str, addition: &str) -> Result<()> {
        if self.is_theirs() {
            return Err(Error::failed(format!(
                "You have a {} of your own, and it was left as it is.",
                self.name
            ))
            .hint(addition));
        }
        relaunch::write_script(&self.path, MARK, &self.line()?)?;
        output::out(&format!("Wrote {}. {how}", self.name));
        Ok(())
    }

    fn remove(&self) -> Result<()> {
        let Self { path, name, .. } = self;
        if self.is_theirs() {
            return Err(
                Error::failed(format!("{name} is your own, and was left as it is.")).hint("Edit it by hand.")
            );
        } else if path.exists() {
            std::fs::remove_file(path).map_err(|error| Error::io("delete", path, &error))?;
            output::out(&format!("Removed {name}."));
        } else {
            output::out(&format!("There is no {name}."));
        }
        Ok(())
    }
}

pub(super) fn run(command: ShareSubcommand) -> Result<u8> {
    let dirs = Dirs::from_env()?;
    let hook = |path: PathBuf, action| Hook { name: dirs.abbreviate(&path), path, action };
    let links = hook(phone::link_hook(&dirs), "open");
    let files = hook(links.path.with_file_name("termux-file-editor"), "file");
    let [for_links, for_files] = match command {
        ShareSubcommand::Open { url } => return keep_error_on_screen(open_link(url.trim(), &dirs)),
        ShareSubcommand::File { path } => return keep_error_on_screen(open_file(&path)),
        ShareSubcommand::Install => [
            links.install(
                "Share a GitHub repo, issue or pull request to Termux to open it.",
                &format!(
                    "To hand GitHub links to thumb, add this line to it:\ncase $1 in https://github.com/*) {}; exit;; esac",
                    links.line()?
                ),
            ),
            files.install(
                "Share a file or text to Termux, and tap Edit.",
                &format!("To hand files and text to thumb, have it run:\n{}", files.line()?),
            ),
        ],
        ShareSubcommand::Remove => [links.remove(), files.remove()],
    };
    // Many have that hook open their editor, which is no reason to fail.
    match for_files {
        Err(error) if files.is_theirs() => output::err(&error.to_string()),
        other => other?,
    }
    for_links.map(|()| 0)
}

fn open_link(url: &str, dirs: &Dirs) -> Result<u8> {
    let github = GitHub::from_env(dirs)?;
    if github.serves(url) && github.repo_name(url).is_some() {
        interactive::run(Some(url), None, &StartArgs::default())
    } else if std::io::stdin().is_terminal() {
        interactive::run_with_draft(None, None, &StartArgs::default(), Some(url.to_owned()))
    } else {
        Err(Error::usage("That is not a link to a GitHub repo, issue or pull request."))
    }
}

/// Termux saves shared text as a file too, named by its subject with `.txt`, or as the user types.
fn open_file(path: &Path) -> Result<u8> {
    let mut start = StartArgs::default();
    let may_be_text = path.extension().is_none_or(|extension| extension == "txt");
    let short = files::read_optional(path, MAX_DRAFT_BYTES).ok().flatten().filter(|_| may_be_text);
    let decoded = short.as_deref().map(text::decode);
    let draft = decoded.filter(|decoded| !decoded.is_lossy && !is_binary(decoded.text.as_bytes()));
    let draft = draft.map(|decoded| decoded.text.trim().to_owned());
    if draft.is_none() {
        start.attach.push(path.to_owned());
    }
    interactive::run_with_draft(None, None, &start, draft)
}

/// Termux closes this terminal when the hook ends, and the error with it.
fn keep_error_on_screen(opened: Result<u8>) -> Result<u8> {
    match opened {
        Err(error) if std::io::stdin().is_terminal() => {
            output::err(&format!("thumb: {error}\nPress Enter to close."));
            let _ = std::io::stdin().lock().take(1000).read_line(&mut String::new());
            Ok(1)
        }
        other => other,
    }
}
