import { SortieError } from '../core/errors.js';
import { looksLikeRunId } from '../plan/ids.js';
import type { ClusterHandle } from './cluster.js';
import type { ClusterSet } from './cluster-set.js';
import { isKnownCluster, SANDBOX, sandboxRuns } from './known-clusters.js';
import type { CallOptions, Run } from './types.js';

export interface Found {
  cluster: ClusterHandle;
  run: Run;
  /** The reference without its cluster. */
  ref: string | undefined;
}

export interface FindOptions extends CallOptions {
  /** Where an id was last seen, which spares asking the others. */
  lastSeen?(id: string): string | undefined;
}

/** A run by id on any cluster; by name or Slurm id on the selected one, or as `CLUSTER:REF`; else the newest. */
export async function findRun(
  clusters: ClusterSet,
  text: string | undefined,
  options: FindOptions = {},
): Promise<Found> {
  const { signal } = options;
  const get = async (name: string, ref: string | undefined): Promise<Found> => {
    const cluster = await clusters.open(name);
    return { cluster, ref, run: await cluster.get(ref, { signal }) };
  };
  if (text === '') {
    throw new SortieError('usage', 'The run is named by an empty word.', { hint: '`sortie ls` lists runs.' });
  }
  const [, prefix, rest] = /^([^:]+):(.*)$/s.exec(text ?? '') ?? [];
  if (prefix && isKnownCluster(clusters.config, prefix)) return get(prefix, rest || undefined);
  if (text === undefined || !looksLikeRunId(text)) return get(clusters.selected(), text);

  const { on } = clusters.options;
  if (!on && (await sandboxRuns()).includes(text)) return get(SANDBOX, text);
  const names = await clusters.names();
  if (names.length === 1) return get(names[0] ?? '', text);
  const seen = options.lastSeen?.(text);
  if (seen && names.includes(seen)) return get(seen, text);
  const found = await searchAll(clusters, names, text, signal);
  if (found) return found;
  if (clusters.preferred) return get(clusters.preferred, text);
  throw new SortieError('not_found', `No run with the id ${JSON.stringify(text)} was found on ${names.join(', ')}.`, {
    hint: '`sortie ls` lists runs. For a name, give its cluster too: CLUSTER:NAME.',
  });
}

/**
 * Resolves as soon as one cluster has that id. What looks like an id may be a name, such as `train-resnet`, and then
 * the preferred cluster's answer counts.
 */
async function searchAll(clusters: ClusterSet, names: readonly string[], id: string, signal: AbortSignal | undefined) {
  const ask = async (cluster: ClusterHandle, signal: AbortSignal) => ({
    cluster,
    ref: id,
    run: await cluster.get(id, { signal }),
  });
  const asked = names.map((name) => clusters.askQuietly(name, ask, signal));
  const hits = asked.map(async (pending) => {
    const answer = await pending;
    if (answer.error || answer.value.run.id !== id) throw answer.error;
    return answer.value;
  });
  const found = await Promise.any(hits).catch(() => undefined);
  if (found) return found;
  for (const answer of await Promise.all(asked)) {
    if (answer.name !== clusters.preferred) {
      if (answer.error && answer.error.code !== 'not_found') clusters.noteLeftOut(answer.name, answer.error);
    } else if (!answer.error) {
      return answer.value;
    } else if (answer.error.code !== 'login_required') {
      throw answer.error;
    }
  }
  return undefined;
}
