//! What may be done on a snapshot. These checks read only the recorded state, never the device.

use super::action::ScreenAction;
use super::fingerprint::without_time;
use super::readiness::{self, NextStep, Readiness};
use super::screen::{Element, Indicator, Role, Screen};
use super::state::{DriverState, Observation};
use super::{FailureLabel, StepFailure, Surface, guard, words};
use crate::base::text;

type Checked<T = ()> = Result<T, StepFailure>;

/// The latest snapshot, if `named` is it and nothing has used it.
pub(super) fn current<'a>(
    state: &'a DriverState,
    named: Option<&str>,
    label: FailureLabel,
) -> Checked<&'a Observation> {
    let cause = match (&state.latest, named.map(|id| id.trim().trim_start_matches("snapshot "))) {
        (None, _) => "No screen has been observed.",
        (_, None) => "The call names no `snapshot`.",
        (Some(latest), Some(id)) if id != latest.id => "That snapshot is stale: it is not the latest.",
        _ if state.is_spent => "That snapshot is spent.",
        (Some(latest), _) => return Ok(latest),
    };
    let message = format!("{cause}\nObserve, then make one call on that snapshot.");
    Err(StepFailure { label, message, broke_protocol: true })
}

pub(super) fn advice<S: Surface>(next_step: NextStep) -> &'static str {
    match next_step {
        NextStep::Act => "",
        NextStep::Wait => S::WAIT,
        NextStep::QuoteTarget => "To use it, quote its text as `target`.",
        NextStep::OpenApp => "Only open is allowed.",
        NextStep::HandOver => S::HAND_OVER,
    }
}

pub(super) fn check_readiness<S: Surface>(screen: &Screen, target: Option<&str>) -> Checked {
    let assessment = readiness::assess(screen);
    let label = match assessment.readiness {
        Readiness::Ready => return Ok(()),
        Readiness::Blocked(label) => label,
        Readiness::Loading | Readiness::Uncertain => FailureLabel::UncertainState,
    };
    match (assessment.next_step, target) {
        (NextStep::QuoteTarget, Some(target)) if screen.shows(target) => Ok(()),
        (NextStep::QuoteTarget, Some(_)) => {
            Err(label.because("`target` is not on the screen.\nObserve, then quote it exactly."))
        }
        (next_step, _) => {
            Err(label.because(format!("The screen is {assessment}.\n{}", advice::<S>(next_step))))
        }
    }
}

/// Opening is also the way out of Termux and, if it `may_reopen`, out of an app that is stuck.
pub(super) fn check_opening<S: Surface>(screen: &Screen, target: Option<&str>, may_reopen: bool) -> Checked {
    match readiness::assess(screen).next_step {
        NextStep::OpenApp => Ok(()),
        NextStep::Wait if may_reopen => Ok(()),
        _ => check_readiness::<S>(screen, target),
    }
}

pub(super) fn attempt_over(cause: &str) -> StepFailure {
    FailureLabel::NoUiChange.because(format!(
        "{cause} This attempt is over.\nStop and tell the user what does not work, or fix the code and try again."
    ))
}

/// The same action on the same screen has the same key, whatever the snapshot's id.
pub(super) fn key(action: &ScreenAction, snapshot: &Observation) -> String {
    let described = format!("{:?}{}", action.element(), without_time(&action.describe(&snapshot.screen)));
    let typed = if let ScreenAction::Type { text, .. } = action { text.as_str() } else { "" };
    text::digest(&[snapshot.fingerprint.shape.as_bytes(), described.as_bytes(), typed.as_bytes()])[..16]
        .to_owned()
}

