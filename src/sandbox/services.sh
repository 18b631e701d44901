# shellcheck shell=bash disable=SC2154
# The daemons of each host, run with no privileges.

services() {
  munged --force --key-file /run/munge.key --pid-file /run/local/munged.pid \
    --seed-file /run/local/munged.seed --log-file /run/local/munged.log
  if [[ $1 != login ]]; then
    slurmd
    # Waiting is what reaps the host's orphans.
    sleep infinity &
    wait
  fi
  choose_cgroup_plugin
  [[ ! -e /etc/slurm/slurmdbd.conf ]] || start_accounting
  slurmctld
  /usr/sbin/sshd -f /etc/ssh/sshd_config -E "$state/log/sshd.log"
  socat -t 5 "UNIX-LISTEN:$state/ssh.sock,fork,unlink-early,mode=600,backlog=128" TCP:127.0.0.1:22,nodelay &
  await sinfo
  fail_old_jobs
  touch "$state/hosts/controller"
  await nodes_answer
  trap shut_down TERM
  touch "$state/ready"
  wait_until_idle
  shut_down
}

# No cgroups are used, but left to guess, slurmd picks v2 and dies without systemd. "disabled" came with 24.05.
choose_cgroup_plugin() {
  local version plugin=disabled
  version=$(slurmd -V)
  version=${version##* }
  ((${version%%.*} >= 24)) || plugin=cgroup/v1
  echo "CgroupPlugin=$plugin" >/etc/slurm/cgroup.conf
}

start_accounting() {
  local database=(--no-defaults --datadir=/run/local/database --innodb-log-file-size=16M
    --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0)
  mariadb-install-db "${database[@]}" --skip-test-db --force >"$state/log/mariadb.log" 2>&1
  # If slurmdbd has to create its database, it connects twice on one handle, which breaks Debian 13's client library.
  mkdir /run/local/database/slurm_acct_db
  mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 >>"$state/log/mariadb.log" 2>&1 &
  await test -S /run/mysqld/mysqld.sock
  chmod 600 /etc/slurm/slurmdbd.conf
  slurmdbd
  await sacctmgr -i add cluster "$(sed -n 's/^ClusterName=//p' /etc/slurm/slurm.conf)"
  sacctmgr -i add account research >/dev/null
  sacctmgr -i add user "$(id -un)" account=research >/dev/null
}

# Left alone, the controller believes for many minutes that the jobs of before a restart still run.
# The nodes come back when they register.
fail_old_jobs() {
  local nodes
  nodes=$(squeue -ah -t running,suspended -o %N | paste -sd,)
  [[ -z $nodes ]] || scontrol update "nodename=$nodes" state=down reason=restart
}

# After a restart the controller remembers nodes as up, so only a registration counts.
nodes_answer() {
  (($(scontrol -a -o show nodes | grep -c 'SlurmdStartTime=[0-9]') == ${#hosts[@]} - 1))
}

# sshd logs the start and end of each session, so the log's time covers those that fall between two looks.
wait_until_idle() {
  local period jobs log=$state/log/sshd.log
  period=$(<"$config/idle-seconds")
  if ((period == 0)); then
    sleep infinity &
    wait "$!"
  fi
  while :; do
    sleep $((period > 120 ? 30 : period / 4 + 1)) &
    wait "$!"
    if jobs=$(squeue -ah -o %i) && [[ -n $jobs ]] || grep -qsz ^SSH_CONNECTION= /proc/[0-9]*/environ; then
      touch "$log"
    fi
    (($(date +%s) - $(stat -c %Y "$log") <= period)) || return 0
  done
}

# The controller saves its queue and its next job id as it ends.
shut_down() {
  local controller
  rm -f "$state/ready"
  if controller=$(</run/local/slurmctld.pid) && kill "$controller"; then
    timeout 10 tail -s 0.05 --pid "$controller" -f /dev/null || true
  fi
  exit 0
}
