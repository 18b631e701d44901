# Container images. Each is made once on the login node, as images/KEY in the store. The key is a hash of its content.

LEASE_SECONDS=$((6 * 3600))

op_image_site() {
  local runtime=$1 prolog=$2
  load_job_half
  export_user_variables
  # The prolog may be slow, so it is run only if the first choice is not there without it.
  if [[ -z $runtime ]] && ! find_runtime runtime "${RUNTIME_NAMES%% *}"; then
    load_prolog "$prolog"
    find_runtime runtime "$RUNTIME_NAMES"
  fi
  printf '%s\n' "$runtime" "$(uname -m)"
}

op_image_file() {
  local path=$1 file
  find_user_path file image "$path"
  [[ -r $file ]] || fail invalid_job "The image $file cannot be read on the cluster." 'Check its permissions.'
  readlink -f "$file" && stat -L -c '%s %y' "$file"
}

op_hold_image() {
  local lease=$1 key=$2 try
  store_create
  store_hold_image "$lease" "$key" || exit
  relist "images/$key"
  [[ -s images/$key/ready ]] || return 0
  try=$(<"images/$key/ready")
  if is_whole_image "images/$key/$try"; then
    echo "images/$key/$try/image"
  fi
}

# is_whole_image BUILT_DIR: a purge may have deleted the image, or one of the few files beside it.
is_whole_image() {
  local path
  [[ -s $1/image ]] || return
  [[ -f $1.build/contents ]] || return 0
  while IFS= read -r path; do
    [[ -e ${1%/*}/$path ]] || return
  done <"$1.build/contents"
}

op_end_lease() {
  local lease=$1 started_at=$SECONDS live_runs
  on_signal TERM end_lease "$lease"
  while ((SECONDS - started_at < LEASE_SECONDS)); do
    live_runs=(live/*)
    live_runs=("${live_runs[@]/#live/runs}")
    if grep -qsxF "staging/$lease" /dev/null "${live_runs[@]/%//uses}"; then
      break
    elif ((SECONDS - started_at < 20)); then
      sleep 0.25
    else
      sleep 2
    fi
  done
  end_lease "$lease"
}

# end_lease LEASE
end_lease() {
  store_discard_staging "$CTX_STORE/staging/$1"
  exit 0
}

stream_image() {
  local key=$1 runtime=$2 prolog=$3 source_kind=$4 source=$5 size=$6 plain_http=$7 registry_login=$8
  local rebuild=$9
  load_job_half
  if [[ -n $size ]]; then
    source=$CTX_STORE/$source
    require_whole_upload "$source" "$size"
  fi
  if [[ $source_kind != sif ]]; then
    load_prolog "$prolog"
    set_container_env login "${@:10}"
    if ! find_runtime _ "$runtime"; then
      fail image_failed "$runtime was not found on $HOSTNAME, where images are prepared." \
        "Load it in the cluster's prolog, or change container.runtime."
    fi
  fi
  pipe_through build_image "$key" "$rebuild" "$runtime" "$source_kind" "$source" "$plain_http" \
    "${registry_login%%:*}" "${registry_login#*:}"
}
