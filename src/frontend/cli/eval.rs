//! `thumb eval`: its flags, and its progress and results in lines that fit a phone.

use super::args::{Format, RunArgs};
use crate::app::eval::{Attempt, Evaluation, Progress, Row, SignTest, Totals, Variation};
use crate::base::error::{Error, Result};
use crate::base::{runtime, text};
use crate::frontend::output;
use crate::state::journal::SessionChoice;
use crate::types::event::Status;
use crate::types::spending::data_label;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// With its indent and an ellipsis, a call's line fits 40 columns.
const CALL_CHARS: usize = 37;

#[derive(Args)]
pub(super) struct EvalArgs {
    /// Each subfolder is a case: prompt.md, an executable `check`, and the starting files/ (default: this repo's HEAD)
    #[arg(value_name = "DIR")]
    cases: PathBuf,
    /// Run each case without and with this memory candidate, and compare
    #[arg(long, value_name = "ID", conflicts_with = "vs_model")]
    candidate: Option<String>,
    /// Run each case with this model of the same provider too, and compare
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    vs_model: Option<String>,
    /// How long a case's check may take
    #[arg(long, value_name = "N", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    check_seconds: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn run(args: &EvalArgs, folder: Option<&Path>) -> Result<u8> {
    if args.candidate.is_some() {
        // The result is shown beside Accept, so the agent must not be the one to make it.
        super::refuse_inside_a_run("eval --candidate")?;
    }
    let evaluation = Evaluation::new(
        super::open_repo(folder.unwrap_or(".".as_ref()), &args.run.choice)?,
        &args.cases,
        args.run.launch(None, SessionChoice::New),
        args.candidate.clone().map(Variation::Candidate).or(args.vs_model.clone().map(Variation::Model)),
        Duration::from_secs(args.check_seconds.into()),
    )?;
    let cancel = cancel_on_signal()?;
    // With `--json`, stdout has the rows alone.
    let print = if args.format.json { output::err } else { output::out };
    let (model, other) = evaluation.models();
    match (other, &args.candidate) {
        (None, _) => print(model),
        (Some(_), Some(id)) => print(&format!("A: {model}\nB: with the candidate {id}")),
        (Some(other), None) => print(&format!("A: {model}\nB: {other}")),
    }
    let is_comparison = other.is_some();
    let mut rows = Vec::new();
    let report = |progress: Progress<'_>| show(progress, is_comparison, print);
    let outcome = runtime::new()?.block_on(evaluation.run(&mut rows, &cancel, &report));
    if args.format.json {
        output::json(&rows);
    }
    if rows.iter().any(Row::is_scored) {
        print(&format!("\n{}", if is_comparison { comparison(&rows) } else { summary(&rows) }));
    }
    let denied: usize = rows.iter().flat_map(Row::attempts).map(|attempt| attempt.denied).sum();
    if denied > 0 {
        let calls = text::count(denied, "call");
        output::err(&format!("Denied {calls}, as nobody was asked.\nOnly --mode auto lets commands run."));
    }
    outcome?;
    match rows.iter().filter(|row| !row.is_scored()).count() {
        0 => Ok(0),
        unscored => Err(Error::failed(format!("{} could not be scored.", text::count(unscored, "case")))
            .hint("Mend the cause above, then run it again.")),
    }
}

fn cancel_on_signal() -> Result<CancellationToken> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|error| Error::cannot("watch for signals", error))?;
    let cancel = CancellationToken::new();
    let own = cancel.clone();
    std::thread::spawn(move || signals.forever().for_each(|_| own.cancel()));
    Ok(cancel)
}

fn show(progress: Progress<'_>, is_comparison: bool, print: fn(&str)) {
    let side = |is_baseline| match (is_comparison, is_baseline) {
        (false, _) => "",
        (true, true) => " (A)",
        (true, false) => " (B)",
    };
    match progress {
        Progress::Began { id, number, of, is_baseline } => {
            output::err(&format!("\n[{number}/{of}] {id}{}", side(is_baseline)));
        }
        Progress::Call(title) => output::err(&format!("  {}", text::headline(&title, CALL_CHARS))),
        Progress::Notice(line) => output::err(&line),
        Progress::Ended { id, attempt, is_baseline } => {
            let name = format!("{id}{}", side(is_baseline));
            match &attempt.error {
                Some(error) => {
                    print(&format!("? {name}: not scored"));
                    output::err(error);
                }
                None => print(&describe(&name, attempt)),
            }
        }
    }
}

