//! A last reply that is no answer: it is empty, or it is a call written as text. Such a call never runs.

use crate::base::error::{Error, Result};
use crate::tools::registry::Registry;
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::Reply;
use regex::Regex;
use std::sync::LazyLock;

const MAX_ASKED_AGAIN: usize = 2;
/// With more prose than this after it, a call is an example in an answer.
const MAX_BYTES_AFTER: usize = 200;

#[derive(Clone, Copy)]
enum Fault {
    Empty,
    WrittenCall,
}

/// Each alternative either captures a tool's name, or is a mark that only a call has.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"([A-Za-z][A-Za-z0-9_.-]*)";
    let arguments = r#"["'](?:arguments|parameters|args|params|input|action_input)["'] *:"#;
    let gap = r"[ \t\r\n]*";
    let forms = [
        format!(r#"["'](?:name|action|function)["'] *: *["']{name}["'],{gap}{arguments}"#),
        format!(r#"{arguments}{gap}\{{[^\n]*\}},{gap}["']name["'] *: *["']{name}["']"#),
        format!(r#"["'](?:tool|tool_name|recipient_name)["'] *: *["']{name}["']"#),
        format!(r#"<(?:[a-z]+:)?(?:function|invoke|tool)(?:=| name=)["']?{name}"#),
        format!(r"<{name}>{gap}<[a-z_]+>[^<]*</"),
        format!(r"(?m)^Action: *{name}{gap}Action Input:"),
        format!(r#"(?m)^\[?{name}\((?:\{{|[a-z_]+ ?= ?["'])"#),
        r"<tool_calls?>|<tool_use>|<function_calls?>|\[TOOL_CALLS\]|<\|python_tag\|>|tool▁calls▁begin|```tool_(?:code|call)".to_owned(),
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

fn has_written_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let end = text.rfind(['}', '>', ']']).or_else(|| text.rfind(')'));
    let Some(end) = end.filter(|end| text.len() - end <= MAX_BYTES_AFTER) else { return false };
    CALL.captures_iter(text).any(|found| {
        let whole = found.get_match();
        let before = &text[..whole.start()];
        let line = before.rsplit('\n').next().unwrap_or_default().replace("```", "");
        // A sentence that quotes a piece of a call is about calls.
        let is_quoted = line.matches('`').count() % 2 == 1 && !line.starts_with('`');
        // Among other words, `read(path="a")` is as likely to be code.
        let is_code = whole.as_str().contains('(')
            && !whole.as_str().starts_with(['"', '\'', '<'])
            && !before.is_empty();
        let name = found.iter().skip(1).flatten().next();
        whole.start() < end && !is_quoted && !is_code && name.is_none_or(|name| is_tool(name.as_str()))
    })
}

fn fault_of(reply: &Reply, tools: &Registry) -> Option<Fault> {
    let text = reply.text();
    if reply.wants_another_step() || reply.was_refused() || reply.ran_out_of_tokens() {
        None
    } else if text.trim().is_empty() {
        Some(Fault::Empty)
    } else {
        // The pattern is compiled only for a reply that could match it.
        let may_be_a_call = text.contains(['{', '<']) || text.contains("=\"") || text.contains("='");
        (may_be_a_call && has_written_call(text.trim(), |name| tools.answers_to(name)))
            .then_some(Fault::WrittenCall)
    }
}

/// For a run that would end here: the words that ask the model again, or an error if it has been asked enough.
pub(super) fn ask_again(log: Log<'_>, tools: &Registry) -> Result<Option<Event>> {
    let latest = log.open_turn().since(|event| matches!(event, Event::Prompt { .. } | Event::Result(_)));
    let replies = latest
        .iter()
        .rev()
        .filter_map(|event| if let Event::Reply(reply) = event { Some(reply) } else { None });
    let faults: Vec<Fault> = replies.map_while(|reply| fault_of(reply, tools)).collect();
    // A run that starts with no text at all, not even reasoning in it, points at the model or its server.
    let is_mute = log.open_turn().results().next().is_none()
        && log.last_reply().is_some_and(|reply| reply.parts.iter().all(|part| part.text().is_none()));
    let (text, note) = match faults.first() {
        None => return Ok(None),
        Some(Fault::Empty) if is_mute || faults.len() > MAX_ASKED_AGAIN => {
            return Err(
                Error::failed("The model sent an empty answer.").hint("Try again, or use another model.")
            );
        }
        Some(Fault::WrittenCall) if faults.len() > MAX_ASKED_AGAIN => {
            return Err(Error::failed("The model keeps writing its calls as text, so they did not run.")
                .hint(
                    "Use a model that can call tools. A local server may need its chat template turned on.",
                ));
        }
        Some(Fault::Empty) => (
            "[Your reply had no answer and no tool call. Go on, or give your answer.]",
            "The reply was empty. Asking again.",
        ),
        Some(Fault::WrittenCall) => (
            "[You wrote a tool call as text, so it did not run. Send it as a real tool call, or answer in words.]",
            "That call was only text, and did not run. Asking again.",
        ),
    };
    Ok(Some(Event::Context { source: Source::Note, text: text.to_owned(), note: note.to_owned() }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::message::Part;

    fn is_call(text: &str) -> bool {
        let reply = Reply { parts: vec![Part::Text(text.to_owned())], ..Reply::default() };
        matches!(fault_of(&reply, &Registry::default()), Some(Fault::WrittenCall))
    }

    #[test]
    fn a_call_is_known_in_each_of_its_written_forms() {
        for text in [
            r#"{"name": "bash", "arguments": {"command": "ls"}}"#,
            r#"{"arguments": {"path": "a"}, "name": "read"}"#,
            "I will look.\n```json\n{\n  \"name\": \"Read\",\n  \"parameters\": {\"path\": \"a\"}\n}\n```\nOne moment.",
            r#"[{"type": "function", "function": {"name": "edit", "arguments": "{\"path\": \"a\"}"}}]"#,
            r#"{"tool": "search", "pattern": "a"}"#,
            "<tool_call>\n{\"name\": \"anything\"}\n</tool_call>",
            "<function=bash>\n<parameter=command>ls</parameter>\n</function>",
            "<invoke name=\"write\"><parameter name=\"path\">a</parameter></invoke>",
            "<read_file>\n<path>a</path>\n</read_file>",
            r#"[TOOL_CALLS]read[ARGS]{"path": "a"}"#,
            r#"read(path="a")"#,
            r#"[read(path="a")]"#,
            "Action: read\nAction Input: {\"path\": \"a\"}",
        ] {
            assert!(is_call(text), "{text}");
        }
    }

    #[test]
    fn an_answer_with_json_or_markup_in_it_is_no_call() {
        let explained =
            format!(r#"{{"name": "read", "arguments": {{}}}} is its form. {}"#, "And so on. ".repeat(30));
        for text in [
            r#"{"name": "search", "version": "1.0.0"}"#,
            r#"{"name": "deploy", "arguments": ["--fast"]}"#,
            "The parser now drops `<tool_call>` tags, as in `<b>`.",
            "<ul>\n<li>a</li>\n</ul>",
            "Use it so:\n```python\nread(path=\"a\")\n```",
            &explained,
        ] {
            assert!(!is_call(text), "{text}");
        }
    }
}
