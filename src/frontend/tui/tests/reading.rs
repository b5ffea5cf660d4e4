//! The screens for reading, changing and watching, at every size.

use super::*;
use crate::app::source::{SearchHit, SourceFile};
use crate::base::syntax;
use crate::clients::git::log::{BlameRange, LogEntry};
use crate::frontend::tui::panes::viewer::{self, ViewerAction};
use crate::frontend::tui::{browse, hand_edit, watch};
use crate::system::process::LiveOutput;
use crate::tools::jobs::JobInfo;
use crate::types::command::UiCommand;
use crate::types::event::{Editable, Interruption, Shipment};

const SCREENS: [&str; 15] = [
    "viewer",
    "outline",
    "blame",
    "edit",
    "files",
    "uses",
    "history",
    "past_commit",
    "tapped_line",
    "running",
    "output",
    "jobs",
    "ship",
    "more",
    "cut_off",
];
const SOURCE: &str = "class Date:\n    def parse(self, text):\n        parts = text.split()\n        try:\n            \
    zone = parts[2] if len(parts) > 2 else DEFAULT_ZONE\n        except (ValueError, IndexError, OverflowError):\n            \
    return None\n        day = int(parts[0])\n        month = MONTHS[parts[1]]\n        check(day, month)\n        \
    log.debug(\"parsed %s\", text)\n        return day, month, zone\n";

fn file(text: &str) -> SourceFile {
    let text = format!("{SOURCE}        # {text}\n");
    let outline = syntax::definitions("a.py", text.as_bytes()).map(Into::into);
    SourceFile { path: "src/date.py".into(), text, outline, ..SourceFile::default() }
}

/// Its time is near noon in UTC, so that the date is the same in most zones.
fn entry(subject: &str) -> LogEntry {
    LogEntry { id: "a41c9e2".repeat(2), author: "Ada".into(), time: 1_769_857_200, subject: subject.into() }
}

fn printed(text: &str) -> LiveOutput {
    let output = LiveOutput::default();
    output.push(
        format!("name\ttime\tresult\nzone\t2 ms\t{text}\nno zone\t1 ms\tok\n30 Feb\t1 ms\tok\n").as_bytes(),
    );
    output
}

fn answer_last(app: &mut App, answer: Answer) {
    let Some(UiEffect::Send(_, on_answer)) = app.outbox.effects.pop_back() else {
        panic!("nothing was asked")
    };
    updates::handle(app, Update::Answer(answer), on_answer);
}

fn start_command(app: &mut App, text: &str) {
    let arguments = json!({"command": "npm test"}).to_string();
    let call = Call { id: "e".into(), name: "bash".into(), arguments, ..Call::default() };
    log(app, Event::Prompt { text: "run all the tests".into() });
    log(app, Event::Reply(Reply { parts: vec![Part::Call(call)], ..Reply::default() }));
    updates::handle(app, Update::Running { call: "e".into(), output: printed(text) }, None);
    app.now += Duration::from_secs(42);
}

fn reading_screen(name: &str, text: &str) -> App {
    let mut app = screen("transcript", text);
    open(&mut app, name, text);
    app
}

