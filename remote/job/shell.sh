# The login profile and the prolog run once an attempt, in a shell of their own. What they changed is saved as a
# script, which every rank, setup and exec then reads in no time.

# capture_shell FILE
capture_shell() {
  local status
  (umask 077 && : >"$1") || return
  (
    cd "$work" 2>/dev/null || cd "$run" || exit
    restore_user_locale
    body_of _sortie_profile
    exec bash --norc -c "$body" prolog 3< <(printf '%s\0' "$1" "${plan[prolog]}")
  )
  status=$?
  ((status == 0)) && [[ -s $1 ]] || return $((status ? status : 1))
}

# Sets $body to a function's body, as a script. The user's code must run outside any function: there `declare` would
# be local, and bash 5.2 adds an error of its own to the log when `set -e` ends it. Not printed, because a signal can
# empty a substitution, and an empty script succeeds.
body_of() {
  body=$(declare -f "$1") || exit
  body=${body#*$'\n'}
}

# Shares its shell with the user's code, hence the names.
_sortie_profile() {
  _sortie_path=$PATH _sortie_folder=$PWD
  declare -A _sortie_before=()
  { IFS= read -r -d '' _sortie_file && IFS= read -r -d '' _sortie_prolog; } <&3
  exec 3<&-
  for _sortie_name in $(compgen -e); do _sortie_before[$_sortie_name]=x${!_sortie_name}; done
  # A profile that starts another shell, or leaves, must not take the job with it.
  # shellcheck disable=SC2317
  { exec() { :; }; exit() { :; }; }
  # shellcheck source=/dev/null
  {
    [[ ! -r /etc/profile ]] || source /etc/profile
    for _sortie_name in ~/.bash_profile ~/.bash_login ~/.profile; do
      [[ -r $_sortie_name ]] || continue
      source "$_sortie_name"
      break
    done
  } >/dev/null 2>&1
  unset -f exec exit
  set +eu
  # /etc/profile may reset PATH, and the user's own shell may not be bash.
  while [[ -n $_sortie_path ]]; do
    _sortie_name=${_sortie_path%%:*}
    [[ :$PATH: == *":$_sortie_name:"* ]] || PATH=$PATH:$_sortie_name
    _sortie_path=${_sortie_path#"$_sortie_name"} _sortie_path=${_sortie_path#:}
  done
  cd "$_sortie_folder" || exit
  set -e
  eval "$_sortie_prolog"
  set +eu
  {
    shopt -p extglob
    declare -f
    for _sortie_name in $(compgen -e); do
      [[ ${_sortie_before[$_sortie_name]} == "x${!_sortie_name}" || $_sortie_name == OLDPWD || $_sortie_name == PWD || $_sortie_name == _ ]] ||
        printf 'export %s=%q\n' "$_sortie_name" "${!_sortie_name}"
    done
    for _sortie_name in "${!_sortie_before[@]}"; do [[ -n ${!_sortie_name+set} ]] || echo "unset $_sortie_name"; done
    printf 'ulimit -S -c %s -l %s -n %s -s %s; umask %s\n' "$(ulimit -Sc)" "$(ulimit -Sl)" "$(ulimit -Sn)" "$(ulimit -Ss)" "$(umask)"
  } >"$_sortie_file"
}
