#!/usr/bin/env bash
# Runs a command against a real, throw-away Slurm: two nodes, n1 and n2, with two CPUs each.
# The nodes see neither /tmp nor the current folder, so they share no files with the command.
# The cluster and the command share a private network that has only loopback, so fetch dependencies first.
# It needs root and Debian's Slurm packages, and exits with the command's status.
# shellcheck disable=SC2329  # Functions are called by trap and by wait_until.
set -euo pipefail

refuse() {
  echo "$1" >&2
  exit 2
}
(($#)) || refuse "usage: $0 COMMAND [ARGS...]"
[[ $EUID == 0 ]] || refuse "$0 needs root, to make namespaces and run Slurm's daemons"
PATH=$PATH:/usr/sbin:/sbin
for program in munged slurmctld slurmd srun ip; do
  command -v "$program" >/dev/null ||
    refuse "$program was not found; install the Debian packages slurmctld slurmd slurm-client munge iproute2"
done

if [[ ${WITH_SLURM_PID:-} != "$$" || /proc/$$/ns/net -ef /proc/$PPID/ns/net ]]; then
  WITH_SLURM_PID=$$ exec unshare --net "$BASH" "$0" "$@"
fi
# Settings meant for another cluster, or left by an enclosing job, would steer the clients.
unset WITH_SLURM_PID "${!SLURM_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SINFO_@}" "${!SCANCEL_@}"
ip link set lo up
# Slurm resolves addresses with AI_ADDRCONFIG, which finds none while 127.0.0.1 is the only one.
ip address add 127.0.0.2/8 dev lo

# Not under $TMPDIR: a socket's path must be short, and munged wants every folder above it open to all.
work=$(mktemp -d /var/tmp/slurm.XXXXXX)
daemons=()
child=
stop() {
  trap '' INT TERM HUP
  if [[ -n $child ]]; then
    kill "$child" 2>/dev/null || true
    for _ in {1..50}; do
      kill -0 "$child" 2>/dev/null || break
      sleep 0.1
    done
  fi
  # Whatever is in the private network was started from here: the daemons, and any srun that the command left.
  local process found
  for _ in {1..50}; do
    found=
    for process in /proc/[0-9]*; do
      if [[ $process != "/proc/$$" && $process/ns/net -ef /proc/$$/ns/net ]]; then
        kill -KILL "${process#/proc/}" || true
        found=yes
      fi
    done
    [[ -n $found ]] || break
    sleep 0.1
  done 2>/dev/null
  rm -rf "$work"
}
trap stop EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

chmod 755 "$work"
mkdir "$work/state" "$work/n1" "$work/n2"
(umask 077 && head -c 128 /dev/urandom >"$work/munge.key")
export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONFIG
ClusterName=test
SlurmctldHost=${HOSTNAME%%.*}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/%n
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/%n.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
# Start a pending job as soon as a CPU is free.
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1
# Believe the CPU counts below, whatever the hardware has.
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname=${HOSTNAME%%.*} NodeAddr=127.0.0.1 Port=6821 CPUs=2
NodeName=n2 NodeHostname=${HOSTNAME%%.*} NodeAddr=127.0.0.1 Port=6822 CPUs=2
PartitionName=test Nodes=n1,n2 Default=YES MaxTime=INFINITE State=UP
CONFIG

# Each daemon gets a process namespace, so that no task outlives it, even one that leaves the network.
# The shell stays as that namespace's first process, to reap them.
start() {
  setsid unshare --pid --kill-child --mount-proc "$BASH" -c '"$@" & wait' - "$@" </dev/null >>"$work/daemons.log" 2>&1 &
  daemons+=($!)
  disown
}
wait_until() {
  local deadline=$((SECONDS + 60))
  until "$1"; do
    if ((SECONDS > deadline)) || ! kill -0 "${daemons[@]}" 2>/dev/null; then
      tail -n 20 "$work"/*.log >&2
      refuse "Slurm did not start: gave up waiting for $1"
    fi
    sleep 0.1
  done
}
munge_socket() { [[ -S $work/munge.socket ]]; }
idle_nodes() { [[ $(sinfo --noheader --format '%D %t' 2>/dev/null) == "2 idle" ]]; }

start munged --foreground --key-file "$work/munge.key" --socket "$work/munge.socket" \
  --pid-file "$work/munge.pid" --seed-file "$work/munge.seed"
wait_until munge_socket
start slurmctld -D
for node in n1 n2; do
  # shellcheck disable=SC2016  # The inner shell expands them.
  start sh -c 'mount -t tmpfs none "$PWD" && mount -t tmpfs none /tmp && cd / && exec slurmd -D -N "$1"' - "$node"
done
wait_until idle_nodes

# In the background, so that a signal is handled at once; it keeps its stdin and its Ctrl-C.
env --default-signal=INT,QUIT -- "$@" <&0 &
child=$!
status=0
wait "$child" || status=$?
child=
exit "$status"
