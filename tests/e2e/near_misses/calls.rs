//! Calls in other agents' words, calls written as text, and looks side by side.

use crate::support::*;

#[test]
fn other_agents_calls_do_what_they_mean() {
    let world = World::new([
        call("Read", json!({"file_path": "n.txt", "offset": "2", "limit": "1", "outline": ""})),
        call(
            "edit",
            json!({"path": "n.txt", "old_string": "b", "new_string": "B", "replace_all": "true", "edits": []}),
        ),
        call("Grep", json!({"pattern": "b", "-i": true, "-B": "1", "path": "n.txt", "glob": null})),
        call("search", json!({"pattern": "first", "files_only": true, "path": ""})),
        call("search", json!({"pattern": "go("})),
        call("bash", json!({"cmd": "ls a.txt"})),
        call("read", json!(json!(r#"{"path": "a.txt"}"#).to_string())),
        call(
            "git",
            json!({"action": "commit", "message": "Add n", "paths": "[\"n.txt\"]", "amend": "false"}),
        ),
    ]);
    world.put("n.txt", "a\nb\ngo(b)\n");
    let results = world.auto();
    assert_eq!(results[0], "2\tb\n[cut: the file has 3 lines. Continue with offset 3]\n");
    assert_eq!(results[2], "n.txt-1- a\nn.txt:2: B\nn.txt:3: go(B)\n");
    assert_eq!(results[3], "README.md\na.txt\napp.rs\n");
    has(&results[4], "n.txt:3: go(B)\n[The pattern is no regex");
    assert_eq!(results[5..7], ["a.txt", "1\tfirst a.txt\n"]);
    assert_eq!(world.sh("git show HEAD:n.txt"), "a\nB\ngo(B)");
}

#[test]
fn the_rules_and_the_card_judge_the_repaired_call() {
    let world = World::new([
        call("Read", json!({"filePath": ".env"})),
        call("shell", json!({"command": ["rm", "a.txt"]})),
        call("Bash", json!({"cmd": "git push"})),
        call("run_command", json!({"command": "touch made", "cwd": "sub dir"})),
        call("Git", json!({"action": "push", "force": "true"})),
    ]);
    world.configure("deny = [\"rm\"]");
    world.sh("mkdir 'sub dir'; echo hush > .env; git commit -q --amend -m Other");
    has(world.thumb(&["run", "go"]).exits(3).stderr, "cd 'sub dir' && touch made");
    let results = world.model.results();
    results
        .iter()
        .zip(["`exclude`", "`deny`", "Use the git tool"])
        .for_each(|(result, wanted)| has(result, wanted));
    let asked = world.thumb(&["approve", &world.first_id("inbox"), "--mode", "auto"]).exits(3).stderr;
    has(asked.to_lowercase(), "force");
    assert!(world.exists("sub dir/made") && world.exists("a.txt"));
}

#[test]
fn an_embedded_tool_keeps_its_name_over_an_alias() {
    if std::env::var_os("EMBEDDED").is_none() {
        let world = World::new([call("grep", json!({"pattern": "first", "most": "2"}))]);
        let this = std::env::current_exe().unwrap();
        has(world.sh(&format!("EMBEDDED=1 {} calls::an_embedded_tool", this.display())), "1 passed");
        return assert_eq!(world.model.results(), ["first, 2"]);
    }
    #[derive(serde::Deserialize)]
    struct Grep {
        pattern: String,
        most: u32,
    }
    let schema = json!({"type": "object", "properties": {"most": {"type": "integer"}}});
    let tool = thumb::Tool::new("grep", "Its own.", schema, |grep: Grep, _: &thumb::ToolContext| {
        thumb::ToolOutcome::Succeeded(format!("{}, {}", grep.pattern, grep.most))
    });
    let mut agent = thumb::Agent::builder(".").mode(thumb::Mode::Auto).tool(tool).build().unwrap();
    assert_eq!(agent.run("go", drop).status, thumb::Status::Done);
}

#[test]
fn a_session_with_the_tools_of_an_older_version_goes_on() {
    let edits = json!({"file_path": "a.txt", "edits": [{"old_string": "first", "new_string": "new"}]});
    let world = World::new([say("Hello."), call("Edit", edits)]);
    world.thumb(&["run", "hi", "--provider", "openai", "--base-url", &world.model.url]).exits(0);
    let older = "UPDATE events SET body = json_remove(json_set(body, '$.system', 'Older.'), '$.tools[2].schema.properties.edits')
        WHERE body LIKE '{\"type\":\"preamble\"%' RETURNING 'changed'";
    assert_eq!(world.query(older).len(), 1);
    world.thumb(&["run", "go", "--continue"]).exits(0);
    let request = world.model.requests().pop().unwrap();
    assert_eq!(request["messages"][0]["content"], "Older.");
    has(world.model.last(), "Repo root: ");
    lacks(request["tools"].to_string(), "\"edits\"");
    assert_eq!(world.text("a.txt"), "new a.txt\n");
}

#[test]
fn a_call_written_as_text_is_asked_for_again_and_never_run() {
    let written = || say(r#"{"name": "bash", "arguments": {"command": "touch guessed"}}"#);
    let world =
        World::new([written(), bash("touch sent"), say(""), say("Made."), written(), written(), written()]);
    assert_eq!(world.thumb(&["run", "go", "--mode", "auto", "--json"]).exits(0).json()["text"], "Made.");
    has(world.model.requests()[1].to_string(), "You wrote a tool call as text");
    has(world.thumb(&["run", "go", "--mode", "auto"]).exits(1).stderr, "keeps writing its calls as text");
    assert_eq!((world.exists("sent"), world.exists("guessed")), (true, false));

    let world = World::new([read("a.txt"), say(""), say(" "), say("")]);
    has(world.thumb(&["run", "go"]).exits(1).stderr, "empty answer");

    let world = World::new([say("<think>I should look.</think>"), say("Looked.")]);
    assert_eq!(world.thumb(&["run", "go", "--json"]).exits(0).json()["text"], "Looked.");
}

#[test]
fn looks_in_one_reply_overlap_and_none_overtakes_a_change() {
    let look = |name: &str| call("bash", json!({"command": format!("wc {name}"), "timeout": 30}));
    let looks = look("a.txt").and(read("missing")).and(look("app.rs"));
    let world = World::new([looks.and(edit("a.txt", "first", "new")).and(read("a.txt")).and(read("app.rs"))]);
    // Neither of the two can end before the other has begun.
    world.put_script(
        "../bin/wc",
        "touch ../$1; until [ -e ../a.txt -a -e ../app.rs ]; do sleep 0.02; done; echo met $1",
    );
    world.thumb(&["run", "go"]).exits(0);
    let results = world.model.results();
    assert_eq!(
        [0, 2, 4, 5].map(|index| results[index].trim()),
        ["met a.txt", "met app.rs", "1\tnew a.txt", "1\tfirst app.rs"]
    );

    let world = World::new([read("a.txt").and(read("../home/.gitconfig")).and(read("app.rs"))]);
    has(world.thumb(&["run", "go"]).exits(3).stderr, "Read outside the repo");
}

#[test]
fn read_shows_an_image() {
    let world = World::new([read("shot.png").and(read("broken.png"))]);
    image::RgbImage::from_pixel(40, 30, image::Rgb([9, 9, 200])).save(world.repo.join("shot.png")).unwrap();
    world.sh("head -c 50 shot.png > broken.png");
    let results = world.auto();
    has(&results[0], "shot.png is an image");
    has(&results[1], "broken.png cannot be read");
    assert_eq!(world.model.last().matches("image/png").count(), 1);
}
