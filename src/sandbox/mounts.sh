# shellcheck shell=bash disable=SC2154
# The cluster sees the machine's files, with the unpacked packages over /usr and an /etc of its own.

mount_system() {
  local directory=$1 layer layers=() system=/ command
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir -p "$state" /run/{etc,layers,local,machine-tmp,munge,mysqld}
  mount --bind "$directory" "$state"
  mount --rbind /tmp /run/machine-tmp
  cd /
  while read -r layer; do
    layers+=("/run/layers/${#layers[@]}")
    ln -s "$layer" "${layers[-1]}"
  done <"$config/layers"
  [[ ! -s $config/system ]] || system=$(<"$config/system")

  # Files that only root may read are not needed.
  cp -RP --preserve=mode,timestamps "$system/etc/." /run/etc 2>/dev/null || true
  chmod -R u+w /run/etc
  for layer in "${layers[@]}"; do cp -RPn "$layer/etc/." /run/etc 2>/dev/null || true; done
  rm -rf /run/etc/{shadow*,gshadow*,slurm,ssh}
  cp -R --remove-destination "$config/etc/." /run/etc
  mount --bind /run/etc /etc
  [[ $system == / ]] || mount --bind "$system/usr" /usr
  ((${#layers[@]} == 0)) || overlay /usr "${layers[@]}"
  hash -r

  # Slurm checks that a GPU's file is a device, and never opens it.
  for command in 0 1 2 3; do ln -sf /dev/null "$state/dev/gpu$command"; done
  # First on the PATH, so that no other Slurm of the user's answers.
  for command in sacct sbatch scancel scontrol sinfo squeue srun; do ln -sf "/usr/bin/$command" "$state/bin"; done
}

# The kernel refuses an overlay on a folder with mounts below it (WSL, containers): then go one level down.
overlay() {
  local target=$1 layer lower='' child
  shift
  for layer; do [[ ! -d $layer$target ]] || lower+=$layer$target:; done
  [[ -n $lower ]] || return 0
  mount -t overlay -o "lowerdir=$lower$target" overlay "$target" && return
  grep -q " $target/" /proc/self/mounts
  for child in "$target"/*; do
    [[ -L $child || ! -d $child ]] || overlay "$child" "$@"
  done
}

mount_host() {
  local folder
  mount -t proc proc /proc
  for folder in /tmp /dev/shm; do mount -t tmpfs tmpfs "$folder"; done
  for folder in /run/local /run/munge; do mount -t tmpfs -o mode=755 tmpfs "$folder"; done
  # sshd gives up on a terminal whose group it cannot change.
  mount -t devpts -o newinstance,mode=620,ptmxmode=666 devpts /dev/pts
  while read -r folder; do
    [[ -d /run/machine-tmp/$folder ]] || continue
    mkdir "/tmp/$folder"
    mount --rbind "/run/machine-tmp/$folder" "/tmp/$folder"
  done <"$config/shared-tmp"
}
