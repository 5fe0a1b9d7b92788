#!/usr/bin/env bash
# Runs the pull request flow against a real Gitea, started on loopback over HTTPS and stopped afterwards.
# It needs git, and `gitea` on PATH or in $GITEA (`micromamba create -p DIR -c conda-forge gitea` installs one).
set -euo pipefail
cd "$(dirname "$0")/.."

gitea=$(command -v "${GITEA:-gitea}") || {
  echo "gitea was not found; put it on PATH, or set GITEA to its path" >&2
  exit 2
}
cargo test --test integration --no-run

work=$(mktemp -d)
server=
stop() {
  if [[ -n $server ]]; then
    kill "$server" 2>/dev/null || true
    wait "$server" 2>/dev/null || true
  fi
  rm -rf "$work"
}
trap stop EXIT

# Gitea refuses to run as root, and another user may not be able to reach the original.
cp "$gitea" "$work/gitea"
user=$(id -un)
as_user=(env "HOME=$work" "GITEA_WORK_DIR=$work")
if [[ $(id -u) == 0 ]]; then
  user=nobody
  as_user=(setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups "${as_user[@]}")
fi
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
url=https://127.0.0.1:$port
mkdir -p "$work/custom/conf"
cat >"$work/custom/conf/app.ini" <<CONFIG
RUN_USER = $user
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = $url/
CERT_FILE = $work/cert.pem
KEY_FILE = $work/key.pem
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
CONFIG
chown -R "$user" "$work"

gitea() (cd "$work" && exec "${as_user[@]}" "$work/gitea" "$@")
token_for() {
  gitea admin user create --username "$1" --email "$1@example.com" --random-password --must-change-password=false >/dev/null
  gitea admin user generate-access-token --username "$1" --scopes all --raw
}
gitea cert --host 127.0.0.1 --ecdsa-curve P256 >/dev/null 2>&1
gitea migrate >/dev/null
GITEA_OWNER_TOKEN=$(token_for owner)
GITEA_WRITER_TOKEN=$(token_for writer)
GITEA_READER_TOKEN=$(token_for reader)
export GITEA_OWNER_TOKEN GITEA_WRITER_TOKEN GITEA_READER_TOKEN

(cd "$work" && exec "${as_user[@]}" "$work/gitea" web) >"$work/log" 2>&1 &
server=$!
if ! curl --silent --fail --noproxy '*' --cacert "$work/cert.pem" --retry 60 --retry-delay 1 --retry-all-errors \
  --output /dev/null "$url/api/healthz"; then
  cat "$work/log" >&2
  exit 1
fi

GITEA_URL=$url SSL_CERT_FILE=$work/cert.pem cargo test --offline --test integration gitea:: -- --ignored
