//! Keys. Every action here can also be reached by a tap or a word, and none of them approves a card.

use super::presets::Presets;
use crate::base::dirs::Dirs;
use crate::base::error::Result;
use crate::base::text;
use crate::system::config::toml_file;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use toml::Spanned;

const KEYMAPS: Presets = Presets {
    folder: "keymaps",
    built_in: &[
        ("touch", include_str!("../../../keymaps/touch.toml")),
        ("vim", include_str!("../../../keymaps/vim.toml")),
        ("emacs", include_str!("../../../keymaps/emacs.toml")),
    ],
};

const NAMED: [(&str, KeyCode); 15] = [
    ("enter", KeyCode::Enter),
    ("tab", KeyCode::Tab),
    ("backtab", KeyCode::BackTab),
    ("esc", KeyCode::Esc),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("space", KeyCode::Char(' ')),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum KeyBinding {
    Send,
    Newline,
    Complete,
    Back,
    Interrupt,
    Quit,
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Next,
    Previous,
    Keep,
    Revert,
    Comment,
    Type,
    Left,
    Right,
    WordLeft,
    WordRight,
    Home,
    End,
    Backspace,
    Delete,
    DeleteWord,
    DeleteLine,
    DeleteRest,
    /// Takes a default binding away.
    None,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layer {
    #[serde(default)]
    keys: BTreeMap<Spanned<String>, KeyBinding>,
    #[serde(default)]
    browse: BTreeMap<Spanned<String>, KeyBinding>,
}

/// By a key's name, such as "ctrl-a".
#[derive(Debug, Clone, Default)]
pub(super) struct Keymap {
    keys: BTreeMap<String, KeyBinding>,
    browse: BTreeMap<String, KeyBinding>,
}

/// The name under which the terminal sends that key. The error is what is wrong with it, and the fix.
fn as_sent(written: &str) -> Result<String, (&'static str, String)> {
    let (mut ctrl, mut alt, mut bare) = ("", "", written);
    while let Some((modifier, rest)) = bare.split_once(['-', '+']).filter(|(_, rest)| !rest.is_empty()) {
        match modifier.to_lowercase().as_str() {
            "ctrl" => ctrl = "ctrl-",
            "alt" => alt = "alt-",
            _ => break,
        }
        bare = rest;
    }
    let is_character = bare.chars().count() == 1;
    // With Ctrl, a terminal sends the same byte for either case.
    let bare = if is_character && ctrl.is_empty() { bare.to_owned() } else { bare.to_lowercase() };
    let names = NAMED.map(|(name, _)| name);
    if !is_character && !names.contains(&bare.as_str()) {
        let choices = text::choose_from(&bare, &names);
        return Err(("unknown", format!("{choices} Or one character. Put ctrl- or alt- before it.")));
    }
    let same =
        [("i", "tab"), ("m", "enter"), ("[", "esc"), ("\\", "ctrl-4"), ("]", "ctrl-5"), ("_", "ctrl-7")];
    if let Some((_, other)) = same.iter().find(|(key, _)| !ctrl.is_empty() && *key == bare) {
        return Err(("unusable", format!("A terminal sends it as `{other}`. Bind that, or another key.")));
    }
    Ok(format!("{ctrl}{alt}{}", if bare == " " { "space" } else { &bare }))
}

impl Keymap {
    pub(super) fn load(name: Option<&str>, dirs: &Dirs) -> Result<Self> {
        let mut keymap = Self::default();
        for (path, source) in KEYMAPS.layers(name, dirs)? {
            let layer: Layer = toml_file::parse(&path, &source)?;
            for (bindings, table) in [(layer.keys, &mut keymap.keys), (layer.browse, &mut keymap.browse)] {
                for (name, action) in bindings {
                    let key = as_sent(name.get_ref()).map_err(|(fault, hint)| {
                        let what = format!("{fault} key `{}`", name.get_ref());
                        toml_file::mistake(&path, &source, name.span().start, &what).hint(hint)
                    })?;
                    table.insert(key, action);
                }
            }
        }
        Ok(keymap)
    }

    pub(super) fn find(&self, event: KeyEvent, is_browsing: bool) -> Option<KeyBinding> {
        let named = NAMED.iter().find(|(_, code)| *code == event.code).map(|(name, _)| (*name).to_owned());
        let prefix = |modifier, prefix| if event.modifiers.contains(modifier) { prefix } else { "" };
        let bare = named.or_else(|| event.code.as_char().map(String::from))?;
        let name =
            format!("{}{}{bare}", prefix(KeyModifiers::CONTROL, "ctrl-"), prefix(KeyModifiers::ALT, "alt-"));
        self.browse
            .get(&name)
            .filter(|_| is_browsing)
            .or(self.keys.get(&name))
            .copied()
            .filter(|key| *key != KeyBinding::None)
    }

    /// Each action with its keys: those always in force, or those for browsing.
    pub(super) fn help(&self, is_browsing: bool) -> Vec<(String, String)> {
        let mut by_action: BTreeMap<KeyBinding, Vec<&str>> = BTreeMap::new();
        for (name, action) in if is_browsing { &self.browse } else { &self.keys }
            .iter()
            .filter(|(_, action)| **action != KeyBinding::None)
        {
            by_action.entry(*action).or_default().push(name);
        }
        let name =
            |action: KeyBinding| serde_json::json!(action).as_str().unwrap_or_default().replace('_', " ");
        by_action.into_iter().map(|(action, keys)| (name(action), keys.join(" "))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_bound_as_the_terminal_sends_it_or_refused_with_the_fix() {
        let sent = ["ctrl-X", "Ctrl+x", "alt-ctrl-X", "alt-X", "G", "PageUp", "alt--", " "]
            .map(|key| as_sent(key).unwrap());
        assert_eq!(sent, ["ctrl-x", "ctrl-x", "ctrl-alt-x", "alt-X", "G", "pageup", "alt--", "space"]);
        assert!(as_sent("ctrl-I").unwrap_err().1.contains("`tab`"));
        assert!(as_sent("ctrl-entr").unwrap_err().1.contains("Did you mean `enter`?"));
    }
}
