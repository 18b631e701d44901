# The state of a run whose jobs have all ended, for its notifier, which has no client to ask.
# These are the rules of src/state for an ended run. test/in-place/notify.test.ts compares the two.

# Slurm's states that say more than an exit code does.
declare -A TELLING_SLURM_STATES=(
  [CANCELLED]=cancelled [TIMEOUT]=timeout [DEADLINE]=timeout [OUT_OF_MEMORY]=out_of_memory
  [NODE_FAIL]=node_failed [BOOT_FAIL]=node_failed [PREEMPTED]=preempted
)

# Slurm's word for each job that it was asked about, by `RUN SLURM_ID`. `RUN COMMAND` shows that it was asked.
declare -gA STATE_SLURM_ENDS

# find_final_state &STATE SUBMISSION: of the loaded plan's run. Other plans are loaded afterwards.
find_final_state() {
  local run_dir=$CTX_STORE/runs/${CTX_PLAN[id]} submission=$2 parts part part_state part_states=''
  plan_list parts part
  if ((${#parts[@]} == 0)); then
    find_state_of_run "$1" "$run_dir"
    return
  fi
  for part in "${parts[@]}"; do
    find_state_of_run part_state "$CTX_STORE/runs/$part"
    part_states+=" $part_state"
  done
  combine_states "$1" "$run_dir" "$submission" "$part_states"
}

# combine_states &STATE RUN_DIR SUBMISSION STATES: of a sweep or a pipeline. Each of the states follows a space.
combine_states() {
  if [[ -z ${4// completed/} ]]; then
    set_result "$1" completed
  elif [[ -z ${4// cancelled/} ]] || store_is_cancelled "$2" "$3"; then
    set_result "$1" cancelled
  else
    set_result "$1" failed
  fi
}

# find_state_of_run &STATE RUN_DIR: of a job or a sweep.
find_state_of_run() {
  local run_dir=$2 latest task_lists task_list some_states all_states=''
  relist "$run_dir"
  store_latest_submission latest "$run_dir"
  if [[ ! -e $run_dir/params ]]; then
    set_result "$1" unknown
    load_plan "$run_dir/plan.$latest" && find_unit_state "$1" "$latest" 0 '' "$run_dir"
    return
  fi
  store_list_tasks task_lists "$run_dir"
  for task_list in "${task_lists[@]}"; do
    load_plan "$run_dir/plan.${task_list%% *}"
    # shellcheck disable=SC2086 # It is a submission and its tasks.
    if [[ -n ${CTX_PLAN[workers]} ]]; then
      find_packed_states some_states "$run_dir" $task_list
    else
      find_task_states some_states "$run_dir" $task_list
    fi
    all_states+=$some_states
  done
  combine_states "$1" "$run_dir" "$latest" "$all_states"
}

# find_task_states &STATES RUN_DIR SUBMISSION TASK...: enough of them to tell the state of the whole.
find_task_states() {
  local run_dir=$2 submission=$3 task is_wanted=() chunks chunk offset indices range index task_state seen=''
  for task in "${@:4}"; do
    is_wanted[task]=1
  done
  relist "$run_dir/tasks"
  plan_list chunks chunk
  for chunk in "${!chunks[@]}"; do
    offset=${chunks[chunk]%% *}
    indices=${chunks[chunk]#* }
    for range in ${indices//,/ }; do
      for ((index = ${range%-*}; index <= ${range#*-}; index++)); do
        [[ -n ${is_wanted[offset + index]} ]] || continue
        find_unit_state task_state "$submission" "$chunk" "$index" "$run_dir/tasks/$((offset + index))"
        [[ $seen == *" $task_state"* ]] || seen+=" $task_state"
        [[ $seen == ' '@(completed|cancelled) ]] || break 3
      done
    done
  done
  # Without a chunk, what it needed had ended in the wrong way before it was queued.
  set_result "$1" "${seen:- cancelled}"
}

# find_packed_states &STATES RUN_DIR SUBMISSION TASK...: the same for tasks that workers run.
find_packed_states() {
  local run_dir=$2 submission=$3 ledgers=("$2"/@(workers)/"$3".*/attempt.*/@(ledger)) worker last_worker worker_state
  set_result "$1" ' completed'
  ! have_packed_tasks_succeeded "${@:2}" || return 0
  set_result "$1" ' failed'
  ! on_files 3 grep -haE '^end .* final ' "${ledgers[@]}" | grep -qvE ' (cancelled|unmet) final ' || return 0
  # No task has reached an end of its own, so they have ended as their workers did.
  last_worker=${CTX_PLAN[chunk]##*[ ,-]}
  for ((worker = 0; worker <= last_worker; worker++)); do
    find_unit_state worker_state "$submission" 0 "$worker" "$run_dir/workers/$submission.$worker"
    [[ $worker_state == @(cancelled|completed) ]] || return 0
  done
  set_result "$1" ' cancelled'
}

# find_unit_state &STATE SUBMISSION CHUNK ARRAY_INDEX UNIT_DIR: of the loaded plan's run.
find_unit_state() {
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    find_step_state "$1" "$2" "$5"
  else
    find_job_state "$1" "$2" "$3" "$4" "$5"
  fi
}

# find_job_state &STATE SUBMISSION CHUNK ARRAY_INDEX UNIT_DIR: for a unit that has a Slurm job of its own.
find_job_state() {
  local run_dir=$CTX_STORE/runs/${CTX_PLAN[id]} submission=$2 chunk=$3 unit_dir=$5 recorded slurm_id slurm_word messages
  read_recorded_state recorded "$submission" "$unit_dir"
  set_result "$1" "$recorded"
  [[ $recorded == @(failed|stopped|started|none) ]] || return 0

  # Unless it has failed, this stands for a job that was never queued.
  [[ $recorded == failed ]] || set_result "$1" cancelled
  store_chunk_job slurm_id "$run_dir" "$submission" "$chunk" || return 0
  [[ $slurm_id != none ]] || return 0
  slurm_id+=${4:+_$4}
  find_slurm_end slurm_word "${CTX_PLAN[id]}" "$slurm_id"
  read_slurm_messages messages "$run_dir/slurm.$submission.$chunk.$slurm_id.out"

  if says_memory_limit "$messages"; then
    set_result "$1" out_of_memory
  elif [[ $recorded == failed ]]; then
    # Slurm reports a kill in the batch step only after the job has recorded its end.
    if [[ $slurm_word == OUT_OF_MEMORY ]] || says_out_of_memory "$messages"; then
      set_result "$1" out_of_memory
    fi
  elif [[ -n ${TELLING_SLURM_STATES[${slurm_word:-none}]} ]]; then
    set_result "$1" "${TELLING_SLURM_STATES[$slurm_word]}"
  elif find_stated_reason "$1" "$messages"; then
    return
  elif says_plain_cancel "$messages" || store_is_cancelled "$run_dir" "$submission"; then
    set_result "$1" cancelled
  elif says_out_of_memory "$messages"; then
    set_result "$1" out_of_memory
  elif [[ $slurm_word == FAILED || $recorded == stopped ]]; then
    set_result "$1" failed
  elif [[ $slurm_word == COMPLETED ]]; then
    # Its record may still be hidden. Without one, nothing shows that the user's program ran.
    await_results recorded "$submission" "$unit_dir"
    set_result "$1" unknown
    [[ $recorded != success ]] || set_result "$1" completed
  elif [[ $recorded != none || -z ${CTX_PLAN[need]} ]]; then
    set_result "$1" unknown
  fi
}

# read_recorded_state &STATE SUBMISSION UNIT_DIR: the job's own account, or one of these where that is not enough:
#   stopped  it was stopped from outside
#   started  its last attempt has no end, or another was to follow
#   none     it has no record of this submission
read_recorded_state() {
  local unit_dir=$3 type first code cause next ended_in noticed='' account=none
  # A unit that never started has no events.
  while read -r type _ first code cause next ended_in _; do
    case $type in
      start)
        noticed=
        ((first != $2)) || account=started
        ;;
      preempted) noticed=preempted ;;
      oom) [[ $first == survived || -n $noticed ]] || noticed=out_of_memory ;;
      exit)
        ((ended_in == $2)) || continue
        case $next:$noticed:$cause:$code in
          requeue:*) account=started ;;
          *:*:@(preempted|node_failed):*) account=$cause ;;
          *:out_of_memory:*:*) account=out_of_memory ;;
          *:preempted:*:*) account=preempted ;;
          *:exited:0 | *:idle:*) account=completed ;;
          *:@(cancelled|start_timeout|unmet):*) account=cancelled ;;
          *:checkpointed:*) account=timeout ;;
          *:@(interrupted|lost):* | *:137) account=stopped ;;
          *) account=failed ;;
        esac
        noticed=
        ;;
    esac
  done 2>/dev/null <"$unit_dir/events"
  set_result "$1" "$account"
}

# find_step_state &STATE SUBMISSION UNIT_DIR: for a unit inside an allocation.
find_step_state() {
  local run_dir=$CTX_STORE/runs/${CTX_PLAN[id]} unit_dir=$3 recorded ending
  read_recorded_state recorded "$2" "$unit_dir"
  set_result "$1" "$recorded"
  [[ $recorded == @(stopped|started|none) ]] || return 0

  set_result "$1" cancelled
  ! store_is_cancelled "$run_dir" "$2" || return 0
  if [[ $recorded == stopped ]] && grep -qsaE '^stopped [0-9]+ step ' "$unit_dir/events"; then
    grep -a '^exit ' "$unit_dir/events" | tail -n 1 | grep -q ' interrupted ' || set_result "$1" failed
    return
  fi
  ending=$(print_allocation_state "$CTX_STORE/runs/${CTX_PLAN[allocation]}")
  [[ $ending != @(timeout|node_failed|preempted) ]] || set_result "$1" "$ending"
}

# print_allocation_state RUN_DIR: loads its plan.
print_allocation_state() {
  local run_dir=$1 latest allocation_state
  store_latest_submission latest "$run_dir"
  load_plan "$run_dir/plan.$latest" || return
  find_job_state allocation_state "$latest" 0 '' "$run_dir"
  echo "$allocation_state"
}

# find_slurm_end &SLURM_STATE RUN SLURM_ID: empty if Slurm does not say. Each command is asked once for a run.
find_slurm_end() {
  local command ids listed_id listed_state work_dir answer
  for command in squeue sacct; do
    if [[ -z ${STATE_SLURM_ENDS["$2 $command"]} ]]; then
      STATE_SLURM_ENDS["$2 $command"]=asked
      if [[ $command == squeue ]]; then
        answer=$(slurm 20 squeue --me -h -a -t all -O 'JobArrayID:0|,State:0|,WorkDir:0')
      else
        ids=$(cut -d ' ' -f 1 "$CTX_STORE/runs/$2"/queued.* | grep -vx none | paste -sd ,)
        # A site may keep no accounting.
        answer=$(slurm 20 sacct -nPX -j "$ids" -o JobID,State,WorkDir 2>/dev/null)
      fi
      while IFS='|' read -r listed_id listed_state work_dir; do
        # The tasks that never left their array share one row, as the parts of a heterogeneous job share one end.
        listed_id=${listed_id%%@(_\[|+)*}
        [[ $work_dir != */runs/"$2" ]] || : "${STATE_SLURM_ENDS["$2 $listed_id"]:=${listed_state%% *}}"
      done <<<"$answer"
    fi
    set_result "$1" "${STATE_SLURM_ENDS["$2 $3"]:-${STATE_SLURM_ENDS["$2 ${3%_*}"]}}"
    [[ -z ${!1} ]] || return 0
  done
}
