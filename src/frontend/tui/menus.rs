//! The pickers that stand in for a word that the user would otherwise have to type.

use super::action::UiAction;
use super::app::App;
use super::composer::Field;
use super::panes::picker::{Picker, choice};
use super::{next_steps, tasks};
use crate::app::protocol::{Answer, Op, Query};
use crate::base::text;
use crate::clients::github::Link;
use crate::state::memory::skills;
use crate::types::command::{GROUPS, Intent, Listing, ReviewVerdict, TaskCommand, UiCommand, table};
use crate::types::effort::Effort;
use crate::types::event::Outcome;
use crate::types::permission::Mode;

pub(super) fn all_commands(app: &mut App) {
    let steps = next_steps::likely(app).into_iter().map(|step| choice(step.label, "", step.action));
    let mut choices: Vec<_> = steps.collect();
    for group in &GROUPS {
        let commands = group.commands.iter().filter(|command| command.alone != Intent::Stop);
        choices
            .extend(commands.map(|command| {
                choice(command.name, command.about, command.alone.clone()).under(group.title)
            }));
    }
    app.show(Picker::new("More", choices));
}

pub(super) fn list(app: &mut App, listing: Listing) {
    app.look_up(Query::List(listing), show_list);
}

fn current(is_current: bool, about: &str) -> String {
    if is_current { format!("✓ current  {about}").trim_end().to_owned() } else { about.to_owned() }
}

pub(super) fn show_list(app: &mut App, answer: Answer) {
    let Answer::List(listing, items) = answer else { return };
    let choices = items
        .iter()
        .cloned()
        .map(|item| choice(item.label, item.detail, item.intent.map_or(UiAction::SetUp, UiAction::Command)));
    let titled = |title| Picker::new(title, choices);
    let picker = match listing {
        Listing::Tasks => tasks::picker(app, items.clone()),
        Listing::Sessions => {
            let search = |words| Intent::Ui(UiCommand::FindSession(words));
            titled("Sessions").if_empty("This repo has none yet.").or_typed("Search for", search)
        }
        Listing::Found => titled("Sessions").if_empty("None has all of those words."),
        Listing::Branches => titled("Branches")
            .if_empty("Type a name.")
            .or_typed("Create", |name| Intent::Task(TaskCommand::Branch(name)))
            .taking_any_word(),
        Listing::Models => titled("Models, per million in/out")
            .if_empty("Type a model's id.")
            .or_typed("Use", |id| Intent::Ui(UiCommand::UseModel(id)))
            .passing_prompts(),
        Listing::Pulls => titled("Pull requests").if_empty("None is open."),
        Listing::Grants => titled("Allowed here. Tap to revoke").if_empty("There are no grants."),
        Listing::Brief => titled("Brief").if_empty("Nothing needs attention."),
        Listing::Schedules => {
            titled("Tap a schedule to see or remove it").or_typed("Schedule", table::schedule)
        }
        Listing::Inbox => titled("Inbox").if_empty("Nothing is waiting."),
        Listing::Unknowns => titled("Unknown outcomes").if_empty("There are none."),
        Listing::Attachable => {
            titled("Attach").if_empty("Type a path.").or_typed("Attach", table::attach).taking_any_word()
        }
        Listing::Repos | Listing::GitHubRepos => {
            titled("Open a repo, or type owner/name").or_typed("Open", table::repo)
        }
    };
    app.show(picker);
}

pub(super) fn efforts(app: &mut App) {
    let about = ["quickest", "", "", "", "slowest, dearest"];
    let choices = Effort::OFFERED.into_iter().zip(about);
    let choices = choices.map(|(effort, about)| {
        choice(
            effort.name(),
            current(Some(effort) == app.setup.effort, about),
            UiCommand::UseEffort(Ok(effort)),
        )
    });
    let choices: Vec<_> = choices.collect();
    let shown = app.setup.effort.unwrap_or(Effort::Medium).nearest(&Effort::OFFERED);
    let picker = Picker::new(&format!("Effort: {}", app.setup.effort_name()), choices);
    app.show(picker.starting_at(Effort::OFFERED.iter().position(|effort| Some(*effort) == shown)));
}

