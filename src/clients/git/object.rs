//! git's objects, in either of its hashes.

use crate::base::error::{Error, Result};
use crate::types::content::Version;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The mode of a folder in a tree.
pub(crate) const TREE: u32 = 0o040_000;

/// A SHA-1 or a SHA-256.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct ObjectId {
    bytes: [u8; 32],
    length: u8,
}

impl ObjectId {
    pub(super) fn from_bytes(raw: &[u8]) -> Self {
        let mut bytes = [0; 32];
        let length = raw.len().min(bytes.len());
        bytes[..length].copy_from_slice(&raw[..length]);
        Self { bytes, length: length as u8 }
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    pub(crate) fn short(self) -> String {
        self.to_string()[..7].to_owned()
    }
}

impl std::str::FromStr for ObjectId {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Self> {
        let digits: Option<Vec<u32>> = hex.chars().map(|digit| digit.to_digit(16)).collect();
        let digits = digits.filter(|digits| matches!(digits.len(), 40 | 64));
        let digits = digits.ok_or_else(|| Error::failed(format!("`{hex}` is no git object's id.")))?;
        let bytes: Vec<u8> = digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect();
        Ok(Self::from_bytes(&bytes))
    }
}

impl TryFrom<String> for ObjectId {
    type Error = Error;

    fn try_from(hex: String) -> Result<Self> {
        hex.parse()
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    pub(crate) tree: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    pub(crate) author: String,
    pub(crate) email: String,
    /// When it was committed, in seconds since 1970.
    pub(crate) time: i64,
    pub(crate) message: String,
}

impl Commit {
    /// Apart from blanks, which git tidies.
    pub(crate) fn has_message(&self, message: &str) -> bool {
        self.message.split_whitespace().eq(message.split_whitespace())
    }

    pub(super) fn parse(id: ObjectId, raw: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(raw);
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let values = |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
        let author = values("author ").next().unwrap_or_default();
        let (name, rest) = author.split_once('<').unwrap_or_default();
        let time = values("committer ").next().and_then(|line| line.rsplit(' ').nth(1)?.parse().ok());
        Some(Self {
            id,
            tree: values("tree ").next()?.parse().ok()?,
            parents: values("parent ").map(|parent| parent.parse().ok()).collect::<Option<_>>()?,
            author: name.trim().to_owned(),
            email: rest.split('>').next().unwrap_or_default().to_owned(),
            time: time.unwrap_or_default(),
            message: message.trim().replace("\r\n", "\n"),
        })
    }

    pub(crate) fn parent(&self) -> Option<ObjectId> {
        self.parents.first().copied()
    }

    /// The first paragraph, on one line.
    pub(crate) fn subject(&self) -> String {
        self.message.split("\n\n").next().unwrap_or_default().replace('\n', " ")
    }

    pub(crate) fn body(&self) -> &str {
        self.message.split_once("\n\n").map_or("", |(_, body)| body.trim())
    }

    /// "a41c9e2 Summarize recent commits".
    pub(crate) fn one_line(&self) -> String {
        format!("{} {}", self.id.short(), self.subject())
    }
}

/// A name in a tree.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TreeEntry {
    pub(crate) name: String,
    pub(crate) version: Version,
}

/// Each entry is an octal mode, a space, a name, a NUL and an id of `id_length` bytes.
pub(super) fn parse_tree(mut raw: &[u8], id_length: usize) -> Option<Vec<TreeEntry>> {
    let mut entries = Vec::new();
    while !raw.is_empty() {
        let (label, rest) = raw.split_at(memchr::memchr(0, raw)?);
        let (id, rest) = rest[1..].split_at_checked(id_length)?;
        let label = String::from_utf8_lossy(label);
        let (mode, name) = label.split_once(' ')?;
        let version =
            Version { id: ObjectId::from_bytes(id).to_string(), mode: u32::from_str_radix(mode, 8).ok()? };
        entries.push(TreeEntry { name: name.to_owned(), version });
        raw = rest;
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_signed_merge_is_read() {
        let [own, tree, first, second] = ["a", "b", "c", "d"].map(|digit| digit.repeat(64));
        let raw = format!(
            "tree {tree}\nparent {first}\nparent {second}\nauthor A B <a@example.com> 5 +0100\n\
             committer C <c@example.com> 7 +0100\ngpgsig -----BEGIN\n \n parent {own}\n -----END\n\nTwo\nlines\n\nWhy.\n"
        );
        let commit = Commit::parse(own.parse().unwrap(), raw.as_bytes()).unwrap();
        assert_eq!(commit.parents, [first.parse().unwrap(), second.parse().unwrap()]);
        assert_eq!((commit.author.as_str(), commit.email.as_str(), commit.time), ("A B", "a@example.com", 7));
        assert_eq!((commit.one_line().as_str(), commit.body()), ("aaaaaaa Two lines", "Why."));
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(300))]
        #[test]
        fn an_id_is_read_back_or_refused(hex in "[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-fé+]{0,66}") {
            let is_id = matches!(hex.len(), 40 | 64) && hex.chars().all(|digit| digit.is_ascii_hexdigit());
            prop_assert_eq!(hex.parse::<ObjectId>().ok().map(|id| id.to_string()), is_id.then_some(hex));
        }

        #[test]
        fn a_tree_that_is_cut_short_is_refused(name in "[a-z ]{1,9}", id in any::<[u8; 20]>(), cut in 1..28usize) {
            let raw = [format!("100644 {name}\0").as_bytes(), &id].concat();
            prop_assert_eq!(&parse_tree(&raw, 20).unwrap()[0].name, &name);
            prop_assert_eq!(parse_tree(&raw[..raw.len() - cut], 20), None);
        }
    }
}
