//! GitHub: the real `git http-backend` behind a token, and a stand-in for the REST API.

use super::http::{self, Request};
use super::hub_api::{Api, refusal};
use base64::Engine;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Write;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) const TOKEN: &str = "github_pat_madeUp0123456789";

/// GitHub redirects a moved repo's requests to its id.
const MOVED: &str = "/repositories/42";

/// What goes wrong with the next POST, before or after it is carried out.
#[derive(Clone, Copy)]
pub(crate) enum Outage {
    Before502,
    After502,
    LostReply,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) api: Api,
    /// A repo's old name, and its new one.
    pub(crate) moved: Option<(&'static str, &'static str)>,
    /// By path: a status and a location.
    pub(crate) redirects: HashMap<String, (u16, String)>,
    pub(crate) outage: Option<Outage>,
    /// Each as "METHOD /path".
    pub(crate) requests: Vec<String>,
    /// By "METHOD /path". These come before `api`.
    pub(crate) routes: HashMap<String, (u16, Value)>,
    pub(crate) posted: Vec<Value>,
    /// Take the next push, and close the connection without saying so.
    pub(crate) loses_push_reply: bool,
    /// Close every connection once a reply has been lost.
    pub(crate) goes_down: bool,
    pub(crate) is_down: bool,
    pub(crate) pushes: usize,
}

pub(crate) struct Hub {
    pub(crate) url: String,
    pub(crate) state: Arc<Mutex<State>>,
}

impl Hub {
    pub(super) fn start(root: PathBuf) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let url = http::serve(0, move |request, stream| match request.path.strip_prefix("/api") {
            _ if shared.lock().unwrap().is_down => {}
            Some(path) => api(&root, path, &request, stream, &mut shared.lock().unwrap()),
            None => git(&root, &request, stream, &shared),
        });
        Self { url, state }
    }

    pub(crate) fn route(&self, route: &str, status: u16, body: Value) {
        self.state.lock().unwrap().routes.insert(route.into(), (status, body));
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Redirects `path` to a signed address on another server, which gives `status` and `body`.
    /// Returns the `authorization` header of each request that it gets.
    pub(crate) fn redirect_away(&self, path: &str, status: u16, body: String) -> Arc<Mutex<Vec<String>>> {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let shared = seen.clone();
        let url = http::serve(0, move |request, stream| {
            shared.lock().unwrap().push(request.header("authorization").to_owned());
            let status = if request.query == "sig=s1gned%2B" { status } else { 403 };
            http::respond(stream, status, "content-type: text/plain\r\n", body.as_bytes());
        });
        self.state().redirects.insert(path.into(), (302, format!("{url}/file?sig=s1gned%2B")));
        seen
    }

    pub(crate) fn posted(&self) -> Vec<Value> {
        self.state.lock().unwrap().posted.clone()
    }
}

/// A pull request into main of owner/name, as GitHub gives it. With no `from_repo`, its fork was deleted.
pub(crate) fn pull(number: u64, title: &str, from_repo: Option<&str>, branch: &str, sha: &str) -> Value {
    let repo = |name: &str| json!({"id": 1, "full_name": name, "private": false});
    json!({
        "id": 1000 + number, "number": number, "state": "open", "draft": false, "title": title, "body": null,
        "html_url": format!("pull/{number}"), "user": {"id": 2, "login": "mate"},
        "head": {"ref": branch, "sha": sha, "repo": from_repo.map(repo)},
        "base": {"ref": "main", "sha": "0".repeat(40), "repo": repo("owner/name")},
    })
}

fn api(root: &Path, path: &str, request: &Request, stream: &mut TcpStream, state: &mut State) {
    state.requests.push(format!("{} {path}", request.method));
    let mut headers = String::new();
    let (status, body) = if request.header("user-agent").is_empty()
        || request.header("x-github-api-version") != "2022-11-28"
    {
        refusal(403, "A header is missing")
    } else if request.header("authorization") != format!("Bearer {TOKEN}") {
        refusal(401, "Bad credentials")
    } else if let Some((status, location)) = redirect(path, request, state) {
        headers = format!("location: {location}\r\n");
        (status, json!({"message": "Moved Permanently", "url": location}))
    } else {
        state.posted.extend(serde_json::from_slice::<Value>(&request.body));
        let by_id = state.moved.as_ref().zip(path.strip_prefix(MOVED));
        let path = by_id.map_or(path.to_owned(), |((_, new), rest)| format!("/repos/{new}{rest}"));
        let outage = state.outage.take_if(|_| request.method == "POST");
        let routed = state.routes.get(&format!("{} {path}", request.method)).cloned();
        let answer = match (outage, routed) {
            (Some(Outage::Before502), _) => None,
            (_, Some(routed)) => Some(routed),
            _ => state.api.answer(root, &path, request),
        };
        match outage {
            None => answer.unwrap_or(refusal(404, "Not Found")),
            Some(Outage::Before502 | Outage::After502) => refusal(502, "Server Error"),
            Some(Outage::LostReply) => {
                state.is_down = state.goes_down;
                return;
            }
        }
    };
    http::respond(stream, status, &headers, body.to_string().as_bytes());
}

fn redirect(path: &str, request: &Request, state: &State) -> Option<(u16, String)> {
    if let Some(redirect) = state.redirects.get(path) {
        return Some(redirect.clone());
    }
    let rest = path.strip_prefix(&format!("/repos/{}", state.moved.as_ref()?.0))?;
    let location = format!("http://{}/api{MOVED}{rest}?{}", request.header("host"), request.query);
    Some((if request.method == "GET" { 301 } else { 307 }, location))
}

fn git(root: &Path, request: &Request, stream: &mut TcpStream, state: &Mutex<State>) {
    let expected = base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{TOKEN}"));
    if request.header("authorization") != format!("Basic {expected}") {
        return http::respond(stream, 401, "www-authenticate: Basic realm=\"GitHub\"\r\n", b"");
    }
    let mut backend = Command::new("git");
    backend
        .arg("http-backend")
        .env_clear()
        .envs(super::world::termux_env())
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_PROJECT_ROOT", root);
    backend.envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "token"),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &request.path),
        ("QUERY_STRING", &request.query),
    ]);
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        backend.env(variable, request.header(header));
    }
    let mut child =
        backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(&request.body);
    let output = child.wait_with_output().unwrap().stdout;
    let mut state = state.lock().unwrap();
    if request.path.ends_with("git-receive-pack") {
        state.pushes += 1;
        if std::mem::take(&mut state.loses_push_reply) {
            state.is_down = state.goes_down;
            return;
        }
    }
    let split = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 2;
    let headers = String::from_utf8_lossy(&output[..split]);
    let status = headers.strip_prefix("Status: ").map_or(200, |rest| rest[..3].parse().unwrap());
    http::respond(stream, status, &headers, &output[split + 2..]);
}
