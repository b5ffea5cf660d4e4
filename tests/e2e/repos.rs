//! The repos that people have: each storage format, filters, submodules, and remotes that are addresses.

use crate::support::*;

const HUB: &str = "file://$(realpath ../hub/owner/name.git)";
const HAS_REFTABLE: &str = "git init -h 2>&1 | grep -q ref-format";

/// Scripts that give the world's repo another way of storing the same commits.
pub(crate) fn formats() -> Vec<(&'static str, String)> {
    let anew = |flags: &str| {
        format!(
            "git fast-export main > ../history; url=$(git remote get-url origin); rm -rf .git ../hub/owner/name.git
             git init -q {flags}; git fast-import --quiet < ../history; git reset -q --hard
             git clone -q --bare . ../hub/owner/name.git; git remote add origin ../hub/owner/name.git; git fetch -q
             git branch -qu origin/main; git remote set-url origin $url"
        )
    };
    let mut formats = vec![
        ("plain", "true".to_owned()),
        ("SHA-256", anew("--object-format=sha256")),
        ("split index", "git update-index --split-index".to_owned()),
        (
            "sparse index",
            "mkdir far; echo x > far/x; git add far; git commit -qm Far; git push -q ../hub/owner/name.git main
             git update-ref refs/remotes/origin/main main; git sparse-checkout set --sparse-index docs lib".to_owned(),
        ),
        (
            "partial clone",
            format!(
                "echo second >> a.txt; git commit -qam Second; git push -q ../hub/owner/name.git main
                 git -C ../hub/owner/name.git config uploadpack.allowFilter true
                 rm -rf .git *; git clone -q --filter=blob:none {HUB} ."
            ),
        ),
    ];
    if works(HAS_REFTABLE) {
        formats.push(("reftable", anew("--ref-format=reftable")));
    }
    formats
}

fn say_to(world: &World, said: &str) -> String {
    world.thumb(&["run", said, "--mode", "auto"]).exits(0).stdout
}

#[test]
fn the_main_job_works_in_every_format() {
    for (name, script) in formats() {
        let world = World::new([
            edit("app.rs", "first", "new"),
            bash("echo by command > README.md; echo x > made.txt"),
            git("diff"),
            call("git", json!({"action": "show", "ref": "HEAD~1"})),
        ]);
        world.sh(&script);
        let results = world.auto();
        has(&results[2], "-first app.rs\n+new app.rs");
        has(&results[2], "-first README.md\n+by command");
        has(&results[3], "+first ");
        world.thumb(&["undo"]).exits(0);
        assert_eq!(world.sh("git status -s"), "", "{name}");
        world.thumb(&["redo"]).exits(0);
        say_to(&world, "commit: Ours");
        world.teammate("echo theirs > t.txt");
        world.sh("echo draft >> a.txt");
        has(say_to(&world, "pull"), "Pulled 1 commit");
        has(say_to(&world, "status"), "1 commit to push");
        for said in ["push", "/branch work", "/branch main"] {
            say_to(&world, said);
        }
        assert_eq!(world.remote("log -2 --format=%s main"), "Ours\nTheirs", "{name}");
        assert_eq!(world.remote("show main:app.rs main:README.md"), "new app.rs\nby command", "{name}");
        assert_eq!(world.sh("git status -sb"), "## main...origin/main\n M a.txt", "{name}");
    }
}

#[test]
fn a_conflict_is_resolved_in_every_format() {
    for (name, script) in formats() {
        let world = World::new([]);
        world.sh(&script);
        world.teammate("echo theirs > app.rs");
        world.sh("echo ours > app.rs; git commit -qam Ours");
        has(world.thumb(&["run", "pull"]).exits(1).all(), "conflicts in app.rs");
        has(say_to(&world, "status"), "conflict: app.rs");
        world.put("app.rs", "both\n");
        say_to(&world, "commit: Both");
        assert_eq!(
            world.sh("git status -sb; git show HEAD:app.rs"),
            "## main...origin/main [ahead 1]\nboth",
            "{name}"
        );
    }
}

const LFS: &str = "git lfs install --local; git lfs track '*.dat'";
const GIT_CRYPT: &str = "git-crypt init; echo '*.dat filter=git-crypt diff=git-crypt' > .gitattributes";

