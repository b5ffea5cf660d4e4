//! Finding out, before a read-only command runs, whether it would print from an excluded file.

use super::scope::Scope;
use super::shell;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::state::policy::programs::Sweeper;
use crate::state::policy::sweep::Sweep;
use crate::state::policy::{listing, read_only};
use crate::system::process::{Deadline, End, Launcher};
use crate::types::log::Log;
use crate::types::permission::Risk;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// For all the listings of one command.
const DEADLINE: Duration = Duration::from_secs(20);
const MAX_LISTING_BYTES: usize = 8 << 20;
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// Why a command that only looks has to ask.
#[derive(Debug)]
pub(super) enum Concern {
    Prints(Vec<String>),
    NotACommit,
    SubmoduleDiff,
    Passthru,
    TooSlow,
    TooLong,
    Unreadable,
    NotStarted(Error),
}

impl Concern {
    pub(super) fn warning(&self) -> String {
        let why = match self {
            Self::Prints(names) => {
                let names = text::some_of(names, 3);
                return format!("This would print from {names}, which `exclude` keeps from the model.");
            }
            Self::NotACommit => "it names a git object that is not a commit",
            Self::SubmoduleDiff => "`diff.submodule` makes it show the files of a submodule",
            Self::Passthru => "ripgrep's config file has `--passthru`, or cannot be read",
            Self::TooSlow => "listing its files took too long",
            Self::TooLong => "it covers too many files to list",
            Self::Unreadable => "its files could not be listed",
            Self::NotStarted(error) => error.message.trim_end_matches('.'),
        };
        format!("This may print from a file that `exclude` keeps from the model: {why}.")
    }
}

/// `None` if no sweep would print from an excluded file, or the mode would run it anyway. Fails in every mode if a
/// deny rule covers the file. It takes no longer than the command may.
pub(super) async fn concern(
    sweeps: &[Sweep],
    timeout: Duration,
    scope: Scope<'_>,
) -> Result<Option<Concern>> {
    let could_ask = Log(scope.events).mode().asks_about(Risk::Act);
    // Where it would run either way, a dry run would only double the wait.
    if scope.by_user || !(could_ask || scope.repo.denies_any()) {
        return Ok(None);
    }
    let expires = Instant::now() + timeout.min(DEADLINE);
    let mut first = None;
    for sweep in sweeps {
        // Nothing runs in a folder that `cd` cannot enter.
        for folder in sweep.folders.iter().filter(|folder| folder.is_dir()) {
            let checked = DryRun { sweep, folder, expires, scope }.check().await;
            scope.check_cancelled()?;
            if let Err(Concern::Prints(names)) = &checked
                && let Some(name) = names.iter().find(|name| scope.repo.is_denied(name))
            {
                return Err(Error::failed(format!("Refused: a deny rule keeps {name} from the model."))
                    .hint("This would print from it. Name other paths, or use search or the git tool."));
            }
            first = first.or(checked.err());
            if first.is_some() && !scope.repo.denies_any() {
                return Ok(first);
            }
        }
    }
    Ok(first.filter(|_| could_ask))
}

/// For a command that does more than look: fails if a search or a diff in it would print from a denied file.
pub(super) async fn check_denied(
    invocations: &[Vec<String>],
    timeout: Duration,
    scope: Scope<'_>,
) -> Result<()> {
    if !scope.repo.denies_any() {
        return Ok(());
    }
    let mut moves = String::new();
    let mut sweeps = Vec::new();
    for words in invocations {
        let quoted = naming_files(words).map(|word| text::shell_quoted(&word));
        let arguments = quoted.skip(1).collect::<Vec<_>>().join(" ");
        let source = format!("{moves}{} {arguments}", words[0]);
        if words[0] == "cd" {
            moves = source + " && ";
        } else {
            sweeps.extend(read_only::prove(&source, scope.repo).into_iter().flatten());
        }
    }
    concern(&sweeps, timeout, scope).await.map(drop)
}

/// Without the flag that keeps a search from naming its files, for which no listing is made.
fn naming_files(words: &[String]) -> impl Iterator<Item = String> {
    let letter = if words[0] == "rg" { 'I' } else { 'h' };
    let is_letters =
        |word: &str| word.strip_prefix('-').is_some_and(|rest| rest.chars().all(char::is_alphabetic));
    let words =
        words.iter().map(move |word| if is_letters(word) { word.replace(letter, "") } else { word.clone() });
    words.filter(|word| word != "-" && word != "--no-filename")
}

struct DryRun<'a> {
    sweep: &'a Sweep,
    folder: &'a Path,
    expires: Instant,
    scope: Scope<'a>,
}

