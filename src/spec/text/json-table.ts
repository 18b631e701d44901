// A sweep's table as JSON Lines, or as one JSON list.

import type { SweepSpec } from '../resolved.js';
import { sweepName } from '../sweep/names.js';
import { isMap } from '../validation/plain-data.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import type { LocateLine } from '../validation/sweep-rows.js';
import { fromRows } from '../validation/sweep-rows.js';
import { checkTaskCount } from '../validation/task-count.js';
import { describeLines } from './table-rows.js';

const COMMON_MISTAKES: [RegExp, string][] = [
  [/[“”]/, 'It has curly quotes.'],
  [/:\s*\d+,\d/, 'It has a decimal comma.'],
  [/,\s*([}\]]|$)/, 'It has a comma after its last value.'],
  [/:\s*-?(NaN|Infinity|True|False|None)\b/, 'NaN, Infinity, True, False and None need quotes.'],
];

export function readJsonTable(text: string, at: LocateLine, note: (text: string) => void): SweepSpec {
  const isOneList = /^\s*\[/.test(text);
  const lines = (isOneList ? [text] : text.split('\n')).map((json, index) => ({ json, line: index + 1 }));
  const filled = lines.filter(({ json }) => !/^\s*(#|\/\/|$)/.test(json));
  checkTaskCount(filled.length, at());
  const skipped = lines.filter(({ json }) => /^\s*(#|\/\/)/.test(json)).map(({ line }) => line);
  if (skipped.length > 0) note(at().describe(`Skipped the comments in ${describeLines(skipped)}.`));
  const nulls: { name: string; line: number }[] = [];
  const rows = filled.flatMap(({ json, line }) =>
    [parseKeepingNumbers(json, at(line))].flat().map((row) => {
      if (!isMap(row)) throw at(line).error('A row must be a JSON object.', 'Write it like {"lr": 0.1, "seed": 1}.');
      const cells = Object.entries(row).map(([name, given]) => {
        if (given === null) nulls.push({ name, line });
        const value = given ?? 'null';
        if (typeof value !== 'string' || value.includes('\0')) {
          throw at(line).error(`${quoted(name)} is not a single value.`, 'Write it as a string or a number.');
        }
        return [sweepName(name, at(line)), value];
      });
      return { line, values: Object.fromEntries(cells) };
    }),
  );
  const [firstNull] = nulls;
  if (firstNull) {
    const more = nulls.length > 1 ? `, as for ${nulls.length - 1} more such values` : '';
    const message = `${quoted(firstNull.name)} is null, so the task gets the text null${more}. For no text, write "".`;
    note(at(isOneList ? undefined : firstNull.line).describe(message));
  }
  const values = rows.map((row) => row.values);
  return fromRows(values, at(), (index) => at(rows[index]?.line));
}

/** JSON.parse would turn 1.10 into 1.1, and keep only the last of two equal keys. */
function parseKeepingNumbers(json: string, where: SourceLocation): unknown {
  try {
    JSON.parse(json);
  } catch {
    const cause = COMMON_MISTAKES.find(([pattern]) => pattern.test(json))?.[1] ?? '';
    throw where.error(
      `This is not valid JSON. ${cause}`.trim(),
      'Write one object a line, like {"lr": 0.1, "seed": 1}.',
    );
  }
  const keys = new Set<string>();
  // Puts quotes around every bare value but null, so that it is read as text.
  const asText = json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[\w.+-]+|\{/g, (token, string, colon) => {
    if (token === '{') keys.clear();
    if (colon && keys.has(string)) throw where.error(`Duplicate key ${string}.`, 'Keep one of them.');
    if (colon) keys.add(string);
    return string || token === '{' || token === 'null' ? token : `"${token}"`;
  });
  return JSON.parse(asText);
}
