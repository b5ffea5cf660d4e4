//! What a project's files say about how it is tested. Nothing is run to find out.

use super::process;
use crate::base::files;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_ENTRIES: usize = 500;
const TEST_FOLDERS: [&str; 4] = ["tests", "test", "spec", "__tests__"];
/// A file that tells, and the command.
const BY_FILE: [(&str, &str); 11] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("gradlew", "./gradlew test"),
    ("pom.xml", "mvn test"),
    ("mix.exs", "mix test"),
    ("deno.json", "deno test"),
    (".rspec", "bundle exec rspec"),
    ("phpunit.xml", "vendor/bin/phpunit"),
    ("scripts/test", "scripts/test"),
    ("test.sh", "bash test.sh"),
    ("run_tests.sh", "bash run_tests.sh"),
];
const RUNNERS: [&str; 12] = [
    "pytest", "unittest", "nextest", "jest", "vitest", "mocha", "rspec", "phpunit", "tox", "nox", "ctest",
    "bats",
];
/// Programs that run what their arguments name.
const LAUNCHERS: [&str; 32] = [
    "bash", "sh", "python", "node", "npm", "npx", "pnpm", "yarn", "bun", "deno", "tsx", "cargo", "go",
    "make", "just", "uv", "poetry", "pipenv", "hatch", "ruby", "bundle", "rake", "php", "composer", "mvn",
    "gradle", "gradlew", "mix", "dotnet", "swift", "dart", "zig",
];
const CODE_ENDINGS: [&str; 34] = [
    "rs", "py", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte", "go", "java", "kt",
    "scala", "c", "h", "cc", "cpp", "hpp", "cs", "swift", "rb", "php", "ex", "exs", "lua", "dart", "zig",
    "sh", "pl", "hs", "sql",
];

fn text_of(folder: &Path, name: &str) -> String {
    let bytes = files::read_optional(&folder.join(name), MAX_FILE_BYTES).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

/// The name of the Python virtual environment in `folder`.
pub(crate) fn virtual_environment(folder: &Path) -> Option<&'static str> {
    let is_one = |path: &Path| path.join("pyvenv.cfg").exists() || path.join("bin/python").exists();
    [".venv", "venv", "env"].into_iter().find(|name| is_one(&folder.join(name)))
}

/// The command that runs the tests of the project in `folder`, from there. `python` is the one to use.
pub(crate) fn test_command(folder: &Path, python: &str) -> Option<String> {
    let names = names_in(folder);
    let has = |name: &str| {
        names.iter().any(|own| own == name) || (name.contains('/') && folder.join(name).is_file())
    };
    let text = |name: &str| if has(name) { text_of(folder, name) } else { String::new() };
    for (file, command) in [("Makefile", "make test"), ("justfile", "just test")] {
        if text(file).lines().any(|line| line.starts_with("test:")) {
            return Some(command.to_owned());
        }
    }
    let package: serde_json::Value = serde_json::from_str(&text("package.json")).unwrap_or_default();
    // `npm init` writes a script that only fails.
    if package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified")) {
        let by_lock =
            [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test"), ("bun.lock", "bun run test")];
        return Some(
            by_lock.into_iter().find(|(lock, _)| has(lock)).map_or("npm test", |(_, run)| run).to_owned(),
        );
    }
    if let Some((_, command)) = BY_FILE.into_iter().find(|(file, _)| has(file)) {
        return Some(command.to_owned());
    }
    let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    if has("pytest.ini")
        || has("conftest.py")
        || settings.into_iter().any(|name| text(name).contains("pytest"))
    {
        return Some(format!("{python} -m pytest"));
    }
    let is_python_test =
        |name: &&String| name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"));
    let places = ["."].into_iter().chain(TEST_FOLDERS.into_iter().filter(|name| has(name)));
    let (place, first) = places
        .map(|place| (place, names_in(&folder.join(place))))
        .find_map(|(place, names)| Some((place, names.iter().filter(is_python_test).min()?.clone())))?;
    let uses_unittest = text_of(&folder.join(place), &first).contains("unittest");
    Some(match place {
        _ if !uses_unittest || process::find("pytest").is_some() => format!("{python} -m pytest"),
        "." => format!("{python} -m unittest"),
        _ => format!("{python} -m unittest discover -s {place}"),
    })
}

/// Whether there are tests in `folder`, even if there is no telling how they are run.
pub(crate) fn has_test_files(folder: &Path) -> bool {
    let is_test = |name: &String| is_code(name) && (name.contains(".test.") || name.contains(".spec."));
    names_in(folder).iter().any(|name| TEST_FOLDERS.contains(&name.as_str()) || is_test(name))
}

pub(crate) fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| CODE_ENDINGS.contains(&ending))
}

/// Whether a program with these arguments looks like a run of tests.
pub(crate) fn runs_tests(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let names_tests = |word: &str| {
        let mut parts = word.split(|c: char| !c.is_ascii_alphanumeric());
        parts.any(|part| ["test", "tests", "spec"].contains(&part) || RUNNERS.contains(&part))
    };
    let only_prepares = |word: &String| {
        [
            "install",
            "add",
            "i",
            "pip",
            "build",
            "check",
            "clippy",
            "fmt",
            "--no-run",
            "--version",
            "--help",
            "-c",
            "-e",
        ]
        .contains(&word.as_str())
    };
    let launcher = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if !LAUNCHERS.contains(&launcher) {
        // `test -f FILE` is the shell's own.
        return names_tests(program) && (program != "test" || arguments.is_empty());
    }
    let is_short_form = matches!(
        (launcher, arguments.first().map(String::as_str)),
        ("make", Some("check")) | ("npm" | "cargo", Some("t"))
    );
    is_short_form
        || (arguments.iter().take(4).any(|word| names_tests(word)) && !arguments.iter().any(only_prepares))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_command_is_read_from_the_projects_files() {
        let package = r#"{"scripts": {"test": "vitest"}}"#;
        let cases = [
            (&[("package.json", package)][..], Some("npm test")),
            (&[("package.json", package), ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], None),
            (&[("package.json", "[")], None),
            (&[("go.mod", ""), ("Makefile", "all:\ntest: all\n")], Some("make test")),
            (&[("Cargo.toml", ""), ("Makefile", "all:\n")], Some("cargo test")),
            (&[("pyproject.toml", "[tool.pytest.ini_options]")], Some("py -m pytest")),
            (&[("tests/test_a.py", "def test_a(): pass")], Some("py -m pytest")),
        ];
        for (files, command) in cases {
            let folder = tempfile::tempdir().unwrap();
            for (name, content) in files {
                files::write_atomic(&folder.path().join(name), content.as_bytes(), None).unwrap();
            }
            assert_eq!(test_command(folder.path(), "py").as_deref(), command, "{files:?}");
        }
    }

    #[test]
    fn a_run_of_tests_is_told_from_other_commands() {
        let runs = |command: &str| runs_tests(&command.split(' ').map(str::to_owned).collect::<Vec<_>>());
        for command in [
            "pytest -q",
            "npm run test:unit",
            "python3.12 -m unittest",
            "node --test",
            "python3 test_a.py",
            "run_tests.sh",
            "make check",
        ] {
            assert!(runs(command), "{command}");
        }
        for command in [
            "cat tests/a.py",
            "test -f a",
            "npm install jest",
            "cargo test --no-run",
            "mkdir tests",
            "python3 latest.py",
            "cargo check --tests",
        ] {
            assert!(!runs(command), "{command}");
        }
    }
}