fn filters() -> impl Iterator<Item = &'static str> {
    [("git lfs version", LFS), ("git-crypt --version", GIT_CRYPT)]
        .into_iter()
        .filter_map(|(program, script)| works(program).then_some(script))
}

#[test]
fn a_filtered_file_shows_its_line_and_is_stored_through_its_filter() {
    for filter in filters() {
        let world = World::new([
            git("status"),
            bash("sed -i s/two/2/ list.dat"),
            git("diff"),
            say("Done."),
            edit("list.dat", "three", "3"),
            git("commit"),
            git("show"),
        ]);
        world.sh(&format!(
            "git remote set-url origin {HUB}; {filter}; printf 'one\\ntwo\\nthree\\n' > list.dat
             git add .; git commit -qm List; touch list.dat"
        ));
        let results = world.auto();
        has(&results[0], "Clean");
        has(&results[2], " one\n-two\n+2\n three");
        world.thumb(&["undo"]).exits(0);
        assert_eq!(world.sh("cat list.dat; git status -s"), "one\ntwo\nthree", "{filter}");
        has(world.auto().last().unwrap(), " two\n-three\n+3");
        say_to(&world, "push");
        lacks(world.remote("cat-file blob main:list.dat"), "two");
        assert_eq!(world.sh("git cat-file --filters HEAD:list.dat; git status -s"), "one\ntwo\n3");
    }
}

#[test]
fn a_secret_is_stopped_in_lfs_but_not_once_it_is_encrypted() {
    let token = format!("ghp_{}", "a1".repeat(18));
    for filter in filters() {
        let world = World::new([]);
        world.sh(&format!(
            "git remote set-url origin {HUB}; {filter}; (yes filler | head -c 9000000; echo; echo {token}) > big.dat
             echo {token} > small.dat"
        ));
        if filter == GIT_CRYPT {
            world.sh("rm big.dat");
            say_to(&world, "commit: Keys");
            say_to(&world, "push");
            continue;
        }
        for said in ["commit: Keys", "push"] {
            let card = world.thumb(&["run", said, "--mode", "auto"]).exits(3).stderr;
            has(&card, "Secret: big.dat:");
            has(&card, "Secret: small.dat:1");
            world.sh("git add .; git commit -qm Keys --allow-empty");
        }
    }
}

const SUBMODULE: &str =
    "git init -q ../lib; (cd ../lib; printf 'one\\ntwo\\n' > lib.rs; git add .; git commit -qm Lib)
    git -c protocol.file.allow=always submodule -q add $(realpath ../lib) lib; git commit -qm 'Add lib'";

#[test]
fn an_edit_in_a_submodule_is_shown_undone_and_committed_inside_first() {
    for (name, script) in formats().into_iter().filter(|(name, _)| ["plain", "reftable"].contains(name)) {
        let world = World::new([
            bash("sed -i s/one/1/ lib/lib.rs"),
            git("diff"),
            say("Done."),
            edit("lib/lib.rs", "two", "2"),
            edit("app.rs", "first", "new"),
            git("commit"),
        ]);
        world.sh(&script);
        world.sh(&format!("{SUBMODULE}; git -C lib switch -q --detach; echo mine > lib/mine.txt"));
        has(&world.auto()[1], "lib/lib.rs\n@@ -1,2 +1,2 @@\n-one\n+1\n");
        world.thumb(&["undo"]).exits(0);
        assert_eq!(world.sh("git -C lib status -s"), "?? mine.txt", "{name}");

        let card = world.thumb(&["run", "go"]).exits(3).stderr;
        ["+2", "Commits in lib first, on no branch", "Left out: lib/mine.txt"]
            .into_iter()
            .for_each(|wanted| has(&card, wanted));
        world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
        assert_eq!(world.sh("git -C lib show --format=%s --name-only"), "Agent's commit\n\nlib.rs");
        assert_eq!(world.sh("git show --format= --name-only"), "app.rs\nlib");
        assert_eq!(world.sh("git rev-parse HEAD:lib"), world.sh("git -C lib rev-parse HEAD"));
        assert_eq!(world.sh("git -C lib status -s"), "?? mine.txt");
        world.sh("git config push.recurseSubmodules on-demand");
        has(world.thumb(&["run", "push"]).exits(1).all(), "Nothing was pushed");
        world.sh("git config push.recurseSubmodules no");
        has(world.thumb(&["run", "push", "--mode", "auto"]).exits(3).stderr, "lib has unpushed commits");
    }
}

