# What the user asks of a packed sweep's single tasks. They are no Slurm jobs, so the pool reads the run's journal.

declare -g STATE_REQUESTS_FD
# The start of a line that is still being written.
declare -g STATE_PARTIAL_REQUEST
# By task.
declare -ga STATE_CANCELLED_TASKS

open_requests() {
  # If this node once found it missing, NFS would hide it for up to a minute.
  : >>"$CTX_RUN_DIR/journal"
  exec {STATE_REQUESTS_FD}<"$CTX_RUN_DIR/journal" || exit
  read_requests
}

read_requests() {
  local line
  # Opening it makes NFS ask the server.
  : <"$CTX_RUN_DIR/journal"
  while IFS= read -r -u "$STATE_REQUESTS_FD" line; do
    # shellcheck disable=SC2086 # These lines hold numbers and the name of a signal.
    case $STATE_PARTIAL_REQUEST$line in
      @(cancelled|signalled)" $CTX_SUBMISSION "*) handle_request $STATE_PARTIAL_REQUEST$line ;;
    esac
    STATE_PARTIAL_REQUEST=
  done
  STATE_PARTIAL_REQUEST+=$line
}

# handle_request cancelled|signalled SUBMISSION TIME TASK [SIGNAL]
handle_request() {
  local task=$4 slot
  if [[ $1 == cancelled ]]; then
    if [[ $task == all ]]; then
      stop_pool
    else
      STATE_CANCELLED_TASKS[task]=1
    fi
    return 0
  fi
  for slot in "${!STATE_SLOT_TASKS[@]}"; do
    if [[ $task == "${STATE_SLOT_TASKS[slot]%%:*}" ]]; then
      signal_owned "slot.$slot" "$5" any
    fi
  done
}
