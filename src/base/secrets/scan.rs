//! Recognising a secret by its shape.

use regex::bytes::{Regex, RegexBuilder};
use std::borrow::Cow;
use std::sync::LazyLock;

pub(crate) const PRIVATE_KEY: &str = "a private key";

const SHAPES: &[(&str, &str)] = &[
    (PRIVATE_KEY, r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:[\w\s+/=:,\\]|-[^-])*"),
    ("a GitHub token", r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    ("a GitLab token", r"\bglpat-[\w-]{20,}"),
    ("an API key", r"\b(?:sk-(?:ant|proj|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|gsk_[A-Za-z0-9]{40,})"),
    ("a Google API key", r"\bAIza[\w-]{35}"),
    ("an AWS access key", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a Slack token", r"\bxox[abprs]-[A-Za-z0-9-]{20,}"),
    ("a Stripe key", r"\b[sr]k_live_[A-Za-z0-9]{20,}"),
    ("an access token", r"\b(?:npm|hf)_[A-Za-z0-9]{34,}"),
];

static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let groups: Vec<String> = SHAPES.iter().map(|(_, pattern)| format!("({pattern})")).collect();
    RegexBuilder::new(&groups.join("|")).unicode(false).build().expect("the shapes are valid patterns")
});

/// The pattern is slow to compile, and prose and most small diffs have no word that it could match.
fn has_shape(text: &[u8]) -> bool {
    const SHORTEST: usize = 20;
    let could_be = |word: &[u8]| word.len() >= SHORTEST || word.ends_with(b"-----BEGIN");
    text.split(u8::is_ascii_whitespace).any(could_be) && ANY_SHAPE.is_match(text)
}

pub(crate) const MASK: &str = "[hidden]";

pub(crate) fn holds_secret(text: &str) -> bool {
    shape_in(text).is_some()
}

/// `text` with everything that has a secret's shape masked.
pub(crate) fn mask(text: &str) -> String {
    let masked = ANY_SHAPE.replace_all(text.as_bytes(), MASK.as_bytes());
    super::redact(&String::from_utf8_lossy(&masked)).into_owned()
}

/// Masks every string in `value`.
pub(crate) fn mask_json(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::String(text) => *text = mask(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(mask_json),
        serde_json::Value::Object(fields) => fields.values_mut().for_each(mask_json),
        _ => {}
    }
}

/// `text` without the password or token that a web address may carry, as a git remote's often does.
pub(crate) fn mask_url_secrets(text: &str) -> Cow<'_, str> {
    // A long name with no password is a token.
    static CREDENTIALS: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r#"((?:https?|HTTPS?)://)(?:[^ \t\n/?#:"']*:[^ \t\n/?#"']+|[A-Za-z0-9_-]{20,})@"#)
            .expect("it is a valid pattern")
    });
    if !text.contains('@') {
        return text.into();
    }
    CREDENTIALS.replace_all(text, format!("${{1}}{MASK}@"))
}

/// `text` without a last word that more letters would make a secret, as a paste may arrive in pieces.
pub(crate) fn without_half_a_secret(text: &str) -> &str {
    let continued = format!("{text}{}", "A".repeat(40));
    let last = ANY_SHAPE.find_iter(continued.as_bytes()).find(|found| found.end() > text.len());
    last.and_then(|found| text.get(..found.start())).unwrap_or(text)
}

/// What kind of secret `line` holds, if any.
pub(crate) fn shape_in(line: impl AsRef<[u8]>) -> Option<&'static str> {
    let line = line.as_ref();
    if has_shape(line)
        && let Some(groups) = ANY_SHAPE.captures(line)
    {
        return groups.iter().skip(1).position(|group| group.is_some()).map(|index| SHAPES[index].0);
    }
    super::appear_in(line).then_some("one of your own keys")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_address_loses_its_password_and_nothing_else() {
        for secret in ["me:hunter2", "me:pa$$w0rd", "me@corp.test:p@ss", ":hunter2", "0123456789abcdef0123"] {
            assert_eq!(
                mask_url_secrets(&format!("origin\thttps://{secret}@host/a.git")),
                "origin\thttps://[hidden]@host/a.git"
            );
        }
        for plain in
            ["https://me@host/a.git", "git@host:a.git", "http://host:80/@types", "http://host:80?to=a@b"]
        {
            assert_eq!(mask_url_secrets(plain), plain);
        }
    }

    /// Every shape at its shortest, since `{20,}` becomes `{20}`.
    fn any_secret() -> impl Strategy<Value = String> {
        let shortest = |(_, shape): &(_, &str)| {
            let pattern =
                format!("(?-u){}", shape.replace(r"\b", "").replace(",}", "}").replace("[^-]", "a"));
            prop::string::string_regex(&pattern).unwrap()
        };
        prop::strategy::Union::new(SHAPES.iter().map(shortest))
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(500))]

        #[test]
        fn no_shape_is_too_short_to_be_looked_for(secret in any_secret(), before in "(|key |\")") {
            let line = format!("{before}{secret}");
            prop_assert!(shape_in(line).is_some());
        }
    }

    #[test]
    fn no_beginning_of_a_key_is_kept() {
        for (start, rest) in [("sk-ant-", "x9".repeat(15)), ("ghp_", "a1".repeat(18))] {
            for length in 0..=rest.len() {
                assert_eq!(without_half_a_secret(&format!("é {start}{}", &rest[..length])), "é ");
            }
        }
        assert_eq!(without_half_a_secret("fix the task-runner"), "fix the task-runner");
    }
}