/// Returns the action as the device is to get it.
pub(super) fn admit<S: Surface>(
    snapshot: &Observation,
    action: ScreenAction,
    target: Option<&str>,
    may_reopen: bool,
) -> Checked<ScreenAction> {
    let screen = &snapshot.screen;
    match action {
        ScreenAction::Open(_) => check_opening::<S>(screen, target, may_reopen)?,
        _ => check_readiness::<S>(screen, target)?,
    }
    S::check(&action).map_err(|error| FailureLabel::UnsafeActionBlocked.because(error.to_string()))?;
    let action = match action {
        ScreenAction::TapAt(x, y) => on_device(snapshot, x, y)?,
        other => other,
    };
    match touched(screen, &action)?.into_iter().find_map(|element| guard::forbids(screen, element)) {
        Some((label, what)) => Err(label.because(format!("{what} is for the user alone.\n{}", S::HAND_OVER))),
        None => Ok(action),
    }
}

fn on_device(snapshot: &Observation, x: i32, y: i32) -> Checked<ScreenAction> {
    let missing = |cause: &str| FailureLabel::TargetMissing.because(cause);
    let scale = snapshot.picture.ok_or_else(|| {
        missing("x and y are pixels of a screenshot, and this screen has none.\nObserve with `screenshot`, or tap an element.")
    })?;
    let scaled = |given: i32, shown: u32, real: u32| {
        (f64::from(given) * f64::from(real) / f64::from(shown)).round() as i32
    };
    let point = (scaled(x, scale.shown.0, scale.real.0), scaled(y, scale.shown.1, scale.real.1));
    // Beyond the window there may be the status bar or, in split screen, Termux.
    if !snapshot.screen.window.contains(point) {
        return Err(missing("That point is outside the app's window.\nObserve, and choose another."));
    }
    Ok(ScreenAction::TapAt(point.0, point.1))
}

/// Every element that the action could reach.
fn touched<'a>(screen: &'a Screen, action: &ScreenAction) -> Checked<Vec<&'a Element>> {
    let missing =
        |cause: String| FailureLabel::TargetMissing.because(format!("{cause}\nObserve, and choose another."));
    let numbered =
        |number| screen.element(number).ok_or_else(|| missing(format!("There is no element {number}.")));
    let named = action.element().map(numbered).transpose()?;
    let all = || screen.elements.iter();
    let under = |point| all().filter(move |it| it.bounds.contains(point));
    let focused = screen.focused_field();
    Ok(match (action, named) {
        (_, Some(element)) if element.is("disabled") => {
            return Err(missing(format!("It is {}.", element.describe())));
        }
        (ScreenAction::Tap(_), Some(element)) => {
            // A checkbox takes the tap from the row that it is in.
            let is_checkbox = element.role == Role::Toggle && !screen.has(Indicator::Settings);
            let is_reached = |it: &&Element| !is_checkbox || it.bounds.area() < element.bounds.area();
            under(element.bounds.centre()).filter(is_reached).chain([element]).collect()
        }
        (ScreenAction::TapAt(x, y), _) => under((*x, *y)).collect(),
        (ScreenAction::Type { .. }, Some(element)) => {
            if !element.takes_text() && element.role != Role::Choice {
                return Err(missing(format!("{} is no field.", element.describe())));
            }
            vec![element]
        }
        (ScreenAction::Type { .. }, None) if !all().any(Element::takes_text) => {
            return Err(missing("This screen has no field.".to_owned()));
        }
        (ScreenAction::Type { .. }, None) => {
            focused.map_or_else(|| all().filter(|it| it.takes_text()).collect(), |it| vec![it])
        }
        (ScreenAction::Key(key), _) if key.name == "enter" => {
            let is_button = |it: &&Element| it.role == Role::Button;
            match focused.filter(|_| !guard::is_bill(screen)) {
                Some(field) if words::names_a_search(&field.label_and_name()) => vec![field],
                // It submits the form, whose button follows its fields.
                Some(field) => {
                    all().skip_while(|it| *it != field).find(is_button).into_iter().chain([field]).collect()
                }
                // It presses whichever button, link or switch has the focus, and only a field says that it has.
                None => screen.controls().filter(|it| !it.takes_text()).chain(focused).collect(),
            }
        }
        (ScreenAction::Key(key), _) if key.name == "delete" => focused.into_iter().collect(),
        // "Slide to pay".
        (ScreenAction::Swipe { .. }, element) => element.into_iter().collect(),
        _ => Vec::new(),
    })
}
