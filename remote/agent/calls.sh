# The operations that are running. Each is a process group, which the client knows by the number of its call.
# src/protocol/operation.ts describes the three kinds: op_*, stream_* and commit_*.

# By call: the process groups that are stopped when the client goes, and the pipes to the streams.
declare -gA STATE_CALL_GROUPS STATE_TOLD_FDS STATE_CREDIT_FDS
# The process groups that were sent TERM, and may not be gone yet.
declare -gA STATE_STOPPED_GROUPS
declare -g STATE_PIECES_FED

start_heartbeat() {
  (
    while sleep "$HEARTBEAT_SECONDS" && is_alive $$; do
      send_text beat
    done
  ) </dev/null >/dev/null 2>&1 &
  STATE_CALL_GROUPS[0]=$!
}

# start_call CALL OPERATION ARGUMENT...
start_call() {
  local call=$1 operation=$2 told_fd='' credit_fd=''
  if [[ $operation == stream_* ]]; then
    open_pipe told_fd
    open_pipe credit_fd
    STATE_TOLD_FDS[$call]=$told_fd
    STATE_CREDIT_FDS[$call]=$credit_fd
  fi
  (
    enter_call "$call" "$told_fd" "$credit_fd"
    run_operation "${@:2}"
  ) </dev/null >/dev/null 2>&1 &
  disown $!
  # The id may have been used before.
  unset "STATE_STOPPED_GROUPS[$!]"
  if [[ $operation != commit_* ]]; then
    STATE_CALL_GROUPS[$call]=$!
  fi
}

# run_operation OPERATION ARGUMENT...: sends its output, and then its status with its errors.
run_operation() {
  local status errors
  set +m
  if [[ $1 == commit_* ]]; then
    trap '' HUP
  fi
  trace "call $CTX_CALL $1"
  errors=$(
    exec 2>&1 >"$CTX_CALL_FILE.out"
    # The check is how a user finds out what is wrong with the site.
    [[ $1 == op_@(check_site|log_out) ]] || require_usable_site
    if [[ -d $CTX_STORE ]]; then
      cd "$CTX_STORE" || exit
    fi
    dispatch_operation "$@"
  )
  status=$?
  # Otherwise the lost output would pass for an empty answer.
  if ((status == 0)) && [[ ! -e $CTX_CALL_FILE.out && $1 != op_log_out ]]; then
    errors=$(fail cluster_error "The answer was lost, because $CTX_SESSION_DIR on $HOSTNAME was deleted meanwhile." \
      'What you asked for may have been done. Check with sortie ls, and try again.' 2>&1)
    status=$?
  fi
  trace "call $CTX_CALL $1: status $status"
  # Reports shrink to about a tenth. A read that succeeds shows, without a process, that the file is long.
  if [[ $1 == op_@(inspect|list|difference|lookup|results|logs|fresh_logs) ]] &&
    read -r -N "$COMPRESS_BYTES" _ <"$CTX_CALL_FILE.out"; then
    send_output 'out gzip' gzip -1 <"$CTX_CALL_FILE.out" || status=$?
  elif [[ -s $CTX_CALL_FILE.out ]]; then
    send_output out cat "$CTX_CALL_FILE.out"
  fi
  send_text end "$status"$'\n'"$errors"
  rm -f "$CTX_CALL_FILE".{out,exit}
}

# check_argument_count GIVEN FIXED ITEM_SIZE: for dispatch_operation. The item size is 0 if no list follows.
check_argument_count() {
  local given=$1 fixed=$2 item_size=$3
  if ((item_size == 0 ? given != fixed : given < fixed || (given - fixed) % item_size != 0)); then
    fail internal "An operation was called with $given arguments, which does not fit its declaration."
  fi
}

# is_call_listening CALL
is_call_listening() {
  [[ -n ${STATE_TOLD_FDS[$1]} ]]
}

# tell_call CALL LINE
tell_call() {
  printf '%s\n' "$2" >&"${STATE_TOLD_FDS[$1]}"
}

# feed_call CALL SIZE: the bytes go through a file, so that a command that does not read cannot block the main loop.
feed_call() {
  ((++STATE_PIECES_FED))
  if receive_bytes "$2" "$CTX_SESSION_DIR/fed.$STATE_PIECES_FED" anew; then
    tell_call "$1" "$STATE_PIECES_FED"
  else
    rm -f "$CTX_SESSION_DIR/fed.$STATE_PIECES_FED"
    tell_call "$1" lost
  fi
}

# credit_call CALL
credit_call() {
  printf 1 >&"${STATE_CREDIT_FDS[$1]}"
}

# stop_call CALL: the client also sends this after a call has ended, so that its pipes are closed.
stop_call() {
  local call=$1 group=${STATE_CALL_GROUPS[$1]} fd
  if [[ -n $group ]] && send_signal TERM "-$group"; then
    STATE_STOPPED_GROUPS[$group]=-$group
  fi
  for fd in ${STATE_TOLD_FDS[$call]} ${STATE_CREDIT_FDS[$call]}; do
    exec {fd}>&-
  done
  unset "STATE_CALL_GROUPS[$call]" "STATE_TOLD_FDS[$call]" "STATE_CREDIT_FDS[$call]"
}

stop_all_calls() {
  local call
  for call in "${!STATE_CALL_GROUPS[@]}"; do
    stop_call "$call"
  done
}

# A bash that gets TERM just as it forks dies without its child, so the signal is repeated until the group is gone.
stop_calls_again() {
  local group
  for group in "${!STATE_STOPPED_GROUPS[@]}"; do
    send_signal TERM "-$group" || unset "STATE_STOPPED_GROUPS[$group]"
  done
}

kill_stopped_calls() {
  send_signal KILL "${STATE_STOPPED_GROUPS[@]}"
}
