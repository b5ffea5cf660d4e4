//! What steers later runs: `memory.md`, `AGENTS.md` and skills, and which of their lines the user stands behind.
//!
//! The files stay plain and are never annotated. The database holds the text of each that counts, and only
//! that text reaches a prompt. Nothing here uses a model or the network. `docs/memory.md` has the rules.

mod candidates;
mod decide;
mod descent;
mod entry;
mod hidden;
mod judge;
mod ledger;
mod lessons;
mod lines;
mod marks;
mod moves;
mod observe;
mod place;
mod provenance;
pub(crate) mod relevance;
pub(crate) mod skills;
mod watch;

pub(crate) use candidates::SIZE_BUDGET;
pub(crate) use entry::{Entry, Kind};
pub(crate) use place::{INSTRUCTIONS, NOTES};
pub(crate) use watch::Writer;

use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::Repo;
use crate::state::store::Store;
use crate::state::workspace::Install;
use crate::types::diff::FileDiff;
use decide::How;
use ledger::Tracked;
use lines::{Line, Side};
use marks::Marks;
use place::Place;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Accept,
    Reject,
    RollBack,
}

/// What one file may put into a prompt.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trusted {
    pub(crate) name: String,
    pub(crate) text: String,
    /// Why the file cannot be read.
    pub(crate) problem: Option<String>,
    pub(crate) candidates: usize,
    /// The file differs from `text`, if only by what was rejected.
    pub(crate) holds_more: bool,
}

/// Holds where git stood when it was made, so make one for each use.
pub(crate) struct Memory<'a> {
    install: &'a Install,
    store: &'a Store,
    /// This worktree, the config folder, and the main worktree if this is a linked one.
    places: Vec<Place>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(install: &'a Install, repo: &Repo, store: &'a Store) -> Self {
        let here = Place::worktree(repo);
        let main = here.main();
        Self {
            install,
            store,
            places: [here, Place::config(&install.dirs.config)].into_iter().chain(main).collect(),
        }
    }

    fn here(&self) -> &Place {
        &self.places[0]
    }

    fn own_places(&self) -> &[Place] {
        &self.places[..2]
    }

    /// The worktree whose files steer a run here. For a scheduled run, that is the main one.
    fn steering(&self) -> &Place {
        self.places.get(2).filter(|_| self.here().is_scheduled()).unwrap_or(self.here())
    }

    /// `memory.md` and the files of instructions, whether or not they exist.
    pub(crate) fn trusted(&self) -> Result<Vec<Trusted>> {
        let (files, root) = (self.observe()?, &self.steering().root);
        let steering = files
            .iter()
            .filter(|file| file.place.root == *root && !file.is_skill() && !file.is_alias(&files));
        let trusted = |file: &Tracked<'_>| Trusted {
            name: file.name.clone(),
            text: file.stored.trusted.clone(),
            problem: file.now.problem.clone(),
            candidates: file.candidates().len(),
            holds_more: file.stored.trusted != file.now.text,
        };
        Ok(steering.map(trusted).collect())
    }

    /// Whether any of these lines, which were sent and no longer count, was rolled back.
    pub(crate) fn is_any_rolled_back(&self, lines: &[&str]) -> Result<bool> {
        for name in [NOTES].into_iter().chain(INSTRUCTIONS) {
            let marks = Marks::load(self.store, self.steering(), name)?;
            if lines.iter().any(|text| marks.holds(&Line::new(Side::Added, text)).is_some()) {
                return Ok(true);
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
    pub(crate) fn settle(&self) -> Result<Vec<(String, Option<String>)>> {
        let files = self.observe()?;
        let left =
            self.listed(&files).into_iter().filter(|file| !file.written.all.is_empty()).filter_map(|file| {
                let parts = file.parts(|line| file.written.all.contains(&line.key()));
                let problem = parts.iter().find_map(|rows| file.check(&file.lines(rows)));
                (!parts.is_empty()).then(|| (self.label(file.place, &file.name), problem))
            });
        Ok(left.collect())
    }

    /// For a commit's card: what approving it accepts, and what it does not.
    pub(crate) fn commit_notes(&self, diff: &[FileDiff]) -> Result<Vec<String>> {
        let (files, mut notes) = (self.observe()?, Vec::new());
        for file in self.listed(&files).into_iter().filter(|file| !file.place.is_config()) {
            let verdicts: Vec<_> =
                file.parts(file.shown_in(diff)).iter().map(|rows| file.check(&file.lines(rows))).collect();
            let passing = verdicts.iter().filter(|problem| problem.is_none()).count();
            let name = &file.name;
            notes.extend((passing > 0).then(|| {
                format!("Approving accepts {} to {name} for later runs.", text::count(passing, "change"))
            }));
            notes.extend(file.displacement(&files).filter(|_| passing > 0));
            notes.extend(
                verdicts
                    .into_iter()
                    .flatten()
                    .map(|problem| format!("A change to {name} stays a candidate. {problem}")),
            );
        }
        Ok(notes)
    }

    /// The user approved a commit whose card had this diff.
    pub(crate) fn accept_commit(&self, diff: &[FileDiff]) -> Result<()> {
        self.store.batch(|| {
            let mut files = self.observe()?.into_iter().filter(|file| file.place.root == self.here().root);
            files.try_for_each(|mut file| {
                file.accept_where(self.store, How::AcceptedByCommit, file.shown_in(diff))
            })
        })
    }
}
