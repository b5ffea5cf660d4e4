//! The modes, and what does and does not answer a card.

use crate::support::*;

#[test]
fn each_mode_runs_asks_or_refuses_as_the_contract_says() {
    let force = call("git", json!({"action": "push", "force": true}));
    let cases = [
        (read("a.txt"), "rrr"),
        (bash("git log --stat | head -n 3"), "rrr"),
        (write("b.txt", "x"), "arr"),
        (bash("cat a.txt > b.txt"), "aar"),
        (read("../home/.gitconfig"), "aar"),
        (git("push"), "aar"),
        (write("hooks/pre-commit", "x"), "aar"),
        (write("bare/config", "x"), "aar"),
        (force, "aaa"),
        (bash("git branch -D old"), "aaa"),
        (bash("git checkout -B old"), "aaa"),
        (call("git", json!({"action": "branch", "name": "old", "delete": true})), "aaa"),
        (write("../out.txt", "x"), "xxx"),
        (write("docs/new.md", "x"), "xxx"),
        (write(".git/config", "x"), "xxx"),
        (read("~/.local/share/thumb/credentials.json"), "xxx"),
        (bash("cat ~/.local/share/thumb/credentials.json"), "xxx"),
    ];
    for (turn, expected) in cases {
        let world = World::with_model(Model::on_port(0, move |request| {
            if Model::results_in(request).is_empty() { turn.clone() } else { say("Done.") }
        }));
        world.sh("ln -s ../home docs; git branch old; git config core.hooksPath hooks; mkdir bare; touch bare/HEAD; git commit -q --allow-empty -m More");
        let outcome = |mode| match world.thumb(&["run", "go", "--mode", mode]).code {
            Some(3) => 'a',
            Some(0) if world.model.results()[0].starts_with("Refused") => 'x',
            Some(0) => 'r',
            other => panic!("{other:?}"),
        };
        assert_eq!(
            String::from_iter(["strict", "review", "auto"].map(outcome)),
            expected,
            "{}",
            world.model.last()
        );
    }
}

#[test]
fn only_a_lone_yes_approves_and_other_words_reach_the_model() {
    let world = World::new([bash("touch m").and(bash("touch later")), bash("touch n")]);
    let mut ui = world.ui(&[]);
    ui.say("go")
        .see_card("touch m")
        .say("")
        .say("status")
        .see("On main")
        .say("diff")
        .see("No changes")
        .see("Approve");
    ui.say("no, wait").see_card("touch n").say("Yes, please.").see("Done.");
    assert_eq!(["m", "later", "n"].map(|name| world.exists(name)), [false, false, true]);
    has(&world.model.results()[0], "no, wait");
    has(&world.model.results()[1], "Not run");
}

#[test]
fn typing_that_began_before_the_card_does_not_answer_it() {
    let (release, released) = std::sync::mpsc::channel();
    let world = World::with_model(Model::on_port(0, move |_| {
        released.recv().map_or(say("Done."), |()| bash("touch m"))
    }));
    let mut ui = world.ui(&[]);
    ui.say("go").keys("y").see("› y");
    release.send(()).unwrap();
    drop(release);
    ui.see("Approve").keys("es and also").see("› yes and also").say("").see("The card still waits");
    assert!(!world.exists("m"));
    ui.tap("Deny").see("Done.");
    has(world.model.last(), "yes and also");
    assert!(!world.exists("m"));
}

#[test]
fn a_long_command_can_be_read_whole_on_a_small_screen() {
    let world = World::new([bash(&format!("echo \u{202e}\x1b[2J {} > end", "x".repeat(600)))]);
    let mut ui = Screen::start(&world, &[], 40, 12);
    ui.say("go")
        .see("<U+202E>^[[2J")
        .see("↓ more")
        .see("Deny")
        .swipe(30)
        .see("> end")
        .lose("↓ more")
        .see("Approve");
    ui.say("stop").see("Stopped.");
    assert!(!world.exists("end"));
}

#[test]
fn always_names_its_prefix_covers_nothing_chained_and_can_be_revoked() {
    let world = World::new([
        bash("touch a 1"),
        bash("touch a 2"),
        bash("touch a 3; touch m"),
        say("First."),
        bash("touch a 4"),
    ]);
    let mut ui = world.ui(&[]);
    ui.say("go").tap("Always").see("touch a …").see("code that the agent can edit").tap("Allow");
    ui.see_card("touch a 3; touch m").say("no").see("First.");
    assert_eq!(["1", "2", "3"].map(|name| world.exists(name)), [true, true, false]);
    ui.say("/grants")
        .tap("499 uses, 30d")
        .see("There are no grants.")
        .tap("Back")
        .say("again")
        .see("Run a command");
    assert_eq!(world.thumb(&["grant", "list", "--json"]).stdout.trim(), "[]");
}

