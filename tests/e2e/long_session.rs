//! A long session's first frame is drawn from its last runs. Nothing else may go by only those.

use crate::support::*;

/// "the first prompt", and then 59 more runs.
fn long_session() -> (World, rusqlite::Connection) {
    let world = World::with_model(Model::on_port(0, |_| say("An answer.")));
    world
        .thumb(&["run", "the first prompt", "--provider", "openai", "--base-url", &world.model.url])
        .exits(0);
    let database = rusqlite::Connection::open(world.database()).unwrap();
    let copies = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
        INSERT INTO events (session, time, body)
        SELECT session, time, replace(body, 'the first prompt', 'prompt ' || i || '.') FROM n, events
        WHERE body NOT LIKE '{\"type\":\"preamble\"%' ORDER BY i, seq";
    database.execute(copies, []).unwrap();
    (world, database)
}

#[test]
fn the_screen_and_the_model_get_all_of_it() {
    let (world, _) = long_session();
    let mut ui = world.ui(&["--continue"]);
    ui.see("prompt 60.").say("one more").see("one more An answer.");
    has(world.model.requests().last().unwrap().to_string(), "the first prompt");
    ui.swipe(-400).see("the first prompt");
}

#[test]
fn nothing_is_added_to_one_whose_beginning_cannot_be_read() {
    let (world, database) = long_session();
    database.execute("UPDATE events SET body = '{' WHERE seq = 2", []).unwrap();
    let mut ui = world.ui(&["--continue"]);
    ui.see("cannot be read").lose("prompt 60.").say("afresh").see("An answer.");
    lacks(world.model.requests().last().unwrap().to_string(), "prompt 60.");
    assert_eq!(world.thumb(&["sessions", "--json"]).exits(0).json().as_array().unwrap().len(), 2);
    // The damaged session cannot be replayed.
    database
        .execute("DELETE FROM events WHERE session = (SELECT session FROM events WHERE seq = 2)", [])
        .unwrap();
}
