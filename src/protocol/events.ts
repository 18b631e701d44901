// The lines of a run's two records: `events`, which the job writes, and `journal`, which the login node writes.
// A line is its type, then its fields with spaces between them, then ` ;`. The build checks that bash writes these
// fields in this order. The lines are stored, so a new field goes at the end.

interface FieldValues {
  word: string;
  number: number;
  /** The rest of the line. */
  text: string;
}

export type Layouts = Record<string, Record<string, keyof FieldValues>>;

/** Times are seconds since 1970. */
export const events = {
  /** `slurmId` is `12`, `12_3` or a step such as `12.4`. `cpus` is as Slurm writes it, such as `4(x2),8`. */
  start: {
    attempt: 'number',
    submission: 'number',
    time: 'number',
    slurmId: 'word',
    restarts: 'number',
    nodes: 'word',
    cpus: 'word',
    memoryMb: 'number',
  },
  /** Where one worker is. The port is 0 if it has none. */
  peer: { attempt: 'number', role: 'word', rank: 'number', host: 'word', address: 'word', port: 'number' },
  /** All workers are up. */
  ready: { attempt: 'number', time: 'number' },
  /** The rank that failed first. */
  culprit: { attempt: 'number', role: 'word', rank: 'number', host: 'word' },
  /** Explains the cause in `exit`. */
  note: { attempt: 'number', text: 'text' },
  /** A message of Slurm's that went to the user's log. */
  slurm: { attempt: 'number', text: 'text' },
  /** The attempt failed, and a shared build that it used has lost files. */
  damaged: { attempt: 'number', text: 'text' },
  usage: { attempt: 'number', cpuMs: 'number', peakBytes: 'number' },
  /** The usage leaves something out. `what` is `steps`: those that the program started with its own srun. */
  unmeasured: { attempt: 'number', what: 'word' },
  /**
   * A process was killed for lack of memory. The `outcome` is `failed` if the program then failed, `unnoticed` if it
   * exited with 0 and the attempt fails all the same, or `survived` if the kill is not why the attempt ended.
   */
  oom: { attempt: 'number', outcome: 'word' },
  /** The attempt ended in the grace time of a preemption. Slurm may yet requeue the job. */
  preempted: { attempt: 'number' },
  /**
   * The job has started again after this attempt. `batchFlag` is Slurm's. The `action` is `run`, or `skip` if Slurm
   * requeued the job by itself after its last attempt, whose end then stands.
   */
  restarted: { attempt: 'number', restarts: 'number', batchFlag: 'number', action: 'word' },
  /** For a run inside an allocation that was stopped from outside. `what` is `step` or `allocation`. */
  stopped: { attempt: 'number', what: 'word' },
  /** Why the job asks for another attempt. */
  again: { attempt: 'number', cause: 'word' },
  /** The attempt's time limit. Only a job that reaches it, or retries after a timeout, asks Slurm for it. */
  limit: { attempt: 'number', seconds: 'number' },
  /**
   * The next attempt is to have more of a `resource`: `memory` in megabytes, or `time` in minutes. The `outcome` is
   * `raised`, or `capped` if the amount is the most that the job can get.
   */
  grow: { attempt: 'number', resource: 'word', had: 'number', amount: 'number', outcome: 'word' },
  /** Slurm refused that, or did not answer. */
  ungrown: { attempt: 'number', resource: 'word', text: 'text' },
  /** Slurm refused the requeue. */
  stay: { attempt: 'number', text: 'text' },
  /** `cause` is one of `exitCauses`, `next` is `final` or `requeue`, and `logSizes` is `NAME=BYTES` for each log. */
  exit: {
    attempt: 'number',
    time: 'number',
    code: 'number',
    cause: 'word',
    next: 'word',
    submission: 'number',
    logSizes: 'text',
  },
} as const satisfies Layouts;

export const exitCauses = [
  'exited',
  'signalled',
  'cancelled',
  'idle',
  'checkpointed', // The program caught the warning of its time limit, and stopped.
  'preempted',
  'node_failed',
  'start_timeout',
  'unmet', // A run that it needs did not end as needed. The note names that run.
  'interrupted', // Slurm, or someone else, sent TERM.
  'lost', // srun ended without a report from the ranks.
  'problem', // The note says what.
  // The stage of the preparation that failed:
  'code',
  'prolog',
  'image',
  'setup',
] as const;

export type ExitCause = (typeof exitCauses)[number];

/** The exit codes of a job that cannot begin, and cannot record why. Programs rarely use these. */
export const startFailures = { unseen: 119, unwritable: 120, no_plan: 121 } as const;

