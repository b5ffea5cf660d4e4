//! From what the user typed as REPO to a folder, cloning it on first use.

use super::errors::GitError;
use super::program::Git;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::github::GitHub;
use std::fs::File;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

#[derive(Debug, PartialEq)]
pub(crate) enum RepoSource {
    Folder(PathBuf),
    Remote { url: String, folder: PathBuf },
}

impl RepoSource {
    pub(crate) fn parse(given: &str, clone_dir: &Path, dirs: &Dirs, github: &GitHub) -> Result<Self> {
        let given = given.trim();
        let path = dirs.expand(given);
        if path.is_dir() || given.starts_with(['.', '/', '~']) {
            return Ok(Self::Folder(path));
        }
        let invalid = || {
            Error::usage("That is not a folder, an owner/name or a git URL.")
                .hint("Write it as ./notes, octocat/notes or https://…")
        };
        let (url, host, name) = match reqwest::Url::parse(given) {
            Ok(url)
                if url.password().is_some()
                    || (url.scheme().starts_with("http") && !url.username().is_empty()) =>
            {
                return Err(Error::usage(
                    "That URL holds a user name or token, which git would save in the clone.",
                )
                .hint("Leave it out, and store the token with `thumb login github`."));
            }
            Ok(_) if github.serves(given) => {
                let name = github.repo_name(given).ok_or_else(invalid)?;
                (github.clone_url(&name), None, name)
            }
            Ok(url) if ["http", "https", "ssh", "git", "file"].contains(&url.scheme()) => {
                (given.to_owned(), Some(url.host_str().unwrap_or("local").to_owned()), url.path().to_owned())
            }
            _ => match given.split_once(':') {
                Some((login, path)) if !path.starts_with(':') => {
                    (given.to_owned(), login.rsplit('@').next().map(str::to_owned), path.to_owned())
                }
                None if given.trim_end_matches('/').matches('/').count() == 1 => {
                    let name = given.trim_end_matches('/').trim_end_matches(".git");
                    (github.clone_url(name), None, name.to_owned())
                }
                _ => return Err(invalid()),
            },
        };
        let name = name.trim_matches('/').trim_end_matches(".git");
        let host =
            host.filter(|host| Some(host.as_str()) != github.web.host_str() || given.starts_with("http"));
        let parts: Vec<&str> = host.as_deref().into_iter().chain(name.split('/')).collect();
        let is_plain = |part: &&str| {
            !matches!(*part, "" | "." | "..")
                && !part.starts_with('-')
                && !part.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        if !parts.iter().all(is_plain) || given.starts_with('-') {
            return Err(invalid());
        }
        Ok(Self::Remote { url, folder: clone_dir.join(parts.join("/")) })
    }
}

/// A folder beside `folder` to clone into, locked while the file is open. Removes those that a kill left.
fn staging_folder(folder: &Path) -> Result<(TempDir, File)> {
    const PREFIX: &str = ".thumb-clone-";
    let parent = folder.parent().unwrap_or(folder);
    let failed = |error| Error::io("create a folder in", parent, &error);
    std::fs::create_dir_all(parent).map_err(failed)?;
    // Shared storage has no locks. There, what a kill left stays.
    let _sweeping = files::lock(parent);
    for entry in parent.read_dir().map_err(failed)?.flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && File::open(&path).is_ok_and(|file| files::try_lock(&file, &path).unwrap_or(false))
        {
            let _ = std::fs::remove_dir_all(path);
        }
    }
    let staging = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent).map_err(failed)?;
    let lock = File::open(staging.path()).map_err(failed)?;
    let _ = files::try_lock(&lock, staging.path());
    Ok((staging, lock))
}

/// Clones beside `folder` and renames, so a clone that was cut off never passes for a whole one.
/// With `saves_data`, the contents of old files are fetched only when they are needed.
pub(crate) async fn clone(git: Git<'_>, url: &str, folder: &Path, saves_data: bool) -> Result<(), GitError> {
    let parent = folder.parent().unwrap_or(folder);
    let (staging, _lock) = staging_folder(folder)?;
    let fresh = staging.path().join("clone");
    let target = fresh.to_string_lossy();
    let mut args = vec!["clone", "--progress", "--no-hardlinks"];
    args.extend(saves_data.then_some("--filter=blob:none"));
    args.extend(["--", url, &target]);
    let cloned = Git { folder: parent, ..git }.remote(url, &args).await;
    let moved = cloned.and_then(|_| match std::fs::rename(&fresh, folder) {
        // Another thumb was quicker, and its clone is as good.
        Err(_) if folder.join(".git").exists() => Ok(()),
        moved => moved.map_err(|error| Error::io("create", folder, &error).into()),
    });
    drop(staging);
    let Err(mut failed) = moved else { return Ok(()) };
    let _ = std::fs::remove_dir(parent);
    let lines = failed.error.message.lines().filter(|line| !line.starts_with("Cloning into"));
    failed.error.message = lines.collect::<Vec<_>>().join("\n");
    Err(failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_repo_has_one_folder() {
        let dirs = crate::base::testing::dirs("/nowhere".as_ref());
        let github = GitHub::at("https://github.com", "https://api.github.com", &dirs).unwrap();
        let parse = |given| RepoSource::parse(given, "/c".as_ref(), &dirs, &github);
        let https = "https://github.com/o/n.git";
        for (given, url, folder) in [
            ("o/n", https, "/c/o/n"),
            ("https://github.com/o/n/pull/3", https, "/c/o/n"),
            ("git@github.com:o/n.git", "git@github.com:o/n.git", "/c/o/n"),
            ("https://example.org/o/n.git", "https://example.org/o/n.git", "/c/example.org/o/n"),
        ] {
            assert_eq!(parse(given).unwrap(), RepoSource::Remote { url: url.into(), folder: folder.into() });
        }
        for given in ["a/b/c", "o/..", "-x/y", "ext::sh -c x", "https://me:token@github.com/o/n"] {
            assert!(parse(given).is_err(), "{given}");
        }
    }
}
