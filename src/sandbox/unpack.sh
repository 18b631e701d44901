#!/bin/bash
# unpack.sh FOLDER PACKAGE...
# Unpacks packages, and those of their dependencies that this machine lacks, into FOLDER. Installs nothing.
# Prints a line when it has to download. With SOURCES (an apt sources file) it takes the packages
# and all their dependencies from another release.
set -euo pipefail
readonly FOLDER=$1
readonly WORK=$FOLDER.partial
shift

main() {
  mkdir -p "${FOLDER%/*}"
  exec 9>"$FOLDER.lock"
  flock 9
  if is_usable; then return 0; fi
  echo downloading
  rm -rf "$WORK"
  trap 'rm -rf "$WORK"' EXIT
  mkdir -p "$WORK"/{lists/partial,archives/partial,tree/usr,tree/etc}
  download "$@" >&2
  extract
  borrowed_packages >"$WORK/tree/borrowed"
  if [[ -e $FOLDER ]]; then mv "$FOLDER" "$WORK/outdated"; fi
  mv "$WORK/tree" "$FOLDER"
}

installed_packages() {
  dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u
}

# The folder is unusable once one of the packages that it borrows from the machine has been removed.
is_usable() {
  [[ -e $FOLDER/borrowed && -z $(installed_packages | comm -13 - "$FOLDER/borrowed") ]]
}

# Prints the dependencies that were not unpacked, because the machine has them installed.
borrowed_packages() {
  [[ -z ${SOURCES:-} ]] || return 0
  local archive
  for archive in "$WORK"/archives/*.deb; do
    # shellcheck disable=SC2016 # dpkg-deb expands these.
    dpkg-deb -W --showformat '${Depends},${Pre-Depends},' "$archive"
  done | tr ',|' '\n' | sed 's/^ *//; s/[ :].*//' | sort -u | comm -12 - <(installed_packages) |
    comm -23 - <(printf '%s\n' "$WORK"/archives/*.deb | sed 's|.*/||; s/_.*//' | sort -u)
}

download() {
  local sources
  # The machine's hooks would act on the machine's own package database.
  printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$WORK/apt.conf"
  local options=(-c "$WORK/apt.conf" -o "Dir::State::Lists=$WORK/lists" -o "Dir::Cache=$WORK"
    -o Dir::Cache::pkgcache=packages.bin -o "Dir::State::extended_states=$WORK/states" -o Debug::NoLocking=1
    -o "Dir::State::status=$WORK/status" -o APT::Sandbox::User=root -o Acquire::Languages=none -o Acquire::Retries=3)
  if [[ -n ${SOURCES:-} ]]; then
    options+=(-o "Dir::Etc::SourceList=$SOURCES" -o Dir::Etc::SourceParts=/dev/null)
  fi
  : >"$WORK/status"
  # One broken third-party source fails the update, though the packages may well be there.
  apt-get -qq "${options[@]}" update || true
  if [[ -z ${SOURCES:-} ]]; then
    # An unknown package is left for apt-get to report.
    sources=$(apt-cache "${options[@]}" show "$@" | sed -nE 's/^(Package|Source): ([^ ]+).*/\2/p' | xargs) || true
    borrowable "$sources" >"$WORK/status"
  fi
  apt-get -qq "${options[@]}" install -y --download-only --no-install-recommends "$@"
}

# borrowable SOURCES: prints a dpkg status file of the installed packages that the unpacked ones may rely on.
# Packages built from one of SOURCES (names between spaces) are left out, so apt downloads them even if they are installed:
# a program looks for its own data next to itself, as Chromium does for the files of chromium-common.
# Holds and dependencies are left out too, since they limit only what can be installed on the machine.
borrowable() {
  # shellcheck disable=SC2016 # dpkg-query expands these.
  local fields='${db:Status-Status}|${source:Package}|${Package}|${Version}|${Architecture}|${Multi-Arch}|${Provides}\n'
  local state source name version architecture multi_arch provides
  dpkg-query -W -f "$fields" | while IFS='|' read -r state source name version architecture multi_arch provides; do
    [[ $state == installed ]] || continue
    [[ " $1 " != *" $source "* ]] || continue
    printf '%s\n' "Package: $name" 'Status: install ok installed' "Version: $version" "Architecture: $architecture" \
      "Multi-Arch: ${multi_arch:-no}" ${provides:+"Provides: $provides"} ''
  done
}

extract() {
  local archive name program
  for name in bin sbin lib lib64; do
    mkdir "$WORK/tree/usr/$name"
    ln -s "usr/$name" "$WORK/tree/$name"
  done
  for archive in "$WORK"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" | tar -x -C "$WORK/tree" --keep-directory-symlink --no-same-owner \
      --no-same-permissions --exclude ./usr/share/doc --exclude ./usr/share/man
  done
  # Installing would make these links through update-alternatives.
  for program in "$WORK"/tree/usr/sbin/*-wlm; do
    if [[ -e $program ]]; then ln -sf "${program##*/}" "${program%-wlm}"; fi
  done
}

main "$@"
