//! Which of the usual development tools are installed, and in which versions.

use super::overlap;
use super::process::{self, Deadline, End, Launcher};
use crate::base::dirs::Dirs;
use crate::base::files;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const DEADLINE: Duration = Duration::from_secs(2);

/// A program, the argument that prints its version, and the file of a project that makes that worth a wait.
const VERSIONED: [(&str, &str, Option<&str>); 6] = [
    ("python3", "--version", None),
    ("node", "--version", None),
    ("cargo", "--version", Some("Cargo.toml")),
    ("go", "version", Some("go.mod")),
    ("ruby", "--version", Some("Gemfile")),
    ("php", "--version", Some("composer.json")),
];
const OTHERS: [&str; 21] = [
    "python", "uv", "pytest", "npm", "pnpm", "yarn", "bun", "deno", "java", "gcc", "clang", "make", "cmake",
    "rg", "jq", "curl", "gh", "apt", "apk", "dnf", "pacman",
];

/// Each program is asked once in a process. `None` is one that gave no version.
fn versions() -> MutexGuard<'static, BTreeMap<PathBuf, Option<String>>> {
    static VERSIONS: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());
    VERSIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Asks the programs that the project in `root` and `folder` may need. Nobody approves this, so nothing of
/// the repo's may run: no program in it, and no version manager that could read its files.
pub(crate) async fn learn_versions(root: &Path, folder: &Path, dirs: &Dirs, launcher: Launcher<'_>) {
    let is_needed = |marker: Option<&str>| {
        marker.is_none_or(|name| [root, folder].iter().any(|at| at.join(name).exists()))
    };
    let is_outside = |program: &PathBuf| {
        program.ancestors().all(|part| part.canonicalize().is_ok_and(|real| !real.starts_with(root)))
    };
    let wanted = VERSIONED.into_iter().filter(|(_, _, marker)| is_needed(*marker)).filter_map(
        |(name, flag, marker)| {
            let program = process::find(name).filter(|program| !versions().contains_key(program))?;
            // The others are often a version manager under their own name, as cargo is.
            let note = marker.is_none().then(|| VersionNote::of(name, &program, dirs)).flatten();
            is_outside(&program).then_some((program, flag, note))
        },
    );
    let ask = async |(program, flag, note): (PathBuf, &str, Option<VersionNote>)| {
        if let Some(version) = note.as_ref().and_then(VersionNote::read) {
            versions().insert(program, Some(version));
            return;
        }
        let mut command = launcher.command(&program, "/".as_ref());
        // Otherwise these two may download a toolchain.
        command.arg(flag).env("PWD", "/").envs([("GOTOOLCHAIN", "local"), ("RUSTUP_AUTO_INSTALL", "0")]);
        let finished = launcher.run(command, Deadline::Total(DEADLINE), 1 << 12).await;
        let answer = finished.ok().filter(|finished| finished.end == End::Exited(0));
        let version = answer.and_then(|answer| version_in(&answer.output.text()));
        if let Some((note, version)) = note.zip(version.as_ref()) {
            note.write(version);
        }
        if !launcher.cancel.is_cancelled() {
            versions().insert(program, version);
        }
    };
    overlap::all(wanted.map(ask)).await;
}

/// Keeps a program's answer for later runs, until its file changes. Starting Node takes longer than starting thumb.
struct VersionNote {
    path: PathBuf,
    stamp: String,
}

impl VersionNote {
    /// `None` for a script, or a link to another program: a version manager's answer changes while it does not.
    fn of(name: &str, program: &Path, dirs: &Dirs) -> Option<Self> {
        let real = program.canonicalize().ok()?;
        let mut file = files::open_regular(&real).ok()?;
        let mut start = [0; 4];
        file.read_exact(&mut start).ok()?;
        let stamp = files::stamp(&file.metadata().ok()?);
        let is_itself = start == *b"\x7fELF" && real.file_name()?.to_str()?.starts_with(name);
        is_itself.then(|| Self { path: dirs.data.join(format!("{name}.version")), stamp })
    }

    fn read(&self) -> Option<String> {
        let note = String::from_utf8(files::read_optional(&self.path, 1 << 10).ok()??).ok()?;
        version_in(note.strip_suffix(&self.stamp)?)
    }

    fn write(&self, version: &str) {
        // If it fails or is cut short, the program is asked again.
        let _ = std::fs::write(&self.path, format!("{version}\n{}", self.stamp));
    }
}

fn version_in(answer: &str) -> Option<String> {
    let mut numbers =
        answer.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
    numbers.find(|number| number.contains('.') && number.len() <= 16).map(str::to_owned)
}

/// "python3 3.12.1", "make": with the versions that have been learnt.
pub(crate) fn installed() -> Vec<String> {
    let describe = |name: &str| match versions().get(&process::find(name)?) {
        Some(Some(version)) => Some(format!("{name} {version}")),
        _ => Some(name.to_owned()),
    };
    VERSIONED.into_iter().map(|(name, _, _)| name).chain(OTHERS).filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_in_each_programs_words() {
        for answer in
            ["Python 3.1.4", "v3.1.4\n", "go version go3.1.4 android/arm64", "ruby 3.1.4p20 (2024-04-23)"]
        {
            assert_eq!(version_in(answer).as_deref(), Some("3.1.4"));
        }
        assert_eq!(version_in("No such toolchain 2."), None);
    }

    #[test]
    fn a_version_is_kept_until_its_program_changes_and_never_for_a_manager() {
        let home = tempfile::tempdir().unwrap();
        let dirs = crate::base::testing::dirs(home.path());
        std::fs::create_dir(&dirs.data).unwrap();
        let node = home.path().join("node");
        let note_for = |content: &str| {
            std::fs::write(&node, content).unwrap();
            VersionNote::of("node", &node, &dirs)
        };
        note_for("\x7fELF one").unwrap().write("20.1.0");
        assert_eq!(VersionNote::of("node", &node, &dirs).unwrap().read().as_deref(), Some("20.1.0"));
        assert_eq!(note_for("\x7fELF another").unwrap().read(), None);
        let link = home.path().join("python3");
        std::os::unix::fs::symlink(&node, &link).unwrap();
        assert!(VersionNote::of("python3", &link, &dirs).is_none());
        assert!(note_for("#!/bin/sh").is_none());
    }
}
