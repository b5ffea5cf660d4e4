//! What each command does in the UI.

use super::app::App;
use super::outbox::UiEffect;
use super::panes::pager::{Pager, Paragraph};
use super::panes::{Pane, card, memory, review, viewer};
use super::session::{RunState, Shipped};
use super::{
    account, background, browse, commit, going_back, markdown, menus, pages, shell, tasks, voice, watch,
    worktree,
};
use crate::agent::task::Task;
use crate::app::commands;
use crate::app::pocket::PhoneRequest;
use crate::app::protocol::{Answer, Op, Opening, Query};
use crate::base::text;
use crate::state::memory::skills;
use crate::tools::git::github::queries::Check;
use crate::types::command::{
    self, Intent, Listing, Parsed, QueryCommand, ScheduleCommand, TaskCommand, UiCommand,
};
use crate::types::effort::Effort;
use crate::types::permission::Mode;

pub(super) const BUSY: &str = "The agent is working. Say `stop` first.";

pub(super) fn say(app: &mut App, said: &str) {
    if !command::gives_way(said) || app.repo.status.is_some() {
        let parsed = skills::parse(app.repo.skills(), said);
        return act_on(app, said, parsed);
    }
    // A skill may have this name, and the first frame does not wait for the skills.
    let said = said.to_owned();
    app.outbox.ask(Op::Query(Query::Skills), move |app, answer| {
        if let Answer::Skills(all) = answer {
            act_on(app, &said, skills::parse(&all, &said));
        }
    });
}

fn act_on(app: &mut App, said: &str, parsed: Parsed) {
    match parsed {
        Parsed::Phrase(Intent::Task(command)) => run_task(app, said, command),
        Parsed::Phrase(intent) => run(app, intent),
        Parsed::Mistake(mistake) => app.complain(&mistake),
        Parsed::Prompt => prompt(app, said),
    }
}

pub(super) fn run(app: &mut App, intent: Intent) {
    match intent {
        Intent::Task(command) => run_task(app, &command.to_string(), command),
        Intent::Query(QueryCommand::Diff) => review::open(app, None),
        Intent::Query(command) => app.outbox.ask(Op::Query(command.into()), tell),
        Intent::Ui(command) => run_ui(app, command),
        Intent::PlanOff => app.outbox.send(Op::Plan(false)),
        Intent::Plan(_) if app.session.wants_worktree => {
            app.complain("A worktree starts with a task. Say that first, or tap Here.")
        }
        Intent::Plan(task) if task.is_empty() => app.outbox.send(Op::Plan(true)),
        Intent::Plan(task) => send_prompt(app, &format!("/plan {task}"), &task, Op::Planned),
        Intent::Skill(words) => prompt(app, &format!("/skill {words}")),
        Intent::Help => pages::show_help(app),
        Intent::Quit => quit(app),
        Intent::Stop => {
            voice::silence(app);
            app.session.card.take_if(|card| card.is_foreign);
            if app.session.run == RunState::Drafting {
                app.session.run = RunState::Idle(None);
            } else if !app.session.is_idle() {
                app.session.run = RunState::Stopping;
            }
            app.outbox.send(Op::Stop);
        }
    }
}

/// Says once what would end with thumb.
fn quit(app: &mut App) {
    let mut runs: Vec<_> = app.background.working().map(|parked| &parked.view).collect();
    // A run on screen is no news by itself.
    if !runs.is_empty() && !app.session.is_idle() && app.session.card.is_none() {
        runs.push(&app.session);
    }
    let ending: Vec<String> = app
        .repo
        .running_jobs()
        .map(|job| format!("job {}", watch::title(job)))
        .chain(app.repo.paused.clone())
        .chain(runs.iter().map(|view| format!("\"{}\"", view.name())))
        .collect();
    if ending.is_empty() || std::mem::replace(&mut app.controls.is_quit_warned, true) {
        return app.outbox.push(UiEffect::Quit);
    }
    app.flash(&format!("Quitting ends {}. Say quit again to go ahead.", text::some_of(&ending, 2)));
}

pub(super) fn prompt(app: &mut App, text: &str) {
    send_prompt(app, text, text, Op::Start);
}

