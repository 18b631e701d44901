# One attempt, from its start record to its exit record. Everything that happens arrives as a line in $inbox:
# from the ranks, from the preparation, from signal handlers. The first thing that ends the attempt sets $cause.

supervise() {
  local message name
  code=0 cause='' next=final terminated='' caught='' controls_read=0 control_until=0 started=''
  tick=1 preparer='' is_preparing='' missed_term=''
  set -m
  start_witness TERM
  set +m
  open_pipe inbox
  trap 'terminated=1; [[ -n $preparer ]] || missed_term=1; post $inbox wake' TERM
  trap 'control_until=$((SECONDS + 5)); post $inbox wake' URG
  for name in HUP INT QUIT USR1 USR2; do
    # shellcheck disable=SC2064 # The name is meant to be filled now.
    trap "post \$inbox forward $name" "$name"
  done
  number_attempt
  init_roles
  if [[ -n ${plan[allocation]} ]]; then
    tick=0.2 control_until=999999999
    read_controls
    [[ -n $cause ]] || start_workers
    await workers_have_greeted
    post "$allocation_inbox" placed
    name_step
  elif [[ -e $unit/control ]]; then
    controls_read=$(wc -l <"$unit/control")
  fi
  if may_start; then
    start_attempt
    run_stages
  fi
  stop_roles
  end_attempt
  dismiss_witness
}

number_attempt() {
  local word number
  attempt=${plan[first_attempt]} previous_attempt=0
  if [[ -e $unit/events ]]; then
    while read -r word number _; do [[ $word != start ]] || previous_attempt=$number; done <"$unit/events"
  fi
  ((attempt > previous_attempt)) || attempt=$((previous_attempt + 1))
  folder=$unit/attempt.$attempt
}

event() {
  record "$unit/events" "$1" "$attempt" "${@:2}"
}

# conclude CODE CAUSE [NOTE]: the first conclusion stands.
conclude() {
  [[ -z $cause ]] || return 0
  code=$1 cause=$2
  [[ -z ${3-} ]] || event note "$3"
}

start_attempt() {
  [[ -n ${nodes-} ]] || list_nodes
  clock
  started=1
  # Also after a requeue by hand of a run that had ended.
  [[ -e $store/live/${plan[id]} ]] || : >"$store/live/${plan[id]}"
  event start "$round" "$now" "$job" "${SLURM_RESTART_COUNT:-0}" "$nodes" "${held_cpus:-${SLURM_JOB_CPUS_PER_NODE:-0}}" "${held_memory:-$(memory_on_node)}"
  if ! { mkdir -p "$folder" && : >>"$folder/log"; } 2>>"$slurm_output"; then
    conclude 1 problem "Its log could not be opened: $(tail -n 1 "$slurm_output")"
  fi
  # A retry by hand must not show the result of the attempt before.
  ((previous_attempt == 0 || ${SLURM_RESTART_COUNT:-0} > 0)) || rm -f "$unit/result.json"
  plan_warning
}

memory_on_node() {
  echo "${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * ${SLURM_CPUS_ON_NODE:-0}))}"
}

