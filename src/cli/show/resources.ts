// What a task asks for, and what each attempt had.
import { formatBytes, formatDuration } from '../../spec/units.js';
import type { AttemptStatus, TaskResources, TaskStatus } from '../../state/types.js';
import { count } from './words.js';

const MAX_LINES = 20;

export function describeResources({ cpus, memoryBytes, timeLimitSeconds, gpus, gpuType }: TaskResources): string {
  const parts = [
    cpus && count(cpus, 'CPU'),
    memoryBytes && formatBytes(memoryBytes),
    gpus && count(gpus, gpuType ? `${gpuType} GPU` : 'GPU'),
    timeLimitSeconds && formatDuration(timeLimitSeconds),
  ];
  return parts.filter(Boolean).join(', ');
}

/** `4 GB, 2h`, and what is at its cap. Empty unless the run has grown. */
function describeLimits({ memoryBytes, timeLimitSeconds, capped = [] }: AttemptStatus): string {
  const mark = (resource: 'memory' | 'time') => (capped.includes(resource) ? ' (the most allowed)' : '');
  const parts = [
    memoryBytes && formatBytes(memoryBytes) + mark('memory'),
    timeLimitSeconds && formatDuration(timeLimitSeconds) + mark('time'),
  ];
  return parts.filter(Boolean).join(', ');
}

export function attemptLines(attempts: readonly AttemptStatus[] = []): string[] {
  return attempts
    .filter(describeLimits)
    .slice(-MAX_LINES)
    .map((each) => `${each.attempt}  ${describeLimits(each)}`);
}

/** A line for each different request, and one for each task that has grown. */
export function taskResourceLines(tasks: readonly TaskStatus[] = []): string[] {
  const counts = new Map<string, number>();
  const grown: string[] = [];
  for (const { index, resources, attempts } of tasks) {
    const text = resources && (describeResources(resources) || "the site's defaults");
    if (text) counts.set(text, (counts.get(text) ?? 0) + 1);
    const last = attempts?.at(-1);
    if (last && describeLimits(last)) grown.push(`task ${index}, attempt ${last.attempt}: ${describeLimits(last)}`);
  }
  const lines = [...[...counts].map(([text, tasks]) => `${count(tasks, 'task')}: ${text}`), ...grown];
  if (lines.length <= MAX_LINES) return lines;
  return [...lines.slice(0, MAX_LINES), `and ${lines.length - MAX_LINES} more; --task N shows one task's`];
}
