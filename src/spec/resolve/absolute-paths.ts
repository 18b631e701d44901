import type { Job } from '../job-types.js';
import { JOB_KEY_LIST } from '../keys/index.js';
import { localPath } from '../local-paths.js';
import { mapValues } from '../validation/plain-data.js';

/** The validated job with its local paths made absolute, taking them as relative to `folder`. */
export function withAbsolutePaths(job: Job, folder: string): Job {
  const result: Record<string, unknown> = { ...job };
  for (const [name, key] of JOB_KEY_LIST) {
    const value = job[name];
    if (value === undefined) continue;
    if (key.mapLocalPaths) result[name] = key.mapLocalPaths(value, (path) => localPath(folder, path));
    if (key.merge === 'jobs') {
      result[name] = mapValues(value as Record<string, Job>, (part) => withAbsolutePaths(part, folder));
    }
  }
  return result;
}
