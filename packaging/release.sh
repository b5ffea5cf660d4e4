#!/usr/bin/env bash
# Fills FOLDER with the files of a release, from builds that cross.sh made:
#   thumb-TARGET.tar.gz         bin/ and share/, to unpack in a prefix
#   thumb_VERSION_ARCH.deb      each Android build, for apt in Termux
#   thumb-source.tar.gz         HEAD
#   install.sh, SHA256SUMS
#   build.sh                    the recipe for termux-packages, if RELEASE_URL is set
#
# By hand, with ANDROID_NDK_HOME set:
#   pip install -r packaging/requirements.txt
#   x86=$(packaging/cross.sh x86_64-unknown-linux-musl)
#   arm=$(packaging/cross.sh aarch64-unknown-linux-musl)
#   android=$(packaging/cross.sh aarch64-linux-android)
#   packaging/release.sh dist "$x86" x86_64-unknown-linux-musl="$x86" \
#       aarch64-unknown-linux-musl="$arm" aarch64-linux-android="$android"
# armv7-linux-androideabi and x86_64-linux-android go the same way.
#
# HOMEPAGE and RELEASE_URL, where the files will be, go into the .deb and into a recipe for termux-packages.
set -euo pipefail
usage="usage: release.sh FOLDER BINARY_THAT_RUNS_HERE TARGET=BINARY..."
folder=${1:?$usage} native=${2:?$usage}
shift 2
packaging=$(dirname "$0")
mkdir -p "$folder"
if [ -n "$(ls -A "$folder")" ]; then
    echo "release.sh: $folder is not empty. Name a new folder." >&2
    exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for build in "$@"; do
    target=${build%%=*} binary=${build#*=} system=linux
    if [[ $target == *-android* ]]; then
        system=termux
        bash "$packaging/termux/make-deb.sh" "$folder" "$binary" "$native" >/dev/null
    fi
    sh "$packaging/stage.sh" "$system" "$scratch/$target" "$binary" "$native"
    tar -czf "$folder/thumb-$target.tar.gz" --owner=0 --group=0 --sort=name -C "$scratch/$target" bin share
done
git -C "$packaging/.." archive --format=tar.gz --prefix=thumb/ HEAD >"$folder/thumb-source.tar.gz"
cp "$packaging/termux/install.sh" "$folder"

if [ -n "${RELEASE_URL:-}" ]; then
    # shellcheck source=packaging/termux/build.sh
    . "$packaging/termux/build.sh"
    url=${RELEASE_URL//"v$TERMUX_PKG_VERSION"/v\$\{TERMUX_PKG_VERSION\}}/thumb-source.tar.gz
    sed -e '/^#/d; /^_CHECKOUT=/d' \
        -e "s|^\(TERMUX_PKG_HOMEPAGE\)=.*|\1=${HOMEPAGE:-$RELEASE_URL}|" \
        -e "s|^\(TERMUX_PKG_SRCURL\)=.*|\1=$url|" \
        -e "s|^\(TERMUX_PKG_SHA256\)=.*|\1=$(sha256sum <"$folder/thumb-source.tar.gz" | cut -d' ' -f1)|" \
        "$packaging/termux/build.sh" >"$folder/build.sh"
fi
(cd "$folder" && sha256sum -- *) >"$scratch/SHA256SUMS"
mv "$scratch/SHA256SUMS" "$folder"
