# Acting on a Slurm job that exists. No other file cancels, signals, requeues or releases one.
# identity.sh says what a JOB is. Each function here first checks that the id is still that job's, and does nothing
# unless Slurm says so.

# slurm_cancel &COMPLAINT JOB...: a job that has ended or gone counts as cancelled.
slurm_cancel() {
  act_on_jobs "$1" 20 'already complet|Invalid job id' scancel -- "${@:2}"
}

# slurm_cancel_pending JOB: of an array, the jobs that have not started.
slurm_cancel_pending() {
  act_on_jobs _ 20 . scancel --state=PENDING -- "$1"
}

# slurm_take_back JOB...: cancels jobs that were only just queued. They could not claim their chunks anyway, so a slow
# controller is given less time.
slurm_take_back() {
  act_on_jobs _ 10 . scancel -- "$@"
}

# slurm_signal_job &COMPLAINT SIGNAL JOB: its batch script and all its steps.
slurm_signal_job() {
  act_on_job "$1" 20 "$3" scancel --full "--signal=$2"
}

# slurm_wake_supervisor &COMPLAINT JOB: URG harms no process, and tells the supervisor to read its control file.
slurm_wake_supervisor() {
  act_on_job "$1" 20 "$2" scancel --batch --signal=URG
}

# slurm_requeue &COMPLAINT JOB
slurm_requeue() {
  act_on_job "$1" 10 "$2" scontrol requeue
}

# slurm_update &COMPLAINT JOB SETTING...
slurm_update() {
  act_on_job "$1" 10 "$2" scontrol update "${@:3}" JobId=
}

# slurm_release &COMPLAINT JOB...: a hold that is an administrator's stays, and is no failure.
slurm_release() {
  act_on_jobs "$1" 10 'already (finished|complet)|Invalid job id|permission denied' scontrol release -- "${@:2}"
}

# act_on_jobs &COMPLAINT SECONDS HARMLESS_PATTERN COMMAND... -- JOB...: succeeds if each line of complaint is harmless.
act_on_jobs() {
  local at=4 slurm_ids answer
  while [[ ${!at} != -- ]]; do
    ((++at))
  done
  slurm_own_jobs slurm_ids "$1" "${@:at+1}" || return
  ((${#slurm_ids[@]} > 0)) || return 0
  trace "${*:4:at-4} ${slurm_ids[*]}"
  if answer=$(slurm "$2" "${@:4:at-4}" "${slurm_ids[@]}" 2>&1); then
    return 0
  fi
  set_result "$1" "${answer:-$4 gave no answer}"
  ! grep -qvE "$3" <<<"$answer"
}

# act_on_job &COMPLAINT SECONDS JOB COMMAND...: fails if the job has gone. The id follows a last word that ends in =.
act_on_job() {
  local words=("${@:4}") slurm_ids answer
  slurm_own_jobs slurm_ids "$1" "$3" || return
  if ((${#slurm_ids[@]} == 0)); then
    set_result "$1" 'Slurm no longer has the job.'
    return 1
  fi
  if [[ ${words[*]} == *= ]]; then
    words[${#words[@]} - 1]+=${slurm_ids[0]}
  else
    words+=("${slurm_ids[0]}")
  fi
  trace "${words[@]/#MailUser=*/MailUser}"
  if ! answer=$(slurm "$2" "${words[@]}" 2>&1); then
    set_result "$1" "${answer:-$4 gave no answer}"
    return 1
  fi
}
