//! The YAML between two `---` lines at the top of a skill or a rule.

use std::collections::HashMap;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

type Entries = HashMap<String, Vec<String>>;

/// Its top-level keys, in lower case, each with its text or its list of texts. Anything deeper is passed over.
#[derive(Debug, Default)]
pub(super) struct FrontMatter {
    entries: Entries,
    /// The keys whose quotation is never closed.
    pub(super) broken: Vec<String>,
}

impl FrontMatter {
    /// Also returns the text after it.
    pub(super) fn split(text: &str) -> (Self, &str) {
        let is_rule = |line: &str| line.trim_end() == "---";
        let mut lines = text.trim_start().split_inclusive('\n');
        let Some(first) = lines.next().filter(|first| is_rule(first)) else { return (Self::default(), text) };
        let rest = &text.trim_start()[first.len()..];
        let length: usize = lines.take_while(|line| !is_rule(line)).map(str::len).sum();
        if length == rest.len() {
            return (Self::default(), text);
        }
        let (source, rest) = rest.split_at(length);
        let matter = match parse(source).filter(|entries| !entries.is_empty()) {
            Some(entries) => Self { entries, broken: Vec::new() },
            None => Self::entry_by_entry(source),
        };
        (matter, rest.split_once('\n').map_or("", |(_, body)| body))
    }

    /// Real files have `description: Use when: …` and `paths: **/*.ts`, which other agents let pass.
    fn entry_by_entry(source: &str) -> Self {
        let mut matter = Self::default();
        let lines: Vec<&str> = source.lines().collect();
        for entry in lines.chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '\t', '-'])) {
            let entry = entry.join("\n");
            if let Some(entries) = parse(&entry).filter(|entries| !entries.is_empty()) {
                matter.entries.extend(entries);
            } else if let Some((key, value)) = entry.split_once(':') {
                let (key, value) = (key.trim().to_lowercase(), value.trim());
                let is_open = |quote| value.starts_with(quote) && value.matches(quote).count() == 1;
                matter.broken.extend((is_open('"') || is_open('\'')).then(|| key.clone()));
                let plain = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
                let values = if value.starts_with("- ") {
                    value.lines().map(|item| plain(item.trim().trim_start_matches("- "))).collect()
                } else {
                    vec![plain(value)]
                };
                matter.entries.insert(key, values);
            }
        }
        matter
    }

    pub(super) fn list(&self, key: &str) -> &[String] {
        self.entries.get(key).map_or(&[], Vec::as_slice)
    }

    /// On one line, without the curly quotes that a phone's keyboard types.
    pub(super) fn text(&self, key: &str) -> Option<String> {
        let joined = self.list(key).join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        let unquoted = joined.strip_prefix('“').and_then(|rest| rest.strip_suffix('”')).unwrap_or(&joined);
        (!unquoted.is_empty()).then(|| unquoted.to_owned())
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.text(key).map(|word| !["false", "no", "off", "0"].contains(&word.to_lowercase().as_str()))
    }
}

/// Reads events and builds no tree, so neither deep nesting nor aliases of aliases cost more than the text.
fn parse(source: &str) -> Option<Entries> {
    const MAX_ANCHORED_BYTES: usize = 4096;
    let mut parser = Parser::new_from_str(source);
    let mut entries = Entries::new();
    let mut anchors: HashMap<usize, String> = HashMap::new();
    let mut key: Option<String> = None;
    // For each collection that is open, whether it is a mapping.
    let mut open = Vec::new();
    loop {
        let mut text = None;
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => return Some(entries),
            Event::MappingStart(..) => open.push(true),
            Event::SequenceStart(..) => open.push(false),
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                key.take_if(|_| open.len() == 1);
            }
            Event::Alias(anchor) => text = Some(anchors.remove(&anchor).unwrap_or_default()),
            Event::Scalar(value, style, anchor, _) => {
                anchors.extend(
                    (anchor > 0 && value.len() <= MAX_ANCHORED_BYTES).then(|| (anchor, value.clone())),
                );
                let is_null = style == TScalarStyle::Plain && ["~", "null"].contains(&value.as_str());
                text = Some(if is_null { String::new() } else { value });
            }
            _ => {}
        }
        let Some(text) = text else { continue };
        match (&open[..], key.clone()) {
            ([true], None) => key = Some(text.to_lowercase()),
            ([true], Some(own)) => {
                entries.insert(own, vec![text]);
                key = None;
            }
            ([true, false], Some(own)) => entries.entry(own).or_default().push(text),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn it_is_read_as_yaml_and_a_fault_spoils_only_its_own_key() {
        let yaml = "description: >-\n  Two\n  ---\n  lines\nbutton: false # hide\nmetadata:\n  description: no\n  l: [a]\n\
                    paths:\n- 'a/**'\n- b\nempty:\nname: \"x: y\"\n";
        for fault in ["", "argument-hint: [a] [b]\n", "when: Use it: now\n"] {
            let text = format!("---\n{fault}{yaml}---\nBody\n---\n");
            let (matter, body) = FrontMatter::split(&text);
            assert_eq!(matter.text("description").unwrap(), "Two --- lines", "{fault}");
            assert_eq!((matter.flag("button"), matter.text("empty")), (Some(false), None));
            assert_eq!(
                (matter.list("paths"), matter.list("name")),
                (&["a/**".into(), "b".into()][..], &["x: y".into()][..])
            );
            assert_eq!(body, "Body\n---\n");
        }
        let (matter, _) =
            FrontMatter::split("---\ndescription: Use when: asked\npaths:\n  - **/*.ts\nname: \"x\n---");
        assert_eq!(matter.text("description").unwrap(), "Use when: asked");
        assert_eq!(
            (matter.list("paths"), &matter.broken[..]),
            (&["**/*.ts".into()][..], &["name".into()][..])
        );
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(256))]
        #[test]
        fn no_front_matter_eats_the_body(yaml in "([a-bé:&*\"'|>#\\[\\]{}?! \t-]{0,12}\n){0,6}") {
            prop_assume!(!yaml.lines().any(|line| line.trim_end() == "---"));
            let text = format!("---\n{yaml}---\nBody");
            prop_assert_eq!(FrontMatter::split(&text).1, "Body");
        }
    }
}
