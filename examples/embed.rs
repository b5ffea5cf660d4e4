//! Runs thumb's agent from Rust, with one more tool and one more phrase.
//!
//!     cargo run --example embed -- "count words"            # the phrase: no model, no key
//!     cargo run --example embed -- "which doc is longest?"  # a prompt: the model may use the tool
//!
//! It works in the current folder, and cancels a run that takes over a minute.

use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;
use std::time::Duration;
use thumb::{Agent, Event, Status, Tool, ToolContext, ToolOutcome};

#[derive(Deserialize)]
struct CountArgs {
    paths: Vec<String>,
}

fn count_words(args: CountArgs, context: &ToolContext) -> ToolOutcome {
    let mut lines = Vec::new();
    for path in args.paths {
        match std::fs::read_to_string(&path) {
            _ if context.is_cancelled() => return ToolOutcome::Failed("Stopped.".into()),
            Ok(text) => lines.push(format!("{path}: {} words", text.split_whitespace().count())),
            Err(error) => return ToolOutcome::Failed(format!("Cannot read {path}: {error}.")),
        }
    }
    ToolOutcome::Succeeded(lines.join("\n"))
}

fn show(event: Event) {
    match event {
        Event::Text(piece) => eprint!("{piece}"),
        Event::ToolFinished { title, outcome, .. } => eprintln!("[{title}: {outcome:?}]"),
        _ => {}
    }
}

fn main() -> Result<ExitCode, thumb::Error> {
    let schema = json!({"type": "object", "required": ["paths"], "properties": {"paths": {"type": "array", "items": {"type": "string"}}}});
    let mut agent = Agent::builder(".")
        .tool(Tool::new("count_words", "Count the words in files.", schema, count_words).read_only())
        .phrase("count words", "count_words", json!({"paths": ["README.md"]}))
        .build()?;

    let canceller = agent.canceller();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(60));
        canceller.cancel();
    });

    let mut outcome = agent.run(&std::env::args().nth(1).unwrap_or_else(|| "count words".into()), show);
    while let (Status::NeedsApproval, Some(id)) = (outcome.status, &outcome.approval) {
        outcome = agent.deny(id, "This program allows nothing that needs approval.", show);
    }
    println!("{}", outcome.text);
    Ok(ExitCode::from(outcome.status.exit_code()))
}
