//! What a notification says and offers. It may be read on a locked screen.

use super::Phase;
use crate::base::dirs::var;
use crate::base::secrets;
use crate::clients::github;
use crate::state::schedule::PAUSED;
use crate::state::store::ButtonAction;
use crate::system::phone::wording::{self, COLUMNS, ROWS, brief, safe};
use crate::types::event::{Ask, Card, CardKind, Decision, Lapse, Status};
use unicode_width::UnicodeWidthStr;

const MAX_CHOICE_CELLS: usize = 14;

/// A label, and what it does. With nothing, it brings Termux to the front.
pub(super) type NotificationButton = (String, Option<ButtonAction>);

pub(super) struct NotificationContent {
    pub(super) text: String,
    pub(super) buttons: Vec<NotificationButton>,
}

/// All that the card says in words, if that is short and holds no secret.
pub(super) fn whole(card: &Card) -> Option<String> {
    let parts = [&card.title].into_iter().chain(&card.warnings).chain([&card.body]).chain(&card.notes);
    let words = parts.filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join("\n");
    let rows: usize =
        words.lines().map(|line| line.replace('\t', "    ").width().div_ceil(COLUMNS).max(1)).sum();
    (rows <= ROWS && !words.contains(secrets::REDACTED) && safe(&words) == words).then_some(words)
}

fn state(phase: &Phase) -> &'static str {
    match phase {
        Phase::Idle => "idle",
        Phase::Working { .. } => "working",
        Phase::Asking(_) => "needs you",
        Phase::Paused { .. } => "paused",
        Phase::Ended { status: Status::Done, .. } => "done",
        Phase::Ended { status: Status::Cancelled, .. } => "stopped",
        Phase::Ended { status: Status::Limit, .. } => "reached a limit",
        Phase::Ended { .. } => "failed",
    }
}

pub(super) fn title(phase: &Phase, repo: &str) -> String {
    wording::title(repo, state(phase))
}

pub(super) fn of(phase: &Phase, repo: &str) -> NotificationContent {
    let stop = |turn: &String| vec![("Stop".to_owned(), Some(ButtonAction::Stop { turn: turn.clone() }))];
    let (text, buttons) = match phase {
        Phase::Idle => (String::new(), Vec::new()),
        Phase::Working { turn, task } => (brief(task), stop(turn)),
        Phase::Asking(ask) => {
            let text =
                whole(&ask.card).unwrap_or_else(|| brief(&format!("{}\n{}", ask.card.title, ask.card.body)));
            // Termux:API lets a notification open out only if its text has a line break.
            let text = if text.contains('\n') { text } else { format!("{text}\nIn {}", safe(repo)) };
            (text, buttons(ask))
        }
        Phase::Paused { turn } => (PAUSED.to_owned(), stop(turn)),
        Phase::Ended { text, .. } => {
            (brief(if text.trim().is_empty() { state(phase) } else { text }), Vec::new())
        }
    };
    NotificationContent { text, buttons }
}

fn buttons(ask: &Ask) -> Vec<NotificationButton> {
    let had_token = github::TOKEN_VARIABLES.into_iter().any(|name| var(name).is_some());
    let decide = |label: &str, decision| {
        (label.to_owned(), Some(ButtonAction::Decide { ask: ask.id.clone(), decision, had_token }))
    };
    let card = &ask.card;
    let open = ("Open".to_owned(), None);
    let deny = decide("Deny", Decision::Deny(String::new()));
    let is_whole = whole(card).is_some();
    // A push is judged by its list of commits. Any other diff has to be read, and so has a warning.
    let harmless_warnings = usize::from(matches!(ask.lapse, Some(Lapse::Changed | Lapse::Expired)));
    let is_plain =
        (card.diff.is_empty() || card.push_grant.is_some()) && card.warnings.len() == harmless_warnings;
    let fits = |choice: &String| {
        choice.width() <= MAX_CHOICE_CELLS && safe(choice) == *choice && !choice.contains('\n')
    };
    match &card.kind {
        CardKind::Approval if is_whole && is_plain => vec![decide("Approve", Decision::Approve), deny],
        CardKind::Question(choices)
            if is_whole && (1..=3).contains(&choices.len()) && choices.iter().all(fits) =>
        {
            choices.iter().map(|choice| decide(choice, Decision::Answer(choice.clone()))).collect()
        }
        CardKind::Question(_) => vec![open],
        _ => vec![open, deny],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn note(card: Card) -> NotificationContent {
        of(&Phase::Asking(Ask { card, ..Ask::default() }.into()), "notes")
    }

    fn command(body: &str) -> Card {
        Card { body: body.into(), is_code: true, ..Card::titled("Run a command") }
    }

    #[test]
    fn a_repo_that_is_named_like_a_secret_keeps_its_state() {
        let done = Phase::Ended { status: Status::Done, text: String::new() };
        for repo in ["jwt-token", "secrets", "api-key"] {
            assert_eq!(title(&done, repo), format!("{repo}: done"));
        }
    }

    #[test]
    fn a_secret_is_hidden_and_takes_approve_with_it() {
        for body in [
            "mysql --password hunter2",
            "PASSWORD=p@hunter2 make",
            "PASSWORD=\"correct hunter2\" make",
            "STRIPE_KEY=hunter2 DB_PASS='a hunter2' make",
            "curl -s -u me:hunter2 x",
            "mysql -h db -phunter2",
            "curl -H 'Authorization: Bearer hunter2' x",
            "psql postgres://me:hunter2@db/x",
            "echo ghp_hunter2hunter2hunter2hunter2hunter2",
        ] {
            let note = note(command(body));
            assert!(!note.text.contains("hunter2") && note.buttons[0].0 == "Open", "{}", note.text);
        }
        for body in
            ["cargo test -p token", "mkdir -p a", "git push -u origin", "curl http://localhost:3000/a@b"]
        {
            assert_eq!(note(command(body)).buttons[0].0, "Approve", "{body}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(256))]
        #[test]
        fn approve_comes_only_with_all_of_the_command(body in "([a-z ;界]{0,60}[\n\r\u{202e}]?){1,8}") {
            let note = note(command(&body));
            prop_assert!(note.text.len() < 1000 && note.text.chars().all(|c| c == '\n' || !crate::base::text::is_deceptive(c)));
            if note.buttons[0].0 == "Approve" {
                prop_assert!(note.text.contains(&body) && note.text.lines().count() <= ROWS);
            }
        }
    }
}
