# Where a Slurm job begins and ends. It works on one unit: a run, one task of a sweep, or one worker.

# NFS may hide another host's writes for a minute.
CLAIM_PATIENCE_SECONDS=70
# A submitter gives up after a minute and one last sbatch call.
SUBMITTER_PATIENCE_SECONDS=120

# main_job RUN_DIR SUBMISSION CHUNK
main_job() {
  local chunk=$3 slurm_id=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} chunk_line offset indices task='' last_task='' code
  enter_run "$1" "$2" || exit "${START_FAILURES[no_plan]}"
  require_claim "$chunk" "$slurm_id"

  plan_item chunk_line chunk "$chunk"
  read -r offset indices <<<"$chunk_line"
  if [[ -n $indices ]]; then
    slurm_id+=_$SLURM_ARRAY_TASK_ID
    task=$((offset + SLURM_ARRAY_TASK_ID))
    [[ -n ${CTX_PLAN[workers]} ]] || last_task=$((offset + ${indices##*[,-]}))
  fi
  enter_unit "$task" || exit "${START_FAILURES[unwritable]}"
  enter_slurm_job "$slurm_id" "$CTX_RUN_DIR/slurm.$CTX_SUBMISSION.$chunk.$slurm_id.out"
  if find_feeder_exit_code code; then
    resume_as_feeder "$code"
    ! store_notifies "${CTX_PLAN[pipeline]:-${CTX_PLAN[id]}}" || notify_after_job '' >/dev/null 2>&1
    exit "$code"
  fi

  # A retry by hand, or an extension, may have taken this job's place.
  if [[ -z $CTX_WORKER ]] && store_is_replaced "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$task"; then
    ! stays_replaced "$task" || exit 1
  fi

  supervise $((${SLURM_RESTART_COUNT:-0} + 1))

  if [[ $STATE_NEXT == requeue ]]; then
    requeue_self
  else
    # If this fails, a later job or a client tries again.
    feed_after_job "$last_task" >/dev/null 2>&1
    ! store_notifies "${CTX_PLAN[pipeline]:-${CTX_PLAN[id]}}" || notify_after_job "$last_task" >/dev/null 2>&1
  fi
  # A large sweep would leave thousands of empty files.
  if [[ -n $task && $STATE_EXIT_CODE == 0 && ! -s $CTX_SLURM_OUTPUT ]]; then
    store_delete_files "$CTX_SLURM_OUTPUT"
  fi
  exit "$STATE_EXIT_CODE"
}

# stays_replaced TASK
stays_replaced() {
  await_submitter
  store_is_replaced "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$1"
}

# A submission that Slurm refuses is taken back, so one that is under way is waited for.
await_submitter() {
  local deadline=$((SECONDS + SUBMITTER_PATIENCE_SECONDS))
  while store_is_being_submitted "${CTX_PLAN[id]}" && ((SECONDS < deadline)); do
    sleep 1
  done
  relist "$CTX_RUN_DIR"
}

# require_claim CHUNK SLURM_ID: without the claim the user's code could run twice, so the job then ends here.
# Its submitter makes the same claim, which is worth waiting for.
require_claim() {
  local claim deadline=$((SECONDS + CLAIM_PATIENCE_SECONDS))
  while true; do
    store_claim_chunk claim "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$1" "$2"
    case $claim in
      claimed) return ;;
      # A duplicate of this job got there first, or the run was cancelled.
      taken) exit 0 ;;
    esac
    [[ -e $CTX_RUN_DIR/plan.$CTX_SUBMISSION ]] || exit "${START_FAILURES[no_plan]}"
    ((SECONDS < deadline)) || exit "${START_FAILURES[$claim]}"
    sleep 1
    relist "$CTX_RUN_DIR"
  done
}
