//! Making a commit that holds exactly what its card showed.

use super::index;
use super::plan::CommitPlan;
use super::reading::{self, Reading};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::changes::FileChange;
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::program::{Git, literal};
use crate::clients::git::reader::Staged;
use crate::clients::git::status::Head;
use crate::clients::git::{Reader, changes, history, locks, read};
use crate::state::policy::secret_scan;
use crate::tools::git::{inspect, pull, secrets, submodules};
use crate::tools::scope::Scope;
use crate::types::event::{CommitEvidence, Output};
use std::time::SystemTime;

/// With the message on standard input.
const COMMIT: [&str; 5] = ["commit", "-q", "--cleanup=whitespace", "-F", "-"];

pub(super) struct NewCommit {
    pub(super) plan: CommitPlan,
    pub(super) message: String,
    /// As the card saw it.
    pub(super) head: Head,
    /// The merge or the like that it finishes.
    pub(super) operation: Option<&'static str>,
    pub(super) is_amend: bool,
    /// The commits to make first, by the folder of their submodule.
    pub(super) submodules: Vec<(String, NewCommit)>,
}

impl NewCommit {
    /// Moves the files that lie in submodules to commits of their own, and takes their pointers instead.
    pub(super) fn split_off_submodules(&mut self, git: &Reader) -> Result<()> {
        while let Some((folder, submodule)) = self.plan.first_submodule(git) {
            if let Some(operation) = submodule.unfinished() {
                return Err(Error::failed(format!(
                    "A {operation} is not finished in the submodule {folder}."
                ))
                .hint("Finish or abort it there first."));
            }
            if submodules::is_behind(git, &folder) {
                return Err(Error::failed(format!(
                    "The submodule {folder} is behind the commit that this repo points to."
                ))
                .hint("Run `git submodule update` first."));
            }
            let mut inner = Self {
                plan: self.plan.take_submodule(&folder),
                message: self.message.clone(),
                head: submodule.head()?,
                operation: None,
                is_amend: false,
                submodules: Vec::new(),
            };
            inner.split_off_submodules(&submodule)?;
            self.submodules.push((folder, inner));
        }
        Ok(())
    }

    pub(super) fn evidence(&self) -> CommitEvidence {
        CommitEvidence {
            parent: self.head.commit.map(|commit| commit.to_string()),
            subject: self.subject().to_owned(),
            is_amend: self.is_amend,
            submodules: self
                .submodules
                .iter()
                .map(|(folder, inner)| (folder.clone(), inner.evidence()))
                .collect(),
        }
    }

    fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default().trim()
    }

    /// A hook may add to it. But so "fix" is also the subject of the user's "fix typo".
    fn has_subject(&self, commit: &Commit) -> bool {
        commit.subject().contains(self.subject())
    }

    fn is_rebase(&self) -> bool {
        self.operation == Some("rebase")
    }

    pub(super) async fn make(mut self, scope: Scope<'_>) -> Result<Output> {
        let mut inside = Output::default();
        for (folder, inner) in std::mem::take(&mut self.submodules) {
            let repo = scope.repo.moved_to(scope.repo.root.join(&folder));
            let made = Box::pin(inner.make(Scope { repo: &repo, ..scope })).await?;
            inside.text += &format!("In the submodule {folder}: {}\n", made.text);
            inside.committed.extend(made.committed.iter().map(|path| format!("{folder}/{path}")));
            inside.warnings.extend(made.warnings);
            inside.surprise.extend(made.surprise);
        }
        let mut output = self.make_own(scope).await.map_err(|mut error| {
            error.message.insert_str(0, &inside.text);
            error
        })?;
        output.text.insert_str(0, &inside.text);
        output.committed.extend(inside.committed);
        output.warnings.extend(inside.warnings);
        output.surprise.extend(inside.surprise);
        Ok(output)
    }

    async fn make_own(self, scope: Scope<'_>) -> Result<Output> {
        if !scope.repo.has_git() {
            let has_default = git2::Config::open_default()
                .is_ok_and(|config| config.get_string("init.defaultBranch").is_ok());
            scope
                .git()
                .run(if has_default { &["init", "-q"] } else { &["init", "-q", "-b", "main"] })
                .await?;
        }
        if self.operation.is_none()
            && !self.is_amend
            && self.plan.git_can_take_alone(&*scope.repo.require_git()?)
        {
            return self.make_in_one_step(scope).await;
        }
        let private_index = index::path(scope);
        let program = Git { index: self.operation.is_none().then_some(&private_index), ..scope.git() };
        let shown_tree = self.stage(program, scope).await.inspect_err(|_| index::remove(scope))?;
        let made = self.run(program).await;
        index::remove(scope);
        let git = scope.repo.require_git()?;
        if made.is_err()
            && self.is_rebase()
            && let Some(conflicts) = pull::conflicts(&git)?
        {
            return Ok(conflicts);
        }
        // Stop, or a post-commit hook, can end git after the commit exists.
        // But if git failed, a new commit may also be the user's, from another shell.
        let is_ours = |commit: &Commit| made.is_ok() || commit.tree == shown_tree || self.has_subject(commit);
        let Some(commit) = self.new_commit(&git)?.filter(is_ours) else {
            return self.without_a_commit(made);
        };
        let now = git.head()?;
        if !self.is_rebase()
            && now.branch == self.head.branch
            && let Some(other) = self.overtaken_by(&git, &commit, shown_tree)
        {
            // Its tree lacks the other commit's work, so left in place it would revert that.
            self.take_back(&commit, other, scope).await?;
            return Err(head_moved());
        }
        let replaced = self.head.commit.filter(|_| self.is_amend);
        let mut output = finish(&git, &commit, replaced, self.operation.is_none(), scope).await?;
        if !self.is_rebase() && commit.tree != shown_tree {
            let by_hook = changes::between(&git, Some(shown_tree), commit.id)?;
            report_unseen("A hook", &by_hook, &mut output, scope);
        }
        // A file of which only some hunks were taken still holds changes of the session's.
        output.committed = Vec::from_iter(self.plan.whole);
        Ok(output)
    }

    /// One git in place of four. It builds on whatever HEAD is by then, so it cannot revert a commit that raced.
    async fn make_in_one_step(self, scope: Scope<'_>) -> Result<Output> {
        self.check_head(scope)?;
        let paths: Vec<String> = self.plan.whole.iter().map(literal).collect();
        let args = COMMIT.into_iter().chain(["--only", "--"]).chain(paths.iter().map(String::as_str));
        let began = SystemTime::now();
        let reading = Reading::begin(&self.plan, scope.repo);
        let made = scope.git().feed(&args.collect::<Vec<_>>(), self.message.as_bytes()).await;
        let made = made.map(drop).map_err(Error::from);
        let git = scope.repo.require_git()?;
        let Some(commit) = self.new_commit(&git)?.filter(|commit| made.is_ok() || self.has_subject(commit))
        else {
            return self.without_a_commit(made);
        };
        // git updates the index last, so one that was killed may have left it stale and locked.
        if made.is_err() {
            locks::clear_abandoned(scope.repo, began);
        }
        if !self.has_subject(&commit) {
            let output = finish(&git, &commit, None, false, scope).await?;
            return Ok(Output { committed: Vec::from_iter(self.plan.whole), ..output });
        }
        let mut unseen = reading.unseen_in(commit.tree)?;
        if let (Some(file), Some(parent)) = (unseen.first(), commit.parent())
            && commit.has_message(&self.message)
            && self.take_back(&commit, parent, scope).await.is_ok()
        {
            index::reset(&Vec::from_iter(&self.plan.whole), scope).await?;
            return Err(reading::changed_meanwhile(file));
        }
        // Only a hook that thumb did not know of can have added these.
        let mut added = history::changed_paths(&git, commit.parent(), commit.id)?;
        added.retain(|path| !self.plan.whole.contains(path));
        let mut output = finish(&git, &commit, None, made.is_err() || !added.is_empty(), scope).await?;
        if !added.is_empty() {
            let all = changes::between(&git, commit.parent(), commit.id)?;
            unseen.extend(all.into_iter().filter(|file| added.contains(&file.path)));
        }
        if !unseen.is_empty() {
            let cause = if added.is_empty() { "A late edit" } else { "A hook" };
            report_unseen(cause, &unseen, &mut output, scope);
        }
        Ok(Output { committed: Vec::from_iter(self.plan.whole), ..output })
    }

    /// Fails, and changes nothing, if the branch has moved on from `commit`.
    async fn take_back(&self, commit: &Commit, to: ObjectId, scope: Scope<'_>) -> Result<()> {
        let reference =
            self.head.branch.as_ref().map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        let [to, ours] = [to, commit.id].map(|id| id.to_string());
        let args = ["update-ref", "-m", "thumb: take back a commit that raced", &reference, &to, &ours];
        scope.git().unstoppable().run(&args).await?;
        Ok(())
    }

    /// The new tip, unless the user has already committed on top of ours.
    fn new_commit(&self, git: &Reader) -> Result<Option<Commit>> {
        let now = git.head()?;
        let tip = now.commit.filter(|tip| Some(*tip) != self.head.commit);
        let Some(tip) = tip.and_then(|tip| git.commit(tip).ok()) else { return Ok(None) };
        if self.is_rebase() || tip.has_message(&self.message) || now.branch != self.head.branch {
            return Ok(Some(tip));
        }
        let newer = history::commits(git, tip.id, self.head.commit.as_slice(), history::MAX_COMMITS)?;
        let exact = newer.iter().find(|commit| commit.has_message(&self.message));
        Ok(exact.or_else(|| newer.iter().find(|commit| self.has_subject(commit))).cloned().or(Some(tip)))
    }

    /// Returns the tree that the commit should have.
    async fn stage(&self, program: Git<'_>, scope: Scope<'_>) -> Result<ObjectId> {
        let reading = Reading::begin(&self.plan, scope.repo);
        let tree = index::stage(&self.plan, self.head.commit, program, scope).await?;
        self.check_head(scope)?;
        match reading.unseen_in(tree)?.first() {
            Some(file) => Err(reading::changed_meanwhile(file)),
            None => Ok(tree),
        }
    }

    fn check_head(&self, scope: Scope<'_>) -> Result<()> {
        let now = scope.repo.require_git()?.head()?;
        // Before `git init` there was no branch.
        if now.commit != self.head.commit || (now.commit.is_some() && now.branch != self.head.branch) {
            return Err(head_moved());
        }
        Ok(())
    }

    async fn run(&self, program: Git<'_>) -> Result<()> {
        if self.is_rebase() {
            program.run(&["rebase", "--continue"]).await?;
            return Ok(());
        }
        let mut args = COMMIT.to_vec();
        args.extend(self.is_amend.then_some("--amend"));
        program.feed(&args, self.message.as_bytes()).await?;
        Ok(())
    }

    fn without_a_commit(&self, made: Result<()>) -> Result<Output> {
        match made {
            Ok(()) if self.is_rebase() => Ok(Output::new(
                "no commit",
                "The rebase went on; the resolved commit was empty and was dropped.",
            )),
            Ok(()) => Err(head_moved()),
            Err(error) if error.hint.is_none() && error.kind == ErrorKind::Failed => Err(error.hint(
                "No commit was made. Fix what is reported above, then commit again; hooks cannot be skipped.",
            )),
            Err(error) => Err(error),
        }
    }

    /// If `commit` is ours, and git built it on, or over, one that someone else has made since the card: that one.
    fn overtaken_by(&self, git: &Reader, commit: &Commit, shown_tree: ObjectId) -> Option<ObjectId> {
        if !self.is_amend && commit.parent() == self.head.commit {
            return None;
        }
        let last_move = git.reflog("HEAD").ok()?.into_iter().next();
        let last_move = last_move.filter(|last| last.to == commit.id && last.message.starts_with("commit"));
        let other = if self.is_amend { last_move.as_ref()?.from } else { commit.parent() };
        let other = git.commit(other.filter(|other| Some(*other) != self.head.commit)?).ok()?;
        let has_tree = |commit: &Commit| commit.tree == shown_tree;
        // After a hook has changed the tree, only the message tells.
        let is_overtaken = (has_tree(commit) && !has_tree(&other))
            || (last_move.is_some() && self.has_subject(commit) && !self.has_subject(&other));
        is_overtaken.then_some(other.id)
    }
}

