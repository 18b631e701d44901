import type { SourceLocation } from './source-location.js';
import { quoted } from './source-location.js';

export function variableName(name: string, where: SourceLocation): string {
  if (/^[A-Za-z_]\w*$/.test(name) && name !== '__proto__') return name;
  // What follows an = may be a secret, so the error leaves it out.
  const shown = quoted(name.replace(/=.*/s, '=...'));
  throw where.keyError(
    `${shown} cannot be the name of a variable.`,
    'Use letters, digits and _, and do not start with a digit.',
  );
}
