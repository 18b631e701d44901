import type { Check } from '../../client/api.js';
import { type Colors, oneLine } from '../terminal.js';

export function describeChecks(checks: readonly Check[], colors: Colors): string[] {
  const width = Math.max(...checks.map(({ name }) => name.length));
  return checks.flatMap(({ name, ok, detail, hint }) => {
    const mark = ok ? (hint ? colors.yellow('note') : colors.green('ok  ')) : colors.red('FAIL');
    const advice = hint ? [`${' '.repeat(width + 8)}${oneLine(hint)}`] : [];
    return [`${mark}  ${name.padEnd(width)}  ${oneLine(detail)}`, ...advice];
  });
}
