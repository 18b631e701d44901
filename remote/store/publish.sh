# Making things visible in the store. A run is written in staging/ and appears by one rename.

# store_stage_run FOLDER
store_stage_run() {
  local run_dir=$1
  (umask 077 && exec mkdir -p "$run_dir/packs" "$run_dir/bin") || return
  store_write_sbatch_wrapper "$run_dir" || return
  store_write_batch_script "$run_dir" || return
  printf %s "$PATH" >"$run_dir/path"
}

# store_write_batch_script FOLDER
store_write_batch_script() {
  printf '#!/bin/bash -p\nexec /bin/bash -p "$@"\n' >"$1/batch.sh"
}

# store_set_aside_for_build &FOLDER STAGED_RUN: a setup on the login node runs before the run exists, from this copy.
store_set_aside_for_build() {
  local builds_dir=$CTX_STORE/staging/build.$CTX_SESSION run=${2##*/}
  set_result "$1" "$builds_dir/$run"
  mkdir -p "$builds_dir" && remove_tree "$builds_dir/$run" && mv "$2" "$builds_dir/"
}

# store_publish_submission &OUTCOME STAGED_RUN SUBMISSION: `published`, or `present` if an earlier copy of the same
# request has done it. Fails if the store cannot be written.
store_publish_submission() {
  local staged_dir=$2 submission=$3 run_dir=$CTX_STORE/runs/${2##*/}
  if [[ -e $run_dir/plan.$submission ]]; then
    set_result "$1" present
    return 0
  fi
  set_result "$1" published
  trace "${run_dir##*/} submission $submission"
  if ((submission == 1)); then
    mv -T "$staged_dir" "$run_dir" || [[ -d $run_dir ]]
  else
    add_submission "$staged_dir" "$run_dir" "$submission"
  fi
}

# add_submission STAGED_RUN RUN_DIR SUBMISSION: a retry or an extension. Where hard links fail, files are copied.
# Tasks of earlier submissions may be starting, so no file that they read is ever missing.
add_submission() {
  local staged_dir=$1 run_dir=$2 plan=$1/plan.$3 list pack new_packs=()
  ln "$plan" "$run_dir/" 2>/dev/null || cp -n "$plan" "$run_dir/" || return
  rm -f "$plan" "$run_dir/summary" "$run_dir/no-children"
  [[ -e $staged_dir/secrets ]] || grep -qa '^beside ' "$run_dir/plan.$3" || rm -f "$run_dir/secrets"
  # They still need the environments that they used, and the runs that they wait for.
  for list in uses related; do
    [[ -e $run_dir/$list ]] || continue
    : >>"$staged_dir/$list" || return
    sort -u -o "$staged_dir/$list" "$staged_dir/$list" "$run_dir/$list" || return
  done
  for pack in "$staged_dir"/packs/*; do
    [[ $pack -ef $run_dir/packs/${pack##*/} ]] || new_packs+=("$pack")
  done
  mkdir -p "$run_dir/packs" "$run_dir/bin" || return
  mv -f -t "$run_dir/bin" "$staged_dir"/bin/* || return
  on_files 4 mv -f -t "$run_dir/packs" "${new_packs[@]}" || return
  # The record goes last, since clients take the submission to be there when they see it.
  mv -f -t "$run_dir" "$staged_dir"/!(packs|bin|round.*) "$staged_dir"/round.*
}

# store_activate_submission RUN SUBMISSION top|part: puts a published run on the live list.
store_activate_submission() {
  local run=$1 submission=$2 place=$3 run_dir=$CTX_STORE/runs/$1
  if [[ -e $run_dir/journal.more ]]; then
    cat "$run_dir/journal.more" >>"$run_dir/journal" && rm "$run_dir/journal.more"
  fi
  store_mark_live "$run" || return
  if ((submission == 1)); then
    record_in_index "$run" new "$place"
  fi
  return 0
}

# store_mark_live RUN
store_mark_live() {
  : >>"$CTX_STORE/live/$1"
}

# store_mark_for_attention RUN: every client that connects will look at it.
store_mark_for_attention() {
  : >"$CTX_STORE/attention/$1"
}

# store_finalize_run RUN SUBMISSION top|part SUMMARY: puts the end on record. The run's secrets leave the disk.
store_finalize_run() {
  local run=$1 submission=$2 place=$3 summary=$4 run_dir=$CTX_STORE/runs/$1
  trace "$run submission $submission"
  if [[ -n $summary ]]; then
    replace_file "$run_dir/summary" "$summary"
  fi
  record_in_index "$run" ended "$place"
  store_drop_secrets "$run" "$submission" "$CTX_STORE/live/$run"
  # A retry may have begun meanwhile.
  if store_is_resubmitted "$run_dir" "$submission"; then
    store_mark_live "$run"
  fi
}

# store_drop_secrets RUN SUBMISSION [FILE...]: for a run that has ended. The other files go with the same process.
store_drop_secrets() {
  local run=$1 submission=$2 run_dir=$CTX_STORE/runs/$1 file environments=()
  for file in "$run_dir"/environment.+([0-9]); do
    ((${file##*.} > submission)) || environments+=("$file")
  done
  rm -f "$run_dir/secrets" "${environments[@]}" "$run_dir"/attempt.*/shell "$CTX_STORE/attention/$run" "${@:3}"
}

# store_reopen_run RUN: takes that back. The run is looked for afterwards, since `sortie rm` may be deleting it.
store_reopen_run() {
  # A store that cannot be written must still be readable.
  store_mark_live "$1" 2>/dev/null
  [[ -e $CTX_STORE/runs/$1/run.json ]] || rm -f "$CTX_STORE/live/$1"
}

# store_add_waiter NEEDED_RUN WAITING_RUN: whoever queues the rest of the first run then queues the second.
store_add_waiter() {
  local run_dir=$CTX_STORE/runs/$1
  # A run that has been removed must not come back as an empty folder.
  [[ -d $run_dir ]] || return
  mkdir -p "$run_dir/waiters" && : >"$run_dir/waiters/$2"
}

# store_queue_in_allocation ALLOCATION POSITION RUN SUBMISSION: the allocation's job starts what it finds in its inbox.
store_queue_in_allocation() {
  local inbox=$CTX_STORE/runs/$1/inbox position=$2 run=$3 submission=$4
  mkdir -p "$inbox" && : >>"$CTX_STORE/runs/$run/control" && : >"$inbox/$position.$submission.$run"
}

# store_make_host_key: if two sessions make one at once, the first to finish counts.
store_make_host_key() {
  local draft=$CTX_STORE/ssh.$CTX_SESSION.$CTX_CALL
  mkdir -m 700 "$draft" || return
  ssh-keygen -q -t ed25519 -N '' -C '' -f "$draft/host_key" || return
  [[ -s $CTX_STORE/ssh/host_key ]] || rm -f "$CTX_STORE"/ssh/host_key{,.pub}
  mv -T "$draft" "$CTX_STORE/ssh" 2>/dev/null || rm -rf "$draft"
}

# store_rewrite_usage FILE LINE...: thins out a rank's samples.
store_rewrite_usage() {
  replace_file "$@"
}
