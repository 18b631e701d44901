# An allocation ends itself when nobody uses it. The supervisor asks every rank whether its node is busy (activity.sh).
# Only quiet answers to a question from after the limit release the nodes, so a slow node never passes for an idle one.

# A node that hangs must not hold the others until the time limit.
IDLE_ANSWER_SECONDS=60

# Values of $SECONDS: the last sign of use, the last question, and the last call of release_if_idle.
declare -g STATE_LAST_USE STATE_IDLE_ASKED_AT STATE_IDLE_CHECKED_AT
# What the file `in-use` said then. Commands, shells and forwards keep changing it.
declare -g STATE_LAST_IN_USE
# By rank: the time of the last question that it answered with `quiet`.
declare -ga STATE_QUIET_AT

start_idle_clock() {
  STATE_LAST_USE=$SECONDS
  STATE_IDLE_ASKED_AT=$SECONDS
  STATE_IDLE_CHECKED_AT=$SECONDS
}

release_if_idle() {
  local now=$SECONDS limit=${CTX_PLAN[idle]} in_use=''
  local interval=$((limit > 120 ? 30 : limit / 4 + 1))
  # Nobody can use a job while Slurm has it suspended, so a gap in these checks does not count.
  if ((now - STATE_IDLE_CHECKED_AT > interval)); then
    ((STATE_LAST_USE += now - STATE_IDLE_CHECKED_AT))
  fi
  STATE_IDLE_CHECKED_AT=$now

  [[ ! -e $CTX_RUN_DIR/in-use ]] || read -r in_use <"$CTX_RUN_DIR/in-use"
  if ((STATE_RUNS_INSIDE > 0 || STATE_LAST_USE > now)) || [[ $in_use != "$STATE_LAST_IN_USE" ]]; then
    STATE_LAST_USE=$now
    STATE_LAST_IN_USE=$in_use
  fi

  if ((now - STATE_IDLE_ASKED_AT >= interval)); then
    STATE_IDLE_ASKED_AT=$now
    tell_roles look "$now"
  fi
  local idle_at=$((STATE_LAST_USE + limit))
  if are_all_quiet_after "$idle_at" || ((now > idle_at + interval + IDLE_ANSWER_SECONDS)); then
    conclude 0 idle
  fi
}

# are_all_quiet_after TIME
are_all_quiet_after() {
  local rank
  for ((rank = 0; rank < STATE_WORKER_COUNT; rank++)); do
    ((${STATE_QUIET_AT[rank]:-0} > $1)) || return
  done
}

node_is_busy() {
  STATE_LAST_USE=$SECONDS
}

# node_is_quiet RANK ASKED_AT
node_is_quiet() {
  STATE_QUIET_AT[$1]=$2
}
