//! What the user takes from a server: `@SERVER:URI` in a prompt, and `/SERVER:PROMPT` in place of one.

use super::{NAME, check_allowed, first_word, quoted, servers, with_server};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::mcp::Server;
use crate::clients::mcp::content::Content;
use crate::state::setup::Setup;
use crate::state::setup::rules::CommonCall;
use crate::system::attach;
use crate::tools::scope::Scope;
use crate::types::event::Event;
use serde_json::json;

const MAX_BYTES: usize = 256 << 10;

/// `/SERVER:PROMPT WORDS`, or `/mcp__SERVER__PROMPT WORDS` as other agents have it.
fn parts_of_command(said: &str) -> Option<(&str, &str, &str)> {
    let (command, words) = first_word(said.trim().strip_prefix('/')?);
    let (server, prompt) =
        command.strip_prefix("mcp__").map_or(command.split_once(':'), |rest| rest.split_once("__"))?;
    Some((server, prompt, words))
}

/// `None` if `name` is no server's at all, since the text may then be meant as it stands.
fn server_named(name: &str, scope: Scope<'_>) -> Option<Result<Server>> {
    let servers = servers(scope);
    let is_known = servers.names().contains(&name) || servers.unused.iter().any(|(unused, _)| unused == name);
    is_known.then(|| {
        let server = servers.named(name)?;
        check_allowed(&server, "", scope)?;
        // This starts the server as a listing does, so the same rules forbid it.
        let listing =
            CommonCall { name: NAME.to_owned(), input: json!({"server": name}), ..CommonCall::default() };
        Setup::read(scope.install, scope.repo, scope.store)?.check(&listing)?;
        Ok(server)
    })
}

/// Whether `said` can be sent only once a server has been asked.
pub(crate) fn needs_a_server(said: &str, scope: Scope<'_>) -> bool {
    let mut names =
        parts_of_command(said).map(|(name, ..)| name).into_iter().chain(mentions(said).map(|(name, _)| name));
    names.any(|name| server_named(name, scope).is_some())
}

/// The prompt that `said` stands for, and what it attaches.
pub(crate) async fn resolve(said: &str, scope: Scope<'_>) -> Result<(String, Vec<Event>)> {
    let mut prompt = said.to_owned();
    let mut attached = Vec::new();
    if let Some((name, wanted, words)) = parts_of_command(said)
        && let Some(server) = server_named(name, scope).transpose()?
    {
        let words = split_words(words);
        let content = with_server(&server, scope, async |lease| lease.prompt(wanted, &words).await).await.0?;
        prompt = unpack(content, &format!("{name}:{wanted}"), &mut attached)?;
    }
    let mut seen = Vec::new();
    for (name, uri) in mentions(said) {
        let label = format!("{name}:{uri}");
        let Some(server) = server_named(name, scope).transpose()?.filter(|_| !seen.contains(&label)) else {
            continue;
        };
        if seen.len() == attach::MAX_ATTACHMENTS {
            return Err(attach::too_many());
        }
        let content = with_server(&server, scope, async |lease| lease.read(uri).await).await.0?;
        let text = unpack(content, &label, &mut attached)?;
        attached
            .push(attach::of_text(&label, &quoted(&server, &text.replace("</attachment", "<\\/attachment"))));
        seen.push(label);
    }
    Ok((prompt, attached))
}

/// Returns the text, and adds the images to `attached`.
fn unpack(content: Content, label: &str, attached: &mut Vec<Event>) -> Result<String> {
    let refuse = |why: &str| Error::failed(format!("Cannot use {}: {why}.", text::headline(label, 200)));
    if content.text.trim().is_empty() {
        return Err(refuse("it is empty"));
    } else if content.text.len() > MAX_BYTES {
        return Err(
            refuse("it is over 256 KB").hint("Save it with `thumb mcp read`, and name that file instead.")
        );
    }
    for bytes in content.images {
        let image =
            attach::image(bytes).map_err(|error| refuse(&format!("its image cannot be read ({error})")))?;
        attached.push(Event::Image { name: label.to_owned(), image });
    }
    Ok(content.text)
}

/// Each `@SERVER:URI`, without the punctuation of the sentence around it.
fn mentions(said: &str) -> impl Iterator<Item = (&str, &str)> {
    said.split_whitespace().filter_map(|word| {
        let word = word
            .trim_start_matches(['(', '"', '“'])
            .trim_end_matches(['.', ',', ';', '?', '!', ')', '"', '”']);
        word.strip_prefix('@')?.split_once(':').filter(|(_, uri)| !uri.is_empty())
    })
}

/// At spaces, but for those between double quotes, straight or curly.
fn split_words(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let is_quote = |c: char| ['"', '“', '”'].contains(&c);
    let words = line.split(|c: char| {
        is_quoted ^= is_quote(c);
        c.is_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty()).map(|word| word.replace(is_quote, "")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_mentions_are_found_in_what_people_type() {
        assert_eq!(parts_of_command("/docs:review a b"), Some(("docs", "review", "a b")));
        assert_eq!(parts_of_command("/mcp__docs__a:b"), Some(("docs", "a:b", "")));
        assert_eq!(parts_of_command("/etc/hosts is: odd"), None);
        let found: Vec<_> = mentions("See (@docs:file:///a.md), me@host:x and @bob: hi @db:t/1.").collect();
        assert_eq!(found, [("docs", "file:///a.md"), ("db", "t/1")]);
        assert_eq!(split_words(" “New York”  state=\"N Y\" it's"), ["New York", "state=N Y", "it's"]);
    }
}
