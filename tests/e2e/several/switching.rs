//! Leaving a run, and coming back to it.

use super::*;

#[test]
fn runs_go_on_in_two_repos_while_the_user_is_elsewhere() {
    let world = one_command(gated);
    world.sh("git init -q ../other");
    let mut ui = phone(&world, &["--mode", "auto"]);
    ui.say("task-a").see("│ begun a").say("/new").see("1 task").see("Another task is at work");
    ui.say("task-b").see("│ begun b").say("/repos ../other").see("Type or dictate").say("task-c");
    ui.see("│ begun c").see("3 tasks").say("quit").see("Quitting ends \"task-a\", \"task-b\"");
    ui.tap("3 tasks").see("◌ task-c working ◌ task-b notes, working ◌ task-a notes, working");
    world.put("../home/go-b", "");
    ui.see("✓ task-b notes, done").tap("task-a").see("│ begun a").lose("begun c");
    world.put("../home/go-c", "");
    ui.see("Done: task-c");
    world.put("../home/go-a", "");
    ui.see("Finished a.").say("/tasks").tap("task-c").see("Finished c.").see("other").say("quit");
    assert_eq!(ui.exit_code(), 0);
    assert_eq!([world.text("a.txt"), world.text("b.txt")], ["first a.txt\na\n", "b\n"]);
    assert_eq!(world.text("../other/c.txt"), "c\n");
    assert_sound(&world);
}

#[test]
fn a_word_or_a_draft_never_reaches_another_session() {
    let world = one_command(|name| format!("touch ran-{name}"));
    let mut ui = phone(&world, &[]);
    ui.say("task-a").see_card("touch ran-a").say("/new").see("! task-a needs you").say("yes");
    ui.see_card("Run a command").say("no").see("Finished").say("/new task-b").see_card("touch ran-b");
    ui.keys("yes").tap("tasks").tap("task-a").see_card("touch ran-a").lose("› yes\n");
    ui.keys("for a").tap("tasks").tap("task-b").see_card("touch ran-b").see("› yes").say("");
    ui.see("begun before this card");
    assert!(!world.exists("ran-a") && !world.exists("ran-b"));
    ui.say("yes").see("Finished b.").tap("needs you").see_card("touch ran-a").see("› for a");
    assert!(!world.exists("ran-a") && world.exists("ran-b"));
}

#[test]
fn a_draft_outlasts_its_session_being_closed_and_a_kill() {
    let world = by_task(|name, _| say(&format!("Finished {name}.")));
    let mut ui = phone(&world, &[]);
    ui.say("task-a").see("Finished a.").keys("more for a").tap("More").swipe(200).swipe(-200);
    ui.say("/new").see("Type or dictate").lose("more for a").keys("something new");
    ui.until("saved", |_| world.query("SELECT text FROM drafts") == ["something new"]);
    drop(ui);
    let mut ui = phone(&world, &[]);
    ui.see("› something new")
        .tap("More")
        .say("/tasks")
        .tap("task-a")
        .see("› more for a")
        .lose("something new");
    ui.tap("More").say("/new").see("› something new");
}

#[test]
fn each_session_keeps_its_mode_and_its_own_jobs() {
    let world = one_command(|name| if name == "a" { gated(name) } else { "jobs".into() });
    world.sh("git init -q ../other");
    let mut ui = phone(&world, &["--mode", "auto"]);
    ui.say("!sleep 100 &").see("1 job").say("task-a").see("│ begun a").say("/repos ../other").see("Type or");
    ui.say("/mode strict").see("Mode: strict").say("task-b").see("Finished b.").see("1 job");
    assert_eq!(world.model.results(), ["No jobs."]);
    ui.say("/tasks").tap("task-a").see("│ begun a").see("auto").lose("strict");
}

#[test]
fn each_card_has_its_own_notification_whose_button_answers_only_it() {
    let world = one_command(|name| format!("touch ran-{name}"));
    let android = Phone::of(&world);
    world.configure("notify.away_seconds = 0");
    let mut ui = phone(&world, &[]);
    ui.say("task-a").see_card("touch ran-a");
    let first = android.notification("needs you", 1);
    ui.say("/new task-b").see_card("touch ran-b");
    let second = android.notification("needs you", 2);
    assert_ne!(first.value("--id"), second.value("--id"));
    first.press("Approve").exits(0);
    assert_eq!(android.notification("done", 1).value("--id"), first.value("--id"));
    ui.see("Done: task-a").see_card("touch ran-b");
    assert!(world.exists("ran-a") && !world.exists("ran-b"));
}

