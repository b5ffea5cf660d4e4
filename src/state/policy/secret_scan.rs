//! Finding secrets in a change before it is committed or pushed.

use crate::base::secrets::scan::{self, MASK, PRIVATE_KEY, shape_in};
use crate::base::text;
use crate::types::diff::FileDiff;
use std::io::{self, BufRead, Read};

/// A longer line is read in pieces, which overlap by more than any secret's shape needs.
const PIECE_BYTES: u64 = 64 << 10;
const OVERLAP_BYTES: usize = 1 << 10;
const LONGEST_KEY_LINES: usize = 100;

pub(crate) struct SecretLine {
    pub(crate) number: usize,
    pub(crate) what: &'static str,
    /// Tells whether another version of the file has the same line.
    pub(crate) digest: String,
}

/// Gives `found` each line of `content` that holds a secret, until it returns false.
pub(crate) fn each_secret(
    mut content: impl BufRead,
    mut found: impl FnMut(SecretLine) -> bool,
) -> io::Result<()> {
    let mut piece = Vec::new();
    let mut number = 1;
    // Every private key starts with the same line, so its digest takes in the lines that follow.
    let mut open_key: Option<SecretLine> = None;
    while content.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut piece)? > 0 {
        let line = piece.trim_ascii();
        if let Some(key) = &mut open_key {
            key.digest = text::digest(&[key.digest.as_bytes(), line]);
        }
        let what = shape_in(line);
        let is_end =
            (what.is_some() || open_key.is_some()) && memchr::memmem::find(line, b"-----END ").is_some();
        let mut ended = Vec::new();
        if what.is_some() || is_end {
            ended.extend(open_key.take());
        }
        ended.extend(open_key.take_if(|key| number > key.number + LONGEST_KEY_LINES));
        if let Some(what) = what {
            let secret = SecretLine { number, what, digest: text::digest(&[line]) };
            let is_open = what == PRIVATE_KEY && !is_end;
            if is_open { open_key = Some(secret) } else { ended.push(secret) }
        }
        if !ended.into_iter().all(&mut found) {
            return Ok(());
        }
        if piece.ends_with(b"\n") {
            number += 1;
            piece.clear();
        } else {
            piece.drain(..piece.len().saturating_sub(OVERLAP_BYTES));
        }
    }
    if let Some(key) = open_key {
        found(key);
    }
    Ok(())
}

/// Masks the secrets in `diff`, so that no card, log or screen holds them.
pub(crate) fn mask(diff: &mut [FileDiff]) {
    for file in diff {
        let is_env = is_env_file(&file.path);
        let mut in_private_key = false;
        for line in file.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            let found = shape_in(&line.text);
            in_private_key |= found == Some(PRIVATE_KEY);
            let ends_private_key = line.text.contains("-----END ");
            if is_env {
                line.text = match line.text.split_once('=') {
                    Some((name, _)) => format!("{name}={MASK}\n"),
                    None => format!("{MASK}\n"),
                };
            } else if in_private_key {
                line.text = format!("{MASK}\n");
            } else if found.is_some() {
                line.text = scan::mask(&line.text);
            }
            in_private_key &= !ends_private_key;
        }
    }
}

pub(crate) fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_sample = [".example", ".sample", ".template", ".dist"].iter().any(|ending| name.ends_with(ending));
    name == ".env" || (name.starts_with(".env.") && !is_sample)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn token() -> String {
        format!("ghp_{}", "a1".repeat(18))
    }

    fn found(content: &str) -> Vec<(usize, &'static str)> {
        let mut lines = Vec::new();
        each_secret(content.as_bytes(), |line| {
            lines.push((line.number, line.what));
            true
        })
        .unwrap();
        lines.dedup();
        lines
    }

    fn masked(path: &str, new: &str) -> String {
        let mut diff = [FileDiff::of_text(path, None, Some(new))];
        mask(&mut diff);
        diff[0].unified()
    }

    #[test]
    fn secrets_are_named_and_masked() {
        let code = format!("x = 1\ntoken = '{}'\n", token());
        assert_eq!(found(&code), [(2, "a GitHub token")]);
        assert!(masked("a.py", &code).contains("token = '[hidden]'"));

        let key = format!("-----BEGIN RSA {} KEY-----\nMIIBody\n", "PRIVATE");
        assert_eq!(found(&key), [(1, "a private key")]);
        assert!(!masked("k", &key).contains("MIIBody"));

        assert!(!masked("app/.env.local", "PASSWORD=hunter2\n").contains("hunter2"));
        assert!(!is_env_file(".env.example"));
        assert_eq!(found("KEY=\ntask-runner-with-a-very-long-name-in-it\n"), []);
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(60))]
        #[test]
        fn a_token_is_found_wherever_a_long_line_is_cut(pieces in 1..3usize, before in 0..60usize) {
            let lead = " ".repeat(pieces * PIECE_BYTES as usize - before);
            prop_assert_eq!(found(&format!("\n{lead}{} end", token())), [(2, "a GitHub token")]);
        }
    }
}
