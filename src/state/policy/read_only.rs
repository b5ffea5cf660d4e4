//! Proving that a command only looks, and only inside the repo. This decides when to ask; it is no sandbox.

use super::programs::{FIND_PRIMARIES, Operands, PROGRAMS, Program};
use super::shell::{self, Word};
use super::sweep::Sweep;
use crate::clients::git::Repo;
use std::path::{Path, PathBuf};

const MAX_GLOB_MATCHES: usize = 5000;

/// `None` unless `source` is read-only. Then, the parts of it that may print from files that they do not name.
pub(crate) fn prove(source: &str, repo: &Repo) -> Option<Vec<Sweep>> {
    let commands = shell::plain_commands(source)?;
    // After `cd`, a command may run in any folder seen so far, as `cd` can fail or sit in a pipe.
    let mut dirs = WorkingDirs { repo, folders: vec![repo.root.clone()], sweeps: Vec::new() };
    for (index, words) in commands.iter().enumerate() {
        if !dirs.allows(words) {
            return None;
        }
        if index == 0 && surely_leaves_root(source, repo) {
            dirs.folders.remove(0);
        }
    }
    Some(dirs.sweeps)
}

/// Whether `source` starts with `cd FOLDER &&`, and that `cd` will work.
fn surely_leaves_root(source: &str, repo: &Repo) -> bool {
    let first = source.split_once("&&").and_then(|(first, _)| shell::plain_commands(first));
    let Some([words]) = first.as_deref() else { return false };
    // Looking up `.` takes the same permission as entering.
    matches!(&words[..], [cd, folder] if cd.text == "cd" && repo.root.join(&folder.text).join(".").is_dir())
}

/// Whether `source` is read-only in some repo: all that can be said of it away from its own.
pub(crate) fn may_be_read_only(source: &str) -> bool {
    let names = PROGRAMS.iter().map(|program| program.name).chain(["cd", "find", "sed -n"]);
    shell::plain_commands(source).is_some_and(|commands| {
        commands.iter().all(|words| {
            let texts: Vec<&str> =
                words.iter().map(|word| word.text.as_str()).filter(|word| *word != "--no-pager").collect();
            names.clone().any(|name| texts.starts_with(&name.split(' ').collect::<Vec<_>>()))
        })
    })
}

struct WorkingDirs<'a> {
    repo: &'a Repo,
    folders: Vec<PathBuf>,
    sweeps: Vec<Sweep>,
}