#[test]
fn only_the_session_on_screen_is_read_aloud() {
    let world = one_command(gated);
    let android = Phone::of(&world);
    world.configure("speech.enabled = true");
    let mut ui = phone(&world, &["--mode", "auto"]);
    ui.say("task-a").see("│ begun a").say("/new task-b").see("│ begun b");
    world.put("../home/go-a", "");
    ui.see("Done: task-a");
    world.put("../home/go-b", "");
    ui.until("spoke", |_| android.said() == ["Finished b."]);
}

#[test]
fn tasks_that_are_dictated_offline_run_once_the_network_is_back() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let world = World::new([]);
    world.put("../home/.config/thumb/config.toml", format!("base_url = 'http://127.0.0.1:{port}'"));
    let mut ui = phone(&world, &[]);
    ui.say("/queue").say("first thing").see("Queued: first thing").say("second thing").say("third thing");
    ui.see("Queued: third thing").tap("Cancel").say("/tasks").see("· first thing queued");
    ui.tap("second thing").tap("Remove").see("Removed from the queue.");
    let model = Model::on_port(port, |_| say("It is done."));
    ui.say("/tasks").tap("third thing").tap("Run the queue").see("Queued task done: third thing");
    assert_eq!(model.requests().len(), 2);
    ui.say("/tasks").tap("first thing").see("It is done.");
}

#[test]
fn sessions_are_renamed_and_searched() {
    let world = World::new([say("The cache is warm."), say("Other words.")]);
    let mut ui = phone(&world, &[]);
    ui.say("explain it").see("warm").say("/rename My notes").see("Named: My notes");
    ui.say("/new more").see("Other words.").say("/sessions CACHE").lose("more").tap("My notes").see("warm");
    ui.say("/sessions nowhere").see("None has all");
}

#[test]
fn a_handoff_is_sent_and_received_without_a_shell() {
    let mut world = World::new([write("begun.txt", "at the desk\n"), say("Began.")]);
    world.set("THUMB_HANDOFF_KEY", "correct horse battery staple");
    let mut desk = phone(&world, &[]);
    desk.say("begin")
        .see("Began.")
        .say("/handoff")
        .tap("Send this")
        .see("handoff receive")
        .say("quit")
        .exit_code();
    world.sh("git clone -q ../hub/owner/name.git ../phone/notes; mkdir ../phone/home
              git -C ../phone/notes remote set-url origin $(git remote get-url origin)
              cp -r ../home/.config ../home/.gitconfig ../phone/home");
    world.set("HOME", world.root.join("phone/home").display());
    let mut ui = phone(&world, &["../phone/notes"]);
    ui.tap("Brief")
        .tap("handoff")
        .tap("Receive one here")
        .see("Received \"begin\"")
        .say("go on")
        .see("Done.");
    assert_eq!(world.text("../phone/notes/begun.txt"), "at the desk\n");
    has(world.model.last(), "Began.");
}

#[test]
fn a_session_is_not_loosened_by_the_one_that_opens_it() {
    let world = World::new([write("b.txt", "b\n"), bash("touch ran")]);
    world.thumb(&["run", "careful", "--mode", "strict"]).exits(3);
    let mut ui = phone(&world, &["--mode", "auto"]);
    ui.say("/tasks").tap("careful").see_card("b.txt").say("yes").see_card("touch ran").see("strict");
    assert!(!world.exists("ran"));
}

#[test]
fn a_refused_key_does_not_use_up_the_queue() {
    let mut world = World::new([]);
    world.set("ANTHROPIC_API_KEY", "sk-refused-0123456789");
    for prompt in ["one thing", "another thing"] {
        world.thumb(&["queue", "add", prompt]).exits(0);
    }
    let mut ui = phone(&world, &[]);
    ui.see("queued: one thing")
        .say("/tasks")
        .tap("one thing")
        .tap("Run the queue")
        .see("The rest of the queue waits");
    assert_eq!(world.rows(&["queue", "list"])[0]["state"], "queued");
}
