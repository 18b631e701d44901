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
  local outcome
  while (($# > 0)); do
    local run=$1 submission=$2
    shift 2
    renew_dependencies outcome "$CTX_STORE/runs/$run" "$submission"
    if [[ $outcome == unreached ]]; then
      fail slurm_unavailable "Slurm did not answer about the jobs that $run waits for." 'Try the command again.'
    fi
  done
}

# renew_dependencies &OUTCOME RUN_DIR SUBMISSION: loads its plan. The outcome is `renewed`, or a failure of find_dependency.
renew_dependencies() {
  local run_dir=$2 submission=$3 chunk chunk_count slurm_id dependency
  set_result "$1" renewed
  [[ -e $run_dir/plan.$submission ]] || return 0
  load_plan "$run_dir/plan.$submission"
  plan_count chunk_count chunk
  for ((chunk = 0; chunk < chunk_count; chunk++)); do
    store_chunk_job slurm_id "$run_dir" "$submission" "$chunk" || continue
    [[ $slurm_id != none ]] || continue
    find_dependency "$1" dependency "$run_dir" "$submission" "$chunk" || return 0
    # Slurm refuses this for a job that has started, which waits for nothing any more.
    slurm_update "${run_dir##*/}/$submission/$slurm_id" "Dependency=$dependency"
  done
}
