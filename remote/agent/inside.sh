# Commands, terminals and connections inside a running job. Each is a step of its own that overlaps the others.
# An order is the run's plan with the command and today's code in it; remote/job/inside.sh carries it out.

# op_order TICKET RUN ROUND LINES PACKS (upload NAME SIZE)...: answers `missing PACK...`, `over` or `written`.
op_order() {
  local ticket=$1 round=$3 lines=$4 packs=$5 missing='' replaced=-
  run=$store/runs/$2
  for ((; $# >= 8; )); do
    adopt_pack "$7" "$8"
    shift 3
  done
  if [[ ! -e live/${run##*/} || -e $run/closing || -e $run/plan.$((round + 1)) ]]; then echo over; return; fi
  make_store
  link_packs "$run/packs" "$packs"
  if [[ -n $missing ]]; then echo "missing$missing"; return; fi
  [[ $lines != code\ * ]] || replaced='code|pack|dead'
  { grep -avE "^($replaced) " "$run/plan.$round" && printf %s "$lines"; } >"$tmp/$ticket.order" && : >"$tmp/$ticket.written" || exit
  echo written
}

# op_drop_order TICKET
op_drop_order() {
  rm -f "$tmp/$1".*
}

# stream_exec TICKET RUN JOB HET_GROUP HOST WORD...: it is sent together with op_order, which saves a round trip.
# RUN is empty for a job from elsewhere, and then the words are the command itself.
stream_exec() {
  if [[ -n $2 ]]; then
    until [[ -e $tmp/$1.written ]]; do read -r -t 0.002 -u "$credit" _; done
    keep_in_use "$2"
  fi
  pipe_through carry_out "$@"
  [[ ! -e $tmp/$1.$5.lost ]] || fail ended "Slurm did not run the command on $5 to its end."
}

# The step leaves the command's exit code in a file and succeeds, or srun would add remarks to the user's stderr.
carry_out() {
  local words=("${@:6}") status
  if [[ -n $2 ]]; then
    order=$store/runs/$2/order.$1.$5
    words=(bash "$store/runs/$2/packs/$program_id.sh" exec "$order" "${@:6}")
    trap 'rm -f "$order" "$order.exit"' EXIT
    cp "$tmp/$1.order" "$order" || return 125
  fi
  (echo $BASHPID >"$tmp/$1.$5.pid" && enter_job "$3" "$4" "$5" "${step_io:---unbuffered}" "${words[@]}")
  status=$?
  if [[ -n $2 ]] && ! read -r status 2>/dev/null <"$order.exit"; then
    : >"$tmp/$1.$5.lost"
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

# stream_login TICKET WORD...
stream_login() {
  pipe_through run_on_login "$@"
}

run_on_login() {
  echo $BASHPID >"$tmp/$1.login.pid" && cd "$HOME" || exit
  restore_user_locale
  exec bash --norc -c 'exec -- "$@"' bash "${@:2}"
}

# op_interrupt TICKET HOST: Ctrl-C. srun passes it on to the whole step.
op_interrupt() {
  local family tries=0
  until [[ -s $tmp/$1.$2.pid ]] || ((++tries > 100)); do sleep 0.05; done
  family=("$(<"$tmp/$1.$2.pid")")
  [[ $2 != login ]] || descendants "${family[0]}"
  kill -INT "${family[@]}"
}

# op_terminal ARGUMENTS_OF_STREAM_EXEC...: writes the script that an ssh with a terminal then runs, and names it.
op_terminal() {
  local script=$private/terminal.$1.sh
  (
    umask 077
    unset TERM
    { export -p && printf 'rm -f %q; exec bash %q terminal' "$script" "$program" &&
      printf ' %q' "$tmp" "$store" "$program_id" "$user_locale" "$@"; } >"$script"
  ) && printf %s "$script"
}

main_terminal() {
  local shell=$$ step_io=--pty
  tmp=$1 store=$2 program_id=$3 user_locale=$4 wire=9
  shift 4
  [[ -z $2 ]] || keep_in_use "$2"
  # sshd may never notice that a laptop has gone. The session does, and removes its folder.
  (
    trap '' HUP
    while sleep 1 && kill -0 $shell; do [[ -d $tmp ]] || { descendants $shell && kill -TERM "${family[@]}"; }; done
  ) </dev/null >/dev/null 2>&1 &
  carry_out "$@"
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
