import { SortieError } from '../errors.js';
import type { Problem } from './protocol.js';

export function problemOf(error: unknown): Problem {
  if (error instanceof SortieError) return { code: error.code, message: error.message, hint: error.hint };
  return { code: 'internal', message: error instanceof Error ? error.message : String(error), hint: null };
}
