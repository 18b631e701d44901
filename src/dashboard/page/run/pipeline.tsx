import type { RunStatus } from '../../../client/types.js';
import { linkToRun } from '../data/address.js';
import { Card } from '../parts/card.js';
import { State, StateBar } from '../parts/state.js';
import { count, elapsed, toneOf } from '../words.js';

type Jobs = Record<string, RunStatus>;

/** Jobs in steps: each comes after the last one that it waits for. */
export function Pipeline({ run: { jobs = {} } }: { run: RunStatus }) {
  return (
    <Card title="Jobs" tools={count(Object.keys(jobs).length, 'job')}>
      <ol class="steps">
        {stepsOf(jobs).map((step, at) => (
          <li key={at}>
            {step.map(([name, job]) => (
              <a key={name} href={linkToRun(job)} data-tone={toneOf(job.state)}>
                <strong>{name}</strong>
                <span class="step-state">
                  <State state={job.state} /> {elapsed(job)}
                </span>
                {job.counts && <StateBar counts={job.counts} />}
                {needsOf(jobs, job).length > 0 && <small>after {needsOf(jobs, job).join(', ')}</small>}
                {job.reason && <small>{job.reason}</small>}
              </a>
            ))}
          </li>
        ))}
      </ol>
    </Card>
  );
}

function stepsOf(jobs: Jobs): [string, RunStatus][][] {
  const depths = new Map<string, number>();
  const depthOf = (name: string): number => {
    const depth = depths.get(name) ?? Math.max(-1, ...needsOf(jobs, jobs[name] as RunStatus).map(depthOf)) + 1;
    depths.set(name, depth);
    return depth;
  };
  const steps: [string, RunStatus][][] = [];
  for (const entry of Object.entries(jobs)) steps[depthOf(entry[0])] = [...(steps[depthOf(entry[0])] ?? []), entry];
  return steps;
}

function needsOf(jobs: Jobs, { job, id }: RunStatus): string[] {
  const refs = [job?.after ?? []].flat().map((each) => (typeof each === 'object' ? each.ref : each));
  return Object.entries(jobs).flatMap(([name, other]) =>
    other.id !== id && (refs.includes(name) || refs.includes(other.id)) ? [name] : [],
  );
}
