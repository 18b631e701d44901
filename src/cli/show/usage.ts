// What a run used, against what it asked for.
import { formatBytes } from '../../spec/units.js';
import type { Usage } from '../../state/types.js';
import type { Field } from './fields.js';
import { shortDuration } from './time.js';
import { count } from './words.js';

export function usageFields(usage: Usage | undefined): Field[] {
  if (!usage) return [];
  const { peakMemoryBytes, memoryBytes, gpuPercent, peakGpuMemoryBytes, gpuMemoryBytes } = usage;
  return [
    ['Time', describeTime(usage)],
    ['CPU time', describeCpuTime(usage)],
    ['Memory', peakMemoryBytes > 0 && describePeak(peakMemoryBytes, memoryBytes)],
    ['Not counted', usage.partial && 'what it started with its own srun'],
    ['GPU', gpuPercent !== undefined && `${Math.round(gpuPercent)}% busy`],
    ['GPU memory', peakGpuMemoryBytes !== undefined && describePeak(peakGpuMemoryBytes, gpuMemoryBytes)],
  ];
}

function describeTime({ elapsedSeconds, timeLimitSeconds: limit }: Usage): string | undefined {
  if (!limit) return undefined;
  return `${shortDuration(elapsedSeconds)} of ${shortDuration(limit)} (${percent(elapsedSeconds, limit)})`;
}

function describeCpuTime({ cpuSeconds, elapsedSeconds, cpus }: Usage): string | undefined {
  const isTooShortToMeasure = cpuSeconds < 1 && elapsedSeconds < 10;
  if (isTooShortToMeasure) return undefined;
  if (!cpus || !elapsedSeconds) return shortDuration(cpuSeconds);
  return `${shortDuration(cpuSeconds)} on ${count(cpus, 'CPU')} (${percent(cpuSeconds, cpus * elapsedSeconds)})`;
}

function describePeak(used: number, available: number | undefined): string {
  const peak = `${formatBytes(used)} at peak`;
  return available ? `${peak}, of ${formatBytes(available)} (${percent(used, available)})` : peak;
}

const percent = (part: number, whole: number) => `${Math.round((100 * part) / whole)}%`;
