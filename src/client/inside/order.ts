// Getting a command, and the edits that it is to see, to the cluster. The other half is remote/agent/inside.sh.
import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { SortieError } from '../../errors.js';
import { type PlanLines, planText } from '../../plan/plan-text.js';
import { type Snapshot, takeSnapshot } from '../../snapshot/index.js';
import { LinkLost, type Session, text } from '../../transport/session.js';
import type { ExecOptions } from '../api.js';
import type { Site } from '../site.js';
import { uploadPacks } from '../upload.js';
import { localCopy } from './project.js';
import type { Venue, VenueNode } from './venue.js';

const MOST_TRIES = 4;
/** In a job from elsewhere. The pipe hides the terminal that `srun --unbuffered` makes of stdout. */
const PLAIN_COMMAND = '(($#)) || set -- "$SHELL" -l; [[ -t 0 ]] && exec -- "$@"; set -o pipefail; (exec -- "$@") | cat';

export interface Order {
  /** None is an interactive shell. */
  words: readonly string[];
  /** In place of a command: an SSH server that admits this public key. */
  key?: string;
}

export interface Placed<T> {
  session: Session;
  ticket: string;
  started: T;
  /** Lets the session forget the order. */
  drop(): void;
}

/** Where `up` was called in this process, by allocation: the default place to sync from. */
export const makeOrigins = (): Map<string, string> => new Map();

export const newTicket = (): string => randomBytes(8).toString('hex');

/**
 * Sends the edits and the order, and calls `start` without waiting for an answer: what that starts waits for the
 * order on the cluster. Resolves to nothing if the run turns out to be over.
 */
export async function placeOrder<T extends { stop(): void }>(
  site: Site,
  venue: Venue,
  order: Order,
  options: Pick<ExecOptions, 'sync' | 'cwd' | 'signal' | 'onProgress'>,
  start: (session: Session, ticket: string) => T,
): Promise<Placed<T> | undefined> {
  let code = await freeze(site, venue, options);
  for (let tries = 1; ; tries++) {
    try {
      const { answer, ...placed } = await site.link.persist(async (session) => {
        const uploads = code ? await uploadPacks(session, [code.snapshot], options) : [];
        const packs = code?.snapshot.packs.map(({ id }) => id).join(' ') ?? '';
        const ticket = newTicket();
        const args = [ticket, venue.id, `${venue.unit?.round}`, orderText(venue, order, code), packs, ...uploads];
        const call = venue.unit ? session.call('op_order', args) : probe(session);
        const started = start(session, ticket);
        const drop = () => session.post('op_drop_order', [ticket]);
        const answer = await call.result.catch((error) => {
          started.stop();
          throw mayHaveRun(site, error);
        });
        return { answer: text(answer).trim(), session, ticket, started, drop };
      }, options);
      const [outcome, ...missing] = answer.split(' ');
      if (outcome === 'missing' || outcome === 'over') placed.started.stop();
      if (outcome === 'over') return undefined;
      if (outcome !== 'missing' || !code) {
        await code?.snapshot.commit();
        return placed;
      }
      if (tries === MOST_TRIES) throw new SortieError('cluster_error', `${site.spec.name} keeps losing uploads.`);
      code = { ...code, snapshot: await code.snapshot.withoutPacks(missing) };
    } catch (error) {
      const wasEdited = error instanceof SortieError && /changed while/.test(error.message);
      if (!wasEdited || tries === MOST_TRIES) throw error;
      code = await freeze(site, venue, options);
    }
  }
}

/** Where there is no order to place: a call whose answer shows that the session has opened. */
export const probe = (session: Session) => session.call('op_drop_order', [newTicket()]);

/** The arguments of `stream_exec` and `op_terminal`. */
export function stepArguments(venue: Venue, node: VenueNode & { rank: number }, ticket: string, order: Order) {
  const where = [venue.job, `${node.hetGroup ?? ''}`, node.host];
  if (venue.unit) return [ticket, venue.id, ...where, `${node.role}`, `${node.rank}`];
  const plain = ['bash', '-c', PLAIN_COMMAND, 'bash', ...order.words];
  return [ticket, '', ...where, ...plain];
}

/** A command is never sent twice, so a link that was lost after it had opened is not mended. */
export function mayHaveRun(site: Site, error: unknown): unknown {
  if (!(error instanceof LinkLost) || !error.wasOpen) return error;
  return new SortieError('connection_failed', `Lost the connection to ${site.spec.name}, which stops the command.`, {
    hint: 'It may have done part of its work. `sortie run --in` starts work that survives a disconnect.',
  });
}

interface Code {
  snapshot: Snapshot;
  start: string | undefined;
}

async function freeze(
  site: Site,
  { id, project }: Venue,
  { sync, cwd, signal }: Pick<ExecOptions, 'sync' | 'cwd' | 'signal'>,
): Promise<Code | undefined> {
  // Inside the allocation, the project is the copy itself.
  if (!project || sync === false || process.env.SORTIE_RUN_ID === id) return undefined;
  const { choice, start } = await localCopy(id, project, resolve(cwd ?? site.service(makeOrigins).get(id) ?? '.'));
  return { snapshot: await takeSnapshot({ ...choice, cacheKey: site.cacheKey, onNote: site.note, signal }), start };
}

function orderText({ unit, nodes }: Venue, { words, key }: Order, code: Code | undefined): string {
  const { id, packs = [], dead, previous } = code?.snapshot ?? {};
  const lines: PlanLines = [
    ['code', id],
    ['pack', packs.map((pack) => pack.id)],
    ['dead', dead],
    ['previous', previous?.id],
    ['removed', previous?.removed],
    ['start', code?.start],
    ['exec_sync', code !== undefined],
    ['exec_round', unit?.round],
    ['exec_attempt', unit?.attempt],
    ['exec_task', unit?.task],
    ['exec_nodes', nodes.map(({ host }) => host).join()],
    ['exec_word', words],
    ['exec_key', key],
  ];
  return planText(lines);
}
