# The supervisor's dealings with ranks. A role is a set of ranks that run the same thing: the job's `run`, a group,
# or the controller. Ranks talk over srun's own stdin and stdout, so a slow shared file system delays nothing.

init_roles() {
  role_pipes=() role_launchers=() role_keepers=() controller='' workers=0 holders=0 greeted=0 listening=0 exited=0 launched=0 finished=0
  cpu_milliseconds=0 peak_bytes=0
  declare -gA rank_host=() rank_address=() rank_port=() rank_state=() master_port=() node_bytes=()
  local role
  for ((role = 0; role < ${plan[role#]}; role++)); do
    if [[ -n ${plan[$role.controller]} ]]; then controller=$role; else ((workers += plan[$role.count])); fi
    [[ -z ${plan[$role.holds]} ]] || ((holders += plan[$role.count]))
  done
}

start_workers() {
  local role
  for ((role = 0; role < ${plan[role#]}; role++)); do [[ $role == "$controller" ]] || start_role $role; done
}

start_role() {
  local pipe names arguments=("$run" "$round" "$task" "$attempt" "$1")
  open_pipe pipe
  role_pipes[$1]=$pipe
  ((++launched))
  plan_list "$1.srun"
  if [[ -n ${plan[$1.first_node]} ]]; then
    IFS=, read -ra names <<<"$nodes"
    printf -v names %s, "${names[@]:${plan[$1.first_node]}:${plan[$1.nodes]}}"
    list+=("--nodelist=${names%,}")
  fi
  [[ -z ${plan[allocation]} ]] || list+=("--cpus-per-task=$step_cpus" ${held_memory:+"--mem=$held_memory"})
  (
    trap : TERM HUP INT QUIT USR1 USR2
    if ((${#list[@]})); then
      [[ -z ${plan[$1.component]} ]] || adopt_component "${plan[$1.component]}"
      [[ ${plan[$1.first_node]:-0} == 0 && -z ${plan[allocation]} ]] || hide_job_nodes
      launch_srun "${list[@]}" bash "$program" rank "${arguments[@]}" <&"$pipe" >&"$inbox" 2>>"$slurm_output" &
    else
      (serve_rank "$1" "$pipe" 0 0 0) >&"$inbox" &
    fi
    post "$inbox" launcher "$1" $!
    while wait $!; status=$?; kill -0 $! 2>/dev/null; do :; done
    post "$inbox" gone "$1" "$status"
  ) &
  role_keepers+=($!)
}

# In a heterogeneous job the plain variables describe the first component, and srun would apply them to the others.
adopt_component() {
  local name own
  (($1 > 0)) || return 0
  for name in SLURM_MEM_PER_{CPU,GPU,NODE} SLURM_{CPUS,TRES}_PER_TASK SLURM_JOB_GPUS; do
    own=${name}_HET_GROUP_$1
    if [[ -n ${!own-} ]]; then export "$name=${!own}"; else unset "$name"; fi
  done
}

# Slurm's PMIx mixes up a node's place in the job with its place in the step, so MPI_Init can hang in a step that
# skips the job's first nodes. Without this variable srun gives it the step's nodes. Each rank puts the job's back.
hide_job_nodes() {
  export _sortie_job_nodes=$SLURM_JOB_NODELIST
  unset SLURM_JOB_NODELIST
}

launch_srun() {
  local slurm_path=$PATH
  # shellcheck source=/dev/null
  [[ ! -e $folder/shell ]] || source "$folder/shell" 2>/dev/null
  append_to_path "$slurm_path"
  restore_user_locale
  # Slurm gives a batch script its node's name, which bash on the other nodes would believe.
  export -n HOSTNAME
  unset SLURM_LABELIO SLURM_STDINMODE SLURM_STDOUTMODE SLURM_STDERRMODE SLURM_EXPORT_ENV
  # A step's shape is given in full; what the allocation left in the environment would contradict it.
  [[ -z ${plan[allocation]} ]] || unset "${!SLURM_MEM_PER_@}" "${!SLURM_NTASKS@}" SLURM_NPROCS SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK "${!SLURM_GPUS@}"
  exec srun --export=ALL --input=all --kill-on-bad-exit=1 --wait=0 --chdir="$run" "$@"
}

tell_roles() {
  local pipe
  for pipe in "${role_pipes[@]}"; do post "$pipe" "$@"; done
}

role_message() {
  local role=${message[1]-} rank=${message[2]-} key=${message[1]-}.${message[2]-}
  case ${message[0]} in
    launcher) role_launchers[role]=$rank ;;
    hello)
      rank_host[$key]=${message[3]} rank_address[$key]=${message[4]} rank_port[$key]=${message[5]} rank_state[$key]=greeted
      ((rank > 0)) || master_port[$role]=${message[6]} step=${message[7]}
      [[ $role == "$controller" ]] || ((++greeted))
      ;;
    listening) [[ $role == "$controller" ]] || rank_state[$key]=listening listening=$((listening + 1)) ;;
    problem) blame "$role" "$rank" && conclude 1 problem "${message[*]:3}" ;;
    exited) rank_exited "$role" "$rank" "${message[@]:3}" ;;
    finished)
      ((cpu_milliseconds += message[3], node_bytes[${rank_host[$key]}] += message[4]))
      ((peak_bytes > node_bytes[${rank_host[$key]}])) || peak_bytes=${node_bytes[${rank_host[$key]}]}
      ;;
    gone)
      ((++finished))
      unset 'role_launchers[role]'
      [[ -n $cause$terminated ]] || conclude $((rank ? rank : 1)) lost "$(grep -a . "$slurm_output" | tail -n 1)"
      ;;
  esac
}

# rank_exited ROLE RANK CODE SIGNAL TERMINATED
rank_exited() {
  if (($5)) || [[ -n $terminated ]]; then
    conclude "$3" interrupted
  elif [[ $1 == "$controller" ]]; then
    conclude "$3" "$4"
  elif ((++exited, $3 != 0)) && [[ -z $caught ]]; then
    blame "$1" "$2" && conclude "$3" "$4"
  elif [[ ${rank_state[$1.$2]} != listening ]]; then
    blame "$1" "$2" && conclude 1 problem "It exited before it opened port ${rank_port[$1.$2]}."
  elif ((exited + holders == workers)) && [[ -z $controller && -z ${plan[idle]} ]]; then
    conclude 0 exited
  fi
}

blame() {
  [[ -z $cause ]] || return
  ((${plan[role#]} + workers == 2)) || event culprit "${plan[role#$1]}" "$2" "${rank_host[$1.$2]:-unknown}"
}

workers_have_greeted() {
  ((greeted == workers))
}

workers_are_ready() {
  ((listening == workers))
}

fail_unready() {
  local key
  for key in "${!rank_state[@]}"; do
    [[ ${rank_state[$key]} != greeted || ${rank_port[$key]} == 0 ]] && continue
    blame "${key%.*}" "${key#*.}" && conclude 1 problem "It did not open port ${rank_port[$key]} in time."
  done
  conclude 130 start_timeout
}

# Tells every rank where the others are, and lets them begin.
release_workers() {
  local role rank key peers name hosts
  group_variables=()
  for role in "${!role_pipes[@]}"; do
    peers='' hosts=,
    for ((rank = 0; rank < plan[$role.count]; rank++)); do
      key=$role.$rank
      peers+=${peers:+,}${rank_host[$key]}
      ((rank_port[$key] == 0)) || peers+=:${rank_port[$key]}
      [[ $hosts == *",${rank_host[$key]},"* ]] || hosts+=${rank_host[$key]},
      [[ -z ${plan[reports_ready]} ]] || event peer "${plan[role#$role]}" $rank "${rank_host[$key]}" "${rank_address[$key]}" "${rank_port[$key]}"
    done
    hosts=${hosts#,}
    post "${role_pipes[role]}" set "SORTIE_NODES=${hosts%,}"
    ((plan[$role.count] == 1)) || post "${role_pipes[role]}" set "MASTER_ADDR=${rank_host[$role.0]}" "MASTER_PORT=${master_port[$role]}"
    name=${plan[$role.variable]}
    [[ -z $name ]] || group_variables+=("$name=$peers")
  done
  [[ -z ${plan[idle]} ]] || printf '%s\n' "SORTIE_NODES=$nodes" "${group_variables[@]}" >"$folder/peers"
  tell_roles go "${group_variables[@]}"
}

start_controller() {
  [[ -n $controller ]] || return 0
  start_role "$controller"
  post "${role_pipes[controller]}" go "SORTIE_NODES=$nodes" "${group_variables[@]}"
}

stop_roles() {
  ((launched)) || return 0
  tell_roles stop "$terminated"
  # An srun that still waits for its step hears nothing.
  if ! workers_have_greeted; then
    drain_until launchers_are_known 2
    ((${#role_launchers[@]} == 0)) || kill -TERM "${role_launchers[@]}" 2>/dev/null
  fi
  drain_until roles_are_gone $((SLURM_GRACE_SECONDS + 30))
}

launchers_are_known() {
  ((${#role_launchers[@]} + finished >= launched)) || roles_are_gone
}

roles_are_gone() {
  ((finished == launched)) || { ((${#role_launchers[@]} == 0)) && have_vanished "$inbox" "${role_keepers[@]}"; }
}
