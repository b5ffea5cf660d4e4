//! A server that is a child process: one message a line. Whatever else it writes is bounded and set aside.

use super::command::imports_from_folder;
use super::{Host, MAX_MESSAGE_BYTES, Server, Source};
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::system::process::{self, Capture, Group, Launcher, Spawned};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::Mutex as AsyncMutex;
use tokio::time::{sleep, timeout};

/// Between two of thumb's messages. A server that writes more is stuck in a loop.
const MAX_LINES: usize = 100_000;
const MAX_BYTES: usize = 4 * MAX_MESSAGE_BYTES;
const KEPT_ERROR_BYTES: usize = 8 << 10;
/// Between reads of its standard error, so that a flood there slows the server and not thumb.
const ERROR_PAUSE: Duration = Duration::from_millis(10);

/// What the process has written, apart from its messages.
#[derive(Default)]
struct Written {
    errors: Capture,
    first_stray_line: Option<String>,
    lines: usize,
    bytes: usize,
    /// Why thumb stopped reading.
    excess: Option<&'static str>,
}

#[derive(Clone)]
struct SharedWritten(Arc<Mutex<Written>>);

impl SharedWritten {
    fn lock(&self) -> MutexGuard<'_, Written> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Dropping it kills the server, and all that it started.
pub(super) struct Process {
    child: Child,
    group: Group,
    /// In the environment of all that it starts.
    mark: String,
    pipes: Pipes,
}

/// The program that `server`, with its variables filled in, would run.
pub(super) fn program(server: &Server, host: &Host) -> Result<PathBuf> {
    let command = server.config.command.as_deref().unwrap_or_default();
    let found = if command.contains('/') {
        Some(server.folder.join(host.dirs.expand(command))).filter(|path| path.is_file())
    } else {
        process::find(command)
    };
    found.ok_or_else(|| {
        let hint = match command {
            "npx" | "node" => "Install Node.js.",
            "uvx" | "uv" => "Install uv.",
            _ if command.contains(' ') => "Give the program alone, and its arguments apart from it.",
            _ => "Install it, or give its whole path.",
        };
        Error::failed(format!("There is no program `{command}`.")).hint(hint)
    })
}

impl Process {
    pub(super) fn start(server: &Server, host: &Host) -> Result<Self> {
        // No effect's receipt, since it outlives the call that starts it. It still bars `thumb approve`.
        let mark = format!("mcp-{}", text::new_id());
        let launcher = Launcher { receipt: Some(&mark), ..Launcher::new(&host.hidden) };
        let mut command = launcher.command(&program(server, host)?, &server.folder);
        for name in &host.own_keys {
            command.env_remove(name);
        }
        let words = server.config.command.iter().chain(&server.config.args).map(String::as_str);
        if server.source == Source::User && imports_from_folder(words) {
            command.env("PYTHONSAFEPATH", "1");
        }
        command.args(&server.config.args).envs(&server.config.env).stdin(Stdio::piped());
        command.env(process::RECEIPT_VARIABLE, &mark);
        let Spawned { mut child, group, pipe } = launcher.spawn(command, true)?;
        let output = child.stdout.take().ok_or_else(|| Error::failed("Its output cannot be read."))?;
        let written = Written { errors: Capture::new(KEPT_ERROR_BYTES), ..Written::default() };
        let pipes = Pipes {
            input: Arc::new(AsyncMutex::new(child.stdin.take())),
            output: Arc::new(AsyncMutex::new(Lines { reader: BufReader::new(output), line: Vec::new() })),
            written: SharedWritten(Arc::new(Mutex::new(written))),
        };
        tokio::spawn(keep_errors(pipe, pipes.written.clone()));
        Ok(Self { child, group, mark, pipes })
    }

    pub(super) fn transport(&self) -> Pipes {
        self.pipes.clone()
    }

    pub(super) fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub(super) fn warning(&self) -> Option<String> {
        let line = self.pipes.written.lock().first_stray_line.clone()?;
        Some(format!("It prints other text among its messages, which thumb skips: {line}"))
    }

