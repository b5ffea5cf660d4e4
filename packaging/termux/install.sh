#!/bin/sh
# Installs, upgrades or removes thumb, in Termux or in a Linux distribution. It needs no file beside it.
set -eu
unset CDPATH

USAGE="usage: install.sh [--from RELEASE] [--source] [--full] [--prefix DIR] [--uninstall]

  --from RELEASE  The folder or URL of a release. Default: the release or
                  the checkout that this script is in
  --source        Build, even if the release has a program for this machine
  --full          Keep the OS keyring, which builds for phones leave out
  --prefix DIR    Default: Termux's own, /usr/local for root, else ~/.local
  --uninstall     Remove thumb. Settings, sessions and keys stay

Run it again to upgrade. JOBS=N sets how many compilers run at once."

# All that is ever written under the prefix, besides bin/thumb.
FILES="bin/thumb-termux-setup share/bash-completion/completions/thumb share/zsh/site-functions/_thumb
share/fish/vendor_completions.d/thumb.fish share/man/man1/thumb.1 share/doc/thumb/copyright"
# Free memory that a build needs. docs/performance.md has the measurements.
KB_FOR_TWO_JOBS=3600000

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

fail() {
    say "install.sh: $1"
    exit "${2:-1}"
}

read_options() {
    release='' prefix='' action=install_thumb wants_source=false wants_full=false
    while [ $# -gt 0 ]; do
        case $1 in
            --from | --prefix)
                [ -n "${2:-}" ] || fail "$1 needs a value. See --help." 2
                if [ "$1" = --from ]; then release=$2; else prefix=$2; fi
                shift
                ;;
            --from=?*) release=${1#*=} ;;
            --prefix=?*) prefix=${1#*=} ;;
            --source) wants_source=true ;;
            --full) wants_full=true ;;
            --uninstall) action=uninstall_thumb ;;
            -h | --help) echo "$USAGE" && exit ;;
            *) fail "There is no option $1. See --help." 2 ;;
        esac
        shift
    done
}

# A 32-bit Termux may run on a 64-bit kernel, so the kernel's word is the last resort.
android_target() {
    architecture=$(dpkg --print-architecture 2>/dev/null) || architecture=
    case $architecture in
        aarch64 | arm | i686 | x86_64) ;;
        # Termux with pacman has no dpkg. The fifth byte of a program is 1 if it is for 32 bits.
        *) architecture=$machine:$(od -An -tu1 -j4 -N1 "$(command -v sh)" 2>/dev/null | tr -d ' ') ;;
    esac
    case $architecture in
        arm* | aarch64:1) echo armv7-linux-androideabi ;;
        i?86* | x86_64:1) echo i686-linux-android ;;
        *) echo "${architecture%:*}-linux-android" ;;
    esac
}

