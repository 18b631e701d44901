// Getting a command, and the edits that it is to see, to the steps that wait for it in a job.
// The steps start while the edits are still on their way, which saves a round trip.
import { resolve } from 'node:path';
import { SortieError } from '../core/errors.js';
import { editLines } from '../plan/edit-lines.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { planText } from '../protocol/plan.js';
import { FileChangedError } from '../snapshot/file-changed.js';
import { type Snapshot, takeSnapshot } from '../snapshot/index.js';
import { uploadPacks } from '../transfer/upload-packs.js';
import type { Agent } from '../transport/agent.js';
import { ConnectionLost } from '../transport/connection-lost.js';
import type { Session } from '../transport/session.js';
import { findLocalProject } from './project.js';
import type { ChosenNode, ExecTarget } from './target.js';
import type { ExecOptions } from './types.js';

const MOST_TRIES = 4;
/** Runs the words in an external job. The pipe hides the terminal that `srun --unbuffered` makes of stdout. */
const EXTERNAL_JOB_WRAPPER =
  '(($#)) || set -- "$SHELL" -l; [[ -t 0 ]] && exec -- "$@"; set -o pipefail; (exec -- "$@") | cat';

export interface RequestServices {
  agent: Agent;
  /** Names the cluster and its root in this machine's caches. */
  cacheKey: string;
  /** Where this process called `up`, by allocation id. It is the default folder to sync from. */
  upFolders: Map<string, string>;
  note(text: string): void;
}

export interface ExecRequest {
  /** No words means an interactive shell. */
  words: readonly string[];
  /** In place of a command: an SSH server that admits this public key. */
  key?: string;
}

/** Calls that wait on the cluster for their exec request. */
export interface WaitingSteps {
  callIds: number[];
  stop(): void;
  /** The request is on its way. */
  onSent?(): void;
}

/** Starts the steps, then sends the edits and the request. Resolves to nothing if the run turns out to be over. */
export async function sendExecRequest<Steps extends WaitingSteps>(
  services: RequestServices,
  target: ExecTarget,
  request: ExecRequest,
  options: Pick<ExecOptions, 'sync' | 'cwd' | 'signal' | 'onProgress'>,
  startSteps: (session: Session) => Steps,
): Promise<Steps | undefined> {
  const { agent, cacheKey, note } = services;
  const project = await projectToSync(services, target, options);
  const { signal } = options;
  const snapshotProject = async () =>
    project && takeSnapshot({ ...project.choice, skipGitState: true, cacheKey, onNote: note, signal });

  const sendOnce = async (session: Session, steps: Steps, snapshot: Snapshot | undefined) => {
    const uploads = snapshot ? await uploadPacks(session, [snapshot], options) : [];
    const packs = snapshot?.packs.map(({ id }) => id) ?? [];
    const lines = requestText(target, request, snapshot, project?.start);
    const { id: run, unit } = target;
    // An external job's steps have their command already, so it only remains to see that the session has opened.
    const call = unit
      ? session.call(operations.execRequest, {
          run,
          submission: unit.submission,
          calls: steps.callIds,
          lines,
          packs,
          uploads,
        })
      : session.call(operations.hello, {});
    steps.onSent?.();
    try {
      return (await call.result) ?? { outcome: 'written', words: [] };
    } catch (error) {
      throw withoutResending(agent, error);
    }
  };

  const deliver = async (session: Session, steps: Steps): Promise<boolean> => {
    let snapshot = await snapshotProject();
    for (let tries = 1; ; tries++) {
      try {
        const { outcome, words: missingPacks } = await sendOnce(session, steps, snapshot);
        if (outcome === 'over') return false;
        if (outcome !== 'missing' || !snapshot) break;
        if (tries === MOST_TRIES) throw new SortieError('cluster_error', `${agent.clusterName} keeps losing uploads.`);
        snapshot = await snapshot.withoutPacks(missingPacks);
      } catch (error) {
        if (!(error instanceof FileChangedError) || tries === MOST_TRIES) throw error;
        snapshot = await snapshotProject();
      }
    }
    await snapshot?.commit();
    return true;
  };

  return agent.withReconnect(async (session) => {
    const steps = startSteps(session);
    let isDelivered = false;
    try {
      isDelivered = await deliver(session, steps);
      return isDelivered ? steps : undefined;
    } finally {
      if (!isDelivered) steps.stop();
    }
  }, options);
}

/** The arguments of `exec` and `terminal`. Only for an external job do they hold the command. */
export function stepArguments(
  { id, slurmId, unit }: ExecTarget,
  { hetGroup, host, role, rank }: ChosenNode,
  { words }: ExecRequest,
): ArgumentsOf<typeof operations.exec> {
  if (!unit) return { slurmId, hetGroup, host, command: ['bash', '-c', EXTERNAL_JOB_WRAPPER, 'bash', ...words] };
  return { run: id, slurmId, hetGroup, host, role, nodeRank: rank, ...unit, command: [] };
}

/** A command must never run twice, so the loss of an open connection becomes an error that is not retried. */
export function withoutResending(agent: Agent, error: unknown): unknown {
  if (!(error instanceof ConnectionLost) || !error.wasOpen) return error;
  return new SortieError('connection_failed', `Lost the connection to ${agent.clusterName}, which stops the command.`, {
    hint: 'It may have done part of its work. `sortie run --in` starts work that survives a disconnect.',
  });
}

async function projectToSync(
  { upFolders }: RequestServices,
  { id, project }: ExecTarget,
  { sync, cwd }: Pick<ExecOptions, 'sync' | 'cwd'>,
) {
  // For a process inside the allocation, the project is the allocation's copy itself.
  if (!project || sync === false || process.env.SORTIE_RUN_ID === id) return undefined;
  return findLocalProject(id, project, resolve(cwd ?? upFolders.get(id) ?? '.'));
}

function requestText({ nodes }: ExecTarget, { words, key }: ExecRequest, snapshot?: Snapshot, start?: string): string {
  const { id, packs = [], dead, folders, previous } = snapshot ?? {};
  return planText([
    ['code', id],
    ['pack', packs.map((pack) => pack.id)],
    ['dead', dead],
    ['folder', folders],
    ['removed', previous?.removed],
    ...editLines(snapshot),
    ['start', start],
    ['exec_sync', snapshot !== undefined],
    ['exec_nodes', nodes.map(({ host }) => host).join()],
    ['exec_word', words],
    ['exec_key', key],
  ]);
}
