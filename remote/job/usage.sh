# What a rank uses, sampled without starting a process.
# Where there is a cgroup, the first rank of a node reads it for all ranks there. Elsewhere, each rank reads /proc.
# A line of its usage file is `SECONDS CPU_MILLISECONDS BYTES PEAK_BYTES`, and then the figures of gpu-usage.sh.
# Lines grow rarer as the run grows longer, so the file stays small.

MOST_USAGE_LINES=240
# The first samples come quickly, to catch something of a short program.
QUICK_SAMPLES=8

# The cgroup that this rank reads, if any, and the CPU time that it had before the program started.
declare -g STATE_USAGE_SCOPE STATE_USAGE_EARLIER_CPU_MS
declare -g STATE_USAGE_CPU_MS
# The program starts steps of its own, which are not its descendants.
declare -g STATE_RUNS_SRUN
declare -g STATE_SAMPLE_COUNT STATE_SAMPLED_AT STATE_SAMPLE_PAUSE
# The lines of the file. The others are values of $SECONDS, and the seconds between two lines.
declare -ga STATE_USAGE_LINES
declare -g STATE_USAGE_BEGAN STATE_USAGE_DUE STATE_USAGE_INTERVAL

# start_usage srun|batch
start_usage() {
  find_cgroups /proc/self/cgroup /sys/fs/cgroup
  if ! has_memory_cgroup || ((CTX_LOCAL_RANK > 0)); then
    STATE_USAGE_SCOPE=
  elif [[ $1 == batch && -z ${CTX_PLAN[$CTX_ROLE.controller]} ]]; then
    # It is the job's only rank, so all other steps are its program's.
    STATE_USAGE_SCOPE=job
  else
    STATE_USAGE_SCOPE=step
  fi
  if [[ -n $STATE_USAGE_SCOPE ]] && has_cpu_cgroup; then
    read_cgroup_cpu STATE_USAGE_EARLIER_CPU_MS "$STATE_USAGE_SCOPE"
  fi
  start_memory "$STATE_USAGE_SCOPE"
  STATE_USAGE_CPU_MS=0
  STATE_RUNS_SRUN=
  STATE_SAMPLE_COUNT=0
  STATE_SAMPLED_AT=-1
  STATE_SAMPLE_PAUSE=0.25
  STATE_USAGE_BEGAN=$SECONDS
  STATE_USAGE_DUE=$((SECONDS + 1))
  STATE_USAGE_INTERVAL=1
  start_gpu_usage
}

