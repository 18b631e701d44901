# From a bare node to one where the user's command can run: code, links, profile and prolog, image, setup.
# Output goes to the run's log, and the exit status is that of the stage that failed.

prepare_attempt() {
  variables=()
  make_scratch || exit
  begin_stage code
  if has_shared_copy; then mkdir -p "$work"; else install_code && make_links; fi || exit
  begin_stage prolog
  capture_shell "$folder/shell" || exit
  begin_stage image
  prepare_images || exit
  begin_stage setup
  run_setup || exit
  if has_shared_copy; then
    begin_stage code
    copy_prepared && make_links || exit
  fi
}

begin_stage() {
  [[ -z ${inbox-} ]] || post "$inbox" stage "$1"
}

# A setup without inputs that runs before the unit exists, or for many, works in a copy that they all start from.
has_shared_copy() {
  [[ ${plan[setup_folder]} == setups/* && -z ${plan[remote]} ]]
}

# main_build RUN ROUND STORE: the same setup, on the login node.
main_build() {
  exec 2>&1
  open_run "$@" || exit
  attempt=1 folder=$run nodes=$HOSTNAME variables=()
  make_scratch || exit
  trap remove_scratch EXIT
  trap 'exit 143' TERM
  capture_shell "$folder/shell" && prepare_images && run_setup
}

run_setup() {
  local done_mark=$unit/setup-done.${plan[setup_id]} status
  [[ -n ${plan[setup]} ]] || return 0
  if [[ -n ${plan[setup_folder]} ]]; then
    build_once "$store/${plan[setup_folder]}" build_shared || return
    echo "$built" >"$folder/env"
  elif [[ ! -e $done_mark ]]; then
    mkdir -p "$run/env" || return
    # A list that is still there is from a setup that was killed.
    [[ -n ${plan[remote]} || -e $unit/before-setup ]] || list_files "$work" >"$unit/before-setup"
    (launch_setup)
    status=$?
    # What setup made is not a result of the run.
    [[ -n ${plan[remote]} ]] || list_files "$work" | only_in - "$unit/before-setup" >>"$unit/products"
    rm -f "$unit/before-setup"
    ((status == 0)) || return $status
    : >"$done_mark"
  fi
}

# build_shared FOLDER: setup works in a copy of its own, so that the first run is no different from the others.
build_shared() {
  local environment=$1 unit=$1.build work=$work
  mkdir -p "$1" || return
  if [[ -z ${plan[remote]} ]]; then
    work=$unit/work
    install_code && make_links lenient || return
  fi
  (launch_setup) || return
  [[ ${plan[setup_folder]} == envs/* && -z ${plan[remote]} ]] || return 0
  note_editable_installs "$1"
  remove_tree "$work"
}

# An editable install points at the copy it was made from. Each run gets its own copy of those folders on PYTHONPATH.
note_editable_installs() {
  local path real packages
  real=$(cd "$work" && pwd -P)
  for packages in "$1"/{,*/,.venv/}lib/python*/site-packages; do
    while IFS= read -r path; do
      [[ $path/ != "$work"/* ]] || path=$real${path#"$work"}
      [[ $path/ != "$real"/* ]] || echo ".${path#"$real"}" >>"$1.build/editable"
    done < <(
      grep -h "" /dev/null "$packages"/*.pth
      # setuptools may instead map each package to its folder.
      grep -h ^MAPPING /dev/null "$packages"/__editable__*.py | grep -o "'/[^']*" | sed "s|^'||; s|/[^/]*$||" | uniq
    )
    if grep -sF -e "file://$work\"" -e "file://$real\"" /dev/null "$packages"/*.dist-info/direct_url.json | grep -qv '"editable": *true'; then
      echo "sortie: setup copied the project itself into the shared environment, so later runs may import today's code. Install it with -e, or leave it out."
    fi
  done
}

launch_setup() {
  set_variables setup
  launch_text=${plan[setup]} launch_words=() launch_activate=''
  launch_program
}

copy_prepared() {
  [[ $(cat "$unit/installed" 2>/dev/null) != "$built" ]] || return 0
  if [[ -e $unit/shipped ]]; then
    remove_tree "$unit/incoming"
    cp -a --reflink=auto "$built.build/work" "$unit/incoming" && remove_links "$unit/incoming" && merge_incoming "$unit/incoming" whole || return
  else
    fill_copy_from "$built.build/work" || return
  fi
  echo "$built" >"$unit/installed"
}

remove_links() {
  plan_list link_path
  ((${#list[@]} == 0)) || (cd "$1" && rm -f -- "${list[@]}")
}

# make_links [lenient]
make_links() {
  local at path expanded
  for ((at = 0; at < ${plan[link_path#]:-0}; at++)); do
    path=$work/${plan[link_path#$at]} expanded=${plan[link_target#$at]}
    case $expanded in
      run:*) expanded=$store/runs/${expanded#run:} ;;
      task:*) expanded=${expanded#task:} expanded=$store/runs/${expanded%%/*}/tasks/$task/${expanded#*/} ;;
      *) expand_path "${expanded#path:}" || { echo "sortie: the link ${plan[link_path#$at]} uses \$$expanded, which is not set on $HOSTNAME." && return 1; } ;;
    esac
    [[ $expanded == /* ]] || expanded=$HOME/$expanded
    # Listing the folder makes NFS see what another node has just made there.
    [[ -e $expanded ]] || : "${expanded%/*}"/*
    if [[ ! -e $expanded && -z ${1-} ]]; then
      echo "sortie: the link ${plan[link_path#$at]} points at $expanded, which does not exist."
      return 1
    fi
    [[ ! -e $path || -L $path ]] || { echo "sortie: the link ${plan[link_path#$at]} would replace a file of that name." && return 1; }
    mkdir -p "${path%/*}" && ln -sfT "$expanded" "$path" || return
    printf '%s\0' "${plan[link_path#$at]}" >>"$unit/links"
  done
}

name_scratch() {
  scratch=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/sortie-$owner
}

make_scratch() {
  name_scratch
  [[ -d $scratch ]] || mkdir -m 700 "$scratch" 2>/dev/null
  [[ -O $scratch && ! -L $scratch ]] || { echo "sortie: cannot make the scratch folder $scratch on $HOSTNAME." >&2 && return 1; }
}

remove_scratch() {
  name_scratch
  [[ ! -e $scratch ]] || remove_tree "$scratch"
}
