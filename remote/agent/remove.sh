# `sortie rm`: checks that nothing live needs the runs, and has the store delete them.

commit_remove() {
  local mode=$1 run
  shift
  for run; do
    if store_is_live "$run"; then
      fail conflict "$run has not ended." "Cancel it first: sortie cancel $run"
    fi
  done
  refuse_if_linked "$@"
  [[ $mode == delete ]] || return 0
  store_create
  store_delete_runs "$@" || exit
  store_collect_garbage
  return 0
}

# refuse_if_linked RUN...: ends the operation if a live run links to one of these.
refuse_if_linked() {
  local run live_file live_run linked_run
  local -A is_doomed=()
  for run; do
    is_doomed[$run]=1
  done
  for live_file in "$CTX_STORE"/live/*; do
    live_run=${live_file##*/}
    [[ -e $CTX_STORE/runs/$live_run/linked ]] || continue
    while read -r linked_run; do
      if [[ -n $linked_run && -n ${is_doomed[$linked_run]} ]]; then
        fail conflict "$live_run has not ended and links to $linked_run." "Wait for $live_run, or cancel it."
      fi
    done <"$CTX_STORE/runs/$live_run/linked"
  done
}
