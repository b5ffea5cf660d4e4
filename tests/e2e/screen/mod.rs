//! The `screen` tool against a stand-in phone.

mod app;
mod attempts;
mod chaos;
mod classify;
mod phone;

use crate::support::driver::{driver, report_of};
use crate::support::*;
use app::{Cover, PACKAGE, PASSWORD, Page};
use phone::{Phone, Shared};

/// `meanwhile` may change the phone just before each of the model's calls.
fn through(program: &str, steps: Value, meanwhile: fn(usize, &mut Phone)) -> (World, Shared) {
    let phone = Shared::default();
    let changed = phone.clone();
    let mut world =
        World::with_model(driver("screen", steps, move |step| meanwhile(step, &mut changed.lock().unwrap())));
    phone::connect(&mut world, &phone, program);
    (world, phone)
}

/// The results of a run in auto mode, and the inputs that reached the phone.
fn play(steps: Value, meanwhile: fn(usize, &mut Phone)) -> (Vec<String>, Vec<String>, World) {
    let (world, phone) = through("adb", steps, meanwhile);
    let results = world.auto();
    let sent = phone.lock().unwrap().sent().into_iter().map(str::to_owned).collect();
    (results, sent, world)
}

fn observe() -> Value {
    json!({"action": "observe"})
}

fn tap(element: &str) -> Value {
    json!({"action": "tap", "snapshot": true, "element": element})
}

fn with_text(action: &str, text: &str) -> Value {
    json!({"action": action, "snapshot": true, "text": text})
}

fn finish(evidence: &str) -> Value {
    json!({"action": "finish", "snapshot": true, "evidence": evidence})
}

#[test]
fn a_note_is_written_exactly_through_adb_and_through_a_lossy_rish() {
    let text = r#"a$b & c 100%s 'q' "d" `id` \ ;"#;
    for program in ["adb", "rish"] {
        let write = |text| json!({"action": "type", "snapshot": true, "element": "field", "text": text});
        let steps = json!([
            observe(),
            with_text("open", PACKAGE),
            observe(),
            tap("New note"),
            observe(),
            write("Grüße"),
            observe(),
            write(text),
            observe(),
            tap("Save"),
            observe(),
            finish("note saved")
        ]);
        let (world, phone) = through(program, steps, |step, phone| {
            phone.cut_answers = 2;
            if step == 0 {
                phone.app.page = Page::Termux;
            }
        });
        let results = world.auto();
        has(&results[5], "Nothing was typed");
        assert_eq!(phone.lock().unwrap().app.typed, text);
        assert_eq!(results[11], "complete: the screen shows \"Note saved\"");
    }
}

#[test]
fn a_breach_of_the_protocol_never_reaches_the_device() {
    let (world, phone) =
        through("adb", json!([tap("New"), with_text("open", PACKAGE), finish("New note")]), |_, _| {});
    for result in world.auto() {
        has(&result, "No screen has been observed");
        assert_eq!(report_of(&result)["device"]["connected"], Value::Null);
    }
    assert_eq!(phone.lock().unwrap().commands, [""; 0]);

    let stale = json!({"action": "tap", "snapshot": "older", "element": 2});
    let steps = json!([
        observe(), stale, {"action": "tap", "element": 2}, tap("New note"), tap("New note"), finish("New note"),
        observe(), tap("no such element"), tap("Save"), observe(), tap("Save"), tap("Save"), observe(), finish("Note saved")
    ]);
    let (results, sent, _) = play(steps, |step, phone| phone.failing_inputs = (step == 10).into());
    for (step, said) in
        [(1, "stale"), (2, "no `snapshot`"), (4, "spent"), (5, "false_success"), (7, "target_missing")]
    {
        has(&results[step], said);
    }
    for (step, said) in [(8, "spent"), (10, "adb lost the device"), (11, "spent"), (13, "false_success")] {
        has(&results[step], said);
    }
    assert_eq!(sent, ["input tap 600 500"]);
}

#[test]
fn a_failed_dump_is_an_error_and_ends_the_last_snapshot() {
    let (results, sent, _) = play(json!([observe(), observe(), tap("New note")]), |step, phone| {
        (phone.failing_dumps, phone.lacks_extras) = ((step == 1).into(), true);
    });
    has(&results[0], "app com.example.notes: ready");
    has(&results[1], "capture failed: ERROR: could not get idle state");
    lacks(&results[1], "New note");
    has(&results[2], "spent");
    assert!(sent.is_empty());
}

