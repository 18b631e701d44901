# The node's side of exec, shell and ssh: carries out the request that agent/exec.sh has written.

# main_exec REQUEST_FILE ROLE NODE_RANK SUBMISSION ATTEMPT TASK
main_exec() {
  local signal passed_on=(TERM) status
  trap : INT TERM HUP QUIT
  # A terminal sends the others itself.
  [[ -t 0 ]] || passed_on+=(INT HUP QUIT)
  start_canary "${passed_on[@]}"
  for signal in "${passed_on[@]}"; do
    on_signal "$signal" pass_signal_to_command "$signal"
  done
  # Traps wait for a command in the foreground, and one in the background ignores Ctrl-C. But traps do run in `read`.
  # So this shell reads a pipe that the command's keeper holds open, as fd 4, until it ends.
  shopt -s lastpipe
  { keep_command "$@" 4>&1 >&5 5>&- | wait_for_end_of_input; } 5>&1
  status=${PIPESTATUS[0]}
  dismiss_canary
  exit "$status"
}

wait_for_end_of_input() {
  while true; do
    read -r -t 1 _
    # Above 128, it has only timed out or been interrupted.
    (($? > 128)) || break
    keep_program_text
  done
}

# pass_signal_to_command SIGNAL
pass_signal_to_command() {
  local pids pid
  signal_has_spread && return 0
  find_descendants pids $$
  for pid in "${pids[@]:1}"; do
    [[ $pid == "$STATE_CANARY_PID" ]] || send_signal "$1" "$pid"
  done
}

# keep_command ARGUMENTS_OF_MAIN_EXEC...: leaves the command's exit code beside the request.
keep_command() {
  local request_file=$1 status
  # With it, bash 4.2 crashes in the pipelines that merge the edits.
  shopt -u lastpipe
  trap : INT TERM HUP QUIT
  # bash itself would report a command that was killed. The command keeps the real stderr, by way of fd 3.
  {
    if [[ -t 0 ]]; then
      (become_command "$@") 2>&3 3>&-
    else
      # srun --unbuffered makes stdout a terminal, which programs would answer with colours and columns.
      (become_command "$@") 2>&3 3>&- | (trap '' INT TERM HUP QUIT && exec cat)
    fi
    status=${PIPESTATUS[0]}
  } 3>&2 2>/dev/null 4>&-
  # Without the request, nobody is waiting any more.
  [[ -e $request_file ]] || return 0
  echo "$status" >"$request_file.exit" || exit "$status"
}

# become_command ARGUMENTS_OF_MAIN_EXEC...: 125 is sortie's own failure.
become_command() {
  local request_file=$1 role=$2 node_rank=$3 words
  # Without this, bash drops a Ctrl-C that comes just as one of its commands ends.
  trap 'exit 130' INT
  enter_run "${request_file%/*}" "$4" || exit 125
  enter_unit "$6" || exit 125
  enter_attempt "$5"
  await_saved_shell
  make_scratch || exit 125
  read_request "$request_file" || exit 125
  if [[ -n ${CTX_PLAN[exec_sync]} ]] && ! sync_code </dev/null >&2; then
    echo "sortie: the edits could not be unpacked on $HOSTNAME." >&2
    exit 125
  fi

  # The user's own srun is to see the job, and not this step of one task.
  drop_user_variables '@(SLURM_@(CPU_BIND*|UNBUFFEREDIO|DISABLE_STATUS|MPI_TYPE)|SRUN_DEBUG)'
  set_user_variable SLURM_OVERLAP 1
  hide_single_task
  add_exec_variables "$role" "$node_rank"
  if [[ -n ${CTX_PLAN[exec_key]} ]]; then
    serve_ssh
    exit 0
  fi
  plan_list words exec_word
  if is_interactive_request; then
    # shellcheck disable=SC2016 # For the new bash, which has the user's variables.
    words=("$BASH" -c '[[ -x $SHELL ]] || SHELL=bash; exec "$SHELL" -i')
  fi
  become_program "${CTX_PLAN[$role.image]:-${CTX_PLAN[image]}}" "${CTX_PLAN[activate]}" '' "${words[@]}"
}

# The job may have only just started.
await_saved_shell() {
  local tries=0
  until [[ -s $CTX_ATTEMPT_DIR/shell ]] || ((++tries > 50)); do
    sleep 0.1
    relist "$CTX_ATTEMPT_DIR"
  done
}

# read_request FILE: on top of the plan.
read_request() {
  local first_key
  # A terminal's step starts after its request is there. Any other is told so by a line on stdin.
  if [[ ! -t 0 ]]; then
    read -r _ || return
  fi
  read -r first_key _ <"$1" || return
  # A request that brings code replaces the plan's.
  if [[ $first_key == code ]]; then
    plan_forget pack
    plan_forget dead
    plan_forget folder
  fi
  extend_plan "$1"
}

# This process carries out `sortie shell`.
is_interactive_request() {
  local word_count
  plan_count word_count exec_word
  [[ -n ${CTX_PLAN[exec_nodes]} ]] && ((word_count == 0))
}

# add_exec_variables ROLE NODE_RANK
add_exec_variables() {
  local role=$1 peers=() from_plan
  [[ ! -e $CTX_ATTEMPT_DIR/peers ]] || mapfile -t peers <"$CTX_ATTEMPT_DIR/peers"
  plan_list from_plan "$role.env"
  add_variables "SORTIE_NODES=${CTX_PLAN[exec_nodes]}" "${peers[@]}" "${from_plan[@]}" \
    "SORTIE_RANK=$2" "SORTIE_NODE_RANK=$2"
  add_job_variables exec
}

# Brings the working copy up to date, and makes this node see it.
sync_code() {
  local installed last_seen='' seen_file=$CTX_SCRATCH_DIR/.code waited_file=$CTX_SCRATCH_DIR/.waited
  store_read_installed installed _ "$CTX_COPY_DIR"
  if [[ $installed != "${CTX_PLAN[code]}" ]]; then
    (
      store_lock_copy "$CTX_COPY_DIR" "$waited_file" &&
        store_adopt_prepared_copy "$CTX_COPY_DIR" &&
        store_sync_code "$CTX_COPY_DIR"
    ) || return
  fi
  # Another node may have unpacked the code.
  [[ ! -e $seen_file ]] || read -r last_seen <"$seen_file"
  if [[ ($installed == "${CTX_PLAN[code]}" && $last_seen != "$installed") || -e $waited_file ]]; then
    rm -f "$waited_file"
    store_relist_copy "$CTX_COPY_DIR"
  fi
  echo "${CTX_PLAN[code]}" >"$seen_file"
}