#[test]
fn a_teammates_new_submodule_commit_is_followed_or_named_and_never_reverted() {
    for recurses in [false, true] {
        let world = World::new([]);
        world.sh(&format!(
            "git config --global protocol.file.allow always; {SUBMODULE}; git config submodule.recurse {recurses}
             git push -q ../hub/owner/name.git main; git -C ../lib commit -q --allow-empty -m Newer"
        ));
        world.teammate("git submodule -q update --init --remote");
        has(
            say_to(&world, "pull"),
            if recurses { "Updated the submodule lib" } else { "`git submodule update`" },
        );
        world.put("b.txt", "b\n");
        say_to(&world, "commit: Mine");
        assert_eq!(world.sh("git rev-parse HEAD:lib"), world.sh("git -C ../lib rev-parse HEAD"));
        assert_eq!(world.sh("git status -s"), if recurses { "" } else { " M lib" });
    }
}

#[test]
fn a_submodule_that_the_agent_adds_is_committed_whole_and_its_removal_is_warned_of() {
    let add = bash("git -c protocol.file.allow=always submodule -q add $(realpath ../lib) two");
    let world = World::new([add, git("commit"), say("Added."), bash("rm -rf two")]);
    world.sh(SUBMODULE);
    world.auto();
    assert_eq!(world.sh("git show --format= --name-only; git status -s"), ".gitmodules\ntwo");
    has(world.thumb(&["run", "go"]).exits(3).stderr, "No undo for two.");
}

#[test]
fn plain_text_is_stopped_where_git_crypt_is_locked() {
    let world = World::new([]);
    world.sh("echo '*.dat filter=git-crypt' > .gitattributes; echo hunter2 > n.dat");
    for said in ["commit: Keys", "push"] {
        has(world.thumb(&["run", said, "--mode", "auto"]).exits(3).stderr, "n.dat is meant to be encrypted");
        world.sh("git add .; git commit -qm Keys --allow-empty");
    }
}

#[test]
fn a_commit_in_a_repo_that_only_lies_in_the_folder_is_refused_by_name() {
    for outer in ["rm -rf .git", "true"] {
        let world = World::new([write("one/a.txt", "a\n"), git("commit")]);
        world.sh(&format!("{outer}; git init -q one; git init -q two"));
        let had_git = world.exists(".git");
        has(&world.auto()[1], "one is a git repo of its own");
        assert_eq!(world.exists(".git"), had_git);
    }
}

#[test]
fn a_branch_whose_remote_is_an_address_pulls_and_pushes() {
    let world = World::new([]);
    world.teammate("git switch -qc fix; echo theirs > t.txt");
    let url = format!("{}/owner/name.git", world.hub.url);
    world.sh(&format!(
        "git fetch -q ../hub/owner/name.git fix:their-fix; git switch -q their-fix
         git config branch.their-fix.remote {url}; git config branch.their-fix.pushRemote {url}
         git config branch.their-fix.merge refs/heads/fix"
    ));
    world.teammate("git switch -q fix; echo more > t.txt");
    has(say_to(&world, "pull"), "Pulled 1 commit");
    world.put("mine.txt", "mine\n");
    say_to(&world, "commit: Mine");
    has(say_to(&world, "push"), "Pushed 1 commit to fix at http");
    lacks(say_to(&world, "status"), "to push");
    assert_eq!(world.remote("log -1 --format=%s fix"), "Mine");
    assert_eq!(world.remote("for-each-ref --format='%(refname:short)'"), "fix\nmain");
}

