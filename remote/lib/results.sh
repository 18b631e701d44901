# A function gives a result by setting a variable that its caller names, since `$(...)` would cost a process.
# Such names come first among the arguments, and comments write them with `&`. The name `_` discards a result.

# set_result &NAME VALUE
set_result() {
  printf -v "$1" %s "$2"
}

# set_array &NAME ITEM...: only the name is evaluated. bash 4.2 has no other way to assign an array by name.
set_array() {
  eval "$1=(\"\${@:2}\")"
}

# current_time &SECONDS_SINCE_1970
current_time() {
  printf -v "$1" '%(%s)T' -1
}
