//! Several tasks: listing them, starting another, and leaving one for later or for another machine.

use super::action::{PaneAction, UiAction, button};
use super::app::App;
use super::composer::Field;
use super::panes::Pane;
use super::panes::picker::{Picker, choice};
use super::{background, commands, menus};
use crate::app::handoff::Place;
use crate::app::protocol::{Answer, Item, Op, Opening, Query, QueueOp};
use crate::base::text;
use crate::state::schedule::queue::QueuedTask;
use crate::types::command::{Intent, Listing, UiCommand};

const TITLE: &str = "Tasks";

#[derive(Debug, PartialEq)]
pub(super) enum TaskAction {
    Open(Opening),
    Send(Op),
    SendHandoff,
}

impl PaneAction for TaskAction {
    fn run(&self, app: &mut App) {
        match self {
            Self::Open(opening) => background::open(app, opening.clone()),
            Self::Send(op) => app.outbox.send(op.clone()),
            Self::SendHandoff => {
                app.session.transcript.note("Sending this session…");
                app.outbox.send(Op::SendHandoff);
            }
        }
    }
}

pub(super) fn new(app: &mut App, prompt: String) {
    background::open_then(app, Opening::New, move |app| {
        if !prompt.is_empty() {
            commands::prompt(app, &prompt);
        }
    });
}

/// One that is still getting its folder is in no database yet.
pub(super) fn picker(app: &App, items: Vec<Item>) -> Picker {
    let is_listed = |id: &str| {
        let names_it =
            |item: &Item| matches!(&item.intent, Some(Intent::Ui(UiCommand::OpenCard(own))) if own == id);
        items.iter().any(names_it)
    };
    let unlisted = app.background.parked.iter().filter(|parked| !is_listed(&parked.id)).map(|parked| {
        let (mark, state) = if parked.view.is_idle() { ('·', "not begun") } else { ('◌', "setting up") };
        choice(format!("{mark} {}", parked.view.name()), state, UiCommand::OpenCard(parked.id.to_string()))
    });
    let own = app
        .session
        .is_setting_up()
        .then(|| choice(format!("◌ {}", app.session.name()), "setting up", UiAction::Back));
    let unlisted: Vec<_> = unlisted.chain(own).collect();
    let listed = items.into_iter().filter_map(|item| Some(choice(item.label, item.detail, item.intent?)));
    let mut picker = Picker::new(TITLE, listed.chain(unlisted))
        .if_empty("There is none yet.")
        .with_button(button("New", UiCommand::NewSession(String::new())).next());
    picker.keeps_details = true;
    picker
}

fn shows_whole_list(app: &mut App) -> bool {
    app.composer.buffer.is_empty() && app.overlay.pane::<Picker>().is_some_and(|picker| picker.title == TITLE)
}

pub(super) fn refresh_list(app: &mut App) {
    if shows_whole_list(app) {
        app.outbox.ask(Op::Query(Query::List(Listing::Tasks)), |app, answer| {
            if shows_whole_list(app) {
                menus::show_list(app, answer);
            }
        });
    }
}

pub(super) fn find(app: &mut App, words: String) {
    app.look_up(Query::Sessions(words), |app, answer| match answer {
        Answer::Session(id) => background::open(app, Opening::Named(id)),
        found => menus::show_list(app, found),
    });
}

pub(super) fn rename(app: &mut App, title: &str) {
    if app.session.is_fresh {
        app.complain("A session gets its name once it has begun.");
    } else if title.is_empty() {
        let field = Field::new("A name for this session", |app, title| {
            app.close_field();
            rename(app, title);
        });
        app.composer.open_field(field, &app.session.title.clone(), app.now);
        app.composer.buffer.is_suggestion = true;
    } else {
        title.clone_into(&mut app.session.title);
        app.outbox.send(Op::Rename(title.to_owned()));
    }
}

/// With no prompt, it takes one after another until the user cancels.
pub(super) fn queue(app: &mut App, prompt: String) {
    app.close();
    app.session.transcript.scroller().go_to_end();
    if !prompt.is_empty() {
        return app.outbox.send(Op::Queue(QueueOp::Add(prompt)));
    }
    let field = Field::new("A task to run when it can. Cancel ends the list.", |app, prompt| {
        app.composer.take();
        app.outbox.send(Op::SavePrompt(prompt.to_owned()));
        app.composer.history.push(prompt.to_owned());
        app.outbox.send(Op::Queue(QueueOp::Add(prompt.to_owned())));
    });
    app.composer.open_field(field, "", app.now);
}

pub(super) fn show_queued(app: &mut App, id: String) {
    let choices = [
        choice("Run the queue now", "", TaskAction::Send(Op::Queue(QueueOp::Run))),
        choice("Remove this task", "", TaskAction::Send(Op::Queue(QueueOp::Remove(id)))),
    ];
    app.show(Picker::new("A queued task", choices));
}

pub(super) fn queued_task_ended(app: &mut App, task: &QueuedTask) {
    let how = if task.has_trouble { "not finished" } else { "done" };
    let line = format!("Queued task {how}: {}. See /tasks.", text::headline(&task.prompt, 60));
    app.session.transcript.note(&line);
    app.outbox.send(Op::Refresh);
    refresh_list(app);
}

pub(super) fn handoff(app: &mut App) {
    let receive = |place| UiAction::from(TaskAction::Open(Opening::Handoff(place)));
    let mut choices = vec![
        choice("Receive one here", "", receive(Place::Here)),
        choice("Receive one in a worktree", "", receive(Place::Worktree)),
    ];
    if !app.session.is_fresh {
        choices.push(choice("Send this session", "encrypted", TaskAction::SendHandoff));
    }
    app.show(Picker::new("Between your machines", choices));
}
