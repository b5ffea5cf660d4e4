//! Reading through the `git` program, by the outputs that it keeps stable for scripts.

use super::queries::Queries;
use super::source::{Attributes, Difference, Move, Source, Staged};
use crate::base::error::{Error, Result};
use crate::clients::git::object::{self, ObjectId, TreeEntry};
use crate::clients::git::program::{UNWATCHED_MARKS, literal};
use crate::clients::git::status::{DirtyFile, FileState};
use crate::types::content::Version;
use std::path::PathBuf;
use std::rc::Rc;

pub(super) struct Plumbing(pub(super) Queries);

fn malformed(command: &str) -> Error {
    Error::failed(format!("thumb cannot read what git {command} printed."))
        .hint("Check the repo with `git fsck`.")
}

/// `None` for the mode by which git says that there is no file.
fn version(mode: &str, id: &str) -> Option<Version> {
    let mode = u32::from_str_radix(mode, 8).ok().filter(|mode| *mode != 0)?;
    Some(Version { id: id.to_owned(), mode })
}

impl Plumbing {
    fn entries(&self, root: ObjectId, folder: &str) -> Result<Vec<TreeEntry>> {
        let Some(tree) = self.0.object(&format!("{root}:{folder}"))?.filter(|object| object.is_tree) else {
            return Ok(Vec::new());
        };
        let entries = tree.bytes.and_then(|raw| object::parse_tree(&raw, root.as_bytes().len()));
        entries.ok_or_else(|| malformed("cat-file"))
    }

    fn text(&self, args: &[&str]) -> Result<Rc<str>> {
        Ok(self.0.answer(args)?.unwrap_or_default())
    }

    fn line(&self, args: &[&str]) -> Result<Option<String>> {
        Ok(self.0.answer(args)?.map(|line| line.trim_end_matches('\n').to_owned()))
    }

    /// The worktree's own git folder, and the one that all worktrees share.
    pub(super) fn folders(&self) -> Result<(PathBuf, PathBuf)> {
        let listing = self.text(&["rev-parse", "--absolute-git-dir", "--git-common-dir"])?;
        let (own, common) = listing.trim_end().split_once('\n').ok_or_else(|| malformed("rev-parse"))?;
        Ok((own.into(), self.0.root.join(common)))
    }

    fn status_with(&self, lists_ignored: bool, more: &[&str]) -> Result<Vec<DirtyFile>> {
        let ignored = if lists_ignored { "--ignored=matching" } else { "--ignored=no" };
        let args = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", ignored];
        let listing = self.0.fresh(&[&args, more].concat())?.ok_or_else(|| malformed("status"))?;
        let mut files = Vec::new();
        for record in listing.split_terminator('\0').filter(|record| !record.starts_with('#')) {
            files.extend(parse_status(record).ok_or_else(|| malformed("status"))?);
        }
        Ok(files)
    }

    /// A file that git lists twice comes once, as deleted.
    pub(super) fn status_of(&self, paths: &[&str]) -> Result<Vec<DirtyFile>> {
        let paths: Vec<String> = paths.iter().map(literal).collect();
        let args: Vec<&str> = ["--"].into_iter().chain(paths.iter().map(String::as_str)).collect();
        let mut files = self.status_with(true, &args)?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }

    /// Like the user's own `git status`, it notes in the index which files have only new times.
    pub(super) fn refreshing_status(&self, lists_ignored: bool) -> Result<Vec<DirtyFile>> {
        Self(self.0.refreshing()).status(lists_ignored)
    }

    /// Each key, with its section and name in lower case, and its value.
    fn config(&self) -> Result<Vec<(String, String)>> {
        let listing = self.text(&["config", "-z", "--list"])?;
        let entries =
            listing.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }
}

impl Source for Plumbing {
    fn settings(&self, key: &str) -> Result<Vec<String>> {
        let (section, name) = key.rsplit_once('.').unwrap_or_default();
        let key = format!("{section}.{}", name.to_ascii_lowercase());
        Ok(self.config()?.into_iter().filter(|(own, _)| *own == key).map(|(_, value)| value).collect())
    }

