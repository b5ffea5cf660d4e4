//! What is kept of a server's sign-in.

use super::{Host, Server};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::system::vault::Vault;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

#[derive(Serialize, Deserialize)]
pub(super) struct SignIn {
    pub(super) credentials: StoredCredentials,
    /// If registering gave one.
    pub(super) client_secret: Option<String>,
}

#[derive(Clone)]
pub(super) struct Tokens {
    vault: Vault,
    /// Its name in the vault.
    key: String,
    folder: PathBuf,
}

impl Tokens {
    /// Tied to the address, so that another server of the same name is never sent them.
    pub(super) fn new(server: &Server, host: &Host) -> Self {
        let address = text::digest(&[server.config.url.as_deref().unwrap_or_default().as_bytes()]);
        let key = format!("mcp-{}-{}", server.name, &address[..24]);
        Self { vault: host.vault.clone(), folder: host.dirs.data.join("mcp").join(&key), key }
    }

    pub(super) async fn open(&self, cancel: &CancellationToken) -> Result<Option<SignIn>> {
        self.vault.unlock(&self.key, cancel).await?;
        self.get()
    }

    fn get(&self) -> Result<Option<SignIn>> {
        let Some(stored) = self.vault.get(&self.key)? else { return Ok(None) };
        let whole =
            BASE64_URL_SAFE_NO_PAD.decode(stored.expose_secret().split(' ').next().unwrap_or_default());
        let sign_in = whole.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        sign_in
            .map(Some)
            .ok_or_else(|| Error::failed("Its stored sign-in is damaged.").hint("Sign in again."))
    }

    /// The vault hides each word of a secret, so the tokens follow the whole as words of their own.
    pub(super) fn set(&self, sign_in: &SignIn) -> Result<()> {
        let whole = serde_json::json!(sign_in);
        let response = &whole["credentials"]["token_response"];
        let tokens = [&response["access_token"], &response["refresh_token"], &whole["client_secret"]];
        let encoded = BASE64_URL_SAFE_NO_PAD.encode(whole.to_string());
        let words: Vec<&str> =
            [&*encoded].into_iter().chain(tokens.iter().filter_map(|token| token.as_str())).collect();
        self.vault.replace(&self.key, &words.join(" "))
    }

    /// Whether there was a sign-in.
    pub(super) fn remove(&self) -> Result<bool> {
        let _ = std::fs::remove_dir_all(&self.folder);
        self.vault.remove(&self.key)
    }

    /// The server's last `WWW-Authenticate`. It says where to sign in, and may ask for more than the first did.
    pub(super) fn challenge(&self) -> Result<Option<String>> {
        let bytes = files::read_optional(&self.folder.join("challenge"), 1 << 20)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub(super) fn set_challenge(&self, challenge: &str) -> Result<()> {
        files::create_private_dir(&self.folder)?;
        files::write_atomic(&self.folder.join("challenge"), challenge.as_bytes(), Some(0o600))
    }

    /// A refresh token may work only once, so two thumbs must not spend it together.
    async fn lock(&self) -> Result<std::fs::File> {
        files::create_private_dir(&self.folder)?;
        let folder =
            std::fs::File::open(&self.folder).map_err(|error| Error::io("open", &self.folder, &error))?;
        // The request's own deadline ends this wait.
        while !files::try_lock(&folder, &self.folder)? {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(folder)
    }
}

fn store_error(error: Error) -> AuthError {
    AuthError::CredentialStoreError(error.message)
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.get().map_err(store_error)?.map(|sign_in| sign_in.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let client_secret = self.get().map_err(store_error)?.and_then(|sign_in| sign_in.client_secret);
        self.set(&SignIn { credentials, client_secret }).map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop).map_err(store_error)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.lock().await.map_err(store_error)?)))
    }
}
