//! Sign in with ChatGPT, as OpenAI offers it to open-source apps: each user gets a client id of their own.

mod account;
mod registration;
mod tokens;

pub(crate) use account::{Account, RenewalError};

use super::callback::{Browser, Callback};
use super::oauth::ProofKey;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::secrets;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use registration::Registration;
use serde_json::Value;
use tokens::{RESOURCE, Tokens, issuer};

pub(crate) const NAME: &str = "chatgpt";
/// OpenAI's placeholder, for a user who has no client id yet.
const FIRST_CLIENT_ID: &str = "dynamic_agent_client";
/// The right to spend the user's plan.
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";

pub(crate) async fn sign_in(dirs: &Dirs, browser: &mut Browser<'_>) -> Result<()> {
    let registration = Registration::load(dirs)?;
    let proof = ProofKey::new()?;
    let (state, nonce) = (secrets::token()?, secrets::token()?);
    let callback = Callback::listen("/auth/callback", Some(state.clone())).await?;
    let redirect = callback.url.to_string();
    let mut page = issuer()?;
    page.set_path("/api/accounts/authorize");
    page.query_pairs_mut().extend_pairs([
        ("client_id", registration.client_id.as_deref().unwrap_or(FIRST_CLIENT_ID)),
        ("response_type", "code"),
        ("redirect_uri", &redirect),
        ("resource", RESOURCE),
        ("scope", &format!("openid profile email offline_access resource.invoke {PLAN_SCOPE}")),
        ("state", &state),
        ("nonce", &nonce),
        ("ext_agent_host_id", &registration.host_id),
        ("agent_name_hint", "thumb"),
    ]);
    proof.add_to(&mut page);

    let hint = match registration.client_id {
        Some(_) => {
            "Start the sign-in again. For another account, or if you disconnected thumb, run `thumb logout chatgpt` first."
        }
        None => "Start the sign-in again.",
    };
    let again = |error: Error| error.hint(hint);
    let mut answer = callback.wait(&page, browser).await.map_err(again)?;
    let client_id = answer.remove("client_id").or(registration.client_id);
    let client_id = client_id.ok_or_else(|| again(Error::failed("OpenAI's answer names no client id.")))?;
    let form = [
        ("grant_type", "authorization_code"),
        ("client_id", &client_id),
        ("code", answer.get("code").map_or("", String::as_str)),
        ("code_verifier", &proof.verifier),
        ("redirect_uri", &redirect),
    ];
    let granted = tokens::request(&form).await.map_err(|failed| again(failed.error))?;
    check_id_token(granted["id_token"].as_str().unwrap_or_default(), &client_id, &nonce).map_err(again)?;
    if !granted["scope"].as_str().is_some_and(|scopes| scopes.split(' ').any(|scope| scope == PLAN_SCOPE)) {
        return Err(Error::failed("ChatGPT did not let thumb use your plan.")
            .hint("Sign in again and allow that. It needs a plan such as Plus or Pro."));
    }
    let registration = Registration { client_id: Some(client_id), ..registration };
    Account::new(dirs).open(&registration, &Tokens::granted(&granted, None)?).await
}

/// It came straight from the issuer over TLS, which OpenID Connect accepts in place of checking its signature.
fn check_id_token(token: &str, client_id: &str, nonce: &str) -> Result<()> {
    let payload = token.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
    let claims: Value = serde_json::from_slice(&payload.unwrap_or_default()).unwrap_or_default();
    let audience = &claims["aud"];
    let is_for_us = audience == client_id
        || audience.as_array().is_some_and(|all| all.iter().any(|one| one == client_id));
    let is_from_issuer = claims["iss"].as_str().and_then(|iss| iss.parse().ok()) == Some(issuer()?);
    if is_for_us && is_from_issuer && claims["nonce"] == nonce {
        Ok(())
    } else {
        Err(Error::failed("OpenAI's ID token is not for this sign-in, so nothing was stored."))
    }
}
