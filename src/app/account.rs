//! Setting up what a run needs of the user: a key, a sign-in, a name for git.

use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::clients::github::{self, ApiError};
use crate::clients::provider::KeyCheck;
use crate::clients::sign_in::callback::Browser;
use crate::clients::sign_in::{chatgpt, openrouter};
use crate::state::workspace::Installation;
use crate::system::process::Launcher;
use crate::system::vault::Vault;
use crate::types::settings::ModelChoice;
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::CancellationToken;

pub(crate) fn has_sign_in(name: &str) -> bool {
    [chatgpt::NAME, openrouter::NAME].contains(&name)
}

pub(crate) async fn sign_in(
    install: &Installation,
    flags: &ModelChoice,
    name: &str,
    browser: &mut Browser<'_>,
) -> Result<()> {
    match name {
        chatgpt::NAME => chatgpt::sign_in(&install.dirs, browser).await,
        openrouter::NAME => {
            let api = install.model(&install.flags_for(name, flags))?.endpoint().base;
            install.vault.set(name, openrouter::sign_in(&api, browser).await?.expose_secret()).map(drop)
        }
        _ => Err(Error::usage(format!("{name} has no sign-in that thumb may use."))
            .hint(format!("Give it a key: `thumb login {name}`."))),
    }
}

/// Stores a key unless its own service rejects it: being offline must not cost the user one that is shown once.
/// Returns what came of the check.
pub(crate) async fn check_and_store(
    install: &Installation,
    flags: &ModelChoice,
    name: &str,
    pasted: &str,
) -> Result<String> {
    let key = secrets::guard(Vault::key_in(pasted)?);
    let said = if name == github::NAME {
        check_token(install, key).await?
    } else {
        let model = install.model(&install.flags_for(name, flags))?;
        match model.check_key(key).await? {
            KeyCheck::Accepted if let Some(variable) = model.endpoint().variable_in_use() => {
                format!("{name} accepts it, but {variable} is used for as long as it is set.")
            }
            KeyCheck::Accepted => format!("{name} accepts it."),
            KeyCheck::Unchecked(error) => format!("The key was not checked. {error}"),
            KeyCheck::Rejected(error) => {
                return Err(Error::failed(format!("That key was not stored. {}", error.message))
                    .hint("Copy all of it, or make a new one."));
            }
        }
    };
    install.vault.set(name, pasted)?;
    Ok(said)
}

async fn check_token(install: &Installation, token: SecretString) -> Result<String> {
    match install.github.api_with(Some(token), &CancellationToken::new())?.user().await {
        Ok(user) => Ok(format!("GitHub accepts it, as {}.", text::one_line(&user.login, 60))),
        Err(failed) if failed.status == Some(401) => {
            Err(Error::failed("GitHub rejected that token, so it was not stored.")
                .hint("Copy all of it, or make a new one."))
        }
        Err(ApiError { error, .. }) => Ok(format!("The token was not checked. {}", error.message)),
    }
}

/// For every repo of the user's.
pub(crate) async fn set_git_identity(install: &Installation, name: &str, email: &str) -> Result<()> {
    let git = install.git(&install.dirs.home, Launcher::new(&install.hidden));
    for (key, value) in [("user.name", name), ("user.email", email)] {
        git.run(&["config", "--global", "--", key, value]).await?;
    }
    Ok(())
}
