//! One running server: the handshake, and waiting for an answer.

use super::failure::{self, Failure};
use super::handler::{Handler, Incoming};
use super::remote::Remote;
use super::stdio::Process;
use super::{Caller, Host, Server, form};
use crate::base::awake::{Timer, timeout};
use crate::base::clock::Span;
use crate::base::error::Error;
use rmcp::model::{ProgressNotificationParam, ProtocolVersion};
use rmcp::service::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{RoleClient, ServiceError};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::Instant;

/// For a server to end by itself when it has done nothing wrong.
pub(super) const GRACE: Duration = Duration::from_millis(500);
/// Short, because Stop must take effect within 100 ms.
const STOP_GRACE: Duration = Duration::from_millis(20);
/// Progress starts the deadline again, until this many have passed.
const MAX_DEADLINES: u32 = 10;
const MAX_QUESTIONS: usize = 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub(super) type Service = RunningService<RoleClient, Handler>;

pub(super) struct Connection {
    pub(super) service: Service,
    incoming: mpsc::Receiver<Incoming>,
    process: Option<Process>,
    is_broken: bool,
    /// Those that it last listed.
    pub(super) tool_names: Vec<String>,
    is_warning_given: bool,
}

fn duration(span: Span) -> Duration {
    Duration::from_secs(span.0.unsigned_abs())
}

fn too_slow(what: &str, allowed: Span, process: Option<&Process>) -> Error {
    let said = process.and_then(Process::last_words).map(|words| format!(" It last said: {words}"));
    Error::failed(format!("It did not {what} within {allowed}.{}", said.unwrap_or_default()))
        .hint("If it only needs longer, raise its `timeout`.")
}

/// `initialize` comes first, since older servers hang or die on a method that they do not know.
async fn greet_process(process: &Process, handler: Handler, server: &Server) -> Result<Service, Failure> {
    let older =
        handler.clone().serve_with_lifecycle(process.transport(), ClientLifecycleMode::Initialize).await;
    match older.map_err(|error| Failure::of_start(error, server)) {
        Err(refused @ Failure::Refused(_)) => {
            let current = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            handler.serve_with_lifecycle(process.transport(), current).await.map_err(|_| refused)
        }
        other => other,
    }
}

async fn greet_remote(remote: &Remote, handler: Handler, server: &Server) -> Result<Service, Failure> {
    let either =
        ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
    let greeted = handler.clone().serve_with_lifecycle(remote.transport(), either).await;
    match greeted.map_err(|error| Failure::of_start(error, server)) {
        // Not every older server turns `server/discover` down in a way that the SDK knows.
        Err(Failure::Refused(_) | Failure::Lost(_) | Failure::Closed) => handler
            .serve_with_lifecycle(remote.transport(), ClientLifecycleMode::Initialize)
            .await
            .map_err(|error| Failure::of_start(error, server)),
        other => other,
    }
}

impl Connection {
    /// `server` has its variables filled in.
    pub(super) async fn start(server: &Server, host: &Host, caller: Caller<'_>) -> Result<Self, Failure> {
        let (handler, incoming) = Handler::new();
        let is_local = server.config.command.is_some();
        let mut process =
            is_local.then(|| Process::start(server, host)).transpose().map_err(Failure::NotSent)?;
        let greeting = async {
            if let Some(process) = &process {
                return greet_process(process, handler, server).await;
            }
            let remote = Remote::new(server, host, caller.cancel).await.map_err(Failure::NotSent)?;
            greet_remote(&remote, handler, server).await
        };
        let allowed = server.start_deadline();
        // Boxed, since the SDK's futures are large and would be part of every caller's.
        let greeted = caller.cancel.run_until_cancelled(timeout(duration(allowed), Box::pin(greeting))).await;
        let failure = match (greeted, &mut process) {
            (Some(Ok(Ok(service))), _) => {
                // Its cache would answer for a server that has failed.
                service.set_response_cache_config(ClientCacheConfig::disabled()).await;
                let tool_names = Vec::new();
                return Ok(Self {
                    service,
                    incoming,
                    process,
                    is_broken: false,
                    tool_names,
                    is_warning_given: false,
                });
            }
            (Some(Ok(Err(Failure::Closed))), Some(process)) => Failure::NotSent(
                Error::failed(process.why_closed().await)
                    .hint("Run its command yourself, to see all that it says."),
            ),
            (Some(Ok(Err(failure))), _) => failure,
            (Some(Err(_)), process) => Failure::NotSent(too_slow("start", allowed, process.as_ref())),
            (None, _) => Failure::Cancelled,
        };
        if let Some(process) = process {
            process.end(STOP_GRACE).await;
        }
        Err(failure)
    }

