//! A seeded mix of every operation that changes the worktree or a ref, each under a fault, beside a user who
//! edits, stages and commits. No line that the user wrote may be lost, and no commit of theirs reverted.

use crate::support::fault::{Injector, Kind};
use crate::support::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

const ROUNDS_PER_REPO: usize = 8;
const KINDS: [Kind; 4] = [Kind::Kill, Kind::Stop, Kind::Freeze, Kind::FullDisk];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operation {
    Edit,
    Overwrite,
    Undo,
    Redo,
    Revert,
    Commit,
    Amend,
    Pull,
    Push,
    Switch,
    Clone,
    Worktree,
}
use Operation::*;

/// A pull has the most ways to go wrong.
const OPERATIONS: [Operation; 15] = [
    Edit, Overwrite, Undo, Redo, Revert, Commit, Commit, Amend, Pull, Pull, Pull, Push, Switch, Clone,
    Worktree,
];

#[derive(Default)]
struct Tally {
    by_kind: BTreeMap<Kind, usize>,
    by_operation: BTreeMap<Operation, usize>,
    in_children: usize,
    /// Lines that were not in the worktree or a branch afterwards.
    one_undo_away: usize,
    in_the_stash: usize,
    /// How many steps an operation last took: in all, or in thumb's children.
    steps: BTreeMap<(Operation, bool), u32>,
}

struct Day {
    world: World,
    injector: Injector,
    random: fastrand::Rng,
    next_turn: Arc<Mutex<Option<Turn>>>,
    /// Each is written once, and is its own name.
    lines: Vec<String>,
    /// With the branch that the user committed it to.
    committed: Vec<(String, String)>,
    story: Vec<String>,
}

impl Day {
    fn new(seed: u64) -> Self {
        let next_turn = Arc::new(Mutex::new(None::<Turn>));
        let turns = next_turn.clone();
        let mut world = World::with_model(Model::on_port(0, move |_| {
            turns.lock().unwrap().take().unwrap_or(say("Done."))
        }));
        let mut random = fastrand::Rng::with_seed(seed);
        let (format, script) = random
            .choice(crate::repos::formats())
            .filter(|_| seed.is_multiple_of(3))
            .unwrap_or(("plain", "true".into()));
        world.sh(&script);
        let pull = if random.u8(..3) == 0 { "false" } else { "true" };
        world.sh(&format!(
            "git config pull.rebase {pull}; git config gc.auto 0; git config maintenance.auto false
             seq -f 'line %g' 9 | tee shared.txt mine.txt > notes.txt; git add .; git commit -qm Files
             git push -q ../hub/owner/name.git main; git update-ref refs/remotes/origin/main main
             git switch -qc other; for n in 1 2 3; do echo other > other$n.txt; done; echo other > a.txt
             git add .; git commit -qm Other; git switch -q main"
        ));
        world.configure("clone_dir = \"~/clones\"");
        let injector = Injector::install(&mut world);
        let story = vec![format!("seed {seed}, {format}, pull.rebase {pull}")];
        Self { world, injector, random, next_turn, lines: Vec::new(), committed: Vec::new(), story }
    }

    fn user_writes(&mut self, file: &str) -> String {
        let line = format!("user-{}-wrote", self.lines.len());
        self.world.sh(&format!("echo {line} >> {file}"));
        self.story.push(format!("the user adds {line} to {file}"));
        self.lines.push(line.clone());
        line
    }

