//! The paths that the model has touched, which decide the instructions of subfolders.

use super::session::Session;
use crate::types::event::Event;
use crate::types::log::Log;
use std::collections::BTreeSet;

const MAX_PER_CALL: usize = 30;

/// In the part of the history that a request holds, and in the step that a summary cut short.
pub(super) fn in_history(log: Log<'_>, session: &Session) -> Vec<String> {
    let summarized = Log(&log.0[..log.0.len() - log.since_compaction().0.len()]);
    let start = summarized.0.len() - summarized.since(|event| *event == Event::Step).0.len();
    let repo = &session.workspace.repo;
    let mut paths = in_events(Log(&log.0[start..]), session);
    paths.extend((repo.opened_in != repo.root).then(|| repo.name_as_written(&repo.opened_in)));
    paths
}

/// From the repo's root. A word of a command may well be no path, which does no harm.
pub(super) fn in_events(log: Log<'_>, session: &Session) -> Vec<String> {
    let mut written = BTreeSet::new();
    for event in log.iter() {
        match event {
            Event::Reply(reply) => {
                for (_, arguments) in reply.calls().map(|call| session.tools.meaning(call)) {
                    written.extend(arguments["path"].as_str().map(str::to_owned));
                    written.extend(in_command(arguments["command"].as_str().unwrap_or_default()));
                }
            }
            Event::Result(result) => {
                written.extend(
                    result.output.changes.iter().take(MAX_PER_CALL).map(|change| change.path.clone()),
                );
            }
            _ => {}
        }
    }
    written.into_iter().map(|path| session.workspace.repo.name_as_written(path)).collect()
}

fn in_command(command: &str) -> Vec<String> {
    let words = command.split(|c: char| c.is_whitespace() || ";|&<>()=\"'".contains(c));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let is_path = |pair: &&[&str]| pair[1].contains('/') || ["cd", "ls", "-C", "--prefix"].contains(&pair[0]);
    words.windows(2).filter(is_path).take(MAX_PER_CALL).map(|pair| pair[1].to_owned()).collect()
}
