# An attempt's record: its number, its start, and how it ended.

# The conclusion. The cause is empty until there is one, and STATE_NEXT is `final` or `requeue`.
declare -g STATE_EXIT_CODE STATE_CAUSE STATE_NEXT
declare -g STATE_PREVIOUS_ATTEMPT STATE_HAS_STARTED STATE_IS_END_RECORDED
# The hosts, with commas between them.
declare -g STATE_NODES

reset_attempt() {
  STATE_EXIT_CODE=0
  STATE_CAUSE=
  STATE_NEXT=final
  STATE_HAS_STARTED=
  STATE_IS_END_RECORDED=
  STATE_NODES=
}

number_attempt() {
  local type number first=${CTX_PLAN[first_attempt]}
  STATE_PREVIOUS_ATTEMPT=0
  if [[ -e $CTX_UNIT_DIR/events ]]; then
    while read -r type number _; do
      [[ $type != start ]] || STATE_PREVIOUS_ATTEMPT=$number
    done <"$CTX_UNIT_DIR/events"
  fi
  enter_attempt $((first > STATE_PREVIOUS_ATTEMPT ? first : STATE_PREVIOUS_ATTEMPT + 1))
}

# conclude EXIT_CODE CAUSE [NOTE]: decides how the attempt ends. The first conclusion stands.
conclude() {
  is_concluded && return 0
  STATE_EXIT_CODE=$1
  STATE_CAUSE=$2
  trace "$1 $2, by ${FUNCNAME[1]}"
  [[ -z ${3-} ]] || record_event note text="$3"
}

# conclude_as_recorded EXIT_CODE CAUSE: for an attempt that has its exit event already.
conclude_as_recorded() {
  STATE_IS_END_RECORDED=1
  conclude "$1" "$2"
}

is_concluded() {
  [[ -n $STATE_CAUSE ]]
}

# set_nodes HOSTS
set_nodes() {
  STATE_NODES=$1
}

start_attempt() {
  local now restarts=${SLURM_RESTART_COUNT:-0} memory_mb=$STATE_STEP_MEMORY_MB
  [[ -n $STATE_NODES ]] || find_job_nodes STATE_NODES
  [[ -n $memory_mb ]] || find_node_memory memory_mb
  STATE_HAS_STARTED=1
  # Someone may have requeued a run that had ended.
  store_is_live "${CTX_PLAN[id]}" || store_mark_live "${CTX_PLAN[id]}"
  if [[ $STATE_PREVIOUS_ATTEMPT != 0 && -z $CTX_WORKER ]] &&
    ! store_start_fresh "$CTX_UNIT_DIR" "$CTX_TASK" "$STATE_PREVIOUS_ATTEMPT"; then
    conclude 1 problem 'Its earlier working folder could not be moved aside.'
  fi
  current_time now
  record_event start submission="$CTX_SUBMISSION" time="$now" slurm_id="$CTX_SLURM_ID" restarts="$restarts" \
    nodes="$STATE_NODES" cpus="${STATE_STEP_TOTAL_CPUS:-${SLURM_JOB_CPUS_PER_NODE:-0}}" memory_mb="$memory_mb" ||
    conclude "${START_FAILURES[unwritable]}" problem

  if ! create_log 2>>"$CTX_SLURM_OUTPUT"; then
    conclude 1 problem "Its log could not be opened: $(tail -n 1 "$CTX_SLURM_OUTPUT")"
  fi
  # A retry by hand must not show the result of the attempt before.
  if ((STATE_PREVIOUS_ATTEMPT > 0 && restarts == 0)); then
    store_delete_files "$CTX_UNIT_DIR/result.json"
  fi
  set_warning_deadline
  check_inputs
  # A client that has cancelled the run, and has not seen the start event, takes it for over.
  ! is_unit_cancelled || conclude 130 cancelled
}

create_log() {
  [[ -d $CTX_ATTEMPT_DIR ]] || mkdir -p "$CTX_ATTEMPT_DIR" || return
  : >>"$CTX_ATTEMPT_DIR/log"
}

