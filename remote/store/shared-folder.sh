# The working copy that all tasks of a sweep share. Whichever job comes first carries out each step of preparing it.
# prepared/STEP is a shared build (shared-builds.sh), which has the others wait, and take over from one that is killed.
# Its try holds only the file `for`: SUBMISSION TIME.

# store_prepare_once code|setup FUNCTION [ARGUMENT...]: starts no process if the step has been done.
store_prepare_once() {
  local step_dir=$CTX_RUN_DIR/prepared/$1
  # This host may remember that the folders were missing.
  relist "$CTX_RUN_DIR"/prepared
  is_step_current "$step_dir" && return 0
  # The outdated try must not count for this process's other builds.
  (await_step "$step_dir" "${@:2}")
}

# await_step STEP_DIR FUNCTION [ARGUMENT...]
await_step() {
  local step_dir=$1 try_dir
  while true; do
    if store_find_ready_build try_dir "$step_dir"; then
      relist "$CTX_RUN_DIR" "$try_dir" "$CTX_WORK_DIR"
      is_try_current "$try_dir" && return 0
      store_outdate_build "$try_dir"
    fi
    store_build_once _ "$step_dir" carry_out_step "${@:2}" || return
  done
}

# carry_out_step TRY_DIR FUNCTION [ARGUMENT...]
carry_out_step() {
  local try_dir=$1 now
  "${@:2}" || return
  current_time now
  mkdir -p "$try_dir" "$CTX_WORK_DIR" && echo "$CTX_SUBMISSION $now" >"$try_dir/for"
}

# is_step_current STEP_DIR
is_step_current() {
  local try_dir
  store_find_ready_build try_dir "$1" && is_try_current "$try_dir"
}

# is_try_current TRY_DIR: a later submission's counts too, so the code never goes back to an earlier version.
# An old one does not, since a purge may have taken files. At that scale the hosts' clocks agree.
is_try_current() {
  local submission made_at now
  [[ -d $CTX_WORK_DIR && -f $1/for ]] || return
  read -r submission made_at <"$1/for" || return
  current_time now
  ((submission >= CTX_SUBMISSION && now - made_at < OLD_COPY_DAYS * 86400))
}
