import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessAborted } from '../abort.js';
import { SortieError } from '../errors.js';
import { digest } from '../plan/ids.js';
import * as slurm from '../slurm/facts.js';
import { PROGRAM_ID } from '../transport/program.js';
import { cacheFolder } from '../xdg.js';
import type { Site } from './site.js';

const KEEP_MS = 3600_000;

export interface Answer {
  ok: boolean;
  text: string;
}

/** Runs Slurm's commands on the login node, in one round trip. `@USER@` stands for the user's name. */
export async function askSlurm(site: Site, commands: readonly string[][], signal?: AbortSignal): Promise<Answer[]> {
  const output = await site.link.request(
    'op_facts',
    commands.flatMap((words) => [...words, ';']),
    { signal },
  );
  const parts = output.split(/\n#status (\d+)\n/);
  return commands.map((_, at) => ({ text: parts[2 * at] ?? '', ok: parts[2 * at + 1] === '0' }));
}

/** What the cluster offers, as it is now. Calls that overlap share one answer. */
export function fetchFacts(site: Site, signal?: AbortSignal): Promise<slurm.Facts> {
  const pending = asking.get(site) ?? askFacts(site).finally(() => asking.delete(site));
  asking.set(site, pending);
  return unlessAborted(pending, signal);
}

const asking = new WeakMap<Site, Promise<slurm.Facts>>();

async function askFacts(site: Site): Promise<slurm.Facts> {
  const commands = [slurm.NODES_COMMAND, slurm.PARTITIONS_COMMAND, slurm.CONFIG_COMMAND, slurm.RESERVATIONS_COMMAND];
  const answers = await askSlurm(site, [...commands, slurm.limitsCommand('@USER@')]);
  const [nodes = '', partitions = '', config, reservations, limits] = answers.map(({ ok, text }) =>
    ok ? text : undefined,
  );
  if (!answers[1]?.ok) {
    throw new SortieError(
      'slurm_unavailable',
      `Slurm on ${site.spec.name} does not answer: ${answers[1]?.text.trim()}`,
      {
        hint: 'Try again in a while.',
      },
    );
  }
  site.facts = slurm.parseFacts({ nodes, partitions, config, reservations, limits });
  try {
    const file = factsFile(site);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify(site.facts));
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // Without the cache, they are only fetched more often.
  }
  return site.facts;
}

/** Facts from the last hour. Good for planning, but check fresh ones before refusing anything. */
export function rememberedFacts(site: Site): slurm.Facts | undefined {
  try {
    const file = factsFile(site);
    if (Date.now() - statSync(file).mtimeMs > KEEP_MS) return undefined;
    site.facts ??= JSON.parse(readFileSync(file, 'utf8')) as slurm.Facts;
  } catch {
    // None are kept.
  }
  return site.facts;
}

const factsFile = (site: Site) => join(cacheFolder(), 'facts', digest(site.cacheKey, PROGRAM_ID));
