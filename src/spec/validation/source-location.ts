import { type ErrorCode, SortieError } from '../../core/errors.js';

/** The way to a value inside a job or config: `['groups', 'server', 'port']`. */
export type KeyPath = readonly (string | number)[];

/** Where a job or config came from, so that an error can point into it. */
export interface Origin {
  /** The code of errors about it. */
  code: ErrorCode;
  /** Such as `job.yaml:3:9: memory` or `--memory`. With `part`, it points at the key instead of its value. */
  describe(path: KeyPath, part?: 'key'): string;
}

/** Where one value was written. It makes the errors about that value. */
export class SourceLocation {
  constructor(
    readonly origin: Origin,
    readonly path: KeyPath = [],
  ) {}

  /** The location of a value inside this one. */
  at(...steps: KeyPath): SourceLocation {
    return new SourceLocation(this.origin, [...this.path, ...steps]);
  }

  /** The message with this location before it. */
  describe(message: string): string {
    return withPrefix(this.origin.describe(this.path), message);
  }

  error(message: string, hint?: string, code = this.origin.code): SortieError {
    return new SortieError(code, this.describe(message), { hint });
  }

  /** An error about the key, not its value. */
  keyError(message: string, hint?: string): SortieError {
    return new SortieError(this.origin.code, withPrefix(this.origin.describe(this.path, 'key'), message), { hint });
  }

  /** Runs a parser, and adds this location to any error that it throws. */
  parse<T>(parser: () => T): T {
    try {
      return parser();
    } catch (error) {
      throw error instanceof SortieError ? this.error(error.message, error.hint ?? undefined) : error;
    }
  }
}

/** The origin of an object that has no file. Errors show `label`, if there is one, and the key path. */
export function objectOrigin(code: ErrorCode, label = ''): Origin {
  return { code, describe: (path, part) => withPrefix(label, formatKeyPath(part ? path.slice(0, -1) : path)) };
}

/** `after[0].ref`. */
export function formatKeyPath(path: KeyPath): string {
  const steps = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    return index === 0 ? step : `.${step}`;
  });
  return steps.join('');
}

export const withPrefix = (prefix: string, text: string): string => [prefix, text].filter(Boolean).join(': ');

/** A value as an error message shows it: quoted, short, and with no raw control characters. */
export const quoted = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
