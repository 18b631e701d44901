# What a rank uses, sampled from /proc without starting a process. A line of its usage file is
# `SECONDS CPU_MILLISECONDS BYTES PEAK_BYTES`, and with GPUs `PERCENT MIB MEAN_PERCENT PEAK_MIB TOTAL_MIB`: the
# percentages are means over the node's GPUs, and the memory is that of the fullest.
# Lines grow rarer as the run grows longer, so the file stays small.

USAGE_LINES=240
# nvidia-smi costs tens of milliseconds a call.
GPU_SAMPLE_SECONDS=15

start_usage() {
  cpu_total=0 peak_total=0 sample_pause=0.25 samples=0 usage_lines=() usage_step=1 usage_due=$((SECONDS + 1)) gpu_due=$((SECONDS + 3)) gpu_sample=''
  usage_began=$SECONDS gpu_samples=0 gpu_sum=0 gpu_peak=0
}

sample_usage() {
  local id ticks=0 kilobytes=0 highest=0
  [[ -n $pid ]] && ((SECONDS != ${sampled_at:--1} || samples < 8)) || return 0
  sampled_at=$SECONDS
  descendants "$pid"
  for id in "${family[@]}"; do
    read_process "$id" || continue
    ((ticks += process_ticks))
    read_status "$id" VmHWM VmRSS || continue
    ((status_numbers[0] < highest)) || highest=${status_numbers[0]}
    ((kilobytes += status_numbers[1]))
  done
  ((ticks * 10 < cpu_total)) || cpu_total=$((ticks * 10))
  ((highest > kilobytes)) || highest=$kilobytes
  ((highest * 1024 < peak_total)) || peak_total=$((highest * 1024))
  if ((++samples > 60 || ${#family[@]} > 20)); then sample_pause=5; elif ((samples >= 8)); then sample_pause=1; fi
  ((SECONDS >= usage_due)) || return 0
  sample_gpus
  write_usage "$((SECONDS - usage_began)) $cpu_total $((kilobytes * 1024)) $peak_total $gpu_sample"
}

sample_gpus() {
  ((local_rank == 0 && SECONDS >= gpu_due)) && [[ -z ${plan[$role.controller]} && ${CUDA_VISIBLE_DEVICES-} == [0-9GM]* ]] || return 0
  hash nvidia-smi 2>/dev/null || return 0
  gpu_due=$((SECONDS + GPU_SAMPLE_SECONDS))
  local percent used total count=0 sum=0 fullest=0 size=0
  # A GPU in MIG mode shows [N/A] for its use.
  while IFS=', ' read -r percent used total; do
    [[ $percent$used$total == +([0-9]) ]] || continue
    ((++count, sum += percent))
    ((used < fullest)) || fullest=$used size=$total
  done <<<"$(timeout 5 nvidia-smi --query-gpu=utilization.gpu,memory.used,memory.total --format=csv,noheader,nounits -i "$CUDA_VISIBLE_DEVICES" 2>/dev/null)"
  ((count)) || return 0
  ((++gpu_samples, gpu_sum += sum / count, gpu_peak = fullest > gpu_peak ? fullest : gpu_peak))
  gpu_sample="$((sum / count)) $fullest $((gpu_sum / gpu_samples)) $gpu_peak $size"
}

write_usage() {
  local file=$folder/usage.$role.$rank.$host at kept=()
  usage_lines+=("$1") usage_due=$((SECONDS + usage_step))
  if ((${#usage_lines[@]} < USAGE_LINES)); then
    echo "$1" >>"$file"
  else
    for ((at = 1; at < USAGE_LINES; at += 2)); do kept+=("${usage_lines[at]}"); done
    usage_lines=("${kept[@]}") usage_step=$(((SECONDS - usage_began) * 2 / USAGE_LINES + 1))
    printf '%s\n' "${kept[@]}" >"$file.new" && mv -f "$file.new" "$file"
  fi 2>/dev/null
}

# finish_usage TICKS: the kernel's own total, for the program and all the children that it waited for.
finish_usage() {
  ((${1:-0} * 10 < cpu_total)) || cpu_total=$((${1:-0} * 10))
}
