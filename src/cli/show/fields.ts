import type { Colors } from '../colors.js';
import { oneLine } from '../escapes.js';

/** A labelled line of a report. One without text is left out. */
export type Field = [label: string, text: string | false | null | undefined];

export function alignFields(fields: Field[], colors: Colors): string[] {
  const shown = fields.filter(([, text]) => text);
  const labelWidth = Math.max(...shown.map(([label]) => label.length));
  return shown.map(([label, text]) => `  ${colors.dim(label.padEnd(labelWidth))}  ${oneLine(`${text}`)}`);
}
