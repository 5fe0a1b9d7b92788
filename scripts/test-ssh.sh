#!/usr/bin/env bash
# Runs the workers' test over a real, throw-away sshd on loopback. Its logins have a /tmp of their own, so they cannot see the
# test's repository. It needs root, and Debian's openssh-server.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo test --test integration --no-run
work=$(mktemp -d /var/tmp/test-ssh.XXXXXX)
trap 'rm -rf "$work"' EXIT
ssh-keygen -q -t ed25519 -N '' -f "$work/host"
ssh-keygen -q -t ed25519 -N '' -f "$work/user"
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
echo "[127.0.0.1]:$port $(cat "$work/host.pub")" >"$work/known_hosts"
cat >"$work/sshd_config" <<CONFIG
ListenAddress 127.0.0.1:$port
HostKey $work/host
AuthorizedKeysFile $work/user.pub
AuthenticationMethods publickey
StrictModes no
PidFile none
CONFIG

mkdir -p /run/sshd
# shellcheck disable=SC2016  # The inner shell expands it.
unshare --mount sh -c 'mount -t tmpfs none /tmp && exec /usr/sbin/sshd -D -f "$1/sshd_config" -E "$1/log"' - "$work" &
sshd=$!
trap 'kill "$sshd"; rm -rf "$work"' EXIT
export TEST_SSH="ssh -F none -p $port -i $work/user -o UserKnownHostsFile=$work/known_hosts 127.0.0.1"
for _ in {1..100}; do
  $TEST_SSH true 2>/dev/null && break
  sleep 0.1
done
$TEST_SSH true || { cat "$work/log"; exit 1; }
TMPDIR=/tmp cargo test --test integration workers:: -- --ignored