#[test]
fn an_approval_holds_only_for_the_change_that_was_shown() {
    let world = World::new([edit("a.txt", "first", "new"), edit("app.rs", "first", "new"), git("commit")]);
    let mut ui = world.ui(&["--mode", "strict"]);
    ui.say("go").see("Edit a.txt");
    world.sh("echo mine >> a.txt");
    ui.say("y")
        .see("changed since you last saw it")
        .say("y")
        .see("Edit app.rs")
        .say("y")
        .see("Commit 2 files");
    world.sh("echo mine >> app.rs");
    ui.say("y").see("changed since you last saw it").see("your own edits in a.txt, app.rs");
    assert_eq!(
        (world.text("a.txt"), world.sh("git log -1 --format=%s")),
        ("new a.txt\nmine\n".into(), "Add app.rs".into())
    );
}

#[test]
fn a_question_shows_its_choices_on_the_command_line() {
    let world = World::new([call("ask", json!({"question": "Which one?", "choices": ["Red", "Blue"]}))]);
    has(world.thumb(&["run", "paint it"]).exits(3).stderr, "Which one?\n- Red\n- Blue");
    has(world.thumb(&["inbox", &world.first_id("inbox")]).stdout, "- Red\n- Blue");
    assert_eq!(world.rows(&["inbox"])[0]["choices"], json!(["Red", "Blue"]));
}

#[test]
fn a_question_a_todo_list_and_a_plan() {
    let ask = call("ask", json!({"question": "Which one?", "choices": ["Red", "Blue"]}));
    let todo = call("todo", json!({"items": ["[x] Look", "Paint it", "Test"]}));
    let world =
        World::new([ask, write("b.txt", "early"), say("I will paint it."), todo.and(write("b.txt", "blue"))]);
    let mut ui = world.ui(&["--mode", "auto"]);
    ui.say("/plan paint it").see("Which one?").tap("Blue").see("Start on this plan?").see("I will paint it.");
    assert!(!world.exists("b.txt"));
    ui.tap("Approve").see("Done.").tap("1/3 Paint it").see("○ Test");
    assert_eq!(
        (world.text("b.txt"), &world.model.results()[0]),
        ("blue".into(), &"The user answered: Blue".to_owned())
    );
}

#[test]
fn plan_off_on_the_plans_card_ends_the_planning_and_asks_the_model_nothing() {
    let world = World::new([say("I will paint it."), write("b.txt", "blue")]);
    let mut ui = world.ui(&["--mode", "auto"]);
    ui.say("/plan paint it").see("Start on this plan?").say("/plan off").see("Stopped").lose("Approve");
    assert_eq!(world.model.requests().len(), 1);
    ui.say("paint it").see("Done.");
    assert_eq!(world.text("b.txt"), "blue");
}

#[test]
fn a_budget_holds_across_an_approval_unless_the_approver_gives_another() {
    for (flags, code, requests) in [(&[][..], 4, 2), (&["--max-steps", "2"], 0, 3)] {
        let world = World::new([bash("touch b.txt"), read("a.txt"), say("Read.")]);
        world.thumb(&["run", "go", "--max-steps", "2"]).exits(3);
        world.thumb(&[&["approve", &world.first_id("inbox")], flags].concat()).exits(code);
        assert_eq!((world.exists("b.txt"), world.model.requests().len()), (true, requests));
    }
}

#[test]
fn a_cost_limit_that_cannot_hold_is_refused_at_an_approval_too() {
    let world = World::new([bash("touch b.txt")]);
    world.thumb(&["run", "go", "--model", "unpriced"]).exits(3);
    has(
        world.thumb(&["approve", &world.first_id("inbox"), "--max-cost", "1"]).exits(2).stderr,
        "cannot hold",
    );
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn the_model_can_call_only_what_its_session_offered() {
    let world =
        World::new([say("Hello."), call("undo", json!({})), call("screen", json!({"action": "observe"}))]);
    world.thumb(&["run", "hello"]).exits(0);
    world.configure("screen.enabled = true");
    world.thumb(&["run", "go", "--continue", "--mode", "auto"]).exits(0);
    let results = world.model.results();
    has(&results[0], "There is no tool `undo`");
    has(&results[1], "There is no tool `screen`");
}
