//! `@path` in a file of instructions, which brings in another file.

use super::folder::Folder;
use super::layout;
use crate::base::files;
use std::path::Path;

pub(super) const MAX_DEPTH: usize = 5;
pub(super) const MAX_IMPORTS: usize = 200;
const MAX_BYTES: u64 = 256 << 10;

/// What follows each `@` that starts a word outside code.
fn mentions(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut fence = None;
    for line in text.lines().filter(|_| text.contains('@')) {
        let mark = ["```", "~~~"].into_iter().find(|mark| line.trim_start().starts_with(mark));
        if mark.is_some() && (fence.is_none() || fence == mark) {
            fence = fence.xor(mark);
        }
        for prose in line.split('`').step_by(2).filter(|_| fence.is_none()) {
            for word in prose.replace("\\ ", "\0").split_whitespace() {
                let Some(path) = word.trim_start_matches(['(', '[', '*', '_', '"']).strip_prefix('@') else {
                    continue;
                };
                let path = path.split(['#', ']', '，', '。']).next().unwrap_or_default();
                let path = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '_', '"']);
                found.extend((!path.is_empty()).then(|| path.replace('\0', " ")));
            }
        }
    }
    found
}

impl Folder {
    /// The name of each file that `text`, in the file `from`, imports, or else why it does not. A file that
    /// `is_known` counts although it is gone, since its removal may be a candidate.
    pub(super) fn imports(
        &self,
        from: &str,
        text: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Vec<Result<String, String>> {
        let mut found = Vec::new();
        for written in mentions(text).into_iter().take(MAX_IMPORTS) {
            let named = self.imported(from, &written, &is_known).transpose();
            found.extend(named.map(|name| name.map_err(|why| format!("@{written}: {why}"))));
        }
        found
    }

    /// `None` for a word such as `@types/node`, which names no file.
    fn imported(
        &self,
        from: &str,
        written: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Option<String>, &'static str> {
        let is_path =
            written.starts_with(['.', '~']) || written.ends_with(".md") || written.ends_with(".txt");
        let folder = Path::new(layout::split(from).0);
        let beside = folder.join(self.dirs.expand(written));
        let names = match &self.worktree {
            // Authors also write it from the root.
            Some(repo) => vec![repo.name_as_written(&beside), repo.name_as_written(written)],
            None => vec![beside.components().collect::<std::path::PathBuf>().to_string_lossy().into_owned()],
        };
        let Some(name) = names.into_iter().find(|name| self.path(name).is_file() || is_known(name)) else {
            return if is_path { Err("there is no such file") } else { Ok(None) };
        };
        if let Some(repo) = &self.worktree {
            if name.starts_with('/') || name.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
                return Err("it is outside the repo");
            } else if repo.is_excluded(&name) {
                return Err("it is excluded");
            }
        } else {
            let is_markdown =
                files::resolve(&beside).is_ok_and(|path| path.extension().is_some_and(|own| own == "md"));
            if !is_markdown || !beside.starts_with(folder) || written.contains("..") {
                return Err("your own file imports only Markdown, from its own folder");
            }
        }
        if self.path(&name).metadata().is_ok_and(|meta| meta.len() > MAX_BYTES) {
            return Err("it is over 256 KB");
        }
        Ok(Some(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_a_word_outside_code() {
        let text = "@a.md\nSee @docs/b.md, (@c.md#top) and **@my\\ d.md**.\nme@e.md `x @f.md`\n```\n~~~\n@g.md\n```\n- @h";
        assert_eq!(mentions(text), ["a.md", "docs/b.md", "c.md", "my d.md", "h"]);
    }
}
