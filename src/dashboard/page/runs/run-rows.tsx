import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { withChildrenBelow } from '../../../state/families.js';
import type { RunStatus } from '../../../state/types.js';
import { Clipped } from '../components/clipped.js';
import { useKeys } from '../components/keys.js';
import { Message } from '../components/notice.js';
import { inStateOrder, State, StateBar } from '../components/state.js';
import { LEAVE_EVENT } from '../data/address.js';
import { keyOf } from '../data/api.js';
import { ago, clockTime, count, duration, elapsed, secondsUntil, stateWord, timeUntilStart } from '../format.js';
import { rememberPlace, takePlace } from './place.js';

const ROW_HEIGHT = 56;
const SPARE_ROWS = 12;

export const focusFirstRow = (): void => document.querySelector<HTMLElement>('.rows a')?.focus();

/** Only the visible rows, and a few around them, are in the document, so that a long list stays fast. */
export function RunRows({ runs: listed, linkOf }: { runs: RunStatus[]; linkOf(run: RunStatus): string }) {
  const { rows: runs, children } = useMemo(() => withChildrenBelow(listed), [listed]);
  const list = useRef<HTMLOListElement>(null);
  const [topRow, setTopRow] = useState(0);
  const toFocus = useRef<number | undefined>(undefined);
  useLayoutEffect(() => {
    const rows = list.current as HTMLOListElement;
    const place = takePlace();
    const index = runs.findIndex((run) => keyOf(run) === place?.key);
    if (place && index >= 0) {
      scrollBy(0, rows.getBoundingClientRect().top + index * ROW_HEIGHT - place.top);
      if (place.hasFocus) toFocus.current = index;
    }
    const measure = () => setTopRow(Math.floor(-rows.getBoundingClientRect().top / ROW_HEIGHT));
    const stop = new AbortController();
    for (const event of ['scroll', 'resize']) addEventListener(event, measure, { signal: stop.signal });
    addEventListener(LEAVE_EVENT, () => rememberPlace(rows), { signal: stop.signal });
    measure();
    return () => stop.abort();
  }, []);
  // The row is in the document only once the list has been drawn at its place.
  useLayoutEffect(() => {
    if (toFocus.current === undefined) return;
    const link = list.current?.querySelector<HTMLElement>(`[aria-posinset="${toFocus.current + 1}"] a`);
    link?.focus({ preventScroll: true });
    if (link) toFocus.current = undefined;
  });
  const move = (side: 'nextElementSibling' | 'previousElementSibling') => () => {
    const links = [...(list.current?.querySelectorAll('a') ?? [])];
    const row = document.activeElement?.closest('.rows li');
    const link = row
      ? row[side]?.querySelector('a')
      : links.find((each) => each.getBoundingClientRect().top > ROW_HEIGHT);
    link?.focus({ preventScroll: true });
    link?.scrollIntoView({ block: 'nearest' });
  };
  const [down, up] = [move('nextElementSibling'), move('previousElementSibling')];
  useKeys({ j: down, ArrowDown: down, k: up, ArrowUp: up });
  const length = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const first = Math.max(0, Math.min(topRow - SPARE_ROWS, runs.length - length));

  return (
    <>
      <div class="row row-heads" aria-hidden="true">
        <span>State</span>
        <span>Run</span>
        <span>Details</span>
        <span>Cluster</span>
        <span>Elapsed</span>
        <span>Submitted</span>
      </div>
      <ol
        class="rows"
        ref={list}
        style={{ height: `${runs.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}
      >
        {runs.slice(first, first + length).map((run, at) => (
          <li
            key={keyOf(run)}
            data-key={keyOf(run)}
            aria-posinset={first + at + 1}
            aria-setsize={runs.length}
            style={{ height: `${ROW_HEIGHT}px` }}
          >
            <Row run={run} link={linkOf(run)} isChild={children.has(run)} />
          </li>
        ))}
      </ol>
    </>
  );
}

function Row({ run, link, isChild }: { run: RunStatus; link: string; isChild: boolean }) {
  return (
    <a class={isChild ? 'row child' : 'row'} href={link}>
      <State state={run.state} />
      <span class="row-name">
        <span>
          <strong>
            <Clipped text={run.name} />
          </strong>
          {run.kind !== 'job' && <span class="tag">{run.kind === 'foreign' ? 'Slurm job' : run.kind}</span>}
          {run.attempt > 1 && <span class="tag">attempt {run.attempt}</span>}
          {run.keep && <span class="tag">keep</span>}
        </span>
        <small>
          <Clipped text={[run.id, run.experiment].filter(Boolean).join(' · ')} />
        </small>
      </span>
      <Details run={run} />
      <span class="row-cluster">
        <Clipped text={run.cluster} />
      </span>
      <span class="row-elapsed">{elapsed(run)}</span>
      <span class="row-age" title={run.submittedAt ? clockTime(run.submittedAt) : undefined}>
        {run.submittedAt && ago(run.submittedAt)}
      </span>
    </a>
  );
}

function Details({ run }: { run: RunStatus }) {
  const counts = { ...run.counts };
  for (const { state } of Object.values(run.jobs ?? {})) counts[state] = (counts[state] ?? 0) + 1;
  const tally = inStateOrder(counts).map(([state, amount]) => `${amount} ${stateWord(state)}`);
  const left = run.expiresAt && `${duration(secondsUntil(run.expiresAt))} left`;
  const wait = timeUntilStart(run);
  const why = [run.reason, wait && `Expected to start in ${wait}.`].filter(Boolean).join(' ');
  const submitted = run.children.length > 0 && `submitted ${count(run.children.length, 'job')}`;
  const where = [run.nodes.join(', '), left, submitted].filter(Boolean).join(' · ');
  const text = why || where;
  const hasBar = tally.length > 0 && run.state !== 'pending';
  // A reason needs both lines more than the command does.
  const about = run.note ?? (hasBar || !why ? run.command : undefined);
  return (
    <span class="row-details">
      <span class="row-progress" title={text}>
        {hasBar && <StateBar counts={counts} />}
        <span>{hasBar ? tally.join(', ') : <Message text={text} />}</span>
      </span>
      {about && (
        <p class={run.note ? 'row-note' : 'mono'} title={about}>
          {about.trim().replaceAll('\n', ' · ')}
        </p>
      )}
    </span>
  );
}
