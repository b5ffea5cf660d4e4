//! Whether a call may run: by the mode, by a grant, or by the user's decision on its card.

use super::budget::Budget;
use super::hooks::commands::Gate;
use super::mailbox::Mailbox;
use super::session::Session;
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::checkpoints;
use crate::state::policy::{PolicyInput, grant};
use crate::tools::effect::Effect;
use crate::tools::file_change::changed_meanwhile;
use crate::tools::git::{calls, inspect, ship};
use crate::tools::registry;
use crate::tools::scope::{Scope, User};
use crate::tools::tool::{CallDetail, ToolKind};
use crate::types::event::{Ask, Authority, Card, CardKind, Decision, Event, Lapse, Shipment};
use crate::types::message::Call;
use crate::types::open_calls::Unanswered;
use crate::types::permission::Risk;
use std::os::unix::fs::MetadataExt;
use std::pin::Pin;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

pub(super) enum Authorization<'a> {
    Allowed(Effect<'a>, Authority),
    /// A denial or an answer takes the place of the effect.
    Refused(Decision),
    /// Nobody has decided, and nobody here will.
    Waiting(Ask),
}

pub(super) struct Authorizer<'a> {
    pub(super) session: &'a Session,
    pub(super) mailbox: &'a Mailbox,
    pub(super) budget: &'a Budget,
}

/// Puts the questions of a running call on cards. Unlike a card that comes before a call, none outlives it.
pub(super) struct Questions<'a> {
    pub(super) authorizer: &'a Authorizer<'a>,
    pub(super) call: &'a Unanswered,
    pub(super) cancel: &'a CancellationToken,
}

impl User for Questions<'_> {
    fn ask(&self, card: Card) -> Pin<Box<dyn Future<Output = Option<Decision>> + '_>> {
        Box::pin(async move {
            let Authorizer { session, mailbox, .. } = self.authorizer;
            if session.policy.approval_wait() == Some(Duration::ZERO) {
                return None;
            }
            // If the log cannot be written, the call's result will say so.
            let ask = self.authorizer.ask(self.call, "", card, None);
            session.log(Event::Asked(ask.clone())).ok()?;
            let is_decided = self.authorizer.await_decision(self.cancel).await.unwrap_or(false);
            let decided = mailbox.decision.take().filter(|_| is_decided).map(|(_, decision)| decision);
            let decision = decided.clone().unwrap_or(Decision::Withdrawn);
            session.log(Event::Decided { ask: ask.id, decision }).ok()?;
            decided
        })
    }
}

