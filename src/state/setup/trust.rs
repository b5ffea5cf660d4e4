//! Trust: the user's yes to the exact text of what a repo would run or allow, and to the files that it names.

use super::{Setup, repos_restrictions, rules, scripts};
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::text;
use crate::state::store::Digests;
use crate::system::config::mcp::{self, ServerConfig};
use crate::system::config::toml_file;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ItemKind {
    Server,
    Hook,
    Allow,
    /// A deny or ask rule that has left the repo's files.
    Removal,
}

/// One thing that waits for trust.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Item {
    id: String,
    kind: ItemKind,
    file: String,
    title: String,
    /// The whole command, address or rule.
    text: String,
    trusted: bool,
}

impl Item {
    fn new(kind: ItemKind, file: &str, title: String, text: String) -> Self {
        let id = text::digest(&[file.as_bytes(), title.as_bytes(), text.as_bytes()])[..10].to_owned();
        Self { id, kind, file: file.to_owned(), title, text, trusted: false }
    }
}

/// What the repo asks for, beside what the user last accepted.
#[derive(Debug, Clone, Default)]
pub(crate) struct Standing {
    pub(crate) items: Vec<Item>,
    /// Of the files that define the items, and of the scripts that those name.
    files: Digests,
    accepted: Option<Digests>,
}

impl Standing {
    fn is_trusted(&self) -> bool {
        self.accepted.as_ref() == Some(&self.files)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.items.iter().any(|item| !item.trusted)
    }

    /// Pins down all that accepting it would do.
    pub(crate) fn digest(&self) -> String {
        let files = self.files.iter().flat_map(|(name, digest)| [name.as_bytes(), digest.as_bytes()]);
        text::digest(&files.chain(self.items.iter().map(|item| item.id.as_bytes())).collect::<Vec<_>>())
    }

    /// Says which files are not as the user accepted them.
    pub(crate) fn change(&self) -> Option<String> {
        let accepted = self.accepted.as_ref()?;
        let new = self.files.iter().filter(|(name, digest)| accepted.get(*name) != Some(digest));
        let gone = accepted.iter().filter(|(name, _)| !self.files.contains_key(*name));
        let names: Vec<&String> = new.chain(gone).map(|(name, _)| name).collect();
        (!names.is_empty())
            .then(|| format!("Changed since you trusted this repo: {}.", text::some_of(&names, 5)))
    }

    /// Every command in full, then the files that the trust is tied to.
    pub(crate) fn describe(&self) -> String {
        let mut lines = Vec::new();
        for group in self.items.chunk_by(|a, b| a.title == b.title) {
            lines.push(format!("{}:", group[0].title));
            // Indented, so that no line of a command can pass for a title.
            lines.extend(group.iter().flat_map(|item| item.text.split('\n')).map(|line| format!("  {line}")));
        }
        if !self.files.is_empty() {
            lines.push("Until one of these changes:".to_owned());
            lines.extend(self.files.keys().map(|name| format!("  {}", name.escape_debug())));
        }
        lines.join("\n")
    }

    /// What is not trusted: "2 hooks, 1 MCP server".
    pub(crate) fn waiting(&self) -> String {
        let nouns = [
            (ItemKind::Hook, "hook"),
            (ItemKind::Server, "MCP server"),
            (ItemKind::Allow, "allow rule"),
            (ItemKind::Removal, "removed rule"),
        ];
        let counted = nouns.into_iter().filter_map(|(kind, noun)| {
            let count = self.items.iter().filter(|item| item.kind == kind && !item.trusted).count();
            (count > 0).then(|| text::count(count, noun))
        });
        counted.collect::<Vec<_>>().join(", ")
    }
}

