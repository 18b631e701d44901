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

# find_standing_end &EXIT_CODE &CAUSE: how the previous attempt ended, if it was the last and only Slurm thinks otherwise.
# Slurm requeues a job that exits after a grace time has begun, even in a later attempt and with its work done.
# Such a requeue raises the job's BatchFlag, and one that a person asks for does not.
find_standing_end() {
  local description pattern=' BatchFlag=([0-9]+)' batch_flag earlier_flag='' words last_code='' last_cause='' action=run
  slurm_show_job description 10 "$CTX_SLURM_ID"
  [[ $description =~ $pattern ]] || return
  batch_flag=${BASH_REMATCH[1]}
  while read -ra words; do
    case ${words[0]} in
      start) last_cause='' ;;
      restarted) [[ ${words[2]} != $((SLURM_RESTART_COUNT - 1)) ]] || earlier_flag=${words[3]} ;;
      exit) [[ ${words[*]:5:2} != "final $CTX_SUBMISSION" ]] || read -r last_code last_cause <<<"${words[*]:3:2}" ;;
    esac
  done <"$CTX_UNIT_DIR/events"
  ((SLURM_RESTART_COUNT > 1)) || earlier_flag=1
  if [[ -n $earlier_flag && $last_cause != @(|interrupted|lost) ]] && ((batch_flag > earlier_flag)); then
    action=skip
  fi
  record_event restarted restarts="$SLURM_RESTART_COUNT" batch_flag="$batch_flag" action="$action"
  set_result "$1" "$last_code"
  set_result "$2" "$last_cause"
  [[ $action == skip ]]
}
