#!/bin/sh
# Reads tags on stdin, one a line, and prints the next patch version. With no release yet, that is 0.0.1.
. "$(dirname "$0")/lib/versions.sh"
latest=$(releases | newest)
bump_patch "${latest:-0.0.0}"
