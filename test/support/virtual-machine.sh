# shellcheck shell=bash
# An extension of src/sandbox/boot.sh, which sets STATE and CONFIG: the hosts run under User-Mode Linux.
# That kernel sees the files that boot.sh has mounted, and has a root of its own, so it needs no privilege outside.

# The two ends of the link into the machine. It is routed, because the kernel hears its own packets there, and they
# would confuse a bridge.
readonly OUTSIDE_ADDRESS=10.78.0.1 INSIDE_ADDRESS=10.78.0.2
# The machine on the hosts' network, where it is the router and the NFS server.
readonly MACHINE_ADDRESS=10.77.0.253

# --- Outside the virtual machine

run_machine() {
  local host
  printf '%s\n' 'admin:*:0:0::/:/bin/sh' 'sshd:*:999:65534::/run/sshd:/bin/false' >>/etc/passwd
  mkdir -p /run/{cgroups,export,modules,sshd}
  ip link add outside type veth peer name machine
  printf '%s\n' "address add $OUTSIDE_ADDRESS/30 dev outside" 'link set outside up' 'link set machine up' \
    "route add default via $INSIDE_ADDRESS" | ip -batch -
  relay_socket admin.sock "$INSIDE_ADDRESS:22"
  while read -r host; do relay_socket "$(ssh_socket "$host")" "$host:22"; done <"$CONFIG/login-nodes"
  # The cluster ends when its standard input closes, or the kernel stops.
  exec 8<&0
  cat <&8 >/dev/null &
  run_kernel </dev/null 8<&- &
  wait -n
}

# The kernel is built for another release's C library, so it runs in a root folder with that release's /usr.
run_kernel() {
  local root=/run/kernel folder
  mkdir -p "$root"/{dev,machine,proc,tmp,usr}
  mount --rbind / "$root/machine"
  for folder in dev proc; do mount --rbind "/$folder" "$root/$folder"; done
  mount --bind "$(<"$CONFIG/kernel")/usr" "$root/usr"
  ln -s usr/lib usr/lib64 "$root"
  # Its memory is a file in TMPDIR. The pipe is there because its console cannot be a plain file.
  TMPDIR=/tmp chroot "$root" linux.uml seccomp=on mem=3G uml_dir=/tmp quiet con=null con0=null,fd:1 \
    rootfstype=hostfs rootflags=/machine rw vec0:transport=raw,ifname=machine \
    "PATH=$PATH" init=/bin/bash -- "$CONFIG/boot.sh" init_machine | cat
}

# --- Inside the virtual machine

# Process 1.
init_machine() {
  mount_machine
  ln -s "$(<"$CONFIG/kernel")/usr/lib/uml" /run/modules/lib
  modprobe --dirname /run/modules --all veth bridge nfsd nfsv4
  make_switch
  # Left to itself, a bridge changes its hardware address as hosts join, and those that joined earlier lose touch with it.
  printf '%s\n' 'link set bridge0 address 02:00:00:00:00:fd' "address add $MACHINE_ADDRESS/24 dev bridge0" \
    "address add $INSIDE_ADDRESS/30 dev vec0" 'link set vec0 up' 'link set lo up' | ip -batch -
  echo 1 >/proc/sys/net/ipv4/ip_forward
  start_nfs_server
  /usr/sbin/sshd -f /dev/null -h "$STATE/host_key" -E "$STATE/log/admin-sshd.log" \
    -o "AuthorizedKeysFile=$STATE/id.pub" -o StrictModes=no -o PidFile=none -o MaxSessions=1000
  # run_hosts returns when its standard input closes.
  run_hosts < <(sleep infinity)
}

mount_machine() {
  local folder gpu
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  mount -t cgroup2 cgroup2 /run/cgroups
  echo '+cpu +memory' >/run/cgroups/cgroup.subtree_control
  mkdir -p /dev/{pts,shm}
  ln -s /proc/self/fd /dev/fd
  ln -s fd/0 /dev/stdin
  ln -s fd/1 /dev/stdout
  ln -s fd/2 /dev/stderr
  # The hosts' process ids mean nothing outside, so they stay in here.
  for folder in "$STATE"/{dev,hosts} /run/{export,modules,sshd} /var/lib; do mount -t tmpfs -o mode=755 tmpfs "$folder"; done
  chown 1000:1000 "$STATE/hosts"
  echo 1 >"$STATE/hosts/switch"
  # A limit on devices goes by their numbers. These are NVIDIA's, with no driver behind them.
  for gpu in 0 1 2 3; do mknod -m 666 "$STATE/dev/gpu$gpu" c 195 "$gpu"; done
}

start_nfs_server() {
  install -d -o 1000 -g 1000 /run/export
  install -d -o 1000 -g 1000 -m 700 /run/export/.ssh
  mkdir -p /var/lib/nfs/v4recovery
  touch /etc/exports /var/lib/nfs/{etab,rmtab}
  # Without leases the server grants no delegations, so it never tells a client that its cache is out of date.
  echo 0 >/proc/sys/fs/leases-enable
  mount -t nfsd nfsd /proc/fs/nfsd
  exportfs -o rw,async,fsid=0,no_subtree_check 10.77.0.0/24:/run/export
  rpc.mountd --no-nfs-version 3
  rpc.nfsd --no-nfs-version 3 --grace-time 10 4
}

# exec_services HOST: gives the host a cgroup tree of its own.
exec_services() {
  mkdir "/run/cgroups/$1"
  echo "$$" >"/run/cgroups/$1/cgroup.procs"
  exec unshare --cgroup bash "$CONFIG/boot.sh" finish_host "$1"
}

# finish_host HOST
finish_host() {
  local name=$1 home
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  # What systemd would have made.
  mkdir /sys/fs/cgroup/{init.scope,system.slice}
  echo "$$" >/sys/fs/cgroup/init.scope/cgroup.procs
  echo '+cpu +memory' | tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control >/dev/null

  # Each network namespace is an NFS client of its own, with its own caches.
  home=$(getent passwd 1000 | cut -d: -f6)
  mount -t nfs -o "$(<"$CONFIG/nfs-options")" "$MACHINE_ADDRESS:/" "$home"

  if [[ $name != login* ]]; then exec bash "$CONFIG/boot.sh" services "$name"; fi
  ip route add "$OUTSIDE_ADDRESS" via "$MACHINE_ADDRESS"
  chown 1000:1000 /run/{local,munge}
  if [[ $name == login ]] && is_controller_roots; then
    (wait_for munge --no-input && slurmctld) &
  fi
  exec setpriv --reuid=1000 --regid=1000 --clear-groups bash "$CONFIG/boot.sh" services "$name"
}

is_controller_roots() {
  grep -qx SlurmUser=root /etc/slurm/slurm.conf
}

start_controller() {
  is_controller_roots || slurmctld
}

# A socket that is made in here cannot be reached from outside, so run_machine has made them.
expose_sshd() { :; }
