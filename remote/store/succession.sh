# What becomes of a run that has ended: it is retried, or it is removed. Whoever makes the file claim.N decides, where N
# is the number of the next submission. A retry puts its request's token in the file, and `rm` leaves it empty.

# After this long without a submission N, the process that made claim.N is taken for dead.
STALE_CLAIM_MINUTES=5

# store_claim_retry &OUTCOME RUN SUBMISSION TOKEN
#   claimed     by this request, or by an earlier copy of it
#   taken       by another retry
#   removed     the run is gone, or is being removed
#   unwritable  the disk is full
store_claim_retry() {
  local run_dir=$CTX_STORE/runs/$2 submission=$3 token=$4 creation holder=''
  drop_stale_claim "$run_dir" "$submission"
  create_once creation "$run_dir/claim.$submission" "$token"
  if [[ $creation == exists ]]; then
    relist "$run_dir"
    read -r holder <"$run_dir/claim.$submission"
  fi

  if [[ ! -e $run_dir/run.json || $creation$holder == exists ]]; then
    set_result "$1" removed
  elif [[ $creation == unwritable ]]; then
    set_result "$1" unwritable
  elif [[ $creation == created && -e $run_dir/plan.$submission ]]; then
    # The first release retries without a claim.
    rm -f "$run_dir/claim.$submission"
    set_result "$1" taken
  elif [[ $creation == created || $holder == "$token" ]]; then
    set_result "$1" claimed
  else
    set_result "$1" taken
  fi
  trace "$2 submission $submission: ${!1}"
}

# store_claim_removal RUN NEXT_SUBMISSION: fails if the run has been retried, or is being retried.
store_claim_removal() {
  local run_dir=$CTX_STORE/runs/$1 submission=$2
  drop_stale_claim "$run_dir" "$submission"
  # Another `rm` may have the claim. And if there is no room for an empty file, there is none for a retry.
  set -o noclobber
  : 2>/dev/null >"$run_dir/claim.$submission"
  set +o noclobber
  relist "$run_dir"
  [[ ! -s $run_dir/claim.$submission && ! -e $run_dir/round.$submission ]]
}

# store_release_removal RUN NEXT_SUBMISSION
store_release_removal() {
  local run_dir=$CTX_STORE/runs/$1
  [[ ! -e $run_dir/claim.$2 || -s $run_dir/claim.$2 ]] || rm -f "$run_dir/claim.$2"
}

# drop_stale_claim RUN_DIR SUBMISSION
drop_stale_claim() {
  local run_dir=$1
  if [[ -e $run_dir/claim.$2 && ! -e $run_dir/round.$2 ]]; then
    # It may go away meanwhile.
    find "$run_dir/claim.$2" -mmin "+$STALE_CLAIM_MINUTES" -delete 2>/dev/null
  fi
}