fn describe(name: &str, attempt: &Attempt) -> String {
    let mut lines =
        vec![if attempt.solved { format!("✓ {name}: solved") } else { format!("✗ {name}: not solved") }];
    let steps = text::count(attempt.steps as usize, "step");
    let cost = attempt.cost.map(|cost| format!(", {}", dollars(Some(cost)))).unwrap_or_default();
    lines.push(format!(
        "{steps}, {} tokens{cost}, {}",
        thousands(attempt.tokens),
        data_label(attempt.bytes_sent)
    ));
    match attempt.status {
        Status::Done => {}
        Status::Limit => lines.push("The run reached a limit.".to_owned()),
        Status::NeedsApproval => lines.push("The run kept asking, and was ended.".to_owned()),
        other => lines.push(format!("The run ended as {}.", other.name())),
    }
    match &attempt.check {
        Some(check) if check.timed_out => lines.push("The check ran past --check-seconds.".to_owned()),
        // A shell's codes for a program that is missing, which may be the machine's fault.
        Some(check) if matches!(check.exit, Some(126 | 127)) => {
            lines.extend(check.output.lines().next_back().map(|line| text::headline(line, 200)));
        }
        _ => {}
    }
    lines.join("\n  ")
}

fn figures(totals: &Totals) -> [(&'static str, String); 5] {
    [
        ("solved", format!("{}/{}", totals.solved, totals.cases)),
        ("steps", totals.steps.to_string()),
        ("tokens", thousands(totals.tokens)),
        ("cost", dollars(totals.cost)),
        ("sent", data_label(totals.bytes_sent)),
    ]
}

fn summary(rows: &[Row]) -> String {
    let totals = Totals::of(rows, |row| Some(&row.baseline));
    figures(&totals).map(|(name, figure)| format!("{name:<7}{figure:>9}")).join("\n")
}

fn comparison(rows: &[Row]) -> String {
    let baseline = Totals::of(rows, |row| Some(&row.baseline));
    let other = Totals::of(rows, |row| row.with.as_ref());
    let solved = SignTest::of_solved(rows);
    let is_priced = baseline.cost.is_some() && other.cost.is_some();
    let trends = [
        trend(&solved),
        trend(&SignTest::of(rows, |attempt| attempt.steps)),
        trend(&SignTest::of(rows, |attempt| attempt.tokens)),
        if is_priced { trend(&SignTest::of(rows, |attempt| attempt.cost)) } else { "" },
        trend(&SignTest::of(rows, |attempt| attempt.bytes_sent)),
    ];
    let mut lines = vec![format!("{:<7}{:>9}{:>9}  B by case", "", "A", "B")];
    for (((name, a), (_, b)), trend) in figures(&baseline).into_iter().zip(figures(&other)).zip(trends) {
        lines.push(format!("{name:<7}{a:>9}{b:>9}  {trend}").trim_end().to_owned());
    }
    lines.push(format!(
        "\nOnly A solved {}, only B {} (p = {:.3}).",
        solved.lower,
        solved.higher,
        solved.p_value()
    ));
    let verdict = match (solved.is_within_noise(), solved.higher > solved.lower) {
        (true, _) => "The difference is within noise.",
        (false, true) => "B solves more cases.",
        (false, false) => "A solves more cases.",
    };
    lines.push(verdict.to_owned());
    lines.join("\n")
}

fn trend(test: &SignTest) -> &'static str {
    if test.higher + test.lower == 0 {
        "same"
    } else if test.is_within_noise() {
        "unclear"
    } else if test.higher > test.lower {
        "higher"
    } else {
        "lower"
    }
}

fn thousands(number: u64) -> String {
    if number < 10_000 { number.to_string() } else { format!("{:.0}k", number as f64 / 1e3) }
}

fn dollars(cost: Option<f64>) -> String {
    cost.map_or_else(|| "unknown".to_owned(), |cost| format!("${cost:.3}"))
}
