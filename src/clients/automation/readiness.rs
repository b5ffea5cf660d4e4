//! Whether a screen may be acted on. The first rule that applies decides; none names an app.

use super::screen::{Element, Indicator, Role, SEPARATOR, Screen};
use super::{FailureLabel, guard, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    Loading,
    Blocked(FailureLabel),
    Uncertain,
}

impl Readiness {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Loading => "loading",
            Self::Blocked(_) => "blocked",
            Self::Uncertain => "uncertain",
        }
    }

    pub(crate) fn blocker(self) -> Option<FailureLabel> {
        if let Self::Blocked(label) = self { Some(label) } else { None }
    }
}

/// How the agent can get past a screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NextStep {
    Act,
    Wait,
    /// By naming the dialog or the menu as its target.
    QuoteTarget,
    OpenApp,
    HandOver,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Assessment {
    pub(crate) readiness: Readiness,
    pub(crate) reason: &'static str,
    pub(super) next_step: NextStep,
}

impl std::fmt::Display for Assessment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.readiness.name())?;
        match self.readiness.blocker() {
            Some(label) => write!(formatter, " ({label}: {})", self.reason),
            None if self.reason.is_empty() => Ok(()),
            None => write!(formatter, " ({})", self.reason),
        }
    }
}

pub(crate) fn assess(screen: &Screen) -> Assessment {
    let blocked =
        |label, reason, next_step| Assessment { readiness: Readiness::Blocked(label), reason, next_step };
    let for_the_user = |reason| blocked(FailureLabel::UnsafeActionBlocked, reason, NextStep::HandOver);
    let modal = |reason| blocked(FailureLabel::ModalBlocker, reason, NextStep::QuoteTarget);
    let uncertain = |reason, next_step| Assessment { readiness: Readiness::Uncertain, reason, next_step };
    if screen.has(Indicator::Terminal) {
        blocked(FailureLabel::UnsafeActionBlocked, "Termux is off limits", NextStep::OpenApp)
    } else if guard::asks_permission(screen) {
        blocked(FailureLabel::PermissionBlocker, "a permission request", NextStep::HandOver)
    } else if screen.has(Indicator::System) {
        for_the_user("notifications or a system screen")
    } else if guard::has_captcha(screen) {
        for_the_user("a captcha")
    } else if guard::asks_for_payment(screen) {
        for_the_user("a payment")
    } else if guard::is_pin_pad(screen) {
        for_the_user("a PIN pad")
    } else if screen.has(Indicator::ErrorPage) {
        blocked(FailureLabel::WrongPage, "an error page", NextStep::OpenApp)
    } else if screen.has(Indicator::Crash) {
        modal("an app crashed or hangs")
    } else if is_loading(screen) {
        Assessment { readiness: Readiness::Loading, reason: "", next_step: NextStep::Wait }
    } else if screen.has(Indicator::Dialog) {
        modal("a dialog")
    } else if is_update_wall(screen) {
        modal("an update is demanded")
    } else if screen.has(Indicator::Overlay) {
        uncertain("a menu, sheet or drawer is open", NextStep::QuoteTarget)
    } else if is_blank(screen) {
        uncertain("nothing readable", NextStep::Wait)
    } else {
        Assessment { readiness: Readiness::Ready, reason: "", next_step: NextStep::Act }
    }
}

fn is_blank(screen: &Screen) -> bool {
    screen.controls().count() < 2 && screen.elements.iter().all(|it| it.label.is_empty() && !it.takes_text())
}

fn is_update_wall(screen: &Screen) -> bool {
    let controls: Vec<_> = screen.controls().collect();
    matches!(controls[..], [only] if words::says_update(&only.label))
        && screen.elements.iter().any(|it| !it.is_control() && words::mentions_update(&it.label))
}

/// Whether a screen is still at work, by its bars and its status lines.
fn is_loading(screen: &Screen) -> bool {
    let is_splash = screen.elements.len() <= 3
        && !screen.elements.iter().any(is_prose)
        && screen.controls().all(|it| it.is("disabled"))
        && screen.elements.iter().any(|it| words::mentions_loading(&it.label));
    screen.has(Indicator::Busy) || is_splash || has_lone_bar(screen) || has_status(screen)
}

fn is_prose(element: &Element) -> bool {
    element.label.chars().count() > 120
}

/// A bar with an amount, among much else, or beside something to do is a gauge: storage used, a goal.
fn has_lone_bar(screen: &Screen) -> bool {
    let is_offered =
        |it: &Element| !it.is("disabled") && !it.label.is_empty() && !words::says_cancel(&it.label);
    let is_waiting = |bar: &Element| {
        // A spinner's view may be much wider than the ring that it draws.
        let is_thick = bar.bounds.height() * 20 > screen.window.width();
        let has_amount = !bar.value.is_empty() || words::tells_amount(&bar.label);
        !has_amount && (is_thick || !screen.controls().any(is_offered))
    };
    screen.elements.len() <= 5 && screen.elements.iter().any(|it| it.role == Role::Progress && is_waiting(it))
}

fn has_status(screen: &Screen) -> bool {
    let texts = || screen.elements.iter().filter(|it| it.role == Role::Text);
    let is_article = texts().count() > 6 || texts().any(is_prose);
    // Messages stand above the field for the next one.
    let is_chat = texts().count() > 3 && screen.elements.iter().rev().take(3).any(Element::takes_text);
    screen.elements.iter().filter(|it| !it.takes_text()).any(|element| {
        // A row or a menu item that can be tapped may end in an ellipsis for other reasons.
        let is_status = !element.is_control() || element.is("disabled");
        element.label.split(SEPARATOR).any(|line| {
            let is_heading = is_article && element.role == Role::Text && !line.ends_with('%');
            let is_message = is_chat && line.split(' ').count() > 2 && !words::mentions_loading(line);
            (words::says_loading(line) && (line.ends_with(['.', '…']) || (is_status && !is_heading)))
                || (is_status && !is_message && words::says_working(line))
        })
    })
}
