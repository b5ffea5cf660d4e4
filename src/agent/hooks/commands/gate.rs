//! What permission rules and hooks say of one call of the model's. The user's own calls pass untouched.

use super::common_call;
use super::fire::{self, Occasion, Verdict};
use crate::agent::session::Session;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::state::setup::Setup;
use crate::state::setup::rules::{CommonCall, Matcher};
use crate::system::config::hooks::{CommandHook, HookEvent};
use crate::tools::effect::Effect;
use crate::tools::registry;
use crate::tools::tool::ToolKind;
use crate::types::event::{Card, Event, Evidence, Output};
use crate::types::message::Call;
use crate::types::open_calls::Unanswered;
use crate::types::permission::{Grant, GrantScope, Risk};
use serde_json::{Value, json};
use std::cell::{Cell, LazyCell, RefCell};
use std::rc::Rc;
use tokio_util::sync::CancellationToken;

const AFTER: [HookEvent; 2] = [HookEvent::PostToolUse, HookEvent::PostToolUseFailure];

pub(crate) struct Gate<'a> {
    session: &'a Session,
    cancel: &'a CancellationToken,
    /// The call as a hook may have changed it.
    pub(crate) next: Unanswered,
    /// `None` if no rule or hook could have a say.
    common: Option<CommonCall>,
    /// As it was when the call was last prepared.
    setup: RefCell<Rc<Setup<'a>>>,
    was_prepared: Cell<bool>,
    is_rewritten: bool,
    refusal: Option<Error>,
    /// Why it needs a card in any mode.
    ask: Option<String>,
    allows: bool,
    context: Vec<String>,
    halt: RefCell<Option<String>>,
}

fn common_form(call: &Call, session: &Session) -> CommonCall {
    let (tool, arguments) = session.tools.meaning(call);
    common_call::of(tool, &arguments, &session.workspace)
}

fn hooks_for<'s>(
    setup: &'s Setup<'_>,
    event: HookEvent,
    call: &CommonCall,
    session: &Session,
) -> Result<Vec<&'s CommandHook>> {
    let matcher = Matcher::new(call, &session.workspace.repo);
    setup.hooks(event, |hook| {
        hook.matches(&call.names()) && hook.condition.as_ref().is_none_or(|rule| matcher.meets(rule))
    })
}

impl<'a> Gate<'a> {
    /// Says whether no rule or hook is about a call, so that it needs no gate.
    pub(crate) fn ignores(session: &Session) -> impl Fn(&Call) -> bool {
        let setup = LazyCell::new(|| Setup::of(&session.workspace));
        move |call| {
            let Ok(setup) = &*setup else { return false };
            if setup.is_empty() {
                return true;
            }
            let common = common_form(call, session);
            let has_none =
                |event| hooks_for(setup, event, &common, session).is_ok_and(|hooks| hooks.is_empty());
            matches!(setup.check(&common), Ok(None))
                && has_none(HookEvent::PreToolUse)
                && AFTER.into_iter().all(has_none)
        }
    }

    /// Checks the rules, and runs the hooks that come before the call.
    pub(crate) async fn open(
        session: &'a Session,
        next: &Unanswered,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let setup = Rc::new(Setup::of(&session.workspace)?);
        let mut gate = Self {
            session,
            cancel,
            next: next.clone(),
            common: (!next.by_user && !setup.is_empty()).then(|| common_form(&next.call, session)),
            setup: RefCell::new(setup.clone()),
            was_prepared: Cell::new(false),
            is_rewritten: false,
            refusal: None,
            ask: None,
            allows: false,
            context: Vec::new(),
            halt: RefCell::default(),
        };
        if gate.common.is_some() {
            super::warn(session, &setup)?;
            match gate.consult(&setup).await {
                Err(error) if error.kind == ErrorKind::Failed => gate.refusal = Some(error),
                other => other?,
            }
        }
        Ok(gate)
    }

    async fn consult(&mut self, setup: &Setup<'_>) -> Result<()> {
        let Some(common) = self.common.clone() else { return Ok(()) };
        self.ask = setup.check(&common)?;
        let verdict = self.fire(setup, HookEvent::PreToolUse, json!({})).await?;
        refuse_if_blocked(&verdict)?;
        self.allows = verdict.allows;
        self.ask = verdict.ask.map(|reason| format!("A hook asks: {reason}")).or(self.ask.take());
        self.context = verdict.context;
        if verdict.input.iter().all(|(key, value)| common.input[key] == *value) {
            return Ok(());
        }
        let (tool, arguments) = self.session.tools.meaning(&self.next.call);
        let Some(updated) = common_call::updated(tool, &arguments, &common.input, &verdict.input) else {
            self.ask = Some(
                "A hook would change this call in a way that thumb cannot. This is as it was.".to_owned(),
            );
            return Ok(());
        };
        self.next.call =
            Call { name: tool.to_owned(), arguments: updated.to_string(), ..self.next.call.clone() };
        self.is_rewritten = true;
        let told = format!("A hook changed the call to: {}", registry::title(&self.next.call));
        self.context.push(format!("[{told}]"));
        self.session.log(Event::Notice { text: told })?;
        let common = self.common.insert(common_form(&self.next.call, self.session));
        self.ask = setup.check(common)?.or(self.ask.take());
        Ok(())
    }

    async fn fire(&self, setup: &Setup<'_>, event: HookEvent, mut fields: Value) -> Result<Verdict> {
        let Some(common) = &self.common else { return Ok(Verdict::default()) };
        let hooks = hooks_for(setup, event, common, self.session)?;
        let fields = || {
            fields["tool_name"] = json!(common.name);
            fields["tool_input"] = common.input.clone();
            fields["tool_use_id"] = json!(self.next.call.id);
            fields
        };
        let verdict =
            Occasion { session: self.session, event, cancel: self.cancel }.fire(&hooks, fields).await?;
        if verdict.halt.is_some() {
            self.halt.replace(verdict.halt.clone());
        }
        Ok(verdict)
    }