impl WorkingDirs<'_> {
    fn allows(&mut self, words: &[Word]) -> bool {
        let mut words = words.to_vec();
        if words[0].text == "git" && words.get(1).is_some_and(|word| word.text == "--no-pager") {
            words.remove(1);
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        match texts[..] {
            ["cd", folder] => self.enter(folder, words[1].is_glob),
            ["find", ..] => words[1..].iter().all(|word| {
                FIND_PRIMARIES.contains(&word.text.as_str())
                    || (!word.text.starts_with('-') && self.stays_inside(word))
            }),
            ["sed", "-n", lines, ..] => {
                let is_range = lines.strip_suffix('p').is_some_and(|range| {
                    range.bytes().all(|byte| byte.is_ascii_digit() || b",$".contains(&byte))
                });
                is_range
                    && words[3..].iter().all(|word| !word.text.starts_with('-') && self.stays_inside(word))
            }
            // In another folder, git might find a repository whose config the agent wrote.
            ["git", ..]
                if self.folders.iter().any(|folder| *folder != self.repo.root) || !self.repo.has_git() =>
            {
                false
            }
            // It also prints a file that is no longer on disk, which `readable` would let pass.
            ["git", "blame", ..]
                if texts[2..].iter().any(|text| self.repo.is_excluded(&self.repo.name_as_written(text))) =>
            {
                false
            }
            _ => PROGRAMS.iter().any(|program| {
                let name: Vec<&str> = program.name.split(' ').collect();
                texts.starts_with(&name)
                    && self.allows_arguments(program, &words[name.len()..])
                    && self.note_sweep(program, &words[name.len()..])
            }),
        }
    }

    /// False if there is no telling which files it would print from.
    fn note_sweep(&mut self, program: &Program, arguments: &[Word]) -> bool {
        let Some(sweeper) = program.sweeper else { return true };
        let Some(sweep) = Sweep::plan(program, sweeper, arguments, &self.folders) else { return false };
        self.sweeps.push(sweep);
        true
    }

    fn enter(&mut self, folder: &str, is_glob: bool) -> bool {
        // bash resolves `..` in `cd` by its text, not through symlinks.
        let is_simple = !is_glob && !folder.is_empty() && !folder.starts_with('-') && !folder.contains("..");
        let entered: Option<Vec<PathBuf>> =
            self.folders.iter().map(|from| self.inside(&from.join(folder))).collect();
        let Some(entered) = entered else { return false };
        self.folders.extend(entered);
        is_simple && self.folders.len() <= 8
    }

    /// A flag's value is judged as an operand too. That can only make thumb ask more, and it means
    /// that no word can pass as a value here and act as a flag there.
    fn allows_arguments(&self, program: &Program, arguments: &[Word]) -> bool {
        let is_flag = |word: &Word| word.text.starts_with('-') && word.text != "-";
        let names_pattern = arguments
            .iter()
            .any(|word| is_flag(word) && !word.text.starts_with("--") && word.text.contains('e'));
        // After `--`, what looks like a flag is the pattern, and the next word is a path.
        let hides_pattern = arguments.iter().skip_while(|word| word.text != "--").skip(1).any(is_flag);
        let mut expects_pattern =
            program.operands == Operands::PatternFirst && !names_pattern && !hides_pattern;
        arguments.iter().all(|word| {
            if is_flag(word) {
                return allows_flag(program, &word.text) && self.stays_inside(word);
            }
            let is_text = program.operands == Operands::Text || std::mem::take(&mut expects_pattern);
            program.operands != Operands::None && ((is_text && !word.is_glob) || self.stays_inside(word))
        })
    }

    fn stays_inside(&self, word: &Word) -> bool {
        // `git show HEAD:.env` names a file too.
        let after_colon = word.text.rsplit(':').next().unwrap_or_default();
        !self.repo.is_excluded(after_colon)
            && self.folders.iter().all(|folder| {
                let matches = if word.is_glob { self.expand(folder, &word.text) } else { Some(Vec::new()) };
                matches.is_some_and(|matches| {
                    matches.iter().chain([&folder.join(&word.text)]).all(|path| self.inside(path).is_some())
                })
            })
    }

    fn inside(&self, path: &Path) -> Option<PathBuf> {
        // `/proc/self/cwd` is one folder for thumb and another for the command.
        let is_in_proc =
            |step: &Path| self.repo.locate(step).is_ok_and(|step| step.absolute.starts_with("/proc"));
        let may_leave = !path.starts_with(&self.repo.root) || path.iter().any(|part| part == "..");
        if may_leave && path.ancestors().any(is_in_proc) {
            return None;
        }
        self.repo.readable(path).ok().filter(|found| found.is_inside).map(|found| found.absolute)
    }

    /// At least what the shell would match, or `None` if a match could pass for a flag or leave the repo.
    fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<PathBuf>> {
        let mut paths = vec![if pattern.starts_with('/') { PathBuf::from("/") } else { folder.to_owned() }];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            if !part.contains(['*', '?']) {
                for path in &mut paths {
                    path.push(part);
                }
                continue;
            }
            // Some shells match `..` with `.*`.
            if part.starts_with('.') {
                return None;
            }
            let pieces: Vec<String> = part.split(['*', '?']).map(regex::escape).collect();
            let matcher = regex::Regex::new(&format!("(?s)^{}$", pieces.join(".*"))).ok()?;
            let mut matches = Vec::new();
            for path in &paths {
                for entry in self.inside(path)?.read_dir().into_iter().flatten().flatten() {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    if !matcher.is_match(&name) || name.starts_with('.') {
                        continue;
                    }
                    if name.starts_with('-') || matches.len() >= MAX_GLOB_MATCHES {
                        return None;
                    }
                    matches.push(entry.path());
                }
            }
            paths = matches;
        }
        Some(paths)
    }
}

