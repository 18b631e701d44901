# Reports: all that the client needs to work out the state of runs. Nothing is decided here.
# A line is `./RUN/FILE:LINE`, or starts with #. Slurm's listing comes first, so the files are never older than it.
# Paths here are relative to the store, which is the working folder of every operation.

RECENT_RUNS=20
# If the index names fewer, a purge may have taken it, and this many folders are read.
UNINDEXED_RUNS=200

op_inspect() {
  local depth=$1 ref found runs=() jobs=() wants_listing=''
  for ref in "${@:2}"; do
    # A text that may be an id or a name is asked for as both. If it was an id, the name is not needed.
    [[ $ref != "name:${runs[*]: -1}" ]] || continue
    resolve_ref found "$ref"
    # It may be an external job, also one that has got the Slurm id of an old run.
    if [[ $ref == slurm:* ]]; then
      wants_listing=scoped
      jobs+=("${ref#slurm:}")
    fi
    echo "#ref $ref ${found[*]}"
    runs+=("${found[@]}")
  done
  print_report "$depth" "$wants_listing" "${jobs[*]}" "${runs[@]}"
}

op_list() {
  local selection=$1 filter=$2 paths=() ended folders file wants_listing=''
  # shellcheck disable=SC2206 # The suffix is a pattern.
  case $selection in
    recent)
      find_in_index ended '^[^ ]* ended top ' "$RECENT_RUNS"
      paths=(live/* "${ended[@]}")
      if ((${#ended[@]} < RECENT_RUNS)); then
        folders=(runs/*)
        ((${#folders[@]} == ${#paths[@]})) || paths+=("${folders[@]:0:UNINDEXED_RUNS}")
      fi
      ;;
    all) paths=(runs/*) ;;
    name) paths=(runs/"$filter"-$RUN_ID_SUFFIX) ;;
    live)
      paths=(live/*)
      [[ -z $filter ]] || paths=(live/"$filter"-$RUN_ID_SUFFIX)
      ;;
    matching)
      while IFS= read -r file; do
        paths+=("${file%/*}")
      done < <(on_files 6 grep -slF -Dskip -e "$filter" -- runs/*/@(run.json|journal))
      ;;
  esac
  echo "#ref list ${paths[*]##*/}"
  [[ $selection != @(recent|all) ]] || wants_listing=whole
  print_report brief "$wants_listing" '' "${paths[@]##*/}"
}

# resolve_ref &RUNS REF: gives one run, or none.
resolve_ref() {
  local value=${2#*:}
  set_array "$1"
  case $2 in
    id:*) ! is_run_folder "runs/$value" || set_array "$1" "$value" ;;
    name:*) find_newest "$1" "^$value-$RUN_ID_SUFFIX new " "$value-$RUN_ID_SUFFIX" ;;
    newest:) find_newest "$1" '^[^ ]* new top ' '*' ;;
    slurm:*) find_in_index "$1" "^[^ ]* $value " 1 ;;
  esac
}

