//! A scratch home, a repo and its remote, and a thumb that can reach nothing else.

use super::{Hub, KEY, Model, Screen, TOKEN, Turn};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

pub(crate) struct World {
    _scratch: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) repo: PathBuf,
    pub(crate) hub: Hub,
    pub(crate) model: Model,
    pub(crate) env: BTreeMap<&'static str, String>,
    /// A program and its arguments, under which thumb runs.
    pub(crate) wrapper: Vec<String>,
    pub(crate) binary: String,
}

pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    pub(crate) fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// The last line of stdout.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap()).unwrap()
    }
}

pub(crate) fn shim() -> String {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let (source, library) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/support/shim.c"),
            concat!(env!("CARGO_TARGET_TMPDIR"), "/shim.so"),
        );
        let partial = format!("{library}.{}", std::process::id());
        assert!(
            Command::new("cc")
                .args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-o", &partial, "-ldl"])
                .status()
                .unwrap()
                .success()
        );
        std::fs::rename(partial, library).unwrap();
        library.to_owned()
    });
    BUILT.clone()
}

/// Every session that a test leaves must export, and pass `replay`.
impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        // With no settings, since some tests end with broken ones.
        let script = r#"export HOME=$PWD/no-home XDG_CONFIG_HOME=$PWD/no-home XDG_DATA_HOME=${1%/thumb/thumb.db}
            $THUMB export "$SESSION" > export.jsonl; $THUMB replay export.jsonl"#;
        let found =
            Command::new("find").arg(&self.root).args(["-path", "*/thumb/thumb.db"]).output().unwrap();
        for database in String::from_utf8(found.stdout).unwrap().lines() {
            for session in sessions_in(database) {
                let mut replay = Command::new("sh");
                replay.env_clear().envs(termux_env()).env("PATH", std::env::var("PATH").unwrap()).env(
                    "THUMB",
                    format!("{} {}", std::env::var("THUMB_TEST_EMULATOR").unwrap_or_default(), binary()),
                );
                replay.env("SESSION", &session).current_dir(&self.root).args(["-ec", script, "sh", database]);
                let ran = Ran::from(replay.output().unwrap());
                let export = || std::fs::read_to_string(self.root.join("export.jsonl")).unwrap_or_default();
                assert_eq!(ran.code, Some(0), "replaying {session}: {}\n{:.20000}", ran.all(), export());
            }
        }
    }
}

/// What programs need of the environment where the tests themselves run in Termux.
pub(super) fn termux_env() -> impl Iterator<Item = (&'static str, String)> {
    ["ANDROID_DATA", "ANDROID_ROOT", "LD_PRELOAD", "PREFIX", "TMPDIR", "TZ"]
        .into_iter()
        .filter(|_| cfg!(target_os = "android"))
        .filter_map(|name| Some((name, std::env::var(name).ok()?)))
}

fn binary() -> String {
    std::env::var("THUMB_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_thumb").into())
}

