# What Slurm writes to a job's output when it ends the job. src/protocol/slurm-text.ts has the patterns.

# read_slurm_messages &LINES FILE
read_slurm_messages() {
  set_result "$1" ''
  if [[ -s $2 ]]; then
    set_result "$1" "$(grep -aE "$SLURM_MESSAGE_PATTERN" "$2")"
  fi
}

# await_slurm_message FILE: Slurm may signal a job before it has written why. This waits for a second at most.
await_slurm_message() {
  local tries=0
  until grep -qaE "$SLURM_MESSAGE_PATTERN" "$1" || ((++tries > 10)); do
    sleep 0.1
  done
}

# print_memory_kills LOG: under the user's own srun, Slurm's messages go to the user's log.
print_memory_kills() {
  # There may be no log.
  tail -c 4096 "$1" 2>/dev/null |
    grep -aE '^(\[[^]]*\] )?(slurmstepd[^:]*: |srun: )?error: ' |
    grep -aE "$OUT_OF_MEMORY_PATTERN"
}

# says_job_ended MESSAGES: the whole job, and not just a step of it.
says_job_ended() {
  [[ $1 == *'*** JOB '* ]]
}

# A program can catch Slurm's TERM and exit before sortie's own processes get theirs.
is_job_ending() {
  local text=''
  [[ -s $CTX_SLURM_OUTPUT ]] || return
  read -r -d '' text <"$CTX_SLURM_OUTPUT"
  says_job_ended "$text"
}

# says_plain_cancel MESSAGES: someone cancelled the job, so Slurm gives no reason.
says_plain_cancel() {
  says_job_ended "$1" && [[ $1 != *'DUE TO'* ]]
}

# says_reason MESSAGES timeout|preempted|node_failed|requeued
says_reason() {
  [[ $1 == *"${END_REASONS[$2]}"* ]]
}

# find_stated_reason &REASON MESSAGES: `timeout`, `preempted` or `node_failed`. Fails if they name none of these.
find_stated_reason() {
  local stated
  for stated in timeout preempted node_failed; do
    says_reason "$2" "$stated" || continue
    set_result "$1" "$stated"
    return 0
  done
  return 1
}

# says_out_of_memory MESSAGES
says_out_of_memory() {
  [[ $1 =~ $OUT_OF_MEMORY_PATTERN ]]
}

# says_memory_limit MESSAGES: Slurm has found by its own sampling that the job uses too much, and ends it.
says_memory_limit() {
  [[ $1 =~ $MEMORY_LIMIT_PATTERN ]]
}
