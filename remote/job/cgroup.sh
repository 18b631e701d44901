# The cgroups that Slurm has made for this process's step and job on this node, where the site has them.
# They are read without starting a process. A SCOPE is `step` or `job`.

# 1 or 2. It is empty where no cgroup counts the step's memory.
declare -g STATE_CGROUP_VERSION
# Folders, by scope. Version 1 has a tree for each controller, and may lack the one for CPU time.
declare -gA STATE_MEMORY_CGROUPS STATE_CPU_CGROUPS
# By scope: the kills that had been counted already. A requeued job can find its old cgroup still there.
declare -gA STATE_EARLIER_KILLS

# find_cgroups MEMBERSHIP_FILE MOUNT_POINT: usually /proc/self/cgroup and /sys/fs/cgroup.
find_cgroups() {
  local mount_point=$2 controllers path job step scope kills
  STATE_CGROUP_VERSION=
  STATE_CPU_CGROUPS=()
  [[ -r $1 ]] || return 0
  while IFS=: read -r _ controllers path; do
    [[ $path == */step_* ]] || continue
    # Slurm 26.05 names a job's folder by another id. A sandbox may itself be running in some other job.
    job=${path%/step_*}
    [[ ${job##*/} != job_* || ${job##*/} == "job_$SLURM_JOB_ID" ]] || continue
    step=${path#"$job"/}
    job=$mount_point${controllers:+/$controllers}$job
    step=$job/${step%%/*}
    if [[ ,$controllers, == @(,,|*,memory,*) && -r $step/memory.stat ]]; then
      STATE_CGROUP_VERSION=$((${#controllers} > 0 ? 1 : 2))
      STATE_MEMORY_CGROUPS=([step]=$step [job]=$job)
    fi
    if [[ -r $step/cpuacct.usage || (-z $controllers && -r $step/cpu.stat) ]]; then
      STATE_CPU_CGROUPS=([step]=$step [job]=$job)
    fi
  done <"$1"

  has_memory_cgroup || return 0
  for scope in step job; do
    count_memory_kills kills "$scope"
    STATE_EARLIER_KILLS[$scope]=$kills
  done
}

has_memory_cgroup() {
  [[ -n $STATE_CGROUP_VERSION ]]
}

has_cpu_cgroup() {
  has_memory_cgroup && [[ -n ${STATE_CPU_CGROUPS[step]} ]]
}

# has_memory_kill SCOPE: the kernel has killed one of its processes for lack of memory, since find_cgroups.
has_memory_kill() {
  local kills
  has_memory_cgroup || return
  count_memory_kills kills "$1"
  ((kills > ${STATE_EARLIER_KILLS[$1]}))
}

# count_memory_kills &COUNT SCOPE
count_memory_kills() {
  local folder=${STATE_MEMORY_CGROUPS[$2]} files file counts total=0
  if ((STATE_CGROUP_VERSION == 2)); then
    files=("$folder/memory.events")
  else
    # A kill is counted only in the victim's own cgroup.
    files=("$folder"/{,*/,*/*/}memory.oom_control)
  fi
  for file in "${files[@]}"; do
    read_counters counts "$file" oom_kill
    ((total += counts[0]))
  done
  set_result "$1" "$total"
}

# read_cgroup_cpu &MILLISECONDS SCOPE
read_cgroup_cpu() {
  local folder=${STATE_CPU_CGROUPS[$2]} microseconds nanoseconds
  if [[ -e $folder/cpuacct.usage ]]; then
    read_number nanoseconds "$folder/cpuacct.usage"
    set_result "$1" $((nanoseconds / 1000000))
  else
    read_counters microseconds "$folder/cpu.stat" usage_usec
    set_result "$1" $((microseconds[0] / 1000))
  fi
}

# read_cgroup_memory &NEEDED &CACHE &HIGH_WATER &FAULTED SCOPE PAGE_BYTES: all in bytes.
#   NEEDED      what the kernel cannot take back: the processes' own pages, shared memory and files in tmpfs
#   CACHE       files that were read or written, and what the kernel keeps about them
#   HIGH_WATER  the most that both together have been. It is 0 in version 2 before Linux 5.19
#   FAULTED     all pages that processes have touched so far, or empty if that cannot be told
# CACHE is not the total less NEEDED: while a process frees its pages, the total falls later, and would hide a peak.
read_cgroup_memory() {
  local folder=${STATE_MEMORY_CGROUPS[$5]} page_bytes=$6 counts files kernel
  if ((STATE_CGROUP_VERSION == 2)); then
    read_number "$3" "$folder/memory.peak"
    read_counters counts "$folder/memory.stat" anon shmem pgfault thp_fault_alloc file slab
    set_result "$1" $((counts[0] + counts[1]))
    set_result "$2" $((counts[4] - counts[1] + counts[5]))
    # A huge page is a page of 8-byte entries, each for a small page.
    set_result "$4" $(((counts[2] + counts[3] * page_bytes / 8) * page_bytes))
  else
    read_number "$3" "$folder/memory.max_usage_in_bytes"
    read_number kernel "$folder/memory.kmem.usage_in_bytes"
    read_counters counts "$folder/memory.stat" total_rss total_cache total_active_file total_inactive_file
    files=$((counts[2] + counts[3]))
    set_result "$1" $((counts[0] + counts[1] - files))
    set_result "$2" $((files + kernel))
    set_result "$4" ''
  fi
}

# read_number &NUMBER FILE: 0 if this kernel has no such file.
read_number() {
  local number=0
  read -r number 2>/dev/null <"$2"
  set_result "$1" "${number:-0}"
}

# read_counters &NUMBERS FILE KEY...: from lines such as `anon 4096` or `Pss: 4 kB`. A missing one is empty.
read_counters() {
  local text='' key pattern found=()
  # Its process or its step may have ended.
  read -r -d '' text 2>/dev/null <"$2"
  for key in "${@:3}"; do
    pattern=$'\n'"$key:?[[:blank:]]+([0-9]+)"
    if [[ $'\n'$text =~ $pattern ]]; then
      found+=("${BASH_REMATCH[1]}")
    else
      found+=('')
    fi
  done
  set_array "$1" "${found[@]}"
}
