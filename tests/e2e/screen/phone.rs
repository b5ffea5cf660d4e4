//! `adb` and `rish` for a phone that runs the notes app, with the faults of the real ones.

use super::app::{App, Cover, PACKAGE, Page};
use crate::support::World;
use std::io::{Read, Write};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, LazyLock, Mutex};

const SERIAL: &str = "127.0.0.1:37001";

pub(super) type Shared = Arc<Mutex<Phone>>;

#[derive(Default)]
pub(super) struct Phone {
    pub(super) app: App,
    /// What `adb devices` says of it, if not `device`.
    pub(super) trouble: Option<&'static str>,
    /// How many of the next dumps fail, of the next inputs are cut off, and of the next files rish damages.
    pub(super) failing_dumps: u32,
    pub(super) failing_inputs: u32,
    pub(super) cut_answers: u32,
    pub(super) lacks_extras: bool,
    /// As on a phone whose maker keeps input from the shell user.
    pub(super) forbids_input: bool,
    /// The window that had the focus when an app last froze.
    pub(super) focus_at_freeze: Option<&'static str>,
    /// What comes over the page after the next input.
    pub(super) next_cover: Option<Cover>,
    pub(super) commands: Vec<String>,
    /// Each input, with what was on the screen when it came.
    pub(super) inputs: Vec<(String, Page, Option<Cover>)>,
    pub(super) was_last_tap_dead: bool,
    file: Option<String>,
}

fn relay() -> &'static str {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/relay");
        let partial = format!("{program}.{}", std::process::id());
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/screen/relay.c");
        let built =
            std::process::Command::new("cc").args(["-Wall", "-Werror", source, "-o", &partial]).status();
        assert!(built.unwrap().success());
        std::fs::rename(partial, program).unwrap();
        program.to_owned()
    });
    &BUILT
}

/// Puts `program`, adb or rish, on the world's PATH, and turns the screen tool on.
pub(super) fn connect(world: &mut World, phone: &Shared, program: &str) {
    let (socket, phone) = (world.root.join("phone"), phone.clone());
    let listener = UnixListener::bind(&socket).unwrap();
    world.set("PHONE", socket.display());
    world.sh(&format!("mkdir -p ../bin; ln -s {} ../bin/{program}", relay()));
    world.configure("screen.enabled = true");
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = String::new();
            stream.read_to_string(&mut request).unwrap();
            let arguments: Vec<&str> = request.split_terminator('\0').skip(1).collect();
            let (status, output) = phone.lock().unwrap().answer(&arguments);
            let _ = stream.write_all(&[&[status], &output[..]].concat());
        }
    });
}

/// As `sh` splits it. Anything that `sh` would expand fails the test.
fn words(command: &str) -> Vec<String> {
    let (mut words, mut is_quoted, mut chars) = (vec![String::new()], false, command.chars());
    while let Some(c) = chars.next() {
        match c {
            '\'' => is_quoted = !is_quoted,
            ' ' if !is_quoted => words.push(String::new()),
            '\\' if !is_quoted => words.last_mut().unwrap().extend(chars.next()),
            _ => {
                assert!(
                    is_quoted || c.is_ascii_alphanumeric() || "-_./>=".contains(c),
                    "unquoted {c} in {command}"
                );
                words.last_mut().unwrap().push(c);
            }
        }
    }
    assert!(!is_quoted, "{command}");
    words
}

fn uses_up(count: &mut u32) -> bool {
    std::mem::replace(count, count.saturating_sub(1)) > 0
}

impl Phone {
    pub(super) fn sent(&self) -> Vec<&str> {
        self.inputs.iter().map(|(command, ..)| command.as_str()).collect()
    }

    fn answer(&mut self, arguments: &[&str]) -> (u8, Vec<u8>) {
        match (arguments, self.trouble) {
            (["devices"], Some("")) => (0, "List of devices attached\n\n".into()),
            (["devices"], Some("no server")) => {
                (1, "* failed to start daemon\nadb: cannot connect to daemon\n".into())
            }
            (["devices"], state) => {
                (0, format!("List of devices attached\n{SERIAL}\t{}\n\n", state.unwrap_or("device")).into())
            }
            (["-s", _, "exec-out", _], Some(_)) => (255, "error: device offline\n".into()),
            (["-s", ..], Some(_)) => (1, "adb: device offline\n".into()),
            (["-s", SERIAL, "shell", script], _) => {
                if script.contains("; input ") && uses_up(&mut self.failing_inputs) {
                    return (255, Vec::new());
                }
                self.script(script)
            }
            (["-s", SERIAL, "exec-out", script], _) => (0, self.script(script).1),
            (["-c", _], Some(_)) => (1, "Server is not running\n".into()),
            (["-c", script], _) => {
                let mut answer = self.script(script).1;
                // One of rish's two readers takes a part from the middle, and delivers it late or never.
                if script.contains("; cat ") && !script.contains(" > ") && uses_up(&mut self.cut_answers) {
                    let nodes: Vec<usize> = memchr::memmem::find_iter(&answer, b"<node").collect();
                    if let [.., first, second, third] = nodes[..] {
                        let late: Vec<u8> = answer.drain(second..third).collect();
                        answer.splice(first..first, late.into_iter().filter(|_| self.cut_answers == 0));
                    }
                }
                (0, [b"Entering shell...\n", &answer[..]].concat())
            }
            _ => panic!("{arguments:?}"),
        }
    }

