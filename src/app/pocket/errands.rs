//! What the user asks of the phone. One thing at a time, so that thumb never listens to itself.

use super::{Desk, Report};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::attach;
use crate::system::phone::{self, Capability};
use crate::types::event::Event;
use std::time::Instant;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Errand {
    Speak(Vec<String>),
    /// The time tells this turn to listen from any other.
    Listen(Instant),
    Copy(String),
    Share(String),
    PickFile,
    TakePhoto,
    SealKeys,
}

pub(super) async fn serve(desk: &Desk, mut queue: UnboundedReceiver<(Errand, CancellationToken)>) {
    while let Some((errand, hushed)) = queue.recv().await {
        desk.cancel.run_until_cancelled(perform(desk, errand, &hushed)).await;
    }
}

async fn perform(desk: &Desk, errand: Errand, hushed: &CancellationToken) {
    let report = match errand {
        Errand::Speak(sentences) => {
            let speech = async {
                // Ending the program would not end its sentence, only the knowledge of when that is over.
                for sentence in sentences.iter().take_while(|_| !hushed.is_cancelled()) {
                    phone::speak(sentence, &desk.cancel).await?;
                }
                Ok(())
            };
            let spoken = speech.await;
            let has_failed = spoken.is_err();
            desk.complain(spoken);
            Report::Spoken { has_failed }
        }
        Errand::Listen(_) if hushed.is_cancelled() => return,
        Errand::Listen(began) => Report::Heard { began, said: phone::listen(hushed).await },
        Errand::Copy(text) => Report::Done(copy(desk, &text).await),
        Errand::Share(text) => {
            Report::Done(phone::share(&text, &desk.cancel).await.map(|()| "Pick where to send it."))
        }
        Errand::PickFile | Errand::TakePhoto => fetch(desk, errand == Errand::TakePhoto, hushed)
            .await
            .map_or_else(|error| Report::Done(Err(error)), Report::Picked),
        Errand::SealKeys => return desk.complain(desk.install.vault.seal(&desk.cancel).await),
    };
    (desk.report)(report);
}

async fn copy(desk: &Desk, text: &str) -> Result<&'static str> {
    if Capability::Clipboard.is_present() {
        match phone::copy(text, &desk.cancel).await {
            Ok(()) => return Ok("Copied."),
            failed => desk.complain(failed),
        }
    }
    (desk.report)(Report::Terminal(phone::terminal::copy(text)?));
    Ok("Copied.")
}

/// The file is kept only for as long as it takes to read it.
async fn fetch(desk: &Desk, is_photo: bool, hushed: &CancellationToken) -> Result<Box<Event>> {
    let folder = phone::shared_folder(&desk.install.dirs)?.join(text::new_id());
    std::fs::create_dir(&folder).map_err(|error| Error::io("create", &folder, &error))?;
    let path = folder.join(if is_photo { "photo.jpg" } else { "picked" });
    let fetched =
        if is_photo { phone::take_photo(&path, hushed).await } else { phone::pick_file(&path, hushed).await };
    let attachment = fetched.and_then(|()| attach::load(&path));
    let _ = std::fs::remove_dir_all(folder);
    attachment.map(Box::new)
}
