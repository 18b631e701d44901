# The user's environment is data. sortie's own bash starts with -p, which ignores exported functions, options and
# BASH_ENV. It then sets all variables aside, and gives them back only to the user's programs and to the site's, such as
# Slurm's commands and container runtimes.

# All that sortie's own tools get.
OWN_EXPORTS=(HOME USER LOGNAME PATH LC_ALL KRB5CCNAME)
# These belong to one shell, and are not passed on.
SHELLS_OWN_VARIABLES='@(_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|BASH|BASHPID|BASH_VERSINFO|PPID|UID|EUID|SECONDS|RANDOM|LINENO)'
# These would change how this program's bash behaves.
STEERING_VARIABLES='@(TMOUT|POSIXLY_CORRECT|IFS|CDPATH|GLOB*|EXECIGNORE|FUNCNEST|BASH_@(COMPAT|XTRACEFD)|CTX_*|STATE_*)'

declare -gA STATE_USER_VARIABLES
# The same as NAME=VALUE, so that one command exports them. They are apart by whether is_given_late holds.
declare -gA STATE_EARLY_ITEMS STATE_LATE_ITEMS
# Exported functions, as NAME=BODY. Those that a process has inherited are not listed: bash passes them on by itself.
declare -ga STATE_USER_FUNCTIONS
# Set once this process has the user's variables back.
declare -g STATE_HAS_USER_VARIABLES=''

# Call it once, as the process starts. The variables stay readable, but are no longer exported.
set_user_environment_aside() {
  local _item _name _names=()
  LC_ALL=C
  while IFS= read -r -d '' _item; do
    _name=${_item%%=*}
    # Every job does this for a hundred variables, and plain patterns are much quicker than the ones below.
    case $_name in
      *[![:word:]]* | [0-9]* | '') continue ;;
      SLURM*) STATE_USER_VARIABLES[$_name]=${_item#*=} STATE_EARLY_ITEMS[$_name]=$_item ;;
      *)
        # shellcheck disable=SC2053 # The constant is a pattern.
        [[ $_name != $STEERING_VARIABLES ]] || unset -v "$_name"
        set_user_variable "$_name" "${_item#*=}"
        ;;
    esac
    _names+=("$_name")
  done </proc/$$/environ
  export -n "${_names[@]}"
  # Under SBATCH_EXPORT, a job may have only the PATH that bash makes up.
  set_user_variable PATH "$PATH"
  SECONDS=0
  PATH=/usr/bin:/bin:$PATH
  export "${OWN_EXPORTS[@]}"
}

# set_user_variable NAME VALUE
set_user_variable() {
  # shellcheck disable=SC2053 # The constant is a pattern.
  [[ $1 != $SHELLS_OWN_VARIABLES ]] || return 0
  STATE_USER_VARIABLES[$1]=$2
  if is_given_late "$1"; then
    STATE_LATE_ITEMS[$1]=$1=$2
  else
    STATE_EARLY_ITEMS[$1]=$1=$2
  fi
}

# add_user_item NAME=VALUE: as it stands in an environment, where it may also be a function.
add_user_item() {
  local _name=${1%%=*}
  if [[ $_name == [[:alpha:]_]*([[:word:]]) ]]; then
    set_user_variable "$_name" "${1#*=}"
  elif [[ $1 == BASH_FUNC_+([[:word:].:-])@(%%|\(\))'=() {'* ]]; then
    _name=${_name#BASH_FUNC_}
    STATE_USER_FUNCTIONS+=("${_name%??}=${1#*=}")
  fi
}

forget_user_environment() {
  forget_user_variables
  STATE_USER_FUNCTIONS=()
}

forget_user_variables() {
  STATE_USER_VARIABLES=()
  STATE_EARLY_ITEMS=()
  STATE_LATE_ITEMS=()
}

# drop_user_variables PATTERN
drop_user_variables() {
  local _name
  for _name in "${!STATE_USER_VARIABLES[@]}"; do
    # shellcheck disable=SC2053 # It is a pattern.
    [[ $_name == $1 ]] || continue
    unset "STATE_USER_VARIABLES[$_name]" "STATE_EARLY_ITEMS[$_name]" "STATE_LATE_ITEMS[$_name]"
    [[ -z $STATE_HAS_USER_VARIABLES ]] || export -n "${_name?}"
  done
}

# find_user_variable &VALUE NAME: empty if the user has no such variable, whatever locals there are.
find_user_variable() {
  if [[ -n ${STATE_USER_VARIABLES[$2]+set} || $2 == [[:lower:]]* ]]; then
    set_result "$1" "${STATE_USER_VARIABLES[$2]}"
  else
    # Such as HOSTNAME, which bash sets.
    set_result "$1" "${!2}"
  fi
}

# is_given_late NAME: a variable that would take over a local of that name, or steer this shell.
is_given_late() {
  # shellcheck disable=SC2053 # The constant is a pattern.
  [[ $1 == [[:lower:]]* || $1 == $STEERING_VARIABLES ]]
}

# For a process that will become a program of the user's or the site's, and first has to change its variables.
# Those that would disturb this shell follow in exec_for_user.
export_user_variables() {
  [[ -z $STATE_HAS_USER_VARIABLES ]] || return 0
  STATE_HAS_USER_VARIABLES=1
  # bash warns of a locale that this host lacks.
  {
    unset LC_ALL
    ((${#STATE_EARLY_ITEMS[@]} == 0)) || export "${STATE_EARLY_ITEMS[@]}"
  } 2>/dev/null
}

# exec_for_user COMMAND...
exec_for_user() {
  local _function
  export_user_variables
  export_late_variables
  for _function in "${STATE_USER_FUNCTIONS[@]}"; do
    # This only defines it.
    builtin eval "function ${_function/=/ }" && builtin export -f "${_function%%=*}"
  done
  builtin exec "$@"
}

# The same, without the exec. The locals of all callers are gone afterwards, and their positional parameters stay.
restore_user_environment() {
  export_user_variables
  # shellcheck disable=SC2016 # It becomes "${!a@}" "${!b@}" and so on.
  eval export_late_variables '"${!'{a..z}'@}"'
}

# export_late_variables [LOCAL...]: also unsets those locals.
# shellcheck disable=SC2120 # Only an eval passes them.
export_late_variables() {
  local _names=("${!STATE_LATE_ITEMS[@]}") _items=("${STATE_LATE_ITEMS[@]}")
  (($# + ${#_names[@]} > 0)) || return 0
  # `unset` uncovers the next variable of that name, so each function on the stack takes a pass.
  for _ in "${FUNCNAME[@]}"; do
    unset -v "$@" "${_names[@]}"
  done
  ((${#_items[@]} == 0)) || export "${_items[@]}"
}

# After restore_user_environment: what this shell exports now counts as the user's environment from here on.
note_user_environment() {
  local _name
  forget_user_variables
  for _name in $(compgen -e); do
    set_user_variable "$_name" "${!_name}"
  done
}
