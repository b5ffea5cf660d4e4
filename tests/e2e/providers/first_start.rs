//! From nothing to a first push, on a 40x14 screen.

use super::sign_in::newcomer;
use super::*;
use crate::support::oauth::visit;

fn paste(ui: &mut Screen, text: &str) {
    ui.keys(&format!("\x1b[200~{text}\x1b[201~"));
    std::thread::sleep(std::time::Duration::from_millis(100));
    ui.say("");
}

#[test]
fn a_plan_needs_no_paste_and_keeps_what_was_typed() {
    let (world, oauth) = newcomer([say("Hello there.")]);
    world.model.lists(json!({"models": [{"slug": "gpt-6.1-terra"}, {"slug": "gpt-6.2-sol"}]}));
    world.put_script("../bin/termux-open-url", "echo \"$1\" > $HOME/opened");
    let mut ui = Screen::start(&world, &[], 40, 14);
    ui.see("▶ Continue with ChatGPT")
        .tap("Back")
        .say("say hello")
        .tap("Continue with ChatGPT")
        .see("Finish in the browser");
    visit(&oauth.approve(world.await_file("../home/opened").trim()));
    ui.see("gpt-6.2-sol current").tap("gpt-6.1-terra").see("› say hello").say("").see("Hello there.");
    assert_eq!(world.model.requests()[0]["model"], "gpt-6.1-terra");
}

#[test]
fn a_sign_in_takes_a_pasted_address_and_ends_with_its_pane() {
    let (world, oauth) = newcomer([]);
    world.put_script("../bin/termux-open-url", "echo \"$1\" > $HOME/opened");
    let mut ui = Screen::start(&world, &[], 40, 14);
    ui.tap("Continue with ChatGPT").see("Finish in the browser");
    let given_up = oauth.approve(world.await_file("../home/opened").trim());
    ui.tap("Cancel");
    assert!(holds_soon(|| std::net::TcpStream::connect(("127.0.0.1", given_up.port().unwrap())).is_err()));
    world.sh("rm ../home/opened");
    ui.say("/login chatgpt").see("Finish in the browser");
    paste(&mut ui, given_up.as_str());
    ui.see("not the address of this sign-in");
    paste(&mut ui, oauth.approve(world.await_file("../home/opened").trim()).as_str());
    ui.see("live-one");
}

#[test]
fn a_key_is_checked_at_once() {
    let (world, _) = newcomer([say("Hello there.")]);
    let mut ui = Screen::start(&world, &[], 40, 14);
    ui.see("or paste an API key");
    paste(&mut ui, "sk-ant-api03-wrong-0123456789");
    ui.see("Key for anthropic").see("That key was not stored");
    assert!(!world.exists("../home/.local/share/thumb/credentials.json"));
    paste(&mut ui, KEY);
    ui.see("live-one").tap("Back").see("anthropic accepts it").say("hi").see("Hello there.");
}

#[test]
fn a_piped_key_is_stored_unchecked() {
    let (world, _) = newcomer([]);
    has(world.sh("echo sk-wrong-0123456789 | $THUMB login anthropic"), "Stored the key");
    let mut login = Screen::spawn(&world, &["login", "anthropic"], 60, 24);
    login
        .see("Paste it")
        .until("hidden", |screen| !screen.echoes())
        .keys("sk-other-0123456789\n")
        .see("That key was not stored");
    assert_eq!(login.exit_code(), 1);
}

#[test]
fn a_git_name_and_a_token_are_asked_for_on_the_spot() {
    let mut world = World::with_model(crate::acceptance::changelog_model());
    world.env.remove("GITHUB_TOKEN");
    world.put("../home/.gitconfig", "");
    let mut ui = Screen::start(&world, &[], 40, 14);
    ui.say(crate::acceptance::TASK)
        .see("What is yours?")
        .say("--Ann O'Neil")
        .see("an email for")
        .say("ann")
        .see("not an email");
    ui.say("@example.com")
        .see("Commit 1 file")
        .tap("Approve")
        .see("Push 1 commit")
        .tap("Approve")
        .see("needs a GitHub token");
    paste(&mut ui, "github_pat_wrong0123456789");
    ui.see("GitHub rejected that token");
    paste(&mut ui, TOKEN);
    ui.see("is pushed");
    assert_eq!(world.remote("log -1 '--format=%an %ae' main"), "--Ann O'Neil ann@example.com");
    assert_eq!(world.model.requests().len(), 5);
}

#[test]
fn declining_them_loses_nothing() {
    let world = World::new([write("new.txt", "x"), git("commit")]);
    world.put("../home/.gitconfig", "");
    let mut ui = world.ui(&[]);
    ui.say("go").see("What is yours?").tap("Cancel").see("Done.");
    has(world.model.last(), "git has no name and email");
    assert!(world.exists("new.txt"));
}

#[test]
fn a_sentence_that_is_being_typed_never_becomes_the_name() {
    let world = World::new([
        bash("until [ -e ../go ]; do sleep 0.05; done").and(write("new.txt", "x")),
        git("commit"),
    ]);
    world.put("../home/.gitconfig", "");
    let mut ui = world.ui(&["--mode", "auto"]);
    ui.say("go").see("until").keys("and also the").see("and also the");
    world.put("../go", "");
    ui.see("A commit needs your name").say(" docs").see("What is yours?").say("yes").see("Type your name");
    ui.tap("Cancel").see("Done.").see("› and also the docs");
    assert_eq!(world.text("../home/.gitconfig"), "");
}

#[test]
fn a_key_of_any_shape_takes_one_paste_and_is_never_shown() {
    let (world, _) = newcomer([]);
    let mut ui = Screen::start(&world, &[], 40, 14);
    paste(ui.see("Pick a provider"), KEY);
    ui.see("Whose key is it?")
        .tap("anthropic")
        .see("live-one")
        .tap("Back")
        .say("/model haiku")
        .see("Did you mean claude-haiku-5-5?");
    lacks(String::from_utf8_lossy(&ui.raw), "made-up-key");
}

#[test]
fn a_private_repo_that_is_picked_asks_for_a_token_and_opens() {
    let mut world = World::new([]);
    world.env.remove("GITHUB_TOKEN");
    world.put_script("../bin/gh", "exit 1");
    let mut ui = world.ui(&[]);
    ui.say("/repos owner/name").see("This needs a GitHub token");
    paste(&mut ui, TOKEN);
    ui.see("name main");
}
