//! thumb in a real pty, read through a terminal emulator.

use super::{World, holds_soon};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::LocalModes;
use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

/// Longer than thumb waits before it believes that a tap was meant for a new card.
const LOOK: Duration = Duration::from_millis(500);

pub(crate) struct Screen {
    master: Option<(Box<dyn MasterPty + Send>, std::fs::File)>,
    child: Box<dyn Child + Send + Sync>,
    pub(crate) parser: vt100::Parser,
    pub(crate) raw: Vec<u8>,
    /// How many there have been.
    pub(crate) taps: usize,
}

impl Drop for Screen {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            super::signal(self.pid(), libc::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

impl Screen {
    /// Waits for the real app, which is the first to ask for taps. An earlier frame only echoes.
    pub(crate) fn start(world: &World, args: &[&str], cols: u16, rows: u16) -> Self {
        let mut screen = Self::spawn(world, args, cols, rows);
        screen.until("open", |screen| screen.takes_taps()).see("›");
        screen
    }

    pub(crate) fn spawn(world: &World, args: &[&str], cols: u16, rows: u16) -> Self {
        let pair =
            portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(world.argv(args).into_iter().map(Into::into).collect());
        command.env_clear();
        world.env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&world.repo);
        let child = pair.slave.spawn_command(command).unwrap();
        let file = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) }
            .try_clone_to_owned()
            .unwrap()
            .into();
        let parser = vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0);
        Self { master: Some((pair.master, file)), child, parser, raw: Vec::new(), taps: 0 }
    }

    fn pump(&mut self) {
        let Some((_, file)) = &mut self.master else { return };
        let mut buffer = [0; 8192];
        while poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 5_000_000 }))
            == Ok(1)
            && let Ok(length @ 1..) = file.read(&mut buffer)
        {
            self.parser.process(&buffer[..length]);
            self.raw.extend_from_slice(&buffer[..length]);
        }
    }

    /// A frame counts as shown once thumb has run on past writing it. On a busy machine a test can read
    /// the frame and answer it sooner, as no person could.
    fn let_frame_count(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(1);
        let pid = self.pid();
        let stat = |pid: &str| std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        // Under proot thumb is a child, which also waits for its tracer.
        let is_traced_and_busy =
            |child: &str| ["(thumb) R ", "(thumb) t "].iter().any(|it| stat(child).contains(it));
        let is_busy = || {
            let children =
                std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
            stat(&pid.to_string()).contains(") R ") || children.split_whitespace().any(is_traced_and_busy)
        };
        while is_busy() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub(crate) fn text(&mut self) -> String {
        self.pump();
        self.parser
            .screen()
            .rows(0, self.parser.screen().size().1.get())
            .map(|row| row.trim_end().to_owned() + "\n")
            .collect()
    }

    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, holds: impl Fn(&mut Self) -> bool) -> &mut Self {
        assert!(
            holds_soon(|| {
                self.pump();
                holds(self)
            }),
            "never {what}:\n{}",
            self.text()
        );
        self
    }

    /// Waits for `wanted`, wherever the screen wrapped it.
    #[track_caller]
    pub(crate) fn see(&mut self, wanted: &str) -> &mut Self {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.until(&format!("{wanted:?}"), |screen| squeeze(&screen.text()).contains(&squeeze(wanted)))
    }

    /// An answer shows a moment before its run ends, and until then most commands are refused.
    #[track_caller]
    pub(crate) fn see_answer(&mut self, wanted: &str) -> &mut Self {
        self.see(wanted).lose("Stop")
    }

    /// A command shows in the transcript a moment before its card does, and only the card can be answered.
    #[track_caller]
    pub(crate) fn see_card(&mut self, wanted: &str) -> &mut Self {
        self.until(&format!("a card with {wanted:?}"), |screen| {
            let text = screen.text();
            text.contains(wanted) && text.contains("Deny")
        });
        self.let_frame_count();
        self
    }

    #[track_caller]
    pub(crate) fn lose(&mut self, unwanted: &str) -> &mut Self {
        self.until(&format!("without {unwanted:?}"), |screen| !screen.text().contains(unwanted))
    }

    pub(crate) fn keys(&mut self, keys: &str) -> &mut Self {
        self.master.as_mut().unwrap().1.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// A line, and a user's pause before the next.
    pub(crate) fn say(&mut self, line: &str) -> &mut Self {
        self.pump();
        self.let_frame_count();
        // A thumb that was kept from running would read both lines at once, as one paste. A finger that
        // lifts does nothing but end the burst.
        let lift = if self.takes_taps() { "\x1b[<0;1;1m" } else { "" };
        self.keys(&format!("{line}\r{lift}"));
        std::thread::sleep(Duration::from_millis(200));
        self
    }

    /// Taps the last place that shows `label`, once its row has stood still for long enough to be seen.
    #[track_caller]
    pub(crate) fn tap(&mut self, label: &str) -> &mut Self {
        let (mut place, mut since) = (None, Instant::now());
        let is_still = holds_soon(|| {
            let text = self.text();
            let found =
                text.lines().map(str::to_owned).enumerate().filter(|(_, line)| line.contains(label)).last();
            if found != place {
                self.let_frame_count();
                (place, since) = (found, Instant::now());
            }
            place.is_some() && since.elapsed() >= LOOK
        });
        assert!(is_still, "never a still {label:?}:\n{}", self.text());
        let (row, line) = place.unwrap();
        self.taps += 1;
        let column = line[..line.rfind(label).unwrap()].chars().count();
        self.keys(&format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 1, row + 1))
    }

    /// Positive rows go towards the end.
    pub(crate) fn swipe(&mut self, rows: i32) -> &mut Self {
        self.keys(
            &format!("\x1b[<{};5;4M", if rows < 0 { 64 } else { 65 }).repeat(rows.unsigned_abs() as usize),
        )
    }

    pub(crate) fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.pump();
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.as_ref().unwrap().0.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        std::thread::sleep(Duration::from_millis(60));
        self
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub(crate) fn hang_up(&mut self) {
        self.master = None;
    }

    #[track_caller]
    pub(crate) fn exit_code(&mut self) -> u32 {
        self.until("exited", |screen| screen.child.try_wait().unwrap().is_some());
        self.pump();
        self.child.wait().unwrap().exit_code()
    }

    fn modes(&self) -> LocalModes {
        rustix::termios::tcgetattr(&self.master.as_ref().unwrap().1).unwrap().local_modes
    }

    pub(crate) fn echoes(&self) -> bool {
        self.modes().contains(LocalModes::ECHO)
    }

    pub(crate) fn is_restored(&self) -> bool {
        let screen = self.parser.screen();
        self.modes().contains(LocalModes::ECHO | LocalModes::ICANON)
            && !(screen.alternate_screen()
                || screen.hide_cursor()
                || screen.bracketed_paste()
                || self.takes_taps())
            && self.wraps()
    }

    /// Whether autowrap is on, which the parser does not say.
    pub(crate) fn wraps(&self) -> bool {
        let raw = String::from_utf8_lossy(&self.raw);
        raw.rfind("\x1b[?7h") >= raw.rfind("\x1b[?7l")
    }

    pub(crate) fn takes_taps(&self) -> bool {
        self.parser.screen().mouse_protocol_mode() != vt100::MouseProtocolMode::None
    }
}
