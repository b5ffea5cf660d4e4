//! Making text fit to show on a locked screen.

use crate::base::{secrets, text};
use regex::bytes::{Regex, RegexBuilder};
use std::sync::LazyLock;

/// What an opened notification shows without cutting, on a narrow phone with large type.
pub(crate) const COLUMNS: usize = 36;
pub(crate) const ROWS: usize = 6;

/// A value that is named as a secret, whatever its shape.
static NAMED_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let names = [
        r#"(?:passw(?:or)?d|passphrase|secret|token|credential|apikey|[_-](?:key|pass|pwd|pat|auth)\b)\w*["']?\s*[=:]\s*"#,
        r"--(?:passw(?:or)?d|pass|token|secret|api-key|key|user)[\s=]+",
        r"\b(?:bearer|authorization:\s*\w+|cookie:)\s+",
        r"\b(?:curl|wget)\b[^|;&\n]*\s-u\s*",
        r"\b(?:mysql\w*|mariadb|sshpass|docker login)\b[^|;&\n]*?\s-p\s*",
    ];
    let pattern = format!(r#"({})(?:"[^"]*"?|'[^']*'?|\S)+|(://[^\s/:@]+:)[^\s/]*(@)"#, names.join("|"));
    RegexBuilder::new(&pattern).case_insensitive(true).unicode(false).build().expect("the pattern is valid")
});

/// With no secret, and nothing that could hide or reorder text.
pub(crate) fn safe(words: &str) -> String {
    let masked = secrets::scan::mask(words);
    text::visible(&String::from_utf8_lossy(
        &NAMED_SECRET.replace_all(masked.as_bytes(), &b"${1}${2}[hidden]${3}"[..]),
    ))
}

/// Not through `safe`, which would read "jwt-token: done" as a secret and its name.
pub(crate) fn title(repo: &str, state: &str) -> String {
    format!("{}: {state}", text::visible(repo))
}

/// The start of `words`, safe to show.
pub(crate) fn brief(words: &str) -> String {
    let safe = safe(words.trim());
    let kept = &safe[..safe.floor_char_boundary(COLUMNS * ROWS)];
    format!("{kept}{}", if kept.len() < safe.len() { "…" } else { "" })
}

/// A later notification about the same subject, which is mostly a session, replaces the earlier one.
pub(crate) fn notification_id(subject: &str) -> String {
    format!("thumb-{subject}")
}