    /// While git itself is in mid-checkout, no program can save an edit of a tracked file from it.
    fn user_works(&mut self, only_new_files: bool) {
        let choice = if only_new_files { 0 } else { self.random.u8(..6) };
        let new_file = format!("new-{}.txt", self.lines.len());
        let file = ["", "shared.txt", "mine.txt", "notes.txt", "notes.txt", ""][usize::from(choice)];
        // Nobody types on in a file that a cut-off checkout has plainly gutted, and then commits that.
        let is_gutted =
            format!("ls ../home/.local/share/thumb/checkout-* && git diff HEAD -- {file} | grep -q '^-[^-]'");
        let is_usable = !file.is_empty() && self.world.try_sh(&is_gutted).code != Some(0);
        let file = if is_usable { file } else { &new_file };
        let line = self.user_writes(file);
        let mut is_calm = "[ ! -e .git/rebase-merge ] && [ ! -e .git/MERGE_HEAD ]".to_owned();
        // To commit the other branch's copy of a file would be the user's own revert.
        if choice == 4 {
            is_calm += " && ! ls ../home/.local/share/thumb/checkout-*";
        }
        if choice == 3 {
            self.world.try_sh(&format!("{is_calm} && git add {file}"));
            self.story.push("and stages it".into());
        } else if choice > 3 {
            let commit = format!(
                "{is_calm} && git add {file} && git commit -qm {line} {file} && git branch --show-current"
            );
            let ran = self.world.try_sh(&commit);
            if ran.code == Some(0) {
                self.story.push("and commits it".into());
                self.committed.push((ran.stdout.trim().to_owned(), line));
            }
        }
    }

    fn run(&self, said: &str) -> Ran {
        self.world.thumb(&["run", said, "--mode", "auto"])
    }

    fn model_will(&self, turn: Turn) {
        *self.next_turn.lock().unwrap() = Some(turn);
    }

    fn agents_edit(&mut self) -> Turn {
        edit("shared.txt", "line 1\n", &format!("line 1\nagent {}\n", self.random.u32(..)))
    }

