#!/usr/bin/env bash
# Runs the cluster's tests against a real Slurm, started on loopback and stopped afterwards. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo test --test integration --no-run
scripts/with-slurm.sh cargo test --offline --test integration slurm:: -- --ignored --test-threads 1
