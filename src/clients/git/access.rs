//! Which paths a tool may read and write.

use super::Repo;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::system::config::patterns::ExcludePattern;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// In gitignore syntax. The user's `exclude` comes after these, so `!name` there lifts one.
const ALWAYS_EXCLUDED: &[&str] = &[
    ".env",
    ".env.*",
    "!.env.example",
    "!.env.sample",
    "!.env.template",
    "!.env.dist",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    ".git-credentials",
    ".netrc",
];

/// A whole path matches a file outside the repo as it stands. For one inside, it has to start at `root`.
pub(super) fn as_gitignore(own: &[ExcludePattern], root: &Path, dirs: &Dirs) -> Vec<String> {
    let mut lines = Vec::new();
    for ExcludePattern(pattern) in own {
        let (lift, pattern) = pattern.strip_prefix('!').map_or(("", pattern.as_str()), |rest| ("!", rest));
        let mut pattern = pattern.to_owned();
        if let Some(rest) = pattern.strip_prefix("~/") {
            let home = files::resolve(&dirs.home).unwrap_or_else(|_| dirs.home.clone());
            pattern = format!("{}/{rest}", home.display());
        }
        if let Some(rest) = pattern.strip_prefix(&format!("{}/", root.display())) {
            lines.push(format!("{lift}/{}", if rest.is_empty() { "*" } else { rest }));
        }
        lines.push(format!("{lift}{pattern}"));
    }
    lines
}

pub(super) fn exclusions(own: &[String]) -> Result<Gitignore, ignore::Error> {
    compiled(ALWAYS_EXCLUDED.iter().copied().chain(own.iter().map(String::as_str)))
}

fn is_matched(patterns: &Gitignore, name: &str) -> bool {
    patterns.matched_path_or_any_parents(name.trim_start_matches('/'), false).is_ignore()
}

fn compiled<'p>(patterns: impl Iterator<Item = &'p str>) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    // Android's shared storage ignores letter case.
    builder.case_insensitive(true)?;
    for pattern in patterns {
        builder.allow_unclosed_class(false).add_line(None, pattern)?;
    }
    builder.build()
}

/// What the `Read` rules of other agents' settings deny. Unlike `exclude`, a pull can change it in mid-session.
#[derive(Debug, Default)]
pub(super) struct Denied(Mutex<Option<Arc<Compiled>>>);

type Compiled = (Vec<ExcludePattern>, Gitignore);

impl Denied {
    fn get(&self) -> Option<Arc<Compiled>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Clone for Denied {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.get()))
    }
}

/// A path that a tool was given, with every symlink followed.
#[derive(Debug, Clone)]
pub(crate) struct Located {
    pub(crate) absolute: PathBuf,
    /// From the root if it is in the repo, else absolute.
    pub(crate) name: String,
    pub(crate) is_inside: bool,
}

impl Repo {
    /// Whether the content of `name` must be kept from providers.
    pub(crate) fn is_excluded(&self, name: &str) -> bool {
        let exclude = self.exclude.get_or_init(|| exclusions(&[]).expect("the built-in patterns are valid"));
        is_matched(exclude, name) || self.is_denied(name)
    }

    pub(crate) fn denies_any(&self) -> bool {
        self.denied.get().is_some_and(|denied| !denied.0.is_empty())
    }

    /// Whether a deny rule is what excludes `name`.
    pub(crate) fn is_denied(&self, name: &str) -> bool {
        self.denied.get().is_some_and(|denied| is_matched(&denied.1, name))
    }

    /// From now on these are excluded too, in place of the last that were given.
    pub(crate) fn deny_reading(&self, patterns: Vec<ExcludePattern>) {
        if self.denied.get().map_or(patterns.is_empty(), |denied| denied.0 == patterns) {
            return;
        }
        let lines = as_gitignore(&patterns, &self.root, &self.dirs);
        // One pattern that does not compile must not take the others with it.
        let usable = lines.iter().map(String::as_str).filter(|line| {
            GitignoreBuilder::new("").allow_unclosed_class(false).add_line(None, line).is_ok()
        });
        if let Ok(matcher) = compiled(usable) {
            *self.denied.0.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(Arc::new((patterns, matcher)));
        }
    }

    /// The name by which `given` is excluded: that of the file it was `found` to be, or its own.
    /// A `.env` that links to `config/dev` is as secret as any other.
    pub(crate) fn excluded_name(&self, given: impl AsRef<Path>, found: &Located) -> Option<String> {
        [found.name.clone(), self.name_as_written(given)].into_iter().find(|name| self.is_excluded(name))
    }

    /// The name of `given` as it is written, and with its symlinks followed.
    pub(crate) fn names_of(&self, given: &str) -> impl Iterator<Item = String> + use<> {
        self.locate(given).map(|found| found.name).into_iter().chain([self.name_as_written(given)])
    }

