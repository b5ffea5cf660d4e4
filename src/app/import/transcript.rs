//! A conversation as all three agents have it, and what their files have in common.

use crate::types::message::{Call, Part};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

pub(super) enum Item {
    Prompt(String),
    /// Parts that follow each other are one reply.
    Said(Part),
    /// The place where a reply's calls were answered.
    ReplyEnd,
    /// It stands in for all that came before.
    Summary(String),
    /// What the model was told that is no prompt.
    Note(String),
}

#[derive(Default)]
pub(super) struct Transcript {
    pub(super) agent: &'static str,
    pub(super) title: Option<String>,
    /// Where the agent was working.
    pub(super) folder: Option<String>,
    pub(super) items: Vec<Item>,
    /// By the id of the call: its text, and whether it failed.
    pub(super) results: HashMap<String, (String, bool)>,
}

impl Transcript {
    pub(super) fn add_prompt(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.items.push(Item::Prompt(text.trim().to_owned()));
        }
    }

    pub(super) fn add_text(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.items.push(Item::Said(Part::Text(text.to_owned())));
        }
    }

    pub(super) fn add_call(&mut self, id: &Value, name: &str, arguments: &Value) {
        let call = Call {
            id: string(id).to_owned(),
            name: name.to_owned(),
            arguments: arguments.to_string(),
            ..Call::default()
        };
        self.items.push(Item::Said(Part::Call(call)));
    }

    pub(super) fn add_result(&mut self, call: &Value, content: &Value, is_error: bool) {
        self.results.insert(string(call).to_owned(), (text_of(content), is_error));
    }
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn blocks(content: &Value) -> &[Value] {
    content.as_array().map_or(&[], Vec::as_slice)
}

/// The pieces of a content that is a string, or a list of blocks.
pub(super) fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let of_block = |block| match Value::get(block, "text") {
        Some(text) => text.as_str(),
        None => string(&block["type"]).contains("image").then_some("[An image, which was not imported.]"),
    };
    content.as_str().into_iter().chain(blocks(content).iter().filter_map(of_block))
}

pub(super) fn text_of(content: &Value) -> String {
    texts(content).collect::<Vec<_>>().join("\n")
}

/// The tag that `text` opens with, if it also ends with a closing one: agents wrap their own words so.
pub(super) fn tag_of(text: &str) -> Option<&str> {
    let (name, rest) = text.trim().strip_prefix('<')?.split_once('>')?;
    rest.ends_with('>').then_some(name)
}

/// A file is a tree, in which going back starts a new branch. Returns the rows from the root to the last row.
pub(super) fn last_branch<'r>(
    rows: &[&'r Value],
    id_key: &str,
    parent_of: fn(&Value) -> Option<&str>,
) -> Vec<&'r Value> {
    let places: HashMap<&str, usize> =
        rows.iter().enumerate().map(|(at, row)| (string(&row[id_key]), at)).collect();
    let mut visited = HashSet::new();
    let mut branch = Vec::new();
    let mut next = rows.len().checked_sub(1);
    while let Some(at) = next.filter(|at| visited.insert(*at)) {
        branch.push(rows[at]);
        // Where a line is missing, the one before it is the best guess.
        next = parent_of(rows[at]).and_then(|parent| places.get(parent).copied().or(at.checked_sub(1)));
    }
    branch.reverse();
    branch
}
