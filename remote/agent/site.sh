# Opening a session: finding Slurm and the store, and greeting the client.

# Why the store cannot be used, and what to do about it. Both are empty if it can.
declare -g STATE_SITE_PROBLEM STATE_SITE_HINT
# The clusters that the user's profile names, if sortie cannot follow it.
declare -g STATE_UNCLEAR_CLUSTER

# open_site ROOT DEBUG SLURM_CLUSTER: the store is named for the cluster, since two clusters may share a root. It is made only when
# something is first written. If it exists, it is the working folder of every operation.
open_site() {
  local cluster_name root_dir store_dir attention=()
  if [[ -n $2 ]]; then
    start_trace "$CTX_PRIVATE_DIR/debug.$CTX_SESSION.log"
    (send_text trace "$HOSTNAME:$STATE_TRACE_FILE")
  fi
  load_login_environment cluster_name

  if ! hash sbatch 2>/dev/null; then
    STATE_SITE_PROBLEM="Slurm's commands were not found on $HOSTNAME, not even in a login shell."
    STATE_SITE_HINT="Point the cluster's ssh setting at a login node, or put Slurm on the PATH in your profile there."
  elif [[ -z $cluster_name ]]; then
    STATE_SITE_PROBLEM="Slurm on $HOSTNAME does not answer, and no slurm.conf there names the cluster."
    STATE_SITE_HINT="Try again when sinfo works there."
  elif ! expand_absolute_path root_dir "$1"; then
    STATE_SITE_PROBLEM="The root folder $1 uses \$$root_dir, which is not set on $HOSTNAME."
    STATE_SITE_HINT="Change the cluster's root in the config."
  else
    choose_slurm_cluster "$root_dir" "$cluster_name" "$3"
    store_locate store_dir "$root_dir" "${CTX_SLURM_CLUSTER:-$cluster_name}"
    enter_store "$store_dir"
    store_find_problem STATE_SITE_PROBLEM STATE_SITE_HINT
    [[ -n $STATE_SITE_PROBLEM ]] || attention=("$CTX_STORE"/attention/*)
  fi
  trace "store '$CTX_STORE' $STATE_SITE_PROBLEM"

  cd "$CTX_SESSION_DIR" || exit
  # In a process of its own, since sending sets traps.
  (send_output hello printf '%s\n' "$HOME" "$USER" "$HOSTNAME" "$CTX_STORE" "$STATE_SITE_PROBLEM" "${attention[@]##*/}")
}

# choose_slurm_cluster ROOT OWN_CLUSTER CONFIGURED_CLUSTER: without one in the config, it is the one that sbatch would use.
choose_slurm_cluster() {
  local root_dir=$1 own=$2 wanted=${3,,} own_store wanted_store
  if [[ -z $wanted ]]; then
    wanted=${STATE_USER_VARIABLES[SBATCH_CLUSTERS]:-${STATE_USER_VARIABLES[SLURM_CLUSTERS]}}
    wanted=${wanted,,}
    [[ -n $wanted && $wanted != "$own" ]] || return 0
    store_locate own_store "$root_dir" "$own"
    store_locate wanted_store "$root_dir" "$wanted"
    # Following the profile would hide the runs that the first release has made on this cluster.
    if [[ $wanted != +([[:alnum:]_.-]) || $wanted == all || (-d $own_store/runs && ! -d $wanted_store/runs) ]]; then
      STATE_UNCLEAR_CLUSTER=$wanted
      return
    fi
  fi
  [[ $wanted == "$own" ]] || enter_slurm_cluster "$wanted"
}

require_clear_cluster() {
  [[ -n $STATE_UNCLEAR_CLUSTER ]] || return 0
  fail usage "Your profile sends sbatch to $STATE_UNCLEAR_CLUSTER, and sortie's runs are on ${CTX_STORE##*/}." \
    "Set slurmCluster in this cluster's config to the one that you mean."
}

require_usable_site() {
  [[ -z $STATE_SITE_PROBLEM ]] || fail cluster_error "$STATE_SITE_PROBLEM" "$STATE_SITE_HINT"
}

# find_user_path &PATH SUBJECT TEXT [MAKE]: ends the operation unless the path exists. The subject names it in the error.
# With MAKE, it is a folder, and is made if it is missing.
find_user_path() {
  local complaint
  if ! expand_absolute_path "$1" "$3"; then
    fail invalid_job "$2 uses \$${!1}, which is not set on the cluster." \
      'Write the path out, or set the variable in your profile there.'
  fi
  if [[ -n $4 && ! -d ${!1} ]] && ! complaint=$(mkdir -p "${!1}" 2>&1); then
    fail invalid_job "The folder ${!1} cannot be made on the cluster: ${complaint##*: }." 'Correct the path.'
  fi
  if [[ ! -e ${!1} ]]; then
    fail invalid_job "$2 points at ${!1}, which does not exist on the cluster." \
      'Correct the path, or copy the data there with sortie cp.'
  fi
}
