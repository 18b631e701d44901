# Podman. Its storage cannot be shared between hosts. So an image is an archive on the shared file system, which each
# node loads once into storage of its own. What a launch must know of the image lies in files beside the archive.

# Variables that would steer Podman itself, besides HOST_ONLY_VARIABLES.
PODMAN_VARIABLES='@(HOME|TMPDIR|USER|CONTAINERS_*|CONTAINER_HOST|CONTAINER_CONNECTION|STORAGE_DRIVER|STORAGE_OPTS)'

# The command with the options for this node's storage, and the folder that holds that storage.
declare -ga STATE_PODMAN
declare -g STATE_PODMAN_DIR STATE_PODMAN_WAS_SIGNALLED

# podman_convert RUNTIME SOURCE FOLDER TEMPORARY_DIR PLAIN_HTTP USER PASSWORD
podman_convert() {
  local source=$2 folder=$3 temporary_dir=$4 plain_http=$5 user=$6 password=$7 options=() registry id tag status
  find_podman_tag tag "$folder/image"
  open_podman || return
  [[ -z $plain_http ]] || options+=(--tls-verify=false)
  if [[ -n $user ]]; then
    registry=${source#docker://}
    printf '{"auths":{"%s":{"auth":"%s"}}}' "${registry%%/*}" "$(printf %s "$user:$password" | base64 -w 0)" \
      >"$temporary_dir/auth.json"
    options+=(--authfile "$temporary_dir/auth.json")
  fi
  # Podman names an archive's image after its path, which must then be a valid name.
  if [[ $source != *://* ]]; then
    ln -s "${source#*:}" "$temporary_dir/image" || return
    cd "$temporary_dir" || return
    source=${source%%:*}:image
  fi

  id=$(TMPDIR=$temporary_dir "${STATE_PODMAN[@]}" pull "${options[@]}" "$source") || return
  id=${id%%$'\n'*}
  "${STATE_PODMAN[@]}" untag "$id" || return
  "${STATE_PODMAN[@]}" tag "$id" "$tag" || return
  save_podman_image "$tag" "$folder"
  status=$?
  # If this fails, it only takes space on the login node.
  "${STATE_PODMAN[@]}" rmi "$tag" >/dev/null 2>&1
  return "$status"
}

# save_podman_image TAG FOLDER
save_podman_image() {
  local inspect=("${STATE_PODMAN[@]}" image inspect --format) item='{{printf "%s%c" . 0}}{{end}}'
  "${STATE_PODMAN[@]}" save -q -o "$2/image" "$1" &&
    "${inspect[@]}" '{{.Config.WorkingDir}}' "$1" >"$2/workdir" &&
    "${inspect[@]}" "{{range .Config.Env}}$item" "$1" >"$2/env" &&
    "${inspect[@]}" "{{range .Config.Entrypoint}}$item{{range .Config.Cmd}}$item" "$1" >"$2/entry"
}

# podman_workdir &FOLDER RUNTIME IMAGE
podman_workdir() {
  local image=$3
  set_result "$1" "$(<"${image%/*}/workdir")"
  [[ ${!1} != / ]] || set_result "$1" ''
}

# podman_entry &WORDS IMAGE
podman_entry() {
  local image=$2 word entry_words=()
  while IFS= read -r -d '' word; do
    entry_words+=("$word")
  done <"${image%/*}/entry"
  if ((${#entry_words[@]} == 0)); then
    echo "sortie: the image has no entry point, so the job needs a run." >&2
    return 1
  fi
  set_array "$1" "${entry_words[@]}"
}

# podman_run RUNTIME IMAGE START_DIR [WORD...]
# The container is no child of the job, so this process stands in for it.
podman_run() {
  local image=$2 start_dir=$3 words=("${@:4}") name=sortie-$BASHPID-$RANDOM
  local tag options variable_options exports signal status
  find_podman_tag tag "$image"
  ((${#words[@]} > 0)) || podman_entry words "$image" || exit
  open_podman || exit
  load_podman_image "$image" "$tag" || exit
  find_podman_options options "$name" "$start_dir"
  after_this_process remove_podman_container "$name"
  pass_podman_variables variable_options exports "$image" >"$STATE_PODMAN_DIR/$name.env" || exit
  for signal in TERM INT HUP QUIT; do
    on_signal "$signal" signal_podman_container "$name" "$signal"
  done

  options+=("${variable_options[@]}")
  (become_podman "${#exports[@]}" "${exports[@]}" run "${options[@]}" "$tag" "${words[@]}") <&0 &
  wait_for_child $!
  status=$?
  # A signal to the job ends Podman's own process with one of these, maybe before it reaches this one.
  if [[ -n $STATE_PODMAN_WAS_SIGNALLED ]] || ((status == 1 || status > 128)); then
    await_podman_container status "$name"
  fi
  exit "$status"
}

# await_podman_container &EXIT_CODE NAME: the program may still be saving its work.
# The result stays as it is if the container never started.
await_podman_container() {
  local name=$2 leader tries exit_code
  leader=$(cat "$STATE_PODMAN_DIR/$name.pid" 2>/dev/null) || return 0
  # Traps run between these, and not during a `podman wait`. bash would report a sleep that a signal has killed.
  while is_alive "$leader"; do
    sleep 0.1
  done 2>/dev/null
  # Another signal can end this Podman too.
  for ((tries = 0; tries < 3; tries++)); do
    exit_code=$("${STATE_PODMAN[@]}" wait "$name" 2>/dev/null) || continue
    set_result "$1" "$exit_code"
    return
  done
}

# become_podman COUNT NAME=VALUE... ARGUMENT...: it has no locals, since the job's variables may have any name.
become_podman() {
  restore_user_environment
  export "${@:2:$1}" && exec "${STATE_PODMAN[@]}" "${@:$1+2}"
}

# find_podman_tag &TAG IMAGE: the image is images/KEY/TRY/image in the store.
find_podman_tag() {
  local key_dir=${2%/*/*}
  set_result "$1" "localhost/sortie:${key_dir##*/}"
}

# find_podman_options &OPTIONS NAME START_DIR
# The container shares the node's processes and network. Its root is the user.
find_podman_options() {
  local name=$2 bind_options
  local chosen=(
    --name "$name" --pidfile "$STATE_PODMAN_DIR/$name.pid" --env-file "$STATE_PODMAN_DIR/$name.env" --workdir "$3"
    --pull=never --network=host --pid=host --uts=host --cgroups=no-conmon --user=0:0 --security-opt=label=disable
    --image-volume=ignore --http-proxy=false --no-healthcheck --sig-proxy=false --entrypoint= --interactive
  )
  if [[ -t 0 && -t 1 ]]; then
    chosen+=(--tty --detach-keys= --log-driver=none)
  elif [[ -t 0 || -t 1 || -t 2 ]]; then
    chosen+=(--log-driver=none)
  else
    chosen+=(--log-driver=passthrough)
  fi
  # Project folders often belong to one of the user's other groups. Only crun can keep those, and runc ignores this.
  chosen+=(--group-add keep-groups)
  if [[ -d /dev/mqueue ]]; then
    chosen+=(--ipc=host)
  else
    add_bind /dev/shm /dev/shm
  fi
  if has_gpus && [[ -e /dev/nvidiactl ]]; then
    chosen+=(--device nvidia.com/gpu=all)
  fi
  if has_gpus && [[ -e /dev/kfd ]]; then
    chosen+=(--device /dev/kfd --device /dev/dri)
  fi
  find_bind_options bind_options --volume
  set_array "$1" "${chosen[@]}" "${bind_options[@]}"
}

# pass_podman_variables &OPTIONS &EXPORTS IMAGE: values reach Podman through its environment, never as arguments.
# Those that would steer Podman there are printed instead, for its --env-file.
# shellcheck disable=SC2053 # The constants are patterns.
pass_podman_variables() {
  local image=$3 variable name image_names=' ' env_options=() to_export=()
  while IFS= read -r -d '' variable; do
    image_names+="${variable%%=*} "
  done <"${image%/*}/env"
  # The node's own variables, unless the image or the job has another value.
  for name in $(restore_user_environment && compgen -e); do
    if [[ $name != $HOST_ONLY_VARIABLES && $image_names != *" $name "* ]] && ! find_variable _ "$name"; then
      env_options+=(--env "$name")
    fi
  done
  for variable in "${STATE_VARIABLES[@]}"; do
    name=${variable%%=*}
    if [[ ($name == $HOST_ONLY_VARIABLES || $name == $PODMAN_VARIABLES) && $variable != *$'\n'* ]]; then
      printf '%s\n' "$variable" || return
    else
      to_export+=("$variable")
      env_options+=(--env "$name")
    fi
  done
  set_array "$1" "${env_options[@]}"
  set_array "$2" "${to_export[@]}"
}

# signal_podman_container NAME SIGNAL
signal_podman_container() {
  local owner leader
  STATE_PODMAN_WAS_SIGNALLED=1
  find_variable owner SORTIE_OWNER
  # A rank sends TERM to its program's processes itself. A setup has no rank.
  [[ $2 != TERM || $owner == */setup ]] || return 0
  # The container may not have started yet.
  leader=$(cat "$STATE_PODMAN_DIR/$1.pid" 2>/dev/null) && send_signal "$2" "-$leader"
}

# remove_podman_container NAME
remove_podman_container() {
  signal_podman_container "$1" KILL
  "${STATE_PODMAN[@]}" rm --force --time 0 "$1"
  rm -f "$STATE_PODMAN_DIR/$1".{pid,env}
}

# Makes this node's storage, and sets STATE_PODMAN to use it.
open_podman() {
  local checksum run_root storage=overlay storage_options
  STATE_PODMAN_DIR=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/sortie-podman-$UID
  # Podman allows this path only 50 characters.
  checksum=$(cksum <<<"$STATE_PODMAN_DIR")
  run_root=/dev/shm/sortie-$UID-${checksum%% *}
  # They may be there already. What counts is checked next.
  mkdir -m 700 "$STATE_PODMAN_DIR" "$run_root" 2>/dev/null
  if [[ ! -O $STATE_PODMAN_DIR || -L $STATE_PODMAN_DIR || ! -O $run_root || -L $run_root ]]; then
    echo "sortie: cannot make Podman's folders $STATE_PODMAN_DIR and $run_root on $HOSTNAME." >&2
    return 1
  fi

  # A job inherits the login node's runtime folder, which a compute node lacks, or deletes when an SSH session ends.
  if [[ -n ${SLURM_JOB_ID-} || ! -O ${XDG_RUNTIME_DIR-} ]]; then
    export XDG_RUNTIME_DIR=$run_root
  fi

  STATE_PODMAN=("$(type -P podman)" --log-level=error --cgroup-manager=cgroupfs --events-backend=none)
  # crun refuses a mix of both versions of cgroups.
  if [[ -d /sys/fs/cgroup/unified ]] && type -P runc >/dev/null; then
    STATE_PODMAN+=(--runtime=runc)
  fi
  # The first use on a node finds out whether overlay storage works there.
  if [[ ! -s $STATE_PODMAN_DIR/storage ]]; then
    find_storage_options storage_options overlay "$run_root"
    "${STATE_PODMAN[@]}" "${storage_options[@]}" images &>/dev/null || storage=vfs
    create_once _ "$STATE_PODMAN_DIR/storage" "$storage"
  fi
  storage=$(<"$STATE_PODMAN_DIR/storage")
  find_storage_options storage_options "$storage" "$run_root"
  # Without subordinate ids, all of an image's files become the user's.
  STATE_PODMAN+=("${storage_options[@]}" --storage-opt "$storage.ignore_chown_errors=true")
}

# find_storage_options &OPTIONS STORAGE_DRIVER RUN_ROOT
find_storage_options() {
  set_array "$1" --root "$STATE_PODMAN_DIR/$2" --runroot "$3/$2" --tmpdir "$3/$2.tmp" --storage-driver "$2"
}

# load_podman_image IMAGE TAG: also drops from this node the images that `sortie rm` has deleted since.
load_podman_image() {
  local image=$1 tag=$2 link output
  # The first call on a node, or in a step where cgroups end what it leaves, may complain of missing subordinate ids.
  if "${STATE_PODMAN[@]}" image exists "$tag" </dev/null 2>/dev/null; then
    return 0
  fi
  # Each loaded image has a link to its archive.
  for link in "$STATE_PODMAN_DIR"/loaded.*; do
    if [[ ! -e $link ]]; then
      "${STATE_PODMAN[@]}" rmi --ignore "localhost/sortie:${link##*.}" &>/dev/null && rm -f "$link"
    fi
  done </dev/null
  # shellcheck disable=SC2016 # For the bash that holds the lock.
  local load='"${@:3}" image exists "$1" || "${@:3}" load -q -i "$2"'
  if ! output=$(
    TMPDIR=$STATE_PODMAN_DIR flock -o "$STATE_PODMAN_DIR/lock" \
      bash -c "$load" load "$tag" "$image" "${STATE_PODMAN[@]}" 2>&1 </dev/null
  ); then
    echo "sortie: Podman could not load the image on $HOSTNAME: $output" >&2
    return 1
  fi
  # Another rank may be making the same link.
  ln -sfT "$image" "$STATE_PODMAN_DIR/loaded.${tag##*:}" 2>/dev/null
  return 0
}
