//! What the user can say that needs no model: the contract's phrases, and the `/` commands.

use crate::base::text;
use crate::types::event::Decision;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Status,
    Diff,
    Log,
    Push,
    Pull,
    Undo,
    Stop,
    Help,
    Quit,
    Commit,
    Shell,
    Redo,
    Retry,
    Plan,
    Branch,
    Pr,
    Pulls,
    Review,
    Checks,
    Fix,
    Publish,
    Attach,
    Copy,
    Context,
    New,
    Session,
    Repo,
    Model,
    Provider,
    Login,
    Mode,
    Theme,
    Grants,
    Inbox,
    Brief,
    Schedule,
    Mic,
    HandsFree,
    Speak,
    Share,
    Recover,
    Open,
    Todo,
    Memory,
    Skill,
}

pub(crate) struct Command {
    pub(crate) verb: Verb,
    pub(crate) name: &'static str,
    pub(crate) takes_words: bool,
    pub(crate) about: &'static str,
}

const fn command(verb: Verb, name: &'static str, takes_words: bool, about: &'static str) -> Command {
    Command { verb, name, takes_words, about }
}

/// This many of the first commands need no slash. The others do, so that dictation cannot set them off.
pub(crate) const BARE: usize = 10;

pub(crate) const COMMANDS: &[Command] = &[
    command(Verb::Status, "status", false, "branch and files"),
    command(Verb::Diff, "diff", false, "review changes"),
    command(Verb::Log, "log", false, "recent commits"),
    command(Verb::Push, "push", false, "send commits"),
    command(Verb::Pull, "pull", false, "get commits"),
    command(Verb::Undo, "undo", false, "take back a run"),
    command(Verb::Redo, "redo", false, "reverse an undo"),
    command(Verb::Stop, "stop", false, "end the run"),
    command(Verb::Help, "help", false, "words and keys"),
    command(Verb::Quit, "quit", false, "leave"),
    command(Verb::Commit, "commit", true, "commit everything"),
    command(Verb::Retry, "retry", false, "go on with the run"),
    command(Verb::Inbox, "inbox", true, "what waits for you"),
    command(Verb::Brief, "brief", false, "what needs attention"),
    command(Verb::Schedule, "schedule", true, "run at set times"),
    command(Verb::Mic, "mic", false, "dictate"),
    command(Verb::HandsFree, "handsfree", true, "talk with it"),
    command(Verb::Plan, "plan", true, "plan, change nothing"),
    command(Verb::Branch, "branch", true, "switch or create"),
    command(Verb::Pr, "pr", true, "open a pull request"),
    command(Verb::Pulls, "pulls", false, "check one out"),
    command(Verb::Review, "review", true, "post a review"),
    command(Verb::Checks, "checks", false, "CI for the last push"),
    command(Verb::Fix, "fix", false, "fix failed checks"),
    command(Verb::Publish, "publish", true, "give it a remote"),
    command(Verb::Attach, "attach", true, "an image or file"),
    command(Verb::Copy, "copy", true, "answer or code"),
    command(Verb::Share, "share", false, "send the answer on"),
    command(Verb::Speak, "speak", true, "read answers aloud"),
    command(Verb::Context, "context", false, "what the model sees"),
    command(Verb::Memory, "memory", false, "accept or roll back"),
    command(Verb::Skill, "skills", true, "run a saved prompt"),
    command(Verb::Open, "open", false, "last call's output"),
    command(Verb::Todo, "todo", false, "the agent's list"),
    command(Verb::New, "new", false, "a new session"),
    command(Verb::Session, "sessions", true, "an earlier session"),
    command(Verb::Repo, "repos", true, "another repo"),
    command(Verb::Model, "model", true, "another model"),
    command(Verb::Provider, "provider", true, "another provider"),
    command(Verb::Login, "login", true, "store a key"),
    command(Verb::Mode, "mode", true, "when to ask"),
    command(Verb::Theme, "theme", true, "colours"),
    command(Verb::Grants, "grants", true, "revoke a grant"),
    command(Verb::Recover, "recover", true, "unknown outcomes"),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Said<'a> {
    Phrase(Verb, &'a str),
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

pub(crate) fn parse(said: &str) -> Said<'_> {
    let said = said.trim();
    if let Some(command) = said.strip_prefix('!').filter(|command| !command.trim_matches('!').is_empty()) {
        return Said::Phrase(Verb::Shell, command.trim());
    }
    let word = bare(said);
    if let Some(command) = COMMANDS[..BARE].iter().find(|command| command.name == word) {
        return Said::Phrase(command.verb, "");
    } else if let Some((_, message)) = said.split_once(':').filter(|(before, _)| bare(before) == "commit") {
        return Said::Phrase(Verb::Commit, message.trim());
    }
    let Some(rest) = said.strip_prefix('/') else { return Said::Prompt };
    let (name, words) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let name = bare(name);
    match COMMANDS.iter().find(|command| {
        command.name.trim_end_matches('s') == name.trim_end_matches('s')
            && (command.name != "pull" || name == "pull")
    }) {
        Some(command) if command.takes_words || words.is_empty() => Said::Phrase(command.verb, words.trim()),
        Some(command) => Said::Mistake(format!("/{} takes nothing after it.", command.name)),
        // A path, such as /etc/hosts.
        None if !name.bytes().all(|byte| byte.is_ascii_alphabetic()) || !words.is_empty() => Said::Prompt,
        None => {
            let guess = text::nearest(&name, COMMANDS.iter().map(|command| command.name));
            Said::Mistake(format!(
                "There is no /{name}. {}",
                guess.map_or("Say help.".to_owned(), |guess| format!("Did you mean /{guess}?"))
            ))
        }
    }
}

/// Every phrase and command, a short line each.
pub(crate) fn help() -> Vec<(String, &'static str)> {
    let spelt = |(index, command): (usize, &Command)| {
        (format!("{}{}", if index < BARE { "" } else { "/" }, command.name), command.about)
    };
    let mut rows: Vec<_> =
        COMMANDS.iter().enumerate().filter(|(_, command)| command.verb != Verb::Commit).map(spelt).collect();
    rows.splice(
        BARE..BARE,
        [("commit: …".to_owned(), "commit everything"), ("!COMMAND".to_owned(), "run it yourself")],
    );
    rows
}

pub(crate) fn is_yes(said: &str) -> bool {
    ["y", "yes", "yes please", "approve"].contains(&bare(said).replace(',', "").as_str())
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

    #[test]
    fn phrases_survive_dictation_and_sentences_stay_prompts() {
        for said in ["diff", "/diff", "Diff.", " DIFF! ", "“diff”"] {
            assert_eq!(parse(said), Said::Phrase(Verb::Diff, ""));
        }
        assert_eq!(parse("Commit: Fix: the date."), Said::Phrase(Verb::Commit, "Fix: the date."));
        assert_eq!(parse("! ls -la"), Said::Phrase(Verb::Shell, "ls -la"));
        assert_eq!(parse("/branch fix/date"), Said::Phrase(Verb::Branch, "fix/date"));
        assert_eq!(
            (parse("/pull"), parse("/pulls")),
            (Said::Phrase(Verb::Pull, ""), Said::Phrase(Verb::Pulls, ""))
        );
        assert_eq!(parse("/modle"), Said::Mistake("There is no /modle. Did you mean /mode?".into()));
        for said in ["push the result", "don't push", "new", "commit", "/etc/hosts", "please commit: this"] {
            assert_eq!(parse(said), Said::Prompt, "{said}");
        }
    }

    #[test]
    fn only_a_lone_yes_approves() {
        assert!(["y", "Yes.", "Yes, please!", "APPROVE"].into_iter().all(is_yes));
        assert!(!["", "yes and also", "no, wait", "yes\nno", "ok", "yes yes"].into_iter().any(is_yes));
    }
}
