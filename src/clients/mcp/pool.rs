//! The servers that are running. Sessions share each, one request at a time, so that a question has one owner.

use super::connection::{Connection, GRACE, Service};
use super::failure::Failure;
use super::tokens::Tokens;
use super::{Caller, Host, Server, remote, sign_in, stdio, variables};
use crate::base::error::{Error, ErrorKind, Result};
use crate::clients::sign_in::callback::Browser;
use crate::system::config::mcp::ServerConfig;
use rmcp::ServiceError;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// Android allows 32 child processes among all apps.
const IDLE: Duration = Duration::from_secs(5 * 60);
/// After the end of its input, and again after TERM. Short, because the user waits for their shell.
const EXIT_GRACE: Duration = Duration::from_millis(150);

pub(crate) enum State {
    /// It starts when it is next used.
    Idle,
    Running {
        warning: Option<String>,
    },
    Failed(Error),
}

struct Slot {
    server: Server,
    connection: Arc<AsyncMutex<Option<Connection>>>,
    failure: Mutex<Option<Error>>,
    idle_timer: Mutex<Option<AbortHandle>>,
}

impl Slot {
    async fn await_turn(&self, caller: Caller<'_>) -> Result<OwnedMutexGuard<Option<Connection>>> {
        (caller.progress)(format!("Waiting for {}, which another session is using…", self.server.name));
        let allowed = self.server.answer_deadline();
        let turn =
            timeout(Duration::from_secs(allowed.0.unsigned_abs()), self.connection.clone().lock_owned());
        caller.cancel.run_until_cancelled(turn).await.ok_or_else(Error::cancelled)?.map_err(|_| {
            let busy =
                Error::failed(format!("Another session kept it busy for {allowed}, so nothing was sent."));
            named(&self.server, busy.hint("Answer its question there, or let that call end. Then try again."))
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
pub(crate) struct Pool {
    host: Arc<Host>,
    slots: Arc<Mutex<Vec<Arc<Slot>>>>,
    idle: Duration,
}

impl fmt::Debug for Pool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pool").finish_non_exhaustive()
    }
}

/// Every error names its server here, and so can call it "it".
fn named(server: &Server, error: Error) -> Error {
    if error.kind == ErrorKind::Cancelled {
        return error;
    }
    Error { message: format!("MCP server {}: {}", server.name, error.message), ..error }
}

impl Pool {
    /// Starts nothing. It hides the tokens in `configured` from now on.
    pub(crate) fn new<'a>(host: Host, configured: impl IntoIterator<Item = &'a ServerConfig>) -> Self {
        configured.into_iter().for_each(variables::guard_secrets);
        Self { host: Arc::new(host), slots: Arc::default(), idle: IDLE }
    }

    fn slot(&self, server: &Server) -> Arc<Slot> {
        let mut slots = lock(&self.slots);
        if let Some(slot) = slots.iter().find(|slot| slot.server == *server) {
            return slot.clone();
        }
        // One whose definition or script has changed must not run on.
        slots.retain(|slot| slot.server.name != server.name || slot.server.folder != server.folder);
        let slot = Arc::new(Slot {
            server: server.clone(),
            connection: Arc::default(),
            failure: Mutex::default(),
            idle_timer: Mutex::default(),
        });
        slots.push(slot.clone());
        slot
    }

    fn expanded(&self, server: &Server) -> Result<Server> {
        Ok(Server { config: variables::expand(&server.config, &self.host.own_keys)?, ..server.clone() })
    }

    /// The command that `config` would run, as far as its variables are set.
    pub(crate) fn preview(&self, config: &ServerConfig) -> ServerConfig {
        variables::preview(config, &self.host.own_keys)
    }

    /// All that can be checked without starting it.
    pub(crate) fn check(&self, server: &Server) -> Result<()> {
        let checked = self.expanded(server).and_then(|server| match server.config.command {
            Some(_) => stdio::program(&server, &self.host).map(drop),
            None => remote::url(&server).and(remote::headers(&server)).map(drop),
        });
        checked.map_err(|error| named(server, error))
    }

    pub(crate) fn state(&self, server: &Server) -> State {
        let slot = self.slot(server);
        let Ok(mut connection) = slot.connection.try_lock() else { return State::Running { warning: None } };
        if let Some(connection) = connection.as_mut()
            && connection.is_usable()
        {
            return State::Running { warning: connection.warning() };
        }
        let failure = lock(&slot.failure).clone();
        failure.or_else(|| self.check(server).err()).map_or(State::Idle, State::Failed)
    }

    /// The server, started if need be, once nobody else is using it.
    pub(crate) async fn open<'a>(&self, server: &Server, caller: Caller<'a>) -> Result<Lease<'a>> {
        self.open_checked(server, caller, || Ok(())).await
    }

    /// Like `open`. If it had to wait, `check_again` says whether the server may still be used.
    pub(crate) async fn open_checked<'a>(
        &self,
        server: &Server,
        caller: Caller<'a>,
        check_again: impl FnOnce() -> Result<()>,
    ) -> Result<Lease<'a>> {
        let slot = self.slot(server);
        let server = self.expanded(server).map_err(|error| named(server, error))?;
        let connection = match slot.connection.clone().try_lock_owned() {
            Ok(connection) => connection,
            Err(_) => {
                let connection = slot.await_turn(caller).await?;
                check_again()?;
                connection
            }
        };
        let mut lease = Lease { server, host: self.host.clone(), slot, connection, caller, idle: self.idle };
        if !lease.connection.as_mut().is_some_and(Connection::is_usable) {
            if let Some(old) = lease.connection.take() {
                old.close(Duration::ZERO).await;
            }
            (caller.progress)(format!("Starting {}…", lease.server.name));
            let started = Connection::start(&lease.server, &lease.host, caller).await;
            *lease.connection = Some(started.map_err(|failure| lease.note(failure, false))?);
            lock(&lease.slot.failure).take();
        }
        Ok(lease)
    }

    /// Ends the servers that nobody is using, side by side.
    pub(crate) async fn close_all(&self) {
        let slots = lock(&self.slots).clone();
        let running = slots.iter().filter_map(|slot| slot.connection.try_lock().ok()?.take());
        let closing: JoinSet<()> = running.map(|connection| connection.close(EXIT_GRACE)).collect();
        closing.join_all().await;
    }

    pub(crate) async fn sign_in(&self, server: &Server, browser: &mut Browser<'_>) -> Result<()> {
        let signing_in = async {
            let expanded = self.expanded(server)?;
            if expanded.config.url.is_none() || remote::has_fixed_authorization(&expanded) {
                return Err(Error::usage(
                    "It has no sign-in: that is for a url with no Authorization header.",
                )
                .hint("Give it its key with --env or --header, as you add it."));
            }
            // Its refusal says where to sign in, and for what. One that an earlier call met may ask for more.
            if Tokens::new(&expanded, &self.host).challenge()?.is_none() {
                let cancel = CancellationToken::new();
                if let Ok(mut lease) = self.open(server, Caller::unattended(&cancel)).await {
                    let _ = lease.tools().await;
                    lease.close().await;
                }
            }
            sign_in::run(&expanded, &self.host, browser).await
        };
        signing_in.await.map_err(|error| named(server, error))
    }

    /// Whether there was a sign-in to remove.
    pub(crate) fn sign_out(&self, server: &Server) -> Result<bool> {
        let config = ServerConfig { url: server.config.url.clone(), ..ServerConfig::default() };
        let addressed = self.expanded(&Server { config, ..server.clone() });
        Tokens::new(addressed.as_ref().unwrap_or(server), &self.host).remove()
    }
}

