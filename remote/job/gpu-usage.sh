# What the node's GPUs are doing, as its first rank samples it.

# nvidia-smi costs tens of milliseconds a call.
GPU_SAMPLE_SECONDS=15

# `PERCENT MIB MEAN_PERCENT PEAK_MIB TOTAL_MIB`, or empty. The percentages are means over the node's GPUs, and the
# memory is that of the fullest one.
declare -g STATE_GPU_FIGURES
declare -g STATE_GPU_DUE STATE_GPU_SAMPLE_COUNT STATE_GPU_PERCENT_SUM STATE_GPU_PEAK_MIB

start_gpu_usage() {
  STATE_GPU_FIGURES=
  STATE_GPU_DUE=$((SECONDS + 3))
  STATE_GPU_SAMPLE_COUNT=0
  STATE_GPU_PERCENT_SUM=0
  STATE_GPU_PEAK_MIB=0
}

sample_gpus() {
  local answer percent used_mib total_mib count=0 percent_sum=0 fullest_mib=0 fullest_total_mib=0
  ((CTX_LOCAL_RANK == 0 && SECONDS >= STATE_GPU_DUE)) || return 0
  # A device is a number, GPU-UUID or MIG-UUID.
  [[ -z ${CTX_PLAN[$CTX_ROLE.controller]} && ${CUDA_VISIBLE_DEVICES-} == [0-9GM]* ]] || return 0
  # Where it is missing or fails, there are just no figures.
  hash nvidia-smi 2>/dev/null || return 0
  STATE_GPU_DUE=$((SECONDS + GPU_SAMPLE_SECONDS))
  answer=$(exec_for_user timeout 5 nvidia-smi --query-gpu=utilization.gpu,memory.used,memory.total --format=csv,noheader,nounits \
    -i "$CUDA_VISIBLE_DEVICES" 2>/dev/null)

  while IFS=', ' read -r percent used_mib total_mib; do
    # A GPU in MIG mode shows [N/A] for its use.
    [[ $percent$used_mib$total_mib == +([0-9]) ]] || continue
    ((++count, percent_sum += percent))
    if ((used_mib >= fullest_mib)); then
      fullest_mib=$used_mib
      fullest_total_mib=$total_mib
    fi
  done <<<"$answer"
  ((count > 0)) || return 0

  percent=$((percent_sum / count))
  ((++STATE_GPU_SAMPLE_COUNT, STATE_GPU_PERCENT_SUM += percent))
  ((fullest_mib < STATE_GPU_PEAK_MIB)) || STATE_GPU_PEAK_MIB=$fullest_mib
  STATE_GPU_FIGURES="$percent $fullest_mib $((STATE_GPU_PERCENT_SUM / STATE_GPU_SAMPLE_COUNT))"
  STATE_GPU_FIGURES+=" $STATE_GPU_PEAK_MIB $fullest_total_mib"
}
