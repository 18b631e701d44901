# Calling Slurm's commands.

# slurm SECONDS COMMAND...: with a time limit, times as numbers, and lists uncut.
slurm() {
  local status
  (
    hash timeout || exit
    set -- "${BASH_CMDS[timeout]}" -k 2 "$@"
    enter_slurm_environment "$5"
    export SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 LC_ALL=C
    exec_for_user "$@"
  ) </dev/null
  status=$?
  # Not the arguments: sbatch's come from the user.
  trace "$2 for ${FUNCNAME[1]}: status $status"
  return "$status"
}

# slurm_show_job &ANSWER SECONDS SLURM_ID: the job on one line. On failure, the answer is scontrol's complaint.
slurm_show_job() {
  local shown status
  shown=$(slurm "$2" scontrol -o show job "$3" 2>&1)
  status=$?
  set_result "$1" "$shown"
  return "$status"
}

# slurm_has_granted_step SLURM_ID PID...: the job has a running step for one of these processes of this host.
slurm_has_granted_step() {
  local pids=${*:2}
  slurm 10 scontrol -o show step "$1" 2>/dev/null |
    grep -qE " State=RUNNING .* SrunHost:Pid=${HOSTNAME%%.*}(\.[^ :]*)?:(${pids// /|})( |\$)"
}

# slurm_has_forgotten ANSWER: the controller says that it knows no such job.
slurm_has_forgotten() {
  [[ $1 == *'Invalid job id'* ]]
}

# slurm_list_jobs &ROWS: a line for each of the user's unfinished jobs, `ID STATE REASON WORKDIR/OUTPUT SCRIPT`.
# On failure, the result is squeue's complaint.
slurm_list_jobs() {
  local listed status
  listed=$(slurm 10 squeue --me -h -a -O 'JobArrayID:0 ,State:0 ,Reason:0 ,WorkDir:0/,StdOut:0 ,Command:0' 2>&1)
  status=$?
  set_result "$1" "$listed"
  return "$status"
}
