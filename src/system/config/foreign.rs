//! The settings files of Claude Code and Codex, in the repo and at home: their hooks and permission rules.

use super::hooks::{self, CommandHook, Skipped};
use super::patterns::ExcludePattern;
use super::toml_file;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use serde_json::Value;
use std::path::Path;

const FOLDERS: [(&str, &[&str]); 2] =
    [(".claude", &["settings.json", "settings.local.json"]), (".codex", &["hooks.json", "config.toml"])];
const LOCAL: &str = ".claude/settings.local.json";
/// A rule may name these in any letter case, as thumb's own are in lower case.
const TOOLS: [&str; 9] = ["Bash", "Read", "Edit", "Write", "Grep", "Glob", "Task", "WebFetch", "WebSearch"];
/// Keys that would change what runs, and that thumb does not follow.
const UNUSED_KEYS: [&str; 4] =
    ["/env", "/permissions/defaultMode", "/permissions/additionalDirectories", "/mcp_servers"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RuleKind {
    Deny,
    Ask,
    Allow,
}

impl RuleKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
        }
    }
}

/// `Tool` or `Tool(pattern)`.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Rule {
    pub(crate) kind: RuleKind,
    pub(crate) written: String,
    pub(crate) file: String,
}

/// A rule's tool and its pattern. With no pattern, it is about every call of the tool.
pub(crate) fn split_rule(written: &str) -> (&str, Option<&str>) {
    let parts = written.strip_suffix(')').and_then(|rest| rest.split_once('('));
    let (tool, pattern) = parts.map_or((written, ""), |(tool, pattern)| (tool.trim(), pattern.trim()));
    let known = TOOLS.into_iter().find(|known| known.eq_ignore_ascii_case(tool));
    (known.unwrap_or(tool), Some(pattern).filter(|pattern| !["", "*", ":*"].contains(pattern)))
}

/// In these rules `/path` starts at the repo's root, and `//path` at the file system's.
pub(crate) fn path_pattern(pattern: &str) -> Option<ExcludePattern> {
    let pattern = if pattern.starts_with("//") { &pattern[1..] } else { pattern };
    let is_glob = |found: &ExcludePattern| !found.0.starts_with('!') && globset::Glob::new(&found.0).is_ok();
    ExcludePattern::try_from(pattern.to_owned()).ok().filter(is_glob)
}

impl Rule {
    /// What it keeps from the model, if it denies reading some files.
    pub(crate) fn excluded(&self) -> Option<ExcludePattern> {
        match split_rule(&self.written) {
            ("Read", Some(pattern)) if self.kind == RuleKind::Deny => path_pattern(pattern),
            _ => None,
        }
    }

    fn is_readable(&self) -> bool {
        let (tool, pattern) = split_rule(&self.written);
        let is_for_files = ["Read", "Edit", "Write", "MultiEdit"].contains(&tool);
        let is_name = !tool.is_empty() && !tool.contains(['(', ')', ' ']);
        is_name && (!is_for_files || pattern.is_none_or(|pattern| path_pattern(pattern).is_some()))
    }
}

#[derive(Debug, Default)]
pub(crate) struct SettingsFile {
    pub(crate) name: String,
    pub(crate) text: String,
    /// A pull or a file tool can change it.
    pub(crate) is_in_repo: bool,
    pub(crate) hooks: Vec<CommandHook>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) disables_hooks: bool,
    /// Those of `.mcp.json` that it switches off.
    pub(crate) disabled_servers: Vec<String>,
    /// What it has that thumb does not follow.
    pub(crate) unused: Vec<String>,
    /// What is wrong in it, which its author would want to know at once.
    pub(crate) problems: Vec<String>,
}

/// Those that exist. `main` is the worktree that a task's was made from, which has the file that is never committed.
pub(crate) fn read_all(dirs: &Dirs, root: &Path, main: &Path) -> Vec<SettingsFile> {
    let mut found = Vec::new();
    for (folder, names) in FOLDERS {
        let names = names.iter().map(|name| format!("{folder}/{name}"));
        if root.join(folder).exists() || root != main {
            for name in names.clone() {
                let path = if name == LOCAL { main } else { root }.join(&name);
                found.extend(read(&path, name, true));
            }
        }
        if dirs.home != root && dirs.home.join(folder).exists() {
            for name in names {
                let path = dirs.home.join(&name);
                // In a repo of dotfiles, the agent can edit the user's own settings.
                let is_in_repo = files::resolve(&path).is_ok_and(|target| target.starts_with(root));
                found.extend(read(&path, format!("~/{name}"), is_in_repo));
            }
        }
    }
    found
}

fn read(path: &Path, name: String, is_in_repo: bool) -> Option<SettingsFile> {
    let mut file = SettingsFile { name, is_in_repo, ..SettingsFile::default() };
    let parsed = toml_file::read(path).transpose()?.and_then(|text| {
        file.text = text;
        parse(&file.name, &file.text)
    });
    match parsed {
        Ok(settings) => file.take_in(&settings),
        Err(error) => file.problems.push(format!("{} Its hooks and rules were not read.", error.message)),
    }
    Some(file)
}

fn parse(name: &str, source: &str) -> Result<Value> {
    if source.trim().is_empty() {
        Ok(Value::Null)
    } else if name.ends_with(".toml") {
        toml_file::parse(name.as_ref(), source)
    } else {
        serde_json::from_str(source).map_err(|error| Error::usage(format!("{name} is not JSON: {error}.")))
    }
}

impl SettingsFile {
    /// Most only pick a model or a theme.
    pub(crate) fn has_a_say(&self) -> bool {
        !(self.hooks.is_empty() && self.rules.is_empty() && self.problems.is_empty())
    }

    fn take_in(&mut self, settings: &Value) {
        self.disables_hooks = settings["disableAllHooks"] == true;
        let disabled = settings["disabledMcpjsonServers"].as_array().into_iter().flatten();
        self.disabled_servers = disabled.filter_map(Value::as_str).map(str::to_owned).collect();
        for hook in hooks::parse(&settings["hooks"]) {
            match hook {
                Ok(hook) => self.hooks.push(hook),
                Err(Skipped::Unsupported(why)) => self.unused.push(why),
                Err(Skipped::Mistaken(why)) => {
                    self.problems.push(format!("In {}, {why}, so that does not run.", self.name));
                }
            }
        }
        for kind in [RuleKind::Deny, RuleKind::Ask, RuleKind::Allow] {
            let listed = &settings["permissions"][kind.name()];
            let entries = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
            for entry in entries.iter().filter(|entry| !entry.is_null()) {
                let written = entry.as_str().unwrap_or_default().trim().to_owned();
                let rule = Rule { kind, written, file: self.name.clone() };
                if rule.is_readable() || kind == RuleKind::Allow {
                    self.rules.push(rule);
                } else {
                    self.problems.push(format!(
                        "In {}, the {} rule {} can never match. Write it like \"Read(./private/**)\".",
                        self.name,
                        kind.name(),
                        text::headline(&entry.to_string(), 80)
                    ));
                }
            }
        }
        let keys = UNUSED_KEYS.into_iter().filter(|key| settings.pointer(key).is_some());
        self.unused.extend(keys.map(|key| format!("thumb does not use `{}`", key[1..].replace('/', "."))));
    }
}
