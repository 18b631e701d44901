# The PATH, and variables in the user's paths.

# append_to_path FOLDERS: adds those of the colon-separated folders that the PATH lacks.
append_to_path() {
  local folder folders
  IFS=: read -ra folders <<<"$1"
  for folder in "${folders[@]}"; do
    [[ -z $folder || :$PATH: == *":$folder:"* ]] || PATH=$PATH:$folder
  done
}

# expand_path &PATH TEXT: fills in ~, $NAME, ${NAME}, ${NAME:1:2} and ${NAME:-default}. Nothing is evaluated.
# If a variable is not set, it fails, and the result is that variable's name.
# The locals start with _ so that they hide no name that a caller gives for the result.
expand_path() {
  local _rest=$2 _expanded='' _name _value _offset _length
  local _word='[A-Za-z_][A-Za-z0-9_]*'
  # Groups: 1 text before the $, 3 or 4 the name, 6 offset, 8 length, 9 default, 10 the rest.
  local _pattern="^([^\$]*)[\$](($_word)|[{]($_word)(:([0-9]+)(:([0-9]+))?|:-([^}]*))?[}])?(.*)\$"
  if [[ $_rest == \~ || $_rest == \~/* ]]; then
    _expanded=$HOME
    _rest=${_rest:1}
  fi
  while [[ $_rest =~ $_pattern ]]; do
    _name=${BASH_REMATCH[3]}${BASH_REMATCH[4]}
    _rest=${BASH_REMATCH[10]}
    _value=\$
    if [[ -n $_name ]]; then
      find_user_variable _value "$_name"
      _value=${_value:-${BASH_REMATCH[9]}}
      if [[ -z $_value ]]; then
        set_result "$1" "$_name"
        return 1
      fi
      # In base 10, also with a leading zero.
      _offset=10#${BASH_REMATCH[6]:-0}
      _length=10#${BASH_REMATCH[8]:-99999}
      _value=${_value:_offset:_length}
    fi
    _expanded+=${BASH_REMATCH[1]}$_value
  done
  set_result "$1" "$_expanded$_rest"
}

# expand_absolute_path &PATH TEXT: like expand_path, and a relative path starts at the user's home.
expand_absolute_path() {
  expand_path "$1" "$2" || return
  [[ ${!1} == /* ]] || set_result "$1" "$HOME/${!1}"
}
