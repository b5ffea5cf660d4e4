//! From a typed prompt to a pushed commit.

use crate::support::*;

pub(crate) const TASK: &str = "summarize the last three commits in CHANGELOG.md and push the result";
pub(crate) const CHANGELOG: &str = "# Changes\n- Add app.rs\n- Add a.txt\n- Add README.md\n";

/// Works from what it has been told, as a model would, so it can take over after any interruption.
pub(crate) fn changelog_model() -> Model {
    Model::on_port(0, |request| {
        let results = Model::results_in(request).join("\n");
        let saw = |signs: &[&str]| signs.iter().any(|sign| results.contains(sign));
        let subjects = results
            .lines()
            .filter(|line| line.contains("(Tester, "))
            .map(|line| format!("- {}\n", &line[8..line.find(" (").unwrap()]));
        match () {
            () if !saw(&["(Tester, "]) => call("git", json!({"action": "log", "limit": 3})),
            () if !saw(&["Created CHANGELOG.md", "holds the change"]) => {
                write("CHANGELOG.md", &format!("# Changes\n{}", subjects.collect::<String>()))
            }
            () if !saw(&["Committed "]) => git("commit"),
            () if !saw(&["Pushed 1 commit", "the push arrived", "Nothing to push"]) => git("push"),
            () => say("The changelog is **pushed**."),
        }
    })
}

#[track_caller]
pub(crate) fn assert_shipped(world: &World) {
    assert_eq!(world.remote("show main:CHANGELOG.md"), CHANGELOG.trim_end());
    assert_eq!(world.remote("log --format=%s -2 main"), "Agent's commit\nAdd app.rs");
}

fn through_the_ui(world: &World, provider: &str) {
    let mut ui = world.ui(&["owner/name", "--provider", provider, "--base-url", &world.model.url]);
    ui.see("name main").say(TASK);
    ui.see("Commit 1 file to main").see("+ - Add README.md").tap("Approve");
    ui.see("Push 1 commit to origin/main").see("Agent's commit");
    lacks(world.remote("ls-tree main"), "CHANGELOG.md");
    ui.tap("Approve").see("The changelog is pushed.").say("quit");
    assert_eq!(ui.exit_code(), 0);
    has(String::from_utf8_lossy(&ui.raw), "Cloning");
    assert_shipped(world);
}

#[test]
fn a_prompt_and_two_taps_in_each_wire_format() {
    for (provider, wire) in [("anthropic", "anthropic"), ("openai", "openai"), ("openai", "responses")] {
        let world = World::with_model(changelog_model());
        world.configure(&format!("[providers.{provider}]\nwire = \"{wire}\""));
        through_the_ui(&world, provider);
    }
}

#[test]
fn run_ships_with_every_hosted_provider() {
    for provider in ["anthropic", "openai", "openrouter", "gemini", "deepseek", "groq", "mistral", "mine"] {
        let world = World::with_model(changelog_model());
        world.configure("[providers.mine]\nwire = \"anthropic\"\nmodel = \"m\"\n");
        let url = format!("{}/v1/", world.model.url);
        let flags = ["--provider", provider, "--base-url", &url, "--api-key-env", "OPENAI_API_KEY"];
        let result =
            world.thumb(&[&["run", TASK, "--mode", "auto", "--json"], &flags[..]].concat()).exits(0).json();
        assert_eq!(
            result,
            json!({"type": "result", "status": "done", "text": "The changelog is **pushed**.", "session": world.first_id("sessions"), "bytes_sent": world.model.bytes_received()})
        );
        assert_shipped(&world);
    }
}

#[test]
fn each_approval_is_taken_up_by_a_new_process() {
    let world = World::with_model(changelog_model());
    let waiting =
        world.thumb(&["run", TASK, "--provider", "openai", "--base-url", &world.model.url]).exits(3);
    has(&waiting.stderr, "+- Add app.rs");
    let commit = world.first_id("inbox");
    has(world.thumb(&["run", "yes", "--continue"]).exits(3).stderr, &format!("thumb approve {commit}"));
    world.thumb(&["approve", &commit]).exits(3);
    has(world.thumb(&["approve", &commit]).exits(1).stderr, "No call");
    world.ui(&["--continue"]).see("Push 1 commit").say("Yes.").see("is pushed");
    assert_shipped(&world);
}

