# Running the user's code in a container. A runtime has a driver, which is four functions, in apptainer.sh and podman.sh:
#   DRIVER_convert SOURCE FOLDER   makes the image that the nodes run, on the login node
#   DRIVER_inspect                 sets $image_workdir for $image
#   DRIVER_entry                   sets $launch_words to the entry point of $image
#   DRIVER_run                     runs $launch_words in $image, with $variables, $binds and $start_in

# What the host's own programs go by, and would mislead the image's.
HOST_ONLY='@(PATH|LD_*|PYTHONPATH|PYTHONHOME|BASH_ENV|ENV|SHELL|SHLVL|PWD|OLDPWD|_|XDG_*|SORTIE_OWNER)'

# Fails the attempt before setup and ranks begin, if they could not start.
prepare_images() {
  local role
  [[ -z ${plan[proxy]} ]] || (variables=() && open_proxy) || return
  for role in '' "${!plan[@]}"; do
    [[ -z $role || $role == +([0-9]).image ]] || continue
    role=${role%.image}
    [[ -z ${plan[$role.image]:-${plan[image]}} ]] || (variables=() && plan_container lenient) || return
  done
}

launch_container() {
  local script
  plan_container || exit
  # `sortie shell`, where there may be no bash.
  [[ -z ${plan[exec_nodes]} || -n ${plan[exec_word#]} ]] || launch_words=(/bin/sh -c 'command -v bash >/dev/null && exec bash -i; exec /bin/sh -i')
  if [[ -n $launch_text$launch_activate$editable ]]; then
    [[ -n $launch_text ]] || ((${#launch_words[@]})) || "${driver}_entry" || exit
    variables+=("_SORTIE_ACTIVATE=$launch_activate" "_SORTIE_TEXT=$launch_text" "_SORTIE_EDITABLE=${editable%:}")
    # shellcheck disable=SC2016 # For the image's shell, which need not be bash.
    script='_sortie_activate=${_SORTIE_ACTIVATE-} _sortie_text=${_SORTIE_TEXT-}
      [ -z "${_SORTIE_EDITABLE-}" ] || export PYTHONPATH="$_SORTIE_EDITABLE${PYTHONPATH:+:$PYTHONPATH}"
      unset _SORTIE_ACTIVATE _SORTIE_TEXT _SORTIE_EDITABLE
      command -v source >/dev/null || eval "source() { . \"\$@\"; }"
      _sortie_begin() { eval "$_sortie_activate"; }
      set -e
      _sortie_begin
      set -e
      [ -n "$_sortie_text" ] || exec "$@"
      eval "$_sortie_text"'
    # shellcheck disable=SC2016
    launch_words=(/bin/sh -c 'for shell in bash /bin/bash; do command -v $shell >/dev/null && exec $shell --norc -c "$0" bash "$@"; done
      exec /bin/sh -c "$0" sh "$@"' "$script" "${launch_words[@]}")
  fi
  restore_user_locale
  "${driver}_run"
}

# plan_container [lenient]: sets $runtime, $driver, $image, $binds and $start_in for $role, or says what is missing.
# The first node only vouches for the others, so it is lenient about mounts where groups have nodes of their own.
plan_container() {
  local expanded
  load_exports "$folder/shell"
  plan_list container_env
  set_container_env "${list[@]}" || return
  if ! find_runtime "${plan[runtime]}"; then
    echo "sortie: ${plan[runtime]:-apptainer or singularity} was not found on $HOSTNAME. Load it in the cluster's prolog, or set container.runtime." >&2
    return 1
  fi
  expanded=${plan[${role-}.image]:-${plan[image]}}
  if [[ $expanded == /* ]]; then image=$expanded; else image=$store/$expanded; fi
  # Listing the folders makes NFS see what the login node has just made there.
  [[ -e $image ]] || : "$store"/images/* "${image%/*/*}"/* "${image%/*}"/*
  if [[ ! -r $image ]]; then
    echo "sortie: the image $image cannot be read on $HOSTNAME. If it was deleted, submit the job again." >&2
    return 1
  fi
  [[ -n ${1-} && -n ${role-} ]] || plan_binds || return
  start_in=$work${plan[start]:+/${plan[start]}}
  [[ -n ${1-} || -d $start_in ]] || mkdir -p "$start_in" || return
  if [[ -n ${plan[image_workdir]} ]] && [[ ${plan[image_workdir]} == always || -z ${launch_text-}${launch_words[*]} ]]; then
    "${driver}_inspect"
    start_in=${image_workdir:-$start_in}
  fi
}

# Of what the profile and the prolog left, only variables and limits: their functions could replace this program's.
load_exports() {
  # shellcheck source=/dev/null
  source <(grep -aE '^(export|unset|ulimit) ' "$1") 2>/dev/null
}

# set_container_env NAME=VALUE...: the config's variables are for the runtime, and for the program unless the job has its own.
set_container_env() {
  local line expanded filled=()
  for line; do
    if expand_path "${line#*=}"; then
      case $line in
        APPTAINER_* | SINGULARITY_* | APPTAINERENV_* | SINGULARITYENV_* | CONTAINERS_* | REGISTRY_AUTH_FILE=*) export "${line%%=*}=$expanded" ;;
      esac
      filled+=("${line%%=*}=$expanded")
    elif [[ -n ${SLURM_JOB_ID-} && $line != @(APPTAINER|SINGULARITY)_* ]]; then
      echo "sortie: container.env sets ${line%%=*} from \$$expanded, which is not set on $HOSTNAME." >&2
      return 1
    fi
  done
  variables=("${filled[@]}" "${variables[@]}")
}

# find_runtime [NAME]: sets $runtime and $driver.
find_runtime() {
  for runtime in ${1:-apptainer singularity}; do
    driver=${runtime/singularity/apptainer}
    ! type -P "$runtime" >/dev/null || return 0
  done
  return 1
}

# Sets $binds to pairs of a path on the node and a path in the container.
plan_binds() {
  local at path expanded
  binds=()
  for path in "$HOME" /tmp "$store" "$work" "${SLURM_TMPDIR-}" "${TMPDIR-}" "$scratch"; do bind_in_place "$path"; done
  plan_list link_path
  for path in "${list[@]}"; do bind_in_place "$(readlink "$work/$path")"; done
  for ((at = 0; at < ${plan[mount_path#]:-0}; at++)); do
    path=${plan[mount_path#$at]}
    if ! expand_path "$path" || { path=$expanded && ! expand_path "${plan[mount_source#$at]}"; }; then
      # A setup on the login node does without what only a job has.
      [[ -n ${SLURM_JOB_ID-} ]] || continue
      echo "sortie: the mount $path uses \$$expanded, which is not set on $HOSTNAME." >&2
      return 1
    fi
    [[ $expanded == /* ]] || expanded=$HOME/$expanded
    if [[ -e $expanded ]]; then
      binds+=("$expanded" "$path")
    elif [[ -n ${SLURM_JOB_ID-} ]]; then
      echo "sortie: the mount $path comes from $expanded, which does not exist on $HOSTNAME." >&2
      return 1
    fi
  done
}

# Makes a path mean the same inside as outside, also where it leads through a symbolic link.
bind_in_place() {
  local path at
  [[ $1 == /?* && -e $1 ]] || return 0
  for path in "$(readlink -f "$1")" "${1%/}"; do
    for ((at = 1; at < ${#binds[@]}; at += 2)); do [[ $path/ != "${binds[at]}"/* ]] || continue 2; done
    binds+=("$path" "$path")
  done
}

# add_bind_options FLAG: adds $binds to $options. The short form cannot hold a comma or a colon.
add_bind_options() {
  local at later
  for ((at = 0; at < ${#binds[@]}; at += 2)); do
    for ((later = at + 3; later < ${#binds[@]}; later += 2)); do [[ ${binds[later]} != "${binds[at + 1]}" ]] || continue 2; done
    if [[ ${binds[at]}${binds[at + 1]} == *[,:\\\"]* ]]; then
      options+=(--mount "type=bind,\"source=${binds[at]//\"/\"\"}\",\"destination=${binds[at + 1]//\"/\"\"}\"")
    else
      options+=("$1" "${binds[at]}:${binds[at + 1]}")
    fi
  done
}

has_gpus() {
  [[ ${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-NoDevFiles}} != NoDevFiles ]]
}

# after_this_process COMMAND...: runs it once this process has ended, however that came. The watcher is nobody's
# child and in no one's group, so that it outlives a KILL to the job.
after_this_process() {
  local watched=$BASHPID
  (
    set -m
    (
      trap '' TERM HUP INT QUIT USR1 USR2
      cd / && tail -s 0.2 --pid "$watched" -f /dev/null
      "$@"
    ) &
  ) </dev/null >/dev/null 2>&1
}
