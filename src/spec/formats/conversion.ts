import { SortieError } from '../../core/errors.js';
import type { Job } from '../types.js';
import type { KeyPath, Origin, SourceLocation } from '../validation/source-location.js';

/** A batch script that has been fetched from the cluster. */
export interface ClusterFile {
  /** Its absolute path there. */
  path: string;
  content: Buffer;
}

/** The file that is being read, and what its reader needs to know about the caller. */
export interface SourceFile {
  /** The file's name in messages. */
  label: string;
  path: string;
  cwd: string;
  onCluster?: ClusterFile;
  /** Variables given by flags, which override the file's. */
  env?: Job['env'];
  onNote?(text: string): void;
}

/** A part of the file that sortie cannot honour, and whose absence would change the result. */
export interface Problem {
  error: SortieError;
  /** The part itself, for `convert` to keep as a comment. */
  part: unknown;
}

/** Collects what a reader of another format finds besides the job. */
export class Conversion {
  readonly problems: Problem[] = [];
  /** Values that the file itself gives to secrets. They stay out of the job. */
  readonly secretValues: Record<string, string> = {};
  private readonly skipped = new Set<string>();
  private readonly positions = new Map<string, string>();

  constructor(readonly file: SourceFile) {}

  /** Points errors about the job at the lines that its keys came from. */
  readonly origin: Origin = {
    code: 'invalid_job',
    describe: (path) => {
      const steps = path[0] === 'jobs' ? path.slice(2) : path;
      return this.positions.get(steps.slice(0, 2).join('\n')) ?? this.positions.get(`${steps[0]}`) ?? this.file.label;
    },
  };

  /** Records where in the file a key of the job came from. */
  trace(key: KeyPath, source: SourceLocation): void {
    this.positions.set(key.join('\n'), source.origin.describe(source.path));
  }

  note(where: SourceLocation, text: string): void {
    this.file.onNote?.(where.error(text).message);
  }

  /** Records a key that means nothing on Slurm. */
  skip(key: string): void {
    this.skipped.add(key);
  }

  /** Records a part that cannot be converted. Reading goes on, so that all such parts are reported at once. */
  refuse(where: SourceLocation, message: string, hint: string, part: unknown): void {
    this.problems.push({ error: where.error(message, hint), part });
  }

  /** One note for all the keys that were skipped. */
  finish(): void {
    if (!this.skipped.size) return;
    this.file.onNote?.(`${this.file.label}: Skipped, as they mean nothing on Slurm: ${[...this.skipped].join(', ')}.`);
  }

  throwProblems(): void {
    const errors = this.problems.map(({ error }) => error);
    if (!errors.length) return;
    const hints = new Set([...errors.map(({ hint }) => hint), '`sortie convert` prints the rest as a job file.']);
    throw new SortieError('invalid_job', errors.map(({ message }) => message).join('\n'), {
      hint: [...hints].join(' '),
    });
  }
}

export const shellQuote = (text: string): string =>
  /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
