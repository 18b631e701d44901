# A packed task that needs more than a command: a folder of its own, a container, or a batch script.

# main_task RUN_DIR SUBMISSION WORKER WORKER_ATTEMPT: its slot has set the variables that say which task it is.
main_task() {
  local name value own=()
  enter_run "$1" "$2" || exit
  enter_unit "$3" || exit
  enter_attempt "$4"
  enter_rank 0 0 0 0
  enter_packed_task "${SORTIE_TASK-}" "${SORTIE_ATTEMPT-}" "${SORTIE_SLOT-}"
  if has_task_folders && ! place_task_code; then
    : >"$CTX_SCRATCH_DIR/slot.$CTX_SLOT.unplaced"
    exit 1
  fi
  for name in SORTIE_{NODES,RESULT,SCRATCH,SLOT,GPUS_PER_NODE} SLURM_{ARRAY_TASK_ID,CPUS_PER_TASK} OMP_NUM_THREADS \
    "${GPU_VARIABLES[@]}"; do
    find_user_variable value "$name"
    [[ -z $value ]] || own+=("$name=$value")
  done
  add_variables "HOSTNAME=$HOSTNAME" "${own[@]}"
  become_role_command "slot.$CTX_SLOT"
}

place_task_code() {
  local begun=$CTX_COPY_DIR/begun.$CTX_SUBMISSION
  mkdir -p "$CTX_COPY_DIR" || return
  if [[ -n ${CTX_PLAN[fresh]} && ! -e $begun ]]; then
    store_start_fresh "$CTX_COPY_DIR" "$CTX_TASK" $((CTX_ATTEMPT - 1)) || return
    : >"$begun" || return
  fi
  if has_shared_copy; then
    mkdir -p "$CTX_WORK_DIR" || return
    store_copy_prepared "$(<"$CTX_ATTEMPT_DIR/env")" "$CTX_COPY_DIR" || return
  else
    store_install_code "$CTX_COPY_DIR" || return
  fi
  make_links strict
}
