// Nothing of sortie's stays running on the login node, so each client repairs and finalizes the runs that it reads.
import { encodeJournalEntry } from '../protocol/events.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { runFileNames } from '../protocol/store.js';
import { baseId } from '../slurm/job-rows.js';
import { childEndLines } from '../state/children.js';
import { START_TIMED_OUT } from '../state/endings.js';
import { slurmRowLine, verdictLine } from '../state/journal.js';
import type { Knowledge } from '../state/knowledge.js';
import { isGateStuck } from '../state/reasons.js';
import { type ClusterInfo, statusOf } from '../state/status.js';
import { openSubmissions } from '../state/submissions.js';
import { SUBMITTER_SECONDS } from '../state/units.js';
import { type RunView, slurmUnitsOf } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { feedRun } from './feed.js';

type Finalization = ArgumentsOf<typeof operations.finalize>['runs'][number];
type IsFirstTime = (...step: unknown[]) => boolean;

interface RepairServices {
  agent: Agent;
  knowledge: Knowledge;
  clusterInfo(): ClusterInfo;
}

export class Repairer {
  readonly #services: RepairServices;
  /** The steps that were taken already, so that a follower does not repeat them each time that it looks. */
  readonly #taken = new Set<string>();

  constructor(services: RepairServices) {
    this.#services = services;
  }

