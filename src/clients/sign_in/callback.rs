//! Waiting for the browser to come back with a code: to a port on loopback, or as an address that is pasted.

use crate::base::error::{Error, Result};
use crate::base::text;
use reqwest::Url;
use std::collections::HashMap;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use tokio::time::timeout;

const DEADLINE: Duration = Duration::from_secs(15 * 60);
const REQUEST_DEADLINE: Duration = Duration::from_secs(10);
const MAX_REQUEST_BYTES: u64 = 32 << 10;
const MAX_CONNECTIONS: usize = 16;

/// The user's side of a sign-in.
pub(crate) struct Browser<'a> {
    /// Shows the page to sign in on, and opens it.
    pub(crate) open: &'a dyn Fn(&Url),
    /// Closing it gives the sign-in up.
    pub(crate) pasted: UnboundedReceiver<String>,
    /// Tells why what was pasted will not do. The sign-in goes on waiting.
    pub(crate) complain: &'a dyn Fn(Error),
}

type Query = HashMap<String, String>;

pub(crate) struct Callback {
    listener: TcpListener,
    pub(crate) url: Url,
    /// Every app on a phone shares loopback. Only the browser knows this or, without one, the path.
    pub(crate) state: Option<String>,
}

impl Callback {
    pub(super) async fn listen(path: &str, state: Option<String>) -> Result<Self> {
        Ok(Self { state, ..Self::listen_on(0, path).await? })
    }

    /// Port 0 is any.
    pub(crate) async fn listen_on(port: u16, path: &str) -> Result<Self> {
        let failed = |error| Error::cannot("listen for the browser on 127.0.0.1", error);
        let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?;
        let address = format!("http://{}{path}", listener.local_addr().map_err(failed)?);
        Ok(Self { listener, url: crate::base::http::parse_url(&address, "The callback")?, state: None })
    }

    /// The query of the answer, which has a `code`.
    pub(crate) async fn wait(self, page: &Url, browser: &mut Browser<'_>) -> Result<Query> {
        (browser.open)(page);
        let too_late =
            |_| Error::failed("The sign-in was not finished within 15 minutes.").hint("Start it again.");
        let query = timeout(DEADLINE, self.answer(browser)).await.map_err(too_late)??;
        match query.get("error_description").or(query.get("error")) {
            Some(reason) => Err(Error::failed(format!(
                "The sign-in was refused: {}",
                text::one_line(&text::clean(reason), 200)
            ))
            .hint("Start it again, or use an API key.")),
            None => Ok(query),
        }
    }

    async fn answer(&self, browser: &mut Browser<'_>) -> Result<Query> {
        // Side by side, since browsers open connections that they never use.
        let mut requests = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if requests.len() < MAX_CONNECTIONS => {
                    let (stream, _) = accepted.map_err(|error| Error::cannot("hear from the browser", error))?;
                    requests.spawn(timeout(REQUEST_DEADLINE, read_target(stream)));
                }
                Some(request) = requests.join_next() => {
                    let Ok(Ok(Some((target, stream)))) = request else { continue };
                    let query = self.url.join(&target).ok().and_then(|url| self.query_of(&url));
                    respond(stream, query.as_ref()).await;
                    if let Some(query) = query {
                        return Ok(query);
                    }
                }
                pasted = browser.pasted.recv() => match self.read_pasted(&pasted.ok_or_else(Error::cancelled)?) {
                    Some(query) => return Ok(query),
                    None => (browser.complain)(Error::failed("That is not the address of this sign-in.")
                        .hint("Finish signing in, then copy the whole address that starts with 127.0.0.1.")),
                },
            }
        }
    }

    fn query_of(&self, url: &Url) -> Option<Query> {
        let query: Query = url.query_pairs().into_owned().collect();
        let is_ours = url.path() == self.url.path()
            && self.state.as_ref().is_none_or(|state| query.get("state") == Some(state));
        (is_ours && (query.contains_key("code") || query.contains_key("error"))).then_some(query)
    }

    /// A phone's browser copies an address without its scheme, and a terminal may break it into lines.
    fn read_pasted(&self, pasted: &str) -> Option<Query> {
        let address: String =
            pasted.chars().filter(|c| !c.is_whitespace() && !"\"'<>“”".contains(*c)).collect();
        self.query_of(&self.url.join(&address[address.find(self.url.path())?..]).ok()?)
    }
}

/// Reads a request to the end of its headers, since closing with some unread would reset the connection.
async fn read_target(mut stream: TcpStream) -> Option<(String, TcpStream)> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let target = lines.next_line().await.ok()??.strip_prefix("GET ")?.split(' ').next()?.to_owned();
    while !lines.next_line().await.ok()??.is_empty() {}
    Some((target, stream))
}

async fn respond(mut stream: TcpStream, query: Option<&Query>) {
    let (status, words) = match query {
        Some(query) if query.contains_key("error") => ("200 OK", "You are not signed in. Go back to thumb."),
        Some(_) => ("200 OK", "Done. Go back to thumb."),
        None => ("404 Not Found", "This is not the sign-in that thumb is waiting for."),
    };
    let page = format!(
        "<!doctype html><meta name=viewport content=\"width=device-width\"><title>thumb</title><h2>{words}</h2>"
    );
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/html\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{page}",
        page.len()
    );
    // The code has arrived, whether or not the browser hears of it.
    let _ = timeout(REQUEST_DEADLINE, stream.write_all(response.as_bytes())).await;
}
