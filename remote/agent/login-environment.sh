# Finds the user's environment at their prompt, which is often where Slurm is put on the PATH.
# A profile can take seconds, so only the first session of an SSH connection runs it, and caches the result in the
# private folder.

# These differ from one session to the next.
SESSION_VARIABLES='@(SSH_*|KRB5CCNAME|XDG_SESSION_*)'

# The process that all sessions of this connection share.
declare -g STATE_CONNECTION
# NAME=VALUE items: what sshd has set, before any rc file ran.
declare -ga STATE_SSHD_ITEMS
# Such as `slurm 23.02.7`. It is cached with the variables.
declare -g STATE_SLURM_VERSION

# load_login_environment &CLUSTER_NAME: Slurm's name for the login node's own cluster.
load_login_environment() {
  local login_cache session_items=() name item user_path
  read_sshd_environment
  for name in "${!STATE_USER_VARIABLES[@]}"; do
    # shellcheck disable=SC2053 # The constants are patterns.
    if [[ $name == $SESSION_VARIABLES || $name == $CREDENTIAL_VARIABLES ]]; then
      session_items+=("$name=${STATE_USER_VARIABLES[$name]}")
    fi
  done

  find_login_cache login_cache
  [[ ! -s $login_cache ]] || load_dump "$login_cache"
  if [[ -z ${STATE_USER_VARIABLES[_SORTIE_CLUSTER]} ]]; then
    trace 'running the login profile'
    (capture_login_environment "$CTX_SESSION_DIR/login") 2>/dev/null {STATE_WIRE_FD}>&-
    mv -f "$CTX_SESSION_DIR/login" "$login_cache"
    # What older connections have left. Other sessions may be deleting it too.
    find "$CTX_PRIVATE_DIR" -mindepth 1 -maxdepth 1 -mtime +6 ! -name "$CTX_PROGRAM_ID.sh" -exec rm -rf {} + 2>/dev/null
    load_dump "$login_cache"
  fi

  set_result "$1" "${STATE_USER_VARIABLES[_SORTIE_CLUSTER]}"
  STATE_SLURM_VERSION=${STATE_USER_VARIABLES[_SORTIE_VERSION]}
  adopt_dumped_umask
  drop_user_variables "@(_SORTIE_@(CLUSTER|VERSION)|$SESSION_VARIABLES)"
  for item in "${session_items[@]}"; do
    add_user_item "$item"
  done
  USER=${USER:-$(id -un)}
  # sortie's own tools come from sshd's PATH, and only what that lacks from the user's.
  find_user_variable user_path PATH
  append_to_path "$user_path"
}

# The login shell that has started this process has run some rc files, but /proc still has what it was started with.
# Starting from what those files have left would differ from a login: `module load` does nothing the second time.
read_sshd_environment() {
  local item name is_from_sshd='' parent_id
  STATE_SSHD_ITEMS=()
  STATE_CONNECTION=${SORTIE_CONNECTION:-$PPID}
  # Only a session that came by SSH has this name.
  if [[ $0 == sortie ]]; then
    while IFS= read -r -d '' item; do
      STATE_SSHD_ITEMS+=("$item")
      [[ $item != SSH_CONNECTION=* ]] || is_from_sshd=1
    done 2>/dev/null <"/proc/$PPID/environ"
  fi
  if [[ -n $is_from_sshd ]] && read_process _ parent_id _ _ "$PPID"; then
    STATE_CONNECTION=$parent_id
  else
    STATE_SSHD_ITEMS=()
    for name in "${!STATE_USER_VARIABLES[@]}"; do
      STATE_SSHD_ITEMS+=("$name=${STATE_USER_VARIABLES[$name]}")
    done
  fi
  for item in "${STATE_SSHD_ITEMS[@]}"; do
    [[ $item != PATH=* ]] || PATH=${item#PATH=}
  done
  append_to_path /usr/bin:/bin
}

# find_login_cache &FILE: deletes it if the user has changed an rc file since.
find_login_cache() {
  local key stat_fields=() file rc_file
  if [[ -n ${SSH_CONNECTION-} ]]; then
    # The process's start time tells it from an earlier one with the same id. /proc may hide it.
    read -ra stat_fields 2>/dev/null <"/proc/$STATE_CONNECTION/stat"
    key="$SSH_CONNECTION $STATE_CONNECTION ${stat_fields[21]-}"
  else
    # Without SSH, the cache lasts until the hour ends.
    printf -v key '%(%j%H)T %s' -1 "${SLURM_CONF-}"
  fi
  key="$key $HOSTNAME ${HOME: -80}"
  file=$CTX_PRIVATE_DIR/prompt.${key//[^[:alnum:]]/_}
  for rc_file in ~/.{profile,bash_profile,bash_login,bashrc,zprofile,zshenv,zshrc,login,cshrc,tcshrc,config/fish/config.fish}; do
    if [[ -e $file && $rc_file -nt $file ]]; then
      rm -f "$file"
    fi
  done
  set_result "$1" "$file"
}

# capture_login_environment FILE: its last items are what Slurm says of itself.
# It changes this process's variables.
capture_login_environment() {
  local file=$1 sshd_path=$PATH session_path item user_path other_path cluster_name
  : >"$file"
  find_user_variable session_path PATH
  forget_user_environment
  for item in "${STATE_SSHD_ITEMS[@]}"; do
    add_user_item "$item"
  done
  dump_prompt_environment "$file" "$CREDENTIAL_VARIABLES"
  # Where the user's shell is not bash, only bash's profile may have Slurm.
  if ! has_slurm_on_path user_path "$file" && dump_login_shell "$file.bash" bash plain "$CREDENTIAL_VARIABLES"; then
    has_slurm_on_path other_path "$file.bash"
    # A later item counts.
    cat "$file" >>"$file.bash" && cat "$file.bash" >"$file"
  fi

  # /etc/profile may have reset the PATH.
  PATH=${user_path:-$sshd_path}
  append_to_path "$other_path:$session_path:$sshd_path"
  printf 'PATH=%s\0' "$PATH" >>"$file"
  PATH=$sshd_path:$PATH
  load_dump "$file"
  find_cluster_name cluster_name
  printf '%s\0' "_SORTIE_CLUSTER=$cluster_name" "_SORTIE_VERSION=$(slurm 20 srun --version)" >>"$file"
}

# has_slurm_on_path &PATH DUMP_FILE
has_slurm_on_path() {
  local item
  set_result "$1" ''
  while IFS= read -r -d '' item; do
    [[ $item != PATH=* ]] || set_result "$1" "${item#PATH=}"
  done <"$2"
  PATH=${!1} type -P sbatch >/dev/null
}

# find_cluster_name &NAME: slurm.conf comes first, so that runs can be listed while the controller is down.
# sed complains of those files that are missing.
find_cluster_name() {
  local own_conf pattern='s/^ *ClusterName *= *"\?\([[:alnum:]_.-]\+\).*/\L\1/Ip' names
  find_user_variable own_conf SLURM_CONF
  names=$(sed -n "$pattern" "${own_conf:-/etc/slurm/slurm.conf}" /etc/slurm-llnl/slurm.conf /run/slurm/conf/slurm.conf)
  [[ -n $names ]] || names=$(slurm 20 scontrol show config | sed -n "$pattern")
  set_result "$1" "${names%%$'\n'*}"
}
