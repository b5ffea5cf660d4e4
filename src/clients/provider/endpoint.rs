//! From the user's choice, the config and the table to the endpoint that requests go to.

use super::table::{CUSTOM, MODELS, Price, Quirk, names, row};
use super::wire::{self, WireFormat};
use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::{http, secrets, text};
use crate::system::config::{Config, ProviderConfig};
use crate::system::vault::Vault;
use crate::types::settings::ModelChoice;
use reqwest::Url;
use secrecy::SecretString;
use serde_json::{Map, Value};
use std::time::Duration;

#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    pub(crate) provider: String,
    pub(super) wire: &'static WireFormat,
    /// Ends in the API's version where it has one, with no final slash.
    pub(crate) base: Url,
    pub(crate) model: String,
    pub(crate) key: Option<SecretString>,
    key_variable: Option<String>,
    pub(crate) needs_key: bool,
    pub(crate) context: u64,
    max_tokens: u64,
    pub(crate) price: Option<Price>,
    pub(crate) idle: Duration,
    pub(crate) body: Map<String, Value>,
    quirks: &'static [Quirk],
}

impl Endpoint {
    /// Everything but the key, which `with_key` looks up only when a model is needed.
    pub(crate) fn new(choice: &ModelChoice, config: &Config) -> Result<Self> {
        let provider = choice.provider();
        let own = config.providers.get(provider);
        if row(provider).is_none() && own.is_none() {
            return Err(Error::usage(format!("There is no provider `{provider}`."))
                .hint(text::choose_from(provider, &names(config))));
        }
        let row = row(provider).unwrap_or(&CUSTOM);
        let unset = ProviderConfig::default();
        let own = own.unwrap_or(&unset);
        let address = choice.base_url.as_deref().or(own.base_url.as_deref()).unwrap_or(row.base_url);
        let base = http::parse_url(address, &format!("The base_url of {provider}"))?;
        let wire = wire::format(own.wire.unwrap_or(row.wire));
        let model = choice.model.as_deref().or(own.model.as_deref()).or(row.model).unwrap_or_default();
        let known = MODELS.iter().find(|(id, ..)| model.starts_with(id));
        let is_own_server = row.quirks.contains(&Quirk::OwnServer);
        let own_price =
            own.input_price.zip(own.output_price).map(|(input, output)| Price::new(input, output, 1.0));
        let named_variable = choice.api_key_env.clone().or_else(|| own.api_key_env.clone());
        let default_idle = if is_own_server { 900 } else { 60 };
        Ok(Self {
            provider: provider.to_owned(),
            wire,
            base: versioned(base, wire),
            model: model.to_owned(),
            key: None,
            needs_key: row.key_page.is_some() || named_variable.is_some(),
            key_variable: named_variable.or_else(|| row.key_variable.map(str::to_owned)),
            context: own.context.or(known.map(|(_, context, _)| *context)).unwrap_or(row.context),
            max_tokens: own.max_tokens.unwrap_or(if known.is_some() { 32_000 } else { 8192 }),
            price: own_price
                .or(known.map(|(.., price)| *price))
                .or(is_own_server.then_some(Price::new(0.0, 0.0, 0.0))),
            idle: Duration::from_secs(config.network.idle_seconds.unwrap_or(default_idle).max(1).into()),
            body: own.body.clone(),
            quirks: row.quirks,
        })
    }

    pub(crate) fn is_key_set(&self) -> bool {
        self.key_variable.as_deref().and_then(var).is_some()
    }

    /// The key in the variable, else the stored one. A variable that was named by flag must be set.
    pub(crate) fn with_key(mut self, choice: &ModelChoice, vault: &Vault) -> Result<Self> {
        self.key = match (self.key_variable.as_deref().and_then(var), &choice.api_key_env) {
            (Some(key), _) => Some(secrets::guard(&key)),
            // The name is not repeated: people pass the key itself here.
            (None, Some(_)) => {
                return Err(Error::usage("The variable that --api-key-env or api_key_env names is not set.")
                    .hint("Give the name of a variable, not the key, and export that variable."));
            }
            (None, None) => vault.get(&self.provider)?,
        };
        if self.needs_key && self.key.is_none() {
            let provider = &self.provider;
            let variable = self.key_variable.unwrap_or_default();
            return Err(Error::usage(format!("There is no API key for {provider}.")).hint(format!(
                "Run `thumb login {provider}` or set {variable}. A chat subscription is not an API key. \
                 With no account, use --local."
            )));
        }
        Ok(self)
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub(crate) fn author(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    /// The room kept for an answer.
    pub(crate) fn max_tokens(&self) -> u64 {
        self.max_tokens.min(self.context / 4).max(1)
    }

    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path()));
        url
    }
}

/// The base URL as users spell it may lack the version, or go on to the request's own path.
fn versioned(mut url: Url, format: &WireFormat) -> Url {
    let mut path = url.path().trim_end_matches('/').trim_end_matches(&format!("/{}", format.path)).to_owned();
    if !(format.has_version)(&path) {
        path += "/v1";
    }
    url.set_path(&path);
    url
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::message::Usage;

    fn endpoint(provider: &str, base_url: Option<&str>) -> Endpoint {
        let choice = ModelChoice {
            provider: Some(provider.into()),
            base_url: base_url.map(Into::into),
            ..ModelChoice::default()
        };
        Endpoint::new(&choice, &Config::default()).unwrap()
    }

    #[test]
    fn every_spelling_of_an_address_has_one_version() {
        for provider in ["anthropic", "openai"] {
            for base in ["http://h:1", "http://h:1/", "http://h:1/v1", "http://h:1/v1/"] {
                assert_eq!(endpoint(provider, Some(base)).url("x").as_str(), "http://h:1/v1/x");
            }
        }
        assert!(endpoint("gemini", None).url("x").as_str().ends_with(".com/v1beta/openai/x"));
    }

    #[test]
    fn the_configured_address_is_not_used_for_another_provider() {
        let config = Config { base_url: Some("http://proxy".into()), ..Config::default() };
        let other = ModelChoice { provider: Some("openai".into()), ..ModelChoice::default() };
        assert_eq!(config.model_choice(&other).base_url, None);
        assert_eq!(config.model_choice(&ModelChoice::default()).base_url.as_deref(), Some("http://proxy"));
    }

    #[test]
    fn cost_counts_the_cache() {
        let usage =
            Usage { input: 1000, cache_read: 10_000, cache_write: 2000, output: 100, ..Usage::default() };
        assert!((endpoint("anthropic", None).price.unwrap().of(&usage) - 0.005).abs() < 1e-9);
    }
}
