//! Colours. None carries meaning alone, so `NO_COLOR` loses nothing.

use super::presets::Presets;
use crate::base::dirs::Dirs;
use crate::base::error::Result;
use crate::base::syntax::Token;
use crate::base::text;
use crate::system::config::toml_file;
use ratatui::style::{Color, Modifier, Style};
use std::collections::BTreeMap;
use toml::Spanned;

pub(super) const THEMES: Presets = Presets {
    folder: "themes",
    built_in: &[
        ("dark", include_str!("../../../themes/dark.toml")),
        ("light", include_str!("../../../themes/light.toml")),
        ("high-contrast", include_str!("../../../themes/high-contrast.toml")),
        ("terminal", include_str!("../../../themes/terminal.toml")),
    ],
};

#[derive(Debug, Clone, Default)]
pub(super) struct Theme {
    pub(super) status: Style,
    pub(super) accent: Style,
    pub(super) dim: Style,
    pub(super) ok: Style,
    pub(super) error: Style,
    pub(super) warning: Style,
    pub(super) button: Style,
    pub(super) selected: Style,
    pub(super) added: Style,
    pub(super) removed: Style,
    pub(super) added_word: Style,
    pub(super) removed_word: Style,
    pub(super) code: Style,
    keyword: Style,
    string: Style,
    comment: Style,
    constant: Style,
    kind: Style,
}

impl Theme {
    pub(super) fn load(name: Option<&str>, dirs: &Dirs, has_colour: bool) -> Result<Self> {
        let mut theme = Self::default();
        let mut layers = THEMES.layers(name, dirs)?;
        if !has_colour {
            // This one tells things apart by weight as well.
            layers.extend(THEMES.layers(Some("terminal"), dirs)?);
        }
        for (path, source) in layers {
            for (key, value) in toml_file::parse::<BTreeMap<Spanned<String>, String>>(&path, &source)? {
                let mistake = |what: String| toml_file::mistake(&path, &source, key.span().start, &what);
                let mut slots = theme.slots();
                let names = slots.each_ref().map(|(name, _)| *name);
                let Some((_, slot)) = slots.iter_mut().find(|(name, _)| name == key.get_ref()) else {
                    return Err(mistake(format!("unknown key `{}`", key.get_ref()))
                        .hint(text::choose_from(key.get_ref(), &names)));
                };
                let style = parse_style(&value).map_err(|word| {
                    mistake(format!("`{word}` is no colour or style"))
                        .hint("Write it like \"bold red on #202020\"; a colour can also be 0 to 255.")
                })?;
                **slot = if has_colour { style } else { Style { fg: None, bg: None, ..style } };
            }
        }
        Ok(theme)
    }

    fn slots(&mut self) -> [(&'static str, &mut Style); 18] {
        [
            ("status", &mut self.status),
            ("accent", &mut self.accent),
            ("dim", &mut self.dim),
            ("ok", &mut self.ok),
            ("error", &mut self.error),
            ("warning", &mut self.warning),
            ("button", &mut self.button),
            ("selected", &mut self.selected),
            ("added", &mut self.added),
            ("removed", &mut self.removed),
            ("added_word", &mut self.added_word),
            ("removed_word", &mut self.removed_word),
            ("code", &mut self.code),
            ("keyword", &mut self.keyword),
            ("string", &mut self.string),
            ("comment", &mut self.comment),
            ("constant", &mut self.constant),
            ("type", &mut self.kind),
        ]
    }

    pub(super) fn token(&self, token: Token) -> Style {
        match token {
            Token::Keyword => self.keyword,
            Token::Text => self.string,
            Token::Comment => self.comment,
            Token::Constant => self.constant,
            Token::Type => self.kind,
        }
    }
}

fn parse_style(value: &str) -> Result<Style, &str> {
    let mut style = Style::new();
    let mut words = value.split_whitespace();
    while let Some(word) = words.next() {
        style = match (word, Modifier::from_name(&word.to_uppercase())) {
            (_, Some(modifier)) => style.add_modifier(modifier),
            ("on", _) => words
                .next()
                .ok_or(word)
                .and_then(|colour| colour.parse::<Color>().map_err(|_| colour))
                .map(|colour| style.bg(colour))?,
            _ => style.fg(word.parse().map_err(|_| word)?),
        };
    }
    Ok(style)
}
