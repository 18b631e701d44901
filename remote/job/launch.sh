# Starting the user's code. Its variables, secrets and text reach the new shell through a pipe, never as arguments.

# become_program IMAGE ACTIVATE TEXT [WORD...]: replaces this process by the shell text, or else by the words.
# ACTIVATE is shell text that runs first. The image may be empty.
become_program() {
  local image=$1 activate=$2 text=$3 import_path start_dir owner feed_fd fd
  shift 3
  find_editable_path import_path
  # The program must not keep the supervisor's pipes open.
  for fd in $STATE_INBOX_FD "${STATE_ROLE_PIPES[@]}"; do
    exec {fd}>&-
  done
  if [[ -n ${CTX_PLAN[proxy]} ]]; then
    open_proxy || exit
  fi
  find_variable owner SORTIE_OWNER
  trace "$owner${image:+, in a container}"
  if [[ -n $image ]]; then
    become_container "$image" "$import_path" "$activate" "$text" "$@"
    exit
  fi

  find_start_dir start_dir
  open_items feed_fd "$CTX_ATTEMPT_DIR/shell" "$start_dir" "$import_path" "$activate" "$text" \
    "${#STATE_VARIABLES[@]}" "${STATE_VARIABLES[@]}" "$@"
  export_user_variables
  # /proc shows only the variables that a process was started with, and that shell may have traps of its own.
  export "SORTIE_OWNER=$owner"
  exec_for_user "$BASH" --norc -c "${SCRIPT_BODIES[_sortie_launch]}" bash "$feed_fd"
}

# find_editable_path &PYTHONPATH: this run's copy of the folders that its environment has editable installs of.
find_editable_path() {
  local environment_dir folder folders=''
  find_environment_dir environment_dir
  if [[ -e $environment_dir.build/editable ]]; then
    while IFS= read -r folder; do
      folders+=${folders:+:}$CTX_WORK_DIR/$folder
    done <"$environment_dir.build/editable"
  fi
  set_result "$1" "$folders"
}

# The body is a script. It shares its shell with the user's code, so all its names start with _sortie_.
_sortie_launch() {
  _sortie_feed=$1
  _sortie_items=()
  # Read as bytes: in a UTF-8 locale, bash can lose the NUL after text that is not UTF-8.
  while LC_ALL=C IFS= builtin read -r -d '' -u "$_sortie_feed" _sortie_item; do
    _sortie_items+=("$_sortie_item")
  done
  exec {_sortie_feed}<&-
  ((${#_sortie_items[@]} > 0)) || exit 125
  _sortie_saved_shell=${_sortie_items[0]}
  _sortie_start_dir=${_sortie_items[1]}
  _sortie_import_path=${_sortie_items[2]}
  _sortie_variable_count=${_sortie_items[5]}

  # bash refuses to set some variables and limits.
  # shellcheck source=/dev/null
  source "$_sortie_saved_shell" 2>/dev/null
  export "${_sortie_items[@]:6:_sortie_variable_count}"
  [[ -z $_sortie_import_path ]] || export PYTHONPATH=$_sortie_import_path${PYTHONPATH:+:$PYTHONPATH}
  # A folder that holds only ignored files is not shipped.
  if ! builtin cd "$_sortie_start_dir" 2>/dev/null; then
    command -p mkdir -p "$_sortie_start_dir" || exit
    builtin cd "$_sortie_start_dir" || exit
  fi

  # The run's own sbatch notes its children. It goes just before the real one, so all else on the PATH keeps its place.
  _sortie_bin=${SORTIE_RUN_FOLDER-}/bin
  if [[ -n ${SLURM_JOB_ID-} && $_sortie_bin != *:* && :$PATH: != *":$_sortie_bin:"* && -x $_sortie_bin/sbatch ]]; then
    _sortie_rest=$PATH
    while [[ $_sortie_rest == *:* && ! -x ${_sortie_rest%%:*}/sbatch ]]; do
      _sortie_rest=${_sortie_rest#*:}
    done
    [[ ! -x ${_sortie_rest%%:*}/sbatch ]] || PATH=${PATH%"$_sortie_rest"}$_sortie_bin:$_sortie_rest
  fi

  # Item 3 is `activate`, and item 4 the text. They stay in the array, which `set -a` cannot export.
  set -e --
  eval "${_sortie_items[3]}"
  set -e -- "${_sortie_items[@]:6+_sortie_variable_count}"
  [[ -n ${_sortie_items[4]} ]] || exec -- "$@"
  eval "${_sortie_items[4]}"
}
