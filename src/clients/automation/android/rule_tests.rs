//! Each guard and each sign of loading, beside the harmless screens that look like it.

use super::dump::parse;
use super::{Phone, input};
use crate::clients::automation::action::{Key, ScreenAction};
use crate::clients::automation::screen::Screen;
use crate::clients::automation::state::{DriverState, Observation};
use crate::clients::automation::{evidence, preconditions, readiness};

const FULL: &str = "[0,0][1200,2400]";
const FLOATING: &str = "[60,800][1140,1600]";
const SHEET: &str = "[0,1400][1200,2400]";
const ROWS: &str = "a;b;c;d;e;f;B:Next";

/// `;` parts the rows. Each is a text, or a `B`utton, `F`ield, `f`ocused field, one with a `H`int, `C`heckbox or `P`rogress bar.
fn screen_of(package: &str, window: &str, rows: &str) -> Screen {
    let node = |(row, index): (&str, i32)| {
        let (kind, text) = row.split_once(':').filter(|(kind, _)| kind.len() == 1).unwrap_or(("", row));
        let place = format!("[100,{}][1100,{}]", 300 + index * 150, 420 + index * 150);
        let (text, bounds) = text.split_once('@').unwrap_or((text, &place));
        let attributes = match kind {
            "B" => r#"class="Button" text"#,
            "F" => r#"class="EditText" text"#,
            "f" => r#"class="EditText" focused="true" text"#,
            "H" => r#"class="EditText" focused="true" hint"#,
            "C" => r#"class="CheckBox" checkable="true" text"#,
            "P" => r#"class="ProgressBar" content-desc"#,
            _ => "text",
        };
        format!(r#"<node package="{package}" {attributes}="{text}" bounds="{bounds}"/>"#)
    };
    let nodes: String = rows.split(';').zip(0..).map(node).collect();
    parse(&format!(r#"<hierarchy><node package="{package}" bounds="{window}">{nodes}</node></hierarchy>"#))
        .unwrap()
}

fn page(rows: &str) -> Screen {
    screen_of("a.b", FULL, rows)
}

#[track_caller]
fn is(expected: &str, screen: Screen) {
    let assessment = readiness::assess(&screen).to_string();
    assert!(assessment.contains(expected), "{assessment}\n{}", screen.listing());
}

fn admits(screen: Screen, action: ScreenAction) -> bool {
    preconditions::admit::<Phone<'_>>(&Observation { screen, ..Observation::default() }, action, None, false)
        .is_ok()
}

#[test]
fn a_permission_is_known_in_any_window() {
    for (package, window, rows) in [
        ("a.b", FLOATING, "Use it?;B:Allow all the time;B:Deny"),
        ("a.b", FLOATING, "Root;B:Deny;B:Grant"),
        ("a.b", FLOATING, "位置信息;B:仅在使用中允许;B:拒绝"),
        ("a.b", FLOATING, "Allow Notes to see photos?;B:OK"),
        ("a.b", SHEET, "Audio;B:Allow only while using the app"),
        ("a.b", FULL, "Location;B:Allow;B:Deny"),
        ("com.android.vpndialogs", FLOATING, "Yhteyspyyntö;B:OK"),
        ("com.android.settings", FULL, "Activate device admin app?;B:Activate;B:Cancel"),
        ("com.android.settings", FULL, "All files access;C:On"),
    ] {
        is("permission_blocker", screen_of(package, window, rows));
    }
    is("modal_blocker", screen_of("a.b", FLOATING, "Share with;B:Grant Smith;B:Allow cookies"));
    is("ready", page("B:Allow replies;B:Block list;B:a;B:b;B:c;B:d;B:e"));
    assert!(!admits(
        screen_of("com.android.settings", FULL, "C:Allow from this source"),
        ScreenAction::Tap(1)
    ));
}

#[test]
fn gauges_and_talk_of_loading_are_ready() {
    let long = "When loading the dishwasher, put the plates at the bottom. ".repeat(3);
    for rows in [
        "Storage;Used;P:@[100,700][500,720];B:Free up space",
        &format!("P:@[0,200][1200,220];Question 3 of 10;{ROWS}"),
        &format!("P:Daily goal 60%@[100,100][280,280];{ROWS}"),
        &format!("{ROWS};P:@[550,2200][650,2300]"),
        &format!("Tips;{long}"),
        &format!("Loading;{long}"),
        "Anna;Hi;Nothing...;Checking the oven now...;F:",
    ] {
        is("ready", page(rows));
    }
    for rows in [
        "Copying;P:@[100,700][500,720];B:Cancel",
        &format!("P:@[0,200][1200,220];{ROWS}"),
        &format!("{ROWS};P:@[550,1100][650,1200]"),
        &format!("Loading…;{long}"),
        "Inbox;Loading;B:Menu",
        "Bot;Hi;Hello;Thinking…;F:",
    ] {
        is("loading", page(rows));
    }
}

#[test]
fn what_pays_is_refused_and_a_shopping_list_is_not() {
    for button in ["$49.99", "Confirm", "Order now", "Complete order", "Subscribe"] {
        assert!(
            !admits(page(&format!("Total $49.99 Visa 4242;B:{button}")), ScreenAction::Tap(2)),
            "{button}"
        );
    }
    for rows in ["Total $49.99;B:Back", "Rename?;B:Confirm", "News;B:Subscribe", "List;C:Buy 2 eggs"] {
        assert!(admits(page(rows), ScreenAction::Tap(2)), "{rows}");
    }
    let enter = |rows| admits(page(rows), ScreenAction::Key(Key::parse("enter").unwrap()));
    assert!(enter("H:Search;B:Buy") && enter("f:milk;B:Add;B:Buy"));
    assert!(!enter("f:2;B:Buy") && !enter("B:Add;B:Buy") && !enter("Total $5;f:;B:Apply;B:Confirm"));
    is("ready", page("H:Library card number;Why CAPTCHA is dying"));
    is("a captcha", page("Enter the CAPTCHA;F:"));
}

#[test]
fn revealed_passwords_pin_pads_and_termuxs_icon_are_the_users() {
    for rows in ["New password:;F:hunter2", "F:hunter2;B:Hide password"] {
        assert!(!format!("{:?}", page(rows)).contains("hunter2"), "{rows}");
    }
    assert!(page("Forgot your password?;F:me;B:Reset password").shows("me"));
    let keys = "B:1;B:2;B:3;B:4;B:5;B:6;B:7;B:8;B:9";
    is("a PIN pad", page(&format!("Enter your PIN;{keys}")));
    is("ready", page(&format!("Calculator;{keys}")));
    for icon in ["B:Termux, 1 notification", "B:Termux has 1 notification"] {
        assert!(!admits(screen_of("com.android.launcher3", FULL, icon), ScreenAction::Tap(1)));
    }
}

#[test]
fn text_goes_only_to_the_field_that_was_meant() {
    let may_type = |now| input::may_type(2, &page("f:;F:"), &page(now));
    assert!(may_type("F:;f:") && may_type("f:@[100,100][1100,220]") && may_type("F:;F:"));
    assert!(!may_type("f:;F:") && !may_type("F:;f:;P:@[550,1100][650,1200]") && !may_type("Other page"));
}

#[test]
fn evidence_is_neither_denied_nor_the_agents_own() {
    let state = DriverState { typed: vec![evidence::letters("Order saved")], ..DriverState::default() };
    let proves = |rows, evidence| evidence::find::<Phone<'_>>(&state, &page(rows), evidence, None).is_ok();
    for rows in ["Error: not saved", "It wasn’t saved", "f:Order saved"] {
        assert!(!proves(rows, "saved"), "{rows}");
    }
    assert!(!proves("未保存", "保存"));
    assert!(
        proves("f:Order saved;Order saved", "saved")
            && proves("F:42", "42")
            && proves("No notes", "No notes")
    );
}
