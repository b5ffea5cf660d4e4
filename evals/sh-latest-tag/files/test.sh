#!/bin/sh
next=$(printf 'v1.9.0\nv1.10.0\n' | ./next-version.sh)
[ "$next" = 1.10.1 ] || { echo "wanted 1.10.1, got $next"; exit 1; }