    /// Why its messages have stopped, as a sentence.
    pub(super) async fn why_closed(&mut self) -> String {
        if let Some(excess) = self.pipes.written.lock().excess {
            return format!("It {excess}, so thumb ended it.");
        }
        let status = timeout(Duration::from_millis(500), self.child.wait()).await;
        sleep(2 * ERROR_PAUSE).await;
        let end = match status.ok().and_then(Result::ok).map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => format!("It exited with code {code}"),
            Some((_, Some(signal))) => format!("It was killed by signal {signal}"),
            _ => "It closed its output".to_owned(),
        };
        format!("{end}{}", self.last_words().map_or(".".to_owned(), |words| format!(": {words}")))
    }

    /// The line that most likely says what is wrong. Node ends a trace with its own version.
    pub(super) fn last_words(&self) -> Option<String> {
        let written = self.pipes.written.lock();
        let errors = written.errors.text();
        let lines = || errors.lines().filter(|line| !line.trim().is_empty());
        let names_an_error =
            |line: &&str| !line.starts_with([' ', '\t']) && line.to_lowercase().contains("error");
        let line = lines().rfind(names_an_error).or(lines().next_back());
        line.map(quote).or(written.first_stray_line.clone())
    }

    /// Closes its input, and then sends TERM and KILL, each after `grace`.
    pub(super) async fn end(mut self, grace: Duration) {
        if let Ok(mut input) = self.pipes.input.try_lock() {
            input.take();
        }
        let _ = timeout(grace, self.child.wait()).await;
        self.group.terminate();
        let _ = timeout(grace, self.child.wait()).await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
        process::end_orphans(&[&self.mark], Duration::ZERO);
    }
}

fn quote(line: &str) -> String {
    text::headline(&text::clean(&secrets::redact(line)), 200)
}

async fn keep_errors(mut pipe: pipe::Receiver, written: SharedWritten) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        written.lock().errors.push(&buffer[..length]);
        sleep(ERROR_PAUSE).await;
    }
}

struct Lines {
    reader: BufReader<ChildStdout>,
    /// Kept here, since a read can be given up halfway.
    line: Vec<u8>,
}

/// A clone is the same pipes, so that a second handshake can follow one that was refused.
#[derive(Clone)]
pub(super) struct Pipes {
    input: Arc<AsyncMutex<Option<ChildStdin>>>,
    output: Arc<AsyncMutex<Lines>>,
    written: SharedWritten,
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if matches!(message, ClientJsonRpcMessage::Request(_)) {
            let mut written = self.written.lock();
            written.lines = 0;
            written.bytes = 0;
        }
        let input = self.input.clone();
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            input.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let Lines { reader, line } = &mut *self.output.lock().await;
        loop {
            // Lines that are buffered already would otherwise keep Stop from being seen.
            tokio::task::coop::consume_budget().await;
            let room = (MAX_MESSAGE_BYTES + 1).saturating_sub(line.len());
            reader.take(room as u64).read_until(b'\n', line).await.ok()?;
            let line = std::mem::take(line);
            let mut written = self.written.lock();
            written.lines += 1;
            written.bytes += line.len();
            if line.len() > MAX_MESSAGE_BYTES {
                written.excess = Some("sent a message of over 8 MB");
            } else if written.lines > MAX_LINES || written.bytes > MAX_BYTES {
                written.excess = Some("flooded its output");
            }
            if line.is_empty() || written.excess.is_some() {
                return None;
            }
            // A `print` without a line break leaves its text before the next message.
            let start = memchr::memchr(b'{', &line);
            if let Some(message) = start.and_then(|start| serde_json::from_slice(&line[start..]).ok()) {
                return Some(message);
            }
            if written.first_stray_line.is_none() && !line.trim_ascii().is_empty() {
                written.first_stray_line = Some(quote(&String::from_utf8_lossy(&line)));
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
