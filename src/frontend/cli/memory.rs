//! `thumb memory` and `thumb skills`.

use super::args::Format;
use crate::agent::lessons;
use crate::base::error::Result;
use crate::base::text;
use crate::frontend::output;
use crate::state::memory::{Memory, MemoryChoice, MemoryEntry, skills};
use crate::types::settings::ModelChoice;
use clap::{Args, Subcommand};
use std::path::Path;

#[derive(Args)]
pub(super) struct MemoryArgs {
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    command: Option<MemoryCommand>,
}

#[derive(Args)]
struct Ids {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

#[derive(Subcommand)]
enum MemoryCommand {
    /// List the candidates and lessons that wait (the default)
    List(Format),
    /// Let a candidate steer later runs, or promote a lesson
    #[command(visible_alias = "promote", alias = "approve")]
    Accept(Ids),
    /// Undo a candidate in its file, or drop a lesson
    #[command(alias = "deny")]
    Reject(Ids),
    /// List past decisions, newest first
    Log(Format),
    /// Take back a decision from the log
    Rollback(Ids),
    /// Look for lessons in this repo's recent sessions
    Reflect,
}

fn with_memory(folder: Option<&Path>, work: impl FnOnce(Memory<'_>) -> Result<()>) -> Result<()> {
    let (install, store) = super::open(&ModelChoice::default())?;
    work(Memory::new(&install, &install.repo(folder.unwrap_or(".".as_ref()))?, &store))
}

pub(super) fn run(args: MemoryArgs, folder: Option<&Path>) -> Result<()> {
    let either = |format: Format| Format { json: format.json || args.format.json };
    let (Ids { ids }, choice, name) = match args.command.unwrap_or(MemoryCommand::List(args.format)) {
        MemoryCommand::Accept(ids) => (ids, MemoryChoice::Accept, "memory accept"),
        MemoryCommand::Reject(ids) => (ids, MemoryChoice::Reject, "memory reject"),
        MemoryCommand::Rollback(ids) => (ids, MemoryChoice::RollBack, "memory rollback"),
        MemoryCommand::List(format) => {
            let next = "Run `thumb memory accept ID` or `thumb memory reject ID`.";
            return with_memory(folder, |memory| {
                show(memory.candidates(), either(format), "No candidates.", next)
            });
        }
        MemoryCommand::Log(format) => {
            let next = "Take one back with `thumb memory rollback ID`.";
            return with_memory(folder, |memory| {
                show(memory.decisions(), either(format), "No decisions yet.", next)
            });
        }
        MemoryCommand::Reflect => {
            return with_memory(folder, |memory| {
                let new = lessons::reflect(&memory)?;
                output::out(&format!("Found {}.", text::count(new, "new lesson")));
                Ok(())
            });
        }
    };
    super::refuse_inside_a_run(name)?;
    with_memory(folder, |memory| {
        ids.iter().try_for_each(|id| memory.decide(id, choice).map(|done| output::out(&done)))
    })
}

fn show(entries: Result<Vec<MemoryEntry>>, format: Format, if_empty: &str, next: &str) -> Result<()> {
    let entries = entries?;
    output::list(&entries, format.json, if_empty, |entry| {
        let mut lines = vec![format!("{}  {}", entry.id, entry.file), entry.about.clone()];
        lines.extend(entry.comparison.iter().map(|last| last.summary.clone()));
        lines.extend(entry.problem.iter().map(|problem| format!("! {problem}")));
        lines.extend(entry.section.iter().map(|section| format!("  {section}")));
        for (sign, text) in [('-', &entry.removed), ('+', &entry.text)] {
            lines.extend(text.lines().map(|line| format!("{sign} {line}")));
        }
        lines.join("\n  ")
    });
    if !entries.is_empty() && !format.json {
        output::out(next);
    }
    Ok(())
}

pub(super) fn skills(folder: Option<&Path>, format: Format) -> Result<()> {
    with_memory(folder, |memory| {
        output::list(
            &memory.skills()?,
            format.json,
            &format!("No skills. {}", skills::HOW_TO_ADD),
            |skill| {
                let mut lines =
                    vec![format!("{}  {}", skill.command(), skill.description), skill.file.clone()];
                lines.extend(skill.phrase.iter().map(|phrase| format!("Or say: {phrase}")));
                lines.extend(skill.problem.iter().map(|problem| format!("! {problem}")));
                lines.join("\n  ")
            },
        );
        Ok(())
    })
}
