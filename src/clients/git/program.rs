//! Running the `git` program.

use super::credential::Helper;
use super::errors::explain;
pub(crate) use super::errors::{GitError, GitErrorKind};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::clients::github::GitHub;
use crate::system::process::{self, Deadline, End, Launcher};
use secrecy::SecretString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A hook may run the project's tests in silence.
const QUIET_DEADLINE: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: usize = 2 * crate::types::content::MAX_FILE_BYTES as usize;
const OPTIONS: &[&str] = &[
    // proot's --link2symlink turns git's usual link() into symlinks that break outside it.
    "core.createObject=rename",
    // A transfer that stalls for 30 s ends.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
    // Without a name and an address that the user set, git would make some up.
    "user.useConfigOnly=true",
];

pub(crate) fn program() -> Result<PathBuf> {
    process::find("git")
        .ok_or_else(|| Error::failed("git is not on PATH.").hint("In Termux: `pkg install git`."))
}

pub(super) fn command(launcher: Launcher<'_>, folder: &Path) -> Result<tokio::process::Command> {
    let mut command = launcher.command(&program()?, folder);
    command.args(OPTIONS.iter().flat_map(|option| ["-c", option]));
    // Messages stay English for `explain`; hooks keep the user's character set.
    command.envs([("LANGUAGE", "en"), ("LC_MESSAGES", "C"), ("GIT_EDITOR", "true")]).env_remove("LC_ALL");
    Ok(command)
}

#[derive(Clone, Copy)]
pub(crate) struct Git<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) launcher: Launcher<'a>,
    pub(crate) dirs: &'a Dirs,
    pub(crate) github: &'a GitHub,
    /// An index to use in place of the user's.
    pub(crate) index: Option<&'a Path>,
    /// What its entries in the reflog start with.
    pub(crate) reflog_action: Option<&'a str>,
    pub(crate) runs_hooks: bool,
}

/// How `git ls-files -v` marks a file that is skipped or assumed unchanged.
pub(crate) const UNWATCHED_MARKS: [char; 3] = ['S', 's', 'h'];

/// A pathspec for just this path, whatever wildcards or magic its name holds.
pub(crate) fn literal(path: impl AsRef<str>) -> String {
    format!(":(literal){}", path.as_ref())
}

impl Git<'_> {
    /// For the step that puts the repo back in order, which Stop must not cut short.
    pub(crate) fn unstoppable(self) -> Self {
        static NEVER: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
        Self { launcher: Launcher { cancel: &NEVER, ..self.launcher }, ..self }
    }

    pub(crate) fn without_hooks(self) -> Self {
        Self { runs_hooks: false, ..self }
    }

    /// Returns standard output, trimmed.
    pub(crate) async fn run(&self, args: &[&str]) -> Result<String, GitError> {
        self.feed(args, b"").await.map(trimmed)
    }

    pub(crate) async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        self.execute(&[], args, input).await
    }

    /// Runs a command that takes `--pathspec-from-file` on exactly these paths, however many or odd.
    pub(crate) async fn on_paths(&self, args: &[&str], paths: &[impl AsRef<str>]) -> Result<(), GitError> {
        if paths.is_empty() {
            return Ok(());
        }
        let input: String = paths.iter().map(|path| literal(path) + "\0").collect();
        let args = [args, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat();
        self.feed(&args, input.as_bytes()).await.map(drop)
    }

    /// Runs a command that talks to `url`: with thumb's token if there is one and `url` is GitHub's,
    /// else with the user's own credentials, then with the token of `gh`, and last with one that
    /// the user gives on the spot.
    pub(crate) async fn remote(&self, url: &str, args: &[&str]) -> Result<String, GitError> {
        if !self.github.serves(url) {
            return self.run(args).await;
        }
        if let Some(token) = self.github.token(self.launcher).await? {
            return self.with_token(token, args).await;
        }
        let outcome = self.run(args).await;
        if !outcome.as_ref().is_err_and(|failed| failed.kind == GitErrorKind::Authentication) {
            return outcome;
        }
        let token = match self.github.gh_token(self.launcher).await {
            Some(token) => Some(token),
            None => self.github.ask_for_token(self.launcher).await?,
        };
        match token {
            Some(token) => self.with_token(token, args).await,
            None => outcome,
        }
    }

    /// Asks `url` where a ref, given by its whole name, stands now.
    pub(crate) async fn remote_tip(&self, url: &str, reference: &str) -> Result<Option<String>> {
        let listing = self.remote(url, &["ls-remote", "--", url, reference]).await?;
        let ending = format!("\t{reference}");
        Ok(listing.lines().find_map(|line| line.strip_suffix(&ending)).map(str::to_owned))
    }

    async fn with_token(&self, token: SecretString, args: &[&str]) -> Result<String, GitError> {
        let helper = Helper::start(self.dirs, &self.github.web, token)?;
        let options = helper.git_options();
        tokio::select! {
            outcome = self.execute(&options, args, b"") => outcome.map(trimmed),
            never = helper.serve() => match never {},
        }
    }

    /// Input is whole before git starts. Otherwise a kill could leave git an empty list of paths, which it
    /// reads as all of them.
    fn as_stdin(&self, input: &[u8]) -> Result<Stdio> {
        let write = || -> std::io::Result<_> {
            // So much always fits in a pipe.
            if input.len() <= libc::PIPE_BUF {
                let (reader, mut writer) = std::io::pipe()?;
                writer.write_all(input)?;
                return Ok(reader.into());
            }
            let mut file = tempfile::tempfile_in(&self.dirs.data)?;
            file.write_all(input)?;
            file.rewind()?;
            Ok(file.into())
        };
        write().map_err(|error| Error::io("write in", &self.dirs.data, &error))
    }

    async fn execute(&self, options: &[String], args: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        let mut command = command(self.launcher, self.folder)?;
        if !self.runs_hooks {
            command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        }
        command.args(options).args(args);
        command.envs(self.index.map(|index| ("GIT_INDEX_FILE", index)));
        command.envs(self.reflog_action.map(|action| ("GIT_REFLOG_ACTION", action)));
        if !input.is_empty() {
            command.stdin(self.as_stdin(input)?);
        }
        let deadline = Deadline::Quiet(QUIET_DEADLINE);
        let (mut finished, stdout) = self.launcher.run_split(command, deadline, MAX_OUTPUT_BYTES).await?;
        finished.group.release();
        let name = args.first().copied().unwrap_or_default();
        let failed = |kind, why: &str| GitError { kind, error: Error::failed(format!("git {name} {why}.")) };
        match finished.end {
            End::Exited(0) => {
                stdout.into_bytes().ok_or_else(|| failed(GitErrorKind::Other, "printed too much"))
            }
            End::Exited(_) => Err(explain(name, &format!("{}\n{}", stdout.text(), finished.output.text()))),
            End::Cancelled => Err(Error::cancelled().into()),
            End::TimedOut => Err(failed(GitErrorKind::Network, "was silent for ten minutes")),
            End::Signalled(signal) => {
                Err(failed(GitErrorKind::Network, &format!("was killed by signal {signal}")))
            }
        }
    }
}

fn trimmed(output: Vec<u8>) -> String {
    String::from_utf8_lossy(&output).trim().to_owned()
}
