# The supervisor's side of the preparer, which is the process that runs prepare.sh.

# The keeper is the preparer's parent, and reports its id and its end.
declare -g STATE_PREPARER_PID STATE_PREPARER_KEEPER STATE_IS_PREPARING STATE_PREPARER_STAGE
# TERM came before the preparer's id did, so Slurm may not have found that process to signal it.
declare -g STATE_PREPARER_MISSED_TERM

reset_preparer() {
  STATE_PREPARER_PID=
  STATE_IS_PREPARING=
  STATE_PREPARER_STAGE=problem
  STATE_PREPARER_MISSED_TERM=
}

start_preparer() {
  STATE_IS_PREPARING=1
  # bash would report a preparer that was killed.
  keep_preparer 2>/dev/null &
  STATE_PREPARER_KEEPER=$!
}

keep_preparer() {
  trap : TERM
  # A process group of its own.
  set -m
  (prepare_attempt "$STATE_NODES") </dev/null >>"$CTX_ATTEMPT_DIR/log" 2>&1 &
  post "$STATE_INBOX_FD" preparing $!
  trap '' TERM
  wait $!
  post "$STATE_INBOX_FD" prepared $?
}

# preparer_started PID
preparer_started() {
  STATE_PREPARER_PID=$1
}

# preparer_reached STAGE
preparer_reached() {
  STATE_PREPARER_STAGE=$1
}

# preparer_ended STATUS
preparer_ended() {
  STATE_IS_PREPARING=
  if (($1 != 0)) && ! is_terminated; then
    conclude "$1" "$STATE_PREPARER_STAGE"
  fi
}

preparer_got_term() {
  [[ -n $STATE_PREPARER_PID ]] || STATE_PREPARER_MISSED_TERM=1
}

# It has succeeded. Whatever its setup left running is ended with the ranks.
forget_preparer() {
  STATE_PREPARER_PID=
}

is_prepared() {
  [[ -z $STATE_IS_PREPARING ]]
}

is_preparer_gone() {
  is_prepared && return 0
  [[ -z $STATE_PREPARER_PID ]] && have_vanished "$STATE_INBOX_FD" "$STATE_PREPARER_KEEPER"
}

is_preparer_known() {
  [[ -n $STATE_PREPARER_PID ]] || is_preparer_gone
}

# Tells those who wait for a shared build how it has ended, if the preparer was killed before it could.
close_shared_build() {
  local shared_dir
  for shared_dir in ${CTX_PLAN[setup_folder]:+"$CTX_STORE/${CTX_PLAN[setup_folder]}"} "$CTX_RUN_DIR"/prepared/*; do
    close_own_try "$shared_dir"
  done
}

# close_own_try FOLDER
close_own_try() {
  local claim_dir
  store_find_own_open_try claim_dir "$1" || return 0
  # Slurm's TERM may have reached the preparer first.
  [[ $STATE_CAUSE != setup ]] || drain_until is_terminated 1
  if [[ $STATE_CAUSE == setup ]] && ! is_terminated; then
    store_fail_try "$claim_dir" "$STATE_EXIT_CODE"
  else
    store_hand_over_try "$claim_dir"
  fi
}

# Does for a setup that failed or was cut short what a rank does for its program.
stop_preparer() {
  local reaper owned deadline pause=0.02
  [[ -n $STATE_IS_PREPARING$STATE_PREPARER_PID ]] || return 0
  drain_until is_preparer_known 2
  start_reaper reaper
  if [[ -z $STATE_IS_PREPARING ]] && may_have_had_term "$STATE_EXIT_CODE"; then
    drain_until is_terminated "$OWN_TERM_SECONDS"
  fi
  find_owned owned
  terminate_owned "$STATE_PREPARER_PID" '' 1 "${STATE_TERMINATED:-0}" "$STATE_PREPARER_MISSED_TERM" "${owned[@]}"
  drain_until is_preparer_gone 15
  close_shared_build

  find_kill_deadline deadline "${STATE_TERMINATED:-0}"
  while ((${#owned[@]} > 0)); do
    sleep "$pause"
    pause=0.2
    kill_when_overdue "$deadline" "$STATE_PREPARER_PID" "${owned[@]}" || break
    find_owned owned
  done
  send_signal KILL ${STATE_PREPARER_PID:+"-$STATE_PREPARER_PID"} "$reaper"
}
