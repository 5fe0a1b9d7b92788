#!/usr/bin/env bash
# Type-checks and lints the macOS build on Linux. It needs Rust's library for the target, and runs nothing on a Mac.
set -euo pipefail
cd "$(dirname "$0")/.."

# The C libraries need Apple's headers. Nothing is linked here, so a program that does nothing stands in for their tools.
export CC_aarch64_apple_darwin=true CXX_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true
cargo clippy --locked --target aarch64-apple-darwin -- -D warnings
