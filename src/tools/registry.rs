//! The table of tools, and the ones that a session has.

use super::effect::Effect;
use super::embedded::{self, Embedded};
use super::hand_edit;
use super::repair;
use super::scope::Scope;
use super::tool::{CallDetail, Offer, Tool, ToolKind};
use super::{
    ask, bash, edit, git, helper, host, mcp, plan, read, review, rewind, schedule, screen, search, todo,
    trust, undo, web,
};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::repo_cache;
use crate::system::config::Config;
use crate::types::log::Log;
use crate::types::message::{Call, ToolSpec};
use crate::types::permission::Risk;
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
const OTHERS: &[&dyn Tool] = &[
    &schedule::ScheduleTool,
    &hand_edit::HandEdit,
    &host::Host,
    &web::Web,
    &screen::ScreenTool,
    &trust::Trust,
    &helper::TaskTool,
    &rewind::Rewind,
    &mcp::Mcp,
];

/// A tool that has its name in every session. It judges a call as it would be repaired.
#[derive(Clone, Copy)]
pub(crate) struct Reserved(&'static dyn Tool);

impl Reserved {
    fn repaired(self, arguments: &Value) -> Value {
        repair::repair(self.0.name(), arguments).map_or_else(|| arguments.clone(), |(_, repaired)| repaired)
    }

    pub(crate) fn least_risk(self, arguments: &Value) -> Risk {
        self.0.least_risk(&self.repaired(arguments))
    }

    pub(crate) fn needs_receipt(self, arguments: &Value, result: &str) -> bool {
        self.0.needs_receipt(&self.repaired(arguments), result)
    }
}

pub(crate) fn reserved(name: &str) -> Option<Reserved> {
    RESERVED.iter().copied().find(|tool| tool.name() == name).map(Reserved)
}

/// The tool of thumb's own that such a call means, with its repaired arguments.
fn built_in(name: &str, arguments: &Value) -> Option<(&'static dyn Tool, Value)> {
    let (name, arguments) = repair::repair(name, arguments).unwrap_or_else(|| (name, arguments.clone()));
    Some((RESERVED.iter().chain(OTHERS).copied().find(|tool| tool.name() == name)?, arguments))
}

fn arguments_of(call: &Call) -> Value {
    repair::parsed(call).unwrap_or_else(|_| call.sendable_arguments())
}

/// The line in the transcript for a call of any session.
pub(crate) fn title(call: &Call) -> String {
    let arguments = arguments_of(call);
    let title = match built_in(&call.name, &arguments) {
        Some((tool, repaired)) if tool.name() == call.name => tool.title(&repaired),
        // Another name stays as it is, since in that session it may be an embedded tool's.
        Some((tool, repaired)) => {
            format!("{} {}", call.name, tool.title(&repaired).split_once(' ').unwrap_or_default().1)
        }
        None => embedded::title(&call.name, &arguments),
    };
    text::headline(&title, 200)
}

pub(crate) fn detail(call: &Call) -> Option<CallDetail> {
    let (tool, arguments) = built_in(&call.name, &arguments_of(call))?;
    tool.detail(&arguments)
}

/// `None` for a tool that is not thumb's own.
pub(crate) fn kind(name: &str, arguments: &Value) -> Option<ToolKind> {
    built_in(name, arguments).map(|(tool, arguments)| tool.kind(&arguments))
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

    /// What the settings alone offer to the model.
    pub(crate) fn specs(&self, config: &Config) -> Vec<ToolSpec> {
        self.specs_by(|tool| tool.offer(config))
    }

    /// What a new session offers to the model.
    pub(crate) fn specs_in(&self, scope: Scope<'_>) -> Vec<ToolSpec> {
        self.specs_by(|tool| tool.offer_in(scope))
    }

    fn specs_by(&self, offer: impl Fn(&dyn Tool) -> Offer) -> Vec<ToolSpec> {
        let spec = |tool: &dyn Tool| match offer(tool) {
            Offer::Model(spec) => Some(spec),
            Offer::User | Offer::Off(_) => None,
        };
        self.tools().filter_map(spec).collect()
    }

    /// Whether a call of this name would reach a tool.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.is_embedded(name) || repair::is_known(name)
    }

    /// The tool's name and the arguments that a call of the model's stands for. An embedded tool keeps its name.
    pub(crate) fn meaning<'c>(&self, call: &'c Call) -> (&'c str, Value) {
        let arguments = arguments_of(call);
        if self.is_embedded(&call.name) {
            return (&call.name, arguments);
        }
        let repaired = repair::repair(&call.name, &arguments).filter(|(name, _)| !self.is_embedded(name));
        repaired.unwrap_or((&call.name, arguments))
    }

    /// A call to no tool cannot change anything.
    pub(crate) fn kind(&self, call: &Call) -> ToolKind {
        let (name, arguments) = self.meaning(call);
        self.find(name).map_or(ToolKind::Look, |tool| tool.kind(&arguments))
    }

    pub(crate) fn may_overlap(&self, call: &Call) -> bool {
        let (name, arguments) = self.meaning(call);
        self.find(name).is_some_and(|tool| tool.may_overlap(&arguments))
    }

    pub(crate) async fn prepare<'a>(&self, call: &Call, scope: Scope<'a>) -> Result<Effect<'a>> {
        // An approval is checked against the repo as it is now, even if it came before this thread got to wait.
        repo_cache::clear();
        let written = repair::parsed(call).map_err(|cause| {
            let hint = if call.cut_off {
                "Send less at once: write a short file, then add to it with edit."
            } else {
                "Send the call again."
            };
            Error::failed(format!("This call did not run: {cause}.")).hint(hint)
        })?;
        // A session may have been offered an embedded tool that this process lacks. Its name means no other.
        let is_absent = self.find(&call.name).is_none() && offered(scope).contains(&call.name.as_str());
        let (name, arguments) =
            if scope.by_user || is_absent { (call.name.as_str(), written) } else { self.meaning(call) };
        self.callable(name, scope)?.prepare(arguments, scope).await
    }

    /// The model may call only what its session has offered it.
    fn callable(&self, name: &str, scope: Scope<'_>) -> Result<&dyn Tool> {
        let mut offered = offered(scope);
        if let Some(tool) = self.find(name) {
            match tool.offer_in(scope) {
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

fn offered(scope: Scope<'_>) -> Vec<&str> {
    let specs = Log(scope.events).preamble().map_or(&[][..], |(_, specs)| specs);
    specs.iter().map(|spec| spec.name.as_str()).collect()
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
    fn every_number_and_flag_that_is_offered_may_come_as_a_string() {
        let mut config = Config::default();
        config.screen.enabled = true;
        for spec in Registry::default().specs(&config) {
            for (key, property) in spec.schema["properties"].as_object().unwrap() {
                let meant = match property["type"].as_str().unwrap() {
                    "integer" => Value::from(7),
                    "boolean" => Value::from(true),
                    "array" => Value::from(vec!["a"]),
                    _ => continue,
                };
                let (_, repaired) =
                    built_in(&spec.name, &serde_json::json!({key: meant.to_string()})).unwrap();
                assert_eq!(repaired[key], meant, "{key} of {}", spec.name);
            }
        }
    }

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
