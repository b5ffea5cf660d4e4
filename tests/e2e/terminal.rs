//! The terminal itself: pastes, resizes, and every way out.

use crate::support::*;

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    for (way, code) in [("quit", 0), ("ctrl-c", 0), ("term", 143), ("panic", 101)] {
        let world = World::new([say("Streaming for ever and ever.").with(Fault::Stall)]);
        let mut ui = world.ui(&[]);
        ui.say("go").see("Streaming");
        assert!(!ui.is_restored() && !ui.wraps());
        match way {
            "quit" => _ = ui.say("quit"),
            "ctrl-c" => _ = ui.keys("\x03").see("Stopped.").keys("\x03"),
            "term" => signal(ui.pid(), libc::SIGTERM),
            _ if cfg!(debug_assertions) => signal(ui.pid(), libc::SIGUSR1),
            _ => continue,
        }
        assert_eq!((ui.exit_code(), ui.is_restored()), (code, true), "{way}");
    }
}

#[test]
fn when_the_terminal_goes_away_thumb_saves_and_exits() {
    for (is_streaming, gets_sighup) in [(false, true), (true, true), (false, false), (true, false)] {
        let mut world = World::new([say("Half an answer, then some more.").with(if is_streaming {
            Fault::Stall
        } else {
            Fault::None
        })]);
        if !gets_sighup {
            // In a session of its own it has no controlling terminal, and so gets no signal.
            world.wrapper =
                ["sh", "-c", "setsid \"$@\" <&1 & echo $! > ../pid; wait", "sh"].map(Into::into).into();
        }
        let mut ui = world.ui(&[]);
        ui.say("go").see(if is_streaming { "Half an" } else { "more. [ More ]" }).hang_up();
        let pid = if gets_sighup { ui.pid().to_string() } else { world.await_file("../pid") };
        assert!(holds_soon(|| !is_alive(&pid)));
        world.wrapper.clear();
        lacks(world.ui(&["--continue"]).see("Half an").text(), "killed");
    }
}

#[test]
fn a_paste_is_one_prompt_bracketed_or_bare() {
    let world = World::new([say("First."), say("Second.")]);
    let mut ui = world.ui(&[]);
    ui.keys("\x1b[200~one\rtwo\rthree\rfour\rfive\x1b[201~ ").keys("six").see("one two three four five six");
    assert!(world.model.requests().is_empty());
    ui.say("").see("First.").keys(&format!("stop\r\n{}\rquit\r", "long ".repeat(400))).see("Second.");
    has(world.model.last(), r"one\ntwo\nthree\nfour\nfive six");
    has(world.model.last(), &format!(r"stop\n{}\nquit", "long ".repeat(400)));
    ui.keys("\x1b[A!").see("quit!");
}

#[test]
fn on_a_phone_a_dictated_line_break_stays_in_the_draft_and_a_scripts_sends() {
    let mut world = World::new([say("First."), say("Second."), say("Third.")]);
    world.set("TERMUX_VERSION", "0.118");
    world.ui(&[]).keys("from a script\r").see("First.");

    // Termux's `create_subprocess` forks from the app's process, and the child starts a session.
    world.sh("cp /bin/sh ../app_process64");
    let app = world.root.join("app_process64");
    world.wrapper = [app.to_str().unwrap(), "-c", "setsid \"$@\" <&1 & wait", "sh"].map(Into::into).into();
    let mut ui = world.ui(&[]);
    ui.keys("fix the date\r").until("on a new row", |ui| ui.text().ends_with("› fix the date\n\n"));
    // A word that the keyboard held back comes with the Enter.
    ui.keys("now\r").see("Second.");
    has(world.model.last(), r"fix the date\nnow");
    ui.keys("and the time").see("› and the time");
    std::thread::sleep(std::time::Duration::from_millis(100));
    ui.keys("\r").see("Third.").say("quit").exit_code();
}

