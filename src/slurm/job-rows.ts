// One shape for what squeue, scontrol and sacct say about a job.
import { accountingColumns, queueColumns, queueTextColumns, TEXT_SEPARATOR } from '../protocol/slurm-text.js';
import { expandHostlist } from './hostlist.js';

export interface JobRow {
  /** `12`, `12_3`, `12_[4-9%2]` or `12+1`. */
  id: string;
  /** Slurm's own word, such as `RUNNING`. */
  state: string;
  /** Absent from accounting, which only shows a job's last attempt. */
  restarts?: number;
  exitCode: number;
  signal: number;
  /** Seconds since 1970. For a pending job, `start` is Slurm's estimate; for a running one, `end` is its limit. */
  submit?: number;
  start?: number;
  end?: number;
  nodeList: string;
  reason: string;
  workDir: string;
  name: string;
  partition?: string;
  account?: string;
  qos?: string;
  /** Only from accounting: the user id of whoever cancelled it. */
  cancelledBy?: number;
  /** Only from scontrol. */
  command?: string;
  output?: string;
  errorOutput?: string;
  rawId?: string;
}

const JOB_ID = /^\d+(\+\d+|_\d+|_\[[\d,:%-]+\])?$/;

/** The rows of the squeue listing. Anything else, such as a wrapper's chatter, is passed over. */
export function parseQueue(lines: readonly string[]): JobRow[] {
  return lines.flatMap((line): JobRow[] => {
    const texts = splitColumns(line, ['fixed', ...queueTextColumns], TEXT_SEPARATOR);
    const fields = texts && splitColumns(texts.fixed, queueColumns, '|');
    if (!fields || !JOB_ID.test(fields.JobArrayID)) return [];
    return [
      {
        id: fields.JobArrayID,
        state: fields.State,
        restarts: Number(fields.RestartCnt) || 0,
        ...parseExit(fields.exit_code),
        ...times(fields.SubmitTime, fields.StartTime, fields.EndTime),
        nodeList: fields.NodeList,
        reason: fields.Reason,
        workDir: texts.WorkDir,
        name: texts.Name,
        partition: fields.Partition,
        account: stated(fields.Account),
        qos: stated(fields.QOS),
      },
    ];
  });
}

/** A line's fields by column. The last one may hold the separator. Undefined for a line with too few fields. */
export function splitColumns<Column extends string>(line: string, columns: readonly Column[], separator: string) {
  const fields = line.split(separator);
  if (fields.length < columns.length) return undefined;
  fields.push(fields.splice(columns.length - 1).join(separator));
  return Object.fromEntries(columns.map((column, at) => [column, fields[at]])) as Record<Column, string>;
}

/** `scontrol -o show job`. Values may hold spaces, so free text is read up to the key that follows it. */
export function parseShownJobs(lines: readonly string[]): JobRow[] {
  return lines.flatMap((line) => {
    const parts = /^JobId=(\d+) (.*?)JobName=(.*) (UserId=\S+ GroupId=.*)$/.exec(line);
    if (!parts) return [];
    const [, rawId = '', head = '', name = '', rest = ''] = parts;
    const word = (key: string) => new RegExp(`(?:^| )${key}=(\\S*)`).exec(`${head} ${rest}`)?.[1];
    const path = (key: string) => new RegExp(` ${key}=(.*?)(?= [A-Z][A-Za-z]+=|\\s*$)`).exec(rest)?.[1];
    const tasks = word('ArrayTaskId');
    const arrayId = `${word('ArrayJobId')}_${/^\d+$/.test(tasks ?? '') ? tasks : `[${tasks}]`}`;
    const hetId = word('HetJobId') && `${word('HetJobId')}+${word('HetJobOffset')}`;
    const row: JobRow = {
      ...{ id: tasks ? arrayId : (hetId ?? rawId), rawId, name, state: word('JobState') ?? '' },
      ...{ restarts: Number(word('Restarts')) || 0, ...parseExit(word('ExitCode') ?? '') },
      ...times(word('SubmitTime'), word('StartTime'), word('EndTime')),
      ...{ nodeList: stated(word('NodeList')) ?? '', reason: word('Reason') ?? '', workDir: path('WorkDir') ?? '' },
      ...{ partition: word('Partition'), account: stated(word('Account')), qos: stated(word('QOS')) },
      ...{ command: path('Command'), output: path('StdOut'), errorOutput: path('StdErr') },
    };
    return [row];
  });
}

