// The output of a job that was submitted without sortie: whatever file Slurm writes for it.
import { sleep } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { baseId, type JobRow } from '../../slurm/job-rows.js';
import type { LogOptions } from '../api.js';
import { lookUp } from '../lookup.js';
import { knownStatus } from '../observe.js';
import type { Site } from '../site.js';
import { makeWatcher } from '../watcher.js';
import { Prefixer } from './prefix.js';
import { type Cursor, readRanges, readTail } from './read.js';

const POLL_MS = 500;

type Log = Cursor & { prefix: string };

export async function* readForeignLog(site: Site, job: string, options: LogOptions): AsyncGenerator<Buffer> {
  const { follow, tail, signal, task } = options;
  const id = task === undefined ? job : `${baseId(job)}_${task}`;
  const logs = new Map<string, Log>();
  const subscription = follow ? site.service(makeWatcher).subscribe(id) : undefined;
  const prefixer = new Prefixer();
  const show = (log: Log, bytes: Buffer) => (log.prefix ? prefixer.push(log, log.prefix, bytes) : bytes);
  try {
    for (let located = '', isFirst = true; ; isFirst = false) {
      const started = () => site.knowledge.foreignRows(id).rows.filter(hasStarted).sort(byId);
      // Only scontrol knows the file's name, so it is asked when something new has started.
      if (isFirst || started().some((row) => !located.includes(`,${row.id},`))) {
        await lookUp(site, [id]);
        for (const row of started())
          for (const log of logsOf(site, row, id)) logs.set(log.path, logs.get(log.path) ?? log);
        located += `,${started().map((row) => row.id)},`;
      }
      const { done } = knownStatus(site, id);
      const sizes = (await site.link.request('op_sizes', [...logs.keys()], { signal, patient: follow }))
        .split('\n')
        .map(Number);
      if (done && isFirst && logs.size > 0 && sizes.slice(0, logs.size).every((size) => size < 0))
        throw noLog(id, [...logs.keys()]);
      if (isFirst && tail !== undefined)
        for (const log of logs.values()) yield show(log, await readTail(site, log, tail, signal));
      const ranges = [...logs.values()].map((log, at) => [log, sizes[at] ?? 0] as const);
      for await (const [log, bytes] of readRanges(site, ranges, { signal, patient: follow })) yield show(log, bytes);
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

function logsOf(site: Site, row: JobRow, id: string): Log[] {
  const [base = '', task] = row.id.split('_');
  if (row.id.includes('[') || (/\+[1-9]/.test(row.id) && id !== row.id)) return [];
  const values: Record<string, string | undefined> = {
    ...{ j: row.rawId ?? baseId(base), J: row.rawId, A: baseId(base), a: task ?? '4294967294', '%': '%' },
    ...{ x: row.name, u: site.link.greeting?.user, N: /^[^,[]+$/.test(row.nodeList) ? row.nodeList : undefined },
  };
  const fill = (pattern: string) =>
    pattern.replace(
      /%(\d*)(.)/g,
      (whole, width, key) => values[key]?.padStart(/[jAa]/.test(key) ? Number(width) : 0, '0') ?? whole,
    );
  // Once the controller has forgotten the job, Slurm's default name is the only one to try.
  const patterns = [row.output ?? `slurm-${task ? '%A_%a' : '%j'}.out`, row.errorOutput ?? []].flat();
  const paths = patterns.map(fill).map((path) => (path.startsWith('/') ? path : `${row.workDir}/${path}`));
  return [...new Set(paths)].map((path) => ({
    path,
    offset: 0,
    prefix: task && id !== row.id ? `[task ${task}] ` : '',
  }));
}

const noLog = (id: string, paths: string[]) =>
  new SortieError('not_found', `The output of job ${id} is not at ${paths[0]}.`, {
    hint: 'Slurm forgets the name of the file a few minutes after a job ends. If you know it: sortie cp CLUSTER:PATH -',
  });
