# The first thing that a session runs. It finds a private folder on the login node, and the program: on stdin,
# or in that folder from an earlier session.
read -r boundary program_id size
for private in "/tmp/sortie-$UID" "/dev/shm/sortie-$UID" "$HOME/.cache/sortie-login"; do
  [[ -d $private ]] || (umask 077 && mkdir -p "$private") 2>/dev/null
  [[ -O $private && ! -L $private ]] && mkdir "$private/$boundary" 2>/dev/null && break
done
tmp=$private/$boundary program=$private/$program_id.sh
if ((size)); then
  LC_ALL=C IFS= read -r -N "$size" text
  printf %s "$text" >"$tmp/program" && mv -f "$tmp/program" "$program" || exit
  unset text
elif [[ ! -s $program ]]; then
  printf '%s 0 lacking\n%s\n' "$boundary" "$boundary"
  rmdir "$tmp"
  exit
fi
# shellcheck source=/dev/null
source "$program" serve