#[test]
fn what_is_ignored_is_what_git_ignores() {
    for by_count in [false, true] {
        let mut world = World::new([]);
        world.sh("echo '*.tmp' > .gitignore; mkdir d; echo '!keep.tmp' > d/.gitignore; git add .; git commit -qm Rules");
        world.put("../ignore", "creds.txt\n");
        let ignore = world.root.join("ignore").display().to_string();
        if by_count {
            world.set("GIT_CONFIG_COUNT", 1);
            world.set("GIT_CONFIG_KEY_0", "core.excludesFile");
            world.set("GIT_CONFIG_VALUE_0", ignore);
        } else {
            world.sh(&format!("cp ~/.gitconfig ../other; git config -f ../other core.excludesFile {ignore}"));
            world.set("GIT_CONFIG_GLOBAL", world.root.join("other").display().to_string());
        }
        world.sh("touch creds.txt d/other.tmp");
        has(say_to(&world, "status"), "Clean");
        world.sh("touch d/keep.tmp");
        say_to(&world, "commit: Keep");
        assert_eq!(world.sh("git show --format= --name-only"), "d/keep.tmp");
    }
}

#[test]
fn git_settings_that_depend_on_the_remote_count() {
    let world = World::new([]);
    world.sh(
        "echo new.txt > ../ignore; git config -f ../work core.excludesFile $PWD/../ignore; touch new.txt",
    );
    world.sh("git config -f ../work core.hooksPath $PWD/../hooks; git config remote.work.url /work/repo");
    world.put_script("../hooks/pre-commit", "echo more >> app.rs; git add app.rs");
    has(say_to(&world, "status"), "new.txt");
    world.sh("git config --global 'includeIf.hasconfig:remote.*.url:/work/**.path' $PWD/../work");
    has(say_to(&world, "status"), "Clean");
    world.put("a.txt", "new\n");
    has(say_to(&world, "commit: Ours"), "hook changed");
    assert_eq!(world.sh("git status -s"), "");
}

#[test]
fn git_settings_for_a_folder_count_through_a_symlink() {
    for variable in ["HOME", "PWD"] {
        let mut world = World::new([]);
        world.sh(
            "echo new.txt > ../ignore; touch new.txt; git config -f ../work core.excludesFile $PWD/../ignore",
        );
        let link = world.root.join("link");
        if variable == "HOME" {
            world.sh(
                "ln -s $PWD/.. ../link; git config -f ../.gitconfig 'includeIf.gitdir:~/.path' $PWD/../work",
            );
        } else {
            world.sh("ln -s $PWD ../link; git config --global 'includeIf.gitdir:link/.path' $PWD/../work");
        }
        has(say_to(&world, "status"), "new.txt");
        world.set(variable, link.display());
        has(say_to(&world, "status"), "Clean");
    }
}

#[test]
fn termuxs_system_git_settings_count() {
    let mut world = World::new([]);
    world.sh("echo new.txt > ../ignore; touch new.txt; mkdir -p ../usr/etc");
    world.sh("git config -f ../usr/etc/gitconfig core.excludesFile $PWD/../ignore");
    world.set("GIT_CONFIG_NOSYSTEM", 0);
    has(say_to(&world, "status"), "new.txt");
    world.set("PREFIX", world.root.join("usr").display());
    has(say_to(&world, "status"), "Clean");
}

#[test]
fn the_systems_git_settings_count_unless_they_are_switched_off() {
    let mut world = World::new([]);
    world.sh(
        "echo new.txt > ../ignore; git config -f ../system core.excludesFile $PWD/../ignore; touch new.txt",
    );
    world.set("GIT_CONFIG_SYSTEM", world.root.join("system").display().to_string());
    has(say_to(&world, "status"), "new.txt");
    world.set("GIT_CONFIG_NOSYSTEM", 0);
    has(say_to(&world, "status"), "Clean");
}

#[test]
fn a_damaged_repo_is_never_read_as_the_one_around_it() {
    let world = World::new([]);
    world.sh("git init -q inner; echo junk > inner/.git/HEAD");
    has(world.thumb(&["run", "status", "-C", "inner"]).exits(1).all(), "not a git repository");
}

