# From a task's line of `params` to its variables and its command. src/spec/sweep/placeholders.ts has the same rules.
# A worker does this thousands of times a second, so nothing here starts a process or opens a file.

# For each field of a line, by its position: the name of its variable, which may be empty.
declare -ga STATE_VALUE_VARIABLES
# Set if every name is a variable's name as it stands.
declare -g STATE_NAMES_ARE_VARIABLES
# The position of each field, by its `{name}`.
declare -gA STATE_PLACEHOLDERS
# How to build the command. Each step is a letter, and what it applies to:
#   wTEXT  a whole word       tTEXT  text within a word    vPOSITION  a value within a word
#   e      that word's end    a      a word for each field
declare -ga STATE_COMMAND_STEPS

# prepare_task_values LINE [WORD...]: does the work that is the same for all tasks. LINE is that of any task.
prepare_task_values() {
  local fields word
  split_params_line fields "$1"
  prepare_value_names "${fields[@]}"
  STATE_COMMAND_STEPS=()
  for word in "${@:2}"; do
    if [[ $word == '{args}' && ${#fields[@]} != 0 && -z ${STATE_PLACEHOLDERS[$word]-} ]]; then
      STATE_COMMAND_STEPS+=(a)
    elif [[ $word == *\{* ]]; then
      prepare_word_with_braces "$word"
    else
      STATE_COMMAND_STEPS+=("w$word")
    fi
  done
}

# find_task_values &VARIABLES &WORDS LINE: the task's NAME=VALUE items, and the prepared words with its values in them.
find_task_values() {
  local task_fields task_variables=() task_words=() task_word pieces=() step at
  # Most lines have nothing to unescape, and nothing that could be taken for a pattern.
  if [[ $3 == *[\\*?[\(]* ]]; then
    split_params_line task_fields "$3"
  else
    local IFS=$'\t'
    # shellcheck disable=SC2206 # See above.
    task_fields=($3)
    task_fields=("${task_fields[@]:1}")
    IFS=' '
  fi
  if [[ -n $STATE_NAMES_ARE_VARIABLES ]]; then
    task_variables=("${task_fields[@]}")
  else
    for at in "${!task_fields[@]}"; do
      [[ -z ${STATE_VALUE_VARIABLES[at]} ]] || task_variables+=("${STATE_VALUE_VARIABLES[at]}=${task_fields[at]#*=}")
    done
  fi
  for step in "${STATE_COMMAND_STEPS[@]}"; do
    case $step in
      w*) task_words+=("${step:1}") ;;
      t*) pieces+=("${step:1}") ;;
      v*) pieces+=("${task_fields[${step:1}]#*=}") ;;
      a) task_words+=("${task_fields[@]}") ;;
      e)
        printf -v task_word %s "${pieces[@]}"
        task_words+=("$task_word")
        pieces=()
        ;;
    esac
  done
  # As set_array does, with one eval for both.
  eval "$1=(\"\${task_variables[@]}\") $2=(\"\${task_words[@]}\")"
}

# split_params_line &FIELDS LINE: its NAME=VALUE items, without the task's number.
split_params_line() {
  local IFS=$'\t' items item at
  set -f
  # shellcheck disable=SC2206 # `read` would need a temporary file.
  items=($2)
  set +f
  if [[ $2 == *\\* ]]; then
    for at in "${!items[@]}"; do
      printf -v item %b "${items[at]}"
      items[at]=$item
    done
  fi
  IFS=' '
  set_array "$1" "${items[@]:1}"
}

# prepare_value_names FIELD...
prepare_value_names() {
  local field name variable continuation_bytes=$'\x80-\xbf'
  STATE_VALUE_VARIABLES=()
  STATE_PLACEHOLDERS=()
  STATE_NAMES_ARE_VARIABLES=1
  for field in "$@"; do
    name=${field%%=*}
    # One _ for each other character, however many bytes it has in UTF-8.
    variable=${name//[$continuation_bytes]/}
    variable=${variable//[^A-Za-z0-9_]/_}
    [[ $variable != [0-9]* ]] || variable=_$variable
    if [[ $variable != "$name" ]]; then
      STATE_NAMES_ARE_VARIABLES=
      [[ $variable == *[^_]* ]] || variable=
    fi
    STATE_PLACEHOLDERS["{$name}"]=${#STATE_VALUE_VARIABLES[@]}
    STATE_VALUE_VARIABLES+=("$variable")
  done
}

# prepare_word_with_braces WORD: splits it once, so the time is linear in its length.
prepare_word_with_braces() {
  local IFS='{' word=$1\{ parts part before name position text pieces
  set -f
  # shellcheck disable=SC2206 # The added brace keeps an empty last part.
  parts=($word)
  set +f
  IFS=' '
  before=${parts[0]}
  pieces=("$before")
  for part in "${parts[@]:1}"; do
    position=
    # ${name} belongs to a shell or to Hydra.
    if [[ $part == *\}* && $before != *\$ ]]; then
      name=${part%%\}*}
      position=${STATE_PLACEHOLDERS["{$name}"]-}
    fi
    before=$part
    if [[ -z $position ]]; then
      pieces+=("{$part")
      continue
    fi
    printf -v text %s "${pieces[@]}"
    STATE_COMMAND_STEPS+=("t$text" "v$position")
    pieces=("${part:${#name}+1}")
  done
  printf -v text %s "${pieces[@]}"
  STATE_COMMAND_STEPS+=("t$text" e)
}
