//! Which files of instructions are in force, given the paths that the model has touched.

use super::folder::{Folder, NOTES};
use super::front_matter::FrontMatter;
use super::imports::MAX_DEPTH;
use super::layout::{self, BESIDES, RANKED};
use super::tracked::TrackedFile;
use super::{Memory, TrustedFile};
use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::{Repo, walk};
use std::collections::HashSet;

/// Other agents' files, which thumb names and does not read.
const UNREAD: [&str; 14] = [
    ".cursorrules",
    ".cursor/rules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "GEMINI.md",
    ".claude/agents",
    ".codex/rules",
    ".pi/mcp.json",
    ".pi/extensions",
    ".pi/SYSTEM.md",
    ".pi/APPEND_SYSTEM.md",
    ".opencode",
    "opencode.json",
];

#[derive(Debug, Default)]
pub(crate) struct Instructions {
    pub(crate) notes: TrustedFile,
    /// For every prompt: the user's own, then the repo's. A file's imports follow it.
    pub(crate) standing: Vec<TrustedFile>,
    /// For every prompt too.
    pub(crate) rules: Vec<TrustedFile>,
    /// For the touched paths.
    pub(crate) touched: Vec<TrustedFile>,
    /// Every file that was read, in force or not, skills apart.
    pub(crate) all: Vec<TrustedFile>,
    pub(crate) has_skills: bool,
    /// What was found and is not in force, and why.
    pub(crate) unused: Vec<String>,
}

struct Chooser<'m, 'f> {
    memory: &'m Memory<'m>,
    files: &'f [TrackedFile<'m>],
    /// The texts that have been taken. One file may have several names, and people keep copies.
    taken: HashSet<&'f str>,
    chosen: Vec<TrustedFile>,
    unused: Vec<String>,
}

impl<'m, 'f> Chooser<'m, 'f> {
    fn find(&self, folder: &Folder, name: &str) -> Option<&'f TrackedFile<'m>> {
        self.files.iter().find(|file| file.folder.root == folder.root && file.name == name)
    }

    fn take(&mut self, file: &'f TrackedFile<'m>, depth: usize) {
        let mut trusted = self.memory.trusted_file(file);
        let whole = file.stored.trusted.trim();
        if file.folder.excludes(&file.name) && file.name.contains('/') {
            self.unused.push(format!("{}: it is excluded", trusted.name));
            return;
        } else if whole.is_empty() {
            let is_new = self.chosen.iter().all(|other| other.name != trusted.name);
            self.chosen.extend((is_new && trusted.problem.is_some()).then_some(trusted));
            return;
        } else if file.name == NOTES || !self.taken.insert(whole) {
            return;
        }
        if layout::is_rule(&file.name) {
            trusted.text = FrontMatter::split(&trusted.text).1.to_owned();
        }
        let label = trusted.name.clone();
        self.chosen.push(trusted);
        for import in file.folder.imports(&file.name, whole, |name| self.find(file.folder, name).is_some()) {
            match import.map(|name| (self.find(file.folder, &name), name)) {
                Ok((Some(imported), _)) if depth < MAX_DEPTH => self.take(imported, depth + 1),
                Ok((_, name)) => self.unused.push(format!("{label}: @{name}: too many imports, or too deep")),
                Err(why) => self.unused.push(format!("{label}: {why}")),
            }
        }
    }

    /// `prefix` is a folder's name, with its closing slash.
    fn take_ranked(&mut self, folder: &Folder, prefix: &str) {
        let ranked: Vec<_> =
            RANKED.iter().filter_map(|own| self.find(folder, &format!("{prefix}{own}"))).collect();
        let first = ranked.iter().position(|file| !file.stored.trusted.trim().is_empty());
        let (read, passed_over) = ranked.split_at(first.map_or(ranked.len(), |first| first + 1));
        for file in read {
            self.take(file, 0);
        }
        for file in passed_over {
            let whole = file.stored.trusted.trim();
            // `CLAUDE.md` often only points at `AGENTS.md`.
            let says_more = !whole.is_empty() && !self.taken.contains(whole) && whole != "@AGENTS.md";
            let instead = read.last().map(|first| self.memory.label(folder, &first.name)).unwrap_or_default();
            let name = self.memory.label(folder, &file.name);
            self.unused.extend(says_more.then(|| format!("{name}: {instead} is read instead")));
        }
    }

    fn take_folder(&mut self, folder: &Folder, prefix: &str) {
        self.take_ranked(folder, prefix);
        for own in BESIDES {
            if let Some(file) = self.find(folder, &format!("{prefix}{own}")) {
                self.take(file, 0);
            }
        }
    }
}

/// The patterns in a rule's `paths`. With none it holds everywhere.
fn paths_of(rule: &TrackedFile<'_>) -> Vec<String> {
    let (matter, _) = FrontMatter::split(&rule.stored.trusted);
    let mut patterns = Vec::new();
    for listed in matter.list("paths").iter().chain(matter.list("globs")) {
        let listed = listed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(listed);
        let mut depth = 0;
        let parts = listed.split(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        });
        let parts = parts.map(|part| part.trim().trim_matches(['"', '\'']).trim_start_matches("./"));
        patterns.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
    }
    patterns
}

