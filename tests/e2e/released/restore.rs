//! Puts the released database and its repos into a scratch world.

use super::fixture;
use crate::support::*;
use rusqlite::Connection;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The folders that cards were asked in. A card stores its folder's inode.
pub(super) const CARD_FOLDERS: [&str; 5] = ["history", "cards", "memory", "plain", "killed"];
/// 2026-12-03 09:00 UTC, when the recording ended. Cards and grants expire, so tests run then.
pub(super) const RECORDING_END: i64 = 1_796_288_400;

impl World {
    pub(super) fn enter(&mut self, folder: &str) -> &mut Self {
        self.repo = self.root.join(folder);
        self
    }

    pub(super) fn set_clock(&mut self, time: i64) {
        self.shift_clock(time - jiff::Timestamp::now().as_second());
    }

    pub(super) fn inode(&self, folder: &str) -> u64 {
        self.root.join(folder).metadata().unwrap().ino()
    }

    #[track_caller]
    pub(super) fn listing(&self, command: &str) -> Vec<Value> {
        let mut args: Vec<&str> = command.split(' ').collect();
        args.push("--json");
        self.thumb(&args).exits(0).json().as_array().unwrap().clone()
    }

    /// A session's title is its first prompt.
    #[track_caller]
    pub(super) fn session_titled(&self, title: &str) -> String {
        let sessions = self.listing("sessions");
        let session = sessions.iter().find(|session| session["title"] == title).expect(title);
        session["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(super) fn card_of(&self, title: &str) -> String {
        let session = self.session_titled(title);
        let cards = self.listing("inbox");
        let card = cards.iter().find(|card| card["session"] == session).expect(title);
        card["id"].as_str().unwrap().to_owned()
    }
}

/// Shaped like a token. It is kept out of the fixtures, where a scanner would report it.
pub(super) fn secret() -> String {
    format!("ghp_{}", "a1".repeat(18))
}

/// The release's id for a memory candidate. It covers the repo's path, so no fixture can hold it.
pub(super) fn candidate_id(repo: &Path, candidate: &Value) -> String {
    let mut change = String::new();
    for (side, key) in [("Removed", "removed"), ("Added", "text")] {
        for line in candidate[key].as_str().unwrap().lines().filter(|line| !line.is_empty()) {
            change += &format!("{side} {line}\n");
        }
    }
    digest(&[repo.to_str().unwrap(), candidate["file"].as_str().unwrap(), &change])[..10].to_owned()
}

pub(super) fn world_before(model: Model) -> World {
    let mut world = World::with_model(model);
    world.set("GIT_AUTHOR_DATE", "2026-11-30T12:00:00Z");
    world.set("GIT_COMMITTER_DATE", "2026-11-30T12:00:00Z");
    world.set("TZ", "UTC");
    world.enter("").sh(&fixture("before.sh"));
    world
}

/// A fixture, with this world's values for its placeholders.
pub(super) fn filled(name: &str, world: &World) -> String {
    let mut text = fixture(name).replace("@ROOT@", world.root.to_str().unwrap());
    for folder in CARD_FOLDERS {
        text = text.replace(&format!("@INODE:{folder}@"), &world.inode(folder).to_string());
    }
    text.replace("@SECRET@", &secret())
}

pub(super) fn restored(turns: impl IntoIterator<Item = Turn>) -> World {
    let mut world = world_before(Model::scripted(turns));
    world.sh(&fixture("after.sh"));
    std::fs::create_dir_all(world.database().parent().unwrap()).unwrap();
    Connection::open(world.database()).unwrap().execute_batch(&filled("version4.sql", &world)).unwrap();
    let worktrees = "SELECT branch || ' ../home/.local/share/thumb/worktrees/' || id || '/scheduled' \
                     FROM occurrences WHERE branch NOT NULL";
    for worktree in world.query(worktrees) {
        world.sh(&format!("git -C scheduled worktree add -q --no-track -b {worktree}"));
    }
    world.set_clock(RECORDING_END);
    world
}
