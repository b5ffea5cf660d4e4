//! The files that steer later runs: `memory.md`, instructions such as `AGENTS.md`, and skills.
//!
//! The files stay plain and are never annotated. The database holds the accepted text of each, and only
//! that text reaches a prompt. Nothing here uses a model or the network. `docs/memory.md` has the rules.

mod candidates;
pub(crate) mod catalogue;
mod classify;
mod decide;
mod entry;
mod folder;
mod front_matter;
mod imports;
pub(crate) mod instructions;
mod layout;
mod lines;
mod marks;
mod observe;
mod provenance;
mod read_cache;
pub(crate) mod relevance;
pub(crate) mod skills;
mod tracked;
mod trial;
mod watch;

pub(crate) use candidates::SIZE_BUDGET;
pub(crate) use entry::{EntryKind, MemoryEntry};
pub(crate) use folder::{NOTES, steers_nested_repo};
pub(crate) use layout::is_in_users_skill;
pub(crate) use trial::EvalRecord;
pub(crate) use watch::Writer;

use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::Repo;
use crate::state::store::{Lesson, Store};
use crate::state::workspace::Installation;
use crate::types::diff::FileDiff;
use decide::DecisionKind;
use folder::Folder;
use lines::{Line, Side};
use marks::Marks;
use tracked::TrackedFile;

/// How many runs must have had a failure and its fix before that is a lesson.
const LEAST_RUNS: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MemoryChoice {
    Accept,
    Reject,
    RollBack,
}

/// What one file may put into a prompt.
#[derive(Debug, Clone, Default)]
pub(crate) struct TrustedFile {
    pub(crate) name: String,
    pub(crate) text: String,
    /// Why the file cannot be read.
    pub(crate) problem: Option<String>,
    /// Why some of its lines are not in `text`.
    pub(crate) flaw: Option<String>,
    pub(crate) candidates: usize,
    /// The file differs from `text`, if only by what was rejected.
    pub(crate) holds_more: bool,
}