fn is_any_matched(patterns: &[String], paths: &[String]) -> bool {
    if paths.is_empty() {
        return false;
    }
    let mut builder = ignore::gitignore::GitignoreBuilder::new("");
    // A rule whose pattern cannot be read is better sent than lost.
    if patterns.iter().any(|pattern| builder.add_line(None, pattern).is_err()) {
        return true;
    }
    let Ok(matcher) = builder.build() else { return true };
    let mut inside = paths.iter().filter(|path| !path.starts_with('/'));
    inside.any(|path| matcher.matched_path_or_any_parents(path, false).is_ignore())
}

/// False if touching these paths surely brings in nothing. It asks neither git nor the database.
pub(crate) fn may_apply_to(paths: &[String], repo: &Repo, home: &std::path::Path) -> bool {
    let has_rules = |root: &std::path::Path| root.join(layout::RULES).is_dir();
    !paths.is_empty()
        && (has_rules(&repo.root) || has_rules(home) || !layout::nested(&repo.root, paths).is_empty())
}

impl Memory<'_> {
    /// `touched` are paths from the repo's root.
    pub(crate) fn instructions(mut self, touched: &[String]) -> Result<Instructions> {
        self.also = layout::nested(self.steering().root.as_ref(), touched);
        let mut files = self.observe()?;
        let (repo, home) = (self.steering(), &self.folders[1]);
        files.retain(|file| file.folder.is_config() || file.folder.root == repo.root);
        let mut chooser = Chooser {
            memory: &self,
            files: &files,
            taken: HashSet::new(),
            chosen: Vec::new(),
            unused: Vec::new(),
        };
        let dirs = &self.install.dirs;
        for folder in [
            &dirs.config,
            &dirs.home.join(".claude"),
            &dirs.home.join(".codex"),
            &dirs.home.join(".pi/agent"),
        ] {
            chooser.take_ranked(home, &format!("{}/", folder.display()));
        }
        chooser.take_folder(repo, "");
        let standing = std::mem::take(&mut chooser.chosen);
        let rules =
            files.iter().filter(|file| layout::is_rule(&file.name)).map(|rule| (rule, paths_of(rule)));
        let (everywhere, by_path): (Vec<_>, Vec<_>) = rules.partition(|(_, paths)| paths.is_empty());
        for (rule, _) in everywhere {
            chooser.take(rule, 0);
        }
        let rules = std::mem::take(&mut chooser.chosen);
        for prefix in layout::folders_of(touched) {
            chooser.take_folder(repo, &prefix);
        }
        for (rule, paths) in by_path {
            if is_any_matched(&paths, touched) {
                chooser.take(rule, 0);
            } else {
                let (name, paths) = (self.label(rule.folder, &rule.name), text::some_of(&paths, 3));
                chooser.unused.push(format!("{name}: until the model touches {paths}"));
            }
        }
        let others = files.iter().filter(|file| !file.is_skill() && !file.is_alias(&files));
        let all: Vec<TrustedFile> = others.map(|file| self.trusted_file(file)).collect();
        Ok(Instructions {
            notes: all.iter().find(|file| file.name == NOTES).cloned().unwrap_or_default(),
            standing,
            rules,
            touched: chooser.chosen,
            all,
            has_skills: files.iter().any(TrackedFile::is_skill),
            unused: chooser.unused,
        })
    }
}

/// The repo's other files of the kind, and why each is not in force. It walks the whole repo.
pub(crate) fn unused_elsewhere(repo: &Repo, touched: &[String]) -> Vec<String> {
    let folders = layout::folders_of(touched);
    let (mut nested, mut skills, mut settings) = (Vec::new(), Vec::new(), Vec::new());
    for name in walk::all_files(repo).into_iter().filter(|name| !repo.is_excluded(name)) {
        let (folder, own) = layout::split(&name);
        let folder = folder.strip_suffix(".claude/").unwrap_or(folder);
        if layout::is_instructions(&name)
            && !folder.is_empty()
            && !folders.iter().any(|known| known == folder)
        {
            nested.push(name);
        } else if own == layout::SKILL_FILE && !layout::is_skill(&name) {
            skills.push(name);
        } else if ["/.claude/settings.json", "/.mcp.json"].iter().any(|ending| name.ends_with(ending)) {
            settings.push(name);
        }
    }
    let unread = UNREAD.into_iter().filter(|name| repo.root.join(name).exists()).map(str::to_owned).collect();
    let groups = [
        (nested, "until the model touches that folder"),
        (skills, "not in a folder of skills at the root, such as .agents/skills"),
        (settings, "only the root's counts"),
        (unread, "thumb does not read this kind of file"),
    ];
    let groups = groups.into_iter().filter(|(names, _)| !names.is_empty());
    groups.map(|(names, why)| format!("{}: {why}", text::some_of(&names, 30))).collect()
}
