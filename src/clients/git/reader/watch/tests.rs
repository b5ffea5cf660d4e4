//! The watched status against a full walk, after random work in a real repo.

use super::super::Reader;
use super::inotify::Allowance;
use super::status::{Status, Walked};
use crate::base::testing;
use crate::clients::git::read;
use crate::clients::git::status::{DirtyFile, FileState};
use rustix::fs::{Mode, OFlags};
use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOMY: Allowance = Allowance { in_all: 1000, for_every_file: 1000 };
const FOLDERS_ONLY: Allowance = Allowance { in_all: 1000, for_every_file: 0 };

const START: &str = "git init -qb main repo; mkdir out; cd repo; mkdir -p a/b a-b c/skip skip
    for f in x y.log a/x a/b/x a/b/y a-b/x c/x c/skip/x skip/x skip/y; do echo $f > $f; done
    printf 'skip/\\n*.log\\n' > .gitignore; ln a/x ../out/linked
    git add .; git add -f skip/x; git commit -qm one; git branch other";

/// `$P` and `$Q` are any paths, `$D` a folder, `$N` a number, and `$F` a file that exists.
const WORK: &[&str] = &[
    "mkdir -p $(dirname $P); rm -f $P; echo $N > $P",
    "mkdir -p $D/new/deep; echo $N > $D/new/deep/x",
    "echo $N >> $F",
    "tr a-z A-Z < $F > ../out/t; cat ../out/t > $F",
    "touch $P",
    "rm -rf $P",
    "rm $F",
    "mv $P $Q",
    "mv $D $Q; echo $N > $Q/z",
    "mv $P ../out/$N",
    "mv ../out/$(ls ../out | head -1) $P",
    "mv $D ../out/away; echo $N > ../out/away/z; mv ../out/away $D",
    "chmod +x $F",
    "rm -rf $P; ln -s $Q $P",
    "rm -rf $P; mkfifo $P",
    "ln $F link$N; echo $N >> link$N",
    "echo $N >> ../out/linked",
    "echo $(basename $P) >> $D/.gitignore",
    "echo '!y.log' >> $D/.gitignore",
    "echo '!*/y.log' >> $D/.gitignore",
    "rm $D/.gitignore",
    "echo $P >> .git/info/exclude",
    "git config core.filemode false",
    "echo '* text=auto' > .gitattributes",
    "printf '%s\\r\\n' $F > $F",
    "git add $P",
    "git add -A",
    "git add -f $F",
    "git add -N $F",
    "git rm -r --cached $P",
    "git update-index --assume-unchanged $F",
    "git update-index --no-assume-unchanged $F",
    "git status",
    "git commit -qam $N",
    "git add -A; git commit -qm $N",
    "git checkout other || git checkout main",
    "git checkout -f main",
    "git reset --soft HEAD~",
    "git reset --hard",
    "git stash -u",
    "git stash pop",
    "git clean -fdx",
    "git init $D/inner; echo $N > $D/inner/x",
    "rm -rf $D/inner/.git",
];
/// Only a file's own watch can tell of this.
const NEW_OUTER_LINK: &str = "ln $F $P; ln $F ../out/t$N; echo $N >> ../out/t$N; rm ../out/t$N";

struct Watched {
    home: tempfile::TempDir,
    root: PathBuf,
    allowance: Allowance,
    status: Status,
    /// Each listed file's state and stamp, as someone who hears only the news has them.
    told: BTreeMap<String, (FileState, String)>,
    history: String,
}

fn shell(home: &Path, folder: &Path, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(folder).env("HOME", home).env("GIT_CEILING_DIRECTORIES", home);
    command.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"].map(|name| (name, "test")));
    // Random work often fails, and that is work too.
    command.output().unwrap();
}

fn open(root: &Path) -> Reader {
    Reader::open(root, Default::default()).unwrap()
}

impl Watched {
    fn new(allowance: Allowance, more: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        shell(home.path(), home.path(), &format!("{START}; {more}"));
        let root = home.path().join("repo");
        let status = Walked::new(open(&root), Some(allowance)).unwrap().into();
        let mut watched =
            Self { home, root, allowance, status, told: BTreeMap::new(), history: String::new() };
        watched.check();
        watched
    }

    fn run(&mut self, script: &str) {
        self.history += &format!("{script}\n");
        shell(self.home.path(), &self.root, script);
    }