fn sessions_in(database: &str) -> Vec<String> {
    let database = rusqlite::Connection::open(database).unwrap();
    let mut query = database.prepare("SELECT DISTINCT session FROM events").unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

impl World {
    /// `owner/name` has three commits, and `repo` is a clone of it.
    pub(crate) fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self::with_model(Model::scripted(turns))
    }

    pub(crate) fn with_model(model: Model) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let (repo, hub) = (root.join("notes"), Hub::start(root.join("hub")));
        let mut env = BTreeMap::from([
            ("HOME", format!("{}/home", root.display())),
            ("PATH", format!("{}/bin:{}", root.display(), std::env::var("PATH").unwrap())),
            ("THUMB_GITHUB_URL", hub.url.clone()),
            ("THUMB_GITHUB_API", format!("{}/api", hub.url)),
        ]);
        let fixed = [
            ("ANTHROPIC_API_KEY", KEY),
            ("OPENAI_API_KEY", KEY),
            ("GITHUB_TOKEN", TOKEN),
            ("TERM", "xterm-256color"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        env.extend(fixed.map(|(name, value)| (name, value.to_owned())));
        env.extend(termux_env());
        std::fs::create_dir(&repo).unwrap();
        // These point the tests at an installed thumb, or one for another processor.
        let binary = binary();
        let wrapper =
            std::env::var("THUMB_TEST_EMULATOR").into_iter().filter(|name| !name.is_empty()).collect();
        let world = Self { _scratch: scratch, root, repo, hub, model, env, wrapper, binary };
        world.put(
            "../home/.gitconfig",
            "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
        );
        world.configure("");
        world.sh(&format!(
            "git init -q && for name in README.md a.txt app.rs; do echo \"first $name\" > $name; git add .; git commit -qm \"Add $name\"; done
             git clone -q --bare . ../hub/owner/name.git && git remote add origin ../hub/owner/name.git && git fetch -q
             git branch -qu origin/main && git remote set-url origin {}/owner/name.git",
            world.hub.url
        ));
        world
    }

    pub(crate) fn configure(&self, more: &str) {
        self.put("../home/.config/thumb/config.toml", format!("base_url = \"{}\"\n{more}", self.model.url));
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl ToString) {
        self.env.insert(name, value.to_string());
    }

    pub(crate) fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = path.strip_prefix("../").map_or(self.repo.join(path), |outside| self.root.join(outside));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub(crate) fn put_script(&self, path: &str, body: &str) {
        self.put(path, format!("#!/bin/sh\n{body}\n"));
        self.sh(&format!("chmod +x {path}"));
    }

    #[track_caller]
    pub(crate) fn text(&self, path: &str) -> String {
        std::fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub(crate) fn exists(&self, path: &str) -> bool {
        self.repo.join(path).exists()
    }

    #[track_caller]
    pub(crate) fn await_file(&self, path: &str) -> String {
        assert!(super::holds_soon(|| self.exists(path) && self.text(path).ends_with('\n')), "no {path}");
        self.text(path)
    }

    /// The first column of each row.
    pub(crate) fn query(&self, sql: &str) -> Vec<String> {
        let database = rusqlite::Connection::open(self.database()).unwrap();
        let mut statement = database.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.root.join("home/.local/share/thumb/thumb.db")
    }

    fn program(&self, program: &str, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(folder).stdin(Stdio::null());
        command
    }

    /// `$THUMB` is the binary.
    pub(crate) fn try_sh(&self, script: &str) -> Ran {
        self.program("sh", &self.repo)
            .env("THUMB", &self.binary)
            .args(["-ec", script])
            .output()
            .unwrap()
            .into()
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        self.try_sh(script).exits(0).stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub(crate) fn remote(&self, git_args: &str) -> String {
        self.sh(&format!("git -C {}/hub/owner/name.git {git_args}", self.root.display()))
    }

    /// Runs `script` in a teammate's clone, then commits and pushes it.
    pub(crate) fn teammate(&self, script: &str) {
        self.sh(&format!("cd ..; rm -rf mate; git clone -q hub/owner/name.git mate; cd mate; {script}; git add .; git commit -qm Theirs; git push -q origin HEAD"));
    }

    pub(super) fn argv(&self, args: &[&str]) -> Vec<String> {
        self.wrapper
            .iter()
            .map(String::as_str)
            .chain([self.binary.as_str()])
            .chain(args.iter().copied())
            .map(Into::into)
            .collect()
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Child {
        let argv = self.argv(args);
        self.program(&argv[0], &self.repo)
            .args(&argv[1..])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub(crate) fn thumb(&self, args: &[&str]) -> Ran {
        self.spawn(args).wait_with_output().unwrap().into()
    }

    /// One run in auto mode, which must end as done. Returns the tool results that the model saw.
    #[track_caller]
    pub(crate) fn auto(&self) -> Vec<String> {
        self.thumb(&["run", "go", "--mode", "auto", "--max-failures", "99"]).exits(0);
        self.model.results()
    }

    /// The id of the first item that a listing prints.
    #[track_caller]
    pub(crate) fn first_id(&self, listing: &str) -> String {
        self.thumb(&[listing, "--json"]).exits(0).json()[0]["id"].as_str().unwrap().to_owned()
    }

    pub(crate) fn ui(&self, args: &[&str]) -> Screen {
        Screen::start(self, args, 45, 24)
    }
}
