//! What the structure of an Android screen shows, in any language. The names here are the platform's own.

use super::dump::View;
use crate::clients::automation::screen::{Bounds, Indicator, Role, Screen};
use crate::clients::automation::words;

pub(super) const SYSTEM_UI: &str = "com.android.systemui";

/// `views` are all that can be seen.
pub(super) fn of(views: &[View<'_>], screen: &Screen) -> Vec<Indicator> {
    let window = screen.window;
    let app = screen.app_name();
    let any = |test: &dyn Fn(View<'_>) -> bool| views.iter().any(|view| test(*view));
    let has_id = |ids: &[&str]| any(&|view| ids.contains(&view.id()));
    let in_package = |test: fn(&str) -> bool| any(&|view| test(view.get("package")));

    // Settings can stop Termux, wipe it, or change what it may do.
    let is_settings = app.ends_with(".settings");
    let is_about_termux = is_settings
        && any(&|view| words::is_termux(view.get("text")) || words::is_termux(view.get("content-desc")));
    let is_permission = in_package(|name| {
        [".permissioncontroller", ".packageinstaller", ".vpndialogs"].iter().any(|it| name.ends_with(it))
    }) || any(&|view| {
        view.id().starts_with("permission_allow") || view.id().starts_with("permission_deny")
    });
    // A window of its own that starts well inside the display, and not just below the status bar.
    let is_lowered = window.top * 12 > window.bottom;
    let is_floating = is_lowered && window.left > 0;
    let has_dialog_parts = has_id(&["alertTitle", "parentPanel"])
        || any(&|view| view.get("resource-id") == "android:id/button1" || view.class().ends_with("Dialog"));
    // A popup menu floats too, but has neither buttons nor the frame that an activity or a dialog has.
    let is_framed = any(&|view| {
        (view.get("resource-id") == "android:id/content" && view.class() == "FrameLayout")
            || view.class() == "Button"
    });
    let scrim = views.iter().find(|view| is_scrim(**view, window));
    // The system itself has no pages, only dialogs.
    let is_dialog = has_dialog_parts
        || app == "android"
        || (is_floating && is_framed)
        || scrim.is_some_and(|scrim| is_around(scrim.bounds(), screen));
    let is_sheet = window.top * 4 > window.bottom
        || has_id(&["touch_outside", "design_bottom_sheet", "design_navigation_view"]);
    let sells = app == "com.android.vending" && screen.elements.iter().any(|it| words::says_pay(&it.label));
    let is_home = app.contains("launcher")
        || app.ends_with(".home")
        || (has_id(&["workspace"]) && has_id(&["hotseat"]));
    let indicators = [
        (in_package(words::is_termux) || is_about_termux, Indicator::Terminal),
        (in_package(|name| name == SYSTEM_UI), Indicator::System),
        (is_home, Indicator::Home),
        (is_settings, Indicator::Settings),
        (is_permission, Indicator::Permission),
        (
            any(&|view| view.id().to_lowercase().contains("captcha") && view.role() != Role::Text),
            Indicator::Captcha,
        ),
        (sells, Indicator::Payment),
        (any(&|view| view.id().starts_with("aerr_")), Indicator::Crash),
        (is_dialog, Indicator::Dialog),
        (is_floating || is_sheet || scrim.is_some(), Indicator::Overlay),
        (any(&|view| is_spinner(view, screen)), Indicator::Busy),
    ];
    indicators.into_iter().filter_map(|(holds, indicator)| holds.then_some(indicator)).collect()
}

/// A dump does not say whether a bar is indeterminate. Round ones are, and so is one that spans the window,
/// unless an amount goes with it.
fn is_spinner(view: View<'_>, screen: &Screen) -> bool {
    let bounds = view.bounds();
    let id = view.id().to_lowercase();
    let window = screen.window;
    let waits = || {
        let is_near = |other: Bounds| (other.centre().1 - bounds.centre().1).abs() * 6 < window.height();
        let is_counted =
            screen.elements.iter().any(|it| is_near(it.bounds) && words::tells_amount(&it.label));
        let is_shaped_so =
            bounds.width() < bounds.height() * 2 || (bounds.width() >= window.width() && !is_counted);
        let has_amount =
            view.get("text").contains(char::is_numeric) || words::tells_amount(view.get("content-desc"));
        // It fetches more of a list whose rows can be used meanwhile.
        let rows = screen.elements.iter().filter(|it| !it.label.is_empty() && it.bounds.bottom <= bounds.top);
        let is_footer = (window.bottom - bounds.top) * 5 < window.height() && rows.count() >= 5;
        !is_footer && (words::names_loading(view.id()) || (is_shaped_so && !has_amount))
    };
    (view.role() == Role::Progress && waits()) || id.contains("shimmer") || id.contains("skeleton")
}

/// The dimmed area beside a drawer or a sheet: a bare view that takes taps, along three edges of the window.
fn is_scrim(view: View<'_>, window: Bounds) -> bool {
    let bounds = view.bounds();
    let gaps = [
        bounds.left - window.left,
        bounds.top - window.top,
        window.right - bounds.right,
        window.bottom - bounds.bottom,
    ];
    let edges = gaps.iter().filter(|gap| **gap <= 0).count();
    let is_named_so = words::says_dismiss(view.get("content-desc")) || view.id().contains("scrim");
    let is_bare = view.class() == "View" && view.descendants().nth(1).is_none();
    view.is("clickable")
        && bounds.area() * 10 >= window.area()
        && ((edges == 3 && is_bare) || (edges >= 3 && is_named_so))
}

/// Whether everything else stands clear of the scrim's edges, as a dialog's content does.
fn is_around(scrim: Bounds, screen: &Screen) -> bool {
    let margin = scrim.height() / 8;
    let mut content = screen.elements.iter().map(|element| element.bounds).filter(|bounds| *bounds != scrim);
    content.all(|it| it.top > scrim.top + margin && it.bottom < scrim.bottom - margin)
}
