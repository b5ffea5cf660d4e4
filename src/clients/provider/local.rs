//! An on-device model: a `llama-server` that thumb starts on loopback and ends with itself.

use super::catalogue::Catalogue;
use super::{Client, Endpoint};
use crate::base::dirs::{Dirs, absolute_var};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, secrets};
use crate::system::config::Config;
use crate::system::process::{self, Capture, Group, Launcher, Spawned};
use crate::types::effort::Effort;
use crate::types::settings::ModelChoice;
use secrecy::ExposeSecret;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tokio::io::AsyncReadExt;

/// Why this one: docs/providers.md.
pub(crate) const DEFAULT_MODEL: &str = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M";
const DEFAULT_CONTEXT: u64 = 16_384;
/// With no download progress and no answer for this long, the start has failed.
const START_DEADLINE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(250);

/// The running server. Dropping it ends the server.
pub(crate) struct Server {
    child: tokio::process::Child,
    _group: Group,
}

impl Server {
    /// False once Android has killed it for its memory.
    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

pub(crate) fn program() -> Result<PathBuf> {
    process::find("llama-server").ok_or_else(|| {
        Error::usage("An on-device model needs llama-server, which is not on PATH.")
            .hint("In Termux: `pkg install llama-cpp`. Elsewhere, install llama.cpp.")
    })
}

pub(crate) fn model<'a>(choice: &'a ModelChoice, config: &'a Config) -> &'a str {
    choice.model.as_deref().or(config.local.model.as_deref()).unwrap_or(DEFAULT_MODEL)
}

pub(crate) fn context(config: &Config) -> u64 {
    config.local.context.unwrap_or(DEFAULT_CONTEXT)
}

/// The flags that name `model`: a GGUF file, or `owner/repo[:quant]` on the hub.
pub(crate) fn model_flags(model: &str, dirs: &Dirs) -> Result<Vec<OsString>> {
    let path = dirs.expand(model);
    let is_hub_name = model.matches('/').count() == 1 && !model.starts_with(['/', '.', '~', '-']);
    if is_hub_name && !model.ends_with(".gguf") && !path.is_file() {
        return Ok(vec!["-hf".into(), model.into(), "--no-mmproj".into()]);
    }
    let path = std::path::absolute(&path).unwrap_or(path);
    files::open_regular(&path).map_err(|error| {
        error
            .with_kind(ErrorKind::Usage)
            .hint(format!("Name a GGUF file, or a hub model such as {DEFAULT_MODEL}."))
    })?;
    Ok(vec!["-m".into(), path.into()])
}

pub(super) fn endpoint(
    choice: &ModelChoice,
    config: &Config,
    dirs: &Dirs,
    base_url: Option<String>,
) -> Result<Endpoint> {
    let name = model(choice, config).rsplit('/').next().unwrap_or_default();
    let as_server = ModelChoice {
        provider: Some("llama-server".into()),
        model: Some(name.to_owned()),
        base_url,
        effort: choice.effort,
        ..ModelChoice::default()
    };
    let mut endpoint = Endpoint::new(&as_server, config, &Catalogue::new(dirs))?;
    endpoint.context = context(config);
    Ok(endpoint)
}

pub(crate) async fn start(
    choice: &ModelChoice,
    config: &Config,
    dirs: &Dirs,
    launcher: Launcher<'_>,
) -> Result<(Server, Client)> {
    let model = model(choice, config);
    let mut command = launcher.command(&program()?, "/".as_ref());
    let port = free_port()?.to_string();
    let context = context(config).to_string();
    // Every app on a phone shares loopback, so the server gets a key of its own.
    let key = secrets::guard(&secrets::token()?);
    command.args(model_flags(model, dirs)?).args(["--host", "127.0.0.1", "--port", &port, "--jinja"]);
    command.args(["-c", &context, "-np", "1"]).args(&config.local.args);
    // A phone writes only a few tokens a second.
    let reasoning = if choice.effort > Some(Effort::Off) { "on" } else { "off" };
    command.env("LLAMA_API_KEY", key.expose_secret()).env("LLAMA_ARG_REASONING", reasoning);

    let mut endpoint = endpoint(choice, config, dirs, Some(format!("http://127.0.0.1:{port}")))?;
    let name = endpoint.model.clone();
    endpoint.key = Some(key);
    let mut client = Client::new(endpoint, None)?;
    let Spawned { mut child, group, mut pipe } = launcher.spawn(command, false)?;
    let mut log = Capture::new(4096);
    let mut buffer = vec![0; 4096];
    let exited = {
        let mut ready = std::pin::pin!(wait_until_ready(&client, &name, dirs, launcher));
        loop {
            tokio::select! {
                biased;
                () = launcher.cancel.cancelled() => return Err(Error::cancelled()),
                Ok(length @ 1..) = pipe.read(&mut buffer) => log.push(&buffer[..length]),
                _ = child.wait() => break true,
                outcome = &mut ready => break outcome.map(|()| false)?,
            }
        }
    };
    if exited {
        let log = log.text();
        let lines: Vec<&str> = log.lines().collect();
        let last_lines = lines[lines.len().saturating_sub(6)..].join("\n");
        return Err(Error::failed(format!("llama-server ended before {name} was loaded:\n{last_lines}"))
            .hint("Check the model's name and the network. If memory ran out, use a smaller model or local.context."));
    }
    // A full pipe would block the server.
    tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
    if !client.learn_context().await? {
        return Err(Error::failed("llama-server did not report its context size.").hint("Update llama.cpp."));
    }
    Ok((Server { child, _group: group }, client))
}

async fn wait_until_ready(client: &Client, name: &str, dirs: &Dirs, launcher: Launcher<'_>) -> Result<()> {
    let mut since = Instant::now();
    let mut downloaded = partial_downloads(dirs);
    let mut is_downloading = false;
    let mut shown = String::new();
    while client.get_beside("/health").await.is_err() {
        let now_downloaded = partial_downloads(dirs);
        if now_downloaded != downloaded {
            since = Instant::now();
            is_downloading = now_downloaded > downloaded;
            downloaded = now_downloaded;
        }
        if since.elapsed() > START_DEADLINE {
            return Err(Error::failed("llama-server made no progress for ten minutes.")
                .hint("Try again: a download resumes."));
        }
        let line = if is_downloading {
            format!("Downloading, {} MB: {name}", downloaded / 1_000_000)
        } else {
            format!("Loading, {} s: {name}", since.elapsed().as_secs())
        };
        if line != shown {
            shown.clone_from(&line);
            (launcher.progress)(line);
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// llama-server prints its progress only to a terminal, so thumb watches its unfinished files grow.
fn partial_downloads(dirs: &Dirs) -> u64 {
    let cache = absolute_var("XDG_CACHE_HOME").unwrap_or_else(|| dirs.home.join(".cache"));
    let named = ["LLAMA_CACHE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"].into_iter().find_map(absolute_var);
    let hub = absolute_var("HF_HOME").unwrap_or_else(|| cache.join("huggingface")).join("hub");
    let folders = named.map_or_else(|| vec![hub, cache.join("llama.cpp")], |folder| vec![folder]);
    let entries = folders.into_iter().flat_map(|folder| {
        ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(3)).build().flatten()
    });
    let partial =
        entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "downloadInProgress"));
    partial.filter_map(|entry| entry.metadata().ok()).map(|meta| meta.len()).sum()
}

fn free_port() -> Result<u16> {
    let bound = std::net::TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    bound.map(|address| address.port()).map_err(|error| Error::cannot("find a free port", error))
}
