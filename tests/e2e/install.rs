//! The installer and the packages, on releases made of stand-in programs that say which build they are.

use crate::support::*;
use std::path::Path;

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging");
const ANDROID: &str = "aarch64-linux-android";
const ARM: &str = "armv7-linux-androideabi";
const X86_64: &str = "x86_64-linux-android";
const MUSL: &str = "aarch64-unknown-linux-musl";

fn program(version: &str) -> String {
    format!("echo thumb {version}")
}

/// An aarch64 phone whose `cargo` builds a thumb that says "source". `../prefix` is where thumb goes.
fn phone(kernel: &str, system: &str) -> World {
    let mut world = World::new([]);
    let uname = format!("case $1 in -m) echo aarch64;; -r) echo {kernel};; -o) echo {system};; esac");
    world.put_script("../bin/uname", &uname);
    world.put_script("../bin/dpkg", "test $1 = --print-architecture && echo aarch64");
    world.put_script("../built", &program("source"));
    world.put_script(
        "../bin/cargo",
        "echo \"$@\" > ~/cargo-args; echo \"${RUSTFLAGS:-}\" > ~/rustflags; test -f Cargo.lock; mkdir -p $CARGO_TARGET_DIR/release; cp ~/../built $CARGO_TARGET_DIR/release/thumb",
    );
    world.set("CARGO_TARGET_DIR", world.root.join("target").display());
    world.set("PREFIX", world.root.join("prefix").display());
    world.set("TERMUX_VERSION", "0.118.0");
    world
}

fn termux() -> World {
    phone("5.10.0-android12", "Android")
}

/// Makes `../release` from each target's script.
fn release(world: &World, builds: &[(&str, &str)]) {
    world.sh("rm -rf ../release ../tree; mkdir ../release");
    for (target, body) in builds {
        world.put_script("../program", body);
        let system = if target.contains("android") { "termux" } else { "linux" };
        world.sh(&format!(
            "cd ..; rm -rf tree; sh {PACKAGING}/stage.sh {system} tree program ./built; tar -czf release/thumb-{target}.tar.gz -C tree ."
        ));
    }
    world.sh(&format!(
        "cd ../release; tar -czf thumb-source.tar.gz -C {PACKAGING}/.. --transform s,^,thumb/, packaging scripts LICENSE Cargo.lock
         cp {PACKAGING}/termux/install.sh .; sha256sum * > SHA256SUMS"
    ));
}

fn install(world: &World, flags: &str) -> Ran {
    world.try_sh(&format!("sh ../release/install.sh {flags}"))
}

#[track_caller]
fn installed(world: &World) -> String {
    world.sh("../prefix/bin/thumb --version")
}

fn files(world: &World, folder: &str) -> String {
    world.sh(&format!("cd ../{folder}; find . -type f | sort"))
}

#[test]
fn termux_gets_the_android_build_and_proot_the_static_one() {
    for (world, wanted) in [
        (termux(), "android"),
        (phone("6.2.1-PRoot-Distro", "GNU/Linux"), "musl"),
        (phone("6.2.1-PRoot-Distro", "Linux"), "musl"),
    ] {
        release(&world, &[(ANDROID, &program("android")), (MUSL, &program("musl"))]);
        has(install(&world, "--prefix ../prefix").exits(0).stdout, &format!("Installed thumb {wanted}"));
        assert_eq!(installed(&world), format!("thumb {wanted}"));
        assert_eq!(world.exists("../prefix/bin/thumb-termux-setup"), wanted == "android");
    }
}

