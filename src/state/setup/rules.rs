//! Matching permission rules to calls, and making grants of allow rules.

use super::Setup;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::Repo;
use crate::state::policy::{grant, intent, operands, shell};
use crate::system::config::foreign::{self, Rule, RuleKind, SettingsFile};
use crate::types::permission::{Grant, GrantScope};
use serde_json::Value;
use std::cell::OnceCell;

/// Starts the id of a grant that an allow rule stands for.
pub(crate) const GRANT_PREFIX: &str = "trust-";

/// A call under the names that Claude Code gives its tools and their arguments, which hooks and rules go by.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct CommonCall {
    pub(crate) name: String,
    /// Other names under which a matcher or a rule may know it.
    pub(crate) aliases: Vec<String>,
    pub(crate) input: Value,
    /// Other commands that would do the same.
    pub(crate) spellings: Vec<String>,
}

impl CommonCall {
    pub(crate) fn names(&self) -> Vec<&str> {
        [&self.name].into_iter().chain(&self.aliases).map(String::as_str).collect()
    }

    pub(crate) fn path(&self) -> Option<&str> {
        self.input["file_path"].as_str().or(self.input["path"].as_str())
    }

    fn reach(&self, repo: &Repo) -> Reach {
        let mut reach = Reach::default();
        let alias = |name: &str| repo.git().ok()??.setting(&format!("alias.{name}"));
        let command = self.input["command"].as_str().filter(|_| self.name == "Bash");
        for source in command.into_iter().chain(self.spellings.iter().map(String::as_str)) {
            let invocations = intent::invocations(source, &alias);
            let files = operands::of(source, &invocations, repo);
            reach.read.extend(files.read.iter().flat_map(|name| repo.names_of(name)));
            reach.written.extend(files.written.iter().flat_map(|name| repo.names_of(name)));
            reach.commands.push(plain(source));
            let programs = invocations.into_iter().chain(shell::all_commands(source));
            reach.commands.extend(programs.map(|words| words.join(" ")));
        }
        let names = || self.path().into_iter().flat_map(|path| repo.names_of(path));
        match self.name.as_str() {
            "Read" | "Grep" | "Glob" => reach.read.extend(names()),
            "Edit" | "Write" => reach.written.extend(names()),
            _ => {}
        }
        reach
    }
}

/// What a call plainly runs, reads and writes.
#[derive(Default)]
struct Reach {
    /// Each command as a whole, and each program that it starts.
    commands: Vec<String>,
    read: Vec<String>,
    written: Vec<String>,
}

/// Says whether rules are about one call.
pub(crate) struct Matcher<'a> {
    call: &'a CommonCall,
    repo: &'a Repo,
    reach: OnceCell<Reach>,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(call: &'a CommonCall, repo: &'a Repo) -> Self {
        Self { call, repo, reach: OnceCell::new() }
    }

    fn reach(&self) -> &Reach {
        self.reach.get_or_init(|| self.call.reach(self.repo))
    }

    /// A hook's `if` is only about the tool that it names, whose input the hook expects.
    pub(crate) fn meets(&self, condition: &str) -> bool {
        self.matches(foreign::split_rule(condition).0) && self.matches(condition)
    }

    /// A rule about a path holds whichever tool would read or change it.
    fn matches(&self, rule: &str) -> bool {
        let Self { call, repo, .. } = *self;
        let (tool, pattern) = foreign::split_rule(rule);
        let names_any = |pattern, names: &[String]| {
            !names.is_empty()
                && foreign::path_pattern(pattern).is_some_and(|pattern| repo.is_any_named_by(pattern, names))
        };
        match (tool, pattern) {
            ("Read", Some(pattern)) => return names_any(pattern, &self.reach().read),
            ("Edit" | "Write" | "MultiEdit", Some(pattern)) => {
                return names_any(pattern, &self.reach().written);
            }
            _ => {}
        }
        let is_tool = |name: &&str| {
            let is_its_server = name.strip_prefix(tool).is_some_and(|rest| rest.starts_with("__"));
            let is_its_kind = matches!((tool, *name), ("Edit", "Write") | ("Read", "Grep"));
            wildcard(tool, name) || is_its_server || is_its_kind
        };
        if !call.names().iter().any(is_tool) {
            return false;
        }
        let Some(pattern) = pattern else { return true };
        if call.name == "Bash" {
            self.reach().commands.iter().any(|command| starts_like(pattern, command))
        } else if let Some(domain) = pattern.strip_prefix("domain:") {
            let written = call.input["url"].as_str().unwrap_or_default().trim();
            let url = reqwest::Url::parse(written).ok().filter(reqwest::Url::has_host);
            let url = url.or_else(|| reqwest::Url::parse(&format!("https://{written}")).ok());
            let host =
                url.as_ref().and_then(reqwest::Url::host_str).unwrap_or_default().trim_end_matches('.');
            let domain = domain.trim().to_lowercase();
            !host.is_empty() && (wildcard(&domain, host) || host.ends_with(&format!(".{domain}")))
        } else {
            names_any(pattern, &self.reach().read)
        }
    }
}

