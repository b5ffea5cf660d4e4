//! Reading a uiautomator dump or an Appium page source into a `Screen`.

use super::indicators;
use crate::base::error::{Error, Result};
use crate::clients::automation::screen::{self, Bounds, Element, MAX_ELEMENTS, Role, Screen};
use crate::clients::automation::words;
use roxmltree::{Document, Node};

pub(crate) const MAX_DUMP_BYTES: usize = 4 << 20;
/// The XML parser recurses. Real screens are under a hundred views deep.
const MAX_DEPTH: usize = 250;

/// One view. Both formats name its attributes alike.
#[derive(Clone, Copy)]
pub(super) struct View<'a>(Node<'a, 'a>);

impl<'a> View<'a> {
    pub(super) fn get(self, attribute: &str) -> &'a str {
        self.0.attribute(attribute).unwrap_or_default()
    }

    pub(super) fn is(self, attribute: &str) -> bool {
        self.get(attribute) == "true"
    }

    /// Without its Java package.
    pub(super) fn class(self) -> &'a str {
        let full = self.0.attribute("class").unwrap_or(self.0.tag_name().name());
        full.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn id(self) -> &'a str {
        self.get("resource-id").rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn bounds(self) -> Bounds {
        let sides: Vec<i32> =
            self.get("bounds").split(['[', ',', ']']).filter_map(|it| it.trim().parse().ok()).collect();
        <[i32; 4]>::try_from(sides).map(Bounds::from).unwrap_or_default()
    }

    pub(super) fn is_shown(self) -> bool {
        self.bounds().area() > 0 && self.get("displayed") != "false" && self.get("visible-to-user") != "false"
    }

    fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(Node::is_element).map(View)
    }

    /// Itself first.
    pub(super) fn descendants(self) -> impl Iterator<Item = Self> {
        self.0.descendants().filter(Node::is_element).map(View)
    }

    pub(super) fn role(self) -> Role {
        let class = self.class();
        let is_field = class.ends_with("EditText") || class.ends_with("AutoCompleteTextView");
        let secret_name =
            || ["resource-id", "hint", "content-desc"].iter().any(|it| words::names_a_secret(self.get(it)));
        if self.is("password") || (is_field && secret_name()) {
            Role::Password
        } else if is_field {
            Role::Field
        } else if class.ends_with("SeekBar") || class == "RatingBar" {
            Role::Slider
        } else if class.ends_with("ProgressBar") || class.ends_with("ProgressIndicator") {
            Role::Progress
        } else if self.is("checkable") {
            Role::Toggle
        } else if self.is("scrollable") {
            Role::List
        } else if self.is("clickable") || self.is("long-clickable") || class.ends_with("Button") {
            Role::Button
        } else {
            Role::Text
        }
    }

    fn words(self) -> Vec<&'a str> {
        // Some exporters fill an empty text with the id.
        let text = Some(self.get("text")).filter(|text| !(*text == self.id() && text.contains('_')));
        [text.unwrap_or_default(), self.get("content-desc")]
            .into_iter()
            .filter(|it| !it.trim().is_empty())
            .collect()
    }
}

pub(crate) fn parse(dump: &str) -> Result<Screen> {
    let invalid = |cause: &str| Error::failed(format!("This is no screen dump: {cause}."));
    // `uiautomator dump /dev/tty` and some shells put lines of their own around it.
    let xml = dump.find('<').zip(dump.rfind('>')).and_then(|(start, end)| dump.get(start..=end));
    let xml = repair_references(xml.ok_or_else(|| invalid("it holds no XML"))?);
    if depth(&xml) > MAX_DEPTH {
        return Err(invalid("it is nested too deeply"));
    }
    let document = Document::parse(&xml).map_err(|error| invalid(&error.to_string()))?;
    let root = document.descendants().find(|node| node.has_tag_name("hierarchy"));
    let root = View(root.ok_or_else(|| invalid("it has no <hierarchy>"))?);

    let app = main_package(root);
    // A dump of every window also has the status bar, with its clock and battery.
    let is_apps = |view: &View<'_>| view.is_shown() && app.is_none_or(|app| view.get("package") == app);
    let window = match root.descendants().skip(1).find(is_apps) {
        Some(frame) if frame.children().next().is_some() => frame.bounds(),
        // An exporter that drops the layouts leaves no frame.
        _ => root.descendants().map(View::bounds).fold(Bounds::default(), |all, one| Bounds {
            right: all.right.max(one.right),
            bottom: all.bottom.max(one.bottom),
            ..all
        }),
    };
    let mut screen = Screen { app: app.map(str::to_owned), window, ..Screen::default() };
    let is_bar = |view: &View<'_>| {
        view.get("package") == indicators::SYSTEM_UI
            && app != Some(indicators::SYSTEM_UI)
            && view.bounds().area() * 8 < window.area()
    };
    let windows: Vec<View<'_>> = root.children().filter(|view| !is_bar(view)).collect();
    for view in &windows {
        collect(*view, None, &mut screen.elements, window);
    }
    screen.elements.truncate(MAX_ELEMENTS);
    screen::sanitize(&mut screen.elements);
    let shown: Vec<View<'_>> =
        windows.iter().flat_map(|view| view.descendants()).filter(|view| view.is_shown()).collect();
    screen.indicators = indicators::of(&shown, &screen);
    screen.source = without_passwords(&xml, root, &screen);
    Ok(screen.without_private_text())
}

