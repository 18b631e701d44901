# A trap may run when the function that set it has returned, so its arguments are fixed as it is set.

# on_signal SIGNAL COMMAND...
on_signal() {
  local code
  printf -v code '%q ' "${@:2}"
  # shellcheck disable=SC2064 # It is meant to be expanded now.
  trap "$code" "$1"
}

# on_exit COMMAND...: replaces any earlier one.
on_exit() {
  on_signal EXIT "$@"
}
