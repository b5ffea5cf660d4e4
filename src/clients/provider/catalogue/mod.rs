//! What thumb knows of each model: the built-in rows, under what it has learnt and stored since.

mod built_in;
mod listings;
pub(crate) mod models_dev;

pub(super) use listings::parse as parse_listing;

use super::price::Price;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::types::effort::Effort;
use crate::types::message::portable;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// `None` is not known.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ModelInfo {
    pub(crate) id: String,
    pub(crate) context: Option<u64>,
    pub(crate) max_output: Option<u64>,
    pub(crate) price: Option<Price>,
    pub(crate) takes_images: Option<bool>,
    /// Empty for a model that does not reason.
    pub(crate) efforts: Option<Vec<Effort>>,
    /// Its thinking is set as a number of tokens.
    pub(super) takes_budget: Option<bool>,
}

impl ModelInfo {
    fn or(self, older: &Self) -> Self {
        Self {
            id: self.id,
            context: self.context.or(older.context),
            max_output: self.max_output.or(older.max_output),
            price: self.price.or(older.price),
            takes_images: self.takes_images.or(older.takes_images),
            efforts: self.efforts.or_else(|| older.efforts.clone()),
            takes_budget: self.takes_budget.or(older.takes_budget),
        }
    }

    /// Whether `id` is this model, or a dated or routed form of it: `claude-haiku-4-5-20251001`, `a/b:nitro`.
    pub(crate) fn is_named_by(&self, id: &str) -> bool {
        let Some(rest) = id.strip_prefix(&self.id) else { return false };
        let digits = rest.strip_prefix('-').map(|date| date.replace('-', ""));
        let is_date =
            digits.is_some_and(|date| date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()));
        rest.is_empty() || is_date || rest == "-latest" || (rest.starts_with(':') && rest != ":free")
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Catalogue {
    folder: PathBuf,
}

impl Catalogue {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { folder: dirs.data.join("models") }
    }

    /// One for each provider, so that a start reads only its own.
    fn file(&self, provider: &str) -> PathBuf {
        self.folder.join(format!("{}.json", portable(provider)))
    }

    fn learnt(&self, provider: &str) -> Result<Vec<ModelInfo>> {
        let path = self.file(provider);
        let Some(bytes) = files::read_optional(&path, MAX_FILE_BYTES)? else { return Ok(Vec::new()) };
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::usage(format!("{} is damaged.", path.display()))
                .hint("Delete it. `thumb models --refresh` makes it again.")
                .caused_by(error)
        })
    }

    /// The built-in ones first.
    pub(crate) fn models(&self, provider: &str) -> Result<Vec<ModelInfo>> {
        Ok(merged(built_in::of(provider), self.learnt(provider)?))
    }

    /// A model that its provider does not list may be a vendor's, behind a gateway.
    pub(crate) fn find(&self, provider: &str, id: &str) -> Result<Option<ModelInfo>> {
        Ok(Self::find_in(&self.models(provider)?, id))
    }

    /// Like `find`, among a provider's `models`.
    pub(super) fn find_in(models: &[ModelInfo], id: &str) -> Option<ModelInfo> {
        let exact = models.iter().find(|model| model.id == id).cloned();
        let undated = models.iter().find(|model| model.id != id && model.is_named_by(id)).cloned();
        let found = [exact, undated, built_in::behind_a_gateway(id)].into_iter().flatten();
        found
            .reduce(|nearer, farther| nearer.or(&farther))
            .map(|info| ModelInfo { id: id.to_owned(), ..info })
    }

    pub(crate) fn learn(&self, provider: &str, models: Vec<ModelInfo>) -> Result<()> {
        files::create_private_dir(&self.folder)?;
        let _lock = files::lock(&self.folder)?;
        let bytes = serde_json::to_vec(&merged(self.learnt(provider)?, models))
            .map_err(|error| Error::cannot("encode the models", error))?;
        files::write_atomic(&self.file(provider), &bytes, None)
    }
}

fn merged(mut models: Vec<ModelInfo>, newer: Vec<ModelInfo>) -> Vec<ModelInfo> {
    let known = models.len();
    for model in newer {
        match models[..known].iter_mut().find(|older| older.id == model.id) {
            Some(older) => *older = model.or(older),
            None => models.push(model),
        }
    }
    models
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_found_by_any_of_its_names_and_by_no_other() {
        let context =
            |provider, id| Catalogue::find_in(&built_in::of(provider), id).and_then(|info| info.context);
        assert_eq!(context("anthropic", "claude-haiku-4-5-20251001"), Some(200_000));
        assert_eq!(context("openai", "gpt-4o-2024-11-20"), Some(128_000));
        assert_eq!(context("openrouter", "anthropic/claude-opus-4.8:nitro"), Some(1_000_000));
        assert_eq!(context("work", "claude-sonnet-5-6"), Some(1_000_000));
        assert_eq!(context("anthropic", "claude-sonnet-5-9"), None);
        assert_eq!(context("openai", "gpt-5.5-pro"), None);
    }

    #[test]
    fn what_is_learnt_replaces_only_what_it_knows() {
        let home = tempfile::tempdir().unwrap();
        let catalogue = Catalogue::new(&crate::base::testing::dirs(home.path()));
        let learnt = ModelInfo { id: "claude-haiku-4-5".into(), context: Some(5), ..ModelInfo::default() };
        catalogue.learn("anthropic", vec![learnt]).unwrap();
        let found = catalogue.find("anthropic", "claude-haiku-4-5").unwrap().unwrap();
        assert_eq!(
            (found.context, found.max_output, found.price.unwrap().label()),
            (Some(5), Some(64_000), "$1/$5".into())
        );
    }
}
