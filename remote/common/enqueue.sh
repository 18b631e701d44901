# Handing a run to Slurm. A round is one or more chunks, each one sbatch call. The file queued.ROUND.CHUNK names
# the one Slurm job that may run the chunk. The submitter and the job both try to create it, so a job that Slurm
# queued twice finds another's id there and leaves.

QUEUED=0 REFUSED=1 UNREACHED=2 DEFERRED=3
# Why a claim fails. UNSEEN: another host has made one, which this host cannot read yet.
TAKEN=1 UNWRITABLE=2 UNSEEN=3

# feed_run RUN: queues what is left of the run's latest round, then the runs that waited for that.
feed_run() (
  run=$1
  latest_round "$run"
  round=$latest
  load_plan "$run/plan.$round" && ! is_cancelled && queue_chunks || exit
  for waiter in "$run"/waiters/*; do
    [[ -d $store/runs/${waiter##*/} ]] && ! feed_run "$store/runs/${waiter##*/}" || rm -f "$waiter"
  done
)

is_cancelled() {
  grep -qsE "^cancel(ling|led) $round [0-9]+ all " "$run/journal"
}

# queue_chunks [SBATCH OPTION...]: stops at the first chunk that is not queued, with Slurm's words in $refusal.
# shellcheck disable=SC2120 # The options come from another file.
queue_chunks() {
  local chunk
  for ((chunk = 0; chunk < ${plan[chunk#]:-0}; chunk++)); do
    [[ -e $run/queued.$round.$chunk ]] || queue_chunk "$@" || return
  done
}

queue_chunk() {
  local dependency job='' reason=None
  find_dependency || return $DEFERRED
  [[ -z ${in_doubt-} ]] || look_for_chunk
  [[ -n $job ]] || call_sbatch "$@"
  if [[ -z $job && $refusal == *'Job dependency problem'* ]]; then
    find_dependency known
    call_sbatch "$@"
  fi
  if [[ -z $job ]]; then
    case $refusal in
      *'timed out'* | *'Zero Bytes'* | *'('@(send|receive|shutdown)' failure)'* | *'missing socket'* | *'no job id'*) in_doubt=1 ;;
      *'connect failure'* | *'standby mode'* | *'temporarily unavailable'* | *'try again'* | *MaxJobCount* | *'Rate limit'*) ;;
      *) return $REFUSED ;;
    esac
    return $UNREACHED
  fi
  in_doubt=
  if ((chunk == 0)) && [[ $(slurm 5 scontrol -o show job "$job" 2>/dev/null) =~ \ JobState=[A-Z_]+\ Reason=([^ ]+) ]]; then
    reason=${BASH_REMATCH[1]}
  fi
  if [[ -n ${never_starts-} && $reason =~ $never_starts ]]; then
    refusal=$reason
    slurm 10 scancel "$job"
    return $REFUSED
  fi
  claim_chunk "$job" "$reason" again
  case $? in
    "$TAKEN") slurm 10 scancel "$job" ;;
    "$UNWRITABLE")
      slurm 10 scancel "$job"
      refusal='Cannot record the job: No space left on device, or the run was removed'
      return $REFUSED
      ;;
  esac
  return $QUEUED
}

# Sets $job, or $refusal. Sites wrap sbatch, and wrappers print more than the id.
call_sbatch() {
  local line answer status name=%j array=() numbers=() offset indices
  read -r offset indices <<<"${plan[chunk#$chunk]}"
  [[ -z $indices ]] || name=%A_%a array=("--array=$indices${plan[parallel]:+%${plan[parallel]}}")
  plan_list sbatch
  answer=$(
    forget_own_job
    for line in ${plan[sbatch_unset]}; do unset "$line"; done
    restore_user_locale
    cd "$run" && timeout -k 2 25 sbatch --parsable "--chdir=$run" "--output=slurm.$round.$chunk.$name.out" --open-mode=append \
      "${array[@]}" ${dependency:+"--dependency=$dependency" --kill-on-invalid-dep=yes} "$@" "${list[@]}" \
      "$run/batch.sh" "$run/packs/${plan[program]}.sh" job "$run" "$round" "$chunk" 2>&1 </dev/null
  )
  status=$? refusal=$answer
  if ((status == 0)); then
    while IFS= read -r line; do
      [[ ! $line =~ ^(Submitted\ batch\ job\ )?([0-9]+)(\;[^ ]+|\ on\ cluster\ .*)?$ ]] || numbers+=("${BASH_REMATCH[2]}")
    done <<<"$answer"
    for line in "${numbers[@]}"; do
      ((${#numbers[@]} == 1)) || [[ $(slurm 5 scontrol -o show job "$line") == *"$run/slurm.$round.$chunk."* ]] 2>/dev/null && job=$line
    done
  fi
  # Whatever a wrapper says, an sbatch that succeeded or was cut short may have queued the job.
  ((status != 0 && status != 124 && status < 128)) || refusal="sbatch gave no job id. $answer"
}

# A job that is submitted from inside another must not inherit its shape.
forget_own_job() {
  local name
  [[ -n ${SLURM_JOB_ID-} ]] || return 0
  for name in "${!SLURM_@}" "${!SLURMD_@}" "${!SRUN_@}" CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ROCR_VISIBLE_DEVICES TMPDIR; do
    [[ $name == SLURM_CONF* ]] || unset "$name"
  done
}

# After an sbatch that may or may not have queued the chunk: its output file's name tells it from any other job.
look_for_chunk() {
  local id rest
  while read -r id rest; do
    [[ $rest != "$run|"*"slurm.$round.$chunk."* ]] || job=${job:-${id%%[_+]*}}
  done < <(slurm 10 squeue --me -h -a -O 'JobArrayID:0 ,WorkDir:0|,StdOut:0' 2>/dev/null)
}

# claim_chunk JOB REASON [again]: whether JOB is the one. The serial says which listings of the queue must show it.
claim_chunk() {
  local file=$run/queued.$round.$chunk owner='' serial=0 line
  {
    read -r serial _ <"$store/queue"
    read -r _ serial <"$store/asking.${serial:-0}"
  } 2>/dev/null
  line="$1 ${serial:-0} $2 ;"
  if [[ ! -e $file ]]; then
    create_once "$file" "$line"
    case $? in
      0)
        # A round that is taken back loses its plan first, and only then the file that fences it.
        [[ -e $run/plan.$round ]] || { rm -f "$file"; return $UNWRITABLE; }
        record "$store/index" "${run##*/}" "$1"
        return 0
        ;;
      2) return $UNWRITABLE ;;
    esac
    # Listing the folder makes NFS forget that the file was not there.
    : "$run"/*
  fi
  read -r owner _ 2>/dev/null <"$file" || return $UNSEEN
  [[ $owner == "$1" ]] || return $TAKEN
  [[ -z ${3-} ]] || echo "$line" >>"$file"
  return 0
}
