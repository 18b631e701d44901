# Commands inside a running job. Each is a Slurm step of its own that overlaps the others.
# The step starts while the user's edits are still on their way. It then waits for its exec request: plan lines with
# the command and today's code. job/exec.sh carries that out on the node.

stream_exec() {
  local run=$1 slurm_id=$2 het_group=$3 host=$4 role=$5 node_rank=$6 submission=$7 attempt=$8 task=$9
  local request_file='' feeder=feed_input words=("${@:10}")
  if [[ -n $run ]]; then
    prepare_step request_file "$run" "$slurm_id"
    keep_in_use "$run"
    feeder=feed_step
    words=("$role" "$node_rank" "$submission" "$attempt" "$task")
  fi
  pipe_with_input "$feeder" "$request_file" \
    run_step "$request_file" "$slurm_id" "$het_group" "$host" --unbuffered "${words[@]}"
  if [[ -e $CTX_CALL_FILE.lost ]] && ! can_steps_share_gpus; then
    fail ended "Slurm did not run the command on $host to its end. If another command or run has the GPUs there, \
wait for it to end: sharing them needs Slurm 22.05 or later."
  elif [[ -e $CTX_CALL_FILE.lost ]]; then
    fail ended "Slurm did not run the command on $host to its end."
  fi
}

# Before Slurm 22.05, --overlap shares only CPUs.
can_steps_share_gpus() {
  [[ $STATE_SLURM_VERSION != *' '@(1?|20|21).* ]]
}

