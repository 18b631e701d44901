# enroot, which is also what Pyxis runs. An image is one squashfs file on the shared file system. Each node unpacks
# it once, and all containers on that node share the copy, read-only.

# The folder of this process's image on this node. The image's files are in `rootfs` there.
declare -g STATE_ENROOT_DIR
# Held until the container is set up, since enroot gives up after waiting 30 s for other ranks to set up theirs.
declare -g STATE_ENROOT_START_FD
# The named pipe from which enroot reads the script that starts the program.
declare -g STATE_ENROOT_PIPE

# enroot_convert RUNTIME SOURCE FOLDER TEMPORARY_DIR PLAIN_HTTP USER PASSWORD
enroot_convert() {
  local source=$2 folder=$3 temporary_dir=$4 plain_http=$5 user=$6 password=$7
  if ! type -P enroot >/dev/null; then
    keep_for_nodes "$source" "$folder" "$plain_http"
    return
  fi
  # The site's folders may exist only on compute nodes. Its cache would keep a copy that `sortie rm` could not free.
  export ENROOT_CACHE_PATH=$temporary_dir ENROOT_DATA_PATH=$temporary_dir
  export ENROOT_RUNTIME_PATH=$temporary_dir ENROOT_TEMP_PATH=$temporary_dir
  if [[ -n $user ]]; then
    export ENROOT_CONFIG_PATH=$temporary_dir
    print_enroot_credentials "$source" "$user" "$password" >"$temporary_dir/.credentials" || return
  fi
  import_enroot_image "$source" "$folder/image" "$temporary_dir" "$plain_http"
}

# enroot_workdir &FOLDER RUNTIME IMAGE
enroot_workdir() {
  open_enroot_image "$3" || exit
  # An image that was not imported from a registry may have no such script.
  set_result "$1" "$(sed -n 's/^cd "\(\/..*\)" && unset OLDPWD.*/\1/p' "$STATE_ENROOT_DIR/rootfs/etc/rc" 2>/dev/null)"
}

# enroot_entry &WORDS IMAGE
# /etc/rc runs the entry point. It is kept from going to the image's WORKDIR first.
enroot_entry() {
  set_array "$1" /bin/sh -c '[ -f /etc/rc ] || {
      echo "sortie: the image has no entry point, so the job needs a run." >&2
      exit 1
    }
    cd() { :; }
    . /etc/rc'
}

