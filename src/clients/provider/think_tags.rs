//! Reasoning that a server leaves in the text, between `<think>` tags. It is no answer.

use super::stream::Delta;
use crate::types::message::{Part, Reply};

const OPENING: &str = "<think>";
const CLOSING: &str = "</think>";

/// Turns streamed text into thinking while it is inside the tags. Only tags that open a reply count, since a
/// reply may be about them.
#[derive(Default)]
pub(super) struct ThinkTags {
    stage: Stage,
    /// What may yet turn out to be a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Opening,
    Thinking,
    /// The blanks after the closing tag are dropped.
    Closed,
    Answering,
}

impl ThinkTags {
    pub(super) fn push(&mut self, delta: Delta, emit: &mut dyn FnMut(Delta)) {
        match delta {
            Delta::Text(piece) if self.stage != Stage::Answering => self.held += &piece,
            other => return emit(other),
        }
        if self.stage == Stage::Opening {
            let text = self.held.trim_start();
            match text.strip_prefix(OPENING) {
                Some(thought) => (self.stage, self.held) = (Stage::Thinking, thought.to_owned()),
                None if OPENING.starts_with(text) && self.held.len() < 100 => return,
                None => return self.flush(emit),
            }
        }
        if self.stage == Stage::Thinking {
            let closing = self.held.find(CLOSING);
            let half_a_tag = self.held.rfind('<').filter(|start| CLOSING.starts_with(&self.held[*start..]));
            let end = closing.or(half_a_tag).unwrap_or(self.held.len());
            emit(Delta::Thinking(self.held.drain(..end).collect()));
            if closing.is_none() {
                return;
            }
            self.held.drain(..CLOSING.len());
            self.stage = Stage::Closed;
        }
        self.held = self.held.trim_start().to_owned();
        if !self.held.is_empty() {
            self.flush(emit);
        }
    }

    pub(super) fn flush(&mut self, emit: &mut dyn FnMut(Delta)) {
        if self.stage != Stage::Thinking && !self.held.is_empty() {
            self.stage = Stage::Answering;
            emit(Delta::Text(std::mem::take(&mut self.held)));
        }
    }
}

/// Takes the reasoning out of a whole reply's text.
pub(super) fn strip(reply: &mut Reply) {
    for part in &mut reply.parts {
        if let Part::Text(text) | Part::Block { text, .. } = part {
            if let Some(answer) = answer_in(text) {
                *part = Part::Text(answer.trim_start().to_owned());
            }
            return;
        }
    }
}

fn answer_in(text: &str) -> Option<&str> {
    let closed = text.split_once(CLOSING);
    if text.trim_start().starts_with(OPENING) {
        return Some(closed.map_or("", |(_, answer)| answer));
    }
    // Some chat templates write the opening tag themselves, so that only the closing one arrives.
    let (before, answer) = closed?;
    let is_alone = before.ends_with('\n') && (answer.is_empty() || answer.starts_with('\n'));
    (is_alone && !before.contains(OPENING) && before.matches("```").count() % 2 == 0).then_some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn only_tags_around_the_start_are_reasoning() {
        assert_eq!(answer_in("\n<think>hm</think>Yes"), Some("Yes"));
        assert_eq!(answer_in("<think>never ends"), Some(""));
        assert_eq!(answer_in("hm\n</think>\nYes"), Some("\nYes"));
        for answer in ["Use <think>a</think>", "It ends at `</think>`.", "```\n</think>\n```"] {
            assert_eq!(answer_in(answer), None);
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(300))]
        #[test]
        fn what_streams_is_what_is_kept(text in "( |<think>|</think>|<|</th|é|a){0,8}", size in 1..9usize) {
            let mut shown = String::new();
            let mut emit = |delta| if let Delta::Text(piece) = delta { shown += &piece };
            let mut tags = ThinkTags::default();
            for piece in text.chars().collect::<Vec<_>>().chunks(size) {
                tags.push(Delta::Text(piece.iter().collect()), &mut emit);
            }
            tags.flush(&mut emit);
            let mut reply = Reply { parts: vec![Part::Text(text)], ..Reply::default() };
            strip(&mut reply);
            prop_assert_eq!(shown, reply.text());
        }
    }
}
