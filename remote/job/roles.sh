# Starting and stopping roles. A role is a set of ranks that run the same thing: the job's `run`, a group, or the
# controller. The ranks of all roles but the controller are the workers.
# Ranks talk to the supervisor over srun's own stdin and stdout, so a slow shared file system delays nothing.

# By role: the pipe to its ranks, and its launcher, which is srun or else the one rank itself.
declare -ga STATE_ROLE_PIPES STATE_LAUNCHERS
# The launchers' parents, which report their ids and their ends.
declare -ga STATE_LAUNCHER_KEEPERS
declare -g STATE_ROLES_STARTED STATE_ROLES_ENDED
# The controller's role, if there is one. Holders are the workers that run nothing.
declare -g STATE_CONTROLLER STATE_WORKER_COUNT STATE_HOLDER_COUNT
# NAME=HOSTS for each group.
declare -ga STATE_GROUP_VARIABLES

reset_roles() {
  local role role_count
  STATE_ROLE_PIPES=()
  STATE_LAUNCHERS=()
  STATE_LAUNCHER_KEEPERS=()
  STATE_GROUP_VARIABLES=()
  STATE_ROLES_STARTED=0
  STATE_ROLES_ENDED=0
  STATE_CONTROLLER=
  STATE_WORKER_COUNT=0
  STATE_HOLDER_COUNT=0
  plan_count role_count role
  for ((role = 0; role < role_count; role++)); do
    if [[ -n ${CTX_PLAN[$role.controller]} ]]; then
      STATE_CONTROLLER=$role
    else
      ((STATE_WORKER_COUNT += ${CTX_PLAN[$role.count]}))
    fi
    [[ -z ${CTX_PLAN[$role.holds]} ]] || ((STATE_HOLDER_COUNT += ${CTX_PLAN[$role.count]}))
  done
  reset_rank_reports
}

start_workers() {
  local role role_count
  plan_count role_count role
  for ((role = 0; role < role_count; role++)); do
    [[ $role == "$STATE_CONTROLLER" ]] || start_role "$role"
  done
}

start_controller() {
  [[ -n $STATE_CONTROLLER ]] || return 0
  start_role "$STATE_CONTROLLER"
  post "${STATE_ROLE_PIPES[STATE_CONTROLLER]}" go "SORTIE_NODES=$STATE_NODES" "${STATE_GROUP_VARIABLES[@]}"
}

# start_role ROLE
start_role() {
  local role=$1 pipe options hosts own_hosts memory_option
  open_pipe pipe
  STATE_ROLE_PIPES[role]=$pipe
  ((++STATE_ROLES_STARTED))
  plan_list options "$role.srun"
  if [[ -n ${CTX_PLAN[$role.first_node]} ]]; then
    IFS=, read -ra hosts <<<"$STATE_NODES"
    printf -v own_hosts %s, "${hosts[@]:${CTX_PLAN[$role.first_node]}:${CTX_PLAN[$role.nodes]}}"
    options+=("--nodelist=${own_hosts%,}")
  fi
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    find_step_memory_option memory_option
    options+=("--cpus-per-task=$STATE_STEP_RANK_CPUS" ${memory_option:+"$memory_option"})
  fi
  keep_launcher "$role" "$pipe" "${options[@]}" &
  STATE_LAUNCHER_KEEPERS+=($!)
}

