//! The model that was chosen: its client and, on the device, its server. Neither exists until it is needed.

use super::{Client, Endpoint, local};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::system::config::Config;
use crate::system::process::Launcher;
use crate::system::vault::Vault;
use crate::types::settings::{LOCAL, ModelChoice};
use std::cell::RefCell;
use tokio_util::sync::CancellationToken;

pub(crate) struct Model {
    /// As the user gave them.
    flags: ModelChoice,
    /// The flags, completed from the settings.
    choice: ModelChoice,
    /// With no key, and before the server has said anything of itself.
    configured: Endpoint,
    config: Config,
    dirs: Dirs,
    vault: Vault,
    connection: RefCell<Option<ModelConnection>>,
}

struct ModelConnection {
    client: Client,
    server: Option<local::Server>,
    knows_window: bool,
}

impl Model {
    /// Fails only on a bad setting. It reads no key and starts nothing.
    pub(crate) fn new(flags: &ModelChoice, config: &Config, dirs: &Dirs, vault: &Vault) -> Result<Self> {
        let choice = config.model_choice(flags);
        let configured = if choice.provider() == LOCAL {
            local::endpoint(&choice, config, None)?
        } else {
            Endpoint::new(&choice, config)?
        };
        Ok(Self {
            flags: flags.clone(),
            choice,
            configured,
            config: config.clone(),
            dirs: dirs.clone(),
            vault: vault.clone(),
            connection: RefCell::default(),
        })
    }

    pub(crate) fn flags(&self) -> &ModelChoice {
        &self.flags
    }

    pub(crate) fn provider(&self) -> &str {
        self.choice.provider()
    }

    pub(crate) fn is_local(&self) -> bool {
        self.provider() == LOCAL
    }

    /// The endpoint in use, or as it would be.
    pub(crate) fn endpoint(&self) -> Endpoint {
        self.connection.borrow().as_ref().map_or(&self.configured, |open| &open.client.endpoint).clone()
    }

    /// Whether a request could be made, found out without making one. It may wait for the keystore.
    pub(crate) fn check(&self) -> Result<()> {
        if self.connection.borrow().is_some() {
            return Ok(());
        }
        if self.is_local() {
            local::program()?;
            return local::model_flags(local::model(&self.choice, &self.config), &self.dirs).map(drop);
        }
        let client = self.hosted_client()?;
        if client.endpoint.model.is_empty() {
            return Err(Error::usage(format!("{} has no default model.", self.provider()))
                .hint("Name one with --model, or say `/model`."));
        }
        self.connection.replace(Some(ModelConnection { client, server: None, knows_window: false }));
        Ok(())
    }

    /// Whether `check` would fail for want of a key. This opens no keyring, so a first frame can ask it.
    pub(crate) fn lacks_key(&self) -> bool {
        let Endpoint { needs_key, provider, .. } = &self.configured;
        *needs_key
            && !self.configured.is_key_set()
            && self.vault.names().is_ok_and(|names| !names.contains(provider))
    }

    /// A limit on cost cannot hold without a price.
    pub(crate) fn check_price(&self) -> Result<()> {
        let Endpoint { provider, model, price, .. } = &self.configured;
        // OpenRouter says what each reply cost.
        if self.is_local() || price.is_some() || provider == "openrouter" {
            return Ok(());
        }
        let hint = format!(
            "Set input_price and output_price under [providers.{provider}], or use --max-total-tokens."
        );
        Err(Error::usage(format!("The price of {model} is unknown, so a cost limit cannot hold.")).hint(hint))
    }

    /// Whether the key has yet to be unsealed. `connect` does that where Stop can reach it.
    pub(crate) fn is_key_sealed(&self) -> bool {
        self.connection.borrow().is_none()
            && self.vault.is_locked(self.provider())
            && !self.configured.is_key_set()
    }

    async fn unseal_key(&self, cancel: &CancellationToken) -> Result<()> {
        if self.is_key_sealed() {
            self.vault.unlock(self.provider(), cancel).await?;
        }
        Ok(())
    }

    fn hosted_client(&self) -> Result<Client> {
        Client::new(self.configured.clone().with_key(&self.choice, &self.vault)?)
    }

    /// The ids that the provider lists.
    pub(crate) async fn list(&self, cancel: &CancellationToken) -> Result<Vec<String>> {
        if self.is_local() {
            return Err(Error::failed("An on-device model is named, not listed.")
                .hint("Say `/model FILE.gguf` or `/model owner/repo:QUANT`."));
        }
        self.unseal_key(cancel).await?;
        self.hosted_client()?.models().await
    }

    /// A client that is ready for a request. On the device, this starts the server if it is not running.
    pub(crate) async fn connect(&self, launcher: Launcher<'_>) -> Result<Client> {
        if self.has_server_died() {
            self.connection.take();
        }
        self.unseal_key(launcher.cancel).await?;
        self.check()?;
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                let (server, client) = local::start(&self.choice, &self.config, &self.dirs, launcher).await?;
                ModelConnection { client, server: Some(server), knows_window: true }
            }
        };
        if !connection.knows_window {
            let learnt = launcher.cancel.run_until_cancelled(connection.client.learn_context()).await;
            connection.knows_window = learnt.ok_or_else(Error::cancelled)??;
        }
        let client = connection.client.clone();
        self.connection.replace(Some(connection));
        Ok(client)
    }

    /// The provider has shown its window to be smaller than thumb thought.
    pub(crate) fn set_window(&self, tokens: u64) {
        if let Some(connection) = self.connection.borrow_mut().as_mut() {
            connection.client.endpoint.context = tokens;
        }
    }

    pub(crate) fn has_server_died(&self) -> bool {
        let mut connection = self.connection.borrow_mut();
        connection.as_mut().and_then(|open| open.server.as_mut()).is_some_and(|server| !server.is_running())
    }
}
