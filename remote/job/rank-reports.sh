# What the ranks report to the supervisor, and what it concludes from that.

# By ROLE.RANK. A rank's phase is `greeted`, and then `listening`.
declare -gA STATE_RANK_HOSTS STATE_RANK_ADDRESSES STATE_RANK_PORTS STATE_RANK_PHASES
# By role: a free port on the host of its first rank.
declare -gA STATE_MASTER_PORTS
declare -g STATE_STEP_ID
# Counts of workers.
declare -g STATE_WORKERS_GREETED STATE_WORKERS_LISTENING STATE_WORKERS_EXITED
# A program has caught the warning of its time limit.
declare -g STATE_CAUGHT_WARNING
# The CPU time of all ranks, the memory of each node's ranks together, and the largest of those.
declare -g STATE_CPU_MS STATE_PEAK_BYTES
declare -gA STATE_NODE_BYTES
# A program has started steps of its own, and those are missing from the figures above.
declare -g STATE_HAS_USER_STEPS STATE_IS_PARTLY_MEASURED
# A rank has got a signal, and one has got TERM.
declare -g STATE_WAS_SIGNALLED STATE_RANK_HAD_TERM
# Where the kernel has killed a process for lack of memory: in a rank's `own` step, or under the user's `srun`.
declare -g STATE_MEMORY_KILL

reset_rank_reports() {
  STATE_RANK_HOSTS=()
  STATE_RANK_ADDRESSES=()
  STATE_RANK_PORTS=()
  STATE_RANK_PHASES=()
  STATE_MASTER_PORTS=()
  STATE_NODE_BYTES=()
  STATE_WORKERS_GREETED=0
  STATE_WORKERS_LISTENING=0
  STATE_WORKERS_EXITED=0
  STATE_CAUGHT_WARNING=
  STATE_CPU_MS=0
  STATE_PEAK_BYTES=0
  STATE_HAS_USER_STEPS=
  STATE_IS_PARTLY_MEASURED=
  STATE_WAS_SIGNALLED=
  STATE_RANK_HAD_TERM=
  STATE_MEMORY_KILL=
}

# rank_greeted ROLE RANK HOST ADDRESS PORT MASTER_PORT STEP_ID
rank_greeted() {
  local role=$1 rank=$2
  STATE_RANK_HOSTS[$role.$rank]=$3
  STATE_RANK_ADDRESSES[$role.$rank]=$4
  STATE_RANK_PORTS[$role.$rank]=$5
  STATE_RANK_PHASES[$role.$rank]=greeted
  if ((rank == 0)); then
    STATE_MASTER_PORTS[$role]=$6
    STATE_STEP_ID=$7
  fi
  [[ $role == "$STATE_CONTROLLER" ]] || ((++STATE_WORKERS_GREETED))
}

# rank_is_listening ROLE RANK: a rank without a port says this as it starts.
rank_is_listening() {
  [[ $1 != "$STATE_CONTROLLER" ]] || return 0
  STATE_RANK_PHASES[$1.$2]=listening
  ((++STATE_WORKERS_LISTENING))
}

# rank_has_problem ROLE RANK TEXT
rank_has_problem() {
  blame_rank "$1" "$2" 1 problem "$3"
}

rank_caught_warning() {
  STATE_CAUGHT_WARNING=1
}

rank_got_signal() {
  STATE_WAS_SIGNALLED=1
}

rank_runs_srun() {
  STATE_HAS_USER_STEPS=1
}

rank_is_partly_measured() {
  [[ -n $STATE_IS_PARTLY_MEASURED ]] || record_event unmeasured what=steps
  STATE_IS_PARTLY_MEASURED=1
}

# note_memory_kill own|srun
note_memory_kill() {
  [[ $STATE_MEMORY_KILL == own ]] || STATE_MEMORY_KILL=$1
}

