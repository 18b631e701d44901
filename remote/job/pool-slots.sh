# The pool's slots. Each is a small shell with the user's environment, which starts the tasks that it is sent, one after
# another. So a plain command costs one fork, and the pool's own shell stays clean.
# A slot's files are in the worker's scratch folder. `slot.N` itself is the scratch folder of its task.

# The variables by which Slurm hands out GPUs.
GPU_VARIABLES=(CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK GPU_DEVICE_ORDINAL)

# By slot: the pipe to it, its process, and when its task gets KILL.
declare -ga STATE_SLOT_PIPES STATE_SLOT_PIDS STATE_SLOT_KILL_AT
# How a task is started: as plain `words`, in a `shell` of its own, or by sortie's `program`.
declare -g STATE_TASK_STYLE STATE_LAUNCH_SCRIPT STATE_ARE_VALUES_PREPARED

open_slots() {
  local slot folders=("$CTX_SCRATCH_DIR/results")
  if has_task_folders || [[ -n ${CTX_PLAN[image]}${CTX_PLAN[script]} ]]; then
    STATE_TASK_STYLE=program
  elif [[ -n ${CTX_PLAN[activate]}${CTX_PLAN[0.text]} ]]; then
    STATE_TASK_STYLE=shell
    STATE_LAUNCH_SCRIPT=${SCRIPT_BODIES[_sortie_launch]}
  else
    STATE_TASK_STYLE=words
  fi
  for ((slot = 0; slot < CTX_PLAN[slots]; slot++)); do
    folders+=("$CTX_SCRATCH_DIR/slot.$slot")
  done
  mkdir -p "${folders[@]}" || exit
  # Once for all slots, since it reads files.
  add_job_variables slots
}

has_task_folders() {
  [[ -z ${CTX_PLAN[shared_folder]}${CTX_PLAN[remote]} ]]
}

# start_slot SLOT
start_slot() {
  local pipe=${STATE_SLOT_PIPES[$1]}
  # A slot that died may have left part of a request unread.
  [[ -z $pipe ]] || exec {pipe}>&-
  open_pipe pipe
  STATE_SLOT_PIPES[$1]=$pipe
  become_slot "$1" <&"$pipe" >&"$STATE_POOL_INBOX_FD" &
  STATE_SLOT_PIDS[$1]=$!
  # bash would report that it was killed.
  disown $!
}

# become_slot SLOT
become_slot() {
  local fd
  for fd in "$STATE_POOL_INBOX_FD" "$STATE_REQUESTS_FD" "${STATE_SLOT_PIPES[@]}" "${STATE_OUTPUT_FDS[@]}"; do
    exec {fd}>&-
  done
  # Each task then opens its own.
  [[ $STATE_TASK_STYLE != program ]] || plan_forget proxy
  add_slot_variables "$1"
  become_program '' '' "${SCRIPT_BODIES[_sortie_slot]}" "$CTX_SCRATCH_DIR/slot.$1" "$1" "$CTX_UNIT_NAME/slot.$1"
}

# add_slot_variables SLOT: its share of the worker.
add_slot_variables() {
  local slot=$1 slots=${CTX_PLAN[slots]} cpus=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}} name all share
  add_variables "SORTIE_SLOT=$slot" "SORTIE_SCRATCH=$CTX_SCRATCH_DIR/slot.$slot"
  ((slots > 1)) || return 0
  cpus=$((cpus > slots ? cpus / slots : 1))
  add_variables "SLURM_CPUS_PER_TASK=$cpus" "SRUN_CPUS_PER_TASK=$cpus"
  [[ -n ${OMP_NUM_THREADS-} ]] || add_default_variables "OMP_NUM_THREADS=$cpus"
  ((CTX_PLAN[gpus_per_node] > 0)) || [[ -n ${SLURM_JOB_GPUS-}${SLURM_STEP_GPUS-} ]] || return 0
  for name in "${GPU_VARIABLES[@]}"; do
    find_user_variable all "$name"
    [[ -n $all ]] || continue
    find_gpu_share share "$slot" "$slots" "$all"
    add_variables "$name=$share"
    all=${share//[^,]/}
    add_variables "SORTIE_GPUS_PER_NODE=$((${#all} + 1))"
  done
}

