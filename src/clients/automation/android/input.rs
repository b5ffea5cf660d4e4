//! The shell commands that carry an action out.

use crate::base::error::{Error, Result};
use crate::base::text::shell_quoted;
use crate::clients::automation::action::ScreenAction;
use crate::clients::automation::screen::{Bounds, Element, Role, Screen};
use crate::clients::automation::{readiness, words};

const MAX_TYPED: usize = 1000;

pub(super) fn check(action: &ScreenAction) -> Result<()> {
    match action {
        ScreenAction::Type { text, .. } => {
            // A paste cannot be checked, since from the background Termux cannot read the clipboard back.
            let cause = match text.chars().find(|c| !(' '..='~').contains(c)) {
                Some(c) => format!("Android's `input text` cannot type {c:?}, only printable ASCII"),
                None if text.len() > MAX_TYPED => format!("the text is over {MAX_TYPED} characters"),
                None => return Ok(()),
            };
            Err(Error::failed(format!("Nothing was typed: {cause}."))
                .hint("Type other text, press enter for a new line, or have the user type it with coach."))
        }
        ScreenAction::Open(what) => open(what).map(drop),
        _ => Ok(()),
    }
}

fn open(what: &str) -> Result<String> {
    let is_name = |name: &str| {
        name.contains('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "._$".contains(c))
    };
    let refuse = |cause: &str| Err(Error::failed(format!("Not opened: {cause}.")));
    if words::is_termux(what) {
        return refuse("Termux is off limits");
    }
    match (reqwest::Url::parse(what), what.split_once('/')) {
        (Ok(url), _)
            if ["file", "content", "intent", "android-app", "javascript", "upi"].contains(&url.scheme()) =>
        {
            refuse(&format!("{}: addresses are for the user to open", url.scheme()))
        }
        (Ok(_), _) if !what.contains(char::is_control) => {
            Ok(format!("am start -a android.intent.action.VIEW -d {}", shell_quoted(what)))
        }
        (_, Some((package, activity))) if is_name(package) && is_name(activity) => {
            Ok(format!("am start -n {}", shell_quoted(what)))
        }
        (_, None) if is_name(what) => {
            // On a device with no hardware keys, monkey starts nothing while its mix of events has any.
            Ok(format!(
                "monkey -p {} -c android.intent.category.LAUNCHER --pct-syskeys 0 1",
                shell_quoted(what)
            ))
        }
        _ => refuse("`text` must be a package (com.example.app), a package/.Activity or a URL"),
    }
}

/// `input text` reads `%s` as a space and has no escape, so the text is cut between those two.
fn pieces(text: &str) -> Vec<&str> {
    let cuts: Vec<usize> =
        [0].into_iter().chain(text.match_indices("%s").map(|(at, _)| at + 1)).chain([text.len()]).collect();
    cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect()
}

pub(super) fn tap(screen: &Screen, number: usize) -> Result<String> {
    let (x, y) = reachable(screen, number)?.centre();
    Ok(format!("input tap {x} {y}"))
}

/// The part of an element that is inside the window.
fn reachable(screen: &Screen, number: usize) -> Result<Bounds> {
    let bounds = screen.element(number).map(|element| element.bounds.within(screen.window));
    bounds
        .filter(|bounds| bounds.area() > 0)
        .ok_or_else(|| Error::usage(format!("Element {number} is outside the window.")))
}

/// Whether a tap on field `number` left the screen as ready as it was, and the focus in no other field.
pub(super) fn may_type(number: usize, before: &Screen, now: &Screen) -> bool {
    let Some(field) = before.element(number) else { return false };
    let formerly = before.focused_field().map(|it| it.bounds);
    let is_the_field = |it: &Element| {
        // The keyboard may have pushed it up.
        let has_moved = it.value == field.value && it.label == field.label && Some(it.bounds) != formerly;
        it.role == Role::Field
            && it.name == field.name
            && (it.bounds.contains(field.bounds.centre()) || has_moved)
    };
    let is_reached = match now.focused_field() {
        Some(focused) => is_the_field(focused),
        // Some toolkits report no focus at all.
        None => now.elements.iter().any(is_the_field),
    };
    is_reached && now.app == before.app && readiness::assess(now) == readiness::assess(before)
}

pub(super) fn commands(action: &ScreenAction, screen: &Screen) -> Result<Vec<String>> {
    Ok(match action {
        ScreenAction::Tap(number) => vec![tap(screen, *number)?],
        ScreenAction::TapAt(x, y) => vec![format!("input tap {x} {y}")],
        ScreenAction::Type { text, .. } => {
            pieces(text).into_iter().map(|piece| format!("input text {}", shell_quoted(piece))).collect()
        }
        ScreenAction::Swipe { within, direction } => {
            let area = within.map_or(Ok(screen.window), |number| reachable(screen, number))?;
            // Only the middle half: from an edge, a swipe opens the shade or leaves the app.
            let (x, y) = area.centre();
            let (across, down) = direction.vector();
            let (dx, dy) = (across * area.width() / 4, down * area.height() / 4);
            vec![format!("input swipe {} {} {} {} 300", x - dx, y - dy, x + dx, y + dy)]
        }
        ScreenAction::Key(key) => vec![format!("input keyevent KEYCODE_{}", key.android)],
        ScreenAction::Open(what) => vec![open(what)?],
        ScreenAction::Eval(_) => return Err(Error::usage("Only a web page can run a script.")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(256))]
        #[test]
        fn what_android_makes_of_the_pieces_is_the_text(text in "[%s a]{1,12}") {
            let typed: String = pieces(&text).iter().map(|piece| piece.replace("%s", " ")).collect();
            prop_assert_eq!(typed, text);
        }
    }

    #[test]
    fn only_apps_and_links_are_opened() {
        assert_eq!(open("a.b/.Main$Inner").unwrap(), "am start -n 'a.b/.Main$Inner'");
        assert!(
            open("https://example.com/?a=1&b='").unwrap().ends_with(r"-d 'https://example.com/?a=1&b='\'''")
        );
        for refused in
            ["com.termux/.app.TermuxActivity", "com.termux.api", "file:///sdcard/a", "a.b; reboot", "Notes"]
        {
            assert!(open(refused).is_err(), "{refused}");
        }
    }
}
