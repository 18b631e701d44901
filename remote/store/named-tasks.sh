# What a link to a whole sweep shows: a link task-N or task-ID to each task's files, as `pull` names them.

# store_link_tasks_by_number SWEEP_DIR: it leaves out pruned tasks. The links lie in tasks/ itself, where the first
# release led such a link, so that programs which walk the real folders N/work still find them.
store_link_tasks_by_number() {
  local run_dir=$1 task_lists task_list task link wanted=()
  relist "$run_dir"
  # No task has started, and the caller reports that.
  [[ -d $run_dir/tasks ]] || return 0
  store_list_tasks task_lists "$run_dir"
  if [[ ! -e $run_dir/params ]]; then
    # A purge has taken the list.
    for link in "$run_dir"/tasks/+([0-9]); do
      task=${link##*/}
      wanted[task]=1
    done
  fi
  for task_list in "${task_lists[@]}"; do
    for task in ${task_list#* }; do
      wanted[task]=1
    done
  done
  for link in "$run_dir"/tasks/task-+([0-9]); do
    task=${link##*-}
    [[ -n ${wanted[task]} ]] || rm -f "$link"
    unset 'wanted[task]'
  done
  for task in "${!wanted[@]}"; do
    link=$run_dir/tasks/task-$task
    # Another job may have been quicker.
    ln -sT "$task/work" "$link" 2>/dev/null && continue
    relist "$run_dir/tasks"
    [[ -L $link ]] || return
  done
}

# store_name_tasks &FOLDER SWEEP_RUN: made once for each submission that links there. It leaves out pruned tasks.
store_name_tasks() {
  local named_dir=$CTX_RUN_DIR/named.$CTX_SUBMISSION.$2
  local draft_dir=$named_dir.$HOSTNAME.$BASHPID
  set_result "$1" "$named_dir"
  [[ ! -d $named_dir ]] || return 0
  mkdir -p "$draft_dir" || return
  # Another task may have been quicker.
  if ! link_tasks_by_id "$draft_dir" "$CTX_STORE/runs/$2" || ! mv -T "$draft_dir" "$named_dir" 2>/dev/null; then
    remove_tree "$draft_dir"
    relist "$CTX_RUN_DIR"
  fi
  [[ -d $named_dir ]]
}

# link_tasks_by_id FOLDER SWEEP_DIR: fails if a task's id is gone, since a job must not gather only some of them.
link_tasks_by_id() {
  local run_dir=$2 file task id ids=() task_lists task_list
  relist "$run_dir"
  for file in "$run_dir"/ids.*; do
    while IFS=$'\t' read -r task id; do
      ids[task]=$id
    done <"$file"
  done
  store_list_tasks task_lists "$run_dir"
  for task_list in "${task_lists[@]}"; do
    for task in ${task_list#* }; do
      [[ -n ${ids[task]} ]] || return
      ln -sT "$run_dir/tasks/$task/work" "$1/task-${ids[task]}" || return
    done
  done
}
