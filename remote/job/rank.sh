# One rank: a small process beside the user's program that starts it, watches it and cleans up after it.
# Its stdout goes to the supervisor.

# main_rank RUN ROUND TASK ATTEMPT ROLE: under srun, whose stdin brings the supervisor's orders.
main_rank() {
  local orders
  open_run "$1" "$2" && enter_unit "$3" || exit
  attempt=$4 folder=$unit/attempt.$4
  [[ -z ${_sortie_job_nodes-} ]] || export SLURM_JOB_NODELIST=$_sortie_job_nodes
  unset _sortie_job_nodes
  set -m
  start_witness TERM HUP INT QUIT USR1 USR2
  set +m
  open_pipe orders
  (trap '' TERM HUP INT USR1 USR2; cat; post 1 stop) <&0 >&"$orders" 2>/dev/null &
  forwarder=$!
  disown $forwarder
  serve_rank "$5" "$orders" "$SLURM_PROCID" "$SLURM_LOCALID" "$SLURM_NODEID"
}

# serve_rank ROLE ORDERS_FD RANK LOCAL_RANK NODE_RANK
serve_rank() {
  role=$1 orders=$2 rank=$3 local_rank=$4 node_rank=$5 pid='' running='' terminated=0 variables=() awaited_port=''
  local message pause name watcher='' missed_term=''
  # Slurm signals only the processes that it finds, and the program may not be among them yet.
  trap 'terminated=1; [[ -n $pid ]] || missed_term=1; post $orders stop' TERM
  for name in HUP INT QUIT USR1 USR2; do
    # shellcheck disable=SC2064 # The name is meant to be filled now.
    trap "post \$orders heard $name" "$name"
  done
  trap '' PIPE
  start_usage
  greet
  while :; do
    if [[ -n $awaited_port && -n $running ]]; then pause=0.05; else pause=$sample_pause; fi
    if next_message "$orders" "$pause"; then
      case ${message[0]} in
        set) variables+=("${message[@]:1}") ;;
        go) ((terminated)) || { variables+=("${message[@]:1}") && start_program; } ;;
        pid) pid=${message[1]} ;;
        exited) program_exited ;;
        signal) signal_program "${message[1]}" "${message[2]}" ;;
        # Without srun, the rank is in the batch step, whose signals the supervisor passes on.
        heard) [[ -z ${forwarder-} ]] || signal_has_spread || signal_program "${message[1]}" any ;;
        look) report_activity "${message[1]}" ;;
        stop) ((terminated |= ${message[1]:-0})); break ;;
      esac
    else
      [[ -z $running ]] || sample_usage
    fi
    if [[ -n $awaited_port ]] && is_listening "$awaited_port"; then
      awaited_port=
      post 1 listening "$role" "$rank"
    fi
  done
  stop_processes
  release_ports
  ((local_rank > 0)) || remove_scratch
  [[ -z ${reaper-} ]] || kill -KILL "$reaper" 2>/dev/null
  post 1 finished "$role" "$rank" "$cpu_total" "$peak_total"
  [[ -z ${forwarder-} ]] || { dismiss_witness; descendants "$forwarder" && kill -KILL "${family[@]}"; } 2>/dev/null
  exit 0
}

greet() {
  local master=0 address=- wanted=${plan[$role.port]}
  port=0 host=${SLURMD_NODENAME:-$HOSTNAME}
  [[ -z ${plan[reports_ready]} ]] || find_address
  if ((rank == 0 && plan[$role.count] > 1)); then claim_free_port && master=$claimed; fi
  if [[ $wanted == auto ]]; then claim_free_port && port=$claimed; elif [[ -n $wanted ]]; then port=$((wanted + local_rank)); fi
  post 1 hello "$role" "$rank" "$host" "$address" "$port" "$master" "${SLURM_STEP_ID:-0}"
  if [[ $wanted == [0-9]* ]] && is_listening "$port"; then
    post 1 problem "$role" "$rank" "Port $port is already in use there. Choose another, or port: auto."
  fi
}

start_program() {
  local log=$folder/${plan[$role.log]} count=${plan[$role.count]} problem
  [[ $log == */log ]] || log+=.$rank
  plan_list "$role.word"
  launch_words=("${list[@]}") launch_text=${plan[$role.text]} launch_activate=${plan[activate]}
  if ! make_scratch 2>/dev/null; then
    post 1 problem "$role" "$rank" "Its scratch folder $scratch could not be made."
    return
  fi
  ((local_rank > 0)) || start_reaper
  if ((port > 0)); then awaited_port=$port; else post 1 listening "$role" "$rank"; fi
  [[ -z ${plan[$role.holds]} ]] || return 0
  if ! { : >>"$log"; } 2>/dev/null; then
    problem=$({ : >>"$log"; } 2>&1)
    post 1 problem "$role" "$rank" "Its log could not be opened: ${problem##*: }."
    return
  fi
  plan_list "$role.env"
  variables+=("HOSTNAME=$HOSTNAME" "SORTIE_RANK=$rank" "SORTIE_NODE_RANK=$node_rank" "${list[@]}")
  ((count == 1)) || variables+=("RANK=$rank" "LOCAL_RANK=$local_rank" "WORLD_SIZE=$count" "LOCAL_WORLD_SIZE=${plan[$role.per_node]}")
  ((port == 0)) || variables+=("SORTIE_PORT=$port")
  running=1
  watch_program "$log" >&"$orders" &
  watcher=$!
}

# await_program_id DEADLINE
await_program_id() {
  while [[ -n $running && -z $pid ]] && ((SECONDS <= $1)); do
    if next_message "$orders" 0.1; then
      [[ ${message[0]} != pid ]] || pid=${message[1]}
    elif have_vanished "$orders" "$watcher"; then
      running=
    fi
  done
}

# Only the shell's own report tells a program that was killed from one that exited with the same number.
watch_program() {
  local status report=$scratch/.report.$role.$rank how=exited
  trap : TERM HUP INT QUIT USR1 USR2
  trap - PIPE
  exec 2>"$report"
  # A process group of its own, and signals that are not ignored.
  set -m
  (run_program) </dev/null >>"$1" 2>&1 {orders}>&- &
  post 1 pid $!
  while wait $!; status=$?; kill -0 $! 2>/dev/null; do :; done
  ((status <= 128)) || [[ ! -s $report ]] || how=signalled
  read_process $BASHPID
  post 1 exited "$status" "$how" "$process_ticks"
}

run_program() {
  set +m
  set_variables "$role.$rank"
  [[ -z $task ]] || fill_words
  if [[ -n ${plan[script]} ]]; then
    launch_words=("$scratch/.script" "${launch_words[@]}")
    printf %s "${plan[script]}" >"$scratch/.script" && chmod 700 "$scratch/.script" || exit
    copy_output_to_files
  fi
  launch_program
}

program_exited() {
  running=
  finish_usage "${message[3]}"
  [[ -z $awaited_port ]] || ! is_listening "$awaited_port" || post 1 listening "$role" "$rank"
  awaited_port=
  post 1 exited "$role" "$rank" "${message[1]}" "${message[2]}" "$terminated"
}