fn head_moved() -> Error {
    Error::failed("Another git moved HEAD while this commit was being made, so it was not made.")
        .hint("Nothing is lost. Commit again.")
}

fn report_unseen(cause: &str, unseen: &[FileChange], output: &mut Output, scope: Scope<'_>) {
    output.surprise = changes::diffs(unseen);
    secret_scan::mask(&mut output.surprise);
    let difference = inspect::render(&inspect::for_model(output.surprise.clone(), scope.repo));
    output.summary = format!("{} changed it", cause.to_lowercase());
    output.text += &format!("\n{cause} changed the commit from what was shown:\n");
    output.text += &text::clip(&difference, scope.output_limit / 2);
    // The commit is made, and a push searches it again.
    for finding in secrets::added_by(unseen, scope).unwrap_or_default() {
        let warning = format!("Secret: {finding}. A push will stop at it.");
        output.text += &format!("\n{warning}");
        output.warnings.push(warning);
    }
}

/// Brings the user's index up to the commit, for its files alone. Stop cannot cut this short.
pub(super) async fn finish(
    git: &Reader,
    commit: &Commit,
    replaced: Option<ObjectId>,
    syncs_index: bool,
    scope: Scope<'_>,
) -> Result<Output> {
    let before = replaced.or(commit.parent());
    let committed = history::changed_paths(git, before, commit.id)?;
    let files =
        if committed.is_empty() { "no file changed".to_owned() } else { text::some_of(&committed, 10) };
    let mut text = match replaced {
        Some(replaced) => {
            format!("Amended {}, which is now {} ({files}).", replaced.short(), commit.one_line())
        }
        None => format!("Committed {} ({files}).", commit.one_line()),
    };
    if replaced.is_some_and(|replaced| history::is_pushed(git, replaced).unwrap_or(false)) {
        text += " The old commit was pushed, so only a forced push can replace it.";
    }
    let stale = if syncs_index { stale_in_index(git, commit, before, &committed)? } else { Vec::new() };
    if let Err(error) = index::reset(&stale, scope).await {
        text += &format!("\nThe index was not updated; run `git reset` on those files. {error}");
    }
    Ok(Output { committed, ..Output::new(commit.id.short(), text) })
}

/// After a later commit, only what is still staged as it was `before` this one is surely stale.
fn stale_in_index<'p>(
    git: &Reader,
    commit: &Commit,
    before: Option<ObjectId>,
    committed: &'p [String],
) -> Result<Vec<&'p String>> {
    let is_tip = git.head()?.commit == Some(commit.id);
    let is_as_before = |path: &str| match (git.staged(path), read::version_in(git, before, path)) {
        (Ok(Staged::File(staged)), Ok(Some(old))) => staged == old,
        (Ok(Staged::Nothing), Ok(None)) => true,
        _ => false,
    };
    Ok(committed.iter().filter(|path| is_tip || is_as_before(path)).collect())
}
