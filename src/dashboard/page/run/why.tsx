import type { RunStatus } from '../../../state/types.js';
import { Icon } from '../components/icon.js';
import { Message } from '../components/notice.js';
import { clockTime, timeUntilStart, toneOf, withoutEscapes } from '../format.js';

/** Why the run waits or ended, and what to do next. */
export function Why({ run }: { run: RunStatus }) {
  const { state, reason, estimatedStartAt, lastLines = [], hints = [] } = run;
  const wait = timeUntilStart(run);
  if (!reason && hints.length === 0) return null;
  return (
    <section class="why" aria-label="Why" data-tone={toneOf(state)}>
      {reason && (
        <p class="why-reason">
          <Message text={reason} />
        </p>
      )}
      {estimatedStartAt && wait && (
        <p>
          Slurm expects it to start in {wait}, at {clockTime(estimatedStartAt)}.
        </p>
      )}
      {lastLines.length > 0 && <pre>{withoutEscapes(lastLines.slice(-6).join('\n'))}</pre>}
      {hints.map((hint) => (
        <p key={hint} class="why-hint">
          <Icon name="next" />
          <span>
            <Message text={hint} />
          </span>
        </p>
      ))}
    </section>
  );
}
