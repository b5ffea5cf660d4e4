//! The two tokens of a sign-in: asking OpenAI for them, and their stored form.

use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::{clock, http, secrets};
use crate::clients::sign_in::oauth::{self, TradeError};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

pub(super) const RESOURCE: &str = "https://api.openai.com/v1";

pub(super) fn issuer() -> Result<Url> {
    http::parse_url(
        var("THUMB_CHATGPT_URL").as_deref().unwrap_or("https://auth.openai.com"),
        "THUMB_CHATGPT_URL",
    )
}

pub(super) async fn request(form: &[(&str, &str)]) -> Result<Value, TradeError> {
    let mut url = issuer().map_err(|error| TradeError { is_refused: true, error })?;
    url.set_path("/api/accounts/oauth/token");
    let body = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(form)
        .append_pair("resource", RESOURCE)
        .finish();
    oauth::trade(&url, "application/x-www-form-urlencoded", body).await
}

pub(super) struct Tokens {
    pub(super) access: SecretString,
    /// Good for one renewal, which gives the next.
    pub(super) refresh: SecretString,
    /// When `access` does, in seconds since 1970.
    pub(super) expires: i64,
}

impl Tokens {
    /// An answer with no refresh token leaves the `old` one in force.
    pub(super) fn granted(answer: &Value, old: Option<SecretString>) -> Result<Self> {
        let token = |name: &str| {
            let is_token =
                |token: &&str| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
            answer[name].as_str().filter(is_token).map(secrets::guard)
        };
        let (access, refresh) =
            token("access_token").zip(token("refresh_token").or(old)).ok_or_else(|| {
                Error::failed("OpenAI's answer lacks a token.").hint("Run `thumb login chatgpt`.")
            })?;
        Ok(Self {
            access,
            refresh,
            expires: clock::now().saturating_add(answer["expires_in"].as_i64().unwrap_or(3600)),
        })
    }

    /// One secret, so that one write replaces all of it.
    pub(super) fn encode(&self) -> String {
        format!("{} {} {}", self.access.expose_secret(), self.refresh.expose_secret(), self.expires)
    }

    pub(super) fn decode(stored: &SecretString) -> Option<Self> {
        let [access, refresh, expires] = stored.expose_secret().split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { access: access.into(), refresh: refresh.into(), expires: expires.parse().ok()? })
    }
}
