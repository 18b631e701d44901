# The user's program, as its rank sees it.

BUSY_HELPER_SECONDS=3
# A script that reads the login profile, or loads Slurm's module, may lose the run's sbatch from the front of its PATH.
# A function then leads there. Other scripts get none, since `command -v sbatch` would no longer give a file.
PATH_RESET_PATTERN=$'^#![^\n]*bash +(-[a-z]*l|--login)|/etc/profile[[:space:];]|module +(load|add) [^\n]*slurm'
# shellcheck disable=SC2016
SBATCH_FUNCTION='BASH_FUNC_sbatch%%=() { [[ -x ${SORTIE_RUN_FOLDER-}/bin/sbatch ]] || { command sbatch "$@"; return; }; "$SORTIE_RUN_FOLDER/bin/sbatch" "$@"; }'

# The keeper is the program's parent, and reports its id and its end.
declare -g STATE_PROGRAM_PID STATE_PROGRAM_KEEPER STATE_PROGRAM_IS_RUNNING
declare -g STATE_PROGRAM_EXIT_CODE STATE_PROGRAM_REAPER
# The port that it has yet to open.
declare -g STATE_AWAITED_PORT

start_program() {
  local log=$CTX_ATTEMPT_DIR/${CTX_PLAN[$CTX_ROLE.log]} complaint
  [[ $log == */log ]] || log+=.$CTX_RANK
  # The supervisor is told instead.
  if ! make_scratch 2>/dev/null; then
    report_problem "Its scratch folder $CTX_SCRATCH_DIR could not be made."
    return
  fi
  ((CTX_LOCAL_RANK > 0)) || start_reaper STATE_PROGRAM_REAPER
  if ((STATE_RANK_PORT > 0)); then
    STATE_AWAITED_PORT=$STATE_RANK_PORT
  else
    post 1 listening "$CTX_ROLE" "$CTX_RANK"
  fi
  [[ -z ${CTX_PLAN[$CTX_ROLE.holds]} ]] || return 0

  # Only a failure is worth a process to catch its message.
  if ! { : >>"$log"; } 2>/dev/null; then
    complaint=$({ : >>"$log"; } 2>&1)
    report_problem "Its log could not be opened: ${complaint##*: }."
    return
  fi
  add_rank_variables
  STATE_PROGRAM_IS_RUNNING=1
  keep_program "$log" >&"$STATE_RANK_INBOX_FD" &
  STATE_PROGRAM_KEEPER=$!
}

add_rank_variables() {
  local from_plan rank_count=${CTX_PLAN[$CTX_ROLE.count]}
  plan_list from_plan "$CTX_ROLE.env"
  add_variables "HOSTNAME=$HOSTNAME" "SORTIE_RANK=$CTX_RANK" "SORTIE_NODE_RANK=$CTX_NODE_RANK" "${from_plan[@]}"
  if ((rank_count > 1)); then
    add_variables "RANK=$CTX_RANK" "LOCAL_RANK=$CTX_LOCAL_RANK" \
      "WORLD_SIZE=$rank_count" "LOCAL_WORLD_SIZE=${CTX_PLAN[$CTX_ROLE.per_node]}"
  fi
  ((STATE_RANK_PORT == 0)) || add_variables "SORTIE_PORT=$STATE_RANK_PORT"
}

# keep_program LOG
keep_program() {
  local report=$CTX_SCRATCH_DIR/.report.$CTX_ROLE.$CTX_RANK status cause=exited ticks
  trap : TERM HUP INT QUIT USR1 USR2
  trap - PIPE
  # Only the shell's own report tells a program that was killed from one that exited with the same number.
  exec 2>"$report"
  # A process group of its own, and signals that are not ignored.
  set -m
  (become_rank_program) </dev/null >>"$1" 2>&1 {STATE_RANK_INBOX_FD}>&- &
  post 1 pid $!
  wait_for_child $!
  status=$?
  if ((status > 128)) && [[ -s $report ]]; then
    cause=signalled
  fi
  read_process _ _ _ ticks "$BASHPID"
  post 1 exited "$status" "$cause" "$ticks"
}

become_rank_program() {
  set +m
  [[ -z ${CTX_PLAN[allocation]} || ${CTX_PLAN[$CTX_ROLE.count]} != 1 ]] || hide_single_task
  [[ -z ${CTX_PLAN[$CTX_ROLE.hides_task]} ]] || hide_single_task
  if [[ -n $CTX_WORKER ]]; then
    become_pool
  else
    become_role_command "$CTX_ROLE.$CTX_RANK"
  fi
}

# become_role_command WHO: the role's command. WHO marks its processes.
become_role_command() {
  local words script_words
  add_job_variables "$1"
  plan_list words "$CTX_ROLE.word"
  [[ -z $CTX_TASK ]] || fill_in_parameters words "${words[@]}"
  if [[ -n ${CTX_PLAN[script]} ]]; then
    write_script script_words || exit
    words=("${script_words[@]}" "${words[@]}")
    redirect_script_streams
    [[ ! ${CTX_PLAN[script]} =~ $PATH_RESET_PATTERN ]] || add_user_item "$SBATCH_FUNCTION"
  fi
  become_program "${CTX_PLAN[$CTX_ROLE.image]:-${CTX_PLAN[image]}}" "${CTX_PLAN[activate]}" \
    "${CTX_PLAN[$CTX_ROLE.text]}" "${words[@]}"
}

