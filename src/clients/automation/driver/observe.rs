//! Observing: a new snapshot, and whether the last action worked.

use super::{Driver, POLL, RELOADED};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::automation::evidence::{self, DeadInput};
use crate::clients::automation::fingerprint::{Fingerprint, LiveLabels};
use crate::clients::automation::readiness::{self, Assessment, NextStep, Readiness};
use crate::clients::automation::screen::{Indicator, Screen};
use crate::clients::automation::state::{Observation, PendingAction, Scale};
use crate::clients::automation::{FailureLabel, StepFailure, Surface, captures, preconditions};
use crate::system::attach;
use crate::types::event::Output;
use crate::types::message::Image;
use std::time::{Duration, Instant};

const MAX_LOADING_LOOKS: u32 = 4;
const MAX_USELESS_ACTIONS: usize = 5;

impl<S: Surface> Driver<'_, S> {
    /// Looks again for up to `timeout` while waiting could help.
    pub(crate) async fn observe(mut self, timeout: Duration, wants_picture: bool) -> Result<Output> {
        let deadline = Instant::now() + timeout;
        let (screen, assessment) = loop {
            let screen = match self.surface.look().await {
                Ok(screen) => screen,
                Err(error) => return self.fail_with_error(FailureLabel::UncertainState, error).await,
            };
            let assessment = readiness::assess(&screen);
            if assessment.next_step != NextStep::Wait || Instant::now() >= deadline {
                break (screen, assessment);
            }
            self.pause(POLL).await?;
        };
        let fingerprint = Fingerprint::of(&screen);
        let before = self.state.latest.take().unwrap_or_default();
        let looks_the_same = before.fingerprint.layout == fingerprint.layout
            && before.fingerprint.drift(&fingerprint).is_some_and(|it| self.state.live.covers(&it));
        let picture = if looks_the_same { before.picture } else { None };
        let mut snapshot = Observation { id: text::new_id(), screen, fingerprint, picture };
        let verified = self.verify_pending(&before, &snapshot, assessment);
        let verified = self.count_loading(assessment).and(verified);

        let screen = &snapshot.screen;
        let mut lines =
            vec![format!("snapshot {}", snapshot.id), format!("app {}: {assessment}", screen.app_name())];
        lines.push(preconditions::advice::<S>(assessment.next_step).to_owned());
        lines.push(match &verified {
            Ok(said) => (*said).to_owned(),
            Err(failure) => self.report(failure, Some(screen.clone())).await,
        });
        let mut image = None;
        if wants_picture {
            lines.push(match self.fitted_picture(screen).await {
                Ok((fitted, scale)) => {
                    image = Some(fitted);
                    snapshot.picture = Some(scale);
                    format!("The screenshot follows, {}x{}.", scale.shown.0, scale.shown.1)
                }
                Err(error) => format!("No screenshot: {}", error.message),
            });
        }
        lines.extend([snapshot.screen.note.clone(), snapshot.screen.listing()]);
        lines.retain(|line| !line.is_empty());
        self.state.latest = Some(snapshot);
        self.state.is_spent = false;
        let label = verified.err().map(|failure| failure.label);
        let summary = label.map_or(assessment.readiness.name().to_owned(), |label| label.to_string());
        let output = self.output(&summary, lines.join("\n"));
        Ok(Output { image, is_failure: label == Some(FailureLabel::LoadingLoop), ..output })
    }

    /// A screen that looks ready may still be about to change, so this always lets a moment pass.
    pub(crate) async fn wait(self, timeout: Duration, wants_picture: bool) -> Result<Output> {
        let moment = timeout.min(Duration::from_secs(1));
        self.pause(moment).await?;
        self.observe(timeout - moment, wants_picture).await
    }

    /// The first look at a page that was loaded afresh. Only what has proved useless is still known.
    pub(crate) async fn observe_after_load(
        mut self,
        loaded: Result<()>,
        timeout: Duration,
    ) -> Result<Output> {
        self.state.live = LiveLabels::default();
        self.state.typed.clear();
        self.state.may_reopen = false;
        self.state.opened = None;
        if let Err(error) = loaded {
            self.state.latest = None;
            self.state.pending = PendingAction::Nothing;
            return self.fail_with_error(FailureLabel::WrongPage, error).await;
        }
        self.state.pending = PendingAction::Reloaded;
        self.observe(timeout, false).await
    }

    fn count_loading(&mut self, assessment: Assessment) -> Result<(), StepFailure> {
        self.state.loading_looks =
            if assessment.next_step == NextStep::Wait { self.state.loading_looks + 1 } else { 0 };
        let looks = self.state.loading_looks;
        if looks < MAX_LOADING_LOOKS {
            return Ok(());
        }
        let label = if assessment.readiness == Readiness::Loading {
            FailureLabel::LoadingLoop
        } else {
            FailureLabel::UncertainState
        };
        Err(label.because(format!("Still not ready after {looks} looks.\nStop waiting, and tell the user.")))
    }

    fn verify_pending(
        &mut self,
        before: &Observation,
        now: &Observation,
        assessment: Assessment,
    ) -> Result<&'static str, StepFailure> {
        use PendingAction::{Coached, Edit, Leave, Move, Nothing, Open, Reloaded};
        let state = &mut self.state;
        let screen = &now.screen;
        let pending = std::mem::take(&mut state.pending);
        let with_times = matches!(pending, Edit { sets_time: true, .. });
        let has_changed = before.fingerprint.content(&state.live, with_times)
            != now.fingerprint.content(&state.live, with_times);
        if has_changed {
            state.useless.clear();
            // An effect may also come late.
            if matches!(pending, Edit { .. } | Nothing) && !screen.is_reloaded {
                state.dead_input.note_progress();
            }
        }
        if before.fingerprint.shape != now.fingerprint.shape {
            state.live = LiveLabels::default();
        }
        if assessment.readiness == Readiness::Ready {
            state.typed.retain(|typed| screen.elements.iter().any(|it| evidence::holds(it, typed)));
        }
        // An app can also crash by itself, or while it loads.
        if matches!(pending, Edit { .. } | Move { .. } | Nothing) {
            state.note_crash(&before.screen, screen);
        }
        let is_opening = matches!(pending, Open { .. });
        let elsewhere = state.opened.as_ref().filter(|opened| {
            let was_there = is_opening || before.screen.app.as_ref() == Some(opened);
            let is_asking = assessment.readiness == Readiness::Blocked(FailureLabel::PermissionBlocker);
            was_there && !is_asking && screen.app.as_ref().is_some_and(|app| app != *opened)
        });
        let failure = match &pending {
            _ if screen.is_reloaded => return Ok(RELOADED),
            Coached { .. } if assessment.readiness == Readiness::Loading => {
                state.pending = pending;
                return Ok("");
            }
            Coached { expected: Some(text) } if screen.shows(text) => {
                state.dead_input = DeadInput::default();
                return Ok("The user's step is verified.");
            }
            Coached { expected: Some(_) } => FailureLabel::TargetMissing
                .because("The user's step is not verified: its `evidence` is not on the screen."),
            _ if screen.has(Indicator::Crash) && has_changed => {
                FailureLabel::ModalBlocker.because("The app crashed or hangs.")
            }
            _ if screen.has(Indicator::ErrorPage) => {
                FailureLabel::WrongPage.because("That led to an error page.")
            }
            Edit { .. } | Move { .. } | Open { .. } | Nothing if let Some(opened) = elsewhere => {
                FailureLabel::WrongPage.because(format!("{opened} is not in front. It may have crashed."))
            }
            Nothing | Reloaded => return Ok(""),
            _ if has_changed => return Ok("The screen changed."),
            Open { .. } if state.opened.is_some() => return Ok(""),
            Move { .. } | Leave { .. } if before.fingerprint.layout != now.fingerprint.layout => {
                state.useless.clear();
                return Ok("The screen moved.");
            }
            Coached { .. } => {
                FailureLabel::NoUiChange.because("The screen is as it was before the user's step.")
            }
            Edit { .. } | Move { .. } | Leave { .. } | Open { .. } => {
                if matches!(pending, Edit { .. }) {
                    state.dead_input = DeadInput::on(screen);
                }
                FailureLabel::NoUiChange
                    .because("The last action changed nothing, so it does not count.\nDo not repeat it.")
            }
        };
        if !has_changed && let Edit { key, .. } | Move { key } | Leave { key } | Open { key } = pending {
            state.useless.push(key);
            state.is_over |= state.useless.len() >= MAX_USELESS_ACTIONS;
        }
        if state.is_over {
            return Err(preconditions::attempt_over("Action after action changed nothing."));
        }
        Err(failure)
    }

    async fn fitted_picture(&self, screen: &Screen) -> Result<(Image, Scale)> {
        if screen.is_private() {
            return Err(Error::failed("this screen is private."));
        }
        fit::<S>(&self.surface.picture().await?)
    }

    /// Saves a screenshot. The model gets the picture itself only if it `wants_to_see`.
    pub(crate) async fn capture(self, wants_to_see: bool) -> Result<Output> {
        let png = self.surface.picture().await?;
        let path = captures::save(&captures::new_folder(self.dirs)?, "screen.png", &png)?;
        let saved = |next: &str| Output::new("saved", format!("Saved for three days: {path}\n{next}"));
        if !wants_to_see {
            return Ok(saved("To see it yourself, capture with `show`."));
        }
        let (image, _) = fit::<S>(&png)?;
        Ok(Output { image: Some(image), ..saved("The picture follows.") })
    }
}

fn fit<S: Surface>(png: &[u8]) -> Result<(Image, Scale)> {
    let (image, [real, shown]) = attach::screenshot(png, S::PICTURE_SIDE)?;
    Ok((image, Scale { shown, real }))
}
