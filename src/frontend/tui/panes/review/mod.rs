//! The diff pane: keep, revert or comment on each hunk or file.

mod hunks;

use super::Pane;
use super::diff::DiffItem;
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Op, Query};
use crate::base::text;
use crate::frontend::tui::action::{Button, PaneAction, UiAction, button, offered};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::Field;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::scroll::{Row, Scroller, Window};
use crate::frontend::tui::{commit, wrap};
use crate::tools::git::github::LineComment;
use crate::tools::review::{DiffScope, revert_call};
use crate::types::command::{self, TaskCommand};
use crate::types::diff;
use hunks::Review;
use ratatui::text::Span;
use std::collections::HashSet;
use std::time::Instant;

/// What the user has said of the diff. It outlives the pane, and is stored.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct ReviewMarks {
    /// A path and a hunk's id.
    pub(crate) kept: HashSet<(String, String)>,
    pub(crate) comments: Vec<LineComment>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ReviewAction {
    Keep,
    Revert,
    Comment,
    CommitKept,
    SendComments,
    DropComments,
    Step(isize),
    Select(usize),
    JumpToFile(usize),
    NextScope,
    Refresh,
}

/// `None` is the first scope that has changes.
pub(crate) fn open(app: &mut App, scope: Option<DiffScope>) {
    app.outbox.ask(Op::Query(Query::Diff(scope)), show);
}

pub(crate) fn show(app: &mut App, answer: Answer) {
    let Answer::Diff(scope, files) = answer else { return };
    let is_on_github = app.repo.status.as_ref().is_some_and(|status| status.is_on_github);
    if scope == DiffScope::Branch && is_on_github && !files.is_empty() {
        app.outbox.ask(Op::Query(Query::Discussion), update);
    }
    app.show(Review::new(scope, files));
}

fn update(app: &mut App, answer: Answer) {
    let Some(review) = app.overlay.pane::<Review>() else { return };
    match answer {
        Answer::Diff(scope, files) if scope == review.scope => review.refresh(files),
        Answer::Discussion(Some(discussion)) => review.discussion = discussion,
        _ => {}
    }
    review.scroller.forget(0);
}

/// A place has one comment. An empty one removes it.
fn edit_comment(app: &mut App, comment: LineComment) {
    let place = comment.place();
    let earlier = app.repo.marks.comments.iter().find(|earlier| earlier.place() == place);
    let earlier = earlier.map(|earlier| earlier.body.clone()).unwrap_or_default();
    let field = Field::new(format!("Comment on {place}"), move |app, text| {
        app.repo.marks.comments.retain(|earlier| earlier.place() != place);
        if !text.is_empty() {
            app.repo.marks.comments.push(LineComment { body: text.to_owned(), ..comment.clone() });
        }
        app.close_field();
        app.front_mut().scroller().forget(0);
    });
    app.composer.open_field(Field { may_be_empty: true, ..field }, &earlier, app.now);
}

