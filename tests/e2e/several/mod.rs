//! Several tasks at once, in the UI.

mod crash;
mod going_back;
mod switching;
mod worktrees;

use crate::support::*;

/// A model for prompts such as `task-a`. It answers from the last such name and the results so far, so that
/// sessions can ask in any order.
fn by_task(answer: impl Fn(&str, &[String]) -> Turn + Send + 'static) -> World {
    World::with_model(Model::on_port(0, move |request| {
        let said = request["messages"].to_string();
        let name = said.rsplit("task-").next().unwrap().split(|c: char| !c.is_alphanumeric()).next().unwrap();
        answer(name, &Model::results_in(request))
    }))
}

/// Each task runs one command, and then says that it is finished.
fn one_command(command: impl Fn(&str) -> String + Send + 'static) -> World {
    by_task(move |name, results| match results {
        [] => bash(&command(name)),
        _ => say(&format!("Finished {name}.")),
    })
}

/// Waits until the test makes `go-NAME` in the home folder.
fn gated(name: &str) -> String {
    format!("echo begun {name}; until test -e ~/go-{name}; do sleep 0.05; done; echo {name} >> {name}.txt")
}

fn phone(world: &World, args: &[&str]) -> Screen {
    Screen::start(world, args, 40, 14)
}

/// Every session's log follows the rules.
fn assert_sound(world: &World) {
    for session in world.thumb(&["sessions", "--json"]).json().as_array().unwrap() {
        world.sh(&format!("$THUMB export {} > ../log; $THUMB replay ../log", session["id"]));
    }
}
