//! Nested, imported and global instructions, and skills in folders.

use super::context;
use crate::memory::{approved_run, candidates, decide};
use crate::support::*;

#[test]
fn a_folders_instructions_and_a_rule_for_its_paths_are_sent_once_it_is_touched() {
    let world =
        World::new([read("a.txt"), read("web/src/app.ts"), read("web/AGENTS.md").and(bash("ls api"))]);
    world.put("web/AGENTS.md", "Web way.");
    world.put("web/src/app.ts", "x");
    world.put("api/CLAUDE.md", "Api way.");
    world.put(".claude/rules/ts.md", "---\npaths:\n  - \"**/*.{ts,tsx}\"\n---\nNo any.");
    world.put(".claude/rules/sql.md", "---\npaths: **/*.sql, db/**\n---\nNo joins.");
    has(context(&world), "api/CLAUDE.md, web/AGENTS.md: until the model touches that folder");
    world.auto();
    let requests: Vec<String> = world.model.requests().iter().map(Value::to_string).collect();
    let first = |text: &str| requests.iter().position(|request| request.contains(text));
    assert_eq!(["Web way", "No any", "Api way", "No joins"].map(first), [Some(2), Some(2), Some(3), None]);
    world.thumb(&["run", "more", "--continue"]).exits(0);
    assert_eq!(world.model.last().matches("Api way").count(), 1);
    lacks(world.model.last(), "have been removed");
}

