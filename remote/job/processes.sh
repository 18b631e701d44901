# Finding and ending the user's processes. Each carries SORTIE_OWNER=UNIT/WHO in its environment, which also finds
# those that made daemons of themselves, and that Slurm loses on sites without cgroups.

STOP_GRACE_SECONDS=10
# After Slurm's own TERM, the site decides how long a program may take to save its work.
SLURM_GRACE_SECONDS=180

# Sets $owned, the unit's processes on this node, and $owners, the WHO of each.
find_owned() {
  local file value id
  owned=() owners=()
  while IFS= read -r -d '' file && IFS= read -r -d '' value; do
    id=${file#/proc/} id=${id%/*}
    [[ $value == "SORTIE_OWNER=$owner/"* ]] || continue
    # A job that the user's code submitted inherits the mark.
    grep -qszx "SLURM_JOB_ID=$SLURM_JOB_ID" "$file" || ! grep -qsz ^SLURM_JOB_ID= "$file" || continue
    owned+=("$id") owners+=("${value##*/}")
  done < <(grep -saHzZF "SORTIE_OWNER=$owner/" /proc/[0-9]*/environ)
}

# read_process PID: sets $process_ticks (with those of its ended children), $process_name, $process_parent and $process_group.
read_process() {
  local line fields
  { read -r line <"/proc/$1/stat"; } 2>/dev/null || return
  # shellcheck disable=SC2206 # Numbers only.
  fields=(${line##*) })
  process_name=${line#*\(} process_name=${process_name%) *} process_parent=${fields[1]} process_group=${fields[2]}
  process_ticks=$((fields[11] + fields[12] + fields[13] + fields[14]))
}

# read_status PID KEY...: sets $status_numbers. The file is read whole: if a process ends between two lines, bash keeps
# the rest, and gives it to the next `read` of any file.
read_status() {
  local text='' key pattern
  status_numbers=()
  read -r -d '' text 2>/dev/null <"/proc/$1/status"
  for key in "${@:2}"; do
    pattern=$'\n'"$key:[[:blank:]]*([0-9a-f]+)"
    [[ $text =~ $pattern ]] || return
    status_numbers+=("${BASH_REMATCH[1]}")
  done
}

# signal_program NAME catchers|any: a signal that nobody catches would kill the program, or the bash around it.
signal_program() {
  local at mask name all=() catchers=() unsure=() bit=$(($(kill -l "$1") - 1))
  find_owned
  for at in "${!owned[@]}"; do
    [[ ${owners[at]} == "$role.$rank" ]] || continue
    all+=("${owned[at]}")
    read_status "${owned[at]}" SigCgt && mask=${status_numbers[0]} || continue
    ((16#$mask >> bit & 1)) && read -r name 2>/dev/null <"/proc/${owned[at]}/comm" || continue
    # Bash always catches INT, and with a trap on EXIT it catches everything, even SYS, only to die of it.
    [[ $name != bash || $1 != INT ]] || continue
    if [[ $name == bash ]] && ((16#$mask >> 30 & 1)); then unsure+=("${owned[at]}"); else catchers+=("${owned[at]}"); fi
  done
  ((${#catchers[@]})) || catchers=("${unsure[@]}")
  if ((${#catchers[@]})); then
    [[ $2 != catchers ]] || post 1 caught
    kill -s "$1" "${catchers[@]}"
  elif [[ $2 == any ]] && ((${#all[@]})); then
    kill -s "$1" "${all[@]}"
  fi 2>/dev/null
}

# find_step PID: sets $step_keeper to the slurmstepd above the process, whose entry /proc may hide. Fails for an orphan.
find_step() {
  step_keeper=$1
  read_process "$1" || return
  until [[ $process_name == slurmstepd ]]; do
    step_keeper=$process_parent
    ((step_keeper > 1)) || return
    read_process "$step_keeper" || break
  done
}

# One TERM for each of the rank's processes, unless Slurm has seen to it. Other steps get their own.
terminate_owned() {
  local at group own_step='' has_spread='' targets=()
  if ((terminated)); then
    ! signal_has_spread || has_spread=1
    ! find_step $BASHPID || own_step=$step_keeper
  fi
  [[ -n $has_spread && -z $missed_term || -z $pid ]] || targets=("-$pid")
  for at in "${!owned[@]}"; do
    [[ ${owners[at]} == "$role.$rank" ]] || { ((local_rank == 0)) && [[ ${owners[at]} != [0-9]* ]]; } || continue
    read_process "${owned[at]}" && group=$process_group && [[ $group != "$pid" ]] || continue
    # The same TERM may have ended its parent.
    ((terminated)) && { find_step "${owned[at]}" || find_step "$group"; } &&
      [[ -n $has_spread || $step_keeper != "$own_step" ]] || targets+=("${owned[at]}")
  done
  ((${#targets[@]} == 0)) || kill -TERM -- "${targets[@]}" 2>/dev/null
}

# TERM, time to clean up, then KILL.
stop_processes() {
  await_program_id $((SECONDS + STOP_GRACE_SECONDS))
  find_owned
  if [[ -z $running ]] && ((${#owned[@]} && !terminated)); then
    # The program's own helpers, such as a tee, get a moment to finish by themselves.
    sleep 0.2
    find_owned
  fi
  terminate_owned
  await_owned
}

await_owned() {
  local deadline=$((SECONDS + (terminated ? SLURM_GRACE_SECONDS : STOP_GRACE_SECONDS))) pause=0.02
  while [[ -n $running ]] || ((${#owned[@]})); do
    if next_message "$orders" $pause; then
      [[ ${message[0]} != exited ]] || program_exited
    else
      pause=0.2
    fi
    ((SECONDS <= deadline)) || kill -KILL -- ${pid:+"-$pid"} "${owned[@]}" 2>/dev/null
    ((SECONDS <= deadline + 3)) || break
    find_owned
  done
  [[ -z $pid ]] || kill -KILL -- "-$pid" 2>/dev/null
}

# Without cgroups, Slurm's KILL ends this rank and misses whatever has lost its parent. The reaper is lost in the
# same way on purpose, and cleans up if the rank is gone without having dismissed it.
start_reaper() {
  local rank_pid=$BASHPID
  reaper=$(
    set -m
    (
      trap '' TERM HUP INT
      open_pipe never
      while kill -0 $rank_pid; do read -r -t 0.5 -u "$never"; done
      find_owned
      ((${#owned[@]} == 0)) || kill -KILL "${owned[@]}"
      release_ports
      remove_scratch
    ) </dev/null >/dev/null 2>&1 &
    echo $!
  )
}
