#!/usr/bin/env bash
# Drives the dashboard in headless Chromium. It needs `chromium` on PATH, and `pip install pytest playwright`.
# Set SCREENSHOTS to a folder to keep a picture of each page.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${POLICY_MANAGER:-} ]]; then
  # The tests' own build, so that nothing is compiled a second time with other features.
  cargo test --test integration --no-run
  export POLICY_MANAGER=${CARGO_TARGET_DIR:-$PWD/target}/debug/policy-manager
fi
"${PYTHON:-python3}" -m pytest --quiet -p no:cacheprovider framework/tests/browser "$@"
