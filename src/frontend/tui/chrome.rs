//! The rows around the pane: status, what is happening, notices and the composer.

use super::action::UiAction;
use super::app::{App, Overlay};
use super::composer::{ComposerMode, completion};
use super::scroll::{self, Row};
use super::session::{Meter, RunState};
use super::{links, wrap};
use crate::base::text;
use crate::tools::todo::TodoState;
use crate::types::command::{Listing, UiCommand};
use crate::types::event::{CardKind, Event};
use crate::types::permission::Mode;
use crate::types::spending;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const LEAD: &str = "› ";
/// The cells before each row of the composer's text.
pub(super) const LEAD_CELLS: usize = 2;
const THOUGHT_ROWS: usize = 3;
const BRIEF_ROWS: usize = 5;

fn thousands(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

/// What matters least gives way first, and the branch last.
pub(super) fn status(app: &App, columns: usize) -> Row {
    let repo = &app.repo;
    let Meter { tokens, window, cost, bytes_sent } = &app.session.meter;
    let branch = repo.status.as_ref().map(|status| status.git.label()).unwrap_or_default();
    let mode = match app.setup.mode {
        _ if app.session.is_planning => "plan",
        Mode::Review => "",
        other => other.name(),
    };
    let waiting = app.background.waiting().count();
    let inbox_size = repo.inbox.saturating_sub(waiting);
    let inbox = if inbox_size == 0 { String::new() } else { format!("inbox {inbox_size}") };
    let tasks = match app.background.parked.len() {
        0 => String::new(),
        others => {
            text::count(others + usize::from(app.session.has_begun()), "task")
                + if waiting > 0 { " !" } else { "" }
        }
    };
    let used = if *tokens == 0 { String::new() } else { thousands(*tokens) };
    let of_window =
        if *tokens == 0 || *window == 0 { used.clone() } else { format!("{used}/{}", thousands(*window)) };
    let cost =
        cost.filter(|cost| *cost > 0.0).map(|cost| format!("${:.2}", cost.max(0.01))).unwrap_or_default();
    let join =
        |parts: &[&str]| parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ");
    let jobs = match repo.running_jobs().count() {
        0 => String::new(),
        count => text::count(count, "job"),
    };
    let mode = &join(&[&tasks, &inbox, &jobs, mode]);
    let data = if *bytes_sent == 0 { String::new() } else { spending::data_label(*bytes_sent) };
    let spent = &join(&[&cost, &data]);
    let place = join(&[&repo.name, &branch]);
    let layouts = [
        (place.clone(), join(&[mode, &app.setup.model, &of_window, spent])),
        (place.clone(), join(&[mode, &of_window, spent])),
        (place.clone(), join(&[mode, &used, spent])),
        (place.clone(), join(&[mode, spent])),
        // Among several tasks, where this one works matters more than what it has spent.
        if tasks.is_empty() { (branch.clone(), join(&[mode, spent])) } else { (place, mode.to_owned()) },
    ];
    let fits = |(left, right): &(String, String)| {
        wrap::width(left) + wrap::width(right) + 2 <= columns && wrap::width(right) <= columns * 3 / 5
    };
    let (left, right) = layouts.into_iter().find(fits).unwrap_or((branch, mode.to_owned()));
    let right = Span::raw(wrap::truncate(&wrap::span(&right, Style::new()).content, columns * 3 / 5));
    let mut line = wrap::line(vec![wrap::span(&left, Style::new())], columns - wrap::width(&right.content));
    line.push_span(right);
    let tap = if inbox_size > 0 { UiCommand::List(Listing::Inbox).into() } else { UiAction::More };
    let mut rows = [Row::new(line.style(app.theme.status), app.composer.is_prompt().then_some(tap))];
    let mut counts =
        vec![(tasks, UiCommand::List(Listing::Tasks).into()), (jobs, UiCommand::Jobs(None).into())];
    counts.retain(|(count, _)| !count.is_empty() && app.composer.is_prompt());
    if !counts.is_empty() {
        links::mark(&mut rows, counts, Style::new().underlined());
    }
    let [row] = rows;
    row
}

pub(super) fn todo(app: &App, columns: usize) -> Option<Row> {
    let next = app.session.todo.iter().find(|item| item.state == TodoState::Open)?;
    let done = app.session.todo.iter().filter(|item| item.state == TodoState::Done).count();
    let parts = vec![
        Span::styled(format!("○ {done}/{} ", app.session.todo.len()), app.theme.accent),
        wrap::span(&next.text, Style::new()),
    ];
    Some(Row::new(
        wrap::spread(parts, Span::styled("▾", app.theme.dim), columns),
        Some(UiCommand::Todo.into()),
    ))
}

/// The transcript's last lines. There is no spinner: it would wake the phone many times a second.
pub(super) fn activity(app: &App, columns: usize) -> Vec<Line<'static>> {
    let prose = |text: &str, style| wrap::prose(text, style, columns);
    match &app.session.run {
        _ if app.session.card.is_some() => Vec::new(),
        RunState::Drafting => prose("… Drafting the pull request", app.theme.dim),
        RunState::Stopping => prose("… Stopping", app.theme.dim),
        RunState::Working(_) if app.session.transcript.running_since().is_some() => Vec::new(),
        RunState::Working(what) => {
            vec![wrap::line(vec![wrap::span(&format!("… {what}"), app.theme.dim)], columns)]
        }
        RunState::Asking { since, thought } => {
            let seconds = app.now.saturating_duration_since(*since).as_secs();
            let time =
                if seconds < 2 { String::new() } else { format!(" {}:{:02}", seconds / 60, seconds % 60) };
            let what = if thought.is_some() { "Thinking" } else { "Waiting for the model" };
            let summary = thought.as_deref().unwrap_or_default().replace("**", "");
            let paragraphs = summary.lines().filter(|line| !line.trim().is_empty());
            let rows: Vec<Line<'static>> = paragraphs
                .flat_map(|line| wrap::paragraph(line.trim(), app.theme.dim, Span::raw("  "), columns))
                .collect();
            let latest = rows[rows.len().saturating_sub(THOUGHT_ROWS)..].to_vec();
            [prose(&format!("… {what}{time}"), app.theme.dim), latest].concat()
        }
        RunState::Offline { until, reason } => {
            let countdown = match until.saturating_duration_since(app.now).as_secs_f64().ceil() {
                0.0 => "… Retrying now".to_owned(),
                seconds => format!("… Retrying in {seconds} s"),
            };
            [prose(reason, app.theme.warning), prose(&countdown, app.theme.dim)].concat()
        }
        RunState::Idle(_) if app.session.is_fresh => {
            let unfinished =
                app.repo.status.as_ref().is_some_and(|status| status.unfinished_session.is_some());
            let is_busy = app.repo.status.as_ref().is_some_and(|status| status.is_folder_busy);
            let hello = if app.session.wants_worktree {
                "Type or dictate a task. It gets a branch and a folder of its own."
            } else if unfinished {
                "Your last session here is unfinished: tap Resume."
            } else if is_busy {
                "Another task is at work in this folder. Tap Worktree to keep this one apart, or just say it."
            } else {
                "Type or dictate a task. Say help for the rest."
            };
            let mut brief: Vec<String> =
                app.repo.brief.iter().take(BRIEF_ROWS).map(|line| format!("• {line}")).collect();
            if app.repo.brief.len() > BRIEF_ROWS {
                brief.push(format!("and {} more", app.repo.brief.len() - BRIEF_ROWS));
            }
            let lines = brief.iter().map(|text| wrap::line(vec![wrap::span(text, Style::new())], columns));
            lines.chain(prose(hello, app.theme.dim)).collect()
        }
        RunState::Idle(_) if app.session.can_continue() => prose("  Tap Continue to go on.", Style::new()),
        RunState::Idle(_) => {
            let recap = app.session.recap.as_deref().unwrap_or_default();
            let lines = wrap::paragraph(recap, app.theme.dim, Span::styled("· ", app.theme.dim), columns);
            (!lines.is_empty()).then(Line::default).into_iter().chain(lines).collect()
        }
    }
}

