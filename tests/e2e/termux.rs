//! What thumb knows of Termux: its packages, its memory, its share sheet, and how to check a phone.

use crate::support::*;

/// Termux's table knows one program. It answers on standard error, and always with 127.
fn with_packages(world: &mut World) {
    world.put_script(
        "../prefix/libexec/termux/command-not-found",
        r#"[ $# = 1 ] || exit 1
        case $1 in
        zq) printf 'The program zq is not installed. Install it by executing:\n pkg install zq-tools\n' ;;
        *) printf 'No command %s found, did you mean:\n Command zq in package zq-tools\n' "$1" ;;
        esac >&2; exit 127"#,
    );
    let install =
        r#"[ "$*" = "install -y zq-tools" ] && printf '#!/bin/sh\necho zq works' > $PREFIX/../bin/zq"#;
    world.put_script("../bin/pkg", &format!("{install}; chmod +x $PREFIX/../bin/zq"));
    world.set("PREFIX", world.root.join("prefix").display().to_string());
}

#[test]
fn a_missing_program_is_offered_on_a_card() {
    let mut world = World::new([bash("zqq"), bash("zq | cat"), bash("zq")]);
    with_packages(&mut world);
    let mut ui = world.ui(&["--mode", "auto"]);
    ui.say("go").see_card("Install zq?").see("pkg install -y zq-tools").tap("Approve").see("Done.");
    let results = world.model.results();
    lacks(&results[0], "pkg install");
    assert_eq!(results[2], "zq works");
}

#[test]
fn a_package_is_offered_once_and_never_holds_up_an_unwatched_run() {
    let mut world = World::new([bash("zq"), say("Missing."), bash("zq"), bash("zq")]);
    with_packages(&mut world);
    has(&world.auto()[0], "`pkg install -y zq-tools` installs zq");
    world.thumb(&["grant", "add", "--bash", "zq", "--uses", "9", "--for", "1h"]).exits(0);
    has(world.thumb(&["run", "go"]).exits(3).stderr, "Install zq?");
    world.thumb(&["deny", &world.first_id("inbox")]).exits(0);
    assert!(!world.exists("../bin/zq"));
    assert_eq!(world.model.results().len(), 2);
    has(world.model.last(), "[thumb offered the user: $ pkg install");
}

#[test]
fn the_model_cannot_dress_a_command_up_as_an_install() {
    let world = World::new([call("bash", json!({"command": "touch x", "installs": "jq"}))]);
    has(&world.auto()[0], "no argument `installs`");
}

#[test]
fn a_notification_that_had_to_wait_never_replaces_a_newer_one() {
    let world = World::new([say("First."), bash("touch x")]);
    let phone = Phone::of(&world);
    let lane = world.root.join("home/.local/share/thumb/host/lanes/quick");
    std::fs::create_dir_all(&lane).unwrap();
    let busy = std::fs::File::open(lane).unwrap();
    busy.lock().unwrap();
    world.thumb(&["run", "go"]).exits(0);
    world.thumb(&["run", "on", "--continue"]).exits(3);
    drop(busy);
    phone.notification("needs you", 1);
    assert!(holds_soon(|| !phone.has_errand()));
    assert_eq!(phone.calls("notification").len(), 1);
}

#[test]
fn builds_on_a_phone_are_told_their_jobs_unless_the_user_has_said() {
    let mut world = World::new([]);
    let jobs =
        |world: &World| world.thumb(&["run", "!echo \"<$CARGO_BUILD_JOBS,$MAX_JOBS>\""]).exits(0).stdout;
    has(jobs(&world), "<,>");
    world.set("TERMUX_VERSION", "0.118.3");
    assert!(regex::Regex::new("<[1-4],[1-4]>").unwrap().is_match(&jobs(&world)));
    world.set("MAX_JOBS", 9);
    world.put(".cargo/config.toml", "[build]\njobs = 1\n");
    has(jobs(&world), "<,9>");
}

