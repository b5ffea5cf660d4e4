//! Tools, each in two steps: `prepare` checks a call and returns an effect that has changed nothing
//! yet; once policy or the user allows it, `Effect::execute` does exactly that.

mod bash;
mod converse;
pub(crate) mod custom;
mod drive;
mod edit;
pub(crate) mod evidence;
mod file_change;
pub(crate) mod git;
pub(crate) mod github;
mod host;
mod jobs;
mod read;
pub(crate) mod review;
mod schedule;
mod screen;
mod search;
mod specs;
mod splice;
mod undo;
mod web;
mod withhold;
mod work;

pub(crate) use converse::{TodoItem, TodoState, todo_list};
pub(crate) use file_change::changed_meanwhile;
pub(crate) use jobs::Jobs;
pub(crate) use specs::specs;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::program::Git;
use crate::clients::git::{Located, Repo, opened};
use crate::state::store::Store;
use crate::state::workspace::{Install, Workspace};
use crate::system::process::Launcher;
use crate::types::event::{Card, Event, Evidence, Output};
use crate::types::message::Call;
use crate::types::permission::{GrantScope, Risk};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::pin::Pin;
use std::sync::Arc;

/// What one call may use.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) install: &'a Install,
    pub(crate) repo: &'a Repo,
    pub(crate) store: &'a Store,
    pub(crate) launcher: Launcher<'a>,
    pub(crate) events: &'a [Arc<Event>],
    pub(crate) jobs: &'a Jobs,
    /// Bytes of output that the model may be sent.
    pub(crate) output_limit: usize,
    /// The user made this call, not the model.
    pub(crate) by_user: bool,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(workspace: &'a Workspace, launcher: Launcher<'a>, jobs: &'a Jobs) -> Self {
        let Workspace { install, repo, store } = workspace;
        Self {
            install,
            repo,
            store,
            launcher,
            events: &[],
            jobs,
            output_limit: MAX_OUTPUT_BYTES,
            by_user: true,
        }
    }

    pub(crate) fn for_schedules(&self) -> crate::state::schedule::Context<'a> {
        crate::state::schedule::Context { install: self.install, store: self.store, launcher: self.launcher }
    }

    fn git(&self) -> Git<'a> {
        self.install.git(&self.repo.root, self.launcher)
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.launcher.cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }
}

pub(crate) const MAX_OUTPUT_BYTES: usize = 24_000;
/// The tools that only the user's phrases and taps can call.
pub(crate) const USERS_OWN: [&str; 5] = ["plan", "undo", "redo", "revert", "github"];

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
    pub(crate) reach: Option<GrantScope>,
    /// A future does nothing until it is awaited.
    action: Pin<Box<dyn Future<Output = Result<Output>> + 'a>>,
}

impl<'a> Effect<'a> {
    /// The hash covers the card's title and body, and `exact`, which must pin down whatever else will happen.
    fn new(risk: Risk, card: Card, exact: &str, action: impl Future<Output = Result<Output>> + 'a) -> Self {
        let hash = text::digest(&[card.title.as_bytes(), card.body.as_bytes(), exact.as_bytes()]);
        Self {
            risk,
            card,
            hash,
            evidence: Some(Evidence::None),
            is_commanded: false,
            reach: None,
            action: Box::pin(action),
        }
    }

    /// An effect that changes nothing.
    fn look(action: impl Future<Output = Result<Output>> + 'a) -> Self {
        Self { evidence: None, ..Self::new(Risk::Look, Card::default(), "", action) }
    }

    /// A look that must be asked about if `path` is outside the repo.
    fn look_at(path: &Located, action: impl Future<Output = Result<Output>> + 'a) -> Self {
        let card = Card { body: path.name.clone(), is_code: true, ..Card::titled("Read outside the repo") };
        Self {
            evidence: None,
            ..Self::new(if path.is_inside { Risk::Look } else { Risk::Act }, card, "", action)
        }
    }

    fn with_evidence(self, evidence: Evidence) -> Self {
        Self { evidence: Some(evidence), ..self }
    }

    fn commanded_if(self, is_commanded: bool) -> Self {
        Self { is_commanded, ..self }
    }

    pub(crate) async fn execute(self) -> Result<Output> {
        self.action.await
    }
}

