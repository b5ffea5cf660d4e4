//! Reading files and history.

use super::*;

#[test]
fn a_place_in_an_answer_leads_to_its_line_its_names_and_the_prompt() {
    let world = world_with([say("It is called at `main.py:3`.")]);
    let mut ui = phone(&world, &[]);
    ui.say("where?").tap("main.py:3").see("▶3 print(").tap("parse");
    ui.see("Definition").see("def parse(self, text):").see("Uses").tap("src/date.py:5").see("▶5");
    ui.say("7-8").tap("Ask").see("+ src/date.py:7-8").say("why?").see("Done.");
    has(world.model.last(), r"zone = parts[2]\n        return parts[0]");
}

#[test]
fn the_tree_a_search_and_the_outline_open_files_and_back_returns() {
    let world = world_with([say("Only UTC is known.")]);
    world.put(
        "wide.txt",
        [&[0xff, 0xfe][..], &"a zone\r\n".bytes().flat_map(|byte| [byte, 0]).collect::<Vec<_>>()].concat(),
    );
    world.put("logo.png", b"\0\x01");
    let mut ui = phone(&world, &[]);
    ui.say("/files").tap("src/").tap("date.py").see("1/8").say("outline").tap("fn parse").see("▶5");
    ui.say("find zone").see("match 2/3").say("next").see("▶8").say("back").see("main.py").say("back");
    ui.say("mapy").see("from date import").say("/search zone").see("zone: 4").see("src/date.py:1");
    ui.say("wide")
        .see("▶1 a zone")
        .say("/view logo.png")
        .see("not text")
        .say("/view src/dat.py")
        .see("Did you mean");
    ui.say("which zones?").see("is known").say("/find utc").see("1 in this chat").see("the agent");
}

#[test]
fn a_long_file_opens_at_its_line_and_an_excluded_one_stays_with_the_user() {
    let world = world_with([]);
    world.put(
        "long.rs",
        (1..=100_000).map(|line| format!("        let value_{line} = {line};\n")).collect::<String>(),
    );
    world.put(".env", "PASSWORD=hunter2\n");
    let mut ui = phone(&world, &[]);
    ui.say("/view long.rs:99990").see("99990/100000");
    has(ui.text(), " 99990 let value_99990");
    ui.say("/view .env:1")
        .see("hunter2")
        .tap("Ask")
        .see("keeps .env from the model")
        .tap("Edit")
        .see("use /edit");
    ui.say("/search hunter2").see("No file has it.");
}

#[test]
fn history_and_blame_lead_to_a_commit() {
    let world = world_with([]);
    world.sh("git mv src/date.py src/day.py; git commit -qm 'Rename it'
              echo '# later' >> src/day.py; git commit -qam 'Add a note' --author 'Ada <ada@example.com>' --date 2020-02-03T12:00
              echo '# now' >> src/day.py");
    let mut ui = phone(&world, &[]);
    ui.say("/history").see("2020-02-03 Ada").tap("Add a note").see("+ # later").tap("Back").see("Rename it");
    ui.say("/history src/day.py").see("History of").see("Parse dates").lose("Add app.rs");
    ui.say("/blame src/day.py:10").see("Not committed yet").tap("2020-02-03 Ada").see("+ # later");
}

#[test]
fn a_comment_is_on_the_tapped_line_and_keep_says_what_it_will_do() {
    let world = world_with([]);
    world.sh("sed -i 's/text.split()/text.split(None)/; s/parts.1., zone/zone/' src/date.py");
    let mut ui = Screen::start(&world, &[], 45, 24);
    ui.say("diff").tap("zone = parts").tap("Comment").see("Comment on src/date.py:7").say("why");
    ui.tap("Keep").see("Unkeep").say("keep").see("Unkeep").tap("Unkeep").see("[  Keep  ]");
}

#[test]
fn a_name_that_several_files_have_is_picked_from_and_back_leaves_the_list() {
    let world = world_with([]);
    world.put("tests/date.py", "one\ntwo\n");
    let mut ui = phone(&world, &[]);
    ui.say("/view date.py:2").see("Which one?").say("tests").see("2 two").say("back").see("Which one?");
    ui.say("back").see("Type or dictate");
}
