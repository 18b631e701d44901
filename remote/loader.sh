# The first thing that a session runs. It finds a private folder with room on the login node, and the program: on
# stdin, or in that folder from an earlier session.
read -r session program_id size
text=
((size == 0)) || LC_ALL=C IFS= read -r -N "$size" text || exit
for private in "/tmp/sortie-$UID" "/dev/shm/sortie-$UID" "$HOME/.cache/sortie-login"; do
  tmp=$private/$session program=$private/$program_id.sh
  [[ -d $private ]] || (umask 077 && mkdir -p "$private")
  [[ -O $private && ! -L $private ]] && mkdir "$tmp" || continue
  if ((size)); then
    printf %s "$text" >"$tmp/program" && mv -f "$tmp/program" "$program" && break
  else
    [[ -s $program ]] && echo >"$tmp/room" && break
  fi
  rm -rf "$tmp"
done 2>/dev/null
unset text
if [[ -d $tmp ]]; then
  # shellcheck source=/dev/null
  source "$program" serve
elif ((size)); then
  echo "sortie can write to none of /tmp, /dev/shm and ~/.cache on $HOSTNAME." >&2
else
  printf '%s| 0 lacking\n%s|\n' "$session" "$session"
fi
