import { SortieError } from '../../errors.js';

export async function upload(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'upload is not available yet.');
}

export async function download(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'download is not available yet.');
}
