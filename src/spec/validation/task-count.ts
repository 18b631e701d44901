import { expectItems } from '../../core/frugal-heap.js';
import type { SourceLocation } from './source-location.js';

export const MAX_TASKS = 100_000;

export function checkTaskCount(tasks: number, where: SourceLocation): void {
  expectItems(tasks);
  if (tasks <= MAX_TASKS) return;
  const withCommas = tasks > Number.MAX_SAFE_INTEGER ? 'countless' : tasks.toLocaleString('en-US');
  const message = `This makes ${withCommas} tasks; the limit is 100,000.`;
  throw where.error(message, 'Split it into several runs, or give each task more work.', 'too_large');
}