# enroot_run RUNTIME IMAGE START_DIR [WORD...]
enroot_run() {
  local image=$2 start_dir=$3 words=("${@:4}") fstab
  ((${#words[@]} > 0)) || enroot_entry words "$image"
  open_enroot_image "$image" || exit
  # enroot's own --mount cannot name a path with a colon.
  find_enroot_fstab fstab
  export SORTIE_ENROOT_FSTAB=$fstab
  # shellcheck disable=SC2016 # For enroot.
  echo 'mounts() { printf %s "$SORTIE_ENROOT_FSTAB"; }' >"$STATE_ENROOT_DIR/config" || exit
  feed_enroot_start_script "$start_dir" || exit
  export_enroot_gpu_settings
  # A login shell would reset the image's PATH. sortie mounts the home folder itself.
  export ENROOT_ROOTFS_WRITABLE=n ENROOT_LOGIN_SHELL=n ENROOT_MOUNT_HOME=n ENROOT_UNSHARE_PID=n ENROOT_UNSHARE_NET=n
  unset BASH_ENV ENV
  cd / && exec_for_user enroot start --conf "$STATE_ENROOT_DIR/config" --rc "$STATE_ENROOT_PIPE" rootfs "${words[@]}"
}

# Pyxis runs enroot on the compute nodes. The login node need not have it.
has_pyxis() {
  [[ $(srun --help 2>&1) == *--container-image* ]]
}

# find_enroot_fstab &TEXT
find_enroot_fstab() {
  local binds
  find_final_binds binds
  binds=("${binds[@]//\\/\\134}")
  binds=("${binds[@]// /\\040}")
  binds=("${binds[@]//$'\t'/\\011}")
  binds=("${binds[@]//$'\n'/\\012}")
  printf -v "$1" '%s %s none rbind,x-create=auto\n' "${binds[@]}"
}

# feed_enroot_start_script START_DIR
# enroot's own --env is an argument, and cannot hold a newline. So the variables are in a script, which never reaches a
# disk. enroot reads it as the last step of setting up, so the writer takes over the lock on starting.
feed_enroot_start_script() {
  mkfifo -m 600 "$STATE_ENROOT_PIPE" || return
  (
    {
      print_enroot_start_script "$1" | dd of="$STATE_ENROOT_PIPE" conv=nocreat status=none
      rm -f "$STATE_ENROOT_PIPE"
    } &
  ) </dev/null >/dev/null 2>&1
  exec {STATE_ENROOT_START_FD}>&-
}

# If enroot has failed before reading the script, this lets the writer go.
close_enroot_pipe() {
  [[ -p $STATE_ENROOT_PIPE ]] || return 0
  exec <>"$STATE_ENROOT_PIPE"
  rm -f "$STATE_ENROOT_PIPE"
}

# print_enroot_start_script START_DIR: for the image's sh, which starts with the image's variables and no others.
# shellcheck disable=SC2016,SC2053 # The text is for that shell, and the constant is a pattern.
print_enroot_start_script() {
  local name value variable quoted
  for name in $(restore_user_environment && compgen -e); do
    [[ $name != $HOST_ONLY_VARIABLES && $name != ?(SORTIE_)ENROOT_* ]] || continue
    find_user_variable value "$name"
    quote_for_sh quoted "$value"
    printf '[ -n "${%s+set}" ] || %s=%s; export %s\n' "$name" "$name" "$quoted" "$name"
  done
  for variable in "${STATE_VARIABLES[@]}"; do
    quote_for_sh quoted "$variable"
    # Without `command`, the shell would exit over a name that it keeps read-only.
    printf 'command export %s\n' "$quoted"
  done
  quote_for_sh quoted "$1"
  printf 'export PATH\ncd %s && exec "$@"\n' "$quoted"
}

# quote_for_sh &QUOTED TEXT: bash's own %q is not for every shell.
quote_for_sh() {
  local quote="'" escaped="'\\''"
  # Not between double quotes, where bash 4.2 would keep the inner ones.
  local inner=${2//$quote/"$escaped"}
  set_result "$1" "'$inner'"
}

# enroot's hooks read these variables to choose the drivers that the container gets.
export_enroot_gpu_settings() {
  local variable
  if has_gpus && [[ -e /dev/nvidiactl ]]; then
    # As outside a container, Slurm's cgroup and CUDA_VISIBLE_DEVICES choose among them.
    export NVIDIA_VISIBLE_DEVICES=all
    if ! grep -qs ^NVIDIA_DRIVER_CAPABILITIES= "$STATE_ENROOT_DIR/rootfs/etc/environment"; then
      export NVIDIA_DRIVER_CAPABILITIES=${NVIDIA_DRIVER_CAPABILITIES:-compute,utility}
    fi
  else
    # A CUDA image asks for all GPUs, and would not start on a node without the driver.
    export NVIDIA_VISIBLE_DEVICES=void
  fi
  for variable in "${STATE_VARIABLES[@]}"; do
    [[ $variable != @(NVIDIA|MELLANOX)_* ]] || export "${variable?}"
  done
}

# open_enroot_image IMAGE: unpacks it unless this node has done so, and points enroot at the copy.
open_enroot_image() {
  local image=$1 storage_dir version in_use_fd
  [[ -z $STATE_ENROOT_DIR ]] || return 0
  if ! type -P enroot >/dev/null; then
    echo "sortie: enroot was not found on $HOSTNAME. Only the compute nodes may have it, so run the setup there." >&2
    return 1
  fi
  open_enroot_storage storage_dir || return
  # The hook for GPUs leaves empty libraries behind, which would break a job without them.
  version=$({ stat -L -c '%n %s %y' "$image" && has_gpus && echo gpus; } | md5sum)
  STATE_ENROOT_DIR=$storage_dir/${version%% *}
  mkdir -p "$STATE_ENROOT_DIR" || return
  export ENROOT_DATA_PATH=$STATE_ENROOT_DIR

  # enroot closes this process's files, so a watcher holds the lock that says the copy is in use.
  exec {in_use_fd}<>"$STATE_ENROOT_DIR/in-use" || return
  flock -s "$in_use_fd" || return
  touch "$STATE_ENROOT_DIR/in-use" || return
  after_this_process close_enroot_pipe
  exec {in_use_fd}>&-

  exec {STATE_ENROOT_START_FD}>"$STATE_ENROOT_DIR/starting" || return
  flock "$STATE_ENROOT_START_FD" || return
  [[ ! -L $STATE_ENROOT_DIR/ready || ! -d $STATE_ENROOT_DIR/rootfs ]] || return 0
  drop_unused_enroot_images "$storage_dir"
  unpack_enroot_image "$image"
}

# open_enroot_storage &FOLDER: a private folder where the site keeps containers, or else on the node's own disk.
open_enroot_storage() {
  local private_dir=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/sortie-enroot-$UID data_dir folder
  make_private_enroot_folder "$private_dir" || return
  STATE_ENROOT_PIPE=$private_dir/start.$HOSTNAME.$BASHPID.$RANDOM
  # enroot's defaults are below /run and the home folder. A node may lack the first, and the second is shared.
  export ENROOT_RUNTIME_PATH=$private_dir/run
  if can_execute_in "$private_dir"; then
    export XDG_DATA_HOME=$private_dir
  fi
  # enroot is a bash script, and before version 4 no command of it prints its settings.
  # shellcheck disable=SC2016 # For that script.
  data_dir=$(BASH_ENV=/dev/stdin enroot version <<<'trap "echo \"\$ENROOT_DATA_PATH\"" EXIT' | grep -m 1 ^/)
  # A folder that the site has chosen may be shared by users and by nodes.
  folder=${data_dir:-$private_dir}/sortie-$UID-$HOSTNAME
  make_private_enroot_folder "$folder" || return
  set_result "$1" "$folder"
}

# can_execute_in FOLDER: it is not on a `noexec` mount.
can_execute_in() {
  [[ -x $1/probe ]] || { : >>"$1/probe" && chmod u+x "$1/probe" && [[ -x $1/probe ]]; }
}

# make_private_enroot_folder FOLDER
make_private_enroot_folder() {
  # Another rank may be making it too. What counts is checked next.
  [[ -d $1 ]] || mkdir -m 700 "$1" 2>/dev/null
  if [[ ! -O $1 || -L $1 ]]; then
    echo "sortie: cannot make enroot's folder $1 on $HOSTNAME." >&2
    return 1
  fi
}

# drop_unused_enroot_images STORAGE_DIR: those whose file is gone, or that were last started over a day ago.
drop_unused_enroot_images() {
  local folder
  for folder in "$1"/*; do
    [[ -d $folder/rootfs ]] || continue
    [[ ! -e $folder/ready || -n $(find "$folder/in-use" -mtime +0) ]] || continue
    if flock -n 0; then
      remove_tree "$folder"/{ready,rootfs,import}
    fi <>"$folder/in-use"
  done
}

# unpack_enroot_image IMAGE
unpack_enroot_image() {
  local image=$1 import_dir=$STATE_ENROOT_DIR/import output status
  remove_tree "$STATE_ENROOT_DIR"/{ready,rootfs,import} || return
  output=$(
    exec 2>&1 </dev/null
    if ! is_squashfs "$image"; then
      import_on_node "$image" "$import_dir" || exit
      image=$import_dir/image
    fi
    enroot create --name rootfs "$image"
  )
  status=$?
  remove_tree "$import_dir"
  if ((status != 0)); then
    remove_tree "$STATE_ENROOT_DIR/rootfs"
    echo "sortie: enroot could not prepare the image in ${STATE_ENROOT_DIR%/*} on $HOSTNAME: $output" >&2
    if [[ $output == *@(No space left|quota exceeded)* ]]; then
      echo "sortie: to use a larger folder, set ENROOT_DATA_PATH in the cluster's container.env." >&2
    fi
    return 1
  fi
  # A link, which shows when the image has been deleted.
  ln -s "$1" "$STATE_ENROOT_DIR/ready"
}
