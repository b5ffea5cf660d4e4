//! A server's form, put to the user one field at a time.

use super::{Answer, Caller, Question};
use crate::base::text;
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::{Map, Value, json};

const MAX_FIELDS: usize = 30;
const MAX_TRIES: usize = 3;
/// A card has a Skip of its own, which declines the whole form.
const SKIP: &str = "Leave out";

pub(super) async fn fill(request: &ElicitRequestParams, caller: Caller<'_>) -> ElicitResult {
    let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = request else {
        return ElicitResult::new(ElicitationAction::Decline);
    };
    match answers(&shown(message, 2000), &json!(requested_schema), caller).await {
        Ok(answers) => ElicitResult::new(ElicitationAction::Accept).with_content(answers.into()),
        Err(refusal) => ElicitResult::new(refusal),
    }
}

fn shown(words: &str, limit: usize) -> String {
    text::clip(&text::clean(words), limit)
}

async fn answers(
    message: &str,
    schema: &Value,
    caller: Caller<'_>,
) -> Result<Map<String, Value>, ElicitationAction> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_required =
        |key: &str| schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
    let fields: Vec<Field<'_>> =
        properties.map(|(key, schema)| Field { key, schema, is_required: is_required(key) }).collect();
    if fields.len() > MAX_FIELDS {
        return Err(ElicitationAction::Decline);
    }
    if fields.is_empty() {
        let consent = Field { key: "Go on?", schema: &json!({"type": "boolean"}), is_required: true };
        if consent.ask(message, caller).await? != Some(true.into()) {
            return Err(ElicitationAction::Decline);
        }
    }
    let mut answers = Map::new();
    for (index, field) in fields.iter().enumerate() {
        let place =
            if fields.len() > 1 { format!(" ({} of {})", index + 1, fields.len()) } else { String::new() };
        if let Some(value) = field.ask(&format!("{message}{place}"), caller).await? {
            answers.insert(field.key.to_owned(), value);
        }
    }
    Ok(answers)
}

struct Field<'a> {
    key: &'a str,
    schema: &'a Value,
    is_required: bool,
}

