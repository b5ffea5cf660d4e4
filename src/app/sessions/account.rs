//! The ops that set up an account. Each waits for the network or the user, so it runs beside the sessions.

use super::updates::UpdateSender;
use crate::app::account;
use crate::app::protocol::{AccountOp, AccountUpdate, Update};
use crate::base::error::{ErrorKind, Result};
use crate::clients::sign_in::callback::Browser;
use crate::state::workspace::Installation;
use crate::types::settings::ModelChoice;
use reqwest::Url;
use std::cell::Cell;

pub(super) async fn perform(
    op: AccountOp,
    install: &Installation,
    flags: &ModelChoice,
    sender: &UpdateSender,
) {
    let update = match outcome(op, install, flags, sender).await {
        Ok(update) => update,
        Err(error) if error.kind == ErrorKind::Cancelled => return,
        Err(error) => Update::Account(AccountUpdate::Failed(error)),
    };
    sender.send(None, update);
}

async fn outcome(
    op: AccountOp,
    install: &Installation,
    flags: &ModelChoice,
    sender: &UpdateSender,
) -> Result<Update> {
    match op {
        AccountOp::StoreKey { name, key, need } => {
            let checked = account::check_and_store(install, flags, &name, &key).await?;
            need.inspect(|need| need.mark_supplied());
            let note = format!("Stored the key for {name}. {checked}");
            Ok(Update::Account(AccountUpdate::Ready { name, note }))
        }
        AccountOp::SignIn(name) => {
            let (paste, pasted) = tokio::sync::mpsc::unbounded_channel();
            // The front end gets the only sender, so that closing its pane ends the wait.
            let paste = Cell::new(Some(paste));
            let open = |page: &Url| {
                let Some(paste) = paste.take() else { return };
                sender.send(
                    None,
                    Update::Account(AccountUpdate::Page { name: name.clone(), page: page.clone(), paste }),
                );
            };
            let complain = |error| sender.send(None, Update::Problem(error));
            account::sign_in(
                install,
                flags,
                &name,
                &mut Browser { open: &open, pasted, complain: &complain },
            )
            .await?;
            Ok(Update::Account(AccountUpdate::Ready { note: format!("Signed in to {name}."), name }))
        }
        AccountOp::SetGitIdentity { name, email, need } => {
            account::set_git_identity(install, &name, &email).await?;
            need.mark_supplied();
            Ok(Update::Notice(format!("git now knows you as {name} <{email}>.")))
        }
    }
}