    /// Sets the scene for `operation`, and returns thumb's arguments.
    fn prepare(&mut self, operation: Operation) -> Vec<&'static str> {
        let said = |said| vec!["run", said, "--mode", "auto"];
        let n = self.random.u32(..);
        if matches!(operation, Undo | Redo | Revert | Commit | Amend) {
            let several = bash(&format!("for f in 1 2 3; do echo {n} > agent$f.txt; done"));
            let turn = self.agents_edit().and(several);
            self.model_will(turn);
            self.run("work");
        }
        match operation {
            Edit => {
                let turn = self.agents_edit();
                self.model_will(turn);
                said("work")
            }
            Overwrite => {
                self.user_writes("mine.txt");
                self.model_will(bash(&format!("echo {n} > mine.txt; echo {n} > agent1.txt")));
                said("work")
            }
            Undo => vec!["undo"],
            Redo => {
                self.world.thumb(&["undo"]);
                vec!["redo"]
            }
            Revert => vec![],
            Commit => said("commit: Work"),
            Amend => {
                self.run("commit: Work");
                self.world.put("agent1.txt", "amended\n");
                self.model_will(call(
                    "git",
                    json!({"action": "commit", "amend": true, "paths": ["agent1.txt"]}),
                ));
                said("work")
            }
            Pull => {
                self.world.teammate(&format!(
                    "for f in 1 2 3; do echo {n} > theirs$f.txt; done; echo {n} > {n}.txt"
                ));
                said("pull")
            }
            Push => said("push"),
            Switch => {
                self.run("commit: Before the switch");
                self.user_writes(&format!("new-{n}.txt"));
                said(if self.world.sh("git branch --show-current") == "main" {
                    "/branch other"
                } else {
                    "/branch main"
                })
            }
            Clone => vec!["owner/name"],
            Worktree => {
                self.world.at("2025-01-04T07:00").schedule("0 8 * * *", &["--zone", "UTC", "look"]);
                self.world.at("2025-01-04T08:01");
                vec!["schedule", "tick"]
            }
        }
    }

    /// Lets the user work while thumb or git is frozen, and returns once `is_over`.
    fn watch(&mut self, operation: Operation, kind: Kind, mut is_over: impl FnMut(&Self) -> bool) {
        let mut has_thawed = kind != Kind::Freeze;
        let has_ended = holds_soon(|| {
            if !has_thawed && self.injector.has_fired() {
                let is_checkout = matches!(operation, Pull | Switch) && self.injector.was_in_a_child();
                // What the user writes during a command counts as the command's, so undo would take it back.
                if operation != Overwrite {
                    self.user_works(is_checkout);
                }
                self.injector.lift();
                has_thawed = true;
            }
            is_over(self)
        });
        assert!(has_ended, "thumb hangs:\n{}", self.story.join("\n"));
    }

    fn perform(&mut self, operation: Operation, kind: Kind, at: u32, only_children: bool) {
        let args = self.prepare(operation);
        self.story
            .push(format!("{operation:?}, with {kind:?} at step {at} (only children: {only_children})"));
        if !matches!(operation, Revert | Clone) {
            self.injector.arm(kind, at, only_children);
            let mut child = self.world.spawn(&args);
            self.watch(operation, kind, |_| child.try_wait().unwrap().is_some());
            let ran = Ran::from(child.wait_with_output().unwrap());
            assert!(!ran.stderr.contains("panicked"), "{}", ran.all());
            self.story.push(format!("  exit {:?}: {:.600}", ran.code, ran.all()));
            return;
        }
        if operation == Clone {
            self.injector.arm(kind, at, only_children);
        }
        let mut ui = Screen::spawn(&self.world, &args, 45, 24);
        if operation == Revert {
            // An earlier fault may have left "revert" as the draft.
            ui.until("open", |ui| ui.takes_taps()).keys("\x15").say("diff").see("▶ 1/");
            self.injector.arm(kind, at, only_children);
            ui.keys("revert\r");
        }
        let pid = ui.pid().to_string();
        self.watch(operation, kind, |day| {
            let is_done = match operation {
                Clone => ui.text().contains('›'),
                _ => ui.text().contains("Reverted") || day.has_reverted(),
            };
            let is_stuck = day.injector.has_fired() && kind != Kind::Freeze && operation == Revert;
            is_done || is_stuck || !is_alive(&pid)
        });
        std::thread::sleep(std::time::Duration::from_millis(50));
    }

    fn has_reverted(&self) -> bool {
        let last = "SELECT change FROM edits WHERE revert AND seq = (SELECT max(seq) FROM edits)";
        !self.world.query(last).is_empty()
    }

    /// What a user would do next: start thumb again, and follow git's advice if something is still half done.
    fn recover(&mut self, operation: Operation) {
        self.next_turn.lock().unwrap().take();
        if operation == Worktree {
            self.world.at("2025-01-04T08:02").thumb(&["schedule", "tick"]);
            let id = self.world.thumb(&["schedule", "list", "--json"]).json()[0]["id"]
                .as_str()
                .unwrap()
                .to_owned();
            self.world.thumb(&["schedule", "remove", &id]);
            self.world.env.remove("SHIM_CLOCK");
            self.expect("git worktree list | wc -l", "1");
        }
        if operation == Clone {
            self.world.ui(&["owner/name"]).say("quit").exit_code();
            self.expect(
                "cd ../home/clones/owner; git -C name status -s; git -C name fsck --no-dangling; rm -rf ../*",
                "",
            );
        }
        let status = self.run("status");
        let recovered = self.world.thumb(&["recover"]);
        self.story.push(format!("  then: {:.600}{:.600}", status.all(), recovered.all()));
        assert_eq!(status.code, Some(0), "{}", self.story.join("\n"));
        self.expect("ls -d .git/rebase-merge .git/MERGE_HEAD .git/*.lock 2>/dev/null; true", "");
    }

    #[track_caller]
    fn expect(&self, script: &str, wanted: &str) {
        assert_eq!(self.world.try_sh(script).all().trim_end(), wanted, "{script}\n{}", self.story.join("\n"));
    }

    fn missing_lines(&self) -> Vec<String> {
        let present = self.world.sh("cat *.txt; git grep -h wrote main other || true");
        self.lines.iter().filter(|line| !present.contains(*line)).cloned().collect()
    }

    fn check(&mut self, tally: &mut Tally) {
        let missing = self.missing_lines();
        if !missing.is_empty() {
            let stashed = self.world.sh("git grep -h wrote $(git stash list --format=%H) HEAD || true");
            let (stashed, others): (Vec<_>, Vec<_>) =
                missing.into_iter().partition(|line| stashed.contains(line));
            self.lines.retain(|line| !stashed.contains(line));
            tally.in_the_stash += stashed.len();
            tally.one_undo_away += others.len();
            if !others.is_empty() {
                let mut undo = self.world.thumb(&["undo"]);
                if undo.code == Some(3) {
                    undo = self.world.thumb(&["approve", &self.world.first_id("inbox")]);
                }
                self.story.push(format!("undo: {}", undo.all()));
            }
            assert_eq!(self.missing_lines(), [""; 0], "lost:\n{}", self.story.join("\n"));
        }
        for (branch, line) in &self.committed {
            self.expect(&format!("git grep -c {line} {branch} | wc -l"), "1");
        }
        self.expect("git rev-list --all --objects --quiet", "");
        assert_eq!(self.world.query("PRAGMA quick_check"), ["ok"]);
    }

    /// The repo must still be fit for work.
    fn finish(&self) {
        self.world.put("last.txt", "last\n");
        for said in ["commit: Last", "/branch main", "pull", "push"] {
            let ran = self.run(said);
            assert_eq!(ran.code, Some(0), "{said}: {}\n{}", ran.all(), self.story.join("\n"));
        }
        self.expect("git status -s; git ls-files 2>/dev/null | grep thumb-", "");
    }
}

