# Finding and ending the user's processes on this node. Each has SORTIE_OWNER=UNIT/WHO in its environment.
# That also finds those that made daemons of themselves, which Slurm loses on sites without cgroups.

STOP_GRACE_SECONDS=10
# After Slurm's own TERM, the site decides how long a program may take to save its work.
SLURM_GRACE_SECONDS=180
# Slurm signals one step, and one process, after another. This is how much later than the others one may get its TERM.
OWN_TERM_SECONDS=5

# find_owned &PROCESSES: PID:WHO for each of the unit's processes.
find_owned() {
  local file variable pid found=()
  while IFS= read -r -d '' file && IFS= read -r -d '' variable; do
    [[ $variable == "SORTIE_OWNER=$CTX_UNIT_NAME/"* ]] || continue
    # A job that the user's code has submitted inherits the mark.
    if ! grep -qszx "SLURM_JOB_ID=$SLURM_JOB_ID" "$file" && grep -qsz ^SLURM_JOB_ID= "$file"; then
      continue
    fi
    pid=${file#/proc/}
    found+=("${pid%/*}:${variable##*/}")
  done < <(exec grep -saHzZF "SORTIE_OWNER=$CTX_UNIT_NAME/" /proc/[0-9]*/environ)
  set_array "$1" "${found[@]}"
}

# signal_owned WHO_PATTERN SIGNAL catchers|any
# The signal goes to the processes that catch it, since it would kill any other, such as the bash around the program.
# If none does, `any` sends it to them all.
signal_owned() {
  local who=$1 signal=$2 scope=$3 owned process pid handling all=() catchers=() maybe_catchers=() number
  number=$(kill -l "$signal")
  find_owned owned
  for process in "${owned[@]}"; do
    # shellcheck disable=SC2053 # It is a pattern.
    [[ ${process#*:} == $who ]] || continue
    pid=${process%%:*}
    all+=("$pid")
    find_signal_handling handling "$pid" "$number"
    case $handling in
      catches) catchers+=("$pid") ;;
      maybe) maybe_catchers+=("$pid") ;;
    esac
  done
  ((${#catchers[@]} > 0)) || catchers=("${maybe_catchers[@]}")
  trace "$signal for $who: ${#catchers[@]} of ${#all[@]} catch it"
  if ((${#catchers[@]} > 0)); then
    [[ $scope != catchers ]] || post 1 caught
    send_signal "$signal" "${catchers[@]}"
  elif [[ $scope == any ]]; then
    send_signal "$signal" "${all[@]}"
  fi
}

# find_signal_handling &HANDLING PID SIGNAL_NUMBER: `catches`, `maybe` or `no`.
find_signal_handling() {
  local pid=$2 number=$3 masks caught name int_number=2 sys_number=31
  set_result "$1" no
  read_process_status masks "$pid" SigCgt || return
  caught=$((16#${masks[0]}))
  ((caught >> (number - 1) & 1)) || return
  # It may have ended.
  read -r name 2>/dev/null <"/proc/$pid/comm" || return
  if [[ $name != bash ]]; then
    set_result "$1" catches
  elif ((number == int_number)); then
    # bash always catches INT.
    return
  elif ((caught >> (sys_number - 1) & 1)); then
    # With a trap on EXIT, it catches everything, even SYS, only to die of it.
    set_result "$1" maybe
  else
    set_result "$1" catches
  fi
}

# may_have_had_term EXIT_CODE: Slurm's TERM may be what has ended the program, and so be on its way to this process.
may_have_had_term() {
  (($1 == 143)) || is_job_ending
}

# terminate_owned PROGRAM_PID WHO IS_FIRST_ON_NODE GOT_TERM MISSED_TERM PROCESS...
# Gives one TERM to each of WHO's processes, unless Slurm has seen to it: a second one would break a clean-up.
# The first rank of a node also ends the processes that belong to no rank, such as a setup's.
terminate_owned() {
  local program_pid=$1 who=$2 is_first=$3 got_term=$4 missed_term=$5
  local process pid group own_step='' has_spread='' targets=()
  if ((got_term)); then
    signal_has_spread && has_spread=1
    find_step own_step "$BASHPID"
  fi
  if [[ -n $program_pid && (-z $has_spread || -n $missed_term) ]]; then
    targets=("-$program_pid")
  fi

  for process in "${@:6}"; do
    pid=${process%%:*}
    [[ ${process#*:} == "$who" || ($is_first == 1 && ${process#*:} != [0-9]*) ]] || continue
    read_process _ _ group _ "$pid" || continue
    [[ $group != "$program_pid" ]] || continue
    if ((got_term)) && has_term_from_slurm "$pid" "$group" "$own_step" "$has_spread"; then
      continue
    fi
    targets+=("$pid")
  done
  trace "TERM for '${targets[*]}', spread: ${has_spread:-0}"
  send_signal TERM "${targets[@]}"
}

# has_term_from_slurm PID GROUP OWN_STEP HAS_SPREAD: other steps get a TERM of their own, and orphans get none.
has_term_from_slurm() {
  local step
  # The same TERM may have ended its parent, so the leader of its group is tried too.
  find_step step "$1" || find_step step "$2" || return
  [[ -n $4 || $step != "$3" ]]
}

# find_step &SLURMSTEPD_PID PID: the slurmstepd above the process. Fails for an orphan.
find_step() {
  local ancestor=$2 name parent
  read_process name parent _ _ "$ancestor" || return
  until [[ $name == slurmstepd ]]; do
    ancestor=$parent
    ((ancestor > 1)) || return
    # /proc may hide root's processes, and so the slurmstepd.
    read_process name parent _ _ "$ancestor" || break
  done
  set_result "$1" "$ancestor"
}

# find_kill_deadline &SECONDS GOT_TERM
find_kill_deadline() {
  set_result "$1" $((SECONDS + ($2 ? SLURM_GRACE_SECONDS : STOP_GRACE_SECONDS)))
}

# kill_when_overdue DEADLINE PROGRAM_PID PROCESS...: fails when it is time to give up on what even KILL cannot end.
kill_when_overdue() {
  local deadline=$1 program_pid=$2
  shift 2
  if ((SECONDS > deadline)); then
    trace "KILL for '$*'"
    send_signal KILL ${program_pid:+"-$program_pid"} "${@%%:*}"
  fi
  ((SECONDS <= deadline + 3))
}

# start_reaper &PID
# Without cgroups, Slurm's KILL ends this process and misses whatever has lost its parent. The reaper is lost in the
# same way on purpose. It cleans up if this process is gone without having killed it.
start_reaper() {
  local watched=$BASHPID
  set_result "$1" "$(
    set -m
    reap_after "$watched" </dev/null >/dev/null 2>&1 &
    echo $!
  )"
}

# reap_after PID
reap_after() {
  local silent_fd owned
  trap '' TERM HUP INT
  # Waiting on a pipe that stays empty starts no process, as sleep would.
  open_pipe silent_fd
  while is_alive "$1"; do
    read -r -t 0.5 -u "$silent_fd" _
  done
  find_owned owned
  send_signal KILL "${owned[@]%%:*}"
  release_ports
  remove_scratch
}
