#!/bin/bash
# Runs a cluster in namespaces: boot.sh launch DIRECTORY CONFIG. See docs/sandbox.md for the picture.
# Inside, DIRECTORY is also /run/cluster, a short path that is safe in config files and socket names.
set -euo pipefail
state=/run/cluster
config=$state/config
hosts=(login cpu01 cpu02 gpu01 gpu02)

# On the machine. The lock is held for as long as the cluster lives.
launch() {
  local directory=$1 status=0
  cd "$directory"
  exec 9>lock
  flock -n 9 || exit 75
  rm -rf ready config hosts log
  cp -r "$2" config
  mkdir -p bin dev hosts log slurm
  unshare --map-user=1000 --map-group=1000 --keep-caps --net --mount --pid --fork --kill-child \
    bash config/boot.sh cluster "$directory" 9>&- >log/boot.log 2>&1 || status=$?
  rm -f ready
  if [[ -e config/tethered ]]; then
    cat log/{boot,slurm*}.log >&2 || true
    chmod -R u+rwX "$directory" || true
    rm -rf "$directory"
  fi
  return "$status"
}

# Process 1 of the cluster, and its network switch. /proc is still the machine's, so ids read there hold outside.
cluster() {
  local switch host
  read -r switch _ </proc/self/stat
  echo "$switch" >hosts/switch
  mount_system "$1"
  make_keys
  ip link add bridge0 type bridge
  ip link set bridge0 up
  start_host login
  # A tethered cluster boots the nodes named on its input, and ends when that closes.
  if [[ -e $config/tethered ]]; then
    exec 8<&0
    while read -r host; do start_host "$host"; done <&8 &
  fi
  (
    await test -e "$state/hosts/controller"
    for host in "${hosts[@]:1}"; do start_host "$host"; done
    exec sleep infinity
  ) &
  wait -n
}

start_host() {
  unshare --net --uts --mount --ipc --pid --fork bash "$config/boot.sh" host "$1" </dev/null 8<&- &
}

# Process 1 of one host: when it ends, so does everything there.
host() {
  local self
  read -r self _ </proc/self/stat
  hostname "$1"
  plug_in "$1" "v$self"
  mount_host
  echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
  echo "$self" >"$state/hosts/$1"
  exec setpriv --inh-caps=-all --ambient-caps=-all bash "$config/boot.sh" services "$1"
}

plug_in() {
  local switch address _
  switch=/proc/$(<"$state/hosts/switch")/ns/net
  read -r address _ < <(grep " $1\$" /etc/hosts)
  # A fixed hardware address keeps the others' ARP caches right when a node boots again.
  ip link add eth0 address "02:00:00:00:00:0${address##*.}" type veth peer name "$2" netns "$switch"
  nsenter "--net=$switch" ip link set "$2" master bridge0 up
  printf '%s\n' "address add $address/24 dev eth0" 'link set eth0 up' 'link set lo up' | ip -batch -
}

make_keys() {
  local key
  for key in id host_key; do
    [[ -s $state/$key.pub ]] || ssh-keygen -qt ed25519 -N '' -C '' -f "$state/$key" <<<y
  done
  echo "* $(<"$state/host_key.pub")" | tee "$state/known_hosts" >/etc/ssh/ssh_known_hosts
  (umask 077 && head -c 128 /dev/urandom >/run/munge.key)
}

await() {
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

"$@"
