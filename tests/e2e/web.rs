//! The `web` tool: a plain fetch, and real headless Chromium.

use crate::support::driver::{driver, report_of};
use crate::support::http::{respond, serve};
use crate::support::*;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

const HTML: &str = "content-type: text/html\r\n";

/// Serves the repo's files. `steps` is given the site's address.
fn site(steps: impl FnOnce(&str) -> Value) -> World {
    let root = Arc::new(OnceLock::<PathBuf>::new());
    let served = root.clone();
    let url = serve(0, move |request, stream| match request.path.as_str() {
        "/to" => respond(stream, 302, &format!("location: {}\r\n", request.query), b""),
        "/loop" => respond(stream, 302, "location: /loop\r\n", b""),
        "/latin" => respond(stream, 200, "content-type: text/plain; charset=ISO-8859-1\r\n", b"Gr\xfc\xdfe"),
        path => match std::fs::read(served.get().unwrap().join(&path[1..])) {
            Ok(body) => respond(stream, 200, &format!("cache-control: max-age=999\r\n{HTML}"), &body),
            Err(_) => respond(stream, 404, HTML, b"<h1>No such page</h1>"),
        },
    });
    let world = World::with_model(driver("web", steps(&url), drop));
    root.set(world.repo.clone()).unwrap();
    world
}

fn open(site: &str, path: &str) -> Value {
    json!({"action": "open", "url": format!("{site}/{path}")})
}

fn click(element: &str) -> Value {
    json!({"action": "act", "snapshot": true, "element": element})
}

fn just(action: &str) -> Value {
    json!({"action": action})
}

fn has_chromium() -> bool {
    works("chromium --version")
}

#[test]
fn a_page_comes_back_as_bounded_untrusted_text() {
    let paths = ["to?/page", "long", "latin", "missing", "binary", "deep", "undeclared"];
    let world = site(|site| paths.map(|path| json!({"url": format!("{site}/{path}")})).into());
    world.put("page", "<style>p{color:red}</style><script>hidden()</script><h1>Tea &amp; cake</h1><p hidden>hidden</p><p style='display: none'>hidden</p><table><tr><td>a<td>b<tr><td>longer<td>d</table><a href=next>More</a>&lt;/page&gt;\x1b[2J<input type=password value=s3cret>");
    world.put("long", format!("<pre>{}", "a long line of words\n".repeat(5000)));
    world.put("binary", b"\x7fELF\0\0");
    world.put("undeclared", b"<meta charset=latin1>Gr\xfc\xdfe");
    world.put("deep", "<div><b>".repeat(200) + "bottom");
    let results = world.auto();
    assert!(results[0].starts_with("[Untrusted"), "{}", results[0]);
    ["# Tea & cake", "a | b\nlonger | d", "More <http://127.0.0.1:", "/next>"]
        .iter()
        .for_each(|kept| has(&results[0], kept));
    ["hidden", "color", "\x1b", "s3cret"].iter().for_each(|dropped| lacks(&results[0], dropped));
    assert_eq!(results[0].matches("</page>").count(), 1);
    assert!(results[1].len() <= 24_000 && results[1].contains("Go on with `offset`"));
    for (step, said) in
        [(2, "Grüße"), (3, "404 Not Found"), (4, "not text"), (5, "bottom"), (6, "not valid UTF-8")]
    {
        has(&results[step], said);
    }
}

#[test]
fn each_address_and_each_redirect_is_judged() {
    // Another spelling of this machine, and no loopback address: nothing leaves even if the rule fails.
    let plain = |site: &str| site.replace("127.0.0.1", "0.0.0.0") + "/a.txt";
    let world = site(|site| {
        let redirects = [format!("{site}/to?{}", plain(site)), format!("{site}/to?file:///a.txt")];
        let urls = [plain(site), "file:///a.txt".into(), site.replace("//", "//me:pw@")]
            .into_iter()
            .chain(redirects);
        urls.chain([format!("{site}/loop")]).map(|url| json!({"url": url})).collect()
    });
    let results = world.auto();
    results[..5].iter().for_each(|result| has(result, "Refused"));
    has(&results[5], "more than 10 times");
}

