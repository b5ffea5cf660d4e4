//! The diff pane: keep, revert or comment on each hunk or file.

mod hunks;

use super::diff::DiffItem;
use super::{Pane, viewer};
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Op, Query};
use crate::base::text;
use crate::frontend::tui::action::{Button, PaneAction, UiAction, back, button, offered};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::Field;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::scroll::{Row, Scroller, Window};
use crate::frontend::tui::{commit, hand_edit, links, wrap};
use crate::tools::git::github::LineComment;
use crate::tools::helper;
use crate::tools::review::{DiffScope, revert_call};
use crate::types::command::{self, TaskCommand, UiCommand};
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
    Unkeep,
    Revert,
    Comment,
    CommitKept,
    SendComments,
    DropComments,
    Step(isize),
    Select(usize),
    /// A hunk's item, and a line of it.
    SelectLine(usize, usize),
    Open,
    Edit,
    JumpToFile(usize),
    NextScope,
    Refresh,
}

/// `None` is the first scope that has changes.
pub(crate) fn open(app: &mut App, scope: Option<DiffScope>) {
    app.look_up(Query::Diff(scope), show);
}

pub(crate) fn show(app: &mut App, answer: Answer) {
    let Answer::Diff(scope, files) = answer else { return };
    let is_on_github = app.repo.status.as_ref().is_some_and(|status| status.is_on_github);
    if scope == DiffScope::Branch && is_on_github && !files.is_empty() {
        app.outbox.ask(Op::Query(Query::Discussion), update);
    }
    app.show(Review::new(scope, files));
}

/// `path` is the file to show first, if any.
pub(crate) fn open_commit(app: &mut App, id: String, path: String) {
    app.look_up(Query::Commit(id), move |app, answer| show_commit(app, &path, answer));
}

pub(crate) fn show_commit(app: &mut App, path: &str, answer: Answer) {
    let Answer::Commit(entry, body, mut files) = answer else { return };
    files.sort_by_key(|file| !file.path.ends_with(path));
    let mut review = Review::new(DiffScope::Outgoing, files);
    review.commit = Some((entry, body));
    app.push(review);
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

/// Has a helper review the diff that is open, or else the uncommitted changes. `show_findings` follows.
pub(crate) fn critique(app: &mut App) {
    if app.setup.lacks_key {
        return UiAction::SetUp.run(app);
    }
    let scope = app.overlay.pane::<Review>().map_or(DiffScope::Uncommitted, |review| review.scope);
    app.look_up(Query::Critique(scope), move |app, answer| {
        if let Answer::Text(prompt) = answer {
            app.session.critiqued = Some(scope);
            app.start(Op::Start(Task::act("/critique", helper::call(&prompt))));
        }
    });
}

/// Adds what a helper has found to the comments, and opens the diff unless the user is busy with something else.
pub(crate) fn show_findings(app: &mut App) {
    let findings = std::mem::take(&mut app.session.findings);
    let Some(first) = findings.first().cloned() else { return };
    let found = format!("{}, marked ».", text::count(findings.len(), "finding"));
    for finding in findings {
        match app.repo.marks.comments.iter_mut().find(|comment| comment.place() == finding.place()) {
            Some(comment) if comment.body.contains(&finding.body) => {}
            Some(comment) => comment.body += &format!(" {}", finding.body),
            None => app.repo.marks.comments.push(finding),
        }
    }
    if app.shows_transcript() && app.composer.is_prompt() && app.composer.buffer.is_empty() {
        app.outbox.ask(Op::Query(Query::Diff(app.session.critiqued)), move |app, answer| {
            show(app, answer);
            if let Some(review) = app.overlay.pane::<Review>() {
                review.go_to_line(&first.path, first.line);
            }
            app.flash(&found);
        });
    }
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
        if let Some(review) = app.overlay.pane::<Review>() {
            review.release_lines();
        }
        app.close_field();
        app.front_mut().scroller().forget(0);
    });
    app.composer.open_field(Field { may_be_empty: true, ..field }, &earlier, app.now);
}

