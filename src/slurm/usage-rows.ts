// What accounting says that jobs held and used.
import { TEXT_SEPARATOR, usageColumns } from '../protocol/slurm-text.js';
import { splitColumns } from './job-rows.js';

/** One attempt of a job, of an array's task, or of a heterogeneous job's part. */
export interface UsageRow {
  id: string;
  name: string;
  workDir: string;
  account: string;
  /** Seconds since 1970. It has no end while it runs. */
  start: number;
  end?: number;
  elapsedSeconds: number;
  timeLimitSeconds?: number;
  /** Over all its nodes. */
  cpus: number;
  gpus: number;
  /** On each node. */
  memoryBytes?: number;
  /** Accounting has it only once the job has ended. */
  cpuSeconds?: number;
  /** Of the fullest node, from the rows of its steps. 0 without those. */
  peakMemoryBytes: number;
}

/** The rows of the jobs that have started, from sacct's lines for jobs and their steps. */
export function parseUsageRows(lines: readonly string[]): UsageRow[] {
  const rows: UsageRow[] = [];
  for (const line of lines) {
    const fields = splitColumns(line, usageColumns, TEXT_SEPARATOR);
    if (!fields) continue;
    const nodes = Number(fields.NNodes) || 1;
    const [id = '', step] = fields.JobID.split('.');
    if (step !== undefined) {
      const job = rows.at(-1);
      // MaxRSS is that of the largest task.
      const peak = bytesOf(fields.MaxRSS) * Math.ceil((Number(fields.NTasks) || 1) / nodes);
      if (job?.id === id) job.peakMemoryBytes = Math.max(job.peakMemoryBytes, peak);
      continue;
    }
    const held = new Map(fields.AllocTRES.split(',').map((each) => each.split('=') as [string, string]));
    // A job that was cancelled while it waited has a start, and held nothing.
    if (!/^\d+([_+]\d+)?$/.test(id) || !Number(fields.Start) || !held.has('cpu')) continue;
    const end = Number(fields.End) || undefined;
    rows.push({
      id,
      name: fields.JobName,
      workDir: fields.WorkDir,
      account: fields.Account,
      start: Number(fields.Start),
      end,
      elapsedSeconds: Number(fields.ElapsedRaw) || 0,
      timeLimitSeconds: Number(fields.TimelimitRaw) * 60 || undefined,
      cpus: Number(held.get('cpu')) || 0,
      gpus: gpusIn(held),
      memoryBytes: bytesOf(held.get('mem')) / nodes || undefined,
      cpuSeconds: end === undefined ? undefined : secondsOf(fields.TotalCPU),
      peakMemoryBytes: 0,
    });
  }
  return rows;
}

/** A site may track GPUs by type as well, or by type alone. */
function gpusIn(held: ReadonlyMap<string, string>): number {
  const byType = [...held].filter(([name]) => name.startsWith('gres/gpu:'));
  return Number(held.get('gres/gpu')) || byType.reduce((sum, [, count]) => sum + Number(count), 0);
}

/** `1536K`, `2.50G`, or plain bytes. */
function bytesOf(text = ''): number {
  const [, amount = '0', unit = ''] = /^([\d.]+)([KMGTP]?)$/.exec(text) ?? [];
  return Math.round(Number(amount) * 1024 ** (unit ? 'KMGTP'.indexOf(unit) + 1 : 0));
}

/** `[DAYS-][HOURS:]MINUTES:SECONDS[.MILLISECONDS]` */
function secondsOf(text: string): number | undefined {
  const [whole, days = 0, hours = 0, minutes, seconds] = /^(?:(\d+)-)?(?:(\d+):)?(\d+):([\d.]+)$/.exec(text) ?? [];
  if (!whole) return undefined;
  return ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
}

export const FAIR_SHARE_COMMAND = ['sshare', '-nP', '-U', '-o', 'Account,FairShare'];

/** By account. With an association for each partition, the first counts. */
export function parseFairShares(text: string): Map<string, number> {
  const rows = [...text.matchAll(/^ *([^|\n]+)\|(\d*\.?\d+)$/gm)];
  return new Map(rows.reverse().map(([, account = '', share]) => [account, Number(share)]));
}

/** What a site measures, from `scontrol show config`. */
export function parseMeasures(config: string): { gpus: boolean; cpuTime: boolean; fairShare: boolean } {
  return {
    gpus: /^AccountingStorageTRES *=.*\bgres\/gpu(:|,|$)/m.test(config),
    cpuTime: !/^JobAcctGatherType *= *(\S*none|\(null\))/m.test(config),
    fairShare: /^PriorityType *=.*multifactor/m.test(config),
  };
}