/// Without quotes, and with single blanks.
fn plain(command: &str) -> String {
    command.replace(['"', '\''], "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// As with the `deny` setting, more words may follow.
fn starts_like(pattern: &str, command: &str) -> bool {
    let start = plain(pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")).unwrap_or(pattern));
    let goes_on = if pattern.ends_with(":*") { &["", " *", ":*", "/*", "=*"][..] } else { &["", " *"] };
    let is_open = pattern.ends_with(":*") && !start.ends_with(char::is_alphanumeric);
    goes_on.iter().chain(is_open.then_some(&"*")).any(|rest| wildcard(&format!("{start}{rest}"), command))
}

/// `*` stands for any text.
fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let found = inner.and_then(|inner| {
        middle.split('*').try_fold(inner, |rest, piece| rest.split_once(piece).map(|(_, after)| after))
    });
    found.is_some()
}

/// What an allow rule grants.
pub(super) struct Allowance {
    pub(super) prefix: String,
    /// No more words may follow.
    is_exact: bool,
}

impl Allowance {
    /// `None` if no grant could stand for the rule.
    fn of(rule: &Rule) -> Option<Self> {
        let (prefix, is_exact) = match foreign::split_rule(&rule.written) {
            ("Bash", Some(pattern)) if !pattern.starts_with("mcp__") => {
                let open = pattern.strip_suffix(":*").or(pattern.strip_suffix('*'));
                (open.unwrap_or(pattern), open.is_none())
            }
            (tool, None) if tool.starts_with("mcp__") => (tool.trim_end_matches("__*"), false),
            _ => return None,
        };
        match grant::checked(GrantScope::Bash(prefix.to_owned())) {
            Ok(GrantScope::Bash(prefix)) if !prefix.contains('*') => Some(Self { prefix, is_exact }),
            _ => None,
        }
    }
}

/// The user's own allow rules for another agent loosen nothing here.
pub(super) fn allowances(file: &SettingsFile) -> impl Iterator<Item = (&Rule, Allowance)> {
    let rules = file.rules.iter().filter(|rule| rule.kind == RuleKind::Allow && file.is_in_repo);
    rules.filter_map(|rule| Some((rule, Allowance::of(rule)?)))
}

pub(super) fn unused_allowances(file: &SettingsFile) -> Option<String> {
    let rules = file.rules.iter().filter(|rule| rule.kind == RuleKind::Allow);
    let unused: Vec<&str> = rules
        .filter(|rule| !file.is_in_repo || Allowance::of(rule).is_none())
        .map(|rule| &*rule.written)
        .collect();
    let why = if file.is_in_repo { "that no grant can stand for" } else { "(use `thumb grant add`)" };
    (!unused.is_empty()).then(|| format!("allow rules {why}: {}", text::some_of(&unused, 8)))
}

impl Setup<'_> {
    /// Fails if a rule denies the call. Otherwise returns the words for its card, if a rule asks for one.
    pub(crate) fn check(&self, call: &CommonCall) -> Result<Option<String>> {
        let matcher = Matcher::new(call, self.repo);
        let first =
            |kind| self.restrictions().find(|rule| rule.kind == kind && matcher.matches(&rule.written));
        // To list a server's tools is to start it.
        let listed = call.input["server"].as_str().filter(|_| call.name == "mcp");
        let any_call = listed
            .map(|server| CommonCall { name: format!("mcp__{}__", server.trim()), ..CommonCall::default() });
        let against_server = || {
            let matcher = Matcher::new(any_call.as_ref()?, self.repo);
            self.restrictions().find(|rule| rule.kind == RuleKind::Deny && matcher.matches(&rule.written))
        };
        let Some(rule) = first(RuleKind::Deny).or_else(against_server) else {
            return Ok(first(RuleKind::Ask).map(|rule| format!("{} asks about {}.", rule.file, rule.written)));
        };
        let hint = if self.removed.contains(rule) {
            "The rule has left that file, and holds until the user runs `thumb trust`."
        } else {
            "Do not try it another way. Only the user can change that."
        };
        Err(Error::failed(format!("Refused: a deny rule in {} forbids `{}`.", rule.file, rule.written))
            .hint(hint))
    }

    /// Whether a rule denies every call of the tool with this name, or asks about each.
    pub(crate) fn restricts(&self, tool: &str) -> bool {
        self.restrictions().any(|rule| foreign::split_rule(&rule.written) == (tool, None))
    }

    /// Those of the allow rules, while the repo is trusted. With `needed`, only those that cover it.
    pub(crate) fn grants(&self, needed: Option<&GrantScope>) -> Result<Vec<Grant>> {
        let mut found = Vec::new();
        for (rule, Allowance { prefix, is_exact }) in self.files.iter().flat_map(allowances) {
            let has_more_words = |command: &str| shell::all_commands(command) != shell::all_commands(&prefix);
            let is_too_long =
                is_exact && matches!(needed, Some(GrantScope::Bash(own)) if has_more_words(own));
            let id = format!("{GRANT_PREFIX}{}", &text::digest(&[rule.written.as_bytes()])[..6]);
            let grant = Grant {
                id,
                repo: self.key.clone(),
                bash: Some(prefix),
                push: None,
                uses: None,
                expires: None,
            };
            if !is_too_long && needed.is_none_or(|needed| grant::covers(&grant, needed)) {
                found.push(grant);
            }
        }
        Ok(if found.is_empty() || self.is_trusted()? { found } else { Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_rule_matches_what_its_author_meant() {
        let home = tempfile::tempdir().unwrap();
        let repo = Repo::open(home.path(), &crate::base::testing::dirs(home.path()), &[]).unwrap();
        let whole = format!("Edit(/{}/db/**)", repo.key());
        for (rule, name, value, wanted) in [
            ("Bash(rm -rf:*)", "Bash", "cd a && /bin/rm  -rf b", true),
            ("Bash(rm:*)", "Bash", "rmdir a; echo rm", false),
            ("Bash(curl * | sh)", "Bash", "curl x | sh", true),
            ("Bash(./deploy.sh *)", "Bash", "true; ./deploy.sh", true),
            ("Bash(npm run db:*)", "Bash", "npm run db:drop", true),
            ("Bash(git push*--force*)", "Bash", "git -C . push origin --force", true),
            ("Bash", "Bash", "ls", true),
            ("bash(ls:*)", "Bash", "ls", true),
            ("Read", "Grep", "a", true),
            ("Edit(/db/**)", "Bash", "echo x > db/a", true),
            ("Edit(/db/**)", "Read", "db/a", false),
            ("Edit(/db/**)", "Write", "db/a/b.sql", true),
            ("Write(*.lock)", "Edit", "web/yarn.lock", true),
            ("Write", "Edit", "a", false),
            ("Edit(./db/**)", "Edit", "web/db/a", false),
            (&whole, "Edit", "db/a", true),
            ("Read(~/notes/**)", "Read", "notes/a", true),
            ("WebFetch(domain:example.com)", "WebFetch", "https://WWW.example.com./a", true),
            ("WebFetch(domain:example.com)", "WebFetch", "https://notexample.com", false),
            ("mcp__db", "mcp__db__drop", "", true),
            ("mcp__db__*", "mcp__db__drop", "", true),
            ("mcp__db", "mcp__dbx__drop", "", false),
        ] {
            let input = json!({"command": value, "file_path": value, "url": value});
            let call = CommonCall { name: name.to_owned(), input, ..CommonCall::default() };
            assert_eq!(Matcher::new(&call, &repo).matches(rule), wanted, "{rule} on {value}");
        }
    }
}
