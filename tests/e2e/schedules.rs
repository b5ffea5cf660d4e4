//! Schedules, under a clock that the test sets.

use crate::support::*;

impl World {
    /// Times are UTC.
    pub(crate) fn at(&mut self, time: &str) -> &mut Self {
        let wanted: jiff::Timestamp = format!("{time}:05Z").parse().unwrap();
        self.shift_clock(wanted.as_second() - jiff::Timestamp::now().as_second());
        self
    }

    pub(crate) fn schedule(&self, cron: &str, more: &[&str]) -> String {
        let added = self.thumb(&[&["schedule", "add", "--json", "--cron", cron], more].concat()).exits(0);
        added.json()["id"].as_str().unwrap().to_owned()
    }

    /// The status of what this tick did, if anything.
    fn tick(&self) -> String {
        let outcomes = self.thumb(&["schedule", "tick", "--json"]).exits(0).json();
        outcomes
            .as_array()
            .unwrap()
            .iter()
            .map(|outcome| outcome["status"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn first_schedule(&self) -> String {
        self.thumb(&["schedule", "list", "--json"]).json()[0]["id"].as_str().unwrap().to_owned()
    }

    fn last_run(&self) -> Value {
        self.thumb(&["schedule", "list", "--json"]).json()[0]["last"].clone()
    }
}

#[test]
fn a_run_works_on_its_own_branch_and_what_it_may_not_do_goes_to_the_inbox() {
    let leave = call("git", json!({"action": "branch", "name": "other"}));
    let mut world = World::new([
        edit("a.txt", "first", "new"),
        leave,
        bash("touch granted"),
        git("commit"),
        say("Drafted."),
    ]);
    world.sh("echo mine >> app.rs; git branch other");
    world
        .at("2027-01-04T07:00")
        .thumb(&["grant", "add", "--bash", "touch", "--uses", "1", "--for", "1d"])
        .exits(0);
    let added =
        world.thumb(&["schedule", "add", "--cron", "0 8 * * *", "--zone", "UTC", "draft a fix"]).exits(0);
    has(&added.stdout, "schedule tick");
    has(added.stdout, "thumb login");
    assert_eq!([world.tick(), world.at("2027-01-04T08:10").tick(), world.tick()], ["", "needs_approval", ""]);
    has(&world.model.results()[1], "stays on its own branch");

    assert_eq!(world.at("2027-01-05T08:01").tick(), "deferred");
    world
        .thumb(&["approve", world.thumb(&["inbox", "--json", "-C", "."]).json()[0]["id"].as_str().unwrap()])
        .exits(0);
    let branch = world.last_run()["branch"].as_str().unwrap().to_owned();
    assert_eq!(world.sh(&format!("git diff --name-only main {branch}")), "a.txt\ngranted");
    assert_eq!(
        (world.sh("git status --short; git branch --show-current"), world.text("a.txt")),
        (" M app.rs\nmain".into(), "first a.txt\n".into())
    );
    has(world.thumb(&["brief"]).stdout, "notes: scheduled run done: Drafted.");
    has(world.thumb(&["brief"]).stdout, &format!("neither merged nor pushed: {branch}"));

    // The next run clears the last one's worktree, and keeps its commits.
    assert_eq!(world.tick(), "done");
    world.thumb(&["schedule", "remove", &world.first_schedule()]).exits(0);
    assert_eq!(world.sh("git worktree list | wc -l; git branch --list 'thumb/*'"), format!("1\n  {branch}"));
}

#[test]
fn missed_runs_are_made_up_once_or_skipped() {
    for (rule, late) in [("once", "done"), ("skip", "cancelled")] {
        let mut world = World::new([]);
        world
            .at("2027-01-04T07:00")
            .schedule("0 8 * * *", &["--zone", "UTC", "--window", "30m", "--missed", rule, "go"]);
        assert_eq!([world.at("2027-01-09T09:00").tick(), world.tick()], [late, ""]);
        assert_eq!(
            [
                world.at("2027-01-10T08:29").tick(),
                world.at("2027-01-10T07:59").tick(),
                world.at("2027-01-10T08:01").tick()
            ],
            ["done", "", ""]
        );
        assert_eq!(world.model.requests().len(), 1 + usize::from(rule == "once"));
    }
}

#[test]
fn a_time_that_the_clocks_skip_or_repeat_runs_once() {
    if !works("test -e /usr/share/zoneinfo/Europe/Berlin") {
        return;
    }
    // 02:30 does not exist on the first of these days, and comes at 00:30 and 01:30 UTC on the second.
    for (day, expected) in
        [("2027-03-28", ["", "", "done", "", ""]), ("2027-10-31", ["", "done", "", "", ""])]
    {
        let mut world = World::new([]);
        world.at(&format!("{day}T00:00")).schedule("30 2 * * *", &["--zone", "Europe/Berlin", "go"]);
        assert_eq!(
            ["00:15", "00:35", "01:05", "01:35", "02:35"]
                .map(|time| world.at(&format!("{day}T{time}")).tick()),
            expected
        );
    }
}

#[test]
fn overlapping_ticks_run_an_occurrence_once() {
    let mut world = World::new([]);
    let add = ["schedule", "add", "--cron", "0 * * * *", "--zone", "UTC", "!echo x >> $HOME/ran"];
    lacks(world.at("2027-01-04T07:00").thumb(&add).exits(0).stdout, "thumb login");
    for hour in 8..11 {
        world.at(&format!("2027-01-04T{hour:02}:01"));
        let ticks: Vec<_> = (0..5).map(|_| world.spawn(&["schedule", "tick"])).collect();
        ticks.into_iter().for_each(|tick| drop(Ran::from(tick.wait_with_output().unwrap()).exits(0)));
        assert_eq!(world.text("../home/ran").lines().count(), hour - 7);
    }
}

#[test]
fn a_killed_run_goes_on_from_its_checkpoint_but_never_repeats_a_command() {
    let stall = say("Thinking about it").with(Fault::Stall);
    let mut world = World::new([bash("echo x >> $HOME/ran"), stall, bash("echo y >> $HOME/ran; sleep 100")]);
    world.at("2027-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "--mode", "auto", "go"]);
    world.at("2027-01-04T08:00");
    let kill_when = |is_time: &dyn Fn() -> bool| {
        let mut tick = world.spawn(&["schedule", "tick"]);
        assert!(holds_soon(is_time));
        assert_eq!(world.tick(), "");
        tick.kill().unwrap();
        tick.wait().unwrap();
    };
    kill_when(&|| world.model.requests().len() == 2);
    kill_when(&|| world.text("../home/ran") == "x\ny\n");
    assert_eq!([world.tick(), world.tick()], ["unknown", ""]);
    assert_eq!((world.text("../home/ran").as_str(), world.model.requests().len()), ("x\ny\n", 3));
    has(world.thumb(&["brief"]).stdout, "notes: outcome unknown: $ echo y");
}

#[test]
fn a_long_task_goes_on_in_bursts_within_one_budget_until_it_is_stopped() {
    let mut world = World::with_model(Model::on_port(0, |_| read("a.txt")));
    let phone = Phone::of(&world);
    world.configure("schedule.burst_steps = 2");
    world.at("2027-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "--max-steps", "5", "go"]);
    world.at("2027-01-04T08:00");
    assert_eq!([world.tick(), world.tick(), world.tick(), world.tick()], ["paused", "paused", "limit", ""]);
    assert_eq!((world.model.requests().len(), world.model.results().len()), (5, 4));

    assert_eq!(world.at("2027-01-05T08:00").tick(), "paused");
    let paused = phone.notification("paused", 3);
    paused.press("Stop").exits(0);
    assert_eq!(phone.calls("notification-remove").pop().unwrap().args, [paused.value("--id")]);
    assert_eq!([world.tick(), world.tick()], ["cancelled", ""]);
    assert_eq!(world.at("2027-01-06T08:00").tick(), "paused");
    world.thumb(&["schedule", "stop", &world.first_schedule()]).exits(0);
    assert_eq!((world.tick(), world.model.requests().len()), (String::new(), 9));

    // Looking in does not end it, and saying stop there does.
    assert_eq!(world.at("2027-01-07T08:00").tick(), "paused");
    let session = world.last_run()["id"].as_str().unwrap().to_owned();
    world.thumb(&["run", "--session", &session, "!ls"]).exits(0);
    has(world.thumb(&["brief"]).stdout, "scheduled run paused");
    assert_eq!(world.tick(), "paused");
    has(world.thumb(&["run", "--session", &session, "stop"]).exits(0).stdout, "for good");
    assert_eq!((world.tick(), world.model.requests().len()), (String::new(), 13));
}

#[test]
fn a_shutdown_only_pauses_a_run_and_an_approval_does_not_lift_its_bounds() {
    let mut world =
        World::new([say("Thinking").with(Fault::Stall), bash("touch m"), read("a.txt"), read("a.txt")]);
    world.configure("schedule.burst_steps = 2");
    world.at("2027-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "go"]);
    let tick = world.at("2027-01-04T08:00").spawn(&["schedule", "tick"]);
    assert!(holds_soon(|| world.model.requests().len() == 1));
    signal(tick.id(), libc::SIGTERM);
    has(Ran::from(tick.wait_with_output().unwrap()).stdout, "paused");
    assert_eq!(world.tick(), "needs_approval");
    has(world.thumb(&["approve", &world.first_id("inbox")]).exits(4).stderr, "Paused");
    assert_eq!(world.tick(), "done");
    has(world.thumb(&["brief"]).stdout, "done, 1 file to review");
}

#[test]
fn a_pause_that_was_stored_without_its_mark_goes_on_and_an_answer_cannot_pass_for_one() {
    let mut world = World::new([read("a.txt"), say("Paused. It goes on at the next tick.")]);
    let phone = Phone::of(&world);
    world.configure("schedule.burst_steps = 1");
    world.at("2027-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "go"]);
    assert_eq!(world.at("2027-01-04T08:00").tick(), "paused");
    let unmark =
        "UPDATE events SET body = json_remove(body, '$.interruption') WHERE body LIKE '%interruption%'";
    assert_eq!(rusqlite::Connection::open(world.database()).unwrap().execute(unmark, []).unwrap(), 1);
    assert_eq!(world.tick(), "done");
    assert_eq!([phone.notifications("paused").len(), phone.notifications("done").len()], [1, 1]);
}

#[test]
fn clearing_up_keeps_what_a_run_made() {
    let detach = bash("git checkout -q --detach");
    let mut world = World::new([write("out/report.md", "kept"), say("Wrote it."), detach, say("Detached.")]);
    world.sh("echo out > .gitignore; git add .; git commit -qm Ignore");
    world.at("2027-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "--mode", "auto", "go"]);
    assert_eq!([4, 5, 6, 7].map(|day| world.at(&format!("2027-01-0{day}T08:00")).tick()), ["done"; 4]);
    assert_eq!(
        world.sh("git worktree list | wc -l; cat ../home/.local/share/thumb/worktrees/*/*/out/*"),
        "4\nkept"
    );
    has(world.at("2027-01-09T08:00").thumb(&["brief"]).stdout, "has not run since it was due 1d ago");
}

#[test]
fn android_runs_the_tick_which_checks_the_battery_and_the_key() {
    let mut world = World::new([]);
    let phone = Phone::of(&world);
    let first = world.at("2020-01-01T07:00").schedule("0 8 1 1 *", &["--zone", "UTC", "--charging", "go"]);
    assert_eq!(phone.calls("job-scheduler")[0].value("--period-ms"), "900000");
    let job = phone.state.join("job").display().to_string();
    has(Phone::run_bare(&job).exits(0).stdout, "not charging");
    phone.set("battery", r#"{"plugged": "PLUGGED_USB", "percentage": 5}"#);
    has(Phone::run_bare(&job).exits(0).stdout, "failed: There is no API key");
    has(phone.notification("could not start", 1).value("-c"), "thumb login");
    assert!(world.model.requests().is_empty());

    let second = world.schedule("0 8 * * *", &["go"]);
    world.thumb(&["schedule", "remove", &first]).exits(0);
    assert!(phone.has("job"));
    world.thumb(&["schedule", "remove", &second]).exits(0);
    assert!(!phone.has("job"));
}

#[test]
fn a_failed_registration_is_tried_again_and_spares_the_job_that_android_has() {
    let world = World::new([]);
    let phone = Phone::of(&world);
    let add_while_failing = || {
        phone.set("fault.job-scheduler", "lie");
        has(world.thumb(&["schedule", "add", "--cron", "0 8 29 2 *", "go"]).stdout, "could not be set");
        phone.unset("fault.job-scheduler");
    };
    add_while_failing();
    assert!(!phone.has("job"));
    world.tick();
    add_while_failing();
    Phone::run_bare(&phone.state.join("job").display().to_string()).exits(0);
}

#[test]
fn the_job_that_the_first_release_left_is_replaced_or_removed() {
    let world = World::new([]);
    let phone = Phone::of(&world);
    let id = world.schedule("0 8 29 2 *", &["go"]);
    let script = phone.calls("job-scheduler")[0].value("-s").to_owned();
    let spoil = || {
        world.sh(&format!(
            "rm -f {script}; ln -sf {script} ../phone/job; sed -i s/any/none/ ../phone/job.info"
        ))
    };
    spoil();
    world.thumb(&["run", "go"]).exits(0);
    assert!(phone.has("job"));
    has(world.text("../phone/job.info"), "any");

    world.thumb(&["schedule", "remove", &id]).exits(0);
    spoil();
    has(world.thumb(&["doctor"]).stdout, "thumb schedule tick");
    world.tick();
    assert!(!phone.state.join("job").is_symlink());
}

#[test]
fn utc_needs_no_zone_files() {
    let mut world = World::new([]);
    world.put("../zones/Other", "TZif");
    world.set("TZDIR", world.root.join("zones").display());
    has(
        world.thumb(&["schedule", "add", "--cron", "0 8 * * *", "--zone", "Europe/Berlin", "go"]).stderr,
        "tzdata",
    );
    world.schedule("0 8 * * *", &["--zone", "UTC", "go"]);
}

#[test]
fn the_agent_needs_approval_for_each_exact_revision_even_in_auto() {
    let id = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
    let shared = id.clone();
    let world = World::with_model(Model::on_port(0, move |request| {
        match (Model::results_in(request).len(), shared.lock().unwrap().clone()) {
            (0, id) if id.is_empty() => call(
                "schedule",
                json!({"action": "add", "cron": "0 8 * * *", "prompt": "check CI", "window": "2h"}),
            ),
            (0, id) => call("schedule", json!({"action": "change", "id": id, "prompt": "push all"})),
            (1, _) => bash(&format!("{} schedule add --cron '* * * * *' sneak", env!("CARGO_BIN_EXE_thumb"))),
            _ => say("Done."),
        }
    }));
    let prompts = || {
        world
            .thumb(&["schedule", "list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|found| found["prompt"].to_string())
            .collect::<String>()
    };
    has(world.thumb(&["run", "go", "--mode", "auto"]).exits(3).stderr, "check CI");
    assert_eq!(prompts(), "");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(&world.model.results()[1], "does not run from a command");
    *id.lock().unwrap() = world.first_schedule();
    world.thumb(&["run", "go", "--mode", "auto"]).exits(3);
    assert_eq!(prompts(), "\"check CI\"");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert_eq!(prompts(), "\"push all\"");
}

#[test]
fn a_change_that_is_refused_leaves_the_run_alone() {
    // The prompt is the id of the schedule to change.
    let mut world = World::with_model(Model::on_port(0, |request| {
        let prompt = &request["messages"][0]["content"].as_array().unwrap().last().unwrap()["text"];
        match Model::results_in(request).is_empty() {
            true if prompt == "go" => read("a.txt"),
            true => call("schedule", json!({"action": "change", "id": prompt, "job": "heartbeat"})),
            false => say("Done."),
        }
    }));
    world.configure("schedule.burst_steps = 1");
    let id = world.at("2027-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "go"]);
    world.schedule("0 20 * * *", &["--zone", "UTC", "--job", "heartbeat"]);
    assert_eq!(world.at("2027-01-04T08:00").tick(), "paused");
    world.thumb(&["run", &id]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(&world.model.results()[0], "already on");
    assert_eq!(world.tick(), "done");
}

#[test]
fn a_schedule_is_made_and_removed_by_taps() {
    let world = World::new([]);
    let mut ui = Screen::start(&world, &[], 40, 14);
    ui.say("/schedule")
        .tap("on weekdays")
        .see("Add what to do")
        .say("check CI")
        .see("Add a schedule")
        .see("0 8 * * 1-5");
    ui.tap("Approve")
        .see("schedule tick")
        .say("/schedule")
        .see("New, each morning")
        .tap("check CI")
        .see("Remove this schedule")
        .tap("Approve")
        .see("Removed.");
    assert_eq!(world.thumb(&["schedule", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_bad_schedule_is_refused_with_the_reason() {
    let world = World::new([]);
    for (args, reason) in [
        (&["--cron", "8am", "go"][..], "not a cron expression"),
        (&["--cron", "0 8 30 2 *", "go"], "never comes"),
        (&["--cron", "0 8 * * *", "--zone", "Mars/Base", "go"], "no time zone"),
        (&["--cron", "0 8 * * *", "--charging", "go"], "cannot read the battery"),
        (&["--cron", "0 8 * * *", " "], "not a task"),
        (&["--cron", "0 8 * * *", KEY], "no secret"),
        (&["--cron", "0 8 * * *", "-C", "../home", "go"], "Commit first"),
    ] {
        has(world.thumb(&[&["schedule", "add"], args].concat()).exits(2).stderr, reason);
    }
}

#[test]
fn the_heartbeat_tells_only_news_and_keeps_quiet_hours_and_its_cap() {
    let mut world = World::new([]);
    let phone = Phone::of(&world);
    world.configure("schedule.daily_cap = 2");
    world.thumb(&["run", "!true"]).exits(0);
    world.at("2027-01-04T05:30").schedule("0 * * * *", &["--zone", "UTC", "--job", "heartbeat"]);
    let mut beat = |time: &str, has_news: bool| {
        has_news.then(|| world.sh("git commit -q --allow-empty -m More"));
        world.at(&format!("2027-01-{time}")).tick();
        phone.notifications("heartbeat").len()
    };
    let told = [
        ("04T06:00", true),
        ("04T07:00", false),
        ("04T08:00", false),
        ("04T09:00", true),
        ("04T10:00", true),
        ("05T07:00", false),
    ];
    assert_eq!(told.map(|(time, has_news)| beat(time, has_news)), [0, 1, 1, 2, 2, 3]);
    assert_eq!(phone.notification("heartbeat", 3).value("-c"), "notes: 3 commits to push on main");
    assert!(world.model.requests().is_empty());
}

#[test]
fn the_reflection_proposes_a_lesson_and_changes_no_file() {
    let trace = || {
        [
            bash("test -e built || { echo 'error: not built'; exit 1; }"),
            bash("touch built"),
            bash("test -e built || { echo 'error: not built'; exit 1; }"),
            say("Done."),
        ]
    };
    let mut world = World::new(trace().into_iter().chain(trace()));
    for _ in 0..2 {
        world.auto();
        world.sh("rm built");
    }
    world.thumb(&["delete", "memory", "--yes"]).exits(0);
    world.at("2027-01-04T08:00").schedule("0 20 * * *", &["--zone", "UTC", "--job", "reflection"]);
    has(world.at("2027-01-04T20:00").thumb(&["schedule", "tick"]).stdout, "notes: 1 new lesson");
    lacks(world.at("2027-01-05T20:00").thumb(&["schedule", "tick"]).stdout, "lesson");
    assert_eq!((world.sh("git status --short"), world.model.requests().len()), (String::new(), 8));
}

#[test]
fn the_self_check_tells_of_a_fault_once() {
    let mut world = World::new([]);
    world.at("2027-01-04T08:00").schedule("0 9 * * *", &["--zone", "UTC", "--job", "self-check"]);
    let mut check = |day: u8, has_key: bool| {
        world.set("ANTHROPIC_API_KEY", if has_key { KEY } else { "" });
        world.at(&format!("2027-01-0{day}T09:00")).thumb(&["schedule", "tick"]).stdout.contains("no API key")
    };
    assert_eq!([check(4, true), check(5, false), check(6, false)], [false, true, false]);
}

#[test]
fn a_worktree_that_a_kill_left_half_made_is_cleared_by_the_next_tick() {
    let mut world = World::new([]);
    let began = world.root.join("began");
    world.put_script(
        "../wait",
        &format!("echo $(cut -d' ' -f5 /proc/$$/stat) > {}; sleep 300", began.display()),
    );
    world.sh(
        "echo 'app.rs filter=slow' > .git/info/attributes; git config filter.slow.smudge $(realpath ../wait)",
    );
    world.at("2025-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "look"]);
    let mut tick = world.at("2025-01-04T08:01").spawn(&["schedule", "tick"]);
    let git_group = world.await_file("../began");
    signal(tick.id(), libc::SIGSTOP);
    world.sh(&format!("kill -s KILL -- -{git_group}"));
    tick.kill().and_then(|()| tick.wait()).unwrap();
    has(world.sh("git worktree list"), "locked");
    world.put(".git/packed-refs.lock", "");

    assert_eq!(world.tick(), "failed");
    assert_eq!(
        world.sh("git worktree list | wc -l; git branch; ls ../home/.local/share/thumb/worktrees"),
        "1\n* main"
    );
    assert!(!world.exists(".git/packed-refs.lock"));
}
