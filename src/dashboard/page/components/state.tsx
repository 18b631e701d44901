import type { RunStatus } from '../../../state/types.js';
import { stateWord, toneOf } from '../format.js';
import { Icon } from './icon.js';

type Counts = NonNullable<RunStatus['counts']>;

const ORDER = ['completed', 'failed', 'cancelled', 'running', 'pending'];

export function State({ state, word = stateWord(state) }: { state: string; word?: string }) {
  return (
    <span class="state" data-tone={toneOf(state)}>
      <Icon name={toneOf(state)} />
      <span>{word}</span>
    </span>
  );
}

export const inStateOrder = (counts: Counts): [string, number][] =>
  Object.entries(counts)
    .filter(([, amount]) => amount > 0)
    .sort(([a], [b]) => ORDER.indexOf(toneOf(a)) - ORDER.indexOf(toneOf(b)));

export function StateBar({ counts }: { counts: Counts }) {
  return (
    <span class="state-bar" aria-hidden="true">
      {inStateOrder(counts).map(([state, amount]) => (
        <span key={state} data-tone={toneOf(state)} style={{ flexGrow: amount }} />
      ))}
    </span>
  );
}

export function Meter({ part, whole }: { part: number; whole: number }) {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%` }} />
    </span>
  );
}
