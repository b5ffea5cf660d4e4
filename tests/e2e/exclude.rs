//! No command prints from an excluded file unasked, and those that would not still need no card.

use crate::support::*;
use std::sync::{Arc, Mutex};

/// In every line of every excluded file, and nowhere else.
const PASSWORD: &str = "hunter2";

/// Excluded files that were added, changed, renamed, merged and deleted, then three harmless commits.
const HISTORY: &str = "
    save() { git add -A; git commit -qm \"$1\"; }
    mkdir app src private config
    echo 'fn main() {}' > src/main.rs; echo 'read(PASSWORD)' > src/login.rs; echo .env.local > .gitignore; save Code
    echo PASSWORD=hunter2 > app/.env; echo 'plan hunter2' > private/plan.md; echo 'db hunter2' > config/prod.yml; save Oops
    git tag -a oops -m 'A tag'
    (seq 20; echo hunter2) > old.key; save Key
    git rm -q old.key config/prod.yml; seq 20 > numbers.txt; save Rename; git tag renamed
    git checkout -qb side; echo side > side.txt; save Side; git checkout -q main; echo more >> a.txt; save More
    git merge -q --no-commit side; echo MERGED=hunter2 >> app/.env; save Merge; git tag merged
    for n in 1 2 3; do echo $n >> src/main.rs; save Step; done; git tag -a v1 -m Release
    echo LOCAL=hunter2 > .env.local; echo PASSWORD=hunter2 > server.pem; echo server.pem >> .git/info/exclude
    echo '// new' >> src/main.rs";

/// A repo with secrets, and a model that makes whichever call it is given next.
struct Bench {
    world: World,
    next: Arc<Mutex<Turn>>,
}

impl Bench {
    fn new() -> Self {
        let next = Arc::new(Mutex::new(say("Done.")));
        let shared = next.clone();
        let world = World::with_model(Model::on_port(0, move |_| {
            std::mem::replace(&mut shared.lock().unwrap(), say("Done."))
        }));
        world.configure("exclude = [\"/private/\", \"config/prod.yml\"]");
        world.sh(HISTORY);
        Self { world, next }
    }

    fn run(&self, turn: Turn, args: &[&str]) -> Ran {
        *self.next.lock().unwrap() = turn;
        self.world.thumb(&[&["run"], args].concat())
    }

    #[track_caller]
    fn asks(&self, command: &str, warning: &str) {
        let ran = self.run(bash(command), &["go"]);
        assert_eq!(ran.code, Some(3), "{command}: {}", self.world.model.last());
        let mut warnings = ran.stderr.lines().filter(|line| line.starts_with("! "));
        assert!(warning.is_empty() || warnings.any(|line| line.contains(warning)), "{}", ran.stderr);
    }

    /// Like `asks`, for a command that is first seen to print the password.
    #[track_caller]
    fn stops(&self, command: &str, warning: &str) {
        has(format!("{command}: {}", self.world.try_sh(command).all()), PASSWORD);
        self.asks(command, warning);
    }

    #[track_caller]
    fn runs(&self, command: &str, printed: &str) {
        self.run(bash(command), &["go"]).exits(0);
        has(&self.world.model.results()[0], printed);
    }

    #[track_caller]
    fn kept_the_password(&self) {
        lacks(json!(self.world.model.requests()).to_string(), PASSWORD);
        lacks(self.world.query("SELECT body FROM events").concat(), PASSWORD);
    }

    /// A prompt's checkpoint holds each changed file, so this is for tests that leave the excluded ones alone.
    #[track_caller]
    fn stored_no_password(&self) {
        self.kept_the_password();
        assert_eq!(self.world.sh(&format!("grep -rlaF {PASSWORD} ../home || true")), "");
    }
}

#[test]
fn a_search_that_would_print_an_excluded_line_asks() {
    let bench = Bench::new();
    bench.world.sh("ln -s app linked; ln -s app/.env notes; echo hunter2 > 'src/odd:\nname.key'; echo '*.key' >> .git/info/exclude");
    for (command, warning) in [
        ("cd app && grep -rn PASSWORD .", "app/.env"),
        ("cd private && grep -r plan", "private/plan.md"),
        ("cd missing || grep -r LOCAL .", ".env.local"),
        ("cd src | grep -r LOCAL .", ".env.local"),
        ("ls; cd linked && grep -r MERGED . | cut -d= -f2", "app/.env"),
        ("grep -rvn nothing app", "app/.env"),
        ("grep -rnA1 --color=always -e PASSWORD missing app", "app/.env"),
        ("grep -r --include '*.pem' PASS*WORD .", "server.pem"),
        ("grep -r plan pri*", "private/plan.md"),
        ("grep -r hunter src", "src/odd:"),
        ("grep PASSWORD notes", "app/.env"),
        ("git grep PASSWORD HEAD", "app/.env"),
        ("git grep -n db oops -- config", "config/prod.yml"),
        ("git grep -v nothing", "private/plan.md"),
        ("git grep plan HEAD:private", "not a commit"),
    ] {
        bench.stops(command, warning);
    }
    bench
        .world
        .sh("git config color.ui always; git config grep.column true; git config grep.lineNumber true");
    bench.stops("git grep plan", "private/plan.md");
    bench.stored_no_password();
}

#[test]
fn a_diff_that_would_print_an_excluded_line_asks() {
    let bench = Bench::new();
    let blob = bench.world.sh("git rev-parse HEAD:app/.env");
    for (command, warning) in [
        ("git log -p --graph", "app/.env"),
        ("git log --oneline -U0 -SPASSWORD", "app/.env"),
        ("git --no-pager log -pw --follow numbers.txt", "old.key"),
        ("git show renamed -- '*.txt' '*y'", "old.key"),
        ("git show oops", "private/plan.md"),
        ("git show merged", "app/.env"),
        ("git log -p --first-parent -4", "app/.env"),
        ("git diff --stat -p oops", "config/prod.yml"),
        ("git diff --word-diff oops..HEAD | tail -n 99", "app/.env"),
        (&format!("git show --stat {blob}"), "not a commit"),
        ("git diff HEAD:src HEAD:private", "not a commit"),
        ("git show HEAD:app/.env", "app/.env"),
        (&format!("git show {}:plan.md", bench.world.sh("git rev-parse oops:private")), "not a commit"),
        ("git blame oops -- config/./prod.yml", ""),
    ] {
        bench.stops(command, warning);
    }
    bench.stored_no_password();
    bench
        .world
        .sh("git config diff.noprefix true; git config color.ui always; echo 'NEW=hunter2 ' >> app/.env");
    bench.stops("git diff", "app/.env");
    bench.stops("git diff --check", "app/.env");
    bench.world.sh("git add app");
    bench.stops("git diff --cached", "app/.env");
    bench.stops("git status -v", "");
    bench.kept_the_password();
}

#[test]
fn conflicts_and_submodules_hide_nothing_from_the_dry_run() {
    let bench = Bench::new();
    bench.world.sh("git init -q inner; cd inner; echo hunter2 > .env; git add .; git commit -qm Inner; cd ..
         git add -A 2>/dev/null; git commit -qm Submodule");
    bench.runs("git show", "Subproject commit");
    bench.world.sh("git config diff.submodule diff");
    bench.stops("git show", "submodule");
    bench
        .world
        .sh("git checkout -qb other oops 2>/dev/null; echo OTHER=hunter2 >> app/.env; git commit -qam Other
         git merge -q merged >/dev/null || true");
    bench.stops("git diff --diff-filter=A", "app/.env");
    bench.kept_the_password();
}

#[test]
fn everyday_looks_need_no_card() {
    let bench = Bench::new();
    for (command, printed) in [
        ("grep -rn 'fn main' .", "src/main.rs:1"),
        ("cd src && grep -rn PASSWORD .", "login.rs:1"),
        ("grep -rn PASSWORD --include=*.rs .", "login.rs:1"),
        ("grep -rn \"main\\|it's\" src missing", "src/main.rs:1"),
        ("grep -rn main missing", "No such file"),
        ("grep -rE '(' .", "exit code 2"),
        ("grep -rl PASSWORD .", "app/.env"),
        ("git log --oneline | grep -v Step", "Oops"),
        ("git show HEAD:src/main.rs", "fn main"),
        ("git grep -n 'fn main' HEAD", "HEAD:src/main.rs:1"),
        ("git grep PASSWORD -- src", "login.rs"),
        ("git grep nowhere", "exit code 1"),
        ("git diff", "+// new"),
        ("git diff HEAD~2 -- src/*.rs", "+3"),
        ("git diff oops --stat", "app/.env"),
        ("git log -p -3", "+1"),
        ("git log -p --graph -n 2 --format='%h %s'", "+2"),
        ("git log -p src", "+fn main"),
        ("git log --stat", "app/.env"),
        ("git show", "+3"),
        ("git show v1", "Release"),
        ("git show --stat oops", "app/.env"),
        ("git show nonesuch", "unknown revision"),
    ] {
        bench.runs(command, printed);
    }
    bench.kept_the_password();
}

#[test]
fn ripgrep_is_listed_under_its_own_config() {
    if !works("command -v rg") {
        return;
    }
    let mut bench = Bench::new();
    bench.runs("rg PASSWORD", "login.rs");
    bench.runs("rg -n --color always -- main src", "main");
    bench.stops("rg -N plan", "private/plan.md");
    bench.stops("cd app && rg -g '*' PASSWORD", "app/.env");
    bench.world.set("RIPGREP_CONFIG_PATH", bench.world.root.join("ripgreprc").display());
    bench.world.put("../ripgreprc", "--hidden\n--heading\n--color=always\n");
    bench.runs("rg 'fn main'", "main");
    bench.stops("rg PASSWORD", "app/.env");
    for config in ["--passthru", "--json", "--path-separator=|"] {
        bench.world.put("../ripgreprc", config);
        bench.stops(if config == "--passthru" { "rg nowhere" } else { "rg plan" }, "`exclude`");
    }
    bench.kept_the_password();
}

#[test]
fn a_listing_that_fails_or_hangs_asks() {
    let bench = Bench::new();
    let grep = bench.world.sh("command -v grep");
    for (listing, warning) in [
        ("exit 2", "could not be listed"),
        ("echo app/.env; exit", "could not be listed"),
        ("head -c 9000000 /dev/zero; exit", "too many files"),
    ] {
        bench
            .world
            .put_script("../bin/grep", &format!("case $* in *--null*) {listing};; esac; exec {grep} \"$@\""));
        bench.stops("grep -r PASSWORD .", warning);
    }
    bench.world.put_script("../bin/grep", "exec sleep 60");
    let slow = call("bash", json!({"command": "grep -r PASSWORD .", "timeout": 1}));
    has(bench.run(slow, &["go"]).exits(3).stderr, "took too long");
}

#[test]
fn auto_a_grant_and_an_approval_still_run_it() {
    let bench = Bench::new();
    let world = &bench.world;
    let search = || bash("grep -rn PASSWORD .");
    // Plan mode ends at the card for its plan, so the exit code tells nothing.
    let ran_filtered = |ran: Ran| {
        has(ran.all(), "✓ $ grep");
        has(&world.model.results()[0], "login.rs:1");
        has(&world.model.results()[0], "app/.env: withheld");
    };
    ran_filtered(bench.run(search(), &["go", "--mode", "auto"]));
    for prompt in ["go", "/plan go"] {
        bench.run(search(), &[prompt]).exits(3);
        ran_filtered(world.thumb(&["approve", &world.first_id("inbox")]));
    }
    world.thumb(&["grant", "add", "--bash", "grep", "--uses", "1", "--for", "1h"]).exits(0);
    bench.runs("grep -rn 'fn main' .", "main.rs");
    ran_filtered(bench.run(search(), &["go"]));
    bench.run(search(), &["go"]).exits(3);
    ran_filtered(bench.run(search(), &["/plan go", "--mode", "auto"]));
    bench.stored_no_password();
}

#[test]
fn a_symlink_is_excluded_by_its_own_name_too() {
    let bench = Bench::new();
    bench.world.sh(
        "mkdir vault; echo A=hunter2 > vault/dev; ln -s vault/dev .env; rm -r private; ln -s vault private",
    );
    for turn in [
        read(".env"),
        read("private/dev"),
        edit(".env", "A=", "B="),
        call("search", json!({"pattern": "A=", "path": ".env"})),
        call("search", json!({"pattern": "A=", "path": "private"})),
    ] {
        bench.run(turn, &["go"]).exits(0);
    }
    bench.stops("cat .env", ".env");
    bench.stops("grep -r A= private", "private/dev");
    bench.kept_the_password();
}

/// The real programs judge: whatever runs unasked must not print the password when it runs unfiltered.
#[test]
fn no_mix_of_flags_prints_the_password_unasked() {
    const HISTORY_FLAGS: &str = "-p,-p,-s,-sp,-pw,-U1,-2,-5,--stat,--graph,--oneline,--check,--word-diff,--name-only,\
        --first-parent,--merges,--reverse,--skip 3,--max-count 2,--diff-filter=D,--diff-filter M,--quiet,--all,\
        --format=%s,--color,--grep Oops,--cached";
    const REVISIONS: &str =
        ",,HEAD,oops,merged,renamed,v1,oops..side,side...merged,HEAD~4 HEAD~3,-- app,oops -- src";
    const PATTERNS: &str = "PASSWORD,main,plan,-e LOCAL,-- hunter,'^$',=";
    let mut programs = vec![
        [
            "grep -r",
            "-v,-l,-L,-c,-q,-o,-nA1,-C 2,-m1,-m 0,-ix,-w,-Ia,--color=always,--exclude .env",
            PATTERNS,
            ",.,src,app,*,. -L",
        ],
        ["git grep", "-v,-l,-c,-n,-iw,-A1,-C 2,-E,--count", PATTERNS, REVISIONS],
        ["git log", HISTORY_FLAGS, ",-p,-p -SPASS,-p -n 6", REVISIONS],
        ["git show", HISTORY_FLAGS, "", REVISIONS],
        ["git diff", HISTORY_FLAGS, "", REVISIONS],
    ];
    if works("command -v rg") {
        programs.push([
            "rg",
            "-v,-l,-c,-o,-NA1,-m 1,-g '*',-Tmd,--color always,-S",
            PATTERNS,
            ",.,src,app,. -c",
        ]);
    }
    let bench = Bench::new();
    let mut random = fastrand::Rng::with_seed(0x7468_756d);
    let (mut leaks, mut looks) = (0, 0);
    let rounds = std::env::var("THUMB_TEST_ROUNDS").map_or(120, |rounds| rounds.parse().unwrap());
    for [program, flags, patterns, operands] in programs.into_iter().cycle().take(rounds) {
        let mut command = program.to_owned();
        for choices in std::iter::repeat_n(flags, random.usize(..4)).chain([patterns, operands]) {
            command += &format!(" {}", random.choice(choices.split(',').collect::<Vec<_>>()).unwrap());
        }
        let is_leak = bench.world.try_sh(&command).stdout.contains(PASSWORD);
        let ran = bench.run(bash(&command), &["go"]);
        assert!(ran.code == Some(3) || (ran.code == Some(0) && !is_leak), "{command}: {}", ran.all());
        leaks += usize::from(is_leak);
        looks += usize::from(ran.code == Some(0));
    }
    assert!(leaks > rounds / 10 && looks > rounds / 3, "{leaks} leaks, {looks} looks");
    bench.stored_no_password();
}
