# Questions that the client puts to Slurm. src/slurm parses the answers.

# The arguments are commands, each ended by a `;` word.
op_facts() {
  local words=() word answer status=0 is_unreachable=''
  for word; do
    case $word in
      @SCRIPT@) words+=("$CTX_PROGRAM") ;;
      *=@USER@) words+=("${word%@USER@}$USER") ;;
      \;)
        # A controller that is away is waited for only once, and its answer is repeated.
        if [[ -z $is_unreachable ]]; then
          answer=$(slurm 20 "${words[@]}" 2>&1)
          status=$?
        fi
        if [[ $status == 124 || ($status != 0 && $answer == *'Unable to contact'*) ]]; then
          is_unreachable=1
        fi
        printf '%s\n\n#status %s\n' "$answer" "$status"
        words=()
        ;;
      *) words+=("$word") ;;
    esac
  done
}

op_lookup() {
  local answer each
  local -A runs_to_refresh=()
  while (($# > 0)); do
    local run=$1 slurm_id=$2
    shift 2
    if slurm_show_job answer 5 "$slurm_id"; then
      printf '#job %s\n%s\n' "$slurm_id" "$answer"
    elif slurm_has_forgotten "$answer"; then
      echo "#forgotten $slurm_id"
    else
      break
    fi
    [[ -z $run ]] || runs_to_refresh[$run]=1
  done
  # A run's own record may now be all the evidence there is, so no cache must hide it.
  for each in "${!runs_to_refresh[@]}"; do
    refresh_run "$each"
  done
  return 0
}

# The arguments are options for sacct.
op_accounting() {
  local rows
  ask_accounting rows 15 -X -o "$ACCOUNTING_FORMAT" "$@" || return 0
  reply_outcome ok
  printf '%s\n' "$rows"
}

# sacct adds up a job's CPU time only when it is asked for the steps too.
op_usage() {
  local with_steps=$1 rows now
  current_time now
  ask_accounting rows 60 --noconvert -o "$USAGE_FORMAT" "${@:2}" || return 0
  reply_outcome ok "$now"
  if [[ -n $with_steps ]]; then
    printf '%s\n' "$rows"
  else
    sed -E '/^[0-9_+]+[.]/d' <<<"$rows"
  fi
}

# ask_accounting &ROWS SECONDS OPTION...: if it fails, it has given the operation's reply.
ask_accounting() {
  local answer options=("${@:3}")
  options=("${options[@]/%=@USER@/=$USER}")
  # Unlike the other commands, sacct does not read SLURM_CLUSTERS.
  [[ -z $CTX_SLURM_CLUSTER ]] || options+=("--clusters=$CTX_SLURM_CLUSTER")
  if answer=$(slurm "$2" sacct -nP "--delimiter=$TEXT_SEPARATOR" "${options[@]}" 2>&1); then
    set_result "$1" "$answer"
    return 0
  elif [[ $answer == *'storage is disabled'* || $answer == *'No such file'* ]]; then
    reply_outcome none
  else
    reply_outcome failed
  fi
  return 1
}
