# Where a Slurm job begins and ends. It works on one unit: a run, or one task of a sweep.

# main_job RUN_DIR SUBMISSION CHUNK
main_job() {
  local chunk=$3 slurm_id=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} claim chunk_line offset indices task=''
  enter_run "$1" "$2" || exit
  store_claim_chunk claim "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$chunk" "$slurm_id"
  case $claim in
    claimed) ;;
    # A duplicate of this job got there first, or the run was cancelled.
    taken) exit 0 ;;
    # Without the claim, the user's code could run twice.
    unseen | unwritable) exit 0 ;;
  esac

  plan_item chunk_line chunk "$chunk"
  read -r offset indices <<<"$chunk_line"
  if [[ -n $indices ]]; then
    slurm_id+=_$SLURM_ARRAY_TASK_ID
    task=$((offset + SLURM_ARRAY_TASK_ID))
  elif store_is_resubmitted "$CTX_RUN_DIR" "$CTX_SUBMISSION"; then
    # A retry by hand has taken this job's place.
    exit 1
  fi
  enter_unit "$task" || exit
  enter_slurm_job "$slurm_id" "$CTX_RUN_DIR/slurm.$CTX_SUBMISSION.$chunk.$slurm_id.out"

  supervise $((${SLURM_RESTART_COUNT:-0} + 1))

  if [[ -n $task && $STATE_NEXT == final ]]; then
    finish_task $((offset + ${indices##*[,-]}))
  fi
  # A large sweep would leave thousands of empty files.
  if [[ -n $task && $STATE_EXIT_CODE == 0 && ! -s $CTX_SLURM_OUTPUT ]]; then
    store_delete_files "$CTX_SLURM_OUTPUT"
  fi
  if [[ $STATE_NEXT == requeue ]]; then
    requeue_self
  fi
  exit "$STATE_EXIT_CODE"
}

# finish_task LAST_TASK_OF_CHUNK: the tasks of a sweep queue the rest of it, and the last one deletes the secrets.
finish_task() {
  local counter=$CTX_RUN_DIR/finished.$CTX_SUBMISSION waiters=("$CTX_RUN_DIR"/waiters/*) chunk_count
  if [[ -e $CTX_RUN_DIR/secrets ]]; then
    printf 1 >>"$counter"
    (($(wc -c <"$counter") < CTX_PLAN[tasks])) || store_delete_secrets "$CTX_RUN_DIR"
  fi
  plan_count chunk_count chunk
  if [[ -e $CTX_RUN_DIR/queued.$CTX_SUBMISSION.$((chunk_count - 1)) ]] && ((${#waiters[@]} == 0)); then
    return
  fi
  # Until the last task of its own chunk has started, there is no room in the queue for another chunk.
  if [[ -d $CTX_RUN_DIR/tasks/$1 ]]; then
    # If this fails, a later task or a client tries again.
    feed_run "$CTX_RUN_DIR" >/dev/null 2>&1
  fi
}
