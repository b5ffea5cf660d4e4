//! Commands that print from files which they do not name, and the form of each that lists those files.
//!
//! The listing is the same program with the same arguments, less those that only shape the output. So
//! whatever selects files, in the command or in the user's settings, selects the same ones in both.

use super::arguments::{self, Argument, Role};
use super::programs::{Program, Sweeper};
use super::shell::Word;
use std::path::PathBuf;

/// With one of these a search prints no line of a file.
const NAMES_ONLY: &[&str] = &["l", "L", "c", "q", "files-with-matches", "count"];
/// With one of these git prints lines of files.
const PATCH: &[&str] = &["p", "patch", "U", "unified", "word-diff", "check"];
/// These take the place of the patch that `git show` and `git diff` print by default.
const SUMMARY: &[&str] =
    &["s", "no-patch", "quiet", "stat", "numstat", "shortstat", "summary", "name-only", "name-status"];
/// Without these, git lists the same files or more.
const LAYOUT: &[&str] = &["oneline", "pretty", "format", "color", "graph", "w", "b", "ignore-all-space"];
/// Each stands for many refs, and a ref can point at a blob.
const REF_SETS: &[&str] = &["all", "branches", "tags", "remotes"];

/// One part of a read-only command. Its strings are shell source.
#[derive(Debug)]
pub(crate) struct Sweep {
    pub(crate) sweeper: Sweeper,
    /// Each folder that it may run in.
    pub(crate) folders: Vec<PathBuf>,
    /// The part as it was written.
    pub(crate) original: String,
    /// The form that lists the files, unless it prints no lines of any.
    pub(crate) listing: Option<String>,
    /// Operands that git may read as objects. Only a commit gives its files their whole paths.
    pub(crate) revisions: Vec<String>,
}

impl Sweep {
    /// `None` if there is no telling which files it would print.
    pub(super) fn plan(
        program: &Program,
        sweeper: Sweeper,
        words: &[Word],
        folders: &[PathBuf],
    ) -> Option<Self> {
        let arguments = arguments::parse(program, words)?;
        let commits_of_files = commits_of_files(&arguments).filter(|_| sweeper == Sweeper::GitShow);
        let listing = match sweeper {
            _ if commits_of_files.is_some() => None,
            Sweeper::Grep | Sweeper::Ripgrep | Sweeper::GitGrep => search_listing(sweeper, &arguments),
            Sweeper::GitLog | Sweeper::GitShow | Sweeper::GitDiff => diff_listing(sweeper, &arguments),
        };
        let revisions = match sweeper {
            _ if commits_of_files.is_some() => commits_of_files?,
            Sweeper::Grep | Sweeper::Ripgrep => Vec::new(),
            // `git show` prints a blob whatever its flags say.
            _ if listing.is_none() && sweeper != Sweeper::GitShow => Vec::new(),
            _ => revisions(sweeper, &arguments)?,
        };
        let written: Vec<String> = words.iter().map(Word::source).collect();
        Some(Self {
            sweeper,
            folders: folders.to_vec(),
            original: format!("{} {}", program.name, written.join(" ")),
            listing: listing.map(|arguments| format!("{} {}", program.name, arguments.join(" "))),
            revisions,
        })
    }
}

fn has(arguments: &[Argument], flags: &[&str]) -> bool {
    arguments.iter().any(|argument| argument.is_any(flags))
}

/// If every argument is `REV:path`, each REV. The paths are then named whole, provided that those are commits.
fn commits_of_files(arguments: &[Argument]) -> Option<Vec<String>> {
    let commit = |argument: &Argument| {
        let [commit, path] = argument.source.split("':'").collect::<Vec<_>>()[..] else { return None };
        let is_plain = path.replace('\'', "").split('/').all(|part| !["", ".", ".."].contains(&part));
        let is_file =
            argument.role == Role::Operand && !argument.may_multiply && !commit.is_empty() && is_plain;
        is_file.then(|| commit.to_owned())
    };
    arguments.iter().map(commit).collect::<Option<Vec<_>>>().filter(|commits| !commits.is_empty())
}

fn search_listing(sweeper: Sweeper, arguments: &[Argument]) -> Option<Vec<&str>> {
    // Under POSIXLY_CORRECT, a flag after the pattern is a file's name.
    let mut leading = arguments.iter().take_while(|argument| argument.role != Role::Operand);
    if leading.any(|flag| flag.is_any(NAMES_ONLY))
        || (sweeper == Sweeper::Grep && !has(arguments, &["r", "recursive"]))
    {
        return None;
    }
    let mut listing: Vec<&str> = Vec::new();
    if sweeper == Sweeper::Ripgrep {
        // The last flag wins, over the command's own and over ripgrep's config file.
        listing.extend(arguments.iter().map(|argument| argument.source.as_str()));
        let end = arguments.iter().position(|argument| argument.role == Role::Separator);
        listing.insert(end.unwrap_or(arguments.len()), "-l --null --color=never");
    } else {
        let kept = arguments.iter().filter(|argument| !argument.is_any(&["color"]));
        listing.push(if sweeper == Sweeper::Grep { "-l --null" } else { "-l -z --no-color" });
        listing.extend(kept.map(|argument| argument.source.as_str()));
    }
    Some(listing)
}

fn diff_listing(sweeper: Sweeper, arguments: &[Argument]) -> Option<Vec<&str>> {
    if !has(arguments, PATCH) && (sweeper == Sweeper::GitLog || has(arguments, SUMMARY)) {
        return None;
    }
    // `--raw` is `--name-status` with the modes, which tell a submodule from a file.
    let mut listing = vec!["--raw -z --no-color"];
    if sweeper != Sweeper::GitDiff {
        listing.push("--format= --no-show-signature");
    }
    if has(arguments, &["graph"]) {
        // Both come with `--graph`, and change which commits `-n` and `--skip` count.
        listing.push("--topo-order --parents");
    }
    let is_dropped = |argument: &Argument| {
        [PATCH, SUMMARY, LAYOUT].iter().any(|flags| argument.is_any(flags))
            // `git diff` prints a conflict whatever the filter says.
            || (sweeper == Sweeper::GitDiff && argument.is_any(&["diff-filter"]))
    };
    let kept = arguments.iter().filter(|argument| !is_dropped(argument));
    listing.extend(kept.map(|argument| argument.source.as_str()));
    Some(listing)
}

/// `None` if git may be given objects that these do not name.
fn revisions(sweeper: Sweeper, arguments: &[Argument]) -> Option<Vec<String>> {
    let (mut operands, flags): (Vec<&Argument>, Vec<&Argument>) =
        arguments.iter().partition(|argument| argument.role == Role::Operand);
    if flags.iter().any(|flag| flag.may_multiply) {
        return None;
    }
    match sweeper {
        // It passes over whatever is not a commit.
        Sweeper::GitLog => return Some(Vec::new()),
        Sweeper::GitGrep if !has(arguments, &["e"]) && !operands.is_empty() => {
            let pattern = operands.remove(0);
            if pattern.may_multiply {
                return None;
            }
        }
        _ if has(arguments, REF_SETS) => return None,
        _ => {}
    }
    let sources = operands.into_iter().map(|operand| operand.source.clone());
    Some(sources.filter(|source| !source.starts_with('-')).collect())
}
