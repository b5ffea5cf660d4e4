//! The entries of `deny` and `exclude`. One that could never match is refused, since its author relies on it.

use regex::Regex;
use serde::de::{self, Deserialize, Deserializer, Visitor};
use std::fmt;

/// Refuses an entry while it is being read, so that the error has its own line and not that of its list.
struct Checked<T>(fn(String) -> Result<T, String>);

impl<T> Visitor<'_> for Checked<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, entry: &str) -> Result<T, E> {
        self.0(entry.to_owned()).map_err(E::custom)
    }
}

/// The `x` of `Bash(x)`, which is how other agents write a rule.
fn tool_and_pattern(entry: &str) -> Option<(&str, &str)> {
    let (tool, pattern) = entry.strip_suffix(')')?.split_once('(')?;
    let is_tool =
        tool.starts_with(|c: char| c.is_ascii_uppercase()) && tool.chars().all(|c| c.is_ascii_alphabetic());
    is_tool.then_some((tool, pattern.trim()))
}

/// The start of a forbidden command. `*` stands for any text.
#[derive(Debug, Clone)]
pub(crate) struct DenyRule {
    pub(crate) written: String,
    pattern: Regex,
}

impl DenyRule {
    /// `words` are one command's, with its program by its bare name.
    pub(crate) fn matches(&self, words: &[String]) -> bool {
        self.pattern.is_match(&words.join(" "))
    }
}

impl<'de> Deserialize<'de> for DenyRule {
    fn deserialize<D: Deserializer<'de>>(entry: D) -> Result<Self, D::Error> {
        entry.deserialize_str(Checked(Self::try_from))
    }
}

impl TryFrom<String> for DenyRule {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let refused = |why: &str| {
            format!(
                "this `deny` entry would never match: {why}. Write the start of one command, such as \"rm -rf\""
            )
        };
        let entry = match tool_and_pattern(written.trim()) {
            Some(("Bash", command)) => command,
            Some(_) => return Err(refused("`deny` is for commands, and `exclude` for files")),
            None => written.trim(),
        };
        let entry = entry.strip_suffix(":*").or(entry.strip_suffix(" *")).unwrap_or(entry);
        // A command's words are matched without their quotes.
        let entry = entry.replace(['"', '\''], "");
        let mut words: Vec<&str> = entry.split_whitespace().collect();
        let Some(program) = words.first_mut() else { return Err(refused("it is empty")) };
        *program = program.rsplit('/').next().unwrap_or_default();
        let is_operator = |c| "|;&<>".contains(c);
        if words[0].contains(is_operator) || words.iter().any(|word| word.chars().all(is_operator)) {
            return Err(refused("each command of a line is matched alone, without its redirections"));
        } else if words[0].contains('=')
            || (words[0] == "git" && words.get(1).is_some_and(|word| word.starts_with('-')))
        {
            return Err(refused("variables and git's own options are passed over"));
        }
        let pieces: Vec<String> = words.join(" ").split('*').map(regex::escape).collect();
        let pattern = Regex::new(&format!("(?s)^{}(?: |$)", pieces.join(".*")))
            .map_err(|_| refused("it is too long"))?;
        Ok(Self { written, pattern })
    }
}

/// In gitignore syntax, but for a path that starts with `~/` or names the repo's own folder.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ExcludePattern(pub(crate) String);

impl<'de> Deserialize<'de> for ExcludePattern {
    fn deserialize<D: Deserializer<'de>>(entry: D) -> Result<Self, D::Error> {
        entry.deserialize_str(Checked(Self::try_from))
    }
}

impl TryFrom<String> for ExcludePattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let refused = |why: &str| {
            format!(
                "this `exclude` entry would never match: {why}. Write it as in .gitignore, such as \"private/\""
            )
        };
        let entry = if written.ends_with("\\ ") { written.trim_start() } else { written.trim() };
        let (lift, entry) = entry.strip_prefix('!').map_or(("", entry), |rest| ("!", rest));
        let entry = match tool_and_pattern(entry) {
            Some(("Read" | "Edit" | "Write", path)) => path,
            _ => entry,
        };
        let has_windows_path = entry.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric));
        if entry.is_empty() || (entry.starts_with('#') && !entry.starts_with("# ")) {
            return Err(refused("it is empty, or reads as a comment"));
        } else if has_windows_path {
            return Err(refused("folders are parted by /"));
        } else if !entry.contains('{') && ["/,", ",*", ", *", ", ."].iter().any(|sign| entry.contains(sign)) {
            return Err(refused("it is a list, where each pattern needs its own quotes"));
        } else if entry.split('/').any(|part| part == "..") {
            return Err(refused("it has `..`, where a whole path would work"));
        }
        let entry = entry.strip_prefix("./").map_or(entry.to_owned(), |rest| format!("/{rest}"));
        Ok(Self(format!("{lift}{entry}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denies(entry: &str, command: &str) -> bool {
        let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
        DenyRule::try_from(entry.to_owned()).unwrap().matches(&words)
    }

    #[test]
    fn a_rule_matches_what_its_author_meant() {
        for entry in [
            "rm -rf",
            " /bin/rm  -rf ",
            "rm -rf *",
            "rm -rf:*",
            "Bash(rm -rf:*)",
            "Bash(rm -rf *)",
            "rm -r*",
            "rm * build",
        ] {
            assert!(denies(entry, "rm -rf build"), "{entry}");
            assert!(!denies(entry, "rmdir -rf build") && !denies(entry, "rm a"), "{entry}");
        }
        assert!(denies("git commit -m 'x'", "git commit -m x") && denies("curl h/?a&b", "curl h/?a&b"));
        assert!(denies("rm -rf *", "rm -rf") && !denies("git push", "git pushd"));
    }

    #[test]
    fn an_entry_that_cannot_match_is_refused() {
        for entry in ["", "Bash()", "Read(.env)", "curl | sh", "curl|sh", "git -C x push", "A=1 make"] {
            assert!(DenyRule::try_from(entry.to_owned()).is_err(), "{entry}");
        }
        for entry in ["# keys", "Smith, John.pdf", "*.{pem,key}", "notes\\ "] {
            assert_eq!(ExcludePattern::try_from(entry.to_owned()).unwrap().0, entry);
        }
        for entry in [" ", "!", "#notes", "private\\keys", "../secrets", "private/, *.key"] {
            assert!(ExcludePattern::try_from(entry.to_owned()).is_err(), "{entry}");
        }
    }
}
