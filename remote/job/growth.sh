# `retry.grow`: more memory or time for the next attempt.
# Slurm lets a job's owner raise these only while the job is pending. A requeued job is pending at once, though its batch
# script still runs for some seconds. So it requeues itself, and then raises its own limit. It keeps its id, and with
# that its claim, its place in an array and the jobs that wait for it.

# find_growth &RESOURCE &AMOUNT: what the next attempt is to have, as `memory` in megabytes or `time` in minutes.
# Fails if nothing is to change.
find_growth() {
  local words failure='' kind percent='' description had most_memory most_time ceiling wanted outcome=raised
  [[ -n ${CTX_PLAN[grow_memory]}${CTX_PLAN[grow_time]} ]] || return
  while read -ra words; do
    [[ ${words[0]} != again ]] || failure=${words[2]}
  done <"$CTX_UNIT_DIR/events"
  case $failure in
    out_of_memory) kind=memory percent=${CTX_PLAN[grow_memory]} ;;
    timeout) kind='time' percent=${CTX_PLAN[grow_time]} ;;
  esac
  [[ -n $percent ]] || return
  if ! slurm_show_job description 10 "$CTX_SLURM_ID"; then
    record_event ungrown resource="$kind" text="${description:-scontrol gave no answer}"
    return 1
  fi
  find_ceilings most_memory most_time "$description"
  if [[ $kind == memory ]]; then
    find_granted_memory had "$description"
    ceiling=$most_memory
  else
    find_granted_minutes had "$description"
    ceiling=$most_time
  fi
  # The job has no such limit.
  ((had > 0)) || return

  wanted=$(((had * percent + 99) / 100))
  if [[ $ceiling != none ]] && ((wanted >= ceiling)); then
    wanted=$((ceiling > had ? ceiling : had))
    outcome=capped
  fi
  record_event grow resource="$kind" had="$had" amount="$wanted" outcome="$outcome"
  set_result "$1" "$kind"
  set_result "$2" "$wanted"
  ((wanted > had))
}

# find_ceilings &MEGABYTES &MINUTES JOB_DESCRIPTION: each is a number or `none`.
find_ceilings() {
  local description="$3 " partition account qos megabytes minutes
  set_result "$1" none
  set_result "$2" none
  while read -r partition account qos megabytes minutes; do
    [[ $description == *" Partition=$partition "* ]] || continue
    [[ $account == \* || ${description,,} == *" account=${account,,} qos=${qos,,} "* ]] || continue
    set_result "$1" "$megabytes"
    set_result "$2" "$minutes"
  done <<<"${CTX_PLAN[grow_ceilings]}"
}

# find_granted_memory &MEGABYTES JOB_DESCRIPTION: on one node, or 0.
find_granted_memory() {
  local pattern=' (Alloc)?TRES=[^ ]*mem=([0-9]+)(\.[0-9]+)?([MGT])[^ ]*node=([0-9]+)' whole fraction unit=1
  find_node_memory "$1"
  # The job has the whole node's memory, or a default for each GPU.
  [[ ${!1} == 0 && $2 =~ $pattern ]] || return 0
  whole=${BASH_REMATCH[2]}
  fraction=${BASH_REMATCH[3]#.}00
  case ${BASH_REMATCH[4]} in
    G) unit=1024 ;;
    T) unit=$((1024 * 1024)) ;;
  esac
  set_result "$1" $(((whole * 100 + 10#${fraction:0:2}) * unit / 100 / BASH_REMATCH[5]))
}

# find_granted_minutes &MINUTES JOB_DESCRIPTION: 0 if the job has no limit.
find_granted_minutes() {
  local pattern=' TimeLimit=(([0-9]+)-)?([0-9]+):([0-9]+):'
  set_result "$1" 0
  if [[ $2 =~ $pattern ]]; then
    set_result "$1" $(((10#${BASH_REMATCH[2]:-0} * 24 + 10#${BASH_REMATCH[3]}) * 60 + 10#${BASH_REMATCH[4]}))
  fi
}

# raise_limit RESOURCE AMOUNT: for this job, which has just been requeued.
raise_limit() {
  local resource=$1 amount=$2 complaint
  # Time is short, and the requeue has proved whose id this is.
  note_just_queued "${CTX_SLURM_ID%%_*}"
  if [[ $resource == time ]]; then
    update_own_job complaint "TimeLimit=$amount" && return
  else
    update_own_job complaint "MinMemoryNode=$amount" && return
    # Some sites take memory only for each CPU.
    if [[ -n ${SLURM_MEM_PER_CPU-} ]]; then
      update_own_job complaint "MinMemoryCPU=$((amount / ${SLURM_CPUS_ON_NODE:-1}))" && return
    fi
  fi
  record_event ungrown resource="$resource" text="$complaint"
}

# update_own_job &COMPLAINT SETTING: Slurm is ending this job's processes, and may hit scontrol.
update_own_job() {
  local own_job tries
  name_own_job own_job
  for ((tries = 0; tries < 3; tries++)); do
    slurm_update "$1" "$own_job" "$2" && return
  done
  return 1
}
