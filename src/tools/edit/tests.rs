//! Near misses: each kind by example, and all of them at random over this project's own source.

use super::near_miss::Miss;
use super::splice::replace;
use std::path::Path;

fn edited(file: &str, old: &str, new: &str) -> Result<String, Miss> {
    replace(file.as_bytes(), old, new, false).map(|spliced| String::from_utf8(spliced.bytes).unwrap())
}

#[test]
fn a_near_miss_is_made_in_the_files_own_form() {
    let cases = [
        // Blanks.
        ("a = 1 \nb = 2 \n", "a = 1\nb = 2\n", "a = 1\nb = 3\n", "a = 1 \nb = 3 \n"),
        ("a = 1\nb = 2\n", "a = 1  \nb = 2", "a = 1  \nb = 3", "a = 1\nb = 3\n"),
        ("a\t= 1 # one\n", "a = 1", "a = 2", "a\t= 2 # one\n"),
        ("a\n  \nb\n", "a\n\nb", "a\n\nc", "a\n  \nc\n"),
        ("a()\n\n\nb(1)\n", "a()\nb(1)", "a()\nb(2)", "a()\n\n\nb(2)\n"),
        ("a()\nb(1)\n", "\na()\n\nb(1)\n", "\na()\n\nb(2)\n", "a()\nb(2)\n"),
        ("x\n\ta  b\ny\n", "    a b\n", "", "x\ny\n"),
        ("x\n\ta  b\ny\n", "\n    a b", "", "x\ny\n"),
        ("\tpub  async fn a()\n", "pub async ", "", "\tfn a()\n"),
        ("a \r\nb\r\n", "a\nb", "a\nb\nc", "a \r\nb\r\nc\r\n"),
        ("\u{feff}a  b\n", "a b\n", "c\na b\n", "\u{feff}c\na  b\n"),
        // Indentation.
        ("all:\n\tcc\n", "    cc", "    gcc\n    strip", "all:\n\tgcc\n\tstrip\n"),
        ("f {\n\ta\n}\n", "  a\n}", "  if {\n    a\n  }\n}", "f {\n\tif {\n\t\ta\n\t}\n}\n"),
        ("f:\n    a\n", "\ta", "\tif x:\n\t\ta", "f:\n    if x:\n        a\n"),
        ("f:\n    a\n    b\n", "a\nb", "if x:\n    a\nb", "f:\n    if x:\n        a\n    b\n"),
        ("f:\n\ta\n\tb\n", "a\nb", "if x:\n    a\nb", "f:\n\tif x:\n\t\ta\n\tb\n"),
        ("a\nb\n", "    a\n    b", "    a\n    c\n    b", "a\nc\nb\n"),
        ("f:\n    a\n", "f:\n  a", "f:\n  if x:\n    a", "f:\n    if x:\n        a\n"),
        ("f:\n    a \n    b\n", "a\n    b", "a\n    c\n    b", "f:\n    a \n    c\n    b\n"),
        ("f {\n\ta\n\tb\n}\n", "    a\n    b", "\ta\n\tc", "f {\n\ta\n\tc\n}\n"),
        // Typographic characters.
        ("It’s “old” — 1…\n", "It's \"old\" - 1...", "It's \"new\" - 1...", "It’s “new” — 1…\n"),
        ("say(\"a\")\n", "say(“a”)", "say(“b”)\nsay(“c”)", "say(\"b\")\nsay(\"c\")\n"),
        ("# “a”\n", "# \"a\"", "print(\"b\")", "print(\"b\")\n"),
        ("1\u{a0}kg\n", "1 kg", "2 kg", "2\u{a0}kg\n"),
        // Line numbers.
        ("a\n\tb\n\nc\n", "2\t\tb\n3\n4\tc", "2\t\tB\n\tnew\n3\n4\tc", "a\n\tB\n\tnew\n\nc\n"),
        ("a\n  b\n", "     1→a\n     2→  b\n", "a\n  c\n", "a\n  c\n"),
        ("a\nb\n", "a\n2\tb", "a\n2\tc", "a\nc\n"),
        ("a\nb\n", "2: b", "2: c", "a\nc\n"),
        ("a\nb\nc\n", "b\nc", "2\tb\n3\td", "a\nb\nd\n"),
        // Exact text comes first, and numbers that the file has are data.
        ("a  b\na b\n", "a b", "c", "a  b\nc\n"),
        ("1\ta\n2\tb\n", "1\ta\n2\tb", "1\tc\n2\td", "1\tc\n2\td\n"),
    ];
    for (file, old, new, expected) in cases {
        assert_eq!(edited(file, old, new).as_deref(), Ok(expected), "{old:?} in {file:?}");
    }
}

