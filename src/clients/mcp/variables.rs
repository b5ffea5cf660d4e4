//! `${VAR}` and `${VAR:-default}` in a server's definition.

use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::system::config::mcp::ServerConfig;
use crate::system::process;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// Digests of the secrets that are hidden because they are a server's. Every other hidden one is thumb's.
static SERVERS_SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn holds_thumbs_secret(value: &str) -> bool {
    let known = SERVERS_SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    secrets::any_appears_in(value.as_bytes(), |secret| !known.contains(&digest(secret)))
}

fn digest(value: &str) -> String {
    text::digest(&[value.as_bytes()])
}

fn bare(value: &str) -> &str {
    value.trim().trim_start_matches("Bearer ").trim_start_matches("Basic ")
}

fn guard(value: &str) {
    let value = bare(value);
    if !value.contains("${") && !secrets::appear_in(value.as_bytes()) {
        SERVERS_SECRETS.lock().unwrap_or_else(PoisonError::into_inner).push(digest(value));
        secrets::guard(value);
    }
}

/// From now on, hides the tokens that are written in `config`.
pub(super) fn guard_secrets(config: &ServerConfig) {
    let is_secret = |name: &str, value: &str| {
        let name = name.to_uppercase().replace('-', "_");
        ["AUTHORIZATION", "COOKIE"].contains(&name.as_str()) || process::looks_secret(&name, value.as_ref())
    };
    let pairs = config.env.iter().chain(&config.headers);
    let named = pairs.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value);
    named.chain(&config.client_secret).for_each(|value| guard(value));
}

/// `config` with its variables filled in. One of `own_keys` counts as not set.
pub(super) fn expand(config: &ServerConfig, own_keys: &[String]) -> Result<ServerConfig> {
    let look_up = |name: &str| match var(name) {
        value if is_own_key(name, value.as_deref(), own_keys) => Err(Error::usage(format!(
            "It asks for {name}, which is thumb's own key, and no server gets that."
        ))
        .hint("Make a key for the server, and put it in a variable of another name.")),
        Some(value) => {
            if process::looks_secret(name, value.as_ref()) {
                guard(&value);
            }
            Ok(value)
        }
        None => Err(Error::usage(format!("It needs the variable {name}, which is not set."))
            .hint("Set it before you start thumb.")),
    };
    let expanded = filled(config, &look_up)?;
    guard_secrets(&expanded);
    Ok(expanded)
}

/// As `expand` would have it, but hiding nothing, since `config` may not be trusted. What is not set stays.
pub(super) fn preview(config: &ServerConfig, own_keys: &[String]) -> ServerConfig {
    let look_up = |name: &str| {
        let value = var(name).filter(|value| !is_own_key(name, Some(value), own_keys));
        value.ok_or_else(|| Error::usage(name))
    };
    let fill = |written: &String| fill(written, &look_up).unwrap_or_else(|_| written.clone());
    ServerConfig {
        command: config.command.as_ref().map(fill),
        args: config.args.iter().map(fill).collect(),
        env: config.env.iter().map(|(name, value)| (name.clone(), fill(value))).collect(),
        ..config.clone()
    }
}

fn is_own_key(name: &str, value: Option<&str>, own_keys: &[String]) -> bool {
    own_keys.iter().any(|own| own == name) || value.is_some_and(holds_thumbs_secret)
}

fn filled(config: &ServerConfig, look_up: &dyn Fn(&str) -> Result<String>) -> Result<ServerConfig> {
    let fill = |written: &String| fill(written, look_up);
    let optional = |written: &Option<String>| written.as_ref().map(fill).transpose();
    let table = |pairs: &BTreeMap<String, String>| {
        pairs.iter().map(|(name, value)| Ok((name.clone(), fill(value)?))).collect::<Result<_>>()
    };
    Ok(ServerConfig {
        command: optional(&config.command)?,
        args: config.args.iter().map(fill).collect::<Result<_>>()?,
        env: table(&config.env)?,
        url: optional(&config.url)?,
        headers: table(&config.headers)?,
        client_id: optional(&config.client_id)?,
        client_secret: optional(&config.client_secret)?,
        ..config.clone()
    })
}

/// What is filled in is never read again, and `${…}` around anything but a name stays for a shell.
fn fill(written: &str, look_up: &dyn Fn(&str) -> Result<String>) -> Result<String> {
    let mut filled = String::new();
    let mut rest = written;
    while let Some((before, after)) = rest.split_once("${") {
        let Some((inside, after)) = after.split_once('}') else { break };
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, text)| (name, Some(text)));
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        filled += before;
        filled += &match default {
            _ if !is_name => format!("${{{inside}}}"),
            Some(default) => look_up(name).unwrap_or_else(|_| default.to_owned()),
            None => look_up(name)?,
        };
        rest = after;
    }
    Ok(filled + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_filled_in_once_and_the_rest_stays() {
        let look_up = |name: &str| if name == "A" { Ok("${B}".to_owned()) } else { Err(Error::usage(name)) };
        let filled = fill("x${A}y ${B:-b:-c} ${A:-no}${B:-} ${1} ${A%.*} $A ${open", &look_up).unwrap();
        assert_eq!(filled, "x${B}y b:-c ${B} ${1} ${A%.*} $A ${open");
        assert_eq!(fill("${B}", &look_up).unwrap_err().message, "B");
    }

    #[test]
    fn an_own_key_counts_as_not_set() {
        let own = ["PATH".to_owned()];
        let config = |word: &str| ServerConfig { args: vec![word.to_owned()], ..ServerConfig::default() };
        assert!(expand(&config("${PATH}"), &own).unwrap_err().message.contains("thumb's own key"));
        assert_eq!(expand(&config("${PATH:-none}"), &own).unwrap().args, ["none"]);
        assert_eq!(expand(&config("${PATH}"), &[]).unwrap().args, [var("PATH").unwrap()]);
    }
}
