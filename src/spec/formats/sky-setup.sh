# shellcheck shell=bash
# On every node, as in SkyPilot, but one after another: the nodes share the home and the project.
export SKYPILOT_SETUP_NODE_IPS=$SKYPILOT_NODE_IPS SKYPILOT_SETUP_NODE_RANK=0
bash "$HOME/.sky_setup"
if command -v srun >/dev/null; then
  for node in $(tr , '\n' <<<"$SORTIE_NODES" | tail -n +2); do
    SKYPILOT_SETUP_NODE_RANK=$((SKYPILOT_SETUP_NODE_RANK + 1))
    srun --overlap --export=ALL --nodes=1 --ntasks=1 --nodelist="$node" bash "$HOME/.sky_setup"
  done
fi