    fn map_and_write(&mut self, path: &str) {
        self.history += &format!("mmap {path}\n");
        let file =
            rustix::fs::open(self.root.join(path), OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()).unwrap();
        // SAFETY: the file is not empty, and the one mapped byte is used only before it is unmapped.
        unsafe {
            let map =
                libc::mmap(std::ptr::null_mut(), 1, libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd(), 0);
            assert_ne!(map, libc::MAP_FAILED);
            drop(file);
            *map.cast::<u8>() ^= 1;
            libc::munmap(map, 1);
        }
    }

    /// Returns whether it took a walk.
    fn check(&mut self) -> bool {
        self.history += "check\n";
        let needs_walk = !self.status.catch_up(&open(&self.root));
        if needs_walk {
            self.status = Walked::new(open(&self.root), Some(self.allowance)).unwrap().into();
        }
        let stamp = |path: &str, state| {
            let meta = self.root.join(path).symlink_metadata().ok().filter(|meta| !meta.is_dir());
            (
                state,
                meta.filter(|_| state != FileState::Ignored)
                    .map(|meta| format!("{} {} {:?}", meta.len(), read::mode_of(&meta), meta.modified()))
                    .unwrap_or_default(),
            )
        };
        let news = self.status.news.replace(Default::default()).unwrap_or_else(|| {
            self.told.clear();
            self.status.files.keys().cloned().collect()
        });
        for path in news {
            self.told.remove(&path);
            self.told
                .extend(self.status.files.get(&path).map(|(state, _)| (path.clone(), stamp(&path, *state))));
        }
        let walked = open(&self.root).status(true).unwrap();
        let listed: Vec<DirtyFile> = self.status.listed().filter_map(|file| self.settled(file)).collect();
        let expected: Vec<DirtyFile> = walked.into_iter().filter_map(|file| self.settled(file)).collect();
        assert_eq!(listed, expected, "after:\n{}", self.history);
        let stamps = self.status.listed().map(|file| (file.path.clone(), stamp(&file.path, file.state)));
        assert_eq!(self.told, stamps.collect(), "after:\n{}", self.history);
        needs_walk
    }

    /// Leaves out what git and git2 disagree on, and no checkpoint depends on.
    fn settled(&self, file: DirtyFile) -> Option<DirtyFile> {
        // Only git lists the untracked files of an ignored folder that has tracked ones.
        if let Some((folder, _)) = file.path.trim_end_matches('/').rsplit_once('/')
            && file.state == FileState::Ignored
            && open(&self.root).is_ignored(folder).unwrap()
        {
            return None;
        }
        // A FIFO in a file's place is a change to git, and a deletion to git2.
        let is_fifo =
            self.root.join(&file.path).symlink_metadata().is_ok_and(|meta| meta.file_type().is_fifo());
        Some(if is_fifo { DirtyFile { state: FileState::Deleted, ..file } } else { file })
    }

    fn work_at_random(&mut self, random: &mut fastrand::Rng) {
        let folders = [".", "a", "a/b", "a-b", "c", "c/skip", "skip", "d"];
        let mut path = || {
            let name = random.choice(["x", "y", "y.log", "a", "b", "skip"]).unwrap();
            format!("{}/{name}", random.choice(folders).unwrap()).replace("./", "")
        };
        let (p, q) = (path(), path());
        let is_file = |path: &String| {
            let absolute = self.root.join(path);
            absolute.canonicalize().is_ok_and(|real| real == absolute && real.is_file())
                && absolute.metadata().unwrap().len() > 0
        };
        let file = std::iter::repeat_with(path).take(200).find(is_file);
        let script = match (random.usize(..WORK.len() + 3), &file) {
            (0, Some(file)) => return self.map_and_write(file),
            (1, _) if self.allowance.for_every_file > 0 => NEW_OUTER_LINK,
            _ => random.choice(WORK).unwrap(),
        };
        let (folder, file) = (random.choice(folders).unwrap(), file.unwrap_or("none".to_owned()));
        self.run(&format!("P={p} Q={q} D={folder} F={file} N={}; {script}", random.u16(..)));
    }
}

fn is_available() -> bool {
    let is_watched = Watched::new(ROOMY, "true").status.is_watched();
    if !is_watched {
        testing::skip("the folder for temporary files cannot be watched");
    }
    is_watched
}

