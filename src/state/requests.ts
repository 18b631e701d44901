// What one unit asked Slurm for. A sweep's tasks may differ, and a retry by hand may have changed some of them.
import type { Chunk } from '../plan/records.js';
import type { Request } from '../slurm/demand.js';
import { MEGABYTE } from '../slurm/node-info.js';
import type { TaskResources } from './types.js';
import type { RunView, Unit } from './view.js';

/** Slurm shows a job that has no time limit as having one of a year. */
export const NO_LIMIT_SECONDS = 365 * 86_400;

export function chunkOf({ evidence }: RunView, { submissionNumber, chunk }: Unit): Chunk | undefined {
  return evidence.submissions.get(submissionNumber)?.chunks[Number(chunk.slice(chunk.indexOf('.') + 1))];
}

export function requestOfUnit(view: RunView, unit: Unit): Request {
  const submission = view.evidence.submissions.get(unit.submissionNumber) ?? view.submission;
  return chunkOf(view, unit)?.request ?? submission.request;
}

/** Of its latest attempt. */
export function timeLimitOf(view: RunView, unit: Unit): number | undefined {
  const recorded = unit.record?.timeLimitSeconds;
  return recorded && recorded < NO_LIMIT_SECONDS ? recorded : requestOfUnit(view, unit).timeSeconds;
}

export function resourcesOf(view: RunView, unit: Unit): TaskResources {
  const { cpus, memoryMb, timeSeconds, gpus: [gpu] = [] } = requestOfUnit(view, unit);
  return {
    ...(typeof cpus === 'number' && { cpus }),
    ...(typeof memoryMb === 'number' && { memoryBytes: memoryMb * MEGABYTE }),
    ...(Number.isFinite(timeSeconds) && { timeLimitSeconds: timeSeconds }),
    ...(gpu && { gpus: gpu.count }),
    ...(gpu?.type && { gpuType: gpu.type }),
  };
}
