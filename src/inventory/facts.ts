import { statSync } from 'node:fs';
import { join } from 'node:path';
import { unlessAborted } from '../core/abort.js';
import { readCacheFile, writeCacheFile } from '../core/cache-file.js';
import { SortieError } from '../core/errors.js';
import { cacheFolder } from '../core/xdg.js';
import { digest } from '../plan/ids.js';
import { operations } from '../protocol/operations.js';
import type { Facts } from '../slurm/facts.js';
import type { Agent } from '../transport/agent.js';
import { PROGRAM_ID } from '../transport/program.js';

const KEEP_MS = 3600_000;

/** What one cluster offers: its nodes, partitions and limits. They are kept on this machine for an hour. */
export class FactsCache {
  /** The latest facts that this process has loaded, if any. */
  latest: Facts | undefined;
  readonly #agent: Agent;
  readonly #cacheKey: string;
  #fetching: Promise<Facts> | undefined;

  constructor(agent: Agent, cacheKey: string) {
    this.#agent = agent;
    this.#cacheKey = cacheKey;
  }

  /** The facts as they are now. Calls that overlap share one answer. */
  fetch(signal?: AbortSignal): Promise<Facts> {
    this.#fetching ??= this.#askSlurm().finally(() => {
      this.#fetching = undefined;
    });
    return unlessAborted(this.#fetching, signal);
  }

  /** Facts from the last hour. They are good for planning, but fetch new ones before refusing anything. */
  cached(): Facts | undefined {
    try {
      const file = this.#file();
      if (Date.now() - statSync(file).mtimeMs > KEEP_MS) return undefined;
      this.latest ??= readCacheFile<Facts>(file);
    } catch {
      // None are kept.
    }
    return this.latest;
  }

  async #askSlurm(): Promise<Facts> {
    const slurm = await import('../slurm/facts.js');
    const commands = [
      slurm.NODES_COMMAND,
      slurm.PARTITIONS_COMMAND,
      slurm.CONFIG_COMMAND,
      slurm.RESERVATIONS_COMMAND,
      slurm.limitsCommand('@USER@'),
    ];
    const answers = await this.#agent.call(operations.facts, { commands });
    const [nodes = '', partitions, config, reservations, limits] = answers.map(({ ok, text }) =>
      ok ? text : undefined,
    );
    if (partitions === undefined) throw slurmUnavailable(this.#agent.clusterName, answers[1]?.text.trim());
    this.latest = slurm.parseFacts({ nodes, partitions, config, reservations, limits });
    writeCacheFile(this.#file(), this.latest);
    return this.latest;
  }

  #file(): string {
    return join(cacheFolder(), 'facts', digest(this.#cacheKey, PROGRAM_ID));
  }
}

export function slurmUnavailable(clusterName: string, complaint: string | undefined): SortieError {
  return new SortieError(
    'slurm_unavailable',
    `Slurm on ${clusterName} does not answer: ${complaint || 'it timed out'}`,
    {
      hint: 'Try again in a while.',
    },
  );
}