impl Pane for Review {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let theme = &app.theme;
        let size = (columns, height.saturating_sub(1));
        let mut window = self.window(self.selected, &app.repo.marks, size, theme);
        let selected = self.selection_in(&window);
        if selected != self.selected {
            self.scroller.forget(0);
            window = self.window(selected, &app.repo.marks, size, theme);
        }
        let place = match self.doc.items.get(selected) {
            Some(&DiffItem::Hunk(file, hunk)) => {
                let file = &self.doc.files[file];
                let name = file.path.rsplit('/').next().unwrap_or_default();
                format!("{name} {}/{}", hunk + 1, file.hunks.len())
            }
            _ => text::count(self.doc.files.len(), "file"),
        };
        let title = vec![
            Span::styled(format!("[{} ▾]", self.scope.name()), theme.button),
            wrap::span(&format!(" {place}"), theme.dim),
        ];
        let line = wrap::spread(title, Span::styled(diff::counts(&self.doc.files), theme.dim), columns);
        window.rows.insert(0, (0, Row { line, tap: Some(ReviewAction::NextScope.into()) }));
        window
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let has_changes = !self.doc.files.is_empty();
        let can_change = has_changes && self.scope.is_live() && app.session.is_idle();
        let can_commit = can_change && self.kept(&app.repo.marks).is_some();
        let can_review = self.scope == DiffScope::Branch && !self.discussion.general.is_empty();
        let comments = app.repo.marks.comments.len();
        app.with_stop(offered([
            (can_change, button("Keep", ReviewAction::Keep)),
            (can_change, button("Revert", ReviewAction::Revert)),
            (has_changes, button("Comment", ReviewAction::Comment)),
            (has_changes, button("‹", ReviewAction::Step(-1))),
            (has_changes, button("›", ReviewAction::Step(1))),
            (true, button("×", UiAction::Back)),
            (can_commit, button("Commit kept", ReviewAction::CommitKept)),
            (comments > 0, button(format!("Send {comments}"), ReviewAction::SendComments)),
            (comments > 0, button("Drop", ReviewAction::DropComments)),
            (can_review, button("Review", TaskCommand::Review(None, String::new()))),
        ]))
    }

    fn submit(&self, text: &str, app: &App) -> Option<UiAction> {
        let word = command::bare(text);
        let wanted = UiAction::from(match word.as_str() {
            "back" | "close" => return Some(UiAction::Back),
            "view" => return Some(ReviewAction::NextScope.into()),
            "file" => {
                let file = self.doc.items.get(self.selected).map_or(0, DiffItem::file);
                return Some(ReviewAction::JumpToFile(file).into());
            }
            "keep" | "keep it" => ReviewAction::Keep,
            "revert" | "revert it" => ReviewAction::Revert,
            "comment" => ReviewAction::Comment,
            "next" => ReviewAction::Step(1),
            "previous" => ReviewAction::Step(-1),
            "send" => ReviewAction::SendComments,
            "commit" | "commit kept" => ReviewAction::CommitKept,
            _ => return None,
        });
        let is_offered = self.buttons(app).iter().any(|button| button.action == wanted);
        Some(if is_offered { wanted } else { UiAction::Flash(format!("There is nothing to {word} here.")) })
    }

    fn key(&self, key: KeyBinding, app: &App) -> Option<UiAction> {
        let wanted = UiAction::from(match key {
            KeyBinding::Next => return Some(ReviewAction::Step(1).into()),
            KeyBinding::Previous => return Some(ReviewAction::Step(-1).into()),
            KeyBinding::Keep => ReviewAction::Keep,
            KeyBinding::Revert => ReviewAction::Revert,
            KeyBinding::Comment => ReviewAction::Comment,
            _ => return None,
        });
        app.controls.offers(&wanted).then_some(wanted)
    }

    fn is_browsed(&self) -> bool {
        true
    }

    fn shown(&mut self, window: &Window, _at: Instant) {
        self.follow(window);
    }

    fn run_ended(&self) -> Option<UiAction> {
        self.scope.is_live().then(|| ReviewAction::Refresh.into())
    }
}

impl PaneAction for ReviewAction {
    fn run(&self, app: &mut App) {
        let Some(review) = app.overlay.pane::<Review>() else { return };
        let marks = &mut app.repo.marks;
        match *self {
            Self::Step(by) => review.step(by),
            Self::Select(item) => review.select(item),
            Self::JumpToFile(file) => review.jump_to(file),
            Self::Refresh => app.outbox.ask(Op::Query(Query::Diff(Some(review.scope))), update),
            Self::NextScope => {
                let next =
                    DiffScope::ALL.into_iter().cycle().skip_while(|scope| *scope != review.scope).nth(1);
                open(app, next);
            }
            Self::Keep | Self::Revert | Self::Comment if review.bring_into_sight() => {}
            Self::Keep => {
                review.toggle_keep(marks);
                if (0..review.doc.files.len()).all(|file| review.is_kept(&DiffItem::File(file), marks)) {
                    app.flash("All kept.");
                }
            }
            Self::Revert => {
                let Some(selection) = review.selected() else { return };
                review.last_revert = Some(app.now);
                app.outbox.send(Op::Start(Task::act("", revert_call(&selection))));
            }
            Self::Comment => {
                let Some(place) = review.place() else { return };
                edit_comment(app, place);
            }
            Self::CommitKept => {
                let Some(kept) = review.kept(marks) else { return };
                let is_kept = |file: &&diff::FileDiff| kept.picks.iter().any(|pick| pick.path == file.path);
                let message = commit::draft(review.doc.files.iter().filter(is_kept));
                commit::edit_message(app, &message, Some(kept));
            }
            Self::DropComments => {
                marks.comments.clear();
                review.scroller.forget(0);
            }
            Self::SendComments if app.setup.lacks_key => UiAction::SetUp.run(app),
            Self::SendComments => {
                let mut prompt = "My comments on the diff:".to_owned();
                for comment in marks.comments.drain(..) {
                    prompt += &format!("\n- {}: {}", comment.place(), comment.body);
                }
                app.start(Op::Start(Task::prompt(prompt)));
            }
        }
    }

    fn is_too_soon(&self, app: &App) -> bool {
        match (self, (app.front() as &dyn std::any::Any).downcast_ref::<Review>()) {
            // The next hunk takes the place of a reverted one, where a double tap would hit it.
            (Self::Revert, Some(review)) => review.last_revert.is_some_and(|last| app.is_recent(last)),
            _ => *self == Self::DropComments && app.has_just_changed(),
        }
    }
}
