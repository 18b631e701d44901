// Which Slurm job each chunk of a run has.
import { type Chunk, chunkOfWorkers } from '../plan/records.js';
import { baseId, expandRanges } from '../slurm/job-rows.js';
import { NO_JOB, type Queued, type RunEvidence, WHOLE_RUN, workerEventsOf } from './evidence.js';

export interface ChunkJob {
  /** `SUBMISSION.CHUNK` */
  key: string;
  submissionNumber: number;
  number: number;
  offset: number;
  /** WHOLE_RUN alone, unless it is an array. */
  indices: number[];
  queued?: Queued;
  jobId?: string;
  /** Slurm gave the same id to an earlier or a later job of this run. */
  hadEarlierJob: boolean;
  hasLaterJob: boolean;
}

/** A run inside an allocation has no chunk, since sbatch is not called for it. */
const NO_CHUNKS: Chunk[] = [{ offset: 0, indices: '' }];

/** The chunks of all submissions, oldest first. */
export function chunkJobsOf(evidence: RunEvidence): ChunkJob[] {
  const all: ChunkJob[] = [];
  const lastWithId = new Map<string, ChunkJob>();
  for (const [submissionNumber, { chunks, packing }] of [...evidence.submissions].sort(([a], [b]) => a - b)) {
    for (const [number, { offset, indices }] of (packing
      ? [chunkOfWorkers(packing)]
      : chunks.length > 0
        ? chunks
        : NO_CHUNKS
    ).entries()) {
      const key = `${submissionNumber}.${number}`;
      const chunk: ChunkJob = {
        ...{ key, submissionNumber, number, offset, indices: indices ? expandRanges(indices) : [WHOLE_RUN] },
        ...{ queued: evidence.queued.get(key), hadEarlierJob: false, hasLaterJob: false },
      };
      all.push(chunk);
      const claimed = chunk.queued?.jobId === NO_JOB ? undefined : chunk.queued?.jobId;
      chunk.jobId = claimed ?? (chunks.length > 0 ? jobIdInEvents(evidence, chunk) : undefined);
      if (!chunk.jobId) continue;
      const earlier = lastWithId.get(chunk.jobId);
      if (earlier) {
        earlier.hasLaterJob = true;
        chunk.hadEarlierJob = true;
      }
      lastWithId.set(chunk.jobId, chunk);
    }
  }
  return all;
}

/** For a chunk whose claim a purge has taken, or a cache still hides. */
function jobIdInEvents(evidence: RunEvidence, { offset, indices, submissionNumber }: ChunkJob): string | undefined {
  for (const index of indices) {
    for (const event of evidence.events.get(offset + index) ?? workerEventsOf(evidence, submissionNumber, index)) {
      if (event.type === 'start' && event.submission === submissionNumber) return baseId(event.slurmId);
    }
  }
  return undefined;
}