impl Setup<'_> {
    pub(crate) fn standing(&self) -> Result<&Standing> {
        self.standing.get_or_init(|| self.find_standing()).as_ref().map_err(Error::clone)
    }

    pub(crate) fn is_trusted(&self) -> Result<bool> {
        Ok(self.standing()?.is_trusted())
    }

    fn find_standing(&self) -> Result<Standing> {
        let mut standing = Standing::default();
        let mut commands = Vec::new();
        let mut allowed = Vec::new();
        // Whoever starts the servers says what is wrong with their file.
        let source = toml_file::read(&self.repo.root.join(mcp::REPO_FILE)).ok().flatten().unwrap_or_default();
        for (name, server) in mcp::parse_mcp_json(&source).unwrap_or_default() {
            let Ok(server) = server else { continue };
            for reading in [&server, &self.install.mcp.preview(&server)] {
                commands.extend(reading.command.is_some().then(|| reading.target()));
                commands.extend(reading.env.values().cloned());
            }
            let title = format!("MCP server {name}");
            standing.items.push(Item::new(ItemKind::Server, mcp::REPO_FILE, title, describe_server(&server)));
            standing.files.insert(mcp::REPO_FILE.to_owned(), text::digest(&[source.as_bytes()]));
        }
        for file in self.files.iter().filter(|file| file.is_in_repo) {
            let before = standing.items.len();
            for hook in self.hooks_of(file) {
                let on = if hook.matcher.is_empty() { "" } else { " on " };
                let title = format!("Hook {}{on}{}", hook.event.name(), text::one_line(&hook.matcher, 200));
                standing.items.push(Item::new(ItemKind::Hook, &file.name, title, hook.command.clone()));
                commands.push(hook.command.clone());
            }
            for (rule, allowance) in rules::allowances(file) {
                allowed.push(allowance.prefix);
                let title = "Runs without asking".to_owned();
                standing.items.push(Item::new(ItemKind::Allow, &file.name, title, rule.written.clone()));
            }
            if standing.items.len() > before {
                standing.files.insert(file.name.clone(), text::digest(&[file.text.as_bytes()]));
            }
        }
        if !standing.items.is_empty() {
            standing.files.extend(scripts::named_by(&commands, &allowed, self.repo));
        }
        standing.accepted = self.store.trusted_files(&self.key)?;
        let is_trusted = standing.is_trusted();
        for item in &mut standing.items {
            item.trusted = is_trusted;
        }
        for rule in &self.removed {
            let title = format!("No longer a rule to {}", rule.kind.name());
            standing.items.push(Item::new(ItemKind::Removal, &rule.file, title, rule.written.clone()));
        }
        Ok(standing)
    }

    pub(super) fn trust_warning(&self) -> Result<Option<String>> {
        let standing = self.standing()?;
        let change = standing.change().map(|change| change + " ").unwrap_or_default();
        let waiting = standing.waiting();
        Ok(standing.is_waiting().then(|| format!("{change}Not in force until `thumb trust`: {waiting}.")))
    }

    /// Accepts the files as they were when this was read.
    pub(crate) fn trust(&self) -> Result<()> {
        self.store.trust(&self.key, &self.standing()?.files, &repos_restrictions(&self.files))
    }

    /// False if the repo was not trusted.
    pub(crate) fn revoke(&self) -> Result<bool> {
        self.store.note_trust_offer(&self.key, &self.standing()?.digest())?;
        self.store.revoke_trust(&self.key)
    }

    /// True once for each new state of the files that waits for trust.
    pub(crate) fn take_offer(&self) -> Result<bool> {
        let standing = self.standing()?;
        Ok(standing.is_waiting() && self.store.note_trust_offer(&self.key, &standing.digest())?)
    }

    /// Whether a change to this file would stop hooks that now run.
    pub(crate) fn holds_up_hooks(&self, name: &str) -> Result<bool> {
        if self.files.iter().all(|file| !file.is_in_repo || file.hooks.is_empty()) {
            return Ok(false);
        }
        let standing = self.standing()?;
        Ok(standing.is_trusted() && standing.files.contains_key(name))
    }
}

fn describe_server(server: &ServerConfig) -> String {
    let variables = server.env.iter().map(|(name, value)| format!("with {name}={value}"));
    let headers = server.headers.iter().map(|(name, value)| format!("with {name}: {value}"));
    // A value that names a variable shows what would be sent. Any other may be a token.
    let masked = |line: String| if line.contains("${") { line } else { scan::mask(&line) };
    let client = server.client_id.iter().map(|id| format!("signs in as {id}"));
    let secret = server.client_secret.iter().map(|secret| {
        format!("with the client secret {}", if secret.contains("${") { secret.as_str() } else { scan::MASK })
    });
    let details = variables.chain(headers).chain(client).chain(secret).map(masked);
    [server.target()].into_iter().chain(details).collect::<Vec<_>>().join("\n")
}
