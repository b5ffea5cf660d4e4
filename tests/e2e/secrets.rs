//! Where keys and tokens go, and where they never do.

use crate::support::*;

fn files_holding(world: &World, secret: &str) -> String {
    world.sh(&format!("cd ..; grep -rlaF {secret} . || true"))
}

#[test]
fn no_child_file_or_prompt_sees_a_secret() {
    let mut world = World::new([
        bash("env; cat /proc/$PPID/env*; tr '\\0' ' ' < /proc/$PPID/cmdline"),
        write("b.txt", "b"),
        git("commit"),
        git("push"),
    ]);
    world.configure("pass_env = [\"NPM_TOKEN\"]");
    world.set("NPM_TOKEN", "passed-on");
    [("DB_PASS", "hunter2"), ("DATABASE_URL", "postgres://me:hunter2@localhost/db")]
        .into_iter()
        .for_each(|(name, value)| world.set(name, value));
    world.sh("git config --global credential.helper store");
    world.put_script(".git/hooks/pre-push", "{ env; cat /proc/$PPID/cmdline; } > ../hook-saw");
    world.thumb(&["run", &format!("my key is {KEY}"), "--mode", "auto"]).exits(0);
    assert_eq!(world.remote("show main:b.txt"), "b");
    has(&world.model.results()[0], "\nNPM_TOKEN=passed-on");
    has(world.text("../hook-saw"), "credential.");
    lacks(world.text("../hook-saw"), "hunter2");
    for secret in [KEY, TOKEN] {
        lacks(world.model.last(), secret);
        assert_eq!(files_holding(&world, secret), "");
    }
}

#[test]
fn the_token_goes_to_its_own_host_alone_and_the_users_own_ways_work() {
    let mut world = World::new([]);
    let push = |world: &World, code| {
        world.sh("git commit -q --allow-empty -m More");
        world.thumb(&["run", "push", "--mode", "auto"]).exits(code).all()
    };
    let own_host = world.hub.url.clone();
    world.set("THUMB_GITHUB_URL", "http://127.0.0.1:1");
    world.put_script("../bin/gh", "exit 1");
    has(push(&world, 1), "thumb login github");
    world.set("THUMB_GITHUB_URL", own_host);
    world.env.remove("GITHUB_TOKEN");
    push(&world, 1);
    world.put_script("../bin/gh", &format!("[ \"$1 $2\" = 'auth token' ] && echo {TOKEN}"));
    push(&world, 0);
    world.put_script("../bin/gh", "exit 1");
    world.sh(&format!(
        "git config credential.helper '!printf \"username=x-access-token\\npassword={TOKEN}\\n\" #'"
    ));
    push(&world, 0);
}

#[test]
fn with_no_keyring_keys_go_in_a_private_file() {
    let mut world = World::new([]);
    world.env.remove("ANTHROPIC_API_KEY");
    has(
        world.sh(&format!("printf '{KEY}\\r\\n' | $THUMB login anthropic; $THUMB doctor")),
        "credentials.json (mode 0600); stored: anthropic",
    );
    world.auto();
    assert_eq!(files_holding(&world, KEY), "./home/.local/share/thumb/credentials.json");
    assert_eq!(world.sh("stat -c %a ../home/.local/share/thumb/credentials.json"), "600");
    world.thumb(&["logout", "anthropic"]).exits(0);
    world.thumb(&["run", "go"]).exits(2);
}

#[test]
fn with_a_keyring_keys_go_in_no_file_of_thumbs() {
    if !works("command -v dbus-run-session && command -v gnome-keyring-daemon") {
        return;
    }
    let mut world = World::new([]);
    world.env.remove("ANTHROPIC_API_KEY");
    let session = format!(
        "printf secret | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null & trap \"kill $!\" EXIT
         for try in $(seq 200); do dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames | grep -q secrets && break; sleep 0.1; done
         echo {KEY} | $THUMB login anthropic && $THUMB doctor && $THUMB run go"
    );
    let said = world.sh(&format!("dbus-run-session -- sh -c '{session}'"));
    ["kept in the OS keyring", "Done."].into_iter().for_each(|wanted| has(&said, wanted));
    assert_eq!(files_holding(&world, KEY), "");
}

#[test]
fn the_first_start_sets_up_a_key_inside_the_ui() {
    let mut world = World::new([]);
    world.env.remove("ANTHROPIC_API_KEY");
    let mut ui = Screen::start(&world, &[], 40, 14);
    ui.see("or paste an API key")
        .see("on-device")
        .say("status")
        .see("On main")
        .say("say hello")
        .tap("anthropic")
        .see("paste the key");
    ui.keys(&format!("\x1b[200~{KEY}\x1b[201~"))
        .see("•••")
        .say("")
        .see("live-one")
        .tap("Back")
        .see("Stored the key")
        .see("› say hello")
        .say("")
        .see("Done.");
    lacks(String::from_utf8_lossy(&ui.raw), KEY);
    assert_eq!(files_holding(&world, KEY), "./home/.local/share/thumb/credentials.json");
}

