# A command on a terminal. A session has none, so the client opens a second ssh. That waits for a script in the
# session's folder, and runs it.

stream_terminal() {
  local run=$1 slurm_id=$2 het_group=$3 host=$4 role=$5 node_rank=$6 submission=$7 attempt=$8 task=$9
  local request_file='' words=("${@:10}")
  if [[ -n $run ]]; then
    prepare_step request_file "$run" "$slurm_id"
    await_request "$request_file" || exit
    keep_in_use "$run"
    words=("$role" "$node_rank" "$submission" "$attempt" "$task")
  fi
  # The second ssh brings its own.
  drop_user_variables TERM
  {
    # bash would warn of a locale that this host lacks.
    echo '{' &&
      (export -n "${OWN_EXPORTS[@]}" && restore_user_environment && export -p) &&
      echo '} 2>/dev/null' &&
      printf '%q ' exec "$BASH" -p "$CTX_PROGRAM" terminal "$CTX_SESSION" "$CTX_CALL" "$CTX_SLURM_CLUSTER" \
        "$request_file" "$slurm_id" "$het_group" "$host" --pty "${words[@]}"
  } >"$CTX_CALL_FILE.draft" || exit
  mv "$CTX_CALL_FILE.draft" "$CTX_CALL_FILE.terminal" || exit
  # The request is kept until the client stops this call.
  read -r -u "$CTX_TOLD_FD" _
}

# main_terminal SESSION CALL SLURM_CLUSTER ARGUMENTS_OF_RUN_STEP...
main_terminal() {
  enter_session "$1"
  enter_call "$2"
  enter_slurm_cluster "$3"
  : >"$CTX_CALL_FILE.joined"
  shift 3
  on_signal INT abandon_terminal "$1"
  rm -f "$CTX_CALL_FILE.terminal" &
  end_with_session $$ </dev/null >/dev/null 2>&1 &
  run_step "$@" <&0 &
  wait $!
  exit
}

# abandon_terminal REQUEST_FILE: srun can miss a Ctrl-C while it starts. Without its request, the step runs nothing.
abandon_terminal() {
  store_delete_files "$1"
  exit 130
}

# end_with_session PID: sshd may never notice that a laptop has gone. The session does, and removes its folder.
end_with_session() {
  local pids
  trap '' HUP
  while sleep 1 && is_alive "$1"; do
    if [[ ! -d $CTX_SESSION_DIR ]]; then
      find_descendants pids "$1"
      send_signal TERM "${pids[@]}"
    fi
  done
}

op_terminal_joined() {
  local call=$1
  [[ ! -e $CTX_SESSION_DIR/$call.joined ]] || echo yes
}
