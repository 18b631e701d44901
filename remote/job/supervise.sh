# The supervisor: runs one attempt, from its start event to its exit event.
# Everything that happens reaches it as a message in its inbox: from ranks, from the preparer, from its own traps.

declare -g STATE_INBOX_FD
# Set once the supervisor has got TERM.
declare -g STATE_TERMINATED

# supervise TRIES: the count includes this one. Afterwards, STATE_EXIT_CODE and STATE_NEXT say how it went.
supervise() {
  local tries=$1
  reset_attempt
  reset_controls
  reset_deadlines
  reset_preparer
  reset_roles
  open_inbox
  number_attempt
  trace "$CTX_UNIT_NAME attempt $CTX_ATTEMPT, job $CTX_SLURM_ID"
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    place_step
  else
    skip_old_controls
    find_cgroups /proc/self/cgroup /sys/fs/cgroup
  fi
  if may_start; then
    start_attempt
    run_stages
  fi
  stop_roles
  stop_preparer
  end_attempt "$tries"
  dismiss_canary
}

open_inbox() {
  local signal
  STATE_TERMINATED=
  set -m
  start_canary TERM
  set +m
  open_pipe STATE_INBOX_FD
  trap supervisor_got_term TERM
  trap supervisor_got_urg URG
  for signal in HUP INT QUIT USR1 USR2; do
    on_signal "$signal" post "$STATE_INBOX_FD" forward "$signal"
  done
}

supervisor_got_term() {
  STATE_TERMINATED=1
  preparer_got_term
  post "$STATE_INBOX_FD" wake
}

supervisor_got_urg() {
  expect_controls
  post "$STATE_INBOX_FD" wake
}

# Returns when the attempt has been concluded, at whatever stage.
run_stages() {
  is_concluded && return
  start_preparer
  await is_prepared || return
  forget_preparer

  # In an allocation, the workers were started first, to find out which nodes they get.
  [[ -n ${CTX_PLAN[allocation]} ]] || start_workers
  await workers_have_greeted || return
  release_workers
  start_ready_deadline
  await workers_are_ready || return
  set_ready_deadline ''
  report_ready

  start_controller
  [[ -z ${CTX_PLAN[idle]} ]] || open_allocation
  await false
}

# await CONDITION: handles whatever comes until that command succeeds. Fails if the attempt is concluded first.
await() {
  local message pause
  until is_concluded || "$1"; do
    pause=1
    if is_expecting_controls || is_open_allocation; then
      pause=0.2
    fi
    if next_message message "$STATE_INBOX_FD" "$pause"; then
      handle_message "${message[@]}"
    else
      keep_program_text
    fi
    [[ -z $STATE_TERMINATED ]] || handle_term
    read_expected_controls
    check_deadlines
    if is_open_allocation; then
      tend_allocation
    fi
    if [[ -n ${CTX_PLAN[allocation]} && -e $CTX_STORE/runs/${CTX_PLAN[allocation]}/closing ]]; then
      conclude 143 interrupted
    fi
  done
  ! is_concluded
}

# Other jobs need not parse an allocation's functions.
is_open_allocation() {
  [[ -n ${CTX_PLAN[idle]} ]] && is_allocation_open
}

# drain_until CONDITION SECONDS: like await, for after the attempt has been concluded.
drain_until() {
  local message deadline=$((SECONDS + $2))
  until "$1" || ((SECONDS > deadline)); do
    if next_message message "$STATE_INBOX_FD" 1; then
      handle_message "${message[@]}"
    fi
  done
}

# handle_message TYPE WORD...
handle_message() {
  case ${1-} in
    preparing) preparer_started "$2" ;;
    stage) preparer_reached "$2" ;;
    prepared) preparer_ended "$2" ;;
    launcher) launcher_started "$2" "$3" ;;
    gone) launcher_ended "$2" "$3" ;;
    hello) rank_greeted "${@:2}" ;;
    listening) rank_is_listening "$2" "$3" ;;
    problem) rank_has_problem "$2" "$3" "${*:4}" ;;
    caught) rank_caught_warning ;;
    signalled) rank_got_signal ;;
    srun) rank_runs_srun ;;
    unmeasured) rank_is_partly_measured ;;
    oom) note_memory_kill "$2" ;;
    exited) rank_exited "${@:2}" ;;
    finished) rank_finished "${@:2}" ;;
    forward) tell_roles signal "$2" any ;;
    placed) inner_run_placed ;;
    left) inner_run_left ;;
    busy) node_is_busy ;;
    quiet) node_is_quiet "$2" "$3" ;;
    # `wake`, or whatever a site's prolog prints on srun's stdout.
    *) return 0 ;;
  esac
  trace "$*"
}

# A batch script's `--signal=B:TERM@60` is meant for the script. Slurm logs a cancel for that too, so it is asked.
handle_term() {
  local description
  trace 'got TERM'
  if [[ -n ${CTX_PLAN[script]} && -z ${CTX_PLAN[allocation]} ]] && is_prepared; then
    slurm_show_job description 5 "$CTX_SLURM_ID"
    if [[ $description == *' JobState=RUNNING '* ]]; then
      STATE_TERMINATED=
      : >"$CTX_SLURM_OUTPUT"
      tell_roles signal TERM any
      return
    fi
  fi
  conclude 143 interrupted
}

is_terminated() {
  [[ -n $STATE_TERMINATED ]]
}
