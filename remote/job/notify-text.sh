# Running the user's `notify.run`. The text may hold a token, so it is read from its file and reaches its shell by a pipe.

# run_notify_text RUN SUBMISSION STATE SECONDS: the run's plan is loaded.
run_notify_text() {
  local scratch_dir=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/sortie-$1.notify.$2 program timer status
  mkdir -m 700 "$scratch_dir" || return
  # Each is a process group, which goes whole.
  set -m
  (become_notify_text "$1" "$2" "$3" "$scratch_dir") </dev/null &
  program=$!
  (
    sleep "$4"
    echo "sortie: notify.run took more than $4 s, and was killed."
    send_signal KILL "-$program"
  ) &
  timer=$!
  set +m
  # bash would report each process that is killed.
  {
    wait_for_child "$program"
    status=$?
    send_signal KILL "-$timer"
    wait "$timer"
  } 2>/dev/null
  echo "sortie: notify.run exited with code $status."
  remove_scratch_folder "$scratch_dir"
}

# become_notify_text RUN SUBMISSION STATE SCRATCH_DIR
become_notify_text() {
  local run_dir=$CTX_STORE/runs/$1 scratch_dir=$4 text runs latest from_plan secrets=() secret
  set +m
  text=$(<"$run_dir/notify-text")
  [[ ! -e $run_dir/notify-secrets.$2 ]] || mapfile -t secrets <"$run_dir/notify-secrets.$2"
  # A pipeline has no code of its own, so that of its first job serves.
  find_notified_runs runs
  store_latest_submission latest "$CTX_STORE/runs/${runs[0]}"
  enter_run "$CTX_STORE/runs/${runs[0]}" "$latest"
  enter_unit ''
  enter_notifier "$scratch_dir"
  # A sweep's own folder has no copy of the project, and neither has that of a job that never started.
  [[ $CTX_WORK_DIR != "$scratch_dir"/* ]] || store_install_code "$scratch_dir" || mkdir -p "$CTX_WORK_DIR"
  # The prolog may be why the run has failed.
  capture_job_shell || capture_shell "$CTX_ATTEMPT_DIR/shell" "$scratch_dir" ''

  plan_list from_plan env
  add_variables "${from_plan[@]}"
  for secret in "${secrets[@]}"; do
    printf -v secret %b "$secret"
    add_variables "$secret"
  done
  add_variables "SORTIE_RUN_ID=$1" "SORTIE_STATE=$3" "SORTIE_RUN_CLUSTER=${CTX_PLAN[cluster]}" \
    "SORTIE_RUN_FOLDER=$run_dir" "SORTIE_PROJECT=$CTX_WORK_DIR" "SORTIE_OWNER=$1/notify"
  become_program '' '' "$text"
}
