import { SortieError } from '../../errors.js';

export async function listFiles(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'listFiles is not available yet.');
}

export async function pullFiles(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'pullFiles is not available yet.');
}
