/** Whether SORTIE_DEBUG asks for traces of the client and of the cluster side. */
export const isDebugging = (): boolean => !['', '0', undefined].includes(process.env.SORTIE_DEBUG);

/** Stands in for `onNote` when a program gives none, so that it still learns where the traces are. */
export function noteIfDebugging(text: string): void {
  if (isDebugging()) process.stderr.write(`${text}\n`);
}
