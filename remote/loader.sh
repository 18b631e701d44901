# shellcheck shell=bash
# The first thing that a session runs. It finds a private folder with room on the login node, and starts the program.
# The program comes on stdin, unless the client expects an earlier session to have left it in that folder.
# The rc files may have put anything first.
PATH=/usr/bin:/bin:$PATH
read -r session program_id size
text=
# On a slow link this takes long. The empty lines show the client, and its ssh, that the connection is alive.
for ((left = size; left > 0; left -= 16384)); do
  LC_ALL=C IFS= read -r -N $((left < 16384 ? left : 16384)) piece || exit
  text+=$piece
  echo
done

# A folder that fails only means that the next one is tried, so its errors are dropped.
for private_dir in "/tmp/sortie-$UID" "/dev/shm/sortie-$UID" "$HOME/.cache/sortie-login"; do
  session_dir=$private_dir/$session
  program=$private_dir/$program_id.sh
  if [[ ! -d $private_dir ]] && ((size > 0)); then
    (umask 077 && mkdir -p "$private_dir")
  fi
  [[ -O $private_dir && ! -L $private_dir ]] || continue
  mkdir "$session_dir" || continue
  if ((size > 0)); then
    echo $$ >"$session_dir/pid" && printf %s "$text" >"$session_dir/program" && mv -f "$session_dir/program" "$program" && break
  else
    [[ -s $program ]] && echo $$ >"$session_dir/pid" && break
  fi
  rm -rf "$session_dir"
done 2>/dev/null
unset text piece left

if [[ -d $session_dir ]]; then
  # shellcheck source=/dev/null
  source "$program" serve "$session"
elif ((size > 0)); then
  echo "sortie can write to none of /tmp, /dev/shm and ~/.cache on $HOSTNAME." >&2
else
  printf '%s| 0 lacking\n%s|\n' "$session" "$session"
fi