/// With no key, what was `said` waits in the composer while the user picks a provider.
fn send_prompt(app: &mut App, said: &str, text: &str, op: fn(Task) -> Op) {
    if app.setup.lacks_key {
        app.composer.buffer.set(said, app.now);
        return app.outbox.push(UiEffect::ShowProviders);
    }
    let attachments = std::mem::take(&mut app.composer.attachments);
    app.start(op(Task::Prompt { text: text.to_owned(), attachments }));
}

/// A command that lacks a word gets it from a picker or a field first.
fn run_task(app: &mut App, said: &str, command: TaskCommand) {
    let is_merging = app.repo.status.as_ref().is_some_and(|status| status.git.operation.is_some());
    let can_draft = app.session.is_idle() && !app.setup.lacks_key;
    match command {
        TaskCommand::Commit(message) if message.is_empty() && !is_merging => commit::ask_for_message(app),
        TaskCommand::Shell(line) if shell::needs_terminal(&line) => shell::open(app, line),
        TaskCommand::Init if app.setup.lacks_key => app.outbox.push(UiEffect::ShowProviders),
        TaskCommand::OpenPull(title) if title.is_empty() && can_draft => commit::open_pull(app, false),
        TaskCommand::OpenDraftPull(title) if title.is_empty() && can_draft => commit::open_pull(app, true),
        TaskCommand::Branch(name) if name.is_empty() => menus::list(app, Listing::Branches),
        TaskCommand::Review(None, text) if text.is_empty() => menus::review_verdicts(app),
        TaskCommand::Schedule(ScheduleCommand::List) => menus::list(app, Listing::Schedules),
        TaskCommand::Schedule(ScheduleCommand::Add { cron, prompt }) if prompt.is_empty() => {
            let draft = format!("/schedule {cron} {}", app.composer.buffer.text());
            app.composer.buffer.set(&draft, app.now);
            app.flash("Add what to do each time, and send it.");
        }
        // The user keeps their place in the file or the diff.
        command @ (TaskCommand::Undo | TaskCommand::Redo) if app.front().files_changed().is_some() => {
            app.outbox.send(Op::Start(commands::task(said, command, &[])))
        }
        command => app.start(Op::Start(commands::task(said, command, &app.repo.marks.comments))),
    }
}

