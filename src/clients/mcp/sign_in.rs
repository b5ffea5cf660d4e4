//! Signing in to a server with OAuth. The SDK finds where and checks the issuer; thumb brings the browser.

use super::tokens::{SignIn, Tokens};
use super::{Host, Server, failure, remote};
use crate::base::error::{Error, Result};
use crate::base::http;
use crate::clients::sign_in::callback::{Browser, Callback};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const DEADLINE: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 1 << 20;

/// thumb's own HTTP client, for the addresses that a server names for its sign-in.
struct SignInClient {
    server: Url,
}

/// A server out there must not send thumb to an app on the phone, or have a token sent in the clear.
fn check_address(url: &Url, server: &Url) -> Result<()> {
    let is_safe = match url.scheme() {
        "https" | "http" if http::is_local(url) => http::is_local(server),
        "http" => server.scheme() == "http" && url.host_str() == server.host_str(),
        scheme => scheme == "https",
    };
    if is_safe {
        return Ok(());
    }
    let place = format!("{}://{}", url.scheme(), http::authority(url));
    Err(Error::failed(format!("Its sign-in leads to {place}, which is not a public https address.")))
}

impl OAuthHttpClient for SignInClient {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request.request)?;
            *request.timeout_mut() = Some(DEADLINE);
            let url = request.url().clone();
            check_address(&url, &self.server)?;
            let sent = http::client(&url)?.execute(request).await;
            let response = sent.map_err(|error| http::diagnose(error, &url).1)?;
            let mut answer = ::http::Response::new(Vec::new());
            *answer.status_mut() = response.status();
            *answer.headers_mut() = response.headers().clone();
            *answer.body_mut() = http::read_body(response, MAX_BYTES, DEADLINE).await;
            Ok(answer)
        })
    }
}

fn failed(error: AuthError) -> Error {
    Error::failed(format!("The sign-in failed: {}", failure::describe(&error)))
}

/// One that holds no sign-in, and so adds no token.
pub(super) async fn manager(url: &Url) -> Result<AuthorizationManager> {
    let client = Arc::new(SignInClient { server: url.clone() });
    AuthorizationManager::new_with_oauth_http_client(url.clone(), client).await.map_err(failed)
}

/// Learns where the server has its sign-in now. Returns the name under which the SDK records that place.
async fn discover(manager: &mut AuthorizationManager, tokens: &Tokens) -> Result<String> {
    let found = manager.resolve_metadata_from_challenge(tokens.challenge()?.as_deref()).await;
    let metadata = found.map_err(failed)?.metadata;
    let issuer = metadata.issuer.clone().unwrap_or_else(|| metadata.token_endpoint.clone());
    manager.set_metadata(metadata);
    Ok(issuer)
}

/// Gives `manager` the stored sign-in, unless the server has since moved to another issuer.
pub(super) async fn resume(
    manager: &mut AuthorizationManager,
    tokens: Tokens,
    cancel: &CancellationToken,
) -> Result<()> {
    let Some(SignIn { credentials, client_secret }) = tokens.open(cancel).await? else { return Ok(()) };
    if credentials.issuer == Some(discover(manager, &tokens).await?) {
        // A refresh sends no redirect address.
        let mut client = OAuthClientConfig::new(credentials.client_id, "http://127.0.0.1/");
        client.client_secret = client_secret;
        manager.configure_client(client).map_err(failed)?;
        manager.set_credential_store(tokens);
    }
    Ok(())
}

/// `server` has its variables filled in.
pub(super) async fn run(server: &Server, host: &Host, browser: &mut Browser<'_>) -> Result<()> {
    let url = remote::url(server)?;
    let tokens = Tokens::new(server, host);
    let mut manager = manager(&url).await?;
    let issuer = discover(&mut manager, &tokens).await?;
    let mut scopes = manager.select_initial_scopes(&[]).await;
    // A sign-in for more must not lose what the last one had. One that cannot be opened is simply replaced.
    let last = tokens.open(&CancellationToken::new()).await.ok().flatten().map(|last| last.credentials);
    if let Some(last) = last.filter(|last| last.issuer.as_ref() == Some(&issuer)) {
        scopes.extend(last.granted_scopes);
        scopes.sort();
        scopes.dedup();
    }
    let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

    let mut callback = Callback::listen_on(server.config.callback_port.unwrap_or(0), "/callback").await?;
    let mut client = match &server.config.client_id {
        Some(id) => OAuthClientConfig::new(id, callback.url.as_str()),
        None => manager.register_client("thumb", callback.url.as_str(), &scopes).await.map_err(|error| {
            failed(error).hint(
                "If it takes no new clients, register one yourself, and add the server with --client-id.",
            )
        })?,
    };
    client.client_secret = server.config.client_secret.clone().or(client.client_secret);
    let client_secret = client.client_secret.clone();
    manager.configure_client(client).map_err(failed)?;
    let received = InMemoryCredentialStore::new();
    manager.set_credential_store(received.clone());

    let page = manager.get_authorization_url(&scopes).await.map_err(failed)?;
    let page = http::parse_url(&page, "Its sign-in page")?;
    check_address(&page, &url)?;
    let state =
        page.query_pairs().filter(|(name, _)| name == "state").last().unwrap_or_default().1.into_owned();
    callback.state = Some(state.clone());
    let answer = callback.wait(&page, browser).await?;
    let code = answer.get("code").map_or("", String::as_str);
    let issuer = answer.get("iss").map(String::as_str);
    manager.exchange_code_for_token_with_issuer(code, &state, issuer).await.map_err(failed)?;
    let credentials = received.load().await.map_err(failed)?;
    let credentials = credentials.ok_or_else(|| Error::failed("The sign-in gave no token."))?;
    tokens.set(&SignIn { credentials, client_secret })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_stays_on_https_or_where_its_server_is() {
        let allows =
            |server: &str, url: &str| check_address(&url.parse().unwrap(), &server.parse().unwrap()).is_ok();
        assert!(allows("https://a.example/mcp", "https://b.example/token"));
        assert!(allows("http://127.0.0.1:1/mcp", "http://localhost:2/token"));
        assert!(allows("http://desk.example:1/mcp", "http://desk.example:2/token"));
        for url in
            ["http://a.example/token", "https://localhost/token", "http://127.0.0.1/", "intent://a.example"]
        {
            assert!(!allows("https://a.example/mcp", url), "{url}");
        }
    }
}
