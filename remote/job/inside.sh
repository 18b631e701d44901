# The node's half of exec, shell and ssh. remote/agent/inside.sh writes the order.

SYNC_SILENCE_SECONDS=10

# main_exec ORDER ROLE NODE_RANK ROUND ATTEMPT TASK
main_exec() {
  local order=$1 name passed_on=(TERM) status
  role=$2 node_rank=$3 round=$4 attempt=$5 task=$6
  trap : INT TERM HUP QUIT
  # A terminal sends the others itself.
  [[ -t 0 ]] || passed_on+=(INT HUP QUIT)
  start_witness "${passed_on[@]}"
  for name in "${passed_on[@]}"; do
    # shellcheck disable=SC2064 # The name is meant to be filled now.
    trap "signal_has_spread || signal_command $name" "$name"
  done
  # Traps wait for a command in the foreground, and one in the background ignores Ctrl-C. But they do run in `read`.
  shopt -s lastpipe
  { report_order 4>&1 >&5 5>&- | while read -r -t 1 _; (($? > 128)); do :; done; } 5>&1
  status=${PIPESTATUS[0]}
  dismiss_witness
  exit "$status"
}

signal_command() {
  local family id
  descendants $$
  for id in "${family[@]:1}"; do [[ $id == "$witness" ]] || kill -s "$1" "$id"; done 2>/dev/null
}

report_order() {
  local status
  trap : INT TERM HUP QUIT
  # bash itself would report a command that was killed.
  {
    if [[ -t 0 ]]; then
      (follow_order) 2>&3 3>&-
    else
      # srun --unbuffered makes stdout a terminal, which programs would answer with colours and columns.
      (follow_order) 2>&3 3>&- | (trap '' INT TERM HUP QUIT && exec cat)
    fi
    status=${PIPESTATUS[0]}
  } 3>&2 2>/dev/null 4>&-
  [[ ! -e $order ]] || echo "$status" >"$order.exit" || exit "$status"
}

