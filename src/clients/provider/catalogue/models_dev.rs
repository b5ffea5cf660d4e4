//! Refreshing the catalogue from models.dev, an open database of models and prices.

use super::{Catalogue, ModelInfo};
use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::http;
use crate::clients::provider::price::{Price, Rates};
use crate::types::effort::Effort;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;

const ADDRESS: &str = "https://models.dev/api.json";
const MAX_BYTES: usize = 32 << 20;
const DEADLINE: Duration = Duration::from_secs(180);

/// Only these are parsed: the file has over a hundred providers.
#[derive(Deserialize)]
struct Providers {
    anthropic: Option<Provider>,
    openai: Option<Provider>,
    openrouter: Option<Provider>,
    google: Option<Provider>,
    deepseek: Option<Provider>,
    groq: Option<Provider>,
    mistral: Option<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    /// Each is parsed alone, so that one odd row costs only itself.
    models: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Model {
    tool_call: bool,
    reasoning: bool,
    reasoning_options: Vec<ReasoningOption>,
    status: Option<String>,
    modalities: Modalities,
    limit: Limit,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct ReasoningOption {
    r#type: String,
    #[serde(default)]
    values: Vec<Option<String>>,
}

#[derive(Default, Deserialize)]
struct Modalities {
    input: Vec<String>,
    output: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Limit {
    context: Option<u64>,
    input: Option<u64>,
    output: Option<u64>,
}

#[derive(Deserialize)]
struct Cost {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    #[serde(default)]
    tiers: Vec<Cost>,
    /// In a tier, where it starts.
    tier: Option<Tier>,
}

#[derive(Deserialize)]
struct Tier {
    size: u64,
}

impl Cost {
    fn rates(&self) -> Rates {
        Rates::new(self.input, self.output, self.cache_read, self.cache_write)
    }

    fn price(&self) -> Price {
        let long = self.tiers.iter().find_map(|long| Some((long.tier.as_ref()?.size, long.rates())));
        Price { rates: self.rates(), long }
    }
}

impl Model {
    fn option(&self, kind: &str) -> Option<&ReasoningOption> {
        self.reasoning_options.iter().find(|option| option.r#type == kind)
    }

    fn efforts(&self) -> Option<Vec<Effort>> {
        if !self.reasoning {
            return Some(Vec::new());
        }
        let levels = self.option("effort")?.values.iter().flatten().filter_map(|name| Effort::parse(name));
        let mut efforts: Vec<Effort> = levels.chain(self.option("toggle").map(|_| Effort::Off)).collect();
        efforts.sort_unstable();
        efforts.dedup();
        Some(efforts)
    }

    fn info(&self, id: &str) -> Option<ModelInfo> {
        let is_usable = self.tool_call
            && self.modalities.output == ["text"]
            && self.status.as_deref() != Some("deprecated");
        is_usable.then(|| ModelInfo {
            id: id.to_owned(),
            context: self.limit.input.or(self.limit.context).filter(|tokens| *tokens > 0),
            max_output: self.limit.output.filter(|tokens| *tokens > 0),
            price: self.cost.as_ref().map(Cost::price),
            takes_images: Some(self.modalities.input.iter().any(|kind| kind == "image")),
            efforts: self.efforts(),
            // It does not tell a model that needs a budget from one that only allows it.
            takes_budget: None,
        })
    }
}

/// Returns how many models it learnt of.
pub(crate) async fn refresh(catalogue: &Catalogue) -> Result<usize> {
    let url = http::parse_url(var("THUMB_MODELS_URL").as_deref().unwrap_or(ADDRESS), "THUMB_MODELS_URL")?;
    let host = http::authority(&url);
    let sent = http::client(&url)?.get(url.clone()).timeout(DEADLINE).send().await;
    let mut response = sent.map_err(|error| http::diagnose(error, &url).1)?;
    let failed =
        |what: &str| Error::failed(format!("{host} {what}.")).hint("Check the network, then try again.");
    if !response.status().is_success() {
        return Err(failed(&format!("answered {}", response.status().as_u16())));
    }
    let (body, is_whole) = http::read_bounded(&mut response, MAX_BYTES, DEADLINE).await;
    if !is_whole {
        return Err(failed("did not send its whole list"));
    }
    let all: Providers = serde_json::from_slice(&body)
        .map_err(|error| failed(&format!("sent no list of models ({error})")))?;
    let named = [
        ("anthropic", all.anthropic),
        ("openai", all.openai),
        ("openrouter", all.openrouter),
        ("gemini", all.google),
        ("deepseek", all.deepseek),
        ("groq", all.groq),
        ("mistral", all.mistral),
    ];
    let mut count = 0;
    for (name, provider) in named {
        let Some(provider) = provider else { continue };
        let models: Vec<ModelInfo> = provider
            .models
            .iter()
            .filter_map(|(id, model)| Model::deserialize(model).ok()?.info(id))
            .collect();
        count += models.len();
        catalogue.learn(name, models)?;
    }
    if count == 0 { Err(failed("lists no model that thumb can use")) } else { Ok(count) }
}
