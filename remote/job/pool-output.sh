# What a packed task leaves. It writes its output and its result on the node's own disk, and the pool appends them to
# files of the worker's. So a task makes no file on the shared file system, and cannot write over another's log.

# More than this is copied by cat. Less is not worth a process.
SMALL_OUTPUT_BYTES=2048
LARGEST_RESULT_BYTES=1048576
RESULTS_BETWEEN_SWEEPS=200

# By slot: the size of its log in the worker's folder, and how far its task's output has been read.
declare -ga STATE_LOG_SIZES STATE_OUTPUT_FDS
# The results that have been copied, and are yet to be deleted.
declare -ga STATE_COPIED_RESULTS

# copy_new_output SLOT
copy_new_output() {
  local slot=$1 fd=${STATE_OUTPUT_FDS[$1]} log=$CTX_ATTEMPT_DIR/log.slot.$1 text=''
  if [[ -z $fd ]]; then
    [[ -s $CTX_SCRATCH_DIR/slot.$slot.log ]] || return 0
    exec {fd}<"$CTX_SCRATCH_DIR/slot.$slot.log"
    STATE_OUTPUT_FDS[slot]=$fd
  fi
  if IFS= read -r -d '' -n "$SMALL_OUTPUT_BYTES" -u "$fd" text; then
    {
      printf %s "$text"
      ((${#text} == SMALL_OUTPUT_BYTES)) || printf '\0'
      cat <&"$fd"
    } >>"$log"
  elif [[ -z $text ]] || printf %s "$text" >>"$log"; then
    ((STATE_LOG_SIZES[slot] += ${#text}))
    return 0
  fi
  STATE_LOG_SIZES[slot]=$(wc -c <"$log")
}

# keep_task_output SLOT TASK ATTEMPT: also clears the slot for its next task.
keep_task_output() {
  local slot=$1 fd result=$CTX_SCRATCH_DIR/results/$2.$3.json leftovers
  if [[ -s $CTX_SCRATCH_DIR/slot.$slot.log || -n ${STATE_OUTPUT_FDS[slot]} ]]; then
    copy_new_output "$slot"
    fd=${STATE_OUTPUT_FDS[slot]}
    [[ -z $fd ]] || exec {fd}<&-
    unset "STATE_OUTPUT_FDS[slot]"
    : >"$CTX_SCRATCH_DIR/slot.$slot.log"
  fi
  [[ ! -f $result ]] || keep_result "$2" "$3" "$result"
  leftovers=("$CTX_SCRATCH_DIR/slot.$slot"/*)
  if ((${#leftovers[@]} > 0)) || [[ ! -d $CTX_SCRATCH_DIR/slot.$slot ]]; then
    empty_scratch_folder "$CTX_SCRATCH_DIR/slot.$slot"
  fi
}

# keep_result TASK ATTEMPT FILE: as one line. To JSON, a tab is the same as a newline.
keep_result() {
  local text=''
  if ! IFS= read -r -d '' -n "$SMALL_OUTPUT_BYTES" text <"$3"; then
    printf '%s\n' "$1 $2 =${text//$'\n'/$'\t'}"
  elif (($(wc -c <"$3") > LARGEST_RESULT_BYTES)); then
    echo "$1 $2 large"
  else
    printf %s "$1 $2 ="
    tr '\n' '\t' <"$3"
    echo
  fi >>"$CTX_ATTEMPT_DIR/results" || abort_pool "the run's folder cannot be written from $HOSTNAME."
  STATE_COPIED_RESULTS+=("$3")
  if ((${#STATE_COPIED_RESULTS[@]} >= RESULTS_BETWEEN_SWEEPS)); then
    remove_from_scratch "${STATE_COPIED_RESULTS[@]}"
    STATE_COPIED_RESULTS=()
  fi
}

# name_task_failure &CAUSE SLOT CAUSE: `code`, if the task did not get as far as its command.
name_task_failure() {
  local marker=$CTX_SCRATCH_DIR/slot.$2.unplaced
  set_result "$1" "$3"
  [[ -e $marker ]] || return 0
  remove_from_scratch "$marker"
  [[ $3 != exited ]] || set_result "$1" code
}
