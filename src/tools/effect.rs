//! A call that has been checked and has changed nothing yet.

use super::scope::Scope;
use super::scratch;
use crate::base::error::Result;
use crate::base::secrets::scan;
use crate::base::text;
use crate::clients::git::Located;
use crate::state::memory;
use crate::types::event::{Card, Evidence, Output};
use crate::types::permission::{GrantScope, Risk};
use std::pin::Pin;

pub(crate) struct Effect<'a> {
    pub(crate) risk: Risk,
    pub(crate) card: Card,
    /// Covers the exact change. An approval holds only while it does.
    pub(crate) hash: String,
    /// `None` for an effect that changes nothing, and so needs no receipt.
    pub(crate) evidence: Option<Evidence>,
    /// The user's own words said all there is to see, so no card need repeat them.
    pub(crate) is_commanded: bool,
    /// What a grant must cover to let it run unasked.
    pub(crate) grant_scope: Option<GrantScope>,
    /// A file that it replaces whole. If that changes under the card, a new card would offer to drop the change.
    pub(crate) overwrites: Option<String>,
    /// A future does nothing until it is awaited.
    action: Pin<Box<dyn Future<Output = Result<Output>> + 'a>>,
}

impl<'a> Effect<'a> {
    /// The hash covers the card's title and body, and `exact`, which must pin down whatever else will happen.
    pub(super) fn new(
        risk: Risk,
        card: Card,
        exact: &str,
        action: impl Future<Output = Result<Output>> + 'a,
    ) -> Self {
        let hash = text::digest(&[card.title.as_bytes(), card.body.as_bytes(), exact.as_bytes()]);
        Self {
            risk,
            card,
            hash,
            evidence: Some(Evidence::None),
            is_commanded: false,
            grant_scope: None,
            overwrites: None,
            action: Box::pin(action),
        }
    }

    /// An effect that changes nothing.
    pub(super) fn look(action: impl Future<Output = Result<Output>> + 'a) -> Self {
        Self::new(Risk::Look, Card::default(), "", action).without_receipt()
    }

    /// A look that must be asked about if `path` is outside the repo, and not a file of the session's own or of a skill.
    pub(super) fn look_at(
        path: &Located,
        scope: Scope<'_>,
        action: impl Future<Output = Result<Output>> + 'a,
    ) -> Self {
        let card = Card { body: path.name.clone(), is_code: true, ..Card::titled("Read outside the repo") };
        let is_own = path.is_inside
            || scratch::holds(path, scope)
            || scratch::is_saved_output(path, scope)
            || memory::is_in_users_skill(&path.absolute, &scope.install.dirs);
        let risk = if is_own { Risk::Look } else { Risk::Act };
        // Any other file must be shown as it is, or it could not be edited.
        let is_gits = path.name.split('/').any(|part| part == ".git");
        let masked = async move {
            let mut output = action.await?;
            if is_gits {
                output.text = scan::mask_url_secrets(&output.text).into_owned();
            }
            Ok(output)
        };
        Self::new(risk, card, "", masked).without_receipt()
    }

    /// A card that every mode shows, and whose approval is all that happens.
    pub(super) fn question(card: Card, if_approved: Output) -> Self {
        Self::new(Risk::Grave, card, "", async { Ok(if_approved) }).without_receipt()
    }

    pub(super) fn with_evidence(self, evidence: Evidence) -> Self {
        Self { evidence: Some(evidence), ..self }
    }

    pub(super) fn without_receipt(self) -> Self {
        Self { evidence: None, ..self }
    }

    pub(super) fn with_grant_scope(self, grant_scope: Option<GrantScope>) -> Self {
        Self { grant_scope, ..self }
    }

    pub(super) fn commanded_if(self, is_commanded: bool) -> Self {
        Self { is_commanded, ..self }
    }

    pub(crate) async fn execute(self) -> Result<Output> {
        self.action.await
    }
}