#[test]
fn under_proot_no_object_becomes_a_symlink() {
    if !works("proot true") {
        return;
    }
    let mut world = World::with_model(changelog_model());
    let shimmed = format!("LD_PRELOAD={} SHIM=link2symlink SHIM_DIR={}", shim(), world.root.display());
    // The imitation must bite: plain git does leave symlinks under it.
    has(
        world.sh(&format!("echo x | {shimmed} git hash-object -w --stdin; find .git -type l")),
        ".git/objects/",
    );
    world.wrapper = format!("proot env {shimmed}").split(' ').map(Into::into).collect();
    through_the_ui(&world, "anthropic");
    assert_eq!(
        world.sh(
            "cd ../home/repos/owner/name; git fsck --strict --no-dangling; find .git -type l; git status -s"
        ),
        ""
    );
}

#[test]
fn under_proot_with_no_tmp_and_no_bash() {
    if !works("proot true") {
        return;
    }
    let mut world = World::with_model(changelog_model());
    world.sh("mkdir -p ../guest/bin ../guest/data ../guest/usr/bin
              for name in sh env git; do cp -L $(command -v $name) ../guest/bin; done");
    // Debian's proot does not translate statx, which would therefore see the real root. Termux's does.
    world.put("../statx.c", "#include <errno.h>\nint statx(void) { errno = ENOSYS; return -1; }");
    world.sh("cc -shared -fPIC ../statx.c -o ../statx.so");
    let root = world.root.display();
    let mut wrapper =
        format!("proot -r {root}/guest -w /data/notes -b {root}:/data -b {}:/bin/thumb", world.binary);
    let git_helpers = world.sh("git --exec-path");
    for shared in ["/dev", "/proc", "/etc", "/lib", "/lib64", "/usr/lib", &git_helpers] {
        if std::path::Path::new(shared).exists() {
            wrapper += &format!(" -b {shared}:{shared}!");
        }
    }
    wrapper +=
        &format!(" /bin/env LD_PRELOAD=/data/statx.so HOME=/data/home PATH=/bin GIT_EXEC_PATH={git_helpers}");
    (world.wrapper, world.binary) = (wrapper.split(' ').map(Into::into).collect(), "/bin/thumb".into());

    let look = "!for path in /tmp /var/tmp /bin/bash /usr/bin/bash /bin/sh; do test ! -e $path || echo has $path.; done";
    let seen = world.thumb(&["run", look, "--json"]).exits(0).json();
    let found: Vec<_> =
        seen["text"].as_str().unwrap().lines().filter(|line| line.starts_with("has ")).collect();
    assert_eq!(found, ["has /bin/sh."]);
    through_the_ui(&world, "anthropic");
}

#[test]
fn every_theme_and_keymap_is_built_in() {
    let world = World::new([]);
    let mut looks = std::collections::HashSet::new();
    for (theme, keymap, previous) in [
        ("dark", "touch", "\x1b[A"),
        ("light", "vim", "\x10"),
        ("high-contrast", "emacs", "\x10"),
        ("terminal", "touch", "\x1b[A"),
    ] {
        world.configure(&format!("theme = \"{theme}\"\nkeymap = \"{keymap}\""));
        let mut ui = world.ui(&[]);
        ui.see("notes main");
        looks.insert(ui.parser.screen().contents_formatted());
        ui.say(&format!("!echo {theme}")).see("✓ $ echo").keys(previous).keys(" again");
        ui.see(&format!("!echo {theme} again")).keys("\x15").lose("again").say("quit");
        assert_eq!(ui.exit_code(), 0);
    }
    assert_eq!(looks.len(), 4);
}

/// Without this, the other tests under proot fail only now and then. `src/base/heap.rs` says why.
#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn under_proot_the_heap_need_not_grow() {
    let world = World::new([]);
    let ui = world.ui(&[]);
    let heap = world.sh(&format!("grep -m1 -F '[heap]' /proc/{}/maps | cut -d' ' -f1", ui.pid()));
    let [start, end] =
        [0, 1].map(|part| u64::from_str_radix(heap.split('-').nth(part).unwrap(), 16).unwrap());
    assert!(end - start > 16 << 20, "{heap}");
}
