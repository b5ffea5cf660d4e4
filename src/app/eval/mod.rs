//! Scoring a model, or a change to memory, on a folder of cases. `docs/eval.md` has the rules.

mod attempt;
mod cases;
mod check;
mod compare;
mod run;
mod scratch;

pub(crate) use attempt::Attempt;
pub(crate) use compare::{SignTest, Totals};

use super::launch::LaunchOptions;
use crate::base::clock;
use crate::base::error::{Error, ErrorKind, Result};
use crate::state::memory::{EvalRecord, Memory, TrustedFile};
use crate::state::workspace::Workspace;
use crate::types::settings::ModelChoice;
use cases::Case;
use scratch::Head;
use serde::Serialize;
use std::path::Path;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// One may be the case's doing. Two are the key's or the network's, and the rest would fail too.
const MAX_ERRORS_IN_A_ROW: usize = 2;

/// What the second run of each case does differently.
pub(crate) enum Variation {
    Candidate(String),
    Model(String),
}

/// One side of a comparison.
struct Arm {
    /// The model's name.
    model: String,
    options: LaunchOptions,
    /// The user's notes and instructions, as its runs get them.
    memory: Vec<TrustedFile>,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub(crate) id: String,
    #[serde(flatten)]
    pub(crate) baseline: Attempt,
    /// With the candidate or the other model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) with: Option<Attempt>,
}

pub(crate) enum Progress<'a> {
    Began { id: &'a str, number: usize, of: usize, is_baseline: bool },
    Call(String),
    Notice(String),
    Ended { id: &'a str, attempt: &'a Attempt, is_baseline: bool },
}

pub(crate) struct Evaluation {
    /// The user's own. No case runs in it.
    workspace: Workspace,
    cases: Vec<Case>,
    /// Only if a case starts from it.
    head: Option<Head>,
    baseline: Arm,
    other: Option<Arm>,
    candidate: Option<String>,
    check_deadline: Duration,
}

impl Evaluation {
    /// Finds every mistake that it can before any money is spent.
    pub(crate) fn new(
        workspace: Workspace,
        folder: &Path,
        options: LaunchOptions,
        variation: Option<Variation>,
        check_deadline: Duration,
    ) -> Result<Self> {
        let cases = cases::load(folder).map_err(|error| error.with_kind(ErrorKind::Usage))?;
        let head = Head::if_needed(&workspace.repo, folder, &cases)?;
        let Workspace { install, repo, store } = &workspace;
        let memory = Memory::new(install, repo, store);
        let needs_memory = head.is_some() || matches!(variation, Some(Variation::Candidate(_)));
        let accepted = if needs_memory { memory.trusted()? } else { Vec::new() };
        let (other, candidate) = match variation {
            None => (None, None),
            Some(Variation::Candidate(id)) => {
                (Some(Arm::new(&workspace, options.clone(), memory.trusted_with(&id)?)?), Some(id))
            }
            Some(Variation::Model(id)) => {
                let flags = ModelChoice { model: Some(id), ..options.flags.clone() };
                let options = LaunchOptions { flags, ..options.clone() };
                (Some(Arm::new(&workspace, options, accepted.clone())?), None)
            }
        };
        let baseline = Arm::new(&workspace, options, accepted)?;
        Ok(Self { workspace, cases, head, baseline, other, candidate, check_deadline })
    }

    /// The baseline's model, and the other side's if there is one.
    pub(crate) fn models(&self) -> (&str, Option<&str>) {
        (&self.baseline.model, self.other.as_ref().map(|other| other.model.as_str()))
    }

    /// Adds a row as each case ends, so that an error or a stop loses none of them.
    pub(crate) async fn run(
        &self,
        rows: &mut Vec<Row>,
        cancel: &CancellationToken,
        report: &dyn Fn(Progress<'_>),
    ) -> Result<()> {
        for (index, case) in self.cases.iter().enumerate() {
            let id = &case.id;
            let attempt = async |arm: &Arm, is_baseline| -> Result<Attempt> {
                report(Progress::Began { id, number: index + 1, of: self.cases.len(), is_baseline });
                let attempt = attempt::make(self, case, arm, cancel, report).await?;
                report(Progress::Ended { id, attempt: &attempt, is_baseline });
                Ok(attempt)
            };
            let baseline = attempt(&self.baseline, true).await?;
            let with = match &self.other {
                Some(other) => Some(attempt(other, false).await?),
                None => None,
            };
            rows.push(Row { id: id.clone(), baseline, with });
            let errors = rows.iter().rev().take_while(|row| !row.is_scored()).count();
            if errors >= MAX_ERRORS_IN_A_ROW && rows.len() < self.cases.len() {
                return Err(Error::failed(
                    "Two cases in a row could not be scored, so the rest were not run.",
                )
                .hint("Mend the cause above, then run it again."));
            }
        }
        self.record(rows)
    }

    /// Keeps a candidate's result for the memory pane.
    fn record(&self, rows: &[Row]) -> Result<()> {
        let without = Totals::of(rows, |row| Some(&row.baseline));
        let Some(id) = self.candidate.as_ref().filter(|_| without.cases > 0) else { return Ok(()) };
        let record = EvalRecord {
            time: clock::now(),
            model: self.baseline.model.clone(),
            cases: without.cases,
            solved_without: without.solved,
            solved_with: Totals::of(rows, |row| row.with.as_ref()).solved,
            within_noise: SignTest::of_solved(rows).is_within_noise(),
        };
        let Workspace { install, repo, store } = &self.workspace;
        Memory::new(install, repo, store).record_eval(id, &record)
    }
}

impl Arm {
    fn new(workspace: &Workspace, options: LaunchOptions, memory: Vec<TrustedFile>) -> Result<Self> {
        let model = workspace.install.model(&options.flags)?;
        // The run waits for a sealed key, where Stop can reach it.
        if !model.is_key_sealed() {
            model.check()?;
        }
        if options.limits.or(workspace.install.config.limits).checked()?.max_cost.is_some() {
            model.check_price()?;
        }
        Ok(Self { model: model.endpoint().model, options, memory })
    }
}

impl Row {
    pub(crate) fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        [&self.baseline].into_iter().chain(&self.with)
    }

    /// If either side has no verdict, the case counts for neither.
    pub(crate) fn is_scored(&self) -> bool {
        self.attempts().all(|attempt| attempt.error.is_none())
    }
}