look_around() {
    machine=$(uname -m)
    [ "$machine" != arm64 ] || machine=aarch64
    is_proot=false
    # A distribution under proot may inherit Termux's variables, but cannot use its build.
    case "$(uname -r) $(uname -o 2>/dev/null) ${TERMUX_VERSION:+com.termux} ${PREFIX:-}" in
        *[Pp][Rr]oot*' GNU/Linux '* | *PRoot-Distro*) system=linux is_proot=true ;;
        *' Android '* | *com.termux*) system=termux ;;
        *) system=linux ;;
    esac
    if [ "$system" = termux ]; then
        target=$(android_target) usual=${PREFIX:-/data/data/com.termux/files/usr}
    else
        target=$machine-unknown-linux-musl usual=$HOME/.local
        [ "$(id -u)" != 0 ] || usual=/usr/local
    fi
    # An upgrade must still open the keys that are in a keyring. Of the releases, only x86_64 has one.
    if grep -qs '"in": *"keyring"' "${XDG_DATA_HOME:-$HOME/.local/share}/thumb/credentials.json"; then wants_full=true; fi
    if $wants_full && [ "$target" = aarch64-unknown-linux-musl ]; then wants_source=true; fi
    prefix=${prefix:-$usual}
    # No shell expands the tilde in --prefix=~/x.
    case $prefix in \~ | \~/*) prefix=$HOME${prefix#?} ;; esac
    case $prefix in /*) prefix=${prefix%/} ;; *) prefix=$PWD/${prefix%/} ;; esac
    if has dpkg && dpkg -S "$prefix/bin/thumb" >/dev/null 2>&1; then
        fail "$prefix/bin/thumb belongs to a package. Upgrade or remove it with apt."
    elif has pacman && pacman -Qo "$prefix/bin/thumb" >/dev/null 2>&1; then
        fail "$prefix/bin/thumb belongs to a package. Upgrade or remove it with pacman."
    fi
    checkout=
    # Piped into a shell, this script is nowhere.
    if [ -f "$0" ]; then
        here=$(cd "$(dirname "$0")" && pwd)
        [ ! -f "$here/../stage.sh" ] || checkout=$(cd "$here/../.." && pwd)
        [ -n "$release" ] || [ ! -f "$here/SHA256SUMS" ] || release=$here
    fi
}

fetch() {
    from=${release%/}/$1
    case $from in
        http://* | https://*)
            if has curl; then
                curl -fsSL --proto-redir "=https,${from%%:*}" --retry 3 --connect-timeout 20 \
                    --speed-limit 1 --speed-time 60 -o "$scratch/$1" "$from"
            elif wget --help 2>&1 | grep -q -e ' -T' -e '\[-T'; then
                wget -q -T 60 -O "$scratch/$1" "$from"
            elif has wget; then
                # Debian's BusyBox is built without -T, and crashes on it.
                timeout 1800 wget -q -O "$scratch/$1" "$from"
            else
                fail "Downloading needs curl or wget. Install one, then run this again."
            fi
            ;;
        *) cp "${from#file://}" "$scratch/$1" ;;
    esac || fail "Cannot get $from. Check the place and the connection, then run this again."
}

# Prints nothing if the release has no such file.
checksum_of() {
    [ -z "$release" ] || tr -d '\r' <"$scratch/SHA256SUMS" | awk -v name="$1" '$2 == name || $2 == "*" name { print tolower($1) }'
}

unpack() {
    say "Getting $1"
    fetch "$1"
    [ "$(sha256sum <"$scratch/$1" | cut -d' ' -f1)" = "$(checksum_of "$1")" ] ||
        fail "$1 does not match its checksum, so nothing was installed. Run this again, or use another release."
    mkdir -p "$2"
    tar -xzof "$scratch/$1" -C "$2" || fail "Cannot unpack $1. Check that there is free space."
}

starts() {
    if has timeout; then set -- timeout 30 "$1"; fi
    version=$("$@" --version) && [ "${version%% *}" = thumb ]
}

# Android kills an app that takes more memory than is free. Sets $jobs.
fit_to_memory() {
    free=$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo 2>/dev/null) || free=0
    jobs=1
    [ "${free:-0}" -lt $KB_FOR_TWO_JOBS ] || jobs=2
    jobs=${JOBS:-$jobs}
}

build() {
    source=$checkout
    if [ -n "$(checksum_of thumb-source.tar.gz)" ]; then
        # Not in the scratch folder: a build that Android kills goes on from here.
        source=$cache/$(checksum_of thumb-source.tar.gz | cut -c1-12)
        unpack thumb-source.tar.gz "$source"
        source=$source/thumb
    fi
    [ -n "$source" ] || fail "The release has no source to build, so nothing was installed. Run this from a checkout."
    fit_to_memory
    if $is_proot && ! $wants_full; then export RUSTFLAGS="${RUSTFLAGS:-} --cfg thumb_no_keyring"; fi
    say "Building from source, $jobs at a time. This is slow: keep the screen on. If it is cut off, run this again."
    rm -rf "$tree"
    (
        cd "$source" &&
            project=. sh -ec '. scripts/setup; cargo build --release --locked "$@"' sh --jobs "$jobs" &&
            sh packaging/stage.sh "$system" "$tree" "${CARGO_TARGET_DIR:-target}/release/thumb"
    ) || fail "The build failed, so nothing was installed. If it was killed, close other apps and run this again with JOBS=1."
    starts "$tree/bin/thumb" || fail "The thumb that was built does not start, so nothing was installed."
}

get_git() {
    say "Installing git"
    if [ "$system" = termux ]; then
        # pkg hands its flags on, and to pacman -y does not mean yes.
        if [ "${TERMUX_APP_PACKAGE_MANAGER:-}" = pacman ]; then yes=--noconfirm; else yes=-y; fi
        DPKG_FORCE=confold pkg install "$yes" git
    elif [ "$(id -u)" != 0 ]; then
        false
    elif has apk; then
        apk add git
    else
        apt-get update && apt-get install -y git ca-certificates
    fi
}

install_thumb() {
    [ -n "$release$checkout" ] || fail "Say where the release is, with --from FOLDER or --from URL." 2
    # Beside its final place, where programs may run and a rename cannot leave half a file.
    scratch=$prefix/bin/.thumb-install tree=$prefix/bin/.thumb-install/tree
    { rm -rf "$scratch" && mkdir -p "$scratch"; } || fail "Cannot write to $prefix. Choose another with --prefix."
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' HUP INT TERM
    if [ -n "$release" ]; then
        fetch SHA256SUMS
        # A network's sign-in page answers every address with success.
        grep -Eq '^[0-9a-fA-F]{64} ' "$scratch/SHA256SUMS" ||
            fail "${release%/}/SHA256SUMS is not a list of checksums. Check the place and the connection, then run this again."
    fi
    if $wants_source || [ -z "$release" ]; then
        build
    elif [ -z "$(checksum_of "thumb-$target.tar.gz")" ]; then
        say "The release has no build for $target."
        build
    else
        unpack "thumb-$target.tar.gz" "$tree"
        starts "$tree/bin/thumb" || { say "The build for $target does not start here." && build; }
    fi
    for file in $FILES bin/thumb; do
        if [ -f "$tree/$file" ]; then
            { mkdir -p "$prefix/${file%/*}" && mv -f "$tree/$file" "$prefix/$file"; } ||
                fail "Cannot write $prefix/$file, so thumb was not installed. Fix that, or choose another --prefix."
        fi
    done
    rm -rf "$cache"
    has git || get_git || say "thumb needs git, which could not be installed. Install it yourself."
    echo "Installed $version as $prefix/bin/thumb. Run \`thumb doctor\`, then \`thumb owner/name\`."
    case $(command -v thumb || true) in
        "$prefix/bin/thumb") ;;
        '') echo "First add $prefix/bin to your PATH." ;;
        *) echo "Your PATH finds $(command -v thumb) instead. Put $prefix/bin before it." ;;
    esac
    [ "$system" != termux ] || echo "For extra keys and a home-screen shortcut, see \`thumb-termux-setup\`."
}

uninstall_thumb() {
    rm -rf "$cache"
    [ -e "$prefix/bin/thumb" ] || fail "There is no thumb in $prefix/bin. If it is elsewhere, give --prefix."
    [ ! -f "$prefix/bin/thumb-termux-setup" ] || sh "$prefix/bin/thumb-termux-setup" remove
    for file in $FILES bin/thumb; do rm -f "$prefix/$file"; done
    rmdir "$prefix/share/doc/thumb" 2>/dev/null || true
    echo "Removed thumb. Your settings, sessions and keys stay in ${XDG_CONFIG_HOME:-~/.config}/thumb and ${XDG_DATA_HOME:-~/.local/share}/thumb."
}

# Nothing runs until the last line has arrived.
main() {
    read_options "$@"
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/thumb-build
    look_around
    "$action"
}

main "$@" </dev/null
