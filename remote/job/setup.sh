# The job's `setup`. It runs once for the unit, or once for all the runs that share its environment.

# run_setup &BUILT_DIR: the result is set for a shared setup.
run_setup() {
  [[ -n ${CTX_PLAN[setup]} ]] || return 0
  if [[ -z ${CTX_PLAN[setup_folder]} ]]; then
    run_own_setup
    return
  fi
  local shared_dir=$CTX_STORE/${CTX_PLAN[setup_folder]} rebuild=${CTX_PLAN[rebuild]} environment_dir
  [[ -z $rebuild ]] || store_request_rebuild "$shared_dir" "$rebuild" || return
  if has_shared_copy && store_find_ready_build environment_dir "$shared_dir"; then
    # A purge may have deleted the copy of the project that the units start from.
    [[ -d $environment_dir.build/work ]] || store_outdate_build "$environment_dir"
  fi
  store_build_once environment_dir "$shared_dir" build_shared_setup || return
  [[ -z $rebuild ]] || store_finish_rebuild "$environment_dir" "$rebuild" || return
  store_keep_contents "$environment_dir"
  set_result "$1" "$environment_dir"
  echo "$environment_dir" >"$CTX_ATTEMPT_DIR/env"
}

run_own_setup() {
  local done_marker=$CTX_COPY_DIR/setup-done.${CTX_PLAN[setup_id]} rebuild=${CTX_PLAN[rebuild]} status
  # The marker names the rebuild that it is from, so that a requeue does not repeat it.
  if [[ -n $rebuild ]] && ! grep -qsxF "$rebuild" "$done_marker"; then
    store_discard_own_setup "$done_marker" || return
  fi
  [[ ! -e $done_marker ]] || return 0
  mkdir -p "$CTX_RUN_DIR/env" || return
  [[ -n ${CTX_PLAN[remote]} ]] || store_note_files_before_setup "$CTX_COPY_DIR"
  (become_setup)
  status=$?
  [[ -n ${CTX_PLAN[remote]} ]] || store_note_setup_products "$CTX_COPY_DIR"
  ((status == 0)) || return "$status"
  echo "$rebuild" >"$done_marker"
}

# build_shared_setup FOLDER: works in a copy of the project of its own, so that the first run is like the others.
build_shared_setup() {
  enter_shared_build "$1"
  mkdir -p "$CTX_BUILD_DIR" || return
  if [[ -z ${CTX_PLAN[remote]} ]]; then
    store_install_code "$CTX_COPY_DIR" || return
    make_links lenient || return
  fi
  (become_setup) || return
  # Only the environment is kept, unless the units are to start from this copy.
  if [[ ${CTX_PLAN[setup_folder]} == envs/* && -z ${CTX_PLAN[remote]} ]]; then
    note_editable_installs
    store_delete_from_build "$CTX_WORK_DIR"
  fi
}

become_setup() {
  add_job_variables setup
  become_program "${CTX_PLAN[image]}" '' "${CTX_PLAN[setup]}"
}

# An editable install points at the copy that it was made from. This lists those folders, so that each run gets its own
# copy of them on PYTHONPATH.
note_editable_installs() {
  local path real_work_dir packages_dir
  real_work_dir=$(cd "$CTX_WORK_DIR" && pwd -P)
  for packages_dir in "$CTX_BUILD_DIR"/{,*/,.venv/}lib/python*/site-packages; do
    while IFS= read -r path; do
      if [[ $path/ == "$CTX_WORK_DIR"/* ]]; then
        path=$real_work_dir${path#"$CTX_WORK_DIR"}
      fi
      if [[ $path/ == "$real_work_dir"/* ]]; then
        echo ".${path#"$real_work_dir"}" >>"$CTX_BUILD_DIR.build/editable"
      fi
    done < <(print_import_paths "$packages_dir")

    if grep -sF -e "file://$CTX_WORK_DIR\"" -e "file://$real_work_dir\"" \
      /dev/null "$packages_dir"/*.dist-info/direct_url.json | grep -qv '"editable": *true'; then
      echo "sortie: setup copied the project itself into the shared environment, so later runs may import" \
        "today's code. Install it with -e, or leave it out."
    fi
  done
}

# print_import_paths SITE_PACKAGES
print_import_paths() {
  grep -h "" /dev/null "$1"/*.pth
  # setuptools may instead map each package to its folder.
  grep -h ^MAPPING /dev/null "$1"/__editable__*.py | grep -o "'/[^']*" | sed "s|^'||; s|/[^/]*$||" | uniq
}

# For an attempt that has failed: records it if a shared build that the attempt used has lost files.
note_damaged_build() {
  local damage images=("${CTX_PLAN[image]}") image role role_count
  # It was told to stop, and has little time left.
  [[ -z $STATE_CAUGHT_WARNING ]] || return 0
  plan_count role_count role
  for ((role = 0; role < role_count; role++)); do
    images+=("${CTX_PLAN[$role.image]}")
  done
  for image in "${images[@]}"; do
    [[ $image == images/* ]] || continue
    if store_find_damage damage "$CTX_STORE/${image%/*}"; then
      record_event damaged text="Its image is damaged: $damage."
      return
    elif [[ ! -s $CTX_STORE/$image ]]; then
      record_event damaged text="Its image is damaged: $CTX_STORE/$image is missing or empty."
      return
    fi
  done
  if [[ -s $CTX_ATTEMPT_DIR/env ]] && store_find_damage damage "$(<"$CTX_ATTEMPT_DIR/env")"; then
    record_event damaged text="Its shared environment is damaged: $damage."
  fi
}
