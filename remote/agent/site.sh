# Learns the site: the user's login environment, Slurm's name for the cluster, and where the store is.

# open_site ROOT. The store is ROOT/CLUSTER, since two clusters may share a root. It is the working folder of
# every operation, and is made only when something is first written.
open_site() {
  local waiting=() expanded
  site_problem='' site_hint='' store=''
  load_login_environment
  if ! hash sbatch 2>/dev/null; then
    site_problem="Slurm's commands were not found on $HOSTNAME, not even in a login shell."
    site_hint="Point the cluster's ssh setting at a login node, or put Slurm on the PATH in your profile there."
  elif [[ -z $site_name ]]; then
    site_problem="Slurm on $HOSTNAME does not answer, and no slurm.conf there names the cluster."
    site_hint="Try again when sinfo works there."
  elif ! expand_path "$1"; then
    site_problem="The root folder $1 uses \$$expanded, which is not set on $HOSTNAME."
    site_hint="Change the cluster's root in the config."
  else
    [[ $expanded == /* ]] || expanded=$HOME/$expanded
    store=${expanded%/}/$site_name
    waiting=("$store"/attention/*)
  fi
  cd "$tmp" || exit
  (send hello printf '%s\n' "$HOME" "$USER" "$HOSTNAME" "$store" "$site_problem" "${waiting[@]##*/}")
}

# Makes the store, also after a purge, and enters it.
make_store() {
  if [[ ! -d $store/runs || ! -d $store/live || ! -d $store/packs || ! -d $store/attention || ! -d $store/staging ]]; then
    # A default ACL, as project folders often have, overrides the umask.
    if ! (umask 077 && mkdir -p "$store"/{runs,live,packs,attention,staging} && { chmod go= "$store" || true; }); then
      fail cluster_error "Cannot create $store on the cluster." "Set the cluster's root to a folder that you may write to."
    fi
  fi
  cd "$store" || exit
}

# A profile can take seconds, so only the first session of a connection runs it. The result stays in the private
# folder, less anything named like a credential: jobs run the profile themselves.
load_login_environment() {
  local cache file session_path=$PATH parent=()
  connection=${SORTIE_CONNECTION:-$PPID}
  unset SORTIE_CONNECTION
  if [[ -n ${SSH_CONNECTION-} ]]; then
    read -ra parent 2>/dev/null <"/proc/$connection/stat"
    cache="$SSH_CONNECTION $connection ${parent[21]-}"
  else
    printf -v cache '%(%j%H)T %s' -1 "${SLURM_CONF-}"
  fi
  cache="$cache $HOSTNAME ${HOME: -80}"
  cache=$private/login.${cache//[^[:alnum:]]/_}
  for file in ~/.{profile,bash_profile,bashrc,zprofile,zshenv,login,cshrc,tcshrc}; do
    [[ ! $file -nt $cache || ! -e $cache ]] || rm -f "$cache"
  done
  site_name=
  # shellcheck source=/dev/null
  [[ ! -s $cache ]] || source "$cache" 2>/dev/null
  if [[ -z $site_name ]]; then
    capture_login_environment "$tmp/login" >/dev/null 2>&1
    find_site_name 2>/dev/null
    printf 'site_name=%q\n' "$site_name" >>"$tmp/login"
    mv -f "$tmp/login" "$cache"
    find "$private" -mindepth 1 -maxdepth 1 -mtime +6 ! -name "$program_id.sh" -exec rm -rf {} + 2>/dev/null
  fi
  append_to_path "$session_path"
  USER=${USER:-$(id -un)}
  use_plain_locale
  forget_slurm_filters
}

capture_login_environment() {
  local shell
  printf '%s\nprint_exports >%q\n' "$(declare -f print_exports)" "$1" >"$tmp/dump"
  # Last, as an interactive shell: many rc files return early in any other.
  for shell in "${SHELL:-bash}" bash interactive; do
    case $shell in
      interactive) timeout -k 2 20 "${SHELL:-bash}" -l -i -c "exec bash '$tmp/dump'" ;;
      *csh) echo "exec bash '$tmp/dump'" | timeout 60 "$shell" -l ;;
      *) timeout 60 "$shell" -l -c "exec bash '$tmp/dump'" ;;
    esac {wire}>&-
    # shellcheck source=/dev/null
    source "$1"
    append_to_path "$session_path"
    ! hash sbatch || return 0
  done
}

print_exports() {
  local name
  for name in $(compgen -e); do
    case $name in
      SSH_* | PWD | OLDPWD | SHLVL | _ | KRB5CCNAME | XDG_SESSION_* | SHELLOPTS | BASHOPTS) ;;
      *TOKEN* | *SECRET* | *PASSW* | *_KEY | *_KEY_* | *APIKEY* | *CREDENTIAL*) ;;
      *) printf 'export %s=%q\n' "$name" "${!name}" ;;
    esac
  done
}

# The configuration file comes first, so that runs can be listed while the controller is down.
find_site_name() {
  local files=("${SLURM_CONF:-/etc/slurm/slurm.conf}" /etc/slurm-llnl/slurm.conf /run/slurm/conf/slurm.conf)
  local pattern='s/^ *ClusterName *= *"\?\([[:alnum:]_.-]\+\).*/\L\1/Ip'
  site_name=$(sed -n "$pattern" "${files[@]}")
  [[ -n $site_name ]] || site_name=$(timeout 20 scontrol show config | sed -n "$pattern")
  site_name=${site_name%%$'\n'*}
}
