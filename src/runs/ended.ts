// The error for work that needs a run which has ended.
import { SortieError } from '../core/errors.js';
import type { RunStatus } from '../state/types.js';

/** A run that is still stopping after a cancel counts too. */
export const isOver = ({ done, state }: RunStatus): boolean => done || state === 'cancelled';

export function endedError({ id, name, kind, state, reason }: RunStatus): SortieError {
  const ended = `${id} has ended. ${reason ?? `It is ${state}.`}`;
  if (kind === 'allocation') {
    return new SortieError('ended', `The allocation ${ended}`, { hint: `Hold nodes again: sortie up ${name}` });
  }
  return new SortieError('ended', ended, { hint: `Its output: sortie logs ${id}` });
}
