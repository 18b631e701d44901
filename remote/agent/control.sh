# Changing runs that exist. The journal is the login side's record of a run, as `events` is the job's.

# commit_cancel (RUN ROUND all|TASK SLURM_IDS)...: one scancel for them all. RUN is empty for a job from elsewhere.
# The intent is on record first, since a job that cancels itself may not live to add more.
commit_cancel() {
  local all=("$@") at ids=() id answer
  clock
  for ((at = 0; at < $#; at += 4)); do
    read -ra list <<<"${all[at + 3]}"
    ids+=("${list[@]}")
    [[ -n ${all[at]} ]] || continue
    run=runs/${all[at]} round=${all[at + 1]}
    record "$run/journal" cancelling "$round" "$now" "${all[at + 2]}" 2>/dev/null
    [[ ${all[at + 2]} == all ]] || continue
    [[ ! -e $run/control ]] || record "$run/control" "$round" stop
    close_round
  done
  if ((${#ids[@]})) && ! answer=$(slurm 20 scancel "${ids[@]}" 2>&1) && grep -qvE 'already complet|Invalid job id' <<<"$answer"; then
    for ((at = 0; at < $#; at += 4)); do
      [[ -z ${all[at]} ]] || record "runs/${all[at]}/journal" uncancelled "${all[at + 1]}" "$now" "${all[at + 2]}"
    done
    fail slurm_unavailable "Slurm did not cancel the job: ${answer:-scancel gave no answer}" 'It may still be queued or running. Try again.'
  fi
  for ((at = 0; at < $#; at += 4)); do
    if [[ -n ${all[at]} ]]; then
      record "runs/${all[at]}/journal" cancelled "${all[at + 1]}" "$now" "${all[at + 2]}"
    elif [[ -e queue ]]; then
      echo "#cancelled ${all[at + 3]}" >>queue
    fi 2>/dev/null
  done
  return 0
}

# Fences the chunks that are not queued yet, and adds those that are to $ids, so that none slips through.
close_round() {
  local chunk count job
  count=$(grep -c '^chunk ' "$run/plan.$round")
  for ((chunk = 0; chunk < count; chunk++)); do
    [[ -e $run/queued.$round.$chunk ]] || create_once "$run/queued.$round.$chunk" 'none 0 None ;' 2>/dev/null
    read -r job _ 2>/dev/null <"$run/queued.$round.$chunk" && [[ $job != none && " ${ids[*]} " != *" $job "* ]] && ids+=("$job")
  done
}

# op_signal NAME ROUND (UNIT SLURM_ID)...: the name is left in the unit's folder, and a harmless signal tells its
# supervisor to look. UNIT is empty for a job from elsewhere, whose script and steps get the signal itself.
op_signal() {
  local name=$1 round=$2 answer
  for ((; $# >= 4; )); do
    if [[ -z $3 ]]; then
      answer=$(slurm 20 scancel --full "--signal=$name" "$4" 2>&1)
    else
      record "runs/$3/control" "$round" signal "$name" || exit
      [[ -z $4 ]] || answer=$(slurm 20 scancel --batch --signal=URG "$4" 2>&1)
    fi || fail slurm_unavailable "Slurm did not send the signal: $answer" 'Check with sortie status that the job is running.'
    shift 2
  done
}

# commit_settle (RUN ROUND top|part|live JOURNAL_LINES SUMMARY)...: keeps what Slurm said, since Slurm forgets.
# Unless the run is still live, it then leaves the live list and its secrets leave the disk.
commit_settle() {
  for ((; $# >= 5; )); do
    run=runs/$1 round=$2
    latest_round "$run"
    if [[ -e live/$1 ]] && ((latest == round)); then
      [[ -z $4 ]] || printf %s "$4" >>"$run/journal" || { shift 5; continue; }
      if [[ $3 != live ]]; then
        [[ -z $5 ]] || { printf '%s\n' "$5" >"$run/summary.new" && mv -f "$run/summary.new" "$run/summary"; }
        record index "$1" ended "$3"
        rm -f "$run/secrets" "$run"/attempt.*/shell "attention/$1" "live/$1"
        # A retry may have begun meanwhile.
        [[ ! -e $run/plan.$((round + 1)) ]] || : >"live/$1"
      fi
    fi
    shift 5
  done
}

# commit_reopen RUN...: takes back a settlement. The run is looked for afterwards, since `rm` may be at work.
commit_reopen() {
  local id
  for id; do
    : 2>/dev/null >>"live/$id"
    [[ -e runs/$id/run.json ]] || rm -f "live/$id"
  done
}

# commit_abandon RUN ROUND JOURNAL_LINE: ends a run that must not start any more.
commit_abandon() {
  local ids=()
  run=runs/$1 round=$2
  [[ ! -e $run/control ]] || record "$run/control" "$round" stop
  close_round
  ((${#ids[@]} == 0)) || slurm 20 scancel "${ids[@]}" || exit
  printf %s "$3" >>"$run/journal"
}

# commit_feed RUN: mends a sweep whose tasks could not queue the rest, or a run that its submitter left unqueued.
commit_feed() {
  local before=(runs/"$1"/queued.*) after in_doubt=${2-}
  clock
  feed_run "$store/runs/$1"
  after=(runs/"$1"/queued.*)
  ((${#after[@]} > ${#before[@]})) || return 0
  ((${#before[@]} == 0)) || record "runs/$1/journal" mended "$now"
  echo fed
}

# commit_drop_duplicate RUN SLURM_ID: frees the place in the queue of a job that Slurm took twice.
commit_drop_duplicate() {
  grep -qs "^$2 " /dev/null runs/"$1"/queued.* || slurm 20 scancel "$2"
}
