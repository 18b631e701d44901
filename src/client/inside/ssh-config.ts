import { SortieError } from '../../errors.js';

export async function sshConfigFor(..._: unknown[]): Promise<never> {
  throw new SortieError('usage', 'sshConfigFor is not available yet.');
}
