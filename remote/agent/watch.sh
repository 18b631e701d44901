# Following runs. The client tells `add ID [logs]` and `drop ID`, and gets the evidence of each run whenever one of
# its files changes, the sizes of its logs, and each new listing of the queue.

stream_watch() {
  local message listing runs=() sizes='' previous='' quiet=0 pause=0 shown_serial=-1 shown_late='' overdue=0 was_live=''
  local -A wanted=() known=()
  while :; do
    if next_message "$told" "$((pause / 1000)).$(((pause % 1000) / 100))$(((pause % 100) / 10))1"; then
      update_wanted
      while read -r -t 0 -u "$told" && next_message "$told" 1; do update_wanted; done
      with_related "${!wanted[@]}"
      quiet=0 previous=new
    fi
    [[ $PWD == "$store" ]] || cd "$store" 2>/dev/null || true
    listing=
    watch_queue
    # The files are read after each listing, and so are never older than it.
    watch_files "$listing"
  done
}

update_wanted() {
  local id=${message[1]} path
  if [[ ${message[0]} == drop ]]; then
    unset 'wanted[$id]'
    return
  fi
  wanted[$id]=${message[2]:-state} known[$id]=again
  [[ ${message[2]-} != logs ]] || for path in "${!known[@]}"; do [[ $path != "$id"/* ]] || unset 'known[$path]'; done
}

# Sets $listing when there is a new one.
watch_queue() {
  local id live='' late='' asked_for
  for id in "${runs[@]}"; do [[ ! -e live/$id && $id != - ]] || { live=1 && break; }; done
  # The listings stop here, so a client that still takes a run for live must hear of it.
  [[ -n $live || -z $was_live ]] || for id in "${runs[@]}"; do known[$id]=again previous=new; done
  was_live=$live
  [[ -n $live ]] || return 0
  if queue_is_fresh; then
    overdue=0
  elif ((shown_serial < 0)) || ! renew_queue; then
    # Without a store to share it in, each session asks for itself, just as rarely.
    ((shown_serial >= 0 && now - overdue <= QUEUE_SECONDS)) || say evidence "$(print_queue)"
    ((shown_serial >= 0 && now - overdue <= QUEUE_SECONDS)) || overdue=$now
    queue_is_fresh
    shown_serial=$queue_serial
    return
  else
    ((asked_for < 5)) || late=late
  fi
  [[ $queue_serial != "$shown_serial" || $late != "$shown_late" ]] || return 0
  listing=$(print_stored_queue "$late")
  shown_serial=$queue_serial shown_late=$late
}

# wc opens each file, which makes NFS ask the server; stat would answer from its cache.
watch_files() {
  local id files=() size path changed=() grown=''
  local -A touched=()
  for id in "${runs[@]}"; do
    files+=(runs/"$id"/@(round.*|queued.*|journal|events|slurm.*.out))
    [[ ! -d runs/$id/tasks ]] || files+=(runs/"$id"/tasks/*/events)
    [[ ${wanted[$id]} != logs ]] || files+=(runs/"$id"/attempt.*/log* runs/"$id"/tasks/*/attempt.*/log*)
  done
  [[ -z $1 ]] || ((${#files[@]} > 200)) || refresh "${files[@]}"
  if ((${#files[@]} > 2000 || ${#files[@]} == 0)); then sizes=$(on_files 2 wc -c "${files[@]}"); else sizes=$(exec wc -c "${files[@]}"); fi 2>/dev/null
  if [[ $sizes != "$previous" ]]; then
    previous=$sizes quiet=0
    while read -r size path; do
      [[ $path == runs/* ]] || continue
      path=${path#runs/}
      [[ ${known[$path]} != "$size" ]] || continue
      known[$path]=$size
      if [[ $path == */attempt.*/log* ]]; then grown+="#size $size $path"$'\n'; else touched[${path%%/*}]=1; fi
    done <<<"$sizes"
    for id in "${runs[@]}"; do
      [[ -z ${touched[$id]} && ${known[$id]} == shown && -d runs/$id ]] || changed+=("$id")
      known[$id]=shown
    done
  fi
  ((${#changed[@]} == 0)) || grown+=$(print_evidence full "${changed[@]}")
  [[ -z $grown$1 ]] || say evidence "$1"$'\n'"$grown"
  # Often while things move, then rarely enough to stay near 1% of a core; each file costs its share.
  if ((quiet < 2000)); then pause=30; elif ((quiet < 10000)); then pause=120; elif ((quiet < 600000)); then pause=220; else pause=1000; fi
  ((pause += ${#files[@]} * (quiet < 2000 ? 1 : 12) / 4))
  ((pause < 8000)) || pause=8000
  ((quiet += pause))
}
