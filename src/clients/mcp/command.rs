//! The user's own server starts in whichever repo is open. This keeps its code from being that repo's.

use crate::base::text::is_among;
use crate::system::project;
use std::path::Path;

/// Words after which a script may come, beside Python's names.
const RUNNERS: &str = "sh bash zsh node deno bun tsx ts-node ruby perl php java uv npx env run";
/// After these comes no script, or one that is looked for in another folder.
const LAST_FLAGS: &str = "-m -c -e --eval -C --directory --cwd";

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_python(word: &str) -> bool {
    let version = program_name(word).strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

fn is_runner(word: &str) -> bool {
    is_python(word) || is_among(RUNNERS, program_name(word))
}

/// Whether Python would look for modules in its working folder first. For a script it looks beside the script.
pub(super) fn imports_from_folder<'a>(words: impl Iterator<Item = &'a str>) -> bool {
    let mut words = words.skip_while(|word| !is_python(word)).skip(1);
    while let Some(flags) = words.next().and_then(|word| word.strip_prefix('-')) {
        match flags.trim_start_matches(|c| "bBdEiIOPqRsSuvx".contains(c)) {
            "W" | "X" => drop(words.next()),
            rest if rest.starts_with(['m', 'c']) => return true,
            _ => {}
        }
    }
    false
}

/// A command with the whole paths of its program and its script. They are looked for in `here`, then in `root`.
pub(crate) fn anchored(mut words: Vec<String>, here: &Path, root: &Path) -> Vec<String> {
    let folder_of = |word: &str| [here, root].into_iter().find(|folder| folder.join(word).is_file());
    let program = words.first().is_some_and(|program| program.contains('/')).then_some(0);
    let script = script_in(&words, |word| folder_of(word).is_some());
    for index in program.into_iter().chain(script) {
        let word = &words[index];
        let path = std::path::absolute(folder_of(word).unwrap_or(root).join(word));
        if !word.starts_with(['/', '~', '$'])
            && let Some(whole) = path.ok().and_then(|path| path.into_os_string().into_string().ok())
        {
            words[index] = whole;
        }
    }
    words
}

/// Any other file among the words is the server's to work on, in each repo.
fn script_in(words: &[String], exists: impl Fn(&str) -> bool) -> Option<usize> {
    words.first().filter(|program| is_runner(program))?;
    for (index, pair) in words.windows(2).enumerate() {
        let (last, word) = (pair[0].as_str(), pair[1].as_str());
        if is_among(LAST_FLAGS, word) {
            return None;
        } else if word.starts_with('-') || word.contains('=') || is_runner(word) {
            continue;
        }
        let is_script = match last {
            "npx" | "-y" | "--yes" => return None,
            "-jar" => true,
            _ if is_runner(last) => exists(word) || (project::is_code(word) && !word.contains(':')),
            _ => exists(word) && project::is_code(word),
        };
        if is_script {
            return Some(index + 1);
        } else if !last.starts_with('-') {
            return None;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_module_or_inline_code_imports_from_the_folder() {
        for (command, wanted) in [
            ("python3 -m time_server", true),
            ("/venv/bin/python3.12 -X utf8 -um time_server", true),
            ("uv run python -c code", true),
            ("python -Wmodule server.py -m fast", false),
            ("node -c server.js", false),
        ] {
            assert_eq!(imports_from_folder(command.split(' ')), wanted, "{command}");
        }
    }

    #[test]
    fn a_script_gets_its_whole_path_and_what_it_works_on_does_not() {
        let root = tempfile::tempdir().unwrap();
        let here = root.path().join("sub");
        std::fs::create_dir(&here).unwrap();
        for name in ["s.py", "data.db", "sub/t.js"] {
            std::fs::write(root.path().join(name), "").unwrap();
        }
        for (command, wanted) in [
            ("python3 -u ./s.py . data.db", "python3 -u ROOT/s.py . data.db"),
            ("node t.js s.py", "node ROOT/sub/t.js s.py"),
            ("node dist/unbuilt.js", "node ROOT/dist/unbuilt.js"),
            ("uv run --with mcp s.py", "uv run --with mcp ROOT/s.py"),
            ("npx -y tsx t.js", "npx -y tsx ROOT/sub/t.js"),
            (".venv/bin/python s.py", "ROOT/.venv/bin/python ROOT/s.py"),
            ("uv --directory /srv run s.py", ""),
            ("npx -y linter s.py", ""),
            ("python3 -m linter s.py", ""),
            ("deno run https://example.com/s.ts", ""),
            ("node ${SERVER}/s.js", ""),
            ("docker run image s.py", ""),
        ] {
            let words = anchored(command.split(' ').map(str::to_owned).collect(), &here, root.path());
            let found = words.join(" ").replace(root.path().to_str().unwrap(), "ROOT");
            assert_eq!(found, if wanted.is_empty() { command } else { wanted });
        }
    }
}