fn allows_flag(program: &Program, flag: &str) -> bool {
    if flag == "--" || (program.name == "echo" && flag.starts_with("---")) {
        return true;
    }
    if let Some(long) = flag.strip_prefix("--") {
        let name = long.split('=').next().unwrap_or_default();
        return program.long.split_whitespace().any(|listed| listed.trim_end_matches('=') == name);
    }
    flag[1..]
        .chars()
        .find(|letter| !program.switches.contains(*letter))
        .is_none_or(|letter| program.valued.contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::os::unix::fs::symlink;

    fn repo() -> (tempfile::TempDir, Repo) {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("repo");
        for file in [".git/HEAD", "a.txt", ".env", "src/lib.rs", "odd/--output=m"] {
            crate::base::files::write_atomic(&root.join(file), b"text\n", None).unwrap();
        }
        symlink(home.path(), root.join("src/out")).unwrap();
        let repo = Repo::open(&root, &crate::base::testing::dirs(home.path()), &[]).unwrap();
        (home, repo)
    }

    #[test]
    fn everyday_looks_qualify() {
        let (_home, repo) = repo();
        for command in [
            "ls",
            "ls -la src",
            "cat a.txt | head -n 3",
            "head -20 a.txt",
            "grep -rn 'fn main' .",
            "grep -rn \"a\\|b$\" src",
            "grep -rn /api/ --include='*.rs' .",
            "git status --short && git log --stat -3",
            "git diff HEAD~1 -- a.txt",
            "git --no-pager log --oneline -n 3",
            "git log --pretty=format:'%h %s' -3",
            "find . -name a.txt",
            "find . -name '*.rs' -type f",
            "wc -l src/*.rs",
            "sed -n '1,20p' a.txt",
            "ls missing 2>/dev/null || echo none",
            "cd src && ls",
            "git branch -a",
            "ls; echo ---; pwd",
            "cat a.txt 2>&1 | sort | uniq -c",
        ] {
            assert!(prove(command, &repo).is_some(), "{command}");
        }
    }

    #[test]
    fn everything_else_asks() {
        let (_home, repo) = repo();
        for command in [
            "",
            "ls && touch m",
            "ls; touch m",
            "ls\ntouch m",
            "ls\n\\touch m",
            "ls $(touch m)",
            "ls `touch m`",
            "ls \"$(touch m)\"",
            "cat a.txt > b.txt",
            "cat <(touch m)",
            "ls &",
            "find . -delete",
            "find . -exec touch m \\;",
            "find -L .",
            "git diff --output=m",
            "git diff -U --output=m",
            "git log -S -- --output=m",
            "git -c core.pager=x log",
            "git branch new",
            "git branch -D main",
            "git stash",
            "git diff --no-index a.txt /etc/passwd",
            "cat /etc/passwd",
            "cat ../x",
            "cat ~/.ssh/id",
            "cat $HOME/x",
            "cat src/out/x",
            "cat src/*/x",
            "cat src/*",
            "cat .*/x",
            "cat {a.txt,/etc/passwd}",
            "cat .env",
            "git show HEAD:.env",
            "git status -sv",
            "git show --tags",
            "git show -3s",
            "git log -p --grep -s",
            "grep -r -e -l .",
            "cd src && cat /proc/self/cwd/lib.rs",
            "grep -R x .",
            "grep -f /etc/passwd a.txt",
            "grep -ex /etc/passwd",
            "grep /etc/passwd -e x",
            "sort -o m a.txt",
            "sort -ro m a.txt",
            "uniq a.txt m",
            "grep -- -o ../x",
            "grep -rh x .",
            "sed -i s/a/b/ a.txt",
            "sed -n 1p -i a.txt",
            "sed -n 'w m' a.txt",
            "tail -f a.txt",
            "rg --pre sh x",
            "X=1 ls",
            "./ls",
            "cd .. && ls",
            "cd && ls",
            "cd src && git status",
            "cd odd && sort *",
            "cat 2>/dev/null /etc/passwd",
            "echo /etc/*",
            "ls\rtouch m",
            "cat $'\\x2fetc/passwd'",
            "cat <<E\n$(touch m)\nE",
            "ls() { touch m; }; ls",
            "ls #\ntouch m",
        ] {
            assert!(prove(command, &repo).is_none(), "{command:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(1500))]
        /// bash itself is the judge of what the words are.
        #[test]
        fn plain_words_are_the_words_that_bash_sees(rest in "([ab ]|[ab'\"\\\\$#~=!;&|(){}\n`]){0,10}") {
            let source = format!("show {rest}");
            let Some(commands) = shell::plain_commands(&source) else { return Ok(()) };
            let judge = "command_not_found_handle() { printf '<%s>' \"$@\" >&2; return 0; }; PATH=/nowhere\n";
            let output = std::process::Command::new("bash").args(["-c", &format!("{judge}{source}")]).output().unwrap();
            let seen = String::from_utf8(output.stderr).unwrap();
            if !source.contains('|') && commands.iter().all(|words| words[0].text != "!") {
                let expected: String = commands.iter().flatten().map(|word| format!("<{}>", word.text)).collect();
                prop_assert_eq!(seen, expected);
            }
        }
    }
}
