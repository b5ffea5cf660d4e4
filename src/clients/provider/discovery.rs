//! Asking a provider about itself: its models, its window, and whether it takes a key.

use super::catalogue::{self, ModelInfo};
use super::table::Quirk;
use super::{Client, FailureKind};
use crate::base::error::{Error, Result};
use serde_json::Value;

pub(crate) enum KeyCheck {
    Accepted,
    Rejected(Error),
    /// With why the provider could not be asked.
    Unchecked(Error),
}

impl Client {
    /// A path beside the API's version, such as `/props`.
    pub(super) async fn get_beside(&self, path: &str) -> Result<Value> {
        let mut url = self.endpoint.base.clone();
        url.set_path(&format!("{}{path}", self.endpoint.base.path().trim_end_matches("/v1")));
        self.get(url).await.map_err(|failure| failure.error)
    }

    pub(crate) async fn models(&self) -> Result<Vec<ModelInfo>> {
        let mut url = self.endpoint.url("models");
        for (name, value) in self.endpoint.wire.models_query {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(catalogue::parse_listing(&self.get(url).await.map_err(|failure| failure.error)?))
    }

    /// It costs nothing.
    pub(super) async fn check_key(&self) -> KeyCheck {
        let path = if self.endpoint.has(Quirk::Router) { "key" } else { "models" };
        match self.get(self.endpoint.url(path)).await {
            Ok(_) => KeyCheck::Accepted,
            Err(failure) if failure.kind == FailureKind::Unauthorized => KeyCheck::Rejected(failure.error),
            Err(failure) => KeyCheck::Unchecked(failure.error),
        }
    }

    /// Asks a server on the user's machine how much context it really has; it cuts or refuses the rest.
    /// Returns whether it said.
    pub(super) async fn learn_context(&mut self) -> Result<bool> {
        let context = if self.endpoint.has(Quirk::LlamaProps) {
            let Ok(props) = self.get_beside("/props").await else { return Ok(false) };
            if props["chat_template_caps"]["supports_tools"] == false {
                return Err(Error::usage("This model's chat template has no tools, so it cannot read or edit files.")
                    .hint("Use a model that is trained for tool calling, or give llama-server a --chat-template-file."));
            }
            props["default_generation_settings"]["n_ctx"].as_u64()
        } else if self.endpoint.has(Quirk::OllamaPs) {
            let Ok(running) = self.get_beside("/api/ps").await else { return Ok(false) };
            let names = [self.endpoint.model.clone(), format!("{}:latest", self.endpoint.model)];
            let mut models = running["models"].as_array().into_iter().flatten();
            let ours = models.find(|model| names.iter().any(|name| model["name"] == *name));
            ours.and_then(|model| model["context_length"].as_u64())
        } else {
            return Ok(true);
        };
        let context = context.filter(|context| *context > 0);
        self.endpoint.context = context.unwrap_or(self.endpoint.context);
        Ok(context.is_some())
    }
}
