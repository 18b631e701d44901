#!/bin/bash
# Runs a cluster in namespaces: boot.sh launch DIRECTORY CONFIG. docs/sandbox.md explains how it works.
# Inside, DIRECTORY is also /run/cluster, a short path that is safe in config files and socket names.
set -euo pipefail

# The only global variables of this file and of the two that it sources.
readonly STATE=/run/cluster
readonly CONFIG=$STATE/config # The files that config-files.ts describes.
readonly NODES=(cpu01 cpu02 gpu01 gpu02)

# launch DIRECTORY CONFIG: runs outside the namespaces, and holds the lock for as long as the cluster runs.
# Exits with 75 if another process has the lock.
launch() {
  local directory=$1 draft_config=$2 status=0
  cd "$directory"
  exec 9>lock
  flock -n 9 || exit 75
  rm -rf ready config hosts log
  cp -r "$draft_config" config
  mkdir -p bin dev hosts log slurm
  unshare --map-user=1000 --map-group=1000 --keep-caps --net --mount --pid --fork --kill-child \
    bash config/boot.sh cluster "$directory" 9>&- >log/boot.log 2>&1 || status=$?
  rm -f ready
  if [[ -e config/temporary ]]; then
    cat log/{boot,slurm*}.log >&2 || true
    chmod -R u+rwX "$directory" || true
    rm -rf "$directory"
  fi
  return "$status"
}

# cluster DIRECTORY: process 1 of the cluster.
# instance.ts recognises a running cluster by this function's name and argument.
cluster() {
  local directory=$1 switch
  # /proc is still the machine's, so this process id is valid outside the namespace.
  read -r switch _ </proc/self/stat
  echo "$switch" >hosts/switch
  mount_system "$directory"
  make_keys
  run_machine
}

# An extension may replace this, to run the hosts under another kernel.
run_machine() {
  make_switch
  run_hosts
}

# This process's network namespace becomes the switch that joins the hosts.
make_switch() {
  ip link add bridge0 type bridge
  ip link set bridge0 up
}

run_hosts() {
  local host
  while read -r host; do start_host "$host"; done <"$CONFIG/login-nodes"
  # A temporary cluster boots each node that is named on its standard input, and ends when that closes.
  if [[ -e $CONFIG/temporary ]]; then
    exec 8<&0
    while read -r host; do start_host "$host"; done <&8 &
  fi
  (
    wait_for test -e "$STATE/hosts/controller"
    for host in "${NODES[@]}"; do start_host "$host"; done
    exec sleep infinity
  ) &
  wait -n
}

start_host() {
  unshare --net --uts --mount --ipc --pid --fork bash "$CONFIG/boot.sh" host "$1" </dev/null 8<&- &
}

# host NAME: process 1 of one host. When it ends, so does every process there.
host() {
  local name=$1 pid
  read -r pid _ </proc/self/stat
  hostname "$name"
  connect_to_switch "$name" "v$pid"
  mount_host
  echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
  echo "$pid" >"$STATE/hosts/$name"
  exec_services "$name"
}

# exec_services HOST: an extension may replace this.
exec_services() {
  exec setpriv --inh-caps=-all --ambient-caps=-all bash "$CONFIG/boot.sh" services "$1"
}

# connect_to_switch HOST PORT: gives the host its eth0. PORT names the other end of the link, on the switch.
connect_to_switch() {
  local name=$1 port=$2 switch address _
  switch=/proc/$(<"$STATE/hosts/switch")/ns/net
  read -r address _ < <(grep " $name\$" /etc/hosts)
  # A fixed hardware address keeps the others' ARP caches right when a node boots again.
  ip link add eth0 address "02:00:00:00:00:0${address##*.}" type veth peer name "$port" netns "$switch"
  nsenter "--net=$switch" ip link set "$port" master bridge0 up
  printf '%s\n' "address add $address/24 dev eth0" 'link set eth0 up' 'link set lo up' | ip -batch -
}

make_keys() {
  local key
  for key in id host_key; do
    [[ -s $STATE/$key.pub ]] || ssh-keygen -qt ed25519 -N '' -C '' -f "$STATE/$key" <<<y
  done
  echo "* $(<"$STATE/host_key.pub")" | tee "$STATE/known_hosts" >/etc/ssh/ssh_known_hosts
  (umask 077 && head -c 128 /dev/urandom >/run/munge.key)
}

# wait_for COMMAND...: repeats the command until it succeeds. Its output is dropped, because early tries fail.
wait_for() {
  local deadline=$((SECONDS + 90))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "Gave up waiting for: $*" >&2
      return 1
    fi
    sleep 0.1
  done
}

# shellcheck source-path=SCRIPTDIR
source ./mounts.sh
# shellcheck source-path=SCRIPTDIR
source ./services.sh
# It is looked for beside this file, because CONFIG is not mounted yet when the cluster's first process starts.
# shellcheck source=/dev/null
if [[ -e ${0%/*}/extension.sh ]]; then source "${0%/*}/extension.sh"; fi

"$@"
