//! The table of tools, and the ones that a session has.

use super::effect::Effect;
use super::embedded::{self, Embedded};
use super::scope::Scope;
use super::tool::{CallDetail, Offer, Tool, ToolKind};
use super::{ask, bash, edit, git, host, plan, read, review, schedule, screen, search, todo, undo, web};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::repo_cache;
use crate::system::config::Config;
use crate::types::log::Log;
use crate::types::message::{Call, ToolSpec};
use serde_json::Value;

/// No embedded tool may take one of these names. Adding to them would break a program that has.
const RESERVED: &[&dyn Tool] = &[
    &read::Read,
    &edit::Write,
    &edit::Edit,
    &search::Search,
    &bash::Bash,
    &git::GitTool,
    &ask::AskTool,
    &todo::Todo,
    &plan::PlanTool,
    &undo::Undo::Back,
    &undo::Undo::Forward,
    &review::Revert,
    &git::github::GitHubTool,
];

/// A new tool goes here. Each gives way to an embedded tool of its name.
const OTHERS: &[&dyn Tool] = &[&schedule::ScheduleTool, &host::Host, &web::Web, &screen::ScreenTool];

/// The tool that has this name in every session.
pub(crate) fn reserved(name: &str) -> Option<&'static dyn Tool> {
    RESERVED.iter().copied().find(|tool| tool.name() == name)
}

fn built_in(name: &str) -> Option<&'static dyn Tool> {
    reserved(name).or_else(|| OTHERS.iter().copied().find(|tool| tool.name() == name))
}

/// The line in the transcript for a call of any session.
pub(crate) fn title(call: &Call) -> String {
    let arguments = call.sendable_arguments();
    let title = match built_in(&call.name) {
        Some(tool) => tool.title(&arguments),
        None => embedded::title(&call.name, &arguments),
    };
    text::headline(&title, 200)
}

pub(crate) fn detail(call: &Call) -> Option<CallDetail> {
    built_in(&call.name)?.detail(&call.sendable_arguments())
}

/// `None` for a tool that is not thumb's own.
pub(crate) fn kind(name: &str, arguments: &Value) -> Option<ToolKind> {
    built_in(name).map(|tool| tool.kind(arguments))
}

/// thumb's tools, and those of a program that embeds it.
#[derive(Clone, Default)]
pub(crate) struct Registry {
    embedded: Vec<Embedded>,
}

impl Registry {
    pub(crate) fn add(&mut self, tool: Embedded) -> Result<()> {
        if reserved(tool.name()).is_some() || self.is_embedded(tool.name()) {
            return Err(Error::usage(format!("There is already a tool named {}.", tool.name()))
                .hint("Give yours another name."));
        }
        self.embedded.push(tool);
        Ok(())
    }

    fn is_embedded(&self, name: &str) -> bool {
        self.embedded.iter().any(|tool| tool.name() == name)
    }

    fn tools(&self) -> impl Iterator<Item = &dyn Tool> {
        let own = RESERVED.iter().chain(OTHERS).copied().filter(|tool| !self.is_embedded(tool.name()));
        own.chain(self.embedded.iter().map(|tool| tool as &dyn Tool))
    }

    fn find(&self, name: &str) -> Option<&dyn Tool> {
        self.tools().find(|tool| tool.name() == name)
    }

    /// What a new session offers to the model.
    pub(crate) fn specs(&self, config: &Config) -> Vec<ToolSpec> {
        let spec = |tool: &dyn Tool| match tool.offer(config) {
            Offer::Model(spec) => Some(spec),
            Offer::User | Offer::Off(_) => None,
        };
        self.tools().filter_map(spec).collect()
    }

    /// A call to no tool cannot change anything.
    pub(crate) fn kind(&self, call: &Call) -> ToolKind {
        self.find(&call.name).map_or(ToolKind::Look, |tool| tool.kind(&call.sendable_arguments()))
    }

    pub(crate) async fn prepare<'a>(&self, call: &Call, scope: Scope<'a>) -> Result<Effect<'a>> {
        // An approval is checked against the repo as it is now, even if it came before this thread got to wait.
        repo_cache::clear();
        let arguments = call.parsed_arguments().map_err(|cause| {
            let hint = if call.cut_off {
                "Send less at once: write a short file, then add to it with edit."
            } else {
                "Send the call again."
            };
            Error::failed(format!("This call did not run: {cause}.")).hint(hint)
        })?;
        self.callable(&call.name, scope)?.prepare(Value::Object(arguments), scope).await
    }

    /// The model may call only what its session has offered it.
    fn callable(&self, name: &str, scope: Scope<'_>) -> Result<&dyn Tool> {
        let specs = Log(scope.events).preamble().map_or(&[][..], |(_, specs)| specs);
        let mut offered: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
        if let Some(tool) = self.find(name) {
            match tool.offer(&scope.install.config) {
                Offer::Off(reason) => return Err(reason),
                _ if scope.by_user => return Ok(tool),
                Offer::Model(_) if offered.contains(&name) => return Ok(tool),
                Offer::Model(_) | Offer::User => {}
            }
        }
        offered.retain(|offered| self.find(offered).is_some());
        let unknown = Error::failed(format!("There is no tool `{}`.", text::headline(name, 80)));
        Err(if offered.is_empty() { unknown } else { unknown.hint(text::choose_from(name, &offered)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::store::Store;
    use crate::state::workspace::{Installation, Workspace};
    use crate::system::process::Launcher;
    use crate::tools::jobs::Jobs;
    use tokio_util::sync::CancellationToken;

    #[test]
    fn a_call_that_is_prepared_again_with_no_wait_sees_a_changed_remote() {
        let home = tempfile::tempdir().unwrap();
        let git = git2::Repository::init(home.path().join("repo")).unwrap();
        let author = git2::Signature::now("Tester", "tester@example.com").unwrap();
        let tree = git.find_tree(git.index().unwrap().write_tree().unwrap()).unwrap();
        git.commit(Some("HEAD"), &author, &author, "First", &tree, &[]).unwrap();
        git.remote("origin", "../shown.git").unwrap();
        let install =
            Installation::load(crate::base::testing::dirs(home.path()), &Default::default()).unwrap();
        let repo = install.repo(git.workdir().unwrap()).unwrap();
        let (store, _) = Store::open(&install.dirs).unwrap();
        let workspace = Workspace { install, repo, store };
        let cancel = CancellationToken::new();
        let jobs = Jobs::default();
        let launcher = Launcher { hidden: &[], receipt: None, cancel: &cancel, progress: &drop };
        let push = Call { name: "git".into(), arguments: r#"{"action": "push"}"#.into(), ..Call::default() };
        let hash = async || {
            Registry::default().prepare(&push, Scope::new(&workspace, launcher, &jobs)).await.unwrap().hash
        };

        repo_cache::enable_on_this_thread();
        crate::base::runtime::new().unwrap().block_on(async {
            let shown = hash().await;
            assert_eq!(hash().await, shown);
            git.remote_set_url("origin", "../other.git").unwrap();
            assert_ne!(hash().await, shown);
        });
    }
}