/// Just above the buttons: feedback, attachments and completions.
pub(super) fn notices(app: &App, columns: usize) -> Vec<Row> {
    let flash = app.flash.as_deref().unwrap_or_default();
    let mut rows = scroll::rows(wrap::prose(flash, app.theme.warning, columns), None);
    if let Some(pane) = app.session.card.as_ref().filter(|_| !matches!(app.overlay, Overlay::None)) {
        let waiting =
            format!("Waiting: {}", if pane.card.is_code { &pane.card.body } else { &pane.card.title });
        let line = wrap::line(vec![wrap::span(&waiting, app.theme.warning)], columns);
        rows.push(Row::new(line, Some(UiAction::ShowCard)));
    }
    if let Some(parked) =
        app.background.waiting().next().filter(|_| app.shows_transcript() && app.composer.is_prompt())
    {
        let title = vec![wrap::span(&format!("! {}", parked.view.name()), app.theme.warning)];
        let line = wrap::spread(title, Span::styled("needs you", app.theme.warning), columns);
        rows.push(Row::new(line, Some(UiCommand::OpenCard(parked.id.to_string()).into())));
    }
    let voice = match (app.voice.listening, app.voice.is_speaking(), app.voice.is_hands_free) {
        (Some(_), ..) => Some("● Listening"),
        (_, true, _) => Some("♪ Speaking"),
        (.., is_hands_free) => is_hands_free.then_some("○ Hands-free"),
    };
    let dismissable = |text, action| {
        Row::new(wrap::spread(vec![text], Span::styled("[×]", app.theme.button), columns), Some(action))
    };
    rows.extend(voice.map(|state| dismissable(wrap::span(state, app.theme.accent), UiAction::Silence)));
    if let ComposerMode::Field(field) = &app.composer.mode {
        rows.extend(scroll::rows(wrap::prose(&field.label, app.theme.accent, columns), None));
    }
    let names = app.composer.attachments.iter().filter_map(|attachment| match attachment {
        Event::Image { name, .. } | Event::Context { note: name, .. } => Some(name.as_str()),
        _ => None,
    });
    if !app.composer.attachments.is_empty() {
        let listed = wrap::span(&format!("+ {}", names.collect::<Vec<_>>().join(", ")), app.theme.accent);
        rows.push(dismissable(listed, UiAction::DropAttachments));
    }
    rows.extend(completion::offered(app).into_iter().map(|(word, about)| {
        let line = wrap::line(
            vec![wrap::span(&word, app.theme.code), Span::styled(format!(" {about}"), app.theme.dim)],
            columns,
        );
        Row::new(line, Some(UiAction::Complete(word)))
    }));
    rows
}

