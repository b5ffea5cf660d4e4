//! Giving a value the type that its argument takes.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Type {
    /// Text that means nothing when it is blank.
    Text,
    /// Text in which every byte counts, and which may be empty.
    Exact,
    Number,
    Flag,
    /// Of texts.
    List,
    /// A list or an object.
    Json,
    /// Another agent's argument that changes nothing here.
    Ignored,
}

pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The list or object that a string holds, as JSON or as JSON in a JSON string.
pub(super) fn decoded(value: &Value) -> Option<Value> {
    let text = value.as_str()?.trim();
    let mut inner: Value = serde_json::from_str(text).ok().or_else(|| {
        // As Python prints a list. With no other quotes or escapes in it, nothing else can be meant.
        let is_simple = text.starts_with("['") && !text.contains(['"', '\\']);
        is_simple.then(|| serde_json::from_str(&text.replace('\'', "\"")).ok())?
    })?;
    if let Value::String(text) = &inner {
        inner = serde_json::from_str(text).ok()?;
    }
    (inner.is_array() || inner.is_object()).then_some(inner)
}

/// `None` if the value stands for no value. One that cannot be converted is returned as it is.
pub(super) fn coerced(value: Value, kind: Type) -> Option<Value> {
    let word = value.as_str().filter(|text| text.len() < 40).map(|text| text.trim().to_lowercase());
    let word = word.as_deref();
    let is_nothing = matches!(word, Some("null" | "none" | "undefined"));
    let converted = match kind {
        Type::Ignored => return None,
        _ if value.is_null() => return None,
        Type::Exact | Type::Text if value.is_i64() || value.is_u64() => Some(value.to_string().into()),
        Type::Exact => None,
        Type::List if value.is_array() => None,
        _ if is_blank(&value) => return None,
        Type::Text => None,
        _ if is_nothing => return None,
        Type::Number => {
            let number = value.as_f64().or_else(|| word?.parse().ok()).filter(|number| number.is_finite());
            let is_whole = |number: f64| number.fract() == 0.0 && number.abs() < 1e15;
            number.map(|number| if is_whole(number) { (number as i64).into() } else { number.into() })
        }
        Type::Flag => match (word, value.as_u64()) {
            (Some("true" | "yes" | "1"), _) | (_, Some(1)) => Some(true.into()),
            (Some("false" | "no" | "0"), _) | (_, Some(0)) => Some(false.into()),
            _ => None,
        },
        Type::List => decoded(&value).or_else(|| {
            let lines = value.as_str()?.lines().map(str::trim);
            Some(lines.filter(|line| !line.is_empty()).collect())
        }),
        Type::Json => decoded(&value),
    };
    Some(converted.unwrap_or(value))
}
