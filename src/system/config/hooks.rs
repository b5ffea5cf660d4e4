//! Command hooks, in the shape that Claude Code and Codex share.

use crate::base::text;
use regex::Regex;
use serde_json::Value;
use std::time::Duration;

const DEFAULT_SECONDS: f64 = 600.0;
const MAX_SECONDS: f64 = 3600.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    PreCompact,
    PostCompact,
    SessionEnd,
}

const EVENTS: [(&str, HookEvent); 10] = [
    ("SessionStart", HookEvent::SessionStart),
    ("UserPromptSubmit", HookEvent::UserPromptSubmit),
    ("PreToolUse", HookEvent::PreToolUse),
    ("PermissionRequest", HookEvent::PermissionRequest),
    ("PostToolUse", HookEvent::PostToolUse),
    ("PostToolUseFailure", HookEvent::PostToolUseFailure),
    ("Stop", HookEvent::Stop),
    ("PreCompact", HookEvent::PreCompact),
    ("PostCompact", HookEvent::PostCompact),
    ("SessionEnd", HookEvent::SessionEnd),
];

impl HookEvent {
    pub(crate) fn name(self) -> &'static str {
        EVENTS.iter().find(|(_, event)| *event == self).map_or("", |(name, _)| name)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CommandHook {
    pub(crate) event: HookEvent,
    pub(crate) matcher: String,
    /// A permission rule that the call must match too.
    pub(crate) condition: Option<String>,
    pub(crate) command: String,
    pub(crate) timeout: Duration,
    /// Its author expects nothing to wait for it, so it has no say.
    pub(crate) is_async: bool,
}

/// `Edit|Write` names two tools exactly. Anything with other signs is a regex.
fn is_list(matcher: &str) -> bool {
    matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c))
}

impl CommandHook {
    /// `names` are those of the tool or the trigger. An event that has none takes every hook.
    pub(crate) fn matches(&self, names: &[&str]) -> bool {
        if self.matcher.is_empty() || names.is_empty() {
            true
        } else if is_list(&self.matcher) {
            self.matcher
                .split(['|', ','])
                .any(|listed| names.iter().any(|name| name.eq_ignore_ascii_case(listed.trim())))
        } else {
            Regex::new(&self.matcher).is_ok_and(|pattern| names.iter().any(|name| pattern.is_match(name)))
        }
    }
}

/// Why a hook does not run.
#[derive(Debug)]
pub(crate) enum Skipped {
    /// It is meant for another agent.
    Unsupported(String),
    /// Its author expects it to run, and may rely on it as a guard.
    Mistaken(String),
}

impl Skipped {
    fn why(self) -> String {
        let (Self::Unsupported(why) | Self::Mistaken(why)) = self;
        why
    }
}

/// Those in `config.toml`, where one that cannot run is a mistake like any other.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct OwnHooks(pub(crate) Vec<CommandHook>);

impl TryFrom<Value> for OwnHooks {
    type Error = String;

    fn try_from(hooks: Value) -> Result<Self, String> {
        parse(&hooks).into_iter().collect::<Result<_, _>>().map(Self).map_err(Skipped::why)
    }
}