#[test]
fn the_build_is_the_one_for_termuxs_architecture_not_the_kernels() {
    let world = termux();
    release(&world, &[(ANDROID, &program("aarch64")), (ARM, &program("arm")), (X86_64, &program("x86_64"))]);
    // With no dpkg, as under pacman, the class in the shell's ELF header tells.
    for (kernel, dpkg, class, wanted) in [
        ("armv7l", "echo arm", 1, "arm"),
        ("armv8l", "echo arm", 1, "arm"),
        ("aarch64", "echo arm", 1, "arm"),
        ("x86_64", "echo x86_64", 2, "x86_64"),
        ("x86_64", "echo i686", 1, "source"),
        ("aarch64", "false", 1, "arm"),
        ("aarch64", "false", 2, "aarch64"),
        ("armv8l", "false", 1, "arm"),
        ("x86_64", "false", 1, "source"),
    ] {
        world.put_script("../bin/uname", &format!("case $1 in -m) echo {kernel};; -o) echo Android;; esac"));
        world.put_script("../bin/dpkg", &format!("test $1 = --print-architecture && {dpkg}"));
        world.put_script("../bin/od", &format!("echo '   {class}'"));
        install(&world, "").exits(0);
        assert_eq!(installed(&world), format!("thumb {wanted}"), "{kernel}, {dpkg}");
    }
}

#[test]
fn success_is_claimed_only_for_a_binary_that_ran() {
    let world = termux();
    release(&world, &[(ANDROID, &program("1"))]);
    install(&world, "").exits(0);
    let before = files(&world, "prefix");

    release(&world, &[(ANDROID, "kill -ILL $$")]);
    world.put_script("../built", "test $1 != --version");
    let broken = install(&world, "").exits(1);
    has(&broken.stderr, "does not start");
    lacks(broken.all(), "Installed");
    world.sh("mv ../bin/cargo ../cargo");
    world.put_script("../bin/cargo", "kill -KILL $$");
    has(install(&world, "").exits(1).stderr, "JOBS=1");
    assert_eq!((installed(&world), files(&world, "prefix")), ("thumb 1".into(), before));

    world.sh("mv ../cargo ../bin/cargo");
    world.put_script("../built", &program("source"));
    has(install(&world, "").exits(0).stdout, "Installed thumb source");
    assert_eq!(files(&world, "home/.cache"), "");
}

#[test]
fn source_is_built_where_there_is_no_build_or_no_release() {
    let world = termux();
    release(&world, &[(MUSL, &program("musl"))]);
    has(install(&world, "").exits(0).stderr, "no build for aarch64-linux-android");
    assert_eq!(installed(&world), "thumb source");
    world.sh(&format!("rm -r ../prefix; JOBS=1 sh {PACKAGING}/termux/install.sh"));
    assert_eq!(installed(&world), "thumb source");
    has(world.text("../home/cargo-args"), "--release --locked --jobs 1");
}

