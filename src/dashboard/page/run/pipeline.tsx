import type { RunStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { State, StateBar } from '../components/state.js';
import { linkToRun } from '../data/address.js';
import { count, elapsed, toneOf } from '../format.js';

type Jobs = Record<string, RunStatus>;

/** A pipeline's jobs, arranged in steps. Each job is one step after the last job that it waits for. */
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
                {dependenciesOf(jobs, job).length > 0 && <small>after {dependenciesOf(jobs, job).join(', ')}</small>}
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
    const depth = depths.get(name) ?? Math.max(-1, ...dependenciesOf(jobs, jobs[name] as RunStatus).map(depthOf)) + 1;
    depths.set(name, depth);
    return depth;
  };
  const steps: [string, RunStatus][][] = [];
  for (const [name, job] of Object.entries(jobs)) {
    const depth = depthOf(name);
    steps[depth] = [...(steps[depth] ?? []), [name, job]];
  }
  return steps;
}

function dependenciesOf(jobs: Jobs, { job, id }: RunStatus): string[] {
  const refs = [job?.after ?? []].flat().map((each) => (typeof each === 'object' ? each.ref : each));
  return Object.entries(jobs).flatMap(([name, other]) =>
    other.id !== id && (refs.includes(name) || refs.includes(other.id)) ? [name] : [],
  );
}