/// One random change to the worktree or the index.
fn scramble(random: &mut fastrand::Rng, files: &[&str]) -> String {
    let file = random.choice(files).unwrap();
    let (folder, name) = file.rsplit_once('/').unwrap_or((".", file));
    let n = random.u16(..);
    let step = match random.u8(..12) {
        0..3 => format!("[ -L '{name}' ] || sed -i '2s/^/edit{n} /' '{name}'"),
        3 => format!("rm '{name}'"),
        4 => format!("chmod +x '{name}'"),
        5 => format!("git mv '{name}' 'moved {name}'"),
        6 => format!("printf 'new{n}\\n' > new{n}.txt"),
        7 => format!("printf 'new{n}\\n' > new{n}.txt; git add -N new{n}.txt"),
        8 => format!("git add -A '{name}'"),
        9 => format!("[ -e '{name}' ] && touch '{name}'"),
        10 => format!("ln -sfn target{n} link{n}"),
        _ => format!("mkdir -p build; echo {n} > build/out.log"),
    };
    format!("(cd {folder}; {step}) 2>/dev/null || true")
}

/// The lines that a diff adds and removes, sorted.
fn changed_lines(diff: &str) -> Vec<&str> {
    let is_change =
        |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
    let mut lines: Vec<&str> = diff.lines().filter(is_change).map(str::trim_end).collect();
    lines.sort_unstable();
    lines
}

/// `THUMB_GENERATED_REPOS` sets how many.
#[test]
fn status_and_diff_agree_with_git_in_generated_repos() {
    let formats = formats();
    let count: usize = std::env::var("THUMB_GENERATED_REPOS").map_or(18, |count| count.parse().unwrap());
    let mut with_changes = 0;
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let (format, script) = &formats[seed % formats.len()];
        let world = World::new([git("status"), git("diff")]);
        world.sh(script);
        let mut files = vec!["plain.txt", "docs/with space.md", "docs/naïve.md", "coded.rot"];
        let mut setup = vec![
            "mkdir -p docs; echo '*.log' > .gitignore".to_owned(),
            "for f in plain.txt 'docs/with space.md' docs/naïve.md coded.rot; do seq -f \"$f %g\" 9 > \"$f\"; done".into(),
        ];
        if random.bool() {
            setup.push(
                "echo '*.rot filter=rot diff=rot' > .gitattributes; git config diff.rot.textconv \"tr -d '\\r' <\"
                 for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done"
                    .into(),
            );
        }
        setup.push("git add .; git commit -qm Files".into());
        if random.u8(..3) == 0 {
            setup.push("git config core.autocrlf true; rm plain.txt; git checkout -q plain.txt".into());
        }
        if random.u8(..4) == 0 {
            setup.push("git config core.fileMode false".into());
        }
        if random.bool() && *format != "SHA-256" {
            setup.push(SUBMODULE.into());
            files.push("lib/lib.rs");
        }
        if random.u8(..3) == 0 {
            setup.push(
                "git switch -qc side; echo side > a.txt; echo side > side.txt; git add .; git commit -qm Side; git switch -q main
                 echo main > a.txt; git commit -qam Main; git merge side || true".into(),
            );
        }
        setup.extend((0..random.u8(2..8)).map(|_| scramble(&mut random, &files)));
        let setup = setup.join("\n");
        world.sh(&setup);

        let results = world.auto();
        let in_each = |script: &str| {
            world.sh(&format!("p=; {script}; if [ -d lib ]; then cd lib; p=lib/; {script}; fi"))
        };
        let listed = in_each(
            "git status -z -uall --no-renames --ignore-submodules=dirty | tr '\\0' '\\n' | sed \"s|^...|$p|\"",
        );
        let mut expected: Vec<&str> = listed.lines().collect();
        expected.sort_unstable();
        let is_file =
            |(word, _): &(&str, &str)| ["conflict", "deleted", "new", "staged", "modified"].contains(word);
        let status = results[0].lines().filter_map(|line| line.split_once(": ")).filter(is_file);
        let context = format!("seed {seed}, {format}:\n{setup}");
        assert_eq!(status.map(|(_, path)| path).collect::<Vec<_>>(), expected, "{context}");
        let diff = in_each("git add -A; git diff --cached -M HEAD");
        assert_eq!(changed_lines(&results[1]), changed_lines(&diff), "{context}\n{}", results[1]);
        assert_eq!(
            results[1].matches("executable").count(),
            diff.matches("new mode 100755").count() + diff.matches("new file mode 100755").count(),
            "{context}\n{}",
            results[1]
        );
        with_changes += usize::from(!diff.is_empty());
    }
    assert!(with_changes * 2 > count);
}