/// Holds where git stood when it was made, so make one for each use.
pub(crate) struct Memory<'a> {
    install: &'a Installation,
    pub(crate) store: &'a Store,
    /// This worktree, the config folder, and the main worktree if this is a linked one.
    folders: Vec<Folder>,
    /// Files in subfolders to read besides, since no listing finds those.
    also: Vec<String>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(install: &'a Installation, repo: &Repo, store: &'a Store) -> Self {
        let here = Folder::worktree(repo, &install.dirs);
        let main = here.main();
        Self {
            install,
            store,
            folders: [here, Folder::config(&install.dirs)].into_iter().chain(main).collect(),
            also: Vec::new(),
        }
    }

    /// Also reads those of these files that steer runs, which it may not know of yet.
    pub(crate) fn minding<'p>(self, paths: impl IntoIterator<Item = &'p str>) -> Self {
        let also = paths.into_iter().filter(|path| layout::steers(path) && !self.here().excludes(path));
        Self { also: also.map(str::to_owned).collect(), ..self }
    }

    fn here(&self) -> &Folder {
        &self.folders[0]
    }

    fn own_folders(&self) -> &[Folder] {
        &self.folders[..2]
    }

    /// The worktree whose files steer a run here. For a scheduled run, that is the main one.
    fn steering(&self) -> &Folder {
        self.folders.get(2).filter(|_| self.here().is_scheduled()).unwrap_or(self.here())
    }

    /// The repo's `memory.md` and files of instructions, for a copy of it. Those at the root need not exist.
    pub(crate) fn trusted(&self) -> Result<Vec<TrustedFile>> {
        Ok(self.trusted_among(&self.observe()?))
    }

    fn trusted_among(&self, files: &[TrackedFile<'_>]) -> Vec<TrustedFile> {
        let root = &self.steering().root;
        // Through a linked folder, a copy would be written somewhere else.
        let is_plain = |file: &TrackedFile<'_>| !file.name.contains('/') || file.now.target == file.name;
        let steering = files.iter().filter(|file| {
            file.folder.root == *root
                && !file.is_skill()
                && !file.is_alias(files)
                && file.name.ends_with(".md")
                && is_plain(file)
        });
        steering.map(|file| self.trusted_file(file)).collect()
    }

    fn trusted_file(&self, file: &TrackedFile<'_>) -> TrustedFile {
        TrustedFile {
            name: self.label(file.folder, &file.name),
            text: file.legible_text(),
            problem: file.now.problem.clone(),
            flaw: file.now.flaw.clone(),
            candidates: file.candidates().len(),
            holds_more: file.stored.trusted != file.now.text,
        }
    }

    /// Whether any of these lines, which were sent and no longer count, was rolled back.
    pub(crate) fn is_any_rolled_back(&self, lines: &[&str]) -> Result<bool> {
        for folder in [self.steering(), &self.folders[1]] {
            for name in
                self.store.memory_names(&folder.root)?.iter().filter(|name| !folder.has_skill_at(name))
            {
                let marks = Marks::load(self.store, folder, name)?;
                if lines.iter().any(|text| marks.holds(&Line::new(Side::Added, text)).is_some()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// How many candidates and lessons wait for the user.
    pub(crate) fn waiting(&self) -> Result<usize> {
        let files = self.observe()?;
        Ok(self.listed(&files).iter().map(|file| file.candidates().len()).sum::<usize>()
            + self.lessons()?.len())
    }

    /// After an effect: for each file in which it left candidates, the name and any check that they fail.
    pub(crate) fn new_candidates(&self) -> Result<Vec<(String, Option<String>)>> {
        let files = self.observe()?;
        let mut found = Vec::new();
        for file in self.listed(&files) {
            let parts = file.parts(|line| file.written.all.contains(&line.key()));
            if !parts.is_empty() {
                let checker = file.checker();
                let problem = parts.iter().find_map(|rows| checker.check(&file.lines(rows)));
                found.push((self.label(file.folder, &file.name), problem));
            }
        }
        Ok(found)
    }

    /// For a commit's card: what approving it accepts, and what it does not.
    pub(crate) fn commit_notes(&self, diff: &[FileDiff]) -> Result<Vec<String>> {
        let files = self.observe()?;
        let mut notes = Vec::new();
        for file in self.listed(&files).into_iter().filter(|file| !file.folder.is_config()) {
            let parts = file.parts(file.shown_in(diff));
            let checker = file.checker();
            let problems: Vec<String> =
                parts.iter().filter_map(|rows| checker.check(&file.lines(rows))).collect();
            let name = &file.name;
            if parts.len() > problems.len() {
                let changes = text::count(parts.len() - problems.len(), "change");
                notes.push(format!("Approving accepts {changes} to {name} for later runs."));
                notes.extend(file.displacement(&files));
            }
            notes.extend(
                problems.iter().map(|problem| format!("A change to {name} stays a candidate. {problem}")),
            );
        }
        Ok(notes)
    }

    /// The key under which the repo's worktrees share their lessons.
    pub(crate) fn repo(&self) -> &str {
        &self.here().repo
    }

    /// The failures and fixes that have recurred, and wait for the user.
    pub(crate) fn lessons(&self) -> Result<Vec<Lesson>> {
        self.store.recurring_traces(self.repo(), LEAST_RUNS)
    }

    /// The user approved a commit whose card had this diff.
    pub(crate) fn accept_commit(&self, diff: &[FileDiff]) -> Result<()> {
        self.store.batch(|| {
            let mut files = self.observe()?.into_iter().filter(|file| file.folder.root == self.here().root);
            files.try_for_each(|mut file| {
                file.accept_where(self.store, DecisionKind::AcceptedByCommit, file.shown_in(diff))
            })
        })
    }
}
