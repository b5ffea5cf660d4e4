//! How an MCP server is defined: in `config.toml`, or in a repo's `.mcp.json`.

use crate::base::clock::Span;
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use toml_edit::{Array, InlineTable, Table};

pub(crate) const REPO_FILE: &str = ".mcp.json";

/// As it was written. `${VAR}` in any text is filled in only as the server starts.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServerConfig {
    pub(crate) command: Option<String>,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) url: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    /// For a sign-in that takes no new clients: one that the user registered, or the address of its metadata.
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<String>,
    pub(crate) callback_port: Option<u16>,
    /// How long it may take to start, or to answer.
    pub(crate) timeout: Option<Span>,
}

impl ServerConfig {
    /// Its address, or its command as a shell would take it.
    pub(crate) fn target(&self) -> String {
        let words: Vec<String> = self.command.iter().chain(&self.args).map(|word| shell_word(word)).collect();
        self.url.clone().unwrap_or_else(|| words.join(" "))
    }

    pub(super) fn to_toml(&self) -> Table {
        let text = |text: &Option<String>| text.as_ref().map(toml_edit::Value::from);
        let pairs = |pairs: &BTreeMap<String, String>| {
            (!pairs.is_empty()).then(|| InlineTable::from_iter(pairs).into())
        };
        let entries = [
            ("command", text(&self.command)),
            ("args", (!self.args.is_empty()).then(|| Array::from_iter(&self.args).into())),
            ("env", pairs(&self.env)),
            ("url", text(&self.url)),
            ("headers", pairs(&self.headers)),
            ("client_id", text(&self.client_id)),
            ("client_secret", text(&self.client_secret)),
            ("callback_port", self.callback_port.map(|port| i64::from(port).into())),
            ("timeout", self.timeout.map(|span| span.to_string().into())),
        ];
        entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// Refuses a definition that could never start, or of which a part would be ignored.
    pub(crate) fn check(&self, name: &str) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if name.is_empty() || name.len() > 64 || !name.chars().all(is_plain) || name.contains("__") {
            return Err(Error::usage(format!("{name:?} cannot be the name of an MCP server."))
                .hint("Use up to 64 letters, digits, dots, hyphens and single underscores."));
        }
        let is_for_url = !self.headers.is_empty() || self.client_id.is_some() || self.callback_port.is_some();
        let (fault, hint) = match (&self.command, &self.url) {
            (None, None) => ("neither a command nor a url", "Give it one."),
            (Some(_), Some(_)) => ("both a command and a url", "Take one out."),
            (Some(command), _) if command.trim().is_empty() => ("an empty command", "Name a program."),
            (Some(_), _) if is_for_url => ("headers or a sign-in, which are for a url", "Use `env`."),
            (_, Some(_)) if !self.args.is_empty() || !self.env.is_empty() => {
                ("`args` or `env`, which are for a command", "Use `headers`.")
            }
            _ if self.client_secret.is_some() && self.client_id.is_none() => {
                ("a client secret but no client id", "Give both.")
            }
            _ => return Ok(()),
        };
        Err(Error::usage(format!("The MCP server {name} has {fault}.")).hint(hint))
    }
}

/// The servers in the text of a `.mcp.json`. One that cannot be used has its reason, and spoils no other.
pub(crate) fn parse_mcp_json(source: &str) -> Result<BTreeMap<String, Result<ServerConfig>>> {
    let shape = r#"Write it as {"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}."#;
    let source = source.trim_start_matches('\u{feff}');
    if source.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    let file: Value = serde_json::from_str(source)
        .map_err(|error| Error::usage(format!(".mcp.json is not JSON: {error}.")).hint(shape))?;
    // VS Code says `servers`, and a plugin's file has no key around them.
    let servers = file.get("mcpServers").or(file.get("servers")).unwrap_or(&file);
    let servers =
        servers.as_object().ok_or_else(|| Error::usage(".mcp.json lists no servers.").hint(shape))?;
    let enabled = servers
        .iter()
        .filter(|(name, entry)| *name != "$schema" && entry["disabled"] != true && entry["enabled"] != false);
    Ok(enabled.map(|(name, entry)| (name.clone(), from_json(name, entry))).collect())
}

