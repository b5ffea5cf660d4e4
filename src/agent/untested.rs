//! Telling the user when a run ends with code that no test has seen.

use super::environment;
use crate::clients::git::{Repo, walk};
use crate::state::policy::intent;
use crate::system::project;
use crate::tools::registry;
use crate::tools::tool::CallDetail;
use crate::types::content;
use crate::types::event::Event;
use crate::types::log::Log;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The shell's codes for a program that could not be started.
const NOT_STARTED: [i32; 2] = [126, 127];
const MAX_FOLDERS: usize = 20;

/// The files of code that the model changed in this turn after its last run of tests.
fn changed_since_tests(turn: Log<'_>) -> Vec<String> {
    let mut calls = HashMap::new();
    let mut changes = Vec::new();
    for event in turn.iter() {
        let by_model = matches!(event, Event::Reply(_));
        calls.extend(event.calls().map(|call| (call.id.as_str(), (call, by_model))));
        let Event::Result(result) = event else { continue };
        let Some((call, by_model)) = calls.get(result.call.as_str()).filter(|_| result.receipt.is_some())
        else {
            continue;
        };
        let runs_tests = matches!(registry::detail(call), Some(CallDetail::Command(command))
            if intent::invocations(&command, &|_| None).iter().any(|words| project::runs_tests(words)));
        if runs_tests && result.output.exit_code.is_none_or(|code| !NOT_STARTED.contains(&code)) {
            changes.clear();
        } else if *by_model {
            changes.extend(result.output.changes.iter().filter(|change| !change.is_shared));
        }
    }
    let paths = content::net_changes(changes).into_iter().map(|change| change.path);
    paths.filter(|path| project::is_code(path) && !walk::is_dependency(path)).collect()
}

/// `None` if no code was changed since the tests last ran, or there are none.
pub(super) fn notice(log: Log<'_>, repo: &Repo) -> Option<String> {
    let changed = changed_since_tests(log.open_turn());
    if changed.is_empty() {
        return None;
    }
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in changed.iter().flat_map(|path| Path::new(path).ancestors().skip(1)) {
        if folders.len() < MAX_FOLDERS && !folders.iter().any(|known| known == folder) {
            folders.push(folder.to_owned());
        }
    }
    let how = environment::how_to_test(repo, &folders);
    let has_tests =
        how.is_some() || folders.iter().any(|folder| project::has_test_files(&repo.root.join(folder)));
    let how = how.map(|how| format!(" They run with {how}.")).unwrap_or_default();
    has_tests.then(|| format!("Not tested: no tests ran after the last change to the code.{how}"))
}
