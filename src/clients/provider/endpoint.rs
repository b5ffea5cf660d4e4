//! From the user's choice, the config, the table and the catalogue to the endpoint that requests go to.

use super::catalogue::{Catalogue, ModelInfo};
use super::effort;
use super::output_limit::OutputLimit;
use super::price::Price;
use super::table::{CUSTOM, OPENAI_CHAT_MODEL, Provider, Quirk, WebSearch, names, row};
use super::wire::{self, WireFormat};
use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::{http, secrets, text};
use crate::system::config::{Config, ProviderConfig};
use crate::system::vault::Vault;
use crate::types::effort::Effort;
use crate::types::message::Reply;
use crate::types::settings::{ModelChoice, Wire};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// About a megabyte for each step. Past this many tokens prices rise too, so a summary is worth it in any window.
const LONGEST_PROMPT: u64 = 250_000;

#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    pub(crate) provider: String,
    pub(super) row: &'static Provider,
    pub(super) wire: &'static WireFormat,
    /// Ends in the API's version where it has one, with no final slash.
    pub(crate) base: Url,
    pub(crate) model: String,
    pub(super) info: ModelInfo,
    pub(crate) key: Option<SecretString>,
    key_variable: Option<String>,
    pub(crate) needs_key: bool,
    pub(crate) context: u64,
    /// The history is summarized before it passes this many tokens, however large the window.
    pub(crate) longest_prompt: u64,
    output: OutputLimit,
    pub(crate) price: Option<Price>,
    /// As it is sent. With `None` the provider decides.
    pub(crate) effort: Option<Effort>,
    /// Until a request with one is refused, a model that is not known is taken to.
    pub(crate) takes_images: bool,
    pub(super) idle_seconds: Option<u32>,
    pub(super) body: Map<String, Value>,
    pub(super) headers: BTreeMap<String, String>,
}

impl Endpoint {
    /// Everything but the key, which `with_key` looks up only when a model is needed.
    pub(crate) fn new(choice: &ModelChoice, config: &Config, catalogue: &Catalogue) -> Result<Self> {
        let provider = choice.provider();
        let own = config.providers.get(provider);
        if row(provider).is_none() && own.is_none() {
            return Err(Error::usage(format!("There is no provider `{provider}`."))
                .hint(text::choose_from(provider, &names(config))));
        }
        let unset = ProviderConfig::default();
        let own = own.unwrap_or(&unset);
        // Before there was a sign-in of that name, a user could give it to a row of their own.
        let is_users = own.api_key_env.is_some() || own.wire.is_some();
        let row = row(provider).filter(|row| !(is_users && row.has(Quirk::ChatPlan))).unwrap_or(&CUSTOM);
        let address = choice.base_url.as_deref().or(own.base_url.as_deref()).unwrap_or(row.base_url);
        let base = http::parse_url(address, &format!("The base_url of {provider}"))?;
        let (wire, default_model) = wire_and_default_model(row, own, &base);
        let model = choice.model.as_deref().or(own.model.as_deref()).or(default_model).unwrap_or_default();
        // What a server on the user's machine runs may have any name.
        let info = if row.has(Quirk::OwnServer) { None } else { catalogue.find(provider, model)? }
            .unwrap_or_default();
        let own_price =
            own.input_price.zip(own.output_price).map(|(input, output)| Price::flat(input, output));
        let is_paid_for = row.has(Quirk::OwnServer) || row.has(Quirk::ChatPlan);
        let named_variable = choice.api_key_env.clone().or_else(|| own.api_key_env.clone());
        let effort = effort::choose(choice.effort, model, &info, wire, !own.body.is_empty());
        let mut body = own.body.clone();
        body.retain(|field, _| choice.effort.is_none() || !effort::FIELDS.contains(&field.as_str()));
        let mut headers = own.headers.clone();
        if let Some(workspace) = var("ANTHROPIC_WORKSPACE_ID").filter(|_| row.has(Quirk::Workspaces)) {
            headers.insert("anthropic-workspace-id".to_owned(), workspace);
        }
        Ok(Self {
            provider: provider.to_owned(),
            row,
            wire: wire::format(wire),
            base: versioned(base, wire::format(wire)),
            model: model.to_owned(),
            key: None,
            needs_key: row.key_page.is_some() || named_variable.is_some() || row.has(Quirk::ChatPlan),
            key_variable: named_variable.or_else(|| row.key_variable.map(str::to_owned)),
            context: own.context.or(info.context).unwrap_or(row.context),
            longest_prompt: own.context.unwrap_or(LONGEST_PROMPT),
            output: OutputLimit::new(own.max_tokens, info.max_output, effort >= Some(Effort::High)),
            price: own_price.or(if is_paid_for { Some(Price::FREE) } else { info.price }),
            effort,
            takes_images: info.takes_images != Some(false),
            idle_seconds: config.network.idle_seconds,
            body,
            headers,
            info,
        })
    }

    pub(crate) fn is_key_set(&self) -> bool {
        self.variable_in_use().is_some()
    }

    /// The variable that the key comes from, if it does.
    pub(crate) fn variable_in_use(&self) -> Option<&str> {
        self.key_variable.as_deref().filter(|name| var(name).is_some())
    }