/// `THUMB_FAULTS` sets how many faults must really have happened, and `THUMB_FIRST_SEED` where to start.
#[test]
fn nothing_is_lost_in_a_day_of_faults() {
    let number =
        |name, default| std::env::var(name).map_or(default, |number: String| number.parse().unwrap());
    let wanted = number("THUMB_FAULTS", 16);
    let mut tally = Tally::default();
    for seed in number("THUMB_FIRST_SEED", 0).. {
        let mut day = Day::new(seed as u64);
        for _ in 0..ROUNDS_PER_REPO {
            day.user_works(false);
            let (operation, kind) =
                (day.random.choice(OPERATIONS).unwrap(), day.random.choice(KINDS).unwrap());
            let only_children =
                day.random.bool() && !matches!(operation, Edit | Overwrite | Undo | Redo | Revert);
            let steps =
                tally.steps.entry((operation, only_children)).or_insert(if only_children { 30 } else { 150 });
            let at = 1 + (day.random.f64() * f64::from(*steps)) as u32;
            day.perform(operation, kind, at, only_children);
            day.injector.lift();
            if !day.injector.has_fired() || kind == Kind::Freeze {
                *steps = day.injector.steps().max(*steps * 3 / 4);
            }
            if day.injector.has_fired() {
                *tally.by_kind.entry(kind).or_default() += 1;
                *tally.by_operation.entry(operation).or_default() += 1;
                tally.in_children += usize::from(day.injector.was_in_a_child());
            }
            if day.random.u8(..3) == 0 {
                day.user_works(operation == Overwrite);
            }
            day.recover(operation);
            day.check(&mut tally);
        }
        day.finish();
        if tally.by_kind.values().sum::<usize>() >= wanted {
            break;
        }
    }
    let Tally { by_kind, by_operation, in_children, one_undo_away, in_the_stash, .. } = tally;
    println!("{by_kind:?}\n{by_operation:?}\n{in_children} in git or a command");
    println!("lines one undo away: {one_undo_away}; in the stash: {in_the_stash}");
}
