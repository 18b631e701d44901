# `workdir: {remote, sync: true}`: the part of a submission that brings the user's folder up to date.

MOST_SYNCED_NAMED=5

# sync_workdirs RUNS_DIR (RUN SUBMISSION PROJECT)...: each run's folder is in RUNS_DIR. It loads their plans.
# A failure ends the process.
sync_workdirs() {
  local runs_dir=$1 run_dir folder synced='' complaint report=$CTX_CALL_FILE.synced
  shift
  while (($# > 0)); do
    load_job_half
    run_dir=$runs_dir/$1
    load_plan "$run_dir/plan.$2" || exit
    IFS= read -r folder <"$run_dir/directory" || exit
    # The jobs of a pipeline mostly share both.
    if [[ $synced != "$folder ${CTX_PLAN[code]}" ]]; then
      if ! complaint=$(store_sync_folder "$folder" "$run_dir/packs" "$3" 2>&1 >"$report"); then
        fail cluster_error "Nothing was submitted, since $folder could not be brought up to date: ${complaint%%$'\n'*}" \
          'Check its permissions and your quota. The next sync does what is left.'
      fi
      [[ ! -s $report ]] || report_sync "$folder" < <(sort -z "$report")
      synced="$folder ${CTX_PLAN[code]}"
    fi
    # `pull` takes what is newer than this file for the run's results. Writing it again renews its time.
    echo "$folder" 1<>"$run_dir/directory" || exit
    shift 3
  done
}

# try_sync_workdirs ARGUMENTS_OF_SYNC_WORKDIRS...: a failure only returns.
try_sync_workdirs() {
  (($# == 1)) || (sync_workdirs "$@")
}

# report_sync FOLDER: from store_sync_folder's output on stdin.
report_sync() {
  local item kept=() deleted=() names
  while IFS= read -r -d '' item; do
    case $item in
      kept\ *) kept+=("${item#* }") ;;
      *) deleted+=("${item#* }") ;;
    esac
  done
  if ((${#deleted[@]} > 0)); then
    name_first_few names "${deleted[@]}"
    (send_text note "Deleted from $1, since the project no longer has them: $names.")
  fi
  if ((${#kept[@]} > 0)); then
    name_first_few names "${kept[@]}"
    (send_text note "Not synced, since they were made or changed in $1: $names. The job gets the cluster's version. \
To get the project's, delete or rename that there.")
  fi
}

# name_first_few &TEXT PATH...
name_first_few() {
  local listed
  printf -v listed '%q, ' "${@:2:MOST_SYNCED_NAMED}"
  listed=${listed%, }
  (($# - 1 <= MOST_SYNCED_NAMED)) || listed+=" and $(($# - 1 - MOST_SYNCED_NAMED)) more"
  set_result "$1" "$listed"
}
