//! What the sign-ins share: the proof key, and trading something for tokens.

use crate::base::error::{Error, Result};
use crate::base::{http, secrets, text};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use serde_json::Value;
use std::time::Duration;

pub(super) const DEADLINE: Duration = Duration::from_secs(45);
const MAX_BYTES: usize = 256 << 10;

/// Proves that whoever trades a code is who asked for it (RFC 7636).
pub(super) struct ProofKey {
    pub(super) verifier: String,
}

impl ProofKey {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { verifier: URL_SAFE_NO_PAD.encode(secrets::random::<32>()?) })
    }

    pub(super) fn add_to(&self, page: &mut Url) {
        let challenge =
            URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, self.verifier.as_bytes()));
        page.query_pairs_mut()
            .extend_pairs([("code_challenge", challenge.as_str()), ("code_challenge_method", "S256")]);
    }
}

pub(super) struct TradeError {
    /// The server itself said no, so asking again will not help.
    pub(super) is_refused: bool,
    pub(super) error: Error,
}

impl From<TradeError> for Error {
    fn from(failed: TradeError) -> Self {
        failed.error
    }
}

pub(super) async fn trade(url: &Url, content_type: &str, body: String) -> Result<Value, TradeError> {
    let passing = |error| TradeError { is_refused: false, error };
    let post = http::client(url).map_err(passing)?.post(url.clone()).timeout(DEADLINE);
    let sent =
        post.header("content-type", content_type).header("accept", "application/json").body(body).send();
    let response = sent.await.map_err(|error| passing(http::diagnose(error, url).1))?;
    let status = response.status();
    let answer: Option<Value> =
        serde_json::from_slice(&http::read_body(response, MAX_BYTES, DEADLINE).await).ok();
    let host = http::authority(url);
    let Some(answer) = answer else {
        let error = Error::failed(format!("{host} answered {}, and not in JSON.", status.as_u16()));
        return Err(passing(error.hint("A Wi-Fi login page may be in the way.")));
    };
    if status.is_success() {
        return Ok(answer);
    }
    let reasons = [&answer["error_description"], &answer["error"]["message"], &answer["error"]];
    let reason = text::one_line(reasons.into_iter().find_map(Value::as_str).unwrap_or("no reason"), 200);
    let message = format!("{host} answered {}: {}", status.as_u16(), text::clean(&secrets::redact(&reason)));
    Err(TradeError { is_refused: matches!(status.as_u16(), 400 | 401 | 403), error: Error::failed(message) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_challenge_is_that_of_the_rfcs_example() {
        let mut page = Url::parse("http://h/").unwrap();
        ProofKey { verifier: "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk".into() }.add_to(&mut page);
        assert!(page.as_str().contains("code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM&"));
    }
}
