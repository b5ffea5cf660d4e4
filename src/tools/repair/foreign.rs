//! The arguments of other agents' tools that take more than a new name.

use super::{renamed, shapes, values};
use crate::base::text::shell_word;
use serde_json::{Map, Value};

type Arguments = Map<String, Value>;

/// One tool that reads, writes or edits, as its `command` says.
pub(super) const EDITORS: [&str; 3] = ["strreplaceeditor", "strreplacebasededittool", "texteditor"];
const LISTERS: [&str; 5] = ["ls", "list", "listdir", "listdirectory", "listfiles"];
/// Their `pattern` is a glob.
const FINDERS: [&str; 3] = ["glob", "find", "findfiles"];
/// No timeout in seconds is this long, and in milliseconds many are.
const SURELY_MILLISECONDS: f64 = 5000.0;

/// For a name that stands for several tools.
pub(super) fn tool_by_arguments(name: &str, arguments: &mut Arguments) -> Option<&'static str> {
    if LISTERS.contains(&name) {
        let is_recursive = values::coerced(arguments.shift_remove("recursive")?, values::Type::Flag)? == true;
        return is_recursive.then_some("search");
    } else if !EDITORS.contains(&name) {
        return None;
    }
    let tool = match arguments.get("command")?.as_str()? {
        "view" => "read",
        "create" => "write",
        "str_replace" => "edit",
        _ => return None,
    };
    arguments.shift_remove("command");
    Some(tool)
}

/// `name` is what the model called `tool`.
pub(super) fn translate(tool: &str, name: &str, arguments: &mut Arguments) {
    match tool {
        "read" => read(name, arguments),
        "write" => write(arguments),
        "edit" => edit(arguments),
        "search" => search(name, arguments),
        "bash" => bash(arguments),
        "ask" => ask(arguments),
        "todo" => todo(arguments),
        _ => {}
    }
    if let Some(Value::String(action)) = arguments.get_mut("action") {
        *action = action.trim().to_lowercase();
    }
}

