//! `write`: a new file, or all of one that the model has seen.

use super::target::Target;
use super::{line_numbers, splice, unseen};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::config::Config;
use crate::tools::effect::Effect;
use crate::tools::file_change::changed_meanwhile;
use crate::tools::scope::Scope;
use crate::tools::session_changes;
use crate::tools::tool::{CallDetail, Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::types::log::Log;
use serde::Deserialize;
use serde_json::{Value, json};

/// So few unseen lines may go, since the result can quote them and a read would tell no more.
const QUOTED_LINES: usize = 3;
const QUOTED_BYTES: usize = 300;
const TABLES: [&str; 2] = ["tsv", "tab"];
/// A new file with one of these endings, or with none, may be a numbered list.
const PLAIN_DATA: [&str; 5] = ["", "txt", "csv", "dat", "log"];

pub(crate) struct Write;

impl Tool for Write {
    fn name(&self) -> &str {
        "write"
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            self.name(),
            "Create a file, or replace all of it.",
            &["path", "content"],
            json!({
                "path": of_type("string"),
                "content": of_type("string"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("write {}", first_text(arguments, &["path"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Edit
    }

    fn detail(&self, arguments: &Value) -> Option<CallDetail> {
        let text = |key| first_text(arguments, &[key]).to_owned();
        Some(CallDetail::Write { path: text("path"), content: text("content") })
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse("write", arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteArgs {
    path: String,
    content: String,
}

fn prepare(args: WriteArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    if args.path.ends_with('/') {
        return Err(Error::failed(format!("{} names a folder.", args.path))
            .hint("Write a file in it; its folders are created."));
    }
    let target = Target::open(&args.path, scope)?;
    let name = &target.path.name;
    if let Some(old) = &target.old
        && !target.is_scratch
        && session_changes::is_stale(name, &old.version.id, scope)?
    {
        return Err(changed_meanwhile(name));
    }
    let old = std::str::from_utf8(target.bytes()).map_err(|_| target.other_encoding())?;
    let log = Log(scope.events);
    let mut notes = Vec::new();
    let mut content = args.content;
    if let Some(unnumbered) = without_copied_numbers(&content, old, &target, log)? {
        content = unnumbered;
        notes.push("The line numbers in `content` were left out.".to_owned());
    }
    if let Some(line) = placeholder(&content, old) {
        return Err(Error::failed(format!("Not written: `{line}` would take the place of most of {name}."))
            .hint("Send the whole file, or change a part of it with edit."));
    }
    let lost = if target.is_scratch { Vec::new() } else { unseen::lost_lines(old, &content, log) };
    if lost.len() > QUOTED_LINES || lost.iter().map(|(_, line)| line.len()).sum::<usize>() > QUOTED_BYTES {
        let (count, first) = (text::count(lost.len(), "line"), lost[0].0);
        return Err(Error::failed(format!(
            "Not written: this would drop {count} of {name} that you have not read, from line {first}."
        ))
        .hint("Change it with edit, or read the rest first."));
    } else if !lost.is_empty() {
        let lines: Vec<&str> = lost.iter().map(|(_, line)| *line).collect();
        notes.push(format!("You had not read what it replaced:\n{}", lines.join("\n")));
    }
    let bytes = splice::rewrite(target.bytes(), &content);
    target.effect(bytes, true, notes, scope)
}

/// A line such as `# ... rest unchanged ...`, in a file that has shrunk by half.
fn placeholder<'a>(content: &'a str, old: &str) -> Option<&'a str> {
    let is_placeholder = |line: &&str| {
        let words = line.to_lowercase();
        (line.contains("...") || line.contains('…'))
            && ["rest of", "unchanged", "existing code"].iter().any(|sign| words.contains(sign))
            && line.len() < 100
            && !old.contains(line)
    };
    content.lines().map(str::trim).find(is_placeholder).filter(|_| content.len() < old.len() / 2)
}

/// `None` if `content` has no line numbers, or they are data.
fn without_copied_numbers(content: &str, old: &str, target: &Target, log: Log<'_>) -> Result<Option<String>> {
    let Some(unnumbered) = line_numbers::in_listing(content, 1) else { return Ok(None) };
    let is_numbered = |text: &str| {
        text.lines().filter(|line| line_numbers::text_of(line).is_some()).count() * 2 > text.lines().count()
    };
    if is_numbered(old) {
        return Ok(is_numbered(&unnumbered).then_some(unnumbered));
    }
    let ending = target.path.absolute.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if !TABLES.contains(&ending.as_str()) {
        let may_be_data = old.is_empty() && PLAIN_DATA.contains(&ending.as_str());
        return Ok((!may_be_data || unseen::was_listed(&unnumbered, log)).then_some(unnumbered));
    } else if unseen::was_listed(&unnumbered, log) {
        return Err(Error::failed("Not written: `content` has the line numbers that read shows.")
            .hint("Send it without them. If they are meant as a column, add it with a command."));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_counts_only_where_the_file_shrinks() {
        let content = "a = 0\n# ... rest of file unchanged ...\n";
        assert_eq!(placeholder(content, &"a = 1\n".repeat(50)), Some("# ... rest of file unchanged ..."));
        assert_eq!(placeholder(content, "a = 1\n"), None);
    }
}
