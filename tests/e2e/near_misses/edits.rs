//! `edit` and `write`. The forms of a near miss are tried in `src/tools/edit/tests.rs`.

use crate::support::*;

const CODE: &str = "def a():\n\treturn 1 \n\ndef b():\n\treturn 1\n";

fn edits(pairs: &[(&str, &str)]) -> Turn {
    let edits: Vec<Value> =
        pairs.iter().map(|(old, new)| json!({"old_string": old, "new_string": new})).collect();
    call("edit", json!({"path": "a.py", "edits": edits}))
}

#[test]
fn several_edits_are_made_all_or_none_and_a_miss_says_where_to_look() {
    let world = World::new([
        edits(&[("def a", "def c"), ("def b():\n    return 7", "x")]),
        edit("a.py", "return 1", "return 2"),
        edits(&[("def a():\n    return 1\n", "def a():\n    return 2\n"), ("def b", "def d")]),
        edit("a.py", "return 2", "return max(2"),
    ]);
    world.put("a.py", CODE);
    let results = world.auto();
    for wanted in ["No edit was made", "Edit 2 of 2", "at line 5:\n4\tdef b():\n5\t\treturn 1"] {
        has(&results[0], wanted);
    }
    has(&results[1], "matches 2 times in a.py, at lines 2, 5");
    lacks(&results[2], "syntax");
    has(&results[3], "Edited a.py");
    has(&results[3], "syntax error at line 2");
    assert_eq!(world.text("a.py"), "def a():\n\treturn max(2 \n\ndef d():\n\treturn 1\n");
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.text("a.py"), CODE);
}

#[test]
fn write_drops_only_what_the_model_has_seen() {
    let part = |offset: usize| call("read", json!({"path": "long", "offset": offset, "limit": 100}));
    let replace = || write("long", "new\n");
    let world = World::new([
        replace(),
        part(1),
        replace(),
        part(101).and(replace()),
        replace(),
        write("same", "x\n"),
        bash("cat same"),
        write("same", "y\n"),
        write("own", "1\n2\n3\n4\n5\n"),
        write("own", "6\n"),
        write("a.txt", "new\n"),
    ]);
    world.sh("seq -f 'line %g' 200 > long; yes x | head -50 > same");
    let results = world.auto();
    has(&results[0], "drop 200 lines of long that you have not read");
    has(&results[2], "100 lines of long that you have not read, from line 101");
    has(&results[4], "Not written");
    has(&results[6], "drop 49 lines");
    has(&results[11], "You had not read what it replaced:\nfirst a.txt");
    assert_eq!(["long", "same", "own"].map(|name| world.text(name)), ["new\n", "y\n", "6\n"]);
}

#[test]
fn copied_line_numbers_stay_out_of_a_file_and_numbers_that_are_data_stay_in() {
    let table = "1\tant\n2\tbee\n";
    let world = World::new([
        read("a.py").and(read("old.tsv")),
        write("a.py", "1\tdef a():\n2\t\treturn 2\n3\t\n\tpass\n4\tdef b():\n"),
        write("copy", "1\tdef a():\n2\t\treturn 1 \n"),
        write("new.js", "1\tlet a;\n2\tlet b;\n"),
        write("new.tsv", table),
        write("list.txt", table),
        write("old.tsv", "1\t1\tcat\n2\t2\tdog\n"),
        write("old.tsv", table),
    ]);
    world.put("a.py", CODE);
    world.put("old.tsv", "1\tcat\n");
    let results = world.auto();
    assert_eq!(
        ["a.py", "copy", "new.js", "new.tsv", "list.txt", "old.tsv"].map(|name| world.text(name)),
        [
            "def a():\n\treturn 2\n\n\tpass\ndef b():\n",
            "def a():\n\treturn 1 \n",
            "let a;\nlet b;\n",
            table,
            table,
            table
        ]
    );
    has(&results[7], "line numbers in `content` were left out");
}
