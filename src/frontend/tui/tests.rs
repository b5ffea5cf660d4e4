//! Every screen at every phone size, and no size or text that breaks one.

mod reading;
mod several;

use super::action::UiAction;
use super::app::App;
use super::keymap::Keymap;
use super::outbox::UiEffect;
use super::panes::card::CardAction;
use super::panes::key::KeyPane;
use super::panes::review::{self, ReviewAction};
use super::theme::Theme;
use super::{commands, keys, menus, updates, view};
use crate::app::protocol::{Answer, Item, Op, RepoStatus, Update};
use crate::clients::git::status::GitStatus;
use crate::tools::review::DiffScope;
use crate::types::command::Listing;
use crate::types::content::{Content, EXECUTABLE, PLAIN};
use crate::types::diff::{FileDiff, FileKind};
use crate::types::event::{Ask, CallResult, Card, CardKind, Decision, Event, Outcome, Output, Status};
use crate::types::message::{Call, Part, Reply, Usage};
use crate::types::permission::Mode;
use crossterm::event::{self, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;
use std::time::{Duration, Instant};

const SCREENS: [&str; 18] = [
    "start",
    "setup",
    "key",
    "transcript",
    "working",
    "offline",
    "command",
    "always",
    "commit",
    "secret",
    "question",
    "plan",
    "review",
    "odd_files",
    "comment",
    "picker",
    "completion",
    "help",
];
const CODE: &str = "fn parse_date(text: &str) -> Date {\n    let zone = text.split(' ').nth(1);\n    let zone = zone.unwrap();\n    Date::new(zone)\n}\n";

fn log(app: &mut App, event: Event) {
    updates::handle(app, Update::Logged(event.into()), None);
}

fn show_card(app: &mut App, card: Card) {
    log(app, Event::Asked(Ask { id: "ask".into(), call: "d".into(), card, ..Ask::default() }));
}

fn changes(text: &str) -> Vec<FileDiff> {
    let date = FileDiff::of_text(
        "src/date.rs",
        Some(CODE),
        Some(&CODE.replace("unwrap()", "unwrap_or(DEFAULT_ZONE)")),
    );
    vec![FileDiff::of_text("CHANGELOG.md", None, Some(&format!("- {text}\n"))), date]
}

fn odd_files() -> Vec<FileDiff> {
    let content = |bytes: &[u8], mode| Content::new(bytes.to_vec(), mode);
    vec![
        FileDiff::of_text("ends.txt", Some("a\n\tb\nc\n"), Some("a\r\n  b\nc")),
        FileDiff::of_text("Cargo.lock", Some("1\n"), Some("2\n")),
        FileDiff::of_text("gone.txt", Some("x\n"), None),
        FileDiff {
            kind: FileKind::Renamed("old.txt".into()),
            ..FileDiff::of_text("new.txt", Some("x\n"), Some("x\n"))
        },
        FileDiff::new("logo.png", None, Some(&content(b"\0\x01", PLAIN))),
        FileDiff::new("run.sh", Some(&content(b"x", PLAIN)), Some(&content(b"x", EXECUTABLE))),
    ]
}

fn converse(app: &mut App, text: &str) {
    let call = |id: &str, name: &str, arguments: serde_json::Value| {
        Part::Call(Call {
            id: id.into(),
            name: name.into(),
            arguments: arguments.to_string(),
            ..Call::default()
        })
    };
    let usage = Usage { input: 12_000, cost: Some(0.02), ..Usage::default() };
    log(app, Event::Prompt { text: text.into() });
    let parts = vec![
        call("a", "edit", json!({"path": "src/date.rs"})),
        call("b", "bash", json!({"command": "cargo test"})),
        call("c", "todo", json!({"items": ["[x] Fix", text]})),
    ];
    log(app, Event::Reply(Reply { parts, ..Reply::default() }));
    for (call, outcome, summary) in [
        ("a", Outcome::Succeeded, "+1 −1"),
        ("b", Outcome::Failed, "exit 101"),
        ("c", Outcome::Succeeded, "1/2"),
    ] {
        log(
            app,
            Event::Result(CallResult {
                not_run: None,
                call: call.into(),
                receipt: None,
                outcome,
                output: Output::new(summary, text),
            }),
        );
    }
    log(
        app,
        Event::Reply(Reply {
            parts: vec![Part::Text(format!("Now `parse_date` can:\n- {text}"))],
            usage,
            ..Reply::default()
        }),
    );
}

/// The screen of this name, with `text` wherever a user, a model or a repo has its say.
fn screen(name: &str, text: &str) -> App {
    let dirs = crate::base::testing::dirs("/nowhere".as_ref());
    let mut app = App::new(
        Theme::load(None, &dirs, true).unwrap(),
        Keymap::load(None, &dirs).unwrap(),
        "notes".into(),
        Mode::Review,
        Instant::now(),
    );
    app.setup.providers = ["anthropic", "openai", "ollama"].map(String::from).into();
    let git = GitStatus { branch: Some("main".into()), ahead: 1, changed_files: 2, ..GitStatus::default() };
    app.repo.status = Some(RepoStatus { git, has_remote: true, can_undo: true, ..RepoStatus::default() });
    if !["start", "setup", "key"].contains(&name) {
        converse(&mut app, text);
    }
    if ["transcript", "review", "odd_files", "comment", "picker", "completion", "help"].contains(&name) {
        log(
            &mut app,
            Event::RunEnded { status: Status::Done, text: String::new(), interruption: None, seconds: 0 },
        );
    }
    let mut ask = |title: &str, card: Card| {
        show_card(&mut app, Card { title: title.into(), ..card });
    };
    let card = Card { body: text.into(), ..Card::default() };
    match name {
        "command" | "always" => ask(
            "Run a command",
            Card {
                body: format!("cargo test '{text}'"),
                is_code: true,
                grant: Some("cargo test".into()),
                ..card
            },
        ),
        "commit" => ask(
            "Commit 2 files to main",
            Card { diff: changes(text), notes: vec!["Left out: draft.txt".into()], ..card },
        ),
        "secret" => ask(
            "Commit 1 file to main",
            Card {
                kind: CardKind::Override,
                warnings: vec!["Secret: .env:1 is a .env file.".into()],
                ..card
            },
        ),
        "question" => {
            ask("Question", Card { kind: CardKind::Question(vec!["UTC".into(), text.into()]), ..card })
        }
        "plan" => ask(
            "Start on this plan?",
            Card { kind: CardKind::Plan, body: format!("1. {text}\n2. Test"), ..card },
        ),
        "review" | "comment" => review::show(&mut app, Answer::Diff(DiffScope::Uncommitted, changes(text))),
        "odd_files" => review::show(&mut app, Answer::Diff(DiffScope::Outgoing, odd_files())),
        "offline" => {
            let (until, reason) = (app.now + Duration::from_secs(8), "DNS cannot find the provider.".into());
            updates::handle(&mut app, Update::Offline { until, reason }, None);
        }
        "picker" => {
            let item =
                |label: &str, detail: &str| Item { label: label.into(), detail: detail.into(), intent: None };
            let items = vec![item(text, "5m ago"), item("Add a test", "waiting")];
            menus::show_list(&mut app, Answer::List(Listing::Sessions, items));
        }
        "setup" => super::account::show_providers(&mut app, &[]),
        "help" => commands::say(&mut app, "help"),
        "completion" => app.composer.buffer.set("/pu", app.now),
        "key" => {
            app.show(KeyPane::new("anthropic".into(), (String::new(), None), None));
            app.composer.buffer.set(text, app.now);
        }
        _ => {}
    }
    match name {
        "always" => tap(&mut app, CardAction::ExplainAlways(true), 500),
        "comment" => tap(&mut app, ReviewAction::Comment, 500),
        _ => {}
    }
    app
}

fn render(app: &mut App, width: u16, height: u16) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    view::draw(app, &mut buffer).shown(app, app.now);
    let rows = buffer
        .content
        .chunks(width.max(1).into())
        .map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
    rows.map(|row| row.trim_end().to_owned() + "\n").collect()
}

