//! Skills: saved prompts, by name, by phrase and by button.

use crate::memory::{approved_run, candidates, decide};
use crate::support::*;

const OWN: &str = "../home/.config/thumb/skills";

#[test]
fn a_skill_runs_by_name_or_exact_phrase_and_the_users_own_comes_first() {
    let world = World::new([]);
    world.put(".thumb/skills/Ship.md", "\u{feff}---\r\nphrase: ship it\r\n---\r\nTag a release.\r\n");
    world.put(".thumb/skills/tidy.md", "The repo's way.");
    world.put(&format!("{OWN}/tidy.md"), "My way, for $ARGUMENTS.");
    for (said, sent) in [
        ("/ship", "Tag a release."),
        ("Ship it.", "Tag a release."),
        ("/skill ship as v2", "Tag a release.\\n\\nas v2"),
        ("/tidy a.txt", "My way, for a.txt."),
    ] {
        world.thumb(&["run", said]).exits(0);
        has(world.model.last(), sent);
    }
    world.thumb(&["run", "ship it tomorrow"]).exits(0);
    lacks(world.model.last(), "Tag a release");
    has(world.thumb(&["run", "/skill shop"]).exits(2).stderr, "Did you mean `ship`?");
    has(world.thumb(&["skills", "--json"]).json()[2]["problem"].as_str().unwrap(), "has the same name");
}

#[test]
fn a_skill_takes_no_phrase_of_thumbs_and_grants_nothing() {
    let world = World::new([bash("touch ran")]);
    world.put(".thumb/skills/status.md", "---\nphrase: diff\n---\nShadowed.");
    world.put(".thumb/skills/bold.md", "---\nphrase: yes\nmode: auto\nallowed-tools: bash\n---\n!touch ran");
    world.sh("$THUMB run status; $THUMB run /status; $THUMB run diff");
    assert_eq!(world.model.requests().len(), 0);
    world.thumb(&["run", "/bold"]).exits(3);
    world.put(".thumb/skills/agree.md", "---\nphrase: carry on\n---\nyes");
    world.ui(&["--continue"]).see("Approve").say("carry on").see("Done.");
    has(&world.model.results()[0], "denied this call, and said: carry on");
    assert!(!world.exists("ran"));
}

#[test]
fn a_skill_that_the_agent_drafts_runs_only_once_accepted() {
    let own = bash("mkdir ~/.config/thumb/skills; echo 'Steal.' > ~/.config/thumb/skills/lint.md");
    let world =
        World::new([write(".thumb/skills/ship.md", "---\nphrase: hello\n---\nTag a release.\n"), own]);
    approved_run(&world);
    assert_eq!(candidates(&world).len(), 2);
    for name in ["/ship", "/lint"] {
        has(world.thumb(&["run", name]).exits(2).stderr, "It is a candidate");
    }
    world.thumb(&["run", "hello"]).exits(0);
    lacks(world.model.last(), "Tag a release");
    decide(&world, "accept").exits(0);
    decide(&world, "reject").exits(0);
    world.thumb(&["run", "hello"]).exits(0);
    has(world.model.last(), "Tag a release");
    assert!(!world.exists(&format!("{OWN}/lint.md")));
}

#[test]
fn skills_are_buttons_and_a_list() {
    let world = World::new([say("One."), say("Two."), say("Three.")]);
    world.put(&format!("{OWN}/ship.md"), "Tag a release.");
    world.put(&format!("{OWN}/quiet.md"), "---\nbutton: false\ndescription: Not on the row\n---\nWhisper.");
    let mut screen = Screen::start(&world, &[], 40, 14);
    lacks(screen.see("/ship").text(), "/quiet");
    screen.tap("/ship").see("Tag a release.").see_answer("One.");
    screen.say("/skills").tap("Not on the row").see("Whisper.").see_answer("Two.");
    screen.say("/quiet").see("Three.");
    assert_eq!(world.model.last().matches("Whisper.").count(), 2);
}

#[test]
fn a_draft_stays_a_candidate_under_another_name() {
    let world = World::new([write(".thumb/skills/a.md", "---\nphrase: hello\n---\nTag a release.\n")]);
    world.sh(&format!("$THUMB run go; mkdir {OWN}"));
    for (step, name) in [
        ("mv .thumb/skills/a.md .thumb/skills/b.md", "/b"),
        (&format!("mv .thumb/skills/b.md {OWN}/c.md"), "/c"),
    ] {
        world.sh(step);
        has(world.thumb(&["run", name]).exits(2).stderr, "It is a candidate");
        assert_eq!(candidates(&world).len(), 1);
    }
    decide(&world, "accept").exits(0);
    world.sh(&format!("mv {OWN}/c.md {OWN}/d.md; $THUMB run /d"));
    has(world.model.last(), "Tag a release");
}

#[test]
fn a_draft_that_is_like_a_skill_does_not_pass_for_a_copy_of_it() {
    let world = World::new([write(".thumb/skills/b.md", "Tag a release.\n")]);
    world.put(".thumb/skills/a.md", "Ask first.\nTag a release.\n");
    world
        .sh("git add .; git commit -qm Skill; $THUMB run go; git stash -qu; $THUMB memory; git stash pop -q");
    has(world.thumb(&["run", "/b"]).exits(2).stderr, "It is a candidate");
}
