//! The first frame of a new session. It takes typing while the database is still being opened.

use super::app::App;
use super::input::{self, EventQueue, UiEvent};
use super::keymap::KeyBinding;
use super::{Settings, Terminal, event_loop, terminal};
use crate::base::error::Result;
use crate::base::secrets::scan;
use crate::frontend::output;
use crate::types::permission::Mode;
use crossterm::event::Event;
use signal_hook::consts::SIGINT;
use std::time::{Duration, Instant};

/// How long a signal waits for the database, in which what was typed can be kept as the draft.
const PATIENCE: Duration = Duration::from_secs(2);

/// Runs `open` on another thread, and echoes typing meanwhile. Every key is kept for the real app.
pub(crate) fn wait<T: Send>(
    settings: Settings,
    repo: String,
    mode: Mode,
    input: &mut Option<EventQueue>,
    open: impl FnOnce() -> Result<T> + Send,
) -> Result<(T, Terminal)> {
    let app = App::new(settings.theme, settings.keymap, repo, mode, Instant::now());
    let input = EventQueue::started(input)?;
    let mut startup = Startup { app, screen: Terminal::enter()?, is_echoing: true, leaving: None };
    startup.draw();
    let sender = input.sender.clone();
    let opened = std::thread::scope(|scope| {
        let opening = scope.spawn(move || {
            let opened = open();
            drop(sender.send(UiEvent::Opened));
            opened
        });
        startup.attend(input);
        opening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    Ok((opened.inspect_err(|_| startup.leave())?, startup.screen))
}

struct Startup {
    app: App,
    screen: Terminal,
    /// Until a key that only the real app can follow, such as Enter.
    is_echoing: bool,
    /// The first signal, and when to stop waiting.
    leaving: Option<(i32, Instant)>,
}

impl Startup {
    /// Returns once the opening is over.
    fn attend(&mut self, input: &mut EventQueue) {
        loop {
            let mut is_over = false;
            let mut is_resized = false;
            for message in input.peek(self.leaving.map(|(_, due)| due)) {
                match message {
                    UiEvent::Opened => is_over = true,
                    UiEvent::Signal(signal) => self.note_signal(*signal),
                    UiEvent::Terminal(Event::Resize(..), _) => {
                        self.screen.display.forget();
                        is_resized = true;
                    }
                    UiEvent::Terminal(event, at) => self.follow(event, *at),
                    UiEvent::Session(_) | UiEvent::Pocket(_) | UiEvent::Returned(_) | UiEvent::Printed => {}
                }
            }
            if is_over {
                return;
            } else if let Some((signal, _)) = self.leaving.filter(|(_, due)| *due <= Instant::now()) {
                // The opening cannot be interrupted, and has started nothing that a kill would harm.
                self.leave();
                std::process::exit(input::exit_code(signal).into());
            } else if self.is_echoing || is_resized {
                self.draw();
            }
        }
    }

    fn follow(&mut self, event: &Event, at: Instant) {
        let app = &mut self.app;
        app.now = at;
        match event {
            Event::Paste(text) => _ = app.composer.buffer.insert(text, app.now),
            Event::Key(key) => match (app.keymap.find(*key, false), input::typed(event)) {
                (Some(KeyBinding::Interrupt), _) => self.note_signal(SIGINT),
                (Some(KeyBinding::Backspace), _) => app.composer.buffer.backspace(at),
                (meaning, typed) => {
                    self.is_echoing &= meaning.is_none();
                    app.composer.buffer.insert(&String::from_iter(typed), app.now);
                }
            },

            _ => {}
        }
    }

    fn note_signal(&mut self, signal: i32) {
        self.leaving.get_or_insert((signal, Instant::now() + PATIENCE));
    }

    fn draw(&mut self) {
        // If the terminal is gone, a signal follows.
        let _ = event_loop::present(&mut self.app, &mut self.screen.display);
    }

    /// With no database to keep it in, what was typed goes back to the user.
    fn leave(&self) {
        terminal::give_back();
        let typed = self.app.composer.buffer.text().trim();
        if !typed.is_empty() {
            output::err(&format!("Not sent or saved: {}", scan::mask(typed)));
        }
    }
}
