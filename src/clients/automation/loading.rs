//! Whether a screen is still at work, by its bars and its status lines.

use super::screen::{Element, Indicator, Role, SEPARATOR, Screen};
use super::words;

pub(super) fn is_busy(screen: &Screen) -> bool {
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
