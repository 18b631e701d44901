# What a rank uses, sampled from /proc without starting a process.
# A line of its usage file is `SECONDS CPU_MILLISECONDS BYTES PEAK_BYTES`, and then the figures of gpu-usage.sh.
# Lines grow rarer as the run grows longer, so the file stays small.

MOST_USAGE_LINES=240
# The first samples come quickly, to catch something of a short program.
QUICK_SAMPLES=8

declare -g STATE_USAGE_CPU_MS STATE_USAGE_PEAK_BYTES
declare -g STATE_SAMPLE_COUNT STATE_SAMPLED_AT STATE_SAMPLE_PAUSE
# The lines of the file. The others are values of $SECONDS, and the seconds between two lines.
declare -ga STATE_USAGE_LINES
declare -g STATE_USAGE_BEGAN STATE_USAGE_DUE STATE_USAGE_INTERVAL

start_usage() {
  STATE_USAGE_CPU_MS=0
  STATE_USAGE_PEAK_BYTES=0
  STATE_SAMPLE_COUNT=0
  STATE_SAMPLED_AT=-1
  STATE_SAMPLE_PAUSE=0.25
  STATE_USAGE_BEGAN=$SECONDS
  STATE_USAGE_DUE=$((SECONDS + 1))
  STATE_USAGE_INTERVAL=1
  start_gpu_usage
}

# sample_usage PROGRAM_PID
sample_usage() {
  local pids ticks bytes peak_bytes
  [[ -n $1 ]] || return 0
  ((SECONDS != STATE_SAMPLED_AT || STATE_SAMPLE_COUNT < QUICK_SAMPLES)) || return 0
  STATE_SAMPLED_AT=$SECONDS
  find_descendants pids "$1"
  measure_processes ticks bytes peak_bytes "${pids[@]}"
  note_cpu_ticks "$ticks"
  ((peak_bytes < STATE_USAGE_PEAK_BYTES)) || STATE_USAGE_PEAK_BYTES=$peak_bytes

  if ((++STATE_SAMPLE_COUNT > 60 || ${#pids[@]} > 20)); then
    STATE_SAMPLE_PAUSE=5
  elif ((STATE_SAMPLE_COUNT >= QUICK_SAMPLES)); then
    STATE_SAMPLE_PAUSE=1
  fi

  ((SECONDS >= STATE_USAGE_DUE)) || return 0
  sample_gpus
  write_usage "$((SECONDS - STATE_USAGE_BEGAN)) $STATE_USAGE_CPU_MS $bytes $STATE_USAGE_PEAK_BYTES $STATE_GPU_FIGURES"
}

# measure_processes &TICKS &BYTES &PEAK_BYTES PID...: the peak is their memory now, or the most that any one has had.
measure_processes() {
  local pid own_ticks kilobytes total_ticks=0 total_kilobytes=0 peak_kilobytes=0
  for pid in "${@:4}"; do
    read_process _ _ _ own_ticks "$pid" || continue
    ((total_ticks += own_ticks))
    read_process_status kilobytes "$pid" VmHWM VmRSS || continue
    ((kilobytes[0] < peak_kilobytes)) || peak_kilobytes=${kilobytes[0]}
    ((total_kilobytes += kilobytes[1]))
  done
  ((peak_kilobytes > total_kilobytes)) || peak_kilobytes=$total_kilobytes
  set_result "$1" "$total_ticks"
  set_result "$2" $((total_kilobytes * 1024))
  set_result "$3" $((peak_kilobytes * 1024))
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
  (($1 * 10 < STATE_USAGE_CPU_MS)) || STATE_USAGE_CPU_MS=$(($1 * 10))
}
