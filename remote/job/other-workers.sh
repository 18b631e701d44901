# What a pool does about the sweep's other workers. It asks Slurm about them only as it starts and before it leaves.
# That is enough, since the array has one job more than may run at once: when a worker is killed, that spare starts.

# An idle worker waits this long for the others to finish, and longer while they have tasks that they may give back.
IDLE_SECONDS=3
LONGEST_IDLE_SECONDS=10

# The value of $SECONDS at which Slurm is to be asked again, if at all, and the pause before that.
declare -g STATE_ASK_AGAIN_AT STATE_ASK_PAUSE

# For a pool with no task: whether none will come.
may_leave() {
  local idle_for holder items
  store_read_queue || abort_pool "the sweep's queue cannot be read from $HOSTNAME."
  store_is_queue_empty && return 0
  # The queue may have tasks again, or still list those that this worker has finished.
  if ((${#STATE_FREE_TASKS[@]} > 0)) || [[ -n ${STATE_HELD_TASKS[$CTX_WORKER.$CTX_ATTEMPT]} ]]; then
    look_at_queue_soon
    return 1
  fi
  idle_for=$((SECONDS - STATE_LAST_BUSY_AT))
  ((idle_for >= IDLE_SECONDS && !STATE_ASK_AGAIN_AT)) || return
  for holder in "${!STATE_HELD_TASKS[@]}"; do
    items=${STATE_HELD_TASKS[$holder]//[^ ]/}
    ((${#items} < CTX_PLAN[slots] || idle_for >= LONGEST_IDLE_SECONDS)) || return
  done
  recover_lost_workers
  ((${#STATE_FREE_TASKS[@]} == 0 && !STATE_ASK_AGAIN_AT)) || return
  # Otherwise the spare would start in its place, and find nothing to do.
  if [[ -z ${CTX_PLAN[allocation]} ]] && ! store_is_queue_empty; then
    slurm_update _ "${CTX_PLAN[id]}/$CTX_SUBMISSION/${CTX_SLURM_ID%_*}" "ArrayTaskThrottle=${#STATE_HELD_TASKS[@]}"
  fi
  return 0
}

check_on_workers_if_due() {
  if [[ -n $STATE_ASK_AGAIN_AT ]] && ((SECONDS >= STATE_ASK_AGAIN_AT)); then
    recover_lost_workers
  fi
}

# Hands back the tasks of workers that were killed, and queues those workers again.
recover_lost_workers() {
  local holders holder rows='' is_listed='' fate is_unsure='' lost=()
  STATE_ASK_AGAIN_AT=
  store_read_queue || abort_pool "the sweep's queue cannot be read or made from $HOSTNAME."
  # They are read before Slurm is asked, so none of them has begun since.
  holders=("${!STATE_HELD_TASKS[@]}")
  for holder in "${holders[@]}"; do
    [[ $holder != "$CTX_WORKER.$CTX_ATTEMPT" ]] || continue
    if has_later_attempt "$holder"; then
      lost+=("$holder")
      continue
    fi
    # In an allocation, each worker's supervisor outlives its step.
    [[ -z ${CTX_PLAN[allocation]} ]] || continue
    if [[ -z $is_listed ]] && ! slurm_list_jobs rows; then
      is_unsure=1
      break
    fi
    is_listed=1
    find_worker_fate fate "${holder%.*}" "$rows"
    case $fate in
      ended) lost+=("$holder") ;;
      ending) is_unsure=1 ;;
    esac
  done
  if [[ -n $is_unsure ]]; then
    STATE_ASK_PAUSE=$((STATE_ASK_PAUSE < 15 ? STATE_ASK_PAUSE * 2 + 1 : 30))
    STATE_ASK_AGAIN_AT=$((SECONDS + STATE_ASK_PAUSE))
  fi
  ((${#lost[@]} == 0)) || replace_workers "$rows" "${lost[@]}"
}

# has_later_attempt HOLDER
has_later_attempt() {
  local worker_dir=$CTX_RUN_DIR/workers/$CTX_SUBMISSION.${1%.*}
  relist "$worker_dir"
  [[ -d $worker_dir/attempt.$((${1#*.} + 1)) ]]
}

# find_worker_fate &FATE WORKER ROWS: `running`, `ending` or `ended`.
find_worker_fate() {
  local row='' pattern=$'\n'"${CTX_SLURM_ID%_*}_$2 +([A-Z_]+) "
  [[ ! $'\n'$3 =~ $pattern ]] || row=${BASH_REMATCH[1]}
  case $row in
    '' | PENDING | REQUEUE* | SPECIAL_EXIT) set_result "$1" ended ;;
    COMPLETING | STAGE_OUT) set_result "$1" ending ;;
    *) set_result "$1" running ;;
  esac
}

# replace_workers ROWS HOLDER...
replace_workers() {
  local rows=$1 holder worker_id messages failure own_fate
  # Where Slurm has no cgroups, a killed worker's processes take a moment to end.
  sleep 2
  find_worker_fate own_fate "$CTX_WORKER" "$rows"
  for holder in "${@:2}"; do
    worker_id=${CTX_SLURM_ID%_*}_${holder%.*}
    read_slurm_messages messages "$CTX_RUN_DIR/slurm.$CTX_SUBMISSION.0.$worker_id.out"
    classify_failure failure lost 1 '' "$messages"
    [[ $failure != failed ]] || failure=killed
    hand_back_tasks "$holder" "$failure" || abort_pool "the run's folder cannot be written from $HOSTNAME."
    # It becomes the spare, unless someone is cancelling the whole array.
    if [[ $own_fate == running && $'\n'$rows != *$'\n'"$worker_id "* ]] && ! has_later_attempt "$holder"; then
      ! is_worth_replacing "$holder" || slurm_requeue _ "${CTX_PLAN[id]}/$CTX_SUBMISSION/$worker_id"
    fi
  done
  look_at_queue_soon
}
