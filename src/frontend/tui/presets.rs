//! Finding a theme or a keymap: the default, then the built-in one of that name, then the user's file.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::config::toml_file;
use std::path::PathBuf;

pub(super) struct Presets {
    pub(super) folder: &'static str,
    /// By name; the first is the default.
    pub(super) built_in: &'static [(&'static str, &'static str)],
}

impl Presets {
    pub(super) fn names(&self, dirs: &Dirs) -> Vec<String> {
        let own = dirs.config.join(self.folder).read_dir().into_iter().flatten().flatten();
        let own = own.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
        let is_new = |name: &String| self.built_in.iter().all(|(known, _)| known != name);
        self.built_in.iter().map(|(name, _)| (*name).to_owned()).chain(own.filter(is_new)).collect()
    }

    /// Each layer's path and text. A later layer overrides an earlier one key by key.
    pub(super) fn layers(&self, name: Option<&str>, dirs: &Dirs) -> Result<Vec<(PathBuf, String)>> {
        let name = name.unwrap_or(self.built_in[0].0);
        let path = dirs.config.join(self.folder).join(format!("{name}.toml"));
        let built_in = self.built_in.iter().find(|(known, _)| *known == name);
        let own = toml_file::read(&path)?;
        if built_in.is_none() && own.is_none() {
            let names = self.names(dirs);
            let key = self.folder.trim_end_matches('s');
            let config = toml_file::read(&dirs.config_file())?.unwrap_or_default();
            let what = format!("there is no {key} `{name}`");
            let error =
                match config.find(&format!("\"{name}\"")).or_else(|| config.find(&format!("'{name}'"))) {
                    Some(offset) => toml_file::mistake(&dirs.config_file(), &config, offset, &what),
                    None => Error::usage(format!("There is no {key} `{name}`.")),
                };
            return Err(
                error.hint(text::choose_from(name, &names.iter().map(String::as_str).collect::<Vec<_>>()))
            );
        }
        let sources = [&self.built_in[0]]
            .into_iter()
            .chain(built_in)
            .map(|(_, source)| (*source).to_owned())
            .chain(own);
        Ok(sources.map(|source| (path.clone(), source)).collect())
    }
}
