# Acting on a Slurm job that exists. No other file cancels, signals, requeues or releases one.

# slurm_cancel SLURM_ID...: an id that is given twice is sent once.
slurm_cancel() {
  local slurm_id distinct=()
  local -A seen=()
  for slurm_id; do
    [[ -n ${seen["$slurm_id"]} ]] || distinct+=("$slurm_id")
    seen["$slurm_id"]=1
  done
  trace "${distinct[*]}"
  slurm 20 scancel "${distinct[@]}"
}

# slurm_cancel_unless_ended &COMPLAINT SLURM_ID...: a job that has ended or been forgotten counts as cancelled.
slurm_cancel_unless_ended() {
  local answer
  if answer=$(slurm_cancel "${@:2}" 2>&1); then
    return 0
  fi
  set_result "$1" "$answer"
  ! grep -qvE 'already complet|Invalid job id' <<<"$answer"
}

# slurm_take_back SLURM_ID: cancels a job that was only just queued. It could not claim its chunk anyway, so a slow
# controller is given less time.
slurm_take_back() {
  trace "$1"
  # What a site's wrapper prints must not get into the operation's reply.
  slurm 10 scancel "$1" >&2
}

# slurm_signal_job SIGNAL SLURM_ID: its batch script and all its steps.
slurm_signal_job() {
  trace "$*"
  slurm 20 scancel --full "--signal=$1" "$2"
}

# slurm_wake_supervisor SLURM_ID: URG harms no process, and tells the supervisor to read its control file.
slurm_wake_supervisor() {
  trace "$1"
  slurm 20 scancel --batch --signal=URG "$1"
}

# slurm_requeue SLURM_ID
slurm_requeue() {
  trace "$1"
  slurm 10 scontrol requeue "$1"
}

# slurm_release SLURM_ID...
slurm_release() {
  trace "$*"
  # As in slurm_take_back.
  slurm 10 scontrol release "$@" >&2
}
