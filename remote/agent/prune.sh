# Pruning tasks, and what that or a grown sweep means for the jobs that wait. src/runs/prune.ts has the order of steps.

commit_prune() {
  local run_dir
  while (($# > 0)); do
    local run=$1 lines=$2
    shift 2
    run_dir=$CTX_STORE/runs/$run
    append_client_lines "$run_dir" "$lines" || exit
    # A sweep that had ended may now have another state.
    store_reopen_run "$run"
    store_delete_files "$run_dir/summary"
  done
}

commit_renew_dependencies() {
  local complaint
  while (($# > 0)); do
    local run=$1 submission=$2
    shift 2
    if ! renew_dependencies complaint "$CTX_STORE/runs/$run" "$submission"; then
      fail slurm_unavailable "Slurm did not change what $run waits for: $complaint" \
        'So nothing was cancelled. Try again when Slurm answers.'
    fi
  done
}

# renew_dependencies &COMPLAINT RUN_DIR SUBMISSION: loads its plan.
renew_dependencies() {
  local run_dir=$2 submission=$3 chunk chunk_count slurm_id failure dependency
  # A job that has started or gone waits for nothing any more.
  local harmless='no longer (pending|has the job)|already (finished|complet)|Invalid job id'
  [[ -e $run_dir/plan.$submission ]] || return 0
  load_plan "$run_dir/plan.$submission"
  plan_count chunk_count chunk
  for ((chunk = 0; chunk < chunk_count; chunk++)); do
    store_chunk_job slurm_id "$run_dir" "$submission" "$chunk" || continue
    [[ $slurm_id != none ]] || continue
    plan_enter_chunk "$chunk"
    if find_dependency failure dependency "$run_dir" "$submission" "$chunk"; then
      slurm_update "$1" "${run_dir##*/}/$submission/$slurm_id" "Dependency=$dependency" ||
        [[ ${!1} =~ $harmless ]] || return
    elif [[ $failure == unreached ]]; then
      set_result "$1" 'its controller did not answer.'
      return 1
    fi
  done
}