# find_in_index &RUNS PATTERN COUNT: the latest runs that have such a line and still exist.
find_in_index() {
  local id ids=()
  if [[ -e index ]]; then
    # tac and grep complain when this loop stops reading.
    while ((${#ids[@]} < $3)) && read -r id _; do
      if [[ " ${ids[*]} " != *" $id "* && -d runs/$id ]]; then
        ids+=("$id")
      fi
    done < <(tac index 2>/dev/null | grep -e "$2" 2>/dev/null)
  fi
  set_array "$1" "${ids[@]}"
}

# find_newest &RUNS INDEX_PATTERN FOLDER_PATTERN
find_newest() {
  local indexed folder newest=''
  find_in_index indexed "$2" 1
  # The index is only a short cut: two login nodes that append at once can lose a line.
  if ((${#indexed[@]} == 0)); then
    for folder in runs/$3; do
      # A run that has lost its header is older than any that has one.
      if is_run_folder "$folder" && [[ -z $newest || $folder/run.json -nt $newest ]]; then
        newest=$folder/run.json
      fi
    done
    newest=${newest#runs/}
    [[ -z $newest ]] || indexed=("${newest%/*}")
  fi
  set_array "$1" "${indexed[@]}"
}

# print_report DEPTH WANTS_LISTING EXTERNAL_JOBS RUN...: the listing is `whole`, or `scoped` to these jobs and runs.
# If none is wanted, Slurm is asked only if a run's end is not on record yet.
print_report() {
  local depth=$1 wants_listing=$2 run runs
  # shellcheck disable=SC2206 # Numbers only.
  local jobs=($3)
  store_with_related runs "${@:4}"
  for run in "${runs[@]}"; do
    [[ -z $wants_listing ]] || break
    [[ ! -d runs/$run ]] || store_has_ended "$run" || wants_listing=scoped
  done
  case $wants_listing in
    whole) print_listing ;;
    scoped) print_listing "${runs[@]}" "${jobs[@]}" ;;
  esac
  print_evidence "$depth" "${runs[@]}"
}

# print_evidence brief|full|detail RUN...
print_evidence() (
  local depth=$1 run now records=() packed=() slurm_outputs=() samples=()
  current_time now
  echo "#now $now"
  # Before the first submission there is no store.
  cd runs 2>/dev/null || exit 0
  for run in "${@:2}"; do
    echo "#run $run"
    [[ -e $run/round.1 ]] || is_run_folder "$run" || continue
    echo "#folder $run"
    [[ ! -e ../live/$run ]] || echo "#live $run"
    # Every name is a pattern, so that the folder is listed and NFS looks again.
    records+=("$run"/@(run.json|round.*|queued.*|journal|events|summary|directory|held.*|feeding.*))
    if [[ $depth == brief && -e $run/summary && ! -e ../live/$run ]]; then
      echo "#summarised $run"
      continue
    fi
    [[ ! -d $run/tasks ]] || records+=("$run"/tasks/+([0-9])/events)
    records+=("$run"/@(workers)/*/@(events))
    packed+=("$run"/@(workers))
    slurm_outputs+=("$run"/slurm.*.out)
    if [[ $depth == detail ]]; then
      records+=("$run"/@(params|params.*|job.*.json))
      samples+=("$run"/{,tasks/+([0-9])/}attempt.*/usage.*)
    fi
  done
  # A job can put anything in place of a file, and reading a named pipe would never end.
  on_files 5 grep -saH -Dskip -e '' "${records[@]/#/./}"
  print_children "${@:2}"
  print_ledgers "${packed[@]}"
  print_slurm_messages "${slurm_outputs[@]}"
  if ((${#samples[@]} > 0)); then
    # The last line of each, in the same form as grep's. A rank may be replacing its file.
    on_files 3 tail -vn 1 "${samples[@]}" 2>/dev/null | sed -n '/^==> /{N;s/^==> \(.*\) <==\n/.\/\1:/p}'
  fi
  exit 0
)

# print_children RUN...: looked for after the events, so a run that is seen to have ended has all of its own here.
print_children() {
  local run files=()
  for run; do
    files+=(./"$run"/children.*)
  done
  on_files 5 grep -saH -Dskip -e '' "${files[@]}"
}

# print_ledgers WORKERS_FOLDER...: after the workers' events, so one that is seen to have ended has no more to add.
# They are long, so each is named once, as `==> RUN/FILE <==`.
print_ledgers() {
  local folder file ledgers=()
  for folder; do
    for file in "$folder"/*/attempt.*/@(ledger); do
      [[ ! -f $file ]] || ledgers+=("$file")
    done
  done
  ((${#ledgers[@]} > 0)) || return 0
  # The run may have been removed meanwhile.
  on_files 3 tail -vn +1 "${ledgers[@]}" 2>/dev/null
  # The last line may be unfinished.
  echo
}

# print_slurm_messages FILE...: from the folder runs/.
print_slurm_messages() {
  on_files 8 grep -saHE -Dskip -m 20 -e "$SLURM_MESSAGE_PATTERN" -- "${@/#/./}"
}
