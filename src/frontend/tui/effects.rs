//! Doing what the UI asks of the session, the disk, the phone and the terminal.

use super::app::App;
use super::handover::Handover;
use super::link::SessionLink;
use super::outbox::UiEffect;
use super::panes::Pane;
use super::panes::key::KeyPane;
use super::{account, load_theme, menus, terminal};
use crate::app::pocket::{PhoneRequest, Pocket};
use crate::app::protocol::Op;
use crate::base::error::Result;
use crate::base::text;
use crate::clients::github;
use crate::clients::provider::catalogue::Catalogue;
use crate::state::workspace::Installation;
use crate::system::attach;
use crate::system::config::Config;
use crate::types::command::Listing;
use crate::types::effort::Effort;
use crate::types::settings::{LOCAL, ModelChoice};

pub(super) struct EffectRunner {
    pub(super) install: Installation,
    pub(super) link: SessionLink,
    pub(super) pocket: Pocket,
    pub(super) handover: Handover,
}

impl EffectRunner {
    pub(super) fn run(&mut self, effect: UiEffect, app: &mut App) -> Result<()> {
        let dirs = &self.install.dirs;
        match effect {
            // The loop takes this one itself.
            UiEffect::Quit => {}
            UiEffect::DescribeModel => self.describe_model(app),
            UiEffect::Send(op, on_answer) => self.link.send(op, on_answer),
            UiEffect::ShowProviders => self.show_providers(app),
            UiEffect::AskForKey(name, need) => {
                self.install.check_key_name(&name)?;
                let advice = self.install.key_advice(&name);
                app.show(KeyPane::new(name, advice, need));
            }
            UiEffect::KeyStored(name) => self.take_up_key(name, app)?,
            UiEffect::UseEffort(effort) => self.use_effort(effort, app)?,
            UiEffect::UseProvider(name) => self.use_provider(name, app)?,
            UiEffect::UseModel(model) => self.use_model(&model, app)?,
            UiEffect::UseTheme(name) => {
                app.theme = load_theme(Some(&name), &self.install)?;
                app.session.transcript.scroller().forget(0);
                app.front_mut().scroller().forget(0);
                Config::save(dirs, "theme", &name)?;
            }
            UiEffect::Attach(_) | UiEffect::Phone(PhoneRequest::PickFile | PhoneRequest::TakePhoto)
                if app.composer.attachments.len() >= attach::MAX_ATTACHMENTS =>
            {
                return Err(attach::too_many());
            }
            UiEffect::Attach(path) => {
                app.composer.attachments.push(attach::load(&app.repo.root.join(dirs.expand(path)))?)
            }
            UiEffect::Phone(request) => self.pocket.send(request),
            UiEffect::HandOver(program) => {
                self.handover.lend(&program, &app.repo.root, &self.install)?;
            }
            UiEffect::StopSpeech => self.pocket.stop.stop_current(),
            UiEffect::WriteControlCodes(codes) => terminal::write(&codes),
        }
        Ok(())
    }

    fn choice(&self, app: &App) -> ModelChoice {
        self.install.config.model_choice(&app.setup.flags)
    }

    pub(super) fn describe_model(&self, app: &mut App) {
        let Ok(model) = self.install.model(&app.setup.flags) else { return };
        app.setup.lacks_key = model.lacks_key();
        let endpoint = model.endpoint();
        (app.setup.model, app.setup.effort) = (endpoint.model, endpoint.effort);
    }

    pub(super) fn show_providers(&self, app: &mut App) {
        let has_key = |name: &&String| {
            let model = self.install.model(&self.install.flags_for(name, &app.setup.flags));
            model.is_ok_and(|model| model.endpoint().needs_key && !model.lacks_key())
        };
        let ready: Vec<String> = app.setup.providers.iter().filter(has_key).cloned().collect();
        account::show_providers(app, &ready);
    }

