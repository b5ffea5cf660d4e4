//! `edit`, and beside it `write`. A near miss costs no step, and no edit is made by guesswork.

mod folded;
mod indent;
mod line_numbers;
mod merge;
mod near_miss;
mod nearest;
mod splice;
mod target;
#[cfg(test)]
mod tests;
mod unseen;
mod write;

pub(super) use write::Write;

use super::effect::Effect;
use super::read::missing;
use super::scope::Scope;
use super::tool::{CallDetail, Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::config::Config;
use crate::types::content::MAX_FILE_BYTES;
use near_miss::Miss;
use serde::Deserialize;
use serde_json::{Value, json};
use target::Target;

const MAX_EDITS: usize = 200;
const LISTED_LINES: usize = 20;

pub(super) struct Edit;

impl Tool for Edit {
    fn name(&self) -> &str {
        "edit"
    }

    fn offer(&self, _: &Config) -> Offer {
        let one = json!({
            "old_string": of_type("string"),
            "new_string": of_type("string"),
            "replace_all": of_type("boolean"),
        });
        Offer::to_model(
            self.name(),
            "Replace exact text in a file, without line numbers. `old_string` must match once, unless `replace_all`. \
             Or give several `edits`, made in order, all or none.",
            &["path"],
            json!({
                "path": of_type("string"),
                "old_string": one["old_string"],
                "new_string": one["new_string"],
                "replace_all": one["replace_all"],
                "edits": {"type": "array", "items": {"type": "object", "properties": one}},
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
        let edits = arguments["edits"].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
        let joined =
            |key| edits.iter().map(|edit| first_text(edit, &[key])).collect::<Vec<_>>().join("\n…\n");
        let path = first_text(arguments, &["path"]).to_owned();
        Some(CallDetail::Edit { path, old: joined("old_string"), new: joined("new_string") })
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse("edit", arguments)?, scope) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EditArgs {
    path: String,
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<bool>,
    #[serde(default)]
    edits: Vec<OneEdit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OneEdit {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl EditArgs {
    fn into_edits(self) -> Result<Vec<OneEdit>> {
        let Self { old_string, new_string, replace_all, mut edits, .. } = self;
        let refuse = |why: &str| Error::failed(format!("Nothing was edited: {why}."));
        if edits.is_empty() {
            let (old_string, new_string) = old_string.zip(new_string).ok_or_else(|| {
                refuse("edit needs `old_string` and `new_string`, or `edits`")
                    .hint("Send the call again with them.")
            })?;
            return Ok(vec![OneEdit { old_string, new_string, replace_all }]);
        } else if old_string.into_iter().chain(new_string).any(|text| !text.is_empty()) {
            return Err(
                refuse("the call has both `edits` and an edit of its own").hint("Put them all in `edits`.")
            );
        } else if edits.len() > MAX_EDITS {
            return Err(
                refuse(&format!("a call takes at most {MAX_EDITS} edits")).hint("Send them in several.")
            );
        }
        for edit in &mut edits {
            edit.replace_all = edit.replace_all.or(replace_all);
        }
        Ok(edits)
    }
}

fn prepare(args: EditArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let target = Target::open(&args.path, scope)?;
    let edits = args.into_edits()?;
    if target.old.is_none() {
        return Err(missing(&target.path).hint("Use write to create it."));
    }
    let mut bytes = target.bytes().to_vec();
    let mut notes = Vec::new();
    for (number, edit) in (1..).zip(&edits) {
        scope.check_cancelled()?;
        let which =
            if edits.len() > 1 { format!("Edit {number} of {}: ", edits.len()) } else { String::new() };
        let spliced = make(edit, &bytes, &target).map_err(|mut error| {
            if edits.len() > 1 {
                let counted =
                    if number > 1 { " Lines are counted as the earlier edits would leave them." } else { "" };
                error.message = format!("No edit was made.{counted}\n{which}{}", error.message);
            }
            error
        })?;
        if let Some(line) = spliced.near_miss {
            notes.push(format!(
                "{which}old_string was not exact. It matched at line {line}, in the file's own form."
            ));
        } else if spliced.places > 1 {
            notes.push(format!("{which}{} places were changed.", spliced.places));
        }
        if let Some(line) = spliced.outdented {
            notes.push(format!(
                "{which}Line {line} is indented less than the line before it. Check that you meant that."
            ));
        }
        bytes = spliced.bytes;
    }
    target.effect(bytes, false, notes, scope)
}

fn make(edit: &OneEdit, bytes: &[u8], target: &Target) -> Result<splice::Spliced> {
    let OneEdit { old_string: old, new_string: new, replace_all } = edit;
    if old.is_empty() {
        return Err(Error::failed("old_string is empty.").hint("Give the text to replace, or use write."));
    } else if std::str::from_utf8(bytes).is_err() && !(new.is_ascii() && old.is_ascii()) {
        return Err(target.other_encoding());
    }
    let everywhere = *replace_all == Some(true);
    // The first line is counted, since the whole may match only once line ends are set aside.
    let first_line = old.lines().find(|line| !line.is_empty()).unwrap_or("\n");
    let places = if everywhere { memchr::memmem::find_iter(bytes, first_line).count() } else { 1 };
    if places.saturating_mul(new.len()).saturating_add(bytes.len()) as u64 > 3 * MAX_FILE_BYTES {
        return Err(target.too_large());
    }
    splice::replace(bytes, old, new, everywhere)
        .map_err(|miss| not_replaced(miss, edit, bytes, &target.path.name))
}

fn not_replaced(miss: Miss, edit: &OneEdit, bytes: &[u8], name: &str) -> Error {
    let cause = match miss {
        Miss::Absent => format!("old_string was not found in {name}."),
        Miss::Layout => format!("old_string is in {name}, but its lines are indented or spaced differently."),
        Miss::Ambiguous(mut lines) => {
            let count = lines.len();
            lines.dedup();
            let listed: Vec<String> = lines.iter().take(LISTED_LINES).map(usize::to_string).collect();
            let more = if lines.len() > LISTED_LINES { " and more" } else { "" };
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            let hint = if edit.replace_all == Some(true) {
                "None of them is exact, and replace_all needs the exact text."
            } else {
                "Add surrounding lines to make it match once, or set replace_all."
            };
            let listed = text::some_of(&listed, LISTED_LINES);
            return Error::failed(format!(
                "old_string matches {count} times in {name}, at {noun} {listed}{more}."
            ))
            .hint(hint);
        }
        Miss::InsideCharacter(line) => {
            return Error::failed(format!(
                "{name} is not UTF-8, and at line {line} old_string may match part of a character."
            ))
            .hint("Start it at a blank or at a line's start, or convert the file with iconv first.");
        }
    };
    let is_small = bytes.len() <= splice::MAX_FORGIVING_BYTES;
    match is_small.then(|| nearest::excerpt(&String::from_utf8_lossy(bytes), &edit.old_string)).flatten() {
        Some((line, excerpt)) => {
            Error::failed(format!("{cause} The nearest text is at line {line}:\n{excerpt}"))
                .hint("If that is the place, copy it exactly, without the numbers.")
        }
        None => Error::failed(cause).hint("Read the file again and copy the text exactly."),
    }
}
