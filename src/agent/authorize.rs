//! Whether a call may run: by the mode, by a grant, or by the user's decision on its card.

use super::Agent;
use super::run::Run;
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::policy::grant;
use crate::tools;
use crate::tools::{Effect, Scope};
use crate::types::event::{Ask, Authority, CardKind, Decision, Event};
use crate::types::log::Unanswered;
use crate::types::permission::Risk;
use std::os::unix::fs::MetadataExt;
use std::time::Instant;

pub(crate) const CHANGED: &str = "This has changed since you last saw it.";
const MOVED: &str = "This is not the folder that it was asked in: it was replaced, or this is another proot.";
pub(crate) const EXPIRED: &str = "The last card for this had expired.";

pub(super) enum Verdict<'a> {
    Allowed(Effect<'a>, Authority),
    /// The user's words take the place of the effect.
    Settled(Decision),
    /// Nobody has decided, and nobody here will.
    Waiting(Ask),
}

impl Agent {
    /// The world may move while a card is up, so the effect is prepared again after each wait.
    pub(super) async fn authorize<'a>(
        &self,
        next: &Unanswered,
        scope: Scope<'a>,
        run: &mut Run,
    ) -> Result<Verdict<'a>> {
        let custom = self.options.borrow().custom.clone();
        loop {
            self.collect_decision()?;
            // A denial needs no effect, and must reach the model even if the call could no longer run.
            let refusal = self.decision.borrow_mut().take_if(|(_, decision)| !decision.approves());
            if let Some((ask, decision)) = refusal {
                self.log(Event::Decided { ask, decision: decision.clone() })?;
                return Ok(Verdict::Settled(decision));
            }
            let prepared = tools::prepare(&next.call, scope, &custom).await;
            let shown = self.with_log(|log| log.waiting().cloned());
            let lapse = shown.as_ref().and_then(|ask| match &prepared {
                _ if ask.folder.is_some() && ask.folder != self.folder() => Some(MOVED),
                Ok(effect) if effect.hash == ask.hash => {
                    ask.expires.is_some_and(|expires| expires <= clock::now()).then_some(EXPIRED)
                }
                _ => Some(CHANGED),
            });
            if self.decision.borrow().as_ref().is_some_and(|(_, decision)| !decision.approves()) {
                // It came while the effect was being prepared.
                continue;
            } else if lapse.is_some() {
                self.decision.take();
                self.with_log(|log| log.withdrawal()).into_iter().try_for_each(|event| self.log(event))?;
            }
            let mut effect = prepared?;
            let ask = match (shown, lapse, &effect.card.diff[..]) {
                // All of the file would be replaced, so a new card would offer to drop what the user wrote.
                (_, Some(CHANGED | MOVED), [file]) if next.call.name == "write" => {
                    return Err(tools::changed_meanwhile(&file.path));
                }
                (Some(ask), None, _) => ask,
                (shown, lapse, _) => {
                    if shown.is_none()
                        && let Some(authority) = self.standing_authority(&effect, next)?
                    {
                        return Ok(Verdict::Allowed(effect, authority));
                    }
                    effect.card.warnings.extend(lapse.map(str::to_owned));
                    self.put_to_user(next, &mut effect)?
                }
            };
            let approval = self.decision.borrow_mut().take_if(|(_, decision)| decision.approves());
            if let Some((_, decision)) = approval {
                self.log(Event::Decided { ask: ask.id.clone(), decision: decision.clone() })?;
                if let Some((reach, term)) = ask.card.grantable().zip(decision.term()) {
                    scope.store.add_grant(&scope.repo.home(), &reach, term)?;
                }
                return Ok(Verdict::Allowed(effect, Authority::Approval(ask.id)));
            } else if !self.await_decision(run).await? {
                return Ok(Verdict::Waiting(ask));
            }
        }
    }

    fn folder(&self) -> Option<u64> {
        self.workspace.repo.root.metadata().ok().map(|meta| meta.ino())
    }

    fn put_to_user(&self, next: &Unanswered, effect: &mut Effect<'_>) -> Result<Ask> {
        let ask = Ask {
            id: text::new_id(),
            call: next.call.id.clone(),
            hash: effect.hash.clone(),
            expires: Some(clock::now() + self.workspace.install.config.approval.expires.0),
            folder: self.folder(),
            card: std::mem::take(&mut effect.card),
        };
        self.log(Event::Asked(ask.clone())).map(|()| ask)
    }

    /// What lets `effect` run with no card, if anything does. A grant loses a use here.
    fn standing_authority(&self, effect: &Effect<'_>, next: &Unanswered) -> Result<Option<Authority>> {
        let is_question = matches!(effect.card.kind, CardKind::Question(_));
        let only_looks = is_question
            || (effect.evidence.is_none() && effect.card.kind == CardKind::Approval)
            || effect.risk == Risk::Look;
        if !next.by_user && !only_looks && self.with_log(|log| log.is_planning()) {
            return Err(Error::failed("Not run: in plan mode nothing may be changed.")
                .hint("Finish looking, then answer with your plan."));
        } else if effect.is_commanded && effect.risk != Risk::Grave {
            return Ok(Some(Authority::User));
        } else if !self.with_log(|log| log.mode()).asks_about(effect.risk) {
            return Ok(Some(Authority::Mode));
        }
        let Some(needed) = &effect.reach else { return Ok(None) };
        let store = &self.workspace.store;
        for grant in store.grants(Some(&self.workspace.repo.home()))? {
            if grant::covers(&grant, needed) && store.spend_grant(&grant.id)? {
                return Ok(Some(Authority::Grant(grant.id)));
            }
        }
        Ok(None)
    }

    /// Takes a decision that another process left for the waiting card, unless there is one from here.
    fn collect_decision(&self) -> Result<()> {
        let undecided = self.with_log(|log| log.waiting().map(|ask| ask.id.clone()));
        if let Some(ask) = undecided.filter(|_| self.decision.borrow().is_none()) {
            self.decision.replace(self.workspace.store.posted(&ask)?.map(|decision| (ask, decision)));
        }
        Ok(())
    }

    /// False if there is no one to wait for, or thumb is closing: the card then outlives this process.
    async fn await_decision(&self, run: &mut Run) -> Result<bool> {
        let (since, patience) = (Instant::now(), self.options.borrow().approval_wait);
        let is_decided = loop {
            self.collect_decision()?;
            let left = patience.saturating_sub(since.elapsed());
            if self.decision.borrow().is_some() {
                break true;
            } else if self.is_leaving.get() || (left.is_zero() && !self.is_watched()) {
                break false;
            } else if run.cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
            tokio::select! {
                () = self.wake.notified() => {}
                () = run.cancel.cancelled() => {}
                () = tokio::time::sleep(left), if !self.is_watched() => {}
            }
        };
        run.budget.waited += since.elapsed();
        Ok(is_decided)
    }
}
