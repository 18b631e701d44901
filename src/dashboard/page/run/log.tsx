import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import type { RunStatus, TaskStatus } from '../../../state/types.js';
import { attemptsOf, type LogPiece, type Problem, TAIL_LINES } from '../../api-types.js';
import { Card } from '../components/card.js';
import { Message } from '../components/notice.js';
import { Select } from '../components/select.js';
import { type Address, updateAddress } from '../data/address.js';
import { request, runPath } from '../data/api.js';
import { SilentClusters } from '../data/overview.js';
import { poll } from '../data/poll.js';
import { LogScreen } from './log-screen.js';

interface Progress {
  hasText?: boolean;
  ended?: boolean;
  cut?: boolean;
  problem?: Problem;
}

export function Log({ run, task, address }: { run: RunStatus; task?: TaskStatus; address: Address }) {
  const { attempt, group, rank } = address;
  const selection = { task: task?.index, attempt, group, rank };
  const box = useRef<HTMLDivElement>(null);
  const screen = useRef<LogScreen | undefined>(undefined);
  const [{ hasText, ended, cut, problem }, setProgress] = useState<Progress>({});
  const [view, setView] = useState({ isAtEnd: true, lines: 0, isCut: false, isWide: false });
  const [isTall, setTall] = useState(false);
  const isInTouch = !useContext(SilentClusters).includes(run.cluster);
  useEffect(() => {
    const shown = new LogScreen(box.current as HTMLElement, setView);
    screen.current = shown;
    shown.setTall(isTall);
    setProgress({});
    let after: string | undefined;
    let hasText = false;
    let isStale = false;
    const stop = poll(
      async (signal) => {
        const piece: LogPiece = JSON.parse(await request(runPath(run, 'log', { ...selection, after }), { signal }));
        after = piece.cursor;
        // The old text stays until there is new text to take its place.
        isStale ||= piece.reset;
        if (piece.text || (isStale && piece.ended)) {
          await shown.write(piece.text, isStale);
          hasText = piece.text !== '';
          isStale = false;
        }
        if (!signal.aborted) setProgress({ hasText, ended: piece.ended, cut: piece.cut });
        return piece.ended ? 2000 : 400;
      },
      (problem) => setProgress({ hasText, problem }),
    );
    return () => {
      stop();
      shown.dispose();
    };
  }, [runPath(run, 'log', selection), !attempt && attemptsOf(task ?? run)]);

  const { state, attempt: attempts } = task ?? run;
  const ranks = countRanks(run, group);
  const numbers = (length: number, from: number) => Array.from({ length }, (_, at) => `${from + at}`);
  const resize = () => {
    setTall(!isTall);
    screen.current?.setTall(!isTall);
    box.current?.closest('section')?.scrollIntoView({ block: 'nearest' });
  };
  const tools = (
    <>
      {!view.isAtEnd && (
        <button type="button" onClick={() => screen.current?.toEnd()}>
          Jump to the end
        </button>
      )}
      {state === 'running' && !ended && !problem && (
        <span class="live" data-tone={isInTouch ? 'running' : 'pending'}>
          <span class="dot" /> {isInTouch ? 'live' : `waiting for ${run.cluster}`}
        </span>
      )}
      {run.groups && (
        <Select
          label="Group"
          none="All groups"
          value={group}
          options={Object.keys(run.groups)}
          onChange={(group) => updateAddress({ group, rank: '' })}
        />
      )}
      {(ranks > 1 || rank) && (
        <Select
          label="Rank"
          none="All ranks"
          prefix="Rank "
          value={rank}
          options={numbers(ranks, 0)}
          onChange={(rank) => updateAddress({ rank })}
        />
      )}
      {((attempts > 1 && !run.jobs) || attempt) && (
        <Select
          label="Attempt"
          none="Latest attempt"
          prefix="Attempt "
          value={attempt}
          options={numbers(attempts, 1)}
          onChange={(attempt) => updateAddress({ attempt })}
        />
      )}
      {(view.isCut || isTall) && (
        <button type="button" onClick={resize}>
          {isTall ? 'Shrink' : 'Expand'}
        </button>
      )}
    </>
  );
  const logsCommand = `sortie logs ${run.id}${task ? ` --task ${task.index}` : ''}`;
  return (
    <Card title={task ? `Log of task ${task.index}` : 'Log'} tools={tools}>
      <div class="log">
        <div ref={box} class="log-screen" />
        {!hasText && !problem && <p class="log-silence">{explainNoOutput(state, ended)}</p>}
        {view.isWide && <p class="log-note">A progress bar is wider than the page, so the log scrolls sideways.</p>}
        {(problem || cut || view.lines >= TAIL_LINES) && (
          <p class="log-note">
            <Message
              text={problem?.message ?? `Only the end of the log is shown. \`${logsCommand}\` prints all of it.`}
            />
          </p>
        )}
      </div>
    </Card>
  );
}

function explainNoOutput(state: string, ended: boolean | undefined): string {
  if (ended) return 'It wrote nothing.';
  return state === 'pending' ? 'Waiting for output: it has not started yet.' : 'Waiting for output…';
}

function countRanks({ kind, groups, job }: RunStatus, group: string | undefined): number {
  if (groups) return groups[group ?? '']?.length ?? 0;
  if (kind === 'pipeline' || kind === 'allocation') return 0;
  // `gpus` is such as `2`, `a100` or `a100:2`, or a list of alternatives.
  const [firstGpus] = [job?.gpus].flat();
  const gpusPerNode = Number(/(?:^|:)(\d+)$/.exec(`${firstGpus}`)?.[1] ?? 1);
  const ranksPerNode = job?.ranks === 'gpus' ? gpusPerNode : Number(job?.ranks ?? 1);
  return Number(job?.nodes ?? 1) * ranksPerNode;
}