pub(super) fn themes(app: &mut App) {
    let choices = app.setup.themes.iter().map(|name| choice(name, "", UiCommand::UseTheme(name.clone())));
    app.show(Picker::new("Theme", choices));
}

pub(super) fn modes(app: &mut App) {
    let modes = [
        (Mode::Strict, "asks before changes"),
        (Mode::Review, "edits; asks to run"),
        (Mode::Auto, "asks almost never"),
    ];
    let choices = modes.map(|(mode, about)| {
        choice(mode.name(), current(mode == app.setup.mode, about), UiCommand::UseMode(Ok(mode)))
    });
    app.show(Picker::new(&format!("Mode: {}", app.setup.mode.name()), choices));
}

pub(super) fn review_verdicts(app: &mut App) {
    let verdicts = [
        ("Comment", ReviewVerdict::Comment),
        ("Approve it", ReviewVerdict::Approve),
        ("Request changes", ReviewVerdict::RequestChanges),
    ];
    let choices =
        verdicts.map(|(label, verdict)| choice(label, "", TaskCommand::Review(Some(verdict), String::new())));
    app.show(Picker::new("Post a review", choices));
}

pub(super) fn code_blocks(app: &mut App, blocks: &[String]) {
    let mut choices = vec![choice("The whole answer", "", UiCommand::Copy(Some(0)))];
    for (code, number) in blocks.iter().zip(1..) {
        choices.push(choice(text::headline(code, 60), "code", UiCommand::Copy(Some(number))));
    }
    app.show(Picker::new("Copy", choices));
}

pub(super) fn skills(app: &mut App) {
    app.look_up(Query::Skills, |app, answer| {
        let Answer::Skills(all) = answer else { return };
        let choices = all.iter().map(|skill| {
            let about = skill.problem.as_ref().unwrap_or(&skill.description);
            choice(&skill.id, about, Intent::Skill(skill.id.clone()))
        });
        app.show(Picker::new("Skills", choices).if_empty(skills::HOW_TO_ADD));
        if let Some(status) = &mut app.repo.status {
            status.skills = all;
        }
    });
}

/// Asks what came of an effect whose outcome is unknown, and then how the user knows.
pub(super) fn recover(app: &mut App, receipt: String, outcome: Option<Outcome>) {
    let Some(outcome) = outcome else {
        let found = [("It happened", Outcome::Succeeded), ("It did not happen", Outcome::Failed)];
        let choices =
            found.map(|(label, found)| choice(label, "", UiCommand::Recover(receipt.clone(), Some(found))));
        return app.show(Picker::new("What did you find?", choices));
    };
    let field = Field::new("How do you know?", move |app, note| {
        app.close();
        app.outbox.send(Op::Reconcile { receipt: receipt.clone(), outcome, note: note.to_owned() });
    });
    app.composer.open_field(field, "", app.now);
}

/// A link may come from anyone, so it starts nothing by itself.
pub(super) fn link(app: &mut App, link: Link) {
    let (title, mut choices) = match link {
        Link::Issue(number) => {
            let task = format!("Resolve #{number}.");
            let plan = choice("Plan it", "", Intent::Plan(task.clone()));
            (format!("Issue #{number}"), vec![plan, choice("Work on it", "", UiAction::Prompt(task))])
        }
        Link::PullRequest(number) => {
            let review = choice("Check it out and review it", "", TaskCommand::CheckOutPull(number));
            (format!("Pull request #{number}"), vec![review])
        }
    };
    choices.push(choice("Just open the repo", "", UiAction::SetUp));
    app.show(Picker::new(&title, choices));
}
