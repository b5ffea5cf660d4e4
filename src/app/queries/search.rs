//! The user's own search of the repo: for any text, or for a name's definitions and uses.

use crate::app::protocol::Answer;
use crate::app::source::SearchHit;
use crate::base::error::{Error, Result};
use crate::base::{files, secrets, syntax, text};
use crate::clients::git::{Repo, walk};
use crate::types::content::{MAX_FILE_BYTES, is_binary};
use regex::{Regex, RegexBuilder};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

const MAX_HITS: usize = 500;
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_PARSED_FILES: usize = 20;
const MAX_PARSED_BYTES: usize = 256 << 10;
const SHOWN_BEFORE_BYTES: usize = 20;
const KEYWORDS: &str = "def|fn|func|fun|function|class|struct|enum|trait|interface|type|module|mod|object|record|\
                        const|static|let|let mut|var|val|define|macro_rules!";

fn compile(pattern: &str, ignores_case: bool) -> Result<Regex> {
    let built = RegexBuilder::new(pattern).case_insensitive(ignores_case).build();
    built.map_err(|_| Error::failed("That is too long to search for.").hint("Give a part of it."))
}

/// As it is written. Case counts only if it has a capital.
pub(super) fn text(wanted: &str, repo: &Repo) -> Result<Answer> {
    Ok(scan(&compile(&regex::escape(wanted), !wanted.contains(char::is_uppercase))?, repo, |_, _| Vec::new()))
}

/// Definitions first. Where there is no grammar, a keyword before the name marks one.
pub(super) fn name(name: &str, repo: &Repo) -> Result<Answer> {
    let escaped = regex::escape(name);
    let declared = compile(&format!(r"\b(?:{KEYWORDS})\s+{escaped}\b|^{escaped}\s*(?::[^=]+)?=[^=]"), false)?;
    let mut parsed_files = 0;
    Ok(scan(&compile(&format!(r"\b{escaped}\b"), false)?, repo, |path, source| {
        let lines =
            source.lines().zip(1..).filter(|(line, _)| line.contains(name) && declared.is_match(line));
        let mut found: Vec<usize> = lines.map(|(_, number)| number).collect();
        if syntax::language(path).is_none() {
            return found;
        }
        if found.is_empty() && parsed_files < MAX_PARSED_FILES && source.len() <= MAX_PARSED_BYTES {
            parsed_files += 1;
            let all = syntax::definitions(path, source.as_bytes()).unwrap_or_default();
            let named =
                all.iter().filter(|found| found.label.split_once(' ').is_some_and(|(_, own)| own == name));
            found.extend(named.map(|found| found.first_line));
        }
        found
    }))
}

/// `definitions` gives the lines of a file that define what is wanted. Those are kept past the limit.
fn scan(wanted: &Regex, repo: &Repo, mut definitions: impl FnMut(&str, &str) -> Vec<usize>) -> Answer {
    let began = Instant::now();
    let mut hits = Vec::new();
    let mut is_cut = false;
    for path in walk::each_file(repo, &CancellationToken::new()) {
        if began.elapsed() > DEADLINE || hits.len() >= 2 * MAX_HITS {
            is_cut = true;
            break;
        }
        let absolute = repo.root.join(&path);
        if repo.is_excluded(&path) || absolute.is_symlink() || repo.holds_credentials(&absolute) {
            continue;
        }
        let Ok(Some(bytes)) = files::read_optional(&absolute, MAX_FILE_BYTES) else { continue };
        let source = text::decode(&bytes).text;
        if is_binary(source.as_bytes()) || !wanted.is_match(&source) {
            continue;
        }
        let source = secrets::redact(&source);
        let defining = definitions(&path, &source);
        for (line, number) in source.lines().map(str::trim).zip(1..) {
            let Some(found) = wanted.find(line) else { continue };
            let is_definition = defining.binary_search(&number).is_ok();
            if hits.len() >= MAX_HITS * (1 + usize::from(is_definition)) {
                is_cut = true;
                continue;
            }
            let start = line.floor_char_boundary(found.start().saturating_sub(SHOWN_BEFORE_BYTES));
            let text = format!("{}{}", if start > 0 { "…" } else { "" }, text::headline(&line[start..], 200));
            hits.push(SearchHit { path: path.clone(), line: number, text, is_definition });
        }
    }
    hits.sort_by_key(|hit| !hit.is_definition);
    Answer::Hits { hits, is_cut }
}
