//! A screen as the rules and the model see it, whichever surface it came from.

use super::{guard, words};
use crate::base::text;
use serde::{Deserialize, Serialize};
use std::fmt::Write;

pub(super) const MAX_ELEMENTS: usize = 600;
const MAX_LISTED: usize = 150;
const MAX_LABEL_CHARS: usize = 400;
const LISTED_LABEL_CHARS: usize = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[i32; 4]", into = "[i32; 4]")]
pub(crate) struct Bounds {
    pub(super) left: i32,
    pub(super) top: i32,
    pub(super) right: i32,
    pub(super) bottom: i32,
}

impl From<[i32; 4]> for Bounds {
    fn from(sides: [i32; 4]) -> Self {
        // Views far off screen report extremes, which arithmetic would overflow on.
        let [left, top, right, bottom] = sides.map(|side| side.clamp(-1 << 20, 1 << 20));
        Self { left, top, right, bottom }
    }
}

impl From<Bounds> for [i32; 4] {
    fn from(bounds: Bounds) -> Self {
        [bounds.left, bounds.top, bounds.right, bounds.bottom]
    }
}

impl Bounds {
    pub(super) fn width(self) -> i32 {
        (self.right - self.left).max(0)
    }

    pub(super) fn height(self) -> i32 {
        (self.bottom - self.top).max(0)
    }

    pub(super) fn area(self) -> i64 {
        i64::from(self.width()) * i64::from(self.height())
    }