fn open(app: &mut App, name: &str, text: &str) {
    if ["viewer", "outline", "blame", "edit"].contains(&name) {
        viewer::show(app, file(text), Some(5));
    }
    match name {
        "outline" => UiAction::from(ViewerAction::Outline).run(app),
        "blame" => {
            UiAction::from(ViewerAction::Blame).run(app);
            let ranges = [(0..4, Some(entry("Parse dates"))), (4..5, None), (5..13, Some(entry(text)))];
            answer_last(
                app,
                Answer::Blame(ranges.map(|(lines, commit)| BlameRange { lines, commit }).into()),
            );
        }
        "edit" => hand_edit::ask(app, &file(text), 3..5),
        "files" => {
            let all = ["README.md", "src/date.py", "src/main.py", "tests/test_date.py"].map(String::from);
            browse::show_files(app, &all, "", UiCommand::View);
        }
        "uses" => {
            let hits = [("src/date.py", 2, "def parse(self, text):", true), ("src/main.py", 9, text, false)];
            let hit = |(path, line, text, is_definition): (&str, _, &str, _)| SearchHit {
                path: path.into(),
                line,
                text: text.into(),
                is_definition,
            };
            browse::show_hits(app, "parse", Answer::Hits { hits: hits.map(hit).into(), is_cut: false });
        }
        "history" => browse::show_history(app, "", Answer::History(vec![entry(text), entry("Parse dates")])),
        "past_commit" => {
            let body =
                "A date with no zone made the parser panic, since it took the third word\nfor granted.";
            review::show_commit(app, "", Answer::Commit(entry(text), body.into(), changes(text)));
        }
        "tapped_line" => {
            let changed =
                FileDiff::of_text("src/date.py", Some(SOURCE), Some(&SOURCE.replace("None", "fail(text)")));
            review::show(app, Answer::Diff(DiffScope::Uncommitted, vec![changed]));
            UiAction::from(ReviewAction::SelectLine(1, 2)).run(app);
        }
        "running" | "output" => start_command(app, text),
        "jobs" => {
            let job = |number, command: &str| JobInfo {
                number,
                command: command.into(),
                is_running: number == 1,
                output: printed(text),
            };
            app.repo.jobs = vec![job(1, "npm run dev &"), job(2, "make docs &")];
            watch::show_jobs(app, None);
        }
        "ship" => {
            let shipment = Shipment {
                summary: "Ship also pushes it and 1 earlier commit to origin/main.".into(),
                commits: vec!["a41c9e2 Parse dates".into()],
                paths: vec!["src/main.py".into()],
                ..Shipment::default()
            };
            let card = Card {
                body: text.into(),
                diff: changes(text),
                editable: Some(Editable::CommitMessage),
                shipment: Some(shipment.into()),
                ..Card::titled("Commit 2 files to main")
            };
            show_card(app, card);
        }
        "more" => menus::all_commands(app),
        "cut_off" => {
            log(app, Event::Prompt { text: "go on".into() });
            let interruption = Some(Interruption::Killed);
            log(
                app,
                Event::RunEnded { status: Status::Failed, text: String::new(), interruption, seconds: 0 },
            );
        }
        _ => {}
    }
    if name == "output" {
        app.session.transcript.show_running().unwrap().run(app);
    }
}

#[test]
fn every_screen_at_every_size() {
    for name in SCREENS {
        let shots = at_every_size(|text| reading_screen(name, text));
        insta::with_settings!({snapshot_path => "../snapshots"}, { insta::assert_snapshot!(name, shots) });
    }
}

#[test]
fn hands_free_a_casual_yes_or_ship_leaves_the_card_waiting() {
    for (said, is_hands_free, approves) in [
        ("ok", false, true),
        ("ship it", false, true),
        ("ok", true, false),
        ("ship", true, false),
        ("yes", true, true),
    ] {
        let mut app = reading_screen("ship", "x");
        app.voice.is_hands_free = is_hands_free;
        render(&mut app, 40, 14);
        app.now += Duration::from_secs(1);
        paste(&mut app, said);
        press(&mut app, &[KeyCode::Enter]);
        assert_eq!((has_decided(&app), app.session.card.is_none()), (approves, approves), "{said}");
    }
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(150))]
    #[test]
    fn no_size_text_or_tap_breaks_a_screen(
        name in prop::sample::select(&SCREENS[..]),
        text in "([a-z ]{1,30}|a.rs:1|[\n\t\r\x1b`*#>|-]|界|👨‍👩‍👧|বাং|\u{301}|\u{202e}){1,20}",
        steps in prop::collection::vec((0..130u16, 0..40u16, 0..40u16, 0..14u16), 1..5),
    ) {
        let mut app = reading_screen(name, &text);
        for (width, height, column, row) in steps {
            let drawn = render(&mut app, width, height);
            prop_assert!(drawn.chars().all(|c| c == '\n' || !crate::base::text::is_deceptive(c)));
            prop_assert!(app.buttons().len() <= 4);
            mouse(&mut app, MouseEventKind::Down(MouseButton::Left), column, row);
        }
    }
}
