import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';

const KEPT_LINES = 15;

/** Passes on each line of a tool's output, and resolves to the last few when it ends. */
export async function lastLines(streams: Readable[], onLine: (line: string) => void): Promise<string> {
  const lines: string[] = [];
  const hear = (raw: string) => {
    const line = stripVTControlCharacters(raw).trimEnd();
    if (!line) return;
    onLine(line);
    if (lines.push(line) > KEPT_LINES) lines.shift();
  };
  await Promise.all(streams.map((input) => once(createInterface({ input }).on('line', hear), 'close')));
  return lines.join('\n');
}