/// The use of a running server. Once it is dropped, the server has `idle` left.
pub(crate) struct Lease<'a> {
    /// With its variables filled in.
    server: Server,
    host: Arc<Host>,
    slot: Arc<Slot>,
    pub(super) connection: OwnedMutexGuard<Option<Connection>>,
    caller: Caller<'a>,
    idle: Duration,
}

impl Lease<'_> {
    pub(super) fn named(&self, error: Error) -> Error {
        named(&self.server, error)
    }

    fn note(&self, failure: Failure, is_effect: bool) -> Error {
        let is_stop = matches!(failure, Failure::Cancelled);
        let error = self.named(failure.into_error(&self.server, &self.host, is_effect));
        *lock(&self.slot.failure) = (!is_stop).then(|| error.clone());
        error
    }

    pub(super) async fn request<T>(
        &mut self,
        is_effect: bool,
        send: impl AsyncFnOnce(&Service) -> Result<T, ServiceError>,
    ) -> Result<T> {
        let Some(connection) = self.connection.as_mut() else { return Err(Error::cancelled()) };
        if self.caller.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        match connection.request(&self.server, self.caller, send).await {
            Ok(answer) => Ok(answer),
            Err(Failure::Refused(error)) => Err(self.named(error)),
            Err(failure) => Err(self.note(failure, is_effect)),
        }
    }

    /// What the user should know of this server, once each time that it starts.
    pub(crate) fn new_warning(&mut self) -> Option<String> {
        let warning = self.connection.as_mut()?.new_warning()?;
        Some(self.named(Error::failed(warning)).message)
    }

    pub(crate) async fn close(mut self) {
        if let Some(connection) = self.connection.take() {
            connection.close(GRACE).await;
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let connection = Arc::downgrade(&self.slot.connection);
        let allowed = self.idle;
        let end_when_idle = async move {
            tokio::time::sleep(allowed).await;
            let idle = connection.upgrade().and_then(|connection| connection.try_lock().ok()?.take());
            if let Some(connection) = idle {
                connection.close(GRACE).await;
            }
        };
        let runtime = tokio::runtime::Handle::try_current().ok().filter(|_| self.connection.is_some());
        let timer = runtime.map(|runtime| runtime.spawn(end_when_idle).abort_handle());
        if let Some(earlier) = std::mem::replace(&mut *lock(&self.slot.idle_timer), timer) {
            earlier.abort();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::clock::Span;
    use crate::base::{runtime, testing};
    use crate::clients::mcp::Source;
    use crate::system::vault::Vault;
    use std::cell::RefCell;
    use std::path::Path;
    use tokio::time::sleep;

    /// Answers the handshake, and leaves a file once its input ends.
    const SCRIPT: &str = r#"read -r line; id=${line#*\"id\":}
printf '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{},' "${id%%,*}"
echo '"serverInfo":{"name":"s","version":"1"}}}'
trap '' TERM; while read -r line; do :; done; : > ended"#;

    fn pool_and_server(home: &Path) -> (Pool, Server) {
        let dirs = testing::dirs(home);
        let host = Host { vault: Vault::new(&dirs), dirs, hidden: Vec::new(), own_keys: Vec::new() };
        let config = ServerConfig {
            command: Some("sh".to_owned()),
            args: vec!["-c".to_owned(), SCRIPT.to_owned()],
            timeout: Some(Span(3)),
            ..ServerConfig::default()
        };
        (
            Pool::new(host, []),
            Server { name: "s".to_owned(), config, folder: home.into(), source: Source::User },
        )
    }

    #[test]
    fn a_server_ends_once_it_is_idle_and_never_while_it_is_used() {
        let home = tempfile::tempdir().unwrap();
        let (mut pool, server) = pool_and_server(home.path());
        pool.idle = Duration::from_millis(50);
        let cancel = CancellationToken::new();
        let has_ended = || home.path().join("ended").exists();
        runtime::new().unwrap().block_on(async {
            drop(pool.open(&server, Caller::unattended(&cancel)).await.unwrap());
            let lease = pool.open(&server, Caller::unattended(&cancel)).await.unwrap();
            sleep(4 * pool.idle).await;
            drop(lease);
            assert!(!has_ended() && matches!(pool.state(&server), State::Running { .. }));
            let ending = async {
                while !has_ended() {
                    sleep(pool.idle).await;
                }
            };
            timeout(Duration::from_secs(30), ending).await.unwrap();
            assert!(matches!(pool.state(&server), State::Idle));
            assert!(pool.open(&server, Caller::unattended(&cancel)).await.is_ok());
        });
    }

    #[test]
    fn a_wait_for_another_session_is_told_has_a_deadline_and_ends_in_a_new_check() {
        let home = tempfile::tempdir().unwrap();
        let (pool, server) = pool_and_server(home.path());
        let cancel = CancellationToken::new();
        let told = RefCell::new(String::new());
        let progress = |line| *told.borrow_mut() = line;
        let waiter = Caller { progress: &progress, ..Caller::unattended(&cancel) };
        runtime::new().unwrap().block_on(async {
            let lease = pool.open(&server, Caller::unattended(&cancel)).await.unwrap();
            let late = pool.open(&server, waiter).await.err().unwrap();
            assert!(late.kind == ErrorKind::Failed && late.message.contains("busy for 3s"), "{late}");
            assert!(told.borrow().starts_with("Waiting for s"));
            let waiting = pool.open_checked(&server, waiter, || Err(Error::failed("Not trusted.")));
            let (refused, ()) = tokio::join!(biased; waiting, async { drop(lease) });
            assert_eq!(refused.err().unwrap().message, "Not trusted.");
        });
    }
}
