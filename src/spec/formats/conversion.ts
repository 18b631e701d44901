import { SortieError } from '../../errors.js';
import type { Origin, Path, Spot } from '../origin.js';
import type { Job } from '../types.js';

export interface Surroundings {
  /** The file's name in messages. */
  label: string;
  path: string;
  cwd: string;
  /** Variables given by flags, which beat the file's. */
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
  private readonly places = new Map<string, string>();

  constructor(readonly file: Surroundings) {}

  /** Sends errors about the job back to the lines that its keys came from. */
  readonly origin: Origin = {
    code: 'invalid_job',
    place: (path) => {
      const steps = path[0] === 'jobs' ? path.slice(2) : path;
      return this.places.get(steps.slice(0, 2).join('\n')) ?? this.places.get(`${steps[0]}`) ?? this.file.label;
    },
  };

  trace(key: Path, source: Spot): void {
    this.places.set(key.join('\n'), source.origin.place(source.path));
  }

  note(spot: Spot, text: string): void {
    this.file.onNote?.(spot.error(text).message);
  }

  skip(key: string): void {
    this.skipped.add(key);
  }

  refuse(spot: Spot, message: string, hint: string, part: unknown): void {
    this.problems.push({ error: spot.error(message, hint), part });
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