# find_node_memory &MEGABYTES: what the job has on this node, or 0 where the site does not track it.
find_node_memory() {
  set_result "$1" "${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * ${SLURM_CPUS_ON_NODE:-0}))}"
}

# find_job_nodes &HOSTS: a heterogeneous job has a list for each component.
find_job_nodes() {
  local components=("${!SLURM_JOB_NODELIST_HET_GROUP_@}") at variable hosts all=''
  for ((at = 0; at < ${#components[@]} || at == 0; at++)); do
    variable=SLURM_JOB_NODELIST${components:+_HET_GROUP_$at}
    hosts=${!variable}
    if [[ $hosts == *\[* ]]; then
      hosts=$(slurm 20 scontrol show hostnames "$hosts")
    fi
    all+=${all:+,}${hosts//$'\n'/,}
  done
  set_result "$1" "$all"
}

report_ready() {
  local now
  [[ -n ${CTX_PLAN[reports_ready]} ]] || return 0
  current_time now
  record_event ready time="$now"
}

# end_attempt TRIES
end_attempt() {
  local messages='' log_sizes='' now
  if [[ -n $STATE_HAS_STARTED ]]; then
    [[ -z ${CTX_PLAN[idle]} ]] || close_allocation
    remove_scratch
    collect_slurm_messages messages
    [[ -z $messages || -n $CTX_WORKER ]] || add_to_script_errors "$messages"
    look_for_memory_kills messages "$messages"
    if ! says_job_ended "$messages" && is_being_preempted; then
      STATE_CAUSE=interrupted
      messages+=$'\n'${END_REASONS[preempted]}
      record_event preempted
    fi
    ! says_reason "$messages" timeout || record_reached_limit
    [[ -z ${CTX_PLAN[allocation]} ]] || note_what_stopped_step
    if [[ $STATE_CAUSE != @(cancelled|interrupted) ]] && ((STATE_EXIT_CODE != 0)); then
      note_damaged_build
    fi
    decide_next "$1" "$messages"
    if [[ -n $CTX_TASK && $STATE_NEXT == final ]]; then
      store_trim_copy "$CTX_UNIT_DIR"
    fi
    if ((STATE_CPU_MS + STATE_PEAK_BYTES > 0)); then
      record_event usage cpu_ms="$STATE_CPU_MS" peak_bytes="$STATE_PEAK_BYTES"
    fi
    find_log_sizes log_sizes
    store_delete_files "$CTX_ATTEMPT_DIR/shell"
  fi
  if [[ $STATE_NEXT == final && (-e $CTX_RUN_DIR/secrets || -n ${CTX_PLAN[here]}) ]] && ! slurm_may_requeue "$STATE_CAUSE" "$messages"; then
    release_secrets
  fi

  if [[ -z $STATE_IS_END_RECORDED ]]; then
    current_time now
    record_event exit time="$now" code="$STATE_EXIT_CODE" cause="$STATE_CAUSE" next="$STATE_NEXT" \
      submission="$CTX_SUBMISSION" log_sizes="$log_sizes"
  fi
  # Slurm's dependencies go by the job's exit code.
  if [[ $STATE_CAUSE != @(exited|idle) ]] && ((STATE_EXIT_CODE == 0)); then
    STATE_EXIT_CODE=1
  fi
}

# The secrets of a sweep are deleted by its last task. A task that was requeued by hand ends twice, and counts once.
release_secrets() {
  local counter=$CTX_RUN_DIR/finished.$CTX_SUBMISSION open_submissions number
  if [[ -n $CTX_TASK ]]; then
    echo "$CTX_TASK" >>"$counter"
    (($(wc -l <"$counter") >= CTX_PLAN[tasks])) || return 0
    (($(sort -u "$counter" | wc -l) >= CTX_PLAN[tasks])) || return 0
  elif [[ -n $CTX_WORKER ]]; then
    is_work_done || return 0
    echo all >>"$counter"
  fi
  # They may be those of a retry by now, or another submission may still need them.
  store_open_submissions open_submissions "$CTX_RUN_DIR"
  for number in "${open_submissions[@]}"; do
    ((number == CTX_SUBMISSION)) || have_all_tasks_ended "$number" || return 0
  done
  store_delete_secrets "$CTX_RUN_DIR"
}

# have_all_tasks_ended SUBMISSION
have_all_tasks_ended() {
  local counter=$CTX_RUN_DIR/finished.$1
  [[ -e $counter ]] || return
  grep -qx all "$counter" || grep -qsx "tasks $(sort -u "$counter" | wc -l)" "$CTX_RUN_DIR/plan.$1"
}

# collect_slurm_messages &LINES: why Slurm ended the job or one of its processes, if it did.
collect_slurm_messages() {
  local lines
  if [[ $STATE_CAUSE == @(interrupted|lost) ]]; then
    await_slurm_message "$CTX_SLURM_OUTPUT"
  fi
  read_slurm_messages lines "$CTX_SLURM_OUTPUT"
  # A program can catch Slurm's TERM and exit before the supervisor gets its own.
  if says_job_ended "$lines" && [[ $STATE_CAUSE != cancelled ]]; then
    STATE_CAUSE=interrupted
  fi
  set_result "$1" "$lines"
}

# look_for_memory_kills &MESSAGES SLURM_MESSAGES: adds the messages about them that went to the user's log.
# Slurm reports a kill in the batch step only after that step has ended, which is too late to retry.
look_for_memory_kills() {
  local lines=$2 line
  # What is killed in an allocation belongs to the runs and commands inside it.
  if [[ -z ${CTX_PLAN[idle]} ]] && { has_memory_kill step || says_out_of_memory "$lines"; }; then
    note_memory_kill own
  fi
  if ((STATE_EXIT_CODE != 0)) || [[ -n $STATE_HAS_USER_STEPS ]]; then
    while IFS= read -r line; do
      note_memory_kill srun
      ((STATE_EXIT_CODE != 0)) || continue
      lines+=$line
      record_event slurm text="$line"
    done < <(print_memory_kills "$CTX_ATTEMPT_DIR/log")
  fi
  set_result "$1" "$lines"
}

# record_memory_kill FAILURE
record_memory_kill() {
  if [[ $1 != out_of_memory ]]; then
    [[ -z $STATE_MEMORY_KILL ]] || record_event oom outcome=survived
  elif ((STATE_EXIT_CODE != 0)); then
    record_event oom outcome=failed
  else
    record_event oom outcome=unnoticed
    STATE_EXIT_CODE=137
  fi
}

# decide_next TRIES SLURM_MESSAGES
decide_next() {
  local failure
  classify_failure failure "$STATE_CAUSE" "$STATE_EXIT_CODE" "$STATE_CAUGHT_WARNING" "$2" "$STATE_MEMORY_KILL"
  record_memory_kill "$failure"
  if [[ $failure == checkpointed ]]; then
    STATE_CAUSE=checkpointed
    STATE_EXIT_CODE=124
    failure=timeout
  fi
  if [[ -n $CTX_WORKER ]]; then
    end_worker "$failure" || return 0
  else
    should_retry "$failure" "$STATE_CAUSE" "$STATE_EXIT_CODE" "$1" || return 0
  fi
  STATE_NEXT=requeue
  record_event again cause="$failure"
}

# find_log_sizes &SIZES: another host may see the logs late. Their sizes tell a reader when it has all of them.
find_log_sizes() {
  local size file sizes=() logs=("$CTX_ATTEMPT_DIR"/log*) text
  # A read that fails has met the end, and no NUL before it. So a short log is measured without a process.
  if [[ ${#logs[@]} == 1 && -f ${logs[0]} && -r ${logs[0]} ]] && ! IFS= read -r -d '' -n 16384 text <"${logs[0]}"; then
    set_result "$1" "${logs[0]##*/}=${#text}"
    return
  fi
  while read -r size file; do
    # wc's last line is the total.
    [[ $file != */* ]] || sizes+=("${file##*/}=$size")
  done < <(on_files 2 wc -c "${logs[@]}")
  set_result "$1" "${sizes[*]}"
}