/// Takes the argument out if `read` can make sense of it. Otherwise it stays, and the tool refuses it.
fn take<T>(arguments: &mut Arguments, key: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
    let taken = read(arguments.get(key)?)?;
    arguments.shift_remove(key);
    Some(taken)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Zero and -1 are how models say "no limit".
fn drop_unless_positive(arguments: &mut Arguments, key: &str) {
    take(arguments, key, |value| value.as_f64().filter(|number| [0.0, -1.0].contains(number)));
}

fn read(name: &str, arguments: &mut Arguments) {
    if LISTERS.contains(&name) {
        arguments.entry("path").or_insert(".".into());
    }
    let pair = |value: &Value| serde_json::from_value::<(u64, i64)>(value.clone()).ok();
    if let Some((first, last)) = take(arguments, "view_range", pair) {
        arguments.extend([("offset".to_owned(), first.into()), ("end_line".to_owned(), last.into())]);
    }
    drop_unless_positive(arguments, "limit");
    drop_unless_positive(arguments, "end_line");
    let first = arguments.get("offset").and_then(Value::as_u64).unwrap_or(1).max(1);
    if let Some(more) = take(arguments, "end_line", |last| last.as_u64()?.checked_sub(first)) {
        arguments.insert("limit".to_owned(), (more + 1).into());
    }
}

/// The content of a JSON file sometimes comes as JSON.
fn write(arguments: &mut Arguments) {
    let is_json = arguments.get("path").and_then(Value::as_str).is_some_and(|path| path.ends_with(".json"));
    if let Some(content) = arguments.get_mut("content").filter(|content| is_json && content.is_object()) {
        *content = format!("{content:#}\n").into();
    }
}

fn edit(arguments: &mut Arguments) {
    take(arguments, "expected_replacements", |count| (*count == 1).then_some(()));
    let mut path = arguments.get("path").cloned();
    let Some(edits) = arguments.get_mut("edits") else { return };
    if edits.is_object() {
        *edits = Value::Array(vec![edits.take()]);
    }
    for edit in edits.as_array_mut().into_iter().flatten() {
        let Value::Object(fields) = values::decoded(edit).unwrap_or_else(|| edit.clone()) else { continue };
        let mut fields = renamed(fields, shapes::ONE_EDIT);
        take(&mut fields, "path", |own| (path.get_or_insert_with(|| own.clone()) == own).then_some(()));
        *edit = fields.into();
    }
    arguments.extend(path.map(|path| ("path".to_owned(), path)));
}

fn search(name: &str, arguments: &mut Arguments) {
    if FINDERS.contains(&name)
        && !arguments.contains_key("glob")
        && let Some(glob) = take(arguments, "pattern", text)
    {
        arguments.insert("glob".to_owned(), glob.into());
    }
    drop_unless_positive(arguments, "limit");
    let sides = ["context", "before", "after"].map(|side| take(arguments, side, Value::as_u64));
    if let Some(lines) = sides.into_iter().flatten().max() {
        arguments.insert("context".to_owned(), lines.into());
    }
    if take(arguments, "case_sensitive", Value::as_bool) == Some(false) {
        arguments.insert("ignore_case".to_owned(), true.into());
    }
    if take(arguments, "literal", Value::as_bool) == Some(true)
        && let Some(Value::String(pattern)) = arguments.get_mut("pattern")
    {
        *pattern = regex::escape(pattern);
    }
    if take(arguments, "output_mode", text).is_some_and(|mode| mode.starts_with("files")) {
        arguments.insert("files_only".to_owned(), true.into());
    }
    if !arguments.contains_key("glob")
        && let Some(glob) = take(arguments, "type", |language| glob_of(language.as_str()?))
    {
        arguments.insert("glob".to_owned(), glob.into());
    }
}

/// The files of a language, by ripgrep's name for it.
fn glob_of(language: &str) -> Option<String> {
    let endings = match language {
        "rust" => "rs",
        "python" | "py" => "py,pyi",
        "javascript" | "js" => "js,jsx,mjs,cjs",
        "typescript" | "ts" => "ts,tsx,mts,cts",
        "ruby" => "rb",
        "kotlin" => "kt,kts",
        "markdown" => "md",
        "yaml" => "yaml,yml",
        "c" => "c,h",
        "cpp" => "cpp,cc,cxx,hpp,hh,h",
        "rs" | "go" | "java" | "php" | "sh" | "md" | "json" | "toml" | "html" | "css" | "sql" => language,
        _ => return None,
    };
    Some(format!("*.{{{endings}}}"))
}

fn bash(arguments: &mut Arguments) {
    drop_unless_positive(arguments, "timeout");
    drop_unless_positive(arguments, "timeout_ms");
    let is_milliseconds = |number: &f64| *number >= SURELY_MILLISECONDS && number % 1000.0 == 0.0;
    let milliseconds = take(arguments, "timeout_ms", Value::as_f64)
        .or_else(|| take(arguments, "timeout", |timeout| timeout.as_f64().filter(is_milliseconds)));
    if let Some(milliseconds) = milliseconds {
        let seconds = values::coerced((milliseconds / 1000.0).into(), values::Type::Number);
        arguments.extend(seconds.map(|seconds| ("timeout".to_owned(), seconds)));
    }
    let Some(mut command) = arguments.get("command").and_then(script) else { return };
    // Anything but `&&` and `|` would go on if the `cd` failed, or stay in the foreground.
    let is_one_chain =
        !command.replace("&&", "").replace(">&", "").replace("||", ";").contains([';', '\n', '&', '#']);
    if let Some(folder) =
        take(arguments, "workdir", text).filter(|folder| ![".", "./"].contains(&folder.as_str()))
    {
        let folder = shell_word(&if folder.starts_with('-') { format!("./{folder}") } else { folder });
        command = if is_one_chain {
            format!("cd {folder} && {command}")
        } else {
            format!("cd {folder} || exit\n{command}")
        };
    }
    if take(arguments, "background", Value::as_bool) == Some(true) && !command.trim_end().ends_with('&') {
        command = if is_one_chain { format!("{command} &") } else { format!("({command}\n) &") };
    }
    arguments.insert("command".to_owned(), command.into());
}

/// A command, which may have come as a list of words.
fn script(command: &Value) -> Option<String> {
    let list = values::decoded(command).unwrap_or_else(|| command.clone());
    let Ok(words) = serde_json::from_value::<Vec<String>>(list) else { return text(command) };
    match &words[..] {
        [shell, flag, script]
            if ["bash", "sh", "/bin/bash", "/bin/sh"].contains(&&**shell)
                && ["-c", "-lc"].contains(&&**flag) =>
        {
            Some(script.clone())
        }
        [script] => Some(script.clone()),
        _ => Some(words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")),
    }
}

/// The text of an item that came as an object.
fn label(item: &Value) -> Option<&str> {
    ["content", "step", "label", "text", "task", "title", "description"]
        .iter()
        .find_map(|key| item[key].as_str())
}

fn ask(arguments: &mut Arguments) {
    let only = |questions: &Value| match questions.as_array()?.as_slice() {
        [Value::Object(question)] => {
            Some((question.get("question")?.clone(), question.get("options").cloned()))
        }
        _ => None,
    };
    if let Some((question, options)) = take(arguments, "questions", only) {
        arguments.insert("question".to_owned(), question);
        arguments.extend(options.map(|options| ("choices".to_owned(), options)));
    }
    for choice in arguments.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(label) = label(choice) {
            *choice = label.into();
        }
    }
}

fn todo(arguments: &mut Arguments) {
    for item in arguments.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
        let is_done = ["completed", "done"].iter().any(|word| item["status"] == *word || item[word] == true);
        if let Some(label) = label(item) {
            *item = format!("{}{label}", if is_done { "[x] " } else { "" }).into();
        }
    }
}
