//! thumb cannot see what a server reads or writes, so it goes by the files that a call names.

use crate::base::error::Result;
use crate::clients::git::{Located, Repo};
use crate::state::setup::Setup;
use crate::state::setup::rules::CommonCall;
use serde_json::{Value, json};
use std::path::PathBuf;

pub(super) struct NamedPaths<'a> {
    repo: &'a Repo,
    /// Each as it was given, and as it was found.
    paths: Vec<(PathBuf, Located)>,
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text.as_str()],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

impl<'a> NamedPaths<'a> {
    pub(super) fn of(arguments: &Value, repo: &'a Repo) -> Self {
        let locate = |word: &str| {
            let from_url = reqwest::Url::parse(word).ok().filter(|url| url.scheme() == "file");
            let path = from_url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| word.trim().into());
            let found = repo.locate(&path).ok()?;
            Some((path, found))
        };
        Self { repo, paths: strings_in(arguments).into_iter().filter_map(locate).collect() }
    }

    fn existing(&self) -> impl Iterator<Item = &(PathBuf, Located)> {
        self.paths.iter().filter(|(_, found)| found.absolute.exists())
    }

    /// Fails if a rule denies reading one of them.
    pub(super) fn check_allowed(&self, setup: &Setup<'_>) -> Result<()> {
        let excluded = self.existing().filter_map(|(given, found)| self.repo.excluded_name(given, found));
        for name in excluded.filter(|name| self.repo.is_denied(name)) {
            let input = json!({"file_path": name});
            setup.check(&CommonCall { name: "Read".to_owned(), input, ..CommonCall::default() })?;
        }
        Ok(())
    }

    /// Why every mode must ask.
    pub(super) fn warning(&self) -> Option<String> {
        for (given, found) in self.existing() {
            if self.repo.holds_credentials(&found.absolute) {
                return Some(format!("This names {}, which holds keys.", found.name));
            } else if let Some(name) = self.repo.excluded_name(given, found) {
                return Some(format!("This names {name}, which `exclude` keeps from the model."));
            }
        }
        let is_gits = |name: &str| {
            !name.contains('\n') && name.split('/').any(|part| part.eq_ignore_ascii_case(".git"))
        };
        let (_, found) = self.paths.iter().find(|(_, found)| is_gits(&found.name))?;
        Some(format!("This names {}, inside .git, where undo does not reach.", found.name))
    }

    /// Why no grant covers the call.
    pub(super) fn hook_warning(&self, setup: &Setup<'_>) -> Result<Option<String>> {
        for (_, found) in self.existing() {
            if setup.holds_up_hooks(&found.name)? {
                return Ok(Some(format!(
                    "A change to {} ends the repo's trust, so its hooks stop.",
                    found.name
                )));
            }
        }
        Ok(None)
    }
}
