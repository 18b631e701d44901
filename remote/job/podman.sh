# Podman. Its storage cannot be shared between hosts, so an image is an archive on the shared file system, which each
# node loads once into storage of its own. What a launch must know of the image lies in files beside the archive.

podman_convert() {
  local options=() id tag=localhost/sortie:$key status
  open_podman || return
  [[ -z $plain_http ]] || options+=(--tls-verify=false)
  if [[ -n $registry_user ]]; then
    id=${1#docker://}
    printf '{"auths":{"%s":{"auth":"%s"}}}' "${id%%/*}" "$(printf %s "$registry_user:$registry_password" | base64 -w 0)" >"$workshop/auth.json"
    options+=(--authfile "$workshop/auth.json")
  fi
  # Podman names an archive's image after its path, which must then be a valid name.
  [[ $1 == *://* ]] || { ln -s "${1#*:}" "$workshop/image" && cd "$workshop" && set -- "${1%%:*}:image" "$2"; } || return
  id=$(TMPDIR=$workshop "${podman[@]}" pull "${options[@]}" "$1") && id=${id%%$'\n'*} &&
    "${podman[@]}" untag "$id" && "${podman[@]}" tag "$id" "$tag" || return
  "${podman[@]}" save -q -o "$2/image" "$tag" &&
    "${podman[@]}" image inspect --format '{{.Config.WorkingDir}}' "$tag" >"$2/workdir" &&
    "${podman[@]}" image inspect --format '{{range .Config.Env}}{{printf "%s%c" . 0}}{{end}}' "$tag" >"$2/env" &&
    "${podman[@]}" image inspect --format '{{range .Config.Entrypoint}}{{printf "%s%c" . 0}}{{end}}{{range .Config.Cmd}}{{printf "%s%c" . 0}}{{end}}' "$tag" >"$2/entry"
  status=$?
  "${podman[@]}" rmi "$tag" >/dev/null 2>&1
  return $status
}

podman_inspect() {
  image_workdir=$(<"${image%/*}/workdir")
  [[ $image_workdir != / ]] || image_workdir=
}

podman_entry() {
  local word
  while IFS= read -r -d '' word; do launch_words+=("$word"); done <"${image%/*}/entry"
  ((${#launch_words[@]})) || { echo "sortie: the image has no entry point, so the job needs a run." >&2 && return 1; }
}

# The container shares the node's processes and network, and its root is the user. It is no child of the job, so this
# process stands in for it.
podman_run() {
  local options=() key=${image%/*/*} name=sortie-$BASHPID-$RANDOM status signal signalled='' own=()
  key=${key##*/}
  ((${#launch_words[@]})) || podman_entry || exit
  open_podman && load_podman_image || exit
  options=(--name "$name" --pidfile "$podman_home/$name.pid" --env-file "$podman_home/$name.env" --workdir "$start_in" --pull=never
    --network=host --pid=host --uts=host --cgroups=no-conmon --user=0:0 --security-opt=label=disable
    --image-volume=ignore --http-proxy=false --no-healthcheck --sig-proxy=false --entrypoint= --interactive)
  if [[ -t 0 && -t 1 ]]; then options+=(--tty --detach-keys= --log-driver=none); elif [[ -t 0 || -t 1 || -t 2 ]]; then options+=(--log-driver=none); else options+=(--log-driver=passthrough); fi
  if [[ -d /dev/mqueue ]]; then options+=(--ipc=host); else binds+=(/dev/shm /dev/shm); fi
  if has_gpus && [[ -e /dev/nvidiactl ]]; then options+=(--device nvidia.com/gpu=all); fi
  if has_gpus && [[ -e /dev/kfd ]]; then options+=(--device /dev/kfd --device /dev/dri); fi
  add_bind_options --volume
  after_this_process remove_podman_container
  pass_podman_variables >"$podman_home/$name.env" || exit
  for signal in TERM INT HUP QUIT; do
    # shellcheck disable=SC2064 # The name is meant to be filled now.
    trap "signalled=1; signal_podman_container $signal" $signal
  done
  (export "${own[@]}" && exec "${podman[@]}" run "${options[@]}" "localhost/sortie:$key" "${launch_words[@]}") <&0 &
  while wait $!; status=$?; kill -0 $! 2>/dev/null; do :; done
  # A signal to the job ends Podman's own process, and the program may still be saving its work.
  [[ -z $signalled ]] || status=$(trap '' TERM INT HUP; "${podman[@]}" wait "$name" 2>/dev/null)
  exit "${status:-143}"
}

# Values reach Podman in its own environment, in $own, except those that would steer it: they are printed, for a file.
pass_podman_variables() {
  local line names=' '
  while IFS= read -r -d '' line; do names+="${line%%=*} "; done <"${image%/*}/env"
  for line in $(compgen -e); do
    # shellcheck disable=SC2053 # A pattern.
    [[ $line == $HOST_ONLY || $names == *" $line "* ]] || is_among_variables "$line" || options+=(--env "$line")
  done
  for line in "${variables[@]}"; do
    # shellcheck disable=SC2053
    if [[ ${line%%=*} == $HOST_ONLY || ${line%%=*} == @(HOME|TMPDIR|USER|CONTAINERS_*|CONTAINER_HOST|CONTAINER_CONNECTION|STORAGE_DRIVER|STORAGE_OPTS) ]] && [[ $line != *$'\n'* ]]; then
      printf '%s\n' "$line"
    else
      own+=("$line") options+=(--env "${line%%=*}")
    fi
  done
}

is_among_variables() {
  local line
  for line in "${variables[@]}"; do [[ $line != "$1"=* ]] || return 0; done
  return 1
}

signal_podman_container() {
  local leader
  # Only a setup has no rank to send its TERM.
  [[ $1 != TERM || $owner_mark == */setup ]] || return 0
  leader=$(cat "$podman_home/$name.pid" 2>/dev/null) && kill -s "$1" -- "-$leader" 2>/dev/null
}

remove_podman_container() {
  signal_podman_container KILL
  "${podman[@]}" rm --force --time 0 "$name"
  rm -f "$podman_home/$name".{pid,env}
}

# Sets $podman to the command with this node's storage, which lies in $podman_home.
open_podman() {
  local state storage=overlay
  podman_home=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/sortie-podman-$UID
  # Podman allows this path 50 characters.
  state=$(cksum <<<"$podman_home") state=/dev/shm/sortie-$UID-${state%% *}
  mkdir -m 700 "$podman_home" "$state" 2>/dev/null
  if [[ ! -O $podman_home || -L $podman_home || ! -O $state || -L $state ]]; then
    echo "sortie: cannot make Podman's folders $podman_home and $state on $HOSTNAME." >&2
    return 1
  fi
  podman=("$(type -P podman)" --log-level=error --cgroup-manager=cgroupfs --events-backend=none)
  # crun refuses a mix of both versions of cgroups.
  [[ ! -d /sys/fs/cgroup/unified ]] || ! type -P runc >/dev/null || podman+=(--runtime=runc)
  if [[ ! -s $podman_home/storage ]]; then
    "${podman[@]}" --root "$podman_home/overlay" --runroot "$state/overlay" --tmpdir "$state/overlay.tmp" --storage-driver overlay images &>/dev/null || storage=vfs
    create_once "$podman_home/storage" $storage
  fi
  storage=$(<"$podman_home/storage")
  # Without subordinate ids, all of an image's files become the user's.
  podman+=(--root "$podman_home/$storage" --runroot "$state/$storage" --tmpdir "$state/$storage.tmp" --storage-driver "$storage"
    --storage-opt "$storage.ignore_chown_errors=true")
}

# Loading an image also drops those that `sortie rm` has freed since.
# The first call on a node, or in a step where cgroups end what it leaves, may complain of missing subordinate ids.
load_podman_image() {
  local mark output
  ! "${podman[@]}" image exists "localhost/sortie:$key" </dev/null 2>/dev/null || return 0
  for mark in "$podman_home"/loaded.*; do
    [[ -e $mark ]] || { "${podman[@]}" rmi --ignore "localhost/sortie:${mark##*.}" &>/dev/null && rm -f "$mark"; }
  done </dev/null
  # shellcheck disable=SC2016
  if ! output=$(TMPDIR=$podman_home flock -o "$podman_home/lock" bash -c '"${@:3}" image exists "$1" || "${@:3}" load -q -i "$2"' load \
    "localhost/sortie:$key" "$image" "${podman[@]}" 2>&1 </dev/null); then
    echo "sortie: Podman could not load the image on $HOSTNAME: $output" >&2
    return 1
  fi
  ln -sfT "$image" "$podman_home/loaded.$key" 2>/dev/null
  return 0
}