pub(crate) async fn prepare<'a>(
    call: &Call,
    scope: Scope<'a>,
    custom: &[custom::Custom],
) -> Result<Effect<'a>> {
    // An approval is checked against the repo as it is now, even if it came before this thread got to wait.
    opened::forget();
    let name = call.name.as_str();
    let arguments = call.parsed_arguments().map_err(|cause| {
        let hint = if call.cut_off {
            "Send less at once: write a short file, then add to it with edit."
        } else {
            "Send the call again."
        };
        Error::failed(format!("This call did not run: {cause}.")).hint(hint)
    })?;
    if let Some(tool) = custom.iter().find(|tool| tool.spec.name == name) {
        return tool.prepare(arguments, scope);
    }
    match name {
        "read" => read::prepare(parse(name, arguments)?, scope),
        "write" => edit::prepare_write(parse(name, arguments)?, scope),
        "edit" => edit::prepare_edit(parse(name, arguments)?, scope),
        "search" => search::prepare(parse(name, arguments)?, scope),
        "bash" => bash::prepare(parse(name, arguments)?, scope),
        "git" => git::prepare(arguments, scope).await,
        "ask" => converse::prepare_ask(parse(name, arguments)?),
        "todo" => Ok(converse::prepare_todo(parse(name, arguments)?)),
        "host" => host::prepare(parse(name, arguments)?, scope),
        "schedule" => schedule::prepare(parse(name, arguments)?, scope),
        "web" => web::prepare(parse(name, arguments)?, scope),
        "screen" => screen::prepare(parse(name, arguments)?, scope),
        "plan" if scope.by_user => Ok(converse::prepare_plan(parse(name, arguments)?)),
        "undo" if scope.by_user => undo::prepare(undo::Direction::Back, scope).await,
        "redo" if scope.by_user => undo::prepare(undo::Direction::Forward, scope).await,
        "revert" if scope.by_user => review::prepare_revert(parse(name, arguments)?, scope).await,
        "github" if scope.by_user => github::prepare(parse(name, arguments)?, scope).await,
        _ => {
            let offered = specs(custom, &scope.install.config);
            let names: Vec<&str> = offered.iter().map(|spec| spec.name.as_str()).collect();
            Err(Error::failed(format!("There is no tool `{}`.", text::headline(name, 80)))
                .hint(text::choose_from(name, &names)))
        }
    }
}

fn parse<T: DeserializeOwned>(tool: &str, arguments: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let cause = text::headline(&error.to_string(), 300);
        Error::failed(format!("Invalid arguments for {tool}: {cause}."))
            .hint("The call did not run. Correct it and send it again.")
    })
}

fn denied(prefix: &str) -> Error {
    Error::failed(format!("Refused: the `deny` setting forbids `{prefix}`."))
        .hint("Only config.toml can change that.")
}

/// A call's line in the transcript: "edit src/date.rs".
pub(crate) fn title(call: &Call) -> String {
    let arguments = call.sendable_arguments();
    let first =
        |keys: &[&str]| keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default().to_owned();
    let title = match call.name.as_str() {
        "bash" => format!("$ {}", first(&["command"])),
        "git" | "github" | "schedule" => format!("{} {} {}", call.name, first(&["action"]), first(&["name"])),
        "screen" | "web" => {
            format!("{} {}", call.name, [first(&["action"]), first(&["url", "text", "key"])].join(" ").trim())
        }
        name => format!("{name} {}", first(&["pattern", "glob", "path", "question", "capability"])),
    };
    text::headline(&title, 200)
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio_util::sync::CancellationToken;

    #[test]
    fn a_call_that_is_prepared_again_with_no_wait_sees_a_changed_remote() {
        let home = tempfile::tempdir().unwrap();
        let git = git2::Repository::init(home.path().join("repo")).unwrap();
        let author = git2::Signature::now("Tester", "tester@example.com").unwrap();
        let tree = git.find_tree(git.index().unwrap().write_tree().unwrap()).unwrap();
        git.commit(Some("HEAD"), &author, &author, "First", &tree, &[]).unwrap();
        git.remote("origin", "../shown.git").unwrap();
        let install = Install::load(crate::base::testing::dirs(home.path()), &Default::default()).unwrap();
        let (repo, (store, _)) =
            (install.repo(git.workdir().unwrap()).unwrap(), Store::open(&install.dirs).unwrap());
        let (workspace, cancel, jobs) =
            (Workspace { install, repo, store }, CancellationToken::new(), Jobs::default());
        let launcher = Launcher { hidden: &[], receipt: None, cancel: &cancel, progress: &drop };
        let push = Call { name: "git".into(), arguments: r#"{"action": "push"}"#.into(), ..Call::default() };
        let hash = async || prepare(&push, Scope::new(&workspace, launcher, &jobs), &[]).await.unwrap().hash;

        opened::share_on_this_thread();
        crate::base::runtime::new().unwrap().block_on(async {
            let shown = hash().await;
            assert_eq!(hash().await, shown);
            git.remote_set_url("origin", "../other.git").unwrap();
            assert_ne!(hash().await, shown);
        });
    }
}