fn paste(app: &mut App, text: &str) {
    keys::handle(app, event::Event::Paste(text.into()));
}

fn press(app: &mut App, codes: &[KeyCode]) {
    for code in codes {
        keys::handle(app, event::Event::Key((*code).into()));
    }
}

fn approve() -> UiAction {
    CardAction::Decide { ask: "ask".into(), decision: Decision::Approve }.into()
}

fn mouse(app: &mut App, kind: MouseEventKind, column: u16, row: u16) {
    keys::handle(app, event::Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
}

fn tap(app: &mut App, action: impl Into<UiAction>, after_ms: u64) {
    let action = action.into();
    render(app, 40, 14);
    app.now += Duration::from_millis(after_ms);
    let area = app.controls.taps.iter().find(|(_, offered)| *offered == action).unwrap().0;
    mouse(app, MouseEventKind::Down(MouseButton::Left), area.x, area.y);
}

fn sent(app: &App, is_wanted: fn(&Op) -> bool) -> Option<String> {
    app.outbox.effects.iter().find_map(|effect| match effect {
        UiEffect::Send(op, _) if is_wanted(op) => Some(format!("{op:?}")),
        _ => None,
    })
}

fn has_decided(app: &App) -> bool {
    sent(app, |op| matches!(op, Op::Decide { .. })).is_some()
}

fn at_every_size(screen: impl Fn(&str) -> App) -> String {
    let shots = [(32, 12), (40, 14), (45, 24), (120, 35)].map(|(width, height)| {
        let drawn = render(&mut screen("parse dates that have no time zone"), width, height);
        format!("=== {width}x{height}\n{drawn}")
    });
    shots.concat()
}

#[test]
fn every_screen_at_every_size() {
    for name in SCREENS {
        let shots = at_every_size(|text| screen(name, text));
        insta::assert_snapshot!(name, shots);
    }
}

#[test]
fn a_tap_or_a_yes_that_was_on_its_way_approves_nothing() {
    let mut app = screen("command", "x");
    paste(&mut app, "yes");
    tap(&mut app, approve(), 100);
    press(&mut app, &[KeyCode::Enter]);
    assert!(!has_decided(&app));
    tap(&mut app, approve(), 400);
    assert!(has_decided(&app));
}

#[test]
fn neither_a_double_tap_nor_the_rest_of_a_name_approves() {
    let mut app = screen("always", "x");
    tap(&mut app, CardAction::ExplainAlways(false), 500);
    tap(&mut app, approve(), 120);
    assert!(!has_decided(&app));

    let mut app = screen("picker", "x");
    paste(&mut app, "deplo");
    show_card(&mut app, Card::titled("Run"));
    render(&mut app, 40, 14);
    app.now += Duration::from_millis(80);
    press(&mut app, &[KeyCode::Char('y'), KeyCode::Enter]);
    assert!(!has_decided(&app));
    assert_eq!(sent(&app, |op| matches!(op, Op::Query(_))).as_deref(), Some("Query(Sessions(\"deploy\"))"));
}

#[test]
fn a_draft_outlasts_a_recalled_prompt_and_a_comment_can_be_removed() {
    let mut app = screen("transcript", "x");
    app.composer.history = vec!["earlier".into()];
    paste(&mut app, "my draft");
    press(&mut app, &[KeyCode::Up]);
    assert_eq!((app.composer.buffer.text(), app.composer.draft()), ("earlier", "my draft"));
    press(&mut app, &[KeyCode::Enter]);
    assert_eq!(app.composer.buffer.text(), "my draft");

    let mut app = screen("comment", "x");
    paste(&mut app, "z");
    tap(&mut app, UiAction::Submit, 500);
    tap(&mut app, ReviewAction::Comment, 500);
    assert_eq!((app.composer.buffer.text(), app.repo.marks.comments.len()), ("z", 1));
    press(&mut app, &[KeyCode::Backspace, KeyCode::Enter]);
    assert!(app.repo.marks.comments.is_empty());
}

#[test]
fn approve_never_appears_under_a_button_of_the_run() {
    for width in 32..130 {
        let [working, card] = ["working", "command"].map(|name| {
            let mut app = screen(name, "x");
            render(&mut app, width, 14);
            app.controls.taps
        });
        let place = card.iter().find(|(_, action)| *action == approve()).unwrap().0;
        assert!(working.iter().all(|(area, _)| !area.intersects(place)), "{width}");
    }
}

#[test]
fn memory_that_waits_keeps_its_button_on_a_full_row() {
    let mut app = screen("transcript", "x");
    app.repo.status.as_mut().unwrap().candidates = 1;
    app.voice.can_listen = true;
    let drawn = render(&mut app, 40, 14);
    assert!(
        drawn.contains("[Commit ] [Diff 2 ] [Memory ]  [ More  ]") && drawn.ends_with(" Mic\n"),
        "{drawn}"
    );
}

#[test]
fn a_tap_on_the_draft_puts_the_cursor_there() {
    // At 40x14 the composer shows the last three of these four rows.
    let draft = "top\n界界 one two three four five six seven eight\nend";
    for (column, row, around) in
        [(5, 11, "界^界"), (4, 12, "se^ven"), (30, 12, "eight^\n"), (39, 13, "end^"), (0, 11, "end^")]
    {
        let mut app = screen("transcript", "x");
        paste(&mut app, draft);
        render(&mut app, 40, 14);
        mouse(&mut app, MouseEventKind::Down(MouseButton::Left), column, row);
        paste(&mut app, "^");
        assert!(app.composer.buffer.text().contains(around), "{:?}", app.composer.buffer.text());
    }
}

#[test]
fn the_cursor_follows_the_draft_as_termux_measures_it() {
    for (draft, cells) in [("বাংলা ভাষা", 10), ("👍🏽", 4), ("👨‍👩‍👧", 6), ("\t\u{301}", 3)]
    {
        let mut app = screen("start", "");
        paste(&mut app, draft);
        let frame = view::draw(&app, &mut Buffer::empty(Rect::new(0, 0, 40, 14)));
        assert_eq!(frame.cursor.x, 2 + cells, "{draft}");
    }
}

#[test]
fn a_keyboards_correction_replaces_only_its_word() {
    for (kept, wrong, right) in [
        ("मेरी ", "किताब", "किताबें"),
        ("मेरी क", "ि", "ी"),
        ("ok ", "👍🏽", "👎"),
        ("ok ", "👨‍👩‍👧", ""),
        ("a ", "teh", "the"),
    ] {
        let mut app = screen("start", "");
        paste(&mut app, &format!("{kept}{wrong}"));
        // As `deleteSurroundingText` and `commitText` do in Termux's `TerminalView`.
        for key in wrong.encode_utf16().map(|_| KeyCode::Backspace).chain(right.chars().map(KeyCode::Char)) {
            app.now += Duration::from_millis(5);
            press(&mut app, &[key]);
        }
        assert_eq!(app.composer.buffer.text(), format!("{kept}{right}"));
    }
}

#[test]
fn asking_for_the_keyboard_is_brief_and_a_swipe_meanwhile_leaves_the_draft() {
    let mut app = screen("transcript", "x");
    app.composer.history = vec!["earlier".into()];
    paste(&mut app, "draft");
    tap(&mut app, UiAction::Compose(0), 0);
    assert_eq!(app.controls.keyboard_until, Some(app.now + Duration::from_millis(500)));
    press(&mut app, &[KeyCode::Up, KeyCode::Up]);
    assert_eq!((app.composer.buffer.text(), app.controls.keyboard_until), ("draft", None));
    app.now += Duration::from_secs(1);
    press(&mut app, &[KeyCode::Up]);
    assert_eq!(app.composer.buffer.text(), "earlier");
}

#[test]
fn revert_acts_only_on_what_is_in_sight() {
    let is_start: fn(&Op) -> bool = |op| matches!(op, Op::Start(_));
    let old: String = (1..60).map(|line| format!("{line}\n")).collect();
    let file = FileDiff::of_text(
        "n.txt",
        Some(&old),
        Some(&old.replace("\n5\n", "\nfive\n").replace("\n25\n", "\nmore\n").replace("\n45\n", "\nlast\n")),
    );
    let mut app = screen("transcript", "x");
    review::show(&mut app, Answer::Diff(DiffScope::Uncommitted, vec![file.clone()]));
    (0..8).for_each(|_| mouse(&mut app, MouseEventKind::ScrollDown, 3, 3));
    assert!(render(&mut app, 40, 14).contains("▶ 2/3"));
    tap(&mut app, ReviewAction::Revert, 500);
    assert!(sent(&app, is_start).unwrap().contains(&file.hunks[1].id()));

    let mut app = screen("transcript", "x");
    review::show(
        &mut app,
        Answer::Diff(
            DiffScope::Uncommitted,
            (0..12).map(|name| FileDiff::of_text(&name.to_string(), None, Some("x\n"))).collect(),
        ),
    );
    tap(&mut app, ReviewAction::Revert, 500);
    assert!(sent(&app, is_start).is_none() && render(&mut app, 40, 14).contains("▶ 1/1"));
}

#[test]
fn changed_words_and_keywords_stand_out() {
    let app = screen("review", "x");
    let mut buffer = Buffer::empty(Rect::new(0, 0, 90, 24));
    view::draw(&app, &mut buffer);
    let row = buffer
        .content
        .chunks(90)
        .find(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().contains("DEFAULT_ZONE"))
        .unwrap();
    let cell = |symbol: &str| row.iter().find(|cell| cell.symbol() == symbol).unwrap();
    assert_eq!([cell("D").bg, cell("z").bg].map(Some), [app.theme.added_word.bg, app.theme.added.bg]);
    assert_eq!(Some(cell("l").fg), app.theme.token(crate::base::syntax::Token::Keyword).fg);
}

#[test]
fn every_built_in_theme_and_keymap_loads_and_help_follows_the_keymap() {
    let dirs = crate::base::testing::dirs("/nowhere".as_ref());
    super::theme::THEMES.built_in.iter().for_each(|(name, _)| {
        assert_ne!(Theme::load(Some(name), &dirs, true).unwrap().selected, Default::default())
    });
    for (name, wanted) in [("vim", "ctrl-f pagedown"), ("emacs", "ctrl-v pagedown")] {
        let mut app = screen("transcript", "x");
        app.keymap = Keymap::load(Some(name), &dirs).unwrap();
        commands::say(&mut app, "help");
        assert!(render(&mut app, 40, 120).contains(wanted));
    }
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(600))]
    #[test]
    fn no_size_or_text_breaks_a_screen_or_loses_a_button(
        name in prop::sample::select(&SCREENS[..]),
        text in "([a-z ]{1,30}|[\n\t\r\x1b`*#>|-]|界|👨‍👩‍👧|বাং|👍🏽|❤\u{fe0f}|\u{301}|\u{202e}|\u{202f}|\u{ff9e}){1,40}",
        sizes in prop::collection::vec((0..130u16, 0..40u16, 0..40u16), 1..4),
    ) {
        let mut app = screen(name, &text);
        paste(&mut app, &text);
        for (width, height, swipes) in sizes {
            (0..swipes).for_each(|_| mouse(&mut app, MouseEventKind::ScrollDown, 60, 3));
            let drawn = render(&mut app, width, height);
            prop_assert!(drawn.chars().all(|c| c == '\n' || !crate::base::text::is_deceptive(c)));
            for button in app.buttons().iter().filter(|_| width >= 32 && height >= 12) {
                prop_assert!(app.controls.taps.iter().any(|(area, action)| *action == button.action && area.width >= 3), "{} in\n{drawn}", button.label);
            }
        }
    }
}
