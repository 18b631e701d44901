#!/bin/bash
# unpack.sh FOLDER PACKAGE...
# Unpacks packages, and those of their dependencies that this machine lacks, into FOLDER. Installs nothing.
# Prints a line when it has to download. With SOURCES (an apt sources file) it takes another release, whole.
set -euo pipefail
folder=$1
shift
work=$folder.partial

main() {
  mkdir -p "${folder%/*}"
  exec 9>"$folder.lock"
  flock 9
  usable && return
  echo downloading
  rm -rf "$work"
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work"/{lists/partial,archives/partial,tree/usr,tree/etc}
  download "$@" >&2
  extract
  borrowed >"$work/tree/borrowed"
  [[ ! -e $folder ]] || mv "$folder" "$work/outdated"
  mv "$work/tree" "$folder"
}

installed() {
  dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u
}

# A folder is spoilt once a dependency that it left to the machine has been removed.
usable() {
  [[ -e $folder/borrowed && -z $(installed | comm -13 - "$folder/borrowed") ]]
}

borrowed() {
  [[ -z ${SOURCES:-} ]] || return 0
  local archive
  for archive in "$work"/archives/*.deb; do
    # shellcheck disable=SC2016
    dpkg-deb -W --showformat '${Depends},${Pre-Depends},' "$archive"
  done | tr ',|' '\n' | sed 's/^ *//; s/[ :].*//' | sort -u | comm -12 - <(installed) |
    comm -23 - <(printf '%s\n' "$work"/archives/*.deb | sed 's|.*/||; s/_.*//' | sort -u)
}

download() {
  # The machine's hooks would act on the machine's own package database.
  printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$work/apt.conf"
  local apt=(apt-get -qq -c "$work/apt.conf" -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work"
    -o Dir::Cache::pkgcache=packages.bin -o "Dir::State::extended_states=$work/states" -o Debug::NoLocking=1
    -o APT::Sandbox::User=root -o Acquire::Languages=none -o Acquire::Retries=3)
  if [[ -n ${SOURCES:-} ]]; then
    : >"$work/status"
    apt+=(-o "Dir::Etc::SourceList=$SOURCES" -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::status=$work/status")
  fi
  # One broken third-party source fails the update, though the packages may well be there.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --download-only --reinstall --no-install-recommends "$@"
}

extract() {
  local archive name program
  for name in bin sbin lib lib64; do
    mkdir "$work/tree/usr/$name"
    ln -s "usr/$name" "$work/tree/$name"
  done
  for archive in "$work"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" | tar -x -C "$work/tree" --keep-directory-symlink --no-same-owner \
      --no-same-permissions --exclude ./usr/share/doc --exclude ./usr/share/man
  done
  # Installing would make these links through update-alternatives.
  for program in "$work"/tree/usr/sbin/*-wlm; do
    [[ ! -e $program ]] || ln -sf "${program##*/}" "${program%-wlm}"
  done
}

main "$@"