#[test]
fn what_is_in_doubt_is_refused() {
    let cases = [
        ("total  = 1\n", "count = 1", "x", Miss::Absent),
        ("Total  = 1\n", "total = 1", "x", Miss::Absent),
        ("recount  = 1\n", "count = 1", "x", Miss::Absent),
        ("n  = 10\n", "n = 1", "x", Miss::Absent),
        ("not in\n", "notin", "x", Miss::Absent),
        ("# go(1)\n", "    go(1)", "x", Miss::Absent),
        ("go(1) + 2\n", "go(1) \n", "x\n", Miss::Absent),
        ("4\tfoo\n", "3\tfoo", "3\tbar", Miss::Absent),
        ("a\nb\n", "404: b", "404: c", Miss::Absent),
        ("a\n\tgo()\nb\n\t\tgo()\n", "    go()", "x", Miss::Ambiguous(vec![2, 4])),
        ("if x:\n    a\nb\n", "if x:\n    a\n    b", "if x:\n    a\n    c", Miss::Layout),
        ("f:\n    a  b\n", "a b", "a b\nc", Miss::Layout),
        ("f:\n    a\n    b\n", "a\nb", "    a\n    c", Miss::Layout),
        ("a\n\nb\n", "a\nb", "a\nc\nb", Miss::Layout),
        ("a  b…\n", "a b.", "a c.", Miss::Layout),
    ];
    for (file, old, new, miss) in cases {
        assert_eq!(edited(file, old, new), Err(miss), "{old:?} in {file:?}");
    }
}

#[test]
fn lines_added_to_an_exact_one_that_lacks_its_indentation_are_pointed_out() {
    let outdented = |old, new| replace(b"f:\n    a\n", old, new, false).unwrap().outdented;
    assert_eq!(outdented("a", "a\nelse:"), Some(3));
    assert_eq!(
        [outdented("a", "a\n    b"), outdented("    a", "    a\nb"), outdented("a", "a\n\nb")],
        [None; 3]
    );
}

proptest::proptest! {
    #![proptest_config(crate::base::testing::seeded(3000))]
    #[test]
    fn an_edit_that_changes_nothing_leaves_any_file_as_it_is(
        file in "([ab1.…’'é]|[ \t\u{a0}\u{200b}]|\n|\r\n){0,14}", old in "([ab.…’']|[ \t]|\n){1,5}", new in "([ab1é]|[ \t]|\n){0,6}",
    ) {
        if let Ok(same) = edited(&file, &old, &old) {
            proptest::prop_assert_eq!(same, file.clone());
        }
        // Whatever the new text, the file loses no more letters than the old text has.
        if let Ok(other) = edited(&file, &old, &new) {
            let letters = |text: &str| text.matches(['a', 'b']).count();
            proptest::prop_assert_eq!(letters(&other) + letters(&old), letters(&file) + letters(&new));
        }
    }
}

fn sources(folder: &Path, found: &mut Vec<String>) {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            sources(&path, found);
        } else if path.extension().is_some_and(|ending| ["rs", "py"].iter().any(|known| ending == *known)) {
            found.extend(std::fs::read_to_string(path).ok().filter(|text| text.lines().count() > 30));
        }
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// The lines of `source` as another project might keep them.
fn restyled(source: &str, style: usize) -> Vec<String> {
    let restyle = |line: &str| match style {
        0 => {
            let depth = indent_of(line).len() / 4;
            "\t".repeat(depth) + &line[depth * 4..]
        }
        1 if line.len() % 3 == 1 => format!("{line} "),
        2 => line.replace('\'', "’").replace(" - ", " – "),
        _ => line.to_owned(),
    };
    source.lines().map(restyle).collect()
}

/// A right edit of `old`: a word changed, a line added at its neighbour's depth or one deeper, or a line removed.
fn change(old: &[String], level: &str, random: &mut fastrand::Rng) -> Option<Vec<String>> {
    let mut new = old.to_vec();
    let at = random.usize(..old.len());
    let line = &old[at];
    let word = line.split(|c: char| !c.is_ascii_alphabetic()).find(|word| word.len() > 2)?;
    match random.usize(..4) {
        0 => new[at] = line.replacen(word, "renamed", 1),
        1 => new.insert(at + 1, format!("{}added(\"here\");", indent_of(line))),
        2 => new.insert(at + 1, format!("{}{level}nested();", indent_of(line))),
        _ => drop(new.remove(at)),
    }
    Some(new)
}

