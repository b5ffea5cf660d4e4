//! Rows of database 4 and before, where only a sentence told some outcomes apart.
//!
//! The sentences are copies, so that today's wording can change. No other code may go by one.

use super::{Event, Interruption, Lapse, NotRun, Outcome, Status};
use serde::{Deserialize, Deserializer};

const PAUSED: &str = "Paused. It goes on at the next tick.";
const KILLED: &str = "This run was cut off, by a kill or a full disk. Everything up to here is kept.";

pub(super) fn with_typed_outcomes(mut event: Event) -> Event {
    match &mut event {
        Event::RunEnded { status, text, interruption: interruption @ None, .. } => {
            *interruption = match status {
                Status::Limit if text == PAUSED => Some(Interruption::Paused),
                Status::Failed | Status::Unknown if text.starts_with(KILLED) => Some(Interruption::Killed),
                _ => None,
            };
        }
        Event::Result(result) if result.not_run.is_none() && result.outcome == Outcome::Failed => {
            result.not_run = match result.output.summary.as_str() {
                "denied" => Some(NotRun::Denied),
                "not run" => Some(NotRun::Skipped),
                _ => None,
            };
            let stated = result.output.summary.strip_prefix("exit ").and_then(|code| code.parse().ok());
            result.output.exit_code = result.output.exit_code.or(stated);
        }
        Event::Result(result) if !result.output.surprise.is_empty() && result.output.warnings.is_empty() => {
            let secrets = result.output.text.lines().filter(|line| line.starts_with("Secret: "));
            result.output.warnings = secrets.map(str::to_owned).collect();
        }
        Event::Asked(ask) if ask.lapse.is_none() => {
            ask.lapse = match ask.card.warnings.last().map(String::as_str) {
                Some("This has changed since you last saw it.") => Some(Lapse::Changed),
                Some("The last card for this had expired.") => Some(Lapse::Expired),
                Some(other) if other.starts_with("This is not the folder that it was asked in") => {
                    Some(Lapse::Moved)
                }
                _ => None,
            };
        }
        _ => {}
    }
    event
}

/// Also reads the older `"is_paused": true`.
pub(super) fn interruption<'de, D: Deserializer<'de>>(row: D) -> Result<Option<Interruption>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        IsPaused(bool),
        Typed(Option<Interruption>),
    }
    Ok(match Stored::deserialize(row)? {
        Stored::IsPaused(is_paused) => is_paused.then_some(Interruption::Paused),
        Stored::Typed(interruption) => interruption,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    /// The typed field that a row has once it is decoded.
    fn typed(row: Value, field: &str) -> Value {
        json!(Event::decode(&row.to_string()).unwrap())[field].clone()
    }

    #[test]
    fn an_old_ending_is_known_by_its_status_and_sentence() {
        let ending = |status, text: &str| {
            typed(json!({"type": "run_ended", "status": status, "text": text}), "interruption")
        };
        assert_eq!(ending("limit", PAUSED), "paused");
        assert_eq!(ending("failed", KILLED), "killed");
        assert_eq!(ending("unknown", &format!("{KILLED} It is unknown whether")), "killed");
        assert_eq!(ending("done", KILLED), Value::Null);
        let marked = json!({"type": "run_ended", "status": "limit", "text": "", "is_paused": true});
        assert_eq!(typed(marked, "interruption"), "paused");
    }

    #[test]
    fn an_answer_that_reads_denied_is_no_denial() {
        let result = |outcome, summary| {
            typed(json!({"type": "result", "call": "c", "outcome": outcome, "summary": summary}), "not_run")
        };
        assert_eq!(result("failed", "denied"), "denied");
        assert_eq!(result("failed", "not run"), "skipped");
        assert_eq!(result("succeeded", "denied"), Value::Null);
    }

    #[test]
    fn an_old_card_says_why_the_last_one_lapsed() {
        let card = |warning| {
            typed(
                json!({"type": "asked", "id": "a", "call": "c", "hash": "", "card": {"warnings": [warning]}}),
                "lapse",
            )
        };
        assert_eq!(card("This has changed since you last saw it."), "changed");
        assert_eq!(card("The last card for this had expired."), "expired");
        assert_eq!(card("This deletes or overwrites a branch."), Value::Null);
    }
}
