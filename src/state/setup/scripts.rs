//! The repo's files that a command names, and so may run. Nothing is run to find them.

use crate::base::text::is_among;
use crate::base::{files, text};
use crate::clients::git::Repo;
use crate::state::store::Digests;
use crate::system::project;
use regex::Regex;
use std::collections::{BTreeSet, VecDeque};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

/// A larger file goes by its size and times.
const MAX_HASHED_BYTES: u64 = 4 << 20;
const MAX_FILES: usize = 2000;
const INTERPRETERS: &str = "sh bash zsh dash source . python python3 node ruby perl php deno bun tsx run -f";
/// Programs that write the files which they name.
const WRITERS: &str = "touch tee rm mkdir mv truncate";
/// What a hook or a server keeps its records in. Each run would end the trust.
const DATA_ENDINGS: &str = "log jsonl ndjson out pid lock tmp db sqlite sqlite3";
/// Programs, and the files that they take their commands from.
const TASK_RUNNERS: [(&str, &str); 5] = [
    ("npm pnpm yarn bun", "package.json"),
    ("make", "Makefile makefile GNUmakefile"),
    ("just", "justfile Justfile"),
    ("deno", "deno.json"),
    ("pre-commit", ".pre-commit-config.yaml"),
];

struct Named {
    name: String,
    /// It stands where a program or an interpreter's script does.
    is_run: bool,
}

/// Also those that a named shell script names, and the code beside a script that lies in a folder of hooks.
/// Of the `allowed` commands, only what they run counts: the rest is the agent's to work on.
pub(super) fn named_by(commands: &[String], allowed: &[String], repo: &Repo) -> Digests {
    let mut found = Digests::new();
    let named = commands.iter().flat_map(|command| files_in(command, "", repo));
    let run = allowed.iter().flat_map(|command| files_in(command, "", repo)).filter(|file| file.is_run);
    // First in, first out, so that what is named outright is never among the files past the limit.
    let mut queue: VecDeque<String> = named.chain(run).map(|file| file.name).collect();
    let mut listed = BTreeSet::new();
    while let Some(name) = queue.pop_front().filter(|_| found.len() < MAX_FILES) {
        if found.contains_key(&name) {
            continue;
        }
        let path = repo.root.join(&name);
        let bytes = files::read_optional(&path, MAX_HASHED_BYTES).ok().flatten();
        let stamp = || path.metadata().map(|meta| files::stamp(&meta)).unwrap_or_default();
        found.insert(name.clone(), bytes.as_ref().map_or_else(stamp, |bytes| text::digest(&[bytes])));
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let source = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        if is_shell(&name, &source) {
            let code: Vec<&str> = source.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
            let more = files_in(&code.join("\n"), folder, repo).into_iter();
            queue
                .extend(more.filter(|file| file.is_run || is_script(&file.name, repo)).map(|file| file.name));
        }
        let is_hooks_folder = folder.starts_with('.') && folder.contains("/hooks");
        if is_hooks_folder && listed.insert(folder.to_owned()) {
            queue.extend(files_under(folder, 3, repo).into_iter().filter(|name| is_script(name, repo)));
        }
    }
    found
}

fn is_shell(name: &str, source: &str) -> bool {
    let first = source.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    (first.starts_with("#!") && first.contains("sh")) || is_among("sh bash zsh", ending)
}

fn is_script(name: &str, repo: &Repo) -> bool {
    let is_executable = |meta: std::fs::Metadata| meta.permissions().mode() & 0o111 != 0;
    project::is_code(name) || repo.root.join(name).metadata().is_ok_and(is_executable)
}

fn files_under(folder: &str, depth: usize, repo: &Repo) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(repo.root.join(folder));
    walk.standard_filters(false).max_depth(Some(depth)).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| {
        !is_among("node_modules .venv __pycache__", &entry.file_name().to_string_lossy())
    });
    let entries = walk.build().flatten().filter(|entry| entry.path().is_file()).take(MAX_FILES);
    entries.map(|entry| repo.name_as_written(entry.path())).collect()
}

/// A command's words, roughly, and `>` and `;` for its operators. A quotation comes whole and then in its own words,
/// since it may be a path with a blank or a script for `sh -c`.
fn words(source: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    let mut chars = source.chars().chain([' ']);
    while let Some(c) = chars.next() {
        match c {
            '\\' => word.extend(chars.next()),
            '"' | '\'' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() || !(c.is_whitespace() || ";|&<>()`=".contains(c)) => word.push(c),
            _ => {
                found.extend(with_parts(std::mem::take(&mut word)));
                found.extend((c == '>').then(|| ">".to_owned()));
                found.extend(";|&\n(`".contains(c).then(|| ";".to_owned()));
            }
        }
    }
    found.extend(with_parts(word));
    found
}

fn with_parts(word: String) -> Vec<String> {
    let parts = word.split(|c: char| c.is_whitespace() || ";|&<>()`=\"',".contains(c));
    let parts: Vec<String> =
        parts.filter(|part| !part.is_empty() && *part != word).map(str::to_owned).collect();
    [word].into_iter().filter(|word| !word.is_empty()).chain(parts).collect()
}

