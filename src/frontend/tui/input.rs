//! What wakes the UI: keys, signals, the agent and the phone.

use super::composer::MAX_BYTES;
use super::dictation::{self, BURST, Burst};
use super::handover::Return;
use super::terminal::give_back;
use crate::app::protocol::{Envelope, Update};
use crate::base::error::{Error, Result};
use crate::frontend::output;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use rustix::event::{PollFd, PollFlags};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Handled between two frames.
const MOST_AT_ONCE: usize = 4096;
/// Past so many keys in one burst, the rest is taken as one paste. Key by key it would cost far more.
const LONG_BURST: usize = 1000;
/// The rest of a paste that is too long is dropped until there is a pause like this.
const END_OF_FLOOD: Duration = Duration::from_millis(500);

pub(super) enum UiEvent {
    /// With when it was read, which a busy UI must not mistake for when it is handled.
    Terminal(Event, Instant),
    Session(Envelope<Update>),
    Pocket(crate::app::pocket::Report),
    /// Leave, with this signal's exit code.
    Signal(i32),
    /// What `startup` waited for is open.
    Opened,
    /// The program that had the terminal has ended or paused.
    Returned(Return),
    /// A command whose output is on screen has printed more.
    Printed,
}

#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Read,
    Pausing,
    Paused,
}

static KEYS: (Mutex<Keys>, Condvar) = (Mutex::new(Keys::Read), Condvar::new());

/// Returns once the thread that reads keys has let go of the terminal.
pub(super) fn pause_keys() {
    let mut keys = KEYS.0.lock().unwrap_or_else(PoisonError::into_inner);
    *keys = Keys::Pausing;
    // It sleeps inside crossterm, which only a key or a resize wakes.
    let _ = signal_hook::low_level::raise(SIGWINCH);
    drop(KEYS.1.wait_timeout_while(keys, Duration::from_secs(2), |keys| *keys == Keys::Pausing));
}

pub(super) fn resume_keys() {
    *KEYS.0.lock().unwrap_or_else(PoisonError::into_inner) = Keys::Read;
    KEYS.1.notify_all();
}

fn wait_while_paused() {
    let mut keys = KEYS.0.lock().unwrap_or_else(PoisonError::into_inner);
    while *keys != Keys::Read {
        *keys = Keys::Paused;
        KEYS.1.notify_all();
        keys = KEYS.1.wait(keys).unwrap_or_else(PoisonError::into_inner);
    }
}

pub(super) fn exit_code(signal: i32) -> u8 {
    u8::try_from(128 + signal).unwrap_or(1)
}

/// By when all that has been typed so far will have been read.
pub(super) fn type_ahead_ends() -> Instant {
    Instant::now() + Duration::from_millis(if unread_bytes() > 0 { 200 } else { 0 })
}

fn unread_bytes() -> usize {
    rustix::io::ioctl_fionread(std::io::stdin()).map_or(0, |bytes| bytes as usize)
}

/// Everything that can wake the UI, on one channel, so that an idle thumb sleeps with no timer.
pub(crate) struct EventQueue {
    pub(super) sender: Sender<UiEvent>,
    messages: Receiver<UiEvent>,
    /// Received, and not yet handled.
    backlog: Vec<UiEvent>,
}

impl EventQueue {
    /// There is one for the process, since its threads never end. Start it before the terminal is taken,
    /// or a signal could leave that raw.
    pub(super) fn started(slot: &mut Option<Self>) -> Result<&mut Self> {
        let input = slot.take().map_or_else(Self::start, Ok)?;
        Ok(slot.insert(input))
    }

    /// Waits for a message until `due`, and shows it with those right behind it. They stay to be taken.
    pub(super) fn peek(&mut self, due: Option<Instant>) -> &[UiEvent] {
        let known = self.backlog.len();
        let first = match due {
            Some(due) => self.messages.recv_timeout(due.saturating_duration_since(Instant::now())).ok(),
            None => self.messages.recv().ok(),
        };
        self.backlog.extend(first.into_iter().chain(self.messages.try_iter().take(MOST_AT_ONCE)));
        &self.backlog[known..]
    }

    /// The messages that have come, after waiting for one until `due`.
    pub(super) fn take(&mut self, due: Option<Instant>) -> Vec<UiEvent> {
        self.peek(if self.has_backlog() { Some(Instant::now()) } else { due });
        std::mem::take(&mut self.backlog)
    }