    /// Whether requests carry the short-lived token of a sign-in, and no key.
    pub(crate) fn uses_sign_in(&self) -> bool {
        self.has(Quirk::ChatPlan) && self.key_variable.is_none()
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
            // What has spaces is a sign-in, with its refresh token.
            (None, None) => vault
                .get(&self.provider)?
                .filter(|key| self.uses_sign_in() || !key.expose_secret().contains(' ')),
        };
        let provider = &self.provider;
        match &self.key_variable {
            _ if self.key.is_some() || !self.needs_key => Ok(self),
            None => Err(Error::usage(format!("You are not signed in to {provider}."))
                .hint(format!("Run `thumb login {provider}`."))),
            Some(variable) => Err(Error::usage(format!("There is no API key for {provider}.")).hint(format!(
                "Run `thumb login {provider}` or set {variable}. A chat subscription is not an API key, but \
                 `thumb login chatgpt` signs in with that plan. With no account, use --local."
            ))),
        }
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.row.has(quirk)
    }

    pub(crate) fn author(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    /// Whether this model wrote `reply` in this wire format, and so can take its thinking back.
    pub(crate) fn wrote(&self, reply: &Reply) -> bool {
        let kind = self.wire.kind;
        reply.author == self.author() && reply.wire.map_or(kind != Wire::Responses, |wire| wire == kind)
    }

    /// Claude signs its thinking together with every message before it.
    pub(crate) fn binds_thinking(&self) -> bool {
        self.wire.kind == Wire::Anthropic || self.model.contains("claude")
    }

    pub(crate) fn has_web_search(&self) -> bool {
        match (self.wire.kind, self.row.web_search) {
            (_, WebSearch::None) | (Wire::OpenAi, WebSearch::Native) => false,
            (Wire::OpenAi, WebSearch::Tool { for_models, .. }) => self.model.contains(for_models),
            (Wire::Anthropic | Wire::Responses, _) => true,
        }
    }

    pub(crate) fn is_thinking_on(&self) -> bool {
        self.effort > Some(Effort::Off)
    }

    /// For an errand, such as a summary.
    pub(crate) fn think_least(&mut self) {
        let least = self.info.efforts.as_deref().and_then(|levels| Effort::Off.nearest(levels));
        self.effort = self.effort.map(|effort| least.unwrap_or(effort).min(effort));
    }

    /// Chat completions may need even old reasoning back, as the signature of a call.
    pub(crate) fn can_forget_thinking(&self) -> bool {
        self.wire.kind != Wire::OpenAi || self.binds_thinking()
    }

    /// The room kept for an answer.
    pub(crate) fn max_tokens(&self) -> u64 {
        self.output.tokens(self.context)
    }

    /// False if the model or the user allows no more.
    pub(crate) fn raise_max_tokens(&mut self) -> bool {
        !self.has(Quirk::ChatPlan) && self.output.raise(self.context)
    }

    /// False if that would not help.
    pub(crate) fn lower_max_tokens(&mut self, tokens: u64) -> bool {
        !self.has(Quirk::ChatPlan) && self.output.lower_to(tokens, self.context)
    }

    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path()));
        url
    }
}

fn wire_and_default_model(row: &Provider, own: &ProviderConfig, base: &Url) -> (Wire, Option<&'static str>) {
    if !row.has(Quirk::ResponsesAtHome) {
        return (own.wire.unwrap_or(row.wire), row.model);
    }
    let is_at_home = Url::parse(row.base_url).is_ok_and(|home| home.origin() == base.origin());
    // A `body` was written for chat completions, whose fields Responses refuses.
    match own.wire.unwrap_or(if is_at_home && own.body.is_empty() { Wire::Responses } else { Wire::OpenAi }) {
        Wire::OpenAi => (Wire::OpenAi, Some(OPENAI_CHAT_MODEL)),
        other => (other, row.model),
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
        with_config(&choice, "")
    }

    fn with_config(choice: &ModelChoice, config: &str) -> Endpoint {
        let catalogue = Catalogue::new(&crate::base::testing::dirs("/nowhere".as_ref()));
        Endpoint::new(choice, &toml::from_str(config).unwrap(), &catalogue).unwrap()
    }

    #[test]
    fn only_openais_own_address_speaks_responses_unasked() {
        let path = |config: &str| {
            let openai = ModelChoice { provider: Some("openai".into()), ..ModelChoice::default() };
            let endpoint = with_config(&openai, &format!("[providers.openai]\n{config}"));
            (endpoint.wire.path, endpoint.model)
        };
        assert_eq!(path(""), ("responses", "gpt-6.2-sol".into()));
        assert_eq!(path("base_url = 'https://api.openai.com'").0, "responses");
        assert_eq!(path("base_url = 'http://h'\nwire = 'responses'").0, "responses");
        for chat in ["base_url = 'http://h'", "body = { seed = 1 }", "wire = 'openai'"] {
            assert_eq!(path(chat), ("chat/completions", "gpt-5.6".into()));
        }
    }

    #[test]
    fn every_hosted_default_has_its_limits_and_a_price() {
        for row in super::super::table::PROVIDERS.iter().filter(|row| !row.has(Quirk::OwnServer)) {
            let endpoint = endpoint(row.name, None);
            assert!(
                endpoint.price.is_some() && endpoint.max_tokens() >= 32_000 && endpoint.is_thinking_on(),
                "{}",
                row.name
            );
        }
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
        assert!((endpoint("anthropic", None).price.unwrap().of(&usage) - 0.009).abs() < 1e-9);
        let haiku = with_config(
            &ModelChoice { model: Some("claude-haiku-5-5".into()), ..ModelChoice::default() },
            "",
        );
        let long = Usage { input: 200_000, output: 1000, ..Usage::default() };
        assert!((haiku.price.unwrap().of(&long) - 0.1025).abs() < 1e-9);
    }
}
