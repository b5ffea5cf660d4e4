//! The rows around the pane: status, what is happening, notices, buttons and the composer.

use super::action::Action;
use super::app::buttons::Button;
use super::app::{App, Overlay, Purpose, Run};
use super::scroll::{self, Row};
use super::wrap;
use crate::tools::todo::TodoState;
use crate::types::event::{CardKind, Event};
use crate::types::permission::Mode;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const LEAD: &str = "› ";
/// The cells before each row of the composer's text.
pub(super) const LEAD_CELLS: usize = 2;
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
    let branch = app.situation.as_ref().map(|situation| situation.standing.label()).unwrap_or_default();
    let mode = if app.is_planning {
        "plan"
    } else if app.mode == Mode::Review {
        ""
    } else {
        app.mode.name()
    };
    let inbox = if app.inbox == 0 { String::new() } else { format!("inbox {}", app.inbox) };
    let tokens = if app.tokens == 0 { String::new() } else { thousands(app.tokens) };
    let of_window = if app.tokens == 0 || app.window == 0 {
        tokens.clone()
    } else {
        format!("{tokens}/{}", thousands(app.window))
    };
    let cost =
        app.cost.filter(|cost| *cost > 0.0).map(|cost| format!("${:.2}", cost.max(0.01))).unwrap_or_default();
    let join =
        |parts: &[&str]| parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ");
    let mode = &join(&[&inbox, mode]);
    let layouts = [
        (join(&[&app.repo, &branch]), join(&[mode, &app.model, &of_window, &cost])),
        (join(&[&app.repo, &branch]), join(&[mode, &of_window, &cost])),
        (join(&[&app.repo, &branch]), join(&[mode, &tokens, &cost])),
        (branch.clone(), join(&[mode, &tokens, &cost])),
    ];
    let fits = |(left, right): &(String, String)| {
        wrap::width(left) + wrap::width(right) + 2 <= columns && wrap::width(right) <= columns / 2
    };
    let (left, right) = layouts.into_iter().find(fits).unwrap_or((branch, mode.to_owned()));
    let line = wrap::spread(vec![wrap::span(&left, Style::new())], wrap::span(&right, Style::new()), columns);
    Row {
        line: line.style(app.theme.status),
        tap: app.is_idle().then(|| if app.inbox > 0 { Action::say("/inbox") } else { Action::More }),
    }
}

pub(super) fn todo(app: &App, columns: usize) -> Option<Row> {
    let next = app.todo.iter().find(|item| item.state == TodoState::Open)?;
    let done = app.todo.iter().filter(|item| item.state == TodoState::Done).count();
    let parts = vec![
        Span::styled(format!("○ {done}/{} ", app.todo.len()), app.theme.accent),
        wrap::span(&next.text, Style::new()),
    ];
    Some(Row {
        line: wrap::spread(parts, Span::styled("▾", app.theme.dim), columns),
        tap: Some(Action::say("/todo")),
    })
}

/// The transcript's last lines. There is no spinner: it would wake the phone many times a second.
pub(super) fn activity(app: &App, columns: usize) -> Vec<Line<'static>> {
    let prose = |text: &str, style| wrap::prose(text, style, columns);
    match &app.run {
        Run::Working(_) if app.card.is_some() => prose("… Waiting for you", app.theme.dim),
        Run::Working(what) => {
            vec![wrap::line(vec![wrap::span(&format!("… {what}"), app.theme.dim)], columns)]
        }
        Run::Offline { until, reason } => {
            let countdown = match until.saturating_duration_since(app.now).as_secs_f64().ceil() {
                0.0 => "… Retrying now".to_owned(),
                seconds => format!("… Retrying in {seconds} s"),
            };
            [prose(reason, app.theme.warning), prose(&countdown, app.theme.dim)].concat()
        }
        Run::Idle(_) if app.is_fresh => {
            let unfinished =
                app.situation.as_ref().is_some_and(|situation| situation.unfinished_session.is_some());
            let hello = if unfinished {
                "Your last session here is unfinished: tap Resume."
            } else {
                "Type or dictate a task. Say help for the rest."
            };
            let line = |text: &str| wrap::line(vec![wrap::span(text, Style::new())], columns);
            let more =
                app.brief.len().checked_sub(BRIEF_ROWS + 1).map(|more| format!("and {} more", more + 1));
            let brief = app.brief.iter().take(BRIEF_ROWS).map(|concern| format!("• {concern}")).chain(more);
            brief.map(|text| line(&text)).chain(prose(hello, app.theme.dim)).collect()
        }
        Run::Idle(_) => Vec::new(),
    }
}

