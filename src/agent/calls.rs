//! One call: prepare it, have it allowed, write the receipt, execute it, record the outcome.

use super::authorize::Verdict;
use super::run::Run;
use super::{Agent, Update, recovery, size};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{secrets, text};
use crate::clients::git::locks;
use crate::system::process::Launcher;
use crate::tools;
use crate::tools::Scope;
use crate::types::command;
use crate::types::ending::Ending;
use crate::types::event::{Ask, CallResult, CardKind, Decision, Event, Outcome, Output, Receipt, Status};
use crate::types::log::Unanswered;
use std::time::SystemTime;

pub(super) const DENIED: &str = "denied";

impl Agent {
    /// Returns an ending if the call has to wait beyond this run.
    pub(super) async fn perform(&self, next: &Unanswered, run: &mut Run) -> Result<Option<Ending>> {
        if !next.by_user {
            run.budget.take_call()?;
        }
        let (events, receipt, cancel) = (self.events(), text::new_id(), run.cancel.clone());
        let progress = |line| self.emit(Update::Progress(line));
        let scope = Scope {
            launcher: Launcher { receipt: Some(&receipt), ..self.launcher(&cancel, &progress) },
            events: &events,
            output_limit: self
                .window()
                .map_or(tools::MAX_OUTPUT_BYTES, |window| size::share(window, tools::MAX_OUTPUT_BYTES)),
            by_user: next.by_user,
            ..self.scope(&cancel)
        };
        let (mut has_receipt, mut denial) = (false, None);
        let executed = match self.authorize(next, scope, run).await {
            Ok(Verdict::Waiting(ask)) => return Ok(Some(waiting(&ask))),
            Ok(Verdict::Settled(Decision::Answer(answer))) => {
                Ok(Output::new(&answer, format!("The user answered: {answer}")))
            }
            Ok(Verdict::Settled(decision)) => Ok(denied(denial.insert(decision), next.by_user)),
            Ok(Verdict::Allowed(mut effect, allowed_by)) => {
                let watched = self.watch(next, &effect, &allowed_by, &receipt)?;
                if let Some(evidence) = effect.evidence.take() {
                    let (call, title) = (next.call.id.clone(), tools::title(&next.call));
                    // With the receipt first, a kill leaves an unknown to settle. The other order could push twice.
                    self.log(Event::Receipt(Receipt {
                        id: receipt.clone(),
                        call,
                        title,
                        hash: effect.hash.clone(),
                        allowed_by,
                        evidence,
                    }))?;
                    has_receipt = true;
                }
                let began = SystemTime::now();
                let executed = effect.execute().await;
                let executed = if has_receipt { clear_locks(executed, began, scope) } else { executed };
                self.end_watch(watched, executed)
            }
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => Err(error),
        };
        let (outcome, mut output, fatal) = match executed {
            Ok(output) => {
                (if output.is_failure { Outcome::Failed } else { Outcome::Succeeded }, output, None)
            }
            // Recovery will settle it from evidence, once the database works again.
            Err(error) if error.kind == ErrorKind::Storage => return Err(error),
            Err(error) if error.kind == ErrorKind::Unknown => (
                Outcome::Unknown,
                Output::new("unknown", format!("Outcome unknown. {error}\n{}", recovery::DO_NOT_REPEAT)),
                Some(error),
            ),
            Err(error) => (Outcome::Failed, Output::new("", error.to_string()), None),
        };
        // With nobody watching, a phrase that fails must say so, not start a model.
        let follow_up = output
            .follow_up
            .take()
            .filter(|_| next.by_user && (self.is_watched() || outcome == Outcome::Succeeded));
        output.text = text::clip(&secrets::redact(&output.text), scope.output_limit);
        if output.text.trim().is_empty() {
            output.text = "(no output)".to_owned();
        }
        run.budget.note_result(&output);
        let image = output.image.take();
        let result = CallResult {
            call: next.call.id.clone(),
            receipt: has_receipt.then(|| receipt.clone()),
            outcome,
            output,
        };
        self.log(Event::Result(result))?;
        if let Some(image) = image {
            self.log(Event::Image { name: "screenshot".to_owned(), image })?;
        }
        if let Some(error) = fatal.filter(|_| !cancel.is_cancelled()) {
            return Err(Error::new(
                error.kind,
                format!("It is unknown whether \"{}\" happened. {}", tools::title(&next.call), error.message),
            )
            .hint(recovery::how_to_settle(&receipt)));
        }
        if outcome == Outcome::Succeeded || denial.is_some() {
            run.budget.note_success();
        }
        if has_receipt && next.call.name == "git" {
            // The next card should stand under a status row that knows of this commit.
            let _ = self.report_situation(None);
        }
        self.follow(next, outcome, denial.as_ref(), follow_up).map(|()| None)
    }

