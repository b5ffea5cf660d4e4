//! Which of a snapshot's files it has room to keep.

use crate::clients::git::walk;
use crate::types::content::{MAX_FILE_BYTES, Version};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Past any of these, a file's changes are noticed but cannot be undone.
const MAX_KEPT_FILES: usize = 5_000;
pub(crate) const MAX_KEPT_BYTES: u64 = 64 << 20;
const MAX_REBUILDABLE_BYTES: u64 = 4 << 20;

/// What cannot be made again gets the room first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Tracked,
    Untracked,
    Build,
    Dependency,
}

impl Rank {
    pub(super) fn of_untracked(path: &str) -> Self {
        if walk::is_dependency(path) {
            Self::Dependency
        } else if walk::is_rebuildable(path) {
            Self::Build
        } else {
            Self::Untracked
        }
    }

    fn is_rebuildable(self) -> bool {
        self >= Self::Build
    }
}

/// A file's place in the queue for room.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    rank: Rank,
    /// Only in a build folder, where the small files are the likeliest to be someone's source.
    size: u64,
    pub(super) path: Arc<str>,
}

impl Place {
    pub(super) fn new(rank: Rank, size: u64, path: &str) -> Self {
        Self { rank, size: if rank.is_rebuildable() { size } else { 0 }, path: path.into() }
    }
}

pub(super) struct ListedFile {
    /// Its stamp and its mode.
    pub(super) unread: Version,
    pub(super) size: u64,
    pub(super) ctime: i64,
    pub(super) is_kept: bool,
}

/// How many files are not kept, by their names. A folder of builds or dependencies stands for all in it.
#[derive(Default)]
struct LeftOut(BTreeMap<(Rank, String), usize>);

impl LeftOut {
    fn key(place: &Place) -> (Rank, String) {
        (place.rank, walk::rebuildable_folder(&place.path).unwrap_or(&place.path).to_owned())
    }

    fn add(&mut self, place: &Place) {
        *self.0.entry(Self::key(place)).or_default() += 1;
    }

    fn remove(&mut self, place: &Place) {
        let key = Self::key(place);
        if let Some(count @ 2..) = self.0.remove(&key) {
            self.0.insert(key, count - 1);
        }
    }
}

/// A change does not cost more for the dependencies that have no room, however many they are.
#[derive(Default)]
pub(super) struct Room {
    /// The most precious first.
    files: BTreeMap<Place, ListedFile>,
    left_out: LeftOut,
    /// No file after it is kept.
    last_kept: Option<Place>,
    is_shared_out: bool,
}

impl Room {
    pub(super) fn files(&self) -> &BTreeMap<Place, ListedFile> {
        &self.files
    }

    /// The files and folders that are not kept, the most precious first.
    pub(super) fn left_out(&self) -> impl Iterator<Item = &str> {
        self.left_out.0.keys().map(|(_, name)| name.as_str())
    }

    /// It is not kept until the room is next shared out.
    pub(super) fn add(&mut self, place: Place, unread: Version, size: u64, ctime: i64) {
        self.left_out.add(&place);
        self.files.insert(place, ListedFile { unread, size, ctime, is_kept: false });
        self.is_shared_out = false;
    }

    pub(super) fn remove(&mut self, place: &Place) {
        if self.files.remove(place).is_some_and(|file| !file.is_kept) {
            self.left_out.remove(place);
        }
        self.is_shared_out = false;
    }

    /// Returns the files that have gained or lost their room.
    pub(super) fn share_out(&mut self, is_excluded: impl Fn(&str) -> bool) -> Vec<Place> {
        let mut changed = Vec::new();
        if std::mem::replace(&mut self.is_shared_out, true) {
            return changed;
        }
        let mut files_left = MAX_KEPT_FILES;
        let mut bytes_left = MAX_KEPT_BYTES;
        let mut last_kept = None;
        for (place, file) in &mut self.files {
            if place.rank.is_rebuildable() {
                bytes_left = bytes_left.min(MAX_REBUILDABLE_BYTES);
            }
            let fits = files_left > 0 && file.size <= bytes_left.min(MAX_FILE_BYTES);
            // Dependencies come last, and by their size.
            let is_full = files_left == 0 || (place.rank == Rank::Dependency && !fits);
            if is_full && Some(place) > self.last_kept.as_ref() {
                break;
            }
            let is_kept = fits && (file.is_kept || !is_excluded(&place.path));
            if is_kept != file.is_kept {
                file.is_kept = is_kept;
                if is_kept {
                    self.left_out.remove(place)
                } else {
                    self.left_out.add(place)
                }
                changed.push(place.clone());
            }
            if is_kept {
                files_left -= 1;
                bytes_left -= file.size;
                last_kept = Some(place);
            }
        }
        self.last_kept = last_kept.cloned();
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn kept(room: &Room) -> Vec<&Place> {
        room.files.iter().filter(|(_, file)| file.is_kept).map(|(place, _)| place).collect()
    }

    fn add(room: &mut Room, path: &str, size: u64) -> Place {
        let place = Place::new(Rank::of_untracked(path), size, path);
        room.add(place.clone(), Version { id: String::new(), mode: 0 }, size, 0);
        place
    }

    #[test]
    fn a_new_source_file_takes_the_room_of_the_largest_dependency() {
        let mut room = Room::default();
        let places: Vec<Place> = (0..MAX_KEPT_FILES as u64)
            .map(|number| add(&mut room, &format!("node_modules/{number}.js"), number / 10))
            .collect();
        assert_eq!(room.share_out(|_| false), places);
        assert_eq!(room.left_out().count(), 0);
        let source = add(&mut room, "a.rs", 1);
        assert_eq!(room.share_out(|_| false), [source.clone(), places[MAX_KEPT_FILES - 1].clone()]);
        assert_eq!(room.left_out().collect::<Vec<_>>(), ["node_modules/"]);
        room.remove(&source);
        assert_eq!(room.share_out(|_| false), places[MAX_KEPT_FILES - 1..]);
        assert_eq!(room.left_out().count(), 0);
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(64))]

        #[test]
        fn room_that_is_shared_out_change_by_change_goes_to_the_same_files(
            changes in prop::collection::vec(("(|dist/|node_modules/)[a-f]", prop::option::of(0..24_u32)), 40),
        ) {
            let is_excluded = |path: &str| path.ends_with('f');
            let mut room = Room::default();
            let mut present: BTreeMap<String, (Place, u64)> = BTreeMap::new();
            for (path, size) in changes {
                present.remove(&path).inspect(|(place, _)| room.remove(place));
                if let Some(size) = size.map(|bits| 1 << bits.max(19)) {
                    present.insert(path.clone(), (add(&mut room, &path, size), size));
                }
                room.share_out(is_excluded);

                let mut fresh = Room::default();
                present.iter().for_each(|(path, (_, size))| _ = add(&mut fresh, path, *size));
                fresh.share_out(is_excluded);
                prop_assert_eq!(kept(&room), kept(&fresh));
                prop_assert_eq!(&room.left_out.0, &fresh.left_out.0);
                prop_assert_eq!(room.left_out.0.values().sum::<usize>(), present.len() - kept(&room).len());
            }
        }
    }
}
