# Claims: things that only one process may get, whichever host it is on.

# store_claim_chunk &OUTCOME RUN_DIR SUBMISSION CHUNK SLURM_ID [PENDING_REASON]
# The file queued.SUBMISSION.CHUNK names the one Slurm job that may run the chunk. Both the submitter, which gives the
# reason, and the job try to create it. So a job that Slurm queued twice finds another's id there, and leaves.
#   claimed     the file names this job
#   taken       it names another job, or the chunk was closed
#   unseen      another host has made it, and this host cannot read it yet
#   unwritable  the disk is full, or the submission was taken back
store_claim_chunk() {
  local run_dir=$2 submission=$3 chunk=$4 slurm_id=$5 pending_reason=${6-}
  local file=$run_dir/queued.$submission.$chunk serial line creation=exists claimant
  latest_listing_serial serial
  line="$slurm_id $serial ${pending_reason:-None} ;"

  if [[ ! -e $file ]]; then
    create_once creation "$file" "$line"
    [[ $creation != exists ]] || relist "$run_dir"
  fi

  if [[ $creation == unwritable ]]; then
    set_result "$1" unwritable
  elif [[ $creation == created && ! -e $run_dir/plan.$submission ]]; then
    # A submission that is taken back loses its plan first, and only then the file that closed the chunk.
    rm -f "$file"
    set_result "$1" unwritable
  elif [[ $creation == created ]]; then
    record_in_index "${run_dir##*/}" "$slurm_id"
    set_result "$1" claimed
  elif ! store_chunk_job claimant "$run_dir" "$submission" "$chunk"; then
    set_result "$1" unseen
  elif [[ $claimant != "$slurm_id" ]]; then
    set_result "$1" taken
  else
    # The job was quicker than its submitter, who still has the reason to add.
    [[ -z $pending_reason ]] || echo "$line" >>"$file"
    set_result "$1" claimed
  fi
  trace "${file#"$CTX_STORE"/} for job $slurm_id: ${!1}"
}

# latest_listing_serial &SERIAL: of the newest listing of the queue, finished or begun. Later ones must show a job that
# is queued now.
latest_listing_serial() {
  local newest=0
  # Either file may be missing.
  {
    read -r newest _ <"$CTX_STORE/queue"
    read -r _ newest <"$CTX_STORE/asking.${newest:-0}"
  } 2>/dev/null
  set_result "$1" "${newest:-0}"
}

# store_close_chunk &OUTCOME RUN_DIR SUBMISSION CHUNK: a job that starts after this finds the chunk taken.
# The outcome is that of create_once.
store_close_chunk() {
  local run_dir=$2
  # The run may have been removed, which the outcome says.
  create_once "$1" "$run_dir/queued.$3.$4" 'none 0 None ;' 2>/dev/null
}

# store_close_submission RUN_DIR SUBMISSION: closes the chunks that have no job yet. So no job slips through between a
# look at the claims and scancel.
store_close_submission() {
  local run_dir=$1 submission=$2 chunk chunk_count
  store_count_chunks chunk_count "$run_dir" "$submission"
  for ((chunk = 0; chunk < chunk_count; chunk++)); do
    if [[ ! -e $run_dir/queued.$submission.$chunk ]]; then
      store_close_chunk _ "$run_dir" "$submission" "$chunk"
    fi
  done
  store_unmark_starved "${run_dir##*/}"
}

# store_claim_key &HOLDER KEY RUN [ENDED_RUN]: the result is the run that has the key afterwards. An ended run that is
# named gives it up. Each generation of a key is a symbolic link, which only one process can make. The last one counts.
store_claim_key() {
  local links=$CTX_STORE/keys/$2 run=$3 ended_run=${4-} generation=0 current
  mkdir -p "$CTX_STORE/keys" || exit
  while true; do
    while [[ -L $links.$((generation + 1)) ]]; do
      ((++generation))
    done
    current=$(readlink "$links.$generation")
    [[ $current != "$run" ]] || break
    if [[ -n $current && $current != "$ended_run" && -d $CTX_STORE/runs/$current ]]; then
      break
    fi
    ((++generation))
    # If another process has made the link first, the next pass reads it.
    ln -sT "$run" "$links.$generation" 2>/dev/null
    [[ -L $links.$generation ]] || fail cluster_error "Cannot write to $CTX_STORE/keys on the cluster."
  done
  trace "key $2 for $run: held by $current"
  set_result "$1" "$current"
}

# After this long, the process that claimed a listing is taken for dead.
LISTING_CLAIM_SECONDS=30

# store_claim_listing &OUTCOME &AGE SERIAL NEXT_SERIAL: the right to replace that listing of the queue.
# The outcome is `claimed`, `taken` or `unwritable`, and the age is how long ago it was claimed.
# The file asking.SERIAL holds `TIME NEXT_SERIAL`.
store_claim_listing() {
  local file=$CTX_STORE/asking.$3 next_serial=$4 now since='' waited creation
  current_time now
  if [[ -e $file ]]; then
    # It may go away meanwhile.
    read -r since _ 2>/dev/null <"$file" || since=$(stat -c %Y "$file" 2>/dev/null)
    waited=$((now - ${since:-now}))
    # Another login node may have written it, with a clock that is ahead.
    if ((waited <= LISTING_CLAIM_SECONDS && waited >= -LISTING_CLAIM_SECONDS)); then
      set_result "$1" taken
      set_result "$2" "$waited"
      return
    fi
    rm -f "$file"
  fi
  set_result "$2" 0
  # Without a store to write to, each session lists the queue for itself.
  create_once creation "$file" "$now $next_serial" 2>/dev/null
  case $creation in
    created) set_result "$1" claimed ;;
    exists) set_result "$1" taken ;;
    *) set_result "$1" unwritable ;;
  esac
}

# store_release_listing SERIAL [LINE...]: ends the claim. The lines, if any, become the listing.
store_release_listing() {
  local claim=$CTX_STORE/asking.$1
  if (($# > 1)); then
    printf '%s\n' "${@:2}" >"$claim.new" && mv -f "$claim.new" "$CTX_STORE/queue"
  fi
  rm -f "$claim" "$claim.new"
}

# store_hold_image LEASE KEY: a lease looks like a run that is being submitted, so `rm` spares the image that it uses.
store_hold_image() {
  mkdir -p "$CTX_STORE/staging/$1/$2" && echo "images/$2" >"$CTX_STORE/staging/$1/$2/uses"
}