/** `task` is a task's number, or `all`. */
const cancelFields = { submission: 'number', time: 'number', task: 'word' } as const;

/** The journal lines that bash writes. */
export const agentJournalEntries = {
  /** scancel is about to be called. */
  cancelling: cancelFields,
  cancelled: cancelFields,
  /** scancel failed. */
  uncancelled: cancelFields,
  /** A signal for a running task of a packed sweep, which its worker passes on. */
  signalled: { ...cancelFields, name: 'word' },
  /** A client queued tasks that the sweep could not queue itself. */
  mended: { time: 'number' },
  /** The chunk had been queued, and a purge has taken the file that named its job. */
  lost: { submission: 'number', chunk: 'number' },
  /** `cancel --children` has cancelled this job. */
  child_cancelled: { slurmId: 'word' },
} as const satisfies Layouts;

/** The journal lines that the client writes and the agent only appends. */
const clientJournalEntries = {
  /** How the submission ended, where no job could record that. */
  verdict: { submission: 'number', json: 'text' },
  /** How those units ended that have no Slurm job of their own: tasks that were never queued, or a run in an allocation. */
  ending: { submission: 'number', json: 'text' },
  /** The tasks, as ranges, that had ended before the whole submission was cancelled. */
  spared: { submission: 'number', tasks: 'word' },
  /** The tasks, as ranges, that the user has given up. They do not fail the sweep. */
  pruned: { submission: 'number', tasks: 'word' },
  /** A new value for one label: `{"experiment":...}`, `{"note":...}` or `{"keep":...}`. */
  label: { json: 'text' },
  /** Slurm's last row for a job. */
  slurm: { json: 'text' },
  /** Slurm knows nothing of this job any more. `chunk` is `SUBMISSION.CHUNK`, and `why` is `reused` or `unknown`. */
  forgotten: { slurmId: 'word', chunk: 'word', why: 'word' },
  /** How a job that the run submitted has ended. The exit code is `NaN` if Slurm did not say. */
  child_ended: { slurmId: 'word', state: 'word', exitCode: 'number' },
} as const satisfies Layouts;

/** The lines of `children.HOST`, which the run's own sbatch writes (remote/store/children.sh). */
export const childRecords = {
  /**
   * `session` is that of the sbatch process, which Slurm keeps too. Listings with a higher `serial` began after the job
   * was queued. `task` is the number of the task that it descends from, or `none`.
   */
  child: { slurmId: 'word', session: 'word', time: 'number', serial: 'number', task: 'word' },
} as const satisfies Layouts;

export const journalEntries = { ...agentJournalEntries, ...clientJournalEntries };

export type Decoded<Declared extends Layouts> = {
  [Type in keyof Declared]: { type: Type } & {
    -readonly [Name in keyof Declared[Type]]: FieldValues[Declared[Type][Name]];
  };
}[keyof Declared];

export type JobEvent = Decoded<typeof events>;
export type ChildRecord = Decoded<typeof childRecords>;
export type JournalEntry = Decoded<typeof journalEntries>;

const LINE_END = ' ;';

/** False for a line that is still being written. */
export const isWholeLine = (line: string): boolean => line.endsWith(LINE_END);

/** Undefined for a line that is not whole, or whose type a later version has added. */
export const decodeEvent = (line: string): JobEvent | undefined => decode(events, line);

export const decodeJournalEntry = (line: string): JournalEntry | undefined => decode(journalEntries, line);

/** The entry as a line of the journal, with its newline. */
export function encodeJournalEntry(entry: JournalEntry): string {
  const values = Object.keys(journalEntries[entry.type]).map((name) => entry[name as keyof JournalEntry]);
  return `${[entry.type, ...values].join(' ')}${LINE_END}\n`;
}

export function decode<Declared extends Layouts>(layouts: Declared, line: string): Decoded<Declared> | undefined {
  if (!isWholeLine(line)) return undefined;
  const words = line.slice(0, -LINE_END.length).split(' ');
  const type = words[0] ?? '';
  if (!Object.hasOwn(layouts, type)) return undefined;
  // A packed sweep has hundreds of thousands of lines, so this makes one object and nothing else.
  const decoded: Record<string, string | number> = { type };
  const layout = layouts[type] ?? {};
  let position = 1;
  for (const name in layout) {
    const word = layout[name] === 'text' ? words.slice(position).join(' ') : (words[position] ?? '');
    decoded[name] = layout[name] === 'number' ? Number(word) : word;
    position++;
  }
  return decoded as Decoded<Declared>;
}
