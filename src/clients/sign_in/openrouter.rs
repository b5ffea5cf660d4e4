//! OpenRouter's sign-in, which gives a lasting API key.

use super::callback::{Browser, Callback};
use super::oauth::{self, ProofKey};
use crate::base::error::{Error, Result};
use crate::base::secrets;
use reqwest::Url;
use secrecy::SecretString;
use serde_json::json;

pub(crate) const NAME: &str = "openrouter";

/// `api` is the provider's base URL.
pub(crate) async fn sign_in(api: &Url, browser: &mut Browser<'_>) -> Result<SecretString> {
    let at = |path: &str| {
        let mut url = api.clone();
        url.set_path(path);
        url
    };
    let proof = ProofKey::new()?;
    let callback = Callback::listen(&format!("/callback/{}", secrets::token()?), None).await?;
    let mut page = at("/auth");
    page.query_pairs_mut().append_pair("callback_url", callback.url.as_str());
    proof.add_to(&mut page);
    let answer = callback.wait(&page, browser).await?;
    let body =
        json!({"code": answer.get("code"), "code_verifier": proof.verifier, "code_challenge_method": "S256"});
    let traded =
        oauth::trade(&at(&format!("{}/auth/keys", api.path())), "application/json", body.to_string()).await;
    let again = "Start the sign-in again.";
    let granted = traded.map_err(|failed| failed.error.hint(again))?;
    granted["key"]
        .as_str()
        .map(secrets::guard)
        .ok_or_else(|| Error::failed("OpenRouter sent no key.").hint(again))
}
