# Deleting from the store. Shared builds and working copies, which only jobs change, have files of their own here.

# store_delete_runs RUN...: the caller has checked that they have ended.
store_delete_runs() {
  local trash=$CTX_STORE/staging/removed.$CTX_SESSION.$CTX_CALL run run_dir run_dirs=()
  trace "$*"
  for run; do
    run_dirs+=("$CTX_STORE/runs/$run")
  done
  # A rename makes each run vanish whole. Whatever fails here, as on a full disk, is deleted in place below.
  if mkdir "$trash" 2>/dev/null; then
    on_files 4 mv -t "$trash" -- "${run_dirs[@]}" 2>/dev/null
    remove_tree "$trash"
  fi
  for run_dir in "${run_dirs[@]}"; do
    if [[ -e $run_dir ]]; then
      remove_tree "$run_dir" || return
    fi
  done
}

# Deletes the packs, environments and images that no run uses, and what interrupted sessions left over a day ago.
store_collect_garbage() {
  local leftover shared_dir uses
  # A pack with one link belongs to no run. If one goes just as it arrives, its client sends it again.
  # Another `rm` may be deleting the same files.
  find "$CTX_STORE/packs" -type f \( \
    \( -links 1 \( -name '*.tgz' -o -name '*.sh' \) \) -o \( -mtime +0 ! -name '*.tgz' ! -name '*.sh' \) \
    \) -delete 2>/dev/null
  while IFS= read -r -d '' leftover; do
    remove_tree "$leftover"
  done < <(find "$CTX_STORE/staging" -mindepth 1 -maxdepth 1 -mtime +0 -print0)

  read_uses uses
  for shared_dir in "$CTX_STORE"/{envs,setups,images}/*; do
    is_used "$shared_dir" "$uses" || free_shared_build "$shared_dir"
  done
}

# read_uses &LINES: the shared builds that runs need, those that are being submitted included.
read_uses() {
  # A run may be deleted or published meanwhile.
  set_result "$1" "$(on_files 1 cat "$CTX_STORE"/runs/*/uses "$CTX_STORE"/staging/*/*/uses 2>/dev/null)"
}

# is_used SHARED_DIR USES
is_used() {
  [[ $'\n'$2$'\n' == *$'\n'"${1#"$CTX_STORE"/}"$'\n'* ]]
}

# free_shared_build SHARED_DIR: withdraws the build first and then looks again. So a run that is submitted meanwhile
# either keeps the build or makes a new one.
free_shared_build() {
  local shared_dir=$1 entries=("$1"/*) entry ready='' uses
  if [[ -e $shared_dir/ready ]]; then
    ready=$(<"$shared_dir/ready") && rm -f "$shared_dir/ready"
  fi
  read_uses uses
  if is_used "$shared_dir" "$uses"; then
    [[ -z $ready ]] || create_once _ "$shared_dir/ready" "$ready"
    return 0
  fi
  trace "${shared_dir#"$CTX_STORE"/}"
  for entry in "${entries[@]}"; do
    [[ $entry == */ready ]] || remove_tree "$entry"
  done
  # A new build may have begun in it.
  rmdir "$shared_dir" 2>/dev/null
  return 0
}

# store_withdraw_submission STAGING_DIR RUN SUBMISSION: a new run vanishes, and a retried one is as it was before.
store_withdraw_submission() {
  local staging_dir=$1 run=$2 submission=$3 run_dir=$CTX_STORE/runs/$2
  trace "$run submission $submission"
  if ((submission > 1)); then
    # The plan goes first: see store_claim_chunk.
    rm -f "$run_dir"/{plan."$submission",round."$submission",job."$submission".json,secrets} \
      "$run_dir/queued.$submission".*
    return
  fi
  rm -f "$CTX_STORE/live/$run" "$CTX_STORE/attention/$run"
  if ! mkdir -p "$staging_dir" || ! mv "$run_dir" "$staging_dir/withdrawn.$run"; then
    remove_tree "$run_dir"
  fi
}

# store_discard_staging FOLDER: something in staging/ that will not be published.
store_discard_staging() {
  [[ ! -d $1 ]] || remove_tree "$1"
}

# store_delete_secrets RUN_DIR
store_delete_secrets() {
  local run_dir=$1
  rm -f "$run_dir/secrets"
}

# store_delete_files FILE...: small files that have served their purpose, such as an entry in an inbox.
store_delete_files() {
  rm -f -- "$@"
}