    pub(super) fn centre(self) -> (i32, i32) {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    pub(super) fn contains(self, (x, y): (i32, i32)) -> bool {
        (self.left..self.right).contains(&x) && (self.top..self.bottom).contains(&y)
    }

    pub(super) fn within(self, outer: Self) -> Self {
        Self {
            left: self.left.max(outer.left),
            top: self.top.max(outer.top),
            right: self.right.min(outer.right),
            bottom: self.bottom.min(outer.bottom),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    #[default]
    Text,
    Button,
    Link,
    Field,
    Password,
    Toggle,
    Choice,
    Slider,
    List,
    Progress,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Element {
    pub(super) role: Role,
    pub(super) label: String,
    /// What a field holds. Always empty for a password.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) value: String,
    /// The developer's name for it, shown when it has no label.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) name: String,
    /// Of `on`, `off`, `selected`, `disabled` and, for a field, `focused`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) states: Vec<String>,
    pub(super) bounds: Bounds,
}

impl Element {
    pub(super) fn is(&self, state: &str) -> bool {
        self.states.iter().any(|own| own == state)
    }

    pub(super) fn is_control(&self) -> bool {
        !matches!(self.role, Role::Text | Role::List | Role::Progress)
    }

    pub(super) fn takes_text(&self) -> bool {
        matches!(self.role, Role::Field | Role::Password)
    }

    pub(super) fn label_and_name(&self) -> String {
        format!("{} {}", self.label, self.name)
    }

    /// `button "Save" disabled`
    pub(super) fn describe(&self) -> String {
        let quoted = |text| format!("\"{}\"", text::headline(text, LISTED_LABEL_CHARS).replace('"', "'"));
        let mut parts = Vec::new();
        if self.role != Role::Text {
            parts.push(format!("{:?}", self.role).to_lowercase());
        }
        if !self.label.is_empty() {
            parts.push(quoted(&self.label));
        } else if !self.name.is_empty() {
            parts.push(format!("#{}", text::headline(&self.name, 40)));
        } else if self.role == Role::Button && self.bounds.area() > 0 {
            parts.push(format!("at {:?}", self.bounds.centre()));
        }
        if !self.value.is_empty() {
            parts.push(format!("= {}", quoted(&self.value)));
        }
        parts.extend(self.states.iter().cloned());
        parts.join(" ")
    }
}

/// Makes text from an app safe to list, and drops whatever a password holds.
pub(super) fn sanitize(elements: &mut [Element]) {
    for index in guard::secret_fields(elements) {
        elements[index].role = Role::Password;
        elements[index].label.clear();
        elements[index].value.clear();
    }
    for element in elements {
        element.label = one_line(&element.label);
        element.value = one_line(&element.value);
        element.name = one_line(&element.name);
    }
}

/// Separates what were lines or child views of one element.
pub(super) const SEPARATOR: &str = " | ";

fn one_line(raw: &str) -> String {
    let tidy = |line: &str| {
        let words = line.split_whitespace().map(|word| word.replace(text::is_deceptive, ""));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let lines: Vec<String> = raw.lines().map(tidy).filter(|line| !line.is_empty()).collect();
    lines.join(SEPARATOR).chars().take(MAX_LABEL_CHARS).collect()
}

/// What a surface can tell from a screen's structure. The readiness rules weigh them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Indicator {
    /// Termux, where thumb's own cards are.
    Terminal,
    /// The notification shade, the lock screen, a system prompt.
    System,
    /// The launcher, which is what an app that crashes leaves in front.
    Home,
    Settings,
    Permission,
    Captcha,
    Payment,
    Crash,
    Dialog,
    /// A menu, a sheet or a drawer.
    Overlay,
    Busy,
    /// The browser's own page about a load that failed, or a server's error status.
    ErrorPage,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Screen {
    /// A package or a URL.
    pub(crate) app: Option<String>,
    pub(super) window: Bounds,
    pub(super) elements: Vec<Element>,
    #[serde(rename = "signs")]
    pub(super) indicators: Vec<Indicator>,
    /// The first element in view, where the list of a long page starts.
    pub(super) first_in_view: usize,
    /// The colours of a page, which a theme changes though every word stays.
    pub(super) paint: String,
    /// Something that the model should know, such as new console errors.
    #[serde(skip)]
    pub(super) note: String,
    /// The browser had ended, so the page has lost whatever was done to it.
    #[serde(skip)]
    pub(super) is_reloaded: bool,
    /// The dump, without passwords, for a report.
    #[serde(skip)]
    pub(super) source: String,
}

impl Screen {
    pub(super) fn has(&self, indicator: Indicator) -> bool {
        self.indicators.contains(&indicator)
    }

    /// Its text is not the agent's to see: thumb's own terminal, or other apps' notifications.
    pub(super) fn is_private(&self) -> bool {
        self.has(Indicator::Terminal) || self.has(Indicator::System)
    }

    pub(super) fn without_private_text(self) -> Self {
        if self.is_private() { Self { elements: Vec::new(), source: String::new(), ..self } } else { self }
    }

    pub(crate) fn app_name(&self) -> &str {
        self.app.as_deref().unwrap_or("unknown")
    }

    pub(super) fn controls(&self) -> impl Iterator<Item = &Element> {
        self.elements.iter().filter(|element| element.is_control())
    }

    pub(super) fn element(&self, number: usize) -> Option<&Element> {
        self.elements.get(number.checked_sub(1)?)
    }

    pub(super) fn focused_field(&self) -> Option<&Element> {
        self.elements.iter().find(|it| it.takes_text() && it.is("focused"))
    }

    /// Only a field is known to have it.
    pub(crate) fn has_focus_on(&self, number: usize) -> bool {
        self.element(number).is_some_and(|element| element.is("focused"))
    }

    /// One line for each listed element, beginning with its number.
    pub(crate) fn lines(&self) -> Vec<String> {
        let first = self.first_in_view.min(self.elements.len().saturating_sub(MAX_LISTED));
        let listed = self.elements.iter().zip(1..).skip(first).take(MAX_LISTED);
        listed.map(|(element, number)| format!("{number} {}", element.describe())).collect()
    }

    pub(crate) fn listing(&self) -> String {
        let mut listing = self.lines().join("\n");
        if let more @ 1.. = self.elements.len().saturating_sub(MAX_LISTED) {
            let _ = write!(listing, "\n[{more} more are not listed: swipe, or on a page press pagedown.]");
        }
        listing
    }

    pub(super) fn shows(&self, quote: &str) -> bool {
        self.showing(quote).next().is_some()
    }

    /// Each element that shows `quote` as whole words, letter case aside, with what else it says, in lower case.
    pub(super) fn showing(&self, quote: &str) -> impl Iterator<Item = (&Element, String)> {
        let plain = |text: &str| text.to_lowercase().replace('"', "'").replace(SEPARATOR, " ");
        let quote = plain(one_line(quote).trim_matches(['"', '\'', '…']));
        self.elements.iter().filter_map(move |element| {
            // Its own line comes first: the others of a row may be about something else.
            let parts = element.label.split(SEPARATOR).chain([element.label.as_str(), &element.value]);
            let found = parts.map(plain).find(|text| words::has_phrase(text, &quote))?;
            quote.contains(char::is_alphanumeric).then(|| (element, found.replace(&quote, " ")))
        })
    }
}
