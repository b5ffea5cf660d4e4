use super::*;
use crate::agent::task::Task;
use crate::app::launch::LaunchOptions;
use crate::app::protocol::{Op, Opening, Query};
use crate::state::store::Store;
use crate::state::workspace::Installation;
use crate::types::event::{Event, Status};
use std::time::Duration;

#[test]
fn two_sessions_run_side_by_side_and_each_update_names_its_own() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("repo");
    std::fs::create_dir(&folder).unwrap();
    let install = Installation::load(crate::base::testing::dirs(home.path()), &Default::default()).unwrap();
    let (store, _) = Store::open(&install.dirs).unwrap();
    let opened =
        LaunchOptions { folder: Some(folder), ..LaunchOptions::default() }.open(install, store).unwrap();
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
