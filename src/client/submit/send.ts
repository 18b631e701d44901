// Sends an order to remote/agent/submit.sh, and again until the cluster has all that it needs.
import { finished } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { abortError, sleep, throwIfAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import type { PlannedRun } from '../../plan/plan-run.js';
import type { Snapshot } from '../../snapshot/index.js';
import { startCommand } from '../../transport/command.js';
import { untilAborted } from '../../transport/link.js';
import { type Session, text } from '../../transport/session.js';
import type { TransferOptions } from '../api.js';
import { verdictLine } from '../mend.js';
import type { Site } from '../site.js';
import { unmet } from '../state/endings.js';
import { parseReport } from '../state/evidence.js';
import { uploadPacks } from '../upload.js';
import { codeOf, type Prepared } from './drafts.js';
import { Planner } from './planner.js';
import { linksToCheck } from './relations.js';

const MOST_ROUND_TRIPS = 40;

export interface Claim {
  /** Names what only one run may have: a key, or an allocation's name. */
  hash: string;
  /** An ended run that has it now. */
  replaces?: string;
}

/** Resolves to the id of the run that already holds the claim, if one does; then nothing was submitted. */
export async function sendDrafts(
  site: Site,
  drafts: Prepared[],
  options: TransferOptions,
  claim?: Claim,
): Promise<string | undefined> {
  const planner = new Planner(site, options.signal);
  let planned = await planner.plan(drafts);
  const uploaded = new Set<Snapshot>();
  const snapshots = () => [...new Set(drafts.flatMap(({ snapshot }) => snapshot ?? []))];
  for (let trips = 0; trips < MOST_ROUND_TRIPS; trips++) {
    const answer = await site.link.persist(async (session) => {
      const uploads = await uploadPacks(
        session,
        snapshots().filter((each) => !uploaded.has(each)),
        options,
      );
      throwIfAborted(options.signal);
      const order = [
        ...uploads,
        ...(claim ? ['key', claim.hash, claim.replaces ?? ''] : []),
        ...planned.flatMap((run) => orderOf(site, run)),
      ];
      return commit(site, session, order, drafts[0]?.header.id, options.signal);
    }, options);
    const [head = '', ...rest] = answer.split('\n');
    const [outcome, ...words] = head.split(' ');
    for (const snapshot of snapshots()) uploaded.add(snapshot);
    if (outcome !== 'missing') await Promise.all(snapshots().map((snapshot) => snapshot.commit()));
    const concerned = planned.find(({ draft }) => draft.header.id === words[0]) as PlannedRun;
    if (outcome === 'queued') return void site.knowledge.learn(parseReport(answer));
    if (outcome === 'existing') return words[0];
    if (outcome === 'unreached') throw unreached(site, rest.join(' ').trim());
    if (outcome === 'refused') planned = await planner.replan(planned, concerned, rest.join('\n'));
    if (outcome === 'again') await sleep(100 * trips, options.signal);
    if (outcome === 'build') {
      await planner.plan(drafts, true);
      await buildOnLogin(site, concerned, words.slice(1).join(' '), options.signal);
    }
    if (outcome === 'missing') {
      await repack(drafts, words);
      planned = await planner.plan(drafts);
    }
  }
  throw new SortieError('cluster_error', `${site.spec.name} keeps losing what is uploaded to it.`, {
    hint: 'Check whether something else is deleting files under the root folder.',
  });
}

async function commit(
  site: Site,
  session: Session,
  order: string[],
  id: string | undefined,
  signal?: AbortSignal,
): Promise<string> {
  try {
    return text(
      await untilAborted(
        session.call('commit_submit', order, (_, note) => site.note(text(note))),
        { signal },
      ),
    );
  } catch (error) {
    if (!signal?.aborted) throw error;
    const { code, message } = abortError(signal);
    throw new SortieError(code, `${message} The cluster already had the order, so ${id} may be queued.`, {
      hint: `If \`sortie ls\` shows it: sortie cancel ${id}`,
    });
  }
}

function orderOf(site: Site, run: PlannedRun): string[] {
  const { header, round, frozen, unmet: need, snapshot } = run.draft as Prepared;
  const triples = [
    ['run', header.id, String(round)],
    ...linksToCheck(site, frozen.links).map((link) => ['link', ...link]),
    ...(header.remote ? [['remote', header.remote, '']] : []),
    ...Object.entries(run.files).map((file) => ['file', ...file]),
    ['round', String(round), JSON.stringify(run.round)],
    ...(run.secrets ? [['secrets', run.secrets, '']] : []),
    ...(need ? [['journal', verdictLine(round, unmet(need), Math.floor(Date.now() / 1000)), '']] : []),
    ['packs', snapshot || run.loginSetup ? frozen.code.packs.join(' ') : '', ''],
    ...(run.loginSetup ? [['built', header.id, run.loginSetup]] : []),
  ];
  return triples.flat();
}

/** The cluster has lost packs that the laptop's cache counted on. */
async function repack(drafts: Prepared[], missing: readonly string[]): Promise<void> {
  const remade = new Map<Snapshot, Snapshot>();
  for (const draft of drafts) {
    if (!draft.snapshot?.packs.some(({ id }) => missing.includes(id))) continue;
    const snapshot = remade.get(draft.snapshot) ?? (await draft.snapshot.withoutPacks(missing));
    remade.set(draft.snapshot, snapshot);
    Object.assign(draft, { snapshot, frozen: { ...draft.frozen, code: codeOf(snapshot) } });
  }
}

async function buildOnLogin(site: Site, { draft }: PlannedRun, folder: string, signal?: AbortSignal): Promise<void> {
  site.note(`Running the setup of ${draft.header.name} on the login node.`);
  const command = startCommand(await site.link.session(), 'stream_build', [folder, String(draft.round)]);
  signal?.addEventListener('abort', command.stop, { once: true });
  command.stdin.end();
  command.stderr.resume();
  const decoder = new StringDecoder();
  const lines: string[] = [];
  let partial = '';
  const hear = (more: string) => {
    const whole = (partial + more).split(/[\r\n]+/);
    partial = whole.pop() ?? '';
    for (const line of whole.filter(Boolean)) {
      site.note(line);
      if (lines.push(line) > 20) lines.shift();
    }
  };
  const [code] = await Promise.all([
    command.exitCode,
    finished(command.stdout.on('data', (chunk) => hear(decoder.write(chunk)))),
  ]);
  hear('\n');
  signal?.removeEventListener('abort', command.stop);
  throwIfAborted(signal);
  if (code === 0) return;
  throw new SortieError(
    'setup_failed',
    `The setup failed on the login node with exit code ${code}:\n${lines.join('\n')}`,
    {
      hint: 'Nothing was queued. Mend the setup and run it again.',
    },
  );
}

const unreached = (site: Site, text: string) =>
  new SortieError('slurm_unavailable', `Slurm on ${site.spec.name} did not take the job within 60 s: ${text}`, {
    hint: 'Nothing was queued, and nothing will start. Try again when `sinfo` answers there.',
  });