list_nodes() {
  local lists=("${!SLURM_JOB_NODELIST_HET_GROUP_@}") at
  nodes=
  for ((at = 0; at < ${#lists[@]} || at == 0; at++)); do
    list=SLURM_JOB_NODELIST${lists:+_HET_GROUP_$at}
    if [[ ${!list} == *\[* ]]; then nodes+=${nodes:+,}$(scontrol show hostnames "${!list}"); else nodes+=${nodes:+,}${!list}; fi
  done
  nodes=${nodes//$'\n'/,}
}

run_stages() {
  [[ -z $cause ]] || return 0
  start_preparer
  await is_prepared || return 0
  preparer=
  [[ -n ${plan[allocation]} ]] || start_workers
  await workers_have_greeted || return 0
  release_workers
  ready_by=${ready_by:-$((SECONDS + 600))}
  await workers_are_ready || return 0
  ready_by=
  clock
  [[ -z ${plan[reports_ready]} ]] || event ready "$now"
  start_controller
  [[ -z ${plan[idle]} ]] || open_allocation
  await false
}

# await CONDITION: handles what comes until the condition holds. Fails if the attempt ends first.
await() {
  local pause
  until [[ -n $cause ]] || "$1"; do
    if ((SECONDS < control_until)); then pause=0.2; else pause=$tick; fi
    ! next_message "$inbox" "$pause" || handle_message
    [[ -z $terminated ]] || take_term
    ((SECONDS > control_until)) || read_controls
    check_deadlines
    [[ -z ${allocation_is_open-} ]] || tend_allocation
    [[ -z ${plan[allocation]} || ! -e $store/runs/${plan[allocation]}/closing ]] || conclude 143 interrupted
  done
  [[ -z $cause ]]
}

# A batch script's `--signal=B:TERM@60` is meant for the script. Slurm logs a cancel for that too, so it is asked.
take_term() {
  if [[ -n ${plan[script]} && -z $is_preparing && -z ${plan[allocation]} ]] &&
    [[ $(slurm 5 scontrol -o show job "$job" 2>&1) == *' JobState=RUNNING '* ]]; then
    terminated=
    : >"$slurm_output"
    tell_roles signal TERM any
  else
    conclude 143 interrupted
  fi
}

handle_message() {
  case ${message[0]} in
    preparing) preparer=${message[1]} ;;
    prepared)
      is_preparing=
      ((message[1] == 0)) || [[ -n $terminated ]] || conclude "${message[1]}" "${stage:-problem}"
      ;;
    stage) stage=${message[1]} ;;
    forward) tell_roles signal "${message[1]}" any ;;
    caught) caught=1 ;;
    placed | left) allocation_message ;;
    busy | quiet) take_activity ;;
    *) role_message ;;
  esac
}

# Lines that `sortie cancel` left for this round.
read_controls() {
  local lines=() line
  [[ -e $unit/control ]] || : "$unit"/*
  [[ -e $unit/control ]] || return 0
  mapfile -t -s "$controls_read" lines <"$unit/control"
  for line in "${lines[@]}"; do
    [[ $line == *\; ]] || break
    ((++controls_read))
    line=${line% ;}
    case $line in
      "$round stop") conclude 130 cancelled ;;
      "$round signal "*) tell_roles signal "${line##* }" any ;;
    esac
  done
}

check_deadlines() {
  if [[ -n ${warn_at-} ]] && ((SECONDS >= warn_at)); then
    warn_at=
    tell_roles signal "${plan[retry_signal]}" catchers
  fi
  if [[ -n ${ready_by-} ]] && ((SECONDS >= ready_by)); then
    fail_unready
  fi
}

end_attempt() {
  local file sizes='' size
  [[ -z $is_preparing$preparer ]] || stop_preparer
  if [[ -n $started ]]; then
    [[ -z ${plan[idle]} ]] || close_allocation
    remove_scratch
    copy_slurm_news
    decide_retry
    [[ -z $task || $next != final ]] || trim_copy
    ((cpu_milliseconds + peak_bytes == 0)) || event usage "$cpu_milliseconds" "$peak_bytes"
    # Another host may see the logs late. Their sizes tell a reader when it has them whole.
    while read -r size file; do
      [[ $file != */* ]] || sizes+=" ${file##*/}=$size"
    done < <(on_files 2 wc -c "$folder"/log*)
    rm -f "$folder/shell"
  fi
  [[ $next != final || -n $task ]] || may_be_requeued || rm -f "$run/secrets"
  clock
  event exit "$now" "$code" "$cause" "$next" "$round" "${sizes# }"
  # Slurm's dependencies go by the job's exit code.
  [[ $cause == exited || $cause == idle ]] || ((code)) || code=1
}

# drain_until CONDITION SECONDS: like await, once the attempt's end is decided.
drain_until() {
  local deadline=$((SECONDS + $2))
  until "$1" || ((SECONDS > deadline)); do
    ! next_message "$inbox" 1 || handle_message
  done
}
