# Asking a container registry from the login node, which is the host that will pull from it.

op_ask_registry() {
  local curl_config=$1
  # The client explains curl's exit code, and follows redirects.
  (exec_for_user curl -q -sS -i --connect-timeout 10 --max-time 30 -w '\n%{remote_ip}' -K <(printf %s "$curl_config")) 2>/dev/null
  printf ' %s' $?
}

op_registry_logins() {
  local file
  export_user_variables
  for file in "${REGISTRY_AUTH_FILE-}" "${XDG_RUNTIME_DIR-}/containers/auth.json" ~/.config/containers/auth.json \
    ~/.{apptainer,singularity}/docker-config.json ~/.docker/config.json; do
    if [[ -r $file ]]; then
      cat "$file" && printf '\0'
    fi
  done
  print_enroot_logins "${ENROOT_CONFIG_PATH:-${XDG_CONFIG_HOME:-$HOME/.config}/enroot}/.credentials"
}

# print_enroot_logins NETRC_FILE: each in the form of the other files.
# enroot runs a password that starts with $ as shell text. Here a variable is filled in, and a command is passed over.
print_enroot_logins() {
  local keyword host user password
  [[ -r $1 ]] || return 0
  while read -r keyword host _ user _ password || [[ -n $keyword ]]; do
    [[ $keyword == machine && -n $password ]] || continue
    if [[ $password == \$* ]]; then
      [[ $password != *\(* ]] || continue
      expand_path password "$password" || continue
    fi
    printf '{"auths":{"%s":{"auth":"%s"}}}\0' "$host" "$(printf %s "$user:$password" | base64 -w 0)"
  done <"$1"
}
