# The variables of the user's login shell, which is often where Slurm is put on the PATH.
# A profile can take seconds, so only the first session of an SSH connection runs it, and caches the result in the
# private folder. Variables that are named like credentials are left out: jobs run the profile themselves.

# The process that all sessions of this connection share.
declare -g STATE_CONNECTION
# Such as `slurm 23.02.7`. It is cached with the variables.
declare -g STATE_SLURM_VERSION

# load_login_environment &CLUSTER_NAME: Slurm's name for the cluster is cached with the variables, as `site_name`.
load_login_environment() {
  local login_cache session_path=$PATH site_name=''
  STATE_CONNECTION=${SORTIE_CONNECTION:-$PPID}
  unset SORTIE_CONNECTION
  find_login_cache login_cache
  if [[ -s $login_cache ]]; then
    # bash refuses to set some exported variables, such as UID.
    # shellcheck source=/dev/null
    source "$login_cache" 2>/dev/null
  fi

  if [[ -z $site_name ]]; then
    trace 'running the login profile'
    # What a profile prints is of no use here, and it must not reach the client.
    capture_login_environment "$CTX_SESSION_DIR/login" "$session_path" >/dev/null 2>&1
    find_cluster_name site_name 2>/dev/null
    STATE_SLURM_VERSION=$(timeout 20 srun --version 2>/dev/null)
    printf 'site_name=%q STATE_SLURM_VERSION=%q\n' "$site_name" "$STATE_SLURM_VERSION" >>"$CTX_SESSION_DIR/login"
    mv -f "$CTX_SESSION_DIR/login" "$login_cache"
    # What older connections have left. Other sessions may be deleting it too.
    find "$CTX_PRIVATE_DIR" -mindepth 1 -maxdepth 1 -mtime +6 ! -name "$CTX_PROGRAM_ID.sh" -exec rm -rf {} + 2>/dev/null
  fi

  note_inherited_variables
  append_to_path "$session_path"
  USER=${USER:-$(id -un)}
  use_plain_locale
  forget_slurm_filters
  set_result "$1" "$site_name"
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
  file=$CTX_PRIVATE_DIR/login.${key//[^[:alnum:]]/_}
  for rc_file in ~/.{profile,bash_profile,bashrc,zprofile,zshenv,login,cshrc,tcshrc}; do
    if [[ -e $file && $rc_file -nt $file ]]; then
      rm -f "$file"
    fi
  done
  set_result "$1" "$file"
}

# capture_login_environment FILE SESSION_PATH: tries shells until one of them has Slurm on its PATH.
capture_login_environment() {
  local shell script=$CTX_SESSION_DIR/dump
  printf '%s\nprint_exports >%q\n' "$(declare -f print_exports)" "$1" >"$script"
  # Last, as an interactive shell: many rc files return early in any other.
  for shell in "${SHELL:-bash}" bash interactive; do
    case $shell in
      interactive) timeout -k 2 20 "${SHELL:-bash}" -l -i -c "exec bash '$script'" ;;
      *csh) echo "exec bash '$script'" | timeout 60 "$shell" -l ;;
      *) timeout 60 "$shell" -l -c "exec bash '$script'" ;;
    esac {STATE_WIRE_FD}>&-
    # shellcheck source=/dev/null
    source "$1"
    append_to_path "$2"
    if hash sbatch; then
      return 0
    fi
  done
}

# Runs in a bash of its own, so it can call no other function.
print_exports() {
  local name
  for name in $(compgen -e); do
    case $name in
      SSH_* | PWD | OLDPWD | SHLVL | _ | KRB5CCNAME | XDG_SESSION_* | SHELLOPTS | BASHOPTS) ;;
      *TOKEN* | *SECRET* | *PASSW* | *_KEY | *_KEY_* | *APIKEY* | *CREDENTIAL*) ;;
      *) printf 'export %s=%q\n' "$name" "${!name}" ;;
    esac
  done
}

# find_cluster_name &NAME: slurm.conf comes first, so that runs can be listed while the controller is down.
# sed complains of those files that are missing.
find_cluster_name() {
  local files=("${SLURM_CONF:-/etc/slurm/slurm.conf}" /etc/slurm-llnl/slurm.conf /run/slurm/conf/slurm.conf)
  local pattern='s/^ *ClusterName *= *"\?\([[:alnum:]_.-]\+\).*/\L\1/Ip' names
  names=$(sed -n "$pattern" "${files[@]}")
  [[ -n $names ]] || names=$(timeout 20 scontrol show config | sed -n "$pattern")
  set_result "$1" "${names%%$'\n'*}"
}
