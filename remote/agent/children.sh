# The jobs that runs have submitted with sbatch. Both operations answer with a line `RUN/SLURM_ID` for each.

op_live_children() {
  local targets=() found complaint
  while (($# > 0)); do
    local run=$1 task=$2
    shift 2
    targets+=("$run" "$task")
  done
  slurm_live_children found complaint "${targets[@]}" || fail slurm_unavailable "Slurm did not list your jobs: $complaint"
  ((${#found[@]} == 0)) || printf '%s\n' "${found[@]}"
}

commit_cancel_children() {
  local targets=() found complaint child
  while (($# > 0)); do
    local run=$1 task=$2
    shift 2
    targets+=("$run" "$task")
    # A full disk must not keep a job from being cancelled.
    store_forbid_children "$run" "$task" 2>/dev/null
  done
  slurm_live_children found complaint "${targets[@]}" || fail_to_cancel "$complaint"
  ((${#found[@]} > 0)) || return 0
  # They have just been identified, so they go as external jobs.
  slurm_cancel complaint "${found[@]/#*\////}" || fail_to_cancel "$complaint"
  # The jobs are cancelled, even if that cannot be written down.
  {
    for child in "${found[@]}"; do
      record_in_journal "$CTX_STORE/runs/${child%/*}" child_cancelled slurm_id="${child#*/}"
    done
    record_cancels '' '' '' all "${found[*]#*/}" ''
  } 2>/dev/null
  printf '%s\n' "${found[@]}"
}