#[test]
fn a_build_fits_the_memory_that_is_free() {
    let world = termux();
    let awk = world.sh("command -v awk");
    world.put_script(
        "../bin/awk",
        &format!(r#"[ "$2" != /proc/meminfo ] || set -- "$1" ~/meminfo; exec {awk} "$@""#),
    );
    for (kilobytes, flag, wanted) in [
        (2_000_000, "", "--jobs 1\n"),
        (2_000_000, "--full", "--jobs 1\n"),
        (3_000_000, "", "--jobs 1\n"),
        (6_000_000, "", "--jobs 2\n"),
    ] {
        world.put("../home/meminfo", format!("MemTotal: 8000000 kB\nMemAvailable: {kilobytes} kB\n"));
        world.try_sh(&format!("sh {PACKAGING}/termux/install.sh {flag}")).exits(0);
        has(world.text("../home/cargo-args"), wanted);
    }
}

#[test]
fn only_a_build_under_proot_leaves_the_keyring_out() {
    for (kernel, flags, is_left_out) in [
        ("6.2.1-PRoot-Distro", "", true),
        ("6.2.1-PRoot-Distro", "--full", false),
        ("6.8.0-generic", "", false),
    ] {
        let mut world = phone(kernel, "GNU/Linux");
        world.env.remove("TERMUX_VERSION");
        world.sh(&format!("sh {PACKAGING}/termux/install.sh --prefix ../prefix {flags}"));
        assert_eq!(
            world.text("../home/rustflags").contains("--cfg thumb_no_keyring"),
            is_left_out,
            "{kernel}"
        );
    }
}

#[test]
fn an_upgrade_keeps_the_keyring_that_holds_a_key() {
    let world = phone("6.2.1-PRoot-Distro", "GNU/Linux");
    release(&world, &[(MUSL, &program("musl"))]);
    world.put(
        "../home/.local/share/thumb/credentials.json",
        format!("{:#}", json!({"openai": {"in": "keyring"}})),
    );
    install(&world, "--prefix ../prefix").exits(0);
    assert_eq!(installed(&world), "thumb source");
    lacks(world.text("../home/rustflags"), "thumb_no_keyring");
}

#[test]
fn a_distribution_builds_with_neither_an_old_rust_nor_termuxs() {
    let world = phone("6.2.1-PRoot-Distro", "GNU/Linux");
    world.put_script("../bin/cargo", "echo cargo 1.63.0");
    world.put_script("../bin/rustup", "true");
    world.put_script("../bin/curl", "false");
    let termux = "/data/data/com.termux/files/usr/bin";
    let set_up =
        format!("cd {PACKAGING}/..; PATH=$PATH:{termux} sh -ec '. scripts/setup; cargo; echo $PATH'");
    has(world.try_sh(&set_up).exits(1).stderr, "rustup update");
    world.put_script("../home/.cargo/bin/cargo", "echo cargo 1.999.0");
    let found = world.sh(&set_up);
    has(&found, "1.999.0");
    lacks(&found, termux);
}

#[test]
fn termux_with_pacman_is_not_asked_and_keeps_its_package() {
    let mut world = termux();
    world.set("TERMUX_APP_PACKAGE_MANAGER", "pacman");
    world.sh("mv ../bin/cargo ../cargo");
    world.put_script("../bin/cargo", "echo cargo 1.63.0");
    // With no input, pacman takes its question as declined.
    world.put_script("../bin/pkg", "case $* in *--noconfirm*) mv ~/../cargo ~/../bin;; *) exit 1;; esac");
    let install = format!("sh {PACKAGING}/termux/install.sh");
    world.sh(&install);
    world.put_script("../bin/pacman", "test $1 = -Qo");
    has(world.try_sh(&install).exits(1).stderr, "with pacman");
}

#[test]
fn a_bad_release_or_option_installs_nothing() {
    let world = termux();
    release(&world, &[(ANDROID, "touch ~/ran; echo thumb 1")]);
    world.sh(&format!("echo >> ../release/thumb-{ANDROID}.tar.gz"));
    has(install(&world, "").exits(1).stderr, "does not match its checksum");
    has(install(&world, "--from ../nowhere").exits(1).stderr, "Cannot get ../nowhere/SHA256SUMS");
    world.put("../portal/SHA256SUMS", "<html>Sign in</html>");
    has(install(&world, "--from ../portal").exits(1).stderr, "not a list of checksums");
    has(install(&world, "--from").exits(2).stderr, "needs a value");
    has(install(&world, "--upgrde").exits(2).stderr, "no option");
    has(world.try_sh("sh < ../release/install.sh").exits(2).stderr, "--from");
    has(install(&world, "--uninstall").exits(1).stderr, "no thumb");
    assert!(!world.exists("../home/ran") && files(&world, "prefix").is_empty());
}

#[test]
fn piped_into_busybox_it_downloads_from_a_url() {
    if !works("busybox true && curl --version") {
        return;
    }
    let world = phone("6.2.1-PRoot-Distro", "Linux");
    let builds = [MUSL, "x86_64-unknown-linux-musl"].map(|target| (target, "echo thumb musl"));
    release(&world, &builds);
    world.sh("sed -i 's/$/\\r/' ../release/SHA256SUMS");
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.sh(&format!(
        "unset TERMUX_VERSION PREFIX
         busybox httpd -f -p 127.0.0.1:{port} -h ../release > /dev/null 2>&1 & trap \"kill $!\" EXIT
         curl -fsS --retry 9 --retry-connrefused http://127.0.0.1:{port}/install.sh |
             busybox sh -s -- --from http://127.0.0.1:{port}/ --prefix '../my prefix'"
    ));
    assert_eq!(world.sh("'../my prefix/bin/thumb'"), "thumb musl");
}

#[test]
fn busybox_alone_can_download() {
    if !works("busybox true && curl --version") {
        return;
    }
    let world = phone("6.2.1-PRoot-Distro", "Linux");
    release(&world, &[MUSL, "x86_64-unknown-linux-musl"].map(|target| (target, "echo thumb musl")));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.sh(&format!(
        "unset TERMUX_VERSION PREFIX; mkdir ../box; busybox --install -s ../box; ln -s $(command -v git) ../box
         busybox httpd -f -p 127.0.0.1:{port} -h ../release > /dev/null 2>&1 & trap \"kill $!\" EXIT
         curl -fsS --retry 9 --retry-connrefused http://127.0.0.1:{port}/install.sh > ../install.sh
         PATH=$PWD/../box sh ../install.sh --from http://127.0.0.1:{port} --prefix ../prefix"
    ));
    assert_eq!(installed(&world), "thumb musl");
}

#[test]
fn upgrade_and_uninstall_leave_the_users_data() {
    let world = termux();
    world.thumb(&["run", "!true"]).exits(0);
    world.put("../prefix/bin/other", "");
    let data = || world.sh("cd ../home; find . -type f | sort | xargs sha256sum");
    let before = data();
    for version in ["1", "2"] {
        release(&world, &[(ANDROID, &program(version))]);
        install(&world, "").exits(0);
        assert_eq!(installed(&world), format!("thumb {version}"));
    }
    // Everything that is staged gets installed.
    assert_eq!(files(&world, "prefix").replace("./bin/other\n", ""), files(&world, "tree"));
    world.sh("PATH=$PREFIX/bin:$PATH thumb-termux-setup shortcut");
    install(&world, "--uninstall").exits(0);
    assert_eq!((data(), files(&world, "prefix")), (before, "./bin/other".into()));
}

/// The start of an aarch64 ELF file that asks for Android's linker.
fn put_android_binary(world: &World) {
    world.put("../android", [b"\x7fELF".as_slice(), &[0; 14], b"\xb7\0", b"/system/bin/linker64"].concat());
}

#[test]
fn the_deb_is_one_for_termux() {
    if !works("dpkg-deb --version") {
        return;
    }
    let world = World::new([]);
    put_android_binary(&world);
    let make = format!("{PACKAGING}/termux/make-deb.sh out");
    has(world.try_sh(&format!("{make} $THUMB")).exits(1).stderr, "not linked for Android");
    has(world.try_sh(&format!("{make} ../android")).exits(1).stderr, "does not run here");
    let deb = world.sh(&format!("umask 077; {make} ../android $THUMB"));
    assert_eq!(deb, concat!("out/thumb_", env!("CARGO_PKG_VERSION"), "_aarch64.deb"));
    assert_eq!(world.sh(&format!("ar t {deb}")), "debian-binary\ncontrol.tar.xz\ndata.tar.xz");
    assert_eq!(
        world.sh(&format!("dpkg-deb -f {deb} Architecture Depends Recommends")),
        "Architecture: aarch64\nDepends: git, zlib\nRecommends: termux-api"
    );
    world.sh(&format!("dpkg-deb -x {deb} ../unpacked"));
    let usr = "../unpacked/data/data/com.termux/files/usr";
    assert_eq!(world.sh(&format!("cmp ../android {usr}/bin/thumb; stat -c %a {usr}/bin/thumb")), "755");
    has(world.sh(&format!("zcat {usr}/share/man/man1/thumb.1.gz")), ".TH THUMB 1");
    for script in [
        "bash-completion/completions/thumb",
        "zsh/site-functions/_thumb",
        "fish/vendor_completions.d/thumb.fish",
    ] {
        has(world.text(&format!("{usr}/share/{script}")), "reconcile");
    }
}

#[test]
fn a_release_installs_and_its_recipe_names_its_source() {
    if !works("dpkg-deb --version") {
        return;
    } else if !Path::new(PACKAGING).join("../.git").exists() {
        return skip("a release is made from a git checkout");
    }
    let world = phone("6.2.1-PRoot-Distro", "GNU/Linux");
    put_android_binary(&world);
    world.put("../arm", [b"\x7fELF".as_slice(), &[0; 14], b"\x28\0", b"/system/bin/linker"].concat());
    let url = concat!("https://example.com/v", env!("CARGO_PKG_VERSION"));
    world.sh(&format!(
        "git config --global safe.directory '*'
         RELEASE_URL={url} {PACKAGING}/release.sh ../release $THUMB {ANDROID}=../android {ARM}=../arm {MUSL}=../built"
    ));
    let checked = world.sh("cd ../release; sha256sum -c SHA256SUMS");
    has(&checked, "_aarch64.deb: OK");
    has(&checked, "_arm.deb: OK");
    has(world.sh(&format!("tar -tf ../release/thumb-{ARM}.tar.gz")), "thumb-termux-setup");
    install(&world, "--prefix ../prefix").exits(0);
    assert_eq!(
        world.sh("cd ../release; bash -ec '. ./build.sh; echo $TERMUX_PKG_SHA256 $TERMUX_PKG_SRCURL'"),
        format!("{} {url}/thumb-source.tar.gz", &world.sh("sha256sum ../release/thumb-source.tar.gz")[..64])
    );
}

/// Given a branch, termux-packages first fetches it into a local source, which git refuses while it is checked out.
#[test]
fn the_recipe_can_get_its_source_from_a_checkout() {
    let world = World::new([]);
    world.sh(&format!("cp -r {PACKAGING} .; ln -s $PWD/packaging/termux/build.sh ../build.sh"));
    world.sh(
        r#"cd ..; bash -ec '. ./build.sh; branch=${TERMUX_PKG_GIT_BRANCH:-} url=${TERMUX_PKG_SRCURL#git+}
        test -d "${url#file://}/.git"
        [ -z "$branch" ] || git -C "${url#file://}" fetch ../hub/owner/name.git "$branch:$branch"
        git clone -q --depth 1 "$url" source'"#,
    );
    assert!(world.exists("../source/app.rs"));
}

#[test]
fn the_recipe_installs_into_termuxs_prefix() {
    let world = termux();
    world.put_script("../bin/cargo", "case $* in *--target*) out=target/arch/release;; *) out=target/debug;; esac; mkdir -p $out; cp ~/../built $out/thumb");
    for on_device in [true, false] {
        world.sh(&format!(
            "rm -rf target ../prefix; cp -r {PACKAGING} {PACKAGING}/../LICENSE .
             TERMUX_ON_DEVICE_BUILD={on_device} TERMUX_PREFIX=$PREFIX TERMUX_PKG_MAKE_PROCESSES=1 CARGO_TARGET_NAME=arch \
                 bash -euc '. packaging/termux/build.sh; termux_step_make; termux_step_make_install'"
        ));
        assert_eq!(installed(&world), "thumb source");
        assert_eq!(world.exists("target/debug"), !on_device);
    }
}

#[test]
fn the_man_page_has_every_command() {
    if !works("command -v mandoc") {
        return;
    }
    let world = World::new([]);
    let page =
        world.sh("$THUMB man > page; mandoc -T lint -W error page; mandoc -T ascii page | sed 's/.\\x08//g'");
    let help = world.thumb(&["--help"]).exits(0).stdout;
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> = commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(names.contains(&"run"));
    for name in names.into_iter().filter(|name| *name != "help") {
        has(&page, &format!("   thumb {name}"));
    }
    has(&page, "thumb grant revoke");
    has(&page, "--request-id");
}
