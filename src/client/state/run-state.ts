// From a run's evidence to its units: which Slurm job each one is, and what is known about it.
import type { Round } from '../../plan/records.js';
import { expandRanges, type JobRow, RowIndex } from '../../slurm/job-rows.js';
import type { RunState, RunStatus } from '../types.js';
import { readAttempts } from './attempts.js';
import * as ends from './endings.js';
import { latestRound, parseJson, type Queued, type RunEvidence, WHOLE_RUN } from './evidence.js';
import { type UnitEvidence, type UnitState, unitState } from './unit-state.js';

/** What Slurm has said about one job id. */
export interface Sighting {
  row?: JobRow;
  forgotten?: boolean;
  /** It should have been in the listing, and was not. */
  missing?: boolean;
  /** Slurm could not be asked, or its listing is not to be trusted. */
  stale?: boolean;
}

export interface World {
  sight(slurmId: string, queuedAtSerial: number): Sighting;
  stateOf(runId: string): RunView | undefined;
}

export interface Unit extends UnitState {
  /** WHOLE_RUN, or the task's number. */
  task: number;
  round: number;
  slurmId?: string;
  queued?: Queued;
  sighting: Sighting;
  verdict?: UnitEvidence['verdict'];
}

export interface RunView {
  evidence: RunEvidence;
  roundNumber: number;
  round: Round & { time: number };
  units: Unit[];
  /** The runs that it needs and that have not ended. */
  waitsFor?: string[];
  /** In place of the units, where they were not read. */
  summary?: RunStatus;
  /** A pipeline's jobs, by name. */
  parts: [string, RunView][];
  state: RunState;
  done: boolean;
  cancelled: boolean;
}

export function viewRun(evidence: RunEvidence, world: World): RunView | undefined {
  const roundNumber = latestRound(evidence);
  const round = evidence.rounds.get(roundNumber);
  if (!evidence.header || !round) return undefined;
  const summary = evidence.summarised ? parseJson<RunStatus>(evidence.files.get('summary')?.[0] ?? '') : undefined;
  if (summary) {
    const { state } = summary;
    return {
      evidence,
      roundNumber,
      round,
      summary,
      units: [],
      parts: [],
      state,
      done: true,
      cancelled: state === 'cancelled',
    };
  }
  const notes = readJournal(evidence);
  const parts = Object.entries(evidence.header.jobs ?? {}).flatMap(([name, id]): [string, RunView][] => {
    const part = world.stateOf(id);
    return part ? [[name, part]] : [];
  });
  const units = evidence.header.kind === 'pipeline' ? [] : unitsOf(evidence, notes, world);
  const cancelled = notes.cancels.get(`${roundNumber} all`) !== undefined;
  const waitsFor = round.needs.map(({ id }) => id).filter((id) => !world.stateOf(id)?.done);
  const view = { evidence, roundNumber, round, units, parts, cancelled, waitsFor };
  const [only] = units;
  if (only?.task === WHOLE_RUN) return { ...view, state: only.state, done: only.done };
  return { ...view, ...combine([...units, ...parts.map(([, part]) => part)], cancelled) };
}

export function combine(
  parts: readonly { state: RunState; done: boolean }[],
  cancelled: boolean,
): { state: RunState; done: boolean } {
  const all = (state: RunState) => parts.every((part) => part.state === state);
  if (parts.every((part) => part.done)) {
    return {
      done: true,
      state: all('completed') ? 'completed' : cancelled || all('cancelled') ? 'cancelled' : 'failed',
    };
  }
  return { done: false, state: cancelled ? 'cancelled' : all('pending') ? 'pending' : 'running' };
}

interface Notes {
  /** By `ROUND all` or `ROUND TASK`. */
  cancels: Map<string, UnitEvidence['cancel']>;
  verdicts: Map<number, UnitEvidence['verdict']>;
  rows: RowIndex;
  forgotten: Set<string>;
}