/// The files that `source` names, from the root, from `folder` or from where it goes with `cd`.
fn files_in(source: &str, folder: &str, repo: &Repo) -> Vec<Named> {
    let mut folders = BTreeSet::from([String::new(), folder.to_owned()]);
    let mut named = Vec::new();
    let mut written = Vec::new();
    let mut program = "";
    let mut last = ";";
    let words = words(source);
    for word in &words {
        if last == ";" {
            program = word;
        }
        let mut spellings = spellings(word);
        let runner = TASK_RUNNERS.iter().find(|(programs, _)| is_among(programs, word));
        if let Some((_, own)) = runner {
            spellings.extend(own.split(' ').map(str::to_owned));
        } else if last == "-m" {
            let module = word.replace('.', "/");
            spellings.extend([format!("{module}.py"), format!("{module}/__main__.py")]);
        } else if is_among("cd -C --directory --prefix", last) {
            folders.extend(spellings.iter().filter(|name| repo.root.join(name).is_dir()).cloned());
        }
        let paths =
            folders.iter().flat_map(|folder| spellings.iter().map(move |own| Path::new(folder).join(own)));
        for name in paths.flat_map(|path| expand(&repo.name_as_written(path), repo)) {
            let is_run = last == ";" || is_among(INTERPRETERS, last.rsplit('/').next().unwrap_or(last));
            let is_data = name.rsplit_once('.').is_some_and(|(_, ending)| is_among(DATA_ENDINGS, ending));
            let is_tested = is_among("[ [[ test", program);
            if last == ">" || is_among(WRITERS, program) || (is_data && !is_run) {
                written.push(name);
            } else {
                named.push(Named { name, is_run: is_run && !is_tested && runner.is_none() });
            }
        }
        last = word;
    }
    named.retain(|file| file.is_run || !written.contains(&file.name) || project::is_code(&file.name));
    named
}

/// `"$ROOT"/hooks/a.sh` may be `hooks/a.sh`, however the root is spelt, and `${HOOK:-a.sh}` may be `a.sh`.
fn spellings(word: &str) -> Vec<String> {
    static DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{[A-Za-z0-9_]+:?-([^{}]*)\}").expect("the pattern is valid"));
    let mut found = vec![word.to_owned()];
    if word.contains("${") && DEFAULT.is_match(word) {
        // Twice, for a default within a default.
        let filled = DEFAULT.replace_all(&DEFAULT.replace_all(word, "$1"), "$1").into_owned();
        found.extend(from_root(&filled));
        found.push(filled);
    }
    found.extend(from_root(word));
    found
}

fn from_root(word: &str) -> Option<String> {
    let rest = if word.starts_with('/') && !word.contains('$') { word } else { &word[word.rfind('$')?..] };
    rest.split_once('/').map(|(_, rest)| rest.to_owned())
}

/// The repo's files that a name or a glob stands for.
fn expand(name: &str, repo: &Repo) -> Vec<String> {
    let (folder, own) = name.rsplit_once('/').unwrap_or(("", name));
    if name.starts_with('/') || name.starts_with(".git/") {
        Vec::new()
    } else if !folder.is_empty()
        && own.contains('*')
        && let Ok(glob) = globset::Glob::new(name)
    {
        let glob = glob.compile_matcher();
        files_under(folder, 1, repo)
            .into_iter()
            .filter(|name| glob.is_match(name) && is_script(name, repo))
            .collect()
    } else {
        Vec::from_iter(repo.root.join(name).is_file().then(|| name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_found_however_it_is_named_and_a_log_is_not() {
        let home = tempfile::tempdir().unwrap();
        let repo = Repo::open(home.path(), &crate::base::testing::dirs(home.path()), &[]).unwrap();
        for name in [
            "bin/a.py",
            "my hook",
            "package.json",
            "seen",
            "x.log",
            "lib/b.sh",
            "lib/common",
            ".c/hooks/d.py",
            ".c/hooks/u/e.py",
        ] {
            files::write_atomic(&repo.root.join(name), b"", None).unwrap();
        }
        files::write_atomic(
            &repo.root.join("lib/a.sh"),
            b"# bin/a.py\n. \"$(dirname \"$0\")/b.sh\"; source lib/common",
            None,
        )
        .unwrap();
        let absolute = format!("python {}/bin/a.py", repo.key());
        let cases: [(&str, &[&str]); 19] = [
            ("python \"${HOOK:-bin/a.py}\"", &["bin/a.py"]),
            ("python ${A:-${B:-bin}}/a.py", &["bin/a.py"]),
            ("\"$CLAUDE_PROJECT_DIR\"/bin/a.py", &["bin/a.py"]),
            ("python \"${CLAUDE_PROJECT_DIR:-.}/bin/a.py\" x.log", &["bin/a.py"]),
            ("python \"$(git rev-parse --show-toplevel)/bin/a.py\"", &["bin/a.py"]),
            ("$(git rev-parse --show-toplevel)/bin/a.py", &["bin/a.py"]),
            ("sh -c 'python ./bin/a.py; true'", &["bin/a.py"]),
            ("cd bin && python a.py", &["bin/a.py"]),
            ("python -m bin.a", &["bin/a.py"]),
            ("for f in bin/*; do $f; done", &["bin/a.py"]),
            ("x --require=bin/a.py", &["bin/a.py"]),
            (&absolute, &["bin/a.py"]),
            ("sh 'my hook' >> seen", &["my hook"]),
            ("npm run lint", &["package.json"]),
            ("[ -f seen ] || touch seen", &[]),
            ("cat seen", &["seen"]),
            ("sh lib/a.sh", &["lib/a.sh", "lib/b.sh", "lib/common"]),
            ("touch $(bin/a.py)", &["bin/a.py"]),
            ("uv run .c/hooks/d.py", &[".c/hooks/d.py", ".c/hooks/u/e.py"]),
        ];
        for (command, wanted) in cases {
            assert_eq!(
                Vec::from_iter(named_by(&[command.to_owned()], &[], &repo).into_keys()),
                wanted,
                "{command}"
            );
        }
    }
}
