//! One call: prepare it, have it allowed, take a checkpoint, write the receipt, execute it, record the outcome.

use super::authorize::{Authorization, Authorizer, Questions};
use super::hooks::commands::Gate;
use super::hooks::{Hook, Starting};
use super::protocol::{Activity, RunPolicy};
use super::session::Session;
use super::step::Step;
use super::{recovery, size};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{secrets, text};
use crate::clients::provider::Model;
use crate::state::checkpoints;
use crate::state::workspace::Workspace;
use crate::system::overlap;
use crate::system::process::Launcher;
use crate::tools::effect::Effect;
use crate::tools::git::inspect;
use crate::tools::jobs::Watch;
use crate::tools::registry;
use crate::tools::scope::{MAX_OUTPUT_BYTES, Scope};
use crate::tools::tool::ToolKind;
use crate::types::command;
use crate::types::content::Change;
use crate::types::ending::{self, Ending};
use crate::types::event::{
    Ask, Authority, CallResult, CardKind, Decision, Event, Evidence, NotRun, Outcome, Output, Receipt, Status,
};
use crate::types::message::Call;
use crate::types::open_calls::Unanswered;
use crate::types::permission::Risk;
use crate::types::snapshot::Snapshot;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Each may be a few processes, and Android kills every app's children once there are 32 in all.
pub(super) const MAX_OVERLAPPING: usize = 4;

pub(super) struct Pipeline<'a> {
    pub(super) session: &'a Session,
    pub(super) model: &'a Model,
    pub(super) hooks: &'a [Box<dyn Hook>],
    pub(super) authorizer: Authorizer<'a>,
    pub(super) cancel: &'a CancellationToken,
}

/// What came of a call, before it is logged.
struct Attempt {
    output: Result<Output>,
    receipt: Option<String>,
    /// What the checkpoints found, which counts however the call ended.
    changes: Vec<Change>,
    denial: Option<Decision>,
}

impl Attempt {
    fn without_receipt(output: Result<Output>) -> Self {
        Self { output, receipt: None, changes: Vec::new(), denial: None }
    }
}

