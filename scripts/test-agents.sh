#!/usr/bin/env bash
# Has real coding agents each land an edit, and a bot use the vendors' real SDKs, all through the gateway and against a model
# server on loopback. It needs npm and Python 3.10 to 3.12.
# Usage: test-agents.sh [claude] [codex] [gemini] [opencode] [aider] [sdks]. With no names it tries them all.
# They are installed under $AGENTS, or else in the user's cache.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=${AGENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/policy-manager/agents}
(($#)) || set -- claude codex gemini opencode aider sdks

from_npm() {
  [[ -x $folder/npm/node_modules/.bin/$1 ]] || npm install --silent --no-audit --no-fund --prefix "$folder/npm" "$2"
}
for agent in "$@"; do
  case $agent in
  claude) from_npm claude @anthropic-ai/claude-code@2.1.358 ;;
  codex) from_npm codex @openai/codex@0.177.3 ;;
  gemini) from_npm gemini @google/gemini-cli@0.72.0 ;;
  opencode) from_npm opencode opencode-ai@1.19.5 ;;
  aider)
    if [[ ! -x $folder/aider/bin/aider ]]; then
      python3 -m venv "$folder/aider"
      "$folder/aider/bin/pip" install --quiet aider-chat==0.86.2
    fi
    # As pipx does it: only a link is on PATH.
    mkdir -p "$folder/links"
    ln -sf "$folder/aider/bin/aider" "$folder/links/aider"
    ;;
  sdks)
    if ! "$folder/sdks/bin/python" -c 'import anthropic, openai' 2>/dev/null; then
      python3 -m venv "$folder/sdks"
      "$folder/sdks/bin/pip" install --quiet anthropic openai
    fi
    export SDK_PYTHON=$folder/sdks/bin/python
    ;;
  *)
    echo "there is no test $agent; choose among claude, codex, gemini, opencode, aider and sdks" >&2
    exit 2
    ;;
  esac
done

PATH=$folder/npm/node_modules/.bin:$folder/links:$PATH cargo test --test integration -- --ignored "${@/#/real_agents::}"