op_exec_request() {
  local run=$1 submission=$2 calls=$3 lines=$4 packs=$5 missing call open_submissions
  shift 5
  while (($# > 0)); do
    local file=$1 size=$2
    shift 2
    adopt_pack "$file" "$size"
  done
  store_open_submissions open_submissions "$CTX_STORE/runs/$run"
  if is_over "$run" || [[ " ${open_submissions[*]} " != *" $submission "* ]]; then
    reply_outcome over
    return
  fi
  store_create
  store_link_packs missing "$CTX_STORE/runs/$run/packs" "$packs"
  if ((${#missing[@]} > 0)); then
    reply_outcome missing "${missing[@]}"
    return
  fi
  for call in $calls; do
    is_call_listening "$call" || continue
    printf %s "$lines" >"$CTX_SESSION_DIR/$call.request" || exit
    tell_call "$call" '' || exit
  done
  reply_outcome written
}

# is_over RUN
is_over() {
  ! store_is_live "$1" || [[ -e $CTX_STORE/runs/$1/closing ]]
}

# prepare_step &REQUEST_FILE RUN SLURM_ID: gives the run this version of the program, which the step runs.
prepare_step() {
  local run_dir=$CTX_STORE/runs/$2
  if is_over "$2"; then
    fail ended "$2 is over."
  fi
  require_own_job "$2" "$3"
  store_create
  store_link_packs _ "$run_dir/packs" ''
  set_result "$1" "$run_dir/order.$CTX_SESSION.$CTX_CALL"
  on_exit forget_request "${!1}"
}

# require_own_job RUN SLURM_ID: a step must not start in another job that has got the run's id.
require_own_job() {
  local job outcome
  store_job_of job "$1" "$2"
  slurm_check_job outcome "$job"
  case $outcome in
    gone) fail ended "$1 is over." ;;
    unknown) fail slurm_unavailable "Slurm does not say whether $1 still runs." 'Try again when squeue answers.' ;;
  esac
}

# forget_request REQUEST_FILE: in the background, so that the answer does not wait for it.
forget_request() {
  trap '' TERM
  store_delete_files "$1" "$1.exit" "$CTX_CALL_FILE".{request,pid} >/dev/null 2>&1 {STATE_WIRE_FD}>&- &
}

# await_request REQUEST_FILE: copies it to the shared file system, where the node can read it.
await_request() {
  read -r -u "$CTX_TOLD_FD" _ && printf '%s\n' "$(<"$CTX_CALL_FILE.request")" >"$1"
}

# feed_step REQUEST_FILE: a first line on the step's stdin tells it that the request is there.
feed_step() {
  await_request "$1" && echo && feed_input
}

# run_step REQUEST_FILE SLURM_ID HET_GROUP HOST --unbuffered|--pty WORD...
# With a request, the words are the arguments of main_exec. Without one, they are the command itself.
run_step() {
  local request_file=$1 words=("${@:6}") gpu_options status
  if [[ -n $request_file ]]; then
    find_step_gpu_options gpu_options "${request_file%/*}/plan.${words[2]}"
    words=("${gpu_options[@]}" /bin/bash -p "${request_file%/*}/packs/$CTX_PROGRAM_ID.sh" exec "$request_file" "${words[@]}")
  fi
  (echo "$BASHPID" >"$CTX_CALL_FILE.pid" && become_step "$2" "$3" "$4" "$5" "${words[@]}")
  status=$?
  # The step succeeds and leaves the command's exit code in a file, or srun would add remarks to the user's stderr.
  if [[ -n $request_file ]] && ! read -r status 2>/dev/null <"$request_file.exit"; then
    : >"$CTX_CALL_FILE.lost"
  fi
  return "$status"
}

# find_step_gpu_options &OPTIONS PLAN_FILE: a step inherits the way in which its job asked for GPUs. A total for several
# nodes cannot be met on one, and a number for each task would give the step only one task's GPUs.
find_step_gpu_options() {
  local line count=0 is_needed=''
  while IFS= read -r line; do
    case $line in
      'sbatch --gpus='* | 'sbatch --gpus-per-task='*) is_needed=1 ;;
      'gpus_per_node '*) count=${line#* } ;;
    esac
  done <"$2"
  set_array "$1"
  if [[ -n $is_needed && $count != 0 ]]; then
    set_array "$1" "--gpus-per-node=$count"
  fi
}

# become_step SLURM_ID HET_GROUP HOST SRUN_WORD...: replaces this process by a step that sees all that the job has on
# that node.
become_step() {
  local slurm_id=$1 het_group=$2 host=$3 patience=''
  # The step would wait in silence for as long as another has the GPUs.
  can_steps_share_gpus || patience=--immediate=10
  # srun takes only an array task's own id.
  if [[ $slurm_id == *_* ]]; then
    slurm_id=$(slurm 20 squeue -h -j "$slurm_id" -o %A)
  fi
  trace "job $slurm_id on $host"
  # With no memory stated, a step may use all of the job's. Some sites refuse --mem.
  drop_user_variables "@($SRUN_MODE_VARIABLES|SLURM_MEM_PER_*|HOSTNAME)"
  enter_slurm_environment srun
  exec_for_user srun --quiet --overlap "--jobid=$slurm_id" ${het_group:+"--het-group=$het_group"} \
    "--nodelist=$host" --nodes=1 --ntasks=1 --mpi=none --export=ALL --disable-status \
    ${patience:+"$patience"} --job-name=sortie-exec "--chdir=$HOME" "${@:4}"
}

# keep_in_use RUN: holds off an allocation's idle release for as long as this process lives.
keep_in_use() {
  local holder=$BASHPID count=0
  (
    while is_alive "$holder" && echo "$holder.$((++count))" >"$CTX_STORE/runs/$1/in-use"; do
      sleep 1
    done
  ) </dev/null >/dev/null 2>&1 {STATE_WIRE_FD}>&- &
}

op_keep_in_use() {
  local run=$1
  keep_in_use "$run"
  wait
}

stream_login() {
  pipe_through run_on_login "$@"
}

# run_on_login WORD...
run_on_login() {
  echo "$BASHPID" >"$CTX_CALL_FILE.pid" || exit
  cd "$HOME" || exit
  exec_for_user "$BASH" --norc -c 'exec -- "$@"' bash "$@"
}

op_interrupt() {
  local call=$1 host=$2 pids tries=0
  until [[ -s $CTX_SESSION_DIR/$call.pid ]] || ((++tries > 100)); do
    sleep 0.05
  done
  pids=("$(<"$CTX_SESSION_DIR/$call.pid")")
  # srun passes the signal on to the whole step. On the login node, nothing does.
  if [[ $host == login ]]; then
    find_descendants pids "${pids[0]}"
  fi
  kill -INT "${pids[@]}"
}
