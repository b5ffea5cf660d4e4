//! Acting and finishing. Both look once more first: an approval may have taken minutes.

use super::{Driver, POLL, RELOADED};
use crate::base::error::{ErrorKind, Result};
use crate::clients::automation::action::{Key, ScreenAction};
use crate::clients::automation::fingerprint::{Fingerprint, LiveLabels, short_digest, without_time};
use crate::clients::automation::preconditions::{self, attempt_over};
use crate::clients::automation::screen::Screen;
use crate::clients::automation::state::{DriverState, Observation, PendingAction};
use crate::clients::automation::{FailureLabel, StepFailure, Surface, evidence, readiness, words};
use crate::types::event::Output;
use std::time::{Duration, Instant};

/// Whoever approves in Termux or in the shade needs a moment to get back to the app.
const TIME_TO_RETURN: Duration = Duration::from_secs(15);

impl<S: Surface> Driver<'_, S> {
    /// Judges `action` by the log alone. Admitted or not, it spends the snapshot that it names.
    pub(crate) fn admit(
        &mut self,
        action: ScreenAction,
        named: Option<&str>,
        target: Option<&str>,
    ) -> Result<ScreenAction, StepFailure> {
        let snapshot = preconditions::current(&self.state, named, FailureLabel::UncertainState)?;
        let admitted = preconditions::admit::<S>(snapshot, action, target, self.state.may_reopen);
        let is_repeat =
            admitted.as_ref().is_ok_and(|it| self.state.useless.contains(&preconditions::key(it, snapshot)));
        self.state.is_spent = true;
        if self.state.is_over {
            return Err(attempt_over("Nothing was sent."));
        } else if is_repeat {
            self.state.is_over = true;
            return Err(attempt_over("That already changed nothing, so it was not sent again."));
        }
        admitted
    }

    /// `action` is what `admit` returned.
    pub(crate) async fn act(mut self, action: ScreenAction) -> Result<Output> {
        let seen = self.state.latest.clone().unwrap_or_default();
        let is_opening = matches!(action, ScreenAction::Open(_));
        let (screen, live) = match self.compare(&seen, &action).await {
            Ok(compared) => compared,
            Err(error) => return self.fail_with_error(FailureLabel::UncertainState, error).await,
        };
        // It lands on no element, so any screen that allows it will do.
        let may_open =
            is_opening && preconditions::check_opening::<S>(&screen, None, self.state.may_reopen).is_ok();
        let Some(live) = live.or(may_open.then(LiveLabels::default)) else {
            let why = if screen.is_reloaded { RELOADED } else { "The screen has changed since." };
            let cause = format!("That snapshot is stale. {why} Nothing was sent.\nObserve again.");
            let label =
                readiness::assess(&screen).readiness.blocker().unwrap_or(FailureLabel::UncertainState);
            return self.fail(label.because(cause), Some(screen)).await;
        };
        let key = preconditions::key(&action, &seen);
        let control = action.element().and_then(|number| screen.element(number));
        let sets_time = control.is_some_and(|it| words::sets_time(&without_time(&it.label)));
        let content = seen.fingerprint.content(&live, sets_time);
        let step = short_digest(&format!("{key}{content}{}", seen.fingerprint.layout));
        if !matches!(action, ScreenAction::Eval(_)) && self.state.goes_in_circles(step) {
            self.state.is_over = true;
            let failure = attempt_over("These actions go round in a circle, so this one was not sent.");
            return self.fail(failure, Some(screen)).await;
        }
        self.state.live = live;
        self.state.may_reopen = false;
        if let ScreenAction::Type { text, .. } = &action {
            self.state.typed.push(evidence::letters(text));
        }
        let said = match self.surface.perform(&action, &screen).await {
            Ok(said) => said,
            Err(error) if error.kind == ErrorKind::Usage => {
                return self.fail(FailureLabel::TargetMissing.because(error.to_string()), Some(screen)).await;
            }
            Err(error) => return self.fail_with_error(FailureLabel::UncertainState, error).await,
        };
        self.state.pending = match &action {
            ScreenAction::Eval(_) => return Ok(self.output("ran", said)),
            ScreenAction::Open(what) => {
                let is_url = what.contains(':');
                self.state.opened = if is_url { None } else { what.split('/').next().map(str::to_owned) };
                PendingAction::Open { key }
            }
            ScreenAction::Key(Key { name: "back" | "home", .. }) => PendingAction::Leave { key },
            ScreenAction::Key(pressed) if pressed.name != "enter" => PendingAction::Move { key },
            ScreenAction::Swipe { .. } => PendingAction::Move { key },
            ScreenAction::Tap(_)
            | ScreenAction::TapAt(..)
            | ScreenAction::Type { .. }
            | ScreenAction::Key(_) => PendingAction::Edit { key, sets_time },
        };
        Ok(self.output("sent", "Sent. It counts only if the screen changed: observe.".to_owned()))
    }

    /// The screen now and, unless `seen` is stale, what on it moves by itself.
    async fn compare(
        &mut self,
        seen: &Observation,
        action: &ScreenAction,
    ) -> Result<(Screen, Option<LiveLabels>)> {
        let drift = |screen: &Screen| {
            let fingerprint = Fingerprint::of(screen);
            let aim = |screen: &Screen| without_time(&action.describe(screen)).into_owned();
            let is_in_place =
                !matches!(action, ScreenAction::TapAt(..)) || fingerprint.layout == seen.fingerprint.layout;
            let is_ready = readiness::assess(screen).readiness == readiness::Readiness::Ready;
            let may_count = is_ready && !screen.is_reloaded && aim(screen) == aim(&seen.screen);
            seen.fingerprint
                .drift(&fingerprint)
                .filter(|live| is_in_place && (may_count || !live.has_counters()))
        };
        let first = self.look_again(!matches!(action, ScreenAction::Open(_))).await?;
        let live = match drift(&first) {
            Some(live) if !self.state.live.covers(&live) => live,
            known => return Ok((first, known)),
        };
        // A number that moved once is news. One that moves again, now or by the next try, is a counter.
        let second = self.surface.look().await?;
        let goes_on =
            Fingerprint::of(&first).drift(&Fingerprint::of(&second)).is_some_and(|again| again.covers(&live));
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
        let proven = |state: &DriverState, screen: &Screen| {
            evidence::find::<S>(state, screen, evidence, target).map(|it| it.describe())
        };
        let named = named.or(self.state.snapshot_id());
        let latest = preconditions::current(&self.state, named, FailureLabel::FalseSuccess);
        if let Err(failure) = latest.and_then(|snapshot| proven(&self.state, &snapshot.screen)) {
            return self.fail(failure, None).await;
        }
        let screen = match self.surface.look().await {
            Ok(screen) => screen,
            Err(error) => return self.fail_with_error(FailureLabel::UncertainState, error).await,
        };
        let before = self.state.screen().cloned().unwrap_or_default();
        self.state.note_crash(&before, &screen);
        match proven(&self.state, &screen) {
            Ok(shown) => {
                let latest = self.state.latest.take();
                self.state = DriverState { latest, is_spent: true, ..DriverState::default() };
                Ok(self.output("complete", format!("complete: the screen shows {shown}")))
            }
            Err(failure) => {
                self.state.is_spent = true;
                self.fail(failure, Some(screen)).await
            }
        }
    }
}
