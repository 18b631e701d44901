import { SortieError } from '../../errors.js';

export async function openShell(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'openShell is not available yet.');
}
