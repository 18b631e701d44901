# Commands, terminals and connections inside a running job. Each is a step of its own that overlaps the others.
# An order is lines of a plan, with the command and today's code; remote/job/inside.sh carries it out.

# op_order RUN ROUND CALLS LINES PACKS (upload NAME SIZE)...: answers `missing PACK...`, `over` or `written`.
# CALLS are the steps that wait for it.
op_order() {
  local round=$2 waiting=$3 lines=$4 packs=$5 missing='' step
  run=$store/runs/$1
  for ((; $# >= 8; )); do
    adopt_pack "$7" "$8"
    shift 3
  done
  if is_over "${run##*/}" || [[ -e $run/plan.$((round + 1)) ]]; then echo over; return; fi
  make_store
  link_packs "$run/packs" "$packs"
  if [[ -n $missing ]]; then echo "missing$missing"; return; fi
  for step in $waiting; do
    [[ -z ${tells[$step]} ]] || { printf %s "$lines" >"$tmp/$step.order" && echo >&"${tells[$step]}"; } || exit
  done
  echo written
}

is_over() {
  [[ ! -e live/$1 || -e runs/$1/closing ]]
}

# stream_exec RUN JOB HET_GROUP HOST WORD...: the step starts while the edits are still on their way, and waits for a
# line on its stdin. RUN is empty for a job from elsewhere, and then the words are the command itself.
stream_exec() {
  local feeder=feed_input
  if [[ -n $1 ]]; then
    prepare_step "$1"
    keep_in_use "$1"
    feeder=feed_step
  fi
  pipe_with $feeder carry_out "$@"
  [[ ! -e $tmp/$call.lost ]] || fail ended "Slurm did not run the command on $4 to its end."
}

prepare_step() {
  local missing
  ! is_over "$1" || fail ended "$1 is over."
  make_store
  link_packs "$store/runs/$1/packs" ''
  order=$store/runs/$1/order.$session.$call
  # The answer does not wait for this.
  trap 'trap "" TERM; rm -f "$order" "$order.exit" "$tmp/$call".{order,pid} >/dev/null 2>&1 {wire}>&- &' EXIT
}

await_order() {
  read -r -u "$told" _ && printf '%s\n' "$(<"$tmp/$call.order")" >"$order"
}

feed_step() {
  await_order && echo && feed_input
}

# The step leaves the command's exit code in a file and succeeds, or srun would add remarks to the user's stderr.
carry_out() {
  local words=("${@:5}") status
  [[ -z $1 ]] || words=(bash "${order%/*}/packs/$program_id.sh" exec "$order" "${@:5}")
  (echo $BASHPID >"$tmp/$call.pid" && enter_job "$2" "$3" "$4" "${step_io:---unbuffered}" "${words[@]}")
  status=$?
  if [[ -n $1 ]] && ! read -r status 2>/dev/null <"$order.exit"; then
    : >"$tmp/$call.lost"
  fi
  return "$status"
}

# enter_job JOB HET_GROUP HOST SRUN_WORD...: replaces this process by a step that sees all the job has on the node.
enter_job() {
  local job=$1
  # srun takes only a task's own id.
  [[ $job != *_* ]] || job=$(slurm 20 squeue -h -j "$job" -o %A)
  unset SLURM_LABELIO SLURM_STDINMODE SLURM_STDOUTMODE SLURM_STDERRMODE SLURM_EXPORT_ENV
  restore_user_locale
  exec srun --quiet --overlap "--jobid=$job" ${2:+"--het-group=$2"} "--nodelist=$3" --nodes=1 --ntasks=1 --mem=0 \
    --mpi=none --export=ALL --disable-status --job-name=sortie-exec "--chdir=$HOME" "${@:4}"
}

# Holds off an allocation's idle release for as long as the caller lives.
keep_in_use() {
  local user=$BASHPID beats=0
  (while kill -0 $user && echo "$user.$((++beats))" >"$store/runs/$1/in-use"; do sleep 1; done) </dev/null >/dev/null 2>&1 {wire}>&- &
}

# op_use RUN: until it is stopped.
op_use() {
  keep_in_use "$1"
  wait
}

# stream_login WORD...
stream_login() {
  pipe_through run_on_login "$@"
}

run_on_login() {
  echo $BASHPID >"$tmp/$call.pid" && cd "$HOME" || exit
  restore_user_locale
  exec bash --norc -c 'exec -- "$@"' bash "$@"
}

# op_interrupt CALL HOST: Ctrl-C. srun passes it on to the whole step.
op_interrupt() {
  local family tries=0
  until [[ -s $tmp/$1.pid ]] || ((++tries > 100)); do sleep 0.05; done
  family=("$(<"$tmp/$1.pid")")
  [[ $2 != login ]] || descendants "${family[0]}"
  kill -INT "${family[@]}"
}

# stream_terminal ARGUMENTS_OF_STREAM_EXEC...: writes the script that an ssh with a terminal is looking for, and keeps
# the order until it is stopped.
stream_terminal() {
  order=
  [[ -z $1 ]] || { prepare_step "$1" && await_order && keep_in_use "$1"; } || exit
  unset TERM
  { export -p && printf 'exec bash %q terminal' "$program" &&
    printf ' %q' "$tmp" "$call" "$order" "$program_id" "$user_locale" "$@"; } >"$tmp/$call.draft" &&
    mv "$tmp/$call.draft" "$tmp/$call.terminal" || exit
  read -r -u "$told" _
}

main_terminal() {
  local shell=$$ step_io=--pty
  tmp=$1 call=$2 order=$3 program_id=$4 user_locale=$5
  # srun can miss a Ctrl-C while it starts. Without its order, the step runs nothing.
  trap 'rm -f "$order"; exit 130' INT
  shift 5
  rm -f "$tmp/$call.terminal" &
  # sshd may never notice that a laptop has gone. The session does, and removes its folder.
  (
    trap '' HUP
    while sleep 1 && kill -0 $shell; do [[ -d $tmp ]] || { descendants $shell && kill -TERM "${family[@]}"; }; done
  ) </dev/null >/dev/null 2>&1 &
  carry_out "$@" <&0 &
  wait $!
  exit
}

# stream_dial RUN JOB HET_GROUP NODE HOST PORT: from the login node if NODE is empty, else from a step on that node.
stream_dial() {
  local relay=(bash --norc -c "$(declare -f relay_port listening_addresses); relay_port \"\$@\"" relay "$5" "$6")
  [[ -z $1 ]] || keep_in_use "$1"
  if [[ -z $4 ]]; then pipe_through "${relay[@]}"; else pipe_through enter_job "$2" "$3" "$4" --unbuffered "${relay[@]}"; fi
}

# relay_port HOST PORT: writes + once it is connected. With no host, wherever this machine listens on that port.
relay_port() {
  local address reader
  for address in ${1:-$(listening_addresses "$2") 127.0.0.1}; do
    { exec 3<>"/dev/tcp/$address/$2"; } 2>/dev/null && printf + && break
    address=
  done
  [[ -n $address ]] || exit 0
  exec 2>/dev/null
  cat <&3 &
  reader=$!
  # bash cannot close half a socket. Without perl, the answer to a client that has finished gets a minute.
  { cat >&3 && perl -e 'shutdown STDIN, 1' <&3 || { sleep 60 && kill $reader; }; } <&0 >/dev/null &
  wait $reader
  kill $!
  exit 0
}

listening_addresses() {
  local port
  printf -v port %04X "$1"
  sed -nE "s/^ *[0-9]+: ([0-9A-F]+):$port [0-9A-F:]+ 0A.*/\1/p" /proc/net/tcp /proc/net/tcp6 2>/dev/null |
    sed -E '/^.{8}$/{s/(..)(..)(..)(..)/0x\4.0x\3.0x\2.0x\1/;b};s/(..)(..)(..)(..)/\4\3:\2\1:/g;s/:$//'
}

# commit_host_key: one for all of the user's jobs, made when first needed. Prints its public half.
commit_host_key() {
  local draft=ssh.$session.$call
  if [[ ! -s ssh/host_key.pub ]]; then
    make_store
    mkdir -m 700 "$draft" && ssh-keygen -q -t ed25519 -N '' -C '' -f "$draft/host_key" || exit
    mv -T "$draft" ssh 2>/dev/null || rm -rf "$draft"
  fi
  cat ssh/host_key.pub
}
