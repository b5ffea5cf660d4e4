//! Handing a token to git, for one host and for the length of one command.
//!
//! The helper is git's own `credential-cache`, pointed at a socket that thumb answers. So the token
//! is in no argument, variable or file, and git need not know how to start thumb.

use crate::base::dirs::{Dirs, absolute_var};
use crate::base::error::{Error, Result};
use crate::base::{files, http, text};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use std::convert::Infallible;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

const SOCKET: &str = "git";

pub(super) struct Helper {
    listener: UnixListener,
    folder: TempDir,
    server: Url,
    token: SecretString,
}

impl Helper {
    pub(super) fn start(dirs: &Dirs, server: &Url, token: SecretString) -> Result<Self> {
        files::create_private_dir(&dirs.data)?;
        // A socket's path must be short, so a deep data folder needs another place.
        let parents = [Some(dirs.data.clone()), absolute_var("TMPDIR"), Some("/tmp".into())];
        let bound = parents.into_iter().flatten().find_map(|parent| {
            let private = std::fs::Permissions::from_mode(0o700);
            let folder =
                tempfile::Builder::new().prefix("auth-").permissions(private).tempdir_in(parent).ok()?;
            Some((UnixListener::bind(folder.path().join(SOCKET)).ok()?, folder))
        });
        let (listener, folder) = bound.ok_or_else(|| {
            Error::failed("Cannot open a socket to hand git the token.")
                .hint("Set TMPDIR to a short, writable path.")
        })?;
        Ok(Self { listener, folder, server: server.clone(), token })
    }

    /// The empty entry drops the user's helpers for this host: `store` would save the token as plain text.
    pub(super) fn git_options(&self) -> [String; 4] {
        let key = format!("credential.{}://{}.helper", self.server.scheme(), http::authority(&self.server));
        let socket = text::shell_quoted(&self.folder.path().join(SOCKET).to_string_lossy());
        ["-c".into(), format!("{key}="), "-c".into(), format!("{key}=cache --socket={socket}")]
    }

    pub(super) async fn serve(&self) -> Infallible {
        while let Ok((stream, _)) = self.listener.accept().await {
            // A failed exchange shows as git's own authentication error.
            let _ = tokio::time::timeout(Duration::from_secs(5), self.answer(stream)).await;
        }
        std::future::pending().await
    }

    async fn answer(&self, mut stream: UnixStream) -> std::io::Result<()> {
        let mut request = String::new();
        (&mut stream).take(64 << 10).read_to_string(&mut request).await?;
        if is_for(&self.server, &request) {
            let answer = format!("username=x-access-token\npassword={}\n", self.token.expose_secret());
            stream.write_all(answer.as_bytes()).await?;
        }
        Ok(())
    }
}

fn is_for(server: &Url, request: &str) -> bool {
    let only = |key: &str, value: &str| request.lines().filter_map(|line| line.strip_prefix(key)).eq([value]);
    only("action=", "get") && only("protocol=", server.scheme()) && only("host=", &http::authority(server))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_host_gets_the_token() {
        let github = Url::parse("https://github.com").unwrap();
        assert!(is_for(&github, "action=get\ntimeout=900\nprotocol=https\nhost=github.com\n"));
        for request in [
            "action=store\nprotocol=https\nhost=github.com\n",
            "action=get\nprotocol=http\nhost=github.com\n",
            "action=get\nprotocol=https\nhost=github.com:8443\n",
            "action=get\nprotocol=https\nhost=github.com.example\n",
            "action=get\nprotocol=https\nhost=github.com\nhost=example.com\n",
        ] {
            assert!(!is_for(&github, request), "{request}");
        }
    }
}
