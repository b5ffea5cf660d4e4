//! Keeping the values of a page's password fields out of all that the model is told.

use crate::clients::automation::guard;
use crate::clients::automation::screen::Element;
use reqwest::Url;
use serde_json::Value;

const HIDDEN: &str = "[password hidden]";
const MAX_KNOWN: usize = 100;
const MAX_BYTES: usize = 4096;

/// All that were seen since the page was opened: a dialog or the next page may show one whose field is out of reach.
#[derive(Debug, Default, Clone)]
pub(super) struct Passwords(Vec<String>);

impl Passwords {
    /// `found` is what the `passwords` operation of page.js returns.
    pub(super) fn learn(&mut self, found: Value) {
        let (held, elements): (Vec<String>, Vec<Element>) = serde_json::from_value(found).unwrap_or_default();
        let revealed = guard::secret_fields(&elements).into_iter().map(|index| elements[index].value.clone());
        for password in held.into_iter().chain(revealed) {
            // A very short one would blot out ordinary text.
            if (3..=MAX_BYTES).contains(&password.len()) {
                self.0.retain(|known| *known != password);
                self.0.insert(0, password);
                self.0.truncate(MAX_KNOWN);
            }
        }
    }

    pub(super) fn hide(&self, text: &str) -> String {
        redact(self.0.iter(), text)
    }

    /// Blotting "test" out of a sentence would spoil it and give the password away, so a short word goes only
    /// where it stands alone or after a colon.
    pub(super) fn hide_in_prose(&self, text: &str) -> String {
        let is_word = |it: &str| it.len() <= 8 && it.chars().all(char::is_alphabetic);
        let hide_in_line = |line: &str| {
            let end = line.rsplit([':', '=']).next().unwrap_or_default().trim();
            redact(self.0.iter().filter(|it| !is_word(it) || *it == end), line)
        };
        text.split_inclusive('\n').map(hide_in_line).collect()
    }

    /// A form with no `method` sends its fields in the address.
    pub(super) fn hide_in_address(&self, address: &str) -> String {
        let is_known = |value: &str| self.0.iter().any(|known| known == value);
        match Url::parse(address) {
            Ok(url) if url.query_pairs().any(|(_, value)| is_known(&value)) => {
                let pairs = url
                    .query_pairs()
                    .map(|(name, value)| (name, if is_known(&value) { "hidden".into() } else { value }));
                url.clone().query_pairs_mut().clear().extend_pairs(pairs).finish().to_string()
            }
            _ => address.to_owned(),
        }
    }
}

/// The longest goes first, since it may hold another.
fn redact<'a>(passwords: impl Iterator<Item = &'a String>, text: &str) -> String {
    let mut passwords: Vec<&String> = passwords.collect();
    passwords.sort_by_key(|password| std::cmp::Reverse(password.len()));
    passwords.into_iter().fold(text.to_owned(), |text, password| text.replace(password, HIDDEN))
}
