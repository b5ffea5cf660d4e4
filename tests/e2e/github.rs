//! Publishing, pull requests, reviews, checks and issues.

use crate::support::hub::pull;
use crate::support::*;

const REPO: &str = "/repos/owner/name";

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
    let world = World::new([say("Fixed."), say("Read.")]);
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
            {"name": "test", "steps": [{"name": "Lint", "conclusion": "failure"}, {"name": "Run", "conclusion": null}]},
            {"name": "deploy"},
        ]}),
    );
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
        .see("pull/7");
    assert_eq!(
        world.hub.posted(),
        [json!({"title": "Fix the date", "body": "", "head": "fix-the-date", "base": "main"})]
    );
    assert_eq!(world.remote("rev-list --count main"), "3");
    ui.tap("Checks").see("✗ ci: failure ✓ docs").tap("Fix").see("Fixed.").say("fix #12").see("Read.");
    ["failed at the step: Lint", "Dates break", "only in March"]
        .into_iter()
        .for_each(|wanted| has(world.model.last(), wanted));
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
