//! Fuzzy completion of `/command` and `@file`.

use crate::app::protocol::{Answer, Op, Query};
use crate::frontend::tui::app::App;
use crate::frontend::tui::panes::picker::fuzzy;
use crate::types::command::{self, table};

const MOST: usize = 4;

/// Each completion's text, and a few words about it.
pub(crate) fn offered(app: &App) -> Vec<(String, &'static str)> {
    let word = app.composer.buffer.word();
    let (sign, typed) = word.split_at_checked(1).unwrap_or_default();
    let mut all: Vec<(&str, &'static str)> = Vec::new();
    if !app.composer.is_prompt() {
        return Vec::new();
    } else if sign == "/" && word == app.composer.buffer.text() {
        let skills = app.repo.skills().iter().filter(|skill| skill.can_run());
        let is_taken = |name: &str| skills.clone().any(|skill| skill.command() == format!("/{name}"));
        all.extend(command::commands().map(|command| (command.name, command.about)));
        for (alias, name) in
            table::ALIASES.iter().filter(|(alias, _)| typed.len() > 2 && alias.starts_with(typed))
        {
            all.extend(command::commands().find(|own| own.name == *name).map(|own| (*alias, own.about)));
        }
        all.retain(|(name, _)| !is_taken(name));
        all.extend(skills.map(|skill| (skill.id.as_str(), "a skill")));
    } else if sign == "@" {
        all.extend(app.repo.files.iter().flatten().map(|path| (path.as_str(), "")));
    } else {
        return Vec::new();
    }
    let found = fuzzy(typed, all.iter().map(|(name, _)| *name)).into_iter().take(MOST);
    found.map(|index| (format!("{sign}{}", all[index].0), all[index].1)).collect()
}

pub(crate) fn list_files_if_needed(app: &mut App) {
    if app.repo.files.is_none() && app.composer.buffer.word().starts_with('@') {
        app.repo.files = Some(Vec::new());
        app.outbox.ask(Op::Query(Query::Files), |app, answer| {
            if let Answer::Files(files) = answer {
                app.repo.files = Some(files);
            }
        });
    }
}
