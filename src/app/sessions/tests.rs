use super::*;
use crate::agent::task::Task;
use crate::app::launch::LaunchOptions;
use crate::app::protocol::{Op, Opening, Query, WorktreeEnd};
use crate::state::store::Store;
use crate::state::workspace::Installation;
use crate::types::event::{Decision, Event, Status};
use crate::types::permission::Mode;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

fn open(home: &Path) -> Opened {
    let install = Installation::load(crate::base::testing::dirs(home), &Default::default()).unwrap();
    let (store, _) = Store::open(&install.dirs).unwrap();
    let options =
        LaunchOptions { folder: Some(home.join("repo")), mode: Some(Mode::Auto), ..LaunchOptions::default() };
    options.open(install, store).unwrap()
}

#[test]
fn two_sessions_run_side_by_side_and_each_update_names_its_own() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("repo")).unwrap();
    let opened = open(home.path());
    let first = opened.journal.session.clone();
    let (sender, updates) = std::sync::mpsc::channel();
    let handle = spawn(opened, RunPolicy::Embedded, move |update| drop(sender.send(update))).unwrap();
    let next = |is_wanted: fn(&Update) -> bool| loop {
        let update = updates.recv_timeout(Duration::from_secs(60)).unwrap();
        if is_wanted(&update.body) {
            break update;
        }
    };
    let next_ending = || match next(|update| matches!(update, Update::Ended(_))) {
        Envelope { session, request, body: Update::Ended(ending) } => {
            (session.to_string(), request, ending.status)
        }
        other => panic!("{other:?}"),
    };
    let run = |session, command| {
        handle.remote.send(session, Op::Start(Task::act("", crate::tools::bash::call(command))))
    };

    let slow = run(&first, "sleep 600");
    next(|update| matches!(update, Update::Logged(event) if matches!(**event, Event::Receipt(_))));
    let failing = handle.remote.send(&first, Op::Query(Query::Checks));
    assert_eq!(next(|update| matches!(update, Update::Problem(_))).request, Some(failing));
    handle.remote.send(&first, Op::Open(Opening::New));
    let second = next(|update| matches!(update, Update::Switched { .. })).session.to_string();
    handle.remote.send(&second, Op::Stop);
    let quick = run(&second, "touch made");
    assert_eq!(next_ending(), (second.clone(), Some(quick), Status::Done));
    handle.remote.send(&first, Op::Stop);
    assert_eq!(next_ending(), (first.clone(), Some(slow), Status::Cancelled));
}

#[test]
fn a_merge_that_is_asked_for_just_as_a_run_ends_waits_for_its_own_commit() {
    let home = tempfile::tempdir().unwrap();
    let set_up = "git init -q repo && cd repo && git config user.name A && git config user.email a@example.com \
                  && git config commit.gpgsign false && git commit -q --allow-empty -m First";
    assert!(
        std::process::Command::new("sh").args(["-c", set_up]).current_dir(&home).status().unwrap().success()
    );
    let opened = open(home.path());
    let session = opened.journal.session.clone();
    let merger: Arc<Mutex<Option<Remote>>> = Arc::default();
    let (sender, updates) = std::sync::mpsc::channel();
    let in_sink = merger.clone();
    let handle = spawn(opened, RunPolicy::Interactive, move |update| {
        if matches!(update.body, Update::Ended(_))
            && let Some(remote) = in_sink.lock().unwrap().take()
        {
            remote.send(&update.session, Op::EndWorktree(WorktreeEnd::Merge));
        }
        drop(sender.send(update.body));
    })
    .unwrap();
    *merger.lock().unwrap() = Some(handle.remote.clone());

    handle.remote.send(&session, Op::StartApart(Task::act("make", crate::tools::bash::call("touch made"))));
    loop {
        match updates.recv_timeout(Duration::from_secs(60)).unwrap() {
            Update::Problem(error) | Update::Refused(_, error) => panic!("{error}"),
            Update::Logged(ref event) if let Event::Asked(ask) = &**event => {
                handle.remote.send(&session, Op::Decide { ask: ask.id.clone(), decision: Decision::Approve });
            }
            Update::Moved(state) if state.root.ends_with("repo") && !state.events.is_empty() => break,
            _ => {}
        }
    }
    assert!(home.path().join("repo/made").exists());
}