#[test]
fn what_android_refuses_is_told_with_its_cause() {
    for program in ["adb", "rish"] {
        for (step, said) in [
            (with_text("open", "com.example.absent"), "did not open. ** No activities found"),
            (with_text("open", "com.example.notes/.Absent"), "did not open. Error: Activity class"),
            (with_text("open", "com.example.notes/.Private"), "SecurityException: Permission Denial"),
            (tap("New note"), "refused the input. java.lang.SecurityException: Injecting"),
        ] {
            let (world, _) =
                through(program, json!([observe(), step]), |_, phone| phone.forbids_input = true);
            has(&world.auto()[1], said);
        }
    }
}

#[test]
fn a_dump_that_rish_damaged_is_read_again() {
    let (world, _) = through("rish", json!([observe()]), |_, phone| phone.cut_answers = 2);
    has(&world.auto()[0], "2 button \"New note\"");
}

#[test]
fn the_focus_of_an_earlier_freeze_is_not_taken_for_todays() {
    let (results, sent, _) = play(json!([observe(), tap("New note")]), |_, phone| {
        phone.focus_at_freeze = Some("com.termux/com.termux.app.TermuxActivity")
    });
    has(&results[0], "app com.example.notes: ready");
    assert_eq!(sent.len(), 1);
}

#[test]
fn a_dead_button_under_a_ticking_clock_ends_the_attempt() {
    let steps = json!([
        observe(),
        tap("New note"),
        observe(),
        finish("New note"),
        tap("New note"),
        observe(),
        tap("Account")
    ]);
    let (results, sent, _world) = play(steps, |_, phone| phone.app.is_dead = true);
    assert_eq!(report_of(&results[2])["kind"], "no_ui_change");
    has(&results[3], "false_success");
    has(&results[4], "This attempt is over");
    has(&results[6], "This attempt is over");
    assert_eq!(sent.len(), 1);
}

#[test]
fn a_crash_is_reported_with_its_log_and_is_no_success() {
    let claim = json!({"action": "finish", "evidence": "Notes", "target": "keeps stopping"});
    let steps = json!([observe(), tap("New note"), observe(), claim, {"action": "diagnose"}]);
    let (results, _, _world) = play(steps, |_, phone| phone.next_cover = Some(Cover::Crash));
    has(&results[2], "Editor.kt:12");
    has(&results[3], "false_success");
    has(&results[4], "Editor.kt:12");
    let report = report_of(&results[2]);
    assert_eq!(
        [&report["schema_version"], &report["status"], &report["error"]["type"]],
        ["agent.diagnostic.v1", "blocked", "modal_blocker"]
    );
    let device = json!({
        "requested_device": "127.0.0.1:37001", "connected": true, "current_focus": "android/.Main", "foreground_package": "android",
        "top_activity": "android/.Main", "crash_log_tail": "E AndroidRuntime: NullPointerException at Editor.kt:12\n",
    });
    assert_eq!(report["device"], device);
    for artifact in ["diagnostic_report_path", "screenshot_path", "ui_dump_path", "screen_summary_path"] {
        assert!(std::fs::metadata(report["artifacts"][artifact].as_str().unwrap()).unwrap().len() > 0);
    }
}

#[test]
fn only_the_apps_own_dialog_can_be_named_and_answered() {
    let answer =
        |element, target| json!({"action": "tap", "snapshot": true, "element": element, "target": target});
    let steps = json!([
        observe(),
        tap("Later"),
        observe(),
        answer("Later", "Delete all?"),
        observe(),
        answer("Later", "Rate this app"),
        observe(),
        answer("Ja", "Fotos"),
        observe(),
        with_text("key", "back")
    ]);
    let (results, sent, _) = play(steps, |step, phone| {
        phone.app.cover = Some(if step < 6 { Cover::Dialog } else { Cover::Permission })
    });
    for (step, label) in
        [(1, "modal_blocker"), (3, "modal_blocker"), (7, "permission_blocker"), (9, "permission_blocker")]
    {
        assert!(results[step].starts_with(label), "{}", results[step]);
    }
    assert_eq!(sent, ["input tap 600 1300"]);
}

