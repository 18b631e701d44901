import { SortieError } from '../core/errors.js';
import type { Problem } from './api-types.js';

export function problemOf(error: unknown): Problem {
  if (error instanceof SortieError) return { code: error.code, message: error.message, hint: error.hint };
  return { code: 'internal', message: error instanceof Error ? error.message : String(error), hint: null };
}
