// How the bash program in remote/ gets started on the login node.
import loader from '../../remote/loader.sh';
import program, { hash as programHash } from '../../remote/main.sh';

/** Reads the loader from stdin and runs it. */
export const BOOT_SCRIPT = 'unset TMOUT; read -r size && read -r -N "$size" loader && eval "$loader"';

/** Names this version of the program. */
export const PROGRAM_ID = programHash;

/** If the login node has the program in this user's own folder, it serves the session without waiting for stdin. */
const RUN_STORED_PROGRAM = `p=/tmp/sortie-$UID/${PROGRAM_ID}.sh; test -L \${p%/*} || { test -O \${p%/*} && test -s $p && . $p early "$@"; }`;

/** This and `bootWords` are all that the login shell sees. It means the same in sh, tcsh, fish and zsh.
 * With -p, bash ignores the functions and options that rc files have exported. */
export const BOOT_COMMAND = `/bin/bash --norc -p -c '${RUN_STORED_PROGRAM}; ${BOOT_SCRIPT}' sortie`;

/** For a terminal's own ssh, which may arrive before the session: waits for file $2 of session $1, and runs it. */
export const JOIN_SCRIPT = [
  'trap "exit 130" INT; PATH=/usr/bin:/bin:$PATH',
  'until ((SECONDS > 20)); do for p in /tmp/sortie-$UID /dev/shm/sortie-$UID ~/.cache/sortie-login',
  'do test -O "$p" && test -d "$p/$1" || continue; test -L "$p" && continue',
  'while test -d "$p/$1"; do test -e "$p/$1/$2" && . "$p/$1/$2"; sleep 0.$((SECONDS > 1))05; done; exit 125',
  'done; sleep 0.02; done; exit 125',
].join('; ');

/** The first bytes of a session: the loader, and with `withProgram` the program too. */
export function sessionPreamble(name: string, withProgram: boolean): string {
  const text = withProgram ? program : '';
  return `${loader.length}\n${loader}${name} ${PROGRAM_ID} ${Buffer.byteLength(text)}\n${text}`;
}
