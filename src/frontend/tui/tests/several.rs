//! The screens for several tasks and for going back, at every size.

use super::*;
use crate::app::protocol::{Envelope, SessionState};
use crate::frontend::tui::action::PaneAction;
use crate::frontend::tui::going_back::GoBack;
use crate::frontend::tui::{background, worktree};
use crate::types::command::{Intent, UiCommand};

const SCREENS: [&str; 5] = ["new_task", "tasks", "go_back", "finish", "discard"];

fn switch(app: &mut App, from: &str, to: &str, events: Vec<Event>) {
    let state = SessionState {
        events: events.into_iter().map(Into::into).collect(),
        root: app.repo.root.clone(),
        repo_name: app.repo.name.clone(),
        prompts: Vec::new(),
        review: None,
    };
    let body = Update::Switched { state: Box::new(state), mode: Mode::Review, draft: String::new() };
    background::route(app, &from.into(), Envelope { session: to.into(), request: None, body }, None);
}

fn several_screen(name: &str, text: &str) -> App {
    let leaves_a_card = ["new_task", "tasks"].contains(&name);
    let mut app = screen(if leaves_a_card { "command" } else { "transcript" }, text);
    if leaves_a_card {
        switch(&mut app, "a", "b", Vec::new());
    }
    let status = app.repo.status.as_mut().unwrap();
    (status.is_folder_busy, status.is_worktree, status.is_on_github) = (leaves_a_card, !leaves_a_card, true);
    let item = |label: String, detail: &str, id: &str| Item {
        label,
        detail: detail.into(),
        intent: Some(Intent::Ui(UiCommand::OpenCard(id.into()))),
    };
    match name {
        "tasks" => {
            let items = vec![
                item(format!("! {text}"), "needs you", "a"),
                item("◌ bump the deps".into(), "site, working", "c"),
                item("· add a dark theme".into(), "queued", "d"),
                item("✓ explain the cache".into(), "done", "e"),
            ];
            menus::show_list(&mut app, Answer::List(Listing::Tasks, items));
        }
        "go_back" => GoBack(1).run(&mut app),
        "finish" => worktree::command(&mut app, ""),
        "discard" => {
            worktree::command(&mut app, "discard");
            let Some(UiEffect::Send(_, Some(on_answer))) = app.outbox.effects.pop_back() else { panic!() };
            on_answer(&mut app, Answer::WorkAtRisk(vec![format!("uncommitted changes: {text}")]));
        }
        _ => {}
    }
    app
}

#[test]
fn every_screen_at_every_size() {
    for name in SCREENS {
        let shots = at_every_size(|text| several_screen(name, text));
        insta::with_settings!({snapshot_path => "../snapshots"}, { insta::assert_snapshot!(name, shots) });
    }
}

#[test]
fn a_card_that_comes_back_is_as_new() {
    let mut app = screen("command", "x");
    render(&mut app, 40, 14);
    app.now += Duration::from_secs(1);
    paste(&mut app, "yes");
    switch(&mut app, "a", "b", Vec::new());
    assert_eq!(app.composer.draft(), "");
    app.now += Duration::from_secs(1);
    switch(&mut app, "b", "a", vec![Event::Asked(Ask { id: "ask".into(), ..Ask::default() })]);
    assert_eq!(app.composer.draft(), "yes");
    tap(&mut app, approve(), 100);
    press(&mut app, &[KeyCode::Enter]);
    assert!(!has_decided(&app) && app.session.card.is_some());
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(60))]
    #[test]
    fn no_size_text_or_tap_breaks_a_screen(
        name in prop::sample::select(&SCREENS[..]),
        text in "([a-z ]{1,30}|a.rs:1|[\n\t\r\x1b`*#>|-]|界|👨‍👩‍👧|\u{301}|\u{202e}){1,20}",
        steps in prop::collection::vec((0..130u16, 0..40u16, 0..40u16, 0..14u16), 1..5),
    ) {
        let mut app = several_screen(name, &text);
        for (width, height, column, row) in steps {
            let drawn = render(&mut app, width, height);
            prop_assert!(drawn.chars().all(|c| c == '\n' || !crate::base::text::is_deceptive(c)));
            mouse(&mut app, MouseEventKind::Down(MouseButton::Left), column, row);
        }
    }
}
