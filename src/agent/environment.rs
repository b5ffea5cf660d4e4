//! What the model would otherwise spend its first steps on: where it is, what is installed, how to run the tests.

use crate::base::dirs::var;
use crate::base::text;
use crate::clients::git::Repo;
use crate::state::workspace::Workspace;
use crate::system::{phone, programs, project};
use crate::tools::scratch;
use std::path::{Path, PathBuf};

pub(super) const TAG: &str = "<env>";
const NAMES_BYTES: usize = 300;
const MAX_ENTRIES: usize = 5000;

/// The folder of the repo that thumb was started in.
pub(super) fn start_folder(repo: &Repo) -> PathBuf {
    if repo.opened_in.starts_with(&repo.root) { repo.opened_in.clone() } else { repo.root.clone() }
}

/// A name from the disk, which must not pass for more of thumb's own words.
fn name(path: &Path) -> String {
    let name = path.to_string_lossy();
    if name.contains(|c: char| text::is_deceptive(c) || "<>,`".contains(c)) {
        format!("{name:?}").replace('<', "\\u{3c}")
    } else {
        name.into_owned()
    }
}

fn platform() -> String {
    let processor = std::env::consts::ARCH;
    let has_termux_prefix = var("PREFIX").is_some_and(|prefix| prefix.contains("com.termux"));
    if cfg!(target_os = "android") || var("TERMUX_VERSION").is_some() || has_termux_prefix {
        format!(
            "Termux on Android, {processor}. No root or sudo. Install with `pkg install -y`. No /tmp: use $TMPDIR."
        )
    } else if phone::is_phone() {
        format!(
            "Linux under proot on Android, {processor}. Root is only imitated: no systemd, Docker or pkg."
        )
    } else {
        format!("Linux, {processor}.")
    }
}

/// Folders first, and hidden names last.
fn top_level(repo: &Repo) -> String {
    let entries = repo.root.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    let described = entries.map(|entry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let name = name(entry.file_name().as_ref()) + if is_folder { "/" } else { "" };
        (name.starts_with('.'), !is_folder, name)
    });
    // A folder is excluded if any file in it would be.
    let is_excluded = |name: &str| repo.is_excluded(&name.replace('/', "/_"));
    let mut sorted: Vec<_> = described.filter(|(_, _, name)| name != ".git/" && !is_excluded(name)).collect();
    sorted.sort();
    let names: Vec<String> = sorted.into_iter().map(|(_, _, name)| name).collect();
    let mut bytes = 0;
    let fitting = names.iter().take_while(|name| {
        bytes += name.len() + 2;
        bytes <= NAMES_BYTES
    });
    text::some_of(&names, fitting.count())
}

/// The start folder and those above it, as far as the root, each from the root.
fn folders_upwards(repo: &Repo) -> Vec<PathBuf> {
    let start = start_folder(repo);
    start.strip_prefix(&repo.root).unwrap_or("".as_ref()).ancestors().map(Path::to_owned).collect()
}

/// From the root.
fn virtual_environment(repo: &Repo) -> Option<PathBuf> {
    let mut folders = folders_upwards(repo).into_iter();
    folders.find_map(|folder| Some(folder.join(project::virtual_environment(&repo.root.join(&folder))?)))
}

/// "`npm test`", or "`npm test` in web": the tests of the nearest of `folders`, which are from the root.
pub(super) fn how_to_test(repo: &Repo, folders: &[PathBuf]) -> Option<String> {
    let environment = virtual_environment(repo);
    folders.iter().find_map(|folder| {
        let python = environment.as_ref().map_or("python3".to_owned(), |environment| {
            let absolute = repo.root.join(environment);
            name(&environment.strip_prefix(folder).unwrap_or(&absolute).join("bin/python"))
        });
        let command = project::test_command(&repo.root.join(folder), &python)?;
        Some(if folder == Path::new("") {
            format!("`{command}`")
        } else {
            format!("`{command}` in {}", name(folder))
        })
    })
}

pub(super) fn describe(workspace: &Workspace) -> String {
    let Workspace { install, repo, .. } = workspace;
    let folders = folders_upwards(repo);
    let mut lines = vec![platform(), format!("Repo root: {}", name(&repo.root))];
    if let [start, _, ..] = &folders[..] {
        lines.push(format!(
            "The user started in {}. Paths and commands still start at the root.",
            name(start)
        ));
    }
    let lists = [("Top level", top_level(repo)), ("On PATH", programs::installed().join(", "))];
    lines.extend(
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("{label}: {list}")),
    );
    if let Some(environment) = virtual_environment(repo) {
        lines.push(format!("Virtual environment: {0}. Run its programs from {0}/bin.", name(&environment)));
    } else if let Some(active) = var("VIRTUAL_ENV") {
        lines.push(format!("Active virtual environment: {}", name(active.as_ref())));
    }
    lines.extend(how_to_test(repo, &folders).map(|how| format!("Tests: {how}")));
    lines.push(format!("Temporary files go in {}", name(&scratch::folder(install, repo))));
    format!("{TAG}\n{}\n</env>", lines.join("\n"))
}