    /// The few compound commands that it knows, each as `sh` would run it.
    fn script(&mut self, script: &str) -> (u8, Vec<u8>) {
        let within = |start, end| script.strip_prefix(start)?.strip_suffix(end);
        if let Some(inner) =
            within("umask 077; copy=/data/local/tmp/thumb-$$; ", " | tee $copy; sha1sum <$copy; rm -f $copy")
        {
            let output = self.script(inner).1;
            let digest = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &output);
            let checksum: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            (0, [output, format!("{checksum}  -\n").into()].concat())
        } else if let Some(inner) = within("{ umask 077; ", "; echo rc=$?; } 2>&1") {
            let (status, output) = self.script(inner);
            (0, [output, format!("rc={status}\n").into()].concat())
        } else if let Some(options) = script.strip_prefix("dumpsys window | grep ") {
            let wanted: Vec<String> = words(options).into_iter().filter(|word| word != "-e").collect();
            let all = String::from_utf8(self.shell("dumpsys window").1).unwrap();
            let found: String =
                all.split_inclusive('\n').filter(|line| wanted.iter().any(|it| line.contains(it))).collect();
            (found.is_empty().into(), found.into())
        } else {
            self.shell(script)
        }
    }

    fn windows(&self) -> String {
        let focus = |name: &str| format!("  mCurrentFocus=Window{{1a2b u0 {name}}}\n");
        format!(
            "WINDOW MANAGER LAST ANR (dumpsys window lastanr)\n{}\nWINDOW MANAGER POLICY STATE (dumpsys window policy)\n\n\
             WINDOW MANAGER DISPLAY CONTENTS (dumpsys window displays)\n{}",
            self.focus_at_freeze.map_or("  <no ANR has occurred since boot>\n".into(), focus),
            focus(&format!("{}/.Main", self.app.package()))
        )
    }

    fn shell(&mut self, command: &str) -> (u8, Vec<u8>) {
        self.commands.push(command.to_owned());
        let words = words(command);
        let said = |status, text: &str| (status, text.into());
        let thrown = |verb: &str, cause: &str| {
            let trace = format!(
                "java.lang.SecurityException: {cause}\n\tat android.os.Binder.execTransact(Binder.java)"
            );
            said(255, &format!("\nException occurred while executing '{verb}':\n{trace}\n"))
        };
        let echo: String = words[1..].iter().map(|word| format!("  bash arg: {word}\n")).collect();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["rm", "-f", path] => {
                self.file.take_if(|_| path.ends_with(".xml"));
                said(0, "")
            }
            // The last dump stays where it is.
            ["uiautomator", "dump", _] if uses_up(&mut self.failing_dumps) => {
                said(0, "ERROR: could not get idle state.\n")
            }
            ["uiautomator", "dump", path] => {
                if let Some(Cover::Spinner(left)) = self.app.cover {
                    self.app.cover = left.checked_sub(1).map(Cover::Spinner);
                }
                self.file = Some(self.app.dump());
                said(0, &format!("UI hierchary dumped to: {path}\n"))
            }
            ["cat", _] => self.file.as_deref().map_or(said(1, "cat: No such file\n"), |file| said(0, file)),
            ["cat", _, ">", _] => said(1, "sh: can't create: Permission denied\n"),
            ["dumpsys" | "logcat" | "screencap", ..] if self.lacks_extras => {
                said(127, "sh: inaccessible or not found\n")
            }
            ["dumpsys", "window"] => said(0, &self.windows()),
            ["logcat", ..] if self.app.cover == Some(Cover::Crash) => {
                said(0, "E AndroidRuntime: NullPointerException at Editor.kt:12\n")
            }
            ["logcat", ..] => said(0, ""),
            ["screencap", "-p"] => (0, picture().to_vec()),
            ["monkey", "-p", name, ..] if name != PACKAGE => {
                said(252, &format!("{echo}** No activities found to run, monkey aborted.\n"))
            }
            ["monkey", ..] if !command.contains(" --pct-syskeys 0 ") => {
                said(251, &format!("{echo}** SYS_KEYS has no physical keys but with factor 2.0%.\n"))
            }
            ["am", "start", "-n", name] if name.ends_with(".Private") => {
                thrown("start", "Permission Denial: starting Intent not exported from uid 10123")
            }
            // Newer versions exit with 1 here.
            ["am", "start", "-n", name] => said(
                0,
                &format!(
                    "Starting: Intent {{ cmp={name} }}\nError type 3\nError: Activity class {{{name}}} does not exist.\n"
                ),
            ),
            ["input", verb, ..] if self.forbids_input => {
                thrown(verb, "Injecting input events requires the INJECT_EVENTS permission")
            }
            ref input => {
                self.inputs.push((command.to_owned(), self.app.page, self.app.cover));
                self.input(input);
                self.app.cover = self.next_cover.take().or(self.app.cover);
                said(0, "")
            }
        }
    }

    fn input(&mut self, words: &[&str]) {
        match *words {
            ["input", "tap", x, y] => {
                self.was_last_tap_dead = !self.app.tap(x.parse().unwrap(), y.parse().unwrap())
            }
            ["input", "text", text] => {
                assert!(text.is_ascii(), "`input text` throws on {text}");
                self.app.typed += &text.replace("%s", " ");
                self.was_last_tap_dead = false;
            }
            ["input", "keyevent", "KEYCODE_BACK"] => (self.app.cover, self.app.page) = (None, Page::List),
            ["input", "swipe", _, _, _, _, _] | ["input", "keyevent", "KEYCODE_ENTER"] => {}
            ["monkey", "-p", PACKAGE, "-c", "android.intent.category.LAUNCHER", .., "1"] => {
                self.app.page = Page::List
            }
            _ => panic!("{words:?}"),
        }
    }
}

fn picture() -> &'static [u8] {
    static PNG: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut png = std::io::Cursor::new(Vec::new());
        image::GrayImage::new(1200, 2400).write_to(&mut png, image::ImageFormat::Png).unwrap();
        png.into_inner()
    });
    &PNG
}
