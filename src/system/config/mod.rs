//! `config.toml`. It lives only in the user's config folder: nothing in a repo can change a setting.

pub(crate) mod foreign;
pub(crate) mod hooks;
pub(crate) mod mcp;
pub(crate) mod patterns;
pub(crate) mod toml_file;
mod worktree;

use crate::base::clock::Span;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::types::effort::Effort;
use crate::types::permission::Mode;
use crate::types::settings::{DEFAULT_PROVIDER, LOCAL, Limits, ModelChoice, Saver, Wire};
use crate::types::timing::QuietHours;
use mcp::ServerConfig;
use patterns::{DenyRule, ExcludePattern};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml_edit::DocumentMut;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) provider: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) effort: Option<Effort>,
    pub(crate) mode: Mode,
    pub(crate) theme: Option<String>,
    pub(crate) keymap: Option<String>,
    pub(crate) clone_dir: Option<PathBuf>,
    pub(crate) deny: Vec<DenyRule>,
    pub(crate) exclude: Vec<ExcludePattern>,
    pub(crate) pass_env: Vec<String>,
    pub(crate) speech: Switch,
    pub(crate) screen: Switch,
    pub(crate) web_search: Switch,
    pub(crate) notify: NotifyConfig,
    pub(crate) approval: ApprovalConfig,
    pub(crate) schedule: ScheduleConfig,
    pub(crate) worktree: worktree::WorktreeConfig,
    pub(crate) local: LocalConfig,
    pub(crate) limits: Limits,
    pub(crate) network: NetworkConfig,
    pub(crate) providers: BTreeMap<String, ProviderConfig>,
    pub(crate) mcp: BTreeMap<String, ServerConfig>,
    pub(crate) hooks: hooks::OwnHooks,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Switch {
    pub(crate) enabled: bool,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NotifyConfig {
    pub(crate) enabled: bool,
    /// After this long without a key or a tap, the user counts as away.
    pub(crate) away_seconds: u32,
    pub(crate) fingerprint: bool,
    pub(crate) wake_lock: bool,
}

impl Default for NotifyConfig {
    fn default() -> Self {
        Self { enabled: true, away_seconds: 10, fingerprint: false, wake_lock: true }
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ApprovalConfig {
    pub(crate) expires: Span,
}

impl Default for ApprovalConfig {
    fn default() -> Self {
        Self { expires: Span(86_400) }
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScheduleConfig {
    pub(crate) quiet_hours: QuietHours,
    /// Notifications a day, from the built-in jobs together.
    pub(crate) daily_cap: usize,
    pub(crate) burst_steps: std::num::NonZeroUsize,
}

impl Default for ScheduleConfig {
    fn default() -> Self {
        Self {
            quiet_hours: QuietHours::default(),
            daily_cap: 4,
            burst_steps: const { std::num::NonZeroUsize::new(25).unwrap() },
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LocalConfig {
    pub(crate) model: Option<String>,
    pub(crate) context: Option<u64>,
    pub(crate) args: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkConfig {
    pub(crate) idle_seconds: Option<u32>,
    pub(crate) outage_seconds: Option<u32>,
    pub(crate) saver: Saver,
}

/// A row of the provider table: a new one, or changes to a built-in one.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProviderConfig {
    pub(crate) wire: Option<Wire>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) context: Option<u64>,
    pub(crate) max_tokens: Option<u64>,
    pub(crate) input_price: Option<f64>,
    pub(crate) output_price: Option<f64>,
    /// Added to every request as it stands.
    pub(crate) body: serde_json::Map<String, serde_json::Value>,
    pub(crate) headers: BTreeMap<String, String>,
}

impl Config {
    pub(crate) fn load(dirs: &Dirs) -> Result<Self> {
        let path = dirs.config_file();
        let Some(source) = toml_file::read(&path)? else { return Ok(Self::default()) };
        let config: Self = toml_file::parse(&path, &source)?;
        for (name, server) in &config.mcp {
            let located =
                |error: Error| Error { message: format!("{}: {}", path.display(), error.message), ..error };
            server.check(name).map_err(located)?;
        }
        Ok(config)
    }

    /// `flags`, completed from the settings. Their model, address and key variable belong to their own provider.
    pub(crate) fn model_choice(&self, flags: &ModelChoice) -> ModelChoice {
        let configured = ModelChoice { provider: self.provider.clone(), ..ModelChoice::default() };
        let is_named = flags.local || flags.provider.is_some();
        let effort = flags.effort.or(self.effort);
        if is_named && flags.provider() != configured.provider() {
            return ModelChoice { effort, ..flags.clone() };
        }
        ModelChoice {
            provider: configured.provider,
            model: flags.model.clone().or_else(|| self.model.clone()),
            base_url: flags.base_url.clone().or_else(|| self.base_url.clone()),
            api_key_env: flags.api_key_env.clone().or_else(|| self.api_key_env.clone()),
            local: flags.local,
            effort,
        }
    }

    pub(crate) fn clone_dir(&self, dirs: &Dirs) -> PathBuf {
        dirs.home.join(dirs.expand(self.clone_dir.as_deref().unwrap_or("repos".as_ref())))
    }

    /// Writes the table `[mcp.NAME]` or removes it, keeping the rest of the file and its comments.
    pub(crate) fn save_server(dirs: &Dirs, name: &str, server: Option<&ServerConfig>) -> Result<()> {
        let (path, _lock) = lock_file(dirs)?;
        let unusable = || Error::usage(format!("Cannot update {}.", path.display()));
        let mut document: DocumentMut =
            toml_file::read(&path)?.unwrap_or_default().parse().map_err(|_| unusable())?;
        let mut unwritten = toml_edit::Table::new();
        unwritten.set_implicit(true);
        let servers = document.entry("mcp").or_insert(unwritten.into());
        let is_inline = servers.is_inline_table();
        let servers = servers.as_table_like_mut().ok_or_else(unusable)?;
        match server.map(ServerConfig::to_toml) {
            Some(table) if is_inline => servers.insert(name, table.into_inline_table().into()),
            Some(table) => servers.insert(name, table.into()),
            None => servers.remove(name),
        };
        let may_hold_a_token = server.is_some_and(|server| {
            !server.env.is_empty() || !server.headers.is_empty() || server.client_secret.is_some()
        });
        files::write_atomic(&path, document.to_string().as_bytes(), may_hold_a_token.then_some(0o600))
    }

    /// Sets a top-level key, keeping the rest of the file and its comments.
    pub(crate) fn save(dirs: &Dirs, key: &str, value: &str) -> Result<()> {
        let (path, _lock) = lock_file(dirs)?;
        let source = toml_file::read(&path)?.unwrap_or_default();
        let before: Self = toml_file::parse(&path, &source)?;
        let mut document: DocumentMut =
            source.parse().map_err(|_| Error::usage(format!("Cannot update {}.", path.display())))?;
        let old_provider = before.provider.as_deref().unwrap_or(DEFAULT_PROVIDER);
        // These belong to the old provider, so they move to its own table and are there when it is picked again.
        if key == "provider" && value != old_provider {
            for own in ["model", "base_url", "api_key_env"] {
                match document.remove(own) {
                    Some(item) if old_provider != LOCAL => document["providers"][old_provider][own] = item,
                    Some(item) if own == "model" => document["local"][own] = item,
                    _ => {}
                }
            }
        }
        document[key] = toml_edit::value(value);
        files::write_atomic(&path, document.to_string().as_bytes(), None)
    }
}

/// Where `config.toml` really is, and what keeps other thumbs from changing it meanwhile.
fn lock_file(dirs: &Dirs) -> Result<(PathBuf, std::fs::File)> {
    files::create_private_dir(&dirs.config)?;
    Ok((files::resolve(&dirs.config_file())?, files::lock(&dirs.config)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mistake(source: &str) -> String {
        toml_file::parse::<Config>("config.toml".as_ref(), source).unwrap_err().to_string()
    }

    #[test]
    fn settings_that_are_saved_at_once_are_all_kept() {
        let home = tempfile::tempdir().unwrap();
        let dirs = crate::base::testing::dirs(home.path());
        let keys = ["model", "theme", "keymap", "clone_dir"];
        std::thread::scope(|scope| {
            for key in keys {
                let dirs = &dirs;
                scope.spawn(move || Config::save(dirs, key, "mine").unwrap());
            }
        });
        let saved = std::fs::read_to_string(dirs.config_file()).unwrap();
        assert_eq!(saved.matches("mine").count(), keys.len(), "{saved}");
    }

    #[test]
    fn changing_provider_keeps_the_old_ones_settings() {
        let home = tempfile::tempdir().unwrap();
        let dirs = crate::base::testing::dirs(home.path());
        files::write_atomic(
            &dirs.config_file(),
            b"# mine\ndeny = [\"rm\"]\nbase_url = \"http://proxy\"\n",
            None,
        )
        .unwrap();
        Config::save(&dirs, "provider", "groq").unwrap();
        let config = Config::load(&dirs).unwrap();
        assert_eq!(
            (config.provider.as_deref(), config.base_url, config.deny[0].written.as_str()),
            (Some("groq"), None, "rm")
        );
        assert_eq!(config.providers["anthropic"].base_url.as_deref(), Some("http://proxy"));
        assert!(std::fs::read_to_string(dirs.config_file()).unwrap().starts_with("# mine"));
    }

    #[test]
    fn mistakes_name_the_line_and_the_nearest_key() {
        let misspelt = mistake("mode = \"auto\"\r\ndenny = [\"rm\"]\r\n");
        assert!(
            misspelt.starts_with("config.toml, line 2: unknown key `denny`.\nDid you mean `deny`?"),
            "{misspelt}"
        );
        assert!(mistake("mode = \"reveiw\"").contains("Did you mean `review`?"));
        assert!(mistake("\n\ndeny = [\"rm]\n").starts_with("config.toml, line 3"));
        assert!(mistake("[limits]\nmax_cost = \"2.5\"").contains("Take the quotes away"));
        assert!(mistake("[speech]\nenabled = \"true\"").contains("Take the quotes away"));
        assert!(mistake("[limits]\nmax_cost = $2.50").contains("plain number"));
        assert!(mistake("deny = \"rm\"").contains("square brackets"));
        assert!(mistake("[[hooks.Stopp]]\ncommand = \"x\"").contains("did you mean Stop?"));
        assert!(mistake("mode = “auto”").contains("curly quotes"));
    }

    #[test]
    fn the_source_of_a_mistake_does_not_quote_the_file() {
        let error = toml_file::parse::<Config>("config.toml".as_ref(), "model = s3cret").unwrap_err();
        let source = std::error::Error::source(&error).unwrap();
        assert!(!format!("{error:?} {source}").contains("s3cret"));
    }
}
