import type { RunStatus } from '../../../client/types.js';
import { Icon } from '../parts/icon.js';
import { Sentence } from '../parts/notice.js';
import { clockTime, duration, secondsUntil, toneOf, withoutEscapes } from '../words.js';

/** Why the run waits or ended, and what to do next. */
export function Why({ run: { state, reason, estimatedStartAt, lastLines = [], hints = [] } }: { run: RunStatus }) {
  if (!reason && hints.length === 0) return null;
  return (
    <section class="why" aria-label="Why" data-tone={toneOf(state)}>
      {reason && (
        <p class="why-reason">
          <Sentence text={reason} />
        </p>
      )}
      {estimatedStartAt && secondsUntil(estimatedStartAt) > 1 && (
        <p>
          Slurm expects it to start in {duration(secondsUntil(estimatedStartAt))}, at {clockTime(estimatedStartAt)}.
        </p>
      )}
      {lastLines.length > 0 && <pre>{withoutEscapes(lastLines.slice(-6).join('\n'))}</pre>}
      {hints.map((hint) => (
        <p key={hint} class="why-hint">
          <Icon name="next" />
          <span>
            <Sentence text={hint} />
          </span>
        </p>
      ))}
    </section>
  );
}