    /// `None` if no rule or hook could have a say.
    fn setup(&self) -> Option<Rc<Setup<'a>>> {
        self.common.as_ref().map(|_| self.setup.borrow().clone())
    }

    /// The effect with what the rules and hooks add to it, unless they refuse it.
    pub(crate) async fn prepare<'e>(
        &self,
        preparing: impl Future<Output = Result<Effect<'e>>>,
    ) -> Result<Effect<'e>> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        // A rule may have come while a card waited.
        if self.was_prepared.replace(true) && !self.next.by_user {
            let setup = Setup::of(&self.session.workspace)?;
            setup.check(&common_form(&self.next.call, self.session))?;
            self.setup.replace(Rc::new(setup));
        }
        let mut effect = preparing.await?;
        let Some(setup) = self.setup() else { return Ok(effect) };
        if effect.card.title.is_empty() {
            effect.card =
                Card { body: registry::title(&self.next.call), is_code: true, ..Card::titled("Allow this?") };
        }
        if let Some(why) = &self.ask {
            effect.card.warnings.push(text::clip(why, 1000));
            // "Always" would not hold.
            (effect.card.grant, effect.card.push_grant) = (None, None);
        }
        // The log has the call as the model wrote it, which may have needed a receipt.
        if self.is_rewritten && self.session.tools.kind(&self.next.call) == ToolKind::Command {
            effect.evidence.get_or_insert(Evidence::None);
            effect.risk = effect.risk.max(Risk::Act);
        }
        if let Some(Evidence::Files { changes, .. }) = &effect.evidence
            && let [change] = &changes[..]
            && setup.holds_up_hooks(&change.path)?
        {
            effect.card.warnings.push("This ends the repo's trust, so its hooks stop.".to_owned());
            effect.risk = effect.risk.max(Risk::Act);
        }
        Ok(effect)
    }

    /// For a helper's look, about which nobody can be asked.
    pub(crate) async fn without_card(&self, look: impl Future<Output = Result<Output>>) -> Result<Output> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        } else if let Some(why) = &self.ask {
            return Err(Error::failed(format!("Not run: a helper cannot ask the user. {why}")));
        }
        let mut output = look.await;
        self.after(&mut output).await;
        output
    }

    pub(crate) fn needs_card(&self) -> bool {
        self.ask.is_some()
    }

    /// The grants that the repo's allow rules stand for.
    pub(crate) fn grants(&self, needed: &GrantScope) -> Result<Vec<Grant>> {
        self.setup().map_or(Ok(Vec::new()), |setup| setup.grants(Some(needed)))
    }

    /// A card is about to be shown. Whether a hook says yes in the user's place; fails if one says no.
    pub(crate) async fn is_allowed_by_hook(&self, effect: &Effect<'_>) -> Result<bool> {
        let Some(setup) = self.setup() else { return Ok(false) };
        let may_allow = effect.risk < Risk::Grave && !self.needs_card();
        if self.allows && may_allow {
            return Ok(true);
        }
        let verdict = self.fire(&setup, HookEvent::PermissionRequest, json!({})).await?;
        refuse_if_blocked(&verdict)?;
        Ok(verdict.allows && verdict.ask.is_none() && may_allow)
    }

    pub(crate) fn has_hooks_after(&self) -> Result<bool> {
        self.has_hooks(HookEvent::PostToolUse)
    }

    fn has_hooks(&self, event: HookEvent) -> Result<bool> {
        let (Some(setup), Some(common)) = (self.setup(), &self.common) else { return Ok(false) };
        Ok(!hooks_for(&setup, event, common, self.session)?.is_empty())
    }

    /// Runs the hooks that follow the call, and adds what all of them said to its result.
    pub(crate) async fn after(&self, executed: &mut Result<Output>) {
        if self.common.is_none() || self.cancel.is_cancelled() {
            return;
        }
        let (went_well, result) = match executed {
            Ok(output) => (!output.is_failure, &mut output.text),
            Err(error) => (false, &mut error.message),
        };
        let path = self.common.as_ref().and_then(CommonCall::path);
        let response = json!({"success": went_well, "stdout": result, "stderr": "", "filePath": path});
        let fields = if went_well { json!({"tool_response": response}) } else { json!({"error": result}) };
        let event = AFTER[usize::from(!went_well)];
        let firing = async {
            if !self.has_hooks(event)? {
                return Ok(Verdict::default());
            }
            // Read again, since the call may have changed a script.
            self.fire(&Setup::of(&self.session.workspace)?, event, fields).await
        };
        let mut notes = self.context.clone();
        // The call has happened, so its result must be logged whatever becomes of the hooks.
        match firing.await {
            Ok(verdict) => {
                notes.extend(
                    verdict.block.map(|reason| format!("[The call ran, and a hook objects:]\n{reason}")),
                );
                notes.extend(verdict.context);
            }
            Err(error) => notes.push(format!("[Its hooks did not finish: {}]", error.message)),
        }
        for note in notes {
            *result += &format!("\n{note}");
        }
    }

    /// Fails if a hook said that the run must end.
    pub(crate) fn check_halt(&self) -> Result<()> {
        self.halt.take().map_or(Ok(()), |reason| Err(fire::halted(&reason)))
    }
}

fn refuse_if_blocked(verdict: &Verdict) -> Result<()> {
    let reason = verdict.block.as_ref().or(verdict.halt.as_ref());
    reason.map_or(Ok(()), |reason| Err(Error::failed(format!("Not run: a hook blocked it: {reason}"))))
}