/// The ways in which models miscopy. Each is done to the old text and the new alike.
fn mangle(lines: &[String], way: usize, shared_indent: &str, first_number: usize) -> Vec<String> {
    let one = |(number, line): (usize, &String)| match way {
        _ if line.trim().is_empty() && way != 7 => String::new(),
        0 => line.trim_end().to_owned(),
        1 => indent_of(line).replace('\t', "    ") + line.trim_start(),
        2 => indent_of(line).replace("    ", "\t") + line.trim_start(),
        3 => line.strip_prefix(shared_indent).unwrap().to_owned(),
        4 => format!("{}{line}", if shared_indent.starts_with('\t') { "\t" } else { "    " }),
        5 => line.replace('’', "'").replace('–', "-"),
        6 => line.replace('"', "”"),
        _ => format!("{number}\t{line}"),
    };
    (first_number..).zip(lines).map(one).collect()
}

/// How often these lines are in the file, by their words alone.
fn places(lines: &[String], old: &[String]) -> usize {
    let words = |lines: &[String]| lines.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    super::near_miss::occurrences(words(lines).as_bytes(), words(old).as_bytes()).count()
}

#[test]
fn mangled_edits_of_real_files_are_made_rightly_or_not_at_all() {
    let mut files = Vec::new();
    for folder in ["src", "tests", "benches"] {
        sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &mut files);
    }
    // This file's own examples are full of what the mangling stands for.
    files.retain(|text| !text.contains(['’', '”', '–', '\t']));
    let mut random = fastrand::Rng::with_seed(16);
    let rounds = std::env::var("THUMB_TEST_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let (mut tried, mut right) = (0, 0);
    while tried < rounds {
        let style = random.usize(..4);
        let lines = restyled(&files[random.usize(..files.len())], style);
        let start = random.usize(..lines.len() - 8);
        let old = &lines[start..start + random.usize(1..=8)];
        let filled = old.iter().filter(|line| !line.trim().is_empty());
        let Some(shared_indent) = filled.map(|line| indent_of(line)).min_by_key(|indent| indent.len()) else {
            continue;
        };
        let Some(new) = change(old, if style == 0 { "\t" } else { "    " }, &mut random) else { continue };
        if places(&lines, old) != 1
            || !old.iter().all(|line| line.trim().is_empty() || line.starts_with(shared_indent))
        {
            continue;
        }
        let line_end = if random.usize(..5) == 0 { "\r\n" } else { "\n" };
        let join =
            |lines: &[String], end: &str| lines.iter().map(|line| format!("{line}{end}")).collect::<String>();
        let file = join(&lines, line_end);
        let expected = join(&[&lines[..start], &new, &lines[start + old.len()..]].concat(), line_end);
        // One way, or two at once. Nothing is outdented after its indentation was changed.
        let mut ways = vec![random.usize(..8), random.usize(..16)];
        // What only the new text has is no miscopy, and is written as it stands.
        let is_indented = old.iter().any(|line| !line.trim().is_empty() && !indent_of(line).is_empty());
        ways.retain(|way| match way {
            1 | 2 => is_indented,
            6 => old.concat().contains('"'),
            _ => *way < 8,
        });
        ways.sort_by_key(|way| (*way != 3, *way));
        ways.dedup();
        let [mut written_old, mut written_new] = [old, &new].map(|text| {
            let mangled =
                ways.iter().fold(text.to_vec(), |text, way| mangle(&text, *way, shared_indent, start + 1));
            join(&mangled, "\n")
        });
        if random.bool() && !new.is_empty() {
            written_old.pop();
            written_new.pop();
        }
        // Text that is in the file exactly is no near miss, and means what it says.
        if join(&lines, "\n").contains(&written_old) {
            continue;
        }
        tried += 1;
        if let Ok(result) = edited(&file, &written_old, &written_new) {
            let wrong = result.lines().zip(expected.lines()).find(|(result, expected)| result != expected);
            assert!(
                result == expected,
                "{ways:?}, from {old:#?}\n{written_old}\nto\n{written_new}\ngave {wrong:?}"
            );
            right += 1;
        }
        // With another word in it, the same text must never match.
        let other = written_old.replacen(|c: char| c.is_ascii_alphabetic(), "qz", 1);
        assert!(edited(&file, &other, &written_new).is_err(), "{other}");
    }
    println!("{right} of {tried} were made rightly, and the rest refused");
    assert!(right * 100 >= tried * 95, "only {right} of {tried} were made");
}
