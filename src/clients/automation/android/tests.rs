//! The rules on kinds of screen that the labelled set lacks.

use super::dump::parse;
use crate::clients::automation::fingerprint::{Fingerprint, LiveLabels};
use crate::clients::automation::readiness::assess;
use proptest::prelude::*;

const FULL: &str = "[0,0][1080,2400]";
const FLOATING: &str = "[40,900][1040,1500]";

fn view(class: &str, text: &str, more: &str) -> String {
    let bounds = if more.contains("bounds") { "" } else { r#"bounds="[100,1000][300,1200]""# };
    format!(r#"<node class="android.widget.{class}" text="{text}" {more} {bounds}/>"#)
}

fn dump(window: &str, views: &[String]) -> String {
    format!(r#"<hierarchy><node package="a.b" bounds="{window}">{}</node></hierarchy>"#, views.concat())
}

#[track_caller]
fn is(expected: &str, window: &str, views: &[String]) {
    let assessment = assess(&parse(&dump(window, views)).unwrap()).to_string();
    assert!(assessment.contains(expected), "{assessment}");
}

#[test]
fn spinners_load_and_gauges_do_not() {
    let (text, bar) =
        (view("TextView", "التخزين", ""), view("ProgressBar", "", r#"bounds="[40,500][1040,520]""#));
    is("loading", FULL, &[text.clone(), view("ProgressBar", "", "")]);
    is("loading", FLOATING, &[view("ProgressBar", "", ""), view("Button", "Cancel", "")]);
    is("loading", FULL, &[text.clone(), bar.clone()]);
    is("loading", FULL, &[view("TextView", "\u{200f}جارٍ التحميل…", "")]);
    is("loading", FULL, &[view("TextView", "Loading your notes", "")]);
    is("ready", FULL, &[view("TextView", "Error loading your notes", "")]);
    is("ready", FULL, &[text.repeat(6), bar]);
    is("ready", FULL, &[text.clone(), view("SeekBar", "", ""), view("Button", "Sharing…", "")]);
    is("ready", FULL, &[text, view("ProgressBar", "", r#"bounds="[0,0][0,0]""#)]);
}

#[test]
fn blockers_are_known_in_any_language() {
    is(
        "modal_blocker: an app crashed",
        FLOATING,
        &[view("Button", "סגירה", r#"resource-id="android:id/aerr_close""#)],
    );
    is("modal_blocker", FLOATING, &[view("TextView", "削除しますか", ""), view("Button", "はい", "")]);
    is("permission_blocker", FULL, &[view("Button", "Ναι", r#"resource-id="x:id/permission_allow_button""#)]);
    is("permission_blocker", FLOATING, &[view("Button", "Block", ""), view("Button", "Allow", "")]);
    is("a captcha", FULL, &[view("CheckBox", "I’m not a robot", r#"checkable="true""#)]);
    is("a payment", FULL, &[view("EditText", "", r#"resource-id="x:id/cardNumber""#)]);
    is(
        "ready",
        FULL,
        &[view("TextView", "Allow notifications", ""), view("TextView", "Protected by reCAPTCHA", "")],
    );
}

#[test]
fn a_screen_with_nothing_to_read_is_uncertain() {
    is("uncertain", FULL, &[view("SurfaceView", "", "")]);
    assert_eq!(assess(&parse("<hierarchy rotation=\"0\"/>").unwrap()).readiness.name(), "uncertain");
}

#[test]
fn a_password_is_nowhere_even_when_it_is_shown() {
    let fields = [
        view("EditText", "s3cret", r#"password="true" content-desc="s3cret""#),
        view("EditText", "s3cret", r#"hint="Passwort""#),
    ];
    let screen = parse(&dump(FULL, &fields)).unwrap();
    assert_eq!(screen.lines(), ["1 password", "2 password"]);
    assert!(!format!("{screen:?}").contains("s3cret") && parse(&screen.source).is_ok());
}

#[test]
fn text_cannot_forge_an_element_and_emoji_halves_are_joined() {
    let screen = parse(&dump(
        FULL,
        &[view("TextView", "a&#10;2 button &quot;OK&quot;&#27;&#55357;&#56832;&#55357;", "")],
    ))
    .unwrap();
    assert_eq!(screen.lines(), ["1 \"a | 2 button 'OK'😀\""]);
}

#[test]
fn time_passing_is_no_change_but_a_count_is() {
    let content = |text| {
        Fingerprint::of(&parse(&dump(FULL, &[view("TextView", text, "")])).unwrap())
            .content(&LiveLabels::default(), false)
    };
    for (before, after) in [
        ("9:59 AM", "10:00 PM"),
        ("Sent just now", "Sent 2 min ago"),
        ("٩:٥٩", "١٠:٠٠"),
        ("12分钟前", "13分钟前"),
    ] {
        assert_eq!(content(before), content(after));
    }
    assert_ne!(content("Count: 1"), content("Count: 2"));
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(256))]
    #[test]
    fn no_dump_panics_or_lists_a_control_character(text in "(\\PC|&#[0-9x]{0,6};|[\\x00-\\x1f]){0,12}", sides: [i32; 4], cut in 0..600usize) {
        let bounds = format!("[{},{}][{},{}]", sides[0], sides[1], sides[2], sides[3]);
        let whole = dump(&bounds, &[view("View", &text, &format!(r#"clickable="true" bounds="{bounds}""#))]);
        if let Ok(screen) = parse(&whole[..whole.floor_char_boundary(cut)]) {
            assess(&screen);
            prop_assert!(!screen.lines().concat().contains(char::is_control));
        }
    }
}

#[test]
fn an_echoed_address_is_no_complaint() {
    let lines = [
        "Starting: Intent { dat=http://localhost/Exception }",
        "** No activities found to run, monkey aborted.",
    ];
    assert_eq!(lines.map(super::is_error_line), [false, true]);
}
