# Deleting from the store. Garbage, shared builds and working copies have files of their own here.

# store_delete_runs RUN...: the caller has claimed them, and checked that nothing needs them.
store_delete_runs() {
  local trash=$CTX_STORE/staging/removed.$CTX_SESSION.$CTX_CALL run run_dir run_dirs=() marks=() status=0
  trace "$*"
  for run; do
    run_dirs+=("$CTX_STORE/runs/$run")
    marks+=("$CTX_STORE"/{live,attention,starved}/"$run")
  done
  # A rename makes each run vanish whole. Whatever fails here, as on a full disk, is deleted in place below.
  if mkdir "$trash" 2>/dev/null; then
    on_files 4 mv -t "$trash" -- "${run_dirs[@]}" 2>/dev/null
    remove_tree "$trash" || status=1
  fi
  for run_dir in "${run_dirs[@]}"; do
    if [[ -e $run_dir ]]; then
      # Without its header, what is left of it cannot be retried.
      rm -f "$run_dir/run.json" 2>/dev/null
      remove_tree "$run_dir" || status=1
    fi
  done
  on_files 3 rm -f -- "${marks[@]}"
  return "$status"
}

# store_withdraw_submission STAGING_DIR RUN SUBMISSION: a new run vanishes, and a retried one is as it was before.
store_withdraw_submission() {
  local staging_dir=$1 run=$2 submission=$3 run_dir=$CTX_STORE/runs/$2
  trace "$run submission $submission"
  if ((submission > 1)); then
    # Jobs of earlier submissions may be live, and need them.
    grep -qsaE '^(beside|follows) ' "$run_dir/plan.$submission" || rm -f "$run_dir/secrets"
    # The plan goes first: see store_claim_chunk.
    rm -f "$run_dir"/{plan."$submission",round."$submission",job."$submission".json} \
      "$run_dir/queued.$submission".* "$run_dir"/{held,unproven,params,ids,pairs,claim,environment,notify-secrets}."$submission"
    forget_foregone_ends "$run_dir" "$submission"
    return
  fi
  rm -f "$CTX_STORE/live/$run" "$CTX_STORE/attention/$run"
  if ! mkdir -p "$staging_dir" || ! mv "$run_dir" "$staging_dir/withdrawn.$run"; then
    remove_tree "$run_dir"
  fi
}

# forget_foregone_ends RUN_DIR SUBMISSION: a submission may come with a verdict, or with pruned tasks. The next one gets
# the same number, and must not inherit those.
forget_foregone_ends() {
  local run_dir=$1 pattern="^(verdict|pruned|cancelled) $2 "
  if grep -qsaE "$pattern" "$run_dir/journal"; then
    sed -i -E "/$pattern/d" "$run_dir/journal"
  fi
}

# store_discard_staging FOLDER: something in staging/ that will not be published.
store_discard_staging() {
  [[ ! -d $1 ]] || remove_tree "$1"
}

# store_delete_secrets RUN_DIR
store_delete_secrets() {
  local run_dir=$1
  rm -f "$run_dir/secrets" "$run_dir"/environment.*
}

# store_delete_files FILE...: small files that have served their purpose, such as an entry in an inbox.
store_delete_files() {
  rm -f -- "$@"
}
