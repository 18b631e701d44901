# Slurm's commands run with the user's environment, as at their prompt, less what would change their form or their scope.

# Filters, formats and modes. What a site sets on purpose, such as SBATCH_ACCOUNT, stays.
SLURM_MODE_VARIABLES='@(@(SQUEUE|SINFO|SCANCEL|SACCT|SCONTROL)_*|SLURM_@(CLUSTERS|EXIT_ERROR)|SBATCH_@(CLUSTERS|WAIT|ARRAY_INX))'
# These would change how an srun of sortie's passes input, output and variables.
SRUN_MODE_VARIABLES='SLURM_@(LABELIO|STDINMODE|STDOUTMODE|STDERRMODE|EXPORT_ENV|CLUSTERS)'

# enter_slurm_environment COMMAND: for a process that is about to become that command.
enter_slurm_environment() {
  local own_path=$PATH
  drop_user_variables "$SLURM_MODE_VARIABLES"
  export_user_variables
  hash "$1" 2>/dev/null || append_to_path "$own_path"
  [[ -z $CTX_SLURM_CLUSTER ]] || export SLURM_CLUSTERS=$CTX_SLURM_CLUSTER
}

# For a process that is about to become sbatch. The job inherits all that is left.
enter_sbatch_environment() {
  local name own_path=$PATH
  # A job that is submitted from inside another must not inherit its shape.
  if [[ -n ${STATE_USER_VARIABLES[SLURM_JOB_ID]} ]]; then
    drop_user_variables '@(SLURM_!(CONF*)|SLURMD_*|SRUN_*|@(CUDA|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|TMPDIR)'
  fi
  drop_user_variables '@(SBATCH_@(WAIT|ARRAY_INX|OUTPUT|ERROR|CLUSTERS)|SLURM_@(CLUSTERS|EXIT_ERROR))'
  for name in ${CTX_PLAN[sbatch_unset]}; do
    drop_user_variables "$name"
  done
  export_user_variables
  hash sbatch 2>/dev/null || append_to_path "$own_path"
}
