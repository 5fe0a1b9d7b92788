#!/usr/bin/env bash
# Builds a wheel and an archive in dist/ for each Rust target given, by default Linux on x86-64 and arm64.
# It needs Python 3, and Rust with those targets. A macOS target can be built only on a Mac.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# == 0)); then
  set -- x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
fi
built=${CARGO_TARGET_DIR:-$PWD/target}
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)

tools=$built/release-tools
if [[ ! -x $tools/bin/maturin ]]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet maturin==1.17.1 ziglang==0.17.1
fi
export PATH=$tools/bin:$PATH

for target in "$@"; do
  if [[ ! -d $(rustc --print target-libdir --target "$target") ]]; then
    echo "error: Rust has no library for $target; add it with: rustup target add $target" >&2
    exit 1
  fi
done

mkdir -p dist
for target in "$@"; do
  options=(--profile dist --locked --strip --target "$target" --out dist)
  # Zig compiles the C parts for any processor, and links against glibc 2.17 whatever this machine has.
  if [[ $target == *-linux-gnu ]]; then
    options+=(--zig --compatibility manylinux2014)
  fi
  maturin build "${options[@]}"

  name=policy-manager-$version-$target
  rm -rf "${built:?}/$name"
  mkdir "$built/$name"
  cp -R "$built/$target/dist/policy-manager" README.md deploy docs schemas python "$built/$name"
  tar -czf "dist/$name.tar.gz" -C "$built" "$name"
done
ls -l dist