# find_gpu_share &GPUS SLOT SLOT_COUNT GPUS: equally many of its own, or else one that it shares.
find_gpu_share() {
  local gpus each IFS=,
  # shellcheck disable=SC2206 # Numbers or UUIDs.
  gpus=($4)
  each=$((${#gpus[@]} / $3))
  if ((each > 0)); then
    set_result "$1" "${gpus[*]:$2*each:each}"
  else
    set_result "$1" "${gpus[$2 % ${#gpus[@]}]}"
  fi
}

# send_to_slot SLOT TASK ATTEMPT PARAMS_LINE
send_to_slot() {
  local slot=$1 task=$2 values=() words
  if [[ $STATE_TASK_STYLE == program ]]; then
    words=(/bin/bash -p "$CTX_PROGRAM" task "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$CTX_WORKER" "$CTX_ATTEMPT")
  else
    if [[ -z $STATE_ARE_VALUES_PREPARED ]]; then
      plan_list words 0.word
      prepare_task_values "$4" "${words[@]}"
      STATE_ARE_VALUES_PREPARED=1
    fi
    find_task_values values words "$4"
  fi
  if [[ $STATE_TASK_STYLE == shell ]]; then
    printf '%s\0' "$CTX_SCRATCH_DIR/slot.$slot.functions" . '' "${CTX_PLAN[activate]}" "${CTX_PLAN[0.text]}" \
      1 "SORTIE_TASK=$task" "${words[@]}" >"$CTX_SCRATCH_DIR/slot.$slot.feed" || exit
    words=("$BASH" --norc -c "$STATE_LAUNCH_SCRIPT" bash 9)
  fi
  [[ -n ${STATE_SLOT_PIDS[slot]} ]] || start_slot "$slot"
  # bash reads a pipe a byte at a time, so the slot adds whatever it can work out.
  printf '%s\0' "$task $3 ${#values[@]} $((${#values[@]} + ${#words[@]}))" "${values[@]}" "${words[@]}" >&"${STATE_SLOT_PIPES[slot]}"
  unset "STATE_SLOT_KILL_AT[slot]"
}

# An idle slot that has died is started anew for its next task.
forget_dead_slots() {
  local slot
  for slot in "${!STATE_SLOT_PIDS[@]}"; do
    [[ -n ${STATE_SLOT_TASKS[slot]} ]] || is_alive "${STATE_SLOT_PIDS[slot]}" || unset "STATE_SLOT_PIDS[slot]"
  done
}

# has_slot_died SLOT
has_slot_died() {
  have_vanished "$STATE_POOL_INBOX_FD" "${STATE_SLOT_PIDS[$1]}"
}

# stop_slot_task SLOT: TERM, and KILL if it is called again after the time to clean up.
stop_slot_task() {
  if [[ -z ${STATE_SLOT_KILL_AT[$1]} ]]; then
    kill_slot_task "$1" TERM && STATE_SLOT_KILL_AT[$1]=$((SECONDS + STOP_GRACE_SECONDS))
  elif ((SECONDS > STATE_SLOT_KILL_AT[$1])); then
    kill_slot_task "$1" KILL
  fi
}

# kill_slot_task SLOT SIGNAL: each of its processes gets the signal once. Fails if the task has no process yet.
kill_slot_task() {
  local task='' leader='' owned process group targets=()
  # The slot may not have written it yet.
  read -r task leader 2>/dev/null <"$CTX_SCRATCH_DIR/slot.$1.pid"
  [[ $task == "${STATE_SLOT_TASKS[$1]%%:*}" && -n $leader ]] || return
  find_owned owned
  for process in "${owned[@]}"; do
    [[ ${process#*:} == "slot.$1" ]] || continue
    read_process _ _ group _ "${process%%:*}" || continue
    [[ $group == "$leader" ]] || targets+=("${process%%:*}")
  done
  send_signal "$2" "-$leader" "${targets[@]}"
  return 0
}

close_slots() {
  send_signal KILL "${STATE_SLOT_PIDS[@]}"
}

# The body is a script, which gets the start of its files' names, its number, and the mark of its tasks' processes.
# It shares its shell with the user's functions, so all its names start with _sortie_.
_sortie_slot() {
  builtin set +e -m
  _sortie_files=$1
  _sortie_results=${1%/*}/results
  _sortie_terminated=
  _sortie_is_busy=
  # It stays only to report its task's end.
  builtin trap '_sortie_terminated=1; [[ -n $_sortie_is_busy ]] || builtin exit' TERM
  builtin trap : HUP INT QUIT USR1 USR2
  {
    builtin shopt -p extglob
    builtin declare -f
  } >|"$_sortie_files.functions"
  builtin : >>"$_sortie_files.feed"
  # Only the shell's own report tells a task that was killed from one that exited with the same number.
  exec 2>>"$_sortie_files.report"

  # Read as bytes: in a UTF-8 locale, bash can lose the NUL after text that is not UTF-8.
  _sortie_read_request() {
    builtin local LC_ALL=C IFS=' ' TMOUT=0
    builtin read -r -d '' _sortie_task _sortie_attempt _sortie_value_count _sortie_count || builtin return
    IFS=
    _sortie_items=()
    for ((_sortie_at = 0; _sortie_at < _sortie_count; _sortie_at++)); do
      builtin read -r -d '' '_sortie_items[_sortie_at]' || builtin return
    done
  }

  while [[ -z $_sortie_terminated ]] && _sortie_read_request; do
    _sortie_is_busy=1
    builtin : >|"$_sortie_files.report"
    (
      builtin export "SORTIE_TASK=$_sortie_task" "SLURM_ARRAY_TASK_ID=$_sortie_task" "SORTIE_ATTEMPT=$_sortie_attempt" \
        "SORTIE_RESULT=$_sortie_results/$_sortie_task.$_sortie_attempt.json" \
        "${_sortie_items[@]:0:_sortie_value_count}" "SORTIE_OWNER=$3"
      exec -- "${_sortie_items[@]:_sortie_value_count}"
    ) </dev/null >>"$_sortie_files.log" 2>&1 9<"$_sortie_files.feed" &
    _sortie_pid=$!
    builtin echo "$_sortie_task $_sortie_pid" >|"$_sortie_files.pid"
    _sortie_status=0
    # A trapped signal makes `wait` return early.
    until builtin wait "$_sortie_pid"; do
      builtin kill -0 "$_sortie_pid" 2>/dev/null && builtin continue
      builtin wait "$_sortie_pid"
      _sortie_status=$?
      builtin break
    done
    _sortie_cause=exited
    # Under `bash -c`, an exit is reported too: `[1]+  Exit 139  ...`, in the user's language.
    if ((_sortie_status > 128)) && builtin read -r _sortie_report <"$_sortie_files.report"; then
      [[ $_sortie_report == \[*" $_sortie_status "* ]] || _sortie_cause=signalled
    fi
    # What it has left behind, such as a tee, gets a moment to finish, then TERM, and after ten seconds KILL.
    for ((_sortie_tick = 0; _sortie_tick <= 104; _sortie_tick++)); do
      builtin kill -0 -- "-$_sortie_pid" 2>&- || builtin break
      ((_sortie_tick != 2)) || builtin kill -TERM -- "-$_sortie_pid" 2>/dev/null
      ((_sortie_tick != 102)) || builtin kill -KILL -- "-$_sortie_pid" 2>/dev/null
      builtin command -p sleep 0.1
    done
    [[ -z $_sortie_terminated ]] || _sortie_cause=terminated
    builtin printf '  %s\n' "ended $2 $_sortie_status $_sortie_cause"
    _sortie_is_busy=
  done
}
