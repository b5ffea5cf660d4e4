//! Lists that lead to a file or a commit: the tree, search results and history.

use super::action::PaneAction;
use super::app::App;
use super::composer::Field;
use super::panes::picker::{Picker, choice};
use super::panes::review;
use crate::app::protocol::{Answer, Query};
use crate::app::source::SearchHit;
use crate::base::text;
use crate::clients::git::{log, walk};
use crate::types::command::UiCommand;
use std::collections::BTreeMap;

/// What picking a file does.
type OnFile = fn(String) -> UiCommand;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Browse {
    Commit(String),
    /// With the file to show first.
    CommitAt(String, String),
    /// Its definitions and uses.
    Name(String),
    /// With the command for a file in it, which has no path yet.
    Folder(String, UiCommand),
}

impl PaneAction for Browse {
    fn run(&self, app: &mut App) {
        match self.clone() {
            Self::Commit(id) => review::open_commit(app, id, String::new()),
            Self::CommitAt(id, path) => review::open_commit(app, id, path),
            Self::Name(name) => {
                app.look_up(Query::Name(name.clone()), move |app, hits| show_hits(app, &name, hits))
            }
            Self::Folder(folder, UiCommand::Blame(_)) => files(app, &folder, UiCommand::Blame),
            Self::Folder(folder, UiCommand::Edit(_)) => files(app, &folder, UiCommand::Edit),
            Self::Folder(folder, _) => files(app, &folder, UiCommand::View),
        }
    }
}

pub(super) fn files(app: &mut App, folder: &str, on_file: OnFile) {
    let folder = folder.trim_start_matches('@').trim_start_matches("./").trim_end_matches('/').to_owned();
    app.look_up(Query::Files, move |app, answer| {
        if let Answer::Files(all) = answer {
            show_files(app, &all, &folder, on_file);
        }
    });
}

/// One folder's entries. Typing picks from every file under it.
pub(super) fn show_files(app: &mut App, all: &[String], folder: &str, on_file: OnFile) {
    let prefix = if ["", "."].contains(&folder) { String::new() } else { format!("{folder}/") };
    let inside: Vec<&str> = all.iter().filter_map(|path| path.strip_prefix(&prefix)).collect();
    if inside.is_empty() && !prefix.is_empty() {
        return app.complain(&format!("There is no folder {folder} with files that git does not ignore."));
    }
    let mut folders: BTreeMap<&str, usize> = BTreeMap::new();
    for (name, _) in inside.iter().filter_map(|path| path.split_once('/')) {
        *folders.entry(name).or_default() += 1;
    }
    let open = |path: &str| on_file(format!("{prefix}{path}"));
    let subfolders = folders.into_iter().map(|(name, count)| {
        let action = Browse::Folder(format!("{prefix}{name}"), on_file(String::new()));
        choice(format!("{name}/"), text::count(count, "file"), action)
    });
    let own = inside.iter().filter(|path| !path.contains('/')).map(|name| choice(*name, "", open(name)));
    let title = if prefix.is_empty() { "Files" } else { &prefix };
    let mut picker = Picker::new(title, subfolders.chain(own)).if_empty("This folder has none yet.");
    if all.len() >= walk::MAX_FILES {
        picker.intro = "This repo has more files than are listed. /view opens any.";
    }
    app.push(
        picker.searching(inside.iter().map(|path| choice(*path, "", open(path))).collect()).for_browsing(),
    );
}

/// Runs `then` with `given`, or asks for it first.
fn with_words(app: &mut App, given: String, label: &str, then: fn(&mut App, String)) {
    if !given.is_empty() {
        return then(app, given);
    }
    let field = Field::new(label, move |app, wanted| {
        app.close_field();
        then(app, wanted.to_owned());
    });
    app.composer.open_field(field, "", app.now);
}

pub(super) fn search(app: &mut App, wanted: String) {
    with_words(app, wanted, "Search the repo for", |app, wanted| {
        app.look_up(Query::Search(wanted.clone()), move |app, hits| show_hits(app, &wanted, hits));
    });
}

pub(super) fn show_hits(app: &mut App, wanted: &str, answer: Answer) {
    let Answer::Hits { hits, is_cut } = answer else { return };
    let has_definition = hits.iter().any(|hit| hit.is_definition);
    let row = |hit: &SearchHit| {
        let place = format!("{}:{}", hit.path, hit.line);
        let group = match (has_definition, hit.is_definition) {
            (false, _) => "",
            (true, true) => "Definition",
            (true, false) => "Uses",
        };
        choice(&place, "", UiCommand::View(place.clone())).above(&hit.text).under(group)
    };
    let mut choices: Vec<_> = hits.iter().map(row).collect();
    if let said @ 1.. = app.session.transcript.matches(wanted).len() {
        let find = UiCommand::Find(wanted.to_owned());
        choices.push(choice(text::count(said, "place"), "", find).under("In this chat"));
    }
    let count = format!("{}{}", hits.len(), if is_cut { " or more" } else { "" });
    let title = format!("{}: {count}", text::headline(wanted, 24));
    app.push(Picker::new(&title, choices).if_empty("No file has it.").for_browsing());
}

/// In the pane in front, if that can be searched, and else in the transcript.
pub(super) fn find(app: &mut App, wanted: String) {
    with_words(app, wanted, "Find", |app, wanted| match app.front().find(&wanted) {
        Some(action) => action.run(app),
        None => find_in_transcript(app, &wanted),
    });
}

fn find_in_transcript(app: &mut App, wanted: &str) {
    let found = app.session.transcript.matches(wanted);
    let title = format!("{}: {} in this chat", text::headline(wanted, 20), found.len());
    let choices = found.into_iter().map(|found| choice(found.excerpt, "", found.reveal).above(found.source));
    app.show(Picker::new(&title, choices).if_empty("/search looks in the repo's files.").taking_any_word());
}

pub(super) fn history(app: &mut App, path: String) {
    let path = path.trim_start_matches('@').to_owned();
    app.look_up(Query::History(path.clone()), move |app, answer| show_history(app, &path, answer));
}

pub(super) fn show_history(app: &mut App, path: &str, answer: Answer) {
    let Answer::History(entries) = answer else { return };
    let row = |entry: &log::LogEntry| {
        choice(&entry.subject, "", Browse::CommitAt(entry.id.clone(), path.to_owned())).above(entry.byline())
    };
    let title = if path.is_empty() { "History".to_owned() } else { format!("History of {path}") };
    let mut picker = Picker::new(&title, entries.iter().map(row)).if_empty("There are no commits here.");
    if entries.len() >= log::MAX_ENTRIES {
        picker.intro = "Only the newest are listed.";
    }
    app.push(picker.for_browsing());
}