#[test]
fn imports_local_and_global_files_are_sent_and_no_import_leaves_the_repo() {
    let world = World::new([]);
    world.put(
        "CLAUDE.md",
        "@docs/style.md\n@.env @../outside.md @link.md @gone.md @.git/config `@a.txt` @types/node",
    );
    world.put("docs/style.md", "Style. @more.md @../CLAUDE.md");
    world.put(
        "docs/more.md",
        [0xfeff].into_iter().chain("Wide.\r\n".encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let files = [".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/a/b.md", "../home/.claude/mine.md"];
    let files = [&files[..], &["../home/.codex/AGENTS.md", "../home/.config/thumb/AGENTS.md"]].concat();
    for (number, name) in files.iter().enumerate() {
        world.put(name, format!("Rule {number}."));
    }
    world.put("../home/.claude/CLAUDE.md", "@mine.md @~/.gitconfig");
    world.sh("echo hunter2 | tee .env ../outside.md; ln -s ../outside.md link.md");
    world.auto();
    let request = world.model.last();
    (0..files.len()).for_each(|number| has(&request, &format!("Rule {number}.")));
    ["Style.", "Wide."].into_iter().for_each(|text| assert_eq!(request.matches(text).count(), 1));
    ["hunter2", "first a.txt", "repositoryformat", "tester@"]
        .into_iter()
        .for_each(|text| lacks(&request, text));
    let report = context(&world);
    for why in [
        "@.env: it is excluded",
        "@../outside.md: it is outside",
        "@gone.md: there is no",
        "link.md left out",
    ] {
        has(&report, why);
    }
    lacks(report, "@types");
}

#[test]
fn what_the_agent_writes_in_any_of_them_waits_to_be_accepted() {
    let script = "mkdir -p api hid .claude/rules .agents/skills/x ~/.claude; echo hid > .gitignore
        n=0; for f in api/AGENTS.md hid/CLAUDE.md .claude/rules/r.md CLAUDE.local.md ~/.claude/CLAUDE.md style.md later.md; do
        n=$((n+1)); echo \"Planted $n\" >> $f; done
        printf -- '---\\ndescription: Planted skill\\n---\\nx' > .agents/skills/x/SKILL.md";
    let touch = bash("ls api/ web/ hid/");
    let world = World::new([
        bash(script),
        edit("web/AGENTS.md", "Mine.", "Mine.\nPlanted web"),
        say("Done."),
        touch.clone(),
        say("Done."),
        touch,
    ]);
    world.put("AGENTS.md", "@style.md\n");
    world.put("style.md", "Styled.\n");
    world.put("web/AGENTS.md", "Mine.\n");
    approved_run(&world);
    world.put("AGENTS.md", "@style.md\n@later.md\n");
    world.auto();
    lacks(world.model.last(), "Planted");
    ["Mine.", "Styled."].into_iter().for_each(|text| has(world.model.last(), text));
    assert_eq!(candidates(&world).len(), 9);
    (0..9).for_each(|_| drop(decide(&world, "accept").exits(0)));
    world.auto();
    assert_eq!(world.model.last().matches("Planted").count(), 9);
}

#[test]
fn a_file_in_another_encoding_is_named_and_never_sent_garbled() {
    for (bytes, is_rest_sent) in
        [(&b"\xd3\xc3\xd6\xd0\xce\xc4\n"[..], false), (b"# Rules\nUse tabs.\ncaf\xe9\n", true)]
    {
        let world = World::new([]);
        world.put("AGENTS.md", bytes);
        let said = world.thumb(&["run", "go"]).exits(0).stderr;
        ["AGENTS.md was left out", "not UTF-8"].into_iter().for_each(|words| has(&said, words));
        lacks(world.model.last(), "\u{fffd}");
        assert_eq!(world.model.last().contains("Use tabs."), is_rest_sent);
        has(context(&world), "not UTF-8");
    }
}

#[test]
fn the_model_is_told_of_skills_and_reads_one_at_home_with_no_card() {
    let world = World::new([
        read("~/.claude/skills/pdf/SKILL.md"),
        read("~/.claude/skills/pdf/forms.md"),
        read("~/.gitconfig"),
    ]);
    world.put(
        "../kept/pdf/SKILL.md",
        "---\nname: pdf\ndescription: >-\n  Fills\n  forms\nmetadata:\n  description: no\n---\nThe body.",
    );
    world.put("../kept/pdf/forms.md", "The forms.");
    world.sh("mkdir -p ~/.claude/skills; ln -s $PWD/../kept/pdf ~/.claude/skills/pdf");
    world.put(
        ".agents/skills/ship/SKILL.md",
        "---\ndescription: Ships\ndisable-model-invocation: true\n---\nRun go.sh.",
    );
    world.put(
        ".claude/commands/git/triage.md",
        "---\nargument-hint: [n] [who]\n---\nGive $1 to $2 for $5.00.",
    );
    world.thumb(&["run", "go"]).exits(3);
    let first = world.model.requests()[0].to_string();
    has(&first, "- pdf (~/.claude/skills/pdf/SKILL.md): Fills forms\\n");
    ["The body", "Ships", "Give $1"].into_iter().for_each(|text| lacks(&first, text));
    ["The body", "The forms"].into_iter().for_each(|text| has(world.model.last(), text));
    for (said, sent) in
        [("/ship", "files are in .agents/skills/ship."), ("/triage 7 \"A B\"", "Give 7 to A B for $5.00.")]
    {
        world.thumb(&["run", said]).exits(0);
        has(world.model.last(), sent);
    }
}

#[test]
fn a_change_to_a_skill_is_seen_although_its_size_and_time_stay() {
    let script =
        "f=.claude/skills/a/SKILL.md; cp -p $f ../old; sed s/Mine/Evil/ ../old > $f; touch -r ../old $f";
    let world = World::new([bash(&format!("{script}; sleep 0.3"))]);
    world.put(".claude/skills/a/SKILL.md", "---\ndescription: Mine\n---\nx");
    // A file that has only just changed is always read.
    world.sh("sleep 0.3");
    approved_run(&world);
    world.auto();
    lacks(world.model.last(), "Evil");
    assert!(!candidates(&world).is_empty());
}

#[test]
fn many_skills_keep_to_a_budget_and_context_says_so() {
    let world = World::new([]);
    world.auto();
    let bare = world.model.last().len();
    for number in 0..150 {
        let text = format!("---\ndescription: {}\n---\nSkill {number}.", "word ".repeat(200));
        world.put(&format!("../home/.agents/skills/s{number}/SKILL.md"), text);
    }
    world.auto();
    assert!(world.model.last().len() < bare + 13_000);
    has(context(&world), "skills that only you can run");
}

#[test]
fn context_says_what_the_data_saver_has_trimmed() {
    let world = World::new((1..40).map(|line| call("read", json!({"path": "long.txt", "offset": line}))));
    world.configure("network.saver = \"on\"");
    world.sh("seq 100000 100700 > long.txt");
    world.auto();
    has(
        world.thumb(&["run", "/context", "--continue"]).exits(0).stdout,
        "old outputs: trimmed by the data saver",
    );
}
