# Starting the user's code. Its variables, secrets and text reach the new shell through a pipe, never as arguments.

# set_variables WHO: adds the job's own to $variables, which may already hold the rank's. WHO marks the processes.
set_variables() {
  local line lines=() given=("${variables[@]}") names
  if [[ -z ${environment-} ]]; then
    if [[ -e $folder/env ]]; then environment=$(<"$folder/env"); else environment=$run/env; fi
  fi
  for line in "${given[@]}"; do [[ $line != SORTIE_NODES=* ]] || nodes=${line#*=}; done
  IFS=, read -ra names <<<"${nodes-}"
  variables=(
    PYTHONUNBUFFERED=1 "SORTIE_RUN_ID=${plan[id]}" "SORTIE_RUN_CLUSTER=${plan[cluster]}" "SORTIE_RUN_FOLDER=$run"
    "SORTIE_PROJECT=$work" "SLURM_SUBMIT_DIR=$work${plan[start]:+/${plan[start]}}" "SORTIE_ATTEMPT=$attempt" SORTIE_RANK=0
    SORTIE_NODE_RANK=0 "SORTIE_NODES=${nodes-}" "SORTIE_NUM_NODES=${#names[@]}" "SORTIE_GPUS_PER_NODE=${plan[gpus_per_node]}"
    "SORTIE_ENV=$environment" "SORTIE_SCRATCH=$scratch" "SORTIE_RESULT=$unit/result.json"
  )
  # srun took --cpus-per-task from the job again only from Slurm 23.11.
  [[ -z ${SLURM_CPUS_PER_TASK-} ]] || variables+=("SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK")
  plan_list env
  variables+=("${list[@]}")
  [[ ! -e $run/secrets ]] || mapfile -t lines <"$run/secrets"
  for line in "${lines[@]}"; do printf -v line %b "$line" && variables+=("$line"); done
  [[ -z $task || $1 == setup ]] || add_task_variables
  owner_mark=$owner/$1
  variables+=("${given[@]}" "SORTIE_OWNER=$owner_mark")
}

add_task_variables() {
  local fields field
  declare -gA parameters=()
  IFS=$'\t' read -ra fields < <(grep -m 1 "^$task"$'\t' "$run/params")
  variables+=("SORTIE_TASK=$task")
  for field in "${fields[@]:1}"; do
    printf -v field %b "$field"
    variables+=("$field")
    parameters[${field%%=*}]=${field#*=}
  done
}

# Replaces {name} in $launch_words by the task's values, in one pass, so that a value is never looked at again.
fill_words() {
  local at rest filled pattern='^([^{]*)\{([A-Za-z_][A-Za-z0-9_]*\})?(.*)$' name
  for at in "${!launch_words[@]}"; do
    rest=${launch_words[at]} filled=
    while [[ $rest =~ $pattern ]]; do
      filled+=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]} rest=${BASH_REMATCH[3]}
      if [[ -n $name && -n ${parameters[${name%\}}]+set} ]]; then filled+=${parameters[${name%\}}]}; else filled+=\{$name; fi
    done
    launch_words[at]=$filled$rest
  done
}

# Replaces this process by $launch_text or $launch_words, after $launch_activate, with $variables.
launch_program() {
  local feed body editable='' path fd
  if [[ -e $environment.build/editable ]]; then
    while IFS= read -r path; do editable+=$work/$path:; done <"$environment.build/editable"
  fi
  for fd in ${inbox-} ${role_pipes[@]+"${role_pipes[@]}"}; do exec {fd}>&-; done
  [[ -z ${plan[proxy]} ]] || open_proxy || exit
  [[ -z ${plan[${role-}.image]:-${plan[image]}} ]] || launch_container
  body_of _sortie_launch
  exec {feed}< <(printf '%s\0' "$folder/shell" "$work${plan[start]:+/${plan[start]}}" "${editable%:}" "$launch_activate" "$launch_text" \
    "${#variables[@]}" "${variables[@]}" "${launch_words[@]}")
  restore_user_locale
  # /proc shows only the variables that a process was started with, and that shell may have traps of its own.
  export "SORTIE_OWNER=$owner_mark"
  exec bash --norc -c "$body" bash "$feed"
}

# Shares its shell with the user's code, hence the names.
_sortie_launch() {
  _sortie_all=() _sortie_feed=$1
  # Read as bytes: in a UTF-8 locale, bash can lose the NUL after text that is not UTF-8.
  while LC_ALL=C IFS= read -r -d '' -u "$1" _sortie_item; do _sortie_all+=("$_sortie_item"); done
  exec {_sortie_feed}<&-
  ((${#_sortie_all[@]})) || exit 125
  # shellcheck source=/dev/null
  source "${_sortie_all[0]}" 2>/dev/null
  export "${_sortie_all[@]:6:_sortie_all[5]}"
  [[ -z ${_sortie_all[2]} ]] || export PYTHONPATH=${_sortie_all[2]}${PYTHONPATH:+:$PYTHONPATH}
  { cd "${_sortie_all[1]}" 2>/dev/null || { mkdir -p "${_sortie_all[1]}" && cd "${_sortie_all[1]}"; }; } || exit
  set -e --
  eval "${_sortie_all[3]}"
  set -e -- "${_sortie_all[@]:6+_sortie_all[5]}"
  [[ -n ${_sortie_all[4]} ]] || exec -- "$@"
  eval "${_sortie_all[4]}"
}

# A batch script's own --output and --error files are written as well as the log.
copy_output_to_files() {
  local out='' err=''
  [[ -z ${plan[stdin]} ]] || { name_output "${plan[stdin]}" && exec <"$output_file"; } || exit
  [[ -z ${plan[stdout]} ]] || { name_output "${plan[stdout]}" && out=$output_file; }
  [[ -z ${plan[stderr]} ]] || { name_output "${plan[stderr]}" && err=$output_file; }
  [[ -z $err || $err == "$out" ]] || exec 2> >(tee_output "$err" >&2)
  [[ -z $out ]] || exec > >(tee_output "$out")
  [[ -n $err && $err != "$out" ]] || exec 2>&1
}

tee_output() {
  trap '' TERM
  mkdir -p "${1%/*}"
  ((attempt > 1)) || [[ -n ${plan[append]} ]] || : >"$1"
  SORTIE_OWNER=$owner/output exec tee -a "$1"
}

# name_output PATTERN: sets $output_file, filling Slurm's file name patterns.
name_output() {
  local rest=$1 value pattern='^([^%]*)%([0-9]*)(.)(.*)$'
  output_file=
  while [[ $1 != *\\* && $rest =~ $pattern ]]; do
    case ${BASH_REMATCH[3]} in
      j | J) value=$SLURM_JOB_ID ;;
      A) value=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} ;;
      a) value=${task:-4294967294} ;;
      b) value=$((${task:-4} % 10)) ;;
      n | t) value=0 ;;
      s) value='batch' ;;
      x) value=$SLURM_JOB_NAME ;;
      u) value=${SLURM_JOB_USER:-$USER} ;;
      N) value=$SLURMD_NODENAME ;;
      %) value=% ;;
      *) value=%${BASH_REMATCH[2]}${BASH_REMATCH[3]} ;;
    esac
    [[ -z ${BASH_REMATCH[2]} || $value == *[!0-9]* ]] || printf -v value '%0*d' "$((10#${BASH_REMATCH[2]}))" "$value"
    output_file+=${BASH_REMATCH[1]}$value rest=${BASH_REMATCH[4]}
  done
  output_file+=${rest//\\/}
  [[ $output_file == /* ]] || output_file=$work${plan[start]:+/${plan[start]}}/$output_file
}
