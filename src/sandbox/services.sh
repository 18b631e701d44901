# shellcheck shell=bash
# The daemons of each host, run with no privileges.
# Part of boot.sh, which sets STATE, CONFIG and NODES.

# services HOST: never returns.
services() {
  local name=$1
  munged --force --key-file /run/munge.key --pid-file /run/local/munged.pid \
    --seed-file /run/local/munged.seed --log-file /run/local/munged.log
  case $name in
    login) run_first_login_node ;;
    login*) start_sshd "$name" ;;
    *) slurmd ;;
  esac
  # This shell is the host's process 1, so it must wait in order to reap orphaned processes.
  sleep infinity &
  wait
}

# It also runs the controller, and ends the cluster when that is idle.
run_first_login_node() {
  local host
  if [[ ! -e /etc/slurm/cgroup.conf ]]; then choose_cgroup_plugin; fi
  if [[ -e /etc/slurm/slurmdbd.conf ]]; then start_accounting; fi
  start_controller
  start_sshd login
  wait_for sinfo
  fail_old_jobs
  touch "$STATE/hosts/controller"
  wait_for all_nodes_registered
  while read -r host; do wait_for test -e "$STATE/hosts/$host.sshd"; done <"$CONFIG/login-nodes"
  trap shut_down TERM
  touch "$STATE/ready"
  wait_until_idle
  shut_down
}

# An extension may replace this.
start_controller() {
  slurmctld
}

# start_sshd HOST
start_sshd() {
  /usr/sbin/sshd -f /etc/ssh/sshd_config -E "$STATE/log/sshd.log"
  expose_sshd "$1"
  touch "$STATE/hosts/$1.sshd"
}

# expose_sshd HOST: an extension may replace this.
expose_sshd() {
  relay_socket "$(ssh_socket "$1")" 127.0.0.1:22
}

# ssh_socket HOST: prints the name of a login node's socket, which is ssh.sock for login and ssh2.sock for login2.
ssh_socket() {
  echo "ssh${1#login}.sock"
}

# relay_socket NAME ADDRESS:PORT: a way into the cluster's network, through a Unix socket in the cluster's folder.
relay_socket() {
  socat -t 5 "UNIX-LISTEN:$STATE/$1,fork,unlink-early,mode=600,backlog=128" "TCP:$2,nodelay" &
}

# No cgroups are used, but left to guess, slurmd picks v2 and dies without systemd.
# The setting came with 21.08, and its value "disabled" with 24.05.
choose_cgroup_plugin() {
  local version setting=CgroupPlugin=disabled
  version=$(slurmd -V)
  version=${version##* }
  if ((${version%%.*} < 24)); then setting=CgroupPlugin=cgroup/v1; fi
  if ((${version%%.*} < 21)); then setting=; fi
  echo "$setting" >/etc/slurm/cgroup.conf
}

start_accounting() {
  local database=(--no-defaults --datadir=/run/local/database --innodb-log-file-size=16M
    --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0 --socket=/run/mysqld/mysqld.sock)
  mariadb-install-db "${database[@]}" --skip-test-db --force >"$STATE/log/mariadb.log" 2>&1
  # If slurmdbd has to create its database, it connects twice on one handle, which breaks Debian 13's client library.
  mkdir /run/local/database/slurm_acct_db
  mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 >>"$STATE/log/mariadb.log" 2>&1 &
  wait_for test -S /run/mysqld/mysqld.sock
  chmod 600 /etc/slurm/slurmdbd.conf
  slurmdbd
  wait_for sacctmgr -i add cluster "$(sed -n 's/^ClusterName=//p' /etc/slurm/slurm.conf)"
  sacctmgr -i add account research >/dev/null
  sacctmgr -i add user "$(id -un)" account=research >/dev/null
}

# After a restart, the controller would believe for many minutes that the earlier jobs still run.
# Marking their nodes down ends those jobs. The nodes come back when they register.
fail_old_jobs() {
  local busy
  busy=$(squeue -ah -t running,suspended -o %N | paste -sd,)
  if [[ -n $busy ]]; then scontrol update "nodename=$busy" state=down reason=restart; fi
}

# After a restart the controller remembers nodes as up, so only a registration counts.
all_nodes_registered() {
  (($(scontrol -a -o show nodes | grep -c 'SlurmdStartTime=[0-9]') == ${#NODES[@]}))
}

# Returns once the cluster has been unused for the idle period. The time of sshd's log is the time of the last use:
# sshd writes to it as each session starts and ends, so even a session between two checks counts.
wait_until_idle() {
  local period log=$STATE/log/sshd.log
  period=$(<"$CONFIG/idle-seconds")
  if ((period == 0)); then
    sleep infinity &
    wait "$!"
  fi
  # The time that the nodes took to boot does not count as idle.
  touch "$log"
  while :; do
    sleep $((period > 120 ? 30 : period / 4 + 1)) &
    wait "$!"
    if has_jobs || has_ssh_sessions; then touch "$log"; fi
    if (($(date +%s) - $(stat -c %Y "$log") > period)); then return 0; fi
  done
}

has_jobs() {
  local jobs
  jobs=$(squeue -ah -o %i) || return 1
  [[ -n $jobs ]]
}

has_ssh_sessions() {
  grep -qsz ^SSH_CONNECTION= /proc/[0-9]*/environ
}

# The controller saves its queue and its next job id as it ends.
shut_down() {
  local controller
  rm -f "$STATE/ready"
  if controller=$(</run/local/slurmctld.pid) && kill "$controller"; then
    timeout 10 tail -s 0.05 --pid "$controller" -f /dev/null || true
  fi
  exit 0
}
