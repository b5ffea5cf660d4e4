//! Reading a call as it was plainly meant: other agents' names, values sent as strings, blanks for what is absent.
//!
//! The log keeps the call as the model wrote it. Whatever judges, shows or runs a call repairs it first, and
//! since that depends on nothing but the call, they all see the same one. What is not plain is left as it
//! is, for the tool to refuse.

mod foreign;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use crate::types::message::Call;
use serde_json::{Map, Value};
use shapes::{Argument, SHAPES, Shape};
use values::Type;

/// Keys under which some models put all the arguments.
const WRAPPERS: [&str; 5] = ["arguments", "args", "parameters", "params", "input"];
/// Remarks for the user that other agents' tools take. They change nothing that a call does.
const REMARKS: [&str; 8] = [
    "description",
    "explanation",
    "justification",
    "instruction",
    "instructions",
    "reason",
    "thought",
    "taskprogress",
];

/// `ReadFile`, `read_file` and `read-file` are one name.
fn squeezed(name: &str) -> String {
    name.chars().filter(|c| !"_- ".contains(*c)).flat_map(char::to_lowercase).collect()
}

/// Without a namespace before it, as in `functions.read`, or a template's token after it.
fn bare(name: &str) -> String {
    let name = name.split("<|").next().unwrap_or_default().trim();
    let namespaces = ["functions.", "functions/", "tools.", "default_api.", "default_api:"];
    squeezed(namespaces.iter().find_map(|namespace| name.strip_prefix(namespace)).unwrap_or(name))
}

fn shape_of(name: &str) -> Option<&'static Shape> {
    SHAPES.iter().find(|shape| shape.tool == name || shape.names.contains(&name))
}

/// Whether `name` is one of thumb's tools, or another agent's name for one.
pub(super) fn is_known(name: &str) -> bool {
    let name = bare(name);
    shape_of(&name).is_some() || foreign::EDITORS.contains(&name.as_str())
}

/// The call's arguments as an object, even if they were encoded twice.
pub(super) fn parsed(call: &Call) -> Result<Value, String> {
    call.parsed_arguments().map(Value::Object).or_else(|cause| {
        let inner = values::decoded(&Value::String(call.arguments.clone()));
        inner.filter(|inner| inner.is_object() && !call.cut_off).ok_or(cause)
    })
}

/// The repaired arguments, or none if they cannot be read.
pub(super) fn arguments_of(call: &Call) -> Value {
    let arguments = parsed(call).unwrap_or_else(|_| Map::new().into());
    repair(&call.name, &arguments).map_or(arguments, |(_, repaired)| repaired)
}

/// The tool of thumb's that is meant, and its arguments. `None` for a name that means none of the model's tools.
pub(super) fn repair(name: &str, arguments: &Value) -> Option<(&'static str, Value)> {
    // Other agents give each of a server's tools a name of its own.
    if let Some((server, tool)) = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
        return Some(("mcp", serde_json::json!({"server": server, "tool": tool, "arguments": arguments})));
    }
    let mut name = bare(name);
    if !is_known(&name) {
        return None;
    }
    let mut given = unwrapped(arguments);
    if let Some(meant) = foreign::tool_by_arguments(&name, &mut given) {
        name = meant.to_owned();
    }
    let shape = shape_of(&name)?;
    let mut repaired = renamed(given, shape.arguments);
    foreign::translate(shape.tool, &name, &mut repaired);
    Some((shape.tool, Value::Object(repaired)))
}

fn unwrapped(arguments: &Value) -> Map<String, Value> {
    let as_object = |value: &Value| match values::decoded(value).unwrap_or_else(|| value.clone()) {
        Value::Object(fields) => Some(fields),
        _ => None,
    };
    let fields = as_object(arguments).unwrap_or_default();
    let only = fields.iter().next().filter(|(key, _)| fields.len() == 1 && WRAPPERS.contains(&key.as_str()));
    only.and_then(|(_, inner)| as_object(inner)).unwrap_or(fields)
}

fn renamed(given: Map<String, Value>, known: &[Argument]) -> Map<String, Value> {
    let mut given: Vec<(String, Value)> = given.into_iter().collect();
    // An argument's own name goes before any other for it.
    given.sort_by_key(|(key, _)| !known.iter().any(|argument| argument.name == key));
    let mut repaired = Map::new();
    for (key, value) in given {
        let plain = squeezed(&key);
        let is_meant =
            |argument: &&Argument| squeezed(argument.name) == plain || argument.names.contains(&&*plain);
        let Some(argument) = known.iter().find(is_meant) else {
            // An option that is off asks for nothing, unless what it turns off is what the tool does.
            let is_off = value == false && !plain.contains("overwrite") && !plain.contains("create");
            if !REMARKS.contains(&&*plain) && !values::is_blank(&value) && !is_off {
                repaired.insert(key, value);
            }
            continue;
        };
        let Some(value) = values::coerced(value, argument.kind) else { continue };
        match repaired.get(argument.name) {
            None => repaired.insert(argument.name.to_owned(), value),
            Some(first) if *first == value || value == "" => None,
            Some(first) if *first == "" => repaired.insert(argument.name.to_owned(), value),
            // Two values for one argument. Under its other name, the second gets the call refused.
            Some(_) => repaired.insert(key, value),
        };
    }
    repaired
}

/// For a tool that is not thumb's own: only the types that its schema gives, and blanks.
pub(super) fn by_schema(arguments: &Value, schema: &Value) -> Value {
    let repair = |(key, value): (&String, &Value)| {
        let kind = match schema["properties"][key]["type"].as_str() {
            Some("integer" | "number") => Type::Number,
            Some("boolean") => Type::Flag,
            Some("array" | "object") => Type::Json,
            _ => return (!value.is_null()).then(|| (key.clone(), value.clone())),
        };
        Some((key.clone(), values::coerced(value.clone(), kind)?))
    };
    arguments.as_object().into_iter().flatten().filter_map(repair).collect()
}
