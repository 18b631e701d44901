# One sbatch call, for one chunk of the loaded plan.

# slurm_sbatch &SLURM_ID &FAILURE &COMPLAINT RUN_DIR SUBMISSION CHUNK DEPENDENCY [OPTION...]
# Gives either an id or a kind of failure:
#   in_doubt        the request may have reached the controller
#   unreached       it did not, or the controller asks to try again
#   bad_dependency  Slurm has forgotten a job in the dependency
#   refused         trying again will not help
slurm_sbatch() {
  local run_dir=$4 submission=$5 chunk=$6 dependency=$7
  local throttle=${CTX_PLAN[workers]:-${CTX_PLAN[parallel]}} chunk_line indices job_pattern=%j options=() plan_options answer status
  local launcher=$run_dir/batch.sh
  plan_item chunk_line chunk "$chunk"
  indices=${chunk_line#* }
  if [[ -n $indices ]]; then
    job_pattern=%A_%a
    options+=("--array=$indices${throttle:+%$throttle}")
  fi
  if [[ -n $dependency ]]; then
    options+=("--dependency=$dependency" --kill-on-invalid-dep=yes)
  fi
  plan_list plan_options sbatch
  if [[ -n ${CTX_PLAN[script_name]} ]]; then
    # The plain launcher does as well.
    store_name_launcher launcher "$run_dir" "${CTX_PLAN[script_name]}" "${CTX_PLAN[script]}" 2>/dev/null
  fi

  answer=$(
    choose_sbatch_environment "$run_dir" "$submission" 2>&1 || exit 1
    become_sbatch "$run_dir" "--output=slurm.$submission.$chunk.$job_pattern.out" \
      "${options[@]}" "${@:8}" "${plan_options[@]}" \
      "$launcher" "$run_dir/packs/${CTX_PLAN[program]}.sh" job "$run_dir" "$submission" "$chunk"
  )
  status=$?

  set_result "$1" ''
  if ((status == 0)); then
    find_id_in_answer "$1" "$answer" "$run_dir/slurm.$submission.$chunk."
  fi
  set_result "$3" "$answer"
  if [[ -n ${!1} ]]; then
    set_result "$2" ''
  elif [[ $answer == *'Job dependency problem'* ]]; then
    set_result "$2" bad_dependency
  elif [[ $status == 255 && $answer == *@('sbatch: error: '|'sbatch --help')* ]]; then
    # sbatch exits with 255 if it cannot read an option. Without its complaint, the status may be a wrapper's.
    classify_sbatch_complaint "$2" "$answer"
  elif ((status == 0 || status == 124 || status >= 128)); then
    # Whatever a wrapper says, an sbatch that succeeded or was cut short may have queued the job.
    set_result "$2" in_doubt
    set_result "$3" "sbatch gave no job id. $answer"
  else
    classify_sbatch_complaint "$2" "$answer"
  fi
  trace "${run_dir##*/} $submission.$chunk${dependency:+ $dependency}: status $status, ${!1}${!2}"
}

# become_sbatch FOLDER ARGUMENT...: for a job that works in that folder. All that sbatch says goes to stdout.
become_sbatch() {
  local timeout_program
  cd "$1" || exit
  hash timeout || exit
  timeout_program=${BASH_CMDS[timeout]}
  enter_sbatch_environment
  exec_for_user "$timeout_program" -k 2 25 sbatch --parsable "--chdir=$1" --open-mode=append \
    ${CTX_SLURM_CLUSTER:+"--clusters=$CTX_SLURM_CLUSTER"} "${@:2}" 2>&1 </dev/null
}

# find_id_in_answer &SLURM_ID ANSWER OUTPUT_PREFIX: sites wrap sbatch, and wrappers print more than the id.
find_id_in_answer() {
  local line candidate candidates=() description
  local pattern='^(Submitted batch job )?([0-9]+)(;[^ ]+| on cluster .*)?$'
  while IFS= read -r line; do
    if [[ $line =~ $pattern ]]; then
      candidates+=("${BASH_REMATCH[2]}")
    fi
  done <<<"$2"
  if ((${#candidates[@]} == 1)); then
    set_result "$1" "${candidates[0]}"
    return
  fi
  for candidate in "${candidates[@]}"; do
    slurm_show_job description 5 "$candidate"
    if [[ $description == *"$3"* ]]; then
      set_result "$1" "$candidate"
    fi
  done
}

# classify_sbatch_complaint &FAILURE COMPLAINT
classify_sbatch_complaint() {
  case $2 in
    *'timed out'* | *'Zero Bytes'* | *'('@(send|receive|shutdown)' failure)'* | *'missing socket'* | *'no job id'*)
      set_result "$1" in_doubt
      ;;
    *'connect failure'* | *'standby mode'* | *'temporarily unavailable'* | *'try again'*) set_result "$1" unreached ;;
    *MaxJobCount* | *'Rate limit'*) set_result "$1" unreached ;;
    *) set_result "$1" refused ;;
  esac
}

# slurm_find_chunk &SLURM_ID RUN_DIR SUBMISSION CHUNK: looks for a job that an unanswered sbatch may have queued.
# The name of its output file tells it from any other job.
slurm_find_chunk() {
  local run_dir=$2 rows listed_id rest first=''
  # If squeue fails, sbatch is called again, and the claim stops a duplicate.
  slurm_list_jobs rows || rows=
  while read -r listed_id rest; do
    if [[ -z $first && $rest == *"/runs/${run_dir##*/}/slurm.$3.$4."* ]]; then
      first=${listed_id%%[_+]*}
    fi
  done <<<"$rows"
  set_result "$1" "$first"
}
