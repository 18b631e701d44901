#!/bin/bash
# login-node.sh FOLDER PORT: one more sshd on the login node, as process 1 of namespaces of its own. It has its own
# /tmp, /etc/passwd and mounts, and ends with all that it started when its input closes.
set -eu
folder=$1 port=$2
mount --bind "$folder/passwd" /etc/passwd
mount -t tmpfs tmpfs /tmp
bash -eu "$folder/mounts.sh"
unprivileged=(setpriv --inh-caps=-all --ambient-caps=-all)
"${unprivileged[@]}" /usr/sbin/sshd -f "$folder/sshd_config" -p "$port" -E "$folder/sshd.log"
"${unprivileged[@]}" socat -t 5 "UNIX-LISTEN:$folder/ssh.sock,fork,backlog=128" "TCP:127.0.0.1:$port,nodelay,retry=50,interval=0.1" &
readlink /proc/self/ns/pid
# Each line of input is a command to run in this mount namespace. An empty line of output says that it has ended.
while IFS= read -r command; do
  bash -c "$command" </dev/null >&2 || true
  echo
done
