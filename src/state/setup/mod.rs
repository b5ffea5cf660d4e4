//! The hooks and permission rules that are in force in a repo. `docs/hooks.md` has the rules.
//!
//! What a repo's files tighten holds at once. What they would run or loosen waits for trust.

pub(crate) mod rules;
mod scripts;
pub(crate) mod trust;

use super::store::Store;
use super::workspace::{Installation, Workspace};
use crate::base::error::Result;
use crate::clients::git::Repo;
use crate::system::config::foreign::{self, Rule, RuleKind, SettingsFile};
use crate::system::config::hooks::{CommandHook, HookEvent};
use std::cell::OnceCell;
use trust::Standing;

/// As the files were when it was read. A pull or an edit can change them, so read one for each use.
pub(crate) struct Setup<'a> {
    install: &'a Installation,
    repo: &'a Repo,
    store: &'a Store,
    /// A task's worktree shares the trust of the repo that it was made from.
    key: String,
    files: Vec<SettingsFile>,
    /// Deny and ask rules that have left the repo's files. Whoever took them out, they hold until the next trust.
    removed: Vec<Rule>,
    standing: OnceCell<Result<Standing>>,
}

impl<'a> Setup<'a> {
    pub(crate) fn of(workspace: &'a Workspace) -> Result<Self> {
        Self::read(&workspace.install, &workspace.repo, &workspace.store)
    }

    pub(crate) fn read(install: &'a Installation, repo: &'a Repo, store: &'a Store) -> Result<Self> {
        let key = repo.home();
        let files = foreign::read_all(&install.dirs, &repo.root, key.as_ref());
        let mut removed = store.remembered_rules(&key)?;
        let mut new = repos_restrictions(&files);
        let is_gone =
            |rule: &Rule| !new.iter().any(|own| own.kind == rule.kind && own.written == rule.written);
        let known = removed.clone();
        removed.retain(is_gone);
        new.retain(|rule| !known.contains(rule));
        if !new.is_empty() {
            store.batch(|| store.remember_rules(&key, &new))?;
        }
        let setup = Self { install, repo, store, key, files, removed, standing: OnceCell::new() };
        repo.deny_reading(setup.restrictions().filter_map(Rule::excluded).collect());
        Ok(setup)
    }

    /// Whether there is no hook and no rule at all, as in most repos.
    pub(crate) fn is_empty(&self) -> bool {
        !self.files.iter().any(SettingsFile::has_a_say)
            && self.removed.is_empty()
            && self.install.config.hooks.0.is_empty()
    }

    /// The deny and ask rules.
    fn restrictions(&self) -> impl Iterator<Item = &Rule> {
        let current = self.files.iter().flat_map(|file| &file.rules);
        current.filter(|rule| rule.kind != RuleKind::Allow).chain(&self.removed)
    }

    /// A repo can switch off only its own hooks.
    fn hooks_of<'f>(&self, file: &'f SettingsFile) -> &'f [CommandHook] {
        let disables = |other: &SettingsFile| other.disables_hooks && (file.is_in_repo || !other.is_in_repo);
        if self.files.iter().any(disables) { &[] } else { &file.hooks }
    }

    /// The file that switches off this server of the repo's, if one does.
    pub(crate) fn file_disabling(&self, server: &str) -> Option<&str> {
        let file = self.files.iter().find(|file| file.disabled_servers.iter().any(|name| name == server))?;
        Some(&file.name)
    }

    /// Those that may run at `event` and that `is_wanted`, each command once.
    pub(crate) fn hooks(
        &self,
        event: HookEvent,
        is_wanted: impl Fn(&CommandHook) -> bool,
    ) -> Result<Vec<&CommandHook>> {
        let own = self.install.config.hooks.0.iter().map(|hook| (hook, false));
        let others =
            self.files.iter().flat_map(|file| self.hooks_of(file).iter().map(|hook| (hook, file.is_in_repo)));
        let mut found: Vec<&CommandHook> = Vec::new();
        for (hook, needs_trust) in own.chain(others) {
            if hook.event == event
                && is_wanted(hook)
                && found.iter().all(|other| other.command != hook.command)
                && (!needs_trust || self.is_trusted()?)
            {
                found.push(hook);
            }
        }
        Ok(found)
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| &file.problems).map(String::as_str)
    }

    /// What the user should hear without asking.
    pub(crate) fn warnings(&self) -> Result<Vec<String>> {
        Ok(self.problems().map(str::to_owned).chain(self.trust_warning()?).collect())
    }

    /// What was found and is not used, and why.
    pub(crate) fn unused(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for file in &self.files {
            let name = &file.name;
            lines.extend(file.unused.iter().map(|why| format!("{name}: {why}")));
            if self.hooks_of(file).len() < file.hooks.len() {
                lines.push(format!("{name}: its hooks, since `disableAllHooks` is set"));
            }
            lines.extend(rules::unused_allowances(file).map(|why| format!("{name}: {why}")));
        }
        lines
    }
}

fn repos_restrictions(files: &[SettingsFile]) -> Vec<&Rule> {
    let rules = files.iter().filter(|file| file.is_in_repo).flat_map(|file| &file.rules);
    rules.filter(|rule| rule.kind != RuleKind::Allow).collect()
}
