//! Where thumb, Claude Code, Codex and pi keep instructions and skills.

use crate::base::dirs::Dirs;
use crate::clients::git::walk;
use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

/// Of these in one folder, only the first with any text is read.
pub(super) const RANKED: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];
/// These are read besides.
pub(super) const BESIDES: [&str; 2] = [".claude/CLAUDE.md", "CLAUDE.local.md"];
pub(super) const RULES: &str = ".claude/rules/";
pub(super) const SKILL_FILE: &str = "SKILL.md";
/// Besides `SKILL.md` folders, it holds thumb's own skills of one file each.
pub(super) const OWN_SKILLS: &str = ".thumb/skills/";
/// In the order in which they keep a name.
const SKILLS: [&str; 6] =
    [OWN_SKILLS, ".agents/skills/", ".claude/skills/", ".codex/skills/", ".pi/skills/", ".pi/agent/skills/"];
const COMMANDS: [&str; 4] = [".claude/commands/", ".codex/prompts/", ".pi/prompts/", ".pi/agent/prompts/"];
const GLOBAL: [&str; 4] =
    [".claude/CLAUDE.md", ".codex/AGENTS.override.md", ".codex/AGENTS.md", ".pi/agent/AGENTS.md"];
const AGENT_FOLDERS: [&str; 5] = [".thumb", ".agents", ".claude", ".codex", ".pi"];
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 2000;

/// A file's folder, with its closing slash, and its own name.
pub(super) fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('/').map_or(0, |slash| slash + 1))
}

/// A name at home is a whole path.
fn is_under(name: &str, folder: &str) -> bool {
    name.starts_with(folder) || (name.starts_with('/') && name.contains(&format!("/{folder}")))
}

fn is_markdown(name: &str) -> bool {
    name.ends_with(".md") && !split(name).1.starts_with('.')
}

pub(super) fn is_command(name: &str) -> bool {
    is_markdown(name) && COMMANDS.iter().any(|folder| is_under(name, folder))
}

pub(super) fn is_skill(name: &str) -> bool {
    let (folder, own) = split(name);
    is_command(name)
        || (folder == OWN_SKILLS && is_markdown(name))
        || (own == SKILL_FILE && SKILLS.iter().any(|skills| is_under(name, skills)))
}

/// The lower, the better its claim to a name.
pub(super) fn skill_rank(name: &str) -> Option<usize> {
    SKILLS.iter().chain(&COMMANDS).position(|folder| is_under(name, folder))
}

pub(super) fn is_rule(name: &str) -> bool {
    is_markdown(name) && is_under(name, RULES)
}

/// Whether a file of this name holds instructions for its folder.
pub(super) fn is_instructions(name: &str) -> bool {
    let own = split(name).1;
    (RANKED.contains(&own) || BESIDES.contains(&own)) && !walk::is_dependency(name)
}

/// Whether its name alone makes a file steer runs. Any other does so only while it is imported.
pub(crate) fn steers(name: &str) -> bool {
    name.ends_with(".md") && (is_instructions(name) || is_rule(name) || is_skill(name))
}

/// What lies in the agents' folders of a repo, or of the home folder. Where there are none, this costs five `stat`s.
fn in_agent_folders(root: &Path, instructions: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for top in AGENT_FOLDERS.into_iter().filter(|top| root.join(top).is_dir()) {
        let is_here = |name: &&str| name.split('/').next() == Some(top);
        let fixed = instructions.iter().copied().filter(is_here).filter(|name| exists(&root.join(name)));
        found.extend(fixed.map(str::to_owned));
        for folder in SKILLS.into_iter().chain(COMMANDS).chain([RULES]).filter(is_here) {
            let names = markdown_under(&root.join(folder)).into_iter().map(|name| format!("{folder}{name}"));
            found.extend(names.filter(|name| is_skill(name) || is_rule(name)));
        }
    }
    found
}

pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Those that exist, but for the root's `AGENTS.md` and `CLAUDE.md`.
pub(super) fn in_repo(root: &Path) -> Vec<String> {
    let beside = [RANKED[0], BESIDES[1]].into_iter().filter(|name| exists(&root.join(name)));
    beside.map(str::to_owned).chain(in_agent_folders(root, &BESIDES)).collect()
}

/// The user's own that exist. Those in thumb's folder of skills go by their name in it, the rest by their path.
pub(super) fn at_home(dirs: &Dirs) -> Vec<String> {
    let mut found = markdown_under(&dirs.config.join("skills"));
    found.retain(|name| !name.contains('/') || split(name).1 == SKILL_FILE);
    let own = Some(dirs.config.join(RANKED[1])).filter(|path| exists(path));
    let others = in_agent_folders(&dirs.home, &GLOBAL).into_iter().map(|name| dirs.home.join(name));
    found.extend(own.into_iter().chain(others).filter_map(|path| path.to_str().map(str::to_owned)));
    found
}

/// Whether `path`, which has no symlink in it, lies in the folder of one of the user's skills.
pub(crate) fn is_in_users_skill(path: &Path, dirs: &Dirs) -> bool {
    let skills = at_home(dirs).into_iter().filter(|name| split(name).1 == SKILL_FILE);
    skills.map(|name| dirs.config.join("skills").join(name)).any(|file| {
        let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
        folder.is_some_and(|folder| path.starts_with(&folder) && !dirs.home.starts_with(&folder))
            || file.canonicalize().is_ok_and(|file| file == path && path.ends_with(SKILL_FILE))
    })
}

/// Follows symlinks, by which skills are often installed. A skill's own folder gives only its `SKILL.md`.
fn markdown_under(top: &Path) -> Vec<String> {
    let mut found = Vec::new();
    let mut queue = VecDeque::from([(String::new(), 0)]);
    let mut linked: HashSet<PathBuf> = HashSet::new();
    for _ in 0..MAX_FOLDERS {
        let Some((folder, depth)) = queue.pop_front() else { break };
        if depth > 0 && top.join(&folder).join(SKILL_FILE).exists() {
            found.push(folder + SKILL_FILE);
            continue;
        }
        for entry in top.join(&folder).read_dir().into_iter().flatten().flatten() {
            let (Ok(own), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            let is_new_folder = |target: PathBuf| target.is_dir() && linked.insert(target);
            if own.starts_with('.') || own == "node_modules" {
                continue;
            } else if kind.is_dir()
                || (kind.is_symlink() && entry.path().canonicalize().is_ok_and(is_new_folder))
            {
                queue.extend((depth < MAX_DEPTH).then(|| (format!("{folder}{own}/"), depth + 1)));
            } else if is_markdown(&own) {
                found.push(format!("{folder}{own}"));
            }
        }
    }
    found.sort();
    found
}

/// The subfolders that these paths lie in or are, each with its closing slash, outermost first.
pub(super) fn folders_of(paths: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut folders = Vec::new();
    for path in paths.iter().filter(|path| !path.is_empty() && !path.starts_with('/')) {
        let path = format!("{path}/");
        let own = path.match_indices('/').map(|(end, _)| &path[..=end]);
        let own = own.take_while(|folder| {
            !walk::is_dependency(folder) && !AGENT_FOLDERS.contains(&folder.trim_end_matches('/'))
        });
        folders.extend(own.filter(|folder| seen.insert((*folder).to_owned())).map(str::to_owned));
    }
    folders
}

/// The files of instructions that those folders have.
pub(super) fn nested(root: &Path, paths: &[String]) -> Vec<String> {
    let folders = folders_of(paths).into_iter().filter(|folder| root.join(folder).is_dir());
    let names =
        folders.flat_map(|folder| RANKED.iter().chain(&BESIDES).map(move |own| format!("{folder}{own}")));
    names.filter(|name| exists(&root.join(name))).collect()
}