    fn take_up_key(&mut self, name: String, app: &mut App) -> Result<()> {
        self.pocket.send(PhoneRequest::SealKeys);
        if name == github::NAME || !app.session.is_idle() {
            return Ok(());
        }
        let is_wanted = app.setup.wanted_provider.take().as_ref() == Some(&name);
        if app.setup.lacks_key || (is_wanted && name != self.choice(app).provider()) {
            self.use_provider(name, app)?;
            if !app.setup.model.is_empty() {
                menus::list(app, Listing::Models);
            }
        } else if name == self.choice(app).provider() {
            self.link.send(Op::SetModel(app.setup.flags.clone()), None);
        }
        Ok(())
    }

    fn use_effort(&mut self, effort: Effort, app: &mut App) -> Result<()> {
        app.setup.flags.effort = Some(effort);
        self.link.send(Op::SetModel(app.setup.flags.clone()), None);
        self.describe_model(app);
        let model = &app.setup.model;
        let note = match app.setup.effort {
            Some(taken) if taken == effort => format!("Effort: {}", effort.name()),
            Some(taken) => format!("Effort: {}, the nearest that {model} takes", taken.name()),
            None => format!("{model} does not think. The effort is kept for models that do."),
        };
        app.session.transcript.note(&note);
        Config::save(&self.install.dirs, "effort", effort.name())
    }

    fn use_provider(&mut self, name: String, app: &mut App) -> Result<()> {
        let flags = self.install.flags_for(&name, &app.setup.flags);
        if self.install.model(&flags)?.lacks_key() {
            app.setup.wanted_provider = Some(name.clone());
            account::log_in(app, name);
            return Ok(());
        }
        self.switch_to(flags, app)?;
        app.setup.is_provider_unsaved = false;
        if app.setup.model.is_empty() {
            // It is saved with its model, so that backing out leaves a provider that works.
            app.setup.is_provider_unsaved = true;
            menus::list(app, Listing::Models);
            return Ok(());
        } else if name == LOCAL
            && self.choice(app).model.is_none()
            && self.install.config.local.model.is_none()
        {
            app.session.transcript.note("If it is not here yet, the first prompt downloads it: about 3 GB.");
        }
        Config::save(&self.install.dirs, "provider", &name)
    }

    /// It is saved only if it belongs to the provider in the config file.
    fn use_model(&mut self, model: &str, app: &mut App) -> Result<()> {
        if model == app.setup.model {
            return Ok(());
        }
        self.switch_to(ModelChoice { model: Some(model.to_owned()), ..app.setup.flags.clone() }, app)?;
        let provider = self.choice(app).provider().to_owned();
        if std::mem::take(&mut app.setup.is_provider_unsaved) {
            Config::save(&self.install.dirs, "provider", &provider)?;
        }
        let known = Catalogue::new(&self.install.dirs).models(&provider)?;
        if !known.is_empty() && !known.iter().any(|info| info.is_named_by(model)) {
            let near = known.iter().map(|info| info.id.as_str()).find(|id| id.contains(model));
            let near = near.or_else(|| text::nearest(model, known.iter().map(|info| info.id.as_str())));
            let guess = near.map(|id| format!(" Did you mean {id}?")).unwrap_or_default();
            app.complain(&format!("{provider} is not known to have {model}.{guess} `/model` lists them."));
        }
        let configured = Config::load(&self.install.dirs)?.model_choice(&ModelChoice::default());
        if provider == configured.provider() {
            Config::save(&self.install.dirs, "model", model)?;
        }
        Ok(())
    }

    fn switch_to(&mut self, flags: ModelChoice, app: &mut App) -> Result<()> {
        let model = self.install.model(&flags)?;
        // A hosted one may still be waiting for its model to be picked.
        if model.is_local() {
            model.check()?;
        }
        app.setup.flags = flags;
        self.link.send(Op::SetModel(app.setup.flags.clone()), None);
        self.describe_model(app);
        app.session.transcript.note(&format!("Using {} {}", model.provider(), app.setup.model));
        Ok(())
    }
}