    fn remotes(&self) -> Result<Vec<String>> {
        let name = |key: &str| Some(key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned());
        let mut names: Vec<String> = self.config()?.iter().filter_map(|(key, _)| name(key)).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    fn remote_url(&self, remote: &str, is_for_push: bool) -> Result<Option<String>> {
        if !self.remotes()?.iter().any(|known| known == remote) {
            return Ok(None);
        }
        self.line(&["remote", "get-url", if is_for_push { "--push" } else { "--no-push" }, "--", remote])
    }

    fn reference(&self, name: &str) -> Result<Option<ObjectId>> {
        // These would make it a revision, which no ref is.
        if name.contains(['~', '^', ':']) || name.contains("@{") {
            return Ok(None);
        }
        Ok(self.0.object(name)?.map(|object| object.id))
    }

    fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        self.line(&["symbolic-ref", "-q", name])
    }

    fn references(&self, folder: &str) -> Result<Vec<(String, ObjectId)>> {
        let listing = self.text(&["for-each-ref", "--format=%(refname) %(objectname) %(symref)", folder])?;
        let direct = listing.lines().filter_map(|line| line.strip_suffix(' ')?.split_once(' '));
        direct.map(|(name, id)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    fn reflog(&self, name: &str) -> Result<Vec<Move>> {
        if self.reference(name)?.is_none() {
            return Ok(Vec::new());
        }
        let listing = self.text(&["log", "-g", "--no-show-signature", "--format=%H %gs", name, "--"])?;
        let mut moves = Vec::new();
        let mut from = None;
        for (id, message) in listing.lines().rev().filter_map(|line| line.split_once(' ')) {
            let to = id.parse()?;
            moves.push(Move { from: from.replace(to), to, message: message.to_owned() });
        }
        moves.reverse();
        Ok(moves)
    }

    fn resolve(&self, revision: &str) -> Result<Option<ObjectId>> {
        // Not by the open git, which a revision such as `@{upstream}` can end.
        let named = self.line(&["rev-parse", "-q", "--verify", "--end-of-options", revision])?;
        let Some(id) = named.and_then(|id| id.parse::<ObjectId>().ok()) else { return Ok(None) };
        Ok(self.0.object(&format!("{id}^{{commit}}"))?.map(|object| object.id))
    }

    fn unfinished(&self) -> Result<Option<&'static str>> {
        let (own, _) = self.folders()?;
        if own.join("rebase-merge").exists() || own.join("rebase-apply/rebasing").exists() {
            return Ok(Some("rebase"));
        }
        for (name, operation) in
            [("MERGE_HEAD", "merge"), ("REVERT_HEAD", "revert"), ("CHERRY_PICK_HEAD", "cherry-pick")]
        {
            if self.reference(name)?.is_some() {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    fn has(&self, id: ObjectId) -> Result<bool> {
        Ok(self.0.answer(&["cat-file", "-e", &id.to_string()]).is_ok_and(|answer| answer.is_some()))
    }

    fn object(&self, id: ObjectId) -> Result<Option<Vec<u8>>> {
        Ok(self.0.object(&id.to_string())?.and_then(|object| object.bytes))
    }

    fn entry(&self, root: ObjectId, path: &str) -> Result<Option<Version>> {
        if path.contains('\n') {
            let listing = self.text(&["ls-tree", "-z", &root.to_string(), "--", &literal(path)])?;
            let [mode, _, id, ..] = listing.split([' ', '\t']).collect::<Vec<_>>()[..] else {
                return Ok(None);
            };
            return Ok(version(mode, id));
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok(self
            .entries(root, folder)?
            .into_iter()
            .find(|entry| entry.name == name)
            .map(|entry| entry.version))
    }

    fn differences(&self, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<Difference>> {
        let old = match old {
            Some(old) => old.to_string(),
            None => self.line(&["hash-object", "-t", "tree", "/dev/null"])?.unwrap_or_default(),
        };
        let new = new.to_string();
        let args = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", &old, &new];
        let listing = self.0.fresh(&args)?.unwrap_or_default();
        let mut fields = listing.split_terminator('\0');
        let mut differences = Vec::new();
        while let (Some(record), Some(path)) = (fields.next(), fields.next()) {
            let record: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = record[..] else {
                return Err(malformed("diff-tree"));
            };
            let (old, new) = (version(old_mode, old_id), version(new_mode, new_id));
            differences.push(Difference { path: path.to_owned(), old, new });
        }
        Ok(differences)
    }

    fn walk(&self, tip: ObjectId, hidden: &[ObjectId], most: usize) -> Result<Vec<ObjectId>> {
        let mut args = vec!["rev-list".to_owned(), tip.to_string()];
        args.extend(i32::try_from(most).map(|most| format!("--max-count={most}")));
        args.extend(hidden.iter().map(|commit| format!("^{commit}")));
        self.text(&args.iter().map(String::as_str).collect::<Vec<_>>())?.lines().map(str::parse).collect()
    }

    fn merge_base(&self, commits: &[ObjectId]) -> Result<Option<ObjectId>> {
        let ids: Vec<String> = commits.iter().map(ObjectId::to_string).collect();
        let args: Vec<&str> = ["merge-base"].into_iter().chain(ids.iter().map(String::as_str)).collect();
        self.line(&args)?.map(|id| id.parse()).transpose()
    }

    fn ahead_behind(&self, ours: ObjectId, theirs: ObjectId) -> Result<(usize, usize)> {
        let counts = self.text(&["rev-list", "--count", "--left-right", &format!("{ours}...{theirs}")])?;
        let mut counts = counts.split_whitespace().flat_map(str::parse);
        counts.next().zip(counts.next()).ok_or_else(|| malformed("rev-list"))
    }

    fn status(&self, lists_ignored: bool) -> Result<Vec<DirtyFile>> {
        self.status_with(lists_ignored, &[])
    }

    fn staged(&self, path: &str) -> Result<Staged> {
        // Only these can differ from HEAD, and they are few, so one listing serves every path.
        let args =
            ["diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
        let listing = self.text(&args)?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        let record = fields.chunks_exact(2).find(|pair| pair[1] == path).map(|pair| pair[0]);
        let staged = match record.map(|record| record.split(' ').collect::<Vec<_>>()).as_deref() {
            Some([.., "U"]) => return Ok(Staged::Conflict),
            Some([_, mode, _, id, _]) => version(mode, id),
            Some(_) => return Err(malformed("diff")),
            None => self.reference("HEAD")?.map(|head| self.entry(head, path)).transpose()?.flatten(),
        };
        Ok(staged.filter(|version| version.mode != object::TREE).map_or(Staged::Nothing, Staged::File))
    }

    fn is_unwatched(&self, path: &str) -> Result<bool> {
        let listing = self.text(&["ls-files", "-v", "--", &literal(path)])?;
        Ok(listing.starts_with(UNWATCHED_MARKS))
    }

    fn attributes(&self, path: &str) -> Result<Attributes> {
        self.0.attributes(path)
    }

    fn is_ignored(&self, path: &str) -> Result<bool> {
        Ok(self.0.fresh(&["check-ignore", "-q", "--no-index", "--", &format!("./{path}")])?.is_some())
    }
}

/// A submodule can be two files: its pointer, and a mark that files inside it have changed.
fn parse_status(record: &str) -> Option<Vec<DirtyFile>> {
    let file = |path: &str, state, is_staged| DirtyFile { path: path.to_owned(), state, is_staged };
    match record.split_once(' ')? {
        ("?", path) => Some(vec![file(path, FileState::Untracked, false)]),
        ("!", path) => Some(vec![file(path, FileState::Ignored, false)]),
        ("u", rest) => Some(vec![file(rest.splitn(10, ' ').nth(9)?, FileState::Conflict, false)]),
        ("1", rest) => {
            let [letters, submodule, _, _, _, _, _, path] = rest.splitn(8, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let is_staged = !letters.starts_with('.');
            let state = if letters.contains('D') { FileState::Deleted } else { FileState::Changed };
            let has_changes_inside = submodule.contains(['M', 'U']);
            let mut files = Vec::new();
            if !has_changes_inside || is_staged || submodule.contains('C') {
                files.push(file(path, state, is_staged));
            }
            if has_changes_inside {
                files.push(file(path, FileState::ChangedInside, false));
            }
            Some(files)
        }
        _ => None,
    }
}
