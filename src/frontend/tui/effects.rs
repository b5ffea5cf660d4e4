//! Doing what the app asks of the disk and the terminal.

use super::action::Effect;
use super::app::{App, Overlay, Purpose};
use super::panes::pager::{Block, Pager};
use super::{Exit, load_theme, terminal};
use crate::app::pocket::{Errand, Pocket};
use crate::app::protocol::Op;
use crate::base::error::Result;
use crate::clients::git::clone::Source;
use crate::clients::github;
use crate::state::workspace::Install;
use crate::system::attach;
use crate::system::config::Config;
use crate::types::settings::{LOCAL, ModelChoice};
use std::path::PathBuf;

pub(super) struct World {
    pub(super) install: Install,
    pub(super) root: PathBuf,
    pub(super) flags: ModelChoice,
    pub(super) agent: super::link::SessionLink,
    pub(super) pocket: Pocket,
}

impl World {
    pub(super) fn perform(&mut self, effect: Effect, app: &mut App) -> Result<Option<Exit>> {
        match effect {
            Effect::Exit(exit) => return Ok(Some(exit)),
            Effect::OpenRepo(given, session) => {
                let Install { config, dirs, github, .. } = &self.install;
                if let Source::Folder(folder) = Source::parse(&given, &config.clone_dir(dirs), dirs, github)?
                {
                    self.install.repo(&folder)?;
                }
                return Ok(Some(Exit::OpenRepo {
                    given,
                    session,
                    mode: app.mode,
                    had_session: app.tokens > 0,
                }));
            }
            Effect::Agent(op) => self.agent.send(op),
            Effect::AskForKey(name) => self.ask_for_key(name, app)?,
            Effect::StoreKey { name, key } => {
                app.composer.set("", app.now);
                let place = self.install.vault.set(&name, &key)?;
                self.pocket.send(Errand::SealKeys);
                app.show(Overlay::None);
                app.transcript.note(&format!("Stored the key for {name} in {place}."));
                if name != github::NAME
                    && (app.lacks_key || app.wants_provider.take().is_some_and(|wanted| wanted == name))
                {
                    self.use_provider(name, app)?;
                } else if name == self.choice().provider() {
                    self.agent.send(Op::SetModel(self.flags.clone()));
                }
            }
            Effect::UseProvider(name) => self.use_provider(name, app)?,
            Effect::UseModel(model) => {
                let is_configured = self.choice().provider()
                    == Config::load(&self.install.dirs)?.model_choice(&ModelChoice::default()).provider();
                self.switch_to(ModelChoice { model: Some(model.clone()), ..self.flags.clone() }, app)?;
                if is_configured {
                    Config::save(&self.install.dirs, "model", &model)?;
                }
            }
            Effect::UseTheme(name) => {
                app.theme = load_theme(Some(&name), &self.install)?;
                app.restyle();
                Config::save(&self.install.dirs, "theme", &name)?;
            }
            Effect::Attach(_) | Effect::Errand(Errand::PickFile | Errand::TakePhoto)
                if app.attachments.len() >= attach::MAX_ATTACHMENTS =>
            {
                return Err(attach::too_many());
            }
            Effect::Attach(path) => {
                app.attachments.push(attach::load(&self.root.join(self.install.dirs.expand(path)))?)
            }
            Effect::Errand(errand) => self.pocket.send(errand),
            Effect::Hush => self.pocket.hush.stop_current(),
            Effect::Write(codes) => terminal::write(&codes),
        }
        Ok(None)
    }

    fn choice(&self) -> ModelChoice {
        self.install.config.model_choice(&self.flags)
    }

    pub(super) fn describe_model(&self, app: &mut App) {
        let Ok(model) = self.install.model(&self.flags) else { return };
        app.lacks_key = model.lacks_key();
        app.model = model.endpoint().model;
    }

    fn ask_for_key(&self, name: String, app: &mut App) -> Result<()> {
        self.install.check_key_name(&name)?;
        app.show(Overlay::Pager(Pager::new(vec![
            Block::Heading(format!("Key for {name}")),
            Block::Text(self.install.key_advice(&name)),
        ])));
        app.compose_for(Purpose::Key(name));
        Ok(())
    }

    fn use_provider(&mut self, name: String, app: &mut App) -> Result<()> {
        let is_current = name == self.choice().provider();
        let flags = if is_current {
            self.flags.clone()
        } else {
            ModelChoice { provider: Some(name.clone()), ..ModelChoice::default() }
        };
        if self.install.model(&flags)?.lacks_key() {
            app.wants_provider = Some(name.clone());
            return self.ask_for_key(name, app);
        }
        self.switch_to(flags, app)?;
        if app.model.is_empty() {
            app.say("/model");
        } else if name == LOCAL && self.choice().model.is_none() && self.install.config.local.model.is_none()
        {
            app.transcript.note("If it is not here yet, the first prompt downloads it: about 3 GB.");
        }
        Config::save(&self.install.dirs, "provider", &name)
    }

    fn switch_to(&mut self, flags: ModelChoice, app: &mut App) -> Result<()> {
        let model = self.install.model(&flags)?;
        // A hosted one may still be waiting for its model to be picked.
        if model.is_local() {
            model.check()?;
        }
        self.flags = flags;
        self.agent.send(Op::SetModel(self.flags.clone()));
        self.describe_model(app);
        app.transcript.note(&format!("Using {} {}", model.provider(), app.model));
        Ok(())
    }
}
