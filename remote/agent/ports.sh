# TCP connections into a job, also at sites where sshd forwards none.

stream_dial() {
  local run=$1 slurm_id=$2 het_group=$3 node=$4 host=$5 port=$6 relay submission gpu_options=()
  relay=(/bin/bash --norc -p -c "PATH=/usr/bin:/bin:\$PATH; $(declare -f relay_port print_listening_addresses); relay_port \"\$@\"" relay "$host" "$port")
  require_tunnels_allowed
  [[ -z $run ]] || keep_in_use "$run"
  if [[ -z $node ]]; then
    pipe_through "${relay[@]}"
  else
    if [[ -n $run ]]; then
      require_own_job "$run" "$slurm_id"
      store_latest_submission submission "$CTX_STORE/runs/$run"
      find_step_gpu_options gpu_options "$CTX_STORE/runs/$run/plan.$submission"
    fi
    pipe_through become_step "$slurm_id" "$het_group" "$node" "${gpu_options[@]}" --unbuffered "${relay[@]}"
  fi
}

# sshd's own settings cannot tell these tunnels from any other command, so a site says it in the login environment.
require_tunnels_allowed() {
  [[ -z ${STATE_USER_VARIABLES[SORTIE_NO_TUNNELS]} ]] || fail refused "This site does not allow tunnels into jobs: \
SORTIE_NO_TUNNELS is set on $HOSTNAME." 'sortie exec and sortie shell still work. Ask the site how to reach a port of a job.'
}

# relay_port HOST PORT: prints + once it is connected. With no host, it tries wherever this machine listens on the port.
# This function and the next run in a bash of their own, so they can call no other.
relay_port() {
  local address is_connected='' reader
  for address in ${1:-$(print_listening_addresses "$2") 127.0.0.1}; do
    # The client says that nothing listens.
    if { exec 3<>"/dev/tcp/$address/$2"; } 2>/dev/null; then
      is_connected=1
      break
    fi
  done
  [[ -n $is_connected ]] || exit 0
  printf + || exit 0
  # Either end may close the connection at any time.
  exec 2>/dev/null
  cat <&3 &
  reader=$!
  {
    # bash cannot close half a socket. Without perl, the answer to a client that has finished gets a minute.
    if ! cat >&3 || ! perl -e 'shutdown STDIN, 1' <&3; then
      sleep 60 && kill "$reader"
    fi
  } <&0 >/dev/null &
  wait "$reader"
  kill $!
  exit 0
}

# print_listening_addresses PORT: /proc has them in hex, with each four bytes reversed. tcp6 may be missing.
print_listening_addresses() {
  local port
  printf -v port %04X "$1"
  sed -nE "s/^ *[0-9]+: ([0-9A-F]+):$port [0-9A-F:]+ 0A.*/\1/p" /proc/net/tcp /proc/net/tcp6 2>/dev/null |
    sed -E '/^.{8}$/{s/(..)(..)(..)(..)/0x\4.0x\3.0x\2.0x\1/;b};s/(..)(..)(..)(..)/\4\3:\2\1:/g;s/:$//'
}

commit_host_key() {
  require_tunnels_allowed
  if [[ ! -s $CTX_STORE/ssh/host_key ]]; then
    store_create
    store_make_host_key || exit
  fi
  # A purge may have taken either half.
  cat "$CTX_STORE/ssh/host_key.pub" 2>/dev/null || ssh-keygen -y -f "$CTX_STORE/ssh/host_key"
}