/// As Termux runs it: in the home folder, with the saved file's path.
fn share(world: &mut World, name: &str, content: &str) -> Screen {
    world.put(&format!("../home/downloads/{name}"), content);
    let script = "cd; exec bin/termux-file-editor \"$HOME/downloads/$0\"";
    world.wrapper = ["sh", "-c", script, name].map(str::to_owned).into();
    world.ui(&[])
}

#[test]
fn shared_text_becomes_a_draft_and_a_shared_file_an_attachment_in_the_repo_that_is_picked() {
    let mut world = World::new([]);
    world.sh("$THUMB share install; $THUMB run status");
    let mut ui = share(&mut world, "$(x) it's.txt", "fix the\ndate\n");
    ui.see("notes").tap("notes").see("notes main").see("› fix the");
    assert!(world.model.requests().is_empty());
    assert!(holds_soon(|| world.query("SELECT text FROM drafts").contains(&"fix the\ndate".to_owned())));
    ui.say("").see("Done.").say("quit").exit_code();
    has(world.model.last(), "fix the\\ndate");

    let mut ui = share(&mut world, "crash.log", "it panicked\n");
    ui.see("notes").tap("notes").see("notes main").see("crash.log").say("why?").see("Done.");
    has(world.model.last(), "it panicked");
}

#[test]
fn the_users_own_file_editor_is_kept() {
    let world = World::new([]);
    world.sh("mkdir ~/bin; ln -s /bin/true ~/bin/termux-file-editor");
    has(world.thumb(&["share", "install"]).exits(0).stderr, "share file");
    world.thumb(&["share", "remove"]).exits(0);
    assert_eq!(world.sh("ls ~/bin; readlink ~/bin/*"), "termux-file-editor\n/bin/true");
}

#[test]
fn the_phone_check_walks_each_step_and_reports_nothing_private() {
    let world = World::new([]);
    has(world.thumb(&["doctor", "--phone"]).exits(2).stderr, "not a phone");
    let phone = Phone::of(&world);
    phone.set("heard", "my own words\n");
    phone.set("picked", "my own file\n");
    // The button, no wake lock, speech that is not heard, and so on to the fingerprint.
    world.put("../answers", "\ny\ns\n\nmaybe\nNo\n\n\n\ny\n\n\n\nq\n");
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| phone.notification("a test", 1).press("Press").exits(0));
        world.try_sh("$THUMB doctor --phone < ../answers")
    });
    let report = ran.exits(1).stdout;
    for line in [
        "✓ battery: 81%",
        "✓ notification\n- wake lock: skipped\n✗ speech: Did you hear it? No.\n✓ dictation\n✓ clipboard",
        "✓ share sheet\n✓ file picker\n✗ camera: Termux:API lacks the CAMERA permission.\n✗ fingerprint",
        "- schedule: skipped",
    ] {
        has(&report, line);
    }
    [KEY, TOKEN, "Tester", "my own", "notes", world.root.to_str().unwrap()]
        .into_iter()
        .for_each(|private| lacks(&report, private));
    assert_eq!(world.sh("ls ../home/.local/share/thumb/host | grep -c check- || true"), "0");
}

#[test]
fn ctrl_c_gives_up_on_one_step_of_the_phone_check_and_leaves_no_wake_lock() {
    let mut world = World::new([]);
    let phone = Phone::of(&world);
    world.put("../answers", "s\n\nq\n");
    world.wrapper = ["sh", "-c", "exec \"$0\" \"$@\" < ../answers"].map(str::to_owned).into();
    let check = world.spawn(&["doctor", "--phone"]);
    assert!(holds_soon(|| phone.has("awake")));
    signal(check.id(), libc::SIGINT);
    has(Ran::from(check.wait_with_output().unwrap()).stdout, "- schedule: skipped");
    assert!(!phone.has("awake"));
}
