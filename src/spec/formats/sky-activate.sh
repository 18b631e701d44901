# shellcheck shell=bash
export SKYPILOT_NODE_RANK=${SORTIE_NODE_RANK:-0}
# Each task of a sweep sees what setup put in the home, but its own ~/sky_workdir.
if [ -n "${SORTIE_TASK-}" ]; then
  mkdir -p "$HOME-$SORTIE_TASK"
  find "$HOME" -mindepth 1 -maxdepth 1 ! -name sky_workdir -exec ln -st "$HOME-$SORTIE_TASK" {} + 2>/dev/null || true
  HOME=$HOME-$SORTIE_TASK
fi
