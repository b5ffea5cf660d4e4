//! Finding secrets in a change before it is committed or pushed.

use crate::base::secrets::scan::{MASK, PRIVATE_KEY, mask, shape_in};
use crate::types::diff::{FileDiff, FileKind, LineKind};

/// One line for each secret that `diff` adds, naming its file and line.
/// The secrets are masked in `diff`, so that no card, log or screen holds them.
pub(crate) fn find_and_mask(diff: &mut [FileDiff]) -> Vec<String> {
    let mut findings = Vec::new();
    for file in diff {
        let is_env = is_env_file(&file.path);
        if is_env && file.kind != FileKind::Deleted {
            findings.push(format!("{}:1 is a .env file", file.path));
        }
        let mut in_private_key = false;
        for line in file.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            let found = shape_in(&line.text);
            if let Some(what) = found.filter(|_| line.kind == LineKind::Added && !is_env) {
                findings.push(format!("{}:{} holds {what}", file.path, line.number));
            }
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
                line.text = mask(&line.text);
            }
            in_private_key &= !ends_private_key;
        }
    }
    findings
}

fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_sample = [".example", ".sample", ".template", ".dist"].iter().any(|ending| name.ends_with(ending));
    name == ".env" || (name.starts_with(".env.") && !is_sample)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(path: &str, old: Option<&str>, new: &str) -> (Vec<String>, String) {
        let mut diff = [FileDiff::of_text(path, old, Some(new))];
        (find_and_mask(&mut diff), diff[0].unified())
    }

    #[test]
    fn added_secrets_are_named_and_masked() {
        let token = format!("ghp_{}", "a1".repeat(18));
        let (found, shown) = scan("a.py", None, &format!("x = 1\ntoken = '{token}'\n"));
        assert_eq!(found, ["a.py:2 holds a GitHub token"]);
        assert!(shown.contains("token = '[hidden]'"), "{shown}");

        let (found, shown) = scan("k", None, &format!("-----BEGIN RSA {} KEY-----\nMIIBody\n", "PRIVATE"));
        assert_eq!(found, ["k:1 holds a private key"]);
        assert!(!shown.contains("MIIBody"));

        let (found, shown) = scan("app/.env.local", None, "PASSWORD=hunter2\n");
        assert_eq!(found, ["app/.env.local:1 is a .env file"]);
        assert!(!shown.contains("hunter2"));

        assert_eq!(scan("a.py", Some(&token), "clean\n").0, [""; 0], "removing a secret is fine");
        assert_eq!(scan(".env.example", None, "KEY=\ntask-runner-with-a-very-long-name-in-it\n").0, [""; 0]);
    }
}
