# Preemption with a GraceTime. Slurm first sends TERM to the job's steps, but not to its batch step, and does not say why.

# From this release on, Slurm remembers that it has sent that signal.
FIRST_RELEASE_TO_REMEMBER=2405

# Slurm's description of the job, if the attempt has ended in the grace time.
declare -g STATE_PREEMPTED_JOB

# Only the controller knows. It is asked only if that signal may be what has ended the program.
is_being_preempted() {
  local description job=$CTX_SLURM_ID pattern=' PreemptTime=[0-9]'
  [[ $STATE_CAUSE != @(cancelled|start_timeout|idle) ]] || return
  [[ $STATE_CAUSE == @(interrupted|lost|signalled) || -n $STATE_WAS_SIGNALLED$STATE_HAS_USER_STEPS ]] || return
  [[ -z ${CTX_PLAN[allocation]} ]] || job=$SLURM_JOB_ID
  slurm_show_job description 10 "$job"
  [[ $description =~ $pattern ]] || return
  STATE_PREEMPTED_JOB=$description
}

# Whether Slurm requeues this job by itself when it exits. Then the job must not ask for that: Slurm would still
# remember the signal at the end of the next attempt, and run the job once more.
is_requeued_on_exit() {
  local config mode pattern='SLURM_VERSION += ([0-9]+)\.([0-9]+)'
  [[ $STATE_PREEMPTED_JOB == *' Requeue=1 '* ]] || return
  config=$(slurm 10 scontrol show config)
  [[ $config =~ $pattern ]] || return
  ((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]} >= FIRST_RELEASE_TO_REMEMBER)) || return
  find_preempt_mode mode "$STATE_PREEMPTED_JOB" "$config"
  [[ $mode == REQUEUE ]]
}

# find_preempt_mode &MODE JOB_DESCRIPTION SLURM_CONFIG: REQUEUE, CANCEL or empty. A QOS or a partition may have its own.
find_preempt_mode() {
  local description=$2 config=$3 own=''
  local qos_pattern=' QOS=([^ ]+)' partition_pattern=' Partition=([^ ]+)' mode_pattern='PreemptMode *= *[A-Z,]*(REQUEUE|CANCEL)'
  if [[ $config == *preempt/qos* && $description =~ $qos_pattern ]]; then
    own=$(slurm 10 scontrol show assoc_mgr flags=qos "qos=${BASH_REMATCH[1]}")
  elif [[ $description =~ $partition_pattern ]]; then
    own=$(slurm 10 scontrol show partition "${BASH_REMATCH[1]}")
  fi
  set_result "$1" ''
  if [[ $own =~ $mode_pattern || $config =~ $mode_pattern ]]; then
    set_result "$1" "${BASH_REMATCH[1]}"
  fi
}
