//! The copy that a case runs in: a new repo with one commit and no remote.

use super::cases::Case;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::git::Repo;
use crate::clients::git::program::Git;
use crate::state::memory::TrustedFile;
use crate::types::content::MAX_FILE_BYTES;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A commit here must work with no identity set up, and must not run the user's hooks or ask for their key.
const GIT_SETTINGS: &str = "[user]\nname = thumb eval\nemail = eval@thumb.invalid\n\
    [commit]\ngpgSign = false\n[tag]\ngpgSign = false\n[core]\nhooksPath = .git/hooks\nfsmonitor = false\n";

/// The user's commit as it was at the start, so that every run gets the same one.
pub(super) struct Head {
    root: PathBuf,
    commit: String,
    /// The cases, if they are in the repo, since they hold the checks.
    left_out: Vec<String>,
}

impl Head {
    pub(super) fn if_needed(repo: &Repo, folder: &Path, cases: &[Case]) -> Result<Option<Self>> {
        let Some(case) = cases.iter().find(|case| case.files.is_none()) else { return Ok(None) };
        let head = repo.git()?.map(|git| git.head()).transpose()?;
        let commit = head.and_then(|head| head.commit).ok_or_else(|| {
            let root = repo.root.display();
            Error::usage(format!(
                "The case {} has no files/, and {root} has no commit to start from.",
                case.id
            ))
            .hint("Give it a files/ folder, or name a repo with -C.")
        })?;
        let whole = folder.canonicalize().map_err(|error| Error::io("read", folder, &error))?;
        let paths = cases.iter().flat_map(|case| [&case.folder, &case.check]).chain([&whole]);
        let inside = paths.filter_map(|path| path.strip_prefix(&repo.root).ok());
        let left_out = inside.map(|path| path.to_string_lossy().into_owned()).filter(|path| !path.is_empty());
        Ok(Some(Self { root: repo.root.clone(), commit: commit.to_string(), left_out: left_out.collect() }))
    }
}

pub(super) struct Scratch {
    folder: TempDir,
    pub(super) repo: PathBuf,
    /// For the run's database, outside the repo.
    pub(super) data: PathBuf,
}

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        let failed = |error| {
            Error::io("make a scratch folder in", &std::env::temp_dir(), &error)
                .hint("Point TMPDIR at a folder that has room.")
        };
        let folder = tempfile::Builder::new().prefix("thumb-eval-").tempdir().map_err(failed)?;
        let root = folder.path().canonicalize().map_err(failed)?;
        let scratch = Self { folder, repo: root.join("project"), data: root.join("data") };
        files::create_private_dir(&scratch.repo)?;
        files::create_private_dir(&scratch.data)?;
        Ok(scratch)
    }

    /// Through a private index, and with no history, in which the checks could be read.
    pub(super) async fn copy_head(&self, head: &Head, git: Git<'_>) -> Result<()> {
        let index = self.data.join("index");
        let git = Git { folder: &head.root, index: Some(&index), ..git };
        // A split index would leave its shared half in the user's repo.
        let split = ["-c", "core.splitIndex=false"];
        git.run(&[&split[..], &["read-tree", &head.commit]].concat()).await?;
        let remove = ["rm", "-rqf", "--cached", "--sparse", "--ignore-unmatch"];
        git.on_paths(&[&split[..], &remove].concat(), &head.left_out).await?;
        git.run(&["checkout-index", "--all", &format!("--prefix={}/", self.repo.display())]).await?;
        Ok(())
    }

    pub(super) fn copy_files(&self, from: &Path) -> Result<()> {
        copy_folder(from, &self.repo)
    }

    /// In place of HEAD's, which may hold text that the user has not accepted.
    pub(super) fn replace_memory(&self, memory: &[TrustedFile]) -> Result<()> {
        for file in memory {
            let path = self.repo.join(&file.name);
            if !file.text.is_empty() {
                files::write_atomic(&path, file.text.as_bytes(), Some(0o644))?;
            } else if path.is_symlink() || path.is_file() {
                fs::remove_file(&path).map_err(|error| Error::io("delete", &path, &error))?;
            }
        }
        Ok(())
    }

    /// After any that the case has of its own.
    pub(super) fn add_memory(&self, memory: &[TrustedFile]) -> Result<()> {
        for file in memory.iter().filter(|file| !file.text.is_empty()) {
            let path = self.repo.join(&file.name);
            let is_inside = files::resolve(&path)?.starts_with(&self.repo);
            let own = if is_inside { files::read_optional(&path, MAX_FILE_BYTES)? } else { None };
            let whole = match own {
                Some(own) => format!("{}\n{}", text::decode(&own).exact(&file.name)?, file.text),
                None => file.text.clone(),
            };
            files::write_atomic(&path, whole.as_bytes(), Some(0o644))?;
        }
        Ok(())
    }

    /// With `takes_ignored`, a file that the user's repo tracks in spite of `.gitignore` is tracked here too.
    pub(super) async fn commit(&self, git: Git<'_>, takes_ignored: bool) -> Result<()> {
        git.run(&["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        let config = self.repo.join(".git/config");
        let opened = fs::OpenOptions::new().append(true).open(&config);
        let written = opened.and_then(|mut file| file.write_all(GIT_SETTINGS.as_bytes()));
        written.map_err(|error| Error::io("write", &config, &error))?;
        git.run(&["add", "--all", if takes_ignored { "--force" } else { "--no-force" }]).await?;
        git.run(&["commit", "--quiet", "--allow-empty", "--message=Start"]).await?;
        Ok(())
    }

    pub(super) fn remove(self) -> Result<()> {
        let path = self.folder.path().to_owned();
        self.folder.close().map_err(|error| Error::io("delete", &path, &error).hint("Delete it yourself."))
    }
}

/// A link stays a link. A `.git` is left behind, since it could name a remote or the user's repo.
fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let unreadable = |error| Error::io("read", from, &error);
    for entry in from.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if entry.file_name() == ".git" {
            continue;
        }
        let source = entry.path();
        let target = to.join(entry.file_name());
        let failed = |error| Error::io("copy", &source, &error);
        let kind = entry.file_type().map_err(failed)?;
        if kind.is_dir() {
            fs::create_dir(&target).map_err(failed)?;
            copy_folder(&source, &target)?;
        } else if kind.is_symlink() {
            fs::read_link(&source)
                .and_then(|link| std::os::unix::fs::symlink(link, &target))
                .map_err(failed)?;
        } else {
            // Refuses a FIFO, on which the copy would wait for ever.
            files::open_regular(&source)?;
            fs::copy(&source, &target).map_err(failed)?;
        }
    }
    Ok(())
}
