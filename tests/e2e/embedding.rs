//! The public Rust API. It reads the process's environment, so the test runs itself again in a scratch one.

use crate::support::*;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use thumb::{Agent, Event, Status, Tool, ToolContext, ToolOutcome};

#[derive(serde::Deserialize)]
struct Order {
    cups: u32,
}

#[test]
fn a_typed_tool_a_phrase_events_and_cancelling() {
    if std::env::var_os("EMBEDDED").is_none() {
        let order = |cups: Value| call("order", json!({"cups": cups}));
        let world = World::new([
            order(json!("two")),
            order(json!(2)),
            say("Ordered."),
            say("Never ending, this answer.").with(Fault::Stall),
        ]);
        let this = std::env::current_exe().unwrap();
        has(world.sh(&format!("EMBEDDED=1 {} embedding::a_typed", this.display())), "1 passed");
        has(&world.model.results()[0], "Invalid arguments for order: cups");
        return has(world.thumb(&["recover"]).stdout, "order");
    }
    let keys = Arc::new(Mutex::new(Vec::new()));
    let seen = keys.clone();
    let tool = Tool::new(
        "order",
        "Order tea.",
        json!({"type": "object"}),
        move |order: Order, context: &ToolContext| {
            seen.lock().unwrap().push(context.idempotency_key().to_owned());
            if order.cups > 9 {
                std::thread::sleep(Duration::from_secs(60));
            }
            ToolOutcome::Succeeded(format!("{} cups", order.cups))
        },
    );
    let builder = Agent::builder(".").tool(tool.timeout(Duration::from_secs(2))).phrase(
        "tea",
        "order",
        json!({"cups": 1}),
    );
    let mut agent = builder.phrase("party", "order", json!({"cups": 50})).build().unwrap();

    let waiting = agent.run("order tea", drop);
    assert_eq!((waiting.status, keys.lock().unwrap().len()), (Status::NeedsApproval, 0));
    let mut events = Vec::new();
    assert_eq!(agent.approve(&waiting.approval.unwrap(), |event| events.push(event)).text, "Ordered.");
    assert!(
        matches!(&events[0], Event::ToolFinished { outcome: ToolOutcome::Succeeded(text), .. } if text == "2 cups")
    );
    assert_eq!(agent.run("Tea!", drop).text, "1 cups");
    let canceller = agent.canceller();
    assert_eq!(agent.run("go on", |_| canceller.cancel()).status, Status::Cancelled);
    assert_eq!(agent.run("party", drop).status, Status::Unknown);
    assert_eq!(keys.lock().unwrap().iter().collect::<std::collections::HashSet<_>>().len(), 3);
}

#[test]
fn what_an_embedded_tool_changes_can_be_undone_even_if_it_fails() {
    if std::env::var_os("EMBEDDED").is_none() {
        let world = World::new([call("scribble", json!({}))]);
        let this = std::env::current_exe().unwrap();
        has(world.sh(&format!("EMBEDDED=1 {} embedding::what_an", this.display())), "1 passed");
        assert_eq!(world.sh("git status --short"), " M a.txt\n?? new.txt");
        world.thumb(&["undo"]).exits(0);
        return assert_eq!(world.sh("git status --short"), "");
    }
    let tool = Tool::new("scribble", "Scribble.", json!({"type": "object"}), |_: Value, _: &ToolContext| {
        std::fs::write("a.txt", "scribbled").unwrap();
        std::fs::write("new.txt", "new").unwrap();
        ToolOutcome::Failed("Out of ink.".into())
    });
    let mut agent = Agent::builder(".").mode(thumb::Mode::Auto).tool(tool).build().unwrap();
    assert_eq!(agent.run("scribble", drop).status, Status::Done);
}
