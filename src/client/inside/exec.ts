import { SortieError } from '../../errors.js';

export async function execInside(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'execInside is not available yet.');
}

export async function execOnLogin(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'execOnLogin is not available yet.');
}
