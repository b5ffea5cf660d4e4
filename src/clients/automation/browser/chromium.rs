//! One headless Chromium with one tab, and a profile that goes when it does.

use super::devtools::DevTools;
use super::page_state::{PageState, string};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::automation::captures;
use crate::system::process::{self, Group, Launcher, Spawned};
use serde_json::json;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::MutexGuard;
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

const FLAGS: [&str; 15] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--mute-audio",
    "--block-new-web-contents",
    // A page that comes back from this cache would not report its errors again.
    "--disable-back-forward-cache",
    // Android kills every app's children once there are 32 in all.
    "--renderer-process-limit=2",
];

pub(crate) fn program() -> Option<PathBuf> {
    ["chromium", "chromium-browser"].into_iter().find_map(process::find)
}

/// Dropping it ends every process of the browser, then deletes what they wrote.
pub(super) struct Chromium {
    pub(super) devtools: DevTools,
    /// Also the id of the tab's main frame.
    pub(super) target: String,
    group: Group,
    profile: PathBuf,
    _child: tokio::process::Child,
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.group.kill();
        if let Ok(socket) = self.profile.join("SingletonSocket").read_link() {
            let _ = std::fs::remove_file(&socket);
            let _ = std::fs::remove_file(socket.with_file_name("SingletonCookie"));
            let _ = std::fs::remove_dir(socket.with_file_name(""));
        }
        // A process that is dying can still add a file. What stays expires like any capture.
        if std::fs::remove_dir_all(&self.profile).is_err() {
            let _ = std::fs::remove_dir_all(&self.profile);
        }
    }
}

impl Chromium {
    pub(super) async fn start(dirs: &Dirs, launcher: Launcher<'_>) -> Result<Self> {
        let program = program().ok_or_else(super::missing)?;
        let profile = captures::new_folder(dirs)?;
        // It outlives the effect that starts it.
        let launcher = Launcher { receipt: None, ..launcher };
        let mut command = launcher.command(&process::shell(), &profile);
        // It takes DevTools commands on descriptor 3, and answers on 4.
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#]).arg(program).stdin(Stdio::piped());
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.display()));
        // Its crash handler and its caches go by these, whatever the profile.
        command.env("XDG_CONFIG_HOME", &profile).env("XDG_CACHE_HOME", &profile);
        // Chromium's sandbox cannot start as root, which proot always is, nor inside an Android app.
        if rustix::process::geteuid().is_root() || cfg!(target_os = "android") {
            command.arg("--no-sandbox");
        }
        command.arg("about:blank");
        let Spawned { mut child, group, mut pipe } = launcher.spawn(command, true)?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or_else(super::missing)?;
        let devtools = DevTools::connect(stdin, stdout);
        let mut chromium = Self { devtools, target: String::new(), group, profile, _child: child };
        let devtools = &mut chromium.devtools;
        if devtools.call("Fetch.enable", json!({})).await.is_err() {
            return Err(did_not_start(pipe).await);
        }
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        devtools.call("Browser.setDownloadBehavior", json!({"behavior": "deny"})).await?;
        let created = devtools.call("Target.createTarget", json!({"url": "about:blank"})).await?;
        chromium.target = string(&created["targetId"]).to_owned();
        let tab = json!({"targetId": chromium.target, "flatten": true});
        let attached = devtools.call("Target.attachToTarget", tab).await?;
        devtools.session = Some(string(&attached["sessionId"]).to_owned());
        for method in ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable", "Inspector.enable"] {
            devtools.call(method, json!({})).await?;
        }
        // The file that was just fixed must be the one that loads.
        devtools.call("Network.setCacheDisabled", json!({"cacheDisabled": true})).await?;
        devtools.call("Network.setBypassServiceWorker", json!({"bypass": true})).await?;
        let phone = json!({"width": 412, "height": 824, "deviceScaleFactor": 1, "mobile": false});
        devtools.call("Emulation.setDeviceMetricsOverride", phone).await?;
        Ok(chromium)
    }

    pub(super) fn page(&self) -> MutexGuard<'_, PageState> {
        self.devtools.page()
    }

    /// Waits, for at most `timeout`, until the page has had no request open for a moment.
    pub(super) async fn wait_for_idle(&self, timeout: Duration) {
        let quiet = async {
            let mut quiet_polls = 0;
            while quiet_polls < 4 {
                tokio::time::sleep(Duration::from_millis(50)).await;
                let page = self.page();
                let is_quiet = page.open_requests.is_empty() || page.dialog.is_some();
                quiet_polls = if is_quiet { quiet_polls + 1 } else { 0 };
            }
        };
        if tokio::time::timeout(timeout, quiet).await.is_err() {
            // A long poll should cost this wait once.
            self.page().open_requests.clear();
        }
    }
}

/// With what it printed before it ended.
async fn did_not_start(pipe: pipe::Receiver) -> Error {
    let mut output = Vec::new();
    let _ =
        tokio::time::timeout(Duration::from_millis(200), pipe.take(1 << 16).read_to_end(&mut output)).await;
    let cause = text::clip(text::clean(&String::from_utf8_lossy(&output)).trim(), 600);
    Error::failed(format!("Chromium did not start. {cause}")).hint("`url` without `action` needs no browser.")
}
