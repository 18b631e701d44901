# shellcheck shell=bash
# A SkyPilot task takes its home for its own, so it gets one in the run's folder.
export HOME=$SORTIE_RUN_FOLDER/home
unset XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME
mkdir -p "$HOME" && touch "$HOME/.bashrc"
SKYPILOT_NODE_IPS=$(for node in ${SORTIE_NODES//,/ }; do
  read -r address _ < <(getent ahostsv4 "$node") || address=$node
  echo "$address"
done)
export SKYPILOT_NODE_IPS SKYPILOT_NUM_NODES=$SORTIE_NUM_NODES SKYPILOT_NUM_GPUS_PER_NODE=$SORTIE_GPUS_PER_NODE
export SKYPILOT_TASK_ID=$SORTIE_RUN_ID${SORTIE_TASK:+-$SORTIE_TASK}
SKYPILOT_CLUSTER_INFO=$(printf '{"cluster_name": "%s", "cloud": "Slurm", "region": "%s", "zone": "%s"}' \
  "$SORTIE_RUN_ID" "${SLURM_CLUSTER_NAME-}" "${SLURM_JOB_PARTITION-}")
export SKYPILOT_CLUSTER_INFO