impl DryRun<'_> {
    async fn check(&self) -> Result<(), Concern> {
        self.check_revisions().await?;
        let Some(source) = &self.sweep.listing else { return Ok(()) };
        let sweeper = self.sweep.sweeper;
        if sweeper == Sweeper::Ripgrep {
            self.check_ripgrep_config()?;
        }
        let (code, output) = self.run(source).await?;
        let is_whole = match sweeper {
            // 1 is no match. 2 after some names is a missing or unreadable file, which the search passed over.
            Sweeper::Grep | Sweeper::Ripgrep => code <= 1 || (code == 2 && !output.is_empty()),
            Sweeper::GitGrep => code <= 1,
            Sweeper::GitLog | Sweeper::GitShow | Sweeper::GitDiff => code == 0,
        };
        if !is_whole {
            return self.check_prints_nothing().await;
        }
        let mut excluded = match sweeper {
            Sweeper::Grep | Sweeper::Ripgrep => self.excluded_on_disk(&output)?,
            Sweeper::GitGrep => self.excluded_in_revisions(&output)?,
            Sweeper::GitLog | Sweeper::GitShow | Sweeper::GitDiff => self.excluded_in_diffs(&output).await?,
        };
        excluded.sort();
        excluded.dedup();
        if excluded.is_empty() { Ok(()) } else { Err(Concern::Prints(excluded)) }
    }

    /// The exit code and standard output of `source`.
    async fn run(&self, source: &str) -> Result<(i32, Vec<u8>), Concern> {
        let launcher = Launcher { progress: &drop, ..self.scope.launcher };
        let command = shell::command(source, self.folder, launcher);
        let deadline = Deadline::Total(self.expires.saturating_duration_since(Instant::now()));
        let (mut finished, output) =
            launcher.run_split(command, deadline, MAX_LISTING_BYTES).await.map_err(Concern::NotStarted)?;
        finished.group.kill();
        match finished.end {
            End::Exited(code @ 0..=129) => Ok((code, output.into_bytes().ok_or(Concern::TooLong)?)),
            End::TimedOut => Err(Concern::TooSlow),
            End::Exited(_) | End::Signalled(_) | End::Cancelled => Err(Concern::Unreadable),
        }
    }

    /// A listing fails on a bad pattern or revision, but also in a grep that lacks `--null`. In the
    /// first case the command fails as well, and a card would cost a tap for an error message.
    async fn check_prints_nothing(&self) -> Result<(), Concern> {
        let (code, output) = self.run(&self.sweep.original).await?;
        if code != 0 && output.is_empty() { Ok(()) } else { Err(Concern::Unreadable) }
    }

    /// A blob has no name, and the names in a tree lack the folders above it.
    async fn check_revisions(&self) -> Result<(), Concern> {
        if self.sweep.revisions.is_empty() {
            return Ok(());
        }
        let (code, ids) =
            self.run(&format!("git rev-parse --revs-only {}", self.sweep.revisions.join(" "))).await?;
        if code != 0 {
            return self.check_prints_nothing().await;
        }
        let mut commits = String::new();
        for id in String::from_utf8_lossy(&ids).lines().map(|id| id.trim_start_matches('^')) {
            if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                return Err(Concern::Unreadable);
            }
            commits += &format!(" '{id}^{{commit}}'");
        }
        let are_commits = commits.is_empty() || self.run(&format!("git rev-parse{commits}")).await?.0 == 0;
        if are_commits { Ok(()) } else { Err(Concern::NotACommit) }
    }

    /// `--passthru` prints the files that do not match, too, and `-l` does not list those.
    fn check_ripgrep_config(&self) -> Result<(), Concern> {
        let Some(path) = std::env::var_os("RIPGREP_CONFIG_PATH").filter(|path| !path.is_empty()) else {
            return Ok(());
        };
        let config =
            files::read_optional(&self.folder.join(path), MAX_CONFIG_BYTES).map_err(|_| Concern::Passthru)?;
        let config = config.unwrap_or_default();
        let has_passthru =
            String::from_utf8_lossy(&config).lines().any(|line| line.trim().starts_with("--passthr"));
        if has_passthru { Err(Concern::Passthru) } else { Ok(()) }
    }

    fn excluded_on_disk(&self, output: &[u8]) -> Result<Vec<String>, Concern> {
        let repo = self.scope.repo;
        let mut excluded = Vec::new();
        for name in listing::names(output).ok_or(Concern::Unreadable)? {
            let path = self.folder.join(OsStr::from_bytes(name));
            // A name that is no file was dressed up by some setting, and says nothing.
            let found = repo.locate(&path).ok().filter(|found| found.absolute.exists());
            let found = found.ok_or(Concern::Unreadable)?;
            if repo.holds_credentials(&found.absolute) {
                excluded.push(found.name);
            } else {
                excluded.extend(repo.excluded_name(&path, &found));
            }
        }
        Ok(excluded)
    }

    /// `git grep` writes `REV:path`, and either part may hold a colon of its own.
    fn excluded_in_revisions(&self, output: &[u8]) -> Result<Vec<String>, Concern> {
        let excluded = |name: &[u8]| {
            let name = String::from_utf8_lossy(name);
            let mut paths = name.match_indices(':').map(|(colon, _)| &name[colon + 1..]).chain([&*name]);
            paths.find(|path| self.scope.repo.is_excluded(path)).map(str::to_owned)
        };
        Ok(listing::names(output).ok_or(Concern::Unreadable)?.into_iter().filter_map(excluded).collect())
    }

    async fn excluded_in_diffs(&self, output: &[u8]) -> Result<Vec<String>, Concern> {
        let mut changed = listing::changed(output).ok_or(Concern::Unreadable)?;
        if changed.has_submodule {
            let (code, format) = self.run("git config --get diff.submodule").await?;
            if code > 1 || !matches!(format.trim_ascii(), b"" | b"short" | b"log") {
                return Err(Concern::SubmoduleDiff);
            }
        }
        // A long history names the same few files over and over.
        changed.paths.sort_unstable();
        changed.paths.dedup();
        let names = changed.paths.into_iter().map(|path| String::from_utf8_lossy(path).into_owned());
        Ok(names.filter(|name| self.scope.repo.is_excluded(name)).collect())
    }
}
