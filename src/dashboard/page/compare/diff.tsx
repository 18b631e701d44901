import { useMemo, useState } from 'preact/hooks';
import type { RunStatus } from '../../../state/types.js';
import { attemptsOf } from '../../api-types.js';
import { Card } from '../components/card.js';
import { Message } from '../components/notice.js';
import { usePages } from '../components/pages.js';
import { Empty, Loading } from '../components/placeholders.js';
import { runPath } from '../data/api.js';
import { usePolled } from '../data/poll.js';
import { type FilePatch, type PatchLine, type PatchRow, readPatch } from './patch-rows.js';

/** Frozen code changes only with another attempt. */
const POLL_MS = 60 * 60_000;
const ROWS_PER_PAGE = 300;
/** Later files are drawn when the user opens them. */
const OPEN_FILES = 10;

/** What `sortie diff` prints for the two runs. */
export function Diff({ from, to }: { from: RunStatus; to: RunStatus }) {
  const path = runPath(from, `diff/${encodeURIComponent(to.cluster)}/${encodeURIComponent(to.id)}`);
  return (
    <Card title="Settings and code" tools={<code>{commandFor(from, to)}</code>}>
      <Files key={`${attemptsOf(from)} ${attemptsOf(to)}`} path={path} />
    </Card>
  );
}

function commandFor(from: RunStatus, to: RunStatus): string {
  const refs = [from, to].map(({ cluster, id }) => (from.cluster === to.cluster ? id : `${cluster}:${id}`));
  return `sortie diff ${refs.join(' ')}`;
}

function Files({ path }: { path: string }) {
  const { value, problem } = usePolled<{ text: string }>(path, POLL_MS);
  const parts = useMemo(() => value && readPatch(value.text), [value]);
  if (!parts && !problem) return <Loading what="the diff" />;
  if (!parts) {
    return (
      <Empty title={problem?.message ?? ''}>
        <Message text={problem?.hint ?? ''} />
      </Empty>
    );
  }
  if (parts.length === 0) return <Empty title="They have the same code and settings" />;
  return parts.map((part, at) =>
    typeof part === 'string' ? (
      <h3 key={at} class="patch-heading">
        {part}
      </h3>
    ) : (
      <File key={at} file={part} startsOpen={at < OPEN_FILES} />
    ),
  );
}

function File({ file: { path, remarks, rows }, startsOpen }: { file: FilePatch; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const [shown, more] = usePages(rows, ROWS_PER_PAGE, 'line');
  return (
    <details class="patch" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="mono">{path}</span>
        {remarks.map((remark) => (
          <span key={remark} class="tag">
            {remark}
          </span>
        ))}
      </summary>
      {isOpen && shown.map((row, at) => <Row key={at} row={row} />)}
      {isOpen && more}
    </details>
  );
}

function Row({ row }: { row: PatchRow }) {
  if ('remark' in row) return <p class="patch-remark">{row.remark}</p>;
  const side = (line: PatchLine | undefined, Changed: 'del' | 'ins') => {
    if (!line) return <span class="absent" />;
    const Line = row.isChange ? Changed : 'span';
    return <Line data-number={line.number}>{line.text}</Line>;
  };
  return (
    <div class="patch-row">
      {side(row.before, 'del')}
      {side(row.after, 'ins')}
    </div>
  );
}
