//! Fuzzy completion of `/command` and `@file`.

use super::{App, Purpose};
use crate::app::protocol::{Op, Query};
use crate::frontend::tui::panes::picker::fuzzy;
use crate::types::command::COMMANDS;

const MOST: usize = 4;

impl App {
    /// Each candidate's text, and a few words about it.
    pub(crate) fn completions(&self) -> Vec<(String, &'static str)> {
        let word = self.composer.word();
        match (word.split_at_checked(1), self.files.as_ref()) {
            _ if self.purpose != Purpose::Prompt => Vec::new(),
            (Some(("/", typed)), _) if word == self.composer.text() => {
                let skills = self
                    .skills()
                    .iter()
                    .filter(|skill| skill.can_run())
                    .map(|skill| (skill.id.as_str(), "a skill"));
                let all: Vec<_> =
                    COMMANDS.iter().map(|command| (command.name, command.about)).chain(skills).collect();
                let found = fuzzy(typed, all.iter().map(|(name, _)| *name)).into_iter().take(MOST);
                found.map(|index| (format!("/{}", all[index].0), all[index].1)).collect()
            }
            (Some(("@", typed)), Some(files)) => fuzzy(typed, files.iter().map(String::as_str))
                .into_iter()
                .take(MOST)
                .map(|index| (format!("@{}", files[index]), ""))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The files are listed only once the user reaches for one.
    pub(super) fn prepare_completions(&mut self) {
        if self.files.is_none() && self.composer.word().starts_with('@') {
            self.files = Some(Vec::new());
            self.send(Op::Query(Query::Files));
        }
    }
}
