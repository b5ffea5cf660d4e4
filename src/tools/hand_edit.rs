//! The user's own edit of a few lines, from the viewer or the diff.

use super::effect::Effect;
use super::file_change::{self, change_of};
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text, parse};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::read;
use crate::system::config::Config;
use crate::types::content::Content;
use crate::types::diff::{self, FileDiff};
use crate::types::event::{Card, Evidence, Output};
use crate::types::message::Call;
use crate::types::permission::Risk;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NAME: &str = "hand_edit";

/// Lines are given without their ends, which stay the file's own.
#[derive(Serialize, Deserialize)]
pub(crate) struct LineEdit {
    pub(crate) path: String,
    /// From 1.
    pub(crate) line: usize,
    pub(crate) old: Vec<String>,
    pub(crate) new: Vec<String>,
}

impl LineEdit {
    pub(crate) fn call(&self) -> UserCall {
        UserCall::new(NAME, json!(self))
    }

    /// `None` if `source` does not have the old lines there.
    fn apply(&self, source: &str) -> Option<String> {
        let lines: Vec<&str> = source.split_inclusive('\n').collect();
        let start = self.line.checked_sub(1)?;
        let old = lines.get(start..start + self.old.len())?;
        if !old.concat().lines().eq(self.old.iter().map(String::as_str)) {
            return None;
        }
        let end_of = |line: &str| ["\r\n", "\n"].into_iter().find(|end| line.ends_with(end));
        let usual = old.iter().chain(&lines).find_map(|line| end_of(line)).unwrap_or("\n");
        let last = if self.new.is_empty() {
            ""
        } else {
            old.last().and_then(|line| end_of(line)).unwrap_or_default()
        };
        Some(
            [&lines[..start].concat(), &self.new.join(usual), last, &lines[start + old.len()..].concat()]
                .concat(),
        )
    }
}

pub(crate) fn is_hand_edit(call: &Call) -> bool {
    call.name == NAME
}

pub(super) struct HandEdit;

impl Tool for HandEdit {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::User
    }

    fn title(&self, arguments: &Value) -> String {
        format!("your edit of {}:{}", first_text(arguments, &["path"]), arguments["line"])
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Edit
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(&parse(NAME, arguments)?, scope) })
    }
}

/// `text` in the encoding of `like`, with its byte order mark.
fn encode(text: &str, like: &[u8]) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match like {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        _ => text.into(),
    }
}

fn prepare<'a>(edit: &LineEdit, scope: Scope<'a>) -> Result<Effect<'a>> {
    let path = scope.repo.writable(&edit.path)?.name;
    let stale = || {
        Error::failed(format!("{path} has changed there since you saw it, so it was not edited."))
            .hint(format!("You wrote: {}", edit.new.join("\n")))
    };
    let old = read::in_worktree(scope.repo, &path)?.ok_or_else(stale)?;
    let bytes = old.bytes.as_deref().ok_or_else(|| {
        Error::failed(format!("{path} is too large to edit in a way that can be undone.")).hint("Use /edit.")
    })?;
    let before = text::decode(bytes).exact(&path)?;
    let after = edit.apply(&before).ok_or_else(stale)?;
    let mode = old.version.mode;
    let [before_text, after_text] =
        [&before, &after].map(|text| Content::new(text.clone().into_bytes(), mode));
    let shown = FileDiff::new(&path, Some(&before_text), Some(&after_text));
    let new = Content::new(encode(&after, bytes), mode);
    let change = FileChange::new(&path, Some(old), Some(new));
    let changes = vec![change_of(&change)];
    let lines = |sign: &str, lines: &[String]| {
        lines.iter().map(|line| format!("\n{sign} {line}")).collect::<String>()
    };
    let told = format!("Edited {path}:{}.{}{}", edit.line, lines("-", &edit.old), lines("+", &edit.new));
    let output = Output { changes: changes.clone(), ..Output::new(diff::counts([&shown]), told) };
    let exact = changes::fingerprint(std::slice::from_ref(&change));
    let action = async move { file_change::apply(&change, scope).map(|()| output) };
    let effect = Effect::new(Risk::Edit, Card::titled(format!("Edit {path}")), &exact, action);
    Ok(effect.with_evidence(Evidence::Files { changes, undo: None }).commanded_if(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(source: &str, line: usize, old: &[&str], new: &[&str]) -> Option<String> {
        let [old, new] = [old, new].map(|lines| lines.iter().map(|line| (*line).to_owned()).collect());
        LineEdit { path: String::new(), line, old, new }.apply(source)
    }

    #[test]
    fn only_the_lines_change_and_their_ends_stay() {
        assert_eq!(edited("a\r\nb\r\nc", 2, &["b"], &["x", "y"]).unwrap(), "a\r\nx\r\ny\r\nc");
        assert_eq!(edited("a\r\nb", 2, &["b"], &["x", "y"]).unwrap(), "a\r\nx\r\ny");
        assert_eq!(edited("a\nb\n\nc\n", 2, &["b", ""], &[]).unwrap(), "a\nc\n");
        assert_eq!(edited("a\nb\n", 1, &["b"], &["x"]), None);
        assert_eq!(edited("a\n", 2, &["a"], &["x"]), None);
    }
}