#[test]
fn a_private_repo_asks_for_a_token_and_a_pasted_key_is_no_prompt() {
    let mut world = World::new([]);
    world.env.remove("GITHUB_TOKEN");
    world.put_script("../bin/gh", "exit 1");
    let mut ui = Screen::spawn(&world, &["owner/name"], 45, 24);
    ui.see("it stays hidden").until("silent", |ui| !ui.echoes()).say(TOKEN).see("name main");
    ui.keys("sk-ant-x9x9").see("sk-ant-x9x9").say(&"x9".repeat(13)).see("looks like a key");
    lacks(String::from_utf8_lossy(&ui.raw), TOKEN);
    assert_eq!((files_holding(&world, "sk-ant-x9"), world.model.requests().len()), (String::new(), 0));
}

#[test]
fn a_token_is_found_whatever_the_card_cannot_show() {
    for (make, place) in [
        (
            "for n in 1 2 3 4; do yes $n$(seq -s. 900) | head -c 6600000 > a$n.jpg; done; (seq 1200; echo $T) > z.txt",
            "z.txt:1201",
        ),
        ("(head -c 9000000 /dev/zero | tr '\\0' ' '; echo; echo $T) > big.txt", "big.txt:2"),
        ("(seq 5000 | tr '\\n' ' '; echo $T; seq 5000) | tr '\\n' ' ' > min.js", "min.js:1"),
        ("printf '\\0\\n%s' $T > data.bin", "data.bin:2"),
    ] {
        let mut world = World::new([]);
        world.set("T", format!("ghp_{}", "b2".repeat(18)));
        world.sh(make);
        let finding = format!("Secret: {place} holds a GitHub token");
        has(world.thumb(&["run", "commit: Add", "--mode", "auto"]).exits(3).stderr, &finding);
        world.sh("git add .; git commit -qm Add; git gc -q");
        has(world.thumb(&["run", "push", "--mode", "auto"]).exits(3).stderr, &finding);
    }
}

#[test]
fn a_push_is_searched_to_its_oldest_commit_and_only_for_what_it_adds() {
    let mut world = World::new([]);
    world.set("T", format!("ghp_{}", "b2".repeat(18)));
    world.sh("echo $T > key; git add .; git commit -qm Add; git rm -q key; for n in $(seq 60); do git commit -q --allow-empty -m $n; done");
    has(world.thumb(&["run", "push", "--mode", "auto"]).exits(3).stderr, "key:1 holds a GitHub token in ");

    world.sh("echo $T > key; git add .; git commit -qm Again; git push -q ../hub/owner/name.git main; git update-ref refs/remotes/origin/main main");
    world.sh("echo more >> key; $THUMB run 'commit: More' --mode auto; $THUMB run push --mode auto");
    assert_eq!(world.remote("log -1 --format=%s"), "More");
}

#[test]
fn a_password_in_a_remotes_address_reaches_no_model() {
    let world = World::new([
        bash("git remote -v"),
        bash("cat .git/config"),
        read(".git/config"),
        call("search", json!({"pattern": "url", "path": ".git/config"})),
    ]);
    world.sh("git remote add mirror https://me:hunter2@127.0.0.1/a.git");
    for result in world.auto() {
        has(result, "https://[hidden]@127.0.0.1/a.git");
    }
    assert_eq!(
        files_holding(&world, "hunter2").replace("notes/.git/config", "").trim_matches(['.', '/']),
        ""
    );
}

#[test]
fn a_private_key_is_new_if_its_body_is() {
    let key = |body| format!("-----BEGIN RSA {0} KEY-----\n{body}\n-----END RSA {0} KEY-----\n", "PRIVATE");
    for (now, code) in [(key("dummy") + &key("real"), 3), (key("real"), 3), (key("dummy") + "A note.\n", 0)] {
        let world = World::new([]);
        world.put("keys.txt", key("dummy"));
        world.sh("git add .; git commit -qm Dummy");
        world.put("keys.txt", now);
        world.thumb(&["run", "commit: Keys", "--mode", "auto"]).exits(code);
    }
}

#[test]
fn a_push_is_searched_in_all_that_leaves() {
    let commit = "git add .; git commit -qm Add";
    for (script, finding) in [
        ("git commit -q --allow-empty -m Fix -m $T".to_owned(), "the message holds"),
        (
            "git config push.followTags true; git commit -q --allow-empty -m Fix; git tag -am $T v1".to_owned(),
            "the message of the tag v1",
        ),
        (format!("echo $T > old; {commit}; git rm -q old; echo $T > fixture; {commit}"), "old:1"),
        (
            format!(
                "echo 'w.txt working-tree-encoding=UTF-16LE' > .gitattributes
                 echo $T | iconv -t UTF-16LE > w.txt; {commit}"
            ),
            "w.txt:1",
        ),
        (
            format!(
                "git init -q --bare ../public.git; echo $T > private; {commit}; git update-ref refs/remotes/origin/main main
                 git commit -q --allow-empty -m More; git config branch.main.pushRemote ../public.git"
            ),
            "private:1",
        ),
    ] {
        let mut world = World::new([]);
        world.set("T", format!("ghp_{}", "b2".repeat(18)));
        world.sh(&script);
        has(world.thumb(&["run", "push", "--mode", "auto"]).exits(3).stderr, &format!("Secret: {finding}"));
    }
}
