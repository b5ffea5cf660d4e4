//! Whether a screen may be acted on. The first rule that applies decides; none names an app.

use super::screen::{Element, Role, Screen, Sign};
use super::{Label, guard, loading, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    Loading,
    Blocked(Label),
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

    pub(crate) fn blocker(self) -> Option<Label> {
        if let Self::Blocked(label) = self { Some(label) } else { None }
    }
}

/// How the agent can get past a screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Act,
    Wait,
    /// By naming the dialog or the menu as its target.
    Name,
    OpenApp,
    HandOver,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Verdict {
    pub(crate) readiness: Readiness,
    pub(crate) reason: &'static str,
    pub(super) way: Way,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.readiness.name())?;
        match self.readiness.blocker() {
            Some(label) => write!(formatter, " ({}: {})", label.name(), self.reason),
            None if self.reason.is_empty() => Ok(()),
            None => write!(formatter, " ({})", self.reason),
        }
    }
}

pub(crate) fn judge(screen: &Screen) -> Verdict {
    use Readiness::{Blocked, Loading, Ready, Uncertain};
    let any = |test: fn(&Element) -> bool| screen.elements.iter().any(test);
    let asks_for_card =
        any(|it| it.takes_text() && words::names_a_card(&format!("{} {}", it.label, it.name)));
    let is_challenge = any(|it| it.role != Role::Link && words::says_captcha(&it.label, it.takes_text()));
    let (unsafe_, modal) = (Blocked(Label::UnsafeActionBlocked), Blocked(Label::ModalBlocker));
    let (readiness, reason, way) = match () {
        () if screen.has(Sign::Terminal) => (unsafe_, "Termux is off limits", Way::OpenApp),
        () if guard::asks_permission(screen) => {
            (Blocked(Label::PermissionBlocker), "a permission request", Way::HandOver)
        }
        () if screen.has(Sign::System) => (unsafe_, "notifications or a system screen", Way::HandOver),
        () if screen.has(Sign::Captcha) || is_challenge => (unsafe_, "a captcha", Way::HandOver),
        () if screen.has(Sign::Payment) || asks_for_card => (unsafe_, "a payment", Way::HandOver),
        () if guard::is_pin_pad(screen) => (unsafe_, "a PIN pad", Way::HandOver),
        () if screen.has(Sign::ErrorPage) => (Blocked(Label::WrongPage), "an error page", Way::OpenApp),
        () if screen.has(Sign::Crash) => (modal, "an app crashed or hangs", Way::Name),
        () if loading::is_busy(screen) => (Loading, "", Way::Wait),
        () if screen.has(Sign::Dialog) => (modal, "a dialog", Way::Name),
        () if is_update_wall(screen) => (modal, "an update is demanded", Way::Name),
        () if screen.has(Sign::Overlay) => (Uncertain, "a menu, sheet or drawer is open", Way::Name),
        () if !any(|it| it.takes_text() || !it.label.is_empty()) && screen.controls().count() < 2 => {
            (Uncertain, "nothing readable", Way::Wait)
        }
        () => (Ready, "", Way::Act),
    };
    Verdict { readiness, reason, way }
}

fn is_update_wall(screen: &Screen) -> bool {
    matches!(screen.controls().collect::<Vec<_>>()[..], [only] if words::says_update(&only.label))
        && screen
            .elements
            .iter()
            .any(|element| !element.is_control() && words::mentions_update(&element.label))
}
