//! Acting and finishing. Both look once more first: an approval may have taken minutes.

use super::{POLL, RELOADED, Session};
use crate::base::error::{ErrorKind, Result};
use crate::clients::automation::action::ScreenAction;
use crate::clients::automation::change::{Live, Print, brief, without_time};
use crate::clients::automation::screen::Screen;
use crate::clients::automation::state::{Pending, Snapshot, State};
use crate::clients::automation::{Failure, Label, Surface, gate, proof, readiness, words};
use crate::types::event::Output;
use std::time::{Duration, Instant};

/// Whoever approves in Termux or in the shade needs a moment to get back to the app.
const TIME_TO_RETURN: Duration = Duration::from_secs(15);

impl<S: Surface> Session<'_, S> {
    /// Judges `action` by the log alone. Admitted or not, it spends the snapshot that it names.
    pub(crate) fn admit(
        &mut self,
        action: ScreenAction,
        named: Option<&str>,
        target: Option<&str>,
    ) -> Result<ScreenAction, Failure> {
        let snapshot = gate::current(&self.state, named, Label::UncertainState)?;
        let admitted = gate::admit::<S>(snapshot, action, target, self.state.may_reopen);
        let is_repeat =
            admitted.as_ref().is_ok_and(|it| self.state.useless.contains(&gate::key(it, snapshot)));
        self.state.is_spent = true;
        if self.state.is_over {
            return Err(gate::attempt_over("Nothing was sent."));
        } else if is_repeat {
            self.state.is_over = true;
            return Err(gate::attempt_over("That already changed nothing, so it was not sent again."));
        }
        admitted
    }

    /// `action` is what `admit` returned.
    pub(crate) async fn act(mut self, action: ScreenAction) -> Result<Output> {
        let seen = self.state.latest.clone().unwrap_or_default();
        let is_opening = matches!(action, ScreenAction::Open(_));
        let (screen, live) = match self.compare(&seen, &action).await {
            Ok(compared) => compared,
            Err(error) => return self.lose_sight(error).await,
        };
        // It lands on no element, so any screen that allows it will do.
        let may_open = is_opening && gate::check_opening::<S>(&screen, None, self.state.may_reopen).is_ok();
        let Some(live) = live.or(may_open.then(Live::default)) else {
            let why = if screen.is_reloaded { RELOADED } else { "The screen has changed since." };
            let cause = format!("That snapshot is stale. {why} Nothing was sent.\nObserve again.");
            let label = readiness::judge(&screen).readiness.blocker();
            return self.fail(label.unwrap_or(Label::UncertainState).because(cause), Some(screen)).await;
        };
        let key = gate::key(&action, &seen);
        let control = action.element().and_then(|number| screen.element(number));
        let sets_time = control.is_some_and(|it| words::sets_time(&without_time(&it.label)));
        let step = brief(&format!("{key}{}{}", seen.print.content(&live, sets_time), seen.print.layout));
        if !matches!(action, ScreenAction::Eval(_)) && self.state.goes_in_circles(step) {
            self.state.is_over = true;
            let failure = gate::attempt_over("These actions go round in a circle, so this one was not sent.");
            return self.fail(failure, Some(screen)).await;
        }
        (self.state.live, self.state.may_reopen) = (live, false);
        if let ScreenAction::Type { text, .. } = &action {
            self.state.typed.push(proof::letters(text));
        }
        let said = match self.surface.perform(&action, &screen).await {
            Ok(said) => said,
            Err(error) if error.kind == ErrorKind::Usage => {
                return self.fail(Label::TargetMissing.because(error.to_string()), Some(screen)).await;
            }
            Err(error) => return self.lose_sight(error).await,
        };
        self.state.pending = match &action {
            ScreenAction::Eval(_) => return Ok(self.output("ran", said)),
            ScreenAction::Open(what) => {
                self.state.opened = what.split('/').next().filter(|_| !what.contains(':')).map(str::to_owned);
                Pending::Open { key }
            }
            ScreenAction::Key(pressed) if ["back", "home"].contains(&pressed.name) => Pending::Leave { key },
            ScreenAction::Key(pressed) if pressed.name != "enter" => Pending::Move { key },
            ScreenAction::Swipe { .. } => Pending::Move { key },
            ScreenAction::Tap(_)
            | ScreenAction::TapAt(..)
            | ScreenAction::Type { .. }
            | ScreenAction::Key(_) => Pending::Edit { key, sets_time },
        };
        Ok(self.output("sent", "Sent. It counts only if the screen changed: observe.".to_owned()))
    }

    /// The screen now and, unless `seen` is stale, what on it moves by itself.
    async fn compare(&mut self, seen: &Snapshot, action: &ScreenAction) -> Result<(Screen, Option<Live>)> {
        let drift = |screen: &Screen| {
            let print = Print::of(screen);
            let aim = |screen: &Screen| without_time(&action.describe(screen)).into_owned();
            let is_in_place = !matches!(action, ScreenAction::TapAt(..)) || print.layout == seen.print.layout;
            let is_ready = readiness::judge(screen).readiness == readiness::Readiness::Ready;
            let may_count = is_ready && !screen.is_reloaded && aim(screen) == aim(&seen.screen);
            seen.print.drift(&print).filter(|live| is_in_place && (may_count || !live.has_counters()))
        };
        let first = self.look_again(!matches!(action, ScreenAction::Open(_))).await?;
        let live = match drift(&first) {
            Some(live) if !self.state.live.covers(&live) => live,
            known => return Ok((first, known)),
        };
        // A number that moved once is news. One that moves again, now or by the next try, is a counter.
        let second = self.surface.look().await?;
        let goes_on = Print::of(&first).drift(&Print::of(&second)).is_some_and(|again| again.covers(&live));
        self.state.live = live;
        let live = drift(&second).filter(|_| goes_on);
        Ok((second, live))
    }

    async fn look_again(&self, may_be_away: bool) -> Result<Screen> {
        let deadline = Instant::now() + TIME_TO_RETURN;
        loop {
            let screen = self.surface.look().await?;
            if !(may_be_away && screen.is_private()) || Instant::now() >= deadline {
                return Ok(screen);
            }
            (self.launcher.progress)("Switch back to the app now.".to_owned());
            self.pause(POLL).await?;
        }
    }

    pub(crate) async fn finish(
        mut self,
        named: Option<&str>,
        evidence: &str,
        target: Option<&str>,
    ) -> Result<Output> {
        let proven = |state: &State, screen: &Screen| {
            proof::find::<S>(state, screen, evidence, target).map(|it| it.describe())
        };
        let latest = gate::current(&self.state, named.or(self.state.snapshot_id()), Label::FalseSuccess);
        if let Err(failure) = latest.and_then(|snapshot| proven(&self.state, &snapshot.screen)) {
            return self.fail(failure, None).await;
        }
        let screen = match self.surface.look().await {
            Ok(screen) => screen,
            Err(error) => return self.lose_sight(error).await,
        };
        let before = self.state.screen().cloned().unwrap_or_default();
        self.state.note_fall(&before, &screen);
        match proven(&self.state, &screen) {
            Ok(shown) => {
                self.state = State { latest: self.state.latest.take(), is_spent: true, ..State::default() };
                Ok(self.output("complete", format!("complete: the screen shows {shown}")))
            }
            Err(failure) => {
                self.state.is_spent = true;
                self.fail(failure, Some(screen)).await
            }
        }
    }
}
