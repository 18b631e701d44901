# The variables that sortie gives to the user's program. docs/job-file.md lists them.

# add_job_variables WHO: those that are there already, such as a rank's, override these.
# WHO marks the program's processes, so that they can be found later: ROLE.RANK, `setup` or `exec`.
add_job_variables() {
  local who=$1 nodes='' hosts environment_dir start_dir defaults from_plan secrets=() secret parameters=()
  find_variable nodes SORTIE_NODES
  IFS=, read -ra hosts <<<"$nodes"
  find_environment_dir environment_dir
  find_start_dir start_dir
  defaults=(
    PYTHONUNBUFFERED=1
    "SLURM_SUBMIT_DIR=$start_dir"
    "SORTIE_RUN_ID=${CTX_PLAN[id]}"
    "SORTIE_RUN_CLUSTER=${CTX_PLAN[cluster]}"
    "SORTIE_RUN_FOLDER=$CTX_RUN_DIR"
    "SORTIE_PROJECT=$CTX_WORK_DIR"
    "SORTIE_GIT_COMMIT=${CTX_PLAN[git_commit]}"
    "SORTIE_ATTEMPT=$CTX_ATTEMPT"
    SORTIE_RANK=0
    SORTIE_NODE_RANK=0
    "SORTIE_NODES=$nodes"
    "SORTIE_NUM_NODES=${#hosts[@]}"
    "SORTIE_GPUS_PER_NODE=${CTX_PLAN[gpus_per_node]}"
    "SORTIE_ENV=$environment_dir"
    "SORTIE_SCRATCH=$CTX_SCRATCH_DIR"
    "SORTIE_RESULT=$CTX_UNIT_DIR/result.json"
  )
  # In Slurm 22.05 and 23.02, srun does not take --cpus-per-task from the job.
  [[ -z ${SLURM_CPUS_PER_TASK-} ]] || defaults+=("SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK")

  plan_list from_plan env
  defaults+=("${from_plan[@]}")
  if [[ -n ${CTX_PLAN[has_secrets]} || -e $CTX_RUN_DIR/secrets ]]; then
    mapfile -t secrets <"$CTX_RUN_DIR/secrets" || exit
  fi
  for secret in "${secrets[@]}"; do
    printf -v secret %b "$secret"
    defaults+=("$secret")
  done
  # A setup serves all tasks.
  if [[ -n $CTX_TASK && $who != setup ]]; then
    read_task_parameters parameters || exit
    defaults+=("SORTIE_TASK=$CTX_TASK" "${parameters[@]}")
  fi

  add_default_variables "${defaults[@]}"
  add_variables "SORTIE_OWNER=$CTX_UNIT_NAME/$who"
}

# find_environment_dir &FOLDER: where the setup installs things.
find_environment_dir() {
  if [[ -n $CTX_BUILD_DIR ]]; then
    set_result "$1" "$CTX_BUILD_DIR"
  elif [[ -e $CTX_ATTEMPT_DIR/env ]]; then
    set_result "$1" "$(<"$CTX_ATTEMPT_DIR/env")"
  else
    set_result "$1" "$CTX_RUN_DIR/env"
  fi
}

# find_start_dir &FOLDER
find_start_dir() {
  set_result "$1" "$CTX_WORK_DIR${CTX_PLAN[start]:+/${CTX_PLAN[start]}}"
}

# This task's line of `params`. A large sweep's file is searched only once.
declare -g STATE_TASK_LINE=''

# load_task_line: fails if the task has no line in the file.
load_task_line() {
  local params_file lines=()
  [[ -z $STATE_TASK_LINE ]] || return 0
  store_params_file params_file "$CTX_RUN_DIR" "$CTX_SUBMISSION"
  # Usually a task's number is that of its line. Skipping so few is quicker than starting a process.
  if ((CTX_TASK < 2000)) && [[ -r $params_file ]]; then
    mapfile -t -s "$CTX_TASK" -n 1 lines <"$params_file"
  fi
  STATE_TASK_LINE=${lines[0]}
  [[ $STATE_TASK_LINE == "$CTX_TASK"$'\t'* ]] || STATE_TASK_LINE=$(exec grep -aE -m 1 "^$CTX_TASK("$'\t'"|\$)" "$params_file")
}

# read_task_parameters &ITEMS: the task's variables, as NAME=VALUE.
read_task_parameters() {
  local variables
  load_task_line || return
  prepare_task_values "$STATE_TASK_LINE"
  find_task_values variables _ "$STATE_TASK_LINE"
  set_array "$1" "${variables[@]}"
}

# fill_in_parameters &WORDS WORD...: puts the task's values in place of {name} and {args}.
fill_in_parameters() {
  local filled
  load_task_line || exit
  prepare_task_values "$STATE_TASK_LINE" "${@:2}"
  find_task_values _ filled "$STATE_TASK_LINE"
  set_array "$1" "${filled[@]}"
}
