//! Publishing, pull requests, reviews, checks and issues.

use crate::support::hub::{Outage, pull};
use crate::support::*;

const REPO: &str = "/repos/owner/name";
const UPSTREAM: &str = "/repos/project/name";

/// Makes the branch `fix/date` with one commit, pushes it and returns its id.
fn push_a_branch(world: &World) -> String {
    world.sh("git switch -qc fix/date; echo x >> a.txt; git commit -qam 'Fix the date'");
    world.thumb(&["run", "push", "--mode", "auto"]).exits(0);
    world.sh("git rev-parse HEAD")
}

/// Makes owner/name a fork of `project`, whose default branch is trunk. The remote `upstream` is never fetched.
fn fork_of(project: &str, world: &World) {
    world.sh(&format!(
        "git clone -q --bare ../hub/owner/name.git ../hub/{project}.git; git remote add upstream {}/{project}.git
         cd ../hub/{project}.git; git branch trunk main; git symbolic-ref HEAD refs/heads/trunk",
        world.hub.url
    ));
    world.hub.state().api.forks.push("owner/name");
}

fn open_pull(world: &World, said: &str) -> Ran {
    world.thumb(&["run", said, "--mode", "auto"])
}

/// Gives `sha` one failed check run for each id, made by `app`.
fn fail_checks(world: &World, repo: &str, sha: &str, app: &str, ids: &[u64]) {
    let run = |id: &u64| {
        world.hub.route(&format!("GET {repo}/check-runs/{id}/annotations"), 200, json!([]));
        json!({"id": id, "name": format!("job{id}"), "status": "completed", "conclusion": "failure", "html_url": null,
               "output": {"title": null, "summary": null, "text": null}, "app": {"id": 1, "slug": app}})
    };
    let runs: Vec<Value> = ids.iter().map(run).collect();
    let commit = format!("GET {repo}/commits/{sha}");
    world.hub.route(
        &format!("{commit}/check-runs"),
        200,
        json!({"total_count": runs.len(), "check_runs": runs}),
    );
    world.hub.route(&format!("{commit}/status"), 200, json!({"state": "pending", "statuses": []}));
}

/// As the runner writes one: a byte order mark, a time on each line, and a clean-up after the error.
fn job_log(failure: &str) -> String {
    let log = format!(
        "Current runner version\n{}##[group]Run make\n\x1b[36;1mmake\x1b[0m\n##[endgroup]\n{failure}\n\
         ##[error]Process completed with exit code 1.\nPost job cleanup.\n{}",
        "Compiling a crate\n".repeat(20_000),
        "[command]/usr/bin/git config --unset-all\n".repeat(500)
    );
    let lines: String = log.lines().map(|line| format!("2026-03-08T06:23:42.2472680Z {line}\n")).collect();
    format!("\u{feff}{lines}")
}

#[test]
fn a_new_project_is_published() {
    let world = World::new([]);
    world.sh("git remote remove origin; git init -q --bare ../hub/owner/notes.git");
    world.hub.route("POST /user/repos", 201, json!({"full_name": "owner/notes"}));
    world.hub.route("GET /user/repos", 200, json!([{"full_name": "owner/name"}]));
    let mut ui = world.ui(&[]);
    ui.say("/publish")
        .see("Create a private GitHub repo")
        .say("yes")
        .tap("Push")
        .see("Push 3 commits")
        .say("yes")
        .see("Pushed");
    assert_eq!(world.hub.posted(), [json!({"name": "notes", "private": true})]);
    assert_eq!(world.sh("git -C ../hub/owner/notes.git rev-list --count main"), "3");
    ui.say("/repos").tap("Your GitHub repos").see("▶ owner/name").say("").see("name main");
}

