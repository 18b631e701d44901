# `sortie label`.

# An `rm` that has claimed a run soon either sees the label and lets go, or deletes the run.
REMOVAL_WAIT_SECONDS=20

commit_label() {
  local kept=() deadline=$((SECONDS + REMOVAL_WAIT_SECONDS))
  while (($# > 0)); do
    local run=$1 keeps=$2 lines=$3
    shift 3
    # The client finds out for itself that a run is gone.
    if ! store_add_labels "$run" "$lines" && [[ -d $CTX_STORE/runs/$run ]]; then
      exit 1
    fi
    [[ -z $keeps ]] || kept+=("$run")
  done

  for run in "${kept[@]}"; do
    while store_is_being_removed "$run"; do
      if ((SECONDS > deadline)); then
        echo "$run"
        break
      fi
      pause_for 0.2
    done
  done
}
