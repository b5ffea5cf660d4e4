//! The file that `write` or `edit` changes, and the effect that gives it new content.

use crate::base::error::{Error, Result};
use crate::base::{files, secrets, syntax};
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::{Located, read};
use crate::state::memory;
use crate::tools::effect::Effect;
use crate::tools::file_change::{self, change_of};
use crate::tools::read::not_text;
use crate::tools::scope::Scope;
use crate::tools::scratch;
use crate::types::content::{self, Content, MAX_FILE_BYTES, PLAIN};
use crate::types::diff;
use crate::types::event::{Card, Evidence, Output};
use crate::types::permission::Risk;

pub(super) struct Target {
    pub(super) path: Located,
    pub(super) old: Option<Content>,
    /// It is in the folder for scratch files, which neither undo nor a commit covers.
    pub(super) is_scratch: bool,
}

impl Target {
    pub(super) fn open(given: &str, scope: Scope<'_>) -> Result<Self> {
        let path = scope.repo.readable(given)?;
        let is_scratch = scratch::holds(&path, scope);
        let path = match scope.repo.writable(given) {
            _ if is_scratch => path,
            Err(error) if !path.is_inside => {
                let folder = scratch::folder(scope.install, scope.repo);
                let hint = format!(
                    "Write under {}, and scratch files under {}.",
                    scope.repo.key(),
                    folder.display()
                );
                return Err(error.hint(hint));
            }
            writable => writable?,
        };
        let mut target = Self { path, old: None, is_scratch };
        let Ok(meta) = target.path.absolute.metadata() else { return Ok(target) };
        files::open_regular(&target.path.absolute)?;
        if meta.permissions().readonly() {
            return Err(Error::failed(format!("{} is read-only.", target.path.name))
                .hint("If it should be changed, run chmod u+w on it first."));
        }
        target.old = read::in_worktree(scope.repo, &target.path.name)?;
        match target.old.as_ref().map(|content| content.bytes.as_deref()) {
            Some(None) => Err(target.too_large()),
            Some(Some(bytes)) if content::is_binary(bytes) => Err(not_text(&target.path, bytes)),
            _ => Ok(target),
        }
    }

    /// Empty if there is no file yet.
    pub(super) fn bytes(&self) -> &[u8] {
        self.old.as_ref().and_then(|old| old.bytes.as_deref()).unwrap_or_default()
    }

    pub(super) fn too_large(&self) -> Error {
        Error::failed(format!("{} is or would be over 8 MB, the limit for edits.", self.path.name))
            .hint("Use a command such as sed.")
    }

    pub(super) fn other_encoding(&self) -> Error {
        let name = &self.path.name;
        Error::failed(format!("{name} is not UTF-8, and this change would damage its other characters."))
            .hint("Use edit with ASCII text only, or convert the file with iconv first.")
    }

    /// `notes` go to the model with the result.
    pub(super) fn effect<'a>(
        self,
        bytes: Vec<u8>,
        is_whole: bool,
        notes: Vec<String>,
        scope: Scope<'a>,
    ) -> Result<Effect<'a>> {
        let placeholders = |bytes: &[u8]| memchr::memmem::find_iter(bytes, secrets::REDACTED).count();
        if secrets::appear_in(self.bytes()) && placeholders(&bytes) > placeholders(self.bytes()) {
            let message = format!("This would replace a secret in {} with its placeholder.", self.path.name);
            return Err(Error::failed(message).hint("Edit around that line."));
        } else if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(self.too_large());
        }
        let Self { path, old, is_scratch } = self;
        let new = Content::new(bytes, old.as_ref().map_or(PLAIN, |old| old.version.mode));
        let seen = is_whole.then(|| (path.name.clone(), new.version.id.clone()));
        let (verb, done) = if old.is_some() { ("Edit", "Edited") } else { ("Create", "Created") };
        let pair = FileChange::new(&path.name, old, Some(new));
        if !pair.is_changed() {
            let text = "The file already has that content. Its line ends are always kept: convert them with a command.";
            return Ok(Effect::look(async move { Ok(Output::new("no change", text)) }));
        }
        let mut card = Card { diff: vec![pair.diff()], ..Card::titled(format!("{verb} {}", path.name)) };
        card.warnings.extend(warning(&path, scope).map(str::to_owned));
        let risk = if card.warnings.is_empty() { Risk::Edit } else { Risk::Act };
        let counts = diff::counts(&card.diff);
        let mut output = Output::new(&counts, format!("{done} {} ({counts}).", path.name));
        for note in notes {
            output.text += &format!("\n{note}");
        }
        let mut evidence = Evidence::None;
        if !is_scratch {
            output = Output { changes: vec![change_of(&pair)], seen, ..output };
            evidence = Evidence::Files { changes: output.changes.clone(), undo: None };
        }
        let exact = changes::fingerprint(std::slice::from_ref(&pair));
        let overwrites = is_whole.then(|| path.name.clone());
        let action = async move {
            let [old, new] = [&pair.old, &pair.new]
                .map(|side| side.as_ref().and_then(|side| side.bytes.as_deref()).unwrap_or_default());
            if is_scratch {
                scratch::create(scope)?;
                files::write_atomic(&path.absolute, new, None)?;
            } else {
                file_change::apply(&pair, scope)?;
            }
            if let Some(error) = syntax::new_error(&path.name, old, new) {
                output.summary += ", syntax error";
                output.text +=
                    &format!("\nIt now has a syntax error at line {}: {}", error.line, error.cause);
            }
            Ok(output)
        };
        let mut effect = Effect::new(risk, card, &exact, action).with_evidence(evidence);
        effect.overwrites = overwrites;
        Ok(effect)
    }
}

/// Why a change to this file is as good as a command.
fn warning(path: &Located, scope: Scope<'_>) -> Option<&'static str> {
    if scope.repo.configures_git(&path.absolute) {
        Some("git runs this file, or takes commands from it.")
    } else if memory::steers_nested_repo(&path.absolute, &scope.repo.root) {
        Some("Later runs in that folder will follow this text.")
    } else {
        None
    }
}