follow_order() {
  local tries=0 peers=()
  # Without it, bash drops a Ctrl-C that comes just as one of its commands ends.
  trap 'exit 130' INT
  run=${order%/*} program=${BASH_SOURCE[0]}
  store=${run%/runs/*}
  use_plain_locale
  load_plan "$run/plan.$round" && append_to_path "$(<"$run/path")" && enter_unit "$task" || exit 125
  folder=$unit/attempt.$attempt
  # The job may have only just started.
  until [[ -s $folder/shell ]] || ((++tries > 50)); do sleep 0.1 && : "$folder"/*; done
  make_scratch && take_order || exit 125
  [[ -z ${plan[exec_sync]} ]] || sync_code </dev/null >&2 || { echo "sortie: the edits could not be unpacked on $HOSTNAME." >&2 && exit 125; }
  [[ ! -e $folder/peers ]] || mapfile -t peers <"$folder/peers"
  plan_list "$role.env"
  variables=("SORTIE_NODES=${plan[exec_nodes]}" "${peers[@]}" "${list[@]}" "SORTIE_RANK=$node_rank" "SORTIE_NODE_RANK=$node_rank")
  # The user's own srun is to see the job, not this step of one task.
  unset "${!SLURM_CPU_BIND@}" SLURM_UNBUFFEREDIO SLURM_DISABLE_STATUS SLURM_MPI_TYPE SRUN_DEBUG
  export SLURM_OVERLAP=1
  set_variables exec
  [[ -z ${plan[exec_key]} ]] || serve_ssh
  plan_list exec_word
  launch_words=("${list[@]}") launch_text='' launch_activate=${plan[activate]}
  # shellcheck disable=SC2016 # Filled inside the image, which may lack the user's shell.
  ((${#list[@]})) || launch_words=(bash -c '[[ -x $SHELL ]] || SHELL=bash; exec "$SHELL" -i')
  launch_program
}

# A terminal's step starts after its order, and any other before. An order with code replaces the plan's.
take_order() {
  local key
  [[ -t 0 ]] || read -r _ || return
  read -r key _ <"$order" || return
  [[ $key != code ]] || unset 'plan[pack]' 'plan[pack#]' 'plan[dead#]'
  extend_plan "$order"
}

sync_code() {
  local have packs seen=''
  read_installed
  if [[ $have != "${plan[code]}" ]]; then
    (lock_copy && adopt_prepared_copy && install_code) || return
  fi
  # NFS shows what another node has unpacked once the folders have been listed.
  [[ ! -e $scratch/.code ]] || read -r seen <"$scratch/.code"
  if [[ $seen != "$have" && $have == "${plan[code]}" || -e $scratch/.waited ]]; then
    rm -f "$scratch/.waited"
    paths_of <"$unit/shipped" | sed -z 's|^|./|;s|/[^/]*$||' | sort -zu | (cd "$work" && xargs -0r ls -f) >/dev/null 2>&1
  fi
  echo "${plan[code]}" >"$scratch/.code"
}

# Held until this subshell ends. The holder keeps counting, so that the lock of one that was killed can be taken.
lock_copy() {
  local holder=$BASHPID beat last_beat='' heard=$SECONDS beats=0 failures=0
  lock=$unit/syncing
  # A signal between taking the lock and arranging its release would cost the next command the whole wait.
  until trap '' INT TERM HUP && mkdir "$lock" 2>/dev/null; do
    trap - INT TERM HUP
    [[ -d $lock ]] || ((++failures < 20)) || { mkdir "$lock" && break; } || return
    : >"$scratch/.waited"
    beat=$(cat "$lock/beat" 2>/dev/null)
    [[ $beat == "$last_beat" ]] || last_beat=$beat heard=$SECONDS
    ((SECONDS - heard <= SYNC_SILENCE_SECONDS)) || { rm -rf "$lock" && heard=$SECONDS; }
    sleep 0.05
  done
  open_pipe never
  (while ! read -r -t 1 -u "$never" _ && kill -0 $holder; do echo "$holder.$((++beats))" >"$lock/beat"; done) >/dev/null 2>&1 &
  trap 'trap "" INT TERM HUP; echo >&"$never"; rm -rf "$lock"' EXIT
  trap - INT TERM HUP
}

# A copy that came from a setup on the login node counts the setup's products as shipped. A sync must keep them.
adopt_prepared_copy() {
  local have=''
  read -r have _ <"$unit/installed"
  [[ $have != /* ]] || { have=$(<"$unit/installed") && cp "$have.build"/{shipped,installed} "$unit/"; }
}

# Speaks SSH on stdin and stdout, to the holder of the order's key alone.
serve_ssh() {
  local sshd old files=$scratch/.ssh.$BASHPID
  sshd=$(PATH=$PATH:/usr/sbin:/sbin type -P sshd) || { echo "sortie: $HOSTNAME has no sshd." >&2 && exit 125; }
  trap 'rm -rf "$files"' EXIT
  # A connection that was cut ends by KILL.
  for old in "$scratch"/.ssh.*; do [[ $old != "$files" && -d /proc/${old##*.} ]] || rm -rf "$old"; done
  mkdir -m 700 "$files" && (print_key_options </dev/null 3>"$files/keys" >/dev/null 2>&1) || exit 125
  printf ' %s\n' "${plan[exec_key]}" >>"$files/keys"
  printf '%s\n' "AuthorizedKeysFile \"${files//%/%%}/keys\"" 'PermitUserEnvironment yes' 'AuthenticationMethods publickey' \
    'PasswordAuthentication no' 'ChallengeResponseAuthentication no' 'UsePAM no' 'StrictModes no' 'PidFile none' 'UseDNS no' \
    'PrintMotd no' 'PrintLastLog no' 'LogLevel FATAL' 'GatewayPorts clientspecified' 'Subsystem sftp internal-sftp' >"$files/config"
  "$sshd" -i -e -f "$files/config" -h "$store/ssh/host_key"
  exit 0
}

# sshd starts sessions with an empty environment, so the job's goes in as options of the key.
print_key_options() {
  local name value
  restore_user_locale
  # shellcheck source=/dev/null
  source "$folder/shell"
  export "${variables[@]}"
  cd "$work" && eval "${plan[activate]}"
  printf 'environment="SORTIE_SSH=1"' >&3
  for name in $(compgen -e); do
    value=${!name}
    [[ $name == @(PWD|OLDPWD|SHLVL|_|TERM|SSH_*) || $value == *$'\n'* || $value == *\\ || $value == *\\\"* ]] ||
      printf ',environment="%s=%s"' "$name" "${value//\"/\\\"}" >&3
  done
}