/// Just above the buttons: feedback, attachments and completions.
pub(super) fn notices(app: &App, columns: usize) -> Vec<Row> {
    let flash = app.keyboard_until.map(|_| "Tap again for the keyboard.").or(app.flash.as_deref());
    let mut rows = scroll::rows(wrap::prose(flash.unwrap_or_default(), app.theme.warning, columns), None);
    if let Some(pane) = app.card.as_ref().filter(|_| !matches!(app.overlay, Overlay::None)) {
        let waiting =
            format!("Waiting: {}", if pane.card.is_code { &pane.card.body } else { &pane.card.title });
        let line = wrap::line(vec![wrap::span(&waiting, app.theme.warning)], columns);
        rows.push(Row { line, tap: Some(Action::Back) });
    }
    let voice = match (app.voice.listening, app.voice.is_speaking(), app.voice.is_hands_free) {
        (Some(_), ..) => Some("● Listening"),
        (_, true, _) => Some("♪ Speaking"),
        (.., is_hands_free) => is_hands_free.then_some("○ Hands-free"),
    };
    rows.extend(voice.map(|state| Row {
        line: wrap::spread(
            vec![wrap::span(state, app.theme.accent)],
            Span::styled("[×]", app.theme.button),
            columns,
        ),
        tap: Some(Action::Silence),
    }));
    let label = match &app.purpose {
        Purpose::Comment(place) => format!("Comment on {}", place.place()),
        Purpose::Commit(_) => "Commit message".to_owned(),
        Purpose::Note(..) => "How do you know?".to_owned(),
        Purpose::Prompt | Purpose::Filter | Purpose::Key(_) => String::new(),
    };
    rows.extend(scroll::rows(wrap::prose(&label, app.theme.accent, columns), None));
    let names = app.attachments.iter().filter_map(|attachment| match attachment {
        Event::Image { name, .. } | Event::Context { note: name, .. } => Some(name.as_str()),
        _ => None,
    });
    if !app.attachments.is_empty() {
        let listed = wrap::span(&format!("+ {}", names.collect::<Vec<_>>().join(", ")), app.theme.accent);
        rows.push(Row {
            line: wrap::spread(vec![listed], Span::styled("[×]", app.theme.button), columns),
            tap: Some(Action::DropAttachments),
        });
    }
    rows.extend(app.completions().into_iter().map(|(word, about)| {
        let line = wrap::line(
            vec![wrap::span(&word, app.theme.code), Span::styled(format!(" {about}"), app.theme.dim)],
            columns,
        );
        Row { line, tap: Some(Action::Complete(word)) }
    }));
    rows
}

/// As wide as one row allows, and on more rows before any is lost.
pub(super) fn button_rows(
    app: &App,
    buttons: &[Button],
    columns: usize,
) -> Vec<Vec<(Span<'static>, Option<Action>)>> {
    let labels: Vec<String> =
        buttons.iter().map(|button| wrap::span(&button.label, Style::new()).content.into_owned()).collect();
    let needs = |padding: usize, gap: usize| {
        labels
            .iter()
            .map(|label| wrap::width(label) + 2 + 2 * padding + gap)
            .sum::<usize>()
            .saturating_sub(gap)
    };
    // While the agent works, the place where Approve may appear at any moment stays empty.
    let keeps_right = app.shows_transcript() && app.card.is_none() && !app.is_idle();
    let (padding, gap) = [(2, 2), (1, 1)]
        .into_iter()
        .skip(usize::from(keeps_right))
        .find(|(padding, gap)| needs(*padding, *gap) <= columns)
        .unwrap_or((0, 1));
    let (mut rows, mut row, mut used) = (Vec::new(), Vec::new(), 0);
    if keeps_right {
        row.push((Span::raw(" ".repeat(columns.saturating_sub(needs(padding, gap)))), None));
    }
    for (index, (label, button)) in labels.iter().zip(buttons).enumerate() {
        let text =
            format!("[{0}{1}{0}]", " ".repeat(padding), wrap::truncate(label, columns.saturating_sub(2)));
        if used > 0 && used + wrap::width(&text) > columns {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        used += wrap::width(&text) + gap;
        let (text, style) = if app.focus == Some(index) {
            (format!("▶{}", &text[1..]), app.theme.selected)
        } else {
            (text, app.theme.button)
        };
        row.extend([
            (Span::styled(text, style), Some(button.action.clone())),
            (Span::raw(" ".repeat(gap)), None),
        ]);
    }
    rows.push(row);
    rows
}

/// The rows around the cursor, and the cursor's column and row among them.
pub(super) fn composer(app: &App, columns: usize, most_rows: usize) -> (Vec<Row>, (usize, usize)) {
    let is_key = matches!(app.purpose, Purpose::Key(_));
    let (lines, (column, row)) = app.composer.layout(columns.saturating_sub(LEAD_CELLS).max(1), is_key);
    let most_rows = if is_key { 1 } else { most_rows };
    let first = (row + 1).saturating_sub(most_rows);
    let hint = match (&app.purpose, app.card.as_ref().map(|pane| &pane.card.kind), &app.overlay) {
        _ if !app.composer.is_empty() => "",
        (Purpose::Key(_), ..) => "paste the key",
        (Purpose::Filter, ..) => "tap one, or type to filter",
        (Purpose::Prompt, Some(CardKind::Question(_)), _) => "your answer",
        (Purpose::Prompt, Some(CardKind::Override), _) => "override, or what to change",
        (Purpose::Prompt, Some(_), _) => "yes, or say what to change",
        (Purpose::Prompt, None, Overlay::None) if !app.is_idle() => "add a message",
        _ => "",
    };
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
            Span::raw(line),
            Span::styled(hint, app.theme.dim),
        ]);
        Row { line, tap: Some(Action::Compose(index)) }
    });
    (rows.collect(), (column + LEAD_CELLS, row - first))
}