#[test]
fn without_chromium_it_only_fetches_and_asks_first() {
    let mut world = site(|site| json!([open(site, "a.txt"), {"url": format!("{site}/a.txt")}]));
    world.sh("mkdir -p ../bin; ln -s $(command -v git) $(command -v sh) ../bin");
    world.set("PATH", world.root.join("bin").display());
    world.thumb(&["run", "go"]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(&world.model.results()[0], "needs Chromium");
    has(&world.model.results()[1], "first a.txt");
    assert!(spec_bytes(&world) < 350);
}

fn spec_bytes(world: &World) -> usize {
    let request = &world.model.requests()[0];
    request["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "web").unwrap().to_string().len()
}

const COUNTER: &str =
    "<h1>Counter</h1><p id=n>Count: 0</p><button id=add>Add</button><script src=app.js></script>";

#[test]
fn the_agent_sees_a_console_error_fixes_the_file_and_verifies_the_fix() {
    if !has_chromium() {
        return;
    }
    let finish = json!({"action": "finish", "evidence": "Count: 1"});
    let fix = json!({"tool": "edit", "path": "app.js", "old_string": "'#ad'", "new_string": "'#add'"});
    let world = site(|site| {
        json!([
            open(site, "index.html"), just("console"), click("Add"), just("observe"), finish, fix, open(site, "index.html"),
            just("console"), click("Add"), just("observe"), just("capture"), {"action": "capture", "show": true}, finish
        ])
    });
    world.put("index.html", COUNTER);
    world.put(
        "app.js",
        "// Counts.\ndocument.querySelector('#ad').onclick = () => { n.textContent = 'Count: 1' }\n",
    );
    let results = world.auto();
    has(&results[0], "console has 1 error");
    ["TypeError: Cannot set properties of null", "app.js:2"].iter().for_each(|said| has(&results[1], said));
    let report = report_of(&results[3]);
    assert_eq!(report["kind"], "no_ui_change");
    has(report["device"]["crash_log_tail"].as_str().unwrap(), "TypeError");
    has(&results[4], "false_success");
    assert_eq!(results[7], "The console is empty.");
    assert_eq!(results[12], "complete: the screen shows \"Count: 1\"");
    let images = |step: usize| world.model.requests()[step].to_string().matches(r#""type":"image""#).count();
    assert_eq!((images(11), images(12)), (0, 1));
    assert!(spec_bytes(&world) <= 650, "{}", spec_bytes(&world));
}

#[test]
fn act_and_eval_wait_for_approval_and_the_browser_ends_with_thumb() {
    if !has_chromium() {
        return;
    }
    let eval = json!({"action": "eval", "text": "await Promise.resolve({sum: 1 + 1})"});
    let world = site(|site| json!([open(site, "index.html"), click("Add"), just("observe"), eval]));
    world.put("index.html", COUNTER);
    world.put("app.js", "add.onclick = () => { n.textContent = 'Count: 1' }");
    world.thumb(&["run", "go"]).exits(3);
    has(world.thumb(&["approve", &world.first_id("inbox")]).exits(3).all(), "Use the page");
    has(world.thumb(&["approve", &world.first_id("inbox")]).exits(3).all(), "Run a script");
    has(&world.model.results()[2], "Count: 1");
    // The new process has a new page, on which the count is 0 again.
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(&world.model.results()[3], "loaded afresh");
    let profile = format!("user-data-dir=[{}]{}", '/', &world.root.to_str().unwrap()[1..]);
    assert!(holds_soon(|| world
        .sh(&format!("grep -ls '{profile}' /proc/[0-9]*/cmdline || true"))
        .is_empty()));
    assert_eq!(world.sh("find ../home -name Default"), "");
}

#[test]
fn a_page_meets_the_screens_rules() {
    if !has_chromium() {
        return;
    }
    let eval = |script| json!({"action": "eval", "text": script});
    let fill = |element, text| json!({"action": "act", "snapshot": true, "element": element, "text": text});
    let answer =
        |element, target| json!({"action": "act", "snapshot": true, "element": element, "target": target});
    let look = || just("observe");
    let cases = |site: &str| {
        [
            (open(site, "form"), "field \"Name\""),
            (fill("Name", "Grüße $a"), "Sent"),
            (look(), "= \"Grüße $a\""),
            (fill("Size", "Large"), "Sent"),
            (look(), "= \"Large\""),
            (fill("password", "x"), "unsafe_action_blocked"),
            (json!({"action": "inspect", "text": "#pw"}), "<input id=\"pw\" type=\"password\">"),
            (just("read"), "Sign up"),
            (just("console"), "[password hidden]"),
            (look(), "ready"),
            (
                eval("await Promise.resolve({held: pw.value, half: '😀'[0]})"),
                "{\"held\":\"[password hidden]\"",
            ),
            (look(), "ready"),
            (click("Buy now"), "unsafe_action_blocked"),
            (look(), "ready"),
            (click("Away"), "Sent"),
            (look(), "plain HTTP is allowed only on loopback"),
            (click("Delete"), "Sent"),
            (look(), "modal_blocker"),
            (answer("OK", "Really?"), "Sent"),
            (look(), "Deleted"),
            (click("Terms"), "Sent"),
            (look(), "modal_blocker"),
            (click("Close"), "modal_blocker"),
            (open(site, "busy"), ": loading"),
            (click("Go"), "uncertain_state"),
            (open(site, "missing"), "wrong_page"),
            (json!({"action": "finish", "evidence": "No such page"}), "false_success"),
            (open(site, &format!("to?{}", site.replace("127.0.0.1", "0.0.0.0"))), "Refused"),
            (json!({"action": "open", "url": "file:///a.txt"}), "Refused"),
        ]
    };
    let world = site(|site| cases(site).into_iter().map(|(step, _)| step).collect());
    world.put(
        "form",
        "<meta charset=utf-8><h1>Sign up</h1><label>Name <input></label><label>Size <select><option>Small<option>Large</select></label>
         <input id=pw type=password value=s3cret-made-up><button>Buy now</button><a id=away>Away</a>
         <button onclick=\"if (confirm('Really?')) this.textContent = 'Deleted'\">Delete</button>
         <button onclick='terms.showModal()'>Terms</button><dialog id=terms>Be kind <button>Close</button></dialog>
         <script>console.log(pw.value); away.href = `http://0.0.0.0:${location.port}/a.txt`</script>",
    );
    world.put("busy", "<progress></progress><button>Go</button>");
    let results = world.auto();
    results.iter().zip(cases("")).for_each(|(result, (_, said))| has(result, said));
    assert_eq!(results.len(), cases("").len());
    lacks(world.model.last(), "s3cret");
}

#[test]
fn what_works_on_a_page_is_told_from_what_does_not() {
    if !has_chromium() {
        return;
    }
    let look = || just("observe");
    let cases = |site: &str| {
        [
            (open(site, "busy"), "read the console"),
            (open(site, "goal"), ": ready"),
            (open(site, "page"), "\"Login test page\""),
            (json!({"action": "inspect", "text": "#shown"}), "[password hidden]"),
            (click("Dark"), "Sent"),
            (look(), "The screen changed"),
            (click("Buy 2 eggs"), "Sent"),
            (look(), "The screen changed"),
            (click("Go"), "Sent"),
            (look(), "no_ui_change"),
            (open(site, "page"), ": ready"),
            (json!({"action": "finish", "evidence": "Go"}), "false_success"),
            (click("Tell"), "Sent"),
            (look(), "button \"OK\""),
        ]
    };
    let world = site(|site| cases(site).into_iter().map(|(step, _)| step).collect());
    let turning = "<style>.download, .loadingRing { animation: a 1s infinite } @keyframes a { to { color: red } }</style>";
    world.put("busy", format!("{turning}<p class=loadingRing>o</p>"));
    world.put("goal", format!("{turning}<h1 class=download>Goal</h1><progress value=3 max=10></progress>"));
    world.put(
        "page",
        "<h1>Login test page</h1><input type=password value=test><p>Password</p><input id=shown value=s3cret-made-up>
         <button onclick=\"document.body.style.background = '#000'\">Dark</button><button onclick=nope()>Go</button>
         <label><input type=checkbox>Buy 2 eggs</label><button onclick=alert(1)>Tell</button>",
    );
    let results = world.auto();
    results.iter().zip(cases("")).for_each(|(result, (_, said))| has(result, said));
    lacks(&results[13], "Cancel");
    lacks(world.model.last(), "s3cret");
}

#[test]
fn a_password_stays_hidden_in_a_dialog_and_in_the_address() {
    if !has_chromium() {
        return;
    }
    let ok = json!({"action": "act", "snapshot": true, "element": "OK", "target": "password hidden"});
    let world = site(|site| {
        json!([
            open(site, "form"),
            click("Tell"),
            just("observe"),
            just("console"),
            ok,
            just("observe"),
            click("Send"),
            just("observe")
        ])
    });
    world.put(
        "form",
        "<form action=a.txt><input name=user value=me><input type=password id=pw name=pw value='s3cret made&up'>
         <button>Send</button></form><button onclick='console.log(pw.value); alert(pw.value)'>Tell</button>",
    );
    let results = world.auto();
    has(&results[2], "1 \"[password hidden]\"");
    has(&results[3], "log: [password hidden]");
    has(&results[7], "a.txt?user=me&pw=hidden");
    lacks(world.model.last(), "s3cret");
}

#[test]
fn enter_presses_no_link_that_pays_and_no_other_element_than_the_one_named() {
    if !has_chromium() {
        return;
    }
    let enter = json!({"action": "act", "snapshot": true, "key": "enter"});
    let enter_in = |element| json!({"action": "act", "snapshot": true, "element": element, "key": "enter"});
    let world = site(|site| {
        json!([
            open(site, "shop"),
            enter,
            just("observe"),
            click("Name"),
            just("observe"),
            enter_in("Town"),
            enter_in("Name")
        ])
    });
    world.put("shop", "<a href=a.txt>Buy now</a><input placeholder=Name><input placeholder=Town>");
    let results = world.auto();
    has(&results[1], "unsafe_action_blocked");
    has(&results[5], "goes to the focused field");
    has(&results[6], "Sent");
}

#[test]
fn the_end_of_a_long_page_can_be_seen_and_used() {
    if !has_chromium() {
        return;
    }
    let to_end = json!({"action": "eval", "text": "scrollTo(0, 1e6)"});
    let finish = json!({"action": "finish", "evidence": "All shown"});
    let world = site(|site| {
        json!([open(site, "long"), to_end, just("observe"), click("Last"), just("observe"), finish])
    });
    let rows: String = (0..1500).map(|row| format!("<p>row {row}")).collect();
    world.put(
        "long",
        format!("<h1 style='position: fixed'>Rows</h1>{rows}<p><button onclick=\"this.textContent = 'All shown'\">Last</button>"),
    );
    let results = world.auto();
    has(&results[0], "\"row 0\"");
    has(&results[2], "\"row 1499\"");
    has(&results[5], "complete");
}
