//! What the user asks of the phone. One thing at a time, so that thumb never listens to itself.

use super::{Report, Shared};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::attach;
use crate::system::phone::{self, Capability};
use crate::types::event::Event;
use std::time::Instant;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum PhoneRequest {
    Speak(Vec<String>),
    /// The time tells this turn to listen from any other.
    Listen(Instant),
    Copy(String),
    Share(String),
    Open(reqwest::Url),
    PickFile,
    TakePhoto,
    SealKeys,
}

pub(super) async fn serve(shared: &Shared, mut queue: UnboundedReceiver<(PhoneRequest, CancellationToken)>) {
    while let Some((request, stop)) = queue.recv().await {
        shared.cancel.run_until_cancelled(perform(shared, request, &stop)).await;
    }
}

async fn perform(shared: &Shared, request: PhoneRequest, stop: &CancellationToken) {
    let report = match request {
        PhoneRequest::Speak(sentences) => {
            let spoken = speak(shared, &sentences, stop).await;
            let has_failed = spoken.is_err();
            shared.warn(spoken);
            Report::Spoken { has_failed }
        }
        PhoneRequest::Listen(_) if stop.is_cancelled() => return,
        PhoneRequest::Listen(began) => Report::Heard { began, said: phone::listen(stop).await },
        PhoneRequest::Copy(text) => Report::Done(copy(shared, &text).await),
        PhoneRequest::Open(url) => {
            Report::Done(phone::open_url(&url, &shared.cancel).await.map(|()| "Opened."))
        }
        PhoneRequest::Share(text) => {
            Report::Done(phone::share(&text, &shared.cancel).await.map(|()| "Pick where to send it."))
        }
        PhoneRequest::PickFile | PhoneRequest::TakePhoto => {
            match fetch(shared, request == PhoneRequest::TakePhoto, stop).await {
                Ok(attachment) => Report::Picked(Box::new(attachment)),
                Err(error) => Report::Done(Err(error)),
            }
        }
        PhoneRequest::SealKeys => return shared.warn(shared.install.vault.seal(&shared.cancel).await),
    };
    (shared.report)(report);
}

async fn speak(shared: &Shared, sentences: &[String], stop: &CancellationToken) -> Result<()> {
    // Ending the program would not end its sentence, only the knowledge of when that is over.
    for sentence in sentences.iter().take_while(|_| !stop.is_cancelled()) {
        phone::speak(sentence, &shared.cancel).await?;
    }
    Ok(())
}

async fn copy(shared: &Shared, text: &str) -> Result<&'static str> {
    if Capability::Clipboard.is_present() {
        match phone::copy(text, &shared.cancel).await {
            Ok(()) => return Ok("Copied."),
            failed => shared.warn(failed),
        }
    }
    (shared.report)(Report::Terminal(phone::terminal::copy(text)?));
    Ok("Copied.")
}

/// The file is kept only for as long as it takes to read it.
async fn fetch(shared: &Shared, is_photo: bool, stop: &CancellationToken) -> Result<Event> {
    let folder = phone::shared_folder(&shared.install.dirs)?.join(text::new_id());
    std::fs::create_dir(&folder).map_err(|error| Error::io("create", &folder, &error))?;
    let path = folder.join(if is_photo { "photo.jpg" } else { "picked" });
    let fetched =
        if is_photo { phone::take_photo(&path, stop).await } else { phone::pick_file(&path, stop).await };
    let attachment = fetched.and_then(|()| attach::load(&path));
    let _ = std::fs::remove_dir_all(folder);
    attachment
}
