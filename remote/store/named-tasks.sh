# What a link to a whole sweep with task ids leads to: a folder with a link task-ID to each task's files.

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
