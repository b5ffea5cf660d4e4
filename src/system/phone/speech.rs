//! Turning Markdown into sentences that are worth hearing.

use super::wording;
use crate::base::text;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

/// Speech cannot be cut short, so this is the longest that Stop can take.
const MAX_SENTENCE_BYTES: usize = 240;

const MAX_SENTENCES: usize = 40;

/// The prose of a Markdown text, without its code and its addresses.
pub(crate) fn sentences(markdown: &str) -> Vec<String> {
    let mut prose = String::new();
    let mut is_in_code = false;
    for event in Parser::new_ext(&text::clean(markdown), Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(words) if !is_in_code => prose += &words,
            Event::Code(code) => prose += if is_file_name(&code) { &code } else { "this" },
            Event::End(TagEnd::TableCell) => prose += ", ",
            Event::SoftBreak => prose.push(' '),
            Event::HardBreak
            | Event::Start(Tag::Item)
            | Event::End(
                TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableHead | TagEnd::TableRow,
            ) => prose.push('\n'),
            _ => {}
        }
    }
    let plain = |word: &str| {
        let full_stop = if word.ends_with('.') { "." } else { "" };
        if is_address(word) { format!("a link{full_stop}") } else { word.to_owned() }
    };
    let lines: Vec<String> = wording::safe(&prose)
        .lines()
        .map(|line| line.split_whitespace().map(plain).collect::<Vec<_>>().join(" "))
        .collect();
    let mut all: Vec<String> =
        lines.iter().flat_map(|line| line.unicode_sentences()).flat_map(split_long).collect();
    if all.len() > MAX_SENTENCES {
        all.truncate(MAX_SENTENCES);
        all.push("The rest is on the screen.".to_owned());
    }
    all
}

fn is_address(word: &str) -> bool {
    let host = word.trim_start_matches('(').split_once('/').map(|(host, _)| host);
    let is_domain = |host: &str| {
        host.rsplit_once('.').is_some_and(|(name, top)| {
            name.ends_with(char::is_alphanumeric) && top.len() > 1 && top.chars().all(char::is_alphabetic)
        })
    };
    word.contains("://") || word.contains("www.") || host.is_some_and(is_domain)
}

fn is_file_name(code: &str) -> bool {
    code.split_once('.').is_some_and(|(stem, ending)| {
        stem.chars().all(char::is_alphanumeric)
            && (1..=4).contains(&ending.len())
            && ending.chars().all(char::is_alphanumeric)
    })
}

pub(crate) fn split_long(sentence: &str) -> Vec<String> {
    let mut rest = sentence.trim();
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let most = rest.floor_char_boundary(MAX_SENTENCE_BYTES);
        let end = if most == rest.len() { most } else { rest[..most].rfind(' ').unwrap_or(most) };
        parts.push(rest[..end].to_owned());
        rest = rest[end..].trim_start();
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn code_and_addresses_are_left_out() {
        let answer = "## Done\nI fixed `parse(x)` in `date.rs`. See https://example.org/a_b. Or [the docs](https://x.y)!\n\n\
                      ```sh\nrm -rf x\n```\n- One\n  - Two\n\n<https://z.org> github.com/a?x=1 src/a.rs\n\n|a|b|\n|-|-|\n|c|d|";
        assert_eq!(
            sentences(answer),
            [
                "Done",
                "I fixed this in date.rs.",
                "See a link.",
                "Or the docs!",
                "One",
                "Two",
                "a link a link src/a.rs",
                "a, b,",
                "c, d,"
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(128))]
        #[test]
        fn every_sentence_is_short_and_clean(text in "(\\PC{0,30}|界{90}|[\n`.\x1b]|https://a.b ){0,30}") {
            let said = sentences(&text);
            prop_assert!(said.len() <= MAX_SENTENCES + 1);
            for sentence in said {
                prop_assert!((1..=MAX_SENTENCE_BYTES).contains(&sentence.len()), "{sentence}");
                prop_assert!(!sentence.contains("://") && !sentence.contains(char::is_control));
            }
        }
    }
}