/// The rows around the cursor, and the cursor's column and row among them.
pub(super) fn composer(app: &App, columns: usize, most_rows: usize) -> (Vec<Row>, (usize, usize)) {
    let is_key = app.composer.is_secret() || app.front().holds_key(app.composer.trimmed());
    let (lines, (column, row)) =
        app.composer.buffer.layout(columns.saturating_sub(LEAD_CELLS).max(1), is_key);
    let most_rows = if is_key { 1 } else { most_rows };
    let is_suggestion = app.composer.buffer.is_suggestion;
    let (column, row) = if is_suggestion { (0, 0) } else { (column, row) };
    let first = (row + 1).saturating_sub(most_rows);
    let hint = match (&app.composer.mode, app.session.card.as_ref().map(|pane| &pane.card.kind), &app.overlay)
    {
        _ if !app.composer.buffer.is_empty() => "",
        (ComposerMode::Secret(hint), ..) => hint,
        (ComposerMode::Filter, ..) => "tap one, or type to filter",
        (ComposerMode::Prompt, Some(CardKind::Question(_)), _) => "your answer",
        (ComposerMode::Prompt, Some(CardKind::Override), _) => "override, or what to change",
        (ComposerMode::Prompt, Some(_), _) => "yes, or say what to change",
        (ComposerMode::Prompt, None, Overlay::None) if !app.session.is_idle() => "add a message",
        _ => "",
    };
    // Here it leaves the buttons their four places.
    let is_free = app.session.is_idle() && app.shows_transcript() && app.composer.is_prompt();
    let is_talking = app.voice.listening.is_some() || app.voice.is_speaking();
    let mic = app.voice.mic_button().filter(|_| is_free && !is_talking && app.composer.buffer.is_empty());
    let rows = lines.into_iter().enumerate().skip(first).take(most_rows).map(|(index, line)| {
        let lead = if index == 0 {
            LEAD
        } else if index == first {
            "↑ "
        } else {
            "  "
        };
        let line = Line::from(vec![
            Span::styled(lead, app.theme.accent),
            Span::styled(line, if is_suggestion { app.theme.dim } else { Style::new() }),
            Span::styled(hint, app.theme.dim),
        ]);
        let tap = Some(UiAction::Compose(index));
        match &mic {
            Some(mic) => Row { tap, ..links::bar(line.spans, vec![mic.clone()], app.theme.button, columns) },
            None => Row::new(line, tap),
        }
    });
    (rows.collect(), (column + LEAD_CELLS, row - first))
}
