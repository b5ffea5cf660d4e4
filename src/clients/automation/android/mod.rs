//! The phone's own screen: uiautomator reads it, and `input` touches it.

mod bridge;
pub(crate) mod dump;
mod indicators;
mod input;
#[cfg(test)]
mod rule_tests;
#[cfg(test)]
mod tests;

use super::action::ScreenAction;
use super::report::DeviceInfo;
use super::screen::{Indicator, Screen};
use super::{Surface, words};
use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::process::Launcher;
use crate::types::event::Output;
use bridge::{Bridge, ShellOutput};
use tokio::sync::OnceCell;

const DUMP_FILE: &str = "/data/local/tmp/thumb-screen.xml";
/// Filtered on the device, since the whole is too long to get through rish.
const FOCUS: &str = "dumpsys window | grep -e 'POLICY STATE' -e mCurrentFocus= -e mFocusedApp=";

pub(crate) struct Phone<'a> {
    launcher: Launcher<'a>,
    bridge: OnceCell<Bridge<'a>>,
}

impl<'a> Phone<'a> {
    pub(crate) fn new(launcher: Launcher<'a>) -> Self {
        Self { launcher, bridge: OnceCell::new() }
    }

    async fn bridge(&self) -> Result<&Bridge<'a>> {
        self.bridge.get_or_try_init(|| Bridge::find(self.launcher)).await
    }

    /// The device's name, once a command has run on it.
    pub(crate) async fn check_connection(&self) -> Result<String> {
        self.run(&format!("rm -f {DUMP_FILE}")).await?;
        Ok(self.bridge().await?.name().to_owned())
    }

    async fn run(&self, command: &str) -> Result<String> {
        let output = self.bridge().await?.shell(command).await?;
        let said = text::clean(&output.text());
        if output.status != 0 {
            let program = command.split(' ').next().unwrap_or_default();
            let cause = text::headline(said.trim().lines().last().unwrap_or_default(), 200);
            let message = format!("`{program}` failed on the device, with status {}. {cause}", output.status);
            return Err(Error::failed(message));
        }
        Ok(said)
    }

    async fn dump(&self) -> Result<Screen> {
        // A dump that fails exits with 0 and leaves the last one in place.
        self.run(&format!("rm -f {DUMP_FILE}")).await?;
        let said = self.run(&format!("uiautomator dump {DUMP_FILE}")).await?;
        if let Some(complaint) = said.lines().find(|line| line.starts_with("ERROR")) {
            return Err(Error::failed(text::headline(complaint, 200))
                .hint("The screen may be off, or never still. Wait and observe again, or diagnose."));
        }
        let decode = |bytes: Vec<u8>| match bytes.len() {
            ..=dump::MAX_DUMP_BYTES => dump::parse(&String::from_utf8_lossy(&bytes)),
            _ => Err(Error::failed("The dump is too large.")),
        };
        self.bridge().await?.read(&format!("cat {DUMP_FILE}"), decode).await
    }

    /// The focused window and the top activity, on a device that tells.
    async fn focus(&self) -> [Option<String>; 2] {
        let windows = self.run(FOCUS).await.unwrap_or_default();
        // Once an app has frozen, the state of that moment comes first, focus and all.
        let windows = windows.rsplit("POLICY STATE").next().unwrap_or_default();
        ["mCurrentFocus=", "mFocusedApp="].map(|key| {
            let mut values = windows
                .lines()
                .filter_map(|line| line.split_once(key)?.1.split_once(" u")?.1.split_once(' '));
            let (_user, name) = values.next()?;
            let name = name.split('}').next()?;
            Some(name.split(' ').find(|word| word.contains('/')).unwrap_or(name).to_owned())
        })
    }
}

fn package_of(component: &str) -> Option<String> {
    component.split_once('/').map(|(package, _)| package.to_owned())
}

/// Whether this is the output of a call that reached the phone's screen.
pub(crate) fn was_used(output: &Output) -> bool {
    output.drive.as_ref().is_some_and(|state| state.get(Phone::TOOL).is_some())
}