# rank_exited ROLE RANK EXIT_CODE exited|signalled GOT_TERM
rank_exited() {
  local role=$1 rank=$2 code=$3 cause=$4 got_term=$5
  if ((got_term)) || is_terminated; then
    STATE_RANK_HAD_TERM=1
    conclude "$code" interrupted
    return
  fi
  if [[ $role == "$STATE_CONTROLLER" ]]; then
    conclude "$code" "$cause"
    return
  fi

  ((++STATE_WORKERS_EXITED))
  # After the warning, every rank gets the time to save its work, however the others exit.
  if ((code != 0)) && [[ -z $STATE_CAUGHT_WARNING ]]; then
    blame_rank "$role" "$rank" "$code" "$cause"
  elif [[ ${STATE_RANK_PHASES[$role.$rank]} != listening ]]; then
    blame_rank "$role" "$rank" 1 problem "It exited before it opened port ${STATE_RANK_PORTS[$role.$rank]}."
  elif ((STATE_WORKERS_EXITED + STATE_HOLDER_COUNT == STATE_WORKER_COUNT)); then
    # A controller or an allocation goes on without its workers.
    [[ -n $STATE_CONTROLLER || -n ${CTX_PLAN[idle]} ]] || conclude 0 exited
  fi
}

# rank_finished ROLE RANK CPU_MS PEAK_BYTES
rank_finished() {
  local host=${STATE_RANK_HOSTS[$1.$2]:-unknown} node_bytes
  node_bytes=$((${STATE_NODE_BYTES[$host]:-0} + $4))
  STATE_NODE_BYTES[$host]=$node_bytes
  ((STATE_CPU_MS += $3))
  ((STATE_PEAK_BYTES > node_bytes)) || STATE_PEAK_BYTES=$node_bytes
}

# blame_rank ROLE RANK EXIT_CODE CAUSE [NOTE]: concludes the attempt, and names the rank if there are several.
blame_rank() {
  local role_count role_name
  is_concluded && return
  plan_count role_count role
  if ((role_count + STATE_WORKER_COUNT != 2)); then
    plan_item role_name role "$1"
    record_event culprit role="$role_name" rank="$2" host="${STATE_RANK_HOSTS[$1.$2]:-unknown}"
  fi
  conclude "${@:3}"
}

workers_have_greeted() {
  ((STATE_WORKERS_GREETED == STATE_WORKER_COUNT))
}

workers_are_ready() {
  ((STATE_WORKERS_LISTENING == STATE_WORKER_COUNT))
}

fail_unready_workers() {
  local key
  for key in "${!STATE_RANK_PHASES[@]}"; do
    if [[ ${STATE_RANK_PHASES[$key]} == greeted && ${STATE_RANK_PORTS[$key]} != 0 ]]; then
      blame_rank "${key%.*}" "${key#*.}" 1 problem "It did not open port ${STATE_RANK_PORTS[$key]} in time."
    fi
  done
  conclude 130 start_timeout
}

# find_role_hosts &HOSTS &ENDPOINTS ROLE: each host once, and HOST[:PORT] for each rank, with commas between them.
find_role_hosts() {
  local role=$3 rank host port distinct='' all=''
  for ((rank = 0; rank < ${CTX_PLAN[$role.count]}; rank++)); do
    host=${STATE_RANK_HOSTS[$role.$rank]}
    port=${STATE_RANK_PORTS[$role.$rank]}
    # This rank has not greeted.
    [[ -n $host ]] || continue
    [[ ,$distinct, == *",$host,"* ]] || distinct+=${distinct:+,}$host
    all+=${all:+,}$host
    ((port == 0)) || all+=:$port
  done
  set_result "$1" "$distinct"
  set_result "$2" "$all"
}

# record_peers ROLE
record_peers() {
  local role=$1 rank role_name
  plan_item role_name role "$role"
  for ((rank = 0; rank < ${CTX_PLAN[$role.count]}; rank++)); do
    record_event peer role="$role_name" rank="$rank" host="${STATE_RANK_HOSTS[$role.$rank]}" \
      address="${STATE_RANK_ADDRESSES[$role.$rank]}" port="${STATE_RANK_PORTS[$role.$rank]}"
  done
}