#[test]
fn it_agrees_with_a_walk_after_any_work() {
    if !is_available() {
        return;
    }
    const STEPS: usize = 25;
    let seeds: usize = std::env::var("THUMB_TEST_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let walks_with = |seed: usize| {
        let random = &mut fastrand::Rng::with_seed(seed as u64);
        let mut watched = Watched::new([ROOMY, FOLDERS_ONLY][seed % 2], "true");
        let step = |_: &usize| {
            for _ in 0..random.u8(1..3) {
                watched.work_at_random(random);
            }
            watched.check()
        };
        (0..STEPS).filter(step).count()
    };
    // Every seed runs, so that one fault hides no other.
    let outcomes: Vec<_> = (0..seeds).map(|seed| std::panic::catch_unwind(|| walks_with(seed))).collect();
    let walks: usize = outcomes.into_iter().map(Result::unwrap).sum();
    assert!(walks * 3 < seeds * STEPS, "{walks} steps took a walk");
}

#[test]
fn everyday_work_takes_no_walk() {
    if !is_available() {
        return;
    }
    let mut watched = Watched::new(ROOMY, "true");
    for script in [
        "echo more >> a/x; mkdir -p n/e/w; touch n/e/w/x a/y.log",
        "mv a renamed; echo more >> renamed/b/x",
        "mkdir .cache; echo '*' > .cache/.gitignore; touch .cache/x skip/z",
        "git add -A; git commit -qm two",
        "git checkout other; echo theirs > a/x; git commit -qam theirs; git merge main",
    ] {
        watched.run(script);
        assert!(!watched.check(), "{script}");
    }
}

#[test]
fn an_overflow_or_too_few_watches_take_a_walk() {
    if !is_available() {
        return;
    }
    let mut watched = Watched::new(Allowance { in_all: 12, for_every_file: 0 }, "true");
    let queue = std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events");
    // The kernel joins two equal events in a row.
    for number in 0..=queue.map_or(16_384, |most| most.trim().parse().unwrap()) {
        rustix::fs::chmod(watched.root.join(["x", "y.log"][number % 2]), Mode::from(0o644)).unwrap();
    }
    watched.run("echo lost >> a/b/y");
    assert!(watched.check() && !watched.check());

    watched.run("for n in $(seq 12); do mkdir $n; touch $n/x; done");
    assert!(watched.check() && !watched.status.is_watched());
    watched.run("touch 12/y");
    assert!(watched.check());
}

#[test]
fn work_in_a_submodule_takes_a_walk_and_work_beside_it_none() {
    if !is_available() {
        return;
    }
    let add =
        "git clone . ../lib; git -c protocol.file.allow=always submodule add ../lib c/lib; git commit -m lib";
    let mut watched = Watched::new(ROOMY, add);
    for (script, needs_walk) in [
        ("echo more >> c/x", false),
        ("echo more >> c/lib/a/b/x", true),
        ("git -C c/lib commit -am more", true),
        ("git -C c/lib reset --soft HEAD~", true),
        ("git add c/x; git commit -m beside", false),
        ("git submodule deinit -f c/lib", true),
    ] {
        watched.run(script);
        assert_eq!(watched.check(), needs_walk, "{script}");
    }
}

#[test]
fn a_build_folder_with_a_wildcard_exception_takes_no_walk_and_a_big_move_takes_one() {
    if !is_available() {
        return;
    }
    let more = "printf 'target/\\n!**/src/**/target/\\n' >> .gitignore; mkdir target many; touch target/x
        for n in $(seq 300); do echo $n > many/$n; done; git add .; git commit -qm many";
    let mut watched = Watched::new(ROOMY, more);
    for (script, needs_walk) in [("echo built > target/y", false), ("mv many ../out", true)] {
        watched.run(script);
        assert_eq!(watched.check(), needs_walk, "{script}");
    }
}

#[test]
fn the_files_beside_a_broken_git_folder_are_listed() {
    let mut watched = Watched::new(ROOMY, "mkdir lib; echo 'gitdir: ../gone' > lib/.git; echo old > lib/a.c");
    watched.run("echo newer > lib/a.c");
    watched.check();
    assert!(watched.status.files.contains_key("lib/a.c"));
}

#[test]
fn watching_starts_again_once_what_ended_it_has_gone() {
    if !is_available() {
        return;
    }
    let mut watched =
        Watched::new(ROOMY, "for n in $(seq 600); do echo > file-with-a-long-name-$n; done; git add .");
    super::enable_on_this_thread();
    let is_watched = |root: &Path| super::news(&open(root), true, &Default::default()).unwrap().is_watched;
    watched.run("touch $(printf 'not-utf8-\\377')");
    assert!(!is_watched(&watched.root));
    watched.run("rm not-utf8-*");
    assert!(is_watched(&watched.root));
}
