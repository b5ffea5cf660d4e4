//! What is the user's alone: permissions, passwords, payments and Termux.

use super::screen::{Element, Indicator, Role, SEPARATOR, Screen};
use super::{FailureLabel, words};

pub(super) fn asks_permission(screen: &Screen) -> bool {
    let any =
        |role, test: fn(&str) -> bool| screen.elements.iter().any(|it| it.role == role && test(&it.label));
    let is_raised = screen.has(Indicator::Dialog) || screen.has(Indicator::Overlay);
    let is_prompt = (1..=6).contains(&screen.controls().count());
    let is_question = |text: &str| words::says_allow(text) && text.ends_with(['?', '？', '؟']);
    let names_special_access = screen.elements.iter().any(|it| words::mentions_special_access(&it.label));
    screen.has(Indicator::Permission)
        || (any(Role::Button, words::says_allow)
            && (is_raised || (is_prompt && any(Role::Button, words::says_deny))))
        || (is_prompt && any(Role::Text, is_question))
        || (is_prompt && names_special_access && (is_raised || screen.has(Indicator::Settings)))
}

pub(super) fn has_captcha(screen: &Screen) -> bool {
    let is_challenge =
        |it: &Element| it.role != Role::Link && words::says_captcha(&it.label, it.takes_text());
    screen.has(Indicator::Captcha) || screen.elements.iter().any(is_challenge)
}

pub(super) fn asks_for_payment(screen: &Screen) -> bool {
    let is_card_field = |it: &Element| it.takes_text() && words::names_a_card(&it.label_and_name());
    screen.has(Indicator::Payment) || screen.elements.iter().any(is_card_field)
}

pub(super) fn is_pin_pad(screen: &Screen) -> bool {
    let has_key = |digit: u8| {
        screen.elements.iter().any(|it| it.label.split(SEPARATOR).next() == Some(&digit.to_string()))
    };
    let asks = |it: &Element| {
        it.role == Role::Password || (it.role == Role::Text && words::names_a_secret(&it.label))
    };
    screen.elements.iter().any(asks) && (1..=9).all(has_key)
}

pub(super) fn secret_fields(elements: &[Element]) -> Vec<usize> {
    (0..elements.len()).filter(|index| holds_secret(elements, *index)).collect()
}

/// By its own name, by the caption before it, or by the "Hide password" after it.
fn holds_secret(elements: &[Element], index: usize) -> bool {
    let field = &elements[index];
    let before = elements[..index].last().filter(|it| it.role == Role::Text && field.label.is_empty());
    let is_eye =
        |it: &&Element| matches!(it.role, Role::Button | Role::Toggle) && words::says_reveal(&it.label);
    let mut captions = before.into_iter().chain(elements.get(index + 1).filter(is_eye));
    field.role == Role::Password
        || (field.role == Role::Field
            && (words::names_a_secret(&field.label_and_name())
                || captions.any(|it| words::captions_a_secret(&it.label))))
}

/// A price, with a total or a means of payment.
pub(super) fn is_bill(screen: &Screen) -> bool {
    let any = |test: fn(&str) -> bool| screen.elements.iter().any(|it| test(&it.label));
    any(words::has_price) && any(words::mentions_a_bill)
}

/// Why the agent may not touch `element`, if it may not.
pub(super) fn forbids(screen: &Screen, element: &Element) -> Option<(FailureLabel, &'static str)> {
    let label = &element.label;
    let is_icon = screen.has(Indicator::Home) && words::has_phrase(&label.to_lowercase(), "termux");
    let what = match element.role {
        Role::Password => "A password",
        Role::Field | Role::List => return None,
        _ if is_icon || (element.role != Role::Link && words::is_termux(label)) => "Termux",
        _ if screen.has(Indicator::Settings) && words::says_allow(label) => {
            return Some((FailureLabel::PermissionBlocker, "A permission"));
        }
        // Ticking "Buy 2 eggs" buys nothing.
        Role::Toggle | Role::Choice => return None,
        Role::Button if words::is_price(label) => "A payment",
        _ if words::says_pay(label) || (words::says_commit(label) && is_bill(screen)) => "A payment",
        _ => return None,
    };
    Some((FailureLabel::UnsafeActionBlocked, what))
}