fn run_ui(app: &mut App, command: UiCommand) {
    match command {
        UiCommand::UseModel(_) | UiCommand::UseProvider(_) | UiCommand::UseEffort(_)
            if !app.session.is_idle() =>
        {
            app.complain(BUSY)
        }
        UiCommand::List(listing) => menus::list(app, listing),
        UiCommand::Providers => app.outbox.push(UiEffect::ShowProviders),
        UiCommand::Logins => account::show_logins(app),
        UiCommand::Modes => menus::modes(app),
        UiCommand::Efforts => menus::efforts(app),
        UiCommand::Themes => menus::themes(app),
        UiCommand::Skills => menus::skills(app),
        UiCommand::Memory => memory::open(app),
        UiCommand::Todo => pages::show_todo(app),
        UiCommand::ToggleOutput => app.session.transcript.toggle(None),
        UiCommand::NewSession(prompt) => tasks::new(app, prompt),
        UiCommand::OpenSession(id) => background::open(app, Opening::Named(id)),
        UiCommand::FindSession(words) => tasks::find(app, words),
        UiCommand::OpenRepo(given) => background::open(app, Opening::InRepo(given)),
        UiCommand::Rename(title) => tasks::rename(app, &title),
        UiCommand::Queue(prompt) => tasks::queue(app, prompt),
        UiCommand::Queued(id) => tasks::show_queued(app, id),
        UiCommand::Handoff => tasks::handoff(app),
        UiCommand::Worktree(words) => worktree::command(app, &words),
        UiCommand::Rewind(words) => going_back::rewind(app, &words),
        UiCommand::Fork(words) => going_back::fork(app, &words),
        UiCommand::Critique => review::critique(app),
        UiCommand::OpenCard(id) => card::find(app, id),
        UiCommand::UseModel(id) => app.outbox.push(UiEffect::UseModel(id)),
        UiCommand::UseProvider(name) => app.outbox.push(UiEffect::UseProvider(name)),
        UiCommand::UseTheme(name) => app.outbox.push(UiEffect::UseTheme(name)),
        UiCommand::UseMode(Ok(mode)) => use_mode(app, mode),
        UiCommand::UseMode(Err(name)) => app.complain(&text::choose_from(&name, &Mode::ALL.map(Mode::name))),
        UiCommand::UseEffort(Ok(effort)) => app.outbox.push(UiEffect::UseEffort(effort)),
        UiCommand::UseEffort(Err(name)) => {
            app.complain(&text::choose_from(&name, &Effort::OFFERED.map(Effort::name)))
        }
        UiCommand::Login(name) => account::log_in(app, name),
        UiCommand::SignIn(name) => account::sign_in(app, name),
        UiCommand::Revoke(grant) => {
            app.outbox.send(Op::Revoke(grant));
            menus::list(app, Listing::Grants);
        }
        UiCommand::Recover(receipt, outcome) => menus::recover(app, receipt, outcome),
        UiCommand::Listen => voice::listen(app),
        UiCommand::HandsFree(is_on) => voice::set_hands_free(app, is_on),
        UiCommand::ReadAloud(is_on) => voice::set_read_aloud(app, is_on),
        UiCommand::Share => match app.session.last_answer.trim() {
            "" => app.complain("There is no answer to share yet."),
            answer => app.outbox.push(UiEffect::Phone(PhoneRequest::Share(answer.to_owned()))),
        },
        UiCommand::Copy(which) => copy(app, which),
        UiCommand::Attach(path) => app.outbox.push(UiEffect::Attach(path)),
        UiCommand::PickFile => ask_phone(app, PhoneRequest::PickFile),
        UiCommand::TakePhoto => ask_phone(app, PhoneRequest::TakePhoto),
        UiCommand::View(place) if place.is_empty() => browse::files(app, "", UiCommand::View),
        UiCommand::View(place) => viewer::open(app, &place),
        UiCommand::Files(folder) => browse::files(app, &folder, UiCommand::View),
        UiCommand::Search(wanted) => browse::search(app, wanted),
        UiCommand::Find(wanted) => browse::find(app, wanted),
        UiCommand::History(path) => browse::history(app, path),
        UiCommand::Blame(path) => viewer::blame(app, &path),
        UiCommand::Terminal(line) => shell::open(app, line),
        UiCommand::Jobs(number) => watch::jobs(app, number),
        UiCommand::StopJob(number) => watch::stop_job(app, number),
        UiCommand::Edit(place) => shell::edit(app, &place),
    }
}

fn tell(app: &mut App, answer: Answer) {
    if matches!(&answer, Answer::Checks(checks) if checks.iter().any(Check::has_failed)) {
        app.session.shipped = Some(Shipped::ChecksFailed);
    }
    let Some(text) = commands::as_text(&answer) else { return };
    if app.session.card.is_some() {
        return app.show(Pager::new(vec![Paragraph::Text(text)]));
    }
    app.close();
    app.session.is_fresh = false;
    app.session.recap = None;
    app.session.transcript.plain(&text);
    app.session.transcript.scroller().go_to_end();
}

fn use_mode(app: &mut App, mode: Mode) {
    app.setup.mode = mode;
    app.outbox.send(Op::SetMode(mode));
    let when = if app.session.is_idle() { "" } else { ", from the next call on" };
    app.session.transcript.note(&format!("Mode: {}{when}", mode.name()));
}

fn copy(app: &mut App, which: Option<usize>) {
    let blocks = markdown::code_blocks(&app.session.last_answer);
    let copied = match which {
        None if !blocks.is_empty() => return menus::code_blocks(app, &blocks),
        None | Some(0) => app.session.last_answer.trim(),
        Some(number) => blocks.get(number - 1).map_or("", String::as_str),
    };
    if copied.is_empty() {
        return app.complain("There is nothing like that to copy.");
    }
    app.outbox.push(UiEffect::Phone(PhoneRequest::Copy(copied.to_owned())));
}

fn ask_phone(app: &mut App, request: PhoneRequest) {
    app.flash("Waiting for the phone. Say stop to give up.");
    app.outbox.push(UiEffect::Phone(request));
}
