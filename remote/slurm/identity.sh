# A Slurm id alone identifies nothing: ids wrap, and they restart when the controller loses its state.
# So a job is named by a word of the form RUN/SUBMISSION/SLURM_ID, and Slurm is asked before anything is done to it.
# An empty submission stands for any. An external job has no run, and is whatever job has the id that the user gave.

# With more jobs than this, one listing costs the controller less than a question about each.
MOST_SINGLE_QUESTIONS=3
# An id is given out again only after its job has ended and been forgotten, which takes longer than this.
JUST_SEEN_SECONDS=2
# Slurm prints a line for each task of an array, and the first ones say enough.
DESCRIPTION_BYTES=20000

# By Slurm id: when this process got it from sbatch, as a value of $SECONDS.
declare -gA STATE_JUST_QUEUED

# note_just_queued SLURM_ID
note_just_queued() {
  STATE_JUST_QUEUED[$1]=$SECONDS
}

# slurm_own_jobs &SLURM_IDS &COMPLAINT JOB...: the ids that still belong to these jobs, each once.
# Fails if Slurm does not answer.
slurm_own_jobs() {
  local job slurm_id base in_doubt=() own_ids=() answer rows listed_id rest
  local -A descriptions=() is_given=()
  for job in "${@:3}"; do
    base=${job##*/}
    base=${base%%[_+.]*}
    if is_in_doubt "$job" "$base" && [[ -z ${descriptions[$base]} ]]; then
      descriptions[$base]=-
      in_doubt+=("$base")
    fi
  done

  while ((${#in_doubt[@]} > 0 && ${#in_doubt[@]} <= MOST_SINGLE_QUESTIONS)); do
    slurm_show_job answer 5 "${in_doubt[0]}" || slurm_has_forgotten "$answer" || break
    descriptions[${in_doubt[0]}]=${answer:0:DESCRIPTION_BYTES}
    in_doubt=("${in_doubt[@]:1}")
  done
  if ((${#in_doubt[@]} > 0)); then
    if ! slurm_list_jobs rows; then
      set_result "$2" "${rows:-squeue gave no answer}"
      return 1
    fi
    while read -r listed_id rest; do
      base=${listed_id%%[_+]*}
      if [[ -n $base && -n ${descriptions[$base]} ]] && ((${#descriptions[$base]} < DESCRIPTION_BYTES)); then
        descriptions[$base]+=" $rest"
      fi
    done <<<"$rows"
  fi

  for job in "${@:3}"; do
    slurm_id=${job##*/}
    base=${slurm_id%%[_+.]*}
    if [[ $job != /* && -n ${descriptions[$base]} ]] && ! is_job_of "${job%/*}" "${descriptions[$base]}"; then
      trace "$job has gone"
    elif [[ -z ${is_given["$slurm_id"]} ]]; then
      is_given["$slurm_id"]=1
      own_ids+=("$slurm_id")
    fi
  done
  set_array "$1" "${own_ids[@]}"
}

# is_in_doubt JOB BASE_ID
is_in_doubt() {
  [[ $1 != /* ]] || return
  [[ -z ${STATE_JUST_QUEUED[$2]} ]] || ((SECONDS - ${STATE_JUST_QUEUED[$2]} > JUST_SEEN_SECONDS))
}

# is_job_of RUN/SUBMISSION DESCRIPTION: by the job's output file or, where a site has replaced that, by its script.
# Only the end of the path counts, since the same store may be reached by several.
is_job_of() {
  local folder=/runs/${1%/*} submission=${1#*/}
  if [[ $2 == *"$folder/slurm."[0-9]* ]]; then
    [[ $2 == *"$folder/slurm.${submission:+$submission.}"* ]]
  else
    [[ $2 == *"$folder/batch.sh"* ]]
  fi
}

# slurm_jobs_of_run &JOBS &COMPLAINT RUN: those that have not ended, for a run that has lost its own record of them.
slurm_jobs_of_run() {
  local rows listed_id rest found=()
  if ! slurm_list_jobs rows; then
    set_result "$2" "${rows:-squeue gave no answer}"
    return 1
  fi
  while read -r listed_id rest; do
    ! is_job_of "$3/" "$rest" || found+=("$3//${listed_id%%[_+]*}")
  done <<<"$rows"
  set_array "$1" "${found[@]}"
}

# slurm_check_job &OUTCOME JOB: `own`, `gone`, or `unknown` if Slurm does not answer.
slurm_check_job() {
  local checked_ids
  if ! slurm_own_jobs checked_ids _ "$2"; then
    set_result "$1" unknown
  elif ((${#checked_ids[@]} > 0)); then
    set_result "$1" own
  else
    set_result "$1" gone
  fi
}

# slurm_job_state &STATE JOB: Slurm's word, `gone`, or `unknown`.
slurm_job_state() {
  local description pattern=' JobState=([A-Z_]+)'
  slurm_show_job description 10 "${2##*/}"
  if [[ $description =~ $pattern ]]; then
    set_result "$1" "${BASH_REMATCH[1]}"
    is_job_of "${2%/*}" "$description" || set_result "$1" gone
  elif slurm_has_forgotten "$description"; then
    set_result "$1" gone
  else
    set_result "$1" unknown
  fi
}

# name_own_job &JOB: the job that this process is in.
name_own_job() {
  set_result "$1" "${CTX_RUN_DIR##*/}/$CTX_SUBMISSION/$CTX_SLURM_ID"
}