#[test]
fn resizing_keeps_the_draft_and_the_readers_place() {
    let world = World::new([say(&(1..=200).map(|line| format!("row {line}.\n\n")).collect::<String>())]);
    let mut ui = Screen::start(&world, &[], 40, 20);
    ui.say("go")
        .see("row 200.")
        .see("More")
        .keys("界👨‍👩‍👧 draft")
        .swipe(-1000)
        .see("› go")
        .swipe(102)
        .until("at row 51", |ui| ui.text().lines().nth(1) == Some("row 51."));
    let before = ui.text();
    for (columns, rows) in
        [(40, 48), (40, 20)].repeat(10).into_iter().chain([(54, 20), (20, 8), (1, 1), (120, 35), (40, 20)])
    {
        ui.resize(columns, rows);
    }
    ui.until("as before", |ui| ui.text() == before).tap("↓ newer").see("row 200.");
}

#[test]
fn a_screen_that_shrank_and_grew_back_unseen_is_drawn_again() {
    let world = World::new([]);
    let mut ui = world.ui(&[]);
    ui.see("notes main").keys("draft").see("› draft");
    signal(ui.pid(), libc::SIGSTOP);
    ui.resize(2, 2).resize(45, 24).lose("draft");
    signal(ui.pid(), libc::SIGCONT);
    ui.see("› draft");
}

/// thumb at its first frame, which lasts until the file is dropped.
fn before_the_database(world: &World) -> (Screen, std::fs::File) {
    let folder = world.database().with_file_name("");
    std::fs::create_dir_all(&folder).unwrap();
    let folder = std::fs::File::open(folder).unwrap();
    folder.lock().unwrap();
    let mut ui = Screen::spawn(world, &[], 45, 24);
    ui.see("›");
    (ui, folder)
}

#[test]
fn what_is_typed_while_the_database_is_locked_shows_and_follows_the_draft() {
    let world = World::new([say("Heard.")]);
    world.thumb(&["sessions"]).exits(0);
    let database = rusqlite::Connection::open(world.database()).unwrap();
    database.execute("INSERT INTO drafts (repo, text) VALUES (?, 'kept, ')", [world.repo.to_str()]).unwrap();
    let (mut ui, lock) = before_the_database(&world);
    ui.keys("eaX").see("› eaX").resize(45, 14).keys("\x7f\x1b[200~rly\x1b[201~").see("› early");
    // The new size is drawn only once the Enter before it has been read.
    ui.say("")
        .resize(45, 24)
        .until("redrawn", |ui| ui.text().lines().skip(20).any(|row| row.contains("early")));
    drop(lock);
    ui.see("› kept, early").say("!").see("Heard.");
    has(world.model.last(), "kept, early!");
}

#[test]
fn what_is_typed_before_the_database_is_open_is_not_lost_on_the_way_out() {
    for (way, code) in [("ctrl-c", 130), ("term", 143), ("newer", 2), ("term, then open", 143)] {
        let world = World::new([]);
        world.thumb(&["sessions"]).exits(0);
        let database = rusqlite::Connection::open(world.database()).unwrap();
        let (mut ui, lock) = before_the_database(&world);
        ui.keys("an idea").see("› an idea");
        match way {
            "ctrl-c" => _ = ui.keys("\x03"),
            "newer" => database.pragma_update(None, "user_version", 99).unwrap(),
            _ => signal(ui.pid(), libc::SIGTERM),
        }
        if matches!(way, "newer" | "term, then open") {
            lock.unlock().unwrap();
        }
        assert_eq!((ui.exit_code(), ui.is_restored()), (code, true), "{way}");
        let draft = database.query_row("SELECT text FROM drafts", [], |row| row.get::<_, String>(0));
        if draft.ok().as_deref() != Some("an idea") {
            ui.see("Not sent or saved: an idea");
        }
        if way == "newer" {
            ui.see("newer thumb");
        }
    }
}

