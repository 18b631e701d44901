# Building something once for many jobs. FOLDER/N is the Nth try, claimed by making FOLDER/N.build, and FOLDER/ready
# names the try that succeeded. Tries are never moved, since environments hold their own path.

BUILDER_SILENCE_SECONDS=15

# build_once FOLDER COMMAND...: the command gets the folder to fill. Sets $built.
build_once() {
  local shared=$1 try beat last_beat='' heard=$SECONDS awaited=0
  shift
  while :; do
    mkdir -p "$shared" || return
    : "$shared"/*
    if [[ -s $shared/ready ]]; then
      built=$shared/$(<"$shared/ready")
      [[ ! -e $built ]] || return 0
      rm -f "$shared/ready"
    fi
    try=0
    while [[ -d $shared/$((try + 1)).build ]]; do ((++try)); done
    beat=
    : "$shared/$try.build"/*
    [[ ! -e $shared/$try.build/beat ]] || read -r beat <"$shared/$try.build/beat"
    if [[ "$try $beat" != "$last_beat" ]]; then last_beat="$try $beat" heard=$SECONDS; fi
    if [[ $beat == failed* ]] && ((awaited == try)); then
      echo "sortie: the build that this run waited for failed. Its log:"
      cat "$shared/$try.build/log"
      return "${beat#failed }"
    elif ((try == 0 || SECONDS - heard > BUILDER_SILENCE_SECONDS)) || [[ $beat == failed* || $beat == stopped ]] ||
      { [[ $beat == 'done' ]] && ((SECONDS - heard > 1)); }; then
      if mkdir "$shared/$((try + 1)).build" 2>/dev/null; then
        built=$shared/$((try + 1))
        build_try "$@"
        return
      fi
      [[ -d $shared/$((try + 1)).build ]] || mkdir "$shared/$((try + 1)).build" || return
    else
      awaited=$try
      sleep 0.25
    fi
  done
}

build_try() {
  local status builder=$BASHPID heart logged logger patience
  (while kill -0 $builder; do echo "$((++beats))" >"$built.build/beat"; sleep 1; done) >/dev/null 2>&1 &
  heart=$!
  exec {logged}> >(exec tee "$built.build/log")
  logger=$!
  # A build that is stopped has not failed: the next in line takes over.
  (trap 'echo stopped >"$built.build/beat"; exit 143' TERM; "$@" "$built") >&"$logged" 2>&1 {logged}>&-
  status=$?
  exec {logged}>&-
  # Something that the build left running, such as an SSH master, may keep the log open for good.
  for ((patience = 100; patience > 0; patience--)); do kill -0 $logger 2>/dev/null && sleep 0.02 || break; done
  kill $heart 2>/dev/null
  wait $heart 2>/dev/null
  if ((status == 0)); then
    create_once "$shared/ready" "${built##*/}" || [[ -s $shared/ready ]] || return
    echo 'done' >"$built.build/beat"
  else
    remove_tree "$built" "$built.build/work"
    if ((status > 128)); then echo stopped; else echo "failed $status"; fi >"$built.build/beat"
  fi
  return "$status"
}
