# The environment that the user has at their prompt. Only their own shell, started as at a login, can tell.

# A variable with such a name is not stored on the login node. A job gets it from the profile on its own node.
CREDENTIAL_VARIABLES='@(*TOKEN*|*SECRET*|*PASSW*|*_KEY|*_KEY_*|*APIKEY*|*CREDENTIAL*)'

# The build turns each _sortie_ function into an entry here. Its body is a script for a shell of the user's, whose code
# must run outside any function. In one, `declare` would be local, and bash 5.2 adds an error of its own to the log when
# `set -e` ends it.
declare -gA SCRIPT_BODIES

# dump_login_shell FILE SHELL WAY WITHHELD_PATTERN: writes the shell's environment as NUL-ended items. A variable that
# matches the pattern has no `=` and no value. Fails if the shell ends before that. The way is one of these:
#   interactive  as at a prompt. Many rc files return early in any other shell
#   replaced     the same for a profile that ends in something like `exec zsh`. That shell finds the command on stdin
#   plain        for rc files that cannot do without a terminal
#   contained    for a profile that never returns. It is read by a bash in which `exec` and `exit` do nothing
dump_login_shell() {
  local file=$1 shell=$2 script=$1.sh command
  {
    declare -f write_environment
    printf 'shopt -s extglob\nwrite_environment %q %q "$@"\n' "$file" "$4"
  } >"$script" || return
  command="/bin/bash -p '$script'"
  # What a profile prints is meant for a terminal.
  # shellcheck disable=SC2016 # For the new bash.
  case $3:$shell in
    # Only its name can make this shell a login shell that is also interactive.
    interactive:*csh) run_for_user 20 bash -p -c 'exec -a -csh "$0" -i' "$shell" <<<"unset savehist; exec $command" ;;
    *:*csh) run_for_user 60 "$shell" -l <<<"exec $command" ;;
    interactive:*) run_for_user 20 "$shell" -l -i -c "exec $command" </dev/null ;;
    replaced:*) HISTFILE=/dev/null run_for_user 20 "$shell" -l -i <<<" $command again; exit" ;;
    plain:*) run_for_user 60 "$shell" -l -c "exec $command" </dev/null ;;
    contained:*)
      run_for_user 60 "$BASH" --norc -c \
        "_sortie_read_profile() ${SCRIPT_BODIES[_sortie_read_profile]}; _sortie_read_profile; exec $command" </dev/null
      ;;
  esac >/dev/null 2>&1
  [[ -s $file ]]
}

# run_for_user SECONDS COMMAND...: an interactive shell ignores TERM.
run_for_user() (
  hash timeout && exec_for_user "${BASH_CMDS[timeout]}" -s KILL "$@"
)

# write_environment FILE WITHHELD_PATTERN [again]: runs in a bash of its own, so it can call no other function.
write_environment() {
  local item parent
  # shellcheck disable=SC2053 # It is a pattern.
  {
    while LC_ALL=C IFS= read -r -d '' item; do
      [[ ${item%%=*} != $2 || $item == BASH_FUNC_* ]] || item=${item%%=*}
      printf '%s\0' "$item"
    done </proc/$$/environ
    printf '_SORTIE_UMASK=%s\0' "$(umask)"
  } >"$1"
  [[ -n $3 ]] || return 0
  # With no terminal, the shell that the profile has started was not interactive.
  parent=$(PATH=/usr/bin:/bin readlink "/proc/$PPID/exe")
  [[ $parent != */@(bash|zsh|fish|ksh|mksh) ]] || exec "$parent" -i -c "exec /bin/bash -p '$0'" </dev/null
}

# dump_prompt_environment FILE WITHHELD_PATTERN: in the first way that works.
dump_prompt_environment() {
  local shell way
  find_user_variable shell SHELL
  for way in interactive replaced plain; do
    ! dump_login_shell "$1" "${shell:-bash}" "$way" "$2" || return 0
  done
  dump_login_shell "$1" bash contained "$2"
}

# load_dump FILE: in place of the user's variables. _SORTIE_WITHHELD then names those that the file has no value for.
load_dump() {
  local item withheld=''
  forget_user_environment
  while IFS= read -r -d '' item; do
    if [[ $item == *=* ]]; then
      add_user_item "$item"
    else
      withheld+=${withheld:+ }$item
    fi
  done <"$1"
  [[ -z $withheld ]] || set_user_variable _SORTIE_WITHHELD "$withheld"
}

# After load_dump.
adopt_dumped_umask() {
  umask "${STATE_USER_VARIABLES[_SORTIE_UMASK]:-$(umask)}"
  drop_user_variables _SORTIE_UMASK
}

# It shares its shell with the user's code, so all its names start with _sortie_.
_sortie_read_profile() {
  builtin set +o posix
  # A profile that starts another shell, or leaves, must not take this one with it.
  # shellcheck disable=SC2317
  {
    exec() { :; }
    exit() { :; }
  }
  # The `||` keeps a `set -e` in the profile from having any effect.
  # shellcheck source=/dev/null
  {
    [[ ! -r /etc/profile ]] || source /etc/profile
    for _sortie_name in ~/.bash_profile ~/.bash_login ~/.profile; do
      [[ -r $_sortie_name ]] || continue
      source "$_sortie_name"
      break
    done
  } >/dev/null 2>&1 || builtin true
  builtin unset -f exec exit
}