# write_script &WORDS: the command that runs the user's batch script. The node's own disk may be mounted `noexec`.
write_script() {
  local folder file interpreter argument
  for folder in "$CTX_SCRATCH_DIR" "$CTX_ATTEMPT_DIR"; do
    file=$folder/.script$CTX_SLOT
    # The interpreter names this file in its errors.
    if [[ -n ${CTX_PLAN[script_name]} ]]; then
      file=$folder/.batch$CTX_SLOT/${CTX_PLAN[script_name]}
      [[ -d ${file%/*} ]] || mkdir "${file%/*}" || return
    fi
    printf %s "${CTX_PLAN[script]}" >"$file" || return
    chmod 700 "$file" || return
    set_array "$1" "$file"
    [[ ! -x $file ]] || return 0
  done
  # So is the shared one. This is what the kernel would do.
  read -r interpreter argument <<<"${CTX_PLAN[script]#\#!}"
  set_array "$1" "$interpreter" ${argument:+"$argument"} "$file"
}

# A lone process is to look the same in a step as in a batch script. Frameworks such as PyTorch Lightning take these
# variables to mean that srun has started all their processes, and would start none themselves.
hide_single_task() {
  drop_user_variables 'SLURM_@(NTASKS*|NPROCS|STEP_NUM_TASKS|STEP_TASKS_PER_NODE)'
}

# program_started PID
program_started() {
  STATE_PROGRAM_PID=$1
}

# program_exited EXIT_CODE exited|signalled CPU_TICKS
program_exited() {
  STATE_PROGRAM_IS_RUNNING=
  STATE_PROGRAM_EXIT_CODE=$1
  note_cpu_ticks "${3:-0}"
  # It may have left a daemon that listens.
  check_program_port
  STATE_AWAITED_PORT=
  post 1 exited "$CTX_ROLE" "$CTX_RANK" "$1" "$2" "$STATE_RANK_TERMINATED"
}

is_program_opening_port() {
  [[ -n $STATE_AWAITED_PORT && -n $STATE_PROGRAM_IS_RUNNING ]]
}

check_program_port() {
  if [[ -n $STATE_AWAITED_PORT ]] && is_listening "$STATE_AWAITED_PORT"; then
    STATE_AWAITED_PORT=
    post 1 listening "$CTX_ROLE" "$CTX_RANK"
  fi
}

# TERM, time to clean up, and then KILL, for the program and whatever it has left behind.
stop_program() {
  local owned deadline message pause=0.02
  await_program_pid
  find_owned owned
  if [[ -z $STATE_PROGRAM_IS_RUNNING ]] && ((!STATE_RANK_TERMINATED)) && has_leftovers "${owned[@]}"; then
    let_helpers_finish
    find_owned owned
    if ((${#owned[@]} > 0)) && may_have_had_term "${STATE_PROGRAM_EXIT_CODE:-0}"; then
      await_own_term
      find_owned owned
    fi
  fi
  terminate_owned "$STATE_PROGRAM_PID" "$CTX_ROLE.$CTX_RANK" $((CTX_LOCAL_RANK == 0)) \
    "$STATE_RANK_TERMINATED" "$STATE_RANK_MISSED_TERM" "${owned[@]}"

  find_kill_deadline deadline "$STATE_RANK_TERMINATED"
  while [[ -n $STATE_PROGRAM_IS_RUNNING ]] || has_leftovers "${owned[@]}"; do
    if ! next_message message "$STATE_RANK_INBOX_FD" "$pause"; then
      pause=0.2
    elif [[ ${message[0]} == exited ]]; then
      program_exited "${message[@]:1}"
    fi
    kill_when_overdue "$deadline" "$STATE_PROGRAM_PID" "${owned[@]}" || break
    find_owned owned
  done
  send_signal KILL ${STATE_PROGRAM_PID:+"-$STATE_PROGRAM_PID"}
}

# has_leftovers OWNED_PROCESS...: a process shows no mark while it starts a new program, so the group counts too.
# Not after Slurm's TERM, though: its KILL may end this rank, and the reaper finds only what is marked.
has_leftovers() {
  (($# == 0)) || return 0
  ((!STATE_RANK_TERMINATED)) && has_group_member "$STATE_PROGRAM_PID" '[^ZX]'
}

# The program's own helpers, such as a tee, get a moment to finish by themselves, and longer while they are at work.
let_helpers_finish() {
  local deadline=$((SECONDS + BUSY_HELPER_SECONDS))
  sleep 0.2
  while ((SECONDS < deadline)) && has_group_member "$STATE_PROGRAM_PID" '[RD]'; do
    sleep 0.2
  done
}

# The rank may be stopped just as the program starts.
await_program_pid() {
  local message deadline=$((SECONDS + STOP_GRACE_SECONDS))
  while [[ -n $STATE_PROGRAM_IS_RUNNING && -z $STATE_PROGRAM_PID ]] && ((SECONDS <= deadline)); do
    if next_message message "$STATE_RANK_INBOX_FD" 0.1; then
      [[ ${message[0]} != pid ]] || program_started "${message[1]}"
    elif have_vanished "$STATE_RANK_INBOX_FD" "$STATE_PROGRAM_KEEPER"; then
      STATE_PROGRAM_IS_RUNNING=
    fi
  done
}

dismiss_program_reaper() {
  [[ -z $STATE_PROGRAM_REAPER ]] || send_signal KILL "$STATE_PROGRAM_REAPER"
}
