//! A child that answers questions at once, for code that cannot await.

use super::Capture;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{self, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::time::{Duration, Instant};

/// Reading it gives its standard output. It must be a program that ends when its pipes close, as no watchdog knows it.
pub(crate) struct BlockingChild {
    child: Child,
    stdin: ChildStdin,
    stdout: ChildStdout,
    /// `None` once it is closed.
    stderr: Option<ChildStderr>,
    complaints: Capture,
    /// How long one read may wait.
    patience: Duration,
}

impl BlockingChild {
    pub(crate) fn spawn(command: tokio::process::Command, patience: Duration) -> io::Result<Self> {
        let mut command = command.into_std();
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = child.stderr.take();
        Ok(Self { child, stdin, stdout, stderr, complaints: Capture::new(1 << 13), patience })
    }

    pub(crate) fn send(&mut self, input: &[u8]) -> io::Result<()> {
        self.stdin.write_all(input)
    }

    /// For a child whose output has ended: its exit code, and what it wrote to standard error.
    pub(crate) fn finish(&mut self) -> io::Result<(Option<i32>, String)> {
        let code = self.child.wait()?.code();
        if let Some(stderr) = self.stderr.take() {
            // A program that it started may still hold the pipe.
            rustix::io::ioctl_fionbio(&stderr, true)?;
            let mut rest = Vec::new();
            let _ = stderr.take(1 << 16).read_to_end(&mut rest);
            self.complaints.push(&rest);
        }
        Ok((code, self.complaints.text()))
    }
}

impl Read for BlockingChild {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut left = self.patience;
        while !left.is_zero() {
            // In slices, so that being frozen with the child costs only one.
            let (slice, since) = (left.min(Duration::from_secs(1)), Instant::now());
            let wait = Timespec::try_from(slice).map_err(io::Error::other)?;
            let mut pipes = vec![PollFd::new(&self.stdout, PollFlags::IN)];
            pipes.extend(self.stderr.as_ref().map(|stderr| PollFd::new(stderr, PollFlags::IN)));
            let ready = rustix::io::retry_on_intr(|| poll(&mut pipes, Some(&wait)))?;
            left -= since.elapsed().min(slice);
            if ready == 0 {
                continue;
            }
            if !pipes[0].revents().is_empty() {
                return self.stdout.read(buffer);
            }
            let mut chunk = [0; 4096];
            match self.stderr.as_mut().map(|stderr| stderr.read(&mut chunk)) {
                Some(Ok(length @ 1..)) => self.complaints.push(&chunk[..length]),
                _ => self.stderr = None,
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

impl Drop for BlockingChild {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::process::{Launcher, shell};

    fn start(script: &str, patience: Duration) -> BlockingChild {
        let mut command = Launcher::new(&[]).command(&shell(), "/".as_ref());
        command.args(["-c", script]);
        BlockingChild::spawn(command, patience).unwrap()
    }

    #[test]
    fn a_flood_on_standard_error_does_not_block_the_answer() {
        let script =
            "read -r line; head -c 300000 /dev/zero | tr '\\0' x >&2; echo end >&2; echo $line; exit 3";
        let mut child = start(script, Duration::from_secs(60));
        child.send(b"hello\n").unwrap();
        assert_eq!(io::read_to_string(&mut child).unwrap(), "hello\n");
        let (code, complaints) = child.finish().unwrap();
        assert_eq!(code, Some(3));
        assert!(complaints.trim_end().ends_with("xend") && complaints.len() < 10_000);
    }

    #[test]
    fn a_silent_child_meets_its_deadline() {
        let mut child = start("sleep 600", Duration::from_millis(20));
        assert_eq!(child.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
