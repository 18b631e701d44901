# A run inside an allocation. It has a supervisor of its own, and its ranks are a step of the allocation's job.

# The step's size. These are empty in any other job.
declare -g STATE_STEP_RANK_CPUS STATE_STEP_TOTAL_CPUS STATE_STEP_MEMORY_MB
# The allocation's inbox, until it has been told that this run has found room.
declare -g STATE_ALLOCATION_INBOX_FD

# main_step RUN_DIR SUBMISSION ALLOCATION_INBOX_FD ALLOCATION_GPUS_PER_NODE
main_step() {
  if ! enter_run "$1" "$2" || ! adopt_shell_environment || ! enter_unit ''; then
    post "$3" placed
    exit 1
  fi
  if [[ -n ${CTX_PLAN[workers]} ]]; then
    run_worker_steps "$3" "${4:-0}"
  else
    supervise_step "$3" "${4:-0}" step
  fi
  ! store_notifies "${CTX_PLAN[id]}" || notify_after_job ''
}

# supervise_step INBOX_FD ALLOCATION_GPUS_PER_NODE NAME: the inbox hears when the step has found room.
supervise_step() {
  local tries=0
  STATE_ALLOCATION_INBOX_FD=$1
  enter_slurm_job step "$CTX_RUN_DIR/slurm.$CTX_SUBMISSION.0.$3.out"
  size_step "$2"
  # Slurm cannot requeue a step, so a retry is another pass.
  while true; do
    : >"$CTX_SLURM_OUTPUT"
    supervise $((++tries))
    [[ $STATE_NEXT == requeue ]] || break
  done
}

# size_step ALLOCATION_GPUS_PER_NODE: the run gets what it does not state in proportion to its GPUs, or else its CPUs.
size_step() {
  local node_gpus=$1 node_cpus=${SLURM_CPUS_ON_NODE:-1} node_memory cpus memory
  local gpus=${CTX_PLAN[gpus_per_node]} ranks_per_node=${CTX_PLAN[0.per_node]}
  local is_by_gpus=$((node_gpus > 0 && gpus > 0))
  find_node_memory node_memory
  cpus=${CTX_PLAN[step_cpus]:-$((is_by_gpus ? node_cpus * gpus / node_gpus / ranks_per_node : 1))}
  ((cpus > 0)) || cpus=1
  if ((is_by_gpus)); then
    memory=$((node_memory * gpus / node_gpus))
  else
    memory=$((node_memory * cpus * ranks_per_node / node_cpus))
  fi
  STATE_STEP_RANK_CPUS=$cpus
  STATE_STEP_TOTAL_CPUS=$((cpus * ${CTX_PLAN[0.count]}))
  STATE_STEP_MEMORY_MB=${CTX_PLAN[step_memory]:-$memory}
}

# find_step_memory_option &OPTION: in the form that the allocation has used, since some sites refuse --mem.
find_step_memory_option() {
  local node_cpus=$((STATE_STEP_RANK_CPUS * ${CTX_PLAN[0.per_node]}))
  if ((STATE_STEP_MEMORY_MB == 0)); then
    set_result "$1" ''
  elif [[ -n ${SLURM_MEM_PER_CPU-} && -z ${SLURM_MEM_PER_NODE-} ]]; then
    set_result "$1" "--mem-per-cpu=$(((STATE_STEP_MEMORY_MB + node_cpus - 1) / node_cpus))"
  else
    set_result "$1" "--mem=$STATE_STEP_MEMORY_MB"
  fi
}

# Starts the ranks and waits until Slurm has found room for them. Only then are the step's id and nodes known.
place_step() {
  local hosts
  read_expected_controls
  is_concluded || start_workers
  await workers_have_greeted
  report_placed
  find_role_hosts hosts _ 0
  set_nodes "$hosts"
  enter_slurm_job "$SLURM_JOB_ID.${STATE_STEP_ID:-0}" "$CTX_SLURM_OUTPUT"
}

# withdraw_step [LAUNCHER]: for a run that ends while its srun waits for room.
# If srun ends just as Slurm grants the step, that room stays taken until the allocation ends.
# So srun is frozen while Slurm is asked. A step that has been granted then starts, reads its `stop`, and ends.
withdraw_step() {
  local pids
  (($# > 0)) || return 0
  # A site may have put a script around srun.
  find_descendants pids "$1"
  send_signal STOP "${pids[@]}"
  if slurm_has_granted_step "$SLURM_JOB_ID" "${pids[@]}"; then
    send_signal CONT "${pids[@]}"
    drain_until are_roles_gone "$STOP_GRACE_SECONDS"
  else
    send_signal KILL "${pids[@]}"
    drain_until are_roles_gone 2
  fi
}

# For ranks that were stopped from outside. Only now can it be told whether the whole allocation is ending.
note_what_stopped_step() {
  local state
  [[ $STATE_CAUSE == @(interrupted|lost) ]] || ((STATE_EXIT_CODE == 137)) || return 0
  if [[ -e $CTX_STORE/runs/${CTX_PLAN[allocation]}/closing ]]; then
    state=COMPLETING
  else
    slurm_job_state state "${CTX_PLAN[allocation]}//$SLURM_JOB_ID"
  fi
  case $state in
    RUNNING) record_event stopped what=step ;;
    unknown) ;;
    *) record_event stopped what=allocation ;;
  esac
}

report_placed() {
  [[ -z $STATE_ALLOCATION_INBOX_FD ]] || post "$STATE_ALLOCATION_INBOX_FD" placed
  STATE_ALLOCATION_INBOX_FD=
}
