// A run as the client sees it: its evidence, with the states that follow from that.
import type { Submission } from '../plan/records.js';
import type { ChildRecord } from '../protocol/events.js';
import type { JobRow } from '../slurm/job-rows.js';
import type { Verdict } from './endings.js';
import type { Queued, RunEvidence } from './evidence.js';
import type { OwnJob, SlurmAnswer } from './slurm-answers.js';
import type { ChildJob, RunState, RunStatus } from './types.js';
import type { UnitState } from './unit-state.js';

/** What a run's state depends on besides its own files. */
export interface RunLookup {
  slurmAnswerFor(job: OwnJob, queuedAtSerial: number, hadEarlierJob: boolean): SlurmAnswer;
  listedRowsOf(runId: string): JobRow[];
  stateOf(runId: string): RunView | undefined;
  hasHeardOf(runId: string): boolean;
  clockOf(runId: string): number;
}

export interface Unit extends UnitState {
  /** WHOLE_RUN, or the number of the task or worker. */
  task: number;
  submissionNumber: number;
  /** `SUBMISSION.CHUNK` */
  chunk: string;
  slurmId?: string;
  /** Its task has ended, and its job has stayed behind to queue more. */
  isFeeder: boolean;
  /** It is a task that a worker runs, so it has no Slurm job and no events of its own. */
  isPacked?: boolean;
  /** For a packed task that no worker was left to finish: the worker whose end explains that. */
  endedWith?: Unit;
  /** The user has given it up, and it did not complete all the same. */
  pruned?: boolean;
  queued?: Queued;
  slurm: SlurmAnswer;
  verdict?: Verdict;
  /** For a run inside an allocation: how that ended. */
  allocationEnding?: Verdict;
}

export interface RunView {
  evidence: RunEvidence;
  /** The latest submission, and its number. */
  submission: Submission & { time: number };
  submissionNumber: number;
  units: Unit[];
  /** Of its packed submissions. */
  workers: Unit[];
  /** The runs that it needs and that have not ended. */
  waitsFor?: string[];
  /** In place of the units, where they were not read. */
  summary?: RunStatus;
  /** A pipeline's jobs, by name. */
  parts: [string, RunView][];
  state: RunState;
  done: boolean;
  cancelled: boolean;
  /** Its own, without those of a pipeline's jobs. */
  children?: Child[];
  /** Such a run has no units, and its header and submission may be stand-ins. */
  damage?: Damage;
}

/** A job that a run has submitted with sbatch. */
export interface Child extends Omit<ChildJob, 'slurmId'> {
  record: ChildRecord;
  /** Its end is in the journal. */
  isKept?: boolean;
  /** It is newer than Slurm's listing. */
  isNew?: boolean;
  /** The listing cannot tell how it has ended, and Slurm has not been asked yet. */
  isMissing?: boolean;
}

/** The children of a run and of a pipeline's jobs, or only those of one task. */
export function childrenIn({ children = [], parts }: RunView, task?: number): Child[] {
  if (task !== undefined) return children.filter(({ record }) => record.task === String(task));
  return [...children, ...parts.flatMap(([, part]) => childrenIn(part))];
}

interface Damage {
  reason: string;
  /** The run's jobs that have not ended, by Slurm's last listing. */
  rows: JobRow[];
}

/** The units that are, or are to be, Slurm jobs or steps. */
export const slurmUnitsOf = ({ units, workers }: Pick<RunView, 'units' | 'workers'>): Unit[] =>
  workers.length === 0 ? units : [...workers, ...units.filter(({ isPacked }) => !isPacked)];
