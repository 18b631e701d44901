// What a client does for the runs it looks at, since nothing else runs on the login node.
import type { JobRow } from '../slurm/job-rows.js';
import type { Site } from './site.js';
import * as ends from './state/endings.js';
import { WHOLE_RUN } from './state/evidence.js';
import type { RunView } from './state/run-state.js';
import { statusOf } from './state/status.js';

/** A submitter gives up after a minute and a last sbatch call. */
const SUBMITTER_SECONDS = 120;

export const makeMender = (site: Site): Mender => new Mender(site);

export const verdictLine = (round: number, how: ends.Ending, time: number): string =>
  `verdict ${round} ${JSON.stringify({ state: how.state, exitCode: how.exitCode, reason: how.reason, time })} ;\n`;

class Mender {
  /** What has been done already, so that a follower does not do it at each look. */
  readonly #done = new Set<string>();

  constructor(readonly site: Site) {}

  /** Returns the runs that it changed. */
  async mend(views: readonly RunView[]): Promise<RunView[]> {
    const changed = await Promise.all(views.map((view) => this.#mendRun(view).catch(() => false)));
    return views.filter((_, at) => changed[at]);
  }

  /**
   * Puts runs back on the live list whose end was recorded on evidence that has been overtaken, as by a job that
   * started while it was being cancelled. Slurm is asked about live runs only. Returns those runs.
   */
  async reopen(views: readonly RunView[]): Promise<RunView[]> {
    const open = views.filter(
      ({ evidence, units }) => !evidence.live && units.some((unit) => !unit.done && (unit.slurmId ?? unit.record)),
    );
    const ids = open.map(({ evidence }) => evidence.id);
    if (ids.length > 0) await this.site.link.request('commit_reopen', ids);
    return open;
  }

  /** Keeps what Slurm said of ended jobs, and takes ended runs off the live list. Nobody waits for it. */
  async settle(views: readonly RunView[]): Promise<void> {
    const orders = views.flatMap((view) => this.#settlement(view, true));
    if (orders.length > 0) (await this.site.link.session()).post('commit_settle', orders);
  }

  /** The same, for a caller whose next step must not overtake it. */
  async settleNow(views: readonly RunView[], signal?: AbortSignal): Promise<void> {
    const orders = views.filter(({ evidence }) => evidence.live).flatMap((view) => this.#settlement(view));
    if (orders.length > 0) await this.site.link.request('commit_settle', orders, { signal });
  }

  /** The arguments of `commit_settle` for one run; none if there is nothing to add. */
  #settlement(view: RunView, once = false): string[] {
    const { evidence, roundNumber } = view;
    const kept = new Set(evidence.journal.map((words) => `${words.join(' ')} ;\n`));
    const lines = new Set<string>();
    for (const unit of view.units.filter(({ done }) => done)) {
      const { row, forgotten } = unit.sighting;
      // A plain exit record needs no word from Slurm, except 137, which may be a kill for memory.
      const standsAlone = unit.record?.exit?.cause === 'exited' && unit.exitCode !== 137;
      if (unit.fromRow && row) lines.add(`slurm ${JSON.stringify(essentials(row))} ;\n`);
      else if (forgotten && !standsAlone) lines.add(`forgotten ${unit.slurmId} ;\n`);
      if (unit.verdict) lines.add(verdictLine(unit.round, unit.verdict, unit.verdict.time ?? evidence.now));
    }
    const news = [...lines].filter((line) => !kept.has(line) && (!once || this.#isFirst(evidence.id, line))).join('');
    const isNews = view.done && (!once || this.#isFirst(evidence.id, roundNumber, evidence.lineCount, 'settled'));
    if (!news && !isNews) return [];
    const place = !view.done ? 'live' : evidence.header?.pipeline ? 'part' : 'top';
    const summary =
      view.done && evidence.header?.kind === 'sweep' ? JSON.stringify(statusOf(view, this.site.place)) : '';
    return [evidence.id, String(roundNumber), place, news, summary];
  }

  async #mendRun(view: RunView): Promise<boolean> {
    const { evidence, round, roundNumber, units } = view;
    const { id } = evidence;
    const { link, knowledge } = this.site;
    const now = knowledge.clockOf(id);
    const age = now - round.time;
    const isFirst = (what: string) => this.#isFirst(id, roundNumber, knowledge.queue?.serial, what);
    if (view.done || view.cancelled || knowledge.queue?.failed) return false;

    const hasStarted = units.some((unit) => unit.round === roundNumber && (unit.record || unit.state !== 'pending'));
    if (age > (round.startTimeoutSeconds ?? Infinity) && !hasStarted && isFirst('abandon')) {
      await link.request('commit_abandon', [
        id,
        String(roundNumber),
        verdictLine(roundNumber, ends.START_TIMED_OUT, now),
      ]);
      return true;
    }

    const unqueued = round.chunks.some((_, chunk) => !evidence.queued.has(`${roundNumber}.${chunk}`));
    if (unqueued) {
      const isOrphan = evidence.queued.size === 0 || units[0]?.task === WHOLE_RUN;
      const isIdle = !units.some((unit) => unit.slurmId && unit.state === 'pending');
      const isDue = isOrphan ? round.needs.length > 0 || age > SUBMITTER_SECONDS : isIdle;
      if (!isDue || !isFirst('feed')) return false;
      return (await link.request('commit_feed', [id, isOrphan && round.needs.length === 0 ? 'in doubt' : ''])).includes(
        'fed',
      );
    }

    const ours = new Set([...evidence.queued.values()].map(({ jobId }) => jobId));
    const folder = `${this.site.place.store}/runs/${id}`;
    for (const row of knowledge.queue?.rows.withWorkDir(folder) ?? []) {
      const job = row.id.split(/[_+]/)[0] ?? '';
      if (row.state === 'PENDING' && !ours.has(job) && this.#isFirst(id, job))
        await link.request('commit_drop_duplicate', [id, job]);
    }
    return false;
  }

  #isFirst(...what: unknown[]): boolean {
    const key = what.join(' ');
    return !this.#done.has(key) && Boolean(this.#done.add(key));
  }
}

function essentials({ id, state, restarts, exitCode, signal, start, end, nodeList, reason }: JobRow): JobRow {
  return { id, state, restarts, exitCode, signal, start, end, nodeList, reason, workDir: '', name: '' };
}
