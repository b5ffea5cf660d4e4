//! Deciding what gets the real terminal: `/shell`, `/edit`, and a `!` command that is of no use without it.

use super::app::App;
use super::browse;
use super::handover::{Program, Return};
use super::outbox::UiEffect;
use super::panes::Pane;
use super::panes::viewer::Viewer;
use crate::app::protocol::Op;
use crate::app::source;
use crate::base::text::is_among;
use crate::state::policy::{intent, shell};
use crate::types::command::UiCommand;

const FULL_SCREEN: &str = "vi vim nvim view vimdiff nano pico micro emacs hx kak joe mcedit less more most man \
    top htop btop watch tmux screen mc ranger nnn lf ncdu fzf tig lazygit gitui passwd $EDITOR $VISUAL";
/// With no arguments, these wait at a prompt.
const PROMPTING: &str = "bash sh zsh fish python python3 ipython node irb lua sqlite3 psql mysql fg";

pub(super) fn needs_terminal(line: &str) -> bool {
    let is_interactive = |words: &Vec<String>| {
        let has = |flags: &str| words[1..].iter().any(|word| is_among(flags, word));
        match (words[0].as_str(), words.get(1).map(String::as_str)) {
            ("git", Some("add" | "checkout" | "restore" | "reset" | "stash")) => {
                has("-p --patch -i --interactive")
            }
            ("git", Some("rebase")) => has("-i --interactive"),
            ("git", Some("mergetool" | "difftool")) => true,
            ("ssh", Some(_)) => words.len() == 2,
            (program, _) => is_among(FULL_SCREEN, program) && !has("--version --help -b -bn1 -es --batch ls"),
        }
    };
    // A command that is joined to others is run as usual, so that it keeps its card, its output and its undo.
    let commands = shell::all_commands(line);
    let mut programs = commands.iter().filter_map(|words| words.first()).filter(|program| *program != "cd");
    let (Some(program), None) = (programs.next(), programs.next()) else { return false };
    // Only its first word: `find . -name vi` names no editor.
    let is_first = |words: &Vec<String>| program.rsplit('/').next() == Some(&words[0]);
    is_among(PROMPTING, line)
        || intent::invocations(line, &|_| None).iter().any(|words| is_first(words) && is_interactive(words))
}

pub(super) fn open(app: &mut App, line: String) {
    let program = match line.as_str() {
        "" | "fg" if !app.repo.paused.is_empty() => Program::Paused,
        "" | "fg" => Program::Shell,
        _ if needs_terminal(&line) => Program::Command(line),
        _ => {
            app.session
                .transcript
                .note("What it prints stays in the terminal. Start it with ! to read it here.");
            Program::Command(line)
        }
    };
    app.outbox.push(UiEffect::HandOver(program));
}

/// With no place given, the file that is open.
pub(super) fn edit(app: &mut App, place: &str) {
    let open = app.overlay.pane::<Viewer>().filter(|_| place.is_empty()).map(|viewer| viewer.place());
    let (path, line) = source::split_place(open.as_deref().unwrap_or(place));
    if path.is_empty() {
        return browse::files(app, "", UiCommand::Edit);
    }
    app.outbox.push(UiEffect::HandOver(Program::Editor { path: path.into(), line }));
}

pub(super) fn returned(app: &mut App, name: &str, how: Return) {
    let news = match how {
        Return::Exited(0) => None,
        Return::Exited(code) => Some(format!("{name} ended with exit {code}.")),
        Return::Signalled(signal) => Some(format!("{name} was killed by signal {signal}.")),
        Return::Paused => Some(format!("{name} is paused. Say /shell to go back to it.")),
    };
    app.controls.is_quit_warned = false;
    app.repo.files = None;
    app.outbox.send(Op::Refresh);
    if let Some(refresh) = app.front().files_changed() {
        refresh.run(app);
    }
    match news {
        Some(news) if !app.shows_transcript() => app.flash(&news),
        news => app.session.transcript.note(&news.unwrap_or_else(|| format!("Back from {name}."))),
    }
    app.session.transcript.scroller().go_to_end();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_needs_a_terminal_gets_one() {
        for line in ["vim", "/usr/bin/vim a.rs", "cd src && nano a", "git add -p", "python3", "$EDITOR a"] {
            assert!(needs_terminal(line), "{line}");
        }
        for line in [
            "echo vim",
            "vim --version",
            "python3 a.py",
            "git add .",
            "find . -name vi",
            "echo a | sh",
            "rm -r build; git log | less",
            "echo 'a; vim'",
        ] {
            assert!(!needs_terminal(line), "{line}");
        }
    }
}
