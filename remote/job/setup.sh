# The job's `setup`. It runs once for the unit, or once for all the runs that share its environment.

# run_setup &BUILT_DIR: the result is set for a shared setup.
run_setup() {
  [[ -n ${CTX_PLAN[setup]} ]] || return 0
  if [[ -z ${CTX_PLAN[setup_folder]} ]]; then
    run_own_setup
    return
  fi
  local environment_dir
  store_build_once environment_dir "$CTX_STORE/${CTX_PLAN[setup_folder]}" build_shared_setup || return
  set_result "$1" "$environment_dir"
  echo "$environment_dir" >"$CTX_ATTEMPT_DIR/env"
}

run_own_setup() {
  local done_marker=$CTX_UNIT_DIR/setup-done.${CTX_PLAN[setup_id]} status
  [[ ! -e $done_marker ]] || return 0
  mkdir -p "$CTX_RUN_DIR/env" || return
  [[ -n ${CTX_PLAN[remote]} ]] || store_note_files_before_setup "$CTX_UNIT_DIR"
  (become_setup)
  status=$?
  [[ -n ${CTX_PLAN[remote]} ]] || store_note_setup_products "$CTX_UNIT_DIR"
  ((status == 0)) || return "$status"
  : >"$done_marker"
}

# build_shared_setup FOLDER: works in a copy of the project of its own, so that the first run is like the others.
build_shared_setup() {
  enter_shared_build "$1"
  mkdir -p "$CTX_BUILD_DIR" || return
  if [[ -z ${CTX_PLAN[remote]} ]]; then
    store_install_code "$CTX_UNIT_DIR" || return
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

# For an attempt that has failed.
note_damaged_build() {
  local damage=''
  [[ -z $damage ]] || record_event damaged text="$damage"
}
