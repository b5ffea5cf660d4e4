//! Giving a new project a remote.

use crate::base::error::{Error, Result};
use crate::clients::git::clone::Source;
use crate::clients::git::history;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Output};
use crate::types::permission::Risk;

pub(super) fn prepare<'a>(target: &str, scope: Scope<'a>) -> Result<Effect<'a>> {
    let install = scope.install;
    if let Ok(remote) = history::default_remote(&*scope.repo.require_git()?) {
        return Err(Error::failed(format!("This repo already has the remote {remote}.")).hint("Say `push`."));
    }
    if target.contains(['/', ':']) {
        let url = match Source::parse(target, &install.dirs.home, &install.dirs, &install.github)? {
            Source::Remote { url, .. } => url,
            Source::Folder(folder) => folder.to_string_lossy().into_owned(),
        };
        let card = Card { body: url.clone(), ..Card::titled("Add the remote origin") };
        return Ok(
            Effect::new(Risk::Act, card, "", async move { add_origin(&url, scope).await }).commanded_if(true)
        );
    }
    let words: Vec<&str> = target.split_whitespace().collect();
    let is_public = words.contains(&"public");
    let name = words
        .iter()
        .find(|word| !["public", "private"].contains(word))
        .map_or_else(|| scope.repo.name(), |name| (*name).to_owned());
    let mut card = Card {
        body: name.clone(),
        ..Card::titled(format!("Create a {} GitHub repo", if is_public { "public" } else { "private" }))
    };
    card.notes.push("It becomes the remote origin. Nothing is pushed yet.".to_owned());
    Ok(Effect::new(Risk::Act, card, "", async move {
        let api = install.github.api(scope.launcher).await?;
        let created = api.create_repo(&name, !is_public).await.map_err(|failed| match failed.status {
            Some(403 | 422) => failed.error.hint("Pick another name (`/publish NAME`), or create the repo on GitHub and say `/publish owner/name`."),
            _ => failed.error,
        })?;
        add_origin(&install.github.clone_url(&created.full_name), scope).await
    }))
}

async fn add_origin(url: &str, scope: Scope<'_>) -> Result<Output> {
    scope.git().run(&["remote", "add", "--", "origin", url]).await?;
    Ok(Output::new("origin", format!("The remote origin is {url}. Say `push` to send your commits.")))
}
