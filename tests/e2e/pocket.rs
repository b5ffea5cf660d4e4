//! Notifications and their buttons, the wake lock, the keystore and the `host` tool.

use crate::support::*;

/// The key is stored, so a button's bare process has it.
fn logged_in(turns: impl IntoIterator<Item = Turn>) -> (World, Phone) {
    let mut world = World::new(turns);
    let phone = Phone::of(&world);
    world.env.remove("ANTHROPIC_API_KEY");
    world.sh(&format!("echo {KEY} | $THUMB login anthropic"));
    (world, phone)
}

#[test]
fn a_button_approves_once_from_a_bare_environment() {
    let (mut world, phone) = logged_in([bash("echo '$(touch x)' $TOOLS >> ran"), say("All `done`.")]);
    world.set("TOOLS", "/usr");
    world.thumb(&["run", "go"]).exits(3);
    let card = phone.notification("needs you", 1);
    assert_eq!(
        (card.labels(), card.value("-c")),
        (vec!["Approve", "Deny"], "Run a command\necho '$(touch x)' $TOOLS >> ran")
    );
    lacks(card.command("Approve"), "touch");
    assert!(card.alerts() && !phone.has("awake"));

    card.press("Approve").exits(0);
    has(card.press("Approve").exits(1).stderr, "no longer good");
    card.press("Deny").exits(1);
    assert_eq!((world.text("ran").as_str(), world.model.requests().len()), ("$(touch x) /usr\n", 2));
    let done = phone.notifications("done");
    assert_eq!(
        (done.len(), done[0].value("--id"), done[0].value("-c")),
        (1, card.value("--id"), "All `done`.")
    );
    assert_eq!(phone.notifications("needs you").len(), 1);
}

#[test]
fn a_button_goes_back_into_the_proot() {
    if !works("proot true") {
        return;
    }
    let (mut world, phone) = logged_in([bash("cp /only-in-proot/mark seen")]);
    world.put("../inside/mark", "inside\n");
    world.wrapper =
        ["proot", "-b", &format!("{}/inside:/only-in-proot", world.root.display())].map(str::to_owned).into();
    world.thumb(&["run", "go"]).exits(3);
    phone.notification("needs you", 1).press("Approve").exits(0);
    assert_eq!(world.text("seen"), "inside\n");
}

/// proot-distro starts proot in the root, with `--rootfs=.` and no `PWD`.
#[test]
fn a_button_goes_back_into_a_proot_distro() {
    if !works("proot true") {
        return;
    }
    let (mut world, phone) = logged_in([bash("cp /mark seen")]);
    world.put("../rootfs/mark", "inside\n");
    let root = world.root.join("rootfs").display().to_string();
    let folders =
        std::fs::read_dir("/").unwrap().flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    let binds: String = folders.map(|path| format!("--bind={} ", path.display())).collect();
    let start = format!(
        "cd {root}; exec env -u PWD PROOT_L2S_DIR={root}/.l2s proot --rootfs=. --cwd={} {binds} \"$@\"",
        world.repo.display()
    );
    world.wrapper = ["sh", "-c", &start, "sh"].map(str::to_owned).into();
    world.thumb(&["run", "go"]).exits(3);
    phone.notification("needs you", 1).press("Approve").exits(0);
    assert_eq!(world.text("seen"), "inside\n");
}

#[test]
fn a_run_ends_when_its_proot_is_killed() {
    if !works("proot true") {
        return;
    }
    let mut world = World::new([bash("echo $PPID > pid; mv pid thumb; sleep 100")]);
    world.wrapper = vec!["proot".to_owned()];
    let mut proot = world.spawn(&["run", "go", "--mode", "auto"]);
    assert!(holds_soon(|| world.exists("thumb")));
    proot.kill().and_then(|()| proot.wait()).unwrap();
    assert!(holds_soon(|| !is_alive(&world.text("thumb"))));
}

#[test]
fn without_its_key_a_button_records_the_decision_for_later() {
    let world = World::new([bash("touch m")]);
    let phone = Phone::of(&world);
    world.thumb(&["run", "go"]).exits(3);
    let card = phone.notification("needs you", 1);
    lacks(card.command("Approve"), KEY);
    card.press("Approve").exits(3);
    has(phone.notification("notes", 1).value("-c"), "Open thumb");
    assert!(!world.exists("m"));
    world.ui(&[]).see("Done.");
    assert!(world.exists("m"));
}

#[test]
fn approve_is_offered_only_for_what_fits_and_may_need_a_finger() {
    let (world, phone) = logged_in([bash(&format!("touch {}", "long ".repeat(60))), git("push")]);
    world.configure("notify.fingerprint = true");
    world.sh("git commit -q --allow-empty -m 'Fix the date'; echo $GITHUB_TOKEN | $THUMB login github");
    world.thumb(&["run", "go"]).exits(3);
    let long = phone.notification("needs you", 1);
    assert_eq!(long.labels(), ["Open", "Deny"]);
    long.press("Deny").exits(3);

    let push = phone.notification("needs you", 2);
    has(push.value("-c"), "Fix the date");
    has(push.press("Approve").exits(1).stderr, "fingerprint");
    assert_eq!(world.remote("log -1 --format=%s"), "Add app.rs");
    phone.set("finger", "");
    push.press("Approve").exits(0);
    assert_eq!(world.remote("log -1 --format=%s"), "Fix the date");
}

