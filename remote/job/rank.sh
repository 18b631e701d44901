# A rank: a small process beside the user's program, which starts it, watches it and cleans up after it.
# Its stdout goes to the supervisor. Everything that happens reaches it as a message in its own inbox.

declare -g STATE_RANK_INBOX_FD
# 1 once the rank, or the supervisor, has got TERM.
declare -g STATE_RANK_TERMINATED
# TERM came before the program's id did, so Slurm may not have found that process to signal it.
declare -g STATE_RANK_MISSED_TERM
# The port that the program is to open, or 0.
declare -g STATE_RANK_PORT

# main_rank RUN_DIR SUBMISSION TASK ATTEMPT ROLE: under srun, whose stdin brings the supervisor's messages.
main_rank() {
  local inbox_fd forwarder pids
  enter_run "$1" "$2" || exit
  enter_unit "$3" || exit
  enter_attempt "$4"
  enter_rank "$5" "$SLURM_PROCID" "$SLURM_LOCALID" "$SLURM_NODEID"
  # See hide_job_nodes.
  [[ -z ${_SORTIE_JOB_NODES-} ]] || set_user_variable SLURM_JOB_NODELIST "$_SORTIE_JOB_NODES"
  drop_user_variables _SORTIE_JOB_NODES
  set -m
  start_canary TERM HUP INT QUIT USR1 USR2
  set +m
  open_pipe inbox_fd
  # bash would report that its cat was killed.
  forward_messages <&0 >&"$inbox_fd" 2>/dev/null &
  forwarder=$!
  disown "$forwarder"

  serve_rank "$inbox_fd" srun

  dismiss_canary
  find_descendants pids "$forwarder"
  send_signal KILL "${pids[@]}"
  exit 0
}

# If srun's stdin ends, the supervisor is gone.
forward_messages() {
  trap '' TERM HUP INT USR1 USR2
  cat
  post 1 stop
}

# serve_rank INBOX_FD srun|batch
serve_rank() {
  local place=$2 signal message pause
  STATE_RANK_INBOX_FD=$1
  STATE_RANK_TERMINATED=0
  trap rank_got_term TERM
  for signal in HUP INT QUIT USR1 USR2; do
    on_signal "$signal" post "$STATE_RANK_INBOX_FD" heard "$signal"
  done
  trap '' PIPE
  start_usage "$place"
  greet_supervisor

  while true; do
    pause=$STATE_SAMPLE_PAUSE
    if is_program_opening_port; then
      pause=0.05
    fi
    if ! next_message message "$STATE_RANK_INBOX_FD" "$pause"; then
      sample_usage
      ((SECONDS < 3)) || keep_program_text
    elif [[ ${message[0]} == stop ]]; then
      [[ $place != srun || -z ${message[1]-} || -z $STATE_PROGRAM_IS_RUNNING ]] || await_own_term
      ((STATE_RANK_TERMINATED |= ${message[1]:-0}))
      break
    else
      handle_rank_message "$place" "${message[@]}"
    fi
    check_program_port
  done

  trace "rank $CTX_ROLE.$CTX_RANK stops, terminated: $STATE_RANK_TERMINATED"
  stop_program
  release_ports
  ((CTX_LOCAL_RANK > 0)) || remove_scratch
  dismiss_program_reaper
  ((!STATE_RANK_TERMINATED)) || post 1 signalled
  report_usage
}

rank_got_term() {
  STATE_RANK_TERMINATED=1
  [[ -n $STATE_PROGRAM_PID ]] || STATE_RANK_MISSED_TERM=1
  post "$STATE_RANK_INBOX_FD" stop
}

# Another process has got Slurm's TERM, so this one's may still be on its way.
# Without it, the rank would send a TERM of its own, and the user's processes would get two.
await_own_term() {
  local deadline=$((SECONDS + OWN_TERM_SECONDS))
  while ((!STATE_RANK_TERMINATED && SECONDS < deadline)); do
    pause_for 0.05
  done
}

# handle_rank_message srun|batch TYPE WORD...
handle_rank_message() {
  local place=$1
  shift
  case ${1-} in
    set) add_variables "${@:2}" ;;
    go)
      add_variables "${@:2}"
      ((STATE_RANK_TERMINATED)) || start_program
      ;;
    pid)
      program_started "$2"
      look_for_srun_in_command
      ;;
    exited) program_exited "${@:2}" ;;
    signal)
      post 1 signalled
      signal_owned "$CTX_ROLE.$CTX_RANK" "$2" "$3"
      # A pool warns its tasks of the time limit itself.
      [[ -z $CTX_WORKER || $3 != any ]] || signal_owned 'slot.*' "$2" any
      ;;
    heard)
      post 1 signalled
      # In the batch step, the supervisor has heard the signal too, and passes it on.
      if [[ $place == srun ]] && ! signal_has_spread; then
        signal_owned "$CTX_ROLE.$CTX_RANK" "$2" any
      fi
      ;;
    look) report_activity "$2" ;;
  esac
}

greet_supervisor() {
  local host=${SLURMD_NODENAME:-$HOSTNAME} address=- master_port=0 wanted=${CTX_PLAN[$CTX_ROLE.port]}
  [[ -z ${CTX_PLAN[reports_ready]} ]] || find_address address "$host"
  if ((CTX_RANK == 0 && ${CTX_PLAN[$CTX_ROLE.count]} > 1)); then
    claim_free_port master_port
  fi
  case $wanted in
    '') STATE_RANK_PORT=0 ;;
    auto) claim_free_port STATE_RANK_PORT ;;
    *) STATE_RANK_PORT=$((wanted + CTX_LOCAL_RANK)) ;;
  esac
  post 1 hello "$CTX_ROLE" "$CTX_RANK" "$host" "$address" "$STATE_RANK_PORT" "$master_port" "${SLURM_STEP_ID:-0}"
  if [[ $wanted == [0-9]* ]] && is_listening "$STATE_RANK_PORT"; then
    report_problem "Port $STATE_RANK_PORT is already in use there. Choose another, or port: auto."
  fi
}

# report_problem TEXT: the supervisor then ends the attempt.
report_problem() {
  post 1 problem "$CTX_ROLE" "$CTX_RANK" "$1"
}
