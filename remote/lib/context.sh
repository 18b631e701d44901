# What a process knows about itself. It is set by the functions here when the process, or one of its attempts, begins.
# The prefix keeps these names apart from the user's variables: sites export names such as STORE and WORK.

# Every process
CTX_PROGRAM=${BASH_SOURCE[0]}
declare -g CTX_STORE

# The agent
declare -g CTX_PROGRAM_ID
declare -g CTX_SESSION
declare -g CTX_PRIVATE_DIR # The user's own folder on this login node.
declare -g CTX_SESSION_DIR # This session's folder in it.
# Empty unless it is another cluster than the login node's own.
declare -g CTX_SLURM_CLUSTER

# An operation of the agent
declare -g CTX_CALL      # The number that the client gave to this call.
declare -g CTX_CALL_FILE # The start of the names of its temporary files.
declare -g CTX_TOLD_FD   # For a stream: the lines that the client tells it.
declare -g CTX_CREDIT_FD # For a stream: one byte for each frame that the client has room for.

# A process of a job
declare -g CTX_RUN_DIR
declare -g CTX_SUBMISSION
declare -g CTX_TASK        # Empty unless the run is a sweep.
declare -g CTX_WORKER      # Empty unless the sweep is packed.
declare -g CTX_SLOT        # For a packed task.
declare -g CTX_UNIT_DIR    # The run's folder, the task's or the worker's.
declare -g CTX_UNIT_NAME   # RUN, RUN.TASK or RUN.SUBMISSION.WORKER.
declare -g CTX_WORK_DIR    # The project's working copy.
declare -g CTX_COPY_DIR    # Holds that copy and its lists: the unit's folder, or the run's if all tasks share one.
declare -g CTX_SCRATCH_DIR # On this node's own disk.
declare -g CTX_ATTEMPT
declare -g CTX_ATTEMPT_DIR
declare -g CTX_BUILD_DIR # While a shared setup runs: the environment that it fills.

# The supervisor of a job
declare -g CTX_SLURM_ID     # 12, 12_3, or a step such as 12.4.
declare -g CTX_SLURM_OUTPUT # The file with Slurm's own messages.

# A rank
declare -g CTX_ROLE CTX_RANK CTX_LOCAL_RANK CTX_NODE_RANK

# enter_session NAME
enter_session() {
  local program_file=${CTX_PROGRAM##*/}
  CTX_PROGRAM_ID=${program_file%.sh}
  CTX_SESSION=$1
  CTX_PRIVATE_DIR=${CTX_PROGRAM%/*}
  CTX_SESSION_DIR=$CTX_PRIVATE_DIR/$1
}

# enter_store PATH
enter_store() {
  CTX_STORE=$1
}

# enter_slurm_cluster NAME
enter_slurm_cluster() {
  CTX_SLURM_CLUSTER=$1
}

# enter_call CALL [TOLD_FD CREDIT_FD]
enter_call() {
  CTX_CALL=$1
  CTX_CALL_FILE=$CTX_SESSION_DIR/$1
  CTX_TOLD_FD=${2-}
  CTX_CREDIT_FD=${3-}
}

# enter_run RUN_DIR SUBMISSION [STORE]: also loads the plan.
enter_run() {
  local agent_path
  CTX_RUN_DIR=$1
  CTX_SUBMISSION=$2
  CTX_STORE=${3:-${1%/runs/*}}
  load_plan "$CTX_RUN_DIR/plan.$CTX_SUBMISSION" || return
  if [[ -n ${CTX_PLAN[debug]} ]]; then
    start_trace "$CTX_RUN_DIR/debug.$HOSTNAME.log"
  fi
  # Where the agent found its tools.
  if [[ -s $CTX_RUN_DIR/path ]]; then
    IFS= read -r agent_path <"$CTX_RUN_DIR/path"
    PATH=$agent_path:$PATH
  fi
}

# enter_unit NUMBER: of a task or, in a packed sweep, of a worker. It is empty for the run itself.
enter_unit() {
  local remote_dir
  if [[ -n $1 && -n ${CTX_PLAN[workers]} ]]; then
    CTX_WORKER=$1
    CTX_UNIT_DIR=$CTX_RUN_DIR/workers/$CTX_SUBMISSION.$1
    CTX_UNIT_NAME=${CTX_PLAN[id]}.$CTX_SUBMISSION.$1
  else
    CTX_TASK=$1
    [[ -z $1 || -z ${CTX_PLAN[chunk_keys]} ]] || plan_enter_task "$1"
    CTX_UNIT_DIR=$CTX_RUN_DIR${1:+/tasks/$1}
    CTX_UNIT_NAME=${CTX_PLAN[id]}${1:+.$1}
  fi
  CTX_COPY_DIR=$CTX_UNIT_DIR
  [[ -z ${CTX_PLAN[shared_folder]} ]] || CTX_COPY_DIR=$CTX_RUN_DIR
  CTX_SCRATCH_DIR=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/sortie-$CTX_UNIT_NAME
  if [[ -n ${CTX_PLAN[remote]} ]] && expand_absolute_path remote_dir "${CTX_PLAN[remote]}"; then
    CTX_WORK_DIR=$remote_dir
  else
    CTX_WORK_DIR=$CTX_COPY_DIR/work
  fi
  # Making a task's first attempt's folder too saves a process.
  [[ -d $CTX_UNIT_DIR ]] || mkdir -p "$CTX_UNIT_DIR${CTX_TASK:+/attempt.${CTX_PLAN[first_attempt]}}"
}

# enter_packed_task TASK ATTEMPT SLOT: the unit and the attempt's folder stay the worker's.
enter_packed_task() {
  CTX_TASK=$1
  CTX_ATTEMPT=$2
  CTX_SLOT=$3
  if [[ -z ${CTX_PLAN[shared_folder]}${CTX_PLAN[remote]} ]]; then
    CTX_COPY_DIR=$CTX_RUN_DIR/tasks/$1
    CTX_WORK_DIR=$CTX_COPY_DIR/work
  fi
}

# enter_attempt NUMBER [FOLDER]
enter_attempt() {
  CTX_ATTEMPT=$1
  CTX_ATTEMPT_DIR=${2:-$CTX_UNIT_DIR/attempt.$1}
}

# enter_shared_build FOLDER: the process that builds a shared setup has FOLDER.build for its unit.
enter_shared_build() {
  CTX_BUILD_DIR=$1
  CTX_UNIT_DIR=$1.build
  CTX_COPY_DIR=$1.build
  if [[ -z ${CTX_PLAN[remote]} ]]; then
    CTX_WORK_DIR=$CTX_COPY_DIR/work
  fi
}

# enter_notifier SCRATCH_DIR: after enter_unit. It works in a copy of its own unless the run's folder has one.
enter_notifier() {
  CTX_SCRATCH_DIR=$1
  CTX_ATTEMPT_DIR=$1
  [[ -d $CTX_WORK_DIR ]] || CTX_WORK_DIR=$1/work
}

# enter_slurm_job SLURM_ID OUTPUT_FILE
enter_slurm_job() {
  CTX_SLURM_ID=$1
  CTX_SLURM_OUTPUT=$2
}

# enter_rank ROLE RANK LOCAL_RANK NODE_RANK
enter_rank() {
  CTX_ROLE=$1
  CTX_RANK=$2
  CTX_LOCAL_RANK=$3
  CTX_NODE_RANK=$4
}