    pub(super) fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    fn start() -> Result<Self> {
        let (sender, messages) = mpsc::channel();
        output::exit_on_panic(give_back);
        // A debug build panics on SIGUSR1, so that a test can check the hook above.
        let watched =
            [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().chain(cfg!(debug_assertions).then_some(SIGUSR1));
        let signals = UnixStream::pair()
            .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, watched))
            .map_err(|error| Error::failed(format!("Cannot watch for signals: {error}.")))?;
        let for_signals = sender.clone();
        let for_keys = sender.clone();
        std::thread::spawn(move || watch_for_the_end(signals, &for_signals));
        std::thread::spawn(move || {
            read_events(&for_keys).or_else(|| for_keys.send(UiEvent::Signal(SIGHUP)).ok())
        });
        Ok(Self { sender, messages, backlog: Vec::new() })
    }
}

/// crossterm's reader spins once the terminal is gone, so that loss is noticed here, with the signals.
fn watch_for_the_end(
    mut signals: SignalDelivery<UnixStream, SignalOnly>,
    sender: &Sender<UiEvent>,
) -> Option<()> {
    let stdin = std::io::stdin();
    loop {
        let mut watched =
            [PollFd::new(&stdin, PollFlags::empty()), PollFd::new(signals.get_read(), PollFlags::IN)];
        let polled = rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, None));
        if polled.is_err() || !watched[0].revents().is_empty() {
            return sender.send(UiEvent::Signal(SIGHUP)).ok();
        }
        for signal in signals.pending() {
            assert_ne!(signal, SIGUSR1, "asked to panic");
            sender.send(UiEvent::Signal(signal)).ok()?;
        }
    }
}

/// The text that a key types, for the keys that a paste is made of.
pub(super) fn typed(event: &Event) -> Option<char> {
    let Event::Key(KeyEvent { code, modifiers, .. }) = event else { return None };
    match (code, modifiers.difference(KeyModifiers::SHIFT)) {
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        (KeyCode::Char(c), KeyModifiers::NONE) => Some(*c),
        _ => None,
    }
}

/// An Enter or a Tab with more text right behind it is part of that text, so a burst is one prompt.
/// So is a line break that ends a dictation.
fn read_events(sender: &Sender<UiEvent>) -> Option<()> {
    let follower = || read_within(BURST);
    let takes_dictation = dictation::is_termuxs_own_terminal();
    let mut burst = Burst::default();
    let mut next = None;
    loop {
        let (mut event, at) = next.take().or_else(read)?;
        burst.note(typed(&event), at);
        if let Some(key @ ('\r' | '\n' | '\t')) = typed(&event) {
            next = follower()?;
            if key == '\r' && next.as_ref().is_some_and(|(next, _)| typed(next) == Some('\n')) {
                next = follower()?;
            }
            event = match (key, next.as_ref().and_then(|(next, _)| typed(next))) {
                ('\t', None) => event,
                ('\t', Some(_)) => Event::Paste("\t".into()),
                ('\r', None) if takes_dictation && burst.could_be_dictated() => Event::Paste("\n".into()),
                (_, None) => Event::Key(KeyCode::Enter.into()),
                (_, Some(_)) => Event::Paste("\n".into()),
            };
        } else if let Some(first) = typed(&event)
            && (burst.keys > LONG_BURST || (burst.keys == 1 && unread_bytes() > LONG_BURST))
        {
            next = read_paste(first, &mut burst, sender)?;
            wait_while_paused();
            continue;
        }
        sender.send(UiEvent::Terminal(event, at)).ok()?;
        wait_while_paused();
    }
}

/// With when it was read.
type Read = (Event, Instant);

/// `None`, here and below, once the terminal is gone.
fn read() -> Option<Read> {
    event::read().ok().map(|event| (event, Instant::now()))
}

fn read_within(wait: Duration) -> Option<Option<Read>> {
    if event::poll(wait).ok()? { read().map(Some) } else { Some(None) }
}

/// Sends the rest of a burst as one paste. Returns the key that is left over, such as an Enter at its end.
fn read_paste(first: char, burst: &mut Burst, sender: &Sender<UiEvent>) -> Option<Option<Read>> {
    let began = Instant::now();
    let mut text = String::from(first);
    let mut next = read_within(BURST)?;
    while let Some((letter, at)) = next.as_ref().and_then(|(event, at)| Some((typed(event)?, *at)))
        && text.len() <= MAX_BYTES
    {
        burst.note(Some(letter), at);
        let current = std::mem::replace(&mut next, read_within(BURST)?);
        if letter == '\r' && next.as_ref().is_some_and(|(next, _)| typed(next) == Some('\n')) {
            next = read_within(BURST)?;
        }
        if next.is_none() && matches!(letter, '\r' | '\n') {
            next = current;
            break;
        }
        text.push(if letter == '\r' { '\n' } else { letter });
    }
    let is_too_long = text.len() > MAX_BYTES;
    // The composer refuses one that is too long.
    sender.send(UiEvent::Terminal(Event::Paste(text), began)).ok()?;
    while is_too_long && next.as_ref().is_some_and(|(event, _)| typed(event).is_some()) {
        next = read_within(END_OF_FLOOD)?;
    }
    Some(next)
}
