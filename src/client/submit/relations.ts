// `after` and `links`: what a new run has to do with other runs.
import { posix } from 'node:path';
import { SortieError } from '../../errors.js';
import type { Header, Need } from '../../plan/records.js';
import type { JobSpec } from '../../spec/resolved.js';
import type { Condition } from '../../spec/types.js';
import { isSlurmId, knownStatus, knownView } from '../observe.js';
import { findRuns } from '../refs.js';
import type { Site } from '../site.js';
import { isMet } from '../state/run-state.js';

export interface Relations {
  needs: Need[];
  unmet?: string;
  links: Record<string, string>;
}

/** `siblings` are the jobs of the same pipeline that are being submitted with it, by name. */
export async function resolveRelations(
  site: Site,
  job: JobSpec,
  tasks: readonly number[] | undefined,
  siblings: ReadonlyMap<string, Header>,
): Promise<Relations> {
  const linked = Object.values(job.links).flatMap((link) => (typeof link === 'string' ? [] : [link.run]));
  const refs = [...new Set([...job.after.map(({ ref }) => ref), ...linked])].filter((ref) => !siblings.has(ref));
  const found = refs.length > 0 ? await findRuns(site, refs, 'full') : [];
  const idOf = (ref: string): string => {
    const answer = siblings.get(ref) ?? found[refs.indexOf(ref)];
    if (answer instanceof Error) throw answer;
    return answer?.id as string;
  };
  const all = job.after.flatMap(({ ref, on }) =>
    siblings.has(ref) ? [{ id: idOf(ref), on }] : needsOn(site, idOf(ref), on, tasks),
  );
  const links = Object.entries(job.links).map(([path, link]) => {
    if (typeof link === 'string') return [path, `path:${link}`];
    const id = idOf(link.run);
    const isPaired = job.after.some(({ ref, on }) => on === 'each' && idOf(ref) === id);
    return [
      path,
      linkTarget(siblings.get(link.run) ?? (knownView(site, id).evidence.header as Header), link.path, isPaired),
    ];
  });
  const isNew = (id: string) => [...siblings.values()].some((header) => header.id === id);
  return { ...openNeeds(site, all, isNew), links: Object.fromEntries(links) };
}

/** Slurm is told only of needs that are still open: it forgets ended jobs, and then gives wrong answers about them. */
export function openNeeds(
  site: Site,
  all: readonly Need[],
  isNew: (id: string) => boolean,
): Pick<Relations, 'needs' | 'unmet'> {
  const needs: Need[] = [];
  for (const need of all) {
    const status = isNew(need.id) ? undefined : knownStatus(site, need.id.replace('#', ''));
    if (!status?.done || (need.on === 'each' && status.state !== 'completed')) needs.push(need);
    else if (!isMet(need.on, status.state) || (status.state === 'unknown' && need.on !== 'end'))
      return { needs: [...all], unmet: status.id };
  }
  return { needs };
}

function needsOn(site: Site, id: string, on: Condition, tasks: readonly number[] | undefined): Need[] {
  const refuse = (message: string, hint: string) => new SortieError('invalid_job', message, { hint });
  if (isSlurmId(id)) {
    if (on === 'each')
      throw refuse(`on: each needs a sweep of sortie's, and job ${id} is not one.`, 'Use on: success.');
    return [{ id: `#${id}`, on }];
  }
  const { evidence, units, parts, done } = knownView(site, id);
  if (on === 'each' && (!tasks || units.map(({ task }) => task).join() !== tasks.join())) {
    throw refuse(
      `on: each pairs tasks, so this job and ${id} must be sweeps of the same size.`,
      'Give both the same sweep, or use on: success.',
    );
  }
  if (done) return [{ id, on }];
  if (evidence.header?.allocation)
    throw refuse(
      `${id} runs inside an allocation, where Slurm cannot wait for it.`,
      `Submit after \`sortie wait ${id}\`.`,
    );
  if (parts.length === 0) return [{ id, on }];
  if (on === 'failure')
    throw refuse(
      `Slurm cannot wait for any one job of the pipeline ${id} to fail.`,
      'Name one of its jobs, or use on: end.',
    );
  return parts.map(([, part]) => ({ id: part.evidence.id, on }));
}

function linkTarget({ id, kind, remote, jobs }: Header, path: string, isPaired: boolean): string {
  if (jobs) {
    throw new SortieError('invalid_job', `${id} is a pipeline, which has no files of its own.`, {
      hint: `Link to one of its jobs: ${Object.values(jobs).join(', ')}.`,
    });
  }
  if (remote) return `path:${posix.join(remote, path)}`;
  if (isPaired) return `task:${id}/${posix.join('work', path)}`;
  if (kind !== 'sweep') return `run:${id}/${posix.join('work', path)}`;
  // A task's files go by the names that pull gives them.
  return `run:${id}/${posix.join('tasks', posix.normalize(path).replace(/^task-(\d+)(?=\/|$)/, '$1/work'))}`;
}

/** The targets that must exist now, as paths of the cluster. One in a run that has not ended may yet be made. */
export function linksToCheck(site: Site, links: Record<string, string>): [string, string][] {
  return Object.entries(links).flatMap(([path, target]): [string, string][] => {
    const [, kind, rest = ''] = /^(\w+):(.*)$/s.exec(target) ?? [];
    const isDue = kind === 'path' || (kind === 'run' && site.knowledge.stateOf(rest.slice(0, rest.indexOf('/')))?.done);
    return isDue ? [[`The link ${path}`, kind === 'path' ? rest : `${site.place.store}/runs/${rest}`]] : [];
  });
}
