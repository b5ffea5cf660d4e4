//! Asking the kernel which paths have been touched. Nothing waits on the descriptor, so it wakes nobody.

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

/// ext4, f2fs, btrfs, xfs, zfs, bcachefs, tmpfs and overlayfs. On any other, such as Android's shared storage or
/// a network's, a file can change without this kernel's seeing it.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xef53, 0xf2f5_2010, 0x9123_683e, 0x5846_5342, 0x2fc1_2fc1, 0xca45_1a4e, 0x0102_1994, 0x794c_7630];

/// A write through `mmap` shows only as the close of its file.
const WRITES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::DONT_FOLLOW);

/// How many watches one worktree may take. The user's other programs draw on the same allowance.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) in_all: usize,
    /// Up to this many, every file gets a watch of its own.
    pub(super) for_every_file: usize,
}

impl Allowance {
    /// `taken` is what this thumb's other worktrees have.
    pub(super) fn beside(taken: usize) -> Self {
        let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
        let (in_all, for_every_file) = match limit.ok().and_then(|limit| limit.trim().parse::<usize>().ok()) {
            // Android lets no app make a hard link, which is all that a file's own watch is for.
            Some(limit) if cfg!(target_os = "android") => (limit / 2, 0),
            Some(limit) => (limit / 2, limit / 4),
            None => (16_384, 0),
        };
        Self { in_all: in_all.saturating_sub(taken), for_every_file: for_every_file.saturating_sub(taken) }
    }
}

pub(super) struct Inotify {
    descriptor: OwnedFd,
    root: PathBuf,
    /// Each watch with each path that it has been given for. One that has moved reports its old path too,
    /// which costs a needless look and no more.
    watches: BTreeSet<(i32, Box<str>)>,
    most: usize,
}

impl Inotify {
    pub(super) fn new(root: &Path, most: usize) -> io::Result<Self> {
        let descriptor = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { descriptor, root: root.to_owned(), watches: BTreeSet::new(), most })
    }

    pub(super) fn len(&self) -> usize {
        self.watches.len()
    }

    pub(super) fn watch_folder(&mut self, folder: &str) -> io::Result<()> {
        let kind = rustix::fs::statfs(self.root.join(folder))?.f_type;
        if !LOCAL_FILE_SYSTEMS.contains(&(kind as u32)) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::ONLYDIR;
        self.watch(folder, WRITES | entries).map(drop)
    }

    /// A folder's watch misses a write through a hard link that lies elsewhere. Returns whether the file had no
    /// watch yet, under any name.
    pub(super) fn watch_file(&mut self, path: &str) -> io::Result<bool> {
        self.watch(path, WRITES | WatchFlags::MASK_ADD)
    }

    fn watch(&mut self, path: &str, events: WatchFlags) -> io::Result<bool> {
        if self.len() >= self.most {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let watch = inotify::add_watch(&self.descriptor, self.root.join(path), events)?;
        let is_new = paths_of(&self.watches, watch).next().is_none();
        self.watches.insert((watch, path.into()));
        Ok(is_new)
    }

    /// The paths that were touched since the last call. `None` if the kernel has lost track.
    pub(super) fn touched(&mut self) -> Option<BTreeSet<String>> {
        let mut buffer = [MaybeUninit::uninit(); 1 << 15];
        let mut events = inotify::Reader::new(&self.descriptor, &mut buffer);
        let mut touched = BTreeSet::new();
        // A busy writer must not keep this loop going.
        for _ in 0..1 << 16 {
            let event = match events.next() {
                Ok(event) => event,
                Err(error) => return (error == Errno::AGAIN).then_some(touched),
            };
            if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) {
                return None;
            }
            let paths = paths_of(&self.watches, event.wd());
            if event.events().contains(ReadFlags::IGNORED) {
                let ended: Vec<Box<str>> = paths.map(Box::from).collect();
                for path in ended {
                    touched.insert(path.to_string());
                    self.watches.remove(&(event.wd(), path));
                }
            } else if let Some(name) = event.file_name() {
                let name = name.to_str().ok()?;
                touched.extend(paths.map(|folder| joined(folder, name)));
            } else {
                touched.extend(paths.map(str::to_owned));
            }
        }
        None
    }
}

fn paths_of(watches: &BTreeSet<(i32, Box<str>)>, watch: i32) -> impl Iterator<Item = &str> {
    watches
        .range((watch, Box::default())..)
        .take_while(move |(own, _)| *own == watch)
        .map(|(_, path)| &**path)
}

/// The root's path is empty.
pub(super) fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