fn main_package(root: View<'_>) -> Option<&str> {
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    for view in root.descendants() {
        *counts.entry(view.get("package")).or_default() += 1;
    }
    counts.remove("");
    counts
        .into_iter()
        .max_by_key(|(package, count)| (*package != indicators::SYSTEM_UI, *count))
        .map(|(package, _)| package)
}

/// `owner` is the control that plain text here is the label of.
fn collect(view: View<'_>, mut owner: Option<usize>, elements: &mut Vec<Element>, window: Bounds) {
    let role = view.role();
    let words = view.words();
    if view.is_shown() && (role != Role::Text || !words.is_empty()) {
        if role == Role::Text
            && let Some(owner) = owner
        {
            append(&mut elements[owner].label, &words);
        } else {
            let element = element_of(view, role, &words);
            // A backdrop that takes taps is not labelled by everything upon it.
            let is_backdrop = element.bounds.area() * 2 > window.area() && !element.takes_text();
            owner = (element.is_control() && !is_backdrop).then_some(elements.len());
            if !(is_backdrop && role == Role::Button && words.is_empty() && view.children().next().is_some())
            {
                elements.push(element);
            }
        }
    }
    if role != Role::Password {
        for child in view.children() {
            collect(child, owner, elements, window);
        }
    }
}

fn element_of(view: View<'_>, role: Role, words: &[&str]) -> Element {
    let mut element =
        Element { role, name: view.id().to_owned(), bounds: view.bounds(), ..Element::default() };
    if role == Role::Field {
        let is_hint = view.is("showing-hint") || view.get("text") == view.get("hint");
        element.value = if is_hint { "" } else { view.get("text") }.to_owned();
        append(&mut element.label, &[view.get("hint"), view.get("content-desc")]);
    } else {
        append(&mut element.label, words);
    }
    let states = [
        (role == Role::Toggle, if view.is("checked") { "on" } else { "off" }),
        (view.is("selected"), "selected"),
        (view.get("enabled") == "false", "disabled"),
        (element.takes_text() && view.is("focused"), "focused"),
    ];
    element.states =
        states.into_iter().filter(|(holds, _)| *holds).map(|(_, state)| state.to_owned()).collect();
    element
}

fn append(label: &mut String, texts: &[&str]) {
    for &text in texts {
        if label.len() < 2000 && !label.lines().any(|line| line == text) && label.trim() != text.trim() {
            label.extend([text, "\n"]);
        }
    }
}

fn without_passwords(xml: &str, root: View<'_>, screen: &Screen) -> String {
    let is_captioned = |view: &View<'_>| {
        let mut passwords = screen.elements.iter().filter(|it| it.role == Role::Password);
        view.role() == Role::Field && passwords.any(|it| it.bounds == view.bounds())
    };
    let secret = root
        .descendants()
        .filter(|view| view.role() == Role::Password || is_captioned(view))
        .flat_map(View::descendants);
    let attributes = secret
        .flat_map(|view| view.0.attributes())
        .filter(|it| ["text", "content-desc"].contains(&it.name()));
    let mut cuts: Vec<_> = attributes.map(|attribute| (attribute.range(), attribute.name())).collect();
    cuts.sort_by_key(|(range, _)| range.start);
    cuts.dedup();
    let mut kept = String::new();
    let mut from = 0;
    for (range, name) in cuts {
        kept.extend([&xml[from..range.start], name, "=\"\""]);
        from = range.end;
    }
    kept + &xml[from..]
}

/// Android writes an emoji as two surrogate references, and control characters too. XML allows neither.
fn repair_references(xml: &str) -> String {
    let mut pieces = xml.split("&#");
    let mut mended = pieces.next().unwrap_or_default().to_owned();
    let mut high = None;
    for piece in pieces {
        let (digits, rest) = piece.split_once(';').unwrap_or_default();
        let code =
            digits.strip_prefix('x').map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16));
        match (code, high.take()) {
            (Ok(code @ 0xd800..0xdc00), _) => high = Some(code),
            (Ok(low @ 0xdc00..0xe000), Some(high)) => {
                mended.extend(char::from_u32(0x10000 + ((high - 0xd800) << 10) + low - 0xdc00))
            }
            (Ok(0..9 | 11 | 12 | 14..32 | 0xdc00..0xe000 | 0xfffe | 0xffff), _) => {}
            _ => {
                mended.extend(["&#", piece]);
                continue;
            }
        }
        mended.push_str(rest);
    }
    mended.retain(|c| c >= ' ' || c.is_ascii_whitespace() && c != '\x0c');
    mended
}

fn depth(xml: &str) -> usize {
    let mut depth = 0usize;
    let mut deepest = 0;
    for tag in xml.split('<').skip(1).filter(|tag| !tag.starts_with(['?', '!'])) {
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.trim_end().ends_with("/>") {
            depth += 1;
        }
        deepest = deepest.max(depth);
    }
    deepest
}
