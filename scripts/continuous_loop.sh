#!/bin/sh
# Evolves one game until stopped. Further arguments go to `policy-manager run`.
set -eu

if [ $# -eq 0 ]; then
    echo "usage: $0 GAME [--cycles N] [--for DURATION] [--repo DIR]" >&2
    exit 2
fi
game=$1
shift

if command -v policy-manager >/dev/null 2>&1; then
    exec policy-manager run --game "$game" "$@"
fi
exec cargo run --quiet --release --manifest-path "$(dirname "$0")/../Cargo.toml" -- run --game "$game" "$@"
