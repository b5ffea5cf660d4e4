//! Lending the terminal to another program, as a shell does: in a process group of its own, in the foreground.
//!
//! The UI's loop goes on meanwhile without drawing, so a run, notifications and signals are still attended to.

use super::input::{self, UiEvent};
use super::terminal;
use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::checkpoints::UserWork;
use crate::state::workspace::Installation;
use crate::system::process;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr, tcsetpgrp};
use std::io::stdin;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::Sender;

/// These take `+LINE` before a file.
const LINE_EDITORS: [&str; 11] =
    ["nano", "micro", "nvim", "vim", "vi", "hx", "emacs", "kak", "joe", "pico", "mcedit"];

pub(super) enum Program {
    Shell,
    Command(String),
    Editor {
        path: PathBuf,
        line: Option<usize>,
    },
    /// The one that Ctrl-Z paused last.
    Paused,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Return {
    Exited(i32),
    Signalled(i32),
    Paused,
}

struct Borrower {
    name: String,
    group: Pid,
    /// The terminal's settings, to put back: the user's while it runs, and its own while it is paused.
    modes: Option<Termios>,
}

pub(super) struct Handover {
    events: Sender<UiEvent>,
    running: Option<Borrower>,
    work: Option<UserWork>,
    paused: Vec<Borrower>,
}

impl Handover {
    pub(super) fn new(events: Sender<UiEvent>) -> Self {
        Self { events, running: None, work: None, paused: Vec::new() }
    }

    pub(super) fn is_away(&self) -> bool {
        self.running.is_some()
    }

    pub(super) fn paused(&self) -> Vec<String> {
        self.paused.iter().map(|paused| paused.name.clone()).collect()
    }

    /// `UiEvent::Returned` follows, for `take_back`.
    pub(super) fn lend(&mut self, program: &Program, root: &Path, install: &Installation) -> Result<()> {
        if self.is_away() {
            return Ok(());
        }
        let resumed = self.paused.pop_if(|_| matches!(program, Program::Paused));
        let (name, mut command) = command_for(program, root, install)?;
        let work = UserWork::begin(root);
        input::pause_keys();
        terminal::give_back();
        let modes = tcgetattr(stdin()).ok();
        let (name, group) = match resumed {
            Some(paused) => {
                set_modes(paused.modes.as_ref());
                to_foreground(paused.group);
                let _ = kill_process_group(paused.group, Signal::CONT);
                (paused.name, paused.group)
            }
            None => {
                if matches!(program, Program::Shell) {
                    terminal::write("Type exit to go back to thumb.\n");
                }
                match command.spawn() {
                    Ok(child) => (name, Pid::from_child(&child)),
                    Err(error) => {
                        reclaim(modes.as_ref())?;
                        return Err(Error::io("start", command.get_program().as_ref(), &error));
                    }
                }
            }
        };
        let events = self.events.clone();
        std::thread::spawn(move || drop(events.send(UiEvent::Returned(wait_for(group)))));
        self.running = Some(Borrower { name, group, modes });
        self.work = Some(work);
        Ok(())
    }

    /// Returns the program's name.
    pub(super) fn take_back(&mut self, how: Return) -> Result<String> {
        let Some(Borrower { name, group, modes }) = self.running.take() else { return Ok(String::new()) };
        self.work = None;
        if how == Return::Paused {
            self.paused.push(Borrower { name: name.clone(), group, modes: tcgetattr(stdin()).ok() });
        }
        reclaim(modes.as_ref())?;
        Ok(name)
    }
}

/// As when a terminal closes, so that an editor can keep what is unsaved.
impl Drop for Handover {
    fn drop(&mut self) {
        for borrower in self.running.iter().chain(&self.paused) {
            for signal in [Signal::HUP, Signal::CONT] {
                let _ = kill_process_group(borrower.group, signal);
            }
        }
        if self.is_away() {
            let _ = self.take_back(Return::Exited(0));
        }
    }
}

fn command_for(program: &Program, root: &Path, install: &Installation) -> Result<(String, Command)> {
    let mut command = Command::new(process::shell());
    let name = match program {
        Program::Shell | Program::Paused => {
            let own = var("SHELL").map(PathBuf::from).filter(|shell| shell.is_absolute() && shell.is_file());
            command = Command::new(own.unwrap_or_else(process::shell));
            "the shell".to_owned()
        }
        Program::Command(line) => {
            command.args(["-c", line]);
            text::headline(line, 30)
        }
        Program::Editor { path, line } => {
            let installed =
                || LINE_EDITORS.into_iter().find(|name| process::find(name).is_some()).map(str::to_owned);
            let editor = var("VISUAL").or_else(|| var("EDITOR")).or_else(installed).ok_or_else(|| {
                Error::failed("There is no editor.")
                    .hint("Set EDITOR, or in Termux say `!pkg install -y nano`.")
            })?;
            let name = editor
                .split_whitespace()
                .next()
                .and_then(|first| first.rsplit('/').next())
                .unwrap_or_default();
            // The setting may have flags in it. The path stays an argument.
            command.args(["-c", &format!("{editor} \"$@\""), "editor"]);
            command.args(line.filter(|_| LINE_EDITORS.contains(&name)).map(|line| format!("+{line}")));
            command.arg(root.join(install.dirs.expand(path)));
            name.to_owned()
        }
    };
    command.current_dir(root).process_group(0);
    for hidden in &install.hidden {
        command.env_remove(hidden);
    }
    // SAFETY: these calls are async-signal-safe, and touch only the stack.
    unsafe {
        command.pre_exec(|| {
            to_foreground(rustix::process::getpid());
            Ok(())
        })
    };
    Ok((name, command))
}

fn wait_for(program: Pid) -> Return {
    match rustix::io::retry_on_intr(|| waitpid(Some(program), WaitOptions::UNTRACED)) {
        Ok(Some((_, status))) if status.stopped() => Return::Paused,
        Ok(Some((_, status))) if let Some(signal) = status.terminating_signal() => Return::Signalled(signal),
        Ok(Some((_, status))) => Return::Exited(status.exit_status().unwrap_or_default()),
        _ => Return::Exited(0),
    }
}

/// It fails only where there is no job control, and the terminal is then open to all.
fn to_foreground(group: Pid) {
    // SAFETY: the sets are initialized before use. Unblocked, SIGTTOU would stop a caller in the background.
    unsafe {
        let mut blocked: libc::sigset_t = std::mem::zeroed();
        let mut before: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut blocked);
        libc::sigaddset(&mut blocked, libc::SIGTTOU);
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let _ = tcsetpgrp(std::os::fd::BorrowedFd::borrow_raw(libc::STDIN_FILENO), group);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}

fn set_modes(modes: Option<&Termios>) {
    if let Some(modes) = modes {
        let _ = tcsetattr(stdin(), OptionalActions::Now, modes);
    }
}

/// A program that crashed has left its own settings, which must not become those that thumb restores at its end.
fn reclaim(modes: Option<&Termios>) -> Result<()> {
    to_foreground(rustix::process::getpgrp());
    set_modes(modes);
    terminal::write(terminal::RESET);
    let taken = terminal::take();
    input::resume_keys();
    taken
}
