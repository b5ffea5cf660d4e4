//! `write` and `edit`.

use super::effect::Effect;
use super::file_change::{self, change_of, changed_meanwhile};
use super::read::{missing, not_text};
use super::scope::Scope;
use super::session_changes;
use super::splice::{self, Miss};
use super::tool::{CallDetail, Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{files, secrets};
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::{Located, read};
use crate::state::memory;
use crate::system::config::Config;
use crate::types::content::{self, Content, MAX_FILE_BYTES, PLAIN};
use crate::types::diff;
use crate::types::event::{Card, Evidence, Output};
use crate::types::permission::Risk;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) struct Write;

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
        Box::pin(async move { prepare_write(parse("write", arguments)?, scope) })
    }
}

pub(super) struct Edit;

impl Tool for Edit {
    fn name(&self) -> &str {
        "edit"
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            self.name(),
            "Replace exact text in a file, without line numbers. `old_string` must match once, unless `replace_all`.",
            &["path", "old_string", "new_string"],
            json!({
                "path": of_type("string"),
                "old_string": of_type("string"),
                "new_string": of_type("string"),
                "replace_all": of_type("boolean"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("edit {}", first_text(arguments, &["path"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Edit
    }

    fn detail(&self, arguments: &Value) -> Option<CallDetail> {
        let text = |key| first_text(arguments, &[key]).to_owned();
        Some(CallDetail::Edit { path: text("path"), old: text("old_string"), new: text("new_string") })
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare_edit(parse("edit", arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteArgs {
    path: String,
    content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EditArgs {
    path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

fn prepare_write(args: WriteArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    if args.path.ends_with('/') {
        return Err(Error::failed(format!("{} names a folder.", args.path))
            .hint("Write a file in it; its folders are created."));
    }
    let path = scope.repo.writable(&args.path)?;
    let old = current(&path, scope)?;
    let bytes = match old.as_ref().and_then(|old| Some((&old.version.id, old.bytes.as_deref()?))) {
        None => args.content.into_bytes(),
        Some((id, _)) if session_changes::is_stale(&path.name, id, scope)? => {
            return Err(changed_meanwhile(&path.name));
        }
        Some((_, bytes)) if std::str::from_utf8(bytes).is_err() => return Err(other_encoding(&path)),
        Some((_, bytes)) => splice::rewrite(bytes, &args.content),
    };
    effect(&path, old, bytes, true, scope)
}

fn prepare_edit(args: EditArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let path = scope.repo.writable(&args.path)?;
    let old = current(&path, scope)?.ok_or_else(|| missing(&path).hint("Use write to create it."))?;
    let bytes = old.bytes.as_deref().unwrap_or_default();
    if args.old_string.is_empty() {
        return Err(Error::failed("old_string is empty.").hint("Give the text to replace, or use write."));
    }
    if std::str::from_utf8(bytes).is_err() && !(args.new_string.is_ascii() && args.old_string.is_ascii()) {
        return Err(other_encoding(&path));
    }
    let everywhere = args.replace_all == Some(true);
    let growth =
        memchr::memmem::find_iter(bytes, &args.old_string).count().saturating_mul(args.new_string.len());
    if everywhere && growth as u64 > 2 * MAX_FILE_BYTES {
        return Err(too_large(&path));
    }
    let edited = splice::replace(bytes, &args.old_string, &args.new_string, everywhere)
        .map_err(|miss| not_replaced(&path.name, miss))?;
    effect(&path, Some(old), edited, false, scope)
}

fn not_replaced(name: &str, miss: Miss) -> Error {
    match miss {
        Miss::Absent => Error::failed(format!("old_string was not found in {name}."))
            .hint("Read the file again and copy the text exactly."),
        Miss::Whitespace(line) => {
            Error::failed(format!("old_string differs from {name} at line {line} only in tabs and spaces."))
                .hint("Copy the file's own indentation: a tab is not spaces.")
        }
        Miss::Ambiguous(count) => Error::failed(format!("old_string matches {count} times in {name}."))
            .hint("Add surrounding lines to make it match once, or set replace_all."),
    }
}

fn current(path: &Located, scope: Scope<'_>) -> Result<Option<Content>> {
    let Ok(meta) = path.absolute.metadata() else { return Ok(None) };
    files::open_regular(&path.absolute)?;
    if meta.permissions().readonly() {
        return Err(Error::failed(format!("{} is read-only.", path.name))
            .hint("If it should be changed, run chmod u+w on it first."));
    }
    let found = read::in_worktree(scope.repo, &path.name)?;
    match found.as_ref().map(|content| content.bytes.as_deref()) {
        Some(None) => Err(too_large(path)),
        Some(Some(bytes)) if content::is_binary(bytes) => Err(not_text(path, bytes)),
        _ => Ok(found),
    }
}

fn too_large(path: &Located) -> Error {
    Error::failed(format!("{} is or would be over 8 MB, the limit for edits.", path.name))
        .hint("Use a command such as sed.")
}

fn other_encoding(path: &Located) -> Error {
    Error::failed(format!("{} is not UTF-8, and this change would damage its other characters.", path.name))
        .hint("Use edit with ASCII text only, or convert the file with iconv first.")
}

fn effect<'a>(
    path: &Located,
    old: Option<Content>,
    bytes: Vec<u8>,
    is_whole: bool,
    scope: Scope<'a>,
) -> Result<Effect<'a>> {
    let placeholders = |bytes: &[u8]| memchr::memmem::find_iter(bytes, secrets::REDACTED).count();
    let old_bytes = old.as_ref().and_then(|old| old.bytes.as_deref()).unwrap_or_default();
    if secrets::appear_in(old_bytes) && placeholders(&bytes) > placeholders(old_bytes) {
        let message = format!("This would replace a secret in {} with its placeholder.", path.name);
        return Err(Error::failed(message).hint("Edit around that line."));
    } else if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(too_large(path));
    }
    let new = Content::new(bytes, old.as_ref().map_or(PLAIN, |old| old.version.mode));
    let seen = is_whole.then(|| (path.name.clone(), new.version.id.clone()));
    let verb = if old.is_some() { "Edit" } else { "Create" };
    let pair = FileChange::new(&path.name, old, Some(new));
    if !pair.is_changed() {
        let text =
            "The file already has that content. Its line ends are always kept: convert them with a command.";
        return Ok(Effect::look(async move { Ok(Output::new("no change", text)) }));
    }
    let mut card = Card { diff: vec![pair.diff()], ..Card::titled(format!("{verb} {}", path.name)) };
    let mut risk = Risk::Edit;
    if scope.repo.configures_git(&path.absolute) {
        card.warnings.push("git runs this file, or takes commands from it.".to_owned());
        risk = Risk::Act;
    } else if memory::steers_nested_repo(&path.absolute, &scope.repo.root) {
        card.warnings.push("Later runs in that folder will follow this text.".to_owned());
        risk = Risk::Act;
    }
    let counts = diff::counts(&card.diff);
    let text = format!("{} {} ({counts}).", if pair.old.is_some() { "Edited" } else { "Created" }, path.name);
    let output = Output { changes: vec![change_of(&pair)], seen, ..Output::new(counts, text) };
    let evidence = Evidence::Files { changes: output.changes.clone(), undo: None };
    let exact = changes::fingerprint(std::slice::from_ref(&pair));
    let action = async move { file_change::apply(&pair, scope).map(|()| output) };
    let mut effect = Effect::new(risk, card, &exact, action).with_evidence(evidence);
    effect.overwrites = is_whole.then(|| path.name.clone());
    Ok(effect)
}
