//! The model in use: its client and, on the device, its server. Neither exists until it is needed.

use super::run::Run;
use super::{Agent, Update};
use crate::base::error::{Error, Result};
use crate::clients::provider::{Client, Endpoint, local};
use crate::types::settings::{LOCAL, ModelChoice};
use std::time::Instant;
use tokio_util::sync::CancellationToken;

pub(super) struct Model {
    client: Client,
    server: Option<local::Server>,
    knows_context: bool,
}

impl Agent {
    /// Whether a request could be made, found out without making one.
    pub(super) fn check_model(&self) -> Result<()> {
        let (options, install) = (self.options.borrow(), &self.workspace.install);
        if self.model.borrow().is_some() || self.is_key_locked() {
            return Ok(());
        } else if self.choice().provider() == LOCAL {
            local::program()?;
            return local::model_flags(local::model(&self.choice(), &install.config), &install.dirs)
                .map(drop);
        }
        let client = self.hosted_client()?;
        let Endpoint { provider, model, price, .. } = &client.endpoint;
        if model.is_empty() {
            return Err(Error::usage(format!("{provider} has no default model."))
                .hint("Name one with --model, or say `/model`."));
        } else if options.limits.max_cost.is_some() && price.is_none() && provider != "openrouter" {
            return Err(Error::usage(format!(
                "The price of {model} is unknown, so a cost limit cannot hold."
            ))
            .hint(format!(
                "Set input_price and output_price under [providers.{provider}], or use --max-total-tokens."
            )));
        }
        self.model.replace(Some(Model { client, server: None, knows_context: false }));
        Ok(())
    }

    /// Then `client` waits for the keystore, where Stop can reach it.
    fn is_key_locked(&self) -> bool {
        self.workspace.install.vault.is_locked(self.choice().provider())
            && self.endpoint().is_ok_and(|endpoint| !endpoint.is_key_set())
    }

    pub(super) async fn unlock_key(&self, cancel: &CancellationToken) -> Result<()> {
        if self.model.borrow().is_none() && self.is_key_locked() {
            self.workspace.install.vault.unlock(self.choice().provider(), cancel).await?;
        }
        Ok(())
    }

    pub(super) fn hosted_client(&self) -> Result<Client> {
        let (choice, install) = (&self.choice(), &self.workspace.install);
        Client::new(Endpoint::new(choice, &install.config)?.with_key(choice, &install.vault)?)
    }

    /// The endpoint in use, or as it would be, without a key.
    pub(super) fn endpoint(&self) -> Result<Endpoint> {
        let (choice, config) = (&self.choice(), &self.workspace.install.config);
        match self.model.borrow().as_ref() {
            Some(model) => Ok(model.client.endpoint.clone()),
            None if choice.provider() == LOCAL => {
                let mut endpoint = Endpoint::new(
                    &ModelChoice { provider: Some("llama-server".into()), ..ModelChoice::default() },
                    config,
                )?;
                endpoint.context = local::context(config);
                Ok(endpoint)
            }
            None => Endpoint::new(choice, config),
        }
    }

    pub(super) fn window(&self) -> Option<u64> {
        self.endpoint().ok().map(|endpoint| endpoint.context)
    }

    pub(super) async fn client(&self, run: &mut Run) -> Result<Client> {
        if self.has_server_died() {
            self.model.take();
        }
        self.unlock_key(&run.cancel).await?;
        self.check_model()?;
        let (taken, since) = (self.model.take(), Instant::now());
        let mut model = match taken {
            Some(model) => model,
            None => {
                let (choice, install) = (self.choice(), &self.workspace.install);
                let progress = |line| self.emit(Update::Progress(line));
                let (server, client) = local::start(
                    &choice,
                    &install.config,
                    &install.dirs,
                    self.launcher(&run.cancel, &progress),
                )
                .await?;
                Model { client, server: Some(server), knows_context: true }
            }
        };
        if !model.knows_context {
            model.knows_context = run
                .cancel
                .run_until_cancelled(model.client.learn_context())
                .await
                .ok_or_else(Error::cancelled)??;
        }
        run.budget.waited += since.elapsed();
        let client = model.client.clone();
        self.model.replace(Some(model));
        self.emit(Update::Window(client.endpoint.context));
        Ok(client)
    }

    /// Keeps what was learnt about the client's window for the steps to come.
    pub(super) fn remember(&self, client: &Client) {
        if let Some(model) = self.model.borrow_mut().as_mut() {
            model.client = client.clone();
        }
    }

    pub(super) fn has_server_died(&self) -> bool {
        self.model
            .borrow_mut()
            .as_mut()
            .and_then(|model| model.server.as_mut())
            .is_some_and(|server| !server.is_running())
    }
}
