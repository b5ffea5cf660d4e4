//! Forks, tasks in worktrees, and the queue.

use crate::support::*;

impl World {
    pub(crate) fn rows(&self, args: &[&str]) -> Vec<Value> {
        self.thumb(&[args, &["--json"]].concat()).exits(0).json().as_array().unwrap().clone()
    }

    /// For a command that prints an id and nothing else.
    #[track_caller]
    pub(crate) fn new_session(&self, args: &[&str]) -> String {
        let id = self.thumb(args).exits(0).stdout.trim_end().to_owned();
        assert!(id.len() == 8 && id.chars().all(char::is_alphanumeric), "{id}");
        id
    }

    /// Returns the session and its folder.
    fn start_task(&self, prompt: &str) -> (String, String) {
        self.thumb(&["run", "--worktree", "--mode", "auto", prompt]).exits(0);
        let row = &self.rows(&["sessions"])[0];
        (row["id"].as_str().unwrap().to_owned(), row["folder"].as_str().unwrap().to_owned())
    }

    fn queue(&self, more: &[&str]) -> String {
        let added = self.thumb(&[&["queue", "add", "--json"], more].concat()).exits(0);
        added.json()["id"].as_str().unwrap().to_owned()
    }

    fn queue_states(&self) -> String {
        let tasks = self.rows(&["queue", "list", "--all"]);
        tasks.iter().map(|task| task["state"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

/// Three prompts, each of which changes files.
fn three_prompts(more: impl IntoIterator<Item = Turn>) -> (World, String) {
    let turns = [
        [edit("a.txt", "first", "alpha"), say("Did alpha.")],
        [edit("a.txt", "alpha", "beta").and(write("new.txt", "made\n")), say("Did beta.")],
        [bash("rm app.rs; echo gamma >> a.txt"), say("Did gamma.")],
    ];
    let world = World::new(turns.into_iter().flatten().chain(more));
    world.thumb(&["run", "--mode", "auto", "prompt one"]).exits(0);
    for prompt in ["prompt two", "prompt three"] {
        world.thumb(&["run", "--mode", "auto", "--continue", prompt]).exits(0);
    }
    let session = world.first_id("sessions");
    (world, session)
}

#[test]
fn a_fork_has_the_conversation_so_far_and_changes_nothing() {
    let (world, session) = three_prompts([say("Other way."), say("Afresh.")]);
    let state = || world.sh(&format!("git status --short; git diff; $THUMB export {session}"));
    let before = state();
    let fork = world.new_session(&["fork", &session, "--before", "2"]);
    let row = &world.rows(&["sessions"])[0];
    assert_eq!(
        [&row["id"], &row["parent"], &row["branch"], &row["state"]],
        [&fork, &session, "main", "done"]
    );
    world.thumb(&["run", "--continue", "try again"]).exits(0);
    has(world.model.last(), "Did alpha.");
    lacks(world.model.last(), "prompt two");
    assert_eq!(state(), before);

    let empty = world.new_session(&["fork", &session, "--before", "1"]);
    world.thumb(&["run", "--session", &empty, "start over"]).exits(0);
    lacks(world.model.last(), "prompt one");
    assert_eq!(world.rows(&["prompts", &world.new_session(&["fork", &session])]).len(), 3);
    for number in ["0", "4"] {
        has(world.thumb(&["fork", &session, "--before", number]).exits(2).stderr, "has 3 prompts");
    }
    has(world.thumb(&["fork", "nosuch"]).exits(2).stderr, "no session");
}

#[test]
fn a_waiting_card_stays_with_the_session_that_asked() {
    let world = World::new([bash("touch ran"), say("Went on.")]);
    world.thumb(&["run", "go"]).exits(3);
    let session = world.first_id("sessions");
    let fork = world.new_session(&["fork", &session]);
    world.thumb(&["run", "--session", &fork, "--mode", "auto", "continue"]).exits(0);
    assert!(!world.exists("ran"));
    let cards = world.rows(&["inbox"]);
    assert_eq!((cards.len(), cards[0]["session"].as_str()), (1, Some(&*session)));
    assert_eq!(world.rows(&["sessions"])[1]["state"], "needs_approval");
}

#[test]
fn sessions_are_renamed_and_searched() {
    let world = World::new([say("Die GRÖSSE ist 100%."), say("Nothing."), say("More.")]);
    world.thumb(&["run", "measure the cache"]).exits(0);
    let session = world.first_id("sessions");
    world.thumb(&["run", "other work"]).exits(0);
    world.thumb(&["rename", &session, " Disk\nuse "]).exits(0);
    world.thumb(&["rename", &session, " "]).exits(2);
    world.thumb(&["run", "--session", &session, "again"]).exits(0);
    for words in ["grösse CACHE", "disk", "100%"] {
        let found = world.rows(&["sessions", "--search", words]);
        assert_eq!((found.len(), &found[0]["title"]), (1, &json!("Disk use")), "{words}");
    }
    for words in ["cache other", "m_asure", "prompt"] {
        assert!(world.rows(&["sessions", "--search", words]).is_empty(), "{words}");
    }
}

#[test]
fn a_task_has_its_own_worktree_with_the_repos_grants_and_memory_and_merges_in_one_step() {
    let world = World::new([bash("cp ready granted"), edit("a.txt", "first", "new"), say("Done.")]);
    world.sh("printf '.env\\nready\\n' > .gitignore; git add .; git commit -qm Ignore");
    world.sh("echo A=1 > .env; echo mine >> app.rs; echo 'Prefer tabs.' > memory.md");
    let own = format!("[worktree.repos.{:?}]\nsetup = 'test -f .env && echo yes > ready'", world.repo);
    world.configure(&format!("[worktree]\ncopy = ['.env']\nsetup = 'false'\n{own}"));
    world.thumb(&["grant", "add", "--bash", "cp", "--uses", "1", "--for", "1h"]).exits(0);
    has(
        world.thumb(&["run", "--worktree", "Fix the zone"]).exits(0).stderr,
        "without your changes to 2 files",
    );
    has(world.model.last(), "Prefer tabs.");
    let row = world.rows(&["sessions", "-C", "."]).remove(0);
    let [id, branch, folder] = ["id", "branch", "folder"].map(|key| row[key].as_str().unwrap());
    assert_eq!(branch, format!("thumb/fix-the-zone-{id}"));
    assert_eq!(
        (world.text("a.txt"), world.text(&format!("{folder}/.env"))),
        ("first a.txt\n".into(), "A=1\n".into())
    );

    world.thumb(&["worktree", "merge", id]).exits(3);
    has(world.thumb(&["worktree", "merge", id, "--yes"]).exits(0).stdout, "Its worktree is removed.");
    assert_eq!(
        world.sh("git show --format=%s --name-only; git branch"),
        "Fix the zone\n\na.txt\ngranted\n* main"
    );
    assert_eq!(world.sh("git status --short"), " M app.rs\n?? memory.md");
    assert!(!world.exists(folder) && world.rows(&["worktree", "list"]).is_empty());
    world.thumb(&["run", "--session", id, "status"]).exits(0);
}

#[test]
fn a_task_that_cannot_start_leaves_no_worktree() {
    let world = World::new([]);
    world.configure("[worktree]\nsetup = 'echo no such package; exit 7'");
    has(world.thumb(&["run", "--worktree", "go"]).exits(1).stderr, "exited with 7.\nno such package");
    world.configure("");
    world.thumb(&["run", "--worktree", " "]).exits(2);
    world.thumb(&["run", "--worktree", "--continue", "go"]).exits(2);
    has(
        world.try_sh("mkdir ../plain; cd ../plain; $THUMB run --worktree go").exits(2).stderr,
        "Commit first",
    );
    assert_eq!(world.sh("git worktree list | wc -l; git branch").trim(), "1\n* main");
}

#[test]
fn no_kind_of_work_is_discarded_unasked() {
    let world = World::new([say("Ok.")]);
    world.sh("printf '*.log\\ntarget/\\n' > .gitignore; git add .; git commit -qm Ignore");
    let (id, folder) = world.start_task("look");
    let kinds = [
        ("echo x > notes.log", "ignored files", "rm notes.log"),
        (
            "echo x > ../old.log; touch -d '1 day ago' ../old.log; mv ../old.log .",
            "ignored files",
            "rm old.log",
        ),
        ("echo x > new.txt", "uncommitted changes: new.txt", "git add ."),
    ];
    for (make, warning, clear) in kinds {
        world.sh(&format!("cd {folder}; {make}"));
        has(world.thumb(&["worktree", "discard", &id]).exits(2).stderr, warning);
        world.sh(&format!("cd {folder}; {clear}"));
    }
    world.sh(&format!("cd {folder}; git commit -qm Kept; mkdir target; echo x > target/built"));
    has(world.thumb(&["worktree", "discard", &id]).exits(2).stderr, "neither merged nor pushed: Kept");
    world.sh(&format!("cd {folder}; git branch saved"));
    world.thumb(&["worktree", "discard", &id]).exits(0);
    assert_eq!(world.sh("git branch"), "* main\n  saved");
}

#[test]
fn a_discard_drops_the_waiting_card_and_a_conflict_changes_nothing() {
    let world = World::new([edit("a.txt", "first", "task"), say("Done."), bash("touch ran")]);
    let (id, folder) = world.start_task("change it");
    world.sh("echo user > a.txt; git commit -qam Mine; echo dirty >> app.rs");
    has(world.thumb(&["worktree", "merge", &id, "--yes"]).exits(1).stderr, "conflicts with main in a.txt");
    assert_eq!((world.sh("git status --short"), world.text("a.txt")), (" M app.rs".into(), "user\n".into()));
    world.thumb(&["run", "--session", &id, "more"]).exits(3);
    world.thumb(&["worktree", "discard", &id, "--yes"]).exits(0);
    assert!(world.rows(&["inbox"]).is_empty() && !world.exists(&folder));
}

#[test]
fn a_task_ends_in_a_pull_request() {
    let world = World::new([edit("a.txt", "first", "task"), say("Done.")]);
    let (id, folder) = world.start_task("change it");
    has(world.thumb(&["worktree", "pr", &id, "-m", "Change a", "--yes"]).exits(0).stdout, "/pull/");
    assert_eq!(world.remote(&format!("log -1 --format=%s thumb/change-it-{id}")), "Change a");
    assert!(!world.exists(&folder));
}

#[test]
fn queued_tasks_wait_for_the_network_then_run_in_order_and_once() {
    let world = World::new([
        write("one.txt", "1"),
        say("Wrote one."),
        bash("touch ran"),
        write("own.txt", "3"),
        say("Third."),
        say("Ran."),
    ]);
    world.put("../home/.config/thumb/config.toml", "base_url = 'http://127.0.0.1:1'");
    let first = world.queue(&["task one"]);
    world.queue(&["task two"]);
    let dropped = world.queue(&["never"]);
    world.queue(&["task three", "--worktree"]);
    world.thumb(&["queue", "remove", &dropped]).exits(0);
    world.thumb(&["queue", "remove", &dropped]).exits(2);
    world.thumb(&["queue", "add", " "]).exits(2);
    world.thumb(&["queue", "run"]).exits(1);
    assert_eq!(world.queue_states(), "queued queued queued");

    world.configure("[schedule]\nburst_steps = 1");
    let both = [world.spawn(&["queue", "run"]), world.spawn(&["queue", "run"])];
    both.into_iter().for_each(|child| drop(Ran::from(child.wait_with_output().unwrap()).exits(0)));
    world.thumb(&["schedule", "tick"]).exits(0);
    assert_eq!((world.queue_states(), world.model.requests().len()), ("done needs_approval done".into(), 5));
    assert!(world.exists("one.txt") && !world.exists("ran") && !world.exists("own.txt"));
    has(world.rows(&["worktree", "list"])[0]["holds"].to_string(), "own.txt");
    for listing in ["inbox", "brief"] {
        has(world.thumb(&[listing]).exits(0).stdout, "Wrote one.");
    }
    world.configure("");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert!(world.exists("ran") && world.rows(&["queue", "list"]).is_empty());
    world.thumb(&["run", "--session", &first, "status"]).exits(0);
}

#[test]
fn a_tick_runs_the_queue_and_a_killed_task_never_runs_again() {
    let world = World::new([bash("echo once >> count; sleep 60"), say("Second.")]);
    world.queue(&["first", "--mode", "auto"]);
    world.queue(&["second"]);
    let mut runner = world.spawn(&["queue", "run"]);
    world.await_file("count");
    assert_eq!(world.rows(&["sessions"])[0]["state"], "running");
    runner.kill().unwrap();
    runner.wait().unwrap();
    assert_eq!(world.rows(&["sessions"])[0]["state"], "interrupted");
    world.thumb(&["schedule", "tick"]).exits(0);
    assert_eq!((world.queue_states(), world.text("count")), ("unknown done".into(), "once\n".into()));
}

#[test]
fn a_rewind_takes_back_later_prompts_around_the_users_edits_and_can_be_undone() {
    let (world, session) = three_prompts([say("Other way.")]);
    let export = || world.thumb(&["export", &session]).stdout;
    let whole = export();
    world.sh("echo mine >> README.md");
    let fork = world.new_session(&["rewind", &session, "--before", "2"]);
    let files = || world.sh("git status --short; cat a.txt");
    assert_eq!(files(), " M README.md\n M a.txt\nalpha a.txt");
    world.thumb(&["run", "--continue", "try again"]).exits(0);
    has(world.model.last(), "Did alpha.");
    for later in ["prompt two", "new.txt", "gamma"] {
        lacks(world.model.last(), later);
    }
    assert_eq!(export(), whole);

    world.thumb(&["run", "--session", &fork, "undo"]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert_eq!(files(), " M README.md\n M a.txt\n D app.rs\n?? new.txt\nbeta a.txt\ngamma");
    world.put("new.txt", "the user's now\n");
    has(world.thumb(&["rewind", &session, "--before", "1"]).exits(1).stderr, "Left new.txt as it is");
    assert_eq!(files(), " M README.md\n?? new.txt\nfirst a.txt");
}

fn task(prompt: &str) -> Turn {
    call("task", json!({"prompt": prompt}))
}

#[test]
fn a_helper_has_a_fresh_context_only_reads_and_leaves_just_its_answer() {
    let tries = read("a.txt")
        .and(write("b.txt", "x"))
        .and(bash("touch ran"))
        .and(call("git", json!({"action": "branch", "name": "other", "create": true})))
        .and(read("../home/.gitconfig"))
        .and(read(".env"))
        .and(task("deeper"))
        .and(call("ask", json!({"question": "May I?"})));
    let world = World::new([task("find it"), tries, say("It is in a.txt:1."), say("Found.")]);
    world.put(".env", "A=hidden");
    let ran = world.thumb(&["run", "the main prompt", "--mode", "auto", "--json"]).exits(0);
    let requests = world.model.requests();
    let offered: Vec<&Value> =
        requests[1]["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(offered, ["read", "search", "git"]);
    lacks(requests[1].to_string(), "the main prompt");
    let results = Model::results_in(&requests[2]);
    has(&results[0], "first a.txt");
    assert!(
        results[1..].iter().all(|result| result.contains("Refused") || result.contains("no tool")),
        "{results:?}"
    );
    assert_eq!(world.sh("git status --short; git branch"), "?? .env\n* main");
    assert_eq!(world.model.results(), ["It is in a.txt:1."]);
    lacks(world.model.last(), "first a.txt");
    let sent: usize = requests.iter().map(|request| request.to_string().len()).sum();
    assert_eq!(ran.json()["bytes_sent"], sent);
}

#[test]
fn a_helper_that_repeats_a_call_is_told_so_and_then_has_to_answer() {
    let turns = [task("look")].into_iter().chain((0..8).map(|_| read("a.txt")));
    let world = World::new(turns.chain([say("Only a.txt."), say("Done.")]));
    world.thumb(&["run", "go"]).exits(0);
    let requests = world.model.requests();
    let first_with = |words: &str| requests.iter().position(|request| request.to_string().contains(words));
    assert_eq!([first_with("You are in a loop"), first_with("Make no more calls")], [Some(4), Some(9)]);
    assert_eq!(world.model.results(), ["Only a.txt."]);
}

#[test]
fn a_helper_spends_the_runs_budget_and_stops_with_it() {
    for (flag, requests) in [("--max-steps", 3), ("--max-tool-calls", 5)] {
        let world = World::new([task("look")].into_iter().chain((0..9).map(|_| read("a.txt"))));
        has(world.thumb(&["run", "go", flag, "3"]).exits(4).stderr, flag);
        assert_eq!(world.model.requests().len(), requests);
    }
    let world = World::new([task("look"), say("Never ends.").with(Fault::Stall)]);
    let run = world.spawn(&["run", "go"]);
    assert!(holds_soon(|| world.model.requests().len() == 2));
    signal(run.id(), libc::SIGINT);
    Ran::from(run.wait_with_output().unwrap()).exits(130);
    assert_eq!(world.model.requests().len(), 2);
}