    pub(super) fn is_usable(&mut self) -> bool {
        !self.is_broken
            && !self.service.is_transport_closed()
            && !self.process.as_mut().is_some_and(Process::has_exited)
    }

    pub(super) fn warning(&self) -> Option<String> {
        self.process.as_ref()?.warning()
    }

    /// The warning, the first time that it is asked for.
    pub(super) fn new_warning(&mut self) -> Option<String> {
        self.warning().filter(|_| !std::mem::replace(&mut self.is_warning_given, true))
    }

    /// A process that leaves a request unanswered is ended, so that it changes nothing after its call is over.
    pub(super) async fn request<T>(
        &mut self,
        server: &Server,
        caller: Caller<'_>,
        send: impl AsyncFnOnce(&Service) -> Result<T, ServiceError>,
    ) -> Result<T, Failure> {
        let failure = match (self.wait(server, caller, send).await, &mut self.process) {
            (Ok(answer), _) => return Ok(answer),
            (Err(refused @ Failure::Refused(_)), _) => return Err(refused),
            (Err(Failure::Closed), Some(process)) => Failure::Lost(Error::failed(process.why_closed().await)),
            (Err(failure), _) => failure,
        };
        self.is_broken = true;
        // The SDK tells the server of a request that is dropped, and needs a moment for it.
        tokio::time::sleep(STOP_GRACE).await;
        if let Some(process) = self.process.take() {
            process.end(STOP_GRACE).await;
        }
        Err(failure)
    }

    async fn wait<T>(
        &mut self,
        server: &Server,
        caller: Caller<'_>,
        send: impl AsyncFnOnce(&Service) -> Result<T, ServiceError>,
    ) -> Result<T, Failure> {
        // What came while nobody was waiting is not about this request.
        while self.incoming.try_recv().is_ok() {}
        let allowed = server.answer_deadline();
        let mut whole = Timer::new(duration(allowed) * MAX_DEADLINES);
        let mut next_report = Instant::now();
        let mut questions = 0;
        let mut answer = Box::pin(send(&self.service));
        loop {
            let mut silence = Timer::new(duration(allowed));
            let incoming = tokio::select! {
                biased;
                answer = &mut answer => return answer.map_err(|error| Failure::of_request(error, server)),
                () = caller.cancel.cancelled() => return Err(Failure::Cancelled),
                () = silence.expired() => break,
                () = whole.expired() => break,
                Some(incoming) = self.incoming.recv() => incoming,
            };
            match incoming {
                Incoming::Progress(progress) if Instant::now() >= next_report => {
                    next_report = Instant::now() + PROGRESS_INTERVAL;
                    (caller.progress)(progress_line(&progress));
                }
                Incoming::Question(request, reply) if questions < MAX_QUESTIONS => {
                    questions += 1;
                    // Nothing waits on the timers meanwhile, so the user's time is not the server's.
                    let _ = reply.send(form::fill(&request, caller).await);
                }
                Incoming::Progress(_) | Incoming::Question(..) => {}
            }
        }
        Err(Failure::Lost(too_slow("answer", allowed, None)))
    }

    pub(super) async fn close(mut self, grace: Duration) {
        let _ = self.service.close_with_timeout(grace).await;
        if let Some(process) = self.process {
            process.end(grace).await;
        }
    }
}

fn progress_line(progress: &ProgressNotificationParam) -> String {
    match (&progress.message, progress.total) {
        (Some(message), _) => failure::quote(message),
        (None, Some(total)) => format!("{} of {total}", progress.progress),
        (None, None) => progress.progress.to_string(),
    }
}
