//! `models`: the catalogue, and refreshing it.

use super::args::Format;
use crate::base::dirs::Dirs;
use crate::base::error::Result;
use crate::base::text;
use crate::clients::provider::Price;
use crate::clients::provider::catalogue::{Catalogue, ModelInfo, models_dev};
use crate::clients::provider::table::{self, Quirk};
use crate::frontend::output;
use crate::state::workspace::Installation;
use crate::system::phone;
use crate::types::effort::Effort;
use crate::types::settings::ModelChoice;
use serde::Serialize;

#[derive(Serialize)]
struct Row<'a> {
    id: String,
    provider: &'a str,
    context: Option<u64>,
    max_output: Option<u64>,
    /// In dollars per million tokens.
    input_price: Option<f64>,
    output_price: Option<f64>,
    cache_read_price: Option<f64>,
    cache_write_price: Option<f64>,
    images: Option<bool>,
    efforts: Option<Vec<Effort>>,
    #[serde(skip)]
    price_label: String,
}

impl<'a> Row<'a> {
    fn new(provider: &'a str, info: ModelInfo) -> Self {
        let is_in_plan = table::row(provider).is_some_and(|row| row.has(Quirk::ChatPlan));
        let price = if is_in_plan { Some(Price::FREE) } else { info.price };
        let rates = price.map(|price| price.rates);
        let price_label = match price {
            _ if is_in_plan => "in your plan".to_owned(),
            Some(price) => price.label(),
            None => "price unknown".to_owned(),
        };
        Self {
            id: info.id,
            provider,
            context: info.context,
            max_output: info.max_output,
            input_price: rates.map(|rates| rates.input),
            output_price: rates.map(|rates| rates.output),
            cache_read_price: rates.map(|rates| rates.cache_read),
            cache_write_price: rates.map(|rates| rates.cache_write),
            images: info.takes_images,
            efforts: info.efforts,
            price_label,
        }
    }

    fn describe(&self) -> String {
        let thousands =
            |tokens: Option<u64>| tokens.map_or("?".to_owned(), |tokens| format!("{}k", tokens / 1000));
        let images = if self.images == Some(false) { ", no images" } else { "" };
        let efforts = match self.efforts.as_deref() {
            Some([least, .., most]) => format!(", {}…{}", least.name(), most.name()),
            _ => String::new(),
        };
        format!(
            "  {}\n    {}, {}/{}{efforts}{images}",
            self.id,
            self.price_label,
            thousands(self.context),
            thousands(self.max_output)
        )
    }
}

pub(super) fn run(flags: &ModelChoice, refreshes: bool, format: Format) -> Result<()> {
    let install = Installation::load(Dirs::from_env()?, flags)?;
    let catalogue = Catalogue::new(&install.dirs);
    let mut providers = table::names(&install.config);
    if let Some(only) = &flags.provider {
        install.model(flags)?;
        providers = vec![only];
    }
    if refreshes {
        refresh(&install, flags, &catalogue)?;
    }
    let mut rows = Vec::new();
    for provider in providers {
        rows.extend(catalogue.models(provider)?.into_iter().map(|info| Row::new(provider, info)));
    }
    if format.json {
        output::json(&rows);
    } else if rows.is_empty() {
        output::out("thumb knows none of its models. In the UI, `/model` asks the provider.");
    } else {
        output::out("Price of a million tokens in/out, window/longest answer, effort.");
        for group in rows.chunk_by(|a, b| a.provider == b.provider) {
            output::out(group[0].provider);
            group.iter().for_each(|row| output::out(&row.describe()));
        }
    }
    Ok(())
}

/// From models.dev, and then from the provider in use, which knows best. It fails only if neither answers.
fn refresh(install: &Installation, flags: &ModelChoice, catalogue: &Catalogue) -> Result<()> {
    output::err("Fetching the list from models.dev, a few MB…");
    let shared = phone::wait(async |_| models_dev::refresh(catalogue).await);
    let model = install.model(flags)?;
    let provider = model.provider().to_owned();
    let can_ask = !model.is_self_hosted() && !model.lacks_key();
    let own = can_ask.then(|| phone::wait(async move |cancel| Ok(model.list(cancel).await?.len())));
    if !matches!(own, Some(Ok(_))) {
        shared.clone()?;
    }
    for (source, learnt) in
        [("models.dev", shared)].into_iter().chain(own.map(|own| (provider.as_str(), own)))
    {
        output::err(&match learnt {
            Ok(count) => format!("{} from {source}.", text::count(count, "model")),
            Err(error) => format!("Nothing from {source}. {}", error.message),
        });
    }
    Ok(())
}
