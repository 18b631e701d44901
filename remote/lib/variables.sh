# The variables for the user's program, which this process is about to become. They are kept out of this shell's own
# environment, where they could change how sortie's commands run.

# NAME=VALUE items. A later one overrides an earlier one.
declare -ga STATE_VARIABLES

# add_variables NAME=VALUE...
add_variables() {
  STATE_VARIABLES+=("$@")
}

# add_default_variables NAME=VALUE...: those that are there already override these.
add_default_variables() {
  STATE_VARIABLES=("$@" "${STATE_VARIABLES[@]}")
}

# find_variable &VALUE NAME: fails if it is not among them.
find_variable() {
  local at
  for ((at = ${#STATE_VARIABLES[@]} - 1; at >= 0; at--)); do
    if [[ ${STATE_VARIABLES[at]} == "$2"=* ]]; then
      set_result "$1" "${STATE_VARIABLES[at]#*=}"
      return 0
    fi
  done
  return 1
}