#[test]
fn a_prompt_typed_ahead_of_a_draft_or_a_picker_is_kept_and_not_sent() {
    for surprise in ["draft", "no repo", "no key"] {
        let mut world = World::new([]);
        world.thumb(&["sessions"]).exits(0);
        let database = rusqlite::Connection::open(world.database()).unwrap();
        match surprise {
            "draft" => {
                _ = database
                    .execute("INSERT INTO drafts (repo, text) VALUES (?, 'old')", [world.repo.to_str()])
                    .unwrap()
            }
            "no repo" => _ = world.sh("rm -rf .git"),
            _ => {
                world.put("../home/.config/thumb/config.toml", "");
                world.env.retain(|name, _| !name.ends_with("_KEY"));
            }
        }
        world.wrapper = ["sh", "-c", "until [ -e ../typed ]; do sleep 0.02; done; exec \"$@\"", "sh"]
            .map(Into::into)
            .into();
        let mut ui = Screen::spawn(&world, &[], 45, 24);
        ui.keys("make y\r").see("make y");
        world.put("../typed", "");
        let wanted = if surprise == "draft" { "old make y" } else { "make y" };
        let saved = || database.query_row("SELECT text FROM drafts", [], |row| row.get::<_, String>(0));
        ui.until(surprise, |_| saved().is_ok_and(|draft| draft.trim() == wanted));
        ui.see(match surprise {
            "draft" => "› old make y",
            "no repo" => "Open a repo",
            _ => "anthropic",
        });
        // Had the Enter come late, this would begin a draft of its own.
        if surprise == "draft" {
            // A key right behind an Enter would make a paste of both.
            std::thread::sleep(std::time::Duration::from_millis(300));
            ui.keys("!").see("old make y!");
        }
        assert!(world.model.requests().is_empty(), "{surprise}");
    }
}

#[test]
fn a_tap_on_the_composer_lets_go_of_taps_and_takes_them_back_unasked() {
    let world = World::new([]);
    world.ui(&[]).tap("›").until("tracking again", |ui| {
        String::from_utf8_lossy(&ui.raw).contains("\x1b[?1000l") && ui.takes_taps()
    });
}

#[test]
fn completion_attachments_copying_and_pickers() {
    let mut world = World::new([say("Run:\n\n```sh\nmake all\n```")]);
    world.set("NO_COLOR", "1");
    world.sh("git branch topic; git init -q ../other");
    let mut ui = world.ui(&[]);
    ui.keys("/atta").see("an image or file").keys("\t").see("› /attach").say("a.txt").see("+ a.txt");
    ui.keys("see @aprs").tap("@app.rs").say("now").see("make all").see("$0.01").see("More");
    ["see @app.rs now", "first a.txt"].into_iter().for_each(|wanted| has(world.model.last(), wanted));
    ui.say("/copy").see("The whole answer").tap("make all").see("Copied.");
    has(String::from_utf8_lossy(&ui.raw), "\x1b]52;c;bWFrZSBhbGwK\x07");
    ui.say("/model")
        .tap("live-two")
        .see("Using anthropic live-two")
        .say("/mode")
        .tap("strict")
        .see("Mode: strict");
    ui.say("/branch")
        .tap("topic")
        .see("notes topic")
        .see("More")
        .say("/new")
        .lose("make all")
        .say("/sessions")
        .tap("see @app.rs now")
        .see("make all");
    ui.say("/repos ./nope").see("no folder").see("make all");
    ui.say("/repos ../other")
        .see("other main strict")
        .say("/repos")
        .see("Open a repo")
        .tap("notes")
        .see("notes topic");
    lacks(String::from_utf8_lossy(&ui.raw), "38;5;");
}

#[test]
fn a_dev_servers_address_opens_on_a_tap() {
    let world = World::new([say("It runs at http://localhost:2/app.\n\nNot at http://example.org/.")]);
    let phone = Phone::of(&world);
    let opened = || phone.calls("open-url").into_iter().flat_map(|call| call.args).collect::<Vec<_>>();
    world.put("log", "Serving on http://0.0.0.0:1/\n");
    let mut ui = world.ui(&[]);
    ui.say("!cat log # localhost:3").tap("Open http://127.0.0.1:1/").see("Opened.");
    ui.say("where").see("Not at").tap("example.org").tap("cat log").tap("It runs at");
    ui.until("opened both", |_| opened().len() == 2);
    assert_eq!(opened(), ["http://127.0.0.1:1/", "http://localhost:2/app"]);
    lacks(ui.text(), "Open http://localhost:3");
}
