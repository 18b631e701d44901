# shellcheck shell=bash
# Extends the sandbox's boot.sh with a second Slurm cluster, `far`. second-cluster.ts writes its config.

readonly FAR_CONFIG=/etc/slurm-far

# Its nodes know only its own config.
exec_services() {
  if grep -q "^NodeName=$1 " "$FAR_CONFIG/slurm.conf"; then mount --bind "$FAR_CONFIG" /etc/slurm; fi
  exec setpriv --inh-caps=-all --ambient-caps=-all bash "$CONFIG/boot.sh" services "$1"
}

start_controller() {
  cp /etc/slurm/{cgroup,gres}.conf "$FAR_CONFIG"
  mkdir "$STATE/slurm-far"
  sacctmgr -i add cluster far >/dev/null
  sacctmgr -i add account research cluster=far >/dev/null
  sacctmgr -i add user "$(id -un)" account=research cluster=far >/dev/null
  slurmctld
  SLURM_CONF=$FAR_CONFIG/slurm.conf slurmctld
}

all_nodes_registered() {
  local registered
  registered=$({ scontrol -o show nodes && scontrol -M far -o show nodes; } | grep -c 'SlurmdStartTime=[0-9]')
  ((registered == ${#NODES[@]}))
}
