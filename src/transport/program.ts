import loader from '../../remote/loader.sh';
import program from '../../remote/main.sh';
import { quickHash } from '../quick-hash.js';

/** Takes the loader from stdin. */
export const BOOT_SCRIPT = 'read -r size && read -r -N "$size" loader && eval "$loader"';

/** Names this version of the cluster's side. */
export const PROGRAM_ID = quickHash(program);

/** Where the login node has the program already, it serves the session and reads no loader. */
const SHORT_CUT = `p=/tmp/sortie-$UID/${PROGRAM_ID}.sh; test -L \${p%/*} || { test -O \${p%/*} && test -s $p && . $p early "$@"; }`;

/** With `bootWords`, all that the login shell sees. It means the same in sh, tcsh, fish and zsh. */
export const BOOT_COMMAND = `exec bash --norc -c '${SHORT_CUT}; ${BOOT_SCRIPT}' sortie`;

/** For a second ssh, which may arrive first: waits for the file $2 in the folder of the session $1, and runs it. */
export const JOIN_SCRIPT = [
  'trap "exit 130" INT',
  'until ((SECONDS > 20)); do for p in /tmp/sortie-$UID /dev/shm/sortie-$UID ~/.cache/sortie-login',
  'do test -O "$p" && test -d "$p/$1" || continue; test -L "$p" && continue',
  'while test -d "$p/$1"; do test -e "$p/$1/$2" && . "$p/$1/$2"; sleep 0.$((SECONDS > 1))05; done; exit 125',
  'done; sleep 0.02; done; exit 125',
].join('; ');

/** The first bytes of a session. The program itself is left out when the login node probably still has it. */
export function opening(name: string, withProgram: boolean): string {
  const text = withProgram ? program : '';
  return `${loader.length}\n${loader}${name} ${PROGRAM_ID} ${Buffer.byteLength(text)}\n${text}`;
}