impl Surface for Phone<'_> {
    const TOOL: &'static str = "screen";
    const HAND_OVER: &'static str = "Hand it to the user with coach.";
    const HAND_OVER_ACTIONS: &'static [&'static str] = &["coach", "handover"];
    const WAIT: &'static str = "Wait, or diagnose.";
    const SOURCE_FILE: &'static str = "ui.xml";
    const PICTURE_SIDE: u32 = 800;

    fn check(action: &ScreenAction) -> Result<()> {
        input::check(action)
    }

    async fn look(&self) -> Result<Screen> {
        let mut screen = self.dump().await.map_err(|error| Error {
            message: format!("The screen capture failed: {}", error.message),
            ..error
        })?;
        // Input goes to the window that has the focus, which need not be the one that was dumped.
        if let [Some(focus), _] = self.focus().await {
            if ["NotificationShade", "StatusBar"].contains(&focus.as_str()) {
                screen.indicators.push(Indicator::System);
            }
            if words::is_termux(&focus) {
                screen.indicators.push(Indicator::Terminal);
            }
            screen.app = screen.app.or_else(|| package_of(&focus));
        }
        Ok(screen.without_private_text())
    }

    async fn perform(&self, action: &ScreenAction, screen: &Screen) -> Result<String> {
        let commands = input::commands(action, screen)?;
        if let ScreenAction::Type { field: Some(number), .. } = *action
            && !screen.has_focus_on(number)
        {
            self.run(&input::tap(screen, number)?).await?;
            if !input::may_type(number, screen, &self.look().await?) {
                let cause =
                    "Nothing was typed: tapping the field led elsewhere, or did not give it the focus.";
                return Err(Error::usage(cause).hint("Observe again."));
            }
        }
        for command in commands {
            match complaint(&self.bridge().await?.shell(&command).await?) {
                Some(cause) if matches!(action, ScreenAction::Open(_)) => {
                    return Err(Error::usage(format!("It did not open. {cause}"))
                        .hint("Check its name, and that it is installed. An activity must be exported."));
                }
                Some(cause) => {
                    return Err(Error::failed(format!("The device refused the input. {cause}")).hint(
                        "Some phones need a switch in Developer options to let debugging send input.",
                    ));
                }
                None => {}
            }
        }
        Ok(String::new())
    }

    async fn picture(&self) -> Result<Vec<u8>> {
        let whole = |bytes: Vec<u8>| {
            // A device with two displays prints a warning first.
            match memchr::memmem::find(&bytes, b"\x89PNG") {
                Some(start) if bytes.ends_with(b"IEND\xaeB`\x82") => Ok(bytes[start..].to_vec()),
                _ => Err(Error::failed("screencap sent no whole picture.")),
            }
        };
        self.bridge().await?.read("screencap -p", whole).await
    }

    async fn device(&self) -> DeviceInfo {
        let Ok(bridge) = self.bridge().await else {
            let requested_device = var("ANDROID_SERIAL");
            return DeviceInfo { requested_device, connected: Some(false), ..DeviceInfo::default() };
        };
        let log = bridge.shell("logcat -b crash -d -t 60").await;
        let mut device =
            DeviceInfo { requested_device: Some(bridge.name().to_owned()), ..DeviceInfo::default() };
        device.connected = Some(log.is_ok());
        if let Ok(log) = log {
            let [focus, activity] = self.focus().await;
            device.top_activity = activity.or_else(|| focus.clone().filter(|name| name.contains('/')));
            device.foreground_package = device.top_activity.as_deref().and_then(package_of);
            device.current_focus = focus;
            if log.status == 0 {
                device.crash_log_tail = text::clip(&text::clean(&log.text()), 16_000);
            }
        }
        device
    }
}

/// Why input, am or monkey failed. Some versions say so in words alone, and exit with 0.
fn complaint(output: &ShellOutput) -> Option<String> {
    let said = text::clean(&output.text());
    let causes = || said.lines().filter(|line| is_error_line(line));
    // These only announce the line that has the cause.
    let is_heading = |line: &str| ["Error type", "Exception occurred"].iter().any(|it| line.starts_with(it));
    match causes().find(|line| !is_heading(line)).or_else(|| causes().next()) {
        Some(cause) => Some(text::headline(cause, 200)),
        None if output.status == 0 => None,
        None => {
            let last = text::headline(said.trim().lines().last().unwrap_or_default(), 200);
            Some(format!("The status was {}. {last}", output.status))
        }
    }
}

/// am and monkey also echo what they were asked to open, which may hold any word.
fn is_error_line(line: &str) -> bool {
    let is_echo = ["Starting:", "args:", "arg:", "bash arg:", "data="]
        .iter()
        .any(|start| line.trim_start().starts_with(start));
    !is_echo && (line.starts_with("Error") || line.contains("aborted") || line.contains("Exception"))
}
