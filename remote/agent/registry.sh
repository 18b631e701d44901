# Asking a container registry from the login node, which is the host that will pull from it.

op_ask_registry() {
  local curl_config=$1
  # The client explains curl's exit code, and follows redirects.
  curl -q -sS -i --connect-timeout 10 --max-time 30 -w '\n%{remote_ip}' -K <(printf %s "$curl_config") 2>/dev/null
  printf ' %s' $?
}

op_registry_logins() {
  local file
  for file in "${REGISTRY_AUTH_FILE-}" "${XDG_RUNTIME_DIR-}/containers/auth.json" ~/.config/containers/auth.json \
    ~/.{apptainer,singularity}/docker-config.json ~/.docker/config.json; do
    if [[ -r $file ]]; then
      cat "$file" && printf '\0'
    fi
  done
}
