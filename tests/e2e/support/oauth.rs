//! The sign-in servers of OpenAI and OpenRouter: PKCE, codes that work once, and refresh tokens that rotate.

use super::model::Seen;
use super::{KEY, Model, holds_soon, http};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard};

const CLIENT_ID: &str = "oaiapp_made_for_this_user";
const SCOPE: &str = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";

type Form = HashMap<String, String>;

#[derive(Default)]
pub(crate) struct OAuthState {
    /// The query of each page that was approved, by its code.
    pages: HashMap<String, Form>,
    /// The number of the tokens in force. Using an older refresh token ends the sign-in.
    pub(crate) generation: u32,
    pub(crate) is_revoked: bool,
    pub(crate) expires_in: u64,
    /// Replaces these fields of the next answer to a code.
    pub(crate) tampered: Value,
    /// A renewal waits before it rotates the tokens, or after.
    pub(crate) holds_before: bool,
    pub(crate) holds_after: bool,
    pub(crate) renewals_begun: u32,
}

pub(crate) struct OAuth {
    pub(crate) url: String,
    state: Arc<Mutex<OAuthState>>,
}

fn form(encoded: &[u8]) -> Form {
    form_urlencoded::parse(encoded).into_owned().collect()
}

fn is_proven(page: &Form, verifier: &str) -> bool {
    let challenge = URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes()));
    page["code_challenge_method"] == "S256" && page["code_challenge"] == challenge && verifier.len() >= 43
}

impl OAuthState {
    fn next_tokens(&mut self, seen: &Mutex<Seen>) -> Value {
        self.generation += 1;
        let access = format!("access-token-{}", self.generation);
        seen.lock().unwrap().plan_token = Some(access.clone());
        json!({"access_token": access, "refresh_token": format!("refresh-token-{}", self.generation), "expires_in": self.expires_in, "scope": SCOPE})
    }

    fn trade_code(&mut self, sent: &Form, issuer: &str, seen: &Mutex<Seen>) -> Option<Value> {
        let page = self.pages.remove(&sent["code"])?;
        let is_same = ["redirect_uri", "resource"].iter().all(|name| sent[*name] == page[*name]);
        (is_same && sent["client_id"] == CLIENT_ID && is_proven(&page, &sent["code_verifier"]))
            .then_some(())?;
        self.is_revoked = false;
        let mut tokens = self.next_tokens(seen);
        let claims = json!({"iss": issuer, "aud": [CLIENT_ID], "nonce": page["nonce"]});
        tokens["id_token"] = format!("e30.{}.signature", URL_SAFE_NO_PAD.encode(claims.to_string())).into();
        for (name, value) in self.tampered.take().as_object().into_iter().flatten() {
            tokens[name] = value.clone();
        }
        Some(tokens)
    }

    fn renew(&mut self, sent: &Form, seen: &Mutex<Seen>) -> Option<Value> {
        self.is_revoked |= sent["refresh_token"] != format!("refresh-token-{}", self.generation);
        (!self.is_revoked && sent["client_id"] == CLIENT_ID).then(|| self.next_tokens(seen))
    }
}

impl OAuth {
    /// `model` takes the tokens that it gives.
    pub(crate) fn start(model: &Model) -> Self {
        let state = Arc::new(Mutex::new(OAuthState { expires_in: 3600, ..OAuthState::default() }));
        let (shared, seen) = (state.clone(), model.seen.clone());
        let url = http::serve(0, move |request, stream| {
            let state = || shared.lock().unwrap();
            let sent = form(&request.body);
            let answer = match (request.path.as_str(), sent.get("grant_type").map(String::as_str)) {
                ("/api/v1/auth/keys", _) => {
                    let sent: Value = serde_json::from_slice(&request.body).unwrap();
                    let page = state().pages.remove(sent["code"].as_str().unwrap());
                    page.filter(|page| is_proven(page, sent["code_verifier"].as_str().unwrap()))
                        .map(|_| json!({"key": KEY}))
                }
                ("/api/accounts/oauth/token", Some("authorization_code")) => {
                    state().trade_code(&sent, &format!("http://{}", request.header("host")), &seen)
                }
                ("/api/accounts/oauth/token", Some("refresh_token")) => {
                    state().renewals_begun += 1;
                    assert!(holds_soon(|| !state().holds_before));
                    let renewed = state().renew(&sent, &seen);
                    assert!(holds_soon(|| !state().holds_after));
                    renewed
                }
                _ => return http::respond(stream, 404, "", b""),
            };
            let status = if answer.is_some() { 200 } else { 400 };
            http::respond(
                stream,
                status,
                "",
                answer.unwrap_or(json!({"error": "invalid_grant"})).to_string().as_bytes(),
            );
        });
        Self { url, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, OAuthState> {
        self.state.lock().unwrap()
    }

    /// The user says yes on `page`. Returns where the browser is sent.
    pub(crate) fn approve(&self, page: &str) -> Url {
        let page = Url::parse(page).unwrap();
        let query = form(page.query().unwrap().as_bytes());
        let code = format!("code{}", fastrand::u64(..));
        let mut back =
            Url::parse(query.get("redirect_uri").unwrap_or_else(|| &query["callback_url"])).unwrap();
        assert_eq!(back.host_str(), Some("127.0.0.1"));
        back.query_pairs_mut().append_pair("code", &code);
        if page.path() != "/auth" {
            assert_eq!(
                (page.path(), back.path(), query["scope"].as_str()),
                ("/api/accounts/authorize", "/auth/callback", SCOPE)
            );
            assert_eq!(
                (query["response_type"].as_str(), query["resource"].as_str()),
                ("code", "https://api.openai.com/v1")
            );
            assert!(["dynamic_agent_client", CLIENT_ID].contains(&query["client_id"].as_str()));
            assert_eq!(query["ext_agent_host_id"].strip_prefix("urn:uuid:").map(str::len), Some(36));
            back.query_pairs_mut()
                .extend_pairs([("state", query["state"].as_str()), ("client_id", CLIENT_ID)]);
        }
        self.state().pages.insert(code, query);
        back
    }
}

/// Loads `url` as a browser would, and returns the response.
pub(crate) fn visit(url: &Url) -> String {
    let mut stream = std::net::TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    write!(
        stream,
        "GET {}?{} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n",
        url.path(),
        url.query().unwrap_or_default()
    )
    .unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}