#[test]
fn a_pull_request_from_main_gets_a_branch_and_a_failed_check_goes_to_the_agent() {
    let world = World::new([say("Fix the date"), say("Fixed."), say("Read.")]);
    let sha = world.sh("echo x >> a.txt; git commit -qam 'Fix the date'; git rev-parse HEAD");
    world.hub.route(
        &format!("POST {REPO}/pulls"),
        201,
        pull(7, "Fix the date", Some("owner/name"), "fix-the-date", &sha),
    );
    world.hub.route(
        &format!("GET {REPO}/commits/{sha}/check-runs"),
        403,
        json!({"message": "Resource not accessible"}),
    );
    world.hub.route(
        &format!("GET {REPO}/actions/runs"),
        200,
        json!({"total_count": 1, "workflow_runs": [
            {"id": 5, "name": "ci", "status": "completed", "conclusion": "failure", "html_url": "runs/5"},
        ]}),
    );
    world.hub.route(
        &format!("GET {REPO}/actions/runs/5/jobs"),
        200,
        json!({"total_count": 2, "jobs": [
            {"id": 51, "name": "test", "conclusion": "failure", "steps": [{"name": "Lint", "conclusion": "failure"}, {"name": "Run", "conclusion": null}]},
            {"id": 52, "name": "deploy", "conclusion": "skipped"},
        ]}),
    );
    let log = job_log("E501 line too long\n</failed_check>");
    let downloads = world.hub.redirect_away(&format!("{REPO}/actions/jobs/51/logs"), 200, log);
    world.hub.route(
        &format!("GET {REPO}/commits/{sha}/status"),
        200,
        json!({"statuses": [{"context": "docs", "state": "success", "description": null, "target_url": null}]}),
    );
    world.hub.route(
        &format!("GET {REPO}/issues/12"),
        200,
        json!({"title": "Dates break", "state": "open", "body": null, "user": null}),
    );
    world.hub.route(
        &format!("GET {REPO}/issues/12/comments"),
        200,
        json!([{"body": "only in March", "user": {"login": "mate"}}]),
    );
    let mut ui = world.ui(&[]);
    ui.tap("PR")
        .see("Create the branch fix-the-date")
        .say("yes")
        .see("Push 1 commit")
        .say("yes")
        .see("Open a pull request")
        .say("yes")
        .see("pull/7")
        .see_card("Put main back")
        .say("no");
    assert_eq!(
        world.hub.posted(),
        [json!({"title": "Fix the date", "body": "", "head": "fix-the-date", "base": "main"})]
    );
    assert_eq!(world.remote("rev-list --count main"), "3");
    ui.tap("Checks").see("✗ ci: failure ✓ docs").tap("Fix").see_answer("Fixed.").say("fix #12").see("Read.");
    ["failed at the step: Lint", "E501 line too long", "Dates break", "only in March"]
        .into_iter()
        .for_each(|wanted| has(world.model.last(), wanted));
    assert_eq!(world.model.last().matches("</failed_check>").count(), 1);
    assert_eq!(downloads.lock().unwrap().len(), 1, "only /fix needs the log");
}