function readJournal({ journal }: RunEvidence): Notes {
  const notes = { cancels: new Map(), verdicts: new Map(), forgotten: new Set<string>() };
  const rows: JobRow[] = [];
  for (const [kind, ...words] of journal) {
    const [round, time, which] = words;
    const key = `${round} ${which}`;
    const isDone = notes.cancels.get(key)?.stage === 'done';
    if (kind === 'cancelling' && !isDone) notes.cancels.set(key, { stage: 'asked', time: Number(time) });
    else if (kind === 'cancelled' && !isDone) notes.cancels.set(key, { stage: 'done', time: Number(time) });
    else if (kind === 'uncancelled' && !isDone) notes.cancels.delete(key);
    else if (kind === 'verdict') notes.verdicts.set(Number(round), parseJson(words.slice(1).join(' ')));
    else if (kind === 'slurm') rows.push(...(parseJson<JobRow[]>(`[${words.join(' ')}]`) ?? []));
    else if (kind === 'forgotten') for (const id of words) notes.forgotten.add(id);
  }
  return { ...notes, rows: new RowIndex(rows) };
}

/** Each task belongs to the latest round that names it. */
function unitsOf(evidence: RunEvidence, notes: Notes, world: World): Unit[] {
  const units = new Map<number, Unit>();
  const allocationId = evidence.header?.allocation;
  const host = allocationId ? hostOf(allocationId, world.stateOf(allocationId)) : undefined;
  for (const [number, round] of [...evidence.rounds].sort(([a], [b]) => b - a)) {
    const verdict = notes.verdicts.get(number) ?? (evidence.live ? unmetNeed(round, world) : undefined);
    const chunks = round.chunks.length > 0 ? round.chunks : [{ offset: 0, indices: '' }];
    for (const [chunk, { offset, indices }] of chunks.entries()) {
      const queued = evidence.queued.get(`${number}.${chunk}`);
      const jobId = queued?.jobId === 'none' ? undefined : queued?.jobId;
      for (const index of indices ? expandRanges(indices) : [WHOLE_RUN]) {
        const task = offset + index;
        if (units.has(task)) continue;
        const slurmId = jobId && (indices ? `${jobId}_${index}` : jobId);
        const kept = slurmId ? { row: notes.rows.get(slurmId), forgotten: notes.forgotten.has(slurmId) } : {};
        const seen = slurmId && evidence.live ? world.sight(slurmId, queued?.serial ?? 0) : {};
        const sighting: Sighting = seen.row || !(kept.row ?? kept.forgotten) ? seen : kept;
        const state = unitState({
          ...{ round: number, firstAttempt: round.firstAttempt, verdict, host, ...sighting },
          attempts: readAttempts(evidence.events.get(task) ?? []),
          news: evidence.files.get(`slurm.${number}.${chunk}.${host ? 'step' : slurmId}.out`)?.join('\n') ?? '',
          cancel: notes.cancels.get(`${number} ${task}`) ?? notes.cancels.get(`${number} all`),
        });
        units.set(task, { ...state, task, round: number, slurmId, queued, sighting, verdict });
      }
    }
  }
  return [...units.values()].sort((a, b) => a.task - b.task);
}

function hostOf(id: string, allocation: RunView | undefined): UnitEvidence['host'] {
  const [unit] = allocation?.units ?? [];
  if (allocation && !allocation.done) return {};
  const state = unit && /^(timeout|node_failed|preempted)$/.test(unit.state) ? unit.state : 'cancelled';
  const exitCode = state === 'cancelled' ? 130 : (unit?.exitCode ?? 1);
  const why = allocation?.cancelled ? ' It was released.' : unit?.reason ? ` ${unit.reason}` : '';
  return { ending: { state, exitCode, reason: `Its allocation ${id} ended.${why}`, time: unit?.endedAt } };
}

/** Slurm cancels such a job too, but this says which need it was, and says it at once. */
function unmetNeed(round: Round, world: World): UnitEvidence['verdict'] {
  for (const { id, on } of round.needs) {
    const other = world.stateOf(id);
    if (!other?.done || on === 'each' || other.state === 'unknown' || isMet(on, other.state)) continue;
    return { ...ends.unmet(id), time: other.evidence.now };
  }
  return undefined;
}

export const isMet = (on: string, state: RunState): boolean =>
  on === 'end' || (on === 'failure') !== (state === 'completed');
