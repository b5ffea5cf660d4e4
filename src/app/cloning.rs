//! Cloning a repo on its first use.

use crate::base::error::Error;
use crate::clients::git::clone;
use crate::clients::git::program::{GitError, GitErrorKind};
use crate::state::workspace::Installation;
use crate::system::phone::saver;
use crate::system::process::Launcher;
use std::path::Path;

/// `warn` is told if it is unknown whether to save data.
pub(crate) async fn fetch(
    url: &str,
    folder: &Path,
    install: &Installation,
    launcher: Launcher<'_>,
    warn: impl FnOnce(Error),
) -> Result<(), GitError> {
    let saves_data =
        saver::is_on(install.config.network.saver, launcher.cancel).await.unwrap_or_else(|error| {
            warn(error);
            false
        });
    clone::clone(install.git(folder, launcher), url, folder, saves_data).await
}

/// Whether a GitHub token, which there is not, might have let the clone work.
pub(crate) fn lacks_token(url: &str, failed: &GitError, install: &Installation) -> bool {
    install.github.serves(url)
        && failed.kind == GitErrorKind::Authentication
        && matches!(install.github.own_token(), Ok(None))
}