  /** Returns the runs that it changed. A repair that fails is left to the next look. */
  async repair(views: readonly RunView[]): Promise<RunView[]> {
    const changed = await Promise.all(views.map((view) => this.#repairRun(view).catch(() => false)));
    return views.filter((_, at) => changed[at]);
  }

  /**
   * Puts runs that were finalized too early back on the live list, since Slurm is asked about live runs only.
   * That happens when a job starts while it is being cancelled, or is requeued by hand, or a child is found late.
   * Returns those runs.
   */
  async reopen(views: readonly RunView[]): Promise<RunView[]> {
    const unfinished = views.filter(
      (view) =>
        !view.evidence.live &&
        (hasLiveChildren(view) || view.units.some((unit) => !unit.done && (unit.slurmId ?? unit.record))),
    );
    const runs = unfinished.map(({ evidence }) => evidence.id);
    if (runs.length > 0) await this.#services.agent.call(operations.reopen, { runs });
    return unfinished;
  }

  /** Keeps what Slurm said of ended jobs, and takes ended runs off the live list. */
  async finalize(views: readonly RunView[], signal?: AbortSignal): Promise<void> {
    const live = views.filter(({ evidence }) => evidence.live);
    const runs = live.flatMap((view) => this.#finalizationOf(view, () => true) ?? []);
    if (runs.length > 0) await this.#services.agent.call(operations.finalize, { runs }, { signal });
  }

  /** Like `finalize`, but it does not wait for the answer, and sends nothing twice. */
  async finalizeInBackground(views: readonly RunView[]): Promise<void> {
    const runs = views.flatMap((view) => this.#finalizationOf(view, this.#isFirstTime) ?? []);
    if (runs.length > 0) (await this.#services.agent.session()).post(operations.finalize, { runs });
  }

  /** Undefined if there is nothing to add. */
  #finalizationOf(view: RunView, isFirstTime: IsFirstTime): Finalization | undefined {
    const { evidence, submissionNumber, done } = view;
    const { id, header } = evidence;
    if (view.damage) return undefined;
    const stored = new Set(evidence.journal.map(encodeJournalEntry));
    const lines = [...linesToKeep(view)].filter((line) => !stored.has(line) && isFirstTime(id, line)).join('');
    const isParent = hasLiveChildren(view);
    const hasJustEnded = done && isFirstTime(id, submissionNumber, isParent || evidence.lineCount, 'finalize');
    if (!lines && !hasJustEnded) return undefined;
    const update = { run: id, submission: submissionNumber, lines, state: view.state };
    if (!done) return { ...update, place: 'live', summary: '' };
    // Slurm is asked only about runs on the live list.
    if (isParent) return { ...update, place: 'parent', summary: '' };
    const summary = header?.kind === 'sweep' ? JSON.stringify(statusOf(view, this.#services.clusterInfo())) : '';
    return { ...update, place: header?.pipeline ? 'part' : 'top', summary };
  }

  /** Returns whether it changed the run. */
  async #repairRun(view: RunView): Promise<boolean> {
    if (view.done || view.cancelled) return false;
    for (const each of openSubmissions(view)) {
      if (await this.#repairSubmission(each)) return true;
    }
    return false;
  }

  async #repairSubmission(view: RunView): Promise<boolean> {
    const { evidence, submission, submissionNumber } = view;
    const { id } = evidence;
    const { agent, knowledge } = this.#services;
    if (knowledge.queue?.failed) return false;
    const now = knowledge.clockOf(id);
    const age = now - submission.time;
    const isFirstForListing = (step: string) => this.#isFirstTime(id, submissionNumber, knowledge.queue?.serial, step);

    if (view.damage) {
      if (view.damage.rows.length > 0 || !isFirstForListing('finalize')) return false;
      await agent.call(operations.finalizeDamaged, { run: id });
      return true;
    }

    const isHeld = evidence.files.has(runFileNames.held(submissionNumber));
    if (isHeld && (isGateStuck(view) || age > SUBMITTER_SECONDS) && isFirstForListing('release')) {
      await agent.call(operations.openGate, { run: id, submission: submissionNumber });
      return true;
    }

    const hasStarted = slurmUnitsOf(view).some(
      (unit) => unit.submissionNumber === submissionNumber && (unit.record || unit.state !== 'pending'),
    );
    if (age > (submission.startTimeoutSeconds ?? Infinity) && !hasStarted && isFirstForListing('abandon')) {
      const lines = verdictLine(submissionNumber, START_TIMED_OUT, now);
      await agent.call(operations.abandon, { run: id, submission: submissionNumber, lines });
      return true;
    }

    if (submission.chunks.every((_, chunk) => evidence.queued.has(`${submissionNumber}.${chunk}`))) {
      await this.#dropDuplicates(view);
      return false;
    }

    return feedRun(this.#services, view, () => isFirstForListing('feed'));
  }

  /** Cancels the pending jobs in the run's folder that the run does not have on record. */
  async #dropDuplicates({ evidence: { id, queued } }: RunView): Promise<void> {
    const { agent, knowledge } = this.#services;
    const recorded = new Set([...queued.values()].map(({ jobId }) => jobId));
    for (const row of knowledge.listedRowsOf(id)) {
      const slurmId = baseId(row.id);
      if (row.state !== 'PENDING' || recorded.has(slurmId) || !this.#isFirstTime(id, slurmId)) continue;
      await agent.call(operations.dropDuplicate, { run: id, slurmId });
    }
  }

  readonly #isFirstTime: IsFirstTime = (...step) => {
    const key = step.join(' ');
    if (this.#taken.has(key)) return false;
    this.#taken.add(key);
    return true;
  };
}

const hasLiveChildren = ({ children = [] }: RunView): boolean => children.some(({ done }) => !done);

/** The journal lines that keep the ended units' states the same once Slurm has forgotten their jobs. */
function linesToKeep(view: RunView): Set<string> {
  const { evidence } = view;
  const lines = new Set(childEndLines(view.children ?? []));
  for (const unit of slurmUnitsOf(view).filter(({ done }) => done)) {
    const { row, forgotten } = unit.slurm;
    // A plain exit record needs no word from Slurm, except 137, which may be a kill for memory.
    const hasPlainExit = unit.record?.exit?.cause === 'exited' && unit.exitCode !== 137;
    if (unit.fromRow && row) {
      lines.add(slurmRowLine(unit.chunk, row));
    } else if (forgotten && unit.slurmId && !hasPlainExit) {
      lines.add(encodeJournalEntry({ type: 'forgotten', slurmId: unit.slurmId, chunk: unit.chunk, why: forgotten }));
    }
    // The allocation may be removed before the run is.
    if (unit.allocationEnding && unit.reason === unit.allocationEnding.reason) {
      const json = JSON.stringify(unit.allocationEnding);
      lines.add(encodeJournalEntry({ type: 'ending', submission: unit.submissionNumber, json }));
    }
    // What a unit needed may fail long after the unit has run, in an extension.
    if (unit.verdict && !unit.record?.start)
      lines.add(verdictLine(unit.submissionNumber, unit.verdict, unit.verdict.time ?? evidence.now));
  }
  return lines;
}
