//! Turning answers and cards into sentences that are worth hearing.

use super::content;
use crate::base::text;
use crate::system::phone::speech::{sentences, split_long};
use crate::system::phone::wording;
use crate::types::event::{Card, CardKind, Status};

pub(crate) fn ending(status: Status, text: &str) -> Vec<String> {
    match (status, sentences(text)) {
        (Status::Cancelled | Status::NeedsApproval, _) => Vec::new(),
        (Status::Done, said) if said.is_empty() => vec!["Done.".to_owned()],
        (Status::Done, said) => said,
        // What follows the first line is advice to type.
        _ => sentences(&format!("It did not finish. {}", text.lines().next().unwrap_or_default())),
    }
}

/// A command is read as it stands, since that is what a yes would run.
pub(crate) fn card(card: &Card) -> Vec<String> {
    let mut said = match (&card.kind, content::whole(card)) {
        (CardKind::Question(_) | CardKind::Plan, _) => sentences(&card.body),
        (_, Some(words)) => words.lines().flat_map(split_long).collect(),
        (_, None) => {
            let gist = [&card.title].into_iter().chain(card.warnings.first());
            let look = "There is more than I can read out. Look at the screen before you answer.";
            gist.flat_map(|line| split_long(&wording::safe(line))).chain([look.to_owned()]).collect()
        }
    };
    let files: Vec<&str> =
        card.diff.iter().map(|file| file.path.rsplit('/').next().unwrap_or_default()).collect();
    if !files.is_empty() {
        said.extend(sentences(&format!("It changes {}.", text::some_of(&files, 4))));
    }
    // None of these ends in a word that would approve, should the microphone catch its tail.
    said.extend(match &card.kind {
        CardKind::Question(choices) => sentences(&choices.join(", or ")),
        CardKind::Override => vec!["It holds a secret. Say what to change.".to_owned()],
        CardKind::Approval | CardKind::Plan => vec!["Shall I go ahead?".to_owned()],
    });
    said
}
