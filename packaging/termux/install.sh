#!/bin/sh
# In Termux: builds thumb from this checkout and installs it as $PREFIX/bin/thumb.
set -eu
cd "$(dirname "$0")/../.."
: "${PREFIX:?is not set, so this is not Termux. Use: cargo install --path . --locked}"
# shellcheck source=scripts/setup
. scripts/setup
# Few jobs at once, or Android's process killer ends the build.
cargo install --path . --locked --force --no-track --root "$PREFIX" --jobs "${JOBS:-2}"
completions=$PREFIX/share/bash-completion/completions
mkdir -p "$completions"
"$PREFIX/bin/thumb" completions bash >"$completions/thumb"
echo "Installed $("$PREFIX/bin/thumb" --version). Run \`thumb doctor\`, then \`thumb owner/name\`."
