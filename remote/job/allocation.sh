# An allocation starts the runs that are queued inside it.

# Each waiting step is an srun that asks the controller again and again, so only a few wait at a time.
WAITING_STEPS=8

open_allocation() {
  allocation_is_open=1 tick=0.2 inside=0 unplaced=0
  declare -gA taken=()
  start_idle_clock
}

tend_allocation() {
  local entry name
  for entry in "$run"/inbox/*; do
    name=${entry##*/}
    ((unplaced < WAITING_STEPS)) || break
    [[ -z ${taken[$name]} ]] || continue
    taken[$name]=1 name=${name#*.}
    ((++inside, ++unplaced))
    rm -f "$entry"
    (
      trap : TERM
      restore_user_locale
      bash "$store/runs/${name#*.}/packs/$(sed -n 's/^program //p' "$store/runs/${name#*.}/plan.${name%%.*}").sh" step \
        "$store/runs/${name#*.}" "${name%%.*}" "$inbox" "${plan[gpus_per_node]}" </dev/null >/dev/null 2>&1
      post "$inbox" left
    ) &
  done
  [[ ${plan[idle]} == never ]] || release_if_idle
}

allocation_message() {
  case ${message[0]} in
    placed) ((unplaced--)) ;;
    left) ((--inside > 0)) || unplaced=0 ;;
  esac
}

close_allocation() {
  : >"$run/closing"
  drain_until nothing_is_inside 20
}

nothing_is_inside() {
  ((${inside:-0} == 0))
}

# main_step RUN ROUND ALLOCATION_INBOX GPUS_PER_NODE: supervises a run inside an allocation.
main_step() {
  allocation_inbox=$3
  open_run "$1" "$2" || { post "$3" placed; exit 1; }
  slurm_output=$run/slurm.$round.0.step.out job=step step_tries=0
  size_step "${4:-0}"
  while ((++step_tries)); do
    : >"$slurm_output"
    nodes=
    supervise
    [[ $next == requeue ]] || break
    exec {allocation_inbox}>/dev/null
  done
}

# What the run does not state, it gets in proportion to its GPUs, or else to its CPUs.
size_step() {
  local cpus=${SLURM_CPUS_ON_NODE:-1} ranks=${plan[0.per_node]} gpus=${plan[gpus_per_node]} memory
  memory=$(memory_on_node)
  step_cpus=${plan[step_cpus]:-$(($1 > 0 && gpus > 0 ? cpus * gpus / $1 / ranks : 1))}
  ((step_cpus > 0)) || step_cpus=1
  held_cpus=$((step_cpus * ${plan[0.count]}))
  held_memory=${plan[step_memory]:-$(($1 > 0 && gpus > 0 ? memory * gpus / $1 : memory * step_cpus * ranks / cpus))}
}

name_step() {
  local rank host
  job=$SLURM_JOB_ID.${step:-0} nodes=,
  for ((rank = 0; rank < greeted; rank++)); do
    host=${rank_host[0.$rank]-}
    [[ $nodes == *",$host,"* ]] || nodes+=$host,
  done
  nodes=${nodes#,} nodes=${nodes%,}
}
