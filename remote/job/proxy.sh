# The internet for a node that has none: a site's proxy, or a SOCKS tunnel through the login node.

# Adds the usual proxy variables, except those that the job sets itself.
open_proxy() {
  local url=${CTX_PLAN[proxy]} tunnel_port direct_hosts name
  if [[ $url == login ]]; then
    # A setup on the login node is there already.
    [[ -n ${SLURM_JOB_ID-} ]] || return 0
    open_tunnel tunnel_port || return
    url=socks5h://127.0.0.1:$tunnel_port
  fi
  find_direct_hosts direct_hosts
  add_proxy_variable no_proxy "$direct_hosts"
  for name in http_proxy https_proxy all_proxy; do
    add_proxy_variable "$name" "$url"
  done
}

# find_direct_hosts &HOSTS: the job's own nodes are reached without the proxy.
find_direct_hosts() {
  local variable hosts=''
  for variable in "${STATE_VARIABLES[@]}"; do
    if [[ $variable == SORTIE_@(NODES|GROUP_+([A-Z0-9_]))=?* && ,$hosts != *",${variable#*=},"* ]]; then
      hosts+=${variable#*=},
    fi
  done
  set_result "$1" "${hosts//:+([0-9]),/,}localhost,127.0.0.1,::1${no_proxy:+,$no_proxy}"
}

# add_proxy_variable NAME VALUE: in both spellings. A job that sets one of them decides the other too.
add_proxy_variable() {
  if ! find_variable _ "$1" && ! find_variable _ "${1^^}"; then
    add_default_variables "$1=$2" "${1^^}=$2"
  fi
}

# open_tunnel &PORT: the tunnel lasts as long as this process, which is about to become the user's program.
open_tunnel() {
  local watched=$BASHPID answer login_node=${CTX_PLAN[proxy_host]}
  # The keeper answers on stdout. Its other errors are about processes that have ended.
  answer=$( (keep_tunnel "$watched" </dev/null 2>/dev/null &))
  if [[ $answer == +([0-9]) ]]; then
    set_result "$1" "$answer"
    return 0
  fi
  echo "sortie: $HOSTNAME cannot reach the login node $login_node by SSH, which proxy: login needs." \
    "ssh says: $answer" >&2
  echo "sortie: \`ssh $login_node true\` must work on a node with no question asked." \
    "Or set proxy to a URL, or to none." >&2
  return 1
}

# keep_tunnel WATCHED_PID: prints the port, or ssh's complaint. It then opens the tunnel again whenever that breaks.
keep_tunnel() {
  local watched=$1 errors_file=$CTX_SCRATCH_DIR/.tunnel.$BASHPID port ssh_pid try complaint
  # The program may need the network to save its work after a signal.
  trap '' TERM HUP INT QUIT USR1 USR2
  # ssh may need the user's agent or Kerberos settings.
  export_user_variables
  forget_port_claims
  for try in 1 2 3 4 5 6; do
    claim_free_port port
    start_tunnel ssh_pid "$port" "$watched" "$errors_file" && break
    complaint=$(grep -v '^Warning: Permanently' "$errors_file" | tail -n 3)
    if ((try == 6)) || ! is_passing_refusal "$complaint"; then
      echo "${complaint//[$'\r\n']/ }"
      release_ports
      return
    fi
    sleep "$((RANDOM % (try * 2))).$RANDOM"
  done
  echo "$port"
  exec >/dev/null
  release_ports

  while is_alive "$watched"; do
    is_alive "$ssh_pid" || start_tunnel ssh_pid "$port" "$watched" "$errors_file" || sleep 2
    sleep 0.5
  done
  send_signal KILL "$ssh_pid"
}

# is_passing_refusal COMPLAINT: sshd turns away part of a burst of logins, such as a sweep's.
is_passing_refusal() {
  [[ $1 == *@(exchange_identification|Connection closed|Connection reset|Address already in use)* ]]
}

# start_tunnel &SSH_PID PORT WATCHED_PID ERRORS_FILE: returns once the port is open, and fails if ssh ends first.
start_tunnel() {
  local port=$2 watched=$3 errors_file=$4 new_keys=accept-new started
  # Before OpenSSH 7.6, "no" did the same: it refuses to forward for a host whose key has changed.
  ssh -G -o StrictHostKeyChecking=accept-new host >/dev/null || new_keys=no
  ssh -N -D "127.0.0.1:$port" -o BatchMode=yes -o ExitOnForwardFailure=yes -o ConnectTimeout=15 \
    -o ServerAliveInterval=30 -o ControlPath=none -o "StrictHostKeyChecking=$new_keys" \
    -- "${CTX_PLAN[proxy_host]}" >/dev/null 2>"$errors_file" &
  started=$!
  set_result "$1" "$started"
  until is_listening "$port"; do
    is_alive "$watched" || send_signal KILL "$started"
    is_alive "$started" || return
    sleep 0.05
  done
}
