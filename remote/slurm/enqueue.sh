# Handing a submission to Slurm, one chunk after another, each exactly once.

# An earlier sbatch call may have queued the next chunk without saying so.
declare -g STATE_SBATCH_IN_DOUBT
# The chunk that was tried last.
declare -g STATE_LAST_CHUNK

doubt_earlier_sbatch() {
  STATE_SBATCH_IN_DOUBT=1
}

# enqueue_chunks &OUTCOME &COMPLAINT RUN_DIR SUBMISSION NEVER_STARTS [SBATCH_OPTION...]
# Stops at the first chunk that is not queued. NEVER_STARTS is a pattern for pending reasons that count as a refusal.
#   queued      all chunks are
#   deferred    a run that it waits for is not all queued yet
#   refused     the complaint is Slurm's reason
#   unreached   the controller did not answer
#   unrecorded  the job's id could not be stored, so the job was cancelled
enqueue_chunks() {
  local run_dir=$3 submission=$4 chunk chunk_count
  set_result "$1" queued
  plan_count chunk_count chunk
  for ((chunk = 0; chunk < chunk_count; chunk++)); do
    [[ ! -e $run_dir/queued.$submission.$chunk ]] || continue
    STATE_LAST_CHUNK=$chunk
    plan_enter_chunk "$chunk"
    enqueue_chunk "$1" "$2" "$run_dir" "$submission" "$chunk" "${@:5}"
    trace "${run_dir##*/} $submission.$chunk: ${!1}"
    [[ ${!1} == queued ]] || break
  done
}

# enqueue_chunk &OUTCOME &COMPLAINT RUN_DIR SUBMISSION CHUNK NEVER_STARTS [SBATCH_OPTION...]
enqueue_chunk() {
  local run_dir=$3 submission=$4 chunk=$5 never_starts=$6 dependency slurm_id='' job reason=None claim
  find_dependency "$1" dependency "$run_dir" "$submission" "$chunk" || return
  set_result "$2" ''

  if [[ -n $STATE_SBATCH_IN_DOUBT ]]; then
    slurm_find_chunk slurm_id "$run_dir" "$submission" "$chunk"
  fi
  if [[ -z $slurm_id ]]; then
    submit_chunk slurm_id "$1" "$2" "$run_dir" "$submission" "$chunk" "$dependency" "${@:7}"
    [[ -n $slurm_id ]] || return
  fi
  STATE_SBATCH_IN_DOUBT=
  note_just_queued "$slurm_id"
  job=${run_dir##*/}/$submission/$slurm_id

  if ((chunk == 0)); then
    find_pending_reason reason "$slurm_id"
  fi
  if [[ -n $never_starts && $reason =~ $never_starts ]]; then
    slurm_take_back "$job"
    set_result "$1" refused
    set_result "$2" "$reason"
    return
  fi

  store_claim_chunk claim "$run_dir" "$submission" "$chunk" "$slurm_id" "$reason"
  case $claim in
    # If the claim is unseen, the job reads it when it starts.
    claimed | unseen) set_result "$1" queued ;;
    taken)
      slurm_take_back "$job"
      set_result "$1" queued
      ;;
    *)
      slurm_take_back "$job"
      set_result "$1" unrecorded
      ;;
  esac
}

# submit_chunk &SLURM_ID &OUTCOME &COMPLAINT RUN_DIR SUBMISSION CHUNK DEPENDENCY [SBATCH_OPTION...]
# Without an id, the outcome is a failure of enqueue_chunks.
submit_chunk() {
  local run_dir=$4 submission=$5 chunk=$6 dependency=$7 failure words
  slurm_sbatch "$1" failure words "$run_dir" "$submission" "$chunk" "$dependency" "${@:8}"
  if [[ $failure == bad_dependency ]]; then
    find_dependency "$2" dependency "$run_dir" "$submission" "$chunk" recheck || return
    slurm_sbatch "$1" failure words "$run_dir" "$submission" "$chunk" "$dependency" "${@:8}"
  fi
  set_result "$3" "$words"
  case $failure in
    in_doubt)
      doubt_earlier_sbatch
      set_result "$2" unreached
      ;;
    unreached) set_result "$2" unreached ;;
    refused | bad_dependency) set_result "$2" refused ;;
  esac
}

# find_pending_reason &REASON SLURM_ID: leaves the variable as it is if Slurm does not say.
find_pending_reason() {
  local description pattern=' JobState=[A-Z_]+ Reason=([^ ]+)' several_partitions=' Partition=[^ ]*,'
  slurm_show_job description 5 "$2"
  # Slurm's reason is then true of only one of them.
  [[ ! $description =~ $several_partitions ]] || return 0
  if [[ $description =~ $pattern ]]; then
    set_result "$1" "${BASH_REMATCH[1]}"
  fi
}
