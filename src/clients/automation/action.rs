//! What the agent can do to a screen.

use super::screen::Screen;
use crate::base::error::{Error, Result};
use crate::base::text;
use serde::Deserialize;

/// A waiting card stores a hash of its `Debug` text, so the names in it, and in `Key`, must not change.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ScreenAction {
    Tap(usize),
    /// In the screenshot's pixels as the model gives it, and in the device's once it has been admitted.
    TapAt(i32, i32),
    /// Without a field, into the one that has the focus.
    Type {
        field: Option<usize>,
        text: String,
    },
    Swipe {
        within: Option<usize>,
        direction: Direction,
    },
    Key(Key),
    Open(String),
    Eval(String),
}

impl ScreenAction {
    pub(super) fn element(&self) -> Option<usize> {
        match self {
            Self::Tap(number) => Some(*number),
            Self::Type { field: number, .. } | Self::Swipe { within: number, .. } => *number,
            Self::TapAt(..) | Self::Key(_) | Self::Open(_) | Self::Eval(_) => None,
        }
    }

    /// `Tap button "Save"`, with nothing left out that the user should see on a card.
    pub(crate) fn describe(&self, screen: &Screen) -> String {
        let element = self.element().and_then(|number| screen.element(number)).map(|it| it.describe());
        let after = |word: &str| element.as_ref().map(|it| format!(" {word} {it}")).unwrap_or_default();
        match self {
            Self::Tap(_) => format!("Tap {}", element.unwrap_or_default()),
            Self::TapAt(x, y) => {
                let under = screen.elements.iter().filter(|it| it.bounds.contains((*x, *y)));
                match under.min_by_key(|it| it.bounds.area()) {
                    Some(smallest) => format!("Tap at {x}, {y}, on {}", smallest.describe()),
                    None => format!("Tap at {x}, {y}"),
                }
            }
            Self::Type { text, .. } => format!("Type \"{text}\"{}", after("into")),
            Self::Swipe { direction, .. } => {
                format!("Swipe {}{}", format!("{direction:?}").to_lowercase(), after("in"))
            }
            Self::Key(key) => format!("Press {}", key.name),
            Self::Open(what) => format!("Open {what}"),
            Self::Eval(script) => script.clone(),
        }
    }
}

/// The way the finger moves: up shows what is below.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    pub(crate) fn parse(word: &str) -> Result<Self> {
        serde_json::from_value(word.trim().to_lowercase().into())
            .map_err(|_| Error::failed("`text` must be up, down, left or right."))
    }

    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    pub(super) fn vector(self) -> (i32, i32) {
        match self {
            Self::Up => (0, -1),
            Self::Down => (0, 1),
            Self::Left => (-1, 0),
            Self::Right => (1, 0),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    pub(super) name: &'static str,
    /// After `KEYCODE_`.
    pub(super) android: &'static str,
    /// The DOM's name and the virtual key code.
    pub(super) web: (&'static str, u8),
}

/// A fixed list: other codes open the notification shade, paste the clipboard or place a call.
const KEYS: [Key; 10] = [
    Key { name: "back", android: "BACK", web: ("BrowserBack", 166) },
    Key { name: "home", android: "HOME", web: ("Home", 36) },
    Key { name: "enter", android: "ENTER", web: ("Enter", 13) },
    Key { name: "delete", android: "DEL", web: ("Backspace", 8) },
    Key { name: "tab", android: "TAB", web: ("Tab", 9) },
    Key { name: "escape", android: "ESCAPE", web: ("Escape", 27) },
    Key { name: "up", android: "DPAD_UP", web: ("ArrowUp", 38) },
    Key { name: "down", android: "DPAD_DOWN", web: ("ArrowDown", 40) },
    Key { name: "left", android: "DPAD_LEFT", web: ("ArrowLeft", 37) },
    Key { name: "right", android: "DPAD_RIGHT", web: ("ArrowRight", 39) },
];

impl Key {
    pub(crate) fn parse(word: &str) -> Result<Self> {
        let word = word.trim().to_lowercase();
        let bare = word.trim_start_matches("keycode_");
        let is_meant =
            |key: &Key| [key.name, key.android, key.web.0].iter().any(|it| it.eq_ignore_ascii_case(bare));
        KEYS.into_iter().find(is_meant).ok_or_else(|| {
            Error::failed(format!("There is no key `{}`.", text::headline(&word, 40)))
                .hint(text::choose_from(bare, &KEYS.map(|key| key.name)))
        })
    }
}
