// Getting a command, and the edits that it is to see, to the cluster. The other half is remote/agent/inside.sh.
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

/** Calls that wait on the cluster for their order. */
export interface Steps {
  ids: number[];
  stop(): void;
  /** The order is on its way. */
  onSent?(): void;
}

/** Where `up` was called in this process, by allocation: the default place to sync from. */
export const makeOrigins = (): Map<string, string> => new Map();

/** Calls `start`, then sends the edits and the order. Resolves to nothing if the run turns out to be over. */
export async function placeOrder<T extends Steps>(
  site: Site,
  venue: Venue,
  order: Order,
  options: Pick<ExecOptions, 'sync' | 'cwd' | 'signal' | 'onProgress'>,
  start: (session: Session) => T,
): Promise<T | undefined> {
  const copy = await copyToSync(site, venue, options);
  const { signal } = options;
  const freeze = async () =>
    copy && takeSnapshot({ ...copy.choice, skipGitState: true, cacheKey: site.cacheKey, onNote: site.note, signal });

  const send = async (session: Session, steps: Steps, snapshot: Snapshot | undefined) => {
    const uploads = snapshot ? await uploadPacks(session, [snapshot], options) : [];
    const packs = snapshot?.packs.map(({ id }) => id).join(' ') ?? '';
    const lines = orderText(venue, order, snapshot, copy?.start);
    const args = [venue.id, `${venue.unit?.round}`, steps.ids.join(' '), lines, packs, ...uploads];
    const call = venue.unit ? session.call('op_order', args) : probe(session);
    steps.onSent?.();
    const answer = await call.result.catch((error) => Promise.reject(mayHaveRun(site, error)));
    return text(answer).trim().split(' ');
  };

  const deliver = async (session: Session, steps: Steps): Promise<boolean> => {
    let snapshot = await freeze();
    for (let tries = 1; ; tries++) {
      try {
        const [outcome, ...missing] = await send(session, steps, snapshot);
        if (outcome === 'over') return false;
        if (outcome !== 'missing' || !snapshot) break;
        if (tries === MOST_TRIES) throw new SortieError('cluster_error', `${site.spec.name} keeps losing uploads.`);
        snapshot = await snapshot.withoutPacks(missing);
      } catch (error) {
        const wasEdited = error instanceof SortieError && /changed while/.test(error.message);
        if (!wasEdited || tries === MOST_TRIES) throw error;
        snapshot = await freeze();
      }
    }
    await snapshot?.commit();
    return true;
  };

  return site.link.persist(async (session) => {
    const steps = start(session);
    let isPlaced = false;
    try {
      isPlaced = await deliver(session, steps);
      return isPlaced ? steps : undefined;
    } finally {
      if (!isPlaced) steps.stop();
    }
  }, options);
}

/** Where there is no order to place: a call whose answer shows that the session has opened. */
export const probe = (session: Session) => session.call('op_hello', []);

/** The arguments of `stream_exec` and `stream_terminal`. Only for a job from elsewhere do they hold the command. */
export function stepArguments({ id, job, unit }: Venue, node: VenueNode & { rank: number }, order: Order) {
  const where = [job, `${node.hetGroup ?? ''}`, node.host];
  if (unit) return [id, ...where, ...[node.role, node.rank, unit.round, unit.attempt, unit.task ?? ''].map(String)];
  return ['', ...where, 'bash', '-c', PLAIN_COMMAND, 'bash', ...order.words];
}

/** A command is never sent twice, so a link that was lost after it had opened is not mended. */
export function mayHaveRun(site: Site, error: unknown): unknown {
  if (!(error instanceof LinkLost) || !error.wasOpen) return error;
  return new SortieError('connection_failed', `Lost the connection to ${site.spec.name}, which stops the command.`, {
    hint: 'It may have done part of its work. `sortie run --in` starts work that survives a disconnect.',
  });
}

async function copyToSync(site: Site, { id, project }: Venue, { sync, cwd }: Pick<ExecOptions, 'sync' | 'cwd'>) {
  // Inside the allocation, the project is the copy itself.
  if (!project || sync === false || process.env.SORTIE_RUN_ID === id) return undefined;
  return localCopy(id, project, resolve(cwd ?? site.service(makeOrigins).get(id) ?? '.'));
}

function orderText({ nodes }: Venue, { words, key }: Order, snapshot?: Snapshot, start?: string): string {
  const { id, packs = [], dead, previous, edited } = snapshot ?? {};
  const lines: PlanLines = [
    ['code', id],
    ['pack', packs.map((pack) => pack.id)],
    ['dead', dead],
    ['previous', previous?.id],
    ['removed', previous?.removed],
    ['edited', edited],
    ['edited_pack', edited && packs.find(({ isNew }) => isNew)?.id],
    ['start', start],
    ['exec_sync', snapshot !== undefined],
    ['exec_nodes', nodes.map(({ host }) => host).join()],
    ['exec_word', words],
    ['exec_key', key],
  ];
  return planText(lines);
}
