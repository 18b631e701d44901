import { SortieError } from '../../errors.js';

export async function prepareSurroundings(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'prepareSurroundings is not available yet.');
}
