//! Observing: a new snapshot, and the verdict on whatever was done since the last.

use super::{POLL, RELOADED, Session};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::automation::change::{Live, Print};
use crate::clients::automation::proof::{self, Doubt};
use crate::clients::automation::readiness::{self, Readiness, Verdict, Way};
use crate::clients::automation::screen::{Screen, Sign};
use crate::clients::automation::state::{Pending, Scale, Snapshot, State};
use crate::clients::automation::{Failure, Label, Surface, captures, gate};
use crate::system::attach;
use crate::types::event::Output;
use crate::types::message::Image;
use std::time::{Duration, Instant};

const MAX_LOADING_LOOKS: u32 = 4;
const MAX_USELESS_ACTIONS: usize = 5;

impl<S: Surface> Session<'_, S> {
    /// Looks again for up to `patience` while waiting could help.
    pub(crate) async fn observe(mut self, patience: Duration, wants_picture: bool) -> Result<Output> {
        let deadline = Instant::now() + patience;
        let (screen, verdict) = loop {
            let screen = match self.surface.look().await {
                Ok(screen) => screen,
                Err(error) => return self.lose_sight(error).await,
            };
            let verdict = readiness::judge(&screen);
            if verdict.way != Way::Wait || Instant::now() >= deadline {
                break (screen, verdict);
            }
            self.pause(POLL).await?;
        };
        let print = Print::of(&screen);
        let before = self.state.latest.take().unwrap_or_default();
        let picture = before.picture.filter(|_| {
            before.print.layout == print.layout
                && before.print.drift(&print).is_some_and(|it| self.state.live.covers(&it))
        });
        let mut snapshot = Snapshot { id: text::new_id(), screen, print, picture };
        let judged = self.judge_pending(&before, &snapshot, verdict);
        let judged = self.count_loading(verdict).and(judged);

        let screen = &snapshot.screen;
        let mut lines =
            vec![format!("snapshot {}", snapshot.id), format!("app {}: {verdict}", screen.app_name())];
        lines.push(gate::advice::<S>(verdict.way).to_owned());
        lines.push(match &judged {
            Ok(said) => (*said).to_owned(),
            Err(failure) => self.report(failure, Some(screen.clone())).await,
        });
        let mut image = None;
        if wants_picture {
            lines.push(match self.fitted_picture(screen).await {
                Ok((fitted, scale)) => {
                    (image, snapshot.picture) = (Some(fitted), Some(scale));
                    format!("The screenshot follows, {}x{}.", scale.shown.0, scale.shown.1)
                }
                Err(error) => format!("No screenshot: {}", error.message),
            });
        }
        lines.extend([snapshot.screen.note.clone(), snapshot.screen.listing()]);
        lines.retain(|line| !line.is_empty());
        (self.state.latest, self.state.is_spent) = (Some(snapshot), false);
        let label = judged.err().map(|failure| failure.label);
        let output = self.output(label.map_or(verdict.readiness.name(), Label::name), lines.join("\n"));
        Ok(Output { image, is_failure: label == Some(Label::LoadingLoop), ..output })
    }

    /// A screen that looks ready may still be about to change, so this always lets a moment pass.
    pub(crate) async fn wait(self, patience: Duration, wants_picture: bool) -> Result<Output> {
        let moment = patience.min(Duration::from_secs(1));
        self.pause(moment).await?;
        self.observe(patience - moment, wants_picture).await
    }

    /// The first look at a page that was loaded afresh. Only what has proved useless is still known.
    pub(crate) async fn arrive(mut self, loaded: Result<()>, patience: Duration) -> Result<Output> {
        let State { useless, is_over, latest, loading_looks, trail, retraced, doubt, .. } =
            std::mem::take(&mut self.state);
        self.state = State { useless, is_over, loading_looks, trail, retraced, doubt, ..State::default() };
        match loaded {
            Ok(()) => {
                (self.state.latest, self.state.pending) = (latest, Pending::Reloaded);
                self.observe(patience, false).await
            }
            Err(error) => self.fail_unseen(Label::WrongPage, error).await,
        }
    }

    fn count_loading(&mut self, verdict: Verdict) -> Result<(), Failure> {
        self.state.loading_looks = if verdict.way == Way::Wait { self.state.loading_looks + 1 } else { 0 };
        match self.state.loading_looks {
            looks @ MAX_LOADING_LOOKS.. => {
                let label = if verdict.readiness == Readiness::Loading {
                    Label::LoadingLoop
                } else {
                    Label::UncertainState
                };
                Err(label.because(format!(
                    "Still not ready after {looks} looks.\nStop waiting, and tell the user."
                )))
            }
            _ => Ok(()),
        }
    }

    fn judge_pending(
        &mut self,
        before: &Snapshot,
        now: &Snapshot,
        verdict: Verdict,
    ) -> Result<&'static str, Failure> {
        let (state, screen) = (&mut self.state, &now.screen);
        let pending = std::mem::take(&mut state.pending);
        let with_times = matches!(pending, Pending::Edit { sets_time: true, .. });
        let has_changed =
            before.print.content(&state.live, with_times) != now.print.content(&state.live, with_times);
        if has_changed {
            state.useless.clear();
            // An effect may also come late.
            if matches!(pending, Pending::Edit { .. } | Pending::Nothing) && !screen.is_reloaded {
                state.doubt.note_progress();
            }
        }
        if before.print.shape != now.print.shape {
            state.live = Live::default();
        }
        if verdict.readiness == Readiness::Ready {
            state.typed.retain(|typed| screen.elements.iter().any(|it| proof::holds(it, typed)));
        }
        // An app can also crash by itself, or while it loads.
        if matches!(pending, Pending::Edit { .. } | Pending::Move { .. } | Pending::Nothing) {
            state.note_fall(&before.screen, screen);
        }
        let is_opening = matches!(pending, Pending::Open { .. });
        let elsewhere = state.opened.as_ref().filter(|opened| {
            let was_there = is_opening || before.screen.app.as_ref() == Some(opened);
            let is_asking = verdict.readiness == Readiness::Blocked(Label::PermissionBlocker);
            was_there && !is_asking && screen.app.as_ref().is_some_and(|app| app != *opened)
        });
        let failure = match &pending {
            _ if screen.is_reloaded => return Ok(RELOADED),
            Pending::Coached { .. } if verdict.readiness == Readiness::Loading => {
                state.pending = pending;
                return Ok("");
            }
            Pending::Coached { expected: Some(text) } if screen.shows(text) => {
                state.doubt = Doubt::default();
                return Ok("The user's step is verified.");
            }
            Pending::Coached { expected: Some(_) } => Label::TargetMissing
                .because("The user's step is not verified: its `evidence` is not on the screen."),
            _ if screen.has(Sign::Crash) && has_changed => {
                Label::ModalBlocker.because("The app crashed or hangs.")
            }
            _ if screen.has(Sign::ErrorPage) => Label::WrongPage.because("That led to an error page."),

            Pending::Edit { .. } | Pending::Move { .. } | Pending::Open { .. } | Pending::Nothing
                if let Some(opened) = elsewhere =>
            {
                Label::WrongPage.because(format!("{opened} is not in front. It may have crashed."))
            }
            Pending::Nothing | Pending::Reloaded => return Ok(""),
            _ if has_changed => return Ok("The screen changed."),
            Pending::Open { .. } if state.opened.is_some() => return Ok(""),
            Pending::Move { .. } | Pending::Leave { .. } if before.print.layout != now.print.layout => {
                state.useless.clear();
                return Ok("The screen moved.");
            }
            Pending::Coached { .. } => {
                Label::NoUiChange.because("The screen is as it was before the user's step.")
            }
            Pending::Edit { .. } | Pending::Move { .. } | Pending::Leave { .. } | Pending::Open { .. } => {
                if matches!(pending, Pending::Edit { .. }) {
                    state.doubt = Doubt::on(screen);
                }
                Label::NoUiChange
                    .because("The last action changed nothing, so it does not count.\nDo not repeat it.")
            }
        };
        if let Pending::Edit { key, .. }
        | Pending::Move { key }
        | Pending::Leave { key }
        | Pending::Open { key } = pending
            && !has_changed
        {
            state.useless.push(key);
            state.is_over |= state.useless.len() >= MAX_USELESS_ACTIONS;
        }
        Err(if state.is_over { gate::attempt_over("Action after action changed nothing.") } else { failure })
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
        let image = wants_to_see.then(|| fit::<S>(&png)).transpose()?.map(|(image, _)| image);
        let rest =
            if wants_to_see { "The picture follows." } else { "To see it yourself, capture with `show`." };
        Ok(Output {
            image,
            ..Output::new("saved", format!("Saved for three days: {}\n{rest}", path.display()))
        })
    }
}

fn fit<S: Surface>(png: &[u8]) -> Result<(Image, Scale)> {
    let (image, [real, shown]) = attach::screenshot(png, S::PICTURE_SIDE)?;
    Ok((image, Scale { shown, real }))
}
