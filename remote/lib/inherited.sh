# A local takes over an inherited variable of the same name, and child processes then see the local's value.
# So a process notes the user's variables that are named like locals, and puts them back for the user's code.

# NAME=VALUE items.
declare -ga STATE_INHERITED

# Call it before any local can hide one of them, or right after they were exported.
note_inherited_variables() {
  local _name
  STATE_INHERITED=()
  for _name in $(compgen -e); do
    [[ $_name != [[:lower:]]* ]] || STATE_INHERITED+=("$_name=${!_name}")
  done
}

# find_user_variable &VALUE NAME: empty if the user has no such variable, whatever locals there are.
find_user_variable() {
  local _item
  if [[ $2 != [[:lower:]]* ]]; then
    set_result "$1" "${!2}"
    return
  fi
  set_result "$1" ''
  for _item in "${STATE_INHERITED[@]}"; do
    [[ $_item != "$2"=* ]] || set_result "$1" "${_item#*=}"
  done
}

# The locals of all callers are gone afterwards. Their positional parameters stay.
restore_inherited_variables() {
  # shellcheck disable=SC2016 # It becomes "${!a@}" "${!b@}" and so on.
  eval reset_to_inherited '"${!'{a..z}'@}"'
}

# exec_for_user COMMAND...: other locals are not exported, and listing them would take longer than the exec.
exec_for_user() {
  reset_to_inherited "${STATE_INHERITED[@]%%=*}"
  exec "$@"
}

# reset_to_inherited NAME...: unsets these, and exports the user's variables again.
reset_to_inherited() {
  # `unset` uncovers the next variable of that name, so each function on the stack takes a pass.
  for _ in "${FUNCNAME[@]}"; do
    unset -v "$@"
  done
  if ((${#STATE_INHERITED[@]} > 0)); then
    export "${STATE_INHERITED[@]}"
  fi
}
