# The label `keep`, which stops `sortie rm`. Labels are lines of a run's journal, and the last one counts.
# `label` writes its line and then looks for a claim of `rm`. `rm` makes its claim and then reads the journal. So if
# both come at once, at least one sees the other.

# store_add_labels RUN LINES
store_add_labels() {
  # A full disk may have cut the last line short, which must not spoil these.
  append_client_lines "$CTX_STORE/runs/$1" $'\n'"$2"
}

# store_kept_runs &RUNS RUN...: those that are labelled `keep`. Fails if a journal cannot be read.
store_kept_runs() {
  local run journals=() lines line labelled=()
  local -A is_kept=()
  for run in "${@:2}"; do
    [[ ! -e $CTX_STORE/runs/$run/journal ]] || journals+=("$CTX_STORE/runs/$run/journal")
  done
  lines=$(on_files 5 grep -aHE -Dskip -e '^label [{]"keep":(true|false)[}] ;$' "${journals[@]}" 2>&1)
  # grep's own errors are in the lines. xargs turns its 1 and 2 into 123.
  [[ $? == @(0|1|2|123) ]] || return
  while IFS= read -r line; do
    run=${line%/journal:*}
    case $line in
      *'"keep":true} ;') is_kept[${run##*/}]=1 ;;
      *'"keep":false} ;') is_kept[${run##*/}]= ;;
      # Another `rm` may have been quicker.
      '' | *'No such file'*) ;;
      *) return 1 ;;
    esac
  done <<<"$lines"
  for run in "${!is_kept[@]}"; do
    [[ -z ${is_kept[$run]} ]] || labelled+=("$run")
  done
  set_array "$1" "${labelled[@]}"
}

# store_is_being_removed RUN: an `rm` has claimed it. See succession.sh.
store_is_being_removed() {
  local run_dir=$CTX_STORE/runs/$1 claim
  for claim in "$run_dir"/claim.*; do
    drop_stale_claim "$run_dir" "${claim##*.}"
    [[ ! -e $claim || -s $claim ]] || return 0
  done
  return 1
}
