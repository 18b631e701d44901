# The login profile and the prolog run once in each attempt, in a shell of their own.
# What they changed is saved as a script, which every rank, setup and exec then reads in no time.

# capture_shell FILE START_DIR PROLOG
capture_shell() {
  local script status
  (umask 077 && : >"$1") || return
  (
    cd "$2" || exit
    restore_user_locale
    find_function_body script _sortie_profile
    exec_for_user bash --norc -c "$script" prolog 3< <(printf '%s\0' "$1" "$3")
  )
  status=$?
  ((status == 0)) || return "$status"
  # The prolog may have called `exit 0`.
  [[ -s $1 ]]
}

# load_exports FILE: only the variables and limits of a saved shell. Its functions could replace this program's.
load_exports() {
  # bash refuses to set some variables and limits.
  # shellcheck source=/dev/null
  source <(grep -aE '^(export|unset|ulimit) ' "$1") 2>/dev/null
}

# find_function_body &SCRIPT FUNCTION: the user's code must run outside any function. In one, `declare` would be local,
# and bash 5.2 adds an error of its own to the log when `set -e` ends it.
find_function_body() {
  local definition
  # A signal can empty a substitution, and an empty script would succeed.
  definition=$(declare -f "$2") || exit
  set_result "$1" "${definition#*$'\n'}"
}

# The body is a script. It shares its shell with the user's code, so all its names start with _sortie_.
_sortie_profile() {
  _sortie_path=$PATH
  _sortie_folder=$PWD
  declare -A _sortie_before=()
  { IFS= read -r -d '' _sortie_file && IFS= read -r -d '' _sortie_prolog; } <&3
  exec 3<&-
  for _sortie_name in $(compgen -e); do
    _sortie_before[$_sortie_name]=x${!_sortie_name}
  done

  # A profile that starts another shell, or leaves, must not take the job with it.
  # shellcheck disable=SC2317
  {
    exec() { :; }
    exit() { :; }
  }
  # What a profile prints is meant for a terminal.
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

  # /etc/profile may have reset PATH, and the user's own shell may not be bash.
  while [[ -n $_sortie_path ]]; do
    _sortie_name=${_sortie_path%%:*}
    [[ :$PATH: == *":$_sortie_name:"* ]] || PATH=$PATH:$_sortie_name
    _sortie_path=${_sortie_path#"$_sortie_name"}
    _sortie_path=${_sortie_path#:}
  done

  cd "$_sortie_folder" || exit
  set -e
  eval "$_sortie_prolog"
  set +eu

  {
    shopt -p extglob
    declare -f
    for _sortie_name in $(compgen -e); do
      case $_sortie_name in
        OLDPWD | PWD | _) continue ;;
      esac
      if [[ ${_sortie_before[$_sortie_name]} != "x${!_sortie_name}" ]]; then
        printf 'export %s=%q\n' "$_sortie_name" "${!_sortie_name}"
      fi
    done
    for _sortie_name in "${!_sortie_before[@]}"; do
      [[ -n ${!_sortie_name+set} ]] || echo "unset $_sortie_name"
    done
    printf 'ulimit -S -c %s -l %s -n %s -s %s; umask %s\n' \
      "$(ulimit -Sc)" "$(ulimit -Sl)" "$(ulimit -Sn)" "$(ulimit -Ss)" "$(umask)"
  } >"$_sortie_file"
}