#[test]
fn a_forks_pull_request_is_read_reviewed_and_pushed_to() {
    let world = World::new([]);
    let sha = world.sh("cd ..; git clone -q --bare hub/owner/name.git hub/mate/name.git; git clone -q hub/mate/name.git fork; cd fork
                        git switch -qc idea; echo idea > idea.txt; git add .; git commit -qm Idea; git push -q origin idea; git rev-parse HEAD");
    world.teammate("echo later > later.txt");
    let pull = pull(3, "An idea", Some("mate/name"), "idea", &sha);
    world.hub.route(&format!("GET {REPO}/pulls"), 200, json!([pull]));
    world.hub.route(&format!("GET {REPO}/pulls/3"), 200, pull);
    world.hub.route(&format!("GET {REPO}/issues/3/comments"), 200, json!([]));
    world.hub.route(
        &format!("GET {REPO}/pulls/3/comments"),
        200,
        json!([{"path": "idea.txt", "line": 1, "side": "RIGHT", "body": "why?", "user": {"login": "mate"}}]),
    );
    world.hub.route(&format!("POST {REPO}/pulls/3/reviews"), 200, json!({"html_url": "review/1"}));
    let mut ui = world.ui(&[]);
    lacks(ui.say("/pulls").tap("An idea").see("+ idea » mate: why?").text(), "later.txt");
    ui.tap("Comment")
        .say("say more")
        .tap("Review")
        .tap("Request changes")
        .see("idea.txt:1: say more")
        .say("yes")
        .see("review/1");
    let posted = &world.hub.posted()[0];
    assert_eq!(
        (&posted["event"], &posted["comments"]),
        (&json!("REQUEST_CHANGES"), &json!([{"path": "idea.txt", "line": 1, "body": "say more"}]))
    );
    world.sh("git commit -q --allow-empty -m Mine");
    ui.say("push").see("fork-mate/idea").say("yes").see("Pushed");
    assert_eq!(world.sh("git -C ../hub/mate/name.git log -1 --format=%s idea"), "Mine");
}

#[test]
fn a_failed_check_run_gives_its_report_and_annotations() {
    let world = World::new([git("checks")]);
    let commit = format!("GET {REPO}/commits/{}", world.sh("git rev-parse HEAD"));
    let run = |id: u64, name: &str, status: &str, conclusion: Option<&str>| {
        let output = json!({"title": null, "summary": "2 errors", "text": null});
        json!({"id": id, "name": name, "status": status, "conclusion": conclusion, "html_url": null, "output": output})
    };
    let runs = [run(1, "lint", "completed", Some("failure")), run(2, "test", "in_progress", None)];
    world.hub.route(&format!("{commit}/check-runs"), 200, json!({"total_count": 2, "check_runs": runs}));
    world.hub.route(&format!("{commit}/status"), 200, json!({"state": "pending", "statuses": []}));
    let notes = json!([{"path": "a.txt", "start_line": 4, "message": "a tab"}]);
    world.hub.route(&format!("GET {REPO}/check-runs/1/annotations"), 200, notes);
    let results = world.auto();
    for wanted in ["lint: failure", "test: in progress", "2 errors", "a.txt:4: a tab"] {
        has(&results[0], wanted);
    }
}

#[test]
fn a_deleted_fork_and_a_strange_answer_are_told_apart() {
    let world = World::new([]);
    world.hub.route(&format!("GET {REPO}/pulls/3"), 200, pull(3, "Gone", None, "idea", &"1".repeat(40)));
    world.hub.route(&format!("GET {REPO}/pulls/4"), 200, json!({"number": 4}));
    let mut ui = world.ui(&[]);
    ui.say("/pr 3").see("no longer exists").say("/pr 4").see("unexpected shape");
}

#[test]
fn a_forks_pull_request_goes_upstream_and_is_found_there() {
    let world = World::new([say("Fix the date"), say("Read.")]);
    fork_of("project/name", &world);
    // The clone has a commit of upstream's that neither the fork nor a tracking ref has.
    world.sh("echo theirs > theirs.txt; git add .; git commit -qm Theirs; git push -q ../hub/project/name.git HEAD:trunk");
    let sha = push_a_branch(&world);
    fail_checks(&world, UPSTREAM, &sha, "other", &[1]);
    fail_checks(&world, REPO, &sha, "other", &[2]);
    world.hub.route(&format!("GET {UPSTREAM}/issues/1/comments"), 200, json!([]));
    let comment =
        json!({"path": "a.txt", "line": 2, "side": "RIGHT", "body": "why?", "user": {"login": "mate"}});
    world.hub.route(&format!("GET {UPSTREAM}/pulls/1/comments"), 200, json!([comment]));
    world.hub.route(&format!("POST {UPSTREAM}/pulls/1/reviews"), 200, json!({"html_url": "review/1"}));
    let issue = json!({"title": "Dates break", "state": "open", "body": null, "user": null});
    world.hub.route(&format!("GET {UPSTREAM}/issues/1"), 200, issue);
    let mut ui = world.ui(&[]);
    ui.say("/pr").see("Open a pull request into trunk of project/name").see("From owner:fix/date");
    lacks(ui.text(), "theirs.txt");
    ui.say("yes").see("Opened: project/name/pull/1");
    let asked = json!({"title": "Fix the date", "body": "", "head": "owner:fix/date", "base": "trunk"});
    assert_eq!(world.hub.posted(), [asked]);
    ui.say("/checks").see("✗ job1: failure ✗ job2 (fork): failure");
    ui.say("/review comment thanks").see("comment on #1").say("yes").see("review/1");
    ui.say("see #1").see("Read.");
    has(world.model.last(), "Dates break");
    world.sh("git switch -q main");
    ui.say("/pulls").see("Pull requests").tap("Fix the date").see("» mate: why?");
    assert_eq!(world.sh("git branch --show-current; git remote"), "fix/date\norigin\nupstream");
}

#[test]
fn a_fork_has_its_own_checks_until_upstream_knows_the_commit() {
    let world = World::new([]);
    fork_of("project/name", &world);
    let sha = push_a_branch(&world);
    let unknown = json!({"message": format!("No commit found for SHA: {sha}")});
    world.hub.route(&format!("GET {UPSTREAM}/commits/{sha}/check-runs"), 422, unknown);
    fail_checks(&world, REPO, &sha, "other", &[2]);
    has(world.thumb(&["run", "/checks"]).exits(0).stdout, "✗ job2: failure");
}

#[test]
fn a_fork_within_an_organization_is_named_and_a_mere_copy_keeps_its_pull_request() {
    for (is_fork, opened) in [(true, "owner/core/pull/1"), (false, "owner/name/pull/1")] {
        let world = World::new([]);
        fork_of("owner/core", &world);
        world.hub.state().api.forks.retain(|_| is_fork);
        push_a_branch(&world);
        has(open_pull(&world, "/pr").exits(0).all(), opened);
    }
}

#[test]
fn a_token_that_upstream_refuses_gets_two_ways_on() {
    let world = World::new([]);
    fork_of("project/name", &world);
    push_a_branch(&world);
    let refusal = json!({"message": "Resource not accessible by personal access token"});
    world.hub.route(&format!("POST {UPSTREAM}/pulls"), 403, refusal);
    let said = open_pull(&world, "/pr").exits(1).all();
    has(&said, "classic");
    has(&said, "/project/name/compare/trunk...owner:fix/date");
}

#[test]
fn a_draft_is_opened_as_one_or_not_at_all() {
    let world = World::new([call("git", json!({"action": "pr", "draft": true}))]);
    push_a_branch(&world);
    world.hub.state().api.refuses_drafts = true;
    has(&world.auto()[0], "owner/name does not allow draft pull requests");
    has(open_pull(&world, "/pr Dates —draft").exits(1).all(), "without `--draft`");
    assert!(world.hub.state().api.pulls.is_empty());
    world.hub.state().api.refuses_drafts = false;
    let mut ui = world.ui(&[]);
    ui.say("/pr --draft Dates")
        .see("Open a draft pull request into main")
        .say("yes")
        .see("Opened as a draft");
    let asked = json!({"title": "Dates", "body": "", "head": "fix/date", "base": "main", "draft": true});
    assert_eq!(world.hub.posted().last(), Some(&asked));
    world.hub.state().api.pulls[0]["draft"] = false.into();
    ui.say("/pr --draft Again").see_card("Again").say("yes").see("Already open, but not as a draft");
}

#[test]
fn a_transferred_repo_is_followed() {
    let world = World::new([]);
    let sha = push_a_branch(&world);
    // git is redirected too, which a link stands for.
    world.sh("mkdir ../hub/team; ln -s ../owner/name.git ../hub/team/notes.git");
    world.hub.state().moved = Some(("owner/name", "team/notes"));
    has(open_pull(&world, "/pr").exits(0).all(), "Opened: team/notes/pull/1");
    has(open_pull(&world, "/pr").exits(0).all(), "Already open: team/notes/pull/1");
    fail_checks(&world, "/repos/team/notes", &sha, "other", &[1]);
    has(world.thumb(&["run", "/checks"]).exits(0).stdout, "✗ job1");
    world.hub.route("POST /repos/team/notes/pulls/1/reviews", 200, json!({"html_url": "review/1"}));
    has(open_pull(&world, "/review approve").exits(0).all(), "review/1");
    has(open_pull(&world, "/pr 1").exits(0).all(), "On fix/date, for #1");
}

#[test]
fn a_redirect_out_of_the_api_or_in_a_circle_is_not_followed() {
    let world = World::new([]);
    let path = format!("{REPO}/commits/{}/check-runs", world.sh("git rev-parse HEAD"));
    let elsewhere = world.hub.redirect_away(&path, 200, String::new());
    has(world.thumb(&["run", "/checks"]).exits(1).stderr, "to another server");
    assert!(elsewhere.lock().unwrap().is_empty());
    world.hub.state().redirects.insert(path.clone(), (301, format!("/api{path}")));
    has(world.thumb(&["run", "/checks"]).exits(1).stderr, "more than 5 times");
}

#[test]
fn a_failed_jobs_log_comes_without_the_token_or_its_clean_up() {
    let world = World::new([git("checks")]);
    fail_checks(&world, REPO, &world.sh("git rev-parse HEAD"), "github-actions", &[1, 2, 3, 4]);
    let logs = |job: u64| format!("{REPO}/actions/jobs/{job}/logs");
    let tokens = world.hub.redirect_away(&logs(1), 200, job_log("\x1b[31mexpected March\x1b[0m"));
    let refusal = json!({"message": "Resource not accessible by personal access token"});
    world.hub.route(&format!("GET {}", logs(2)), 403, refusal);
    world.hub.redirect_away(&logs(3), 404, String::new());
    let result = &world.auto()[0];
    has(result, "Run make\nmake\nexpected March\n##[error]Process completed with exit code 1.\n\njob2");
    for wanted in ["permission to read Actions", "answered 404", "first 3 failed jobs"] {
        has(result, wanted);
    }
    for unwanted in ["2026-03-08", "runner version", "unset-all", "s1gned"] {
        lacks(result, unwanted);
    }
    assert!(result.len() < 6000);
    assert_eq!(*tokens.lock().unwrap(), [""]);
}

#[test]
fn after_an_unclear_answer_thumb_looks_whether_the_pull_request_was_opened() {
    for (outage, goes_down, code, wanted, opened) in [
        (Outage::After502, false, 0, "Opened: owner/name/pull/1", 1),
        (Outage::LostReply, false, 0, "Opened: owner/name/pull/1", 1),
        (Outage::Before502, false, 1, "lists no such pull request so far", 0),
        (Outage::LostReply, true, 5, "unknown whether", 1),
    ] {
        let world = World::new([]);
        push_a_branch(&world);
        world.hub.state().outage = Some(outage);
        world.hub.state().goes_down = goes_down;
        let said = open_pull(&world, "/pr").exits(code).all();
        has(&said, wanted);
        lacks(&said, "Nothing was changed");
        assert_eq!((world.hub.posted().len(), world.hub.state().api.pulls.len()), (1, opened));
    }
}

#[test]
fn a_502_on_any_other_change_is_unknown() {
    let world = World::new([]);
    world.sh("git remote remove origin");
    world.hub.state().outage = Some(Outage::After502);
    lacks(world.thumb(&["run", "/publish", "--mode", "auto"]).exits(5).all(), "Nothing was changed");
}

fn type_token(world: &World, token: &str) -> Screen {
    let mut login = Screen::spawn(world, &["login", "github"], 200, 24);
    login.see("Paste it").until("hidden", |screen| !screen.echoes()).say(token);
    login
}

#[test]
fn login_opens_the_token_form_and_stores_only_what_github_accepts() {
    let world = World::new([]);
    let phone = Phone::of(&world);
    let stored = "../home/.local/share/thumb/credentials.json";
    let form = format!(
        "{}/settings/personal-access-tokens/new?name=thumb&contents=write&pull_requests=write&issues=read\
         &actions=read&statuses=read",
        world.hub.url
    );
    assert_eq!(type_token(&world, "github_pat_wrong").see(&form).see("rejected that token").exit_code(), 1);
    assert_eq!(phone.calls("open-url")[0].args, [form]);
    assert!(!world.exists(stored));
    phone.set("fault.open-url", "lie");
    let mut login = type_token(&world, &format!(" '{TOKEN}'"));
    assert_eq!(login.see("Open that address yourself").see("as tester").see("Stored").exit_code(), 0);
    lacks(login.text(), TOKEN);
    assert!(world.exists(stored));
}

#[test]
fn a_piped_token_is_not_checked_and_one_typed_offline_is_kept() {
    let world = World::new([]);
    has(world.sh("echo github_pat_wrong | $THUMB login github; $THUMB logout github"), "Removed");
    assert!(world.hub.state().requests.is_empty());
    world.hub.state().is_down = true;
    assert_eq!(type_token(&world, TOKEN).see("was not checked").see("Stored").exit_code(), 0);
}
