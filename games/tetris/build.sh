#!/bin/sh
# The weights are compiled apart from the rest, so trying new ones takes a fraction of a second.
set -eu
cd "$(dirname "$0")"
mkdir -p .build
if [ ! -f .build/libtetris.rlib ] || [ -n "$(find lib.rs engine.rs brain.rs -newer .build/libtetris.rlib)" ]; then
  # Counting bits is most of the work, and on x86-64 the instruction for it must be asked for.
  case $(uname -m) in x86_64) processor=x86-64-v2 ;; *) processor=generic ;; esac
  rustc --edition 2021 -O -C "target-cpu=$processor" --crate-type lib --crate-name tetris --out-dir .build lib.rs
fi
rustc --edition 2021 -C strip=debuginfo --extern tetris=.build/libtetris.rlib -o .build/tetris main.rs