#[test]
fn stop_ends_the_run_and_the_wake_lock_follows_the_last_run() {
    let slow = || bash("sleep 100");
    let (world, phone) = logged_in([slow(), slow()]);
    // A run that is slow to start says "working" once before it has its task, with a button that is then stale.
    let start = |task: &str| {
        let run = world.spawn(&["run", task, "--mode", "auto"]);
        let own = || phone.notifications("working").into_iter().find(|call| call.value("-c") == task);
        assert!(holds_soon(|| own().is_some()));
        (run, own().unwrap())
    };
    let ((first, working), (second, other)) = (start("one"), start("two"));
    assert!(holds_soon(|| phone.has("awake") && phone.calls("wake-lock").len() == 2));
    assert!(!working.alerts());
    working.press("Stop").exits(0);
    Ran::from(first.wait_with_output().unwrap()).exits(130);
    assert!(phone.has("awake"));

    signal(second.id(), libc::SIGKILL);
    second.wait_with_output().unwrap();
    assert!(phone.has("awake"));
    world.thumb(&["sessions"]).exits(0);
    assert!(!phone.has("awake"));
    assert_eq!(phone.notification("failed", 1).value("--id"), other.value("--id"));
}

#[test]
fn the_ui_notifies_only_a_user_who_is_away() {
    let (world, phone) = logged_in([bash("touch a"), say("First."), bash("touch b"), say("Second.")]);
    world.configure("notify.away_seconds = 3600");
    let mut ui = world.ui(&[]);
    ui.say("go").see("Approve").say("yes").see_answer("First.").say("quit").exit_code();
    assert!(phone.calls("notification").is_empty() && phone.calls("vibrate").is_empty());

    world.configure("notify.away_seconds = 1");
    let mut ui = world.ui(&[]);
    ui.say("go").see("touch b");
    phone.notification("needs you", 1).press("Approve").exits(0);
    ui.see("Second.");
    assert!(phone.notification("done", 1).alerts());
    assert_eq!(phone.calls("notification").iter().filter(|call| call.alerts()).count(), 2);
    ui.keys("x");
    assert!(holds_soon(|| phone.calls("notification-remove").len() == 1));
}

#[test]
fn a_desktop_gets_the_bell_and_the_terminals_clipboard() {
    let world = World::new([say("Hello.")]);
    world.configure("notify.away_seconds = 1");
    let mut ui = world.ui(&[]);
    let sent = |codes: &'static str| move |ui: &mut Screen| String::from_utf8_lossy(&ui.raw).contains(codes);
    ui.say("go").until("rang", sent("\x1b]9;thumb: notes: done\x1b\\\x07"));
    ui.say("/copy").until("copied", sent("\x1b]52;c;SGVsbG8u\x07"));
    lacks(world.model.requests()[0]["tools"].to_string(), "\"host\"");
}

#[test]
fn a_phone_that_lies_or_vanishes_costs_one_line() {
    for (fault, line) in [("lie", "something broke"), ("vanish", "pkg install termux-api")] {
        let mut world = World::new([bash("sleep 3")]);
        let phone = Phone::of(&world);
        world.set("TERMUX_VERSION", "0.118");
        phone.set("fault", fault);
        if fault == "vanish" {
            world.sh("rm ../bin/termux-notification");
        }
        let ran = world.thumb(&["run", "go", "--mode", "auto"]).exits(0);
        assert_eq!((ran.stdout.as_str(), ran.stderr.matches(line).count()), ("Done.\n", 1), "{}", ran.all());
        assert!(holds_soon(|| !phone.has("awake")));
    }
}

#[test]
fn hung_calls_end_after_thumb_and_the_next_one_tells_of_them() {
    let world = World::new([bash("until [ -e ../phone/awake ]; do sleep 0.1; done")]);
    let phone = Phone::of(&world);
    phone.set("fault", "hang");
    world.thumb(&["run", "go", "--mode", "auto"]).exits(0);
    assert!(phone.has_errand());
    assert!(holds_soon(|| !phone.has("awake")) && holds_soon(|| !phone.has_errand()));
    assert!(phone.calls("api").iter().all(|call| !is_alive(&call.pid)));
    phone.unset("fault");
    has(world.thumb(&["run", "go"]).exits(0).stderr, "Termux:API app");
    lacks(world.thumb(&["run", "go"]).exits(0).stderr, "Termux:API app");
}

#[test]
fn a_slow_phone_gets_the_last_calls_and_a_finished_run_is_not_taken_for_killed() {
    let answer = "A line that is too long for a folded notification.";
    let world = World::new([bash("until [ -e ../phone/awake ]; do sleep 0.1; done"), say(answer)]);
    let phone = Phone::of(&world);
    phone.set("fault.notification", "slow");
    phone.set("fault.wake-unlock", "slow");
    world.thumb(&["run", "go", "--mode", "auto"]).exits(0);
    assert_eq!(world.thumb(&["sessions"]).exits(0).stderr, "");
    assert!(!phone.has("awake") && phone.notifications("failed").is_empty());
    assert_eq!(phone.calls("vibrate").len(), 1);
    has(phone.notification("done", 1).value("-c"), &format!("{answer}\n"));
}

