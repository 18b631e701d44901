# The preparer: takes a bare node to one where the user's command can run.
# Its output goes to the run's log, and its exit status is that of the stage that failed.

# prepare_attempt NODES
prepare_attempt() {
  local built_dir
  add_variables "SORTIE_NODES=$1"
  make_scratch || exit

  begin_stage code
  if has_shared_copy; then
    mkdir -p "$CTX_WORK_DIR" || exit
  else
    place_code store_install_code "$CTX_COPY_DIR" || exit
  fi

  begin_stage prolog
  capture_job_shell || exit

  begin_stage image
  check_runtime_environment || exit

  begin_stage setup
  if [[ -n ${CTX_PLAN[shared_folder]} && -n ${CTX_PLAN[setup_id]} ]]; then
    store_prepare_once setup run_setup _ || exit
  else
    run_setup built_dir || exit
  fi

  if has_shared_copy; then
    begin_stage code
    place_code store_copy_prepared "$built_dir" "$CTX_COPY_DIR" || exit
  fi
}

# place_code COMMAND...: the command fills the working copy, which then gets its links.
place_code() {
  if [[ -z ${CTX_PLAN[shared_folder]} && -n $CTX_WORKER ]]; then
    # This copy is only for the prolog. Each task checks its own links.
    "$@" && make_links lenient
    return
  elif [[ -z ${CTX_PLAN[shared_folder]} ]]; then
    "$@" && make_links strict
    return
  fi
  store_prepare_once code fill_shared_folder "$@" || return
  # Another node may have brought edits.
  ((CTX_SUBMISSION == 1)) || store_relist_copy "$CTX_COPY_DIR"
  check_shared_links
}

# fill_shared_folder COMMAND...: a target that one node lacks must not fail the tasks on the others.
fill_shared_folder() {
  "$@" && make_links lenient
}

# begin_stage STAGE: it becomes the cause of a failure.
begin_stage() {
  post "$STATE_INBOX_FD" stage "$1"
}

# A setup without inputs that serves many tasks, or runs before the job, works in one copy of the project.
# Each unit then starts from that copy.
has_shared_copy() {
  [[ ${CTX_PLAN[setup_folder]} == setups/* && -z ${CTX_PLAN[remote]} ]]
}

capture_job_shell() {
  local folder=$CTX_WORK_DIR
  # A setup on the login node has no copy of the project yet.
  [[ -d $folder && -x $folder ]] || folder=$CTX_RUN_DIR
  capture_shell "$CTX_ATTEMPT_DIR/shell" "$folder" "${CTX_PLAN[prolog]}"
}

# Fails the attempt before the setup and the ranks begin, if their proxy or their containers could not start.
check_runtime_environment() {
  local role role_count
  if [[ -n ${CTX_PLAN[proxy]} ]]; then
    (open_proxy) || return
  fi
  if [[ -n ${CTX_PLAN[image]} ]]; then
    (check_container "${CTX_PLAN[image]}" && bind_job_folders) || return
  fi
  # A group may have nodes of its own, so its mounts cannot be checked from here.
  plan_count role_count role
  for ((role = 0; role < role_count; role++)); do
    if [[ -n ${CTX_PLAN[$role.image]} ]]; then
      (check_container "${CTX_PLAN[$role.image]}") || return
    fi
  done
}

# main_build STAGED_RUN SUBMISSION STORE: the same setup, on the login node.
main_build() {
  exec 2>&1
  enter_run "$1" "$2" "$3" || exit
  adopt_shell_environment || exit
  enter_unit '' || exit
  enter_attempt 1 "$CTX_RUN_DIR"
  add_variables "SORTIE_NODES=$HOSTNAME"
  make_scratch || exit
  trap remove_scratch EXIT
  trap 'exit 143' TERM
  capture_job_shell && check_runtime_environment && run_setup _
}