#[test]
fn passwords_payments_termux_and_the_shade_are_the_users() {
    let steps = json!([
        observe(), {"action": "type", "snapshot": true, "element": "password", "text": "x"}, observe(), with_text("type", "x"),
        observe(), tap("Pay"), observe(), with_text("key", "enter"), observe(), with_text("open", "com.termux"),
        observe(), tap("Termux"), {"action": "observe", "screenshot": true}, with_text("key", "enter"), observe(), with_text("swipe", "up")
    ]);
    let (results, sent, world) = play(steps, |step, phone| {
        phone.app.page =
            [Page::Account, Page::Launcher, Page::Termux, Page::Shade][(step / 2).saturating_sub(4)];
    });
    results
        .iter()
        .skip(1)
        .step_by(2)
        .for_each(|result| assert!(result.starts_with("unsafe_action_blocked"), "{result}"));
    assert!(sent.is_empty());
    has(&results[12], "No screenshot");
    lacks(world.model.last(), PASSWORD);
    let kept = world.sh(&format!("grep -rlE '{PASSWORD}|private scrollback|push to main' ../home || true"));
    assert_eq!(kept, "");
    world.thumb(&["delete", "sessions", "--yes"]).exits(0);
    assert!(!world.exists("../home/.local/share/thumb/captures"));
}

#[test]
fn a_point_in_the_screenshot_is_scaled_to_the_device() {
    let at = |x, y| json!({"action": "tap", "snapshot": true, "x": x, "y": y});
    let look = json!({"action": "observe", "screenshot": true});
    let (results, sent, world) =
        play(json!([observe(), at(100, 200), look, at(400, 10), observe(), at(100, 200)]), |_, _| {});
    has(&results[1], "this screen has none");
    has(&results[2], "400x800");
    has(&results[3], "outside the app's window");
    assert_eq!(world.model.last().matches(r#""type":"image""#).count(), 1);
    assert_eq!(sent, ["input tap 300 600"]);
}

#[test]
fn an_approval_in_a_later_process_is_checked_against_the_screen_as_it_is_then() {
    let (world, phone) =
        through("adb", json!([observe(), tap("New note"), observe(), tap("Save")]), |_, _| {});
    has(world.thumb(&["run", "go"]).exits(3).all(), "Use the screen");
    assert!(phone.lock().unwrap().inputs.is_empty());
    world.thumb(&["approve", &world.first_id("inbox")]).exits(3);
    phone.lock().unwrap().app.cover = Some(Cover::Permission);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(&world.model.results()[3], "permission_blocker: That snapshot is stale");
    assert_eq!(phone.lock().unwrap().sent(), ["input tap 600 500"]);
}

#[test]
fn whoever_approves_in_termux_has_time_to_switch_back() {
    let (world, phone) = through("adb", json!([observe(), tap("New note")]), |_, _| {});
    world.thumb(&["run", "go"]).exits(3);
    let dumps = phone.lock().unwrap().app.minute;
    phone.lock().unwrap().app.page = Page::Termux;
    let approval = world.spawn(&["approve", &world.first_id("inbox")]);
    assert!(holds_soon(|| phone.lock().unwrap().app.minute > dumps + 1));
    phone.lock().unwrap().app.page = Page::List;
    Ran::from(approval.wait_with_output().unwrap()).exits(0);
    assert_eq!(phone.lock().unwrap().inputs, [("input tap 600 500".to_owned(), Page::List, None)]);
}

#[test]
fn a_coached_step_waits_even_in_auto_mode_and_is_verified() {
    let coach = json!({"action": "coach", "text": "Tap Save", "evidence": "Note saved"});
    let (world, phone) =
        through("adb", json!([observe(), coach, tap("New note"), observe(), coach, observe()]), |_, _| {});
    has(world.thumb(&["run", "go", "--mode", "auto"]).exits(3).all(), "Tap Save");
    world.thumb(&["approve", &world.first_id("inbox"), "--note", "Done"]).exits(3);
    phone.lock().unwrap().app.page = Page::Saved;
    world.thumb(&["approve", &world.first_id("inbox"), "--note", "Done"]).exits(0);
    let results = world.model.results();
    has(&results[2], "spent");
    has(&results[3], "step is not verified");
    has(&results[5], "step is verified");
}

#[test]
fn it_is_off_until_enabled_and_the_doctor_walks_through_pairing() {
    let (world, phone) = through("adb", json!([observe()]), |_, _| {});
    for (trouble, said) in [
        (Some(""), "adb pair"),
        (Some("offline"), "adb connect"),
        (Some("no server"), "cannot connect to daemon"),
        (None, "screen: connected through 127.0.0.1"),
    ] {
        phone.lock().unwrap().trouble = trouble;
        has(world.thumb(&["doctor"]).all(), said);
    }
    world.configure("");
    phone.lock().unwrap().commands.clear();
    has(&world.auto()[0], "screen.enabled");
    lacks(world.model.requests()[0]["tools"].to_string(), r#""screen""#);
    assert!(phone.lock().unwrap().commands.is_empty());
}