    pub(crate) fn is_any_named_by(&self, pattern: ExcludePattern, names: &[String]) -> bool {
        let lines = as_gitignore(&[pattern], &self.root, &self.dirs);
        let matcher = compiled(lines.iter().map(String::as_str));
        matcher.is_ok_and(|matcher| names.iter().any(|name| is_matched(&matcher, name)))
    }

    /// Like `Located::name`, with no symlink followed.
    pub(crate) fn name_as_written(&self, given: impl AsRef<Path>) -> String {
        let mut path = self.root.clone();
        for component in self.dirs.expand(given).components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(path.pop()),
                _ => path.push(component),
            }
        }
        path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().into_owned()
    }

    pub(crate) fn locate(&self, given: impl AsRef<Path>) -> Result<Located> {
        let absolute = files::resolve_from(&self.root, &self.dirs.expand(given))?;
        let relative = absolute.strip_prefix(&self.root).ok();
        let name = relative.unwrap_or(&absolute).to_string_lossy().into_owned();
        Ok(Located {
            is_inside: relative.is_some(),
            name: if name.is_empty() { ".".into() } else { name },
            absolute,
        })
    }

    /// Whether reading `path` would give away thumb's keys: their file, or a process's environment.
    pub(crate) fn holds_credentials(&self, path: &Path) -> bool {
        (path.starts_with("/proc") && (path.ends_with("environ") || path.ends_with("mem")))
            || (path.file_name() == self.dirs.credentials().file_name()
                && files::resolve(&self.dirs.credentials()).is_ok_and(|credentials| credentials == path))
    }

    pub(crate) fn readable(&self, given: impl AsRef<Path>) -> Result<Located> {
        let path = self.locate(&given)?;
        if self.holds_credentials(&path.absolute) {
            return Err(Error::failed(format!("Refused: {} holds thumb's own credentials.", path.name)));
        }
        if path.absolute.metadata().is_ok_and(|meta| !meta.is_dir())
            && let Some(name) = self.excluded_name(given, &path)
        {
            let cause = if self.is_denied(&name) { "a deny rule" } else { "the `exclude` setting" };
            return Err(Error::failed(format!("Refused: {cause} keeps {name} from the model."))
                .hint("Ask the user for what you need from it."));
        }
        Ok(path)
    }

    pub(crate) fn writable(&self, given: &str) -> Result<Located> {
        let path = self.readable(given)?;
        let refused = |place: &str| {
            Error::failed(format!("Refused: {given} resolves to {}, {place}.", path.absolute.display()))
        };
        if !path.is_inside {
            return Err(
                refused("outside the repo").hint(format!("Write only under {}.", self.root.display()))
            );
        }
        let is_under =
            |folder: &Path| files::resolve(folder).is_ok_and(|folder| path.absolute.starts_with(folder));
        let git_dir = self.git().ok().flatten().map(|git| git.common_dir.clone());
        if path.name.split('/').any(|part| part.eq_ignore_ascii_case(".git"))
            || git_dir.is_some_and(|dir| is_under(&dir))
        {
            return Err(refused("inside .git").hint("Use the git tool."));
        }
        // With $HOME as the repo, these would let the agent change its own mode or provider.
        if is_under(&self.dirs.config) || (is_under(&self.dirs.data) && !self.is_scheduled()) {
            return Err(refused("among thumb's own files").hint("Ask the user to change it."));
        }
        Ok(path)
    }

    /// Whether git would run, or take settings from, this file. Then an edit is as good as a command.
    pub(crate) fn configures_git(&self, path: &Path) -> bool {
        let is = |name: &str| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
        let beside = |name: &str| path.with_file_name(name).exists();
        let hooks = self.git().ok().flatten().and_then(|git| git.setting("core.hooksPath"));
        let hooks = hooks.and_then(|folder| files::resolve(&self.root.join(self.dirs.expand(folder))).ok());
        // husky's hooks folder is `.husky/_`, and the scripts that it runs are one level up.
        let hooks =
            hooks.map(|folder| if folder.ends_with("_") { folder.with_file_name("") } else { folder });
        let linked_hooks = std::fs::read_dir(self.root.join(".git/hooks")).into_iter().flatten().flatten();
        let mut linked_hooks =
            linked_hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
        ((is("config") || is("commondir")) && beside("HEAD"))
            || (is("HEAD") && (beside("config") || beside("commondir")))
            || is(".gitconfig")
            || path.ends_with("git/config")
            || hooks.is_some_and(|folder| path.starts_with(folder))
            || linked_hooks.any(|hook| files::resolve(&hook.path()).is_ok_and(|target| target == path))
    }
}
