# shellcheck shell=bash
# The cluster sees the machine's files, with the unpacked packages over /usr and an /etc of its own.
# Part of boot.sh, which sets STATE and CONFIG.

# mount_system DIRECTORY: the mounts that all hosts share.
mount_system() {
  local directory=$1 layer layers=() system=/ gpu command
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir -p "$STATE" /run/{etc,layers,local,machine-tmp,munge,mysqld}
  mount --bind "$directory" "$STATE"
  mount --rbind /tmp /run/machine-tmp
  cd /
  while read -r layer; do
    layers+=("/run/layers/${#layers[@]}")
    ln -s "$layer" "${layers[-1]}"
  done <"$CONFIG/layers"
  if [[ -s $CONFIG/system ]]; then system=$(<"$CONFIG/system"); fi

  # cp complains about the files that only root may read. They are not needed.
  cp -RP --preserve=mode,timestamps "$system/etc/." /run/etc 2>/dev/null || true
  chmod -R u+w /run/etc
  for layer in "${layers[@]}"; do cp -RPn "$layer/etc/." /run/etc 2>/dev/null || true; done
  rm -rf /run/etc/{shadow*,gshadow*,slurm,ssh}
  cp -R --remove-destination "$CONFIG/etc/." /run/etc
  mount --bind /run/etc /etc
  if [[ $system != / ]]; then mount --bind "$system/usr" /usr; fi
  overlay /usr "${layers[@]}"
  hash -r

  # Slurm checks that a GPU's file is a device, and never opens it.
  for gpu in 0 1 2 3; do ln -sf /dev/null "$STATE/dev/gpu$gpu"; done
  # This folder is first on the PATH, so that another Slurm that the user has installed is not used.
  for command in sacct sbatch scancel scontrol sinfo squeue srun; do ln -sf "/usr/bin/$command" "$STATE/bin"; done
}

# overlay FOLDER LAYER...: lays each layer's FOLDER over the machine's.
overlay() {
  local target=$1 layer lower='' child
  shift
  for layer; do
    if [[ -d $layer$target ]]; then lower+=$layer$target:; fi
  done
  [[ -n $lower ]] || return 0
  if mount -t overlay -o "lowerdir=$lower$target" overlay "$target"; then return 0; fi
  # The kernel refuses an overlay on a folder with mounts below it, as under WSL and in containers. In that case,
  # overlay each subfolder. In any other, this grep fails and ends the boot.
  grep -q " $target/" /proc/self/mounts
  for child in "$target"/*; do
    if [[ -d $child && ! -L $child ]]; then overlay "$child" "$@"; fi
  done
}

# The mounts that each host has to itself.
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
  done <"$CONFIG/shared-tmp"
}