    /// What a call's outcome means for the calls after it, and for the model.
    fn follow(
        &self,
        done: &Unanswered,
        outcome: Outcome,
        denial: Option<&Decision>,
        follow_up: Option<String>,
    ) -> Result<()> {
        // A commit or a push that was sent along with a change must not go out without it.
        let ships_later = || self.with_log(|log| log.unanswered().iter().any(ships));
        let was_a_change = ["write", "edit", "bash"].contains(&done.call.name.as_str()) || ships(done);
        let later_calls_depend = denial.is_some()
            || (outcome != Outcome::Succeeded && (done.by_user || (was_a_change && ships_later())));
        if later_calls_depend {
            let why =
                if denial.is_some() { "the user denied an earlier call" } else { "an earlier call failed" };
            self.with_log(|log| crate::types::ending::not_run(log, why))
                .into_iter()
                .try_for_each(|event| self.log(event))?;
        }
        if done.by_user && done.call.name == "plan" && outcome == Outcome::Succeeded {
            self.log(Event::Planning { on: false })?;
        }
        let reason = denial.and_then(command::reason).filter(|_| done.by_user).map(str::to_owned);
        match reason.or(follow_up) {
            Some(prompt) if self.check_model().is_ok() => self.log_prompt(&prompt, &[]),
            _ => Ok(()),
        }
    }
}

/// An effect that did not end well may have had its git killed.
fn clear_locks(mut executed: Result<Output>, began: SystemTime, scope: Scope<'_>) -> Result<Output> {
    let went_well = executed.as_ref().is_ok_and(|output| !output.is_failure);
    if (!went_well || scope.launcher.cancel.is_cancelled())
        && let Some(cleared) = locks::clear_abandoned(scope.repo, began)
    {
        match &mut executed {
            Ok(output) => output.text += &format!("\n[{cleared}]"),
            Err(error) => error.message += &format!("\n{cleared}"),
        }
    }
    executed
}

fn ships(open: &Unanswered) -> bool {
    open.call.name == "git"
        && matches!(open.call.sendable_arguments()["action"].as_str(), Some("commit" | "push" | "pr"))
}

fn denied(decision: &Decision, by_user: bool) -> Output {
    let text = match decision {
        _ if by_user => "Not done: the user declined.".to_owned(),
        Decision::Deny(note) if !note.is_empty() => format!("The user denied this call, and said: {note}"),
        _ => "The user denied this call. Do not try it again, or another way; ask what they want.".to_owned(),
    };
    Output::new(DENIED, text).failing()
}

fn waiting(ask: &Ask) -> Ending {
    let id = &ask.id;
    let next_step = match &ask.card.kind {
        CardKind::Question(_) => {
            format!("{}\nAnswer it with `thumb approve {id} --note ANSWER`.", ask.card.body)
        }
        CardKind::Override => format!(
            "{}\nRun `thumb deny {id}`, or `thumb approve {id} --override`.",
            ask.card.warnings.join("\n")
        ),
        CardKind::Approval | CardKind::Plan => format!("Run `thumb approve {id}` or `thumb deny {id}`."),
    };
    Ending::new(Status::NeedsApproval, format!("Waiting for you: {}\n{next_step}", ask.card.title))
}
