# A run with `here` gets the environment of the shell that submitted it. Until the run ends, that lies in its folder.

# What a job has been given on its node.
NODE_VARIABLES='@(SLURM*|SRUN_*|*_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK|TMPDIR|HOSTNAME)'
# What a login starts with.
LOGIN_VARIABLES='@(HOME|USER|LOGNAME|SHELL|LANG|KRB5CCNAME|SLURM_CONF*)'

# choose_sbatch_environment RUN_DIR SUBMISSION: for the loaded plan, in a process that is about to become sbatch.
# That process may belong to another run's job, whose environment is not this run's.
choose_sbatch_environment() {
  if [[ -n ${CTX_PLAN[here]} ]]; then
    load_shell_environment "$1" "$2"
  elif [[ -n $CTX_RUN_DIR ]] && grep -qsa '^here ' "$CTX_RUN_DIR/plan.$CTX_SUBMISSION"; then
    ! return_to_login_environment || return 0
    # These words make it a failure that a later job or a client tries again.
    echo "The login environment is temporarily unavailable on $HOSTNAME." >&2
    return 1
  fi
}

# load_shell_environment RUN_DIR SUBMISSION: in place of the user's variables.
load_shell_environment() {
  local run_dir=$1
  local file=$run_dir/environment.$2
  [[ -s $file ]] || relist "$run_dir"
  if [[ ! -s $file ]]; then
    echo "The environment that --here took from your shell is gone, probably to a purge. sortie retry sends it again." >&2
    return 1
  fi
  load_dump "$file"
  adopt_dumped_umask
}

# For a process that sbatch has not started for this run: a step in an allocation, or a setup on the login node.
adopt_shell_environment() {
  local name item node_items=()
  [[ -n ${CTX_PLAN[here]} ]] || return 0
  for name in "${!STATE_USER_VARIABLES[@]}"; do
    # shellcheck disable=SC2053 # The constant is a pattern.
    [[ $name != $NODE_VARIABLES ]] || node_items+=("$name=${STATE_USER_VARIABLES[$name]}")
  done
  load_shell_environment "$CTX_RUN_DIR" "$CTX_SUBMISSION" || return
  drop_user_variables "$NODE_VARIABLES"
  for item in "${node_items[@]}"; do
    add_user_item "$item"
  done
}

# Runs the login profile afresh, as the agent would have.
return_to_login_environment() {
  local folder agent_path status=0
  folder=$(mktemp -d) || return
  IFS= read -r agent_path <"$CTX_RUN_DIR/path"
  drop_user_variables "!($LOGIN_VARIABLES)"
  set_user_variable PATH "$agent_path"
  if dump_prompt_environment "$folder/login" "$CREDENTIAL_VARIABLES"; then
    load_dump "$folder/login"
    adopt_dumped_umask
  else
    status=1
  fi
  remove_tree "$folder"
  return "$status"
}
