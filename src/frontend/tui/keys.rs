//! Keys, pastes, taps and swipes.

use super::action::UiAction;
use super::app::{App, Overlay};
use super::chrome::LEAD_CELLS;
use super::composer::completion;
use super::keymap::KeyBinding;
use super::panes::Pane;
use super::session::RunState;
use super::{commands, submit, type_ahead, voice};
use crate::types::command::Intent;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

/// `app.now` is when the event was read.
pub(super) fn handle(app: &mut App, event: Event) {
    let Some(event) = app.background.hold(event, app.now) else { return };
    if type_ahead::take(app, &event) {
        return;
    }
    let length = app.composer.buffer.text().len();
    let may_be_swipe = app.controls.swipes_until.is_some_and(|until| app.now < until);
    match event {
        Event::Key(KeyEvent { code: code @ (KeyCode::Up | KeyCode::Down), .. }) if may_be_swipe => {
            app.front_mut().scroller().scroll(if code == KeyCode::Up { -1 } else { 1 })
        }
        Event::Key(key) => key_event(app, key),
        Event::Paste(text) => type_text(app, &text),
        Event::Mouse(event) => return mouse(app, event),
        Event::Resize(..) | Event::FocusGained | Event::FocusLost => {}
    }
    app.controls.keyboard_until = None;
    if length != app.composer.buffer.text().len() {
        completion::list_files_if_needed(app);
        if let Overlay::Pane(pane) = &mut app.overlay {
            pane.text_changed(app.composer.buffer.text());
        }
    }
}

fn type_text(app: &mut App, text: &str) {
    app.flash = None;
    app.controls.focus = None;
    // Dictation corrects itself by deleting all and typing again, so only a pause starts a new text.
    if app.composer.buffer.is_empty() && !app.composer.last_edit.is_some_and(|last| app.is_recent(last)) {
        app.composer.buffer.began = None;
    }
    app.composer.last_edit = Some(app.now);
    if !app.composer.buffer.insert(text, app.now) {
        app.flash("That is over 1 MB. Save it as a file, and name its path.");
    }
}

fn key_event(app: &mut App, event: KeyEvent) {
    let composer = &app.composer;
    let is_browsing =
        app.front().is_browsed() && composer.is_prompt() && composer.buffer.is_empty() && !composer.is_typing;
    if let Some(key) = app.keymap.find(event, is_browsing) {
        press_key(app, key);
    } else if let KeyCode::Char(letter) = event.code
        && !event.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    {
        type_text(app, &letter.to_string());
    }
}

fn press_key(app: &mut App, key: KeyBinding) {
    app.flash = None;
    let focus = app.controls.focus.take();
    let is_idle = app.session.is_idle();
    let is_talking = app.voice.listening.is_some() || (is_idle && app.voice.is_speaking());
    match key {
        KeyBinding::Send => enter(app, focus),
        KeyBinding::Newline => type_text(app, "\n"),
        KeyBinding::Complete => match completion::offered(app).into_iter().next() {
            Some((first, _)) => UiAction::Complete(first).run(app),
            None => {
                let next = focus.map_or(0, |focus| focus + 1);
                app.controls.focus = (next < app.controls.buttons.len()).then_some(next);
            }
        },
        KeyBinding::Back if focus.is_some() => {}
        KeyBinding::Back | KeyBinding::Interrupt if is_talking => voice::silence(app),
        KeyBinding::Back
            if app.session.card.is_some() || !app.shows_transcript() || !app.composer.is_prompt() =>
        {
            UiAction::Back.run(app)
        }
        KeyBinding::Back | KeyBinding::Interrupt if !is_idle && app.session.run != RunState::Stopping => {
            commands::run(app, Intent::Stop)
        }
        KeyBinding::Interrupt if !app.composer.buffer.is_empty() => _ = app.composer.take(),
        KeyBinding::Interrupt | KeyBinding::Quit if app.composer.buffer.is_empty() => {
            commands::run(app, Intent::Quit)
        }
        KeyBinding::Type => app.composer.is_typing = true,
        KeyBinding::PageUp => app.front_mut().scroller().page(-1),
        KeyBinding::PageDown => app.front_mut().scroller().page(1),
        KeyBinding::Top => app.front_mut().scroller().go_to(0),
        KeyBinding::Bottom => app.front_mut().scroller().go_to_end(),
        KeyBinding::Backspace => {
            app.composer.buffer.backspace(app.now);
            app.composer.last_edit = Some(app.now);
        }
        KeyBinding::Left | KeyBinding::Right
            if app.shows_transcript()
                && app.composer.buffer.is_empty()
                && let Some(pan) = app.front().key(key, app) =>
        {
            pan.run(app)
        }
        _ if app.composer.buffer.edit(key) => app.composer.last_edit = Some(app.now),
        _ if let Some(action) = app.front().key(key, app) => action.run(app),
        KeyBinding::Up => arrow(app, -1),
        KeyBinding::Down => arrow(app, 1),
        _ => {}
    }
}

fn enter(app: &mut App, focus: Option<usize>) {
    let focused = focus.and_then(|focus| app.controls.buttons.get(focus));
    if let Some(button) = focused.filter(|_| app.controls.buttons == app.buttons()) {
        press(app, button.action.clone());
    } else if app.composer.is_prompt() && app.composer.buffer.word().ends_with('\\') {
        app.composer.buffer.edit(KeyBinding::Backspace);
        type_text(app, "\n");
    } else {
        submit::submit(app);
    }
}

fn arrow(app: &mut App, by: isize) {
    if app.shows_transcript() && app.composer.is_prompt() && app.session.card.is_none() {
        app.composer.recall(by, app.now);
    } else {
        app.front_mut().scroller().scroll(by);
    }
}

fn mouse(app: &mut App, event: MouseEvent) {
    let at = Position::new(event.column, event.row);
    let rows = match event.kind {
        MouseEventKind::ScrollUp => -1,
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollLeft | MouseEventKind::ScrollRight => {
            let key =
                if event.kind == MouseEventKind::ScrollLeft { KeyBinding::Left } else { KeyBinding::Right };
            return app.front().key(key, app).into_iter().for_each(|pan| pan.run(app));
        }
        MouseEventKind::Down(MouseButton::Left) => return tap(app, at),
        _ => return,
    };
    if app.controls.transcript_area.contains(at) {
        app.session.transcript.scroller().scroll(rows);
    } else {
        app.front_mut().scroller().scroll(rows);
    }
}

fn tap(app: &mut App, at: Position) {
    app.flash = None;
    app.controls.focus = None;
    let Some((area, action)) = app.controls.taps.iter().rfind(|(area, _)| area.contains(at)).cloned() else {
        return;
    };
    // A tap on the lead only asks for the keyboard, and a masked key has no place worth aiming at.
    if let UiAction::Compose(row) = action
        && let Some(column) = usize::from(at.x - area.x).checked_sub(LEAD_CELLS)
        && !app.composer.is_secret()
    {
        app.composer.buffer.move_to(usize::from(area.width) - LEAD_CELLS, (column, row));
    }
    press(app, action);
}

fn press(app: &mut App, action: UiAction) {
    if !action.is_too_soon(app) {
        action.run(app);
    }
}
