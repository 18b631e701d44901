# Running the user's code in a container, with any runtime. runtimes/ has their drivers.

# These scripts are for the image's shell, which need not be bash.
# shellcheck disable=SC2016
{
  # An interactive shell.
  IMAGE_SHELL_SCRIPT='command -v bash >/dev/null && exec bash -i; exec /bin/sh -i'
  # Runs the script in $0 with the best shell there is.
  IMAGE_BOOT_SCRIPT='for _sortie_shell in bash /bin/bash; do
      command -v $_sortie_shell >/dev/null && exec $_sortie_shell --norc -c "$0" bash "$@"
    done
    exec /bin/sh -c "$0" sh "$@"'
  # What _sortie_launch does outside a container.
  IMAGE_LAUNCH_SCRIPT='_sortie_activate=${_SORTIE_ACTIVATE-} _sortie_text=${_SORTIE_TEXT-}
    [ -z "${_SORTIE_EDITABLE-}" ] || export PYTHONPATH="$_SORTIE_EDITABLE${PYTHONPATH:+:$PYTHONPATH}"
    unset _SORTIE_ACTIVATE _SORTIE_TEXT _SORTIE_EDITABLE
    command -v source >/dev/null || eval "source() { . \"\$@\"; }"
    _sortie_begin() { eval "$_sortie_activate"; }
    set -e
    _sortie_begin
    set -e
    [ -n "$_sortie_text" ] || exec "$@"
    eval "$_sortie_text"'
}

# become_container IMAGE IMPORT_PATH ACTIVATE TEXT [WORD...]
become_container() {
  adopt_saved_shell "$CTX_ATTEMPT_DIR/shell"
  local import_path=$2 activate=$3 text=$4 words=("${@:5}") runtime image_file driver start_dir image_workdir
  open_container runtime image_file "$1" || exit
  bind_job_folders || exit
  driver=${RUNTIME_DRIVERS[$runtime]}

  find_start_dir start_dir
  [[ -d $start_dir ]] || mkdir -p "$start_dir" || exit
  if [[ ${CTX_PLAN[image_workdir]} == always || (${CTX_PLAN[image_workdir]} == entry && -z $text${words[*]}) ]]; then
    "${driver}_workdir" image_workdir "$runtime" "$image_file"
    start_dir=${image_workdir:-$start_dir}
  fi

  if is_interactive_request; then
    words=(/bin/sh -c "$IMAGE_SHELL_SCRIPT")
  fi
  # Without these, the command needs no shell, and the image may have none.
  if [[ -n $text$activate$import_path ]]; then
    if [[ -z $text ]] && ((${#words[@]} == 0)); then
      "${driver}_entry" words "$image_file" || exit
    fi
    add_variables "_SORTIE_ACTIVATE=$activate" "_SORTIE_TEXT=$text" "_SORTIE_EDITABLE=$import_path"
    words=(/bin/sh -c "$IMAGE_BOOT_SCRIPT" "$IMAGE_LAUNCH_SCRIPT" "${words[@]}")
  fi
  "${driver}_run" "$runtime" "$image_file" "$start_dir" "${words[@]}"
}

# check_container IMAGE: changes this process's environment.
check_container() {
  adopt_saved_shell "$CTX_ATTEMPT_DIR/shell"
  open_container _ _ "$1"
}

# open_container &RUNTIME &IMAGE_FILE IMAGE: finds both, or says what is missing. It changes this process's environment.
open_container() {
  local settings file runtime_names=${CTX_PLAN[runtime]}
  plan_list settings container_env
  set_container_env "${SLURM_JOB_ID:+job}" "${settings[@]}" || return
  file=$3
  [[ $file == /* ]] || file=$CTX_STORE/$file
  # The login node may have only just made it.
  [[ -e $file ]] || relist "$CTX_STORE/images" "${file%/*/*}" "${file%/*}"
  if [[ ! -r $file ]]; then
    echo "sortie: the image $file cannot be read on $HOSTNAME. If it was deleted, submit the job again." >&2
    return 1
  fi
  set_result "$2" "$file"

  # A plan names no runtime for a file that runs as it is.
  if [[ -z $runtime_names ]] && is_squashfs "$file"; then
    runtime_names=$SQUASHFS_RUNTIME_NAMES
  fi
  runtime_names=${runtime_names:-$SIF_RUNTIME_NAMES}
  if ! find_runtime "$1" "$runtime_names"; then
    echo "sortie: ${runtime_names// / or } was not found on $HOSTNAME." \
      "Load it in the cluster's prolog, or set container.runtime." >&2
    return 1
  fi
}

# set_container_env job|login NAME=VALUE...: the config's variables are for the runtime, and for the program too unless
# the job has its own. The login node does without those that need a variable which only a job has.
set_container_env() {
  local place=$1 setting name value filled=()
  for setting in "${@:2}"; do
    name=${setting%%=*}
    if expand_path value "${setting#*=}"; then
      case $name in
        APPTAINER_* | SINGULARITY_* | APPTAINERENV_* | SINGULARITYENV_* | ENROOT_* | CONTAINERS_* | REGISTRY_AUTH_FILE)
          export "$name=$value"
          ;;
      esac
      filled+=("$name=$value")
    elif [[ $place == job && $name != @(APPTAINER|SINGULARITY|ENROOT)_* ]]; then
      echo "sortie: container.env sets $name from \$$value, which is not set on $HOSTNAME." >&2
      return 1
    fi
  done
  add_default_variables "${filled[@]}"
}
