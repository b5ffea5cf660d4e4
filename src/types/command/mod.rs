//! What the user can say that needs no model: a few bare words, and the `/` commands.

mod intent;
pub(crate) mod table;

pub(crate) use intent::{
    Intent, Listing, QueryCommand, ReviewVerdict, ScheduleCommand, TaskCommand, UiCommand,
};
pub(crate) use table::{GROUPS, commands};

use crate::base::text;
use crate::types::event::Decision;
use table::CommandSpec;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Parsed {
    Phrase(Intent),
    /// A `/word` that is no command, and what to tell the user.
    Mistake(String),
    Prompt,
}

/// Lower case, without the punctuation that dictation puts around a word.
pub(crate) fn bare(said: &str) -> String {
    let is_mark =
        |c: char| c.is_whitespace() || c.is_ascii_punctuation() || "…“”‘’«»¿¡。、，！？–—".contains(c);
    said.trim_matches(is_mark).to_lowercase()
}

/// Where the user's skills are known, `skills::parse` comes first.
pub(crate) fn parse(said: &str) -> Parsed {
    parse_among(said, commands(), table::ALIASES)
}

/// With only the commands that keep their names against a skill.
pub(crate) fn parse_original(said: &str) -> Parsed {
    let is_original = |command: &&CommandSpec| table::ORIGINAL.split(' ').any(|name| name == command.name);
    parse_among(said, commands().filter(is_original), &[])
}

/// Whether `said` names a command that a skill of that name would replace.
pub(crate) fn gives_way(said: &str) -> bool {
    matches!(parse(said), Parsed::Phrase(_)) && !matches!(parse_original(said), Parsed::Phrase(_))
}

fn parse_among(
    said: &str,
    known: impl Iterator<Item = &'static CommandSpec> + Clone,
    aliases: &[(&str, &str)],
) -> Parsed {
    let said = said.trim();
    if let Some(command) = said.strip_prefix('!').filter(|command| !command.trim_matches('!').is_empty()) {
        return Parsed::Phrase(Intent::Task(TaskCommand::Shell(command.trim().to_owned())));
    }
    let word = bare(said);
    if let Some(command) = known.clone().find(|command| !command.needs_slash && command.name == word) {
        return Parsed::Phrase(command.alone.clone());
    } else if let Some((_, message)) = said.split_once(':').filter(|(before, _)| bare(before) == "commit") {
        return Parsed::Phrase(Intent::Task(TaskCommand::Commit(message.trim().to_owned())));
    }
    let Some(rest) = said.strip_prefix('/') else { return Parsed::Prompt };
    let (name, words) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let name = bare(name);
    let name = aliases.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, own)| (*own).to_owned());
    // The singular is as good as the plural, unless each names a command.
    let exact = known.clone().find(|command| command.name == name);
    let stem = name.trim_end_matches('s');
    match exact.or_else(|| known.clone().find(|command| command.name.trim_end_matches('s') == stem)) {
        Some(command) if words.is_empty() => Parsed::Phrase(command.alone.clone()),
        Some(command) => match command.with_words {
            Some(read) => Parsed::Phrase(read(words.trim().to_owned())),
            None => Parsed::Mistake(format!("/{} takes nothing after it.", command.name)),
        },
        // A path, such as /etc/hosts.
        None if !name.bytes().all(|byte| byte.is_ascii_alphabetic()) || !words.is_empty() => Parsed::Prompt,
        None => Parsed::Mistake(match text::nearest(&name, known.map(|command| command.name)) {
            Some(guess) => format!("There is no /{name}. Did you mean /{guess}?"),
            None => format!("There is no /{name}. Say help."),
        }),
    }
}

/// A group's phrases and commands, a short line each.
pub(crate) fn help(group: &table::Group) -> Vec<(String, &'static str)> {
    let mut rows = Vec::new();
    for command in group.commands {
        if let Intent::Task(TaskCommand::Commit(_)) = command.alone {
            rows.push(("commit: …".to_owned(), command.about));
            rows.push(("!COMMAND".to_owned(), "run it yourself"));
        } else {
            let slash = if command.needs_slash { "/" } else { "" };
            rows.push((format!("{slash}{}", command.name), command.about));
        }
    }
    rows
}

pub(crate) fn is_yes(said: &str) -> bool {
    ["y", "yes", "yes please", "approve"].contains(&bare(said).replace(',', "").as_str())
}

/// A yes that is also said in passing, so that an open microphone must not take it for one.
pub(crate) fn is_casual_yes(said: &str) -> bool {
    let words = bare(said).split_whitespace().collect::<Vec<_>>().join(" ");
    ["ok", "okay", "go ahead", "do it", "sure", "yep", "yeah"].contains(&words.as_str())
}

pub(crate) fn is_any_yes(said: &str) -> bool {
    is_yes(said) || is_casual_yes(said)
}

/// A denial that gives the agent something to act on, unlike a plain no.
pub(crate) fn reason(decision: &Decision) -> Option<&str> {
    let Decision::Deny(note) = decision else { return None };
    (!["", "n", "no", "nope", "deny", "cancel", "no thanks"].contains(&bare(note).replace(',', "").as_str()))
        .then_some(note)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(command: TaskCommand) -> Parsed {
        Parsed::Phrase(Intent::Task(command))
    }

    #[test]
    fn no_command_hides_another() {
        for command in commands() {
            assert_eq!(parse(&format!("/{}", command.name)), Parsed::Phrase(command.alone.clone()));
        }
        for (alias, name) in table::ALIASES {
            assert_eq!(parse(&format!("/{alias}")), parse(&format!("/{name}")));
            assert!(gives_way(&format!("/{alias}")), "{alias}");
        }
        for name in table::ORIGINAL.split(' ') {
            assert!(matches!(parse_original(&format!("/{name}")), Parsed::Phrase(_)), "{name}");
        }
    }

    #[test]
    fn phrases_survive_dictation_and_sentences_stay_prompts() {
        for said in ["diff", "/diff", "Diff.", " DIFF! ", "“diff”"] {
            assert_eq!(parse(said), Parsed::Phrase(Intent::Query(QueryCommand::Diff)));
        }
        assert_eq!(parse("Commit: Fix: the date."), task(TaskCommand::Commit("Fix: the date.".into())));
        assert_eq!(parse("! ls -la"), task(TaskCommand::Shell("ls -la".into())));
        assert_eq!(parse("/branch fix/date"), task(TaskCommand::Branch("fix/date".into())));
        assert_eq!(parse("/pull"), task(TaskCommand::Pull));
        assert_eq!(parse("/pulls"), Parsed::Phrase(Intent::Ui(UiCommand::List(Listing::Pulls))));
        assert_eq!(parse("/modle"), Parsed::Mistake("There is no /modle. Did you mean /mode?".into()));
        for said in ["push the result", "don't push", "new", "commit", "/etc/hosts", "please commit: this"] {
            assert_eq!(parse(said), Parsed::Prompt, "{said}");
        }
    }

    #[test]
    fn only_a_lone_yes_approves() {
        assert!(["y", "Yes.", "Yes, please!", "APPROVE"].into_iter().all(is_yes));
        assert!(!["", "yes and also", "no, wait", "yes\nno", "ok", "yes yes"].into_iter().any(is_yes));
        assert!(["OK.", "okay", "Go  ahead!", "do it", "Sure", "yep", "yeah"].into_iter().all(is_casual_yes));
        assert!(!["ok but wait", "not sure", "do it later", "yeah no"].into_iter().any(is_any_yes));
    }
}