sample_usage() {
  local pids=()
  [[ -n $STATE_PROGRAM_PID ]] || return 0
  # The node's other ranks may outlast this one's program.
  [[ -n $STATE_PROGRAM_IS_RUNNING$STATE_USAGE_SCOPE ]] || return 0
  ((SECONDS != STATE_SAMPLED_AT || STATE_SAMPLE_COUNT < QUICK_SAMPLES)) || return 0
  STATE_SAMPLED_AT=$SECONDS
  [[ -z $STATE_PROGRAM_IS_RUNNING ]] || find_descendants pids "$STATE_PROGRAM_PID"
  sample_processes "${pids[@]}"
  sample_cgroup "${pids[@]}"
  has_memory_cgroup || sample_process_memory "${pids[@]}"
  ((++STATE_SAMPLE_COUNT))
  choose_sample_pause ${#pids[@]}

  ((SECONDS >= STATE_USAGE_DUE)) || return 0
  sample_gpus
  write_usage \
    "$((SECONDS - STATE_USAGE_BEGAN)) $STATE_USAGE_CPU_MS $STATE_MEMORY_BYTES $STATE_MEMORY_PEAK_BYTES $STATE_GPU_FIGURES"
}

# choose_sample_pause PROCESS_COUNT
choose_sample_pause() {
  local walked_gigabytes=$((STATE_MEMORY_WALKED_BYTES >> 30))
  # Walking a gigabyte of pages takes the kernel about a hundredth of a second.
  if ((walked_gigabytes > 5)); then
    STATE_SAMPLE_PAUSE=$((walked_gigabytes < 60 ? walked_gigabytes : 60))
  elif ((STATE_SAMPLE_COUNT > 60 || $1 > 20)); then
    STATE_SAMPLE_PAUSE=5
  elif ((STATE_SAMPLE_COUNT >= QUICK_SAMPLES)); then
    STATE_SAMPLE_PAUSE=1
  fi
}

# sample_processes PID...
sample_processes() {
  local pid name ticks total_ticks=0
  for pid; do
    read_process name _ _ ticks "$pid" || continue
    ((total_ticks += ticks))
    [[ $name != srun ]] || note_srun
  done
  note_cpu_ticks "$total_ticks"
}

# sample_cgroup PID...
sample_cgroup() {
  local cpu_ms
  [[ -n $STATE_USAGE_SCOPE ]] || return 0
  sample_cgroup_memory "$STATE_USAGE_SCOPE" "$@"
  has_cpu_cgroup || return 0
  read_cgroup_cpu cpu_ms "$STATE_USAGE_SCOPE"
  STATE_USAGE_CPU_MS=$((cpu_ms - STATE_USAGE_EARLIER_CPU_MS))
}

# A short step can come and go between two samples, so the command's text counts too.
look_for_srun_in_command() {
  local words pattern='(^|[^[:alnum:]_.-])srun[[:space:]]'
  plan_list words "$CTX_ROLE.word"
  if [[ "${CTX_PLAN[script]} ${CTX_PLAN[$CTX_ROLE.text]} ${words[*]}" =~ $pattern ]]; then
    note_srun
  fi
}

# Only the job's cgroup covers the program's own steps, and only those on this node.
note_srun() {
  [[ -z $STATE_RUNS_SRUN ]] || return 0
  STATE_RUNS_SRUN=1
  post 1 srun
  if [[ $STATE_USAGE_SCOPE != job || $STATE_NODES == *,* ]] || ! has_cpu_cgroup; then
    post 1 unmeasured
  fi
}

# The rank's last word. A cgroup still knows what a program did after the last sample.
report_usage() {
  if [[ -n $STATE_PROGRAM_PID ]]; then
    sample_cgroup
    if has_memory_kill step; then
      post 1 oom own
    elif [[ $STATE_USAGE_SCOPE == job && -n $STATE_RUNS_SRUN ]] && has_memory_kill job; then
      post 1 oom srun
    fi
  fi
  post 1 finished "$CTX_ROLE" "$CTX_RANK" "$STATE_USAGE_CPU_MS" "$STATE_MEMORY_PEAK_BYTES"
}

# write_usage LINE
write_usage() {
  local file=$CTX_ATTEMPT_DIR/usage.$CTX_ROLE.$CTX_RANK.${SLURMD_NODENAME:-$HOSTNAME} at kept=()
  STATE_USAGE_LINES+=("$1")
  STATE_USAGE_DUE=$((SECONDS + STATE_USAGE_INTERVAL))
  # A full disk loses samples, and nothing else.
  if ((${#STATE_USAGE_LINES[@]} < MOST_USAGE_LINES)); then
    echo "$1" >>"$file"
  else
    for ((at = 1; at < MOST_USAGE_LINES; at += 2)); do
      kept+=("${STATE_USAGE_LINES[at]}")
    done
    STATE_USAGE_LINES=("${kept[@]}")
    STATE_USAGE_INTERVAL=$(((SECONDS - STATE_USAGE_BEGAN) * 2 / MOST_USAGE_LINES + 1))
    store_rewrite_usage "$file" "${kept[@]}"
  fi 2>/dev/null
}

# note_cpu_ticks TICKS: a total so far. It falls when a process ends, so the highest counts.
note_cpu_ticks() {
  has_cpu_cgroup && return
  (($1 * 10 < STATE_USAGE_CPU_MS)) || STATE_USAGE_CPU_MS=$(($1 * 10))
}