#[test]
fn a_hung_call_ends_with_a_killed_thumb() {
    let world = World::new([bash("sleep 100")]);
    let phone = Phone::of(&world);
    phone.set("fault.notification", "hang");
    let run = world.spawn(&["run", "go", "--mode", "auto"]);
    let hung = phone.notification("working", 1);
    signal(run.id(), libc::SIGKILL);
    run.wait_with_output().unwrap();
    assert!(holds_soon(|| !is_alive(&hung.pid)));
}

#[test]
fn the_host_tool_is_judged_by_the_mode() {
    let host = |arguments| call("host", arguments);
    let turns = [
        host(json!({"capability": "clipboard", "text": "-n $(x)"})),
        host(json!({"capability": "clipboard", "text": "-n $(x)"})),
        host(json!({"capability": "clipboard"})),
        host(json!({"capability": "speak", "text": "One. Two."})),
        host(json!({"capability": "notify", "text": format!("Key: {KEY}")})),
        host(json!({"capability": "open", "url": "intent://x"})),
        host(json!({"capability": "open", "url": "http://127.0.0.1:1/a"})),
    ];
    let (world, phone) = logged_in(turns);
    world.thumb(&["run", "go"]).exits(3);
    assert!(!phone.has("clipboard"));
    let results = world.auto();
    assert_eq!((results[1].as_str(), phone.said()), ("-n $(x)", vec!["One.".into(), "Two.".into()]));
    lacks(phone.notification("from the agent", 1).value("-c"), KEY);
    has(&results[4], "not a web address");
    assert_eq!(phone.calls("open-url")[0].args, ["http://127.0.0.1:1/a"]);
}

#[test]
fn a_plain_key_moves_into_the_keystore_only_when_it_can_be_read_back() {
    let mut world = World::new([]);
    world.env.remove("ANTHROPIC_API_KEY");
    world.sh(&format!("echo {KEY} | $THUMB login anthropic"));
    let stored = || world.text("../home/.local/share/thumb/credentials.json");
    let phone = Phone::of(&world);
    phone.set("fault.keystore", "lie");
    has(world.thumb(&["run", "go"]).exits(0).stderr, "termux-keystore failed");
    has(stored(), KEY);

    phone.unset("fault.keystore");
    world.thumb(&["doctor"]);
    lacks(stored(), KEY);
    world.thumb(&["run", "go"]).exits(0);
    has(world.thumb(&["doctor"]).stdout, "sealed by the Android keystore");

    let sealed = stored();
    world.sh("rm ../phone/key.*");
    has(world.thumb(&["run", "go"]).exits(1).stderr, "thumb login anthropic");
    assert_eq!(stored(), sealed);
    world.sh(&format!("echo {KEY} | $THUMB login anthropic"));
    world.thumb(&["run", "go"]).exits(0);
    lacks(stored(), KEY);
}

#[test]
fn doctor_tries_each_capability_and_names_the_phones_traps() {
    let world = World::new([]);
    let phone = Phone::of(&world);
    world.sh("rm ../bin/termux-share; mkdir ../home/storage; ln -s ../.. ../home/storage/shared");
    phone.set("fault.battery-status", "lie");
    phone.set("fault.job-scheduler", "hang");
    let findings = world.thumb(&["doctor", "--json"]).exits(0).json();
    let found =
        |id: &str| findings.as_array().unwrap().iter().find(|found| found["id"] == id).unwrap().to_string();
    for (id, wanted) in [
        ("notify.show", "works"),
        ("notify.channels", "Termux API notification channel"),
        ("network", "not on Wi-Fi"),
        ("share", "pkg install termux-api"),
        ("battery", "something broke"),
        ("jobs", "Termux:API app"),
        ("phantom_killer", "child process restrictions"),
        ("battery_limits", "Unrestricted"),
        ("storage", "shared storage"),
    ] {
        has(found(id), wanted);
    }
}

#[test]
fn a_shared_link_opens_thumb_and_the_users_own_hook_is_kept() {
    let mut world = World::new([]);
    let hook = "../home/bin/termux-url-opener";
    world.put(hook, "mine");
    has(world.thumb(&["share", "install"]).exits(1).stderr, "share open");
    world.thumb(&["share", "remove"]).exits(1);
    assert_eq!(world.text(hook), "mine");

    world.sh(&format!("rm {hook}; $THUMB share install; $THUMB share install"));
    has(
        Phone::run_bare(&format!("{}/{hook} 'https://example.org/$(x)'", world.repo.display()))
            .exits(2)
            .stderr,
        "not a link",
    );
    world.wrapper =
        ["sh", "-c", &format!("{hook} {}/owner/name/issues/7", world.hub.url)].map(str::to_owned).into();
    world.ui(&[]).see("Issue #7").see("name main");
    assert!(world.model.requests().is_empty());
}
