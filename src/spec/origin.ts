import { type ErrorCode, SortieError } from '../errors.js';

export type Path = readonly (string | number)[];

/** Where a description came from, so that an error can point into it. */
export interface Origin {
  code: ErrorCode;
  /** Such as `job.yaml:3:9: memory` or `--memory`. */
  place(path: Path, part?: 'key'): string;
}

/** One value of a description. */
export class Spot {
  constructor(
    readonly origin: Origin,
    readonly path: Path = [],
  ) {}

  at(...steps: Path): Spot {
    return new Spot(this.origin, [...this.path, ...steps]);
  }

  error(message: string, hint?: string, code = this.origin.code): SortieError {
    return new SortieError(code, placed(this.origin.place(this.path), message), { hint });
  }

  keyError(message: string, hint?: string): SortieError {
    return new SortieError(this.origin.code, placed(this.origin.place(this.path, 'key'), message), { hint });
  }

  /** Runs a parser that knows nothing of places, and gives its error this one. */
  parse<T>(parser: () => T): T {
    try {
      return parser();
    } catch (error) {
      throw error instanceof SortieError ? this.error(error.message, error.hint ?? undefined) : error;
    }
  }
}

/** The origin of an object that has no file: places are key paths, after `label` if there is one. */
export function objectOrigin(code: ErrorCode, label = ''): Origin {
  return { code, place: (path, part) => placed(label, pathText(part ? path.slice(0, -1) : path)) };
}

export function pathText(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('');
}

export const placed = (place: string, text: string): string => [place, text].filter(Boolean).join(': ');

/** A value as an error message shows it: quoted, short, and with no raw control characters. */
export const quoted = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
