import loader from '../../remote/loader.sh';
import program from '../../remote/main.sh';

/** Takes the loader from stdin. */
export const BOOT_SCRIPT = 'read -r size && read -r -N "$size" loader && eval "$loader"';

/** Names this version of the cluster's side. Two FNV-1a lanes: loading node:crypto would delay the start of ssh. */
export const PROGRAM_ID = [0x811c9dc5, 0x01234567]
  .map((seed) => {
    let hash = seed;
    for (let at = 0; at < program.length; at++) hash = Math.imul(hash ^ program.charCodeAt(at), 0x01000193);
    return (hash >>> 0).toString(16).padStart(8, '0');
  })
  .join('');

/** ssh sends no stdin until a round trip after the command has started, which is time enough to parse the program. */
const PRELOAD = `p=/tmp/sortie-$UID; test -L $p || { test -O $p && . $p/${PROGRAM_ID}.sh preload 2>/dev/null; }`;

/** All that the login shell sees. It means the same in sh, tcsh, fish and zsh. */
export const BOOT_COMMAND = `exec bash --norc -c '${PRELOAD}; ${BOOT_SCRIPT}'`;

/** The first bytes of a session. The program itself is left out when the login node probably still has it. */
export function opening(boundary: string, withProgram: boolean): string {
  const text = withProgram ? program : '';
  return `${loader.length}\n${loader}${boundary} ${PROGRAM_ID} ${Buffer.byteLength(text)}\n${text}`;
}