fn from_json(name: &str, entry: &Value) -> Result<ServerConfig> {
    let fault = |what: &str| Error::usage(format!("In .mcp.json, the server {name:?} {what}."));
    // Never quoted, since a value may be a token.
    let as_text = |value: &Value, key: &str| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(fault(&format!("has something other than text in `{key}`")).hint("Put it in quotes.")),
    };
    let optional = |value: &Value, key: &str| (!value.is_null()).then(|| as_text(value, key)).transpose();
    let table = |key: &str| match &entry[key] {
        Value::Null => Ok(BTreeMap::new()),
        Value::Object(pairs) => {
            pairs.iter().map(|(name, value)| Ok((name.clone(), as_text(value, key)?))).collect()
        }
        _ => Err(fault(&format!("has no object for `{key}`")).hint(r#"Write it as {"NAME": "value"}."#)),
    };
    match entry["type"].as_str() {
        None | Some("stdio" | "http" | "streamable-http" | "streamableHttp" | "streamable_http") => {}
        Some(other) => {
            return Err(fault(&format!(
                "has the type {other:?}, and thumb speaks stdio and Streamable HTTP"
            ))
            .hint("Use its \"http\" address, which often ends in /mcp."));
        }
    }
    let args = match &entry["args"] {
        Value::Null => Vec::new(),
        Value::Array(words) => words.iter().map(|word| as_text(word, "args")).collect::<Result<_>>()?,
        _ => return Err(fault("has no list for `args`").hint(r#"Write it as ["one", "two"]."#)),
    };
    let url = optional(&entry["url"], "url")?;
    let server = ServerConfig {
        command: optional(&entry["command"], "command")?,
        args,
        env: table("env")?,
        url,
        headers: table("headers")?,
        client_id: optional(&entry["oauth"]["clientId"], "clientId")?,
        client_secret: optional(&entry["oauth"]["clientSecret"], "clientSecret")?,
        callback_port: entry["oauth"]["callbackPort"].as_u64().and_then(|port| port.try_into().ok()),
        // Some agents count it in milliseconds and some in seconds. Its size tells which.
        timeout: entry["timeout"]
            .as_i64()
            .filter(|time| *time > 0)
            .map(|time| Span(if time >= 1000 { time / 1000 } else { time }.min(86_400))),
    };
    server.check(name).map(|()| server)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bad_server_spoils_no_other() {
        let source = "\u{feff}{\"mcpServers\": {\r\n
            \"db\": {\"command\": \"npx\", \"args\": [\"-y\", \"a b\", 5], \"env\": {\"URL\": \"${DB:-x}\"}, \"cwd\": null},
            \"web\": {\"type\": \"http\", \"url\": \"http://127.0.0.1/mcp\", \"timeout\": 90000},
            \"old\": {\"type\": \"sse\", \"url\": \"http://127.0.0.1/sse\"},
            \"odd\": {\"command\": \"x\", \"env\": {\"TOKEN\": [\"s3cret\"]}},
            \"off\": {\"command\": \"x\", \"disabled\": true},
            \"a;b\": {\"command\": \"x\"}, \"none\": 3}}";
        let servers = parse_mcp_json(source).unwrap();
        let db = servers["db"].as_ref().unwrap();
        assert_eq!((db.target().as_str(), db.env["URL"].as_str()), ("npx -y 'a b' 5", "${DB:-x}"));
        assert_eq!(servers["web"].as_ref().unwrap().timeout, Some(Span(90)));
        let reason = |name: &str| servers[name].as_ref().unwrap_err().to_string();
        assert!(reason("old").contains("Streamable HTTP"));
        assert!(reason("odd").contains("`env`") && !reason("odd").contains("s3cret"));
        assert!(reason("a;b").contains("cannot be the name"));
        assert!(reason("none").contains("neither a command nor a url"));
        assert!(!servers.contains_key("off"));
    }

    #[test]
    fn a_broken_file_names_its_line() {
        assert!(parse_mcp_json("{\n\"mcpServers\": {,}}").unwrap_err().message.contains("line 2"));
        assert!(parse_mcp_json("[]").is_err());
        assert!(parse_mcp_json(" \n").unwrap().is_empty());
    }
}
