# Which folder is the store, and whether it may be trusted. sortie runs programs from the store and deletes in it.

# A folder, since a site's purge deletes old files.
STORE_MARK=.sortie-store

# store_locate &PATH ROOT CLUSTER: ROOT/CLUSTER, unless the user has a folder of their own with that name.
store_locate() {
  local usual=${2%/}/$3
  if [[ -d $usual.sortie ]] || is_users_folder "$usual"; then
    set_result "$1" "$usual.sortie"
  else
    set_result "$1" "$usual"
  fi
}

# is_users_folder PATH
is_users_folder() {
  [[ -O $1 && ! -d $1/$STORE_MARK ]] || return
  ! is_empty_folder "$1" && ! is_unmarked_store "$1"
}

# is_empty_folder PATH
is_empty_folder() {
  local entries=("$1"/* "$1"/.!(|.))
  [[ -d $1 && -r $1 ]] && ((${#entries[@]} == 0))
}

# is_unmarked_store PATH: the first release made no mark, and a purge may have taken most of what it did make.
is_unmarked_store() {
  local folder
  [[ -d $1/runs && -d $1/live && -d $1/packs && -d $1/attention && -d $1/staging ]] && return 0
  for folder in "$1"/runs/*; do
    is_run_folder "$folder" && return 0
  done
  return 1
}

# is_run_folder PATH: it has a run's id for a name, and holds something that only a run's folder would.
is_run_folder() {
  local signs
  # shellcheck disable=SC2053 # The suffix is a pattern.
  [[ $1 == *-$RUN_ID_SUFFIX && ! -L $1 ]] || return
  [[ -e $1/round.1 ]] && return 0
  signs=("$1"/@(run.json|plan.+([0-9])|attempt.+([0-9])|batch.sh|packs|work|tasks))
  ((${#signs[@]} > 0))
}

# store_find_problem &PROBLEM &HINT: why the store must not be used. Both are empty if it may be, or does not exist yet.
store_find_problem() {
  local facts link_owner owner mode path=$CTX_STORE/
  set_result "$1" ''
  set_result "$2" ''
  [[ -e $CTX_STORE ]] || return 0
  # Whoever owns a symbolic link in this place chooses the folder.
  if ! facts=$(exec stat --printf '%u %a ' -- "$CTX_STORE" "$CTX_STORE/" 2>&1); then
    set_result "$1" "Cannot look at $CTX_STORE on the cluster: ${facts##*: }"
    set_result "$2" "Change the cluster's root in the config."
    return
  fi
  read -r link_owner _ owner mode <<<"$facts"
  if ((link_owner != EUID || owner != EUID)); then
    ((link_owner == EUID)) || path=$CTX_STORE
    owner=$(stat -c '%U (user id %u)' -- "$path")
    set_result "$1" "$CTX_STORE on the cluster belongs to ${owner/#UNKNOWN/another user}, who could change what you run."
    set_result "$2" "Give the cluster a root of your own in the config, such as ${CTX_STORE%/*}/\$USER."
  elif ((8#$mode & 8#022)) && ! is_empty_folder "$CTX_STORE"; then
    set_result "$1" "Other users can write to $CTX_STORE on the cluster (mode $mode), and so could change what you run."
    set_result "$2" "If you trust what is there, run this on the cluster: chmod go-w $CTX_STORE"
  fi
}

# Makes the store, also after a site's purge has deleted parts of it, and enters it.
store_create() {
  local folder is_whole=1
  for folder in "$CTX_STORE"/{"$STORE_MARK",runs,live,packs,attention,staging}; do
    [[ -d $folder ]] || is_whole=
  done
  if [[ -z $is_whole || ! -O $CTX_STORE ]]; then
    # Someone else may have made it since the session began.
    require_trusted_store
    make_store_folders
  fi
  cd "$CTX_STORE" || exit
}

require_trusted_store() {
  local problem hint
  store_find_problem problem hint
  [[ -z $problem ]] || fail cluster_error "$problem" "$hint"
}

make_store_folders() {
  local is_new=''
  if [[ ! -e $CTX_STORE ]] || is_empty_folder "$CTX_STORE"; then
    is_new=1
  fi
  # The mark comes first, so that no other session takes a store that is half made for a folder of the user's.
  if ! (umask 077 && mkdir -p "$CTX_STORE"/{"$STORE_MARK",runs,live,packs,attention,staging}); then
    # An older store stays usable on a disk that has no room for the mark.
    [[ -z $is_new && -d $CTX_STORE/staging ]] ||
      fail cluster_error "Cannot create $CTX_STORE on the cluster." \
        "Set the cluster's root to a folder that you may write to."
  fi
  # A default ACL, as project folders often have, overrides the umask.
  [[ -z $is_new ]] || chmod go= "$CTX_STORE"
  require_trusted_store
}