# keep_launcher ROLE PIPE_FD [SRUN_OPTION...]
keep_launcher() {
  local role=$1 pipe=$2
  shift 2
  trap : TERM HUP INT QUIT USR1 USR2
  if (($# > 0)); then
    become_srun "$role" "$@" <&"$pipe" >&"$STATE_INBOX_FD" 2>>"$CTX_SLURM_OUTPUT" &
  else
    # A single rank runs in the batch step, where the user's own srun works.
    (
      enter_rank "$role" 0 0 0
      serve_rank "$pipe" batch
    ) >&"$STATE_INBOX_FD" &
  fi
  post "$STATE_INBOX_FD" launcher "$role" $!
  wait_for_child $!
  post "$STATE_INBOX_FD" gone "$role" $?
}

# become_srun ROLE OPTION...
become_srun() {
  local own_path=$PATH
  export_user_variables
  hash srun 2>/dev/null || append_to_path "$own_path"
  # The positional parameters are safe from the variables that the saved shell exports.
  set -- "$(type -P srun)" "$@"
  adopt_component "${CTX_PLAN[$2.component]:-0}"
  if [[ ${CTX_PLAN[$2.first_node]:-0} != 0 || -n ${CTX_PLAN[allocation]} ]]; then
    hide_job_nodes
  fi
  if [[ -e $CTX_ATTEMPT_DIR/shell ]]; then
    adopt_saved_shell "$CTX_ATTEMPT_DIR/shell"
  fi
  # Slurm gives a batch script its node's name, which bash on the other nodes would believe.
  drop_user_variables "@($SRUN_MODE_VARIABLES|HOSTNAME)"
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    # A step's shape is given in full. What the allocation left in the environment would contradict it.
    drop_user_variables '@(SLURM_@(MEM_PER_*|NTASKS*|GPUS*|NPROCS|CPUS_PER_TASK|TRES_PER_TASK)|SRUN_CPUS_PER_TASK)'
  elif [[ -n ${CTX_PLAN[idle]} && -n ${CTX_PLAN[$2.holds]} ]]; then
    # A step that states no memory keeps none from the others.
    drop_user_variables 'SLURM_MEM_PER_*'
  fi
  exec_for_user "$1" --export=ALL --input=all --kill-on-bad-exit=1 --wait=0 --chdir="$CTX_RUN_DIR" "${@:3}" \
    /bin/bash -p "$CTX_PROGRAM" rank "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$CTX_TASK$CTX_WORKER" "$CTX_ATTEMPT" "$2"
}

# adopt_component NUMBER: in a heterogeneous job, the plain variables describe the first component, and srun would
# apply them to the others.
adopt_component() {
  local name own_name
  (($1 > 0)) || return 0
  for name in SLURM_MEM_PER_{CPU,GPU,NODE} SLURM_{CPUS,TRES}_PER_TASK SLURM_JOB_GPUS; do
    own_name=${name}_HET_GROUP_$1
    if [[ -n ${!own_name-} ]]; then
      export "$name=${!own_name}"
    else
      unset "$name"
    fi
  done
}

# Slurm's PMIx mixes up a node's place in the job with its place in the step. So MPI_Init can hang in a step that skips
# the job's first nodes. Without this variable, srun gives it the step's nodes. Each rank puts the job's back.
hide_job_nodes() {
  export _SORTIE_JOB_NODES=$SLURM_JOB_NODELIST
  unset SLURM_JOB_NODELIST
}

# tell_roles WORD...: a message for every rank.
tell_roles() {
  local pipe
  for pipe in "${STATE_ROLE_PIPES[@]}"; do
    post "$pipe" "$@"
  done
}

# Tells every worker where the others are, and lets them begin.
release_workers() {
  local role hosts endpoints
  for role in "${!STATE_ROLE_PIPES[@]}"; do
    [[ -z ${CTX_PLAN[reports_ready]} ]] || record_peers "$role"
    find_role_hosts hosts endpoints "$role"
    post "${STATE_ROLE_PIPES[role]}" set "SORTIE_NODES=$hosts"
    if ((${CTX_PLAN[$role.count]} > 1)); then
      post "${STATE_ROLE_PIPES[role]}" set "MASTER_ADDR=${hosts%%,*}" "MASTER_PORT=${STATE_MASTER_PORTS[$role]}"
    fi
    if [[ -n ${CTX_PLAN[$role.variable]} ]]; then
      STATE_GROUP_VARIABLES+=("${CTX_PLAN[$role.variable]}=$endpoints")
    fi
  done
  # For commands that are run in an allocation later.
  if [[ -n ${CTX_PLAN[idle]} ]]; then
    printf '%s\n' "SORTIE_NODES=$STATE_NODES" "${STATE_GROUP_VARIABLES[@]}" >"$CTX_ATTEMPT_DIR/peers"
  fi
  tell_roles go "${STATE_GROUP_VARIABLES[@]}"
}

# launcher_started ROLE PID
launcher_started() {
  STATE_LAUNCHERS[$1]=$2
}

# launcher_ended ROLE STATUS: before the attempt is concluded, this means that its ranks were lost.
launcher_ended() {
  ((++STATE_ROLES_ENDED))
  unset "STATE_LAUNCHERS[$1]"
  if ! is_concluded && ! is_terminated; then
    conclude $(($2 ? $2 : 1)) lost "$(grep -a . "$CTX_SLURM_OUTPUT" | tail -n 1)"
  fi
}

stop_roles() {
  ((STATE_ROLES_STARTED > 0)) || return 0
  tell_roles stop "${STATE_TERMINATED:-$STATE_RANK_HAD_TERM}"
  # An srun that still waits for its step hears nothing.
  if ! workers_have_greeted; then
    drain_until are_launchers_known 2
    [[ -z ${CTX_PLAN[allocation]} || $STATE_CAUSE == interrupted ]] || withdraw_step "${STATE_LAUNCHERS[@]}"
    send_signal TERM "${STATE_LAUNCHERS[@]}"
  fi
  drain_until are_roles_gone $((SLURM_GRACE_SECONDS + 30))
}

are_launchers_known() {
  ((${#STATE_LAUNCHERS[@]} + STATE_ROLES_ENDED >= STATE_ROLES_STARTED)) || are_roles_gone
}

are_roles_gone() {
  ((STATE_ROLES_ENDED == STATE_ROLES_STARTED)) && return 0
  ((${#STATE_LAUNCHERS[@]} == 0)) && have_vanished "$STATE_INBOX_FD" "${STATE_LAUNCHER_KEEPERS[@]}"
}
