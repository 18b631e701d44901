# An SSH server inside the job, for editors, scp and rsync. It speaks on stdin and stdout, and admits one key.

serve_ssh() {
  local sshd old_dir files_dir=$CTX_SCRATCH_DIR/.ssh.$BASHPID
  if ! sshd=$(PATH=$PATH:/usr/sbin:/sbin type -P sshd); then
    echo "sortie: $HOSTNAME has no sshd." >&2
    exit 125
  fi
  on_exit rm -rf "$files_dir"
  # A connection that was cut ends by KILL, and leaves its files.
  for old_dir in "$CTX_SCRATCH_DIR"/.ssh.*; do
    if [[ $old_dir == "$files_dir" || ! -d /proc/${old_dir##*.} ]]; then
      rm -rf "$old_dir"
    fi
  done

  mkdir -m 700 "$files_dir" || exit 125
  # Whatever the user's `activate` prints would break the protocol.
  (print_key_options </dev/null 3>"$files_dir/keys" >/dev/null 2>&1) || exit 125
  printf ' %s\n' "${CTX_PLAN[exec_key]}" >>"$files_dir/keys"
  printf '%s\n' \
    "AuthorizedKeysFile \"${files_dir//%/%%}/keys\"" \
    'PermitUserEnvironment yes' \
    'AuthenticationMethods publickey' \
    'PasswordAuthentication no' \
    'ChallengeResponseAuthentication no' \
    'UsePAM no' \
    'StrictModes no' \
    'PidFile none' \
    'UseDNS no' \
    'PrintMotd no' \
    'PrintLastLog no' \
    'LogLevel FATAL' \
    'GatewayPorts clientspecified' \
    'Subsystem sftp internal-sftp' >"$files_dir/config"
  (exec_for_user "$sshd" -i -e -f "$files_dir/config" -h "$CTX_STORE/ssh/host_key")
}

# sshd starts its sessions with an empty environment, so the job's goes in as options of the key. They go to fd 3.
print_key_options() {
  restore_user_environment
  # shellcheck source=/dev/null
  source "$CTX_ATTEMPT_DIR/shell"
  export "${STATE_VARIABLES[@]}"
  cd "$CTX_WORK_DIR" && eval "${CTX_PLAN[activate]}"
  printf 'environment="SORTIE_SSH=1"' >&3
  local _name
  for _name in $(compgen -e); do
    print_environment_option "$_name" "${!_name}" >&3
  done
}

# print_environment_option NAME VALUE
print_environment_option() {
  local name=$1 value=$2
  [[ $name != @(PWD|OLDPWD|SHLVL|_|TERM|SSH_*) ]] || return 0
  # The file has no way to write these.
  [[ $value != *$'\n'* && $value != *\\ && $value != *\\\"* ]] || return 0
  printf ',environment="%s=%s"' "$name" "${value//\"/\\\"}"
}
