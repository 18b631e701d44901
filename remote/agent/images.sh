# Images are made on the login node, once for each content, as images/KEY in the store.

# op_image_site RUNTIME PROLOG: the runtime, or an empty line, and the machine's architecture.
op_image_site() {
  local runtime=$1 driver
  load_job_half
  [[ -n $1 ]] || find_runtime apptainer || { load_prolog "$2" && find_runtime 'apptainer singularity podman'; } || runtime=
  printf '%s\n' "$runtime" "$(uname -m)"
}

# A prolog is written for nodes, so one that fails here counts as far as it got.
load_prolog() {
  local -A plan=([prolog]="set +e"$'\n'$1)
  local work=$HOME saved=$tmp/$call.shell
  [[ -z $1 ]] || ! capture_shell "$saved" >/dev/null 2>&1 || load_exports "$saved"
  rm -f "$saved"
}

# op_image_file PATH: where a file of the user's is, and what tells its versions apart.
op_image_file() {
  local expanded
  check_link image "$1"
  [[ -r $expanded ]] || fail invalid_job "The image $expanded cannot be read on the cluster." 'Check its permissions.'
  readlink -f "$expanded" && stat -L -c '%s %y' "$expanded"
}

# op_hold_image LEASE KEY: keeps `rm` off the image until a run uses it. Prints its path if it is ready.
op_hold_image() {
  make_store
  mkdir -p "staging/$1/$2" && echo "images/$2" >"staging/$1/$2/uses" || exit
  : "images/$2"/*
  [[ ! -s images/$2/ready || ! -s images/$2/$(<"images/$2/ready")/image ]] || echo "images/$2/$(<"images/$2/ready")/image"
}

# op_end_lease LEASE: when a run that names it has been queued, or the client has gone.
op_end_lease() {
  local live
  lease=$store/staging/$1
  trap 'rm -rf "$lease"; exit' TERM
  for ((SECONDS = 0; SECONDS < 6 * 3600; )); do
    live=(live/*) live=("${live[@]/#live/runs}")
    ! grep -qsxF "staging/$1" /dev/null "${live[@]/%//uses}" || break
    if ((SECONDS < 20)); then sleep 0.25; else sleep 2; fi
  done
  rm -rf "$lease"
}

# op_ask_registry CURL_CONFIG: the response, the address that gave it and curl's exit code. Credentials stay off argument lists.
op_ask_registry() {
  curl -q -sS -i -L --connect-timeout 10 --max-time 30 -w '\n%{remote_ip}' -K <(printf %s "$1") 2>/dev/null
  printf ' %s' $?
}

# The registry logins that the user has made on the cluster.
op_registry_logins() {
  local file
  for file in "${REGISTRY_AUTH_FILE-}" "${XDG_RUNTIME_DIR-}/containers/auth.json" ~/.config/containers/auth.json ~/.{apptainer,singularity}/docker-config.json ~/.docker/config.json; do
    [[ ! -r $file ]] || { cat "$file" && printf '\0'; }
  done
}

# stream_image KEY RUNTIME PROLOG KIND SOURCE SIZE PLAIN_HTTP USER PASSWORD [NAME=VALUE...]
# KIND is registry, archive or sif. SIZE is that of an upload, and empty for what was there before.
stream_image() {
  local key=$1 runtime=$2 kind=$4 source=$5 size=$6 plain_http=$7 registry_user=$8 registry_password=$9 driver variables=()
  load_job_half
  [[ -z $size ]] || { source=$store/$source && check_written "$source" "$size"; }
  if [[ $kind != sif ]]; then
    load_prolog "$3"
    SLURM_JOB_ID='' set_container_env "${@:10}"
    find_runtime "$2" || fail image_failed "$2 was not found on $HOSTNAME, where images are prepared." "Load it in the cluster's prolog, or change container.runtime."
  fi
  pipe_through build_image
}

build_image() {
  exec 2>&1
  [[ ! -s images/$key/ready || -s images/$key/$(<"images/$key/ready")/image ]] || rm -f "images/$key/ready"
  build_once "$store/images/$key" make_image
}

make_image() {
  local earlier base=${APPTAINER_TMPDIR:-${SINGULARITY_TMPDIR:-${TMPDIR:-/tmp}}}
  for earlier in "${1%/*}"/+([0-9]); do remove_tree "$earlier"; done
  unfinished=$1
  # When the build is stopped, its log goes first, and a write to that must not keep this shell from cleaning up.
  trap : PIPE
  trap 'remove_tree ${workshop:+"$workshop"} ${unfinished:+"$unfinished"}' EXIT
  mkdir -p "$1" "$base" && workshop=$(mktemp -d "$base/sortie-image.XXXXXX") || return
  case $kind in
    sif) check_sif && mv "$source" "$1/image" ;;
    archive) name_archive && "${driver}_convert" "$source" "$1" ;;
    *) "${driver}_convert" "$source" "$1" ;;
  esac </dev/null || return 1
  unfinished=
}

check_sif() {
  head -c 64 "$source" | grep -qaE 'SIF_MAGIC|run-singularity|^hsqs' || { echo "It is not a SIF file." && return 1; }
}

# Turns $source into FORMAT:PATH, with a path that has no colon and a file that is not compressed.
name_archive() {
  local format
  if [[ $(head -c 2 "$source" | tr -d '\0') == $'\x1f\x8b' ]]; then gzip -dc <"$source" >"$workshop/archive"; else ln -s "$source" "$workshop/archive"; fi || return
  case $'\n'$(tar -tf "$workshop/archive" 2>/dev/null | sed 's|^\./||')$'\n' in
    *$'\nmanifest.json\n'*) format=docker-archive ;;
    *$'\nindex.json\n'*) format=oci-archive ;;
    *) echo "It is neither a Docker nor an OCI image archive." && return 1 ;;
  esac
  source=$format:$workshop/archive
}
