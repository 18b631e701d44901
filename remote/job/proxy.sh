# The internet for a node that has none: a site's proxy, or a SOCKS tunnel through the login node.

# Puts the usual proxy variables before $variables, so that the job's own win.
open_proxy() {
  local url=${plan[proxy]} name direct='' line settings=()
  if [[ $url == login ]]; then
    # A setup on the login node is there already.
    [[ -n ${SLURM_JOB_ID-} ]] || return 0
    open_tunnel || return
    url=socks5h://127.0.0.1:$tunnel_port
  fi
  for line in "${variables[@]}"; do [[ $line != SORTIE_@(NODES|GROUP_+([A-Z0-9_]))=?* || ,$direct == *",${line#*=},"* ]] || direct+=${line#*=},; done
  direct=${direct//:+([0-9]),/,}localhost,127.0.0.1,::1${no_proxy:+,$no_proxy}
  for name in http_proxy https_proxy all_proxy; do add_proxy_setting $name "$url"; done
  add_proxy_setting no_proxy "$direct"
  variables=("${settings[@]}" "${variables[@]}")
}

# A job that states one spelling of a variable decides the other too.
add_proxy_setting() {
  is_among_variables "$1" || is_among_variables "${1^^}" || settings+=("$1=$2" "${1^^}=$2")
}

# Sets $tunnel_port. The tunnel lasts as long as this process, which is about to become the user's program.
open_tunnel() {
  local watched=$BASHPID answer
  answer=$( (keep_tunnel "$watched" </dev/null 2>/dev/null &) )
  tunnel_port=$answer
  [[ $answer != +([0-9]) ]] || return 0
  echo "sortie: $HOSTNAME cannot reach the login node ${plan[proxy_host]} by SSH, which proxy: login needs. ssh says: $answer" >&2
  echo "sortie: \`ssh ${plan[proxy_host]} true\` must work on a node with no question asked. Or set proxy to a URL, or to none." >&2
  return 1
}

# keep_tunnel PID: prints the port, or ssh's complaint, and opens the tunnel again whenever it breaks.
keep_tunnel() {
  local tunnel try complaint claimed claimed_ports=() said=$scratch/.tunnel.$BASHPID
  # The program may need the network to save its work after a signal.
  trap '' TERM HUP INT QUIT USR1 USR2
  for try in 1 2 3 4 5 6; do
    claim_free_port
    start_tunnel "$1" && break
    complaint=$(grep -v '^Warning: Permanently' "$said" | tail -n 3)
    # sshd turns away part of a burst of logins, such as a sweep's.
    if ((try == 6)) || [[ $complaint != *@(exchange_identification|Connection closed|Connection reset|Address already in use)* ]]; then
      echo "${complaint//[$'\r\n']/ }"
      release_ports
      return
    fi
    sleep "$((RANDOM % (try * 2))).$RANDOM"
  done
  echo "$claimed"
  exec >/dev/null
  release_ports
  while kill -0 "$1"; do
    kill -0 "$tunnel" || start_tunnel "$1" || sleep 2
    sleep 0.5
  done
  kill -KILL "$tunnel"
}

start_tunnel() {
  local new_keys=accept-new
  # Before OpenSSH 7.6, "no" did the same: it refuses to forward for a host whose key has changed.
  ssh -G -o StrictHostKeyChecking=accept-new host >/dev/null || new_keys=no
  ssh -N -D "127.0.0.1:$claimed" -o BatchMode=yes -o ExitOnForwardFailure=yes -o ConnectTimeout=15 -o ServerAliveInterval=30 \
    -o ControlPath=none -o StrictHostKeyChecking=$new_keys -- "${plan[proxy_host]}" >/dev/null 2>"$said" &
  tunnel=$!
  until is_listening "$claimed"; do
    kill -0 "$1" || kill -KILL "$tunnel"
    kill -0 "$tunnel" || return
    sleep 0.05
  done
}
