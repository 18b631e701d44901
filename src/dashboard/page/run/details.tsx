import type { ComponentChildren } from 'preact';
import type { AttemptStatus, RunStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { linkTo, linkToRun } from '../data/address.js';
import { RunSize } from '../disk/run-size.js';
import { clockTime, describeCommit, duration, elapsed, formatBytes, secondsUntil } from '../format.js';

export function Details({ run, submitter }: { run: RunStatus; submitter: RunStatus | undefined }) {
  const { cluster, experiment, failure, git, idleSeconds, packing } = run;
  const link = (id: string | undefined) => id && <a href={linkToRun({ cluster, id })}>{id}</a>;
  const links = Object.entries(run.links ?? {});
  const commits = new Set(run.tasks?.map(describeCommit));
  const details: [string, ComponentChildren][] = [
    ['Experiment', experiment && <a href={linkTo({ experiment })}>{experiment}</a>],
    ['Pipeline', link(run.pipeline)],
    ['Inside', link(run.allocation)],
    ['Submitted by', link(submitter?.id)],
    [
      'Links',
      links.length > 0 &&
        links.map(([path, target]) => (
          <div key={path}>
            {path} from {link(target.run)}
          </div>
        )),
    ],
    ['Samples', run.job?.samples !== undefined && `${run.job.samples}, with the seed ${run.job.sampleSeed}`],
    ['Workers', packing && `${run.done ? '' : `${packing.running} running of `}at most ${packing.workers}`],
    ['Slots in each', packing?.slots.toString()],
    ['Slurm id', run.slurmIds.join(', ')],
    ['Nodes', run.nodes.join(', ')],
    ['Submitted', run.submittedAt && clockTime(run.submittedAt)],
    ['Started', run.startedAt && clockTime(run.startedAt)],
    ['Ended', run.endedAt && clockTime(run.endedAt)],
    ['Elapsed', elapsed(run)],
    ['Time left', run.expiresAt && duration(secondsUntil(run.expiresAt))],
    ['Released', !run.done && idleSeconds && `after ${duration(idleSeconds)} idle`],
    ['Attempt', run.kind !== 'foreign' && `${run.attempt}`],
    ['Exit code', run.exitCode?.toString()],
    ['Failed first', failure && `${failure.group ?? ''} rank ${failure.rank} on ${failure.node}`],
    [
      'Commit',
      commits.size > 1 ? [...commits].map((commit) => <div key={commit}>{commit || 'none'}</div>) : describeCommit(git),
    ],
    ['Size', run.kind !== 'foreign' && <RunSize key="size" run={run} />],
    ['Folder', run.directory && <span class="mono path">{run.directory}</span>],
  ];
  return (
    <Card title="Details">
      <DetailList details={details} />
    </Card>
  );
}

export function Groups({ run }: { run: RunStatus }) {
  if (!run.groups) return null;
  const details = Object.entries(run.groups).map(([name, workers]): [string, ComponentChildren] => [
    name,
    workers.length === 0
      ? 'no workers yet'
      : workers.map(({ host, port }, rank) => (
          <div key={rank} class="mono">
            {host}
            {port !== null && `:${port}`}
          </div>
        )),
  ]);
  return (
    <Card title="Groups" tools={!run.done && (run.ready ? 'ready' : 'not ready yet')}>
      <DetailList details={details} />
    </Card>
  );
}

/** What an attempt had, where the run has grown. */
function limitsOf({ memoryBytes, timeLimitSeconds, capped = [] }: AttemptStatus) {
  return [
    memoryBytes && `${formatBytes(memoryBytes)} of memory`,
    timeLimitSeconds && `limit ${duration(timeLimitSeconds)}`,
    capped.length > 0 && `the most ${capped.join(' and ')} allowed`,
  ];
}

export function Attempts({ run: { attempts = [], attempt: latest, state } }: { run: RunStatus }) {
  if (latest < 2 || attempts.length === 0) return null;
  const details = attempts.map((each): [string, ComponentChildren] => {
    const took = elapsed({ ...each, state: each.attempt === latest ? state : 'unknown' });
    return [
      `Attempt ${each.attempt}`,
      <>
        {[each.exitCode !== null && `exit code ${each.exitCode}`, took, each.nodes.join(', '), ...limitsOf(each)]
          .filter(Boolean)
          .join(' · ')}
        <small>{clockTime(each.startedAt)}</small>
      </>,
    ];
  });
  return (
    <Card title="Attempts">
      <DetailList details={details} />
    </Card>
  );
}

function DetailList({ details }: { details: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {details
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
