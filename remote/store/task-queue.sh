# The queue through which the workers of a packed sweep share out its tasks. docs/run-folder.md has the format.
# It takes no lock, which a worker could die with. The one file `turn.COUNT.VERSION` names the version that counts.
# A worker writes a new version, and then renames that file. Of several who try, only one still finds it.

# As last read: the tasks that nobody has, and by holder those that workers have. A holder is WORKER.ATTEMPT.
declare -ga STATE_FREE_TASKS
declare -gA STATE_HELD_TASKS
declare -g STATE_QUEUE_TURN

# store_read_queue: fails if the queue is damaged or cannot be made.
store_read_queue() {
  local queue_dir=$CTX_RUN_DIR/workers/queue.$CTX_SUBMISSION turns try
  for ((try = 0; try < 100; try++)); do
    # A listing during a rename may show both names, or neither.
    turns=("$queue_dir"/turn.*)
    if ((${#turns[@]} == 1)) && read_queue_version "${turns[0]}"; then
      return 0
    fi
    [[ -d $queue_dir ]] || make_queue "$queue_dir" || return
    ((try < 2)) || sleep 0.1
  done
  return 1
}

# read_queue_version TURN_FILE
read_queue_version() {
  local name=${1##*/turn.} holder items='' is_whole=''
  STATE_QUEUE_TURN=$1
  STATE_FREE_TASKS=()
  STATE_HELD_TASKS=()
  # Its author may be writing over it, if the turn has moved on since.
  while read -r holder items; do
    # shellcheck disable=SC2206 # Digits and punctuation.
    case $holder in
      free) STATE_FREE_TASKS=($items) ;;
      end) [[ $items != "${name%%.*}" ]] || is_whole=1 ;;
      *) STATE_HELD_TASKS[$holder]=$items ;;
    esac
  done 2>/dev/null <"${1%/*}/${name#*.}"
  [[ -n $is_whole ]]
}

# make_queue FOLDER: the first rename wins, since no folder can replace one that holds files.
make_queue() {
  local draft=$1.$HOSTNAME.$BASHPID todo ledgers=("$CTX_RUN_DIR/workers/$CTX_SUBMISSION".*/attempt.*/@(ledger))
  # This host does not see it yet, or a purge has taken it. A new one would run finished tasks again.
  ((${#ledgers[@]} == 0)) || return 0
  plan_list todo todo
  mkdir -p "$draft" || return
  printf '%s\n' "free ${todo[*]}" 'end 0' >"$draft/first" || return
  : >"$draft/turn.0.first" || return
  mv -T "$draft" "$1" 2>/dev/null || remove_tree "$draft"
  relist "${1%/*}"
}

# store_change_queue &OUTCOME HOLDER ITS_TASKS FREE_TASK...: replaces the version that was last read.
#   changed     it counts now
#   overtaken   another worker was quicker. On NFS the rename may have worked all the same, so read the queue again
#   unwritable  the disk is full
store_change_queue() {
  local holder=$2 queue_dir=${STATE_QUEUE_TURN%/*} name=${STATE_QUEUE_TURN##*/turn.} count version other lines=()
  count=$((${name%%.*} + 1))
  # Each worker has two files, so it never writes over the version that counts.
  version=$CTX_WORKER.a
  [[ ${name#*.} != "$version" ]] || version=$CTX_WORKER.b
  for other in "${!STATE_HELD_TASKS[@]}"; do
    [[ $other == "$holder" ]] || lines+=("$other ${STATE_HELD_TASKS[$other]}")
  done
  [[ -z $3 ]] || lines+=("$holder $3")
  if ! printf '%s\n' "free ${*:4}" "${lines[@]}" "end $count" >"$queue_dir/$version"; then
    set_result "$1" unwritable
  elif mv -T "$STATE_QUEUE_TURN" "$queue_dir/turn.$count.$version" 2>/dev/null; then
    set_result "$1" changed
  elif relist "$queue_dir" && [[ -w $queue_dir ]]; then
    set_result "$1" overtaken
  else
    set_result "$1" unwritable
  fi
}

# As last read: every task has had its last attempt.
store_is_queue_empty() {
  ((${#STATE_FREE_TASKS[@]} + ${#STATE_HELD_TASKS[@]} == 0))
}

# The lines of src/protocol/ledger.ts. Only this attempt of the worker writes its ledger.

# record_task_start TASK ATTEMPT SLOT LOG_START STRIKES
record_task_start() {
  printf 'start %s %s %(%s)T %s %s %s ;\n' "$1" "$2" -1 "$3" "$4" "$5" >>"$CTX_ATTEMPT_DIR/ledger"
}

# record_task_end TASK ATTEMPT CODE CAUSE NEXT LOG_END
record_task_end() {
  printf 'end %s %s %(%s)T %s %s %s %s ;\n' "$1" "$2" -1 "$3" "$4" "$5" "$6" >>"$CTX_ATTEMPT_DIR/ledger"
}