impl Review {
    fn can_change(&self, app: &App) -> bool {
        !self.doc.files.is_empty() && self.scope.is_live() && app.session.is_idle()
    }

    /// What to do with the marks so far. Drop comes last, away from Commit.
    fn endings(&self, app: &App) -> Vec<Button> {
        let can_commit = self.can_change(app) && self.kept(&app.repo.marks).is_some();
        let can_review = self.scope == DiffScope::Branch && !self.discussion.general.is_empty();
        let comments = app.repo.marks.comments.len();
        offered([
            (can_commit, button("Commit kept", ReviewAction::CommitKept)),
            (can_review, button("Review", TaskCommand::Review(None, String::new()))),
            (comments > 0, button(format!("Send {comments}"), ReviewAction::SendComments)),
            (comments > 0, button("Drop", ReviewAction::DropComments)),
        ])
    }

    /// Only until the user has begun their own review, as it costs a row.
    fn offers_critique(&self, app: &App) -> bool {
        let is_first_hunk = |item: &DiffItem| matches!(item, DiffItem::Hunk(..));
        let first = self.doc.items.iter().position(is_first_hunk);
        first.is_some_and(|first| self.selected <= first)
            && self.commit.is_none()
            && app.session.is_idle()
            && !app.setup.lacks_key
    }

    fn footer(&self, app: &App, columns: usize) -> Option<Row> {
        let mut links = self.endings(app);
        let mut label = String::new();
        if let Some((_, lines)) = self.new_lines().filter(|_| self.has_tapped_lines()) {
            let mut numbers = lines.iter().map(|line| line.number);
            label = numbers
                .next()
                .map(|first| viewer::lines_label(first, numbers.next_back().unwrap_or(first)))?;
            links = offered([
                (self.can_change(app), button("Edit", ReviewAction::Edit)),
                (true, button("Open", ReviewAction::Open)),
            ]);
        }
        if links.is_empty() && self.offers_critique(app) {
            label = "A second opinion?".to_owned();
            links.push(button("Critique", UiCommand::Critique));
        }
        let label = vec![Span::styled(label, app.theme.dim)];
        (!links.is_empty() && app.composer.is_prompt())
            .then(|| links::bar(label, links, app.theme.accent, columns))
    }
}

