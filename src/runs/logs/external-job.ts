// The output of a job that was submitted without sortie: whatever file Slurm writes for it.
import { sleep } from '../../core/abort.js';
import { SortieError } from '../../core/errors.js';
import { operations } from '../../protocol/operations.js';
import { baseId, type JobRow } from '../../slurm/job-rows.js';
import type { Agent } from '../../transport/agent.js';
import type { RunReader } from '../reader.js';
import type { LogRequest } from '../types.js';
import type { Watcher } from '../watcher.js';
import { Prefixer } from './prefix.js';
import { type Cursor, readRanges, readTail } from './read.js';

const POLL_MS = 500;
/** What Slurm puts for `%a` in a job that is no array. */
const NO_ARRAY_INDEX = '4294967294';

type Log = Cursor & { prefix: string };

export async function* readExternalLogs(
  { agent, reader, watcher }: { agent: Agent; reader: RunReader; watcher: Watcher },
  jobId: string,
  { follow, tail, signal, task }: LogRequest,
): AsyncGenerator<Buffer> {
  const id = task === undefined ? jobId : `${baseId(jobId)}_${task}`;
  const logs = new Map<string, Log>();
  const locatedRows = new Set<string>();
  const startedRows = () => reader.knowledge.externalJobRows(id).rows.filter(hasStarted).sort(byId);
  // Only scontrol knows the name of a job's output file.
  const locateLogs = async () => {
    await reader.lookUp([id]);
    for (const row of startedRows()) {
      locatedRows.add(row.id);
      for (const log of logsOf(row, id, agent.greeting?.user)) logs.set(log.path, logs.get(log.path) ?? log);
    }
  };
  const prefixer = new Prefixer();
  const withPrefix = (log: Log, bytes: Buffer) => (log.prefix ? prefixer.push(log, log.prefix, bytes) : bytes);
  const readOptions = { signal, reconnectForever: follow };
  const subscription = follow ? watcher.subscribe(id) : undefined;
  try {
    for (let isFirst = true; ; isFirst = false) {
      if (isFirst || startedRows().some((row) => !locatedRows.has(row.id))) await locateLogs();
      const { done } = reader.status(id);
      const paths = [...logs.keys()];
      const sizes = await agent.call(operations.sizes, { paths }, readOptions);
      if (isFirst && done && paths.length > 0 && sizes.every((size) => size < 0)) throw noLogError(id, paths);
      if (isFirst && tail !== undefined) {
        for (const log of logs.values()) yield withPrefix(log, await readTail(agent, log, tail, signal));
      }
      const ranges = [...logs.values()].map((log, at) => [log, sizes[at] ?? 0] as const);
      for await (const [log, bytes] of readRanges(agent, ranges, readOptions)) yield withPrefix(log, bytes);
      yield prefixer.flush(done || !subscription);
      if (done || !subscription) return;
      await Promise.all([subscription.next(signal, POLL_MS), sleep(POLL_MS, signal)]);
    }
  } finally {
    subscription?.close();
  }
}

/** A job that was cancelled in the queue never had a node. */
const hasStarted = ({ state, nodeList }: JobRow): boolean =>
  state !== 'PENDING' && (state !== 'CANCELLED' || nodeList !== '');

const byId = (a: JobRow, b: JobRow): number => a.id.localeCompare(b.id, 'en', { numeric: true });

function logsOf(row: JobRow, askedId: string, user: string | undefined): Log[] {
  const task = row.id.split('_')[1];
  const isRangeOfTasks = row.id.includes('[');
  const isLaterComponent = /\+[1-9]/.test(row.id);
  if (isRangeOfTasks || (isLaterComponent && askedId !== row.id)) return [];
  // Once the controller has forgotten the job, Slurm's default name is the only one to try.
  const patterns = [row.output ?? `slurm-${task ? '%A_%a' : '%j'}.out`, row.errorOutput ?? []].flat();
  const paths = patterns
    .map((pattern) => fillPattern(pattern, row, user))
    .map((path) => (path.startsWith('/') ? path : `${row.workDir}/${path}`));
  const prefix = task && askedId !== row.id ? `[task ${task}] ` : '';
  return [...new Set(paths)].map((path) => ({ path, offset: 0, prefix }));
}

/** Fills in sbatch's filename pattern, such as `%x-%j.out`. */
function fillPattern(pattern: string, row: JobRow, user: string | undefined): string {
  const values: Record<string, string | undefined> = {
    j: row.rawId ?? baseId(row.id),
    J: row.rawId,
    A: baseId(row.id),
    a: row.id.split('_')[1] ?? NO_ARRAY_INDEX,
    x: row.name,
    u: user,
    N: /^[^,[]+$/.test(row.nodeList) ? row.nodeList : undefined,
    '%': '%',
  };
  return pattern.replace(/%(\d*)(.)/g, (whole, width, letter) => {
    const isPadded = /[jAa]/.test(letter);
    return values[letter]?.padStart(isPadded ? Number(width) : 0, '0') ?? whole;
  });
}

const noLogError = (id: string, paths: string[]) =>
  new SortieError('not_found', `The output of job ${id} is not at ${paths[0]}.`, {
    hint: 'Slurm forgets the name of the file a few minutes after a job ends. If you know it: sortie cp CLUSTER:PATH -',
  });
