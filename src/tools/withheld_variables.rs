//! Telling the model when a command may have failed for want of a variable that thumb kept from it.

use super::scope::Scope;
use crate::base::{secrets, text};
use crate::system::project;
use crate::types::log::Log;

const NAMED: usize = 5;

/// Empty if there is nothing to tell. Only names are told, never values.
pub(super) fn note(
    source: &str,
    invocations: &[Vec<String>],
    printed: &str,
    is_failure: bool,
    scope: Scope<'_>,
) -> String {
    let is_own_key =
        |name: &str| std::env::var_os(name).is_some_and(|value| secrets::appear_in(value.as_encoded_bytes()));
    let hidden = || scope.launcher.hidden.iter().filter_map(|name| name.to_str());
    let is_named = |name: &&str| {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        [source, printed]
            .iter()
            .any(|text| text.contains(name) && text.split(|c| !is_word(c)).any(|word| word == *name))
    };
    let mut names: Vec<&str> = if is_failure { hidden().filter(is_named).collect() } else { Vec::new() };
    // A test may only say that it cannot connect. thumb's own keys are no likely cause of that.
    let is_guess =
        names.is_empty() && is_failure && invocations.iter().any(|words| project::runs_tests(words));
    if is_guess {
        names = hidden().filter(|name| !is_own_key(name)).collect();
    }
    if names.is_empty() {
        return String::new();
    }
    names.sort_unstable();
    let note = format!(
        "[thumb keeps {} from commands, as a secret. If this needs it, ask the user to add it to `pass_env` in {}.]",
        text::some_of(&names, NAMED),
        scope.install.dirs.abbreviate(&scope.install.dirs.config_file()),
    );
    let was_told =
        || Log(scope.events).since_compaction().results().any(|result| result.output.text.contains(&note));
    if is_guess && was_told() { String::new() } else { note }
}