impl Pane for Review {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let theme = &app.theme;
        let footer = self.footer(app, columns);
        let size = (columns, height.saturating_sub(1 + usize::from(footer.is_some())));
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
        let name = match &self.commit {
            Some((commit, _)) => Span::styled(commit.short_id().to_owned(), theme.accent),
            None => Span::styled(format!("{} ▾", self.scope.name()), theme.accent),
        };
        let switch =
            self.commit.is_none().then(|| (0..wrap::width(&name.content), ReviewAction::NextScope.into()));
        let counts = if columns < 60 { String::new() } else { diff::counts(&self.doc.files) };
        let title = vec![name, wrap::span(&format!("  {place}  {counts}"), theme.dim)];
        let steps = offered(
            [("‹", -1), ("›", 1)]
                .map(|(label, by)| (!self.doc.files.is_empty(), button(label, ReviewAction::Step(by)))),
        );
        let mut header = links::bar(title, steps, theme.accent, columns);
        header.spots.extend(switch);
        header.tap = (!self.doc.files.is_empty()).then(|| ReviewAction::Open.into());
        window.header = Some(header);
        window.footer = footer;
        window
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let has_changes = !self.doc.files.is_empty();
        let can_change = self.can_change(app);
        let is_kept =
            self.doc.items.get(self.selected).is_some_and(|item| self.is_kept(item, &app.repo.marks));
        app.with_stop(offered([
            (can_change && !is_kept, button("Keep", ReviewAction::Keep).next()),
            (can_change && is_kept, button("Unkeep", ReviewAction::Unkeep).at(0)),
            (has_changes && !can_change, button("Open", ReviewAction::Open).at(0)),
            (has_changes, button("Comment", ReviewAction::Comment).at(1)),
            (can_change, button("Revert", ReviewAction::Revert).at(2)),
            (true, back()),
        ]))
    }

    fn submit(&self, text: &str, app: &App) -> Option<UiAction> {
        let word = command::bare(text);
        let wanted = UiAction::from(match word.as_str() {
            "edit" if self.scope.is_live() => return Some(ReviewAction::Edit.into()),
            "open" => return Some(ReviewAction::Open.into()),
            "critique" if self.commit.is_none() => return Some(UiCommand::Critique.into()),
            "next" => return Some(ReviewAction::Step(1).into()),
            "previous" => return Some(ReviewAction::Step(-1).into()),
            "keep" | "keep it" if self.can_change(app) => return Some(ReviewAction::Keep.into()),
            "unkeep" => ReviewAction::Unkeep,
            "view" => return Some(ReviewAction::NextScope.into()),
            "file" => {
                let file = self.doc.items.get(self.selected).map_or(0, DiffItem::file);
                return Some(ReviewAction::JumpToFile(file).into());
            }
            "keep" | "keep it" => ReviewAction::Keep,
            "revert" | "revert it" => ReviewAction::Revert,
            "comment" => ReviewAction::Comment,
            "send" => ReviewAction::SendComments,
            "commit" | "commit kept" => ReviewAction::CommitKept,
            _ => return None,
        });
        let is_offered =
            self.buttons(app).iter().chain(&self.endings(app)).any(|button| button.action == wanted);
        Some(if is_offered { wanted } else { UiAction::Flash(format!("There is nothing to {word} here.")) })
    }

    fn key(&self, key: KeyBinding, app: &App) -> Option<UiAction> {
        let wanted = UiAction::from(match key {
            KeyBinding::Next => return Some(ReviewAction::Step(1).into()),
            KeyBinding::Previous => return Some(ReviewAction::Step(-1).into()),
            KeyBinding::Keep if app.controls.offers(&ReviewAction::Unkeep.into()) => ReviewAction::Unkeep,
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

    fn files_changed(&self) -> Option<UiAction> {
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
            Self::SelectLine(hunk, line) => review.select_line(hunk, line),
            Self::Edit => {
                let Some((file, lines)) = review.new_lines() else { return };
                let Some((first, last)) = lines.first().zip(lines.last()) else {
                    return app.flash("Tap a line first.");
                };
                let (path, lines) = (file.path.clone(), first.number - 1..last.number);
                hand_edit::open(app, &path, lines);
            }
            Self::Open => {
                let Some((file, lines)) = review.new_lines() else { return };
                let place = format!("{}:{}", file.path, lines.first().map_or(1, |line| line.number));
                viewer::open(app, &place);
            }
            Self::JumpToFile(file) => review.jump_to(file),
            Self::Refresh => app.outbox.ask(Op::Query(Query::Diff(Some(review.scope))), update),
            Self::NextScope => {
                let next =
                    DiffScope::ALL.into_iter().cycle().skip_while(|scope| *scope != review.scope).nth(1);
                open(app, next);
            }
            Self::Keep | Self::Unkeep | Self::Revert | Self::Comment if review.bring_into_sight() => {}
            Self::Unkeep => review.unkeep(marks),
            Self::Keep => {
                review.keep(marks);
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
                let kept_part = |file: &diff::FileDiff| {
                    let pick = kept.picks.iter().find(|pick| pick.path == file.path)?;
                    let mut part = file.clone();
                    part.hunks.retain(|hunk| pick.hunks.contains(&hunk.id()));
                    Some(part)
                };
                let files = review.doc.files.iter().filter_map(kept_part).collect();
                commit::edit_message(app, files, Some(kept));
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
            // The last hunk stays selected once it is kept.
            _ => matches!(self, Self::DropComments | Self::Unkeep) && app.has_just_changed(),
        }
    }
}