/** Up to Slurm 25.05 sacct takes 128 off an exit code of 128 or more, so sortie prefers its own record. */
export function parseAccounting(lines: readonly string[]): JobRow[] {
  return lines.flatMap((line): JobRow[] => {
    const fields = splitColumns(line, accountingColumns, TEXT_SEPARATOR);
    if (!fields || !JOB_ID.test(fields.JobID)) return [];
    // A cancel reads `CANCELLED by UID`, unless it was Slurm's own.
    const [state = '', , userId] = fields.State.split(' ');
    return [
      {
        id: fields.JobID,
        state,
        ...(userId && { cancelledBy: Number(userId) }),
        ...parseExit(fields.ExitCode),
        ...times(fields.Submit, fields.Start, fields.End),
        nodeList: fields.NodeList.startsWith('None') ? '' : fields.NodeList,
        reason: '',
        workDir: fields.WorkDir,
        name: fields.JobName,
      },
    ];
  });
}

/** `code:signal`, or a raw wait status, as squeue prints it up to Slurm 22.05. */
function parseExit(text: string): { exitCode: number; signal: number } {
  const [first = 0, second] = text.split(':').map((part) => Number(part) || 0);
  return second === undefined
    ? { exitCode: (first >> 8) & 255, signal: first & 127 }
    : { exitCode: first, signal: second };
}

function times(...texts: (string | undefined)[]): Pick<JobRow, 'submit' | 'start' | 'end'> {
  const [submit, start, end] = texts.map((text) => Number(text) || undefined);
  return { submit, start, end };
}

const stated = (text: string | undefined) => (text && text !== '(null)' ? text : undefined);

export const nodesOf = (row: JobRow): string[] => (row.nodeList ? expandHostlist(row.nodeList) : []);

/** The number that an array's tasks, or a heterogeneous job's parts, share. */
export const baseId = (id: string): string => /^\d*/.exec(id)?.[0] ?? '';

/** The array indices that a row stands for; none for other jobs. */
export function indicesOf(row: JobRow): number[] {
  const tasks = /_\[?([^\]%]+)/.exec(row.id)?.[1];
  return tasks ? expandRanges(tasks) : [];
}

/** `0-3,7,10-20:5` as numbers. */
export function expandRanges(text: string): number[] {
  const numbers: number[] = [];
  for (const part of text.split(',').filter(Boolean)) {
    const [first = 0, last = first, step = 1] = part.split(/[-:]/).map(Number);
    for (let number = first; number <= last; number += step || 1) numbers.push(number);
  }
  return numbers;
}

export function compressRanges(sorted: readonly number[]): string {
  const parts: string[] = [];
  for (let at = 0, first = 0; at < sorted.length; at++) {
    if (sorted[at + 1] === (sorted[at] as number) + 1) continue;
    parts.push(first === at ? `${sorted[at]}` : `${sorted[first]}-${sorted[at]}`);
    first = at + 1;
  }
  return parts.join(',');
}

/** Finds rows by `12` (also for the leader `12+0`) or `12_3`, whether or not the task has a row of its own. */
export class RowIndex {
  readonly #byBase = new Map<string, JobRow[]>();
  readonly #byFolderName = new Map<string, JobRow[]>();
  readonly #byId = new Map<string, JobRow>();

  constructor(readonly rows: readonly JobRow[] = []) {
    for (const row of rows) {
      const base = baseId(row.id);
      this.#byBase.get(base)?.push(row) ?? this.#byBase.set(base, [row]);
      const folderName = row.workDir.slice(row.workDir.lastIndexOf('/') + 1);
      this.#byFolderName.get(folderName)?.push(row) ?? this.#byFolderName.set(folderName, [row]);
      this.#byId.set(row.id, row);
      if (row.id === `${base}+0`) this.#byId.set(base, row);
    }
    for (const row of rows.filter(({ id }) => id.includes('['))) {
      for (const index of indicesOf(row)) {
        const id = `${baseId(row.id)}_${index}`;
        if (!this.#byId.has(id)) this.#byId.set(id, row);
      }
    }
  }

  get(id: string): JobRow | undefined {
    return this.#byId.get(id);
  }

  family(base: string): JobRow[] {
    return this.#byBase.get(base) ?? [];
  }

  /** By the last part of the path. */
  inFolderNamed(name: string): JobRow[] {
    return this.#byFolderName.get(name) ?? [];
  }

  get bases(): string[] {
    return [...this.#byBase.keys()];
  }
}