/// Each hook in the value of a `hooks` key, or why it will not run.
pub(crate) fn parse(hooks: &Value) -> Vec<Result<CommandHook, Skipped>> {
    let mut found = Vec::new();
    if !hooks.is_object() && !hooks.is_null() {
        found.push(Err(Skipped::Mistaken("`hooks` must map each event to a list".to_owned())));
    }
    // Codex keeps its own trust under `state`.
    for (name, groups) in hooks.as_object().into_iter().flatten().filter(|(name, _)| *name != "state") {
        let Some((_, event)) = EVENTS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            let near =
                EVENTS.iter().find(|(known, _)| strsim::levenshtein(known, name) <= known.len().min(8) / 4);
            let why = format!("thumb has no hook event {}", text::headline(name, 40));
            found.push(Err(match near {
                Some((known, _)) => Skipped::Mistaken(format!("{why} (did you mean {known}?)")),
                None => Skipped::Unsupported(why),
            }));
            continue;
        };
        for group in one_or_many(groups) {
            let own = group.get("hooks").unwrap_or(group);
            for hook in one_or_many(own) {
                found.push(match hook["type"].as_str().filter(|kind| *kind != "command") {
                    Some(kind) => Err(Skipped::Unsupported(format!(
                        "a {name} hook has the type `{}`, and thumb runs only commands",
                        text::headline(kind, 20)
                    ))),
                    None => parse_one(event, &group["matcher"], hook)
                        .map_err(|why| Skipped::Mistaken(format!("a {name} hook {why}"))),
                });
            }
        }
    }
    found
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn parse_one(event: HookEvent, matcher: &Value, hook: &Value) -> Result<CommandHook, String> {
    let matcher = match matcher {
        Value::Null => "",
        Value::String(all) if all.trim() == "*" => "",
        other => other.as_str().ok_or("has a `matcher` that is not text")?.trim(),
    };
    if !is_list(matcher) && Regex::new(matcher).is_err() {
        return Err(format!("has the matcher `{matcher}`, which is no regex that thumb reads"));
    }
    let command = hook["command"].as_str().filter(|text| !text.trim().is_empty() && !text.contains('\0'));
    let mut command = command.ok_or("has no `command`")?.to_owned();
    if let Some(args) = hook["args"].as_array() {
        let words = [command.as_str()].into_iter().chain(args.iter().filter_map(Value::as_str));
        command = words.map(as_one_word).collect::<Vec<_>>().join(" ");
    }
    let seconds = match &hook["timeout"] {
        Value::Null => Some(DEFAULT_SECONDS),
        Value::String(written) => written.trim().parse().ok(),
        other => other.as_f64(),
    };
    let seconds = seconds.filter(|seconds| *seconds > 0.0).ok_or("needs seconds above 0 as its `timeout`")?;
    Ok(CommandHook {
        event,
        matcher: matcher.to_owned(),
        condition: hook["if"].as_str().map(str::to_owned),
        command,
        timeout: Duration::from_secs_f64(seconds.min(MAX_SECONDS)),
        is_async: hook["async"] == true,
    })
}

/// A hook with `args` expects no shell, but for the project's folder.
fn as_one_word(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace("${CLAUDE_PROJECT_DIR}", "'\"$CLAUDE_PROJECT_DIR\"'"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_plain_matcher_names_whole_tools_and_any_other_is_a_regex() {
        let matches = |matcher: &str, tool: &str| {
            let hooks = json!({"PreToolUse": [{"matcher": matcher, "hooks": [{"command": "x"}]}]});
            parse(&hooks).remove(0).unwrap().matches(&[tool])
        };
        assert!(matches("Edit|Write", "Write") && matches("*", "Bash") && matches("", "Bash"));
        assert!(matches("bash", "Bash"));
        assert!(matches("mcp__db__.*", "mcp__db__query") && matches("^Bash$", "Bash"));
        assert!(!matches("Write", "TodoWrite") && !matches("mcp__db__.*", "Bash"));
    }

    #[test]
    fn a_hook_that_cannot_run_says_why_and_spoils_no_other() {
        let hooks = json!({
            "PreTooUse": [],
            "Stop": [{"hooks": [{"type": "prompt"}, {}, {"command": "x", "timeout": -1}, {"command": "ok"}]}],
            "PostToolUse": [{"matcher": "(", "hooks": [{"command": "x"}]}],
        });
        let told: Vec<String> = parse(&hooks)
            .into_iter()
            .map(|hook| hook.map_or_else(Skipped::why, |hook| hook.command))
            .collect();
        let wanted = ["mean PreToolUse", "`prompt`", "no `command`", "`timeout`", "ok", "no regex"];
        assert!(
            told.len() == 6 && told.iter().zip(wanted).all(|(told, word)| told.contains(word)),
            "{told:?}"
        );
    }
}
