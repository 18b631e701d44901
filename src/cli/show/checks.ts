import type { Check } from '../../api/types.js';
import type { Colors } from '../colors.js';
import { oneLine } from '../escapes.js';

export function describeChecks(checks: readonly Check[], colors: Colors): string[] {
  const nameWidth = Math.max(...checks.map(({ name }) => name.length));
  const detailIndent = ' '.repeat('FAIL  '.length + nameWidth + '  '.length);
  return checks.flatMap((check) => {
    const line = `${verdict(check, colors)}  ${check.name.padEnd(nameWidth)}  ${oneLine(check.detail)}`;
    return check.hint ? [line, detailIndent + oneLine(check.hint)] : [line];
  });
}

function verdict({ ok, hint }: Check, colors: Colors): string {
  if (!ok) return colors.red('FAIL');
  return hint ? colors.yellow('note') : colors.green('ok  ');
}
