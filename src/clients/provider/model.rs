//! The model that was chosen: its client and, on the device, its server. Neither exists until it is needed.

use super::catalogue::{Catalogue, ModelInfo};
use super::table::Quirk;
use super::{Client, Endpoint, KeyCheck, local};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::clients::sign_in::chatgpt::Account;
use crate::system::config::Config;
use crate::system::process::Launcher;
use crate::system::vault::Vault;
use crate::types::effort::Effort;
use crate::types::settings::{LOCAL, ModelChoice};
use secrecy::SecretString;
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
            local::endpoint(&choice, config, dirs, None)?
        } else {
            Endpoint::new(&choice, config, &Catalogue::new(dirs))?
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

    /// As the user set it, whatever the model takes.
    pub(crate) fn wanted_effort(&self) -> Option<Effort> {
        self.choice.effort
    }

    pub(crate) fn is_local(&self) -> bool {
        self.provider() == LOCAL
    }

    /// Whether it is served by a program of the user's, which may be on another machine.
    pub(crate) fn is_self_hosted(&self) -> bool {
        self.configured.has(Quirk::OwnServer)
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

    /// Whether what a reply costs will be known.
    pub(crate) fn has_price(&self) -> bool {
        let endpoint = self.endpoint();
        self.is_local() || endpoint.price.is_some() || endpoint.has(Quirk::Router)
    }

    /// A limit on cost cannot hold without a price.
    pub(crate) fn check_price(&self) -> Result<()> {
        if self.has_price() {
            return Ok(());
        }
        let Endpoint { provider, model, .. } = &self.configured;
        let hint = format!(
            "Run `thumb models --refresh`, set input_price and output_price under [providers.{provider}], \
             or use --max-total-tokens."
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
        self.client_for(self.configured.clone())
    }

    fn client_for(&self, endpoint: Endpoint) -> Result<Client> {
        let account = endpoint.uses_sign_in().then(|| Account::new(&self.dirs));
        Client::new(endpoint.with_key(&self.choice, &self.vault)?, account)
    }

    /// Asks the provider whether it takes `key`.
    pub(crate) async fn check_key(&self, key: SecretString) -> Result<KeyCheck> {
        let mut endpoint = self.configured.clone();
        endpoint.key = Some(key);
        Ok(Client::new(endpoint, None)?.check_key().await)
    }

    /// The chat models that the provider lists, with all that is known of each. The catalogue keeps them.
    pub(crate) async fn list(&self, cancel: &CancellationToken) -> Result<Vec<ModelInfo>> {
        if self.is_local() {
            return Err(Error::failed("An on-device model is named, not listed.")
                .hint("Say `/model FILE.gguf` or `/model owner/repo:QUANT`."));
        }
        self.unseal_key(cancel).await?;
        let listed = cancel
            .run_until_cancelled(self.hosted_client()?.models())
            .await
            .ok_or_else(Error::cancelled)??;
        if self.is_self_hosted() {
            return Ok(listed);
        }
        let catalogue = Catalogue::new(&self.dirs);
        catalogue.learn(self.provider(), listed.clone())?;
        let known = catalogue.models(self.provider())?;
        Ok(listed.into_iter().map(|model| Catalogue::find_in(&known, &model.id).unwrap_or(model)).collect())
    }

    /// Returns whether there is no more to learn.
    async fn learn_limits(&self, client: &mut Client, cancel: &CancellationToken) -> Result<bool> {
        if !client.endpoint.has(Quirk::ListsLimits) || client.endpoint.info.context.is_some() {
            return cancel.run_until_cancelled(client.learn_context()).await.ok_or_else(Error::cancelled)?;
        }
        // Without the list, cautious limits do. The request that follows will show what is wrong.
        if self.list(cancel).await.is_ok() {
            *client =
                self.client_for(Endpoint::new(&self.choice, &self.config, &Catalogue::new(&self.dirs))?)?;
        }
        Ok(true)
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
            connection.knows_window = self.learn_limits(&mut connection.client, launcher.cancel).await?;
        }
        let client = connection.client.clone();
        self.connection.replace(Some(connection));
        Ok(client)
    }

    /// Keeps what a refusal has shown of the model's limits, for the requests to come.
    pub(crate) fn remember(&self, endpoint: &Endpoint) {
        if let Some(connection) = self.connection.borrow_mut().as_mut() {
            connection.client.endpoint = endpoint.clone();
        }
    }

    pub(crate) fn has_server_died(&self) -> bool {
        let mut connection = self.connection.borrow_mut();
        connection.as_mut().and_then(|open| open.server.as_mut()).is_some_and(|server| !server.is_running())
    }
}