impl Pipeline<'_> {
    /// For a call of the model's.
    fn scope<'s>(
        &'s self,
        events: &'s [Arc<Event>],
        receipt: &'s str,
        progress: &'s dyn Fn(String),
    ) -> Scope<'s> {
        Scope {
            launcher: Launcher { receipt: Some(receipt), ..self.session.launcher(self.cancel, progress) },
            events,
            output_limit: size::share(self.model.endpoint().context, MAX_OUTPUT_BYTES),
            by_user: false,
            ..self.session.scope(self.cancel)
        }
    }

    /// Runs the looks with which `open` starts side by side, and logs their results in order. They stop at the
    /// first call that needs a card or a receipt, so none overtakes a change. False if there are no such looks.
    pub(super) async fn perform_looks(&self, open: &[Unanswered]) -> Result<bool> {
        let tools = &self.session.tools;
        let needs_no_gate = Gate::ignores(self.session);
        let may_overlap =
            |look: &&Unanswered| !look.by_user && tools.may_overlap(&look.call) && needs_no_gate(&look.call);
        let looks: Vec<_> = open
            .iter()
            .take_while(|look| open.len() > 1 && may_overlap(look))
            .map(|look| (look, text::new_id()))
            .collect();
        if looks.len() < 2 || self.session.with_index(|index| index.waiting().is_some()) {
            return Ok(false);
        }
        let events = self.session.events();
        let progress = |line| self.session.emit(Activity::Progress(line));
        let scopes: Vec<Scope<'_>> = looks.iter().map(|(_, id)| self.scope(&events, id, &progress)).collect();
        let preparing = looks.iter().zip(&scopes).map(|((look, _), scope)| tools.prepare(&look.call, *scope));
        let prepared = overlap::all(preparing).await;
        if self.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let mode = self.session.with_index(|index| index.mode());
        let needs_nothing = |effect: &Result<Effect<'_>>| match effect {
            Ok(effect) => effect.evidence.is_none() && !mode.asks_about(effect.risk),
            Err(_) => true,
        };
        let running =
            prepared.into_iter().take_while(needs_nothing).map(async |effect| effect?.execute().await);
        let outputs = overlap::all(running).await;
        let has_run = !outputs.is_empty();
        for ((look, _), output) in looks.iter().zip(outputs) {
            self.authorizer.budget.check_call(self.session)?;
            let has_failed = !output.as_ref().is_ok_and(|output| !output.is_failure);
            let ends_reply = has_failed && self.do_later_calls_depend_on(look);
            self.record(look, Attempt::without_receipt(output), scopes[0].output_limit)?;
            if ends_reply {
                break;
            }
        }
        Ok(has_run)
    }

    /// Returns an ending if the call has to wait beyond this run.
    pub(super) async fn perform(&self, next: &Unanswered) -> Result<Option<Ending>> {
        let gate = Gate::open(self.session, next, self.cancel).await?;
        let next = &gate.next;
        let events = self.session.events();
        let receipt = text::new_id();
        let progress = |line| self.session.emit(Activity::Progress(line));
        let questions = Questions { authorizer: &self.authorizer, call: next, cancel: self.cancel };
        let scope = Scope {
            by_user: next.by_user,
            user: Some(&questions),
            ..self.scope(&events, &receipt, &progress)
        };
        let mut attempt = match self.authorizer.authorize(&gate, scope).await {
            Ok(Authorization::Waiting(ask)) => return Ok(Some(waiting(&ask))),
            Ok(Authorization::Refused(Decision::Answer(answer))) => {
                Attempt::without_receipt(Ok(Output::new(&answer, format!("The user answered: {answer}"))))
            }
            Ok(Authorization::Refused(decision)) => {
                let output = denied(&decision, next.by_user);
                Attempt { denial: Some(decision), ..Attempt::without_receipt(Ok(output)) }
            }
            Ok(Authorization::Allowed(effect, allowed_by)) => {
                let _watch = self.watch(next, &receipt);
                self.execute(&gate, effect, allowed_by, &receipt).await?
            }
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => Attempt::without_receipt(Err(error)),
        };
        if let Some(prompt) = attempt.output.as_mut().ok().and_then(|output| output.for_helper.take()) {
            let Self { session, model, cancel, authorizer: Authorizer { mailbox, budget, .. }, .. } = self;
            attempt.output =
                Step { session, model, mailbox, budget, cancel }.ask_helper(prompt, scope).await?;
        }
        self.record(next, attempt, scope.output_limit)?;
        gate.check_halt()?;
        Ok(None)
    }

    fn watch<'w>(&'w self, next: &Unanswered, receipt: &'w str) -> Option<Watch<'w>> {
        let is_command = self.session.tools.kind(&next.call) == ToolKind::Command;
        let watch = (is_command && self.session.policy == RunPolicy::Interactive)
            .then(|| self.session.jobs.watch(receipt))?;
        self.session.emit(Activity::Running { call: next.call.id.clone(), output: watch.output.clone() });
        Some(watch)
    }

    async fn execute(
        &self,
        gate: &Gate<'_>,
        effect: Effect<'_>,
        allowed_by: Authority,
        receipt: &str,
    ) -> Result<Attempt> {
        let next = &gate.next;
        let Some(mut evidence) = effect.evidence.clone() else {
            let mut output = effect.execute().await;
            gate.after(&mut output).await;
            return Ok(Attempt::without_receipt(output));
        };
        let kind = self.session.tools.kind(&next.call);
        let mut before = None;
        if kind == ToolKind::Command && effect.risk > Risk::Look {
            before = Some(match self.session.checkpoint(self.cancel) {
                Ok((id, snapshot)) => {
                    evidence = Evidence::Command { snapshot: id };
                    Ok(snapshot)
                }
                // A repo that cannot be read must not stop the command that might mend it.
                Err(error) if error.kind == ErrorKind::Failed => Err(error),
                Err(error) => return Err(error),
            });
        } else if kind == ToolKind::Edit && gate.has_hooks_after()? {
            // A formatter's changes belong to the edit, or undo would take them for the user's.
            before = Some(self.session.checkpoint(self.cancel).map(|(_, snapshot)| snapshot));
        }
        let starting = Starting {
            effect: &effect,
            kind,
            by_user: next.by_user,
            allowed_by: &allowed_by,
            receipt,
            worktree: before.as_ref().and_then(|before| before.as_ref().ok()),
            cancel: self.cancel,
        };
        let mut after_effect = Vec::new();
        for hook in self.hooks {
            after_effect.extend(hook.around_effect(self.session, &starting)?);
        }
        // With the receipt first, a kill leaves an unknown to settle. The other order could push twice.
        self.session.log(Event::Receipt(Receipt {
            id: receipt.to_owned(),
            call: next.call.id.clone(),
            title: registry::title(&next.call),
            hash: effect.hash.clone(),
            allowed_by,
            risk: Some(effect.risk),
            evidence,
        }))?;
        let mut output = effect.execute().await;
        gate.after(&mut output).await;
        let changes = match before {
            Some(before) => self.changes_since(before, &mut output)?,
            None => Vec::new(),
        };
        for hook in after_effect {
            if let Err(error) = hook(&mut output, &changes) {
                output = Err(error);
            }
        }
        Ok(Attempt { output, receipt: Some(receipt.to_owned()), changes, denial: None })
    }

    fn changes_since(&self, before: Result<Snapshot>, output: &mut Result<Output>) -> Result<Vec<Change>> {
        let Workspace { repo, store, .. } = &*self.session.workspace;
        // Not cancellable: a stopped command's changes must be undoable too.
        let changes = before.and_then(|before| {
            let after = checkpoints::take(repo, store, &CancellationToken::new())?;
            checkpoints::without_other_sessions(&self.session.id(), &before, &after, repo, store)
        });
        let (changes, note) = match changes {
            Ok(changes) => {
                let note = shared_note(&changes);
                (changes, note)
            }
            Err(error) if error.kind == ErrorKind::Storage => return Err(error),
            Err(error) => (Vec::new(), Some(format!("Its file changes are not recorded: {}", error.message))),
        };
        if let (Ok(output), Some(note)) = (output, note) {
            output.text += &format!("\n[{note}]");
        }
        Ok(changes)
    }

    fn record(&self, call: &Unanswered, attempt: Attempt, output_limit: usize) -> Result<()> {
        let Attempt { output, receipt, changes, denial } = attempt;
        let (outcome, mut output, unknown) = match output {
            Ok(mut output) if output.is_unknown => {
                let message = format!(
                    "{} {}",
                    is_unknown_whether(&call.call),
                    output.text.lines().next().unwrap_or_default()
                );
                let text =
                    format!("{message}\n{}", recovery::how_to_settle(receipt.as_deref().unwrap_or_default()));
                output.events.push(Event::Notice { text });
                output.text = format!("Outcome unknown. {}\n{}", output.text, recovery::DO_NOT_REPEAT);
                output.summary = "unknown".to_owned();
                (Outcome::Unknown, output, None)
            }
            Ok(output) if output.is_failure => (Outcome::Failed, output, None),
            Ok(output) => (Outcome::Succeeded, output, None),
            // Recovery will settle it from evidence, once the database works again.
            Err(error) if error.kind == ErrorKind::Storage => return Err(error),
            Err(error) if error.kind == ErrorKind::Unknown => {
                let text = format!("Outcome unknown. {error}\n{}", recovery::DO_NOT_REPEAT);
                (Outcome::Unknown, Output::new("unknown", text), Some(error))
            }
            Err(error) => {
                let summary = if error.kind == ErrorKind::Cancelled { "stopped" } else { "" };
                (Outcome::Failed, Output::new(summary, error.to_string()), None)
            }
        };
        let Workspace { repo, store, .. } = &*self.session.workspace;
        for own in std::mem::take(&mut output.changes) {
            match changes.iter().find(|found| found.path == own.path) {
                None => output.changes.push(own),
                Some(found) if found.after == own.after => {}
                Some(_) => output.text += &format!("\n[A hook then changed {}.]", own.path),
            }
        }
        output.changes.extend(changes);
        if let Some(words) =
            self.session.with_index(|index| index.rewording(&call.call.id).map(str::to_owned))
            && !call.by_user
        {
            output.text += &format!("\n[On its card, the user changed your words to: {words}]");
        }
        output.surprise = inspect::for_model(output.surprise, repo);
        let has_changes = !output.changes.is_empty();
        output.text = text::clip(&secrets::redact(&output.text), output_limit);
        if output.text.trim().is_empty() {
            output.text = "(no output)".to_owned();
        }
        let image = output.image.take();
        let image_name = output.seen.as_ref().map_or("screenshot", |(path, _)| path).to_owned();
        let events = std::mem::take(&mut output.events);
        let follow_up = output.follow_up.take();
        let offer = output.offer.take();
        let ends_planning = output.ends_planning;
        self.session.log(Event::Result(CallResult {
            call: call.call.id.clone(),
            receipt: receipt.clone(),
            outcome,
            not_run: denial.as_ref().map(|_| NotRun::Denied),
            output,
        }))?;
        if has_changes {
            store.keep_to_budget(&repo.key())?;
        }
        if let Some(image) = image {
            self.session.log(Event::Image { name: image_name, image })?;
        }
        self.session.log_all(events)?;
        if let Some(error) = unknown
            && !self.cancel.is_cancelled()
        {
            let message = format!("{} {}", is_unknown_whether(&call.call), error.message);
            let hint = recovery::how_to_settle(&receipt.unwrap_or_default());
            return Err(Error::new(error.kind, message).hint(hint));
        }
        if denial.is_some() {
            self.skip_the_rest("the user denied an earlier call")?;
        } else if outcome != Outcome::Succeeded && self.do_later_calls_depend_on(call) {
            self.skip_the_rest("an earlier call failed")?;
        }
        if let Some(offer) = offer.filter(|offer| self.may_offer(offer, call.by_user)) {
            self.session.log(Event::Phrase { said: String::new(), call: *offer })?;
        }
        if ends_planning {
            self.session.log(Event::Planning { on: false })?;
        }
        // With nobody watching, a call of the user's that fails must say so, not start a model.
        let may_follow_up = self.session.policy == RunPolicy::Interactive || outcome == Outcome::Succeeded;
        let reason = denial.as_ref().and_then(command::reason);
        if let Some(prompt) = reason.or(follow_up.as_deref().filter(|_| may_follow_up))
            && call.by_user
            && (self.model.is_key_sealed() || self.model.check().is_ok())
        {
            self.session.log_prompt(prompt, &[])?;
        }
        Ok(())
    }

    /// Only once, and never where a card would hold up a run that is meant to go unwatched.
    fn may_offer(&self, offer: &Call, by_user: bool) -> bool {
        let is_same =
            |event: &Event| matches!(event, Event::Phrase { call, .. } if call.arguments == offer.arguments);
        let policy = self.session.policy;
        self.session.with_log(|log| {
            let is_watched = policy == RunPolicy::Interactive
                || (!by_user && log.mode().asks_about(Risk::Act) && !policy.is_scheduled());
            is_watched && !log.is_planning() && !log.iter().any(is_same)
        })
    }

    /// A commit or a push that was sent along with a change must not go out without it.
    fn do_later_calls_depend_on(&self, failed: &Unanswered) -> bool {
        let kind = self.session.tools.kind(&failed.call);
        let was_a_change = matches!(kind, ToolKind::Edit | ToolKind::Command) || kind.ships();
        failed.by_user || (was_a_change && self.does_an_open_call_ship())
    }

    fn does_an_open_call_ship(&self) -> bool {
        self.session.with_index(|index| {
            let open = index.open_calls();
            let last = open.iter().next_back().map(|open| open.call.id.clone());
            let ships = *self.session.nothing_ships_up_to.borrow() != last
                && open.iter().any(|open| self.session.tools.kind(&open.call).ships());
            if !ships {
                self.session.nothing_ships_up_to.replace(last);
            }
            ships
        })
    }

    fn skip_the_rest(&self, why: &str) -> Result<()> {
        self.session.log_all(self.session.with_log(|log| ending::skipped_results(log, why)))
    }
}

fn is_unknown_whether(call: &Call) -> String {
    format!("It is unknown whether \"{}\" happened.", registry::title(call))
}

fn shared_note(changes: &[Change]) -> Option<String> {
    let shared: Vec<&str> =
        changes.iter().filter(|change| change.is_shared).map(|change| &*change.path).collect();
    let names = text::some_of(&shared, 10);
    (!shared.is_empty()).then(|| {
        format!("The user or another session may have changed {names} meanwhile. Undo leaves those, and a commit must name them.")
    })
}

fn denied(decision: &Decision, by_user: bool) -> Output {
    let text = match decision {
        _ if by_user => "Not done: the user declined.".to_owned(),
        Decision::Deny(note) if !note.is_empty() => format!("The user denied this call, and said: {note}"),
        _ => "The user denied this call. Do not try it again, or another way; ask what they want.".to_owned(),
    };
    Output::new("denied", text).failing()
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
