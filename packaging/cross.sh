#!/usr/bin/env bash
# Builds thumb for one release target, checks that the result can load there, and prints its path.
# musl needs zig and cargo-zigbuild. Android needs the NDK, in ANDROID_NDK_HOME.
set -euo pipefail
target=${1:?usage: cross.sh TARGET [dist|release|dev] [CARGO_FLAG...]} profile=${2:-dist}
cd "$(dirname "$0")/.."

fail() {
    echo "cross.sh: $1" >&2
    exit 1
}

flags=
[ "$profile" != dist ] || flags="-C link-arg=-Wl,-T,packaging/dist.ld"

case $target in
    aarch64-linux-android | armv7-linux-androideabi | x86_64-linux-android)
        tools=${ANDROID_NDK_HOME:?must name the Android NDK}/toolchains/llvm/prebuilt/linux-x86_64/bin
        # API 24 is the oldest Android that Termux supports.
        clang=$tools/${target/armv7/armv7a}24-clang name=${target//-/_}
        [ -x "$clang" ] || fail "There is no $clang. Set ANDROID_NDK_HOME to an NDK for Linux."
        export "CC_$name=$clang" "AR_$name=$tools/llvm-ar" "CARGO_TARGET_${name^^}_LINKER=$clang"
        # RUSTFLAGS would replace the flags in .cargo/config.toml. These add to them.
        export "CARGO_TARGET_${name^^}_RUSTFLAGS=$flags"
        build=build
        ;;
    aarch64-unknown-linux-musl)
        # This one is for proot on a phone, which has no Secret Service.
        export RUSTFLAGS="${RUSTFLAGS:-} $flags --cfg thumb_no_keyring"
        build=zigbuild
        ;;
    x86_64-unknown-linux-musl)
        export RUSTFLAGS="${RUSTFLAGS:-} $flags"
        build=zigbuild
        ;;
    *) fail "$target is not a release target." ;;
esac
rustup target add "$target" >&2
cargo "$build" --locked --target "$target" --profile "$profile" "${@:3}" >&2

binary=$(realpath "${CARGO_TARGET_DIR:-target}/$target/${profile/dev/debug}/thumb")
segments=$(readelf -lW "$binary")
if [[ $target == *-musl && $segments == *INTERP* ]]; then
    fail "$binary is not static."
fi
if [[ $profile != dev && $(readelf -SW "$binary") == *.symtab* ]]; then
    fail "$binary is not stripped."
fi
if [[ $target == aarch64-* || $target == x86_64-linux-android ]]; then
    while read -r alignment; do
        ((alignment >= 16384)) || fail "$binary is not aligned for 16 KB pages."
    done < <(awk '$1 == "LOAD" { print $NF }' <<<"$segments")
fi
echo "$binary"