impl Field<'_> {
    async fn ask(&self, message: &str, caller: Caller<'_>) -> Result<Option<Value>, ElicitationAction> {
        let mut complaint = String::new();
        for _ in 0..MAX_TRIES {
            let question =
                Question { text: format!("{message}\n{}{complaint}", self.label()), choices: self.choices() };
            match caller.answer(question).await {
                Answer::Text(answer) => match self.read(answer.trim()) {
                    Ok(value) => return Ok(value),
                    Err(wanted) => complaint = format!("\nThat will not do. Give {wanted}."),
                },
                Answer::Declined => return Err(ElicitationAction::Decline),
                Answer::Absent => break,
            }
        }
        Err(ElicitationAction::Cancel)
    }

    fn is_list(&self) -> bool {
        self.schema["type"] == "array"
    }

    fn label(&self) -> String {
        let mut label = self.schema["title"].as_str().unwrap_or(self.key).to_owned();
        if let Some(description) = self.schema["description"].as_str() {
            label += &format!(": {description}");
        }
        if self.is_list() {
            label += "\nFor several, put commas between them.";
        }
        if let Some(default) = self.schema.get("default") {
            label += &format!("\nDefault: {}", self.words_for(default));
        }
        shown(&label, 1000)
    }

    /// The values that it can have, if they are few, each with its name.
    fn options(&self) -> Vec<(String, Value)> {
        let schema = if self.is_list() { &self.schema["items"] } else { self.schema };
        let list = |key: &str| schema[key].as_array().into_iter().flatten();
        let named = |name: &Value, value: &Value| {
            (shown(name.as_str().or(value.as_str()).unwrap_or_default(), 100), value.clone())
        };
        if schema["type"] == "boolean" {
            return vec![("Yes".to_owned(), true.into()), ("No".to_owned(), false.into())];
        }
        let plain = list("enum").enumerate().map(|(index, value)| named(&schema["enumNames"][index], value));
        plain
            .chain(list("oneOf").chain(list("anyOf")).map(|one| named(&one["title"], &one["const"])))
            .collect()
    }

    fn words_for(&self, value: &Value) -> String {
        match (self.options().into_iter().find(|(_, option)| option == value), value) {
            (Some((name, _)), _) => name,
            (None, Value::Array(items)) => {
                items.iter().map(|item| self.words_for(item)).collect::<Vec<_>>().join(", ")
            }
            (None, Value::String(words)) => shown(words, 1000),
            (None, other) => other.to_string(),
        }
    }

    fn choices(&self) -> Vec<String> {
        let mut choices: Vec<String> = self.options().into_iter().map(|(name, _)| name).take(30).collect();
        let default = self.schema.get("default").map(|default| self.words_for(default));
        if let Some(default) = default.filter(|default| !default.is_empty() && !choices.contains(default)) {
            choices.insert(0, default);
        }
        // A field that is left out gets its default.
        choices.extend((!self.is_required && self.schema.get("default").is_none()).then(|| SKIP.to_owned()));
        choices
    }

    /// The value that `answer` stands for, or what is wanted instead.
    fn read(&self, answer: &str) -> Result<Option<Value>, String> {
        let is_skipped =
            !self.is_required && answer.eq_ignore_ascii_case(SKIP) && self.option(answer).is_err();
        if answer.is_empty() || is_skipped {
            return match self.schema.get("default") {
                None if self.is_required => Err("an answer".to_owned()),
                default => Ok(default.cloned()),
            };
        }
        let (value, size, limits, unit) = match self.schema["type"].as_str() {
            Some("array") => {
                let items =
                    answer.split(',').map(|item| self.option(item.trim())).collect::<Result<Vec<_>, _>>()?;
                (Value::from(&items[..]), items.len() as f64, ["minItems", "maxItems"], " of them")
            }
            _ if !self.options().is_empty() => return self.option(answer).map(Some),
            Some("integer") => {
                let number: i64 = answer.parse().map_err(|_| "a whole number")?;
                (number.into(), number as f64, ["minimum", "maximum"], "")
            }
            Some("number") => {
                let number: serde_json::Number = answer.parse().map_err(|_| "a number")?;
                (number.clone().into(), number.as_f64().unwrap_or_default(), ["minimum", "maximum"], "")
            }
            _ => (answer.into(), answer.chars().count() as f64, ["minLength", "maxLength"], " characters"),
        };
        match limits.map(|key| self.schema[key].as_f64()) {
            [Some(least), _] if size < least => Err(format!("at least {least}{unit}")),
            [_, Some(most)] if size > most => Err(format!("at most {most}{unit}")),
            _ => Ok(Some(value)),
        }
    }

    fn option(&self, answer: &str) -> Result<Value, String> {
        let options = self.options();
        let is_meant = |(name, value): &&(String, Value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            [name, &value].iter().any(|word| word.to_lowercase() == answer.to_lowercase())
        };
        let exact = options.iter().find(|(name, _)| name == answer);
        exact.or_else(|| options.iter().find(is_meant)).map(|(_, value)| value.clone()).ok_or_else(|| {
            format!(
                "one of: {}",
                text::some_of(&options.iter().map(|(name, _)| name).collect::<Vec<_>>(), 30)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(schema: Value, is_required: bool, answer: &str) -> Result<Option<Value>, String> {
        Field { key: "k", schema: &schema, is_required }.read(answer)
    }

    #[test]
    fn an_answer_becomes_the_fields_type_or_says_what_is_wanted() {
        let age = json!({"type": "integer", "minimum": 1, "default": 30});
        assert_eq!(read(age.clone(), true, "7"), Ok(Some(json!(7))));
        assert_eq!(read(age.clone(), true, ""), Ok(Some(json!(30))));
        assert_eq!(read(age.clone(), true, "0"), Err("at least 1".into()));
        assert_eq!(read(age, true, "1.5"), Err("a whole number".into()));
        assert_eq!(read(json!({"type": "number"}), true, "NaN"), Err("a number".into()));
        assert_eq!(read(json!({"type": "boolean"}), true, "yes"), Ok(Some(json!(true))));
        assert_eq!(read(json!({"type": "string"}), false, "leave out"), Ok(None));
        assert_eq!(read(json!({"type": "string"}), true, "leave out"), Ok(Some(json!("leave out"))));
        let titled = json!([{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]);
        assert_eq!(
            read(json!({"type": "string", "oneOf": titled}), true, "blue"),
            Err("one of: Red, Green".into())
        );
        assert_eq!(
            read(json!({"type": "array", "items": {"anyOf": titled}}), true, "red, g"),
            Ok(Some(json!(["r", "g"])))
        );
    }
}
