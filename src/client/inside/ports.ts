import { SortieError } from '../../errors.js';

export async function dial(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'dial is not available yet.');
}

export async function forward(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'forward is not available yet.');
}

export async function expose(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'expose is not available yet.');
}
