// The lines of a plan that describe the job's container and its proxy.
import { assignments } from '../plan/roles.js';
import { operations } from '../protocol/operations.js';
import type { PlanLine } from '../protocol/plan.js';
import type { ClusterSpec, JobSpec } from '../spec/resolved.js';
import type { ImageServices } from './context.js';

/** The key of the job's image, or of the image of the group at this position. */
export const imageKey = (position?: number): 'image' | `${number}.image` =>
  position === undefined ? 'image' : `${position}.image`;

/** Whether the line names an image or its runtime, as opposed to a setting. */
export const isImageLine = ([key]: PlanLine): boolean =>
  key === 'runtime' || key === imageKey() || key === imageKey(Number.parseInt(key, 10));

export function containerLines({ container }: ClusterSpec, job: JobSpec): PlanLine[] {
  const lines: PlanLine[] = [['image_workdir', whenToStartInImageFolder(job)]];
  for (const [path, source] of Object.entries({ ...container.mounts, ...job.mounts })) {
    if (source !== 'none') lines.push(['mount_path', path], ['mount_source', source]);
  }
  for (const assignment of assignments(container.env as Record<string, string>)) {
    lines.push(['container_env', assignment]);
  }
  return lines;
}

function whenToStartInImageFolder({ workdir, files, links }: JobSpec): '' | 'entry' | 'always' {
  if (workdir.kind !== 'none') return '';
  // A command that comes with files or links expects to find them where it starts.
  return Object.keys({ ...files, ...links }).length > 0 ? 'entry' : 'always';
}

export async function proxyLines(
  { agent, cluster: { proxy } }: ImageServices,
  { dryRun, signal }: { dryRun?: boolean; signal?: AbortSignal },
): Promise<PlanLine[]> {
  if (!proxy) return [];
  // A dry run is printed, so it leaves out the URL's login.
  if (proxy !== 'login') return [['proxy', dryRun ? proxy.replace(/\/\/[^/]*@/, '//...@') : proxy]];
  if (!agent.greeting) await agent.call(operations.hello, {}, { signal });
  return [
    ['proxy', proxy],
    ['proxy_host', agent.greeting?.host ?? ''],
  ];
}
