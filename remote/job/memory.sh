# How much memory a rank's processes need. Pages that forks share count once, and cached files do not count.

# A smaller process is not worth asking what it shares.
LARGE_PROCESS_KILOBYTES=8192

# As of the latest sample, in bytes.
declare -g STATE_MEMORY_BYTES STATE_MEMORY_PEAK_BYTES
# To tell what a process shares, the kernel walks all its pages. This many bytes were walked for the latest sample.
declare -g STATE_MEMORY_WALKED_BYTES
# What the cgroup and the processes said at the latest sample.
declare -g STATE_CACHE_BYTES STATE_FAULTED_BYTES STATE_CGROUP_HIGH_WATER STATE_PROCESS_HIGH_WATER
# The most that a process has had of mapped files. Its high-water mark keeps counting them after it has let them go.
declare -g STATE_MAPPED_KILOBYTES
declare -g STATE_PAGE_BYTES

# start_memory [CGROUP_SCOPE]
start_memory() {
  local page_kilobytes
  STATE_MEMORY_BYTES=0
  STATE_MEMORY_PEAK_BYTES=0
  STATE_MEMORY_WALKED_BYTES=0
  STATE_PROCESS_HIGH_WATER=0
  STATE_MAPPED_KILOBYTES=0
  [[ -n ${1-} ]] || return 0
  read_page_size page_kilobytes
  STATE_PAGE_BYTES=$((page_kilobytes * 1024))
  read_cgroup_memory STATE_MEMORY_BYTES STATE_CACHE_BYTES STATE_CGROUP_HIGH_WATER STATE_FAULTED_BYTES \
    "$1" "$STATE_PAGE_BYTES"
}

# read_page_size &KILOBYTES
read_page_size() {
  local key size
  set_result "$1" 4
  [[ -r /proc/self/smaps ]] || return 0
  while read -r key size _; do
    [[ $key == KernelPageSize: ]] || continue
    set_result "$1" "$size"
    return
  done </proc/self/smaps
}

# sample_cgroup_memory SCOPE PID...
# A peak between two samples shows as a rise of a high-water mark. But those marks count cached files too.
sample_cgroup_memory() {
  local needed cache high_water faulted process_high_water between=0 possible
  read_cgroup_memory needed cache high_water faulted "$1" "$STATE_PAGE_BYTES"
  read_resident_memory _ process_high_water _ "${@:2}"
  if ((high_water > STATE_CGROUP_HIGH_WATER)); then
    between=$((high_water - (cache > STATE_CACHE_BYTES ? cache : STATE_CACHE_BYTES)))
  fi
  if ((process_high_water > STATE_PROCESS_HIGH_WATER && process_high_water > between)); then
    between=$process_high_water
  fi
  # A file may have been written and deleted again. Unlike a program's own memory, that takes no page faults.
  if [[ -n $faulted ]]; then
    possible=$((STATE_MEMORY_BYTES + faulted - STATE_FAULTED_BYTES))
    ((between < possible)) || between=$possible
  fi
  STATE_CACHE_BYTES=$cache
  STATE_FAULTED_BYTES=$faulted
  STATE_CGROUP_HIGH_WATER=$high_water
  STATE_PROCESS_HIGH_WATER=$process_high_water
  note_memory "$needed" "$between"
}

# sample_process_memory PID...
sample_process_memory() {
  local needed high_water large large_bytes still_large shares
  read_resident_memory needed high_water large "$@"
  STATE_MEMORY_WALKED_BYTES=0
  if ((${#large[@]} > 1)); then
    read_resident_memory large_bytes _ _ "${large[@]}"
    STATE_MEMORY_WALKED_BYTES=$large_bytes
    read_shares shares "${large[@]}"
    read_resident_memory _ _ still_large "${large[@]}"
    if ((${#still_large[@]} == ${#large[@]})); then
      needed=$((needed + shares - large_bytes))
    else
      # One has ended meanwhile, and its share was counted again for the others.
      needed=$STATE_MEMORY_BYTES
    fi
  fi
  note_memory "$needed" "$high_water"
}

# read_resident_memory &BYTES &HIGH_WATER &LARGE_PIDS PID...: their sum, and the most that any one has had.
read_resident_memory() {
  local pid kilobytes own total=0 most=0 large_pids=()
  for pid in "${@:4}"; do
    read_counters kilobytes "/proc/$pid/status" VmRSS VmHWM RssFile
    own=$((kilobytes[0] - kilobytes[2]))
    ((total += own))
    ((kilobytes[1] <= most)) || most=${kilobytes[1]}
    ((kilobytes[2] <= STATE_MAPPED_KILOBYTES)) || STATE_MAPPED_KILOBYTES=${kilobytes[2]}
    ((own < LARGE_PROCESS_KILOBYTES)) || large_pids+=("$pid")
  done
  set_result "$1" $((total * 1024))
  set_result "$2" $(((most - STATE_MAPPED_KILOBYTES) * 1024))
  [[ $3 == _ ]] || set_array "$3" "${large_pids[@]}"
}

# read_shares &BYTES PID...: a page that N processes share counts as 1/N for each.
read_shares() {
  local pid kilobytes total=0
  for pid in "${@:2}"; do
    read_counters kilobytes "/proc/$pid/smaps_rollup" Pss Pss_File
    # Linux before 4.14 has no such file, and a process can forbid reading it.
    [[ -n ${kilobytes[0]} ]] || read_counters kilobytes "/proc/$pid/status" VmRSS RssFile
    ((total += kilobytes[0] - kilobytes[1]))
  done
  set_result "$1" $((total * 1024))
}

# note_memory BYTES_NOW BYTES_EARLIER
note_memory() {
  STATE_MEMORY_BYTES=$(($1 > 0 ? $1 : 0))
  (($1 < STATE_MEMORY_PEAK_BYTES)) || STATE_MEMORY_PEAK_BYTES=$1
  (($2 < STATE_MEMORY_PEAK_BYTES)) || STATE_MEMORY_PEAK_BYTES=$2
}
