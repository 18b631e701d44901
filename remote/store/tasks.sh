# Which submission each task of a sweep belongs to. `params` lists the tasks of the first submission, and params.S those
# of a later one. The last submission that lists a task has it, and earlier ones may still run their other tasks.

# store_open_submissions &NUMBERS RUN_DIR: the latest submission, after those that were live when it was made.
store_open_submissions() {
  local run_dir=$2 newest earlier=()
  store_latest_submission newest "$run_dir"
  if ((newest > 1)); then
    read -ra earlier < <(grep -sa -m 1 '^beside ' "$run_dir/plan.$newest")
  fi
  set_array "$1" "${earlier[@]:1}" "$newest"
}

# store_params_file &FILE RUN_DIR SUBMISSION: the file with the lines of that submission's tasks.
store_params_file() {
  local run_dir=$2
  if (($3 == 1)); then
    set_result "$1" "$run_dir/params"
  else
    set_result "$1" "$run_dir/params.$3"
  fi
}

# store_task_submission &NUMBER RUN_DIR TASK
store_task_submission() {
  local run_dir=$2 candidate
  store_latest_submission candidate "$run_dir"
  while ((candidate > 1)) && ! grep -qsaE "^$3("$'\t'"|\$)" "$run_dir/params.$candidate"; do
    ((--candidate))
  done
  set_result "$1" "$candidate"
}

# store_is_replaced RUN_DIR SUBMISSION [TASK]: a later submission has taken over that task, or the whole run.
store_is_replaced() {
  local task_owner
  store_is_resubmitted "$1" "$2" || return
  [[ -n ${3-} ]] || return 0
  store_task_submission task_owner "$1" "$3"
  ((task_owner > $2))
}

# store_is_being_submitted RUN: a submitter keeps its folder in staging/ until it has finished, or if it is killed.
store_is_being_submitted() {
  local staged_dirs=("$CTX_STORE"/staging/*/@("$1"))
  ((${#staged_dirs[@]} > 0))
}

# store_has_pruned_tasks RUN_DIR
store_has_pruned_tasks() {
  local run_dir=$1
  [[ -e $run_dir/journal ]] && grep -qa '^pruned ' "$run_dir/journal"
}

# store_list_tasks &LINES RUN_DIR: `SUBMISSION TASK...` for each submission that has tasks which are not pruned.
store_list_tasks() {
  local run_dir=$2 newest number params_file task owners=() pruned_in ranges range lists=()
  store_latest_submission newest "$run_dir"
  for ((number = 1; number <= newest; number++)); do
    store_params_file params_file "$run_dir" "$number"
    # The first release wrote none for a retry.
    [[ -e $params_file ]] || continue
    # shellcheck disable=SC2013 # They are numbers, and `read` takes a pipe one byte at a time.
    for task in $(cut -f 1 "$params_file"); do
      owners[task]=$number
    done
  done
  while read -r _ pruned_in ranges _; do
    for range in ${ranges//,/ }; do
      for ((task = ${range%-*}; task <= ${range#*-}; task++)); do
        [[ ${owners[task]} != "$pruned_in" ]] || unset 'owners[task]'
      done
    done
  done < <(grep -sa '^pruned .* ;$' "$run_dir/journal")
  for task in "${!owners[@]}"; do
    number=${owners[task]}
    [[ -n ${lists[number]:+set} ]] || lists[number]=$number
    lists[number]+=" $task"
  done
  set_array "$1" "${lists[@]}"
}

# store_paired_task &NEEDED_TASK NEEDED_RUN TASK: for `on: each` in the loaded plan. Fails if the pairing is gone.
# pairs.S has lines of `TASK NEEDED_RUN NEEDED_TASK`. A task without one is paired with its own number.
store_paired_task() {
  local pair=''
  if [[ -n ${CTX_PLAN[has_pairs]} ]]; then
    pair=$(exec grep -s -m 1 "^$3 $2 " "$CTX_RUN_DIR/pairs.$CTX_SUBMISSION")
    (($? < 2)) || return
  fi
  pair=${pair:-$3}
  set_result "$1" "${pair##* }"
}

# store_is_packed RUN_DIR SUBMISSION: workers run its tasks.
store_is_packed() {
  grep -qsa '^workers ' "$1/plan.$2"
}

# store_print_packed_successes RUN_DIR SUBMISSION: the numbers of the tasks that have completed in it.
store_print_packed_successes() {
  local run_dir=$1
  # Every name is a pattern, so that the folders are listed and NFS looks again.
  on_files 3 sed -nE 's/^end ([0-9]+) [0-9]+ [0-9]+ 0 exited final [0-9]+ ;$/\1/p' \
    "$run_dir"/@(workers)/"$2".*/attempt.*/@(ledger)
}