impl Authorizer<'_> {
    /// The world may move while a card is up, so the effect is prepared again after each wait.
    pub(super) async fn authorize<'s>(&self, gate: &Gate<'_>, scope: Scope<'s>) -> Result<Authorization<'s>> {
        let next = &gate.next;
        loop {
            self.collect_decision()?;
            // A denial needs no effect, and must reach the model even if the call could no longer run.
            if let Some(decision) = self.take_refusal()? {
                return Ok(Authorization::Refused(decision));
            }
            let call = self.as_reworded(&next.call);
            let prepared = gate.prepare(self.session.tools.prepare(&call, scope)).await;
            if let Some(decision) = self.take_refusal()? {
                return Ok(Authorization::Refused(decision));
            } else if call != self.as_reworded(&next.call) {
                continue;
            }
            let shown = self.session.with_index(|index| index.waiting().cloned());
            let lapse = shown.as_ref().and_then(|ask| self.lapse_of(ask, prepared.as_ref().ok()));
            if lapse.is_some() {
                self.mailbox.decision.take();
                self.session.log_all(self.session.with_log(|log| log.withdrawal()))?;
            }
            let mut effect = prepared?;
            if let (Some(Lapse::Changed | Lapse::Moved), Some(path)) = (lapse, &effect.overwrites) {
                return Err(changed_meanwhile(path));
            }
            if shown.is_none() && !gate.needs_card() && self.is_shipped(&effect, next, scope) {
                return self.approve_shipped(effect, next, scope);
            }
            // What the user has reworded, they see again.
            if shown.is_none()
                && call == next.call
                && let Some(authority) = self.standing_authority(&effect, gate)?
            {
                return Ok(Authorization::Allowed(effect, authority));
            }
            if shown.is_none() && call == next.call && gate.is_allowed_by_hook(&effect).await? {
                return Ok(Authorization::Allowed(effect, Authority::Hook));
            }
            let ask = match shown.filter(|_| lapse.is_none()) {
                Some(ask) => ask,
                None => {
                    let mut card = self.as_shown(&mut effect, next, scope)?;
                    card.shipment = self.shipment(&effect, next, scope).await.map(Box::new);
                    let ask = self.ask(next, &effect.hash, card, lapse);
                    self.session.log(Event::Asked(ask.clone()))?;
                    ask
                }
            };
            if let Some(decision) = self.mailbox.take_approval() {
                self.session.log(Event::Decided { ask: ask.id.clone(), decision: decision.clone() })?;
                if let Some((granted, term)) = ask.card.grantable().zip(decision.term()) {
                    scope.store.add_grant(&scope.repo.home(), &granted, term)?;
                }
                return Ok(Authorization::Allowed(effect, Authority::Approval(ask.id)));
            }
            if !self.await_decision(scope.launcher.cancel).await? {
                return Ok(Authorization::Waiting(ask));
            }
        }
    }

    fn take_refusal(&self) -> Result<Option<Decision>> {
        let Some((ask, decision)) = self.mailbox.take_refusal() else { return Ok(None) };
        self.session.log(Event::Decided { ask, decision: decision.clone() })?;
        Ok(Some(decision).filter(|decision| !matches!(decision, Decision::Reword(_))))
    }

    fn as_reworded(&self, call: &Call) -> Call {
        let words = self.session.with_index(|index| index.rewording(&call.id).map(str::to_owned));
        words.map_or_else(
            || call.clone(),
            |words| calls::reworded(call, self.session.tools.meaning(call).1, &words),
        )
    }

    /// What Ship would send, if `effect` is a commit and a plain push follows it with no other commit between.
    async fn shipment(&self, effect: &Effect<'_>, next: &Unanswered, scope: Scope<'_>) -> Option<Shipment> {
        let tools = &self.session.tools;
        let open = self.session.with_index(|index| index.open_calls().iter().cloned().collect::<Vec<_>>());
        let moves_head = |later: &&Unanswered| {
            tools.kind(&later.call).ships() || tools.kind(&later.call) == ToolKind::Checkout
        };
        let push = open.iter().skip_while(|open| open.call.id != next.call.id).skip(1).find(moves_head)?;
        let shipment = ship::offer(effect, &tools.meaning(&push.call).1, scope).await?;
        (tools.kind(&push.call) == ToolKind::Push)
            .then(|| Shipment { call: push.call.id.clone(), ..shipment })
    }

    /// Whether Ship was tapped for this push, and it sends just what that card showed.
    fn is_shipped(&self, effect: &Effect<'_>, next: &Unanswered, scope: Scope<'_>) -> bool {
        self.session.with_log(|log| {
            let names_it =
                |ask: &Ask| ask.card.shipment.as_ref().is_some_and(|shipment| shipment.call == next.call.id);
            let last = log.decisions().find(|(ask, _)| names_it(ask) || ask.call == next.call.id);
            let Some((ask, Decision::Ship)) = last else { return false };
            let made = log.open_turn().results().find(|result| result.call == ask.call);
            ask.expires.is_none_or(|expires| expires > clock::now())
                && made.is_some_and(|made| ship::covers(&ask.card, made, effect, scope).unwrap_or(false))
        })
    }

    /// The push gets a card of its own in the log, approved at once. No front end is told, as there is nothing to ask.
    fn approve_shipped<'s>(
        &self,
        mut effect: Effect<'s>,
        next: &Unanswered,
        scope: Scope<'_>,
    ) -> Result<Authorization<'s>> {
        let card = self.as_shown(&mut effect, next, scope)?;
        let ask = self.ask(next, &effect.hash, card, None);
        let id = ask.id.clone();
        let events = vec![Event::Asked(ask), Event::Decided { ask: id.clone(), decision: Decision::Approve }];
        self.session.journal.borrow_mut().append_all(scope.store, events)?;
        Ok(Authorization::Allowed(effect, Authority::Approval(id)))
    }

    /// Why `ask` no longer holds for the effect as it is now, if it does not.
    fn lapse_of(&self, ask: &Ask, effect: Option<&Effect<'_>>) -> Option<Lapse> {
        if ask.folder.is_some() && ask.folder != self.folder() {
            Some(Lapse::Moved)
        } else if effect.is_none_or(|effect| effect.hash != ask.hash) {
            Some(Lapse::Changed)
        } else if ask.expires.is_some_and(|expires| expires <= clock::now()) {
            Some(Lapse::Expired)
        } else {
            None
        }
    }

    fn folder(&self) -> Option<u64> {
        self.session.workspace.repo.root.metadata().ok().map(|meta| meta.ino())
    }

    /// The card as it is shown and stored. The effect's hash covers nothing that changes here.
    fn as_shown(&self, effect: &mut Effect<'_>, next: &Unanswered, scope: Scope<'_>) -> Result<Card> {
        let mut card = std::mem::take(&mut effect.card);
        let detail = registry::detail(&next.call);
        // A new file is the model's own words, which the log holds anyway.
        if !matches!(detail, Some(CallDetail::Write { .. } | CallDetail::Edit { .. })) {
            card.diff = inspect::for_model(card.diff, scope.repo);
        }
        if self.session.tools.kind(&next.call) == ToolKind::Command && effect.evidence.is_some() {
            let command = if let Some(CallDetail::Command(command)) = &detail { command } else { "" };
            card.warnings.extend(checkpoints::warning(
                command,
                scope.repo,
                scope.store,
                scope.launcher.cancel,
            )?);
        }
        Ok(card)
    }

    fn ask(&self, next: &Unanswered, hash: &str, mut card: Card, lapse: Option<Lapse>) -> Ask {
        if let Some(lapse) = lapse {
            card.warnings.push(lapse.warning().to_owned());
        }
        Ask {
            id: text::new_id(),
            call: next.call.id.clone(),
            hash: hash.to_owned(),
            expires: Some(clock::now() + self.session.workspace.install.config.approval.expires.0),
            folder: self.folder(),
            lapse,
            card,
        }
    }

    /// What lets `effect` run with no card, if anything does. A grant loses a use here.
    fn standing_authority(&self, effect: &Effect<'_>, gate: &Gate<'_>) -> Result<Option<Authority>> {
        let next = &gate.next;
        let only_looks = matches!(effect.card.kind, CardKind::Question(_))
            || (effect.evidence.is_none() && effect.card.kind == CardKind::Approval)
            || effect.risk == Risk::Look;
        if !next.by_user && !only_looks && self.session.with_index(|index| index.is_planning()) {
            return Err(Error::failed("Not run: in plan mode nothing may be changed.")
                .hint("Finish looking, then answer with your plan."));
        } else if gate.needs_card() {
            return Ok(None);
        }
        let input = PolicyInput {
            mode: self.session.with_index(|index| index.mode()),
            risk: effect.risk,
            is_commanded: effect.is_commanded && next.by_user,
            takes_grants: self.session.tools.kind(&next.call).takes_grants(),
        };
        for authority in [Authority::User, Authority::Mode] {
            if input.is_met_by(&authority) {
                return Ok(Some(authority));
            }
        }
        let Some(needed) = &effect.grant_scope else { return Ok(None) };
        let workspace = &self.session.workspace;
        let by_rule = gate.grants(needed)?.pop().map(|grant| Authority::Grant(grant.id));
        if by_rule.as_ref().is_some_and(|authority| input.is_met_by(authority)) {
            return Ok(by_rule);
        }
        for held in workspace.store.grants(Some(&workspace.repo.home()))? {
            let authority = Authority::Grant(held.id.clone());
            if input.is_met_by(&authority)
                && grant::covers(&held, needed)
                && workspace.store.spend_grant(&held.id)?
            {
                return Ok(Some(authority));
            }
        }
        Ok(None)
    }

    /// Takes a decision that another process left for the waiting card, unless there is one from here.
    fn collect_decision(&self) -> Result<()> {
        let waiting = self.session.with_index(|index| index.waiting().map(|ask| ask.id.clone()));
        if let Some(ask) = waiting
            && !self.mailbox.has_decision()
            && let Some(decision) = self.session.workspace.store.posted(&ask)?
        {
            self.mailbox.decision.replace(Some((ask, decision)));
        }
        Ok(())
    }

    /// False if there is no one to wait for, or the session is closing: the card then outlives this run.
    async fn await_decision(&self, cancel: &CancellationToken) -> Result<bool> {
        let since = Instant::now();
        let is_decided = loop {
            self.collect_decision()?;
            let left = self.session.policy.approval_wait().map(|wait| wait.saturating_sub(since.elapsed()));
            if self.mailbox.has_decision() {
                break true;
            } else if self.mailbox.is_closing.get() || left.is_some_and(|left| left.is_zero()) {
                break false;
            } else if cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
            tokio::select! {
                () = self.mailbox.wake.notified() => {}
                () = cancel.cancelled() => {}
                () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => {}
            }
        };
        self.budget.note_wait(since);
        Ok(is_decided)
    }
}
